//! The states of a process, explored as far as a formula looks.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::VerdictStep;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::source::Span;
use crate::ground::program::AtomId;
use crate::model::{ActionId, Detail, Space, State, Step, Stepper};
use crate::norms::logic::{Effect, World};

pub struct Explored<'a> {
    step: &'a Step,
    stepper: Stepper<'a>,
    watched: &'a BTreeMap<AtomId, Span>,
    budget: &'a Budget,
    states: IndexSet<State, FxBuildHasher>,
    effects: FxHashMap<(usize, usize), Rc<[Effect]>>,
    /// The variable of each current value, and of each action atom, and the value under which the atom holds.
    of_state: FxHashMap<AtomId, (usize, u32)>,
    of_action: FxHashMap<AtomId, (usize, u32)>,
}

fn places(space: &Space) -> FxHashMap<AtomId, (usize, u32)> {
    let values =
        space.domains().enumerate().flat_map(|(axis, domain)| (0..domain as u32).map(move |value| (axis, value)));
    values.filter_map(|(axis, value)| Some((space.atom(axis, value)?.0, (axis, value)))).collect()
}

impl<'a> Explored<'a> {
    pub fn new(step: &'a Step, watched: &'a BTreeMap<AtomId, Span>, budget: &'a Budget) -> Self {
        let (of_state, of_action) = (places(&step.states), places(&step.actions.space));
        let labelled: Vec<AtomId> = watched.keys().copied().collect();
        let stepper = Stepper::new(step, Detail { labelled: &labelled, ..Detail::default() });
        Explored {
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

    pub fn number(&mut self, state: State) -> usize {
        self.states.insert_full(state).0
    }

    pub fn names(&self, state: usize) -> Vec<String> {
        let (space, state) = (&self.step.states, &self.states[state]);
        space.names(state).into_iter().chain(space.memory(state)).map(String::from).collect()
    }

    pub fn describe(&self, action: usize, effect: &Effect) -> VerdictStep {
        let program = &self.step.program;
        let broken = program.process.norms.iter().filter(|norm| effect.atoms.contains(&norm.violation));
        VerdictStep {
            action: self.step.actions.names(ActionId::new(action)).into_iter().map(String::from).collect(),
            violations: broken.map(|norm| program.terms.show(norm.name)).collect(),
            next: self.names(effect.next),
        }
    }

    fn stuck(&self, state: usize) -> Error {
        Error::new(format!("no action is available in the state {}", self.step.states.show(&self.states[state])))
    }

    fn current(&self, state: usize, atom: AtomId) -> Option<bool> {
        self.of_state.get(&atom).map(|&(axis, value)| self.states[state][axis] == value)
    }
}

impl World for Explored<'_> {
    fn actions(&mut self, state: usize) -> Result<usize> {
        if self.step.is_terminal(&self.states[state]) { Ok(0) } else { self.step.actions.count() }
    }

    fn fixed(&self, state: usize, action: usize, atom: AtomId) -> Option<bool> {
        let taken = |&(axis, value): &(usize, u32)| self.step.actions.get(ActionId::new(action))[axis] == value;
        self.of_action.get(&atom).map(taken).or_else(|| self.current(state, atom))
    }

    fn effects(&mut self, state: usize, action: usize) -> Result<Rc<[Effect]>> {
        if let Some(known) = self.effects.get(&(state, action)) {
            return Ok(known.clone());
        }
        let (joint, mut effects) = (self.step.actions.get(ActionId::new(action)), Vec::new());
        if let Some(transition) = self.stepper.transition(&self.states[state], &joint, self.budget)? {
            let labels: Vec<Rc<[AtomId]>> = transition.labels.iter().map(|atoms| atoms[..].into()).collect();
            for outcome in transition.row().outcomes() {
                let next = self.number(transition.states.get(outcome.next));
                effects.push(Effect { atoms: labels[outcome.label.index()].clone(), next });
            }
        }
        Ok(self.effects.entry((state, action)).or_insert(effects.into()).clone())
    }

    /// A derived atom belongs to the state if every step from there agrees on it.
    fn holds(&mut self, state: usize, atom: AtomId) -> Result<bool> {
        if let Some(value) = self.current(state, atom) {
            return Ok(value);
        }
        let depends = self.step.watched.get(&atom).map(|reading| self.step.variables[reading.variable].depends);
        if depends.is_some_and(|depends| depends.is_known() && !depends.action) {
            return Ok(self.step.settled(&self.states[state]).contains(&atom));
        }
        let steps = (0..self.step.actions.count()?).map(|action| self.effects(state, action));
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
                let (name, state) = (self.step.program.show(atom), self.step.states.show(&self.states[state]));
                Err(Error::new(format!("the state {state} does not settle `{name}`"))
                    .at(self.watched[&atom])
                    .note("it depends on the action, on chance or on the stable model, and a formula speaks of states"))
            }
        }
    }
}
