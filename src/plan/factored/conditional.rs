//! The nodes and interval choices of a step in one form, with hidden variables summed out where that is cheap.
//!
//! A hidden variable that stays costs an axis and a contraction in every sweep. One that the state and the action
//! determine is copied into all its readers. A random one is summed out only into a sole reader, since two readers
//! would lose their correlation: `P(h|x)` and `P(y|h)` become `P(y|x) = Σ_h P(h|x) P(y|h)`.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::axes::{Axis, Domains};
use super::network::{ActionTables, ContextTable};
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::model::{Action, AmbiguitySet, CausalNode, Commitment, Flag, IntervalVariable, Step, Vertex, sum_by_key};

pub type Interner<T> = IndexSet<T, FxBuildHasher>;

pub fn intern<T: std::hash::Hash + Eq>(interner: &mut Interner<T>, value: T) -> u32 {
    interner.insert_full(value).0 as u32
}

/// A distribution over sets of values of some variables, for each context and each vertex that nature can pick.
#[derive(Clone)]
pub struct Conditional {
    pub inputs: Vec<Axis>,
    pub outputs: Vec<Axis>,
    pub tuples: Csr<u32>,
    pub sets: Csr<u32>,
    /// Distinct rows: sets that are not empty, and the bits of their masses.
    rows: Interner<Vec<(u32, u64)>>,
    /// For each vertex, the row of each context.
    vertices: Vec<Vec<u32>>,
    /// The ambiguity sets of a wide interval, whose vertices are not listed: see [`Conditional::of_wide_interval`].
    pub sorted: Vec<Arc<AmbiguitySet>>,
    /// The most roundings in a mass. It is 0 exactly if every mass is 1.
    pub roundings: usize,
}

impl Conditional {
    fn of_node(node: &CausalNode) -> Conditional {
        let mut rows = Interner::default();
        let row = |row: &[(u32, f64)]| {
            let consistent = row.iter().filter(|&&(set, _)| !node.sets[set as usize].is_empty());
            intern(&mut rows, consistent.map(|&(set, mass)| (set, mass.to_bits())).collect())
        };
        let vertices = vec![node.rows.iter().map(row).collect()];
        let CausalNode { inputs, outputs, tuples, sets, .. } = node;
        Conditional {
            inputs: inputs.clone(),
            outputs: outputs.clone(),
            tuples: tuples.clone(),
            sets: sets.clone(),
            rows,
            vertices,
            sorted: Vec::new(),
            roundings: node.is_random().into(),
        }
    }

    /// Under a commitment, nature has only the vertex that it names.
    fn of_interval(interval: &IntervalVariable, outcomes: usize, committed: Option<&Commitment>) -> Conditional {
        let options = interval.sets.iter().zip(&interval.choices).map(|(set, choice)| match committed {
            Some(committed) => {
                Cow::Owned(vec![choice.and_then(|it| committed.get(&it)).cloned().unwrap_or_else(|| set.first())])
            }
            None => Cow::Borrowed(set.vertices().expect("the vertices have been listed")),
        });
        let (options, mut rows) = (options.collect_vec(), Interner::default());
        let mut row = |masses: &Vertex| {
            let possible = (0..).zip(masses).filter(|(_, mass)| **mass > 0.0);
            intern(&mut rows, possible.map(|(set, mass)| (set, mass.to_bits())).collect())
        };
        let count = options.iter().map(|one| one.len()).max().unwrap_or(1);
        let vertices = (0..count).map(|at| options.iter().map(|one| row(padded(one, at))).collect()).collect();
        Conditional { rows, vertices, ..Conditional::without_rows(interval, outcomes) }
    }

    /// In place of its vertices, a wide interval has a point mass on each outcome. Contracting with these gives the
    /// value of each outcome, and the walk sorts them. One more "vertex" tells which ambiguity set applies in a
    /// context: its row has the set `outcomes + i`, which does not exist, and stands for `sorted[i]`.
    fn of_wide_interval(interval: &IntervalVariable, outcomes: usize) -> Conditional {
        let sorted = interval.sets.iter().unique_by(|set| Arc::as_ptr(set)).cloned().collect_vec();
        let rows = (0..(outcomes + sorted.len()) as u32).map(|set| vec![(set, 1.0_f64.to_bits())]).collect();
        let mut vertices = (0..outcomes as u32).map(|outcome| vec![outcome; interval.sets.len()]).collect_vec();
        let mut numbers = Interner::default();
        vertices
            .push(interval.sets.iter().map(|set| outcomes as u32 + intern(&mut numbers, Arc::as_ptr(set))).collect());
        Conditional { rows, vertices, sorted, ..Conditional::without_rows(interval, outcomes) }
    }

    fn without_rows(interval: &IntervalVariable, outcomes: usize) -> Conditional {
        let singletons = Csr::group(outcomes, (0..outcomes as u32).map(|outcome| (outcome, outcome)));
        Conditional {
            inputs: interval.inputs.clone(),
            outputs: vec![interval.variable],
            tuples: singletons.clone(),
            sets: singletons,
            rows: Interner::default(),
            vertices: Vec::new(),
            sorted: Vec::new(),
            roundings: interval.sets.iter().map(|set| set.roundings()).max().unwrap_or(1),
        }
    }

