//! Action masks: which actions the agent may choose from in each state.

use crate::base::id::Id;
use crate::model::{Row, RowId, Rows, StateId};

/// What a policy does in a terminal state.
pub const NO_ACTION: u32 = u32::MAX;

/// A set of actions for each state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActionSets {
    actions: usize,
    bits: Vec<u64>,
}

impl ActionSets {
    pub fn empty(states: usize, actions: usize) -> ActionSets {
        ActionSets { actions, bits: vec![0; (states * actions).div_ceil(64)] }
    }

    #[inline]
    pub fn contains(&self, state: usize, action: u32) -> bool {
        let bit = state * self.actions + action as usize;
        self.bits[bit / 64] >> (bit % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, state: usize, action: u32, member: bool) {
        let bit = state * self.actions + action as usize;
        self.bits[bit / 64] = self.bits[bit / 64] & !(1 << (bit % 64)) | u64::from(member) << (bit % 64);
    }
}

/// The actions that the agent chooses from. Every state that is not terminal has one, and all are available.
#[derive(Clone, Copy)]
pub enum ActionMask<'a> {
    Available,
    Allowed(&'a ActionSets),
    /// One action for each state.
    Fixed(&'a [u32]),
}

impl ActionMask<'_> {
    /// The rows of a state whose actions it allows.
    #[inline]
    pub fn rows(self, rows: &Rows, state: StateId) -> impl Iterator<Item = (RowId, Row<'_>)> {
        let available = rows.range(state).map(RowId::new).map(|id| (id, rows.row(id)));
        available.filter(move |(_, row)| self.allows(state.index(), row.action.0))
    }

    /// Whether the mask allows an action that is available in a state.
    #[inline]
    pub fn allows(self, state: usize, action: u32) -> bool {
        match self {
            ActionMask::Available => true,
            ActionMask::Allowed(sets) => sets.contains(state, action),
            ActionMask::Fixed(policy) => policy[state] == action,
        }
    }
}

/// The item for a number of steps left, in a list that starts at one step and whose last item serves for any more.
/// So a list of one item does not depend on time.
pub fn stage<T>(stages: &[T], steps_left: usize) -> &T {
    &stages[steps_left.clamp(1, stages.len()) - 1]
}

/// An [`ActionMask`] for each [`stage`].
#[derive(Clone, Copy)]
pub enum StagedMask<'a> {
    Stationary(ActionMask<'a>),
    Allowed(&'a [ActionSets]),
    Fixed(&'a [Vec<u32>]),
}

impl<'a> StagedMask<'a> {
    pub const AVAILABLE: StagedMask<'static> = StagedMask::Stationary(ActionMask::Available);

    /// The sets of each stage, or every available action if there are none.
    pub fn within(allowed: &'a [ActionSets]) -> StagedMask<'a> {
        if allowed.is_empty() { StagedMask::AVAILABLE } else { StagedMask::Allowed(allowed) }
    }

    pub fn at(self, steps_left: usize) -> ActionMask<'a> {
        match self {
            StagedMask::Stationary(mask) => mask,
            StagedMask::Allowed(stages) => ActionMask::Allowed(stage(stages, steps_left)),
            StagedMask::Fixed(stages) => ActionMask::Fixed(stage::<Vec<u32>>(stages, steps_left)),
        }
    }

    /// The number of steps left from which on the mask stays the same.
    pub fn stages(self) -> usize {
        match self {
            StagedMask::Stationary(_) => 1,
            StagedMask::Allowed(stages) => stages.len(),
            StagedMask::Fixed(stages) => stages.len(),
        }
    }

    /// The masks without the last so many steps of a run.
    pub fn before_last(self, steps: usize) -> StagedMask<'a> {
        let skipped = steps.min(self.stages() - 1);
        match self {
            StagedMask::Stationary(_) => self,
            StagedMask::Allowed(stages) => StagedMask::Allowed(&stages[skipped..]),
            StagedMask::Fixed(stages) => StagedMask::Fixed(&stages[skipped..]),
        }
    }
}
