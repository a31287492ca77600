//! From a program's text to its ground program, and from the formulas of options to its atoms.

use super::{Program, Syntax};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::formula::Formula;
use crate::base::source::{SourceId, Sources, Span};
use crate::ground::program::AtomId;
use crate::ground::request::{Goal, Grounding, Request};
use crate::ground::{asp, prolog};
use crate::pomdp::cassandra;
use crate::{norms, syntax};

impl Program {
    /// Grounds what a command asks for. `sources` holds the program's files, and after them the texts of options.
    pub(super) fn ground(&self, sources: &mut Sources, request: &Request, budget: &Budget) -> Result<Grounding> {
        let mut grounding = self.ground_without_monitors(sources, request, budget)?;
        norms::add_monitors(&mut grounding.program, budget)?;
        budget.statistic("ground atoms", grounding.program.names.len());
        budget.statistic("ground rules", grounding.program.rules.len());
        budget.statistic("ground choices", grounding.program.choices.len());
        Ok(grounding)
    }

    /// Leaves `forbidden` and `obliged` as the rules that they were written as.
    pub(super) fn ground_without_monitors(
        &self,
        sources: &mut Sources,
        request: &Request,
        budget: &Budget,
    ) -> Result<Grounding> {
        let files: Vec<SourceId> = self.sources.ids().collect();
        let normalize = !self.refuses_inconsistency();
        let request = &Request { constants: self.constants.clone(), normalize, ..request.clone() };
        if cassandra::translate(sources, budget)? && self.syntax == Syntax::Clingo {
            return Err(Error::usage("the files that go with a .pomdp file are in Prolog style"));
        }
        match self.syntax {
            Syntax::Prolog if !request.constants.is_empty() => {
                Err(Error::usage("--const sets a `#const`, which only clingo-style programs have"))
            }
            Syntax::Prolog => prolog::ground(sources, &files, request, budget).map_err(|error| {
                let is_foreign = error.kind() == ErrorKind::Program
                    && (prolog::is_strong_negation(&error) || !syntax::prolog::parses(sources, &files));
                if is_foreign && asp::parses(sources, &files, budget) {
                    return error.help("the text is valid in clingo style; to read it so, add `--syntax clingo`");
                }
                error
            }),
            Syntax::Clingo => asp::ground(sources, &files, request, budget).map_err(|error| {
                let may_be_prolog = error.kind() == ErrorKind::Program && request.constants.is_empty();
                if may_be_prolog && prolog::accepts(sources, &files, request) {
                    return error.help("the text is valid in Prolog style; to read it so, add `--syntax prolog`");
                }
                error
            }),
        }
    }

    /// The first variable other than `_` in an atom of an option, as the program's own reader finds it.
    pub(super) fn named_variable(&self, sources: &Sources, atom: Span) -> Option<Span> {
        match self.syntax {
            Syntax::Prolog => syntax::prolog::named_variable(sources, atom),
            Syntax::Clingo => asp::named_variable(sources, atom),
        }
    }
}

/// An atom of an option, once it is among the goals of a request.
#[derive(Clone, Copy, Debug)]
pub(super) struct Asked {
    /// Its position in [`Request::goals`] and in [`Grounding::goals`].
    pub position: usize,
    pub span: Span,
}

impl Request {
    /// Adds an atom of an option to the goals. In a `timeless` one, a fluent has no time argument.
    pub(super) fn ask(&mut self, span: Span, timeless: bool) -> Asked {
        self.goals.push(Goal { span, timeless });
        Asked { position: self.goals.len() - 1, span }
    }

    /// Adds every atom of a formula to the goals.
    pub(super) fn ask_formula(&mut self, formula: &Formula<Span>, timeless: bool) -> Formula<Asked> {
        let Ok(asked) =
            formula.substitute(&mut |&span| Ok::<_, std::convert::Infallible>(Formula::Atom(self.ask(span, timeless))));
        asked
    }

    /// Notes that every question is conditioned on a formula having a truth value, and so on the literals it implies.
    pub(super) fn condition_on(&mut self, formula: &Formula<Asked>, holds: bool) {
        match (formula, holds) {
            (Formula::Atom(atom), _) => self.given.push((atom.position, holds)),
            (Formula::Not(inner), _) => self.condition_on(inner, !holds),
            (Formula::And(parts), true) | (Formula::Or(parts), false) => {
                parts.iter().for_each(|part| self.condition_on(part, holds))
            }
            _ => {}
        }
    }
}

impl Grounding {
    /// The instances of an atom that was asked for, sorted as text. A ground atom has exactly one.
    pub(super) fn instances(&self, asked: Asked) -> &[AtomId] {
        &self.goals[asked.position]
    }

    /// The one ground atom that was asked for.
    pub(super) fn atom(&self, asked: Asked) -> Result<AtomId> {
        match *self.instances(asked) {
            [atom] => Ok(atom),
            ref instances => {
                Err(Error::new(format!("one ground atom is needed here, and this has {} instances", instances.len()))
                    .at(asked.span))
            }
        }
    }

    /// A formula over ground atoms. An atom with variables holds when some instance of it does.
    pub(super) fn formula(&self, asked: &Formula<Asked>) -> Formula<AtomId> {
        let Ok(formula) = asked.substitute(&mut |&asked| {
            Ok::<_, std::convert::Infallible>(match *self.instances(asked) {
                [atom] => Formula::Atom(atom),
                ref instances => Formula::Or(instances.iter().copied().map(Formula::Atom).collect()),
            })
        });
        formula
    }
}
