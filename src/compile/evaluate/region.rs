//! The distributions of a choice that has too many vertices to list. The best one for some worths is found by
//! filling the cheapest outcomes first, and a branch fixes one outcome at an end of its interval.

use itertools::Itertools;
use num_traits::One;

use super::weight::Real;
use crate::base::term::Rational;
use crate::ground::distribution::filled;
use crate::ground::program::Label;

#[derive(Clone)]
pub struct Region {
    labels: Vec<Label>,
    /// At a vertex, one outcome at most lies inside its interval. In this branch it is this one.
    inside: Option<usize>,
}

impl Region {
    pub fn new(labels: &[Label]) -> Region {
        Region { labels: labels.to_vec(), inside: None }
    }

    pub fn outcomes(&self) -> usize {
        self.labels.len()
    }

    /// The vertex under which these worths of the outcomes have their least mean.
    pub fn least<R: Real>(&self, worths: &[R]) -> Vec<R> {
        let cheapest_first = (0..worths.len()).sorted_by(|&a, &b| worths[a].order(&worths[b]));
        filled(&self.labels, cheapest_first).iter().map(R::from_exact).collect()
    }

    /// Regions that together hold all the vertices that this one stands for. They differ in the first
    /// outcome of `preferred` that can still vary.
    pub fn branches(&self, preferred: impl Iterator<Item = usize>) -> Vec<Region> {
        let is_open =
            |&outcome: &usize| Some(outcome) != self.inside && self.labels[outcome].low != self.labels[outcome].high;
        let Some(outcome) = preferred.chain(0..self.outcomes()).find(is_open) else { return Vec::new() };
        let Label { low, high } = &self.labels[outcome];
        let at_ends = [low, high].map(|end| {
            let mut fixed = self.clone();
            fixed.labels[outcome] = Label { low: end.clone(), high: end.clone() };
            fixed
        });
        let inside = self.inside.is_none().then(|| Region { inside: Some(outcome), ..self.clone() });
        at_ends.into_iter().filter(Region::is_possible).chain(inside).collect()
    }

    fn is_possible(&self) -> bool {
        let total = |end: fn(&Label) -> &Rational| self.labels.iter().map(end).sum::<Rational>();
        (total(|label| &label.low)..=total(|label| &label.high)).contains(&Rational::one())
    }
}
