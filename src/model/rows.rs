//! Compressed sparse rows over explicit states.

use std::ops::Range;

use super::shape::{Kind, Row, Shape};
use super::space::ActionId;
use super::states::{StateId, StateTable};
use super::step::Step;
use super::transition::{Detail, Labels, Transition};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, id};

id!(pub RowId);

/// The states being solved: those that can be reached from the start, and with `all` from any state
/// whose monitors have empty memories.
#[derive(Clone, Default)]
pub struct Scope {
    pub start: Option<Transition>,
    pub all: bool,
}

/// Gives the actions to try in a state that is not terminal, in ascending order.
pub type Restriction<'a> = &'a (dyn Fn(&[u32]) -> Result<Vec<ActionId>> + Sync);

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub reward: f64,
    pub action: ActionId,
    pub shape: u32,
}

/// For each state, one row for each available action, in the order of their ids. A terminal state has no
/// rows, and any other has some. States are numbered breadth first, in the same way on any number of threads.
pub struct Rows {
    pub states: StateTable,
    pub labels: Labels,
    pub shapes: Vec<Shape>,
    pub(super) first_row: Vec<u32>,
    pub(super) headers: Vec<Header>,
    pub(super) first_outcome: Vec<u32>,
    pub(super) next: Vec<StateId>,
    pub(super) start: Option<(Vec<StateId>, Shape)>,
}

impl Rows {
    /// Explores the states in scope under every action.
    pub fn new(step: &Step, scope: &Scope, detail: Detail, budget: &Budget) -> Result<Rows> {
        Rows::explore(step, scope, detail, None, usize::MAX, budget)
    }

    /// Explores the states in scope under some actions, such as those of a policy. It is an error if none of
    /// those is available in a state.
    pub fn restricted(step: &Step, scope: &Scope, detail: Detail, only: Restriction, budget: &Budget) -> Result<Rows> {
        Rows::explore(step, scope, detail, Some(only), usize::MAX, budget)
    }

    /// Explores the states in scope under every action, unless they have more than so many outcomes.
    pub fn bounded(step: &Step, scope: &Scope, most_outcomes: usize, budget: &Budget) -> Result<Option<Rows>> {
        if scope.all && !step.states.has_memory() && step.states.size() > most_outcomes as f64 {
            return Ok(None);
        }
        let rows = Rows::explore(step, scope, Detail::default(), None, most_outcomes, budget)?;
        Ok((rows.outcome_count() <= most_outcomes).then_some(rows))
    }

    /// The start, as a row without rewards. Its action means nothing.
    pub fn start(&self) -> Option<Row<'_>> {
        self.start.as_ref().map(|(next, shape)| Row { action: ActionId(0), reward: 0.0, next, shape })
    }

    pub fn row_count(&self) -> usize {
        self.headers.len()
    }

    pub fn outcome_count(&self) -> usize {
        self.next.len()
    }

    /// The indices of a state's rows.
    #[inline]
    pub fn range(&self, state: StateId) -> Range<usize> {
        self.first_row[state.index()] as usize..self.first_row[state.index() + 1] as usize
    }

    #[inline]
    pub fn row(&self, id: RowId) -> Row<'_> {
        let Header { reward, action, shape } = self.headers[id.index()];
        let outcomes = self.first_outcome[id.index()] as usize..self.first_outcome[id.index() + 1] as usize;
        Row { action, reward, next: &self.next[outcomes], shape: &self.shapes[shape as usize] }
    }

    /// The position of a row's shape in `shapes`, for what a solver works out once for each shape.
    #[inline]
    pub fn shape_of(&self, id: RowId) -> usize {
        self.headers[id.index()].shape as usize
    }

    #[inline]
    pub fn of(&self, state: StateId) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        self.range(state).map(|row| self.row(RowId::new(row)))
    }

    /// The row of an action, if it is available.
    pub fn find(&self, state: StateId, action: ActionId) -> Option<RowId> {
        let rows = self.range(state);
        let position = self.headers[rows.clone()].binary_search_by_key(&action, |header| header.action).ok()?;
        Some(RowId::new(rows.start + position))
    }

    #[inline]
    pub fn is_terminal(&self, state: StateId) -> bool {
        self.range(state).is_empty()
    }

    /// The kinds of uncertainty that these rows really have, the start aside.
    pub fn kind(&self) -> Kind {
        self.shapes.iter().fold(Kind::default(), |kind, shape| kind | shape.kind())
    }

    /// The largest lower and upper mass that `--inconsistent normalize` conditioned away in any row.
    pub fn inconsistent(&self) -> [f64; 2] {
        let shapes = || self.shapes.iter().chain(self.start.iter().map(|(_, shape)| shape));
        [0, 1].map(|end| shapes().map(|shape| shape.inconsistent[end]).fold(0.0, f64::max))
    }
}
