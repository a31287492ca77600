//! The ambiguity set of an interval choice: its credal set, with what a backup needs of it in floats.
//!
//! A *narrow* set has few vertices, which are listed at once. Nature's best vertex of a *wide* set is found by sorting
//! the outcomes, and its vertices are listed only for a caller that cannot do without them.

use std::cmp::Ordering;
use std::sync::OnceLock;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, ToPrimitive, Zero};
use rand::RngExt;
use rand::seq::SliceRandom;
use smallvec::SmallVec;

use super::extreme::Extreme;
use crate::base::error::{Error, Result};
use crate::base::output::number;
use crate::base::source::Span;
use crate::base::term::Rational;
use crate::ground::credal_set::{CredalSet, Mass};
use crate::ground::program::{ChoiceId, GroundProgram, Label};

/// A set is narrow if at most so many outcomes have an interval. It then has at most 60 vertices.
const NARROW: usize = 6;
/// The vertices of a choice with so many interval heads can always be listed.
const MOST_HEADS: usize = 16;
/// The most masses that listing the vertices of a wider choice may write.
const MOST_LISTED: usize = 1 << 19;

/// A mass for each outcome of a choice. It is 0 exactly where the exact mass is.
pub type Vertex = SmallVec<[f64; 4]>;

/// A probability, or an interval of them, as text.
pub fn interval(lower: f64, upper: f64) -> String {
    let [lower, upper] = [lower, upper].map(number);
    if lower == upper { lower } else { format!("[{lower}, {upper}]") }
}

/// A rounded mass that does not underflow to 0.
#[derive(PartialEq, PartialOrd)]
struct Rounded(f64);

impl Mass for Rounded {
    #[inline]
    fn from_ratio(numerator: u128, denominator: u128) -> Rounded {
        Rounded(f64::from_ratio(numerator, denominator))
    }

    fn from_exact(value: &Rational) -> Rounded {
        Rounded(rounded(value))
    }
}

fn rounded(mass: &Rational) -> f64 {
    if mass.is_zero() { 0.0 } else { f64::from_exact(mass).max(f64::MIN_POSITIVE) }
}

/// The distributions that nature may give one choice.
#[derive(Debug)]
pub struct AmbiguitySet {
    pub set: CredalSet,
    /// The least and the greatest mass of each outcome.
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    /// No vertex has a positive mass below this.
    pub least_mass: f64,
    /// The number of outcomes that have an interval.
    intervals: usize,
    /// Nothing if they are too many.
    vertices: OnceLock<Option<Vec<Vertex>>>,
    origin: Option<Span>,
}

impl AmbiguitySet {
    fn new(set: CredalSet, origin: Option<Span>) -> AmbiguitySet {
        let (low, high) = set.bounds().iter().map(|bound| (rounded(&bound.low), rounded(&bound.high))).collect();
        let intervals = set.bounds().iter().filter(|bound| !bound.is_precise()).count();
        let mut this = AmbiguitySet { set, low, high, least_mass: 0.0, intervals, vertices: OnceLock::new(), origin };
        this.least_mass = match this.few_vertices() {
            Some(vertices) => vertices.iter().flatten().copied().filter(|&mass| mass > 0.0).fold(1.0, f64::min),
            None => {
                // Every mass of a vertex is a sum of ends, so it is a multiple of one over their common denominator.
                let ends = this.set.bounds().iter().flat_map(|bound| [&bound.low, &bound.high]);
                let denominator = ends.fold(BigInt::one(), |common, end| common.lcm(end.denom()));
                denominator.to_f64().map_or(0.0, f64::recip)
            }
        };
        this
    }

    /// The set of a choice over so many outcomes. Those that this adds or leaves out are impossible.
    pub(super) fn of(program: &GroundProgram, choice: ChoiceId, outcomes: usize) -> AmbiguitySet {
        let mut bounds = program.credal_set(choice).bounds().to_vec();
        bounds.resize(outcomes, Label::precise(Rational::zero()));
        AmbiguitySet::new(CredalSet::new(bounds), Some(program.choices[choice].origin))
    }

