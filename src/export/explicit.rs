//! Rows read as model checkers take them: one reward for each state and action, and one probability or interval for
//! each next state. Nothing is copied; a row is converted as it is written.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::intervals::{ROUNDING, exact_bounds};
use super::words::{Mass, identifiers};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::model::{ActionId, Extreme, NamedRows, Row, Shape, StateId, Step, braces};

/// A choice of an exported state.
#[derive(Clone, Copy)]
pub enum Choice<'a> {
    Step(Row<'a>),
    /// Draws an uncertain start.
    Start(Row<'a>),
    /// Surely goes to this state, once the run has ended.
    Jump(usize),
}

/// A shape, and for each of its outcomes the position of its next state among the distinct ones.
type Pattern = (*const Shape, Vec<u32>);

/// The states are those of the rows, then an `end` state if there is a discount, then one before an uncertain start.
pub struct ExplicitView<'a> {
    step: &'a Step,
    rows: &'a NamedRows,
    discount: Option<f64>,
    pub has_intervals: bool,
    /// A distinct identifier for each joint action that is used.
    action_names: FxHashMap<ActionId, String>,
    /// The bounds on each next state, for the rows in which nature has a say.
    bounds: FxHashMap<Pattern, Vec<[f64; 2]>>,
}

impl<'a> ExplicitView<'a> {
    /// Refuses rows that the formats cannot state. With a discount, each step ends the run with the rest of the
    /// probability, so that the total reward is the discounted value.
    pub fn new(step: &'a Step, rows: &'a NamedRows, discount: Option<f64>, budget: &Budget) -> Result<Self> {
        let used = rows.state_ids().flat_map(|state| rows.of(state)).map(|row| row.action);
        let used = used.unique().sorted().collect_vec();
        let names = identifiers(used.iter().map(|&id| step.actions.names(id).join("_")));
        let action_names = used.into_iter().zip(names).collect();
        let mut view =
            ExplicitView { step, rows, discount, has_intervals: false, action_names, bounds: FxHashMap::default() };
        for state in rows.state_ids() {
            if state.0 % 1024 == 0 {
                budget.check()?;
            }
            for row in rows.of(state) {
                view.admit(row, discount != Some(0.0)).map_err(|error| {
                    let (state, action) = (view.state_name(state), braces(&step.actions.names(row.action)));
                    let quoted = |text| shlex::try_quote(text).unwrap_or(text.into());
                    let arguments = format!("--state {} --action {}", quoted(&state), quoted(&action));
                    error
                        .prefixed(&format!("in the state {state}, under the action {action}"))
                        .help(format!("`credal transitions` with {arguments} shows this step"))
                })?;
            }
        }
        if let Some(start) = view.uncertain_start() {
            let placed = |error: Error| error.prefixed("at the start").help("--state gives a start that is certain");
            view.admit(start, true).map_err(placed)?;
        }
        Ok(view)
    }

    /// Checks that a row can be stated, and records its bounds. `is_followed` is whether its next states are written.
    fn admit(&mut self, row: Row, is_followed: bool) -> Result<()> {
        if row.shape.precise().is_some() {
            return Ok(());
        }
        let pattern: Pattern = (row.shape, distinct_next(row).1);
        if self.bounds.contains_key(&pattern) {
            return Ok(());
        }
        let mut bounds = exact_bounds(row.shape, &pattern.1).ok_or_else(|| {
            Error::new(
                "nature's options are not one interval for each next state, which is all that this format states",
            )
            .note("an interval for each would also allow distributions that the program does not")
        })?;
        if bounds.iter().any(|&[low, high]| low == 0.0 && high > 0.0) {
            return Err(Error::new(
                "nature can rule out a next state, and Storm and PRISM refuse an interval that starts at 0",
            ));
        }
        let rewards = &row.shape.rewards;
        let [least, most] = [Extreme::Min, Extreme::Max].map(|end| row.shape.expect(end, |outcome| rewards[outcome]));
        if most - least > ROUNDING * rewards.iter().fold(0.0, |largest, reward| reward.abs().max(largest)) {
            return Err(Error::new(
                "nature can change the expected reward, and this format has one reward for each state and action",
            )
            .help("a utility on the current state or on the action does not depend on nature"));
        }
        for [low, high] in &mut bounds {
            if *high - *low > ROUNDING * *high { self.has_intervals |= is_followed } else { *high = *low }
        }
        self.bounds.insert(pattern, bounds);
        Ok(())
    }

