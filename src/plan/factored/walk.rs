//! Runs a schedule, depth first, and hands the blocks of results to a sink.
//!
//! Nature picks a vertex of every interval choice for each state, before anything is drawn. A minimum over the
//! vertices, entry by entry, would let it see the random variables that are still axes of the tensor. That is harmless
//! when, in each state, one vertex is worst whatever their values, as it is for monotone values. Where that fails, the
//! walk goes on with each vertex in turn, and the least of the final results is the answer.
//!
//! Let `a` have a probability in [0.2, 0.6], let `b` be a fair coin that is still an axis, and let the value be 1
//! exactly when `a = b`. The vertices give (0.8, 0.2) and (0.4, 0.6) over `b`. Their minimum (0.4, 0.2) averages to 0.3,
//! which no vertex attains: going on with each gives 0.5.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::kernel::{self, excess};
use super::network::TensorNetwork;
use super::schedule::{Continuation, LoopNest, PlacedFactor, ResultBlock, TensorOperation, Tuning, schedule};
use super::tree::ContractionTree;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::pool::Pool;
use crate::model::{AmbiguitySet, Extreme};

/// The entries that are computed between two checks of the budget.
const CHECK_EVERY: usize = 1 << 20;
/// A walk is cut into about this many tasks for each thread.
const TASKS: f64 = 8.0;

/// Receives, for the actions of a leaf, the result in each state `base + leaf.states[i]`.
pub type Sink<'a, 'b> = &'b mut dyn FnMut(&'a ResultBlock, usize, &[f64]);
pub type Task<'a, 'b> = &'b mut dyn FnMut(Sink<'a, '_>) -> Result<()>;
/// Runs a task with a sink of its own.
pub type Spawner<'a, 'b> = &'b (dyn Fn(Task<'a, '_>) -> Result<()> + Sync);

/// A network that is ready to be contracted, many times.
pub struct Contractor {
    root: LoopNest,
    axes: usize,
    grain: f64,
    spare_buffers: Pool<Buffers>,
}

/// The options of one walk.
pub struct WalkOptions<'a> {
    pub budget: &'a Budget,
    /// How much too low each factor with vertices may make the result, to save a search.
    pub tolerance: f64,
    /// Whether some factor may have made use of that.
    pub tolerated: AtomicBool,
}

impl<'a> WalkOptions<'a> {
    pub fn new(budget: &'a Budget, tolerance: f64) -> WalkOptions<'a> {
        WalkOptions { budget, tolerance, tolerated: false.into() }
    }
}

impl Contractor {
    pub fn new(network: &TensorNetwork, tuning: Tuning, budget: &Budget) -> Result<Contractor> {
        let tree = ContractionTree::new(network);
        budget.reserve(tree.bytes(), || "the tables of a factored backup".into())?;
        if tree.largest >= super::MOST_ENTRIES {
            return Err(Error::limit("a table of the factored backup would have more than 2^32 entries"));
        }
        let root = schedule(network, &tree, tuning);
        Ok(Contractor { root, axes: network.domains.count(), grain: tuning.grain, spare_buffers: Pool::default() })
    }

    /// Contracts `input` on this thread. Blocks come in a fixed order.
    pub fn run<'a>(&'a self, input: &[f64], options: &WalkOptions, sink: Sink<'a, '_>) -> Result<()> {
        self.walk(options, None, &vec![0; self.axes], sink, |walker| walker.stage(&self.root, input, 0))
    }

    /// Contracts `input` on several threads, if the work is large enough.
    pub fn run_in_parallel<'a>(&'a self, input: &[f64], options: &WalkOptions, spawner: Spawner<'a, '_>) -> Result<()> {
        let fixed = vec![0; self.axes];
        spawner(&mut |sink| {
            self.walk(options, Some(spawner), &fixed, sink, |walker| walker.stage(&self.root, input, 0))
        })
    }

    fn walk<'a, 'b>(
        &'a self,
        options: &'b WalkOptions<'b>,
        spawner: Option<Spawner<'a, 'b>>,
        fixed: &[usize],
        sink: Sink<'a, 'b>,
        job: impl FnOnce(&mut Walker<'a, 'b>) -> Result<()>,
    ) -> Result<()> {
        let (buffers, fixed) = (self.spare_buffers.take().unwrap_or_default(), fixed.to_vec());
        let mut walker =
            Walker { contractor: self, options, spawner, sink, buffers, fixed, search: None, unchecked: 0 };
        let result = job(&mut walker);
        options.budget.count_work(walker.unchecked);
        self.spare_buffers.put_back(walker.buffers);
        result.and_then(|()| options.budget.check())
    }
}

