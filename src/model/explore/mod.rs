//! Finding the states in scope and their rows, breadth first.
//!
//! Threads expand slices of the queue into batches. One thread then numbers the new states in the order
//! of the batches, so the result does not depend on the number of threads.

mod draft;
mod expander;
mod operation;
mod records;
pub(super) mod row_size;
pub(super) mod rules;
mod schedule;
pub(super) mod transition;

use std::ops::{Deref, Range};
use std::sync::Arc;

use rayon::prelude::*;

use self::draft::LabelNumbering;
use self::expander::{Batch, Expander, ExpanderSetup};
use self::transition::{Detail, Transition};
use crate::base::budget::Budget;
use crate::base::distinct::Distinct;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::pool::Pool;
use crate::model::rows::Rows;
use crate::model::rows::builder::{MOST_INDEXED, RowsBuilder};
use crate::model::rows::shape::Shape;
use crate::model::space::{Action, ActionId};
use crate::model::states::{StateId, StateTable};
use crate::model::step::Step;
use crate::model::stratified::Evaluator;
use crate::model::tables::advance;

/// The number of outcomes that a batch should have.
const BATCH_OUTCOMES: usize = 2048;
/// The most batches between two numberings.
const MOST_BATCHES: usize = 64;
/// The most joint actions that are decoded once and kept.
const MOST_KEPT: usize = 1 << 16;
/// With so many outcomes, the states in scope are counted on diagrams, in case they cannot fit.
const LONG_RUN: usize = 1 << 24;
/// The least memory of a state with one row.
const BYTES_PER_STATE: f64 = 40.0;

/// A batch, and the number of rows of each of its states.
type Expanded = (Batch, Vec<u32>);

struct Worker<'a> {
    expander: Expander<'a>,
    state_atoms: Evaluator,
}

/// The joint actions that are tried in each state.
enum Tried<'a> {
    Listed(Vec<(ActionId, Action)>),
    /// All of them, decoded each time since they are too many to keep.
    Counted(usize),
    Picked(Restriction<'a>),
}

struct Explorer<'a> {
    step: &'a Step,
    tried: Tried<'a>,
    setup: Arc<ExpanderSetup<'a>>,
    workers: Pool<Worker<'a>>,
    budget: &'a Budget,
}

/// The states being solved: those that can be reached from the start, and with `all` from any state
/// whose monitors have empty memories.
#[derive(Clone, Default)]
pub struct Scope {
    pub start: Option<Transition>,
    pub all: bool,
}

impl Scope {
    /// The start, for a command that cannot do without one.
    pub fn require_start(&self) -> Result<&Transition> {
        self.start.as_ref().ok_or_else(|| {
            Error::new("this process has no start: it has no `initially`, and no state in which nothing holds")
                .help("give one with --state")
        })
    }
}

/// Gives the actions to try in a state that is not terminal, in ascending order.
pub type Restriction<'a> = &'a (dyn Fn(&[u32]) -> Result<Vec<ActionId>> + Sync);

/// The rows of a step, and the values of the fluents in each of their states.
/// States are numbered breadth first, in the same way on any number of threads.
#[derive(Clone)]
pub struct NamedRows {
    pub states: StateTable,
    pub rows: Rows,
}

impl Deref for NamedRows {
    type Target = Rows;

    fn deref(&self) -> &Rows {
        &self.rows
    }
}

impl NamedRows {
    /// Explores the states in scope under every action.
    pub fn new(step: &Step, scope: &Scope, detail: Detail, budget: &Budget) -> Result<NamedRows> {
        NamedRows::explore(step, scope, detail, None, usize::MAX, budget)
    }

    /// Explores the states in scope under some actions, such as those of a policy. It is an error if none of
    /// those is available in a state.
    pub fn restricted(
        step: &Step,
        scope: &Scope,
        detail: Detail,
        only: Restriction,
        budget: &Budget,
    ) -> Result<NamedRows> {
        NamedRows::explore(step, scope, detail, Some(only), usize::MAX, budget)
    }

