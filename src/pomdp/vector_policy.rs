//! Alpha vectors as a policy: the agent tracks its belief, and takes the action of the vector that is best there.
//!
//! Which vector is best is decided in floats, and the enclosures are those of the policy that decides so.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::belief::{Belief, argmax, fingerprint, mass, normalize};
use super::controller::{Controller, MachineState, unavailable};
use super::evaluation::{NormValue, PolicyValue};
use super::model::{Pomdp, observation_in};
use super::rounding::BackupError;
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::ground::program::AtomId;
use crate::model::{ActionId, Outcome};
use crate::plan::objective::{Accumulation, geometric_sum};
use crate::policy::{Distribution, Memory, Policy, surely};

/// The most beliefs that become the nodes of a controller, and the most that are carried from one step to the next.
const MOST_BELIEFS: usize = 2000;

/// Each vector has an action, and a value for each state.
pub struct ActionVectors(pub Vec<(ActionId, Vec<f64>)>);

/// Its memory is the belief.
pub struct VectorPolicy<'a> {
    vectors: &'a ActionVectors,
    pomdp: &'a Pomdp,
}

impl Policy<Belief> for VectorPolicy<'_> {
    fn initial_memory(&self) -> Belief {
        self.pomdp.running(&self.pomdp.start)
    }

    fn decide(&self, _: &[u32], belief: &Belief, _: usize) -> Result<Distribution> {
        Ok(surely(self.vectors.best_action(belief)))
    }

    fn update(&self, belief: &Belief, action: ActionId, label: &[AtomId], _: &[u32]) -> Result<Belief> {
        let after = self.pomdp.successors(belief, action).remove(&observation_in(label));
        let mut after = after.expect("the belief support holds the true state");
        normalize(&mut after);
        Ok(after)
    }
}

impl ActionVectors {
    /// The vectors as a policy of a process, whose states are `&[index]`.
    pub fn policy<'a>(&'a self, pomdp: &'a Pomdp) -> VectorPolicy<'a> {
        VectorPolicy { vectors: self, pomdp }
    }

    fn best_action(&self, belief: &Belief) -> ActionId {
        let total = mass(belief);
        let value = |(_, values): &(_, Vec<f64>)| {
            belief.iter().map(|&(state, weight)| weight / total * values[state.index()]).sum()
        };
        self.0[argmax(self.0.iter().map(value)).0].0
    }

    /// The accumulation is not a total reward.
    pub fn evaluate(
        &self,
        pomdp: &Pomdp,
        accumulation: Accumulation,
        epsilon: f64,
        budget: &Budget,
    ) -> Result<PolicyValue> {
        match self.controller(pomdp, budget)? {
            Some(controller) => controller.evaluate(pomdp, accumulation, epsilon, budget),
            None => self.evaluate_forwards(pomdp, accumulation, epsilon, budget),
        }
    }

    /// The controller with a node for each belief that the vectors lead to, unless those are too many.
    pub(super) fn controller(&self, pomdp: &Pomdp, budget: &Budget) -> Result<Option<Controller>> {
        let start = pomdp.running(&pomdp.start);
        let mut beliefs = IndexMap::<_, Belief, FxBuildHasher>::from_iter([(fingerprint(&start), start)]);
        let mut nodes = IdVec::<Memory, _>::default();
        while let Some((_, belief)) = beliefs.get_index(nodes.len()) {
            budget.check()?;
            let action = self.best_action(belief);
            let successors = pomdp.successors(belief, action);
            let edge = |(seen, mut after): (_, Belief)| {
                normalize(&mut after);
                (seen, Memory::new(beliefs.insert_full(fingerprint(&after), after).0))
            };
            nodes.push(MachineState { action, next: successors.into_iter().map(edge).collect() });
            if beliefs.len() > MOST_BELIEFS {
                return Ok(None);
            }
        }
        Ok(Some(Controller { nodes }))
    }

    /// Carries the beliefs forward, each weighted by its probability. Equal ones merge. Past a cap the least likely
    /// are dropped, and the enclosures hold all that they could have earned.
    pub(super) fn evaluate_forwards(
        &self,
        pomdp: &Pomdp,
        accumulation: Accumulation,
        epsilon: f64,
        budget: &Budget,
    ) -> Result<PolicyValue> {
        let steps = accumulation.truncation(pomdp.largest_reward(), epsilon).expect("it is not a total reward");
        let (mut sums, mut beliefs, mut stopped) = (ForwardSums::new(pomdp), vec![pomdp.running(&pomdp.start)], None);
        let remaining = |step| geometric_sum(accumulation.complement(), accumulation.horizon().map(|all| all - step));
        let mut step = 0;
        while step < steps && !beliefs.is_empty() {
            if let Err(limit) = budget.check() {
                stopped = Some(limit);
                break;
            }
            beliefs.sort_by(|a, b| mass(b).total_cmp(&mass(a)));
            if beliefs.len() > MOST_BELIEFS {
                sums.drop(&beliefs.split_off(MOST_BELIEFS), remaining(step));
                stopped.get_or_insert_with(too_many_beliefs);
            }
            let mut next = IndexMap::<_, (Belief, usize), FxBuildHasher>::default();
            for belief in &beliefs {
                let action = self.best_action(belief);
                sums.earn(belief, action)?;
                for after in pomdp.successors(belief, action).into_values() {
                    let merge = |(known, count): &mut (Belief, usize)| {
                        known.iter_mut().zip(&after).for_each(|(sum, more)| sum.1 += more.1);
                        *count += 1;
                    };
                    next.entry(fingerprint(&after)).and_modify(merge).or_insert((after, 0));
                }
            }
            let merges = next.values().map(|&(_, count)| count).max().unwrap_or(0);
            sums.advance(accumulation.discount(), merges);
            (beliefs, step) = (next.into_values().map(|(belief, _)| belief).collect(), step + 1);
        }
        sums.drop(&beliefs, remaining(step));
        Ok(sums.finish(stopped))
    }
}

