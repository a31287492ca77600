//! The numbers that a circuit is evaluated under: a credal set for each choice, and the value of each switch.

use std::sync::Arc;

use indexmap::IndexMap;
use num_traits::Zero;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::arithmetic::Wide;
use crate::analysis::Observation;
use crate::base::id::{Id, IdVec};
use crate::base::term::Rational;
use crate::base::tuning::Tuning;
use crate::ground::credal_set::{CredalSet, Distribution};
use crate::ground::program::{AtomId, ChoiceId, GroundProgram, LabelId, Literal};

/// The vertices of a credal set, listed and rounded once for all evaluations. The interval search branches over a
/// list where it is short. A precise choice has one vertex.
pub struct Vertices {
    /// In ascending order, so the first vertex of a probabilistic fact is its lower end.
    pub exact: Vec<Distribution>,
    pub rounded: Vec<Distribution<Wide>>,
    /// The set itself, if its vertices are so many that only the first is listed.
    pub unlisted: Option<CredalSet>,
}

impl Vertices {
    fn new(set: CredalSet, tuning: &Tuning) -> Arc<Vertices> {
        let (exact, unlisted) = match set.vertices(tuning.vertex_steps) {
            Some(all) => (all, None),
            None => (vec![set.fill((0..set.outcomes()).rev())], Some(set)),
        };
        let rounded = exact.iter().map(|vertex| vertex.iter().map(Wide::from).collect()).collect();
        Arc::new(Vertices { exact, rounded, unlisted })
    }

    pub fn outcomes(&self) -> usize {
        self.exact[0].len()
    }

    /// The outcomes that can have positive probability.
    pub fn support(&self) -> impl Iterator<Item = usize> {
        (0..self.outcomes()).filter(|&outcome| self.is_possible(outcome))
    }

    pub fn is_possible(&self, outcome: usize) -> bool {
        match &self.unlisted {
            Some(set) => set.is_possible(outcome),
            None => self.exact.iter().any(|vertex| !vertex[outcome].is_zero()),
        }
    }
}

#[derive(Clone)]
pub struct Parameters {
    /// The program's choices, and then the switches. A choice that a fragment does not read has none.
    choices: IdVec<ChoiceId, Option<Arc<Vertices>>>,
    switches: Arc<IndexMap<AtomId, ChoiceId>>,
    tuning: &'static Tuning,
}

impl Parameters {
    /// The labels of the program.
    pub fn new(program: &GroundProgram, tuning: &'static Tuning) -> Parameters {
        Parameters::of_choices(program, program.choices.ids(), tuning)
    }

    pub fn of_choices(
        program: &GroundProgram,
        ids: impl Iterator<Item = ChoiceId>,
        tuning: &'static Tuning,
    ) -> Parameters {
        let (mut choices, mut shared) = (IdVec::filled(None, program.choices.len()), FxHashMap::default());
        for id in ids {
            let labels: SmallVec<[LabelId; 4]> = program.choices[id].alternatives.iter().map(|one| one.label).collect();
            let entry = shared.entry((labels, program.choices[id].exhaustive));
            choices[id] = Some(entry.or_insert_with(|| Vertices::new(program.credal_set(id), tuning)).clone());
        }
        Parameters { choices, switches: Arc::default(), tuning }
    }

    /// Adds a switch for each of these atoms, so that it can be observed later.
    pub fn with_switches(mut self, observable: &[AtomId]) -> Parameters {
        let missing = Vertices::new(certainly(Observation::Missing), self.tuning);
        self.switches =
            Arc::new(observable.iter().map(|&atom| (atom, self.choices.push(Some(missing.clone())))).collect());
        self
    }

    pub fn switches(&self) -> impl Iterator<Item = (AtomId, ChoiceId)> {
        self.switches.iter().map(|(&atom, &switch)| (atom, switch))
    }

    pub fn set(&mut self, choice: ChoiceId, set: CredalSet) {
        self.choices[choice] = Some(Vertices::new(set, self.tuning));
    }

    /// Adds evidence. Returns false if its atom has no switch.
    pub fn observe(&mut self, literal: Literal) -> bool {
        let Some(&switch) = self.switches.get(&literal.atom()) else { return false };
        self.set(switch, certainly(if literal.is_positive() { Observation::True } else { Observation::False }));
        true
    }

    pub fn of(&self, choice: ChoiceId) -> &Vertices {
        self.choices[choice].as_ref().unwrap_or_else(|| panic!("choice {} is not read", choice.index()))
    }

    pub fn is_interval(&self, choice: ChoiceId) -> bool {
        self.of(choice).exact.len() > 1 || self.of(choice).unlisted.is_some()
    }
}

fn certainly(observation: Observation) -> CredalSet {
    CredalSet::precise(
        Observation::ALL.map(|other| Rational::from_integer(u8::from(other == observation).into())).into(),
    )
}
