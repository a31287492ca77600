//! How a goal becomes a reward: the scheme, and the automaton that it pays for.

use super::{LearnOptions, Scheme};
use crate::api::Criterion;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::temporal::automata::{Automaton, Letters, Shape, hoa};
use crate::temporal::goal::Goal;

pub struct Method {
    pub name: String,
    pub scheme: Scheme,
    pub lambda: f64,
    pub automaton: Automaton,
    /// The automaton's text, if the policy is to be written.
    pub hoa: Option<String>,
}

impl Method {
    pub fn new(
        goal: &Goal,
        precise: bool,
        options: &LearnOptions,
        sources: &Sources,
        letters: &mut Letters,
    ) -> Result<Method> {
        let opposed = !precise && options.criterion == Criterion::Maximin;
        let usual =
            if opposed || options.automaton == Some(Shape::Parity) { Scheme::Parity } else { Scheme::Discounted };
        let scheme = options.scheme.unwrap_or(usual);
        let shape = options.automaton.unwrap_or(if scheme == Scheme::Parity {
            Shape::Parity
        } else {
            Shape::LimitDeterministic
        });
        if opposed && (scheme, shape) != (Scheme::Parity, Shape::Parity) {
            return Err(Error::usage(
                "this process leaves choices to nature, so it needs the parity scheme and its automaton",
            )
            .note("nature could wait for the guess of a Büchi automaton, and then prove it wrong"));
        }
        if (scheme == Scheme::Parity) != (shape == Shape::Parity) {
            return Err(Error::usage(
                "the parity scheme needs a parity automaton, and the other schemes a Büchi automaton",
            ));
        }
        let automaton = goal.language.automaton_for_rewards(shape, letters)?;
        let hoa = options
            .policy_out
            .as_ref()
            .map(|_| hoa::write(&automaton, shape, &goal.name, &goal.atom_names(sources), letters));
        let lambda = options.lambda.unwrap_or_else(|| scheme.default_lambda(&automaton));
        Ok(Method { name: goal.name.clone(), scheme, lambda, automaton, hoa })
    }
}
