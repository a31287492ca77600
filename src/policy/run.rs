//! Drawing the steps of a run, with nature picking at random or by a policy's values.

use std::sync::{Arc, Mutex};

use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{ActionId, Sample, Shape, State, Step, Stepper, Transition, draw};
use crate::plan::backup::Nature;
use crate::plan::planner::Planner;
use crate::plan::problem::Plan;

pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// The intervals that matter in a step, each with the vertex that nature picks.
type Commitment = Arc<[(usize, usize)]>;

/// A nature that knows what the policy is worth in each state, and makes the least or the most of it.
pub struct Guide<'a> {
    planner: Planner<'a>,
    nature: Nature,
    plan: Plan,
    /// The values when no step is left.
    zeros: Vec<f64>,
    has_intervals: bool,
    /// Those that no thread is using.
    steppers: Mutex<Vec<Stepper<'a>>>,
    /// By state and stage.
    commitments: Mutex<FxHashMap<(usize, usize), Commitment>>,
}

impl<'a> Guide<'a> {
    /// With a horizon, the plan holds the values of every stage.
    pub fn new(planner: Planner<'a>, nature: Nature, plan: Plan) -> Guide<'a> {
        let (zeros, has_intervals) = (vec![0.0; plan.values.len()], planner.explored.step.kind().intervals);
        Guide { planner, nature, plan, zeros, has_intervals, steppers: Mutex::default(), commitments: Mutex::default() }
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

    fn commitment(&self, state: &[u32], action: ActionId, steps_left: usize) -> Result<Commitment> {
        let key = (self.index(state), self.planner.problem.horizon.map_or(0, |_| steps_left));
        let known = || self.commitments.lock().expect("no thread panics");
        if let Some(vertices) = known().get(&key) {
            return Ok(vertices.clone());
        }
        let (Planner { explored, problem }, after) = (self.planner, self.values(steps_left - 1));
        let steppers = || self.steppers.lock().expect("no thread panics");
        let spare = steppers().pop();
        let mut stepper = spare.unwrap_or_else(|| explored.stepper());
        let transition = explored.transition(&mut stepper, key.0, action.0, problem.budget)?;
        steppers().push(stepper);
        let (shape, next) = (transition.row().shape, explored.outcomes(&transition));
        if transition.intervals.len() != shape.polytopes.len() {
            return Err(Error::new(
                "a worst or best nature cannot be simulated where intervals meet --inconsistent normalize",
            )
            .help("`evaluate` gives both values"));
        }
        let vertices =
            commit(shape, self.nature, |outcome| shape.rewards[outcome] + problem.discount * after[next[outcome]]);
        Ok(known().entry(key).or_insert(transition.intervals.iter().copied().zip(vertices).collect()).clone())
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
            (commit(start.row().shape, Nature::Worst, |outcome| values[outcome]), values)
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

/// The vertex of each polytope in the commitment that nature likes best.
pub fn commit(shape: &Shape, nature: Nature, value: impl Fn(usize) -> f64) -> Vec<usize> {
    let (mut vertices, (mut commitment, _)) = (vec![0; shape.polytopes.len()], shape.commit(nature.extreme(), value));
    for (vertex, polytope) in vertices.iter_mut().zip(&shape.polytopes).rev() {
        (*vertex, commitment) = (commitment % polytope.vertices.len(), commitment / polytope.vertices.len());
    }
    vertices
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
    let committed = guide.filter(|guide| guide.has_intervals).map(|guide| guide.commitment(state, action, steps_left));
    let (committed, mut whim) = (committed.transpose()?, Random::seed_from_u64(random.random()));
    let vertex = |interval: usize, vertices: usize| match &committed {
        Some(committed) => committed.iter().find(|picked| picked.0 == interval).map_or(0, |picked| picked.1),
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
