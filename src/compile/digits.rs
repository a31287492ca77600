//! A variable with several values, as a binary number in a diagram.

use std::ops::Range;

use crate::base::diagram::{Bdd, BddManager};

/// The highest bit comes first. Numbers past the last value stand for that one too.
#[derive(Clone)]
pub struct Digits {
    pub levels: Range<u32>,
    pub values: u32,
}

impl Digits {
    pub fn new(first: u32, values: u32) -> Digits {
        Digits { levels: first..first + values.next_power_of_two().trailing_zeros(), values }
    }

    /// Where the variable has this value.
    pub fn equal(&self, diagrams: &mut BddManager, value: u32) -> Bdd {
        let larger = Bdd::constant(value + 1 == self.values);
        self.levels.clone().rev().enumerate().fold(Bdd::TRUE, |rest, (place, level)| {
            let (low, high) = if value >> place & 1 == 1 { (Bdd::FALSE, rest) } else { (rest, larger) };
            diagrams.branch(level, low, high)
        })
    }

    /// The diagram that equals one of the cases for each value.
    pub fn select(&self, diagrams: &mut BddManager, cases: &[Bdd]) -> Bdd {
        let Some(level) = self.levels.clone().next().filter(|_| cases.len() > 1) else { return cases[0] };
        let rest = Digits { levels: level + 1..self.levels.end, ..*self };
        let half = 1 << rest.levels.len();
        let low = rest.select(diagrams, &cases[..half.min(cases.len())]);
        let high = rest.select(diagrams, &cases[half.min(cases.len() - 1)..]);
        let bit = diagrams.literal(level, true);
        diagrams.if_then_else(bit, high, low)
    }

    /// `f` where the variable has this value. No variable of `f` lies above it.
    pub fn given(&self, diagrams: &BddManager, mut f: Bdd, value: u32) -> Bdd {
        loop {
            let node = diagrams.node(f);
            if node.level >= self.levels.end {
                return f;
            }
            f = if value >> (self.levels.end - 1 - node.level) & 1 == 1 { node.high } else { node.low };
        }
    }
}
