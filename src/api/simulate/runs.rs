//! Many seeded runs of a policy that does not need beliefs.

use rand::SeedableRng;
use rayon::prelude::*;

use super::{NormSample, SimulateOptions, Simulation, TraceStep};
use crate::api::solve::norms::up_to_limit;
use crate::api::{Atoms, Move};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{ActionId, Sample, Step, Transition};
use crate::plan::backup::RewardModel;
use crate::plan::explored::Terms;
use crate::policy::given::unavailable;
use crate::policy::guide::Guide;
use crate::policy::names::Namer;
use crate::policy::run::{Beginning, Random, advance};
use crate::policy::sample::Tally;

/// The runs that are drawn together before they are tallied in order.
const BATCH: usize = 256;
/// The steps after which a run that nothing discounts is taken never to end.
const ENDLESS: usize = 1_000_000;

/// Gives the action for a state and a number of steps left. It also gets the step that led there, and a memory of
/// its own, which is 0 when a run starts.
pub(super) type Agent<'a> = &'a (dyn Fn(&[u32], usize, Option<&Sample>, &mut u32) -> Result<ActionId> + Sync);

pub(super) struct Runs<'a, 'g> {
    pub step: &'a Step,
    pub start: &'a Transition,
    pub agent: Agent<'a>,
    pub guide: Option<&'a Guide<'g>>,
    pub terms: Terms,
    pub budget: &'a Budget,
}

struct Run {
    /// The discounted reward, and then the discounted violations of each norm.
    totals: Vec<f64>,
    steps: usize,
    ended: bool,
    trace: Vec<TraceStep>,
}

impl Runs<'_, '_> {
    pub fn simulate(&self, options: &SimulateOptions) -> Result<Simulation> {
        let (norms, namer) = (&self.step.program.process.norms, Namer::new(self.step));
        let (horizon, beginning) = (self.horizon(), Beginning::new(self.start, self.guide));
        let mut simulation =
            Simulation { discount: self.terms.discount, nature: options.nature, ..Simulation::default() };
        let (mut tallies, mut ended) = (vec![Tally::EMPTY; 1 + norms.len()], 0);
        let run = |trial: usize| {
            let mut random =
                Random::seed_from_u64(options.seed.wrapping_mul(0xD134_2543_DE82_EF95).wrapping_add(trial as u64));
            self.run(&beginning, horizon, (trial < options.traces).then_some(&namer), &mut random)
        };
        // The first run goes alone, so that a fault that every run would meet is met once.
        let later = (1..options.trials).step_by(BATCH).map(|first| first..options.trials.min(first + BATCH));
        let drawn = std::iter::once(0..1).chain(later).try_for_each(|batch| {
            for run in batch.into_par_iter().map(run).collect::<Vec<_>>() {
                let run = run?;
                tallies.iter_mut().zip(run.totals).for_each(|(tally, total)| tally.add(total));
                simulation.traces.extend((simulation.trials < options.traces).then_some(run.trace));
                (simulation.trials, simulation.horizon) = (simulation.trials + 1, simulation.horizon.max(run.steps));
                ended += usize::from(run.ended);
            }
            self.budget.progress(|| format!("run {} of {}", simulation.trials, options.trials));
            Ok(())
        });
        if simulation.trials == 0 {
            drawn?
        } else {
            up_to_limit(drawn, &mut simulation.stopped)?
        }
        let names = norms.iter().map(|norm| self.step.program.terms.show(norm.name));
        let norms =
            names.zip(&tallies[1..]).map(|(name, tally)| NormSample { name, violations: tally.summary() }).collect();
        let horizon = if self.terms.is_episodic() { simulation.horizon } else { horizon };
        Ok(Simulation {
            reward: tallies[0].summary(),
            norms,
            horizon,
            ended: self.step.program.process.terminal.map(|_| ended),
            ..simulation
        })
    }

    /// Without a horizon, enough steps that the later ones are worth less than epsilon.
    fn horizon(&self) -> usize {
        let Terms { discount, horizon, epsilon } = self.terms;
        let [gains, losses] = RewardModel::REWARD.extents(self.step);
        let enough = ((epsilon * (1.0 - discount) / gains.max(losses).max(1.0)).ln() / discount.ln()).ceil().max(1.0);
        horizon.unwrap_or(if discount == 1.0 { ENDLESS } else { enough as usize })
    }

    fn run(&self, beginning: &Beginning, horizon: usize, namer: Option<&Namer>, random: &mut Random) -> Result<Run> {
        let (step, mut state, mut weight) = (self.step, beginning.draw(random), 1.0);
        let norms = &step.program.process.norms;
        let mut run =
            Run { totals: vec![0.0; 1 + norms.len()], steps: 0, ended: step.is_terminal(&state), trace: Vec::new() };
        let (mut last, mut memory) = (None, 0);
        while run.steps < horizon && !run.ended {
            if run.steps.is_multiple_of(64) {
                self.budget.check()?;
            }
            let (steps_left, from) = (horizon - run.steps, &state[..]);
            let action = (self.agent)(from, steps_left, last.as_ref(), &mut memory)?;
            let sample = advance(step, (from, action), self.guide, steps_left, random, self.budget)?;
            let sample = sample.ok_or_else(|| unavailable(step, from, action))?;
            let counts = norms.iter().map(|norm| f64::from(sample.holds(step, norm.violation)));
            run.totals
                .iter_mut()
                .zip([sample.reward].into_iter().chain(counts))
                .for_each(|(total, gain)| *total += weight * gain);
            run.trace.extend(namer.map(|namer| TraceStep::new(step, Move::new(namer, from, action.0), &sample)));
            state.clone_from(&sample.next);
            (last, weight) = (Some(sample), weight * self.terms.discount);
            (run.steps, run.ended) = (run.steps + 1, step.is_terminal(&state));
        }
        if !run.ended && self.terms.is_episodic() {
            let message =
                format!("a run has not ended after {horizon} steps; it is in the state {}", step.states.show(&state));
            return Err(Error::new(message).help("--horizon cuts runs short"));
        }
        Ok(run)
    }
}

impl TraceStep {
    pub(in crate::api) fn new(step: &Step, choice: Move, sample: &Sample) -> TraceStep {
        let (program, holds) = (&step.program, |atom| sample.holds(step, atom));
        let violated = program.process.norms.iter().filter(|norm| holds(norm.violation));
        let violations = violated.map(|norm| program.terms.show(norm.name).into()).collect();
        let seen = program.process.observations.iter().filter(|&&atom| holds(atom));
        let observations: Atoms = seen.map(|&atom| program.show(atom).into()).collect();
        TraceStep { choice, reward: sample.reward + 0.0, violations, observations }
    }
}
