//! All that the learner can do with a process: ask what can be played in a state, and play it once.

use rustc_hash::FxHashMap;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::ground::program::AtomId;
use crate::model::{ActionId, AmbiguitySet, LabelId, Labels, Outcome, Row, StateId, StateTable, Step, draw};
use crate::policy::given::unavailable;
use crate::policy::simulate::Random;
use crate::temporal::lottery::{Lotteries, Lottery};
use crate::temporal::product::Board;

/// The most Q-values of one state.
const MOST_PLAYS: usize = 1 << 16;

/// An action, with one way for nature to set the intervals.
#[derive(Clone, Copy)]
pub struct Play {
    /// Nothing in a terminal state, which only repeats itself.
    pub action: Option<ActionId>,
    /// What the world needs to play it.
    handle: u32,
}

pub trait World {
    fn states(&self) -> &StateTable;

    fn labels(&self) -> &[Vec<AtomId>];

    /// The plays of a state, in the order of their actions.
    fn plays(&mut self, state: StateId) -> Result<Vec<Play>>;

    /// Draws a total choice, and adds the outcomes that nature can then pick from.
    fn step(&mut self, state: StateId, play: Play, random: &mut Random, outcomes: &mut Vec<Outcome>) -> Result<()>;
}

/// Labels, to which new ones can be added.
struct Alphabet {
    labels: Labels,
    numbers: FxHashMap<Vec<AtomId>, LabelId>,
}

impl Alphabet {
    fn new(labels: Labels) -> Alphabet {
        Alphabet { numbers: labels.entries().map(|(label, atoms)| (atoms.clone(), label)).collect(), labels }
    }

    fn label(&mut self, atoms: Vec<AtomId>) -> LabelId {
        *self.numbers.entry(atoms).or_insert_with_key(|atoms| self.labels.push(atoms.clone()))
    }

    /// The one play of a terminal state.
    fn rest(&mut self, step: &Step, state: &[u32]) -> Vec<Play> {
        vec![Play { action: None, handle: self.label(step.settled(state)).0 }]
    }
}

fn resting(state: StateId, play: Play) -> Outcome {
    Outcome { next: state, reward: 0.0, label: LabelId(play.handle) }
}

fn admit(plays: usize, step: &Step, state: &[u32]) -> Result<()> {
    if plays <= MOST_PLAYS {
        return Ok(());
    }
    Err(Error::limit(format!(
        "the state {} needs more than the limit of {MOST_PLAYS} Q-values",
        step.states.show(state)
    ))
    .note("there is one for each action and each choice of ends for the intervals that matter"))
}

/// A process whose rows have been listed, which makes drawing quick.
pub struct Listed<'a> {
    board: Board<'a>,
    alphabet: Alphabet,
    plays: Vec<(Row<'a>, Lottery)>,
    lotteries: Lotteries<'a>,
}

impl<'a> Listed<'a> {
    pub fn new(board: Board<'a>) -> Listed<'a> {
        Listed {
            board,
            alphabet: Alphabet::new((*board.rows.labels).clone()),
            plays: Vec::new(),
            lotteries: Lotteries::new(),
        }
    }
}

impl World for Listed<'_> {
    fn states(&self) -> &StateTable {
        &self.board.rows.states
    }

    fn labels(&self) -> &[Vec<AtomId>] {
        &self.alphabet.labels
    }

    fn plays(&mut self, state: StateId) -> Result<Vec<Play>> {
        let (Board { step, rows, .. }, mut plays) = (self.board, Vec::new());
        if rows.is_terminal(state) {
            return Ok(self.alphabet.rest(step, &rows.states.get(state)));
        }
        for row in self.board.options(state) {
            admit(plays.len().saturating_add(row.shape.list_vertices()?), step, &rows.states.get(state))?;
            for lottery in self.lotteries.of(row.shape) {
                plays.push(Play { action: Some(row.action), handle: self.plays.len() as u32 });
                self.plays.push((row, lottery));
            }
        }
        Ok(plays)
    }

    #[inline]
    fn step(&mut self, state: StateId, play: Play, random: &mut Random, outcomes: &mut Vec<Outcome>) -> Result<()> {
        match play.action {
            None => outcomes.push(resting(state, play)),
            Some(_) => {
                let (row, lottery) = self.plays[play.handle as usize];
                outcomes.extend(
                    draw(self.lotteries.chances(lottery), random).iter().map(|&outcome| row.outcome(outcome as usize)),
                );
            }
        }
        Ok(())
    }
}

/// A process of any size, whose steps are drawn from its network.
pub struct Sampled<'a> {
    step: &'a Step,
    /// The atoms that labels record, in ascending order.
    labelled: &'a [AtomId],
    states: StateTable,
    alphabet: Alphabet,
    /// For trying which actions are available.
    probe: Random,
    budget: &'a Budget,
}

impl<'a> Sampled<'a> {
    /// `states` holds those of the start.
    pub fn new(step: &'a Step, labelled: &'a [AtomId], states: StateTable, budget: &'a Budget) -> Sampled<'a> {
        let probe = rand::SeedableRng::seed_from_u64(0);
        Sampled { step, labelled, states, alphabet: Alphabet::new(Labels::default()), probe, budget }
    }
}

impl World for Sampled<'_> {
    fn states(&self) -> &StateTable {
        &self.states
    }

    fn labels(&self) -> &[Vec<AtomId>] {
        &self.alphabet.labels
    }

    fn plays(&mut self, state: StateId) -> Result<Vec<Play>> {
        let (step, state, mut plays) = (self.step, self.states.get(state), Vec::new());
        if step.is_terminal(&state) {
            return Ok(self.alphabet.rest(step, &state));
        }
        admit(step.actions.count()?, step, &state)?;
        // One sample meets every interval, since no coin decides which ones nature commits to.
        for action in step.actions.ids()? {
            let mut commitments = 1_usize;
            let count = |_, set: &AmbiguitySet| {
                commitments = commitments.saturating_mul(set.vertices()?.len());
                Ok(set.first())
            };
            if !step.sample(&state, &step.actions.get(action), count, &mut self.probe, self.budget)?.is_empty() {
                admit(plays.len().saturating_add(commitments), step, &state)?;
                plays.extend((0..commitments as u32).map(|handle| Play { action: Some(action), handle }));
            }
        }
        if plays.is_empty() {
            return Err(Error::new(format!("no action is available in the state {}", step.states.show(&state))));
        }
        Ok(plays)
    }

    fn step(&mut self, state: StateId, play: Play, random: &mut Random, outcomes: &mut Vec<Outcome>) -> Result<()> {
        let Some(action) = play.action else {
            outcomes.push(resting(state, play));
            return Ok(());
        };
        let (step, mut digits) = (self.step, play.handle as usize);
        let vertex = |_, set: &AmbiguitySet| {
            let vertices = set.vertices()?;
            let digit = digits % vertices.len();
            digits /= vertices.len();
            Ok(vertices[digit].clone())
        };
        for sample in step.sample(&self.states.get(state), &step.actions.get(action), vertex, random, self.budget)? {
            let label =
                self.alphabet.label(self.labelled.iter().copied().filter(|&atom| sample.holds(step, atom)).collect());
            outcomes.push(Outcome { next: self.states.insert(&sample.next), reward: sample.reward, label });
        }
        if outcomes.is_empty() {
            return Err(unavailable(step, &self.states.get(state), action));
        }
        Ok(())
    }
}
