//! The predicates that declare a decision process.

use crate::base::error::Error;
use crate::base::source::Span;
use crate::ground::request::{Purpose, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reserved {
    StateFluent,
    Action,
    ActionFluent,
    Observation,
    Utility,
    Initially,
    TerminalState,
    After,
    Forbidden,
    Obliged,
    Violation,
    Sanction,
    Priority,
}

/// A reserved predicate's name and arity.
pub type Entry = (&'static str, usize, Reserved);

impl Reserved {
    /// These declare the variables of a decision process.
    pub const SIGNATURE: [Entry; 4] = [
        ("state_fluent", 1, Reserved::StateFluent),
        ("state_fluent", 2, Reserved::StateFluent),
        ("action", 1, Reserved::Action),
        ("action_fluent", 1, Reserved::ActionFluent),
    ];

    /// These have a meaning only in a decision process. In any other program they are ordinary predicates.
    pub const STEP: [Entry; 10] = [
        ("observation", 1, Reserved::Observation),
        ("utility", 2, Reserved::Utility),
        ("initially", 1, Reserved::Initially),
        ("terminal_state", 0, Reserved::TerminalState),
        ("after", 2, Reserved::After),
        ("forbidden", 2, Reserved::Forbidden),
        ("obliged", 2, Reserved::Obliged),
        ("violation", 1, Reserved::Violation),
        ("sanction", 2, Reserved::Sanction),
        ("priority", 2, Reserved::Priority),
    ];

    /// The names and arities that are reserved in every program.
    pub const QUESTIONS: [(&str, usize); 3] = [("query", 1), ("evidence", 1), ("evidence", 2)];

    /// Whether a program is read as a decision process. `defines` says whether it has a clause for a name and arity.
    ///
    /// Plain ProbLog programs often have a predicate `action/1`, so that alone makes a process only where a step is
    /// asked about. A command on the whole program takes one with queries and no utilities to be plain.
    pub fn declares_process(request: &Request, mut defines: impl FnMut(&str, usize) -> bool) -> bool {
        if defines("state_fluent", 1) || defines("state_fluent", 2) || defines("action_fluent", 1) {
            return true;
        }
        defines("action", 1)
            && match request.purpose {
                Purpose::Answer => request.step,
                Purpose::Check | Purpose::Export => defines("utility", 2) || !defines("query", 1),
            }
    }

    pub(super) fn entries() -> impl Iterator<Item = Entry> {
        Reserved::SIGNATURE.into_iter().chain(Reserved::STEP)
    }

    /// Whether a name is reserved, with any number of arguments.
    pub fn is_name(name: &str) -> bool {
        Reserved::entries().any(|entry| entry.0 == name) || Reserved::QUESTIONS.iter().any(|entry| entry.0 == name)
    }

    pub fn of(name: &str, arity: usize) -> Option<Reserved> {
        Reserved::entries().find(|entry| entry.1 == arity && entry.0 == name).map(|entry| entry.2)
    }

    /// The error for a clause of a decision process that defines a reserved name with another arity.
    /// A grounder asks only about predicates that no rule reads, since those can have no other purpose.
    pub fn wrong_arity(name: &str, arity: usize, origin: Span) -> Option<Error> {
        let (_, _, reserved) = Reserved::entries().find(|entry| entry.0 == name)?;
        Reserved::of(name, arity).is_none().then(|| {
            let error = Error::new(format!("`{name}/{arity}` does not fit the reserved predicate `{name}`"));
            error.at(origin).help(format!("write {}", reserved.usage()))
        })
    }

    /// Whether its instances must be the same in every step and under every total choice.
    pub fn is_static(self) -> bool {
        use Reserved::*;
        matches!(self, StateFluent | Action | ActionFluent | Observation | After | Sanction | Priority)
    }

    /// The error for a static declaration with an uncertain body.
    pub fn not_static(self, head: &str, origin: Span) -> Error {
        let help = match self {
            Reserved::Action | Reserved::ActionFluent => {
                "declare the action for every state, and rule it out with a constraint: `:- act, not allowed(0).`"
            }
            Reserved::Observation => "declare it as a fact, and derive the observed atom by a rule of its own",
            Reserved::Sanction => "for a cost that varies, write `utility(violation(Name), -Cost) :- Condition.`",
            Reserved::After => "put the condition into the formula",
            _ => "its body may read only what is certain, such as facts",
        };
        Error::new(format!("the declaration `{head}` depends on chance or on the step")).at(origin).help(help)
    }

    pub(super) fn usage(self) -> &'static str {
        match self {
            Reserved::StateFluent => {
                "`state_fluent(F)`, `state_fluent(F, multivalued)` or `state_fluent(F, multivalued(Key))`"
            }
            Reserved::Action => "`action(Atom)`",
            Reserved::ActionFluent => "`action_fluent(Atom)`",
            Reserved::Observation => "`observation(Atom)`",
            Reserved::Utility => "`utility(Atom, Amount)`",
            Reserved::Initially => "`initially(Fluent)`",
            Reserved::TerminalState => "`terminal_state :- Body.`",
            Reserved::After => "`after(Action, Formula)`",
            Reserved::Forbidden => "`forbidden(Name, Program)`",
            Reserved::Obliged => "`obliged(Name, Program)`",
            Reserved::Violation => "`violation(Name)`",
            Reserved::Sanction => "`sanction(Name, Cost)`",
            Reserved::Priority => "`priority(Name, Integer)`",
        }
    }
}
