//! Branching on a credal set that has too many vertices to list. A branch fixes one outcome at an end of its
//! interval, which leaves a face of the set.

use crate::ground::credal_set::{CredalSet, Mass};

#[derive(Clone)]
pub struct Face {
    set: CredalSet,
    /// At a vertex, one outcome at most lies inside its interval. In this branch it is this one.
    inside: Option<usize>,
}

impl Face {
    pub fn new(set: CredalSet) -> Face {
        Face { set, inside: None }
    }

    pub fn outcomes(&self) -> usize {
        self.set.outcomes()
    }

    pub fn minimise<R: Mass>(&self, values: &[R]) -> Vec<R> {
        self.set.minimise(values)
    }

    /// Faces that together hold all the vertices that this one stands for. They differ in the first
    /// outcome of `preferred` that can still vary.
    pub fn branches(&self, preferred: impl Iterator<Item = usize>) -> Vec<Face> {
        let bounds = self.set.bounds();
        let is_open = |&outcome: &usize| Some(outcome) != self.inside && !bounds[outcome].is_precise();
        let Some(outcome) = preferred.chain(0..self.outcomes()).find(is_open) else { return Vec::new() };
        let ends = [&bounds[outcome].low, &bounds[outcome].high];
        let at_ends = ends.map(|end| Face { set: self.set.restrict(outcome, end), inside: self.inside });
        let inside = self.inside.is_none().then(|| Face { inside: Some(outcome), ..self.clone() });
        at_ends.into_iter().chain(inside).collect()
    }
}
