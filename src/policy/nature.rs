//! A nature that knows what a policy is worth in each state, and makes the least or the most of it.
//!
//! Its commitment in a state comes from that state's row, which on the factored path can be as long as the states are
//! many. But where values are monotone, one commitment serves all states. So one is put together from a few rows,
//! and a sweep under it shows which states it serves. Only the others need rows of their own.

use std::sync::{Arc, Mutex};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::evaluate::Evaluator;
use crate::base::error::{Error, Result};
use crate::base::pool::Pool;
use crate::model::{Commitment, Extreme, Sample, Stepper, Transition};
use crate::plan::backup::{Backup, BellmanOperator, Nature, RewardModel};
use crate::plan::factored::Factored;
use crate::plan::mask::{ActionMask, stage};
use crate::plan::problem::{Keep, Problem, ValueFunction};
use crate::plan::state_space::StateSpace;

/// A common commitment is improved for as long as each row leaves at most this share of what it misses.
const PROGRESS: f64 = 0.9;

pub struct NaturePolicy<'a> {
    space: &'a StateSpace,
    problem: Problem<'a>,
    policy: &'a [Vec<u32>],
    nature: Nature,
    values: ValueFunction,
    /// The values when no step is left.
    zeros: Vec<f64>,
    has_intervals: bool,
    /// For each [`stage`], on the factored path.
    common: Vec<Common>,
    /// The commitments that came from rows, by state and stage.
    own: Mutex<FxHashMap<(usize, usize), Arc<Commitment>>>,
    steppers: Pool<Stepper<'a>>,
}

/// One commitment, and whether it is as good as any in each state.
#[derive(Default)]
struct Common {
    commitment: Arc<Commitment>,
    serves: Vec<bool>,
}

impl<'a> NaturePolicy<'a> {
    /// Nature's best response to the policy of a chain. The policy must be memoryless, and must not randomise.
    pub fn new(evaluator: Evaluator<'a>, nature: Nature) -> Result<NaturePolicy<'a>> {
        let (space, policy) =
            (&**evaluator.chain.space().expect("the policy is memoryless"), evaluator.chain.choices());
        let (problem, horizon) =
            (Problem { mdp: space.mdp(), ..evaluator.problem }, evaluator.problem.accumulation.horizon());
        let keep = if horizon.is_some() { Keep::Stages } else { Keep::Nothing };
        let values = evaluator.values(RewardModel::REWARD, nature, keep)?.within(problem.epsilon)?;
        let (zeros, has_intervals) = (problem.zeros(), space.step.kind().intervals);
        let (common, own, steppers) = Default::default();
        let mut response =
            NaturePolicy { space, problem, policy, nature, values, zeros, has_intervals, common, own, steppers };
        if let Some(factored) = space.factored().filter(|_| has_intervals) {
            for steps_left in 1..=horizon.unwrap_or(1) {
                let guess = response.common.last().map(|common| Commitment::clone(&common.commitment));
                response.common.push(response.find_common(factored, guess.unwrap_or_default(), steps_left)?);
            }
        }
        Ok(response)
    }

    pub fn extreme(&self) -> Extreme {
        self.nature.extreme()
    }

    /// The value of each outcome of the start.
    pub fn start_values(&self, start: &Transition) -> Vec<f64> {
        self.space.outcomes(start).iter().map(|&state| self.values.values[state]).collect()
    }

    /// The vertices that nature picks against the policy's action, if the process has intervals.
    pub fn commitment(&self, state: &[u32], steps_left: usize) -> Result<Option<Arc<Commitment>>> {
        if !self.has_intervals {
            return Ok(None);
        }
        let (state, steps_left) = (self.index(state), self.problem.accumulation.horizon().map_or(1, |_| steps_left));
        if let Some(common) = self.common.get(steps_left - 1).filter(|common| common.serves[state]) {
            return Ok(Some(common.commitment.clone()));
        }
        let own = || self.own.lock().expect("no thread panics");
        if let Some(known) = own().get(&(state, steps_left)) {
            return Ok(Some(known.clone()));
        }
        let found = Arc::new(self.of_row(state, steps_left)?);
        own().insert((state, steps_left), found.clone());
        Ok(Some(found))
    }

    /// The position of the stable model that nature picks.
    pub fn pick(&self, samples: &[Sample], steps_left: usize) -> usize {
        let (after, discount) = (self.values_after(steps_left), self.problem.accumulation.discount());
        self.extreme().position(samples.iter().map(|it| it.reward + discount * after[self.index(&it.next)])).0
    }

    /// The values once a step has been taken with so many left.
    fn values_after(&self, steps_left: usize) -> &[f64] {
        let is_last = steps_left == 1 && self.problem.accumulation.horizon().is_some();
        if is_last { &self.zeros } else { self.values.values_at(steps_left - 1) }
    }

    fn index(&self, state: &[u32]) -> usize {
        self.space.find(state).expect("a run stays among the explored states")
    }

    fn of_row(&self, state: usize, steps_left: usize) -> Result<Commitment> {
        let (space, problem, action) = (self.space, self.problem, stage(self.policy, steps_left)[state]);
        let row = |stepper: &mut Stepper| space.transition(stepper, state, action, problem.budget);
        let transition = self.steppers.lend(|| space.stepper(), row)?;
        let shape = transition.row().shape;
        if transition.choices.len() != shape.intervals.len() {
            let message = "a worst or best nature cannot be simulated where intervals meet --inconsistent normalize";
            return Err(Error::new(message).help("`evaluate` gives both values"));
        }
        let (next, after) = (space.outcomes(&transition), self.values_after(steps_left));
        let value = |outcome: usize| shape.rewards[outcome] + problem.accumulation.discount() * after[next[outcome]];
        Ok(transition.choices.iter().copied().zip(shape.commit(self.extreme(), value)).collect())
    }

    /// Improves a guess by the row of the state where it falls shortest, for as long as that pays.
    fn find_common(&self, factored: &Factored, mut guess: Commitment, steps_left: usize) -> Result<Common> {
        let problem = self.problem;
        let operator = BellmanOperator::new(RewardModel::REWARD, self.nature, problem.accumulation.discount());
        let (after, mask) =
            (self.values_after(steps_left), ActionMask::Fixed(stage::<Vec<u32>>(self.policy, steps_left)));
        let (mut aims, mut reached) = (self.zeros.clone(), self.zeros.clone());
        let mut backup = problem.mdp.backup(&operator, problem.budget)?;
        let tolerance = problem.epsilon + backup.sweep(after, mask, problem.epsilon, &mut aims)?;
        let (mut best, mut least_missed) = (Common::default(), f64::INFINITY);
        loop {
            let mut backup = factored.committed_backup(&guess, &operator, problem.budget)?;
            let tolerance = tolerance + backup.sweep(after, mask, 0.0, &mut reached)?;
            let misses =
                aims.iter().zip(&reached).map(|(aim, got)| ((aim - got).abs() - tolerance).max(0.0)).collect_vec();
            let missed: f64 = misses.iter().sum();
            if missed > PROGRESS * least_missed {
                return Ok(best);
            }
            best =
                Common { commitment: guess.clone().into(), serves: misses.iter().map(|&miss| miss == 0.0).collect() };
            if missed == 0.0 {
                return Ok(best);
            }
            least_missed = missed;
            guess.extend(self.of_row(Extreme::Max.position(misses).0, steps_left)?);
        }
    }
}
