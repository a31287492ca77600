//! The AND/OR graph of all proofs. A node holds if one of its derivations does, and a derivation is a conjunction of
//! nodes and their negations. Each node that a question needs becomes an atom, and each of its derivations a rule.

use smallvec::SmallVec;

use super::tables::TableId;
use crate::base::id::{IdVec, id};
use crate::base::term::TermId;
use crate::ground::program::{AtomId, ChoiceId};
use crate::ground::prolog::clauses::database::HeadId;

id!(pub ProofNodeId);
id!(DerivationId);

/// Something that is true or false in a stable model.
pub struct ProofNode {
    pub term: TermId,
    pub origin: Origin,
    /// Whether it is known to hold. It then needs no derivation, and stands in no body.
    pub certain: bool,
    /// Its atom in the ground program, once it has one.
    pub atom: Option<AtomId>,
    last: Option<DerivationId>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Answer(TableId),
    Alternative(ChoiceId),
    /// An open atom, or a head of a disjunction.
    Input,
    /// It stands for several answers, or for an alternative whose label is 0 or 1.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition {
    pub node: ProofNodeId,
    pub holds: bool,
}

impl From<ProofNodeId> for Condition {
    fn from(node: ProofNodeId) -> Condition {
        Condition { node, holds: true }
    }
}

pub type Conditions = SmallVec<[Condition; 4]>;

struct Derivation {
    body: std::ops::Range<u32>,
    /// The head of the clause that made it.
    head: Option<HeadId>,
    previous: Option<DerivationId>,
}

#[derive(Default)]
pub struct ProofGraph {
    pub nodes: IdVec<ProofNodeId, ProofNode>,
    derivations: IdVec<DerivationId, Derivation>,
    bodies: Vec<Condition>,
}

impl ProofGraph {
    pub fn size(&self) -> usize {
        self.nodes.len() + self.derivations.len()
    }

    pub fn add(&mut self, term: TermId, origin: Origin, atom: Option<AtomId>) -> ProofNodeId {
        self.nodes.push(ProofNode { term, origin, certain: false, atom, last: None })
    }

    /// A new node that holds when one of these does.
    pub fn any_of(&mut self, term: TermId, origin: Origin, nodes: &[ProofNodeId]) -> ProofNodeId {
        let any = self.add(term, origin, None);
        nodes.iter().for_each(|&node| self.derive(any, &[node.into()], None));
        any
    }

    /// Adds a derivation without its certain conditions. If none is left, the node is certain.
    pub fn derive(&mut self, id: ProofNodeId, body: &[Condition], head: Option<HeadId>) {
        if self.nodes[id].certain {
            return;
        }
        let start = self.bodies.len() as u32;
        self.bodies.extend(body.iter().filter(|condition| !(condition.holds && self.nodes[condition.node].certain)));
        let (body, node) = (start..self.bodies.len() as u32, &mut self.nodes[id]);
        if body.is_empty() {
            (node.certain, node.last) = (true, None);
        } else {
            node.last = Some(self.derivations.push(Derivation { body, head, previous: node.last }));
        }
    }

    /// Whether something other than its derivations gives a node its value: a choice, a disjunction or a step.
    pub fn is_input(&self, node: ProofNodeId) -> bool {
        matches!(self.nodes[node].origin, Origin::Alternative(_) | Origin::Input)
    }

    /// The bodies that derive a node, the latest first. A certain node has just the empty one.
    pub fn derivations(&self, node: ProofNodeId) -> impl Iterator<Item = (&[Condition], Option<HeadId>)> {
        let node = &self.nodes[node];
        let chain = std::iter::successors(node.last, |&id| self.derivations[id].previous).map(|id| {
            let Derivation { body, head, .. } = &self.derivations[id];
            (&self.bodies[body.start as usize..body.end as usize], *head)
        });
        chain.chain(node.certain.then_some((&[][..], None)))
    }
}
