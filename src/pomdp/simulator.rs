//! Drawing the steps of a partially observable process. A state is `[index]`.

use super::controller::unavailable;
use super::evaluation::ObservationPolicy;
use super::model::Pomdp;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::model::{self, ActionId, State, StateId};
use crate::policy::simulate::{Drawn, Random, Runs, Simulator, Trials, simulate};

impl Simulator for Pomdp {
    fn start(&self, random: &mut Random) -> State {
        vec![model::draw(self.start.iter().copied(), random).0]
    }

    fn is_terminal(&self, state: &[u32]) -> bool {
        self.rows.is_terminal(StateId(state[0]))
    }

    fn step(&self, state: &[u32], action: ActionId, _: usize, random: &mut Random, _: &Budget) -> Result<Drawn> {
        let state = StateId(state[0]);
        let row = self.rows.row(self.rows.find(state, action).ok_or_else(|| unavailable(self, state, action))?);
        let outcome = row.outcome(model::draw(row.shape.masses.iter().copied().enumerate(), random));
        Ok(Drawn {
            next: vec![outcome.next.0],
            reward: outcome.reward,
            label: self.rows.labels[outcome.label][..].into(),
        })
    }

    fn violations(&self) -> Vec<AtomId> {
        (0..self.names.norms.len()).map(|norm| AtomId::new(self.names.observations.len() + norm)).collect()
    }

    fn largest_reward(&self) -> f64 {
        Pomdp::largest_reward(self)
    }

    fn show(&self, state: &[u32]) -> String {
        Pomdp::show(self, StateId(state[0]))
    }
}

impl ObservationPolicy {
    /// Under a total reward, it refuses a policy whose runs may never end.
    pub fn simulate(&self, pomdp: &Pomdp, trials: Trials, budget: &Budget) -> Result<Runs> {
        if trials.accumulation.is_total() {
            self.evaluate(pomdp, trials.accumulation, trials.epsilon, budget)?;
        }
        match self {
            ObservationPolicy::Controller(controller) => simulate(pomdp, &controller.policy(pomdp), trials, budget),
            ObservationPolicy::Vectors(vectors) => simulate(pomdp, &vectors.policy(pomdp), trials, budget),
        }
    }
}
