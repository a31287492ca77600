//! What one action does to the vectors and beliefs over a set of states.

use itertools::Itertools;

use super::belief::{Weights, add_up, dot};
use super::model::{ObservationId, Pomdp};
use crate::base::graph::Csr;
use crate::model::{ActionId, Outcome, StateId};

/// The sparse matrix `P(observation, next state | state, action)`. It has a row for each state of the set.
///
/// Each observation after which the run can go on is a *branch*, and leads into a set of states of its own.
/// There is a column for each branch and each coordinate of that set which the branch can arrive at.
pub struct Projection {
    /// The expected reward in each row.
    pub rewards: Vec<f64>,
    /// The expected absolute value of the reward, which its rounding error is in proportion to.
    pub reward_sizes: Vec<f64>,
    rows: Csr<(u32, f64)>,
    /// For each branch, the coordinates of its columns. Columns are numbered in this order.
    pub arrivals: Csr<u32>,
    pub observations: Vec<ObservationId>,
    /// The first column of each branch.
    first_columns: Vec<u32>,
    /// About how many operations a product with the matrix takes.
    pub size: usize,
}

/// Where an item stands in a sorted list that holds it.
pub fn position<T: Ord>(sorted: &[T], item: T) -> u32 {
    sorted.partition_point(|other| *other < item) as u32
}

impl Projection {
    /// `coordinates` is called for each branch with the states that it arrives at. The last step of a horizon has no
    /// branches.
    pub fn new(
        pomdp: &Pomdp,
        states: &[StateId],
        action: ActionId,
        is_last: bool,
        mut coordinates: impl FnMut(&[StateId]) -> Vec<u32>,
    ) -> Projection {
        let onward = |state| pomdp.onward(state, action).filter(|_| !is_last);
        let key = |outcome: Outcome| (pomdp.observation(outcome.label), outcome.next);
        let mut columns = Vec::new();
        states.iter().for_each(|&state| onward(state).for_each(|(_, outcome)| columns.push(key(outcome))));
        columns.sort_unstable();
        columns.dedup();
        let (mut arrivals, mut observations, mut first_columns) = (Csr::default(), Vec::new(), Vec::new());
        for branch in columns.chunk_by(|a, b| a.0 == b.0) {
            first_columns.push(arrivals.items() as u32);
            arrivals.push(coordinates(&branch.iter().map(|&(_, state)| state).collect_vec()));
            observations.push(branch[0].0);
        }
        let mut rows = Csr::default();
        for &state in states {
            rows.push(onward(state).map(|(probability, outcome)| (position(&columns, key(outcome)), probability)));
        }
        let expected =
            |amount: fn(Outcome) -> f64| states.iter().map(|&at| pomdp.expected(at, action, amount)).collect();
        Projection {
            rewards: expected(|outcome| outcome.reward),
            reward_sizes: expected(|outcome| outcome.reward.abs()),
            size: columns.len() + rows.items(),
            rows,
            arrivals,
            observations,
            first_columns,
        }
    }

    /// The most entries in one column.
    pub fn longest_column(&self) -> usize {
        let mut lengths = vec![0; self.arrivals.items()];
        self.rows.iter().flatten().for_each(|&(column, _)| lengths[column as usize] += 1);
        lengths.into_iter().max().unwrap_or(0)
    }

    /// Bayes' rule before the division: for each branch, the joint weight of its observation and each coordinate.
    pub fn successors(&self, belief: &[(u32, f64)]) -> Vec<Weights> {
        let mut sums = vec![0.0; self.arrivals.items()];
        for &(row, weight) in belief {
            self.rows[row as usize].iter().for_each(|&(column, chance)| sums[column as usize] += weight * chance);
        }
        let mut sums = sums.into_iter();
        let branch =
            |arrivals: &[u32]| arrivals.iter().copied().zip(&mut sums).filter(|&(_, weight)| weight > 0.0).collect();
        self.arrivals.iter().map(branch).collect()
    }

    /// The successors of the belief that is sure of one state, as their branches and weights, without the empty ones.
    pub fn successors_of(&self, row: usize) -> Vec<(usize, Weights)> {
        let mut row = self.rows[row].to_vec();
        add_up(&mut row);
        let (mut successors, mut last) = (Vec::<(usize, Weights)>::new(), usize::MAX);
        for (column, chance) in row {
            let branch = self.first_columns.partition_point(|&first| first <= column) - 1;
            if std::mem::replace(&mut last, branch) != branch {
                successors.push((branch, Weights::new()));
            }
            let arrival = self.arrivals[branch][(column - self.first_columns[branch]) as usize];
            successors.last_mut().expect("the branch has been added").1.push((arrival, chance));
        }
        successors
    }

    /// The expectation in each row of `value(branch, coordinate of arrival)`.
    pub fn expectation(&self, value: impl Fn(usize, usize) -> f64) -> impl Iterator<Item = f64> {
        let mut columns = Vec::with_capacity(self.arrivals.items());
        for (branch, arrivals) in self.arrivals.iter().enumerate() {
            columns.extend(arrivals.iter().map(|&coordinate| value(branch, coordinate as usize)));
        }
        self.rows.iter().map(move |row| dot(row, &columns))
    }
}
