//! One step of a process, as a causal network over finite variables.
//!
//! The state and the action are given. Nature commits to a distribution for each [`Interval`]. Then
//! the intervals and the [`Step::nodes`] are drawn, which makes one total choice, and last nature picks
//! a stable model: one member of the set that each node drew, and then of each of [`Step::followers`].
//!
//! Tables are dense, so they also hold contexts that no state leads to. What they say there means nothing.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::polytope::Polytope;
use super::space::{Actions, Space};
use crate::base::budget::Budget;
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::error::Result;
use crate::base::graph::Lists;
use crate::base::id::{IdVec, id};
use crate::ground::process::FluentId;
use crate::ground::program::{AtomId, GroundProgram};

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

pub struct Step {
    pub program: Arc<GroundProgram>,
    pub engine: Engine,
    pub on_inconsistent: OnInconsistent,
    pub states: Space,
    pub actions: Actions,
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
        todo!()
    }

    pub fn kind(&self) -> Kind {
        let sets = self.nodes.iter().chain(&self.followers).any(Node::is_set_valued);
        Kind { sets, intervals: !self.intervals.is_empty() }
    }

    /// The position of a context among those of some inputs.
    #[inline]
    pub fn context(&self, inputs: &[VarId], value: impl Fn(VarId) -> u32) -> usize {
        inputs.iter().fold(0, |context, &input| context * self.variables[input].domain + value(input) as usize)
    }

    /// Whether the run ends in a state.
    pub fn is_terminal(&self, state: &[u32]) -> bool {
        todo!()
    }
}
