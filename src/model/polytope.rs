//! The distributions that nature may give an interval choice.

use num_traits::ToPrimitive;

use crate::base::error::Result;
use crate::base::output::number;
use crate::ground::program::{ChoiceId, GroundProgram};

/// A probability, or an interval of them, as text.
pub fn interval(lower: f64, upper: f64) -> String {
    let [lower, upper] = [lower, upper].map(number);
    if lower == upper { lower } else { format!("[{lower}, {upper}]") }
}

/// What nature aims at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    Min,
    Max,
}

impl Extreme {
    /// Whether nature strictly prefers `a` to `b`.
    #[inline]
    pub fn prefers(self, a: f64, b: f64) -> bool {
        if self == Extreme::Min { a < b } else { a > b }
    }

    /// The value that nature prefers, among at least one.
    #[inline]
    pub fn of(self, values: impl IntoIterator<Item = f64>) -> f64 {
        let preferred = values.into_iter().reduce(|best, value| if self.prefers(value, best) { value } else { best });
        preferred.expect("nature has an option")
    }

    /// The first position of the value that nature prefers, and that value.
    #[inline]
    pub fn position(self, values: impl IntoIterator<Item = f64>) -> (usize, f64) {
        let keep = |best: (usize, f64), next: (usize, f64)| if self.prefers(next.1, best.1) { next } else { best };
        values.into_iter().enumerate().reduce(keep).expect("nature has an option")
    }
}

/// All distributions whose masses lie between `low` and `high`.
#[derive(Clone, Debug, PartialEq)]
pub struct Polytope {
    /// A mass for each outcome. A mass is 0 here exactly when it is 0 in exact arithmetic.
    pub vertices: Vec<Vec<f64>>,
    /// The least mass of each outcome over the vertices.
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

impl Polytope {
    pub(super) fn new(vertices: Vec<Vec<f64>>) -> Polytope {
        let ends = |end: Extreme| (0..vertices[0].len()).map(|at| end.of(vertices.iter().map(|v| v[at]))).collect();
        Polytope { low: ends(Extreme::Min), high: ends(Extreme::Max), vertices }
    }

    /// The polytope of a choice, padded with impossible outcomes to `outcomes`.
    pub(super) fn of(program: &GroundProgram, choice: ChoiceId, outcomes: usize) -> Result<Polytope> {
        let float = |vertex: &Vec<_>| {
            let masses = vertex.iter().map(|mass: &crate::base::term::Rational| mass.to_f64().unwrap_or(0.0));
            masses.chain(std::iter::repeat(0.0)).take(outcomes).collect()
        };
        Ok(Polytope::new(program.vertices(choice)?.iter().map(float).collect()))
    }

    /// The polytope in which the first `free` outcomes take any masses, and the others none.
    pub(super) fn simplex(free: usize, outcomes: usize) -> Polytope {
        Polytope::new((0..free).map(|sure| (0..outcomes).map(|at| f64::from(at == sure)).collect()).collect())
    }

    /// The outcomes that can have positive mass.
    pub fn possible(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.high).filter(|(_, high)| **high > 0.0).map(|(outcome, _)| outcome)
    }

    pub fn outcomes(&self) -> usize {
        self.low.len()
    }
}
