//! The transition relation of a step on decision diagrams, and the states and actions in which the step is at fault.
//!
//! The relation is kept as one conjunct for each node, and an image quantifies each variable after its last conjunct:
//! the partitioned relation with early quantification of Burch, Clarke and Long (1991).

mod images;
mod relations;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::encoding::{Encoding, PartitionedRelation};
use super::set::StateSet;
use crate::base::budget::Budget;
use crate::base::diagram::Bdd;
use crate::base::engine::OnInconsistent;
use crate::base::error::Result;
use crate::base::formula::Formula;
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::ground::program::AtomId;
use crate::model::space::State;
use crate::model::states::{StateId, StateTable};
use crate::model::step::Step;
use crate::model::tables::{Flag, VarId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// A step on diagrams. Sets of states are over the variables of the current state, and hold only real values.
pub struct SymbolicModel<'a> {
    step: &'a Step,
    encoding: Encoding<'a>,
    pub everything: Bdd,
    /// The states whose monitors have empty memories.
    pub fresh: Bdd,
    pub terminal: Bdd,
    /// The states in which no action is available.
    stuck: Bdd,
    /// Pairs of a state and an action. The action is available in all three.
    available: Bdd,
    inconsistent: Bdd,
    faulty: Bdd,
    /// The relation in each direction, once it has been needed.
    products: [Option<PartitionedRelation>; 2],
    /// Every state, and the states that lead to each, once a backward step has needed them.
    sources: Option<(StateTable, Csr<StateId>)>,
    live_nodes: usize,
}

/// The variable that follows those of the step and holds the set that a node drew.
fn drawn_set(step: &Step, node: usize) -> VarId {
    VarId::new(step.variables.len().max(step.states.variables.len() + step.actions.space.variables.len()) + node)
}

fn roots(step: &Step) -> Vec<VarId> {
    [&step.states.variables[..], &step.actions.space.variables].concat()
}

/// Puts the action on top, and each other variable where a node first has it. A fluent's next value comes
/// right after its current one, so that either can be renamed to the other.
fn order(step: &Step, count: usize) -> impl Iterator<Item = VarId> {
    let fluent_of: FxHashMap<VarId, VarId> =
        step.next.iter().copied().zip(step.states.variables.iter().copied()).collect();
    let of_nodes = step.cone(step.next.iter().copied(), false).into_iter().chain(step.all_nodes());
    let of_nodes = of_nodes.flat_map(|(at, node)| [&node.inputs[..], &[drawn_set(step, at)], &node.outputs].concat());
    let mut order: IndexSet<VarId, FxBuildHasher> = IndexSet::default();
    for variable in [step.actions.space.variables[0]].into_iter().chain(of_nodes).chain((0..count).map(VarId::new)) {
        let first = fluent_of.get(&variable).copied().unwrap_or(variable);
        order.extend([first].iter().chain(step.next.get(first.index())));
    }
    order.into_iter()
}

