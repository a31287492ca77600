//! A policy as a table over numbered states, and the views of it that a page shows.

use std::cell::RefCell;

use itertools::Itertools;
use serde::Serialize;

use super::coordinates::Family;
use super::grid::Grid;
use super::runs::RunGraph;
use super::table::StateList;
use super::tree::DecisionTree;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{ActionId, Detail, Extreme, Shape, Space, State, Step, Stepper};
use crate::plan::mask::{NO_ACTION, stage};

/// The most sets of outcomes that one step is drawn with.
const MOST_BRANCHES: usize = 64;
/// The most actions whose use is counted by name.
const MOST_USES: usize = 8;

/// An action and a value for each of some numbered states. Where the policy has an automaton, a state of the process
/// has one number for each state of the automaton that it occurs with.
pub struct TabularPolicy<'a> {
    pub step: &'a Step,
    /// The fluents of each number, and a number for some fluents.
    pub state: &'a dyn Fn(usize) -> State,
    pub find: &'a dyn Fn(&[u32]) -> Option<usize>,
    /// The automaton's state at each number. It is empty unless the automaton has several.
    pub memories: &'a [u32],
    pub values: &'a [f64],
    /// The actions at each [`stage`].
    pub stages: &'a [Vec<u32>],
    pub horizon: Option<usize>,
    /// The numbers that a run can start at, and the distribution whose outcomes they are, if they are all listed.
    pub starts: &'a [usize],
    pub start: Option<&'a Shape>,
    /// Whether the process is known to be small enough for the outcomes of a step to be listed.
    pub is_small: bool,
}

/// The views of a policy. Each has a bounded size.
#[derive(Serialize)]
pub struct Views {
    states: usize,
    /// Whether later steps may act otherwise. Only the graph shows them.
    first_step_only: bool,
    /// The commonest actions, and the states that take each.
    uses: Vec<(String, usize)>,
    other_actions: usize,
    tree: DecisionTree,
    grid: Option<Grid>,
    graph: Option<RunGraph>,
    table: StateList,
}

impl TabularPolicy<'_> {
    /// `show` writes a value with the digits that its bounds support.
    pub fn views(&self, show: &dyn Fn(f64) -> String, budget: &Budget) -> Result<Views> {
        let policy = NamedPolicy::new(self, show, budget);
        let families = Family::all(&policy);
        let counts = (0..policy.len()).map(|state| policy.action(state)).counts();
        let mut uses = counts.into_iter().sorted_by_key(|&(action, count)| (std::cmp::Reverse(count), action));
        Ok(Views {
            states: policy.len(),
            first_step_only: self.stages.len() > 1,
            uses: uses.by_ref().take(MOST_USES).map(|(action, count)| (policy.action_name(action), count)).collect(),
            other_actions: uses.len(),
            tree: DecisionTree::new(&policy, &families),
            grid: Grid::new(&policy, &families)?,
            graph: RunGraph::new(&policy)?,
            table: StateList::new(&policy),
        })
    }
}

/// A policy as the views read it. The automaton's state is one more fluent.
pub(super) struct NamedPolicy<'a> {
    pub table: &'a TabularPolicy<'a>,
    /// For each value of each fluent, the atom that holds then.
    pub atoms: Vec<Vec<Option<String>>>,
    show: &'a dyn Fn(f64) -> String,
    stepper: RefCell<Stepper<'a>>,
    budget: &'a Budget,
}

/// A set of next states that nature picks from, and its least and greatest mass.
#[derive(Clone, Serialize)]
pub(super) struct Branch {
    pub mass: [f64; 2],
    pub states: Vec<usize>,
}

impl<'a> NamedPolicy<'a> {
    fn new(table: &'a TabularPolicy, show: &'a dyn Fn(f64) -> String, budget: &'a Budget) -> NamedPolicy<'a> {
        let mut atoms = atoms_of(&table.step.states);
        if let Some(&last) = table.memories.iter().max() {
            atoms.push((0..=last).map(|memory| Some(format!("stage({memory})"))).collect());
        }
        NamedPolicy { table, atoms, show, stepper: RefCell::new(Stepper::new(table.step, Detail::default())), budget }
    }

    pub fn len(&self) -> usize {
        self.table.values.len()
    }

    pub fn state(&self, number: usize) -> Vec<u32> {
        let mut state = (self.table.state)(number);
        state.extend(self.table.memories.get(number));
        state
    }

    pub fn value(&self, state: usize) -> f64 {
        self.table.values[state]
    }

    pub fn value_text(&self, state: usize) -> String {
        (self.show)(self.value(state))
    }

    /// The action of a state in the first step.
    pub fn action(&self, state: usize) -> u32 {
        stage(self.table.stages, usize::MAX)[state]
    }

    /// How a run starts, if that can be drawn. The successors say nothing of the automaton, so with one no run can.
    pub fn start(&self) -> Option<Vec<Branch>> {
        branches(self.table.start.filter(|_| self.table.memories.is_empty())?, self.table.starts)
    }

    /// What follows an action in a state, unless it is too much to draw or leaves the table.
    pub fn successors(&self, state: usize, action: u32) -> Result<Option<Vec<Branch>>> {
        if !self.table.is_small {
            return Ok(None);
        }
        let (state, action) = ((self.table.state)(state), self.table.step.actions.get(ActionId(action)));
        let transition = self.stepper.borrow_mut().transition(&state, &action, self.budget)?;
        Ok(transition.and_then(|transition| {
            let find = |&next| (self.table.find)(&transition.states.get(next));
            branches(transition.row().shape, &transition.row().next.iter().map(find).collect::<Option<Vec<_>>>()?)
        }))
    }

    pub fn action_name(&self, action: u32) -> String {
        if action == NO_ACTION {
            return "(the run ends)".into();
        }
        listed(self.table.step.actions.names(ActionId(action)))
    }

    /// The true atoms among these values of fluents, sorted as text.
    pub fn name(&self, values: impl IntoIterator<Item = (usize, u32)>) -> String {
        listed(values.into_iter().filter_map(|(axis, value)| self.atoms[axis][value as usize].as_deref()).sorted())
    }

    pub fn state_name(&self, state: usize) -> String {
        self.name(self.state(state).into_iter().enumerate())
    }
}

/// The distinct sets of next states of a row, unless they are too many to draw. `next` has the state of each outcome.
fn branches(shape: &Shape, next: &[usize]) -> Option<Vec<Branch>> {
    let states = |set: &[u32]| set.iter().map(|&outcome| next[outcome as usize]).sorted().dedup().collect_vec();
    let distinct = shape.sets.iter().map(states).unique().take(MOST_BRANCHES + 1).collect_vec();
    let branch = |wanted: Vec<usize>| {
        let mass = |extreme| shape.expect_sets(extreme, |set| f64::from(states(set) == wanted));
        Branch { mass: [mass(Extreme::Min), mass(Extreme::Max)], states: wanted }
    };
    (distinct.len() <= MOST_BRANCHES).then(|| distinct.into_iter().map(branch).collect())
}

/// The atoms of each fluent. The initial state of a monitor has none.
fn atoms_of(space: &Space) -> Vec<Vec<Option<String>>> {
    let name = |axis, value| space.atom(axis, value).filter(|_| value != 0 || !space.is_memory(axis));
    let names = |(axis, domain)| (0..domain as u32).map(|value| Some(name(axis, value)?.1.to_owned())).collect();
    space.domains().enumerate().map(names).collect()
}

pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Some(names.into_iter().join(", ")).filter(|list| !list.is_empty()).unwrap_or_else(|| "(none)".into())
}
