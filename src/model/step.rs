//! One step of a process, as a causal network over finite variables.
//!
//! The state and the action are given. Nature commits to a distribution for each [`IntervalVariable`]. Then
//! the intervals and the [`Step::nodes`] are drawn, which makes one total choice, and last nature picks
//! a stable model: one member of the set that each node drew, and then of each of [`Step::followers`].

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::amounts::{Amounts, extents};
use super::build::{self, ProgramSlice, SliceOutputs, TableLimits};
use super::explore::rules::RuleRows;
use super::rounding::{Rounding, SMALLEST_MASS, relative_error};
use super::rows::shape::Kind;
use super::space::{Actions, Space};
use super::state_atoms::StateAtoms;
use super::tables::{CausalNode, Flag, IntervalVariable, RewardTerm, VarId, Variable};
use crate::base::budget::Budget;
use crate::base::double::DoubleDouble;
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::ground::process::FluentId;
use crate::ground::program::{AtomId, GroundProgram};

/// One item of the order in which a step is drawn.
pub(super) enum NodeOrInterval<'a> {
    Interval(&'a IntervalVariable),
    /// A node, and its position among the nodes and the followers.
    Node(usize, &'a CausalNode),
}

/// A step. If [`Step::is_tabulated`] is false, it has no variables, nodes or reward terms.
pub struct Step {
    pub program: Arc<GroundProgram>,
    pub engine: Engine,
    pub on_inconsistent: OnInconsistent,
    pub states: Arc<Space>,
    pub actions: Arc<Actions>,
    pub variables: IdVec<VarId, Variable>,
    pub intervals: Vec<IntervalVariable>,
    /// In topological order. None of them reads a variable that depends on a guess.
    pub nodes: Vec<CausalNode>,
    /// The nodes that read a guess, in topological order. Each context has one set, and an empty one rules
    /// out only the picks that lead to it. They are merged with their guess into one of `nodes` where that
    /// table is small, so most steps have none; one total choice then gives the product of the nodes' sets.
    pub followers: Vec<CausalNode>,
    /// The next value of each fluent: an output with the fluent's own values, and of no other fluent.
    pub next: IdVec<FluentId, VarId>,
    /// Where a multi-valued fluent has no next value, or several. Its variable in `next` is then 0.
    /// Without a fluent, where the atom of an assertion holds.
    pub faults: Vec<(Option<FluentId>, Flag)>,
    /// The reward is their sum, sanctions included. No two read the same variable.
    pub rewards: Vec<RewardTerm>,
    /// The most that the terms of one reward gain, and the most that they lose.
    pub reward_extents: [f64; 2],
    /// Whether the run ends in a state. Only the state matters to its variable.
    pub terminal: Option<Flag>,
    /// The violations of all norms, the observations, and the atoms that the caller asked for.
    pub watched: FxHashMap<AtomId, Flag>,
    /// The watched atoms, in ascending order.
    pub(super) watched_atoms: Vec<AtomId>,
    /// Whether this is the step from nothing to the start, whose next state `initially` gives.
    pub(super) is_start: bool,
    is_tabulated: bool,
    rounding: Rounding,
    /// Present if there are no tables, or if the rules can give a row sooner than the tables do.
    pub(super) rule_rows: Option<RuleRows>,
    pub(super) state_atoms: StateAtoms,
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
        Step::with_limits(program, watched, (engine, on_inconsistent), TableLimits::USUAL, budget)
    }

    pub fn with_limits(
        program: GroundProgram,
        watched: &[AtomId],
        settings: (Engine, OnInconsistent),
        limits: TableLimits,
        budget: &Budget,
    ) -> Result<Step> {
        let (states, actions) = (Arc::new(Space::of_states(&program)), Arc::new(Actions::of(&program)));
        let slice = ProgramSlice::new(&program, SliceOutputs::of_step(&program, watched), false, &states, &actions);
        let step = Step::of_slice(slice, (Arc::new(program), states, actions), settings, limits, budget)?;
        if step.is_tabulated() {
            budget.statistic("step nodes", step.all_nodes().count());
            budget.statistic("step contexts", step.contexts());
        } else {
            budget.statistic("step nodes", "none: the tables would be too large, so each row comes from the rules");
        }
        Ok(step)
    }

    /// The step from nothing to the start.
    pub(super) fn of_start(&self, budget: &Budget) -> Result<Step> {
        let slice =
            ProgramSlice::new(&self.program, SliceOutputs::of_start(&self.program), true, &self.states, &self.actions);
        let shared = (self.program.clone(), self.states.clone(), self.actions.clone());
        Ok(Step {
            is_start: true,
            ..Step::of_slice(slice, shared, (self.engine, self.on_inconsistent), TableLimits::USUAL, budget)?
        })
    }

    fn of_slice(
        slice: ProgramSlice,
        (program, states, actions): (Arc<GroundProgram>, Arc<Space>, Arc<Actions>),
        (engine, on_inconsistent): (Engine, OnInconsistent),
        limits: TableLimits,
        budget: &Budget,
    ) -> Result<Step> {
        let state_atoms = StateAtoms::new(&slice)?;
        let watched_atoms = slice.wanted.watched.iter().copied().sorted_unstable().dedup().collect();
        let network = build::network(&slice, engine, limits, budget)?;
        let is_tabulated = network.is_some();
        let amounts = Amounts::new(&slice.wanted.rewards, slice.program.names.len());
        let rule_rows =
            network.as_ref().is_none_or(build::CausalNetwork::is_sprawling).then(|| RuleRows::new(slice, engine));
        let rule_rows = rule_rows.filter(|rule_rows| !is_tabulated || rule_rows.evaluator.is_some());
        let network = network.unwrap_or_default();
        let build::CausalNetwork { variables, intervals, nodes, next, faults, rewards, terminal, watched } = network;
        let reward_extents =
            if is_tabulated { extents(rewards.iter().map(RewardTerm::floats)) } else { amounts.extents() };
        let rounding = rounding(&nodes, rewards.len(), reward_extents, &amounts);
        let follows = |node: &CausalNode| node.inputs.iter().any(|&input| variables[input].depends.guess);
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
            reward_extents,
            terminal,
            watched,
            watched_atoms,
            is_start: false,
            is_tabulated,
            rounding,
            rule_rows,
            state_atoms,
        })
    }

    /// Whether the step has tables. Where they would be too large, each row is worked out from the rules.
    pub fn is_tabulated(&self) -> bool {
        self.is_tabulated
    }

    /// The kinds of uncertainty that some state and action could have.
    pub fn kind(&self) -> Kind {
        let sets = self.all_nodes().any(|(_, node)| node.is_set_valued());
        self.rule_rows
            .as_ref()
            .filter(|_| !self.is_tabulated)
            .map_or(Kind { sets, intervals: !self.intervals.is_empty() }, RuleRows::kind)
    }

    /// Whether some total choice could lack a stable model, or some action be unavailable.
    pub fn can_fail(&self) -> bool {
        !self.is_tabulated || self.all_nodes().any(|(_, node)| node.can_fail())
    }

    /// The error of one mass of a table, and of the sum of the reward's terms before it is rounded to a float.
    pub fn rounding(&self) -> Rounding {
        self.rounding
    }

    /// No outcome of a step that has tables has a positive mass below this, whichever vertices nature picks.
    pub fn least_mass(&self) -> f64 {
        let least = |masses: &mut dyn Iterator<Item = f64>| masses.fold(1.0, f64::min);
        let nodes = self.nodes.iter().map(|node| least(&mut node.rows.iter().flatten().map(|&(_, mass)| mass)));
        let intervals = self.intervals.iter().map(|it| least(&mut it.sets.iter().map(|set| set.least_mass)));
        nodes.chain(intervals).product()
    }

    /// The number of contexts in all the tables.
    pub fn contexts(&self) -> usize {
        self.all_nodes().map(|(_, node)| node.rows.len()).sum()
    }

    /// The position of a context among those of some inputs.
    #[inline]
    pub fn context(&self, inputs: &[VarId], value: impl Fn(VarId) -> u32) -> usize {
        inputs.iter().fold(0, |context, &input| context * self.variables[input].domain + value(input) as usize)
    }

    /// The nodes and then the followers, each with its position among them all.
    pub(super) fn all_nodes(&self) -> impl DoubleEndedIterator<Item = (usize, &CausalNode)> {
        let followers = self.followers.iter().enumerate().map(|(position, node)| (self.nodes.len() + position, node));
        self.nodes.iter().enumerate().chain(followers)
    }

    /// The cone of influence of some variables, and with `failing` also that of every node that can fail.
    pub(super) fn cone(&self, variables: impl IntoIterator<Item = VarId>, failing: bool) -> Vec<(usize, &CausalNode)> {
        let mut is_needed = IdVec::filled(false, self.variables.len());
        variables.into_iter().for_each(|variable| is_needed[variable] = true);
        let needs = |(_, node): &(usize, &CausalNode)| {
            let needed = node.outputs.iter().any(|&output| is_needed[output]) || (failing && node.can_fail());
            node.inputs.iter().for_each(|&input| is_needed[input] |= needed);
            needed
        };
        let mut nodes: Vec<_> = self.all_nodes().rev().filter(needs).collect();
        nodes.reverse();
        nodes
    }

    /// Some nodes in their order, each after the intervals that it is the first to read.
    pub(super) fn tables<'a>(
        &'a self,
        nodes: impl IntoIterator<Item = (usize, &'a CausalNode)>,
    ) -> Vec<NodeOrInterval<'a>> {
        let mut waiting: FxHashMap<VarId, &IntervalVariable> =
            self.intervals.iter().map(|it| (it.variable, it)).collect();
        let mut tables = Vec::new();
        for (position, node) in nodes {
            tables.extend(node.inputs.iter().filter_map(|input| waiting.remove(input)).map(NodeOrInterval::Interval));
            tables.push(NodeOrInterval::Node(position, node));
        }
        tables
    }

    /// The watched atoms that a state makes true whatever the action and chance do, in ascending order.
    /// Only atoms that depend on nothing but the state count. `terminal_state` is among them if it holds.
    pub fn settled(&self, state: &[u32]) -> Vec<AtomId> {
        self.state_atoms.settle(state)
    }

    /// The violations of all norms, and the observations.
    pub fn shown_atoms(&self) -> Vec<AtomId> {
        SliceOutputs::of_step(&self.program, &[]).watched
    }

    /// Whether nothing but the state matters to a watched atom.
    pub fn is_settled(&self, atom: AtomId) -> bool {
        self.state_atoms.atoms.binary_search(&atom).is_ok()
    }

    /// Whether the run ends in a state.
    pub fn is_terminal(&self, state: &[u32]) -> bool {
        self.program.process.terminal.is_some_and(|terminal| self.settled(state).contains(&terminal))
    }
}

/// The terms of a reward are converted and added in double-double. Their sizes sum to no more than the size of the
/// reward and twice what cancels.
fn rounding(nodes: &[CausalNode], terms: usize, [gains, losses]: [f64; 2], amounts: &Amounts) -> Rounding {
    let operations = 2 * terms.saturating_sub(1);
    let of_sum = operations as f64 * DoubleDouble::ROUNDOFF * 2.0 * gains.min(losses);
    Rounding {
        mass: relative_error(1),
        relative_reward: 0.0,
        absolute_reward: of_sum + terms.max(1) as f64 * amounts.error(),
        underflow: nodes.iter().flat_map(|node| node.rows.iter().flatten()).any(|&(_, mass)| mass < SMALLEST_MASS),
    }
}
