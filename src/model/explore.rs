//! Finding the states in scope and their rows, breadth first.
//!
//! Threads expand slices of the queue into batches. One thread then numbers the new states in the order
//! of the batches, so the result does not depend on the number of threads.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::distinct::{Distinct, advance};
use super::draft::Labeller;
use super::expander::{Batch, Expander, Plan};
use super::forward::Evaluator;
use super::rows::{Header, Restriction, Rows, Scope};
use super::space::{Action, ActionId};
use super::spares::Spares;
use super::states::{StateId, StateTable};
use super::step::Step;
use super::transition::Detail;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;

/// The outcomes that one batch aims at.
const BATCH_OUTCOMES: usize = 2048;
/// The most batches between two numberings.
const MOST_BATCHES: usize = 64;
/// The most joint actions that are kept ready.
const MOST_KEPT: usize = 1 << 16;
/// The most states, rows or outcomes that an index holds.
const MOST_INDEXED: usize = u32::MAX as usize - 1;
/// With so many outcomes, the states in scope are counted on diagrams, in case they cannot fit.
const LONG_RUN: usize = 1 << 24;
/// The least that a state with one row takes.
const BYTES_PER_STATE: f64 = 40.0;

/// A batch, and the number of rows of each of its states.
type Expanded = (Batch, Vec<u32>);

struct Worker<'a> {
    expander: Expander<'a>,
    settler: Evaluator,
}

/// The joint actions that are tried in each state.
enum Tried<'a> {
    Listed(Vec<(ActionId, Action)>),
    /// All of so many, which are too many to keep.
    Counted(usize),
    Picked(Restriction<'a>),
}

struct Explorer<'a> {
    step: &'a Step,
    tried: Tried<'a>,
    plan: Arc<Plan<'a>>,
    workers: Spares<Worker<'a>>,
    budget: &'a Budget,
}

impl Rows {
    /// Stops short once it has more than `most_outcomes`.
    pub(super) fn explore(
        step: &Step,
        scope: &Scope,
        detail: Detail,
        only: Option<Restriction>,
        most_outcomes: usize,
        budget: &Budget,
    ) -> Result<Rows> {
        let tried = match (only, step.actions.ids()?) {
            (Some(only), _) => Tried::Picked(only),
            (None, ids) if ids.len() > MOST_KEPT => Tried::Counted(ids.len()),
            (None, ids) => Tried::Listed(ids.map(|id| (id, step.actions.get(id))).collect()),
        };
        let explorer = Explorer::new(step, detail, tried, budget);
        let mut rows = explorer.seeds(scope)?;
        let mut is_counted = scope.all || only.is_some();
        let (mut labeller, mut shared) = (Labeller::new(&explorer.plan.layout), Shared::default());
        while rows.first_row.len() <= rows.states.len() && rows.next.len() <= most_outcomes {
            for batch in explorer.next_batches(&rows, &rows.states) {
                rows.append(batch, &mut shared, &mut labeller)?;
            }
            let (done, found) = (rows.first_row.len() - 1, rows.states.len());
            budget.progress(|| format!("exploring: {done} of the {found} states found so far"));
            // A run that has grown long is worth a look ahead.
            if rows.next.len() > LONG_RUN && !std::mem::replace(&mut is_counted, true) {
                scope.count(step, budget).map_or(Ok(()), |count| explorer.check_size(count - found as f64, count))?;
            }
        }
        rows.labels = labeller.labels;
        budget.statistic("rows", rows.row_count());
        budget.statistic("row outcomes", rows.outcome_count());
        budget.statistic("row shapes", rows.shapes.len());
        Ok(rows)
    }

    /// The row of one action in each of some states, but for the terminal ones. Its own states are just those
    /// that the rows lead to. Gives nothing once the rows so far are too long.
    pub(super) fn layer(
        step: &Step,
        from: &StateTable,
        action: &[u32],
        is_too_long: impl Fn(&Rows) -> bool,
        budget: &Budget,
    ) -> Result<Option<Rows>> {
        let explorer =
            Explorer::new(step, Detail::default(), Tried::Listed(vec![(ActionId(0), action.to_vec())]), budget);
        let mut rows = explorer.seeds(&Scope::default())?;
        let (mut labeller, mut shared) = (Labeller::new(&explorer.plan.layout), Shared::default());
        while rows.first_row.len() <= from.len() {
            for batch in explorer.next_batches(&rows, from) {
                rows.append(batch, &mut shared, &mut labeller)?;
            }
            if is_too_long(&rows) {
                return Ok(None);
            }
        }
        Ok(Some(rows))
    }

    fn how_far(&self, error: Error) -> Error {
        if error.kind() != crate::ErrorKind::Limit {
            return error;
        }
        let (explored, found, outcomes) = (self.first_row.len() - 1, self.states.len(), self.next.len());
        error.note(format!("{explored} of the {found} states found so far were explored, with {outcomes} outcomes"))
    }

