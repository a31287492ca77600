//! Program analysis: what the shape of the rules says about their stable models, and the passes that shrink them.
//!
//! A [`Subprogram`] holds the rules that matter to one question. Each pass preserves, for every total choice, the
//! *observable models*: the values that the outputs and the evidence take in the stable models that meet the
//! assumptions. Two passes preserve less, as the table says. No pass reads a probability.
//!
//! | Pass | Does | Preserves |
//! |---|---|---|
//! | `name_weight_bodies` | gives each weight body an atom, or unfolds it if it is recursive | the stable models, on the old atoms |
//! | `shift` | splits a disjunction, unless a positive loop runs through two of its heads | the stable models |
//! | `propagate_evidence` | turns evidence that no guess affects into assumptions | the same, but a total choice that misses that evidence loses its models |
//! | `substitute` | replaces constant, equivalent and structurally equal atoms | the observable models |
//! | `slice` | drops what neither the question nor a constraint or odd cycle depends on | the observable models |
//! | `expose_guesses` | turns two atoms that exclude each other into a choice rule | the stable models, on the old atoms |
//! | `extremes` | decides the choice rules in which the outputs are monotone | the lower bounds in one copy, and the upper in the other |

mod class;
mod dependency;
mod guesses;
mod normalize;
mod polarity;
mod simplify;
mod slice;
mod subprogram;

pub use self::class::{Class, may_be_inconsistent};
pub use self::dependency::{ComponentKind, Dependencies, positive_loops};
pub use self::polarity::Polarity;
pub use self::slice::Slicer;
pub use self::subprogram::{NEVER, Observation, Root, Source, Subprogram, constant};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::ground::program::Rule;

impl Subprogram {
    /// Runs the passes. Afterwards a weight rule is the only rule of its head, and is on no positive loop. A rule
    /// has several heads only if they lie on one positive loop.
    pub fn simplified(mut self, budget: &Budget) -> Result<Subprogram> {
        self.name_weight_bodies(budget)?;
        self.shift();
        let has_guesses = self.dependencies().kinds.iter().any(|&kind| kind >= ComponentKind::Guessing);
        self.simplify();
        budget.check()?;
        if has_guesses && self.expose_guesses() {
            self.simplify();
        }
        Ok(self)
    }

    fn simplify(&mut self) {
        self.propagate_evidence();
        self.substitute();
        self.slice();
        // Substitution may have broken up a positive loop.
        self.shift();
    }
}

/// Whether a rule derives its one head whenever a conjunction holds.
pub fn is_normal(rule: &Rule) -> bool {
    rule.head.len() == 1 && !rule.is_choice && rule.weight_body.is_none()
}

pub fn is_disjunctive(rule: &Rule) -> bool {
    rule.head.len() > 1 && !rule.is_choice
}

pub fn is_constraint(rule: &Rule) -> bool {
    rule.head.is_empty() && !rule.is_choice
}