    /// This conditional with one more output, which is 1 where a flag of one of its outputs holds.
    pub fn with_flag(&self, flag: &Flag, axis: Axis) -> Conditional {
        let at = self.outputs.iter().position(|&output| output == flag.variable).expect("the flag is of an output");
        let mut tuples = Csr::default();
        for tuple in self.tuples.iter() {
            tuples.push(tuple.iter().copied().chain([flag.holds(tuple[at]).into()]));
        }
        Conditional { outputs: [&self.outputs[..], &[axis]].concat(), tuples, ..self.clone() }
    }

    /// Each distinct row, as sets and their masses.
    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = (u32, f64)>> {
        (0..self.rows.len() as u32).map(|row| self.row(row))
    }

    fn row(&self, row: u32) -> impl Iterator<Item = (u32, f64)> + Clone {
        self.rows[row as usize].iter().map(|&(set, bits)| (set, f64::from_bits(bits)))
    }

    pub fn is_set_valued(&self) -> bool {
        self.sets.iter().any(|set| set.len() > 1)
    }

    /// The inputs that this conditional has once it has absorbed `producers`.
    fn inputs_with(&self, producers: &[&Conditional]) -> Vec<Axis> {
        let own = self.inputs.iter().filter(|input| producers.iter().all(|one| !one.outputs.contains(input)));
        own.chain(producers.iter().flat_map(|producer| &producer.inputs)).copied().sorted().dedup().collect()
    }

    /// Sums out the outputs of `producers`, none of which reads another.
    fn absorb(&mut self, producers: &[&Conditional], domains: &Domains) {
        let (inputs, strides) = (self.inputs_with(producers), domains.strides(&self.inputs));
        let own = domains.offsets(&inputs, &strides);
        let contexts =
            producers.iter().map(|one| domains.offsets(&inputs, &domains.strides(&one.inputs))).collect_vec();
        let shifts = producers.iter().map(|producer| producer.offsets_of_sets(&strides)).collect_vec();
        let counts = producers.iter().map(|producer| 0..producer.vertices.len());
        let (mut rows, mut vertices) = (Interner::default(), Vec::new());
        let (mut draws, mut earlier, mut masses) = (Vec::new(), Vec::new(), Vec::new());
        for (vertex, picks) in self.vertices.iter().cartesian_product(counts.multi_cartesian_product()) {
            let mut row = |(context, &offset): (usize, &u32)| {
                draws.clear();
                draws.push((offset, 1.0));
                for (at, producer) in producers.iter().enumerate() {
                    let row = producer.row(producer.vertices[picks[at]][contexts[at][context] as usize]);
                    std::mem::swap(&mut draws, &mut earlier);
                    let joint = earlier.drain(..).cartesian_product(row);
                    draws.extend(joint.map(|((offset, p), (set, q))| (offset + shifts[at][set as usize], p * q)));
                }
                masses.clear();
                for &(offset, p) in &draws {
                    masses.extend(self.row(vertex[offset as usize]).map(|(set, q)| (set, p * q)));
                }
                intern(&mut rows, sum_by_key(&mut masses).map(|(set, mass)| (set, mass.to_bits())).collect())
            };
            vertices.push(own.iter().enumerate().map(&mut row).collect());
        }
        (self.inputs, self.rows, self.vertices) = (inputs, rows, vertices);
        // Each random producer brings its own roundings and a product, and then the sum rounds once.
        let random = producers.iter().filter(|producer| producer.roundings > 0);
        self.roundings += random.map(|producer| producer.roundings + 1).reduce(|a, b| a + b).map_or(0, |sum| sum + 1);
    }

    /// Where the one member of each set lies under `strides`.
    fn offsets_of_sets(&self, strides: &[(Axis, usize)]) -> Vec<u32> {
        let offset = |&tuple: &u32| super::axes::offset(strides, &self.outputs, &self.tuples[tuple as usize]);
        self.sets.iter().map(|set| set.first().map_or(0, offset)).collect()
    }

    /// Sorts the joint actions into classes, each with a table over the inputs that matter to it.
    pub fn tables(&self, step: &Step, domains: &Domains, actions: &[Action]) -> Arc<ActionTables> {
        let (fluents, controls) = (step.states.variables.len(), &step.actions.space.variables);
        let (acting, inputs): (Vec<Axis>, Vec<Axis>) =
            self.inputs.iter().sorted().partition(|input| controls.contains(input));
        let strides = domains.strides(&self.inputs);
        let offsets = domains.offsets(&inputs, &strides);
        let hidden = domains.len(&inputs[inputs.partition_point(|input| input.index() < fluents)..]);
        let (mut slices, starts) = (Interner::default(), domains.offsets(&acting, &strides));
        let slice = |start: u32| -> Vec<Vec<u32>> {
            self.vertices
                .iter()
                .map(|rows| offsets.iter().map(|offset| rows[(start + offset) as usize]).collect())
                .collect()
        };
        let class_of = starts.into_iter().map(|start| intern(&mut slices, slice(start))).collect_vec();
        let class = |action: &Action| class_of[step.context(&acting, |input| action[input.index() - fluents])];
        let classes = if slices.len() == 1 { Vec::new() } else { actions.iter().map(class).collect() };
        let table = |vertices| without_irrelevant_inputs(inputs.clone(), distinct_vertices(vertices, hidden), domains);
        Arc::new(ActionTables { classes, tables: slices.into_iter().map(table).collect() })
    }
}