fn too_many_beliefs() -> Error {
    Error::limit("the vectors lead to more beliefs than can be followed")
        .help("`simulate` estimates their value, and the same policy as a .pg or .json file has an exact one")
}

/// The discounted reward and violations of the steps so far.
struct ForwardSums<'a> {
    pomdp: &'a Pomdp,
    reward: Enclosure,
    violations: Vec<Enclosure>,
    /// Whether each norm has been seen to be violated.
    is_broken: Vec<bool>,
    /// The most outcomes of one action, over all states, with the same next state and observation.
    most_terms: usize,
    /// The discount of the current step.
    weight: f64,
    /// The error of a sum over the current beliefs. It grows with each step that they have been carried.
    error: BackupError,
}

impl<'a> ForwardSums<'a> {
    fn new(pomdp: &'a Pomdp) -> Self {
        let (zero, norms) = (Enclosure::exact(0.0), pomdp.names.norms.len());
        let error = BackupError::new(pomdp, pomdp.longest_row() + pomdp.rows.state_count() + MOST_BELIEFS);
        let arrivals = pomdp.state_actions().flat_map(|(state, action)| {
            pomdp.outcomes(state, action).map(move |(_, it)| (action, it.next, pomdp.observation(it.label)))
        });
        let most_terms = arrivals.counts().into_values().max().unwrap_or(0);
        ForwardSums {
            pomdp,
            reward: zero,
            violations: vec![zero; norms],
            is_broken: vec![false; norms],
            most_terms,
            weight: 1.0,
            error,
        }
    }

    fn earn(&mut self, belief: &Belief, action: ActionId) -> Result<()> {
        let pomdp = self.pomdp;
        if let Some(&(state, _)) = belief.iter().find(|&&(state, _)| !pomdp.is_available(state, action)) {
            return Err(unavailable(pomdp, state, action));
        }
        let reward = self.weight * pomdp.believed(belief, action, |outcome| outcome.reward);
        let size = self.weight * pomdp.believed(belief, action, |outcome| outcome.reward.abs());
        self.reward = self.reward + Enclosure::around(reward, self.error.of(size));
        for (norm, sum) in self.violations.iter_mut().enumerate() {
            let count = pomdp.believed(belief, action, |it: Outcome| f64::from(pomdp.rows.violates(it.label, norm)));
            *sum = *sum + Enclosure::around(self.weight * count, self.error.relative * self.weight * count);
            self.is_broken[norm] |= count > 0.0;
        }
        Ok(())
    }

    /// Counts all that some beliefs could earn in so many discounted steps.
    fn drop(&mut self, beliefs: &[Belief], steps: f64) {
        let lost: f64 = beliefs.iter().map(|belief| mass(belief)).sum();
        let steps = self.weight * lost * steps * (1.0 + self.error.relative + beliefs.len() as f64 * f64::EPSILON);
        let [least, most] = self.pomdp.reward_range;
        self.reward = self.reward + Enclosure::new(least * steps, most * steps).widened(self.error.absolute * steps);
        self.violations.iter_mut().for_each(|sum| *sum = *sum + Enclosure::new(0.0, steps));
    }

    /// Goes on to the next step, in which up to so many beliefs have been merged into one.
    fn advance(&mut self, discount: f64, merges: usize) {
        self.weight *= discount;
        self.error.relative += BackupError::new(self.pomdp, self.most_terms + merges).relative;
    }

    fn finish(self, stopped: Option<Error>) -> PolicyValue {
        let norm = |(violations, is_broken): (Enclosure, bool)| NormValue {
            violations: violations.clamped(0.0, f64::INFINITY),
            risk: Enclosure::new(0.0, 1.0),
            kept: is_broken.then_some(false),
            run: Vec::new(),
        };
        let norms = self.violations.into_iter().zip(self.is_broken).map(norm).collect();
        PolicyValue { reward: self.reward, norms, stopped }
    }
}
