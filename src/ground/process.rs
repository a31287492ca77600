//! The declarations that make a ground program a decision process.

use super::program::AtomId;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::graph::Csr;
use crate::base::id::{IdVec, id};
use crate::base::source::Span;
use crate::base::term::{Number, TermId};

id!(pub FluentId);

#[derive(Clone, Default)]
pub struct Process {
    pub fluents: IdVec<FluentId, Fluent>,
    /// Exactly one holds in each step, if there are any. Sorted as text.
    pub actions: Vec<AtomId>,
    /// Any subset holds in each step. Sorted as text.
    pub action_fluents: Vec<AtomId>,
    /// The atoms of each joint action that can be available, if they were listed in place of some constraints.
    pub joint_actions: Option<Csr<AtomId>>,
    /// Action atoms that change nothing, in ascending order. Of the listed joint actions that differ only in these, a
    /// step has just the first.
    pub idle_actions: Vec<AtomId>,
    pub assertions: Vec<Assertion>,
    pub utilities: Vec<Utility>,
    /// Where the first `initially` clause stands, if the program has one.
    pub initially: Option<Span>,
    /// The atom `terminal_state`, if a clause defines it.
    pub terminal: Option<AtomId>,
    /// Sorted as text.
    pub observations: Vec<AtomId>,
    /// Sorted by name.
    pub norms: Vec<Norm>,
    /// Those of the norms' monitors that have a memory.
    pub monitors: Vec<MonitorIdentity>,
    pub knowledge: Vec<Knowledge>,
    /// The default of `--horizon`, which an RDDL instance gives.
    pub horizon: Option<usize>,
    /// The default of `--discount`, likewise.
    pub discount: Option<f64>,
}

impl Process {
    pub fn is_declared(&self) -> bool {
        !(self.fluents.is_empty() && self.actions.is_empty() && self.action_fluents.is_empty())
    }

    /// The instances of all fluents, in the order of the fluents.
    pub fn instances(&self) -> impl Iterator<Item = &Instance> + Clone {
        self.fluents.iter().flat_map(|fluent| &fluent.instances)
    }

    /// Refuses `after`, which only a command that tracks beliefs can honour.
    pub fn refuse_knowledge(&self) -> Result<()> {
        self.knowledge.first().map_or(Ok(()), |knowledge| {
            Err(Error::new("this cannot use `after`, which is knowledge about a state that the agent cannot see")
                .at(knowledge.origin)
                .help("`belief`, `solve`, `evaluate` and `simulate` use it in a process with an `observation`"))
        })
    }
}

/// A state variable. A Boolean one has one instance, and the values 0 (false) and 1 (true).
/// A multi-valued one has the value `i` when its instance `i` holds.
#[derive(Clone)]
pub struct Fluent {
    pub instances: Vec<Instance>,
    pub kind: FluentKind,
    pub origin: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FluentKind {
    Boolean,
    Multivalued,
    /// The multi-valued memory of a norm's monitor. It starts at value 0.
    Memory,
}

/// `state_fluent(f(a))` gives the name `f(a)` and the atoms `f(a,0)`, `f(a,1)` and `initially(f(a))`.
#[derive(Clone, Copy)]
pub struct Instance {
    pub name: TermId,
    pub now: AtomId,
    pub next: AtomId,
    pub initially: AtomId,
}

impl Fluent {
    /// The number of its values.
    pub fn domain(&self) -> usize {
        if self.kind == FluentKind::Boolean { 2 } else { self.instances.len() }
    }

    /// The instance that holds under a value.
    pub fn instance(&self, value: usize) -> Option<&Instance> {
        if self.kind == FluentKind::Boolean {
            self.instances.first().filter(|_| value == 1)
        } else {
            self.instances.get(value)
        }
    }
}

/// A step in which `atom` can hold is an error, such as one in which an RDDL expression divides by zero.
#[derive(Clone)]
pub struct Assertion {
    pub atom: AtomId,
    pub message: String,
    pub origin: Span,
}

/// Adds `amount` in each step whose stable model holds `atom`. Sanctions are not among these.
#[derive(Clone)]
pub struct Utility {
    pub atom: AtomId,
    pub amount: Number,
}

#[derive(Clone)]
pub struct Norm {
    pub name: TermId,
    /// The atom `violation(Name)`.
    pub violation: AtomId,
    /// What a violation takes off the reward. A norm without one is hard.
    pub sanction: Option<f64>,
    /// The same without rounding.
    pub exact_sanction: Option<Number>,
    pub priority: i64,
    pub origin: Span,
}

/// What a policy file needs to know of a norm's monitor.
#[derive(Clone)]
pub struct MonitorIdentity {
    pub norm: TermId,
    /// Its memory, whose values are the canonical numbers of its states.
    pub fluent: FluentId,
    /// Equal for monitors that act alike in each state.
    pub fingerprint: u64,
    /// The canonical number of each state, by its number in release 0.1.0, which followed the program's text.
    pub canonical_numbers: Vec<u32>,
    /// Whether another order of the text might have given other numbers there.
    pub depends_on_order: bool,
}

/// `after(Action, Formula)`: the formula, over next-state atoms, holds after the action.
#[derive(Clone)]
pub struct Knowledge {
    pub action: AtomId,
    pub text: String,
    pub formula: Formula<AtomId>,
    pub origin: Span,
}
