//! One step of a process, as a causal network over finite variables.
//!
//! The state and the action are given. Nature commits to a distribution for each [`Interval`]. Then
//! the intervals and the [`Step::nodes`] are drawn, which makes one total choice, and last nature picks
//! a stable model: one member of the set that each node drew, and then of each of [`Step::followers`].
//!
//! Tables are dense, so they also hold contexts that no state leads to. What they say there means nothing.

use std::sync::{Arc, Mutex};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::build::{self, Dependencies, Effort, Excerpt, Wanted};
use super::direct::Direct;
use super::polytope::Polytope;
use super::space::{Actions, Space};
use crate::base::budget::Budget;
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::error::{Error, Result};
use crate::base::graph::{Lists, reachable};
use crate::base::id::{IdVec, id};
use crate::compile::forward::{Evaluator, Forward};
use crate::ground::fragment::Fragment;
use crate::ground::process::FluentId;
use crate::ground::program::{AtomId, ChoiceId, GroundProgram};

id!(
    /// The fluents come first, then the action, then the action fluents. Any other variable comes after
    /// those that it depends on.
    pub VarId
);

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// Its values are `0..domain`.
    pub domain: usize,
    pub depends: Dependence,
}

/// What can change a variable's value, directly or through other variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependence {
    pub state: bool,
    pub action: bool,
    /// A precise choice.
    pub chance: bool,
    pub interval: bool,
    /// Nature's pick of a stable model.
    pub guess: bool,
}

impl Dependence {
    /// Whether the state and the action settle the value.
    pub fn is_known(self) -> bool {
        !(self.chance || self.interval || self.guess)
    }
}

impl std::ops::BitOr for Dependence {
    type Output = Dependence;

    fn bitor(self, other: Dependence) -> Dependence {
        Dependence {
            state: self.state || other.state,
            action: self.action || other.action,
            chance: self.chance || other.chance,
            interval: self.interval || other.interval,
            guess: self.guess || other.guess,
        }
    }
}

/// A conditional distribution over sets of values of the outputs.
#[derive(Clone, Debug)]
pub struct Node {
    pub inputs: Vec<VarId>,
    /// A constraint has none.
    pub outputs: Vec<VarId>,
    /// Distinct tuples, each with a value for every output.
    pub tuples: Lists<u32>,
    /// Distinct sets of tuples. The empty set stands for no stable model.
    pub sets: Lists<u32>,
    /// For each context of the inputs, with the last varying fastest: distinct sets and their positive masses.
    pub rows: Lists<(u32, f64)>,
}

impl Node {
    /// A node of one output whose set `i` holds just the value `i`. It has no rows yet.
    pub(super) fn singletons(inputs: Vec<VarId>, values: usize) -> Node {
        let singletons = Lists::group(values, (0..values as u32).map(|value| (value, value)));
        Node { inputs, outputs: Vec::new(), tuples: singletons.clone(), sets: singletons, rows: Lists::default() }
    }

    /// Whether some set has several members.
    pub fn is_set_valued(&self) -> bool {
        self.sets.iter().any(|set| set.len() > 1)
    }

    /// Whether some set is empty.
    pub fn can_fail(&self) -> bool {
        self.sets.iter().any(<[u32]>::is_empty)
    }

    /// Whether some context has several sets.
    pub fn is_random(&self) -> bool {
        self.rows.iter().any(|row| row.len() > 1)
    }
}

/// A variable whose distribution nature picks from a polytope, anew for each state and action.
///
/// Interval choices that never matter in the same state under the same action share one such variable,
/// so that a model with one for each state stays small. The inputs tell which of them it stands for.
#[derive(Clone, Debug)]
pub struct Interval {
    pub variable: VarId,
    /// The state and the action settle their values. Often there are none.
    pub inputs: Vec<VarId>,
    /// For each context of the inputs. Where no choice matters, it is a single point.
    pub polytopes: Vec<Arc<Polytope>>,
    /// The choice that it stands for in each context.
    pub choices: Vec<Option<ChoiceId>>,
}