struct Walker<'a, 'b> {
    contractor: &'a Contractor,
    options: &'b WalkOptions<'b>,
    spawner: Option<Spawner<'a, 'b>>,
    sink: Sink<'a, 'b>,
    buffers: Buffers,
    /// The value of each axis that is fixed.
    fixed: Vec<usize>,
    search: Option<VertexSearch<'a>>,
    unchecked: usize,
}

/// The least results so far, below a choice whose vertices are tried in turn. Each meets the leaves in the same order.
#[derive(Default)]
struct VertexSearch<'a> {
    leaves: Vec<(&'a ResultBlock, usize)>,
    minima: Vec<f64>,
    /// Where the next leaf's results lie in `minima`.
    cursor: usize,
}

impl<'a> Walker<'a, '_> {
    /// `base` is the state that has the fixed values, and 0 in the other fluents.
    fn stage(&mut self, stage: &'a LoopNest, input: &[f64], base: usize) -> Result<()> {
        let mut latest: Option<Buffer> = None;
        for operation in &stage.operations {
            let tensor = latest.as_deref().unwrap_or(input);
            let result = match operation {
                TensorOperation::Contract(placed) => self.contract(placed, 0, tensor)?,
                TensorOperation::Arrange(embedding) => {
                    let mut result = self.buffers.take(embedding.len());
                    embedding.gather(&mut result, tensor, |entry, value| *entry = value);
                    result
                }
            };
            self.buffers.extend(latest.replace(result));
        }
        let tensor = latest.as_deref().unwrap_or(input);
        match &stage.then {
            Continuation::Fix { axis, domain, stride, stage: next } => {
                self.each(stage, *domain, &|walker, value| {
                    walker.fixed[axis.index()] = value;
                    walker.stage(next, tensor, base + value * stride)
                })?
            }
            Continuation::Split(parts) => {
                self.each(stage, parts.len(), &|walker, at| walker.stage(&parts[at], tensor, base))?
            }
            Continuation::Choose(placed, next) => self.choose(placed, next, tensor, base)?,
            Continuation::Emit(leaf) => self.emit(leaf, base, tensor),
        }
        self.buffers.extend(latest);
        Ok(())
    }

    fn contract(&mut self, placed: &PlacedFactor, vertex: usize, tensor: &[f64]) -> Result<Buffer> {
        let context: usize = placed.fixed.iter().map(|&(axis, stride)| self.fixed[axis.index()] * stride).sum();
        let mut result = self.buffers.take(placed.contraction.len());
        placed.contraction.apply(tensor, vertex * placed.contexts + context, &mut result);
        self.unchecked += result.len();
        if self.unchecked > CHECK_EVERY {
            self.options.budget.count_work(std::mem::take(&mut self.unchecked));
            self.options.budget.check()?;
        }
        Ok(result)
    }

    /// Runs the `count` jobs with which a stage ends.
    fn each(
        &mut self,
        stage: &LoopNest,
        count: usize,
        job: &(dyn Fn(&mut Walker<'a, '_>, usize) -> Result<()> + Sync),
    ) -> Result<()> {
        let (contractor, options) = (self.contractor, self.options);
        let is_large = || {
            stage.work > contractor.grain && {
                let threads = rayon::current_num_threads() as f64;
                threads > 1.0 && stage.work * threads * TASKS > contractor.root.work
            }
        };
        let Some(spawner) = self.spawner.filter(|_| self.search.is_none() && is_large()) else {
            return (0..count).try_for_each(|at| job(self, at));
        };
        let fixed = &self.fixed;
        (0..count).into_par_iter().try_for_each(|at| {
            spawner(&mut |sink| contractor.walk(options, Some(spawner), fixed, sink, |walker| job(walker, at)))
        })
    }

    fn choose(&mut self, placed: &PlacedFactor, next: &'a LoopNest, tensor: &[f64], base: usize) -> Result<()> {
        let results = (0..placed.vertices).map(|vertex| self.contract(placed, vertex, tensor));
        let results: Vec<Buffer> = results.collect::<Result<_>>()?;
        if !placed.sorted.is_empty() {
            let mut least = self.buffers.take(results[0].len());
            minimise_by_sorting(&placed.sorted, &results, &mut least);
            self.stage(next, &least, base)?;
            self.buffers.extend([least]);
        } else if let Some(worst) = results.iter().find(|a| results.iter().all(|b| kernel::stays_within(a, b, 0.0))) {
            self.stage(next, worst, base)?;
        } else {
            let mut minima = self.buffers.take(results[0].len());
            minima.copy_from_slice(&results[0]);
            results[1..].iter().for_each(|result| kernel::lower(&mut minima, result));
            if can_commit(placed, &results, &minima, self.options.tolerance) {
                self.options.tolerated.store(true, Relaxed);
                self.stage(next, &minima, base)?;
            } else {
                self.try_each(&results, next, base)?;
            }
            self.buffers.extend([minima]);
        }
        self.buffers.extend(results);
        Ok(())
    }

    fn try_each(&mut self, tensors: &[Buffer], next: &'a LoopNest, base: usize) -> Result<()> {
        let outermost = self.search.is_none();
        let cursor = self.search.get_or_insert_default().cursor;
        for tensor in tensors {
            self.search.get_or_insert_default().cursor = cursor;
            self.stage(next, tensor, base)?;
        }
        if let Some(search) = self.search.take_if(|_| outermost) {
            let mut minima = &search.minima[..];
            for (leaf, base) in search.leaves {
                (self.sink)(leaf, base, &minima[..leaf.states.len()]);
                minima = &minima[leaf.states.len()..];
            }
        }
        Ok(())
    }

    fn emit(&mut self, leaf: &'a ResultBlock, base: usize, results: &[f64]) {
        let Some(search) = &mut self.search else { return (self.sink)(leaf, base, results) };
        if search.cursor == search.minima.len() {
            search.leaves.push((leaf, base));
            search.minima.extend_from_slice(results);
        } else {
            kernel::lower(&mut search.minima[search.cursor..], results);
        }
        search.cursor += results.len();
    }
}

