//! Monotonicity: whether making an atom true can only raise the queries, only lower them, or do both.
//!
//! In `q :- a, not b. q :- c, d. q :- not c, e.` the atom `a` raises `q`, `b` lowers it, and `c` is mixed.

use super::{ComponentKind, Subprogram};
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, Literal};

/// The directions in which an atom can move a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Polarity {
    pub raises: bool,
    pub lowers: bool,
}

impl Polarity {
    pub fn is_mixed(self) -> bool {
        self.raises && self.lowers
    }
}

impl Subprogram {
    /// The polarity of each atom in these queries. An atom that also bears on the evidence, on consistency
    /// or on a guess that is not monotone is mixed.
    pub fn polarities(&self, queries: &[Literal]) -> IdVec<AtomId, Polarity> {
        let (dependencies, mut polarities) = (self.dependencies(), IdVec::filled(Polarity::default(), self.atoms));
        let mixed = self.constraining().chain(self.evidence.iter().map(|literal| literal.atom()));
        let mut pending: Vec<Literal> = mixed.flat_map(|atom| [atom.into(), Literal::new(atom, false)]).collect();
        pending.extend(queries);
        while let Some(literal) = pending.pop() {
            let Polarity { raises, lowers } = &mut polarities[literal.atom()];
            if std::mem::replace(if literal.is_positive() { raises } else { lowers }, true) {
                continue;
            }
            if dependencies.kind(literal.atom()) > ComponentKind::Monotone {
                pending.push(!literal);
                let below = &dependencies.graph[literal.atom().index()];
                pending.extend(below.iter().map(|&below| Literal::from(AtomId(below))));
            }
            let bodies = self.rules_of(literal.atom()).flat_map(|rule| &rule.body);
            pending.extend(bodies.map(|&below| if literal.is_positive() { below } else { !below }));
        }
        polarities
    }
}