    fn append(&mut self, expanded: Result<Expanded>, shared: &mut Shared, labeller: &mut Labeller) -> Result<()> {
        let (batch, counts) = expanded.map_err(|error| self.how_far(error))?;
        if self.next.len() + batch.next.len() > MOST_INDEXED {
            return Err(
                self.how_far(Error::limit(format!("the rows have more outcomes than the limit of {MOST_INDEXED}")))
            );
        }
        let mut signatures = batch.shared.iter().zip(batch.signatures.lists.iter()).peekable();
        let number = |(local, (shape, _))| {
            let signature = signatures.next_if(|&(&position, _)| position == local);
            let number = signature.map(|(_, signature)| shared.signatures.number(signature) as usize);
            number.and_then(|number| shared.shapes.get(number).copied()).unwrap_or_else(|| {
                shared.shapes.extend(number.map(|_| self.shapes.len() as u32));
                self.shapes.push(labeller.relabel(shape, &batch.labels));
                self.shapes.len() as u32 - 1
            })
        };
        let shapes: Vec<u32> = (0..).zip(batch.shapes).map(number).collect();
        let (mut rows, mut outcomes) = (self.headers.len() as u32, self.next.len() as u32);
        self.first_row.extend(counts.iter().map(|count| {
            rows += count;
            rows
        }));
        for header in batch.rows {
            let shape = shapes[header.shape as usize];
            outcomes += self.shapes[shape as usize].rewards.len() as u32;
            self.headers.push(Header { shape, ..header });
            self.first_outcome.push(outcomes);
        }
        self.next.extend(batch.next.chunks_exact(self.states.words()).map(|packed| self.states.insert_packed(packed)));
        Ok(())
    }
}

/// The shapes that rows can share, by their signatures.
#[derive(Default)]
struct Shared {
    signatures: Distinct<u64>,
    shapes: Vec<u32>,
}

impl<'a> Explorer<'a> {
    fn new(step: &'a Step, detail: Detail, tried: Tried<'a>, budget: &'a Budget) -> Explorer<'a> {
        Explorer { step, tried, plan: Arc::new(Plan::new(step, detail)), workers: Spares::default(), budget }
    }

    /// Expands some of the states in a queue that have no rows yet.
    fn next_batches(&self, rows: &Rows, queue: &StateTable) -> Vec<Result<Expanded>> {
        let hire =
            || Worker { expander: Expander::new(self.plan.clone()), settler: self.step.settler.evaluator.clone() };
        let done = rows.first_row.len() - 1;
        let size = (BATCH_OUTCOMES * done / rows.next.len().max(done).max(1)).max(1);
        let end = queue.len().min(done + size * MOST_BATCHES.min(done + 2));
        let expand =
            |first: usize| self.workers.lend(hire, |worker| self.expand(worker, queue, first..end.min(first + size)));
        (done..end).into_par_iter().step_by(size).map(expand).collect()
    }

    /// Refuses to add more states than can fit.
    fn check_size(&self, more: f64, count: f64) -> Result<()> {
        let fits = if count > MOST_INDEXED as f64 {
            Err(Error::limit(format!("this process has {count:.3e} states, and the limit is {MOST_INDEXED}")))
        } else {
            self.budget.reserve(more * BYTES_PER_STATE, || format!("the rows of {count} states"))
        };
        fits.map_err(|error| {
            error
                .help("with `initially` or --state, only the states that can be reached are listed")
                .help("fluents of which exactly one holds can be one `multivalued` fluent")
        })
    }

    /// Rows that know the states to start from, and have explored none.
    fn seeds(&self, scope: &Scope) -> Result<Rows> {
        let space = &self.step.states;
        let mut states = StateTable::new(space);
        if scope.all {
            let domains: Vec<usize> = space.fresh_domains().collect();
            let count: f64 = domains.iter().map(|&domain| domain as f64).product();
            self.check_size(count, count)?;
            let mut state = vec![0; domains.len()];
            states.insert(&state);
            while advance(&mut state, &domains) {
                states.insert(&state);
            }
        }
        let start = scope.start.as_ref().map(|start| {
            (
                start.next.iter().map(|&state| states.insert_packed(start.states.packed(state))).collect(),
                start.shape.clone(),
            )
        });
        let (labels, shapes, headers, next) = Default::default();
        Ok(Rows { states, labels, shapes, first_row: vec![0], headers, first_outcome: vec![0], next, start })
    }

    /// The rows of some states, and how many each has.
    fn expand(&self, worker: &mut Worker, states: &StateTable, range: Range<usize>) -> Result<Expanded> {
        let (mut batch, mut counts, mut state) = (Batch::default(), Vec::with_capacity(range.len()), Vec::new());
        let terminal = self.step.program.process.terminal;
        self.budget.check()?;
        for packed in range.map(|id| states.packed(StateId::new(id))) {
            state.clear();
            state.extend(states.fields.iter().map(|field| field.get(packed)));
            if terminal.is_some_and(|it| worker.settler.evaluate(&state, |_| 0).unwrap_or_default().contains(&it)) {
                counts.push(0);
                continue;
            }
            let before = batch.rows.len();
            self.expand_state(&mut worker.expander, &state, &mut batch)?;
            counts.push((batch.rows.len() - before) as u32);
        }
        Ok((batch, counts))
    }

    /// Adds the rows of a state that is not terminal. It is an error if there are none.
    fn expand_state(&self, expander: &mut Expander, state: &[u32], batch: &mut Batch) -> Result<()> {
        let (actions, before) = (&self.step.actions, batch.rows.len());
        expander.enter(state);
        let mut expand = |id: ActionId, action: &[u32]| {
            expander.expand(id, action, batch, self.budget)?;
            if id.0 % 1024 == 1023 { self.budget.check() } else { Ok(()) }
        };
        let mut picked = None;
        match &self.tried {
            Tried::Listed(listed) => listed.iter().try_for_each(|(id, action)| expand(*id, action))?,
            Tried::Counted(count) => (0..*count).map(ActionId::new).try_for_each(|id| expand(id, &actions.get(id)))?,
            Tried::Picked(only) => {
                only(state)?.into_iter().try_for_each(|id| expand(id, picked.insert(actions.get(id))))?
            }
        }
        if batch.rows.len() > before {
            return Ok(());
        }
        let taken = match &self.tried {
            Tried::Listed(listed) if listed.len() == 1 && actions.space.size() > 1.0 => Some(&listed[0].1),
            _ => picked.as_ref(),
        };
        Err(self.step.stuck(state, taken, self.budget))
    }
}
