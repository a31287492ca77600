//! The rewards that stand for an automaton's acceptance. For a small enough λ, a policy that is best for the
//! rewards is best for the goal (Hahn, Perez, Schewe, Somenzi, Trivedi and Wojtczak, 2019 and 2020).

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::temporal::automata::{Automaton, Priority};

/// The default λ, unless the least telling priority would then discount by less than `FAINTEST`.
const LAMBDA: f64 = 0.02;
const FAINTEST: f64 = 1e-4;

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

/// What an edge of some priority is worth.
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
        let onward = 1.0 - self.sink;
        (self.sink + onward * self.reward) / (1.0 - onward * self.discount).max(self.reward).max(f64::MIN_POSITIVE)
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
        Payoffs { of_priority: vec![plain; 1 + Automaton::forgetful().top_priority() as usize], of_goal: false }
    }
}

impl Scheme {
    /// The priority that is weighed by λ itself, and the number of powers of λ.
    fn ladder(self, automaton: &Automaton) -> (Priority, u32) {
        if self != Scheme::Parity {
            return (0, 2);
        }
        // The states where the goal is decided have known values, and need no rewards.
        let open = automaton.all_edges().filter(|edge| automaton.verdict(edge.target).is_none());
        match open.map(|edge| edge.priority).minmax().into_option() {
            Some((least, most)) if least < most => (least, most - least + 1),
            _ => (0, 2),
        }
    }

    pub fn default_lambda(self, automaton: &Automaton) -> f64 {
        LAMBDA.max((1000.0 * FAINTEST.powf(1.0 / f64::from(self.ladder(automaton).1))).round() / 1000.0)
    }

    pub fn payoffs(self, automaton: &Automaton, lambda: f64) -> Payoffs {
        let (first, powers) = self.ladder(automaton);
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
