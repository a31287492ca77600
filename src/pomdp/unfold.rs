//! The moves with the least expected regret, where no policy is without. They depend on the very belief.
//!
//! As in LAO* (Hansen and Zilberstein, 2001), a belief that has not been expanded counts as having no regret, and only
//! the moves that then look best are followed. Once those lead to no such belief, their regret is exact, and that of
//! every other move is higher. Each belief that they lead to becomes a region of its own.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::hard::{Choices, Costs, TIE};
use super::model::{fingerprint, normalize};
use super::space::{RegionId, Space, Weights, dot};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec, id};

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

/// A move at a belief: its expected regret, and the probability and target of each branch.
struct Lookahead {
    regret: f64,
    branches: Vec<(f64, Target)>,
}

/// A region, and the fingerprint of a belief in it.
type Key = (RegionId, Vec<(u32, u64)>);

struct Graph<'a> {
    regrets: &'a Costs,
    settled: &'a Choices,
    discount: f64,
    beliefs: IndexMap<Key, Weights, FxBuildHasher>,
    /// Empty until the belief is expanded.
    moves: IdVec<BeliefId, Vec<Lookahead>>,
    /// Lower bounds on the least regret.
    values: IdVec<BeliefId, f64>,
    entries: usize,
}

/// Leaves only the moves with the least expected regret, or says that the beliefs are too many. `settled` has the
/// moves of the policies without regret, and none at the start.
pub fn unfold(space: &mut Space, regrets: &Costs, settled: &Choices, budget: &Budget) -> Result<bool> {
    let (beliefs, moves, values) = Default::default();
    let mut graph = Graph { regrets, settled, discount: space.objective.discount, beliefs, moves, values, entries: 0 };
    let start = graph.target(Space::START, space.start.clone()).1;
    loop {
        let (reached, expanded) = graph.follow_best(space);
        let changed = (0..SWEEPS).fold(false, |changed, _| graph.sweep(&reached, 0.01 * TIE / space.steps) | changed);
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

impl Graph<'_> {
    /// The total of some weights in a region, and where they lead.
    fn target(&mut self, region: RegionId, mut belief: Weights) -> (f64, Target) {
        let total = normalize(&mut belief);
        if !self.settled[region].is_empty() {
            return (total, Target::Settled(region));
        }
        let mut floored: Weights = (0..self.regrets[region][0].len() as u32).map(|place| (place, FAINTEST)).collect();
        belief.iter().for_each(|&(place, weight)| floored[place as usize].1 = weight.max(FAINTEST));
        let entry = self.beliefs.entry((region, fingerprint(&floored)));
        let id = BeliefId::new(entry.index());
        entry.or_insert_with(|| {
            self.entries += floored.len();
            self.moves.push(Vec::new());
            self.values.push(0.0);
            floored
        });
        (total, Target::Belief(id))
    }

    fn belief(&self, id: BeliefId) -> (RegionId, &Weights) {
        let (&(region, _), belief) = self.beliefs.get_index(id.index()).expect("it was added");
        (region, belief)
    }

    fn expand(&mut self, space: &Space, id: BeliefId) {
        let (region, belief) = self.belief(id);
        let belief = belief.clone();
        for (taken, regrets) in space.regions[region].moves.iter().zip(&self.regrets[region]) {
            let successors = taken.targets.iter().zip(taken.step.successors(&belief));
            let branches = successors.map(|(&region, after)| self.target(region, after)).collect();
            self.moves[id].push(Lookahead { regret: dot(&belief, regrets), branches });
            self.entries += 1 + taken.targets.len();
        }
    }

    /// The bound on the regret of each move.
    fn totals(&self, id: BeliefId) -> impl Iterator<Item = f64> + Clone {
        let later = |&(chance, target): &(f64, Target)| match target {
            Target::Settled(_) => 0.0,
            Target::Belief(next) => chance * self.values[next],
        };
        self.moves[id]
            .iter()
            .map(move |next| next.regret + self.discount * next.branches.iter().map(later).sum::<f64>())
    }

    fn best(&self, id: BeliefId) -> impl Iterator<Item = usize> {
        let limit = self.totals(id).fold(f64::INFINITY, f64::min) * (1.0 + TIE);
        self.totals(id).positions(move |total| total <= limit)
    }

    /// The beliefs that the best moves lead to, breadth first, and whether some had not been expanded.
    /// Those are expanded on the way, until the graph has grown by half.
    fn follow_best(&mut self, space: &Space) -> (Vec<BeliefId>, bool) {
        let (mut reached, mut seen, mut done) = (vec![BeliefId(0)], vec![true], 0);
        let (before, mut expanded) = (self.entries, false);
        while let Some(&id) = reached.get(done) {
            done += 1;
            if self.moves[id].is_empty() && 2 * self.entries <= 3 * before {
                self.expand(space, id);
                expanded = true;
            }
            seen.resize(self.beliefs.len(), false);
            for &(_, target) in self.best(id).flat_map(|choice| &self.moves[id][choice].branches) {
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

    /// The region of a target, and the moves that it keeps with the targets of their branches.
    fn kept(&self, space: &Space, target: Target) -> (RegionId, Vec<(usize, Vec<Target>)>) {
        match target {
            Target::Settled(region) => {
                let targets =
                    |choice: usize| space.regions[region].moves[choice].targets.iter().copied().map(Target::Settled);
                (region, self.settled[region].iter().map(|&choice| (choice, targets(choice).collect())).collect())
            }
            Target::Belief(id) => {
                let targets = |choice: usize| self.moves[id][choice].branches.iter().map(|&(_, target)| target);
                (self.belief(id).0, self.best(id).map(|choice| (choice, targets(choice).collect())).collect())
            }
        }
    }
}
