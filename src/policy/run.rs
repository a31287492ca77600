//! Drawing the steps of a run, with nature picking at random or by a policy's values.

use std::sync::{Arc, Mutex};

use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{ActionId, Sample, State, Step, Transition};
use crate::plan::backup::Nature;
use crate::plan::planner::{Planner, vertices};
use crate::plan::problem::Plan;

pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// A nature that knows what the policy is worth in each state, and makes the least or the most of it.
pub struct Guide<'a> {
    planner: Planner<'a>,
    nature: Nature,
    plan: Plan,
    /// The values when no step is left.
    zeros: Vec<f64>,
    /// The vertices that nature has picked, by state and stage.
    commitments: Mutex<FxHashMap<(usize, usize), Arc<[usize]>>>,
}

impl<'a> Guide<'a> {
    /// With a horizon, the plan holds the values of every stage.
    pub fn new(planner: Planner<'a>, nature: Nature, plan: Plan) -> Guide<'a> {
        Guide { planner, nature, zeros: vec![0.0; plan.values.len()], plan, commitments: Mutex::default() }
    }

    fn values(&self, steps_left: usize) -> &[f64] {
        if steps_left == 0 && self.planner.problem.horizon.is_some() {
            &self.zeros
        } else {
            self.plan.values_at(steps_left)
        }
    }

    fn index(&self, state: &[u32]) -> usize {
        self.planner.explored.find(state).expect("a run stays among the explored states")
    }

    fn commitment(&self, state: &[u32], action: ActionId, steps_left: usize) -> Result<Arc<[usize]>> {
        let key = (self.index(state), self.planner.problem.horizon.map_or(0, |_| steps_left));
        let known = || self.commitments.lock().expect("no thread panics");
        if let Some(vertices) = known().get(&key) {
            return Ok(vertices.clone());
        }
        let vertices = self.planner.commitment(key.0, action.0, self.values(steps_left - 1), self.nature)?;
        Ok(known().entry(key).or_insert(vertices.into()).clone())
    }
}

/// Where the runs of a process begin.
pub struct Beginning<'a> {
    start: &'a Transition,
    /// A guide's vertex of each polytope, and its value of each outcome, negated if it wants the most.
    guided: Option<(Vec<usize>, Vec<f64>)>,
}

impl<'a> Beginning<'a> {
    pub fn new(start: &'a Transition, guide: Option<&Guide>) -> Beginning<'a> {
        let guided = guide.map(|Guide { planner, nature, plan, .. }| {
            let sign = if *nature == Nature::Best { -1.0 } else { 1.0 };
            let values: Vec<f64> =
                planner.explored.outcomes(start).iter().map(|&state| sign * plan.values[state]).collect();
            let shape = start.row().shape;
            (vertices(shape, shape.commit(Nature::Worst.extreme(), |outcome| values[outcome]).0), values)
        });
        Beginning { start, guided }
    }

    pub fn draw(&self, random: &mut Random) -> State {
        let (row, mut case) = (self.start.row(), 0);
        for (position, polytope) in row.shape.polytopes.iter().enumerate() {
            let vertex = match &self.guided {
                Some((vertices, _)) => vertices[position],
                None => random.random_range(0..polytope.vertices.len()),
            };
            case = case * polytope.outcomes() + draw(polytope.vertices[vertex].iter().copied().enumerate(), random);
        }
        let set = &row.shape.sets[draw(row.shape.cases[case].iter().copied(), random) as usize];
        let member = match &self.guided {
            Some((_, values)) => {
                Nature::Worst.extreme().position(set.iter().map(|&outcome| values[outcome as usize])).0
            }
            None => random.random_range(0..set.len()),
        };
        self.start.states.get(row.next[set[member] as usize])
    }
}

/// One of some items, by their masses, which sum to 1.
fn draw<T>(items: impl Iterator<Item = (T, f64)>, random: &mut Random) -> T {
    let mut left: f64 = random.random();
    let mut drawn = None;
    for (item, mass) in items.filter(|&(_, mass)| mass > 0.0) {
        (drawn, left) = (Some(item), left - mass);
        if left < 0.0 {
            break;
        }
    }
    drawn.expect("the masses sum to 1")
}

/// Draws one step, or gives nothing if the action is not available. Without a guide, nature gives the same chance
/// to each vertex of an interval choice, and to each different outcome of the stable models.
pub fn advance(
    step: &Step,
    (state, action): (&[u32], ActionId),
    guide: Option<&Guide>,
    steps_left: usize,
    random: &mut Random,
    budget: &Budget,
) -> Result<Option<Sample>> {
    let committed =
        guide.filter(|_| !step.intervals.is_empty()).map(|guide| guide.commitment(state, action, steps_left));
    let (committed, mut whim) = (committed.transpose()?, Random::seed_from_u64(random.random()));
    let vertex = |interval: usize, vertices: usize| match &committed {
        Some(committed) => committed[interval],
        None => whim.random_range(0..vertices),
    };
    let mut samples = step.sample(state, &step.actions.get(action), vertex, random, budget)?;
    let picked = match guide {
        _ if samples.len() <= 1 => return Ok(samples.pop()),
        None => random.random_range(0..samples.len()),
        Some(guide) => {
            let (after, discount) = (guide.values(steps_left - 1), guide.planner.problem.discount);
            let worth = |sample: &Sample| sample.reward + discount * after[guide.index(&sample.next)];
            guide.nature.extreme().position(samples.iter().map(worth)).0
        }
    };
    Ok(Some(samples.swap_remove(picked)))
}
