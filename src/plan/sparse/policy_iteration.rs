//! A round of policy iteration: the greedy policy is valued by elimination, in time that does not grow with the
//! length of a run.
//!
//! What is solved for is the correction to the values, so each round also removes the rounding of the one before.
//! Against an adversary, nature's response is improved until it is the best one (Hoffman and Karp, 1966).

use super::SparseBackup;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::model::RowId;
use crate::plan::backup::Nature;
use crate::plan::chain::{self, Equation};
use crate::plan::iteration::magnitude;
use crate::plan::mask::ActionMask;

/// The mass that each step loses, which keeps the correction finite under a policy that never ends.
const LEAK: f64 = 1e-12;
/// The most times that nature changes its response to one policy.
const MOST_RESPONSES: usize = 32;

#[derive(Clone, Copy)]
enum Choice {
    Ends,
    Takes(RowId),
    /// Goes at no cost to the state of its zero-reward end component that has the best way out.
    Joins(u32),
}

impl SparseBackup<'_> {
    pub(super) fn policy_iteration_round(
        &self,
        values: &mut [f64],
        mask: ActionMask,
        components: &Csr<u32>,
        sweeps: f64,
    ) -> Result<bool> {
        let (policy, shared) = self.greedy_choices(values, mask, components);
        let (mut corrected, mut last_total) = (values.to_vec(), f64::INFINITY);
        for _ in 0..MOST_RESPONSES {
            let equation = |(state, &taken)| self.equation(state, taken, values, &corrected, shared);
            let equations = policy.iter().enumerate().map(equation).collect();
            let mut work = (sweeps * (values.len() + self.rows.outcome_count()) as f64) as usize;
            let Some(corrections) = chain::solve(equations, &mut work, self.budget)? else { return Ok(false) };
            corrected = values.iter().zip(&corrections).map(|(value, [correction])| value + correction).collect();
            // A better response lowers the values. If they do not fall, only rounding told it from the last one.
            let total: f64 = corrections.as_flattened().iter().sum();
            let is_stalled = total >= std::mem::replace(&mut last_total, total);
            let noise = 16.0 * [&*values, &corrected].map(|it| self.error.of(magnitude(it), it)).iter().sum::<f64>();
            let is_best_response = |(state, &taken): (usize, &Choice)| {
                let Choice::Takes(row) = taken else { return true };
                self.value(row, &corrected) >= corrected[state] + LEAK * corrections[state][0] + shared - noise
            };
            if self.kernels.nature == Nature::Best || is_stalled || policy.iter().enumerate().all(is_best_response) {
                values.copy_from_slice(&corrected);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The best choice of each state, and the change that they all share if it can be left out. Where no run ends,
    /// it would raise all values alike, and only cost digits.
    fn greedy_choices(&self, values: &[f64], mask: ActionMask, components: &Csr<u32>) -> (Vec<Choice>, f64) {
        let best_choice = |state| {
            let (row, value) = self.best_row(state, values, mask);
            (row.map_or(Choice::Ends, Choice::Takes), value)
        };
        let (mut policy, best): (Vec<Choice>, Vec<f64>) = (0..values.len()).map(best_choice).unzip();
        let change: f64 = best.iter().zip(values).map(|(best, value)| best - value).sum();
        for members in components.iter() {
            let leader = members.iter().max_by(|&&a, &&b| best[a as usize].total_cmp(&best[b as usize]));
            let leader = *leader.expect("a component has a state");
            members.iter().filter(|&&it| it != leader).for_each(|&it| policy[it as usize] = Choice::Joins(leader));
        }
        let can_end = policy.iter().any(|taken| matches!(taken, Choice::Ends));
        (policy, if can_end { 0.0 } else { change / values.len() as f64 })
    }

    /// The equation of one state's correction to `values`, where nature plays against `estimate`.
    fn equation(&self, state: usize, taken: Choice, values: &[f64], estimate: &[f64], shared: f64) -> Equation<f64, 1> {
        let id = match taken {
            Choice::Ends => return Equation { gains: [0.0], exit: 1.0, rest: Vec::new() },
            Choice::Joins(leader) => {
                let gain = values[leader as usize] - values[state];
                return Equation { gains: [gain], exit: 0.0, rest: vec![(leader, 1.0)] };
            }
            Choice::Takes(id) => id,
        };
        let (row, discount) = (self.rows.row(id), self.kernels.discount);
        let (mut backed_up, mut rest) = (self.kernels.reward * row.reward, Vec::with_capacity(row.next.len()));
        let mut exit = 1.0 - discount + LEAK;
        self.kernels.respond(self.rows.shape_of(id), row.next, estimate, |next, mass, reward| {
            backed_up += mass * (reward + next.map_or(0.0, |next| discount * values[next.index()]));
            match next {
                Some(next) => rest.push((next.0, discount * mass)),
                None => exit += discount * mass,
            }
        });
        Equation { gains: [backed_up - values[state] - shared], exit, rest }
    }
}
