//! How long the rows of a step are, found without building one.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};

use crate::base::id::IdVec;
use crate::model::{Scope, Step, VarId};

/// The steps of the walk that measures rows.
const WALK: usize = 32;

/// The mean size of a row, along a random walk.
#[derive(Clone, Copy)]
pub struct RowSize {
    /// The ways in which the choices that bear on the next state can fall.
    pub branches: f64,
    /// The next states that the last of those choices alone can give, which are no more than the row has.
    pub successors: f64,
}

impl RowSize {
    pub fn measure(step: &Step, scope: &Scope) -> RowSize {
        if !step.is_tabulated() {
            return RowSize { branches: 1.0, successors: 1.0 };
        }
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
        let mut values: IdVec<VarId, u32> = IdVec::filled(0, step.variables.len());
        let (bearing, mut total) = (bearing(step), RowSize { branches: 0.0, successors: 0.0 });
        let start = scope.start.as_ref().map(|start| start.states.get(start.row().next[0]));
        let mut state = start.unwrap_or_default();
        for _ in 0..WALK {
            let drawn = step.actions.space.variables.iter().chain(step.states.variables.iter().filter(|_| scope.all));
            step.states.variables.iter().zip(state).for_each(|(&variable, value)| values[variable] = value);
            drawn.for_each(|&variable| {
                values[variable] = random.random_range(0..step.variables[variable].domain as u32)
            });
            let size = walk(step, &bearing, &mut values, &mut random);
            total.branches += size.branches / WALK as f64;
            total.successors += size.successors / WALK as f64;
            state = step.next.iter().map(|&variable| values[variable]).collect();
        }
        total
    }
}

/// Whether each variable bears on the next state.
fn bearing(step: &Step) -> IdVec<VarId, bool> {
    let mut bears = IdVec::filled(false, step.variables.len());
    step.next.iter().for_each(|&variable| bears[variable] = true);
    for node in step.nodes.iter().chain(&step.followers).rev() {
        if node.outputs.iter().any(|&output| bears[output]) {
            node.inputs.iter().for_each(|&input| bears[input] = true);
        }
    }
    bears
}

/// Gives every variable a value that it can have, and measures the row on the way.
fn walk(
    step: &Step,
    bearing: &IdVec<VarId, bool>,
    values: &mut IdVec<VarId, u32>,
    random: &mut impl RngExt,
) -> RowSize {
    let mut size = RowSize { branches: 1.0, successors: 1.0 };
    let mut intervals = step.intervals.iter().sorted_by_key(|interval| interval.variable).peekable();
    for node in step.nodes.iter().chain(&step.followers).map(Some).chain([None]) {
        let due = |variable: VarId| node.is_none_or(|node| node.inputs.iter().any(|&input| input >= variable));
        while let Some(interval) = intervals.next_if(|interval| due(interval.variable)) {
            let polytope = &interval.polytopes[step.context(&interval.inputs, |input| values[input])];
            let possible = polytope.high.iter().positions(|&mass| mass > 0.0).collect_vec();
            size.branches *= if bearing[interval.variable] { possible.len() as f64 } else { 1.0 };
            values[interval.variable] = possible[random.random_range(0..possible.len())] as u32;
        }
        let Some(node) = node else { break };
        let row = &node.rows[step.context(&node.inputs, |input| values[input])];
        let tuples = row
            .iter()
            .flat_map(|&(set, _)| &node.sets[set as usize])
            .map(|&tuple| &node.tuples[tuple as usize])
            .collect_vec();
        let distinct = |kept: &dyn Fn(&VarId) -> bool| {
            let project = |tuple: &&[u32]| node.outputs.iter().positions(kept).map(|at| tuple[at]).collect_vec();
            tuples.iter().map(project).unique().count().max(1) as f64
        };
        size.branches *= distinct(&|&output| bearing[output]);
        size.successors *= distinct(&|output| step.next.contains(output));
        if !tuples.is_empty() {
            let tuple = tuples[random.random_range(0..tuples.len())];
            node.outputs.iter().zip(tuple).for_each(|(&output, &value)| values[output] = value);
        }
    }
    size
}
