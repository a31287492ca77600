//! Turns a contraction tree into loops over memory.
//!
//! Two rules keep the loops fast. A fluent of the current state becomes an axis only while the tensor fits in the
//! cache; otherwise it is *fixed* to each of its values in turn, so no tensor outgrows the value vector for its sake.
//! And the innermost axes are always ones that a contraction keeps, so that it works on contiguous runs.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::axes::{Axis, Embedding, Strides, offset, stride};
use super::kernel::Contraction;
use super::network::{ContextTable, FactorId, TensorNetwork};
use super::tree::ContractionTree;
use crate::base::double::DoubleDouble;
use crate::model::AmbiguitySet;

/// Sizes that suit the cache and the vector instructions. No result depends on them beyond rounding.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The entries of a tensor that is worked on in the cache.
    pub block: usize,
    /// The entries of a run that is long enough for vector instructions.
    pub lanes: usize,
    /// The operations that are worth handing to another thread.
    pub grain: f64,
    /// The entries of one table of expected rewards.
    pub table: usize,
    /// The rows of a table that absorbs hidden variables.
    pub absorbed: f64,
}

impl Tuning {
    pub const HARDWARE: Tuning = Tuning { block: 1 << 12, lanes: 32, grain: 2e6, table: 1 << 22, absorbed: 65536.0 };
}

/// A sequence of operations on a tensor, and the loop or the branching that follows it.
pub struct LoopNest {
    pub operations: Vec<TensorOperation>,
    pub then: Continuation,
    /// The operations from here down.
    pub work: f64,
}

pub enum TensorOperation {
    Arrange(Arc<Embedding>),
    Contract(Arc<PlacedFactor>),
}

pub enum Continuation {
    /// Goes on once for each value of a fluent, whose stride in the states is given.
    Fix {
        axis: Axis,
        domain: usize,
        stride: usize,
        stage: Box<LoopNest>,
    },
    /// Contracts a factor that has several vertices.
    Choose(Arc<PlacedFactor>, Box<LoopNest>),
    Split(Vec<LoopNest>),
    Emit(ResultBlock),
}

/// A contraction, and how to find its context.
pub struct PlacedFactor {
    pub contraction: Contraction,
    /// The strides, among the contexts, of the inputs that are fixed.
    pub fixed: Strides,
    pub vertices: usize,
    /// The ambiguity sets of a wide interval.
    pub sorted: Vec<Arc<AmbiguitySet>>,
    pub contexts: usize,
    /// With several vertices, an entry of the result lies at the sum of two offsets: one for the axes of the current
    /// state, and one for the others, which are drawn after nature commits.
    pub states: Embedding,
    pub random: Embedding,
}

/// A tensor over the fluents that are not fixed, which holds the result for some actions.
pub struct ResultBlock {
    pub actions: Vec<u32>,
    /// For each entry, what it adds to the state that the fixed fluents give. Equal layouts share this.
    pub states: Arc<[u32]>,
}

pub fn schedule(network: &TensorNetwork, tree: &ContractionTree, tuning: Tuning) -> LoopNest {
    let (embeddings, placed, leaves) = Default::default();
    let mut scheduler = Scheduler { network, tuning, embeddings, placed, leaves };
    let mut layout = TensorLayout { axes: network.source_axes(), fixed: Vec::new() };
    scheduler.sort(&mut layout.axes, &tree.order);
    let in_place = network.domains.strides(&layout.axes).iter().all(|entry| network.source.contains(entry));
    let arrange = (!in_place).then(|| network.domains.embedding(&layout.axes, &network.source));
    let mut stage = scheduler.stage(tree, 0, layout);
    stage.operations.splice(0..0, arrange.map(|arrange| TensorOperation::Arrange(Arc::new(arrange))));
    stage
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct TensorLayout {
    /// The last one varies fastest.
    axes: Vec<Axis>,
    fixed: Vec<Axis>,
}

/// Many actions meet the same operations, which are built once.
struct Scheduler<'a> {
    network: &'a TensorNetwork,
    tuning: Tuning,
    embeddings: FxHashMap<(Vec<Axis>, Vec<Axis>), Arc<Embedding>>,
    placed: FxHashMap<(FactorId, u32, TensorLayout, Vec<Axis>), Arc<PlacedFactor>>,
    leaves: FxHashMap<Vec<Axis>, Arc<[u32]>>,
}

