//! The constructs that look at all the answers of a complete table: `findall`, `all`, conditions and `possible`.

use rustc_hash::FxHashSet;

use super::bindings::within_limits;
use super::proofs::{Condition, Conditions, Origin, ProofNodeId};
use super::tables::TableId;
use super::{Caller, Resolver};
use crate::base::error::{Error, Result};
use crate::base::term::{TermId, Terms};
use crate::ground::prolog::clauses::control::Collection;

/// The most lists that one `findall` may give.
const MOST_LISTS: usize = 1 << 20;
/// How far to look for the one condition that an answer rests on.
const LONGEST_CHAIN: usize = 16;

type Listed = Vec<(TermId, Conditions)>;

/// An element of a list. An uncertain one has its answer, and the simplest condition that is equivalent.
type Element = (TermId, Option<(ProofNodeId, Condition)>);

/// The start of a list: how many elements were decided, those that were taken, and what that assumes.
#[derive(Clone, Default)]
struct Prefix {
    decided: usize,
    items: Vec<TermId>,
    conditions: Conditions,
    assumed: Vec<Condition>,
}

impl Resolver<'_> {
    fn complete_answers(&self, table: TableId) -> Result<Vec<ProofNodeId>> {
        let table = &self.tables.tables[table];
        if table.is_incomplete() {
            let error = Error::new("this goal needs all the answers of a call that depends on its own result");
            return Err(
                error.note("recursion may not pass through `findall`, `all`, or a condition with free variables")
            );
        }
        Ok(table.answers.to_vec())
    }

    /// The answers of `table`, each with whether it is certain. If `reader` is pruned, the evidence decides some.
    fn relevant_answers(&mut self, reader: TableId, table: TableId) -> Result<Vec<(ProofNodeId, bool)>> {
        let answers = self.complete_answers(table)?.into_iter();
        let relevant = answers.filter_map(|answer| match self.implied_value(reader, answer) {
            Some(holds) => holds.then_some((answer, true)),
            None => Some((answer, self.tables.proofs.nodes[answer].certain)),
        });
        Ok(relevant.collect())
    }

    pub fn possible_answers(&self, table: TableId) -> Result<Listed> {
        Ok(self
            .complete_answers(table)?
            .iter()
            .map(|&answer| (self.tables.proofs.nodes[answer].term, Conditions::new()))
            .collect())
    }

    /// Each answer, on condition that it holds and that no earlier one does.
    pub fn first_answers(&mut self, reader: TableId, table: TableId) -> Result<Listed> {
        let (mut listed, mut earlier) = (Vec::new(), None);
        for (answer, certain) in self.relevant_answers(reader, table)? {
            let term = self.tables.proofs.nodes[answer].term;
            let none_before = earlier.map(|node| Condition { node, holds: false });
            listed.push((term, none_before.into_iter().chain([answer.into()]).collect()));
            if certain {
                break;
            }
            earlier = Some(
                earlier.map_or(answer, |earlier| self.tables.proofs.any_of(term, Origin::Other, &[earlier, answer])),
            );
        }
        Ok(listed)
    }

    /// Every list that the answers can make, each on condition that just its elements hold.
    pub fn lists(
        &mut self,
        caller: &Caller,
        table: TableId,
        template: TermId,
        list: TermId,
        how: Collection,
    ) -> Result<Listed> {
        let longest = self.longest(caller, list)?;
        let elements = self.elements(caller, table, template)?;
        if longest.is_none() && self.independent(&elements) > MOST_LISTS.ilog2() as usize {
            return Err(too_many_lists());
        }
        let (mut lists, mut pending) = (Vec::new(), vec![Prefix::default()]);
        while let Some(mut prefix) = pending.pop() {
            self.budget.check()?;
            self.spend(1 + prefix.conditions.len())?;
            while let Some(&(item, uncertain)) = elements.get(prefix.decided) {
                prefix.decided += 1;
                match uncertain.map(|(node, equivalent)| (node, equivalent, self.decided(&prefix.assumed, equivalent)))
                {
                    None | Some((.., Some(true))) => prefix.items.push(item),
                    Some((.., Some(false))) => {}
                    Some((node, equivalent, None)) => {
                        if longest.is_none_or(|longest| prefix.items.len() < longest) {
                            let mut with = prefix.clone();
                            with.items.push(item);
                            with.conditions.push(node.into());
                            with.assumed.push(equivalent);
                            pending.push(with);
                        }
                        prefix.conditions.push(Condition { node, holds: false });
                        prefix.assumed.push(Condition { holds: !equivalent.holds, ..equivalent });
                    }
                }
            }
            if how != Collection::Solutions || !prefix.items.is_empty() {
                let list = self.program.terms.list(&prefix.items, Terms::NIL);
                lists.push((within_limits(&self.program.terms, list)?, prefix.conditions));
            }
            if lists.len() > MOST_LISTS {
                return Err(too_many_lists());
            }
        }
        Ok(lists)
    }

    /// The length of the list that the caller wants, if that is fixed.
    fn longest(&mut self, caller: &Caller, list: TermId) -> Result<Option<usize>> {
        let terms = &mut self.program.terms;
        let wanted = caller.frame.bindings.resolve(terms, list)?;
        match terms.chain(Terms::CONS, wanted) {
            (items, Terms::NIL) => Ok(Some(items.len())),
            (_, tail) if terms.as_variable(tail).is_some() => Ok(None),
            _ => Err(Error::new(format!(
                "the last argument must be a list or a variable, not `{}`",
                terms.brief(wanted)
            ))),
        }
    }

    fn elements(&mut self, caller: &Caller, table: TableId, template: TermId) -> Result<Vec<Element>> {
        let (mut elements, mut variables) = (Vec::new(), 0);
        for (answer, certain) in self.relevant_answers(caller.frame.table, table)? {
            let (terms, node) = (&mut self.program.terms, &self.tables.proofs.nodes[answer]);
            let mut bindings = caller.frame.bindings.clone();
            if bindings.matches(terms, caller.goal, node.term) {
                let item = bindings.resolve_from(terms, template, variables)?;
                variables = variables.max(terms.variables(item));
                elements.push((item, (!certain).then(|| (answer, self.equivalent(answer)))));
            }
        }
        Ok(elements)
    }

    /// The condition that an answer is equivalent to, found by following single derivations with one condition.
    pub fn equivalent(&self, answer: ProofNodeId) -> Condition {
        let mut equivalent = Condition::from(answer);
        for _ in 0..LONGEST_CHAIN {
            let mut derivations = self.tables.proofs.derivations(equivalent.node);
            match (derivations.next(), derivations.next()) {
                (Some((&[only], _)), None) => {
                    equivalent = Condition { node: only.node, holds: only.holds == equivalent.holds };
                }
                _ => break,
            }
        }
        equivalent
    }

    /// Whether a condition holds, if what is assumed decides that. The alternatives of a choice exclude each other.
    fn decided(&self, assumed: &[Condition], condition: Condition) -> Option<bool> {
        let choice = self.choice_of(condition.node);
        assumed.iter().rev().find_map(|known| match known.node == condition.node {
            true => Some(known.holds == condition.holds),
            false => {
                (known.holds && choice.is_some() && self.choice_of(known.node) == choice).then_some(!condition.holds)
            }
        })
    }

    fn choice_of(&self, node: ProofNodeId) -> Option<u32> {
        if let Origin::Alternative(choice) = self.tables.proofs.nodes[node].origin { Some(choice.0) } else { None }
    }

    /// The number of independent uncertain elements. Each doubles the number of lists at least.
    fn independent(&self, elements: &[Element]) -> usize {
        let bases = elements.iter().filter_map(|&(_, uncertain)| Some(uncertain?.1.node));
        bases.map(|node| self.choice_of(node).ok_or(node)).collect::<FxHashSet<_>>().len()
    }
}

fn too_many_lists() -> Error {
    Error::limit(format!("this goal can give more than the limit of {MOST_LISTS} lists"))
        .note("each uncertain element doubles their number; a recursion that counts or sums does not")
}
