//! The states of a process, explored as far as a formula looks.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::source::Span;
use crate::ground::program::AtomId;
use crate::model::{ActionId, Detail, Space, State, StateId, Step, Stepper};

/// One outcome of a step.
#[derive(Clone)]
pub struct Effect {
    /// The violations, and the atoms that formulas read, that hold in the step.
    pub atoms: Rc<[AtomId]>,
    pub next: StateId,
}

pub struct World<'a> {
    step: &'a Step,
    stepper: Stepper<'a>,
    watched: &'a BTreeMap<AtomId, Span>,
    budget: &'a Budget,
    states: IndexSet<State, FxBuildHasher>,
    effects: FxHashMap<(StateId, ActionId), Rc<[Effect]>>,
    /// The variable of each current value, and the value under which the atom holds.
    of_state: FxHashMap<AtomId, (usize, u32)>,
    of_action: FxHashSet<AtomId>,
}

fn places(space: &Space) -> FxHashMap<AtomId, (usize, u32)> {
    let values =
        space.domains().enumerate().flat_map(|(axis, domain)| (0..domain as u32).map(move |value| (axis, value)));
    values.filter_map(|(axis, value)| Some((space.atom(axis, value)?.0, (axis, value)))).collect()
}

impl<'a> World<'a> {
    pub fn new(step: &'a Step, watched: &'a BTreeMap<AtomId, Span>, budget: &'a Budget) -> Self {
        let (of_state, of_action) =
            (places(&step.states), step.actions.space.all_atoms().map(|(atom, _)| atom).collect());
        let labelled: Vec<AtomId> = watched.keys().copied().collect();
        let stepper = Stepper::new(step, Detail { labelled: &labelled, ..Detail::default() });
        World {
            step,
            stepper,
            watched,
            budget,
            states: Default::default(),
            effects: Default::default(),
            of_state,
            of_action,
        }
    }

    pub fn number(&mut self, state: State) -> StateId {
        StateId::new(self.states.insert_full(state).0)
    }

    pub fn state(&self, state: StateId) -> &State {
        &self.states[state.index()]
    }

    fn stuck(&self, state: StateId) -> Error {
        Error::new(format!("no action is available in the state {}", self.step.states.show(self.state(state))))
    }

    fn current(&self, state: StateId, atom: AtomId) -> Option<bool> {
        self.of_state.get(&atom).map(|&(axis, value)| self.state(state)[axis] == value)
    }

    /// The joint actions to try, which are none once the run has ended.
    pub fn actions(&self, state: StateId) -> Result<impl Iterator<Item = ActionId> + use<>> {
        let count = if self.step.is_terminal(self.state(state)) { 0 } else { self.step.actions.count()? };
        Ok((0..count).map(ActionId::new))
    }

    /// An atom's value, if the state and the action fix it.
    pub fn fixed(&self, state: StateId, action: ActionId, atom: AtomId) -> Option<bool> {
        let actions = &self.step.actions;
        let taken = |atom: &AtomId| actions.space.atoms(&actions.get(action)).contains(atom);
        self.of_action.get(&atom).map(taken).or_else(|| self.current(state, atom))
    }

    /// All that can happen, which is nothing if the action is not available.
    pub fn effects(&mut self, state: StateId, action: ActionId) -> Result<Rc<[Effect]>> {
        if let Some(known) = self.effects.get(&(state, action)) {
            return Ok(known.clone());
        }
        let (joint, mut effects) = (self.step.actions.get(action), Vec::new());
        if let Some(transition) = self.stepper.transition(&self.states[state.index()], &joint, self.budget)? {
            let labels: Vec<Rc<[AtomId]>> = transition.labels.iter().map(|atoms| atoms[..].into()).collect();
            for outcome in transition.row().outcomes() {
                let next = self.number(transition.states.get(outcome.next));
                effects.push(Effect { atoms: labels[outcome.label.index()].clone(), next });
            }
        }
        Ok(self.effects.entry((state, action)).or_insert(effects.into()).clone())
    }

    /// A derived atom belongs to the state if every step from there agrees on it.
    pub fn holds(&mut self, state: StateId, atom: AtomId) -> Result<bool> {
        if let Some(value) = self.current(state, atom) {
            return Ok(value);
        }
        let depends = self.step.watched.get(&atom).map(|reading| self.step.variables[reading.variable].depends);
        if depends.is_some_and(|depends| depends.is_known() && !depends.action) {
            return Ok(self.step.settled(self.state(state)).contains(&atom));
        }
        let steps = self.step.actions.ids()?.map(|action| self.effects(state, action));
        let steps = steps.collect::<Result<Vec<_>>>()?;
        match steps
            .iter()
            .flat_map(|effects| &effects[..])
            .map(|effect| effect.atoms.contains(&atom))
            .dedup()
            .at_most_one()
        {
            Ok(value) => value.ok_or_else(|| self.stuck(state)),
            Err(_) => {
                let (name, state) = (self.step.program.show(atom), self.step.states.show(self.state(state)));
                Err(Error::new(format!("the state {state} does not settle `{name}`"))
                    .at(self.watched[&atom])
                    .note("it depends on the action, on chance or on the stable model, and a formula speaks of states"))
            }
        }
    }
}
