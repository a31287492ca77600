//! The distributions of each choice, worked out once for all the choices that share their labels.

use std::sync::Arc;

use num_traits::Zero;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evaluate::weight::Wide;
use crate::base::error::Result;
use crate::ground::distribution::Distribution;
use crate::ground::program::{ChoiceId, GroundProgram, LabelId};

pub struct Polytope {
    /// In ascending order, so the first vertex of a probabilistic fact is its lower end.
    pub exact: Vec<Distribution>,
    pub rounded: Vec<Vec<Wide>>,
}

impl Polytope {
    pub fn new(exact: Vec<Distribution>) -> Polytope {
        Polytope { rounded: exact.iter().map(|vertex| vertex.iter().map(Wide::from).collect()).collect(), exact }
    }

    /// The outcomes that can have positive probability.
    pub fn support(&self) -> impl Iterator<Item = usize> {
        (0..self.exact[0].len()).filter(|&outcome| self.exact.iter().any(|vertex| !vertex[outcome].is_zero()))
    }
}

#[derive(Clone, Default)]
pub struct Labels {
    of: FxHashMap<ChoiceId, Arc<Polytope>>,
    shared: FxHashMap<(SmallVec<[LabelId; 4]>, bool), Arc<Polytope>>,
}

impl Labels {
    pub fn new(program: &GroundProgram) -> Result<Labels> {
        let mut labels = Labels::default();
        labels.of.reserve(program.choices.len());
        program.choices.ids().try_for_each(|choice| labels.include(program, choice))?;
        Ok(labels)
    }

    pub fn include(&mut self, program: &GroundProgram, id: ChoiceId) -> Result<()> {
        let choice = &program.choices[id];
        let key = (choice.alternatives.iter().map(|one| one.label).collect(), choice.exhaustive);
        let polytope = match self.shared.get(&key) {
            Some(known) => known.clone(),
            None => self.shared.entry(key).or_insert(Arc::new(Polytope::new(program.vertices(id)?))).clone(),
        };
        self.of.insert(id, polytope);
        Ok(())
    }

    pub fn set(&mut self, choice: ChoiceId, polytope: Polytope) {
        self.of.insert(choice, Arc::new(polytope));
    }

    pub fn of(&self, choice: ChoiceId) -> &Polytope {
        &self.of[&choice]
    }

    pub fn is_interval(&self, choice: ChoiceId) -> bool {
        self.of(choice).exact.len() > 1
    }
}
