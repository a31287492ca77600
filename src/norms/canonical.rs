//! The canonical numbers of a monitor's states, and its fingerprint. Policy files hold both, so neither may change.
//!
//! A minimal automaton is unique up to the names of its states. They are numbered as a breadth-first search finds them,
//! which tries the letters in an order that only names decide: first by action, with those that the norm mentions
//! before the others, and then by each tested atom, true before false. Under `forbidden(n, seq(b,b))` and
//! `forbidden(n, seq(a,a))`, state 1 follows `a` and state 2 follows `b`, however the program is ordered.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use num_bigint::BigUint;
use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::diagram::{Diagram, DiagramId};
use super::monitor::Monitor;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::ground::program::AtomId;

/// Fingerprints are residues modulo this prime.
const PRIME: u128 = (1 << 61) - 1;

/// The atoms that a monitor reads, in canonical order.
pub struct Alphabet {
    /// The exclusive actions.
    actions: IndexSet<AtomId, FxBuildHasher>,
    /// For each level of the diagrams, the place of its atom among the tested ones.
    places: Vec<usize>,
    /// The point at which the fingerprint is evaluated. The coordinates of the actions sum to 1.
    point: FxHashMap<AtomId, u128>,
}

pub struct Numbering {
    /// The canonical number of each state.
    pub numbers: Vec<u32>,
    /// Whether another order of the letters might give other numbers.
    pub depends_on_order: bool,
}

impl Alphabet {
    pub fn new(monitor: &Monitor, mentioned: &FxHashSet<AtomId>, name: impl Fn(AtomId) -> String) -> Alphabet {
        let (exclusive, tests) = (monitor.diagrams.exclusive(), monitor.diagrams.tests());
        let actions: IndexSet<_, _> =
            exclusive.iter().copied().sorted_by_cached_key(|atom| (!mentioned.contains(atom), name(*atom))).collect();
        let mut places = vec![0; tests.len()];
        for (place, level) in (0..tests.len()).sorted_by_cached_key(|&level| name(tests[level])).enumerate() {
            places[level] = place;
        }
        let mut point: FxHashMap<_, _> = actions.iter().chain(tests).map(|&atom| (atom, hash(&name(atom)))).collect();
        // The actions that the norm does not mention all act alike, so declaring one more changes nothing.
        if let Some(&last) = actions.last() {
            let others: u128 = actions.iter().filter(|&&action| action != last).map(|action| point[action]).sum();
            point.insert(last, (1 + PRIME - others % PRIME) % PRIME);
        }
        Alphabet { actions, places, point }
    }

    pub fn numbering(&self, monitor: &Monitor, budget: &Budget) -> Result<Numbering> {
        let (mut found, mut depends_on_order) = (IndexSet::<u32, FxBuildHasher>::from_iter([0]), false);
        for position in 0..monitor.steps.len() {
            budget.check()?;
            let (known, mut branches) = (found.len(), 0);
            for branch in self.branches(monitor, monitor.steps[found[position] as usize].1) {
                let leaves = self.leaves(monitor, branch);
                let mut is_new = false;
                leaves.into_iter().for_each(|state| is_new |= found.insert_full(state).0 >= known);
                branches += usize::from(is_new);
            }
            depends_on_order |= found.len() > known + 1 && (branches > 1 || self.places.len() > 1);
        }
        let number = |state| found.get_index_of(&state).expect("every state is reachable") as u32;
        Ok(Numbering { numbers: (0..found.len() as u32).map(number).collect(), depends_on_order })
    }

    /// The distinct diagrams that the actions lead to, in the order of the first action that does.
    fn branches(&self, monitor: &Monitor, root: DiagramId) -> Vec<DiagramId> {
        let Diagram::Action { cases, otherwise } = monitor.diagrams.get(root) else { return vec![root] };
        let has_no_case = |action: &AtomId| cases.binary_search_by_key(action, |case| case.0).is_err();
        let first_other = self.actions.iter().copied().find(has_no_case).map(|action| (action, *otherwise));
        let all = cases.iter().copied().chain(first_other);
        all.sorted_by_key(|(action, _)| self.actions.get_index_of(action)).map(|case| case.1).unique().collect()
    }

    /// The leaves below some tests, in the order of the first letter that reaches each.
    ///
    /// A letter is a binary number with a 1 for each false atom, so that is a search for shortest paths. Reordering
    /// the diagram by name could make it exponentially larger.
    fn leaves(&self, monitor: &Monitor, root: DiagramId) -> Vec<u32> {
        let (mut pending, mut leaves) = (BTreeMap::from([(root, BigUint::ZERO)]), Vec::new());
        // A node has a higher id than its children.
        while let Some((node, letter)) = pending.pop_last() {
            match *monitor.diagrams.get(node) {
                Diagram::Leaf(state) => leaves.push((letter, state)),
                Diagram::Test { level, then, otherwise } => {
                    let mut negated = letter.clone();
                    negated.set_bit((self.places.len() - self.places[level]) as u64, true);
                    for (child, letter) in [(then, letter), (otherwise, negated)] {
                        if pending.get(&child).is_none_or(|known| letter < *known) {
                            pending.insert(child, letter);
                        }
                    }
                }
                Diagram::Action { .. } => unreachable!("the action is read first"),
            }
        }
        leaves.into_iter().sorted().map(|(_, state)| state).collect()
    }

    /// A hash of what the monitor does in each state under each letter, which the shape of its diagrams does not affect.
    ///
    /// A diagram stands for one multilinear polynomial in its atoms, whatever their order. That is evaluated at a point
    /// which the atoms' names give: the signature of Blum, Chandra and Wegman (1980).
    pub fn fingerprint(&self, monitor: &Monitor) -> u64 {
        let mut known = FxHashMap::default();
        let diagrams = monitor.steps.iter().flat_map(|&(violates, next)| [violates, next]);
        diagrams.fold(0, |state, diagram| mix(state, self.signature(monitor, diagram, &mut known) as u64))
    }

    fn signature(&self, monitor: &Monitor, node: DiagramId, known: &mut FxHashMap<DiagramId, u128>) -> u128 {
        if let Some(&signature) = known.get(&node) {
            return signature;
        }
        if let Diagram::Leaf(value) = *monitor.diagrams.get(node) {
            return u128::from(mix(0, value.into())) % PRIME;
        }
        let (cases, otherwise) = monitor.diagrams.cases(node);
        let otherwise = self.signature(monitor, otherwise, known);
        let mut signature = otherwise;
        for (atom, case) in cases {
            let difference = self.signature(monitor, case, known) + PRIME - otherwise;
            signature = (signature + self.point[&atom] * difference) % PRIME;
        }
        known.insert(node, signature);
        signature
    }
}

/// One step of a hash that is the same on every machine and in every release.
fn mix(state: u64, word: u64) -> u64 {
    SplitMix64::seed_from_u64(state ^ word).next_u64()
}

fn hash(name: &str) -> u128 {
    u128::from(name.bytes().fold(0, |state, byte| mix(state, byte.into()))) % PRIME
}
