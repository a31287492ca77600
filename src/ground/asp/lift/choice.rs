//! The instances of probabilistic clauses, as choices.

use super::super::atom::Predicate;
use super::super::rewrite::{Chance, Instance};
use super::{Lifter, Record};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::ground::program::{Alternative, AtomId, Rule};

impl Lifter<'_, '_> {
    /// Adds a choice for each `draw` atom and each direct clause. Gives the number of clauses that derive each atom.
    pub(super) fn choices(&mut self, budget: &Budget) -> Result<IdVec<AtomId, u32>> {
        let mut instances = std::mem::take(&mut self.key.instances);
        for draw in self.records("draw") {
            instances.push(self.instance(draw)?);
        }
        instances.sort_by_key(|instance| instance.chance);
        let ways = self.ways(&instances);
        for (count, Instance { chance, heads, body }) in instances.into_iter().enumerate() {
            let Chance { labels, exhaustive, origin, .. } = &self.key.chances[chance];
            let alternative = |(&label, head)| {
                let derived = self.program.atom(head);
                // A fact's own atom can stand for its alternative. In a process it may have a role, such as a next value.
                if body.is_empty() && ways[derived] == 1 && !self.doubts.survey.is_process {
                    return Alternative { atom: derived, label, head };
                }
                let atom = self.program.auxiliary_atom();
                self.program.rules.push(Rule::new([derived], body.iter().copied().chain([atom.into()]), Some(*origin)));
                Alternative { atom, label, head }
            };
            let alternatives = labels.iter().zip(heads).map(alternative).collect();
            self.key.labels.choice(&mut self.program, alternatives, *exhaustive, *origin)?;
            if count % 4096 == 0 {
                budget.check()?;
            }
        }
        Ok(ways)
    }

    fn instance(&mut self, draw: Record) -> Result<Instance> {
        let (shape, symbols) = (self.key.chances[draw.entry].shape, &draw.rest[..draw.rest.len() - 1]);
        let head = |(position, &symbol)| match self.key.shapes[shape][position] {
            constant @ Predicate { arity: 0, .. } => Ok(self.program.terms.constant(&constant.signed())),
            _ => self.term(symbol),
        };
        let heads = symbols.iter().enumerate().map(head).collect::<Result<_>>()?;
        Ok(Instance { chance: draw.entry, heads, body: self.condition(draw.atom) })
    }

    /// So far, the program has only the rules of direct clauses.
    fn ways(&mut self, instances: &[Instance]) -> IdVec<AtomId, u32> {
        let drawn = instances.iter().flat_map(|instance| &instance.heads).map(|&head| self.program.atom(head));
        let drawn: Vec<AtomId> = drawn.collect();
        let mut ways = IdVec::filled(0, self.program.names.len());
        drawn.iter().chain(self.program.rules.iter().flat_map(|rule| &rule.head)).for_each(|&atom| ways[atom] += 1);
        for (slot, rules) in self.slots.iter().zip(self.definitions.iter()) {
            slot.atom.into_iter().for_each(|atom| ways[atom] += rules.len() as u32);
        }
        ways
    }
}
