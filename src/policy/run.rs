//! Drawing the steps of a run, with nature picking at random or by a policy's values.

use rand::{RngExt, SeedableRng};

use super::guide::Guide;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{ActionId, Extreme, Sample, State, Step, Transition, draw};

pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// Where the runs of a process begin.
pub struct Beginning<'a> {
    start: &'a Transition,
    guided: Option<Guided>,
}

/// How a guide plays the start.
struct Guided {
    extreme: Extreme,
    /// Its vertex of each polytope.
    vertices: Vec<usize>,
    /// Its value of each outcome.
    values: Vec<f64>,
}

impl<'a> Beginning<'a> {
    pub fn new(start: &'a Transition, guide: Option<&Guide>) -> Beginning<'a> {
        let guided = guide.map(|guide| {
            let (extreme, values) = (guide.extreme(), guide.start_values(start));
            Guided {
                extreme,
                vertices: start.row().shape.committed_vertices(extreme, |outcome| values[outcome]),
                values,
            }
        });
        Beginning { start, guided }
    }

    pub fn draw(&self, random: &mut Random) -> State {
        let (row, mut case) = (self.start.row(), 0);
        for (position, polytope) in row.shape.polytopes.iter().enumerate() {
            let vertex = match &self.guided {
                Some(guided) => guided.vertices[position],
                None => random.random_range(0..polytope.vertices.len()),
            };
            case = case * polytope.outcomes() + draw(polytope.vertices[vertex].iter().copied().enumerate(), random);
        }
        let set = &row.shape.sets[draw(row.shape.cases[case].iter().copied(), random) as usize];
        let member = match &self.guided {
            Some(Guided { extreme, values, .. }) => extreme.position(set.iter().map(|&it| values[it as usize])).0,
            None => random.random_range(0..set.len()),
        };
        self.start.states.get(row.next[set[member] as usize])
    }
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
    let committed = guide.map_or(Ok(None), |guide| guide.commitment(state, steps_left))?;
    let mut whim = Random::seed_from_u64(random.random());
    let vertex = |choice, vertices: usize| match &committed {
        Some(committed) => committed.get(&choice).copied().unwrap_or(0),
        None => whim.random_range(0..vertices),
    };
    let mut samples = step.sample(state, &step.actions.get(action), vertex, random, budget)?;
    let picked = match guide {
        _ if samples.len() <= 1 => return Ok(samples.pop()),
        None => random.random_range(0..samples.len()),
        Some(guide) => guide.pick(&samples, steps_left),
    };
    Ok(Some(samples.swap_remove(picked)))
}