/// A function of one variable.
#[derive(Clone, Debug)]
pub struct Reading<T> {
    pub variable: VarId,
    /// One for each value of the variable.
    pub values: Vec<T>,
}

/// Which kinds of uncertainty a process has besides precise probabilities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kind {
    pub sets: bool,
    pub intervals: bool,
}

impl Kind {
    pub fn is_precise(self) -> bool {
        self == Kind::default()
    }
}

impl std::ops::BitOr for Kind {
    type Output = Kind;

    fn bitor(self, other: Kind) -> Kind {
        Kind { sets: self.sets || other.sets, intervals: self.intervals || other.intervals }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match (self.sets, self.intervals) {
            (false, false) => "precise",
            (true, false) => "set-valued",
            (false, true) => "interval",
            (true, true) => "set-valued and interval",
        })
    }
}

/// A step. If [`Step::is_tabulated`] is false, it has no variables, nodes or readings.
pub struct Step {
    pub program: Arc<GroundProgram>,
    pub engine: Engine,
    pub on_inconsistent: OnInconsistent,
    pub states: Arc<Space>,
    pub actions: Arc<Actions>,
    pub variables: IdVec<VarId, Variable>,
    pub intervals: Vec<Interval>,
    /// In topological order. None of them reads a variable that depends on a guess.
    pub nodes: Vec<Node>,
    /// The nodes that read a guess, in topological order. Each context has one set, and an empty one rules
    /// out only the picks that lead to it. They are merged with their guess into one of `nodes` where that
    /// table is small, so most steps have none; one total choice then gives the product of the nodes' sets.
    pub followers: Vec<Node>,
    /// The next value of each fluent: an output with the fluent's own values, and of no other fluent.
    pub next: IdVec<FluentId, VarId>,
    /// Where a multi-valued fluent has no next value, or several. Its variable in `next` is then 0.
    pub faults: Vec<(FluentId, Reading<bool>)>,
    /// The reward is their sum, sanctions included. No two read the same variable.
    pub rewards: Vec<Reading<f64>>,
    /// Whether the run ends in a state. Only the state matters to its variable.
    pub terminal: Option<Reading<bool>>,
    /// The violations of all norms, the observations, and the atoms that the caller asked for.
    pub watched: FxHashMap<AtomId, Reading<bool>>,
    /// The watched atoms, in ascending order.
    pub(super) watched_atoms: Vec<AtomId>,
    /// Whether this is the step from nothing to the start, whose next state `initially` gives.
    pub(super) is_start: bool,
    is_tabulated: bool,
    /// Present if there are no tables, or if the rules can give a row sooner than the tables do.
    pub(super) direct: Option<Direct>,
    /// Proves `terminal_state` and the watched atoms that only the state matters to.
    settler: Mutex<Evaluator>,
    settled_atoms: Vec<AtomId>,
}

impl Step {
    /// The step of a program that was grounded for it. `watched` names more atoms whose values are wanted.
    pub fn new(
        program: GroundProgram,
        watched: &[AtomId],
        engine: Engine,
        on_inconsistent: OnInconsistent,
        budget: &Budget,
    ) -> Result<Step> {
        Step::with_effort(program, watched, (engine, on_inconsistent), Effort::Usual, budget)
    }

    pub(super) fn with_effort(
        program: GroundProgram,
        watched: &[AtomId],
        settings: (Engine, OnInconsistent),
        effort: Effort,
        budget: &Budget,
    ) -> Result<Step> {
        let (states, actions) = (Arc::new(Space::of_states(&program)), Arc::new(Actions::of(&program)));
        let excerpt = Excerpt::new(&program, Wanted::of_step(&program, watched), false, &states, &actions);
        let step = Step::of_excerpt(excerpt, (Arc::new(program), states, actions), settings, effort, budget)?;
        if step.is_tabulated() {
            let nodes = || step.nodes.iter().chain(&step.followers);
            budget.statistic("step nodes", nodes().count());
            budget.statistic("step contexts", nodes().map(|node| node.rows.len()).sum::<usize>());
        } else {
            budget.statistic("step nodes", "none: the tables would be too large, so each row comes from the rules");
        }
        Ok(step)
    }

