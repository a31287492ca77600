//! The minimal deterministic automaton that says, in each step, whether some instance of a norm is done.
//!
//! What is left of a complex action after a step is its derivative (Brzozowski, 1964). Every step may start an instance,
//! so a state is the set of the derivatives that are still open: a subset construction. For `forbidden(n, seq(a, b))`:
//!
//! | State | on `a` | on `b` | on another action |
//! |---|---|---|---|
//! | {} | {`b`} | {} | {} |
//! | {`b`} | {`b`} | {}, with a violation | {} |
//!
//! A step has too many letters to list, so each row is a decision diagram over its atoms. Partition refinement
//! (Moore, 1956) then merges the states that no sequence of steps tells apart.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::action::{ActId, Acts, Derive, Operator};
use super::diagram::{DiagramId, Manager, Memo};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::ground::program::AtomId;

/// The most states that a monitor may have, and that may be explored before it is minimised.
pub const MOST_STATES: usize = 10_000;
const MOST_EXPLORED: usize = 100_000;
const MOST_NODES: usize = 1_000_000;

pub struct Monitor<'a> {
    pub diagrams: Manager<'a>,
    /// For each state, whether a step raises a violation, as 0 or 1, and the state after it. State 0 is the start.
    pub steps: Vec<(DiagramId, DiagramId)>,
}

impl<'a> Monitor<'a> {
    /// `starts` are the instances that every step starts.
    ///
    /// The states are numbered as they are found, which follows the order of the atoms and the clauses. The policy
    /// files of release 0.1.0 hold those numbers, so the order of this search must stay as it is.
    pub fn new(
        acts: Acts,
        starts: &[ActId],
        exclusive: &'a FxHashSet<AtomId>,
        name: &str,
        budget: &Budget,
    ) -> Result<Self> {
        let too_large = |limit| {
            Error::limit(format!("the monitor of `{name}` passes the limit of {limit}"))
                .note("it remembers which instances are open, so a condition can double its states with each step of a deadline")
                .help("shorten the action, give unrelated clauses names of their own, or count the steps in a fluent")
        };
        let mut subsets = SubsetConstruction::new(acts, exclusive);
        let steps = subsets.explore(starts, budget)?.map_err(too_large)?;
        let mut diagrams = subsets.diagrams;
        let classes = minimise(&mut diagrams, &steps, budget)?;
        let mut numbers: IndexMap<u32, usize, FxBuildHasher> = IndexMap::default();
        classes.iter().enumerate().for_each(|(state, &class)| _ = numbers.entry(class).or_insert(state));
        if numbers.len() > MOST_STATES {
            return Err(too_large(format!("{MOST_STATES} states")));
        }
        let number = |state: u32| numbers.get_index_of(&classes[state as usize]).expect("it has a member") as u32;
        let steps = numbers.values().map(|&state| (steps[state].0, diagrams.map(steps[state].1, number))).collect();
        Ok(Monitor { diagrams, steps })
    }

    /// Gives each state its entry of `numbers`, a permutation that keeps 0.
    pub fn renumber(&mut self, numbers: &[u32]) {
        for (&(violates, next), &number) in self.steps.clone().iter().zip(numbers) {
            self.steps[number as usize] = (violates, self.diagrams.map(next, |state| numbers[state as usize]));
        }
    }
}

/// InstanceSets of open instances, as interned lists in descending order. The number of a set is twice that of its list,
/// and 1 more if an instance is done.
#[derive(Default)]
struct InstanceSets {
    conses: IndexSet<(ActId, u32), FxBuildHasher>,
    unions: FxHashMap<(u32, u32), u32>,
}

impl InstanceSets {
    fn cons(&mut self, first: ActId, rest: u32) -> u32 {
        2 * (self.conses.insert_full((first, rest)).0 as u32 + 1)
    }

    fn split(&self, set: u32) -> Option<(ActId, u32)> {
        Some(self.conses[(set as usize / 2).checked_sub(1)?])
    }

    fn singleton(&mut self, act: ActId) -> u32 {
        match act {
            Acts::DONE => 1,
            Acts::FAILED => 0,
            _ => self.cons(act, 0),
        }
    }

    fn union(&mut self, left: u32, right: u32) -> u32 {
        let (done, key) = ((left | right) & 1, (left.min(right) & !1, left.max(right) & !1));
        let (Some(one), Some(other)) = (self.split(key.0), self.split(key.1)) else { return key.1 | done };
        if let Some(known) = self.unions.get(&key) {
            return known | done;
        }
        let first = one.0.max(other.0);
        let rest =
            self.union(if one.0 == first { one.1 } else { key.0 }, if other.0 == first { other.1 } else { key.1 });
        let union = self.cons(first, rest);
        self.unions.insert(key, union);
        union | done
    }
}

/// Takes derivatives by all letters at once, as decision diagrams.
struct SubsetConstruction<'a> {
    acts: Acts,
    sets: InstanceSets,
    diagrams: Manager<'a>,
    /// The derivatives of each action, and of each set, by every letter.
    derivatives: FxHashMap<ActId, DiagramId>,
    advanced: FxHashMap<u32, DiagramId>,
    /// One for each way to join two actions, and one for the union of sets.
    memos: FxHashMap<Option<Operator>, Memo>,
}

impl<'a> SubsetConstruction<'a> {
    fn new(acts: Acts, exclusive: &'a FxHashSet<AtomId>) -> Self {
        let (sets, derivatives, advanced, memos) = Default::default();
        SubsetConstruction { acts, sets, diagrams: Manager::new(exclusive), derivatives, advanced, memos }
    }

