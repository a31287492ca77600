//! A quantity that depends on the step, as its possible values and the condition for each.
//!
//! Sums are chains of partial sums, so a count of n fluents takes about n² gates and not 2ⁿ:
//!
//! ```text
//! a + b         0 if ~a ^ ~b        1 if a ^ ~b | ~a ^ b        2 if a ^ b
//! a + b + c     0 if (a + b is 0) ^ ~c        1 if (a + b is 1) ^ ~c | (a + b is 0) ^ c        ...
//! ```

use std::cmp::Ordering;

use itertools::Itertools;

use super::circuit::{Circuit, Gate};
use super::value::Value;
use crate::base::error::{Error, Result};

/// The most pairs of values that one operation combines, and the most gates in a circuit.
const MOST_PAIRS: usize = 1 << 18;
const MOST_GATES: usize = 1 << 21;

/// Ascending values, each with a gate. Exactly one of the gates holds.
#[derive(Clone, PartialEq)]
pub struct Cases<T = Value>(Vec<(T, Gate)>);

impl Cases {
    pub fn of_truth(gate: Gate) -> Cases {
        Cases([(Value::ZERO, !gate), (Value::ONE, gate)].into_iter().filter(|case| case.1 != Gate::FALSE).collect())
    }

    /// Where it is not 0.
    pub fn truth(&self) -> Gate {
        match &self.0[..] {
            [(first, _), (_, gate)] if first.is_zero() => *gate,
            cases => cases.iter().find(|(value, _)| value.is_zero()).map_or(Gate::TRUE, |&(_, gate)| !gate),
        }
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant().is_some_and(Value::is_zero)
    }
}

impl<T: Ord + Clone> Cases<T> {
    pub fn constant(value: T) -> Cases<T> {
        Cases(vec![(value, Gate::TRUE)])
    }

    pub fn as_constant(&self) -> Option<&T> {
        if let [(value, _)] = &self.0[..] { Some(value) } else { None }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&T, Gate)> + ExactSizeIterator {
        self.0.iter().map(|(value, gate)| (value, *gate))
    }

    /// Where it has a value.
    pub fn gate(&self, value: &T) -> Gate {
        self.0.binary_search_by(|(own, _)| own.cmp(value)).map_or(Gate::FALSE, |position| self.0[position].1)
    }

    /// Joins the gates of equal values. Exactly one of all the gates must hold.
    pub fn gather(circuit: &mut Circuit, mut all: Vec<(T, Gate)>) -> Cases<T> {
        all.retain(|&(_, gate)| gate != Gate::FALSE);
        all.sort_by(|a, b| a.0.cmp(&b.0));
        let groups = all.chunk_by(|a, b| a.0 == b.0).collect_vec();
        let mut join = |group: &[(T, Gate)]| circuit.any(group.iter().map(|&(_, gate)| gate));
        let gates = match groups[..] {
            [_] => vec![Gate::TRUE],
            [first, second] => {
                let gate = if first.len() < second.len() { !join(first) } else { join(second) };
                vec![!gate, gate]
            }
            _ => groups.iter().map(|group| join(group)).collect(),
        };
        let values = groups.iter().map(|group| group[0].0.clone());
        Cases(values.zip(gates).filter(|&(_, gate)| gate != Gate::FALSE).collect())
    }

    /// The quantity that equals each of some others under a guard. Exactly one guard must hold.
    pub fn choose(circuit: &mut Circuit, branches: Vec<(Gate, Cases<T>)>) -> Cases<T> {
        let cases = branches.into_iter().flat_map(|(guard, cases)| cases.0.into_iter().map(move |case| (guard, case)));
        let guarded = cases.map(|(guard, (value, gate))| (value, circuit.and(guard, gate))).collect();
        Cases::gather(circuit, guarded)
    }

    pub fn map<R: Ord + Clone>(&self, circuit: &mut Circuit, mut function: impl FnMut(&T) -> R) -> Cases<R> {
        Cases::gather(circuit, self.iter().map(|(value, gate)| (function(value), gate)).collect())
    }

    pub fn combine<U: Ord + Clone, R: Ord + Clone>(
        &self,
        circuit: &mut Circuit,
        other: &Cases<U>,
        function: impl Fn(&T, &U) -> R,
    ) -> Result<Cases<R>> {
        if self.0.len() * other.0.len() > MOST_PAIRS || circuit.size() > MOST_GATES {
            return Err(Error::limit("this expression has too many possible values to list them"));
        }
        let row = |(value, gate)| (gate, other.map(circuit, |second| function(value, second)));
        let rows = self.iter().map(row).collect();
        Ok(Cases::choose(circuit, rows))
    }

    /// Says that the next step of a chain reads this, so that its gates are not merged into that step's rules.
    pub fn mark_as_link(&self, circuit: &mut Circuit) {
        if self.0.len() > 2 {
            self.iter().for_each(|(_, gate)| circuit.mark_as_link(gate));
        }
    }

    pub fn equals(&self, circuit: &mut Circuit, other: &Cases<T>) -> Gate {
        let both = self.iter().map(|(value, gate)| circuit.and(gate, other.gate(value))).collect_vec();
        circuit.any(both)
    }
}

/// A partial sum, or the side of 0 on which the whole sum ends whatever the other terms are.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Partial {
    Open(Value),
    Settled(Ordering),
    /// The arithmetic passed its limit on the size of numbers.
    TooLarge,
}

/// How a sum compares with 0. A partial sum is kept only while it matters, so "at most k of n" takes about nk gates.
pub fn sign_of_sum(circuit: &mut Circuit, terms: &[Cases]) -> Result<Cases<Ordering>> {
    let (constants, terms): (Vec<&Cases>, Vec<&Cases>) = terms.iter().partition(|term| term.as_constant().is_some());
    let start = constants.iter().try_fold(Value::ZERO, |sum, term| sum.plus(&term.0[0].0))?;
    // The least and the greatest sum of the terms after each one, from the last term back.
    let mut rests = vec![[Value::ZERO, Value::ZERO]];
    for Cases(cases) in terms.iter().skip(1).rev() {
        let [least, greatest] = &rests[rests.len() - 1];
        rests.push([least.plus(&cases[0].0)?, greatest.plus(&cases[cases.len() - 1].0)?]);
    }
    let mut partial = Cases::constant(Partial::Open(start));
    for (term, [least, greatest]) in terms.into_iter().zip(rests.iter().rev()) {
        let add = |sum: &Value, value: &Value| -> Result<Partial> {
            Ok(match sum.plus(value)? {
                sum if sum.plus(least)? > Value::ZERO => Partial::Settled(Ordering::Greater),
                sum if sum.plus(greatest)? < Value::ZERO => Partial::Settled(Ordering::Less),
                sum => Partial::Open(sum),
            })
        };
        partial.mark_as_link(circuit);
        partial = partial.combine(circuit, term, |partial, value| match partial {
            Partial::Open(sum) => add(sum, value).unwrap_or(Partial::TooLarge),
            settled => settled.clone(),
        })?;
    }
    if partial.gate(&Partial::TooLarge) != Gate::FALSE {
        return Err(Error::limit("the numbers in this comparison are too large"));
    }
    Ok(partial.map(circuit, |partial| match partial {
        Partial::Open(sum) => sum.cmp(&Value::ZERO),
        Partial::Settled(side) => *side,
        Partial::TooLarge => unreachable!("it was refused"),
    }))
}
