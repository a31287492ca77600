//! The actions with the least expected regret, where no policy is without. They depend on the probabilities of the
//! belief.
//!
//! As in LAO* (Hansen and Zilberstein, 2001), a belief that has not been expanded counts as having no regret, and only
//! the actions that then look best are followed. Once those lead to no such belief, their regret is exact, and that of
//! every other action is higher. Each belief that they lead to becomes a region of its own.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::counts::ActionValues;
use super::{Choices, finest_tie};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec, id};
use crate::pomdp::belief::{FINGERPRINT_PRECISION, Weights, dot, fingerprint, normalize};
use crate::pomdp::space::{BeliefSpace, RegionId};

/// The most weights and edges that the beliefs have in all.
const MOST_ENTRIES: usize = 1_000_000;
/// No weight falls below this, so that beliefs which only grow surer come to an end.
const FAINTEST: f64 = 1e-30;
/// The sweeps between two expansions.
const SWEEPS: usize = 8;

id!(BeliefId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    /// A region in which some policy has no regret, whatever the belief.
    Settled(RegionId),
    Belief(BeliefId),
}

/// An action at a belief: its expected regret, and the probability and target of each branch.
struct Expansion {
    regret: f64,
    branches: Vec<(f64, Target)>,
}

/// A region, and the fingerprint of a belief in it.
type Key = (RegionId, Vec<(u32, u64)>);

struct BeliefGraph<'a> {
    regrets: &'a ActionValues,
    settled: &'a Choices,
    discount: f64,
    /// Regrets that differ by less than this fraction are equal.
    tie: f64,
    beliefs: IndexMap<Key, Weights, FxBuildHasher>,
    /// Empty until the belief is expanded.
    actions: IdVec<BeliefId, Vec<Expansion>>,
    /// LowerBound bounds on the least regret.
    values: IdVec<BeliefId, f64>,
    entries: usize,
}

/// Leaves only the actions with the least expected regret, or says that the beliefs are too many. `settled` has the
/// actions of the policies without regret, and none at the start.
pub fn unfold(space: &mut BeliefSpace, regrets: &ActionValues, settled: &Choices, budget: &Budget) -> Result<bool> {
    let (beliefs, actions, values) = Default::default();
    let tie = finest_tie(space).max(4.0 * FINGERPRINT_PRECISION);
    let tolerance = (0.01 * tie / space.steps).max(f64::EPSILON);
    let mut graph =
        BeliefGraph { regrets, settled, discount: space.discount(), tie, beliefs, actions, values, entries: 0 };
    let start = graph.target(BeliefSpace::START, space.start.clone()).1;
    loop {
        let (reached, expanded) = graph.follow_best(space);
        let changed = (0..SWEEPS).fold(false, |changed, _| graph.sweep(&reached, tolerance) | changed);
        if !expanded && !changed {
            break;
        }
        if graph.entries > MOST_ENTRIES {
            return Ok(false);
        }
        budget.check()?;
        budget.progress(|| format!("minimising violations over {} beliefs", graph.beliefs.len()));
    }
    budget.statistic("beliefs that hard norms tell apart", graph.beliefs.len());
    space.rebuild(start, |space, target| graph.kept(space, target));
    Ok(true)
}

impl BeliefGraph<'_> {
    /// The total of some weights in a region, and where they lead.
    fn target(&mut self, region: RegionId, mut belief: Weights) -> (f64, Target) {
        let total = normalize(&mut belief);
        if !self.settled[region].is_empty() {
            return (total, Target::Settled(region));
        }
        let mut floored: Weights =
            (0..self.regrets[region][0].len() as u32).map(|coordinate| (coordinate, FAINTEST)).collect();
        belief.iter().for_each(|&(coordinate, weight)| floored[coordinate as usize].1 = weight.max(FAINTEST));
        let entry = self.beliefs.entry((region, fingerprint(&floored)));
        let id = BeliefId::new(entry.index());
        entry.or_insert_with(|| {
            self.entries += floored.len();
            self.actions.push(Vec::new());
            self.values.push(0.0);
            floored
        });
        (total, Target::Belief(id))
    }

    fn belief(&self, id: BeliefId) -> (RegionId, &Weights) {
        let (&(region, _), belief) = self.beliefs.get_index(id.index()).expect("it was added");
        (region, belief)
    }

    fn expand(&mut self, space: &BeliefSpace, id: BeliefId) {
        let (region, belief) = self.belief(id);
        let belief = belief.clone();
        for (taken, regrets) in space.regions[region].actions.iter().zip(&self.regrets[region]) {
            let successors = taken.targets.iter().zip(taken.projection.successors(&belief));
            let branches = successors.map(|(&region, after)| self.target(region, after)).collect();
            self.actions[id].push(Expansion { regret: dot(&belief, regrets), branches });
            self.entries += 1 + taken.targets.len();
        }
    }

    /// The bound on the regret of each action.
    fn totals(&self, id: BeliefId) -> impl Iterator<Item = f64> + Clone {
        let later = |&(chance, target): &(f64, Target)| match target {
            Target::Settled(_) => 0.0,
            Target::Belief(next) => chance * self.values[next],
        };
        self.actions[id]
            .iter()
            .map(move |next| next.regret + self.discount * next.branches.iter().map(later).sum::<f64>())
    }

    fn best(&self, id: BeliefId) -> impl Iterator<Item = usize> {
        let limit = self.totals(id).fold(f64::INFINITY, f64::min) * (1.0 + self.tie);
        self.totals(id).positions(move |total| total <= limit)
    }

    /// The beliefs that the best actions lead to, breadth first, and whether some had not been expanded.
    /// Those are expanded on the way, until the graph has grown by half.
    fn follow_best(&mut self, space: &BeliefSpace) -> (Vec<BeliefId>, bool) {
        let (mut reached, mut seen, mut done) = (vec![BeliefId(0)], vec![true], 0);
        let (before, mut expanded) = (self.entries, false);
        while let Some(&id) = reached.get(done) {
            done += 1;
            if self.actions[id].is_empty() && 2 * self.entries <= 3 * before {
                self.expand(space, id);
                expanded = true;
            }
            seen.resize(self.beliefs.len(), false);
            for &(_, target) in self.best(id).flat_map(|choice| &self.actions[id][choice].branches) {
                if let Target::Belief(next) = target
                    && !std::mem::replace(&mut seen[next.index()], true)
                {
                    reached.push(next);
                }
            }
        }
        (reached, expanded)
    }

    /// Raises the bounds of some beliefs, last first, and says whether any rose by more than a part `tolerance`.
    fn sweep(&mut self, beliefs: &[BeliefId], tolerance: f64) -> bool {
        let mut changed = false;
        for &id in beliefs.iter().rev() {
            let value = self.totals(id).reduce(f64::min).unwrap_or(0.0);
            changed |= value - std::mem::replace(&mut self.values[id], value) > tolerance * value;
        }
        changed
    }

    /// The region of a target, and the actions that it keeps with the targets of their branches.
    fn kept(&self, space: &BeliefSpace, target: Target) -> (RegionId, Vec<(usize, Vec<Target>)>) {
        match target {
            Target::Settled(region) => {
                let targets =
                    |choice: usize| space.regions[region].actions[choice].targets.iter().copied().map(Target::Settled);
                (region, self.settled[region].iter().map(|&choice| (choice, targets(choice).collect())).collect())
            }
            Target::Belief(id) => {
                let targets = |choice: usize| self.actions[id][choice].branches.iter().map(|&(_, target)| target);
                (self.belief(id).0, self.best(id).map(|choice| (choice, targets(choice).collect())).collect())
            }
        }
    }
}
