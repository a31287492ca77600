//! How long the rows of a step are, found without building one.

use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Scope;
use crate::base::id::IdVec;
use crate::model::step::{NodeOrInterval, Step};
use crate::model::tables::VarId;

/// The steps of the walk that measures rows.
const WALK: usize = 32;

/// The mean size of a row, along a random walk.
#[derive(Clone, Copy)]
pub struct RowSize {
    /// The number of joint values of the random variables that the next state depends on.
    pub branches: f64,
    /// A lower bound on the number of next states, which counts only the randomness of the next values' own nodes.
    pub successors: f64,
}

impl RowSize {
    pub fn measure(step: &Step, scope: &Scope) -> RowSize {
        if !step.is_tabulated() {
            return RowSize { branches: 1.0, successors: 1.0 };
        }
        let (mut walk, mut total) = (RandomWalk::new(step), RowSize { branches: 0.0, successors: 0.0 });
        let mut state = scope.start.as_ref().map(|start| start.states.get(start.row().next[0])).unwrap_or_default();
        for _ in 0..WALK {
            step.states.variables.iter().zip(state).for_each(|(&variable, value)| walk.values[variable] = value);
            for &variable in
                step.actions.space.variables.iter().chain(step.states.variables.iter().filter(|_| scope.all))
            {
                walk.values[variable] = walk.random.random_range(0..step.variables[variable].domain as u32);
            }
            let size = walk.row();
            total.branches += size.branches / WALK as f64;
            total.successors += size.successors / WALK as f64;
            state = step.next.iter().map(|&variable| walk.values[variable]).collect();
        }
        total
    }
}

struct RandomWalk<'a> {
    step: &'a Step,
    /// Those that the next state depends on.
    tables: Vec<NodeOrInterval<'a>>,
    is_next: IdVec<VarId, bool>,
    /// Whether a variable is a next value, or one depends on it.
    is_relevant: IdVec<VarId, bool>,
    values: IdVec<VarId, u32>,
    random: rand_xoshiro::Xoshiro256PlusPlus,
}

impl<'a> RandomWalk<'a> {
    fn new(step: &'a Step) -> RandomWalk<'a> {
        let nodes = step.cone(step.next.iter().copied(), false);
        let mut is_next = IdVec::filled(false, step.variables.len());
        step.next.iter().for_each(|&variable| is_next[variable] = true);
        let mut is_relevant = is_next.clone();
        nodes.iter().flat_map(|(_, node)| &node.inputs).for_each(|&input| is_relevant[input] = true);
        let (values, random) = (IdVec::filled(0, step.variables.len()), SeedableRng::seed_from_u64(0));
        RandomWalk { step, tables: step.tables(nodes), is_next, is_relevant, values, random }
    }

    /// Gives each variable a value that it can have, and measures the row on the way.
    fn row(&mut self) -> RowSize {
        let RandomWalk { step, tables, is_next, is_relevant, values, random } = self;
        let mut size = RowSize { branches: 1.0, successors: 1.0 };
        for table in tables {
            match *table {
                NodeOrInterval::Interval(interval) => {
                    let set = &interval.sets[step.context(&interval.inputs, |input| values[input])];
                    let possible = set.possible().collect_vec();
                    size.branches *= possible.len() as f64;
                    values[interval.variable] = *possible.choose(random).expect("some outcome has mass");
                }
                NodeOrInterval::Node(_, node) => {
                    let row = &node.rows[step.context(&node.inputs, |input| values[input])];
                    let tuples = row.iter().flat_map(|&(set, _)| &node.sets[set as usize]).copied().collect_vec();
                    let distinct = |is_kept: &IdVec<VarId, bool>| {
                        let kept = node.outputs.iter().positions(|&output| is_kept[output]);
                        let project =
                            |&tuple: &u32| kept.clone().map(|at| node.tuples[tuple as usize][at]).collect_vec();
                        tuples.iter().map(project).unique().count().max(1) as f64
                    };
                    size.branches *= distinct(is_relevant);
                    size.successors *= distinct(is_next);
                    tuples.choose(random).into_iter().for_each(|&tuple| node.assign(tuple, values));
                }
            }
        }
        size
    }
}