    /// The step from nothing to the start.
    pub(super) fn of_start(&self, budget: &Budget) -> Result<Step> {
        let excerpt = Excerpt::new(&self.program, Wanted::of_start(&self.program), true, &self.states, &self.actions);
        let shared = (self.program.clone(), self.states.clone(), self.actions.clone());
        Ok(Step {
            is_start: true,
            ..Step::of_excerpt(excerpt, shared, (self.engine, self.on_inconsistent), Effort::Usual, budget)?
        })
    }

    fn of_excerpt(
        excerpt: Excerpt,
        (program, states, actions): (Arc<GroundProgram>, Arc<Space>, Arc<Actions>),
        (engine, on_inconsistent): (Engine, OnInconsistent),
        effort: Effort,
        budget: &Budget,
    ) -> Result<Step> {
        let (settler, settled_atoms) = settler(&excerpt)?;
        let watched_atoms = excerpt.wanted.watched.iter().copied().sorted_unstable().dedup().collect();
        let network = build::network(&excerpt, engine, effort, budget)?;
        let is_tabulated = network.is_some();
        let direct = network.as_ref().is_none_or(build::Network::is_sprawling).then(|| Direct::new(excerpt, engine));
        let direct = direct.filter(|direct| !is_tabulated || direct.evaluator.is_some());
        let network = network.unwrap_or_default();
        let build::Network { variables, intervals, nodes, next, faults, rewards, terminal, watched } = network;
        let follows = |node: &Node| node.inputs.iter().any(|&input| variables[input].depends.guess);
        let (followers, nodes) = nodes.into_iter().partition(follows);
        Ok(Step {
            program,
            engine,
            on_inconsistent,
            states,
            actions,
            variables,
            intervals,
            nodes,
            followers,
            next,
            faults,
            rewards,
            terminal,
            watched,
            watched_atoms,
            is_start: false,
            is_tabulated,
            direct,
            settler: Mutex::new(settler),
            settled_atoms,
        })
    }

    /// Whether the step has tables. Where they would be too large, each row is worked out from the rules.
    pub fn is_tabulated(&self) -> bool {
        self.is_tabulated
    }

    /// The kinds of uncertainty that some state and action could have.
    pub fn kind(&self) -> Kind {
        let sets = self.nodes.iter().chain(&self.followers).any(Node::is_set_valued);
        self.direct
            .as_ref()
            .filter(|_| !self.is_tabulated)
            .map_or(Kind { sets, intervals: !self.intervals.is_empty() }, Direct::kind)
    }

    /// The position of a context among those of some inputs.
    #[inline]
    pub fn context(&self, inputs: &[VarId], value: impl Fn(VarId) -> u32) -> usize {
        inputs.iter().fold(0, |context, &input| context * self.variables[input].domain + value(input) as usize)
    }

    /// The nodes and then the followers, each with its position among them all.
    pub(super) fn all_nodes(&self) -> impl DoubleEndedIterator<Item = (usize, &Node)> {
        let followers = self.followers.iter().enumerate().map(|(position, node)| (self.nodes.len() + position, node));
        self.nodes.iter().enumerate().chain(followers)
    }

    /// The nodes that some variables depend on, and with `failing` those that a node which can fail does.
    pub(super) fn cone(&self, variables: impl IntoIterator<Item = VarId>, failing: bool) -> Vec<(usize, &Node)> {
        let mut is_needed = IdVec::filled(false, self.variables.len());
        variables.into_iter().for_each(|variable| is_needed[variable] = true);
        let needs = |(_, node): &(usize, &Node)| {
            let needed = node.outputs.iter().any(|&output| is_needed[output]) || (failing && node.can_fail());
            node.inputs.iter().for_each(|&input| is_needed[input] |= needed);
            needed
        };
        let mut nodes: Vec<_> = self.all_nodes().rev().filter(needs).collect();
        nodes.reverse();
        nodes
    }

