//! From the ground instances of the reserved predicates, which either grounder finds, to a [`Process`].
//!
//! A grounder adds the instances of [`Reserved::SIGNATURE`] first. The program's process then lists the fluents
//! and actions, whose atoms it must leave open. It adds the other instances, grounds the atoms that they
//! [want](Declarations::wanted), and calls [`Declarations::finish`].
//!
//! [`Process`]: super::process::Process

mod checks;
mod exhaustive;
mod knowledge;
mod labels;
mod lookalike;
mod reserved;
mod rewards;
mod signature;
mod times;

pub use checks::derives_open_atom;
pub use labels::Labels;
pub use lookalike::Lookalikes;
pub use reserved::Reserved;
use smallvec::SmallVec;
pub use times::{FluentPredicates, time_help, wrong_time};

use super::program::{GroundProgram, Literal, Rule};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};
use crate::base::term::TermId;

/// One ground instance of a clause for a reserved predicate.
#[derive(Clone)]
pub struct Declaration {
    /// The clause's head. An amount in it has been evaluated.
    pub term: TermId,
    /// What is uncertain in the clause's body. In `utility(Atom, R)`, `Atom` counts as part of the body.
    /// `initially`, `terminal_state` and `violation` are atoms with rules of their own, and this is not read.
    pub body: SmallVec<[Literal; 2]>,
    /// The clause. Instances of one clause have the same span.
    pub origin: Span,
}

#[derive(Default)]
pub struct Declarations {
    /// Whether the rules of the next state were left out, since the question is not about a step.
    pub lacks_step: bool,
    signature: signature::Signature,
    rewards: rewards::RewardDeclarations,
    initially: Vec<(TermId, Span)>,
    terminal: Option<Span>,
    knowledge: Vec<Declaration>,
    wanted: Vec<(TermId, Span)>,
}

impl Declarations {
    pub fn add(&mut self, program: &mut GroundProgram, declaration: Declaration) -> Result<()> {
        let Declaration { term, origin, .. } = declaration;
        let (name, arguments) = program.terms.parts(term).expect("a head is an atom");
        let reserved = Reserved::of(name, arguments.len()).expect("only reserved predicates are declared");
        let arguments = SmallVec::<[TermId; 2]>::from_slice(arguments);
        if reserved.is_static() && !declaration.body.is_empty() {
            return Err(reserved.not_static(&program.terms.show(term), origin));
        }
        match reserved {
            Reserved::StateFluent => self.signature.fluent(program, arguments[0], arguments.get(1).copied(), origin)?,
            Reserved::Action | Reserved::ActionFluent => {
                self.signature.action(program, arguments[0], reserved, origin)?;
            }
            Reserved::Observation => {
                self.signature.observation(program, arguments[0], origin)?;
                self.wanted.push((arguments[0], origin));
            }
            Reserved::Utility => self.rewards.utility(program, arguments[0], arguments[1], declaration)?,
            Reserved::Initially => self.initially.push((arguments[0], origin)),
            Reserved::TerminalState => self.terminal = self.terminal.or(Some(origin)),
            Reserved::After => self.knowledge.push(declaration),
            Reserved::Violation => self.rewards.norm(arguments[0], origin),
            Reserved::Sanction => self.rewards.sanction(program, arguments[0], arguments[1], origin)?,
            Reserved::Priority => self.rewards.priority(program, arguments[0], arguments[1], origin)?,
            Reserved::Forbidden | Reserved::Obliged => {
                self.rewards.norm(arguments[0], origin);
                self.want_tests(program, arguments[1], origin);
                // The monitors find a norm by its atom, which holds in the steps that start an instance.
                let starts = program.atom(term);
                if declaration.body[..] != [starts.into()] {
                    program.rules.push(Rule::new([starts], declaration.body, Some(origin)));
                }
            }
        }
        Ok(())
    }

    /// Atoms that declarations read, each with the clause that does: observations, and the tests of `if` in norms.
    /// The grounder gives each its name and its rules.
    pub fn wanted(&self) -> &[(TermId, Span)] {
        &self.wanted
    }

    fn want_tests(&mut self, program: &GroundProgram, action: TermId, origin: Span) {
        let mut pending = vec![action];
        while let Some(term) = pending.pop() {
            match program.terms.parts(term) {
                Some(("if", &[test, then, otherwise])) => {
                    if self.signature.instance(test).is_none() && program.terms.parts(test).is_some() {
                        self.wanted.push((test, origin));
                    }
                    pending.extend([then, otherwise]);
                }
                Some(("seq" | "either" | "both" | "neg" | "within", parts)) => pending.extend(parts),
                _ => {}
            }
        }
    }

    /// Completes the program's process, once all its rules are there.
    pub fn finish(self, program: &mut GroundProgram, sources: &Sources, budget: &Budget) -> Result<()> {
        let warn = |warning: Error| budget.warn(warning.within(sources));
        self.signature.sort(program, warn);
        for &(name, origin) in &self.initially {
            // `initially(none)` gives the process a start, and puts no fluent in it.
            if self.signature.instance(name).is_none() && !matches!(program.terms.parts(name), Some(("none", []))) {
                return Err(self.signature.no_fluent(program, name).at(origin));
            }
        }
        program.process.initially = self.initially.iter().map(|&(_, origin)| origin).min();
        if self.terminal.is_some() {
            let name = program.terms.compound("terminal_state", &[]);
            program.process.terminal = Some(program.atom(name));
        }
        for declaration in &self.knowledge {
            let knowledge = knowledge::read(program, &self.signature, declaration)?;
            program.process.knowledge.push(knowledge);
        }
        self.rewards.finish(program, warn)?;
        FluentPredicates::of(program).check_atoms(program)?;
        checks::open_atoms(program, &self.signature)?;
        if !self.lacks_step {
            exhaustive::rescale(program, budget)?;
        }
        checks::dependencies(program, self.terminal)
    }
}

/// The error for a name that stands where a declared action must.
pub fn no_action(program: &GroundProgram, name: &str) -> Error {
    let actions = program.process.actions.iter().chain(&program.process.action_fluents);
    unknown(name, "a declared action", actions.map(|&action| program.show(action)))
}

fn unknown(name: &str, what: &str, known: impl Iterator<Item = String>) -> Error {
    let error = Error::new(format!("`{name}` is not {what}"));
    match crate::base::error::nearest(name, known) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None => error,
    }
}
