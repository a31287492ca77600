//! The one loop of value iteration. Each solver gives it a stopping rule.

use std::mem::swap;

use super::backup::Backup;
use super::mask::StagedMask;
use crate::base::budget::Budget;
use crate::base::error::Error;

/// The latest complete sweep: `output` is the backup of `input`. It stays whole when a limit ends the iteration.
#[derive(Default)]
pub struct Sweep {
    pub input: Vec<f64>,
    pub output: Vec<f64>,
    /// The sweeps so far. Before the first, `output` holds the initial values.
    pub number: usize,
    /// A bound on the error of `output` as a backup of `input`.
    pub noise: f64,
    /// The least and the greatest of `output - input`.
    pub changes: (f64, f64),
}

/// What a stopping rule decides.
pub enum Verdict {
    Stop,
    /// Sweep again. A search over interval values may leave an error of `slack`.
    Continue {
        slack: f64,
    },
}

impl Sweep {
    pub fn starting_from(values: Vec<f64>) -> Sweep {
        let changes = (f64::NEG_INFINITY, f64::INFINITY);
        Sweep { input: values.clone(), output: values, number: 0, noise: 0.0, changes }
    }

    /// The Bellman residual: the largest change of a value, with the noise added.
    pub fn residual(&self) -> f64 {
        self.changes.1.max(-self.changes.0) + self.noise
    }

    /// Sweeps until `rule` says to stop. Sweep `n` takes the mask for `n` steps left.
    ///
    /// The rule is asked before each sweep, the first included. It is given the input of that sweep, which is a copy of
    /// the latest output, and may change it in any way.
    pub fn iterate<E: From<Error>>(
        &mut self,
        backup: &mut dyn Backup,
        masks: StagedMask,
        budget: &Budget,
        mut rule: impl FnMut(&mut dyn Backup, &Sweep, &mut [f64]) -> Result<Verdict, E>,
    ) -> Result<(), E> {
        let (mut input, mut output) = (self.output.clone(), vec![0.0; self.output.len()]);
        while let Verdict::Continue { slack } = rule(backup, self, &mut input)? {
            budget.check()?;
            let noise = backup.sweep(&input, masks.at(self.number + 1), slack, &mut output)?;
            if !noise.is_finite() {
                return Err(overflow().into());
            }
            (self.number, self.noise, self.changes) = (self.number + 1, noise, changes(&input, &output));
            swap(&mut self.input, &mut input);
            swap(&mut self.output, &mut output);
            input.copy_from_slice(&self.output);
        }
        Ok(())
    }
}

pub fn overflow() -> Error {
    Error::new("the values pass the largest floating-point number").help("scale the utilities down")
}

/// The least and the greatest of `after - before`.
pub fn changes(before: &[f64], after: &[f64]) -> (f64, f64) {
    let widen = |(least, most): (f64, f64), change: f64| {
        (if change < least { change } else { least }, if change > most { change } else { most })
    };
    before.iter().zip(after).map(|(before, after)| after - before).fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// The largest absolute value.
pub fn magnitude(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| if value.abs() > most { value.abs() } else { most })
}
