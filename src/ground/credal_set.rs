//! The credal set of one choice: all distributions whose masses lie within its labels.
//!
//! A linear function has its minimum at a vertex, which is found without listing them: give every outcome its lower
//! bound, and then hand out the remaining mass to the outcomes in ascending order of value. For
//! `[0.1,0.5]::a; [0.2,0.6]::b.`, "none of them" lies in [0, 0.7] and 0.7 remains. Under the values 3, 1 and 2, `b`
//! takes 0.4 of it and "none" the other 0.3, which gives the vertex (0.1, 0.6, 0.3).
//!
//! The mass is always handed out in exact arithmetic, and rounded afterwards. So each float mass has a small
//! *relative* error, and an outcome that gets nothing gets exactly 0.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, ToPrimitive, Zero};
use smallvec::SmallVec;

use super::program::{ChoiceId, GroundProgram, Label};
use crate::base::error::{Error, Result};
use crate::base::term::Rational;

/// A probability for each outcome of a choice, with "none of them" last.
pub type Distribution<N = Rational> = Vec<N>;

/// The most interval labels in one annotated disjunction whose vertices are listed.
const MOST_INTERVALS: usize = 16;

/// A kind of number that masses can be given in.
pub trait Mass: PartialOrd + Sized {
    fn from_ratio(numerator: u128, denominator: u128) -> Self;
    fn from_exact(value: &Rational) -> Self;
}

impl Mass for Rational {
    fn from_ratio(numerator: u128, denominator: u128) -> Rational {
        Rational::new(numerator.into(), denominator.into())
    }

    fn from_exact(value: &Rational) -> Rational {
        value.clone()
    }
}

/// At most three roundings away from the exact mass, unless that is below the range of floats.
impl Mass for f64 {
    #[inline]
    fn from_ratio(numerator: u128, denominator: u128) -> f64 {
        numerator as f64 / denominator as f64
    }

    fn from_exact(value: &Rational) -> f64 {
        value.to_f64().unwrap_or(0.0)
    }
}

/// A set of distributions given by an interval for each outcome. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CredalSet {
    /// Tight: each end is attained by a member of the set.
    bounds: Vec<Label>,
    /// The same bounds as machine integers. `None` for a precise set, and where they do not fit.
    scaled: Option<ScaledBounds>,
}

/// Bounds as multiples of `1 / denominator`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct ScaledBounds {
    denominator: u128,
    ends: Vec<[u128; 2]>,
}

impl CredalSet {
    /// The set with these bounds on its outcomes, which must allow a distribution.
    pub fn new(mut bounds: Vec<Label>) -> CredalSet {
        if bounds.iter().all(Label::is_precise) {
            return CredalSet { bounds, scaled: None };
        }
        let to_add = Rational::one() - bounds.iter().map(|bound| &bound.low).sum::<Rational>();
        let to_remove = bounds.iter().map(|bound| &bound.high).sum::<Rational>() - Rational::one();
        debug_assert!(to_add >= Rational::zero() && to_remove >= Rational::zero());
        for Label { low, high } in &mut bounds {
            (*low, *high) = ((&*high - &to_remove).max(low.clone()), (&*low + &to_add).min(high.clone()));
        }
        CredalSet { scaled: ScaledBounds::new(&bounds), bounds }
    }

    /// The set that holds just this distribution.
    pub fn precise(distribution: Distribution) -> CredalSet {
        CredalSet { bounds: distribution.into_iter().map(Label::precise).collect(), scaled: None }
    }

    pub fn outcomes(&self) -> usize {
        self.bounds.len()
    }

    /// The least and the greatest mass of each outcome over the set.
    pub fn bounds(&self) -> &[Label] {
        &self.bounds
    }

    /// Whether the set holds just one distribution.
    pub fn is_precise(&self) -> bool {
        self.scaled.is_none() && self.bounds.iter().all(Label::is_precise)
    }

    /// Whether some member gives an outcome a positive mass.
    pub fn is_possible(&self, outcome: usize) -> bool {
        !self.bounds[outcome].high.is_zero()
    }

    /// The possible outcomes, in ascending order.
    pub fn support(&self) -> impl Iterator<Item = usize> {
        (0..self.outcomes()).filter(|&outcome| self.is_possible(outcome))
    }

