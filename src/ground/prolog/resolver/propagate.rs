//! The values that the evidence gives to nodes, by unit propagation on the completion of their derivations.
//!
//! ```text
//! 0.5::tile(red); 0.5::tile(tan).   shows(C) :- tile(C), lit.   evidence(shows(red)).
//! ```
//!
//! `shows(red)` has one derivation, so `tile(red)` and `lit` are true. The other head of the choice, `tile(tan)`, is
//! then false, and so is `shows(tan)`. A stable model is a model of the completion (Clark, 1978), so these values hold
//! in each one that satisfies the evidence. If none does, any values will do, so a conflict is ignored.

use rustc_hash::FxHashMap;

use super::proofs::{Condition, Origin, ProofNodeId};
use super::tables::Tables;
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::base::term::TermId;
use crate::ground::program::{ChoiceId, GroundProgram};
use crate::ground::prolog::clauses::database::PredicateId;

/// How many derivations deep a node that was made after the propagation is evaluated.
const DEEPEST: usize = 1000;

#[derive(Default)]
pub struct Implied {
    /// For each node that has been looked at, its value if it has one.
    nodes: Vec<Option<Option<bool>>>,
    /// The values of ground atoms, for the other tables that derive them.
    atoms: FxHashMap<(PredicateId, TermId), bool>,
}

impl Implied {
    /// Propagates the evidence through all tables, which must be complete.
    pub fn new(tables: &Tables, program: &GroundProgram, evidence: impl Iterator<Item = Condition>) -> Implied {
        let values = Propagation::new(tables, program).run(evidence);
        // Only written answers count: the table of a single clause has some of an atom's derivations.
        let written = values.entries().filter(|&(node, _)| tables.proofs.nodes[node].atom.is_some());
        let atoms = written.filter_map(|(node, &value)| Some((as_atom(tables, node)?, value?))).collect();
        Implied { nodes: values.iter().map(|value| value.map(Some)).collect(), atoms }
    }

    /// The value of a node that has all its derivations, in every stable model that satisfies the evidence.
    pub fn value(&mut self, tables: &Tables, node: ProofNodeId) -> Option<bool> {
        self.nodes.resize(tables.proofs.nodes.len(), None);
        self.evaluate(tables, node, DEEPEST)
    }

    fn evaluate(&mut self, tables: &Tables, node: ProofNodeId, depth: usize) -> Option<bool> {
        if let Some(value) = self.nodes[node.index()] {
            return value;
        }
        let depth = depth.checked_sub(1)?;
        // A cycle that comes back to this node finds it undecided.
        self.nodes[node.index()] = Some(None);
        let known = as_atom(tables, node).and_then(|atom| self.atoms.get(&atom).copied());
        let value = known.or_else(|| self.by_derivations(tables, node, depth));
        self.nodes[node.index()] = Some(value);
        value
    }

    fn by_derivations(&mut self, tables: &Tables, node: ProofNodeId, depth: usize) -> Option<bool> {
        let mut any = (!tables.proofs.is_input(node)).then_some(false);
        for (body, _) in tables.proofs.derivations(node) {
            let mut all = Some(true);
            for condition in body {
                match self.evaluate(tables, condition.node, depth) {
                    Some(value) if value != condition.holds => all = Some(false),
                    None if all == Some(true) => all = None,
                    _ => {}
                }
            }
            match all {
                Some(true) => return Some(true),
                Some(false) => {}
                None => any = None,
            }
        }
        any
    }
}

/// The predicate and the term of an answer that holds just when that ground atom does.
fn as_atom(tables: &Tables, node: ProofNodeId) -> Option<(PredicateId, TermId)> {
    let Origin::Answer(table) = tables.proofs.nodes[node].origin else { return None };
    let table = &tables.tables[table];
    table.answers_are_atoms().then_some((table.call.predicate, tables.proofs.nodes[node].term))
}

struct CountedDerivation<'a> {
    head: ProofNodeId,
    body: &'a [Condition],
    /// How many conditions are not known to hold, unless one is known to fail.
    undecided: Option<usize>,
}

struct Propagation<'a> {
    tables: &'a Tables,
    program: &'a GroundProgram,
    derivations: Vec<CountedDerivation<'a>>,
    /// For each node, the positions of its own derivations, and of those that read it, with the sign.
    own: Csr<u32>,
    readers: Csr<(u32, bool)>,
    /// For each node, how many of its derivations have no condition that is known to fail.
    support: IdVec<ProofNodeId, usize>,
    /// For each choice, its alternatives, and how many of them are known to be false.
    choices: FxHashMap<ChoiceId, (Vec<ProofNodeId>, usize)>,
    values: IdVec<ProofNodeId, Option<bool>>,
    /// The nodes that have a value whose consequences are still to be drawn.
    queue: Vec<ProofNodeId>,
}

