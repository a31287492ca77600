//! The mean of a sample, and how far it can be trusted.

use schemars::JsonSchema;
use serde::Serialize;

/// The mean of a quantity over independent runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct SampleMean {
    /// The mean.
    pub mean: f64,
    /// The standard error of the mean. One run gives none.
    pub standard_error: Option<f64>,
    /// Student's 95% confidence interval for the expectation. It knows nothing of events that no run met.
    pub interval: Option<[f64; 2]>,
    /// The least value in any run.
    pub least: f64,
    /// The greatest value in any run.
    pub most: f64,
}

/// A running mean and sum of squared deviations (Welford's method).
#[derive(Clone, Copy)]
pub struct Tally {
    count: f64,
    mean: f64,
    squares: f64,
    least: f64,
    most: f64,
}

impl Tally {
    pub const EMPTY: Tally =
        Tally { count: 0.0, mean: 0.0, squares: 0.0, least: f64::INFINITY, most: f64::NEG_INFINITY };

    pub fn add(&mut self, value: f64) {
        let deviation = value - self.mean;
        self.count += 1.0;
        self.mean += deviation / self.count;
        self.squares += deviation * (value - self.mean);
        (self.least, self.most) = (self.least.min(value), self.most.max(value));
    }

    pub fn summary(&self) -> SampleMean {
        let Tally { count, mean, squares, least, most } = *self;
        let standard_error = (count > 1.0).then(|| (squares / (count - 1.0) / count).sqrt());
        let interval = standard_error.map(|error| [-error, error].map(|side| mean + side * student(count - 1.0)));
        SampleMean { mean, standard_error, interval, least, most }
    }
}

/// The 97.5% quantile of Student's distribution: in closed form for 1 and 2 degrees of freedom, and otherwise
/// by Fisher's expansion around the normal quantile, which is then right to three digits.
fn student(freedom: f64) -> f64 {
    const TERMS: [f64; 5] = [1.959964, 2.372271, 2.822499, 2.555850, 1.589534];
    match freedom as u64 {
        1 => (0.475 * std::f64::consts::PI).tan(),
        2 => 0.95 * (2.0 / (1.0 - 0.95 * 0.95_f64)).sqrt(),
        _ => TERMS.iter().rev().fold(0.0, |sum, term| sum / freedom + term),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_those_of_the_tables() {
        for (freedom, quantile) in [(1.0, 12.706), (2.0, 4.303), (3.0, 3.182), (9.0, 2.262), (120.0, 1.980)] {
            assert!((student(freedom) - quantile).abs() < 4e-3, "{freedom}");
        }
    }
}
