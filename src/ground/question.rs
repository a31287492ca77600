//! What an engine is asked, and what it answers.

use super::program::AtomId;
use crate::base::enclosure::Enclosure;
use crate::base::formula::Formula;
use crate::base::term::Rational;

/// Queries that share their evidence. Open atoms other than those of choices are false.
#[derive(Clone)]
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
}

/// The bounds on one query, conditioned on the evidence and on there being a stable model.
#[derive(Clone, Debug)]
pub enum Answer {
    Final(Bounds),
    /// The ranges in which the lower and the upper bound lie, when a limit has stopped the work on them.
    Partial([Enclosure; 2]),
}

impl Answer {
    pub fn unknown() -> Answer {
        Answer::Partial([Enclosure::new(0.0, 1.0); 2])
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Answer::Partial(ranges) if *ranges == [Enclosure::new(0.0, 1.0); 2])
    }
}

/// The total choices that can have positive probability and have no stable model.
pub struct Inconsistency {
    pub mass: Bounds,
    /// The alternatives drawn in one of them. A choice with none listed drew "none of them".
    pub witness: Vec<AtomId>,
}
