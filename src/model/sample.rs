//! Drawing one step at random, with no rows.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::ambiguity::{AmbiguitySet, Vertex};
use super::explore::rules::RuleRows;
use super::explore::transition::Detail;
use super::space::State;
use super::step::Step;
use super::tables::{Flag, VarId};
use crate::base::budget::Budget;
use crate::base::double::DoubleDouble;
use crate::base::engine::OnInconsistent;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::ground::program::{AtomId, ChoiceId};

/// After so many total choices with no stable model, the whole row is worked out.
const MOST_TRIES: usize = 64;
/// The rules are quicker than the tables in a state that has so many times more nodes than true fluents.
const SPARSE: usize = 8;

type Values = IdVec<VarId, u32>;

/// The distribution that nature gives each interval choice. One that is not named has its first vertex.
pub type Commitment = FxHashMap<ChoiceId, Vertex>;

/// The result of drawing one total choice.
enum Draw {
    /// The state and the action alone rule out every stable model.
    Unavailable,
    NoModel,
    /// A multi-valued fluent lacks a single next value.
    Faulty,
    Models(Vec<Sample>),
}

/// The next state, the reward and the watched atoms of one stable model of a step.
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

    /// The watched atoms that hold, in ascending order.
    pub fn label(&self, step: &Step) -> impl Iterator<Item = AtomId> {
        step.watched_atoms.iter().zip(&self.holds).filter_map(|(&atom, &holds)| holds.then_some(atom))
    }
}

