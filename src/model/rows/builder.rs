//! Building [`Rows`], one state after another.

use std::sync::Arc;

use super::shape::{LabelId, Shape};
use super::{Header, RowId, Rows};
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::model::explore::transition::Labels;
use crate::model::rounding::Rounding;
use crate::model::space::ActionId;
use crate::model::states::StateId;

/// The most states, rows or outcomes that an index holds.
pub(in crate::model) const MOST_INDEXED: usize = u32::MAX as usize - 1;

/// Push the rows of state 0 in ascending order of their actions, end the state, and go on with state 1.
/// A row may lead to a state that comes later.
pub struct RowsBuilder {
    rows: Rows,
}

impl RowsBuilder {
    /// Starts from nothing but label 0, which is empty. `violations` has the atom that stands for each norm's
    /// violation in a label.
    pub fn new(action_count: usize, violations: Vec<AtomId>) -> RowsBuilder {
        let labels = Arc::new(vec![Vec::new()].into());
        RowsBuilder::sharing(Arc::default(), labels, violations.into(), action_count, Rounding::default())
    }

    /// Starts a product of `rows`. It shares their shapes, labels, actions, reward models and rounding.
    pub fn over(rows: &Rows) -> RowsBuilder {
        let (shapes, labels, violations) = (rows.shapes.clone(), rows.labels.clone(), rows.violations.clone());
        RowsBuilder::sharing(shapes, labels, violations, rows.action_count, rows.rounding)
    }

    fn sharing(
        shapes: Arc<Vec<Shape>>,
        labels: Arc<Labels>,
        violations: Arc<[AtomId]>,
        action_count: usize,
        rounding: Rounding,
    ) -> RowsBuilder {
        let rows = Rows {
            shapes,
            labels,
            violations,
            action_count,
            rounding,
            first_row: vec![0],
            headers: Vec::new(),
            first_outcome: vec![0],
            next: Vec::new(),
            start: None,
        };
        RowsBuilder { rows }
    }

    /// The states that have been ended, and their rows.
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    /// Adds a label, whose atoms are in ascending order.
    pub fn push_label(&mut self, atoms: Vec<AtomId>) -> LabelId {
        Arc::make_mut(&mut self.rows.labels).push(atoms)
    }

    /// Makes room for so many times the rows of `like`. Room that is not used costs nothing, and growing would copy.
    pub fn reserve(&mut self, like: &Rows, times: usize) {
        let room = |count: usize| count.saturating_mul(times).min(1 << 24);
        self.rows.first_row.reserve(room(like.state_count()));
        self.rows.headers.reserve(room(like.row_count()));
        self.rows.first_outcome.reserve(room(like.row_count()));
        self.rows.next.reserve(room(like.outcome_count()));
    }

    /// Adds a shape, and returns its position in [`Rows::shapes`].
    pub fn push_shape(&mut self, shape: Shape) -> usize {
        self.add_rounding(shape.rounding());
        Arc::make_mut(&mut self.rows.shapes).push(shape);
        self.rows.shapes.len() - 1
    }

    /// Adds a row to the current state. `next` has a state for each outcome of the shape.
    #[inline]
    pub fn push_row(
        &mut self,
        action: ActionId,
        reward: f64,
        shape: usize,
        next: impl IntoIterator<Item = StateId>,
    ) -> Result<RowId> {
        let rows = &mut self.rows;
        let end = rows.next.len() + rows.shapes[shape].rewards.len();
        if end > MOST_INDEXED {
            return Err(Error::limit(format!("the rows have more outcomes than the limit of {MOST_INDEXED}")));
        }
        rows.next.extend(next);
        assert_eq!(rows.next.len(), end, "a row has a next state for each outcome of its shape");
        rows.headers.push(Header { reward, action, shape: shape as u32 });
        rows.first_outcome.push(end as u32);
        Ok(RowId::new(rows.headers.len() - 1))
    }

    /// Adds a row of the rows that were given to [`RowsBuilder::over`], with new successors.
    #[inline]
    pub fn copy_row(&mut self, from: &Rows, row: RowId, next: impl IntoIterator<Item = StateId>) -> Result<RowId> {
        let Header { reward, action, shape } = from.headers[row.index()];
        self.push_row(action, reward, shape as usize, next)
    }

    /// Ends the current state. It is terminal if it got no rows.
    #[inline]
    pub fn end_state(&mut self) -> StateId {
        self.rows.first_row.push(self.rows.headers.len() as u32);
        StateId::new(self.rows.state_count() - 1)
    }

    pub fn set_start(&mut self, shape: Shape, next: Vec<StateId>) {
        assert_eq!(next.len(), shape.rewards.len(), "the start has a state for each outcome of its shape");
        self.add_rounding(shape.rounding());
        self.rows.start = Some((next, shape));
    }

    /// Counts the error of the numbers that were pushed, beyond what their shapes know of.
    pub fn add_rounding(&mut self, rounding: Rounding) {
        self.rows.rounding = self.rows.rounding.max(rounding);
    }

    pub fn finish(self) -> Rows {
        self.rows
    }
}
