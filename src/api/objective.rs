//! From the options that `solve`, `evaluate` and `simulate` share to an objective.

use crate::base::error::{Error, Result};
use crate::model::Step;
use crate::plan::objective::Accumulation;
use crate::solve::Model;

/// The discount of a program that is given none.
const DISCOUNT: f64 = 0.9;

/// A discount and a horizon, where they are given.
#[derive(Clone, Copy, Default)]
pub(super) struct AccumulationOptions {
    pub discount: Option<f64>,
    pub horizon: Option<usize>,
}

impl AccumulationOptions {
    /// Refuses values that make no sense, with `--epsilon`.
    pub fn checked(discount: Option<f64>, horizon: Option<usize>, epsilon: f64) -> Result<AccumulationOptions> {
        if horizon == Some(0) {
            return Err(Error::usage("--horizon takes at least 1 step"));
        }
        checked_discount(discount)?;
        if !(epsilon > 0.0 && epsilon.is_finite()) {
            return Err(Error::usage(format!("--epsilon takes a number above 0, and got {epsilon}")));
        }
        Ok(AccumulationOptions { discount, horizon })
    }

    /// These, with what a policy was made for where nothing is given.
    pub fn or_policy(self, own: AccumulationOptions) -> Result<AccumulationOptions> {
        if let Some((asked, own)) = self.horizon.zip(own.horizon).filter(|(asked, own)| asked > own) {
            return Err(Error::usage(format!("this policy was made for {own} steps, and --horizon asks for {asked}")));
        }
        Ok(self.or(own))
    }

    /// Those that the files of a process give.
    pub fn of_process(step: &Step) -> AccumulationOptions {
        AccumulationOptions { discount: step.program.process.discount, horizon: step.program.process.horizon }
    }

    fn or(self, other: AccumulationOptions) -> AccumulationOptions {
        AccumulationOptions { discount: self.discount.or(other.discount), horizon: self.horizon.or(other.horizon) }
    }

    /// How rewards add up. What is not given comes from the model's own files, or else is the usual.
    pub fn accumulation(self, model: &Model) -> Result<Accumulation> {
        let AccumulationOptions { discount, horizon } = self.or(match model {
            Model::Observable(model) => AccumulationOptions::of_process(&model.step),
            Model::PartiallyObservable(model) => {
                AccumulationOptions { discount: model.discount, horizon: model.horizon }
            }
        });
        model.accumulation(checked_discount(discount)?, horizon)
    }

    /// How violations add up beside a temporal goal. Nothing else about such a goal is discounted.
    pub fn of_violations(self, has_norms: bool) -> Result<Accumulation> {
        match self.discount {
            Some(_) if !has_norms => Err(Error::usage("--discount does not apply to a temporal goal")
                .note("it only weighs the violations of norms, and there are none")),
            Some(1.0) => Err(Error::usage("with a temporal goal, --discount weighs violations, and must be below 1")),
            discount => Ok(Accumulation::new(checked_discount(discount)?, None)),
        }
    }
}

/// The discount that was asked for, or else the usual one.
pub(super) fn checked_discount(discount: Option<f64>) -> Result<f64> {
    let discount = discount.unwrap_or(DISCOUNT);
    if !(0.0..=1.0).contains(&discount) {
        return Err(Error::usage(format!("--discount takes a number from 0 to 1, and got {discount}")));
    }
    Ok(discount)
}

/// What a command is run on, as far as that decides which of its options apply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    Rewards,
    Goal,
    Observations,
}

impl Subject {
    pub fn of_rewards(model: &Model) -> Subject {
        if matches!(model, Model::Observable(_)) { Subject::Rewards } else { Subject::Observations }
    }

    pub fn refuse_others(self, flags: &[(&str, bool, &[Subject])]) -> Result<()> {
        let name = match self {
            Subject::Rewards => "a fully observed process",
            Subject::Goal => "a temporal goal",
            Subject::Observations => "a partially observable process",
        };
        refuse_unused(flags, self, name).map_err(|error| match error.message().starts_with("--horizon") {
            true => error.help("`F<=k` and `G<=k` put a deadline in the formula"),
            false => error,
        })
    }
}

/// Refuses the first flag that is set and does not apply to a subject, so that none is ignored. Each flag comes with
/// whether it is set, and with what it applies to.
pub(super) fn refuse_unused<S: PartialEq>(flags: &[(&str, bool, &[S])], subject: S, name: &str) -> Result<()> {
    match flags.iter().find(|(_, is_set, subjects)| *is_set && !subjects.contains(&subject)) {
        Some((flag, ..)) => Err(Error::usage(format!("--{flag} does not apply to {name}"))),
        None => Ok(()),
    }
}
