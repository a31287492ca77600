//! Drawing the steps of a run, with nature picking at random or by a policy's values.

use rand::{RngExt, SeedableRng};

use super::given::unavailable;
use super::nature::NaturePolicy;
use super::simulate::{Drawn, Random, Simulator};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::ground::program::AtomId;
use crate::model::{ActionId, AmbiguitySet, Extreme, State, Step, Transition, Vertex, draw};
use crate::plan::backup::RewardModel;
use crate::plan::sparse::violations;

/// A step, with a nature that picks by its policy, or at random if it has none.
pub struct StepSimulator<'a, 'n> {
    step: &'a Step,
    start: StartSampler<'a>,
    nature: Option<&'a NaturePolicy<'n>>,
}

impl<'a, 'n> StepSimulator<'a, 'n> {
    pub fn new(step: &'a Step, start: &'a Transition, nature: Option<&'a NaturePolicy<'n>>) -> Self {
        StepSimulator { step, start: StartSampler::new(start, nature), nature }
    }
}

impl Simulator for StepSimulator<'_, '_> {
    fn start(&self, random: &mut Random) -> State {
        self.start.draw(random)
    }

    fn is_terminal(&self, state: &[u32]) -> bool {
        self.step.is_terminal(state)
    }

    fn step(
        &self,
        state: &[u32],
        action: ActionId,
        steps_left: usize,
        random: &mut Random,
        budget: &Budget,
    ) -> Result<Drawn> {
        draw_step(self.step, (state, action), self.nature, steps_left, random, budget)?
            .ok_or_else(|| unavailable(self.step, state, action))
    }

    fn violations(&self) -> Vec<AtomId> {
        violations(self.step)
    }

    fn largest_reward(&self) -> f64 {
        let [gains, losses] = RewardModel::REWARD.extents(self.step);
        gains.max(losses)
    }

    fn show(&self, state: &[u32]) -> String {
        self.step.states.show(state)
    }
}

/// Where the runs of a process begin.
pub struct StartSampler<'a> {
    start: &'a Transition,
    response: Option<StartResponse>,
}

/// How nature's policy plays the start.
struct StartResponse {
    extreme: Extreme,
    /// Its distribution for each interval choice.
    vertices: Vec<Vertex>,
    /// Its value of each outcome.
    values: Vec<f64>,
}

impl<'a> StartSampler<'a> {
    pub fn new(start: &'a Transition, nature: Option<&NaturePolicy>) -> StartSampler<'a> {
        let response = nature.map(|nature| {
            let (extreme, values) = (nature.extreme(), nature.start_values(start));
            StartResponse { extreme, vertices: start.row().shape.commit(extreme, |outcome| values[outcome]), values }
        });
        StartSampler { start, response }
    }

    pub fn draw(&self, random: &mut Random) -> State {
        let (row, mut case) = (self.start.row(), 0);
        for (position, set) in row.shape.intervals.iter().enumerate() {
            let vertex = match &self.response {
                Some(response) => response.vertices[position].clone(),
                None => set.random(random),
            };
            case = case * set.outcomes() + draw(vertex.into_iter().enumerate(), random);
        }
        let set = &row.shape.sets[draw(row.shape.cases[case].iter().copied(), random) as usize];
        let member = match &self.response {
            Some(StartResponse { extreme, values, .. }) => {
                extreme.position(set.iter().map(|&it| values[it as usize])).0
            }
            None => random.random_range(0..set.len()),
        };
        self.start.states.get(row.next[set[member] as usize])
    }
}

/// Draws one step, or gives nothing if the action is not available. Without a policy, nature gives the same chance
/// to each vertex of an interval choice, and to each different outcome of the stable models.
pub fn draw_step(
    step: &Step,
    (state, action): (&[u32], ActionId),
    nature: Option<&NaturePolicy>,
    steps_left: usize,
    random: &mut Random,
    budget: &Budget,
) -> Result<Option<Drawn>> {
    let committed = nature.map_or(Ok(None), |nature| nature.commitment(state, steps_left))?;
    let mut nature_random = Random::seed_from_u64(random.random());
    let vertex = |choice: Option<_>, set: &AmbiguitySet| match &committed {
        Some(committed) => Ok(choice.and_then(|it| committed.get(&it)).cloned().unwrap_or_else(|| set.first())),
        None => Ok(set.random(&mut nature_random)),
    };
    let mut samples = step.sample(state, &step.actions.get(action), vertex, random, budget)?;
    let picked = match nature {
        _ if samples.is_empty() => return Ok(None),
        _ if samples.len() == 1 => 0,
        None => random.random_range(0..samples.len()),
        Some(nature) => nature.pick(&samples, steps_left),
    };
    let sample = samples.swap_remove(picked);
    Ok(Some(Drawn { label: sample.label(step).collect(), reward: sample.reward, next: sample.next }))
}