impl<'a> Propagation<'a> {
    fn new(tables: &'a Tables, program: &'a GroundProgram) -> Propagation<'a> {
        let (mut derivations, mut choices) = (Vec::new(), FxHashMap::<_, (Vec<_>, _)>::default());
        for (head, node) in tables.proofs.nodes.entries() {
            let derivation =
                |(body, _): (&'a [Condition], _)| CountedDerivation { head, body, undecided: Some(body.len()) };
            derivations.extend(tables.proofs.derivations(head).map(derivation));
            if let Origin::Alternative(choice) = node.origin {
                choices.entry(choice).or_default().0.push(head);
            }
        }
        let (count, numbered) = (tables.proofs.nodes.len(), || derivations.iter().zip(0..));
        let own = Csr::group(count, numbered().map(|(derivation, position)| (derivation.head.0, position)));
        let reads = numbered().flat_map(|(derivation, position)| {
            derivation.body.iter().map(move |condition| (condition.node.0, (position, condition.holds)))
        });
        let (readers, support) = (Csr::group(count, reads), own.iter().map(<[u32]>::len).collect());
        let values = IdVec::filled(None, count);
        Propagation { tables, program, derivations, own, readers, support, choices, values, queue: Vec::new() }
    }

    fn run(mut self, evidence: impl Iterator<Item = Condition>) -> IdVec<ProofNodeId, Option<bool>> {
        for (id, node) in self.tables.proofs.nodes.entries() {
            if node.certain || (self.support[id] == 0 && !self.tables.proofs.is_input(id)) {
                self.assign(id, node.certain);
            }
        }
        evidence.for_each(|condition| self.assign(condition.node, condition.holds));
        while let Some(node) = self.queue.pop() {
            let value = self.values[node] == Some(true);
            for position in 0..self.readers[node.index()].len() {
                let (reader, holds) = self.readers[node.index()][position];
                self.decide_condition(reader as usize, holds == value);
            }
            self.check_support(node);
            for position in 0..self.own[node.index()].len() {
                self.check_derivation(self.own[node.index()][position] as usize);
            }
            if let Origin::Alternative(choice) = self.tables.proofs.nodes[node].origin {
                self.decide_alternative(choice, value);
            }
        }
        self.values
    }

    fn assign(&mut self, node: ProofNodeId, value: bool) {
        if self.values[node].is_none() {
            self.values[node] = Some(value);
            self.queue.push(node);
        }
    }

    fn decide_condition(&mut self, position: usize, is_met: bool) {
        let derivation = &mut self.derivations[position];
        let (Some(undecided), head) = (derivation.undecided, derivation.head) else { return };
        derivation.undecided = is_met.then(|| undecided - 1);
        if is_met {
            self.check_derivation(position);
        } else {
            self.support[head] -= 1;
            self.check_support(head);
        }
    }

    /// A body that holds makes its head true. Under a false head, the last undecided condition must fail.
    fn check_derivation(&mut self, position: usize) {
        let CountedDerivation { head, body, undecided } = self.derivations[position];
        match (undecided, self.values[head]) {
            (Some(0), _) => self.assign(head, true),
            (Some(1), Some(false)) => body.iter().for_each(|condition| self.assign(condition.node, !condition.holds)),
            _ => {}
        }
    }

    /// A node without support is false. The only support of a true node must hold.
    fn check_support(&mut self, node: ProofNodeId) {
        match (self.support[node], self.values[node]) {
            (0, _) => self.assign(node, false),
            (1, Some(true)) => {
                let mut own = self.own[node.index()].iter().map(|&position| &self.derivations[position as usize]);
                let body = own.find(|derivation| derivation.undecided.is_some()).expect("one is left").body;
                body.iter().for_each(|condition| self.assign(condition.node, condition.holds));
            }
            _ => {}
        }
    }

    /// One alternative excludes the others. The last one left is drawn, if some alternative must be.
    fn decide_alternative(&mut self, choice: ChoiceId, is_drawn: bool) {
        let (alternatives, excluded) = self.choices.get_mut(&choice).expect("every choice is listed");
        *excluded += usize::from(!is_drawn);
        let must_draw = || {
            let outcomes = self.program.credal_set(choice);
            // An alternative that is certain has no node among these.
            !outcomes.is_possible(outcomes.outcomes() - 1) && outcomes.support().count() > 1
        };
        if is_drawn || (*excluded + 1 == alternatives.len() && must_draw()) {
            alternatives.clone().into_iter().for_each(|other| self.assign(other, !is_drawn));
        }
    }
}
