//! The parts of a step's network: finite variables, and the tables that give them their values.
//!
//! Tables are dense, so they also hold contexts that no state leads to. What they say there means nothing.

use std::sync::Arc;

use super::ambiguity::AmbiguitySet;
use crate::base::double::DoubleDouble;
use crate::base::graph::Csr;
use crate::base::id::{IdVec, id};
use crate::ground::program::ChoiceId;

id!(
    /// The fluents come first, then the action, then the action fluents. Any other variable comes after
    /// those that it depends on.
    pub VarId
);

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// Its values are `0..domain`.
    pub domain: usize,
    pub depends: Dependence,
}

/// What can change a variable's value, directly or through other variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependence {
    pub state: bool,
    pub action: bool,
    /// A precise choice.
    pub chance: bool,
    pub interval: bool,
    /// Nature's pick of a stable model.
    pub guess: bool,
}

impl Dependence {
    /// Whether the state and the action determine the value.
    pub fn is_known(self) -> bool {
        !(self.chance || self.interval || self.guess)
    }
}

impl std::ops::BitOr for Dependence {
    type Output = Dependence;

    fn bitor(self, other: Dependence) -> Dependence {
        Dependence {
            state: self.state || other.state,
            action: self.action || other.action,
            chance: self.chance || other.chance,
            interval: self.interval || other.interval,
            guess: self.guess || other.guess,
        }
    }
}

/// A conditional distribution over sets of values of the outputs.
#[derive(Clone, Debug)]
pub struct CausalNode {
    pub inputs: Vec<VarId>,
    /// A constraint has none.
    pub outputs: Vec<VarId>,
    /// Distinct tuples, each with a value for every output.
    pub tuples: Csr<u32>,
    /// Distinct sets of tuples. The empty set stands for no stable model.
    pub sets: Csr<u32>,
    /// For each context of the inputs, with the last varying fastest: distinct sets and their positive masses.
    pub rows: Csr<(u32, f64)>,
}

impl CausalNode {
    /// A node of one output whose set `i` holds just the value `i`. It has no rows yet.
    pub(super) fn singletons(inputs: Vec<VarId>, values: usize) -> CausalNode {
        let singletons = Csr::group(values, (0..values as u32).map(|value| (value, value)));
        CausalNode { inputs, outputs: Vec::new(), tuples: singletons.clone(), sets: singletons, rows: Csr::default() }
    }

    /// Gives the outputs the values of one tuple.
    pub(super) fn assign(&self, tuple: u32, values: &mut IdVec<VarId, u32>) {
        self.outputs.iter().zip(&self.tuples[tuple as usize]).for_each(|(&output, &value)| values[output] = value);
    }

    /// Whether some set has several members.
    pub fn is_set_valued(&self) -> bool {
        self.sets.iter().any(|set| set.len() > 1)
    }

    /// Whether some set is empty.
    pub fn can_fail(&self) -> bool {
        self.sets.iter().any(<[u32]>::is_empty)
    }

    /// Whether some context has several sets.
    pub fn is_random(&self) -> bool {
        self.rows.iter().any(|row| row.len() > 1)
    }
}

/// A variable whose distribution nature picks from an ambiguity set, anew for each state and action.
///
/// Interval choices that never matter in the same state under the same action share one such variable,
/// so that a model with one for each state stays small. The inputs tell which of them it stands for.
#[derive(Clone, Debug)]
pub struct IntervalVariable {
    pub variable: VarId,
    /// The state and the action determine their values. Often there are none.
    pub inputs: Vec<VarId>,
    /// For each context of the inputs. Where no choice matters, it is a single point.
    pub sets: Vec<Arc<AmbiguitySet>>,
    /// The choice that it stands for in each context.
    pub choices: Vec<Option<ChoiceId>>,
}

/// One summand of the reward, which is a function of one variable.
#[derive(Clone, Debug)]
pub struct RewardTerm {
    pub variable: VarId,
    /// One for each value of the variable.
    pub values: Vec<DoubleDouble>,
}

impl RewardTerm {
    /// The nearest floats.
    pub fn floats(&self) -> impl Iterator<Item = f64> {
        self.values.iter().map(|value| value.to_f64())
    }
}

/// A Boolean function of one variable, such as the value of an atom.
#[derive(Clone, Debug)]
pub struct Flag {
    pub variable: VarId,
    /// Those values, in ascending order. A wide variable can have a flag for each.
    pub values: Vec<u32>,
}

impl Flag {
    pub fn holds(&self, value: u32) -> bool {
        self.values.binary_search(&value).is_ok()
    }
}

/// Moves to the next context, in which the last value varies fastest. After the last one it gives `false`.
#[inline]
pub fn advance(values: &mut [u32], domains: &[usize]) -> bool {
    values.iter_mut().zip(domains).rev().any(|(value, &domain)| {
        *value = if *value as usize + 1 < domain { *value + 1 } else { 0 };
        *value != 0
    })
}