/// The item at a position, or else the last.
fn padded<T>(items: &[T], at: usize) -> &T {
    &items[at.min(items.len() - 1)]
}

/// Drops repeated vertices in each state, which covers `hidden` consecutive contexts.
fn distinct_vertices(vertices: Vec<Vec<u32>>, hidden: usize) -> Vec<Vec<u32>> {
    if vertices.len() == 1 {
        return vertices;
    }
    let distinct = |start: usize| vertices.iter().map(|rows| &rows[start..start + hidden]).unique().collect_vec();
    let states = (0..vertices[0].len()).step_by(hidden).map(distinct).collect_vec();
    let count = states.iter().map(Vec::len).max().unwrap_or(1);
    (0..count).map(|at| states.iter().flat_map(|options| *padded(options, at)).copied().collect()).collect()
}

fn without_irrelevant_inputs(mut inputs: Vec<Axis>, mut vertices: Vec<Vec<u32>>, domains: &Domains) -> ContextTable {
    for at in (0..inputs.len()).rev() {
        let (inner, outer) = (domains.len(&inputs[at + 1..]), domains.len(&inputs[at..]));
        if vertices.iter().all(|rows| rows.chunks(outer).all(|block| block.chunks(inner).all_equal())) {
            inputs.remove(at);
            for rows in &mut vertices {
                *rows = rows.chunks(outer).flat_map(|block| &block[..inner]).copied().collect();
            }
        }
    }
    ContextTable { inputs, vertices }
}

/// The widest of the wide intervals, which needs no vertices.
pub fn widest_interval(step: &Step) -> Option<Axis> {
    let wide = step.intervals.iter().filter(|interval| interval.sets.iter().any(|set| set.is_wide()));
    wide.map(|interval| interval.variable).max_by_key(|&variable| step.variables[variable].domain)
}

/// The conditionals of a step in topological order. No absorption makes one of more than `limit` rows.
/// Without a commitment, it must be possible to list the vertices of all intervals but the widest.
pub fn conditionals(step: &Step, domains: &Domains, limit: f64, committed: Option<&Commitment>) -> Vec<Conditional> {
    // A constraint only decides which actions are available.
    let nodes = step.nodes.iter().filter(|node| !node.outputs.is_empty()).map(Conditional::of_node);
    let widest = widest_interval(step).filter(|_| committed.is_none());
    let intervals = step.intervals.iter().map(|it| match widest == Some(it.variable) {
        true => Conditional::of_wide_interval(it, domains[it.variable]),
        false => Conditional::of_interval(it, domains[it.variable], committed),
    });
    let mut conditionals =
        nodes.chain(intervals).sorted_by_key(|conditional| conditional.outputs.iter().min().copied()).collect_vec();

    let (mut producers, mut uses) = (IdVec::filled(None, domains.count()), vec![0; conditionals.len()]);
    for (at, conditional) in conditionals.iter().enumerate() {
        conditional.outputs.iter().for_each(|&output: &Axis| producers[output] = Some(at));
    }
    let producers_of = |conditional: &Conditional| {
        conditional.inputs.iter().filter_map(|&input| producers[input]).unique().collect_vec()
    };
    let reward_terms =
        step.rewards.iter().map(|reward| reward.variable).chain(step.watched.values().map(|one| one.variable));
    let wanted = reward_terms.chain(step.next.iter().copied()).filter_map(|variable| producers[variable]);
    conditionals.iter().flat_map(producers_of).chain(wanted).for_each(|at: usize| uses[at] += 1);

    for at in 0..conditionals.len() {
        let (earlier, [conditional, ..]) = conditionals.split_at_mut(at) else { break };
        let is_free = |&at: &usize| {
            let is_known = earlier[at].outputs.iter().all(|&output| step.variables[output].depends.is_known());
            let is_plain = !earlier[at].is_set_valued() && earlier[at].sorted.is_empty();
            (is_known || uses[at] == 1) && producers_of(&earlier[at]).is_empty() && is_plain
        };
        let mut absorbed = producers_of(conditional).into_iter().filter(is_free).map(|at| &earlier[at]).collect_vec();
        absorbed.sort_by_key(|producer| domains.len(&producer.inputs));
        while !absorbed.is_empty() {
            let vertices: f64 = absorbed.iter().chain([&&*conditional]).map(|one| one.vertices.len() as f64).product();
            if vertices * domains.size(&conditional.inputs_with(&absorbed))
                <= limit.max(conditional.vertices[0].len() as f64)
            {
                conditional.absorb(&absorbed, domains);
                break;
            }
            absorbed.pop();
        }
    }
    conditionals
}
