//! What a command asks a grounder for.

use std::sync::Arc;

use super::program::{AtomId, GroundProgram};
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::source::Span;
use crate::syntax::network::BayesianNetwork;

/// What the ground program is for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    /// To answer a question, under the evidence that comes with it.
    #[default]
    Answer,
    /// To decide whether the program is consistent.
    Check,
    /// To be written out, and perhaps asked under other evidence.
    Export,
}

/// Besides what is asked here, a grounder keeps every rule that can remove a stable model and so change an answer.
#[derive(Clone, Default)]
pub struct Request {
    pub purpose: Purpose,
    /// Whether to ground the program's own queries. Its evidence is always grounded.
    pub queries: bool,
    /// Whether to ground all that a step needs: next-state fluents, utilities, norms, observations,
    /// `initially` and `terminal_state`. Fluents and actions are always declared, and left open.
    pub step: bool,
    pub goals: Vec<Goal>,
    /// The Bayesian network among the files, if the caller has read it already.
    pub network: Option<Arc<BayesianNetwork>>,
    /// The literals that every question is conditioned on, each as a position in `goals` and a truth value.
    /// A grounder may use them, like the program's evidence, to leave out rules.
    pub given: Vec<(usize, bool)>,
    /// Whether answers are conditioned on there being a stable model.
    pub normalize: bool,
    /// Whether the labels and the evidence may get other values later. Then nothing is left out because of them,
    /// not even behind a label of 0 or 1.
    pub variable_labels: bool,
    /// `-c name=value`, for clingo style.
    pub constants: Vec<(String, String)>,
}

/// One atom of a formula in an option, in the syntax of the program.
#[derive(Clone, Copy)]
pub struct Goal {
    /// Its text, in a source that holds the option and is not part of the program.
    pub span: Span,
    /// Whether a fluent is written without its time argument. It then stands for its current-state atom.
    pub timeless: bool,
}

pub struct Grounding {
    pub program: GroundProgram,
    /// The instances of each goal, sorted as text. A ground goal has exactly one, even if it cannot hold.
    pub goals: Vec<Vec<AtomId>>,
}

/// An atom of an option, once it is among the goals of a request.
#[derive(Clone, Copy, Debug)]
pub struct Asked {
    /// Its position in [`Request::goals`] and in [`Grounding::goals`].
    pub position: usize,
    pub span: Span,
}

impl Request {
    /// Adds an atom of an option to the goals. In a `timeless` one, a fluent has no time argument.
    pub fn ask(&mut self, span: Span, timeless: bool) -> Asked {
        self.goals.push(Goal { span, timeless });
        Asked { position: self.goals.len() - 1, span }
    }

    /// Adds every atom of a formula to the goals.
    pub fn ask_formula(&mut self, formula: &Formula<Span>, timeless: bool) -> Formula<Asked> {
        let Ok(asked) =
            formula.substitute(&mut |&span| Ok::<_, std::convert::Infallible>(Formula::Atom(self.ask(span, timeless))));
        asked
    }

    /// Notes that every question is conditioned on a formula having a truth value, and so on the literals it implies.
    pub fn condition_on(&mut self, formula: &Formula<Asked>, holds: bool) {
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
    pub fn instances(&self, asked: Asked) -> &[AtomId] {
        &self.goals[asked.position]
    }

    /// The one ground atom that was asked for.
    pub fn atom(&self, asked: Asked) -> Result<AtomId> {
        match *self.instances(asked) {
            [atom] => Ok(atom),
            ref instances => {
                Err(Error::new(format!("one ground atom is needed here, and this has {} instances", instances.len()))
                    .at(asked.span))
            }
        }
    }

    /// A formula over ground atoms. An atom with variables holds when some instance of it does.
    pub fn formula(&self, asked: &Formula<Asked>) -> Formula<AtomId> {
        let Ok(formula) = asked.substitute(&mut |&asked| {
            Ok::<_, std::convert::Infallible>(match *self.instances(asked) {
                [atom] => Formula::Atom(atom),
                ref instances => Formula::Or(instances.iter().copied().map(Formula::Atom).collect()),
            })
        });
        formula
    }
}