/// Gives each entry its least expectation over a wide interval. `results` has the entries under each outcome, and
/// last the position of each entry's set.
fn minimise_by_sorting(sets: &[Arc<AmbiguitySet>], results: &[Buffer], least: &mut [f64]) {
    let Some((positions, outcomes)) = results.split_last() else { return };
    let mut values = vec![0.0; outcomes.len()];
    for (entry, least) in least.iter_mut().enumerate() {
        values.iter_mut().zip(outcomes).for_each(|(value, outcome)| *value = outcome[entry]);
        *least = sets[positions[entry] as usize].expect(Extreme::Min, &values);
    }
}

/// Whether nature has, in each state, one vertex that stays within `tolerance` of `minima` whatever is drawn later.
fn can_commit(placed: &PlacedFactor, results: &[Buffer], minima: &[f64], tolerance: f64) -> bool {
    let serves = |state: usize, result: &[f64]| {
        placed.random.offsets().all(|drawn| excess(result[state + drawn], minima[state + drawn]) <= tolerance)
    };
    placed.random.len() == 1 || placed.states.offsets().all(|state| results.iter().any(|result| serves(state, result)))
}

/// The memory of a tensor. It starts on a cache line, so that no vector load straddles two.
struct Buffer {
    memory: Vec<f64>,
    start: usize,
    len: usize,
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.memory[self.start..][..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.memory[self.start..][..self.len]
    }
}

/// Free buffers, by the logarithm of their size. The one freed last is taken first, as it is still in the cache.
#[derive(Default)]
struct Buffers(Vec<Vec<Buffer>>);

impl Buffers {
    const LINE: usize = 8;

    fn shelf(&mut self, len: usize) -> &mut Vec<Buffer> {
        let size = len.next_power_of_two().ilog2() as usize;
        if self.0.len() <= size {
            self.0.resize_with(size + 1, Vec::new);
        }
        &mut self.0[size]
    }

    fn take(&mut self, len: usize) -> Buffer {
        let memory =
            self.shelf(len).pop().map(|buffer| buffer.memory).filter(|memory| memory.len() >= len + Buffers::LINE);
        let memory = memory.unwrap_or_else(|| vec![0.0; len + Buffers::LINE]);
        let start = memory.as_ptr().align_offset(Buffers::LINE * size_of::<f64>()).min(Buffers::LINE);
        Buffer { memory, start, len }
    }

    fn extend(&mut self, buffers: impl IntoIterator<Item = Buffer>) {
        buffers.into_iter().for_each(|buffer| self.shelf(buffer.len).push(buffer));
    }
}
