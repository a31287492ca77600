//! Drawing one step at random, with no rows.

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::space::State;
use super::step::{Node, Reading, Step, VarId};
use super::transition::Detail;
use crate::base::budget::Budget;
use crate::base::engine::OnInconsistent;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::ground::program::AtomId;

/// After so many total choices with no stable model, the whole row is worked out.
const MOST_TRIES: usize = 64;

type Values = IdVec<VarId, u32>;

/// What one stable model of a step comes to.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub next: State,
    pub reward: f64,
    /// For each watched atom, in ascending order.
    holds: Vec<bool>,
}

impl Sample {
    /// Whether one of the watched atoms holds.
    pub fn holds(&self, step: &Step, atom: AtomId) -> bool {
        step.watched_atoms.binary_search(&atom).is_ok_and(|position| self.holds[position])
    }
}

/// Draws one of some things, each with its mass.
pub fn draw<T>(masses: impl IntoIterator<Item = (T, f64)>, random: &mut impl RngExt) -> T {
    let (mut left, mut drawn) = (random.random::<f64>(), None);
    for (thing, mass) in masses.into_iter().filter(|&(_, mass)| mass > 0.0) {
        (left, drawn) = (left - mass, Some(thing));
        if left < 0.0 {
            break;
        }
    }
    drawn.expect("the masses sum to 1")
}

impl Step {
    /// Draws a total choice, and gives what its stable models come to, for nature to pick from. It gives
    /// nothing if the action is not available. `vertex` is nature's commitment: it is given the number of an
    /// interval, as in [`super::Transition::intervals`], and how many vertices it has here, and picks one.
    pub fn sample(
        &self,
        state: &[u32],
        action: &[u32],
        mut vertex: impl FnMut(usize, usize) -> usize,
        random: &mut impl RngExt,
        budget: &Budget,
    ) -> Result<Vec<Sample>> {
        let mut values = Values::filled(0, self.variables.len());
        values.iter_mut().zip(state.iter().chain(action)).for_each(|(root, &value)| *root = value);
        let mut committed = FxHashMap::default();
        let mut commit = |choice: usize, vertices| *committed.entry(choice).or_insert_with(|| vertex(choice, vertices));
        for tries in (0..MOST_TRIES).filter(|_| self.is_tabulated()) {
            let Some(models) = self.sample_models(&mut values, &mut commit, random, budget)? else {
                return Ok(Vec::new());
            };
            if models.is_empty() {
                continue;
            }
            if tries > 0 && self.on_inconsistent == OnInconsistent::Error {
                return Err(self.inconsistent(state, action, budget));
            }
            if models.iter().any(|values| self.faults.iter().any(|(_, fault)| fault.of(values))) {
                return Err(self.faulty(state, action, budget));
            }
            return Ok(self.distinct_samples(&models));
        }
        self.sample_row(state, action, vertex, random, budget)
    }

    /// The stable models of one total choice, or nothing if the state and the action alone rule them all out.
    fn sample_models(
        &self,
        values: &mut Values,
        commit: &mut impl FnMut(usize, usize) -> usize,
        random: &mut impl RngExt,
        budget: &Budget,
    ) -> Result<Option<Vec<Values>>> {
        let (mut intervals, mut open) = (self.intervals.iter().peekable(), Vec::new());
        for node in self.nodes.iter().map(Some).chain([None]) {
            let last_input = node.map_or(Some(VarId(u32::MAX)), |node| node.inputs.iter().copied().max());
            while let Some(interval) = intervals.next_if(|it| Some(it.variable) <= last_input) {
                let context = self.context(&interval.inputs, |input| values[input]);
                let vertices = &interval.polytopes[context].vertices;
                let choice = interval.choices[context].filter(|_| vertices.len() > 1);
                let vertex = choice.map_or(0, |choice| commit(choice.0 as usize, vertices.len()));
                values[interval.variable] = draw((0..).zip(vertices[vertex].iter().copied()), random);
            }
            let Some(node) = node else { break };
            let row = &node.rows[self.context(&node.inputs, |input| values[input])];
            let set = if let [(only, _)] = *row { only } else { draw(row.iter().copied(), random) };
            match node.sets[set as usize] {
                [] if row.len() == 1 && node.inputs.iter().all(|&it| self.variables[it].depends.is_known()) => {
                    return Ok(None);
                }
                [tuple] => node.assign(tuple, values),
                _ => open.push((node, Some(set))),
            }
        }
        let mut models = vec![values.clone()];
        for (node, drawn) in open.into_iter().chain(self.followers.iter().map(|node| (node, None))) {
            let picks = |values: &Values| {
                let set = drawn.unwrap_or_else(|| node.rows[self.context(&node.inputs, |input| values[input])][0].0);
                let pick = |&tuple: &u32| {
                    let mut picked = values.clone();
                    node.assign(tuple, &mut picked);
                    picked
                };
                node.sets[set as usize].iter().map(pick).collect::<Vec<_>>()
            };
            models = models.iter().flat_map(picks).collect();
            budget.check()?;
        }
        Ok(Some(models))
    }

    fn distinct_samples(&self, models: &[Values]) -> Vec<Sample> {
        let sample = |values: &Values| Sample {
            next: self.next.iter().map(|&variable| values[variable]).collect(),
            reward: self.rewards.iter().map(|reading| reading.of(values)).sum::<f64>() + 0.0,
            holds: self.watched_atoms.iter().map(|atom| self.watched[atom].of(values)).collect(),
        };
        let mut samples: Vec<Sample> = models.iter().map(sample).collect();
        samples.sort_by(|a, b| (&a.next, &a.holds).cmp(&(&b.next, &b.holds)).then(a.reward.total_cmp(&b.reward)));
        samples.dedup();
        samples
    }

    /// Draws from the whole row.
    fn sample_row(
        &self,
        state: &[u32],
        action: &[u32],
        mut vertex: impl FnMut(usize, usize) -> usize,
        random: &mut impl RngExt,
        budget: &Budget,
    ) -> Result<Vec<Sample>> {
        let detail = Detail { labelled: &self.watched_atoms, exact_rewards: true };
        let Some(transition) = self.transition(state, action, detail, budget)? else { return Ok(Vec::new()) };
        let row = transition.row();
        let commitment = row.shape.polytopes.iter().enumerate().fold(0, |earlier, (position, polytope)| {
            let vertices = polytope.vertices.len();
            earlier * vertices + vertex(transition.intervals.get(position).copied().unwrap_or(0), vertices)
        });
        let sample = |&position: &u32| {
            let outcome = row.outcome(position as usize);
            let holds = self.watched_atoms.iter().map(|atom| transition.labels[outcome.label].contains(atom)).collect();
            Sample { next: transition.states.get(outcome.next), reward: outcome.reward, holds }
        };
        Ok(draw(row.shape.distribution(commitment), random).iter().map(sample).collect())
    }
}

impl Node {
    fn assign(&self, tuple: u32, values: &mut Values) {
        self.outputs.iter().zip(&self.tuples[tuple as usize]).for_each(|(&output, &value)| values[output] = value);
    }
}

impl<T: Copy> Reading<T> {
    fn of(&self, values: &Values) -> T {
        self.values[values[self.variable] as usize]
    }
}
