//! A policy as a solver has it, and the views of it that a page shows.

use itertools::Itertools;
use serde::Serialize;

use super::coordinates::Family;
use super::graph::Graph;
use super::grid::Grid;
use super::table::Table;
use super::tree::Tree;
use crate::base::error::Result;
use crate::model::{ActionId, Actions, Extreme, Shape, Space};
use crate::plan::mask::{NO_ACTION, stage};

/// The most sets of outcomes that one step is drawn with.
const MOST_BRANCHES: usize = 64;
/// The most actions whose use is counted by name.
const MOST_USES: usize = 8;

/// A policy over numbered states.
pub struct Policy<'a> {
    /// For each value of each variable of a state, the atom that holds then.
    pub atoms: Vec<Vec<Option<String>>>,
    pub state: &'a dyn Fn(usize) -> Vec<u32>,
    pub values: &'a [f64],
    pub actions: &'a Actions,
    /// The action of each state at each [`stage`].
    pub stages: &'a [Vec<u32>],
    pub horizon: Option<usize>,
    /// The states that a run can start in, and how it does.
    pub starts: Vec<usize>,
    pub start: Option<Vec<Branch>>,
    /// What follows an action in a state, as [`branches`] gives it.
    pub step: &'a dyn Fn(usize, u32) -> Result<Option<Vec<Branch>>>,
}

/// A set of next states that nature picks from, and its least and greatest mass.
#[derive(Clone, Serialize)]
pub struct Branch {
    pub mass: [f64; 2],
    pub states: Vec<usize>,
}

/// The distinct sets of next states of a row, unless they are too many to draw. `next` gives the state of an outcome.
pub fn branches(shape: &Shape, next: impl Fn(usize) -> usize) -> Option<Vec<Branch>> {
    let states = |set: &[u32]| set.iter().map(|&outcome| next(outcome as usize)).sorted().dedup().collect_vec();
    let distinct = shape.sets.iter().map(states).unique().take(MOST_BRANCHES + 1).collect_vec();
    let branch = |wanted: Vec<usize>| {
        let mass = |extreme| shape.commit_to_sets(extreme, |set| f64::from(states(set) == wanted)).1;
        Branch { mass: [mass(Extreme::Min), mass(Extreme::Max)], states: wanted }
    };
    (distinct.len() <= MOST_BRANCHES).then(|| distinct.into_iter().map(branch).collect())
}

/// The atoms of a space of states, for [`Policy::atoms`]. An empty memory has none.
pub fn atoms_of(space: &Space) -> Vec<Vec<Option<String>>> {
    let name = |axis, value| space.atom(axis, value).filter(|_| value != 0 || !space.is_memory(axis));
    let names = |(axis, domain)| (0..domain as u32).map(|value| Some(name(axis, value)?.1.to_owned())).collect();
    space.domains().enumerate().map(names).collect()
}

impl Policy<'_> {
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// The action of a state in the first step.
    pub(super) fn action(&self, state: usize) -> u32 {
        stage(self.stages, usize::MAX)[state]
    }

    pub(super) fn action_name(&self, action: u32) -> String {
        if action == NO_ACTION {
            return "(the run ends)".into();
        }
        listed(self.actions.names(ActionId(action)))
    }

    /// The true atoms among these values of variables, sorted as text.
    pub(super) fn name(&self, values: impl IntoIterator<Item = (usize, u32)>) -> String {
        listed(values.into_iter().filter_map(|(axis, value)| self.atoms[axis][value as usize].as_deref()).sorted())
    }

    pub(super) fn state_name(&self, state: usize) -> String {
        self.name((self.state)(state).into_iter().enumerate())
    }

    pub fn portrait(&self) -> Result<Portrait> {
        let families = Family::all(self);
        let counts = (0..self.len()).map(|state| self.action(state)).counts();
        let mut uses = counts.into_iter().sorted_by_key(|&(action, count)| (std::cmp::Reverse(count), action));
        Ok(Portrait {
            states: self.len(),
            first_step_only: self.stages.len() > 1,
            uses: uses.by_ref().take(MOST_USES).map(|(action, count)| (self.action_name(action), count)).collect(),
            other_actions: uses.len(),
            tree: Tree::new(self, &families),
            grid: Grid::new(self, &families)?,
            graph: Graph::new(self)?,
            table: Table::new(self),
        })
    }
}

pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Some(names.into_iter().join(", ")).filter(|list| !list.is_empty()).unwrap_or_else(|| "(none)".into())
}

/// The views of a policy. Each has a bounded size.
#[derive(Serialize)]
pub struct Portrait {
    states: usize,
    /// Whether later steps may act otherwise. Only the graph shows them.
    first_step_only: bool,
    /// The commonest actions, and the states that take each.
    uses: Vec<(String, usize)>,
    other_actions: usize,
    tree: Tree,
    grid: Option<Grid>,
    graph: Option<Graph>,
    table: Table,
}
