//! When to accelerate value iteration.
//!
//! Where states mix quickly, plain sweeps shrink the spread much faster than the discount does, and acceleration
//! only disturbs that. So spells of each take turns, and the kind that did better gets a spell twice as long.
//! Acceleration leaves a rough residual that flatters the next plain sweeps, so it has the benefit of the doubt.

/// The plain sweeps that one acceleration is taken to cost.
const COST: usize = 10;
/// Acceleration is given up after this many long spells that did worse than plain sweeps are sure to.
const FAILURES: usize = 4;

pub struct Pace {
    accelerating: bool,
    /// The work in a spell of plain sweeps, and in one of accelerated sweeps.
    spells: [usize; 2],
    /// By how much a unit of work lowered the logarithm of the spread, in the latest spell of each kind.
    rates: [f64; 2],
    /// The work in this spell so far, and the spread at its start.
    work: usize,
    start: Option<f64>,
    failures: usize,
}

impl Pace {
    pub const START: Pace =
        Pace { accelerating: false, spells: [COST; 2], rates: [0.0; 2], work: 0, start: None, failures: 0 };

    /// Hears the spread of a sweep, and says whether to accelerate before the next. `complement` is `1 - discount`.
    pub fn accelerates(&mut self, spread: f64, goal: f64, complement: f64) -> bool {
        let (start, kind) = (*self.start.get_or_insert(spread), usize::from(self.accelerating));
        if self.work >= self.spells[kind] {
            self.rates[kind] = (start / spread).ln() / self.work as f64;
            if self.accelerating {
                self.failures += usize::from(self.work >= 16 * COST && self.rates[1] < complement / 2.0);
                let winner = usize::from(self.rates[0] < self.rates[1].max(3.0 * complement));
                self.spells[winner] = self.spells[winner].saturating_mul(2);
                self.spells[1 - winner] = COST.max(self.spells[winner] / 16);
            }
            let nearly_there = (spread / goal).ln() < self.rates[0] * (6 * COST) as f64;
            self.accelerating = !self.accelerating && !nearly_there && self.failures < FAILURES;
            (self.work, self.start) = (0, Some(spread));
        }
        self.work += if self.accelerating { COST } else { 1 };
        self.accelerating
    }
}