    /// The watched atoms that a state makes true whatever the action and chance do, in ascending order.
    /// Only atoms that depend on nothing but the state count. `terminal_state` is among them if it holds.
    pub fn settled(&self, state: &[u32]) -> Vec<AtomId> {
        let mut settler = self.settler.lock().expect("evaluation does not panic");
        settler.evaluate(state, |_| 0).unwrap_or_default().to_vec()
    }

    /// The violations of all norms, and the observations.
    pub fn shown_atoms(&self) -> Vec<AtomId> {
        Wanted::of_step(&self.program, &[]).watched
    }

    /// The name of an atom, without its time argument if it is the current value of a fluent.
    pub fn timeless_name(&self, atom: AtomId) -> String {
        let mut instances = self.program.process.fluents.iter().flat_map(|fluent| &fluent.instances);
        instances
            .find(|it| it.now == atom)
            .map_or_else(|| self.program.show(atom), |it| self.program.terms.show(it.name))
    }

    /// Whether nothing but the state matters to a watched atom.
    pub fn is_settled(&self, atom: AtomId) -> bool {
        self.settled_atoms.binary_search(&atom).is_ok()
    }

    /// A thread's own means to work out [`Step::settled`].
    pub(super) fn settler(&self) -> Evaluator {
        self.settler.lock().expect("evaluation does not panic").clone()
    }

    /// Whether the run ends in a state.
    pub fn is_terminal(&self, state: &[u32]) -> bool {
        self.program.process.terminal.is_some_and(|terminal| self.settled(state).contains(&terminal))
    }
}

/// An evaluator of the wanted atoms that depend on nothing but the state, and those atoms in ascending order.
fn settler(excerpt: &Excerpt) -> Result<(Evaluator, Vec<AtomId>)> {
    let Excerpt { program, wanted, roots } = excerpt;
    let (states, actions) = roots.split_at(wanted.next.len());
    let mut outputs: Vec<AtomId> = wanted.watched.iter().copied().chain(wanted.terminal).sorted_unstable().collect();
    let mut rules = Vec::new();
    if !outputs.is_empty() {
        let dependencies = Dependencies::new(program);
        let guessing = || program.rules.iter().filter(|rule| dependencies.guesses(rule));
        let drawn = program.choices.iter().flat_map(|choice| &choice.alternatives).map(|one| one.atom);
        let acted = actions.iter().flat_map(|root| root.iter().flatten().copied());
        let varies = dependencies.above(drawn.chain(acted).chain(guessing().map(|rule| rule.head[0])));
        let is_settled = |atom: &AtomId| !varies[dependencies.component(*atom)];
        if let Some(terminal) = wanted.terminal.filter(|terminal| !is_settled(terminal)) {
            let error = Error::new("`terminal_state` depends on a choice among stable models")
                .help("record what ends the run in a fluent, as in `done(1) :- ...` and `terminal_state :- done(0).`");
            let origin = program.rules.iter().find(|rule| rule.head.contains(&terminal)).and_then(|rule| rule.origin);
            return Err(origin.into_iter().fold(error, Error::at));
        }
        outputs.retain(is_settled);
        let needed = reachable(&dependencies.reads, outputs.iter().map(|atom| atom.0));
        rules.extend(
            program.rules.ids().filter(|&id| program.rules[id].head.first().is_some_and(|it| needed[it.0 as usize])),
        );
    }
    let fragment = Fragment { program, rules: &rules, inputs: &Vec::from_iter(states), outputs: &outputs };
    Ok((Forward::default().evaluator(fragment).expect("the rules below these atoms have no guess"), outputs))
}
