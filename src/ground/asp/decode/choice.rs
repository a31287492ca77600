//! The instances of annotated disjunctions, as choices.

use super::super::rewrite::{AnnotatedDisjunction, GroundDisjunction};
use super::{Decoder, InternalAtom};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::ground::program::{Alternative, AtomId, Rule};
use crate::syntax::clingo::ast::Predicate;

impl Decoder<'_, '_> {
    /// Adds a choice for each `draw` atom and each clause that bypassed clingo. Gives the number of clauses that derive each atom.
    pub(super) fn choices(&mut self, budget: &Budget) -> Result<IdVec<AtomId, u32>> {
        let mut instances = std::mem::take(&mut self.tables.instances);
        for draw in self.internal_atoms("draw") {
            instances.push(self.instance(draw)?);
        }
        instances.sort_by_key(|instance| instance.disjunction);
        let derivations = self.derivations(&instances);
        for (count, GroundDisjunction { disjunction, heads, body }) in instances.into_iter().enumerate() {
            let AnnotatedDisjunction { labels, exhaustive, origin, .. } = &self.tables.disjunctions[disjunction];
            let alternative = |(&label, head)| {
                let derived = self.program.atom(head);
                // A fact's own atom can stand for its alternative. In a process it may have a role, such as a next value.
                if body.is_empty() && derivations[derived] == 1 && !self.diagnostics.program.predicates.is_process {
                    return Alternative { atom: derived, label, head };
                }
                let atom = self.program.auxiliary_atom();
                self.program.rules.push(Rule::new([derived], body.iter().copied().chain([atom.into()]), Some(*origin)));
                Alternative { atom, label, head }
            };
            let alternatives = labels.iter().zip(heads).map(alternative).collect();
            self.tables.labels.choice(&mut self.program, alternatives, *exhaustive, *origin)?;
            if count % 4096 == 0 {
                budget.check()?;
            }
        }
        Ok(derivations)
    }

    fn instance(&mut self, draw: InternalAtom) -> Result<GroundDisjunction> {
        let (signature, symbols) = (self.tables.disjunctions[draw.entry].signature, &draw.rest[..draw.rest.len() - 1]);
        let head = |(position, &symbol)| match self.tables.signatures[signature][position] {
            constant @ Predicate { arity: 0, .. } => Ok(self.program.terms.constant(&constant.signed())),
            _ => self.term(symbol),
        };
        let heads = symbols.iter().enumerate().map(head).collect::<Result<_>>()?;
        Ok(GroundDisjunction { disjunction: draw.entry, heads, body: self.condition(draw.atom) })
    }

    /// So far, the program has only the rules that bypassed clingo.
    fn derivations(&mut self, instances: &[GroundDisjunction]) -> IdVec<AtomId, u32> {
        let drawn = instances.iter().flat_map(|instance| &instance.heads).map(|&head| self.program.atom(head));
        let drawn: Vec<AtomId> = drawn.collect();
        let mut derivations = IdVec::filled(0, self.program.names.len());
        drawn
            .iter()
            .chain(self.program.rules.iter().flat_map(|rule| &rule.head))
            .for_each(|&atom| derivations[atom] += 1);
        for (info, rules) in self.infos.iter().zip(self.definitions.iter()) {
            info.atom.into_iter().for_each(|atom| derivations[atom] += rules.len() as u32);
        }
        derivations
    }
}