    /// Explores the states in scope under every action, unless they have more than so many outcomes.
    pub fn bounded(step: &Step, scope: &Scope, most_outcomes: usize, budget: &Budget) -> Result<Option<NamedRows>> {
        if scope.all && !step.states.has_memory() && step.states.size() > most_outcomes as f64 {
            return Ok(None);
        }
        let rows = NamedRows::explore(step, scope, Detail::default(), None, most_outcomes, budget)?;
        Ok((rows.outcome_count() <= most_outcomes).then_some(rows))
    }

    /// Stops short once it has more than `most_outcomes`.
    fn explore(
        step: &Step,
        scope: &Scope,
        detail: Detail,
        only: Option<Restriction>,
        most_outcomes: usize,
        budget: &Budget,
    ) -> Result<NamedRows> {
        let tried = match (only, step.actions.ids()?) {
            (Some(only), _) => Tried::Picked(only),
            (None, ids) if ids.len() > MOST_KEPT => Tried::Counted(ids.len()),
            (None, ids) => Tried::Listed(ids.map(|id| (id, step.actions.get(id))).collect()),
        };
        let explorer = Explorer::new(step, detail, tried, budget);
        let mut found = explorer.seeds(scope)?;
        let mut is_counted = scope.all || only.is_some();
        while found.rows().state_count() < found.states.len() && found.rows().outcome_count() <= most_outcomes {
            for batch in explorer.next_batches(found.rows(), &found.states) {
                found.append(batch).map_err(|error| found.how_far(error))?;
            }
            let (done, known) = (found.rows().state_count(), found.states.len());
            budget.progress(|| format!("exploring: {done} of the {known} states found so far"));
            // A long exploration may never fit in memory. Counting the states on diagrams finds that out early.
            if found.rows().outcome_count() > LONG_RUN && !std::mem::replace(&mut is_counted, true) {
                scope.count(step, budget).map_or(Ok(()), |count| explorer.check_size(count - known as f64, count))?;
            }
        }
        let rows = found.finish();
        budget.statistic("rows", rows.row_count());
        budget.statistic("row outcomes", rows.outcome_count());
        budget.statistic("row shapes", rows.shapes.len());
        Ok(rows)
    }

    /// The row of one action in each of the states `from`, but for the terminal ones, and the states that those rows
    /// lead to. The two are numbered apart. Gives nothing once the rows so far are too long.
    pub(super) fn layer(
        step: &Step,
        from: &StateTable,
        action: &[u32],
        is_too_long: impl Fn(&Rows) -> bool,
        budget: &Budget,
    ) -> Result<Option<(Rows, StateTable)>> {
        let explorer =
            Explorer::new(step, Detail::default(), Tried::Listed(vec![(ActionId(0), action.to_vec())]), budget);
        let mut found = explorer.seeds(&Scope::default())?;
        while found.rows().state_count() < from.len() {
            for batch in explorer.next_batches(found.rows(), from) {
                found.append(batch).map_err(|error| found.how_far(error))?;
            }
            if is_too_long(found.rows()) {
                return Ok(None);
            }
        }
        let NamedRows { states, rows } = found.finish();
        Ok(Some((rows, states)))
    }
}

/// The states and the rows found so far.
struct Found<'a> {
    states: StateTable,
    builder: RowsBuilder,
    numbering: LabelNumbering<'a>,
    shared: SharedShapes,
}

