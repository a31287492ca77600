//! When value iteration turns to sweeps of a policy, and when to policy iteration.

use super::backup::{ActionMask, Backup};
use crate::base::error::Result;

/// The plain sweeps that one acceleration is taken to cost.
pub const COST: usize = 8;
/// The accelerations that are judged together. The first of them leave a rough residual, and are not judged.
const WINDOW: usize = 6;
/// The sweeps after which progress is first looked at. Setting up one elimination costs about as many.
const FIRST_LOOK: f64 = 64.0;
/// The eliminations that policy iteration is taken to need.
const ROUNDS: f64 = 8.0;

/// Where states mix quickly, plain sweeps shrink the spread much faster than the discount does, and acceleration
/// only disturbs that. So it starts once plain sweeps prove slow, and lasts while it does better than they did.
/// Each spell of plain sweeps is twice as long as the one before, which makes sure of convergence.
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

/// The cost of an elimination is known only afterwards. So one is tried each time the work of sweeping has doubled,
/// and is given up at a few times that work, or at its share of what seems to lie ahead. One that finishes ends the
/// sweeping.
pub struct Leaps {
    /// The work of sweeping so far, in plain sweeps.
    spent: f64,
    /// The work and the spread at the last look.
    mark: (f64, f64),
    /// The work that one leap may take, while leaps succeed.
    allowance: Option<f64>,
}

impl Leaps {
    pub const START: Leaps = Leaps { spent: 0.0, mark: (FIRST_LOOK / 2.0, f64::INFINITY), allowance: None };

    /// Turns to another objective on the same rows. Leaps that have begun go on.
    pub fn restart(&mut self) {
        if self.allowance.is_none() {
            *self = Leaps::START;
        }
    }

    /// Counts work that went into sweeping.
    pub fn spend(&mut self, sweeps: usize) {
        self.spent += sweeps as f64;
    }

    /// Hears the spread of a sweep, and leaps from its `values` if that is due. It says whether it did.
    pub fn advance(
        &mut self,
        backup: &mut dyn Backup,
        values: &mut [f64],
        mask: ActionMask,
        [spread, goal]: [f64; 2],
    ) -> Result<bool> {
        self.spend(1);
        let Some(allowance) = self.allowance.take().or_else(|| self.look(spread, goal)) else { return Ok(false) };
        let has_leapt = backup.leap(values, mask, None, allowance)?;
        // A later policy may need somewhat more.
        self.allowance = has_leapt.then_some(allowance.max(8.0 * self.mark.0));
        Ok(has_leapt)
    }

    /// The work that a leap may take, if one is worth trying now.
    fn look(&mut self, spread: f64, goal: f64) -> Option<f64> {
        if self.spent < 2.0 * self.mark.0 {
            return None;
        }
        let (then, earlier) = std::mem::replace(&mut self.mark, (self.spent, spread));
        let rate = (earlier / spread).ln().max(0.0) / (self.spent - then);
        let allowance = (spread / goal).ln() / rate / ROUNDS;
        (allowance > FIRST_LOOK).then(|| allowance.min(4.0 * self.spent))
    }
}