    /// A vertex under which the expectation of `values`, one for each outcome, is least.
    /// Among outcomes of equal value, the earlier is filled first.
    pub fn minimise<N: Mass>(&self, values: &[N]) -> Distribution<N> {
        let mut order: SmallVec<[usize; 16]> = (0..self.outcomes()).collect();
        order.sort_by(|&a, &b| values[a].partial_cmp(&values[b]).unwrap_or(Ordering::Equal));
        self.fill(order)
    }

    /// The vertex at which each outcome in turn gets as much mass as it can. `order` lists every outcome once.
    pub fn fill<N: Mass>(&self, order: impl IntoIterator<Item = usize>) -> Distribution<N> {
        if let Some(ScaledBounds { denominator, ends }) = &self.scaled {
            let mut masses: SmallVec<[u128; 16]> = ends.iter().map(|&[low, _]| low).collect();
            let mut remaining = denominator - masses.iter().sum::<u128>();
            for outcome in order {
                let added = remaining.min(ends[outcome][1] - ends[outcome][0]);
                remaining -= added;
                masses[outcome] += added;
            }
            return masses.into_iter().map(|mass| N::from_ratio(mass, *denominator)).collect();
        }
        if self.is_precise() {
            return self.bounds.iter().map(|bound| N::from_exact(&bound.low)).collect();
        }
        let mut masses: Distribution = self.bounds.iter().map(|bound| bound.low.clone()).collect();
        let mut remaining = Rational::one() - masses.iter().sum::<Rational>();
        for outcome in order {
            let added = self.bounds[outcome].width().min(remaining.clone());
            remaining -= &added;
            masses[outcome] += added;
        }
        masses.iter().map(N::from_exact).collect()
    }

    /// The members that give an outcome this mass, which must lie within its bounds.
    pub fn restrict(&self, outcome: usize, mass: &Rational) -> CredalSet {
        let mut bounds = self.bounds.clone();
        bounds[outcome] = Label::precise(mass.clone());
        CredalSet::new(bounds)
    }

    /// The vertices in ascending order, or `None` if listing them takes more than `steps` steps.
    /// Their number can be exponential in the number of outcomes.
    pub fn vertices(&self, mut steps: usize) -> Option<Vec<Distribution>> {
        let loose: Vec<usize> = (0..self.outcomes()).filter(|&outcome| !self.bounds[outcome].is_precise()).collect();
        let lows: Distribution = self.bounds.iter().map(|bound| bound.low.clone()).collect();
        if loose.is_empty() {
            return Some(vec![lows]);
        }
        // At a vertex, every outcome is at an end of its interval, but for one that takes the remaining mass.
        let widths: Vec<Rational> = self.bounds.iter().map(Label::width).collect();
        let remaining = Rational::one() - lows.iter().sum::<Rational>();
        let (mut vertices, mut pending) = (Vec::new(), vec![(0, Vec::new(), remaining)]);
        while let Some((from, raised, remaining)) = pending.pop() {
            steps = steps.checked_sub(loose.len())?;
            for &last in loose.iter().filter(|&&outcome| !raised.contains(&outcome) && widths[outcome] >= remaining) {
                let mut vertex = lows.clone();
                raised.iter().for_each(|&outcome| vertex[outcome] = self.bounds[outcome].high.clone());
                vertex[last] += &remaining;
                vertices.push(vertex);
            }
            for (position, &outcome) in loose.iter().enumerate().skip(from) {
                if widths[outcome] < remaining {
                    pending.push((position + 1, [&raised[..], &[outcome]].concat(), &remaining - &widths[outcome]));
                }
            }
        }
        vertices.sort();
        vertices.dedup();
        Some(vertices)
    }
}

impl ScaledBounds {
    fn new(bounds: &[Label]) -> Option<ScaledBounds> {
        let ends = bounds.iter().flat_map(|bound| [&bound.low, &bound.high]);
        let common = ends.fold(BigInt::one(), |common, end| common.lcm(end.denom()));
        let scale = |end: &Rational| (end.numer() * (&common / end.denom())).to_u128();
        let ends = bounds.iter().map(|bound| Some([scale(&bound.low)?, scale(&bound.high)?])).collect::<Option<_>>()?;
        let denominator = common.to_u128()?;
        (!bounds.iter().all(Label::is_precise)).then_some(ScaledBounds { denominator, ends })
    }
}

