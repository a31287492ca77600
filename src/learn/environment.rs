//! All that the learner can do with a process: ask for the actions of a state, and draw one step.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::ground::credal_set::CredalSet;
use crate::ground::program::AtomId;
use crate::model::{ActionId, AmbiguitySet, LabelId, Labels, NamedRows, Outcome, Row, StateId, StateTable, Step, draw};
use crate::plan::graph::DistributionId;
use crate::plan::mask::ActionMask;
use crate::policy::given::unavailable;
use crate::policy::simulate::Random;
use crate::temporal::distributions::{Distributions, over_possible, surely};

/// The most Q-values of one state.
const MOST_PAIRS: usize = 1 << 16;

/// An action of the agent with one of nature's: a vertex of the intervals.
pub struct ActionPair {
    /// Nothing in a terminal state, which only repeats itself.
    pub action: Option<ActionId>,
    /// A wide interval choice, whose vertices are too many. The pair fixes its outcome instead, and stands in a run of
    /// pairs that has one for each outcome.
    pub wide: Option<Arc<CredalSet>>,
    /// What the environment needs to draw its step.
    handle: u32,
}

pub trait Environment {
    fn states(&self) -> &StateTable;

    fn labels(&self) -> &[Vec<AtomId>];

    /// The pairs of a state, in the order of their actions.
    fn pairs(&mut self, state: StateId) -> Result<Vec<ActionPair>>;

    /// Draws a total choice, and adds the outcomes that nature can then pick from.
    fn step(
        &mut self,
        state: StateId,
        pair: &ActionPair,
        random: &mut Random,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<()>;
}

/// Labels, to which new ones can be added.
struct LabelTable {
    atoms: Labels,
    numbers: FxHashMap<Vec<AtomId>, LabelId>,
}

impl LabelTable {
    fn new(labels: Labels) -> LabelTable {
        LabelTable { numbers: labels.entries().map(|(label, atoms)| (atoms.clone(), label)).collect(), atoms: labels }
    }

    fn label(&mut self, atoms: Vec<AtomId>) -> LabelId {
        *self.numbers.entry(atoms).or_insert_with_key(|atoms| self.atoms.push(atoms.clone()))
    }

    /// The one pair of a terminal state.
    fn idle_pair(&mut self, step: &Step, state: &[u32]) -> Vec<ActionPair> {
        vec![ActionPair { action: None, wide: None, handle: self.label(step.settled(state)).0 }]
    }
}

fn idle_outcome(state: StateId, pair: &ActionPair) -> Outcome {
    Outcome { next: state, reward: 0.0, label: LabelId(pair.handle) }
}

fn check_size(pairs: usize, step: &Step, state: &[u32]) -> Result<()> {
    if pairs <= MOST_PAIRS {
        return Ok(());
    }
    Err(Error::limit(format!(
        "the state {} needs more than the limit of {MOST_PAIRS} Q-values",
        step.states.show(state)
    ))
    .note("there is one for each action and each choice of ends for the intervals that matter"))
}

/// A process whose rows have been listed, which makes drawing quick.
pub struct RowsEnvironment<'a> {
    step: &'a Step,
    rows: &'a NamedRows,
    mask: ActionMask<'a>,
    labels: LabelTable,
    pairs: Vec<(Row<'a>, DistributionId)>,
    distributions: Distributions<'a>,
}

impl<'a> RowsEnvironment<'a> {
    pub fn new(step: &'a Step, rows: &'a NamedRows, mask: ActionMask<'a>, budget: &'a Budget) -> RowsEnvironment<'a> {
        let (labels, distributions) = (LabelTable::new((*rows.labels).clone()), Distributions::new(rows, budget));
        RowsEnvironment { step, rows, mask, labels, pairs: Vec::new(), distributions }
    }
}

impl Environment for RowsEnvironment<'_> {
    fn states(&self) -> &StateTable {
        &self.rows.states
    }

    fn labels(&self) -> &[Vec<AtomId>] {
        &self.labels.atoms
    }

    fn pairs(&mut self, state: StateId) -> Result<Vec<ActionPair>> {
        let (step, rows, mut pairs) = (self.step, self.rows, Vec::new());
        if rows.is_terminal(state) {
            return Ok(self.labels.idle_pair(step, &rows.states.get(state)));
        }
        for (id, row) in self.mask.rows(rows, state) {
            let distributions = self.distributions.of(Some(id))?;
            check_size(pairs.len() + distributions.len(), step, &rows.states.get(state))?;
            for distribution in distributions {
                let wide = self.distributions.wide_choice(Some(id)).cloned();
                pairs.push(ActionPair { action: Some(row.action), wide, handle: self.pairs.len() as u32 });
                self.pairs.push((row, distribution));
            }
        }
        Ok(pairs)
    }

    #[inline]
    fn step(
        &mut self,
        state: StateId,
        pair: &ActionPair,
        random: &mut Random,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<()> {
        match pair.action {
            None => outcomes.push(idle_outcome(state, pair)),
            Some(_) => {
                let (row, distribution) = self.pairs[pair.handle as usize];
                outcomes.extend(
                    draw(self.distributions.chances(distribution), random)
                        .iter()
                        .map(|&outcome| row.outcome(outcome as usize)),
                );
            }
        }
        Ok(())
    }
}

