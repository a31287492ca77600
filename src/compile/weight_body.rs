//! The diagram of a weighted sum that is compared with a bound.

use std::collections::BTreeMap;

use crate::base::diagram::{Bdd, BddManager};

/// Where the positive weights of the terms that hold sum to at least `bound`.
pub fn at_least(diagrams: &mut BddManager, mut terms: Vec<(Bdd, i64)>, bound: i64) -> Bdd {
    terms.sort_by_key(|&(term, _)| diagrams.node(term).level);
    let (mut known, mut most) = (Vec::new(), 0);
    for weight in [0].into_iter().chain(terms.iter().rev().map(|&(_, weight)| weight)) {
        most += weight;
        known.push(BTreeMap::from([(0, (i64::MIN, Bdd::TRUE)), (i64::MAX, (most + 1, Bdd::FALSE))]));
    }
    known.reverse();
    Builder { diagrams, terms, known }.from(0, bound).2
}

/// It remembers the whole range of bounds that each node stands for, so the time is proportional to the result.
struct Builder<'a> {
    diagrams: &'a mut BddManager,
    terms: Vec<(Bdd, i64)>,
    /// For each suffix of `terms`: from the highest bound of a range, its lowest and its diagram.
    known: Vec<BTreeMap<i64, (i64, Bdd)>>,
}

impl Builder<'_> {
    /// The range of bounds around `bound` that give one diagram for the terms from `first` on, and that diagram.
    fn from(&mut self, first: usize, bound: i64) -> (i64, i64, Bdd) {
        match self.known[first].range(bound..).next() {
            Some((&highest, &(lowest, diagram))) if lowest <= bound => return (lowest, highest, diagram),
            _ if self.diagrams.is_full() => return (bound, bound, Bdd::FALSE),
            _ => {}
        }
        let (term, weight) = self.terms[first];
        let [low, high] = [0, weight].map(|added| {
            let (lowest, highest, diagram) = self.from(first + 1, bound - added);
            (lowest.saturating_add(added), highest.saturating_add(added), diagram)
        });
        let (lowest, highest) = (low.0.max(high.0), low.1.min(high.1));
        let diagram = self.diagrams.if_then_else(term, high.2, low.2);
        self.known[first].insert(highest, (lowest, diagram));
        (lowest, highest, diagram)
    }
}
