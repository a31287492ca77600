//! Building a [`Pomdp`], one state after another.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use rustc_hash::{FxHashMap, FxHasher};

use super::belief::Belief;
use super::model::{Names, ObservationId, Pomdp};
use crate::base::error::Result;
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::model::{ActionId, LabelId, Outcome, Rounding, RowsBuilder, Shape, StateId};

/// About the memory that an outcome takes, if its row shares its shape with no other.
pub const BYTES_PER_OUTCOME: f64 = 72.0;

/// A [`RowsBuilder`] that makes each distinct label and shape once.
pub struct PomdpBuilder {
    rows: RowsBuilder,
    names: Names,
    /// The labels in which some norm is violated.
    labels: FxHashMap<Vec<AtomId>, LabelId>,
    /// The hash and the position of each shape.
    shapes: HashTable<(u64, usize)>,
    reward_range: [f64; 2],
}

/// The label of an outcome that violates no norm.
pub fn plain_label(observation: ObservationId) -> LabelId {
    LabelId(observation.0 + 1)
}

impl PomdpBuilder {
    pub fn new(names: Names) -> PomdpBuilder {
        let violations = (0..names.norms.len()).map(|norm| AtomId::new(names.observations.len() + norm));
        let mut rows = RowsBuilder::new(names.actions.len(), violations.collect());
        for observation in names.observations.ids() {
            rows.push_label(vec![AtomId(observation.0)]);
        }
        PomdpBuilder { rows, names, labels: FxHashMap::default(), shapes: HashTable::new(), reward_range: [0.0; 2] }
    }

    /// The label of an observation and of the norms that are violated, whose positions are in ascending order.
    pub fn label(&mut self, observation: ObservationId, violations: impl Iterator<Item = usize>) -> LabelId {
        let violations = violations.map(|norm| AtomId::new(self.names.observations.len() + norm));
        let atoms: Vec<AtomId> = std::iter::once(AtomId(observation.0)).chain(violations).collect();
        if atoms.len() == 1 {
            return plain_label(observation);
        }
        *self.labels.entry(atoms).or_insert_with_key(|atoms| self.rows.push_label(atoms.clone()))
    }

    /// Adds a row to the current state, unless it has no outcomes. Actions come in ascending order.
    pub fn push_row(&mut self, action: ActionId, outcomes: &[(f64, Outcome)]) -> Result<()> {
        let Some(&(_, Outcome { reward: first, .. })) = outcomes.first() else { return Ok(()) };
        // A reward that all outcomes have stays out of the shape, so that more rows share it.
        let common = if outcomes.iter().all(|(_, outcome)| outcome.reward == first) { first } else { 0.0 };
        let shape = self.shape(outcomes.iter().map(|&(mass, outcome)| (mass, outcome.reward - common, outcome.label)));
        for (_, outcome) in outcomes {
            let [least, most] = self.reward_range;
            self.reward_range = [least.min(outcome.reward), most.max(outcome.reward)];
        }
        self.rows.push_row(action, common, shape, outcomes.iter().map(|(_, outcome)| outcome.next)).map(drop)
    }

    fn shape(&mut self, outcomes: impl Iterator<Item = (f64, f64, LabelId)> + Clone) -> usize {
        let mut hasher = FxHasher::default();
        outcomes.clone().for_each(|(mass, reward, label)| (mass.to_bits(), reward.to_bits(), label).hash(&mut hasher));
        let hash = hasher.finish();
        let is_same = |&(_, position): &(u64, usize)| {
            let Shape { masses, rewards, labels, .. } = &self.rows.rows().shapes[position];
            itertools::izip!(masses, rewards, labels).map(|(a, b, c)| (*a, *b, *c)).eq(outcomes.clone())
        };
        let entry = self.shapes.entry(hash, is_same, |&(hash, _)| hash);
        entry.or_insert_with(|| (hash, self.rows.push_shape(Shape::of_outcomes(outcomes)))).get().1
    }

    pub fn end_state(&mut self) {
        self.rows.end_state();
    }

    /// `rounding` bounds the error of the rows and of the start.
    pub fn finish(mut self, start: Belief, rounding: Rounding) -> Pomdp {
        let shape = Shape::of_outcomes(start.iter().map(|&(_, mass)| (mass, 0.0, LabelId(0))));
        self.rows.set_start(shape, start.iter().map(|&(state, _)| state).collect());
        self.rows.add_rounding(rounding);
        Pomdp { rows: self.rows.finish(), names: self.names, start, reward_range: self.reward_range }
    }
}

impl Pomdp {
    /// A builder with other rows in the place of those of this process. `names` has the same actions and observations,
    /// and the same norms or none. Labels that name only its norms keep their numbers.
    pub fn rebuilt(
        &self,
        names: Names,
        mut row: impl FnMut(StateId, ActionId) -> Vec<(f64, Outcome)>,
    ) -> Result<PomdpBuilder> {
        let mut builder = PomdpBuilder::new(names);
        let has_norms = !builder.names.norms.is_empty();
        for label in self.rows.labels.ids().skip(1).filter(|_| has_norms) {
            builder.label(self.observation(label), self.violations(label));
        }
        for state in self.rows.state_ids() {
            self.rows.of(state).try_for_each(|old| builder.push_row(old.action, &row(state, old.action)))?;
            builder.end_state();
        }
        Ok(builder)
    }
}
