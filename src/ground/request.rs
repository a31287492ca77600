//! What a command asks a grounder for.

use super::program::{AtomId, GroundProgram};
use crate::base::source::Span;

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
