//! Many seeded runs of a policy. Each has a random stream of its own, so the result does not depend on the threads.

use rand::SeedableRng;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::Policy;
use super::sample::{SampleMean, Tally};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::ground::program::AtomId;
use crate::model::{ActionId, State, draw};
use crate::plan::objective::Accumulation;

pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// The runs that are drawn together before they are tallied in order.
const BATCH: usize = 256;
/// The steps after which a run that nothing discounts is taken never to end.
const MOST_STEPS: usize = 1_000_000;

/// How one step of a run ended.
#[derive(Clone)]
pub struct Drawn {
    pub next: State,
    pub reward: f64,
    /// The watched atoms that held, in ascending order.
    pub label: SmallVec<[AtomId; 4]>,
}

/// A model from which steps can be drawn, with a nature that picks where the model leaves it a choice.
pub trait Simulator: Sync {
    fn start(&self, random: &mut Random) -> State;

    fn is_terminal(&self, state: &[u32]) -> bool;

    /// It is an error if the action is not available.
    fn step(
        &self,
        state: &[u32],
        action: ActionId,
        steps_left: usize,
        random: &mut Random,
        budget: &Budget,
    ) -> Result<Drawn>;

    /// The atom that stands for each norm's violation in a label.
    fn violations(&self) -> Vec<AtomId>;

    /// A bound on the absolute reward of a step.
    fn largest_reward(&self) -> f64;

    /// A state, for a message.
    fn show(&self, state: &[u32]) -> String;
}

/// How many runs to draw, and how to add up their rewards.
#[derive(Clone, Copy)]
pub struct Trials {
    pub count: usize,
    /// The first so many runs keep their steps.
    pub traced: usize,
    pub seed: u64,
    pub accumulation: Accumulation,
    /// Without a horizon, a run is cut short once the rest is worth less than this.
    pub epsilon: f64,
}

/// A state, the action taken in it, and what followed.
pub type Trace = Vec<(State, ActionId, Drawn)>;

/// What the runs came to.
#[derive(Default)]
pub struct Runs {
    pub count: usize,
    /// The steps after which a run was cut short, or for a total reward the most that one took.
    pub steps: usize,
    /// The runs that reached a terminal state.
    pub ended: usize,
    pub reward: SampleMean,
    /// The discounted number of violations of each norm.
    pub violations: Vec<SampleMean>,
    pub traces: Vec<Trace>,
    /// The limit that stopped them before there were as many as asked.
    pub stopped: Option<Error>,
}

struct Run {
    /// The discounted reward, and then the discounted violations of each norm.
    totals: Vec<f64>,
    steps: usize,
    has_ended: bool,
    trace: Trace,
}

pub fn simulate<M>(model: &dyn Simulator, policy: &dyn Policy<M>, trials: Trials, budget: &Budget) -> Result<Runs> {
    let (accumulation, violations) = (trials.accumulation, model.violations());
    let horizon = accumulation.horizon().or_else(|| accumulation.truncation(model.largest_reward(), trials.epsilon));
    let runner =
        Runner { model, policy, violations: &violations, trials, steps: horizon.unwrap_or(MOST_STEPS), budget };
    let (mut runs, mut tallies) =
        (Runs { steps: horizon.unwrap_or(0), ..Runs::default() }, vec![Tally::EMPTY; 1 + violations.len()]);
    // The first run goes alone, so that a fault that every run would meet is met once.
    let later = (1..trials.count).step_by(BATCH).map(|first| first..trials.count.min(first + BATCH));
    let drawn = std::iter::once(0..1).chain(later).try_for_each(|batch| {
        for run in batch.into_par_iter().map(|trial| runner.run(trial)).collect::<Vec<_>>() {
            let run = run?;
            tallies.iter_mut().zip(run.totals).for_each(|(tally, total)| tally.add(total));
            runs.traces.extend((runs.count < trials.traced).then_some(run.trace));
            (runs.count, runs.steps) = (runs.count + 1, runs.steps.max(run.steps));
            runs.ended += usize::from(run.has_ended);
        }
        budget.progress(|| format!("run {} of {}", runs.count, trials.count));
        Ok::<_, Error>(())
    });
    match drawn {
        Err(limit) if limit.kind() == ErrorKind::Limit && runs.count > 0 => runs.stopped = Some(limit),
        drawn => drawn?,
    }
    Ok(Runs { reward: tallies[0].summary(), violations: tallies[1..].iter().map(Tally::summary).collect(), ..runs })
}

struct Runner<'a, M> {
    model: &'a dyn Simulator,
    policy: &'a dyn Policy<M>,
    violations: &'a [AtomId],
    trials: Trials,
    steps: usize,
    budget: &'a Budget,
}

impl<M> Runner<'_, M> {
    fn run(&self, trial: usize) -> Result<Run> {
        let Runner { model, policy, violations, trials, steps, budget } = *self;
        let random =
            &mut Random::seed_from_u64(trials.seed.wrapping_mul(0xD134_2543_DE82_EF95).wrapping_add(trial as u64));
        let (mut state, mut memory, mut weight) = (model.start(random), policy.initial_memory(), 1.0);
        let totals = vec![0.0; 1 + violations.len()];
        let mut run = Run { totals, steps: 0, has_ended: model.is_terminal(&state), trace: Vec::new() };
        while run.steps < steps && !run.has_ended {
            if run.steps.is_multiple_of(64) {
                budget.check()?;
            }
            let action = match policy.decide(&state, &memory, steps - run.steps)?[..] {
                [(only, _)] => only,
                ref several => draw(several.iter().copied(), random),
            };
            let drawn = model.step(&state, action, steps - run.steps, random, budget)?;
            let counts = violations.iter().map(|atom| f64::from(drawn.label.binary_search(atom).is_ok()));
            run.totals
                .iter_mut()
                .zip([drawn.reward].into_iter().chain(counts))
                .for_each(|(total, it)| *total += weight * it);
            (run.steps, run.has_ended) = (run.steps + 1, model.is_terminal(&drawn.next));
            if run.steps < steps && !run.has_ended {
                memory = policy.update(&memory, action, &drawn.label, &drawn.next)?;
            }
            run.trace.extend((trial < trials.traced).then(|| (state.clone(), action, drawn.clone())));
            (state, weight) = (drawn.next, weight * trials.accumulation.discount());
        }
        if !run.has_ended && trials.accumulation.is_total() {
            let message = format!("a run has not ended after {steps} steps; it is in the state {}", model.show(&state));
            return Err(Error::new(message).help("--horizon cuts runs short"));
        }
        Ok(run)
    }
}