    /// The steps of the automaton whose states are sets of open instances, or the limit that it passes.
    fn explore(&mut self, starts: &[ActId], budget: &Budget) -> Result<Result<Vec<(DiagramId, DiagramId)>, String>> {
        let mut started: Vec<DiagramId> = starts.iter().map(|&start| self.instance(start)).collect();
        // In pairs, since a norm can have thousands of clauses.
        while started.len() > 1 {
            started = started.chunks(2).map(|pair| self.union(pair[0], pair[pair.len() - 1])).collect();
        }
        let (mut states, mut steps) = (IndexSet::<u32, FxBuildHasher>::from_iter([0]), Vec::new());
        while let Some(&open) = states.get_index(steps.len()) {
            let advanced = self.advance(open);
            let step = self.union(advanced, started[0]);
            if self.diagrams.size + self.sets.conses.len() > MOST_NODES {
                return Ok(Err(format!("{MOST_NODES} transitions")));
            }
            let violates = self.diagrams.map(step, |set| set & 1);
            steps.push((violates, self.diagrams.map(step, |set| states.insert_full(set & !1).0 as u32)));
            if states.len() > MOST_EXPLORED {
                return Ok(Err(format!("{MOST_EXPLORED} states before it is minimised")));
            }
            budget.check()?;
        }
        Ok(Ok(steps))
    }

    /// The derivative of one instance, as a set.
    fn instance(&mut self, act: ActId) -> DiagramId {
        let left = self.derivative(act);
        self.diagrams.map(left, |act| self.sets.singleton(ActId(act)))
    }

    /// The derivatives of the members of a set.
    fn advance(&mut self, set: u32) -> DiagramId {
        let Some((first, rest)) = self.sets.split(set) else { return self.diagrams.leaf(0) };
        if let Some(&known) = self.advanced.get(&set) {
            return known;
        }
        let (first, rest) = (self.instance(first), self.advance(rest));
        let advanced = self.union(first, rest);
        self.advanced.insert(set, advanced);
        advanced
    }

    fn union(&mut self, left: DiagramId, right: DiagramId) -> DiagramId {
        let memo = (self.memos.entry(None).or_default(), MOST_NODES);
        self.diagrams.apply((left, right), memo, &mut |left, right| self.sets.union(left, right))
    }
}

impl Derive for SubsetConstruction<'_> {
    type Outcome = DiagramId;

    fn acts(&mut self) -> &mut Acts {
        &mut self.acts
    }

    fn constant(&mut self, act: ActId) -> DiagramId {
        self.diagrams.leaf(act.0)
    }

    fn branch(&mut self, atom: AtomId, then: DiagramId, otherwise: DiagramId) -> DiagramId {
        // Each side is made to fail where it does not apply, and `either` puts them together.
        let test = self.diagrams.indicator(atom);
        let [then, otherwise] = [(then, 1), (otherwise, 0)].map(|(side, wanted)| {
            let mut keep = |holds, act| if holds == wanted { act } else { Acts::FAILED.0 };
            self.diagrams.apply((test, side), (&mut Memo::default(), MOST_NODES), &mut keep)
        });
        self.combine(Operator::Either, then, otherwise)
    }

    fn combine(&mut self, operator: Operator, left: DiagramId, right: DiagramId) -> DiagramId {
        let memo = (self.memos.entry(Some(operator)).or_default(), MOST_NODES);
        self.diagrams
            .apply((left, right), memo, &mut |left, right| self.acts.combine(operator, ActId(left), ActId(right)).0)
    }

    fn derivative(&mut self, act: ActId) -> DiagramId {
        if let Some(&known) = self.derivatives.get(&act) {
            return known;
        }
        let left = self.unfold(act);
        self.derivatives.insert(act, left);
        left
    }
}

/// The class of each state under Moore's equivalence. A round looks only at the states whose successors moved.
fn minimise(diagrams: &mut Manager, steps: &[(DiagramId, DiagramId)], budget: &Budget) -> Result<Vec<u32>> {
    let mut edges = Vec::new();
    for (&(_, next), state) in steps.iter().zip(0..) {
        diagrams.map(next, |successor| {
            edges.push((successor, state));
            successor
        });
    }
    let predecessors = Csr::group(steps.len(), edges);
    let (mut classes, mut sizes) = (vec![0; steps.len()], vec![steps.len()]);
    let mut pending: Vec<u32> = (0..steps.len() as u32).collect();
    while !pending.is_empty() {
        let mut groups: IndexMap<_, Vec<u32>, FxBuildHasher> = IndexMap::default();
        for state in pending.drain(..) {
            let (violates, next) = steps[state as usize];
            let next = diagrams.map(next, |successor| classes[successor as usize]);
            groups.entry((classes[state as usize], violates, next)).or_default().push(state);
        }
        // A group that is all that remains of its class keeps the class. Taking the smallest first leaves that to the
        // largest, so that few states move.
        groups.sort_by_cached_key(|_, members| members.len());
        for ((class, ..), members) in groups {
            if members.len() < sizes[class as usize] {
                sizes[class as usize] -= members.len();
                members.iter().for_each(|&state| classes[state as usize] = sizes.len() as u32);
                sizes.push(members.len());
                pending.extend(members.iter().flat_map(|&state| &predecessors[state as usize]));
            }
        }
        pending.sort_unstable();
        pending.dedup();
        budget.check()?;
    }
    Ok(classes)
}
