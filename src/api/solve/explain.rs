//! `solve --explain`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::norms::within;
use super::rewards::Solved;
use super::{ActionValue, Consequence, Explanation, IntervalValue, Move};
use crate::base::error::{Error, Result};
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::explored::Explored;
use crate::plan::mask::{ActionMask, NO_ACTION, StagedMask};
use crate::plan::objective::Accumulation;
use crate::plan::planner::Planner;
use crate::plan::problem::{Keep, Problem};
use crate::policy::names::Namer;

/// The most outcomes that are listed.
const LISTED: usize = 16;

pub(super) fn locate(explored: &Explored, state: &[u32]) -> Result<usize> {
    explored.find(state).ok_or_else(|| {
        Error::new(format!("the start does not lead to the state {}", explored.step.states.show(state)))
            .help("--all-states solves it too, and --state starts there")
    })
}

impl Solved<'_> {
    pub(super) fn explain(&self, state: usize, error: f64) -> Result<Explanation> {
        let explored = self.planner.explored;
        let (namer, action) =
            (Namer::new(explored.step), self.plan.policy.last().map_or(NO_ACTION, |actions| actions[state]));
        let choice = Move::new(&namer, &explored.state(state), action);
        let mut explanation =
            Explanation { choice, actions: vec![], intervals: vec![], outcomes: vec![], unlisted: 0.0 };
        if action != NO_ACTION {
            let after = [self.values_after(Nature::Worst, error)?, self.values_after(Nature::Best, error)?];
            explanation.actions = self.actions(state, action, &after, &namer)?;
            self.add_answer(&mut explanation, state, action, &after[usize::from(self.nature == Nature::Best)], &namer)?;
        }
        Ok(explanation)
    }

    /// The policy's values once the first step is over.
    fn values_after(&self, nature: Nature, error: f64) -> Result<Vec<f64>> {
        let Some(horizon) = self.planner.problem.accumulation.horizon() else {
            return self.values_under(nature, error);
        };
        let planner = Planner {
            problem: Problem {
                accumulation: Accumulation::new(self.planner.problem.accumulation.discount(), Some(horizon - 1)),
                ..self.planner.problem
            },
            ..self.planner
        };
        Ok(within(planner.evaluate(&self.plan.policy, RewardModel::REWARD, nature, Keep::Nothing)?, error)?.values)
    }

    fn actions(&self, state: usize, chosen: u32, after: &[Vec<f64>; 2], namer: &Namer) -> Result<Vec<ActionValue>> {
        let problem = self.planner.problem;
        let mut bounds = BTreeMap::<u32, [f64; 2]>::new();
        for (end, nature) in [Nature::Worst, Nature::Best].into_iter().enumerate() {
            let mut backup = problem.backup(RewardModel::REWARD, nature, problem.accumulation.discount())?;
            backup.action_values(
                &after[end],
                ActionMask::Available,
                problem.epsilon / 8.0,
                &mut |from, action, value| {
                    if from == state {
                        bounds.entry(action).or_default()[end] = value;
                    }
                },
            )?;
        }
        let mask = StagedMask::within(&self.allowed).at(problem.accumulation.horizon().unwrap_or(1));
        let rank = |&(action, ends): &(u32, [f64; 2])| {
            let value = (ends[usize::from(self.nature == Nature::Best)] / problem.epsilon).round();
            (action == chosen, mask.allows(state, action), value)
        };
        let mut bounds: Vec<_> = bounds.into_iter().collect();
        bounds.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).expect("values are finite"));
        let name = |(action, [lower, upper]): (u32, [f64; 2])| ActionValue {
            action: namer.action(action),
            lower,
            upper,
            allowed: mask.allows(state, action),
        };
        Ok(bounds.into_iter().map(name).collect())
    }

    /// What nature does against an action.
    fn add_answer(
        &self,
        explanation: &mut Explanation,
        state: usize,
        action: u32,
        after: &[f64],
        namer: &Namer,
    ) -> Result<()> {
        let Planner { explored, problem } = self.planner;
        let transition = explored.transition(&mut explored.stepper(), state, action, problem.budget)?;
        let (row, next, extreme) = (transition.row(), explored.outcomes(&transition), self.nature.extreme());
        let worth =
            |outcome: usize| row.outcome(outcome).reward + problem.accumulation.discount() * after[next[outcome]];
        let program = &explored.step.program;
        for ((&choice, polytope), vertex) in
            transition.choices.iter().zip(&row.shape.polytopes).zip(row.shape.committed_vertices(extreme, worth))
        {
            let heads =
                program.choices[choice].alternatives.iter().map(|alternative| program.terms.show(alternative.head));
            let values =
                heads.zip(&polytope.vertices[vertex]).map(|(atom, &probability)| IntervalValue { atom, probability });
            explanation.intervals.extend(values);
        }
        explanation.intervals.sort_by(|a, b| a.atom.cmp(&b.atom));
        let mut masses = vec![0.0; next.len()];
        row.shape.respond(extreme, worth).iter().for_each(|&(outcome, mass)| masses[outcome] += mass);
        let mut outcomes: Vec<usize> = (0..next.len()).filter(|&outcome| masses[outcome] > 0.0).collect();
        outcomes.sort_by_cached_key(|&outcome| {
            (Reverse((masses[outcome] as f32).to_bits()), explored.state(next[outcome]))
        });
        explanation.unlisted = outcomes.iter().skip(LISTED).fold(0.0, |sum, &outcome| sum + masses[outcome]);
        for &outcome in outcomes.iter().take(LISTED) {
            let state = explored.state(next[outcome]);
            explanation.outcomes.push(Consequence {
                probability: masses[outcome],
                reward: row.outcome(outcome).reward,
                state: namer.state(&state),
                memory: namer.memory(&state),
                value: after[next[outcome]],
            });
        }
        Ok(())
    }
}