impl<'a> SymbolicModel<'a> {
    /// Gives up, now or later, when the diagrams have `most_nodes` or fill the memory.
    pub fn new(step: &'a Step, most_nodes: usize, budget: &'a Budget) -> Result<SymbolicModel<'a>> {
        let hidden = step.variables.iter().skip(roots(step).len()).map(|variable| variable.domain);
        let sets =
            step.nodes.iter().map(|node| if node.is_set_valued() || node.can_fail() { node.sets.len() } else { 1 });
        let domains = step.states.domains().chain(step.actions.space.domains()).chain(hidden).chain(sets);
        let domains: IdVec<VarId, usize> = domains.chain(step.followers.iter().map(|_| 1)).collect();
        let order = order(step, domains.len());
        let mut encoding = Encoding::new(domains, order, most_nodes, budget);
        let mut all = |variables: &[VarId], allows: &dyn Fn(usize, usize) -> bool| {
            let mut variables: Vec<VarId> = variables.to_vec();
            variables.sort_by_key(|&variable| encoding.levels[variable].start);
            variables.iter().rfold(Bdd::TRUE, |rest, &variable| {
                let allowed = encoding.test(variable, |value| allows(variable.index(), value));
                encoding.store.and(allowed, rest)
            })
        };
        let (everything, available) = (all(&step.states.variables, &|_, _| true), all(&roots(step), &|_, _| true));
        let fresh = all(&step.states.variables, &|axis, value| value == 0 || !step.states.is_memory(axis));
        let [terminal, stuck, inconsistent, faulty] = [Bdd::FALSE; 4];
        let mut symbolic = SymbolicModel {
            step,
            encoding,
            everything,
            fresh,
            terminal,
            stuck,
            available,
            inconsistent,
            faulty,
            products: [None, None],
            sources: None,
            live_nodes: 0,
        };
        if let Some(terminal) = &step.terminal {
            symbolic.terminal = symbolic.flagged(terminal, false)?;
        }
        symbolic.find_faults()?;
        Ok(symbolic)
    }

    pub fn and(&mut self, f: Bdd, g: Bdd) -> Bdd {
        self.encoding.store.and(f, g)
    }

    pub fn or(&mut self, f: Bdd, g: Bdd) -> Bdd {
        self.encoding.store.or(f, g)
    }

    pub fn without(&mut self, f: Bdd, g: Bdd) -> Bdd {
        self.encoding.store.and_not(f, g)
    }

    /// The set of the states in a table.
    pub fn of_table(&mut self, states: &StateTable) -> Bdd {
        let values: Vec<u32> = states.ids().flat_map(|id| states.get(id)).collect();
        self.encoding.relation(self.step.states.variables.clone(), &values, states.len()).diagram
    }

    /// The states in which a formula holds. Its atoms are fluents, or watched atoms that only the state matters to.
    pub fn of_formula(&mut self, formula: &Formula<AtomId>) -> Result<Bdd> {
        let states = &self.step.states;
        let values =
            states.domains().enumerate().flat_map(|(axis, all)| (0..all as u32).map(move |value| (axis, value)));
        let fluents = values.filter_map(|(axis, value)| Some((states.atom(axis, value)?.0, (VarId::new(axis), value))));
        let holds = self.formula(formula, &fluents.collect())?;
        Ok(self.and(holds, self.everything))
    }

    fn formula(&mut self, formula: &Formula<AtomId>, fluents: &FxHashMap<AtomId, (VarId, u32)>) -> Result<Bdd> {
        let mut all =
            |parts: &[Formula<AtomId>]| parts.iter().map(|it| self.formula(it, fluents)).collect::<Result<Vec<_>>>();
        Ok(match formula {
            Formula::Not(inner) => {
                let inner = self.formula(inner, fluents)?;
                self.encoding.store.not(inner)
            }
            Formula::And(parts) => all(parts).map(|parts| self.encoding.store.all(parts))?,
            Formula::Or(parts) => all(parts).map(|parts| self.encoding.store.any(parts))?,
            Formula::Iff(sides) => {
                let sides = all(&sides[..])?;
                self.encoding.store.iff(sides[0], sides[1])
            }
            Formula::Atom(atom) => match (fluents.get(atom), self.step.watched.get(atom)) {
                (Some(&(variable, value)), _) => self.encoding.relation(vec![variable], &[value], 1).diagram,
                (None, Some(flag)) => self.flagged(flag, false)?,
                (None, None) => {
                    let step = self.step;
                    self.select(self.everything, |state| Ok(step.settled(state).contains(atom)))?
                }
            },
        })
    }

    /// The states and actions in which a flag can hold; with `failing`, in a stable model of the whole step.
    fn flagged(&mut self, flag: &Flag, failing: bool) -> Result<Bdd> {
        let holds = self.encoding.relation(vec![flag.variable], &flag.values, flag.values.len()).diagram;
        let relations = self.relations(&self.step.cone([flag.variable], failing), Self::outcomes);
        self.onto_roots(holds, &[flag.variable], relations)
    }

    /// Fails if a step from one of some states is inconsistent, or gives a fluent no single next value.
    pub fn check_steps(&mut self, states: Bdd) -> Result<()> {
        let (step, budget) = (self.step, self.encoding.budget);
        let live = self.without(states, self.terminal);
        let inconsistent = if step.on_inconsistent == OnInconsistent::Error { self.inconsistent } else { Bdd::FALSE };
        for (pairs, error) in [(inconsistent, Step::inconsistent as fn(_, &_, &_, _) -> _), (self.faulty, Step::faulty)]
        {
            let pairs = self.and(pairs, live);
            self.encoding.check()?;
            if pairs != Bdd::FALSE {
                let [state, action] =
                    [&step.states, &step.actions.space].map(|it| self.encoding.member(pairs, &it.variables));
                return Err(error(step, &state, &action, budget));
            }
        }
        Ok(())
    }

    /// One of some states that is not terminal and has no available action.
    pub fn stuck_among(&mut self, states: Bdd) -> Option<State> {
        let stuck = self.and(states, self.stuck);
        let stuck = self.without(stuck, self.terminal);
        (stuck != Bdd::FALSE).then(|| self.encoding.member(stuck, &self.step.states.variables))
    }

    /// Whether every action is available in each of some states.
    pub fn is_unrestricted(&mut self, states: Bdd) -> bool {
        let actions = &self.step.actions.space.variables;
        let pairs = actions.iter().fold(states, |pairs, &variable| {
            let real = self.encoding.test(variable, |_| true);
            self.and(pairs, real)
        });
        self.without(pairs, self.available) == Bdd::FALSE
    }

    /// Whether a step from one of some states lacks a stable model under some total choice.
    pub fn loses_mass(&mut self, states: Bdd) -> Result<bool> {
        let live = self.without(states, self.terminal);
        let losing = self.and(live, self.inconsistent);
        self.encoding.check().map(|()| losing != Bdd::FALSE)
    }

    /// The pairs of a state and an action that is available in it.
    pub fn available_pairs(&mut self) -> Result<StateSet> {
        self.encoding.check()?;
        Ok(StateSet::new(&self.encoding, &roots(self.step), self.available))
    }

    /// The states that differ from one of these only in the monitors' memories, and have empty ones.
    pub fn forgetting(&mut self, states: Bdd) -> Bdd {
        let space = &self.step.states;
        let memories = self.encoding.cube(space.variables.iter().copied().filter(|it| space.is_memory(it.index())));
        let any = self.encoding.store.exists(memories, states);
        self.and(any, self.fresh)
    }

    pub fn set(&mut self, states: Bdd) -> Result<StateSet> {
        self.encoding.check()?;
        Ok(StateSet::new(&self.encoding, &self.step.states.variables, states))
    }
}
