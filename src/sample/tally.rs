//! Counts of samples, and the estimates that they give.
//!
//! The lower bound is a / (a + d), where a and d are the masses of two disjoint events. Among the samples
//! that fall in either, those in the first are binomial, so the bound has an exact confidence interval.
//! The same goes for the upper bound, b / (b + c).

use super::Lanes;
use super::binomial::interval;
use crate::ground::program::AtomId;

/// The least probability with which each interval holds the bound that it estimates.
pub const CONFIDENCE: f64 = 0.95;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    pub interval: [f64; 2],
}

/// The lanes of one batch that fall in each event.
#[derive(Debug, PartialEq)]
pub struct Events {
    pub consistent: Lanes,
    /// Some stable model holds the evidence.
    pub possible: Lanes,
    /// For each query: a, b, c and d.
    pub queries: Vec<[Lanes; 4]>,
}

/// How many samples fell in each event.
pub struct Tally {
    pub possible: u64,
    pub lost: u64,
    queries: Vec<[u64; 4]>,
    /// The first sample without a stable model, after its batch.
    pub witness: Option<(u64, Vec<AtomId>)>,
}

impl Tally {
    pub fn new(queries: usize) -> Tally {
        Tally { possible: 0, lost: 0, queries: vec![[0; 4]; queries], witness: None }
    }

    pub fn add(&mut self, events: &Events, used: Lanes) {
        let count = |lanes: Lanes| u64::from((lanes & used).count_ones());
        self.possible += count(events.possible);
        self.lost += count(!events.consistent);
        let sums = self.queries.as_flattened_mut().iter_mut();
        sums.zip(events.queries.as_flattened()).for_each(|(sum, &lanes)| *sum += count(lanes));
    }

    pub fn merge(mut self, other: Tally) -> Tally {
        let sums = self.queries.as_flattened_mut().iter_mut();
        sums.zip(other.queries.as_flattened()).for_each(|(sum, count)| *sum += count);
        let witness = self.witness.into_iter().chain(other.witness).min();
        Tally { possible: self.possible + other.possible, lost: self.lost + other.lost, queries: self.queries, witness }
    }
}

/// The least lower bound and the greatest upper bound over the corners, which share the risk.
pub fn estimate(tallies: &[Tally], query: usize) -> [Estimate; 2] {
    let risk = (1.0 - CONFIDENCE) / tallies.len() as f64;
    let at_corner = |tally: &Tally| {
        let [a, b, c, d] = tally.queries[query];
        let share = |part: u64, rest: u64| part as f64 / (part + rest) as f64;
        // A corner that never met the evidence has no estimate: NaN, which `min` and `max` pass over.
        let lower = if d == 0 && b > 0 { 1.0 } else { share(a, d) };
        let upper = if b == 0 && d > 0 { 0.0 } else { share(b, c) };
        [(lower, a, d), (upper, b, c)]
            .map(|(value, yes, no)| Estimate { value, interval: interval(yes, yes + no, risk) })
    };
    let extreme = |pick: fn(f64, f64) -> f64, one: Estimate, other: Estimate| Estimate {
        value: pick(one.value, other.value),
        interval: [0, 1].map(|end| pick(one.interval[end], other.interval[end])),
    };
    let widen = |one: [Estimate; 2], other: [Estimate; 2]| {
        [extreme(f64::min, one[0], other[0]), extreme(f64::max, one[1], other[1])]
    };
    tallies.iter().map(at_corner).reduce(widen).expect("there is a corner")
}