impl Scheduler<'_> {
    /// The stage that carries out a contraction tree, of whose factors `done` are contracted.
    fn stage(&mut self, tree: &ContractionTree, mut done: usize, mut layout: TensorLayout) -> LoopNest {
        let network = self.network;
        let (mut operations, mut work) = (Vec::new(), 0.0);
        let then = loop {
            let upcoming = &tree.order[done..];
            let result = self.next_axes(tree, done, &layout);
            let added = result.iter().find(|&&axis| network.is_state(axis) && !layout.axes.contains(&axis));
            if let Some(&axis) = added.filter(|_| network.domains.size(&result) > self.tuning.block as f64) {
                layout.fixed.push(axis);
                let stage = Box::new(self.stage(tree, done, layout));
                break Continuation::Fix {
                    axis,
                    domain: network.domains[axis],
                    stride: stride(&network.target, axis),
                    stage,
                };
            }
            if upcoming.is_empty() {
                if added.is_some() {
                    operations.extend(self.arrange(&mut layout, result, upcoming));
                }
                let states = self.leaves.entry(layout.axes);
                let states =
                    states.or_insert_with_key(|axes| network.domains.offsets(axes, &network.target).into()).clone();
                work += (states.len() * tree.actions.len()) as f64;
                break Continuation::Emit(ResultBlock { actions: tree.actions.clone(), states });
            }
            if done == tree.shared {
                // The current state's axes are never contracted. With them innermost, no part has to rearrange the tensor.
                if self.has_short_runs(&layout.axes, self.tuning.lanes, |axis| network.is_state(axis)) {
                    operations.extend(self.arrange(&mut layout, result, upcoming));
                }
                break Continuation::Split(tree.parts.iter().map(|part| self.stage(part, 0, layout.clone())).collect());
            }
            let factor = &network.factors[upcoming[0]];
            if self.has_short_runs(&layout.axes, 8.min(self.tuning.lanes), |axis| !factor.outputs.contains(&axis)) {
                let axes = layout.axes.clone();
                operations.extend(self.arrange(&mut layout, axes, upcoming));
            }
            let placed = self.contract(&mut layout, result, upcoming, tree.actions[0]);
            work += placed.contraction.len() as f64 * factor.effort();
            done += 1;
            if placed.vertices > 1 {
                break Continuation::Choose(placed, Box::new(self.stage(tree, done, layout)));
            }
            operations.push(TensorOperation::Contract(placed));
        };
        LoopNest { operations, work: work + then.work(), then }
    }

    /// The axes that the tensor has after its next step, in no particular order.
    fn next_axes(&self, tree: &ContractionTree, done: usize, layout: &TensorLayout) -> Vec<Axis> {
        let mut axes = match tree.order.get(done) {
            None => self.network.target.iter().map(|&(axis, _)| axis).collect(),
            Some(_) if done == tree.shared => layout.axes.clone(),
            Some(&factor) => {
                let factor = &self.network.factors[factor];
                factor.contracted(&layout.axes, &factor.tables.of(tree.actions[0]).inputs)
            }
        };
        axes.retain(|axis| !layout.fixed.contains(axis));
        axes
    }

    /// Whether the innermost axes that are `kept` make short runs, though those that are kept have `enough` entries.
    fn has_short_runs(&self, axes: &[Axis], enough: usize, kept: impl Fn(Axis) -> bool) -> bool {
        let inner = self.network.domains.size(axes.iter().rev().take_while(|&&axis| kept(axis)));
        let all = self.network.domains.size(axes.iter().filter(|&&axis| kept(axis)));
        inner < self.tuning.lanes as f64 && all >= (enough as f64).max(2.0 * inner)
    }

    /// Puts axes in the order in which they will be contracted. The current state's follow, and last among them
    /// those that no upcoming factor reads.
    fn sort(&self, axes: &mut [Axis], upcoming: &[FactorId]) {
        let factors = || upcoming.iter().map(|&factor| &self.network.factors[factor]);
        axes.sort_by_cached_key(|axis| {
            let contracted = factors().position(|factor| factor.outputs.contains(axis)).unwrap_or(usize::MAX);
            let read = factors().any(|factor| factor.tables.tables.iter().any(|table| table.inputs.contains(axis)));
            (contracted, !read, *axis)
        });
    }

    /// Lays the tensor out over `axes`, sorted. It is repeated along those that are new.
    fn arrange(
        &mut self,
        layout: &mut TensorLayout,
        mut axes: Vec<Axis>,
        upcoming: &[FactorId],
    ) -> Option<TensorOperation> {
        self.sort(&mut axes, upcoming);
        let (network, before) = (self.network, std::mem::replace(&mut layout.axes, axes.clone()));
        (before != axes).then(|| {
            let build = |(before, axes): &(Vec<Axis>, Vec<Axis>)| {
                Arc::new(network.domains.embedding(axes, &network.domains.strides(before)))
            };
            TensorOperation::Arrange(self.embeddings.entry((before, axes)).or_insert_with_key(build).clone())
        })
    }

    /// Contracts the first upcoming factor into a tensor over `axes`. The innermost axes stay where they are.
    fn contract(
        &mut self,
        layout: &mut TensorLayout,
        mut axes: Vec<Axis>,
        upcoming: &[FactorId],
        action: u32,
    ) -> Arc<PlacedFactor> {
        let (network, factor) = (self.network, &self.network.factors[upcoming[0]]);
        let table = factor.tables.of(action);
        let last_output = layout.axes.iter().rposition(|axis| factor.outputs.contains(axis));
        let kept = &layout.axes[last_output.map_or(0, |at| at + 1)..];
        let pinned = &kept[network.domains.shortest_suffix(kept, self.tuning.lanes)..];
        axes.retain(|axis| !pinned.contains(axis));
        self.sort(&mut axes, &upcoming[1..]);
        axes.extend(pinned);
        // Runs extend over every further axis that both layouts share, as long as one weight serves a whole run.
        let common = kept.iter().rev().zip(axes.iter().rev()).take_while(|(a, b)| a == b && !table.inputs.contains(a));
        let inner = pinned.len().max(common.count());
        let key = (upcoming[0], factor.tables.class(action), layout.clone(), axes.clone());
        let build = || Arc::new(place(network, upcoming[0], table, layout, axes.split_at(axes.len() - inner)));
        let placed = self.placed.entry(key).or_insert_with(build).clone();
        layout.axes = axes;
        placed
    }
}

