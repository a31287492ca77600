//! The distributions of a choice that has too many vertices to list. The best one for some worths is found by
//! filling the cheapest outcomes first, and a branch fixes one outcome at an end of its interval.

use super::weight::Real;
use crate::ground::credal_set::CredalSet;

#[derive(Clone)]
pub struct Region {
    set: CredalSet,
    /// At a vertex, one outcome at most lies inside its interval. In this branch it is this one.
    inside: Option<usize>,
}

impl Region {
    pub fn new(set: CredalSet) -> Region {
        Region { set, inside: None }
    }

    pub fn outcomes(&self) -> usize {
        self.set.outcomes()
    }

    pub fn least<R: Real>(&self, worths: &[R]) -> Vec<R> {
        self.set.minimise(worths)
    }

    /// Regions that together hold all the vertices that this one stands for. They differ in the first
    /// outcome of `preferred` that can still vary.
    pub fn branches(&self, preferred: impl Iterator<Item = usize>) -> Vec<Region> {
        let bounds = self.set.bounds();
        let is_open = |&outcome: &usize| Some(outcome) != self.inside && !bounds[outcome].is_precise();
        let Some(outcome) = preferred.chain(0..self.outcomes()).find(is_open) else { return Vec::new() };
        let ends = [&bounds[outcome].low, &bounds[outcome].high];
        let at_ends = ends.map(|end| Region { set: self.set.restrict(outcome, end), inside: self.inside });
        let inside = self.inside.is_none().then(|| Region { inside: Some(outcome), ..self.clone() });
        at_ends.into_iter().chain(inside).collect()
    }
}