    fn uncertain_start(&self) -> Option<Row<'a>> {
        self.rows.rows.start().filter(|start| !start.next.iter().all_equal())
    }

    pub fn state_count(&self) -> usize {
        self.rows.state_count() + usize::from(self.discount.is_some()) + usize::from(self.uncertain_start().is_some())
    }

    /// Nothing if the process has no start, and any state may be it.
    pub fn initial(&self) -> Option<usize> {
        let start = self.rows.start()?;
        Some(if self.uncertain_start().is_some() { self.state_count() - 1 } else { start.next[0].index() })
    }

    /// The state in which every run ends.
    pub fn end(&self) -> Option<usize> {
        self.discount.map(|_| self.rows.state_count())
    }

    pub fn choices(&self, state: usize) -> impl Iterator<Item = Choice<'a>> + use<'a> {
        let rows = &self.rows.rows;
        let own = (state < rows.state_count()).then(|| StateId::new(state));
        let added = match own {
            Some(own) => rows.is_terminal(own).then(|| Choice::Jump(self.end().unwrap_or(state))),
            None if Some(state) == self.end() => Some(Choice::Jump(state)),
            None => self.uncertain_start().map(Choice::Start),
        };
        own.into_iter().flat_map(move |own| rows.of(own)).map(Choice::Step).chain(added)
    }

    /// Each choice with its state.
    pub fn all_choices(&self) -> impl Iterator<Item = (usize, Choice<'a>)> {
        (0..self.state_count()).flat_map(|state| self.choices(state).map(move |choice| (state, choice)))
    }

    /// The expected reward, which nature cannot change.
    pub fn reward(&self, choice: Choice) -> f64 {
        let Choice::Step(row) = choice else { return 0.0 };
        row.reward + row.shape.expect(Extreme::Min, |outcome| row.shape.rewards[outcome])
    }

    /// The next states, in ascending order.
    pub fn successors(&self, choice: Choice) -> Vec<(usize, Mass)> {
        let (row, discount) = match choice {
            Choice::Step(row) => (row, self.discount.unwrap_or(1.0)),
            Choice::Start(row) => (row, 1.0),
            Choice::Jump(next) => return vec![(next, Mass([1.0; 2]))],
        };
        let (states, targets) = distinct_next(row);
        let bounds = match row.shape.precise() {
            Some(_) => exact_bounds(row.shape, &targets).expect("precise masses are their own bounds"),
            None => self.bounds[&(row.shape as *const Shape, targets)].clone(),
        };
        let masses = bounds.into_iter().map(|bounds| Mass(bounds.map(|bound| bound * discount)));
        let onward = states.into_iter().map(Id::index).zip(masses).filter(|_| discount > 0.0);
        onward.chain(self.end().filter(|_| discount < 1.0).map(|end| (end, Mass([1.0 - discount; 2])))).collect()
    }

    /// Whether it is a Markov chain: no choice is left to the agent or to nature.
    pub fn is_chain(&self) -> bool {
        !self.has_intervals && self.rows.state_ids().all(|state| self.rows.of(state).len() <= 1)
    }

    pub fn action_name(&self, choice: Choice) -> &str {
        if let Choice::Step(row) = choice { &self.action_names[&row.action] } else { "_" }
    }

    fn state_name(&self, state: StateId) -> String {
        self.step.states.show(&self.rows.states.get(state))
    }

    /// A state in words, on one line.
    pub fn describe(&self, state: usize) -> String {
        if state < self.rows.state_count() {
            self.state_name(StateId::new(state)).replace(char::is_control, " ")
        } else if Some(state) == self.end() {
            "the run has ended".to_owned()
        } else {
            "before the start".to_owned()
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
        (labels.len()..self.state_count()).for_each(|state| labels.push((Some(state) == self.end()).then_some(1)));
        let own = ["terminal", "end"].map(String::from);
        (own.into_iter().chain(identifiers(fluents.into_iter().map(String::from))).collect(), labels)
    }

    /// A sentence on how to get the process's value from the file.
    pub fn remark(&self) -> Option<String> {
        let query = if self.is_chain() { "R=?" } else { "Rmax=?" };
        match self.discount {
            Some(discount) => Some(format!("The value at discount {discount} is {query} [F \"end\"].")),
            None => self.uncertain_start().map(|_| {
                format!("The first move draws the start, so the value is {query} [Cdiscount=G] divided by G.")
            }),
        }
    }
}

/// The distinct next states of a row in ascending order, and the position among them of each outcome's.
fn distinct_next(row: Row) -> (Vec<StateId>, Vec<u32>) {
    let states = row.next.iter().copied().sorted_unstable().dedup().collect_vec();
    let targets = row.next.iter().map(|next| states.partition_point(|other| other < next) as u32).collect();
    (states, targets)
}
