//! When value iteration turns to Gauss-Seidel sweeps of a policy, and when to policy iteration.

use super::backup::Backup;
use super::mask::ActionMask;
use crate::base::error::Result;

/// The plain sweeps that one round of Gauss-Seidel sweeps is taken to cost.
pub const GAUSS_SEIDEL_COST: usize = 8;
/// The rounds that are judged together. The first such window leaves a rough residual, and is not judged.
const WINDOW: usize = 6;
/// The sweeps after which progress is first measured. Setting up one elimination costs about as many.
const FIRST_CHECK: f64 = 64.0;
/// The eliminations that policy iteration is taken to need.
const ROUNDS: f64 = 8.0;

/// Where states mix quickly, plain sweeps shrink the span much faster than the discount does, and Gauss-Seidel sweeps
/// only disturb that. So they start once plain sweeps prove slow, and last while they do better than those did.
/// Each phase of plain sweeps is twice as long as the one before, which makes sure of convergence.
pub struct GaussSeidelSchedule {
    is_on: bool,
    /// The length of a phase of plain sweeps.
    phase: usize,
    /// The sweeps in this phase.
    sweeps: usize,
    /// The span at the start of the period that is being judged.
    earlier_span: f64,
    /// By how much a plain sweep lowers the logarithm of the span.
    plain_rate: f64,
}

impl GaussSeidelSchedule {
    pub const START: Self = Self { is_on: false, phase: 10, sweeps: 0, earlier_span: 0.0, plain_rate: 0.0 };

    /// Takes the span of a sweep, and says whether Gauss-Seidel sweeps should come before the next.
    pub fn is_due(&mut self, span: f64, goal: f64) -> bool {
        self.sweeps += 1;
        let period = if self.is_on { WINDOW } else { self.phase / 2 };
        if !self.sweeps.is_multiple_of(period) {
            return self.is_on;
        }
        let rate = (std::mem::replace(&mut self.earlier_span, span) / span).ln() / period as f64;
        if self.sweeps > period && !self.is_on {
            let is_slow = (span / goal).ln() > rate * (WINDOW * GAUSS_SEIDEL_COST) as f64;
            (self.is_on, self.plain_rate, self.sweeps) = (is_slow, rate, 0);
        } else if self.sweeps > period && rate <= (self.plain_rate * GAUSS_SEIDEL_COST as f64).max(0.0) {
            (self.is_on, self.phase, self.sweeps) = (false, self.phase.saturating_mul(2), 0);
        }
        self.is_on
    }
}

/// The cost of an elimination is known only afterwards. So one is tried each time the work of sweeping has doubled,
/// and is given up at a few times that work, or at its share of what seems to lie ahead. Once one finishes, policy
/// iteration goes on in place of sweeping.
pub struct PolicyIterationSchedule {
    /// The work of sweeping so far, in plain sweeps.
    spent: f64,
    /// The work and the span at the last check.
    last_check: (f64, f64),
    /// The work that one round may take, while rounds finish.
    allowance: Option<f64>,
}

impl PolicyIterationSchedule {
    pub const START: Self = Self { spent: 0.0, last_check: (FIRST_CHECK / 2.0, f64::INFINITY), allowance: None };

    /// Turns to other rewards on the same rows. Policy iteration goes on if it has begun.
    pub fn restart(&mut self) {
        if self.allowance.is_none() {
            *self = Self::START;
        }
    }

    /// Counts work that went into sweeping.
    pub fn spend(&mut self, sweeps: usize) {
        self.spent += sweeps as f64;
    }

    /// Takes the span of a sweep, and does a round of policy iteration on `values` if one is due. It says whether it did.
    pub fn advance(
        &mut self,
        backup: &mut dyn Backup,
        values: &mut [f64],
        mask: ActionMask,
        [span, goal]: [f64; 2],
    ) -> Result<bool> {
        self.spend(1);
        let Some(allowance) = self.allowance.take().or_else(|| self.check(span, goal)) else { return Ok(false) };
        let has_finished = backup.evaluate_greedy_policy(values, mask, None, allowance)?;
        // A later policy may need somewhat more.
        self.allowance = has_finished.then_some(allowance.max(8.0 * self.last_check.0));
        Ok(has_finished)
    }

    /// The work that a round may take, if one is worth trying now.
    fn check(&mut self, span: f64, goal: f64) -> Option<f64> {
        if self.spent < 2.0 * self.last_check.0 {
            return None;
        }
        let (then, earlier) = std::mem::replace(&mut self.last_check, (self.spent, span));
        let rate = (earlier / span).ln().max(0.0) / (self.spent - then);
        let allowance = (span / goal).ln() / rate / ROUNDS;
        (allowance > FIRST_CHECK).then(|| allowance.min(4.0 * self.spent))
    }
}
