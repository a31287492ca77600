//! The rewards that stand for an automaton's acceptance. For a small enough λ, a policy that is best for the
//! rewards is best for the goal (Hahn, Perez, Schewe, Somenzi, Trivedi and Wojtczak, 2019 and 2020).
//!
//! Under the discounted scheme, a run that accepts at every step earns λ + (1 - λ)λ + ..., which is 1. One that accepts
//! k times and then never again earns at most kλ.

use std::sync::Arc;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::ground::program::AtomId;
use crate::temporal::automata::{Automaton, AutomatonKind, Priority};
use crate::temporal::{Goal, Monitor};

/// The default λ, unless its highest power would then be below `LEAST_WEIGHT`.
const LAMBDA: f64 = 0.02;
const LEAST_WEIGHT: f64 = 1e-4;

/// How acceptance becomes reward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// An accepting edge goes to a sink that pays 1, with probability λ; each step is discounted by 1 - λ²
    Sink,
    /// An accepting edge pays λ and is discounted by 1 - λ; any other is discounted by 1 - λ²
    Discounted,
    /// The k-th priority is discounted by 1 - λ^k, and pays λ^k if it is even; this also holds against nature
    Parity,
}

/// What an edge of some priority earns, and how it discounts what follows.
#[derive(Clone, Copy)]
pub struct Payoff {
    /// The probability of the sink that pays 1.
    pub sink: f64,
    pub reward: f64,
    pub discount: f64,
}

impl Payoff {
    /// The value of taking such an edge at every step.
    pub fn for_ever(self) -> f64 {
        let survives = 1.0 - self.sink;
        (self.sink + survives * self.reward) / (1.0 - survives * self.discount).max(self.reward).max(f64::MIN_POSITIVE)
    }
}

pub struct Payoffs {
    pub of_priority: Vec<Payoff>,
    /// Whether the rewards are a goal's. Otherwise they are the process's own.
    pub of_goal: bool,
}

impl Payoffs {
    pub fn of_rewards(discount: f64) -> Payoffs {
        let plain = Payoff { sink: 0.0, reward: 0.0, discount };
        Payoffs { of_priority: vec![plain; 1 + Automaton::empty().top_priority() as usize], of_goal: false }
    }
}

/// What the user may ask of a [`Reduction`].
#[derive(Clone, Copy)]
pub struct ReductionOptions {
    pub scheme: Option<Scheme>,
    pub automaton: Option<AutomatonKind>,
    pub lambda: Option<f64>,
}

/// A goal as discounted rewards on the edges of an automaton.
pub struct Reduction {
    pub scheme: Scheme,
    pub lambda: f64,
    pub monitor: Arc<Monitor>,
}

impl Reduction {
    /// The agent `is_opposed` if nature has choices, and makes them against it.
    pub fn new(
        goal: &Goal,
        instances: &[Vec<AtomId>],
        sources: &Sources,
        is_opposed: bool,
        options: ReductionOptions,
    ) -> Result<Reduction> {
        let needs_parity = is_opposed || options.automaton == Some(AutomatonKind::Parity);
        let scheme = options.scheme.unwrap_or(if needs_parity { Scheme::Parity } else { Scheme::Discounted });
        let usual = if scheme == Scheme::Parity { AutomatonKind::Parity } else { AutomatonKind::LimitDeterministic };
        let kind = options.automaton.unwrap_or(usual);
        if is_opposed && (scheme, kind) != (Scheme::Parity, AutomatonKind::Parity) {
            return Err(Error::usage(
                "this process leaves choices to nature, so it needs the parity scheme and its automaton",
            )
            .note("nature could wait for the guess of a Büchi automaton, and then prove it wrong"));
        }
        if (scheme == Scheme::Parity) != (kind == AutomatonKind::Parity) {
            return Err(Error::usage(
                "the parity scheme needs a parity automaton, and the other schemes a Büchi automaton",
            ));
        }
        let monitor = goal.translate(kind, instances, sources)?.for_rewards()?;
        let lambda = options.lambda.unwrap_or_else(|| scheme.default_lambda(&monitor.automaton));
        Ok(Reduction { scheme, lambda, monitor: Arc::new(monitor) })
    }

    pub fn payoffs(&self) -> Payoffs {
        self.scheme.payoffs(&self.monitor.automaton, self.lambda)
    }
}

impl Scheme {
    /// The priority that is weighed by λ itself, and the number of powers of λ.
    fn powers(self, automaton: &Automaton) -> (Priority, u32) {
        if self != Scheme::Parity {
            return (0, 2);
        }
        // The states where the goal is decided have known values, and need no rewards.
        let open = automaton.all_edges().filter(|edge| automaton.sink_priority(edge.target).is_none());
        match open.map(|edge| edge.priority).minmax().into_option() {
            Some((least, most)) if least < most => (least, most - least + 1),
            _ => (0, 2),
        }
    }

    fn default_lambda(self, automaton: &Automaton) -> f64 {
        LAMBDA.max((1000.0 * LEAST_WEIGHT.powf(1.0 / f64::from(self.powers(automaton).1))).round() / 1000.0)
    }

    fn payoffs(self, automaton: &Automaton, lambda: f64) -> Payoffs {
        let (first, powers) = self.powers(automaton);
        let payoff = |priority: Priority| {
            let (weight, good) =
                (lambda.powi((priority.saturating_sub(first) + 1).min(powers) as i32), priority.is_multiple_of(2));
            match self {
                Scheme::Sink => {
                    Payoff { sink: if good { lambda } else { 0.0 }, reward: 0.0, discount: 1.0 - lambda * lambda }
                }
                _ => Payoff { sink: 0.0, reward: if good { weight } else { 0.0 }, discount: 1.0 - weight },
            }
        };
        Payoffs { of_priority: (0..=automaton.top_priority()).map(payoff).collect(), of_goal: true }
    }
}