impl Found<'_> {
    fn rows(&self) -> &Rows {
        self.builder.rows()
    }

    fn finish(self) -> NamedRows {
        let rows = Rows { labels: Arc::new(self.numbering.labels), ..self.builder.finish() };
        NamedRows { states: self.states, rows }
    }

    fn how_far(&self, error: Error) -> Error {
        if error.kind() != crate::ErrorKind::Limit {
            return error;
        }
        let (explored, found, outcomes) = (self.rows().state_count(), self.states.len(), self.rows().outcome_count());
        error.note(format!("{explored} of the {found} states found so far were explored, with {outcomes} outcomes"))
    }

    fn append(&mut self, expanded: Result<Expanded>) -> Result<()> {
        let (batch, counts) = expanded?;
        let Found { states, builder, numbering, shared } = self;
        builder.add_rounding(batch.rounding);
        let mut signatures = batch.shared.iter().zip(batch.signatures.lists.iter()).peekable();
        // The position of each of the batch's shapes, and its number of outcomes.
        let number = |(local, (shape, _)): (u32, (Shape, _))| {
            let signature = signatures.next_if(|&(&position, _)| position == local);
            let number = signature.map(|(_, signature)| shared.signatures.number(signature) as usize);
            let outcomes = shape.rewards.len();
            let position = number.and_then(|number| shared.shapes.get(number).copied()).unwrap_or_else(|| {
                let position = builder.push_shape(numbering.relabel(shape, &batch.labels));
                shared.shapes.extend(number.map(|_| position));
                position
            });
            (position, outcomes)
        };
        let shapes: Vec<(usize, usize)> = (0..).zip(batch.shapes).map(number).collect();
        let (mut headers, mut next, words) = (batch.rows.iter(), &batch.next[..], states.words());
        for count in counts {
            for header in headers.by_ref().take(count as usize) {
                let (shape, outcomes) = shapes[header.shape as usize];
                let (own, later) = next.split_at(outcomes * words);
                let own = own.chunks_exact(words).map(|packed| states.insert_packed(packed));
                builder.push_row(header.action, header.reward, shape, own)?;
                next = later;
            }
            builder.end_state();
        }
        Ok(())
    }
}

/// The shapes that rows can share, by their signatures.
#[derive(Default)]
struct SharedShapes {
    signatures: Distinct<u64>,
    shapes: Vec<usize>,
}

impl<'a> Explorer<'a> {
    fn new(step: &'a Step, detail: Detail, tried: Tried<'a>, budget: &'a Budget) -> Explorer<'a> {
        Explorer { step, tried, setup: Arc::new(ExpanderSetup::new(step, detail)), workers: Pool::default(), budget }
    }

    /// Expands some of the states in a queue that have no rows yet.
    fn next_batches(&self, rows: &Rows, queue: &StateTable) -> Vec<Result<Expanded>> {
        let new_worker = || Worker {
            expander: Expander::new(self.setup.clone()),
            state_atoms: self.step.state_atoms.evaluator.clone(),
        };
        let done = rows.state_count();
        let size = (BATCH_OUTCOMES * done / rows.outcome_count().max(done).max(1)).max(1);
        let end = queue.len().min(done + size * MOST_BATCHES.min(done + 2));
        let expand = |first: usize| {
            self.workers.lend(new_worker, |worker| self.expand(worker, queue, first..end.min(first + size)))
        };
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

    /// The states to start from.
    fn seeds(&self, scope: &Scope) -> Result<Found<'_>> {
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
        let violations = self.step.program.process.norms.iter().map(|norm| norm.violation).collect();
        let mut builder = RowsBuilder::new(self.step.actions.space.size() as usize, violations);
        if let Some(start) = &scope.start {
            let next = start.next.iter().map(|&state| states.insert_packed(start.states.packed(state))).collect();
            builder.set_start(start.shape.clone(), next);
        }
        Ok(Found {
            states,
            builder,
            numbering: LabelNumbering::new(&self.setup.layout),
            shared: SharedShapes::default(),
        })
    }

    /// The rows of some states, and how many each has.
    fn expand(&self, worker: &mut Worker, states: &StateTable, range: Range<usize>) -> Result<Expanded> {
        let (mut batch, mut counts, mut state) = (Batch::default(), Vec::with_capacity(range.len()), Vec::new());
        let terminal = self.step.program.process.terminal;
        self.budget.check()?;
        for packed in range.map(|id| states.packed(StateId::new(id))) {
            state.clear();
            state.extend(states.fields.iter().map(|field| field.get(packed)));
            if terminal.is_some_and(|it| worker.state_atoms.evaluate(&state, |_| 0).unwrap_or_default().contains(&it)) {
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
