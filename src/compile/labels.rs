//! The distributions of each choice, worked out once for all the choices that share their labels.

use std::sync::Arc;

use num_traits::Zero;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evaluate::weight::Wide;
use crate::ground::credal_set::{CredalSet, Distribution};
use crate::ground::program::{ChoiceId, GroundProgram, LabelId};

/// The tries within which the vertices of a choice are listed.
const LISTED: usize = if cfg!(test) { 8 } else { 256 };

pub struct Polytope {
    /// In ascending order, so the first vertex of a probabilistic fact is its lower end.
    pub exact: Vec<Distribution>,
    pub rounded: Vec<Vec<Wide>>,
    /// The whole set, if the vertices are so many that only the first is listed.
    pub unlisted: Option<CredalSet>,
}

impl Polytope {
    pub fn new(exact: Vec<Distribution>) -> Polytope {
        let rounded = exact.iter().map(|vertex| vertex.iter().map(Wide::from).collect()).collect();
        Polytope { exact, rounded, unlisted: None }
    }

    fn of(set: CredalSet) -> Polytope {
        if let Some(all) = set.vertices(LISTED) {
            return Polytope::new(all);
        }
        let first = set.fill((0..set.outcomes()).rev());
        Polytope { unlisted: Some(set), ..Polytope::new(vec![first]) }
    }

    /// The outcomes that can have positive probability.
    pub fn support(&self) -> impl Iterator<Item = usize> {
        (0..self.exact[0].len()).filter(|&outcome| self.is_possible(outcome))
    }

    pub fn is_possible(&self, outcome: usize) -> bool {
        match &self.unlisted {
            Some(set) => set.is_possible(outcome),
            None => self.exact.iter().any(|vertex| !vertex[outcome].is_zero()),
        }
    }
}

#[derive(Clone, Default)]
pub struct Labels {
    of: FxHashMap<ChoiceId, Arc<Polytope>>,
    shared: FxHashMap<(SmallVec<[LabelId; 4]>, bool), Arc<Polytope>>,
}

impl Labels {
    pub fn new(program: &GroundProgram) -> Labels {
        let mut labels = Labels::default();
        labels.of.reserve(program.choices.len());
        program.choices.ids().for_each(|choice| labels.include(program, choice));
        labels
    }

    pub fn include(&mut self, program: &GroundProgram, id: ChoiceId) {
        let choice = &program.choices[id];
        let key = (choice.alternatives.iter().map(|one| one.label).collect(), choice.exhaustive);
        let polytope = self.shared.entry(key).or_insert_with(|| Arc::new(Polytope::of(program.credal_set(id))));
        self.of.insert(id, polytope.clone());
    }

    pub fn set(&mut self, choice: ChoiceId, polytope: Polytope) {
        self.of.insert(choice, Arc::new(polytope));
    }

    pub fn of(&self, choice: ChoiceId) -> &Polytope {
        &self.of[&choice]
    }

    pub fn is_interval(&self, choice: ChoiceId) -> bool {
        self.of(choice).exact.len() > 1 || self.of(choice).unlisted.is_some()
    }
}