/// A process of any size, whose steps are drawn from its network.
pub struct StepEnvironment<'a> {
    step: &'a Step,
    /// The atoms that labels record, in ascending order.
    labelled: Vec<AtomId>,
    states: StateTable,
    labels: LabelTable,
    /// The wide choices so far, each with its set over the possible outcomes.
    wide_choices: FxHashMap<CredalSet, Arc<CredalSet>>,
    /// For trying which actions are available.
    trial_random: Random,
    budget: &'a Budget,
}

impl<'a> StepEnvironment<'a> {
    /// `states` holds those of the start.
    pub fn new(step: &'a Step, labelled: Vec<AtomId>, states: StateTable, budget: &'a Budget) -> StepEnvironment<'a> {
        let trial_random = rand::SeedableRng::seed_from_u64(0);
        let (labels, wide_choices) = (LabelTable::new(Labels::default()), FxHashMap::default());
        StepEnvironment { step, labelled, states, labels, wide_choices, trial_random, budget }
    }
}

impl Environment for StepEnvironment<'_> {
    fn states(&self) -> &StateTable {
        &self.states
    }

    fn labels(&self) -> &[Vec<AtomId>] {
        &self.labels.atoms
    }

    fn pairs(&mut self, state: StateId) -> Result<Vec<ActionPair>> {
        let (step, state, mut pairs) = (self.step, self.states.get(state), Vec::new());
        if step.is_terminal(&state) {
            return Ok(self.labels.idle_pair(step, &state));
        }
        check_size(step.actions.count()?, step, &state)?;
        // One sample meets every interval, since no coin decides which ones nature commits to.
        for action in step.actions.ids()? {
            let (mut commitments, mut wide) = (1_usize, None);
            let count = |_, set: &AmbiguitySet| {
                let options = if set.is_wide() && wide.is_none() {
                    let known = self.wide_choices.entry(set.set.clone()).or_insert_with(|| over_possible(set).into());
                    wide.insert(known.clone()).outcomes()
                } else {
                    set.vertices()?.len()
                };
                commitments = commitments.saturating_mul(options);
                Ok(set.first())
            };
            if !step.sample(&state, &step.actions.get(action), count, &mut self.trial_random, self.budget)?.is_empty() {
                check_size(pairs.len().saturating_add(commitments), step, &state)?;
                let pair = |handle| ActionPair { action: Some(action), wide: wide.clone(), handle };
                pairs.extend((0..commitments as u32).map(pair));
            }
        }
        if pairs.is_empty() {
            return Err(Error::new(format!("no action is available in the state {}", step.states.show(&state))));
        }
        Ok(pairs)
    }

    fn step(
        &mut self,
        state: StateId,
        pair: &ActionPair,
        random: &mut Random,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<()> {
        let Some(action) = pair.action else {
            outcomes.push(idle_outcome(state, pair));
            return Ok(());
        };
        // The handle's lowest digit is the outcome of the wide choice, and the others are vertices.
        let (handle, base) = (pair.handle as usize, pair.wide.as_ref().map_or(1, |set| set.outcomes()));
        let (step, mut digits, mut fixed) = (self.step, handle / base, Some(handle % base));
        let vertex = |_, set: &AmbiguitySet| {
            if let Some(position) = fixed.take_if(|_| set.is_wide()) {
                return Ok(surely(set, set.possible().nth(position).expect("each possible outcome has a pair")));
            }
            let vertices = set.vertices()?;
            let digit = digits % vertices.len();
            digits /= vertices.len();
            Ok(vertices[digit].clone())
        };
        for sample in step.sample(&self.states.get(state), &step.actions.get(action), vertex, random, self.budget)? {
            let label =
                self.labels.label(self.labelled.iter().copied().filter(|&atom| sample.holds(step, atom)).collect());
            outcomes.push(Outcome { next: self.states.insert(&sample.next), reward: sample.reward, label });
        }
        if outcomes.is_empty() {
            return Err(unavailable(step, &self.states.get(state), action));
        }
        Ok(())
    }
}
