//! What the texts of the commands on processes share: numbers, tables, and the table of norms.

use std::fmt::{self, Formatter};

use super::{Atoms, Move, NormReport};
use crate::base::enclosure::{Enclosure, decimals, fixed, one_digit_up};
use crate::base::output::{number, table};
use crate::solve::Objective;

/// The longest policy that is printed whole.
const LONG: usize = 64;
/// The rows of a longer policy that are shown, and the actions whose use is counted.
pub(super) const SHOWN: usize = 10;

/// The rows of a policy that are printed.
pub(super) fn shown_rows<T>(rows: &[T], full: bool) -> &[T] {
    if full || rows.len() <= LONG { rows } else { &rows[..SHOWN] }
}

/// How exact the values of a result are, which decides how its text shows them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Precision {
    /// A bound on the error of every value. It can be far below epsilon.
    error: f64,
    epsilon: f64,
    is_probability: bool,
}

impl Precision {
    /// That of values which are right to epsilon.
    pub(super) fn of(epsilon: f64) -> Precision {
        Precision { error: epsilon, epsilon, is_probability: false }
    }

    pub(super) fn new(error: f64, epsilon: f64, objective: &Objective) -> Precision {
        Precision { error, epsilon, is_probability: objective.rewards().is_none() }
    }

    /// Whether the error is as small as was asked.
    pub(super) fn is_met(self) -> bool {
        self.error <= self.epsilon
    }

    /// That of a further value, which was worked out to epsilon, or to the error if that is larger.
    pub(super) fn further(self) -> Precision {
        Precision { error: self.error.max(self.epsilon), ..self }
    }

    /// A value with the digits that its bounds support, or as an interval if they are further apart than was asked.
    pub(super) fn show(self, value: f64) -> String {
        let bounds = Enclosure::around(value, self.error);
        match self.error {
            error if error == self.epsilon || error == f64::INFINITY => rounded(value, error),
            _ if self.is_met() => bounds.digits(value, self.epsilon),
            _ if self.is_probability => bounds.clamped(0.0, 1.0).to_string(),
            _ => bounds.to_string(),
        }
    }

    /// The same for a value with bounds of its own, and what to say of its error unless it is an interval.
    pub(super) fn show_within(self, value: f64, bounds: Option<Enclosure>) -> (String, Option<String>) {
        match bounds {
            Some(bounds) if bounds.error_of(value) <= self.epsilon => {
                let (text, error) = bounds.estimate(value, self.epsilon);
                (text, Some(format!("± {}", number(error))))
            }
            Some(bounds) => (bounds.to_string(), None),
            None => (rounded(value, self.error), Some(margin(self.error))),
        }
    }

    pub(super) fn show_with_margin(self, value: f64, bounds: Option<Enclosure>) -> String {
        let (text, margin) = self.show_within(value, bounds);
        [text].into_iter().chain(margin).collect::<Vec<_>>().join(" ")
    }

    /// The values under the worst and the kindest nature, as one range.
    pub(super) fn show_range(self, lower: f64, upper: f64) -> String {
        if self.is_met() || self.error == f64::INFINITY {
            let error = if self.is_met() { self.epsilon } else { self.error };
            return format!("[{}, {}] {}", self.show(lower), self.show(upper), margin(error));
        }
        format!("{} at worst, {} at best", self.show(lower), self.show(upper))
    }

    /// What is said of the values where there is no start.
    pub(super) fn without_start(self) -> String {
        match self.is_met() || self.error == f64::INFINITY {
            true => format!("There is no start state. Each value is {}", margin(self.error.max(self.epsilon))),
            false => "There is no start state. Each value lies in its interval".to_owned(),
        }
    }
}

/// A value to the decimals that an error bound makes sure of.
pub(super) fn rounded(value: f64, error: f64) -> String {
    fixed(value, decimals(error))
}

/// An error bound, raised to one digit.
pub(super) fn margin(error: f64) -> String {
    match error.is_finite() {
        true => format!("± {}", number(one_digit_up(error.max(1e-12)))),
        false => "with no bound on its error yet".to_owned(),
    }
}

