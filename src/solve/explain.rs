//! Why an optimal policy acts as it does in one state: the value of each action, and nature's response.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::rewards::RewardOptimum;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::mask::{ActionMask, NO_ACTION, StagedMask};
use crate::plan::objective::Accumulation;
use crate::plan::problem::{Keep, Problem};
use crate::plan::state_space::StateSpace;
use crate::policy::names::{Move, Namer};
use crate::policy::table::Atoms;

/// The most outcomes that are listed.
const LISTED: usize = 16;

/// Why the policy acts as it does in one state.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Explanation {
    /// The state, and the policy's action.
    #[serde(flatten)]
    pub choice: Move,
    /// The available actions, best first.
    pub actions: Vec<ActionValue>,
    /// The values that nature gives to the interval labels, against the policy's action.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub intervals: Vec<IntervalValue>,
    /// What then follows, once nature has also picked the stable models. The likeliest comes first.
    pub outcomes: Vec<Consequence>,
    /// The probability of the outcomes that are too many to list.
    pub unlisted: f64,
}

/// The value of taking an action once, and following the policy afterwards.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ActionValue {
    /// The true action atoms.
    pub action: Atoms,
    /// Its value under the worst nature.
    pub lower: f64,
    /// Its value under the kindest nature.
    pub upper: f64,
    /// Whether the hard norms allow it.
    pub allowed: bool,
}

/// The probability that nature gives to the head of an interval label.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct IntervalValue {
    /// The head.
    pub atom: String,
    /// Its probability.
    pub probability: f64,
}

/// One way in which a step ends.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Consequence {
    /// Its probability under nature's choices.
    pub probability: f64,
    /// The step's expected reward when it ends in this way.
    pub reward: f64,
    /// The true fluents of the next state.
    pub state: Atoms,
    /// The memory of the norms' monitors in the next state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memory: Atoms,
    /// The value of the next state.
    pub value: f64,
}

pub fn locate(space: &StateSpace, state: &[u32]) -> Result<usize> {
    space.find(state).ok_or_else(|| {
        Error::new(format!("the start does not lead to the state {}", space.step.states.show(state)))
            .help("--all-states solves it too, and --state starts there")
    })
}

impl RewardOptimum {
    pub fn explain(&self, state: usize, budget: &Budget) -> Result<Explanation> {
        let (namer, action) =
            (Namer::new(&self.chain.space.step), self.chain.induced.choices().last().map_or(NO_ACTION, |it| it[state]));
        let choice = namer.name_move(&self.chain.space.state(state), action);
        let mut explanation =
            Explanation { choice, actions: vec![], intervals: vec![], outcomes: vec![], unlisted: 0.0 };
        if action != NO_ACTION {
            let after = [self.values_after(Nature::Worst, budget)?, self.values_after(Nature::Best, budget)?];
            explanation.actions = self.actions(state, action, &after, &namer, budget)?;
            self.add_response(
                &mut explanation,
                (state, action),
                &after[usize::from(self.criterion.nature() == Nature::Best)],
                &namer,
                budget,
            )?;
        }
        Ok(explanation)
    }

    /// The policy's values once the first step is over.
    fn values_after(&self, nature: Nature, budget: &Budget) -> Result<Vec<f64>> {
        let Accumulation::Horizon { steps, discount } = self.accumulation else {
            return Ok(self.values_under(nature, budget)?.values);
        };
        let rest =
            self.chain.induced.evaluator(Accumulation::Horizon { steps: steps - 1, discount }, self.epsilon, budget);
        Ok(rest.values(RewardModel::REWARD, nature, Keep::Nothing)?.within(self.tolerance())?.values)
    }

    fn actions(
        &self,
        state: usize,
        chosen: u32,
        after: &[Vec<f64>; 2],
        namer: &Namer,
        budget: &Budget,
    ) -> Result<Vec<ActionValue>> {
        let problem = Problem { mdp: self.chain.space.mdp(), ..self.evaluator(budget).problem };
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
            let value = (ends[usize::from(self.criterion.nature() == Nature::Best)] / problem.epsilon).round();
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
    fn add_response(
        &self,
        explanation: &mut Explanation,
        (state, action): (usize, u32),
        after: &[f64],
        namer: &Namer,
        budget: &Budget,
    ) -> Result<()> {
        let (space, discount) = (&*self.chain.space, self.accumulation.discount());
        let transition = space.transition(&mut space.stepper(), state, action, budget)?;
        let (row, next, extreme) = (transition.row(), space.outcomes(&transition), self.criterion.nature().extreme());
        let value_of = |outcome: usize| row.outcome(outcome).reward + discount * after[next[outcome]];
        let program = &space.step.program;
        for (&choice, vertex) in transition.choices.iter().zip(row.shape.commit(extreme, value_of)) {
            let heads =
                program.choices[choice].alternatives.iter().map(|alternative| program.terms.show(alternative.head));
            let values = heads.zip(vertex).map(|(atom, probability)| IntervalValue { atom, probability });
            explanation.intervals.extend(values);
        }
        explanation.intervals.sort_by(|a, b| a.atom.cmp(&b.atom));
        let mut masses = vec![0.0; next.len()];
        row.shape.respond(extreme, value_of).iter().for_each(|&(outcome, mass)| masses[outcome] += mass);
        let mut outcomes: Vec<usize> = (0..next.len()).filter(|&outcome| masses[outcome] > 0.0).collect();
        outcomes
            .sort_by_cached_key(|&outcome| (Reverse((masses[outcome] as f32).to_bits()), space.state(next[outcome])));
        explanation.unlisted = outcomes.iter().skip(LISTED).fold(0.0, |sum, &outcome| sum + masses[outcome]);
        for &outcome in outcomes.iter().take(LISTED) {
            let state = space.state(next[outcome]);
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
