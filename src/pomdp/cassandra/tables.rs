//! The tables of a `.pomdp` file, in which `*` stands for all and a later entry overrides an earlier one.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Declaration;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::output::number;
use crate::base::source::Span;
use crate::pomdp::belief::{mass, normalize};

/// How far from 1 a row may sum, as in pomdp-solve. Files round their probabilities.
pub const TOLERANCE: f64 = 1e-5;

/// An index, or none for `*`.
pub type Pattern = Option<u32>;

/// The positive probabilities of columns, in ascending order. Rows that one entry sets are shared.
pub type SparseRow = Rc<Vec<(u32, f64)>>;

pub fn matching(pattern: Pattern, count: usize) -> Range<usize> {
    pattern.map_or(0..count, |index| index as usize..index as usize + 1)
}

pub fn uniform(count: usize) -> SparseRow {
    Rc::new((0..count as u32).map(|column| (column, 1.0 / count as f64)).collect())
}

/// A row scaled to sum to 1, if it nearly does.
pub fn normalized(row: &SparseRow, name: impl FnOnce() -> String, span: Option<Span>) -> Result<SparseRow> {
    let total = mass(row);
    if (total - 1.0).abs() > TOLERANCE * (1.0 + 1e-6) {
        return Err(match span {
            Some(span) => {
                Error::new(format!("the probabilities of {} sum to {}, and not to 1", name(), number(total))).at(span)
            }
            None => Error::new(format!("no entry gives the probabilities of {}", name())),
        });
    }
    let mut row = row.clone();
    if (total - 1.0).abs() > 1e-14 || row.len() == 1 && total != 1.0 {
        normalize(&mut Rc::make_mut(&mut row)[..]);
    }
    Ok(row)
}

/// T or O: a row for each action and state, with the state varying fastest, and the last entry that touched it.
pub struct Distributions {
    name: &'static str,
    actions: usize,
    states: usize,
    rows: Vec<(SparseRow, Option<Span>)>,
}

impl Distributions {
    pub fn new(name: &'static str, actions: usize, states: usize) -> Self {
        Distributions { name, actions, states, rows: vec![(SparseRow::default(), None); actions * states] }
    }

    fn positions(&self, action: Pattern, state: Pattern) -> impl Iterator<Item = usize> + use<> {
        let states = self.states;
        itertools::iproduct!(matching(action, self.actions), matching(state, states))
            .map(move |(action, state)| action * states + state)
    }

    pub fn set_row(&mut self, action: Pattern, state: Pattern, row: SparseRow, span: Span) {
        self.positions(action, state).for_each(|position| self.rows[position] = (row.clone(), Some(span)));
    }

    pub fn set(
        &mut self,
        action: Pattern,
        state: Pattern,
        column: u32,
        probability: f64,
        span: Span,
        budget: &Budget,
    ) -> Result<()> {
        for position in self.positions(action, state) {
            let (row, last) = &mut self.rows[position];
            if row.len() > 100 {
                budget.check()?;
            }
            let at =
                row.partition_point(|&(other, _)| other < column)..row.partition_point(|&(other, _)| other <= column);
            Rc::make_mut(row).splice(at, (probability > 0.0).then_some((column, probability)));
            *last = Some(span);
        }
        Ok(())
    }

    /// The rows, each summing to 1. One that is not `needed` may have been left empty.
    pub fn finish(
        self,
        actions: &Declaration,
        states: &Declaration,
        needed: impl Fn(usize, usize) -> bool,
        budget: &Budget,
    ) -> Result<Vec<SparseRow>> {
        let entries: f64 = self.rows.iter().map(|(row, _)| row.len() as f64).sum();
        budget.reserve(16.0 * entries, || format!("the table {}", self.name))?;
        let row = |(position, (row, span)): (usize, &(SparseRow, Option<Span>))| {
            let (action, state) = (position / self.states, position % self.states);
            if row.is_empty() && !needed(action, state) {
                return Ok(row.clone());
            }
            normalized(row, || format!("`{}: {} : {}`", self.name, actions.name(action), states.name(state)), *span)
        };
        self.rows.iter().enumerate().map(row).collect()
    }
}

/// R, by action, state, end state and observation. It is never expanded, since most of it is `*`.
#[derive(Default)]
pub struct Rewards {
    /// Each amount with its position in the file.
    entries: FxHashMap<[Pattern; 4], (usize, f64)>,
    count: usize,
    /// The ways in which entries place their `*`.
    shapes: Vec<[bool; 4]>,
}

impl Rewards {
    pub fn set(&mut self, key: [Pattern; 4], amount: f64) {
        let shape = key.map(|pattern| pattern.is_some());
        if !self.shapes.contains(&shape) {
            self.shapes.push(shape);
        }
        self.entries.insert(key, (self.count, amount));
        self.count += 1;
    }

    pub fn get(&self, indices: [u32; 4]) -> f64 {
        let entry = |shape: &[bool; 4]| self.entries.get(&std::array::from_fn(|i| shape[i].then_some(indices[i])));
        self.shapes.iter().filter_map(entry).max_by_key(|(position, _)| position).map_or(0.0, |&(_, amount)| amount)
    }
}