/// A state or a joint action, as options take it.
pub(super) fn listed(atoms: &Atoms) -> String {
    if atoms.is_empty() { "(none)".to_owned() } else { atoms.join(", ") }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Writes a table after a blank line, without the columns that have nothing under their heading.
pub(super) fn section<const N: usize>(
    out: &mut Formatter,
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<[String; N]> = rows.into_iter().collect();
    if rows.is_empty() {
        return Ok(());
    }
    let used: [bool; N] = std::array::from_fn(|column| rows.iter().any(|row| !row[column].is_empty()));
    let kept = |row: [String; N]| row.into_iter().zip(used).filter_map(|(cell, used)| used.then_some(cell)).collect();
    writeln!(out)?;
    table(out, &[headings.map(str::to_owned)].into_iter().chain(rows).map(kept).collect::<Vec<_>>())
}

/// Pads numbers on the left, so that their points line up.
pub(super) fn aligned(numbers: impl Iterator<Item = String>) -> Vec<String> {
    let numbers: Vec<String> = numbers.collect();
    let width = numbers.iter().map(String::len).max().unwrap_or(0);
    numbers.iter().map(|number| format!("{number:>width$}")).collect()
}

pub(super) fn write_inconsistent(out: &mut Formatter, mass: Option<[f64; 2]>) -> fmt::Result {
    mass.iter().try_for_each(|[_, upper]| {
        writeln!(out, "Conditioned on having a stable model, which takes up to {} from a step", number(*upper))
    })
}

/// The norms of a result, and how to show their numbers.
#[derive(Clone, Copy)]
pub(super) struct NormTable<'a> {
    pub norms: &'a [NormReport],
    pub precision: Precision,
    /// The discount of the rewards. Beside a temporal goal there is none, and violations are always discounted.
    pub discount: Option<f64>,
}

impl NormTable<'_> {
    pub fn headings(self) -> [&'static str; 5] {
        let violations = if self.discount == Some(1.0) { "expected violations" } else { "discounted violations" };
        ["norm", "kind", "worst-case risk", violations, "cost of obeying"]
    }

    pub fn rows(self) -> Vec<[String; 5]> {
        let precision = Precision { is_probability: false, ..self.precision.further() };
        let is_ranked = self.norms.iter().any(|norm| norm.priority.is_some_and(|priority| priority != 0));
        let row = |norm: &NormReport| {
            let kind = match (norm.sanction, norm.priority) {
                (Some(sanction), _) => format!("soft, sanction {}", number(sanction)),
                (None, Some(priority)) if is_ranked => format!("hard, priority {priority}"),
                (None, _) => "hard".to_owned(),
            };
            let risk = norm.risk_bounds.map(|[lower, upper]| match Enclosure::new(lower, upper) {
                _ if norm.kept == Some(true) => "0".to_owned(),
                bounds if bounds.width() <= precision.epsilon => bounds.digits(bounds.midpoint(), precision.epsilon),
                bounds => bounds.to_string(),
            });
            let violations = match (norm.kept, norm.violations) {
                (Some(true), _) => Some("never".to_owned()),
                (Some(false), Some(count)) if count <= precision.epsilon => Some("possible, but close to 0".to_owned()),
                (_, count) => count.map(|count| precision.show(count)),
            };
            // A cost is the difference of two values.
            let doubled = Precision {
                error: if precision.is_met() { precision.error } else { 2.0 * precision.error },
                ..precision
            };
            let [risk, violations, cost] =
                [risk, violations, norm.cost.map(|cost| doubled.show(cost))].map(Option::unwrap_or_default);
            [norm.name.clone(), kind, risk, violations, cost]
        };
        self.norms.iter().map(row).collect()
    }

    pub fn write(self, out: &mut Formatter) -> fmt::Result {
        section(out, self.headings(), self.rows())?;
        for norm in self.norms.iter().filter(|norm| !norm.run.is_empty()) {
            write!(out, "\nThe hard norm {} is not kept. A shortest run that breaks it, in its last step:", norm.name)?;
            let row = |(step, Move { state, memory, action }): (usize, &Move)| {
                [step.to_string(), listed(state), memory.join(", "), listed(action)]
            };
            section(out, ["step", "state", "memory", "action"], norm.run.iter().enumerate().map(row))?;
        }
        Ok(())
    }
}
