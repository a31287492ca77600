//! The explicit model: compressed sparse rows over numbered states.

pub(super) mod builder;
mod reshape;
pub(super) mod shape;

use std::ops::Range;
use std::sync::Arc;

use self::shape::{Kind, LabelId, Row, Shape};
use crate::base::id::{Id, id};
use crate::ground::program::AtomId;
use crate::model::explore::transition::Labels;
use crate::model::rounding::Rounding;
use crate::model::space::ActionId;
use crate::model::states::StateId;

id!(pub RowId);

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub reward: f64,
    pub action: ActionId,
    pub shape: u32,
}

/// For each state, one row for each available action, in the order of their ids. A terminal state has no
/// rows, and any other has some. [`super::RowsBuilder`] makes them.
#[derive(Clone)]
pub struct Rows {
    /// A product shares these with its model, so some may belong to no row.
    pub shapes: Arc<Vec<Shape>>,
    pub labels: Arc<Labels>,
    /// The atom of each norm's violation.
    pub(super) violations: Arc<[AtomId]>,
    pub(super) action_count: usize,
    pub(super) rounding: Rounding,
    pub(super) first_row: Vec<u32>,
    pub(super) headers: Vec<Header>,
    pub(super) first_outcome: Vec<u32>,
    pub(super) next: Vec<StateId>,
    pub(super) start: Option<(Vec<StateId>, Shape)>,
}

impl Rows {
    pub fn state_count(&self) -> usize {
        self.first_row.len() - 1
    }

    pub fn state_ids(&self) -> impl DoubleEndedIterator<Item = StateId> + ExactSizeIterator + Clone + use<> {
        (0..self.state_count()).map(StateId::new)
    }

    /// The number of joint actions, available or not.
    pub fn action_count(&self) -> usize {
        self.action_count
    }

    /// Whether an outcome with this label violates a norm. The labels must record that norm's violations.
    #[inline]
    pub fn violates(&self, label: LabelId, norm: usize) -> bool {
        self.labels[label].binary_search(&self.violations[norm]).is_ok()
    }

    /// The most that one outcome gains, and the most that one loses. The row's reward and the outcome's own count
    /// apart, so their absolute values sum to no more than the two do. It reads every row.
    pub fn reward_extents(&self) -> [f64; 2] {
        [1.0, -1.0].map(|sign| {
            let of_shape = |shape: &Shape| shape.rewards.iter().fold(0.0, |most: f64, reward| most.max(sign * reward));
            let of_shapes: Vec<f64> = self.shapes.iter().map(of_shape).collect();
            let of_row = |header: &Header| (sign * header.reward).max(0.0) + of_shapes[header.shape as usize];
            self.headers.iter().map(of_row).fold(0.0, f64::max)
        })
    }

    /// The error of building these rows and their start.
    pub fn rounding(&self) -> Rounding {
        self.rounding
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

    #[inline(always)]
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
