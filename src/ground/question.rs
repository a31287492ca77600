//! What an engine is asked, and what it answers.

use super::program::AtomId;
use crate::base::error::Error;
use crate::base::formula::Formula;
use crate::base::term::Rational;

/// Queries that share their evidence. Open atoms other than those of choices are false.
pub struct Question {
    pub queries: Vec<Formula<AtomId>>,
    pub evidence: Formula<AtomId>,
}

/// One end of an answer.
#[derive(Clone, Debug)]
pub struct Probability {
    pub value: f64,
    /// Present when exact arithmetic was asked for.
    pub exact: Option<Rational>,
}

#[derive(Clone, Debug)]
pub struct Bounds {
    pub lower: Probability,
    pub upper: Probability,
    /// Present when the search over interval values stopped at a limit. `lower` and `upper` then only
    /// enclose the answer, and these two values, which some interval values attain, lie within it.
    pub inner: Option<[f64; 2]>,
}

/// Bounds conditioned on the evidence and on there being a stable model.
pub struct Answer {
    /// One for each query, or nothing when the evidence is impossible.
    pub bounds: Option<Vec<Bounds>>,
    /// The limit that left some bounds with an `inner`.
    pub stopped: Option<Error>,
    /// Whether the work showed on its way that every total choice has a stable model.
    pub proves_consistency: bool,
}

/// The total choices that can have positive probability and have no stable model.
pub struct Inconsistency {
    pub mass: Bounds,
    /// The alternatives drawn in one of them. A choice with none listed drew "none of them".
    pub witness: Vec<AtomId>,
}
