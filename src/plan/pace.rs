//! When to accelerate value iteration by sweeps of a policy.
//!
//! Where states mix quickly, plain sweeps shrink the spread much faster than the discount does, and acceleration
//! only disturbs that. So it starts once plain sweeps prove slow, and lasts while it does better than they did.
//! Each spell of plain sweeps is twice as long as the one before, which makes sure of convergence.

/// The plain sweeps that one acceleration is taken to cost.
const COST: usize = 8;
/// The accelerations that are judged together. The first of them leave a rough residual, and are not judged.
const WINDOW: usize = 6;

pub struct Pace {
    accelerating: bool,
    /// The length of a spell of plain sweeps.
    spell: usize,
    /// The sweeps in this spell, or since acceleration began.
    sweeps: usize,
    /// The spread at the start of what is being judged.
    mark: f64,
    /// By how much a plain sweep lowers the logarithm of the spread.
    plain_rate: f64,
}

impl Pace {
    pub const START: Pace = Pace { accelerating: false, spell: 10, sweeps: 0, mark: 0.0, plain_rate: 0.0 };

    /// Hears the spread of a sweep, and says whether to accelerate before the next.
    pub fn accelerates(&mut self, spread: f64, goal: f64) -> bool {
        self.sweeps += 1;
        let period = if self.accelerating { WINDOW } else { self.spell / 2 };
        if !self.sweeps.is_multiple_of(period) {
            return self.accelerating;
        }
        let rate = (std::mem::replace(&mut self.mark, spread) / spread).ln() / period as f64;
        if self.sweeps > period && !self.accelerating {
            let slow = (spread / goal).ln() > rate * (WINDOW * COST) as f64;
            (self.accelerating, self.plain_rate, self.sweeps) = (slow, rate, 0);
        } else if self.sweeps > period && rate <= (self.plain_rate * COST as f64).max(0.0) {
            (self.accelerating, self.spell, self.sweeps) = (false, self.spell.saturating_mul(2), 0);
        }
        self.accelerating
    }
}
