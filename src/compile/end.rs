//! One bound of one query, as far as it is known.

use super::evaluate::search::Least;
use super::evaluate::weight::Real;
use crate::base::error::Error;
use crate::ground::question::{Bounds, Probability};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Lower,
    Upper,
}

#[derive(Clone)]
pub struct End {
    /// The most extreme value found.
    pub inner: Probability,
    /// Whether some interval values let the evidence hold with the query going this side's way.
    pub contested: bool,
    /// A value that the bound does not pass, if the search for it did not end.
    pub outer: Option<f64>,
    pub limit: Option<Error>,
}

impl End {
    pub fn new<R: Real>(Least { odds, outer, limit }: Least<R>, side: Side) -> End {
        let contested = odds.is_some();
        let [x, y] = odds.unwrap_or([R::unit(), R::nothing()]);
        match side {
            Side::Lower => End { inner: x.share(&y), contested, outer, limit },
            Side::Upper => End { inner: y.share(&x), contested, outer: outer.map(|share| 1.0 - share), limit },
        }
    }

    /// Takes in what a longer search for the same bound has found.
    pub fn deepen(&mut self, deeper: End, side: Side) {
        if deeper.outer.is_none() {
            *self = deeper;
        } else if self.outer.is_some() && (deeper.inner.value < self.inner.value) == (side == Side::Lower) {
            *self = End { outer: self.outer, ..deeper };
        }
    }
}

pub fn enclose(lower: &End, upper: &End) -> Bounds {
    let outer = |end: &End| end.outer.map_or(end.inner.clone(), |value| Probability { value, exact: None });
    let inner = lower.outer.or(upper.outer).map(|_| [lower.inner.value, upper.inner.value]);
    Bounds { lower: outer(lower), upper: outer(upper), inner }
}
