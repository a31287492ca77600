//! Finding the states in scope and their rows, breadth first.
//!
//! Threads expand slices of the queue into batches. One thread then numbers the new states in the order
//! of the batches, so the result does not depend on the number of threads.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::draft::Labeller;
use super::expander::{Batch, Expander, Plan};
use super::rows::{Header, Restriction, Rows, Scope};
use super::space::{Action, ActionId};
use super::states::{StateId, StateTable};
use super::step::Step;
use super::transition::Detail;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::compile::forward::{Distinct, Evaluator, advance};

/// The outcomes that one batch aims at.
const BATCH_OUTCOMES: usize = 2048;
/// The most batches between two numberings.
const MOST_BATCHES: usize = 64;
/// The most states, rows or outcomes that an index holds.
const MOST_INDEXED: usize = u32::MAX as usize - 1;
/// The least bytes that a state and a row take.
const BYTES: (f64, f64) = (16.0, 24.0);

struct Worker<'a> {
    expander: Expander<'a>,
    settler: Evaluator,
}

struct Explorer<'a> {
    step: &'a Step,
    only: Option<Restriction<'a>>,
    /// Every joint action, unless `only` picks some.
    actions: Vec<Action>,
    budget: &'a Budget,
}

impl Rows {
    pub(super) fn explore(
        step: &Step,
        scope: &Scope,
        detail: Detail,
        only: Option<Restriction>,
        budget: &Budget,
    ) -> Result<Rows> {
        let plan = Arc::new(Plan::new(step, detail));
        let ids = step.actions.ids()?.filter(|_| only.is_none());
        let explorer = Explorer { step, only, actions: ids.map(|id| step.actions.get(id)).collect(), budget };
        let mut rows = explorer.seeds(scope)?;
        let (mut labeller, mut shared) = (Labeller::new(&plan.layout), Shared::default());
        let idle = Mutex::new(Vec::new());
        let idle = || idle.lock().expect("a worker is taken or put back without panicking");
        let worker = || Worker { expander: Expander::new(plan.clone()), settler: step.settler() };
        while rows.first_row.len() <= rows.states.len() {
            let done = rows.first_row.len() - 1;
            let size = (BATCH_OUTCOMES * done / rows.next.len().max(done).max(1)).max(1);
            let end = rows.states.len().min(done + size * MOST_BATCHES.min(done + 2));
            let expand = |first: usize| {
                let mut worker = { idle().pop() }.unwrap_or_else(worker);
                let batch = explorer.expand(&mut worker, &rows.states, first..end.min(first + size));
                idle().push(worker);
                batch
            };
            let batches: Vec<_> = (done..end).into_par_iter().step_by(size).map(expand).collect();
            for batch in batches {
                let (batch, counts) = batch.map_err(|error| rows.how_far(error))?;
                rows.append(batch, &counts, &mut shared, &mut labeller)?;
            }
            budget.progress(|| format!("exploring: {end} of the {} states found so far", rows.states.len()));
        }
        rows.labels = labeller.labels;
        budget.statistic("rows", rows.row_count());
        budget.statistic("row outcomes", rows.outcome_count());
        budget.statistic("row shapes", rows.shapes.len());
        Ok(rows)
    }

    fn how_far(&self, error: Error) -> Error {
        if error.kind() != crate::ErrorKind::Limit {
            return error;
        }
        let (explored, found, outcomes) = (self.first_row.len() - 1, self.states.len(), self.next.len());
        error.note(format!("{explored} of the {found} states found so far were explored, with {outcomes} outcomes"))
    }

    /// Adds a batch, which has so many rows for each of its states.
    fn append(&mut self, batch: Batch, counts: &[u32], shared: &mut Shared, labeller: &mut Labeller) -> Result<()> {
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

impl Explorer<'_> {
    /// Rows that know the states to start from, and have explored none.
    fn seeds(&self, scope: &Scope) -> Result<Rows> {
        let space = &self.step.states;
        let mut states = StateTable::new(space);
        if scope.all {
            let domains: Vec<usize> =
                space.domains().enumerate().map(|(axis, all)| if space.is_memory(axis) { 1 } else { all }).collect();
            let count: f64 = domains.iter().map(|&domain| domain as f64).product();
            let bytes = count * (BYTES.0 + BYTES.1 * self.actions.len().max(1) as f64);
            let too_many =
                Error::limit(format!("this process has {count:.3e} states, and the limit is {MOST_INDEXED}"));
            let fits = if count > MOST_INDEXED as f64 {
                Err(too_many)
            } else {
                self.budget.reserve(bytes, || format!("the rows of {count} states"))
            };
            fits.map_err(|error| {
                error
                    .help("with `initially` or --state, only the states that can be reached are listed")
                    .help("fluents of which exactly one holds can be one `multivalued` fluent")
            })?;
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
    fn expand(&self, worker: &mut Worker, states: &StateTable, range: Range<usize>) -> Result<(Batch, Vec<u32>)> {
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
            worker.expander.enter(&state);
            let before = batch.rows.len();
            let picked = self.only.map_or(Ok(Vec::new()), |only| only(&state))?;
            for &id in &picked {
                worker.expander.expand(id, &self.step.actions.get(id), &mut batch, self.budget)?;
            }
            for (id, action) in self.actions.iter().enumerate() {
                worker.expander.expand(ActionId::new(id), action, &mut batch, self.budget)?;
                if id % 1024 == 1023 {
                    self.budget.check()?;
                }
            }
            if batch.rows.len() == before {
                return Err(self.step.stuck(&state, picked.first().copied(), self.budget));
            }
            counts.push((batch.rows.len() - before) as u32);
        }
        Ok((batch, counts))
    }
}
