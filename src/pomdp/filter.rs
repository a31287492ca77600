//! The belief after a given history, by Bayes' rule.
//!
//! A long history can make a state less likely than the least float, and later observations can bring it back.
//! So each weight has an exponent of its own.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::belief::{Belief, normalize};
use super::knowledge::{Postcondition, contradiction};
use super::model::Pomdp;
use crate::base::error::{Error, Result};
use crate::model::{ActionId, SMALLEST_MASS, StateId, braces};
use crate::policy::table::Atoms;

/// The share of a belief that may rest on probabilities which underflowed in the model.
const MOST_DOUBTFUL: f64 = 1e-12;

/// `mantissa · 2^exponent`, and the part of it that rests on a probability which underflowed.
#[derive(Clone, Copy)]
struct ScaledWeight {
    mantissa: f64,
    doubtful: f64,
    exponent: i64,
}

impl ScaledWeight {
    const ONE: ScaledWeight = ScaledWeight { mantissa: 1.0, doubtful: 0.0, exponent: 0 };

    fn times(self, probability: f64, has_underflowed: bool) -> ScaledWeight {
        let factor = if has_underflowed { SMALLEST_MASS } else { probability };
        let (mantissa, shift) = libm::frexp(self.mantissa * factor);
        let share = if has_underflowed { 1.0 } else { self.doubtful / self.mantissa };
        ScaledWeight { mantissa, doubtful: share * mantissa, exponent: self.exponent + i64::from(shift) }
    }

    /// The same weight with an exponent that is no smaller.
    fn at(self, exponent: i64) -> ScaledWeight {
        let scaled = |part| libm::scalbn(part, (self.exponent - exponent).max(-2000) as i32);
        ScaledWeight { mantissa: scaled(self.mantissa), doubtful: scaled(self.doubtful), exponent }
    }

    fn plus(self, other: ScaledWeight) -> ScaledWeight {
        let [a, b] = [self, other].map(|weight| weight.at(self.exponent.max(other.exponent)));
        ScaledWeight { mantissa: a.mantissa + b.mantissa, doubtful: a.doubtful + b.doubtful, ..a }
    }
}

pub struct BayesFilter<'a> {
    pomdp: &'a Pomdp,
    /// The states that contradict these are removed after each update.
    knowledge: &'a [Postcondition],
    /// The joint probability of the history and each state.
    weights: BTreeMap<StateId, ScaledWeight>,
}

impl<'a> BayesFilter<'a> {
    pub fn new(pomdp: &'a Pomdp, knowledge: &'a [Postcondition]) -> Self {
        let mut filter = BayesFilter { pomdp, knowledge, weights: BTreeMap::new() };
        filter.weights = pomdp.start.iter().map(|&(state, it)| (state, filter.times(ScaledWeight::ONE, it))).collect();
        filter
    }

    fn times(&self, weight: ScaledWeight, probability: f64) -> ScaledWeight {
        weight.times(probability, probability < SMALLEST_MASS && self.pomdp.rows.rounding().underflow)
    }

    /// That the action was taken shows that it was available, and that the run had not ended.
    pub fn update(&mut self, action: ActionId, seen: &Atoms) -> Result<()> {
        let (pomdp, mut after) = (self.pomdp, BTreeMap::<_, ScaledWeight>::new());
        for (&state, &weight) in &self.weights {
            for (probability, outcome) in pomdp.outcomes(state, action) {
                if pomdp.names.observations[pomdp.observation(outcome.label)] == *seen {
                    let joint = self.times(weight, probability);
                    after.entry(outcome.next).and_modify(|sum| *sum = sum.plus(joint)).or_insert(joint);
                }
            }
        }
        let support = after.keys().copied().collect_vec();
        if support.is_empty() {
            return Err(self.impossible(action, seen));
        }
        after.retain(|&state, _| !self.knowledge.iter().any(|known| known.rules_out(action, state)));
        if after.is_empty() {
            let name = braces(&pomdp.names.actions[action]);
            let message = format!("every state of the belief after {name} contradicts what is known: nothing is left");
            return Err(contradiction(self.knowledge, action, &support, message));
        }
        self.weights = after;
        Ok(())
    }

    fn impossible(&self, action: ActionId, seen: &Atoms) -> Error {
        let (pomdp, name) = (self.pomdp, braces(&self.pomdp.names.actions[action]));
        let outcomes = self.weights.keys().flat_map(|&state| pomdp.outcomes(state, action));
        let possible = outcomes.map(|(_, outcome)| pomdp.observation(outcome.label)).sorted().dedup().collect_vec();
        let error = |cause: String| Error::new(format!("this history is impossible: {cause}"));
        if self.weights.keys().all(|&state| pomdp.rows.is_terminal(state)) {
            return error("the run has ended before this step".to_owned());
        }
        if possible.is_empty() {
            return error(format!("{name} is available in no state of the belief"));
        }
        let listed = possible.iter().take(10).map(|&seen| braces(&pomdp.names.observations[seen])).join(", ");
        error(format!("{} cannot be observed after {name} here", braces(seen)))
            .note(format!("what can be: {listed}{}", if possible.len() > 10 { ", ..." } else { "" }))
    }

    /// A probability that is too small for a float is given as the least one.
    pub fn belief(&self) -> Result<Belief> {
        let total = self.weights.values().copied().reduce(ScaledWeight::plus).expect("some state is possible");
        if self.weights.len() > 1 && total.doubtful > MOST_DOUBTFUL * total.mantissa {
            return Err(Error::limit(
                "the belief depends on probabilities of the process that are too small for a float",
            ));
        }
        let mut belief = self.weights.iter().map(|(&state, it)| (state, it.at(total.exponent).mantissa)).collect_vec();
        normalize(&mut belief);
        belief.iter_mut().for_each(|(_, weight)| *weight = weight.max(f64::MIN_POSITIVE));
        Ok(belief)
    }
}