/// Draws an item with the probability that is given with it.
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
    /// nothing if the action is not available. `vertex` is nature's commitment: it is given an interval
    /// choice and its ambiguity set, and picks a distribution. There is no choice where `--inconsistent normalize` has
    /// made one set of several.
    pub fn sample(
        &self,
        state: &[u32],
        action: &[u32],
        mut vertex: impl FnMut(Option<ChoiceId>, &AmbiguitySet) -> Result<Vertex>,
        random: &mut impl RngExt,
        budget: &Budget,
    ) -> Result<Vec<Sample>> {
        let is_sparse = || SPARSE * state.iter().filter(|&&value| value != 0).count() < self.nodes.len();
        let rules = self
            .rule_rows
            .as_ref()
            .filter(|rule_rows| rule_rows.kind().is_precise() && (!self.is_tabulated() || is_sparse()));
        let mut committed = Commitment::default();
        let mut commit = |choice, set: &AmbiguitySet| {
            Ok(match committed.entry(choice) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(place) => place.insert(vertex(Some(choice), set)?).clone(),
            })
        };
        for tries in 0..MOST_TRIES {
            let trial = match rules {
                Some(rules) => self.try_rules(rules, state, action, random),
                None if self.is_tabulated() => self.try_tables(state, action, &mut commit, random, budget)?,
                None => break,
            };
            return match trial {
                Draw::NoModel => continue,
                Draw::Unavailable => Ok(Vec::new()),
                _ if tries > 0 && self.on_inconsistent == OnInconsistent::Error => {
                    Err(self.inconsistent(state, action, budget))
                }
                Draw::Faulty => Err(self.faulty(state, action, budget)),
                Draw::Models(samples) => Ok(samples),
            };
        }
        self.sample_row(state, action, vertex, random, budget)
    }

    /// Draws only the choices that the rules read in this state. They are precise and stratified.
    fn try_rules(&self, rules: &RuleRows, state: &[u32], action: &[u32], random: &mut impl RngExt) -> Draw {
        let mut has_drawn = false;
        let outcome = |masses: &[(u32, f64)]| {
            has_drawn = true;
            draw(masses.iter().copied(), random)
        };
        let Some(atoms) = rules.evaluate(&[state, action].concat(), outcome) else {
            return if has_drawn { Draw::NoModel } else { Draw::Unavailable };
        };
        let mut next = vec![0; state.len()];
        if !rules.next_values(&atoms, |fluent, value| next[fluent] = value) {
            return Draw::Faulty;
        }
        let holds = self.watched_atoms.iter().map(|atom| atoms.binary_search(atom).is_ok()).collect();
        Draw::Models(vec![Sample { next, reward: rules.reward(&atoms).to_f64(), holds }])
    }

    fn try_tables(
        &self,
        state: &[u32],
        action: &[u32],
        commit: &mut impl FnMut(ChoiceId, &AmbiguitySet) -> Result<Vertex>,
        random: &mut impl RngExt,
        budget: &Budget,
    ) -> Result<Draw> {
        let mut values = Values::filled(0, self.variables.len());
        values.iter_mut().zip(state.iter().chain(action)).for_each(|(root, &value)| *root = value);
        let (mut intervals, mut open) = (self.intervals.iter().peekable(), Vec::new());
        for node in self.nodes.iter().map(Some).chain([None]) {
            let last_input = node.map_or(Some(VarId(u32::MAX)), |node| node.inputs.iter().copied().max());
            while let Some(interval) = intervals.next_if(|it| Some(it.variable) <= last_input) {
                let context = self.context(&interval.inputs, |input| values[input]);
                let set = &interval.sets[context];
                let choice = interval.choices[context].filter(|_| !set.is_precise());
                let masses = choice.map_or_else(|| Ok(set.first()), |choice| commit(choice, set))?;
                values[interval.variable] = draw((0..).zip(masses), random);
            }
            let Some(node) = node else { break };
            let row = &node.rows[self.context(&node.inputs, |input| values[input])];
            let set = if let [(only, _)] = *row { only } else { draw(row.iter().copied(), random) };
            match node.sets[set as usize] {
                [] if row.len() == 1 && node.inputs.iter().all(|&it| self.variables[it].depends.is_known()) => {
                    return Ok(Draw::Unavailable);
                }
                [tuple] => node.assign(tuple, &mut values),
                _ => open.push((node, Some(set))),
            }
        }
        let mut models = vec![values];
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
        Ok(self.samples_of(&models))
    }

    fn samples_of(&self, models: &[Values]) -> Draw {
        let holds = |flag: &Flag, values: &Values| flag.holds(values[flag.variable]);
        if models.iter().any(|values| self.faults.iter().any(|(_, fault)| holds(fault, values))) {
            return Draw::Faulty;
        }
        let sample = |values: &Values| Sample {
            next: self.next.iter().map(|&variable| values[variable]).collect(),
            reward: self
                .rewards
                .iter()
                .map(|it| it.values[values[it.variable] as usize])
                .sum::<DoubleDouble>()
                .to_f64(),
            holds: self.watched_atoms.iter().map(|atom| holds(&self.watched[atom], values)).collect(),
        };
        let mut samples: Vec<Sample> = models.iter().map(sample).collect();
        samples.sort_by(|a, b| (&a.next, &a.holds).cmp(&(&b.next, &b.holds)).then(a.reward.total_cmp(&b.reward)));
        samples.dedup();
        if samples.is_empty() { Draw::NoModel } else { Draw::Models(samples) }
    }

    /// Draws from the whole row.
    fn sample_row(
        &self,
        state: &[u32],
        action: &[u32],
        mut vertex: impl FnMut(Option<ChoiceId>, &AmbiguitySet) -> Result<Vertex>,
        random: &mut impl RngExt,
        budget: &Budget,
    ) -> Result<Vec<Sample>> {
        let detail = Detail { labelled: &self.watched_atoms, exact_rewards: true };
        let Some(transition) = self.transition(state, action, detail, budget)? else { return Ok(Vec::new()) };
        let row = transition.row();
        let commit =
            |(position, set): (usize, &Arc<AmbiguitySet>)| vertex(transition.choices.get(position).copied(), set);
        let commitment: Vec<Vertex> = row.shape.intervals.iter().enumerate().map(commit).collect::<Result<_>>()?;
        let sample = |&position: &u32| {
            let outcome = row.outcome(position as usize);
            let holds = self.watched_atoms.iter().map(|atom| transition.labels[outcome.label].contains(atom)).collect();
            Sample { next: transition.states.get(outcome.next), reward: outcome.reward, holds }
        };
        Ok(draw(row.shape.distribution_under(&commitment), random).iter().map(sample).collect())
    }
}