impl GroundProgram {
    /// The distributions that the labels of a choice allow, with "none of them" as the last outcome.
    pub fn credal_set(&self, choice: ChoiceId) -> CredalSet {
        CredalSet::new(self.outcome_labels(choice))
    }

    /// Whether each outcome of a choice can have positive probability, with "none of them" last.
    pub fn possible_outcomes(&self, choice: ChoiceId) -> Vec<bool> {
        let set = self.credal_set(choice);
        (0..set.outcomes()).map(|outcome| set.is_possible(outcome)).collect()
    }

    /// The vertices of a choice's credal set, in ascending order. A precise choice has one.
    pub fn vertices(&self, choice: ChoiceId) -> Result<Vec<Distribution>> {
        let set = self.credal_set(choice);
        let is_within_limit = set.bounds().iter().filter(|bound| !bound.is_precise()).count() <= MOST_INTERVALS + 1;
        is_within_limit.then(|| set.vertices(usize::MAX)).flatten().ok_or_else(|| {
            let message = format!("this clause has more than the limit of {MOST_INTERVALS} interval labels");
            Error::limit(message).at(self.choices[choice].origin)
        })
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use num_traits::Pow;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Loose bounds around a random distribution, some of which differ from it by `tiny` only.
    fn random_bounds(random: &mut impl RngExt, tiny: &Rational) -> Vec<Label> {
        let mut weights = (0..random.random_range(1..6)).map(|_| random.random_range(0..4)).collect_vec();
        weights[0] += 1;
        let total: i32 = weights.iter().sum();
        let margins = [Rational::zero(), tiny.clone(), Rational::new(1.into(), 5.into()), Rational::one()];
        let bounds = weights.iter().map(|&weight| {
            let mass = Rational::new(weight.into(), total.into());
            let [below, above] = [(); 2].map(|()| &margins[random.random_range(0..4)]);
            Label { low: (&mass - below).max(Rational::zero()), high: (&mass + above).min(Rational::one()) }
        });
        bounds.collect()
    }

    /// Tries every way to put all outcomes but one at an end of its interval.
    fn vertices_by_definition(bounds: &[Label]) -> Vec<Distribution> {
        let corners = bounds.iter().map(|bound| [bound.low.clone(), bound.high.clone()]).multi_cartesian_product();
        let vertices = corners.cartesian_product(0..bounds.len()).filter_map(|(mut vertex, free)| {
            vertex[free] = Rational::one() - vertex.iter().sum::<Rational>() + &vertex[free];
            (bounds[free].low <= vertex[free] && vertex[free] <= bounds[free].high).then_some(vertex)
        });
        vertices.sorted().dedup().collect()
    }

    #[test]
    fn filling_finds_the_best_vertex_and_floats_keep_their_relative_precision() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        // The second denominator does not fit in a machine integer.
        for digits in [20, 60].repeat(60) {
            let bounds = random_bounds(&mut random, &Pow::pow(Rational::from_integer(10.into()), -digits));
            let (vertices, set) = (vertices_by_definition(&bounds), CredalSet::new(bounds));
            assert_eq!(set.vertices(usize::MAX).unwrap(), vertices);
            assert_eq!(set.is_precise(), vertices.len() == 1);
            for (outcome, bound) in set.bounds().iter().enumerate() {
                let attained = vertices.iter().map(|vertex| &vertex[outcome]).minmax().into_option();
                assert_eq!(attained, Some((&bound.low, &bound.high)));
            }
            let floats = (0..set.outcomes()).map(|_| f64::from(random.random_range(-3..4))).collect_vec();
            let values = floats.iter().map(|&value| Rational::from_float(value).unwrap()).collect_vec();
            let mean = |vertex: &Distribution| vertex.iter().zip(&values).map(|(a, b)| a * b).sum::<Rational>();
            let best = set.minimise(&values);
            assert!(vertices.contains(&best));
            assert_eq!(Some(mean(&best)), vertices.iter().map(mean).min());
            for (rounded, exact) in set.minimise(&floats).into_iter().zip(best.iter().map(f64::from_exact)) {
                assert!((rounded - exact).abs() <= 2.0 * f64::EPSILON * exact);
            }
        }
    }
}
