//! The distributions that the labels of one choice allow. They form a polytope, and an answer is
//! linear in each choice, so its extremes lie at the polytope's vertices.

use num_traits::{One, Zero};

use super::program::{ChoiceId, GroundProgram, Label};
use crate::base::error::{Error, Result};
use crate::base::term::Rational;

/// A probability for each outcome of a choice, with "none of them" last.
pub type Distribution = Vec<Rational>;

/// The most interval labels in one annotated disjunction whose vertices are listed.
const MOST_INTERVALS: usize = 16;

impl GroundProgram {
    /// Whether each outcome of a choice can have positive probability, with "none of them" last.
    pub fn possible_outcomes(&self, choice: ChoiceId) -> Vec<bool> {
        let labels = self.outcome_labels(choice);
        let has_slack = labels.iter().map(|label| &label.low).sum::<Rational>() < Rational::one();
        labels.iter().map(|label| !if has_slack { &label.high } else { &label.low }.is_zero()).collect()
    }

    /// The vertices of a choice's polytope, in ascending order. A precise choice has one.
    pub fn vertices(&self, choice: ChoiceId) -> Result<Vec<Distribution>> {
        let labels = self.outcome_labels(choice);
        let is_within_limit = labels.iter().filter(|label| label.low != label.high).count() <= MOST_INTERVALS + 1;
        is_within_limit.then(|| vertices(&labels, usize::MAX)).flatten().ok_or_else(|| {
            let message = format!("this clause has more than the limit of {MOST_INTERVALS} interval labels");
            Error::limit(message).at(self.choices[choice].origin)
        })
    }
}

/// The vertices for the labels of all outcomes, in ascending order, unless that takes more than `most` tries.
pub fn vertices(labels: &[Label], mut most: usize) -> Option<Vec<Distribution>> {
    let loose: Vec<usize> = (0..labels.len()).filter(|&i| labels[i].low != labels[i].high).collect();
    let lows: Distribution = labels.iter().map(|label| label.low.clone()).collect();
    if loose.is_empty() {
        return Some(vec![lows]);
    }
    // At a vertex, every outcome is at an end of its interval, but for one that takes what is left.
    let width = |i: usize| &labels[i].high - &labels[i].low;
    let spare = lows.iter().fold(Rational::one(), |spare, low| spare - low);
    let (mut vertices, mut pending) = (Vec::new(), vec![(0, Vec::new(), spare)]);
    while let Some((from, raised, spare)) = pending.pop() {
        most = most.checked_sub(loose.len())?;
        for &last in loose.iter().filter(|&&i| !raised.contains(&i) && width(i) >= spare) {
            let mut vertex = lows.clone();
            raised.iter().for_each(|&i| vertex[i] = labels[i].high.clone());
            vertex[last] += &spare;
            vertices.push(vertex);
        }
        for (position, &i) in loose.iter().enumerate().skip(from) {
            let left = &spare - width(i);
            if left > Rational::zero() {
                pending.push((position + 1, [&raised[..], &[i]].concat(), left));
            }
        }
    }
    vertices.sort();
    vertices.dedup();
    Some(vertices)
}

/// The vertex at which each outcome in turn gets as much as it can.
pub fn filled(labels: &[Label], order: impl Iterator<Item = usize>) -> Distribution {
    let mut vertex: Distribution = labels.iter().map(|label| label.low.clone()).collect();
    let mut spare = vertex.iter().fold(Rational::one(), |spare, low| spare - low);
    for outcome in order {
        let added = (&labels[outcome].high - &labels[outcome].low).min(spare.clone());
        spare -= &added;
        vertex[outcome] += added;
    }
    vertex
}
