//! A round of policy iteration: the greedy policy is valued by elimination, in time that does not grow with the
//! length of a run.
//!
//! What is solved for is the correction to the values, so each round also removes the rounding of the one before.
//! Against an adversary, nature's answer is improved until it is the best one (Hoffman and Karp, 1966).

use super::SparseBackup;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::model::RowId;
use crate::plan::backup::{ActionMask, Nature};
use crate::plan::chain::{self, Equation};
use crate::plan::problem::magnitude;

/// The mass that each step loses, which keeps the correction finite under a policy that never ends.
const LEAK: f64 = 1e-12;
/// The most times that nature changes its answer to one policy.
const MOST_ANSWERS: usize = 32;

#[derive(Clone, Copy)]
enum Move {
    Ends,
    Takes(RowId),
    /// Goes at no cost to the state of its idle component that has the best way out.
    Joins(u32),
}

impl SparseBackup<'_> {
    pub(super) fn correct(&self, values: &mut [f64], mask: ActionMask, idle: &Csr<u32>, sweeps: f64) -> Result<bool> {
        let (policy, shared) = self.greedy_moves(values, mask, idle);
        let (mut corrected, mut last_total) = (values.to_vec(), f64::INFINITY);
        for _ in 0..MOST_ANSWERS {
            let equation = |(state, &taken)| self.equation(state, taken, values, &corrected, shared);
            let equations = policy.iter().enumerate().map(equation).collect();
            let mut work = (sweeps * (values.len() + self.rows.outcome_count()) as f64) as usize;
            let Some(corrections) = chain::solve(equations, &mut work, self.budget)? else { return Ok(false) };
            corrected = values.iter().zip(&corrections).map(|(value, [correction])| value + correction).collect();
            // A better answer lowers the values. If they do not fall, only rounding told it from the last one.
            let total: f64 = corrections.as_flattened().iter().sum();
            let is_stalled = total >= std::mem::replace(&mut last_total, total);
            let noise = 16.0 * [&*values, &corrected].map(|it| self.rounding(magnitude(it), it)).iter().sum::<f64>();
            let is_answered = |(state, &taken): (usize, &Move)| {
                let Move::Takes(row) = taken else { return true };
                self.value(row, &corrected) >= corrected[state] + LEAK * corrections[state][0] + shared - noise
            };
            if self.kernels.nature == Nature::Best || is_stalled || policy.iter().enumerate().all(is_answered) {
                values.copy_from_slice(&corrected);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The best move of each state, and the change that they all share if it can be left out. Where no run ends,
    /// it would raise all values alike, and only cost digits.
    fn greedy_moves(&self, values: &[f64], mask: ActionMask, idle: &Csr<u32>) -> (Vec<Move>, f64) {
        let best_move = |state| {
            let (row, value) = self.best_row(state, values, mask);
            (row.map_or(Move::Ends, Move::Takes), value)
        };
        let (mut policy, best): (Vec<Move>, Vec<f64>) = (0..values.len()).map(best_move).unzip();
        let change: f64 = best.iter().zip(values).map(|(best, value)| best - value).sum();
        for members in idle.iter() {
            let leader = members.iter().max_by(|&&a, &&b| best[a as usize].total_cmp(&best[b as usize]));
            let leader = *leader.expect("a component has a state");
            members.iter().filter(|&&it| it != leader).for_each(|&it| policy[it as usize] = Move::Joins(leader));
        }
        let can_end = policy.iter().any(|taken| matches!(taken, Move::Ends));
        (policy, if can_end { 0.0 } else { change / values.len() as f64 })
    }

    /// The equation of one state's correction to `values`, where nature plays against `estimate`.
    fn equation(&self, state: usize, taken: Move, values: &[f64], estimate: &[f64], shared: f64) -> Equation<f64, 1> {
        let id = match taken {
            Move::Ends => return Equation { gains: [0.0], exit: 1.0, rest: Vec::new() },
            Move::Joins(leader) => {
                let gain = values[leader as usize] - values[state];
                return Equation { gains: [gain], exit: 0.0, rest: vec![(leader, 1.0)] };
            }
            Move::Takes(id) => id,
        };
        let (row, discount) = (self.rows.row(id), self.kernels.discount);
        let (mut backed_up, mut rest) = (self.kernels.reward * row.reward, Vec::with_capacity(row.next.len()));
        self.kernels.answer(self.rows.shape_of(id), row.next, estimate, |next, mass, gain| {
            backed_up += mass * (gain + discount * values[next.index()]);
            rest.push((next.0, discount * mass));
        });
        Equation { gains: [backed_up - values[state] - shared], exit: 1.0 - discount + LEAK, rest }
    }
}
