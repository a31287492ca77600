//! A process as model checkers take it: one reward for each state and action, and one probability or
//! interval for each next state.

use std::fmt;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::intervals::{ROUNDING, exact_bounds};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::model::{ActionId, Extreme, NamedRows, Row, Shape, StateId, Step};

/// The words of PRISM's language that a user's atom could spell.
const KEYWORDS: &str = "bool ceil clock const ctmc deadlock double dtmc end endinit endinvariant endmodule endobservables \
    endplayer endrewards endsystem false filter floor formula func global init int invariant label log ma max mdp min mod \
    module nondeterministic observable observables of player pomdp popta pow prob probabilistic pta rate rewards round \
    s smg stochastic system terminal true";

/// A probability, or an interval of them.
#[derive(Clone, Copy)]
pub struct Mass(pub [f64; 2]);

impl Mass {
    pub fn is_precise(self) -> bool {
        self.0[0] == self.0[1]
    }
}

/// `{:#}` writes even a precise mass as an interval.
impl fmt::Display for Mass {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [low, high] = self.0.map(Decimal);
        if out.alternate() || !self.is_precise() { write!(out, "[{low}, {high}]") } else { write!(out, "{low}") }
    }
}

/// A number without the noise that rounding leaves in its last two digits.
pub struct Decimal(pub f64);

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", format!("{:.14e}", self.0).parse().unwrap_or(self.0) + 0.0)
    }
}

#[derive(Clone, Copy)]
pub struct Choice {
    /// Nothing for a move that is no step of the process.
    pub action: Option<ActionId>,
    pub reward: f64,
}

/// A shape, and a number for the next state of each of its outcomes.
type Pattern = (*const Shape, Vec<u32>);

/// The states of the rows, then an `end` state if there is a discount, then a state before an uncertain start.
pub struct Flat<'a> {
    step: &'a Step,
    rows: &'a NamedRows,
    discount: Option<f64>,
    /// For each state, its choices and their positions in `moves`.
    pub choices: Csr<(Choice, usize)>,
    /// The next states of each choice, in ascending order.
    pub moves: Csr<(usize, Mass)>,
    /// Nothing if the process has no start, and any state may be it.
    pub initial: Option<usize>,
    pub has_intervals: bool,
    /// A distinct identifier for each joint action that is used.
    action_names: FxHashMap<ActionId, String>,
    /// Whether each shape can be stated, by the pattern of its next states.
    known: FxHashMap<Pattern, Option<Vec<[f64; 2]>>>,
}