    /// The set of all distributions over those outcomes that are possible.
    pub fn simplex(is_possible: impl IntoIterator<Item = bool>) -> AmbiguitySet {
        let bound = |is_possible| Label { low: Rational::zero(), high: BigInt::from(is_possible).into() };
        AmbiguitySet::new(CredalSet::new(is_possible.into_iter().map(bound).collect()), None)
    }

    pub fn outcomes(&self) -> usize {
        self.low.len()
    }

    /// The outcomes that can have positive mass.
    pub fn possible(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.high).filter(|(_, high)| **high > 0.0).map(|(outcome, _)| outcome)
    }

    /// Whether it holds just one distribution.
    pub fn is_precise(&self) -> bool {
        self.intervals == 0
    }

    pub fn is_wide(&self) -> bool {
        self.intervals > NARROW
    }

    /// The most roundings in a mass of a vertex.
    pub fn roundings(&self) -> usize {
        if self.is_wide() { 3 } else { 1 }
    }

    /// The vertices of a narrow set, in ascending order.
    #[inline]
    pub fn few_vertices(&self) -> Option<&[Vertex]> {
        if self.is_wide() { None } else { self.listed() }
    }

    /// The vertices in ascending order. Their number can be exponential in that of the outcomes.
    pub fn vertices(&self) -> Result<&[Vertex]> {
        self.listed().ok_or_else(|| {
            let message = "this needs every vertex of an interval choice, and there are too many to list";
            let error = Error::limit(message).note(format!("up to {MOST_HEADS} interval heads can always be listed"));
            self.origin.into_iter().fold(error, Error::at)
        })
    }

    #[inline]
    fn listed(&self) -> Option<&[Vertex]> {
        let list = || {
            // A step of the listing writes at most one vertex.
            let steps = if self.intervals <= MOST_HEADS + 1 { usize::MAX } else { MOST_LISTED / self.outcomes() };
            Some(self.set.vertices(steps)?.iter().map(|vertex| vertex.iter().map(rounded).collect()).collect())
        };
        self.vertices.get_or_init(list).as_deref()
    }

    /// The vertex at which each outcome in turn gets as much mass as it can.
    fn fill(&self, order: impl IntoIterator<Item = usize>) -> Vertex {
        self.set.fill(order).into_iter().map(|Rounded(mass)| mass).collect()
    }

    /// The first vertex in ascending order.
    pub fn first(&self) -> Vertex {
        self.few_vertices().map_or_else(|| self.fill((0..self.outcomes()).rev()), |vertices| vertices[0].clone())
    }

    /// A random vertex. Those of a narrow set are equally likely. A wide set fills its outcomes in a random order.
    pub fn random(&self, random: &mut impl RngExt) -> Vertex {
        match self.few_vertices() {
            Some(vertices) => vertices[random.random_range(0..vertices.len())].clone(),
            None => {
                let mut order: Vec<usize> = (0..self.outcomes()).collect();
                order.shuffle(random);
                self.fill(order)
            }
        }
    }

    /// A vertex with the least or the greatest expectation of a value of the outcomes.
    pub fn best(&self, nature: Extreme, values: &[f64]) -> Vertex {
        if let Some(vertices) = self.few_vertices() {
            return vertices[nature.position(vertices.iter().map(|masses| dot(masses, values))).0].clone();
        }
        let mut order: Vec<usize> = (0..self.outcomes()).collect();
        order.sort_by(|&a, &b| {
            let ascending = values[a].partial_cmp(&values[b]).unwrap_or(Ordering::Equal);
            if nature == Extreme::Min { ascending } else { ascending.reverse() }
        });
        self.fill(order)
    }

    /// The expectation under [`AmbiguitySet::best`].
    #[inline]
    pub fn expect(&self, nature: Extreme, values: &[f64]) -> f64 {
        match self.few_vertices() {
            Some(vertices) => nature.of(vertices.iter().map(|masses| dot(masses, values))),
            None => dot(&self.best(nature, values), values),
        }
    }
}

/// An expectation. It skips outcomes without mass, whose values may be infinite.
#[inline]
pub(super) fn dot(masses: &[f64], values: &[f64]) -> f64 {
    masses.iter().zip(values).map(|(&mass, value)| if mass > 0.0 { mass * value } else { 0.0 }).sum()
}