impl Continuation {
    pub fn work(&self) -> f64 {
        match self {
            Continuation::Fix { domain, stage, .. } => *domain as f64 * stage.work,
            Continuation::Choose(_, stage) => stage.work,
            Continuation::Split(parts) => parts.iter().map(|part| part.work).sum(),
            Continuation::Emit(_) => 0.0,
        }
    }
}

/// Lays a table out for a contraction from `layout` to the axes `outer` and, within the runs, `inner`.
fn place(
    network: &TensorNetwork,
    factor: FactorId,
    table: &ContextTable,
    layout: &TensorLayout,
    (outer, inner): (&[Axis], &[Axis]),
) -> PlacedFactor {
    let factor = &network.factors[factor];
    let (entries, rows) = (network.domains.strides(&layout.axes), network.domains.strides(&table.inputs));
    let outside = table.inputs.iter().copied().filter(|axis| !inner.contains(axis)).collect_vec();
    let (contexts, per_lane) = (network.domains.strides(&outside), outside.len() < table.inputs.len());
    let lane_rows = if per_lane { network.domains.offsets(inner, &rows) } else { vec![0] };
    let outcomes = factor.outcomes.iter().map(|values| offset(&entries, &factor.outputs, values)).collect_vec();

    let (mut starts, mut offsets, mut weights) = (vec![0], Vec::new(), Vec::new());
    for (vertex, context) in table.vertices.iter().cartesian_product(network.domains.offsets(&outside, &rows)) {
        let lanes = || lane_rows.iter().map(|&lane| &factor.rows[vertex[(context + lane) as usize] as usize]);
        let mut terms: Vec<(u32, usize, f64)> = Vec::new();
        for (lane, row) in lanes().enumerate() {
            terms.extend(row.terms.iter().map(|&(outcome, weight)| (outcomes[outcome as usize], lane, weight)));
        }
        terms.sort_by_key(|&(offset, lane, _)| (offset, lane));
        offsets.push(0);
        weights.extend(lanes().map(|row| row.reward));
        // Outcomes that differ only in outputs that the tensor lacks meet at one offset. Those of a minimum never do.
        for same in terms.chunk_by(|a, b| a.0 == b.0) {
            offsets.push(same[0].0);
            let start = weights.len();
            weights.resize(start + lane_rows.len(), 0.0);
            for of_lane in same.chunk_by(|a, b| a.1 == b.1) {
                let weight: DoubleDouble = of_lane.iter().map(|&(.., weight)| DoubleDouble::from(weight)).sum();
                weights[start + of_lane[0].1] = weight.to_f64();
            }
        }
        starts.push(offsets.len() as u32);
    }

    let runs =
        network.domains.offsets(outer, &entries).into_iter().zip(network.domains.offsets(outer, &contexts)).collect();
    let (reduction, lanes) = (factor.reduction, network.domains.len(inner));
    let axes = if table.vertices.len() > 1 { [outer, inner].concat() } else { Vec::new() };
    let (current, random): (Vec<Axis>, Vec<Axis>) = axes.iter().partition(|&&axis| network.is_state(axis));
    let [states, random] =
        [current, random].map(|part| network.domains.embedding(&part, &network.domains.strides(&axes)));
    PlacedFactor {
        contraction: Contraction { reduction, lanes, per_lane, runs, starts, offsets, weights },
        fixed: contexts.into_iter().filter(|(axis, _)| layout.fixed.contains(axis)).collect(),
        vertices: table.vertices.len(),
        sorted: factor.sorted.clone(),
        contexts: network.domains.len(&outside),
        states,
        random,
    }
}