impl<'a> Flat<'a> {
    /// Keeps the rows that `offers` accepts. With a discount, each step ends the run with the rest of the
    /// probability, so that the total reward is the discounted value.
    pub fn new(
        step: &'a Step,
        rows: &'a NamedRows,
        offers: impl Fn(StateId, ActionId) -> bool,
        discount: Option<f64>,
        budget: &Budget,
    ) -> Result<Flat<'a>> {
        let (choices, moves, action_names, known) = Default::default();
        let mut flat =
            Flat { step, rows, discount, choices, moves, initial: None, has_intervals: false, action_names, known };
        for state in rows.states.ids() {
            if state.0 % 1024 == 0 {
                budget.check()?;
            }
            let mut choices = Vec::new();
            for row in rows.of(state).filter(|row| offers(state, row.action)) {
                let choice = flat.add_row(row, discount.unwrap_or(1.0)).map_err(|error| {
                    let (state, action) = (step.states.show(&rows.states.get(state)), step.actions.get(row.action));
                    error.prefixed(&format!(
                        "in the state {state}, under the action {}",
                        step.actions.space.show(&action)
                    ))
                })?;
                choices.push(choice);
            }
            choices.extend(rows.is_terminal(state).then(|| flat.add_certain(flat.end().unwrap_or(state.index()))));
            flat.choices.push(choices);
        }
        let staying = flat.end().map(|end| flat.add_certain(end));
        staying.into_iter().for_each(|choice| flat.choices.push([choice]));
        flat.add_start()?;
        let used =
            flat.choices.iter().flatten().filter_map(|(choice, _)| choice.action).unique().sorted().collect_vec();
        let names = identifiers(used.iter().map(|&id| step.actions.names(id).join("_")));
        flat.action_names = used.into_iter().zip(names).collect();
        Ok(flat)
    }

    fn add_start(&mut self) -> Result<()> {
        let Some(start) = self.rows.start() else { return Ok(()) };
        self.initial = Some(start.next[0].index());
        if !start.next.iter().all_equal() {
            let (choice, moves) = self.add_row(start, 1.0).map_err(|error| error.prefixed("at the start"))?;
            self.initial = Some(self.choices.len());
            self.choices.push([(Choice { action: None, ..choice }, moves)]);
        }
        Ok(())
    }

    fn add_certain(&mut self, next: usize) -> (Choice, usize) {
        self.moves.push([(next, Mass([1.0; 2]))]);
        (Choice { action: None, reward: 0.0 }, self.moves.len() - 1)
    }

    fn add_row(&mut self, row: Row, discount: f64) -> Result<(Choice, usize)> {
        let [reward, most] = [Extreme::Min, Extreme::Max].map(|end| row.shape.expect(end, |at| row.shape.rewards[at]));
        let states = row.next.iter().copied().sorted_unstable().dedup().collect_vec();
        let targets = row.next.iter().map(|next| states.partition_point(|other| other < next) as u32).collect_vec();
        let bounds = match row.shape.precise() {
            Some(_) => exact_bounds(row.shape, &targets),
            None => {
                self.known.entry((row.shape, targets)).or_insert_with_key(|key| exact_bounds(row.shape, &key.1)).clone()
            }
        };
        let bounds = bounds.ok_or_else(|| {
            Error::new(
                "nature's options are not one interval for each next state, which is all that this format states",
            )
            .note("an interval for each would also allow distributions that the program does not")
            .help("`--to dot` and `credal transitions` show any process")
        })?;
        if bounds.iter().any(|&[low, high]| low == 0.0 && high > 0.0) {
            return Err(Error::new(
                "nature can rule out a next state, and Storm and PRISM refuse an interval that starts at 0",
            )
            .help("`--to dot` and `credal transitions` show any process"));
        }
        if most - reward > ROUNDING * row.shape.rewards.iter().fold(0.0, |largest, reward| reward.abs().max(largest)) {
            return Err(Error::new(
                "nature can change the expected reward, and this format has one reward for each state and action",
            )
            .help("a utility on the current state or on the action does not depend on nature"));
        }
        let mass = |[low, high]: [f64; 2]| {
            Mass([low, if high - low > ROUNDING * high { high } else { low }].map(|it| it * discount))
        };
        let moves =
            states.iter().zip(bounds).map(|(next, bounds)| (next.index(), mass(bounds))).filter(|_| discount > 0.0);
        let ending = self.end().filter(|_| discount < 1.0).map(|end| (end, Mass([1.0 - discount; 2])));
        self.moves.push(moves.chain(ending));
        self.has_intervals |= self.moves[self.moves.len() - 1].iter().any(|(_, mass)| !mass.is_precise());
        Ok((Choice { action: Some(row.action), reward: row.reward + reward }, self.moves.len() - 1))
    }

    /// The state in which every run ends.
    pub fn end(&self) -> Option<usize> {
        self.discount.map(|_| self.rows.states.len())
    }

    /// Whether it is a Markov chain: no choice is left to the agent or to nature.
    pub fn is_chain(&self) -> bool {
        !self.has_intervals && self.choices.iter().all(|choices| choices.len() == 1)
    }

    pub fn action_name(&self, choice: Choice) -> &str {
        choice.action.map_or("_", |action| &self.action_names[&action])
    }

    /// A state in words, on one line.
    pub fn describe(&self, state: usize) -> String {
        match state {
            _ if state < self.rows.states.len() => {
                self.step.states.show(&self.rows.states.get(StateId::new(state))).replace(char::is_control, " ")
            }
            _ if Some(state) == self.end() => "the run has ended".to_owned(),
            _ => "before the start".to_owned(),
        }
    }

    /// The name of each label, and the labels of each state: its fluents, `terminal` and `end`.
    pub fn labels(&self) -> (Vec<String>, Csr<u32>) {
        let (mut fluents, mut labels) = (IndexSet::new(), Csr::default());
        for state in self.rows.states.ids() {
            let names = self.step.states.names(&self.rows.states.get(state));
            let held = names.into_iter().map(|name| fluents.insert_full(name).0 as u32 + 2);
            labels.push(self.rows.is_terminal(state).then_some(0).into_iter().chain(held));
        }
        (labels.len()..self.choices.len()).for_each(|state| labels.push((Some(state) == self.end()).then_some(1)));
        let own = ["terminal", "end"].map(String::from);
        (own.into_iter().chain(identifiers(fluents.into_iter().map(String::from))).collect(), labels)
    }

    /// A sentence on how to get the process's value from the file.
    pub fn remark(&self) -> Option<String> {
        let query = if self.is_chain() { "R=?" } else { "Rmax=?" };
        let is_delayed = self.initial.is_some_and(|initial| initial >= self.rows.states.len());
        match self.discount {
            Some(discount) => Some(format!("The value at discount {discount} is {query} [F \"end\"].")),
            None if is_delayed => {
                Some(format!("The first move draws the start, so the value is {query} [Cdiscount=G] divided by G."))
            }
            None => None,
        }
    }
}

/// Distinct identifiers that resemble some names, and are no keywords.
fn identifiers(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken: IndexSet<String> = KEYWORDS.split_whitespace().map(String::from).collect();
    let keywords = taken.len();
    for name in names {
        let words = name.replace('-', " neg ");
        let plain =
            words.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("_");
        let plain = match plain.chars().next() {
            None => "none".to_owned(),
            Some(first) if first.is_ascii_lowercase() => plain,
            Some(_) => format!("a_{plain}"),
        };
        if !taken.insert(plain.clone()) {
            taken.insert(format!("{plain}__{}", taken.len() - keywords));
        }
    }
    taken.into_iter().skip(keywords).collect()
}
