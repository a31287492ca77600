//! A solution as text.

use std::fmt::{self, Display, Formatter};

use super::{Atoms, Decision, Explanation, Move, NormReport, Solution};
use crate::base::output::{number, table};

/// The longest policy that is printed whole.
pub(in crate::api) const LONG: usize = 64;
/// The rows of a longer policy that are shown, and the actions whose use is counted.
pub(in crate::api) const SHOWN: usize = 10;

/// A value to the decimals that an error bound makes sure of, which are at most twelve.
pub(in crate::api) fn rounded(value: f64, error: f64) -> String {
    let decimals = (-error.max(1e-12).log10() - 1e-6).ceil().max(2.0) as usize;
    let text = format!("{value:.decimals$}");
    if text.bytes().all(|byte| b"-0.".contains(&byte)) { text.replace('-', "") } else { text }
}

/// A state or a joint action, as options take it.
pub(in crate::api) fn listed(atoms: &Atoms) -> String {
    if atoms.is_empty() { "(none)".to_owned() } else { atoms.join(", ") }
}

pub(in crate::api) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Writes a table after a blank line, without the columns that have nothing under their heading.
pub(in crate::api) fn section<const N: usize>(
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
pub(in crate::api) fn aligned(numbers: impl Iterator<Item = String>) -> Vec<String> {
    let numbers: Vec<String> = numbers.collect();
    let width = numbers.iter().map(String::len).max().unwrap_or(0);
    numbers.iter().map(|number| format!("{number:>width$}")).collect()
}

impl Display for Solution {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "Process: {}, {}\nCriterion: {}", self.process, counted(self.states, "state"), self.criterion)?;
        self.discount.iter().try_for_each(|discount| write!(out, ", discount {discount}"))?;
        self.horizon.iter().try_for_each(|horizon| write!(out, ", horizon {horizon}"))?;
        writeln!(out)?;
        write_inconsistent(out, self.inconsistent)?;
        self.goal.iter().try_for_each(|goal| write!(out, "{goal}"))?;
        self.write_value(out)?;
        write_norms(out, &self.norms, self.error)?;
        self.controller.iter().try_for_each(|controller| write!(out, "{controller}"))?;
        self.write_policy(out)?;
        self.explanation.iter().try_for_each(|explanation| write_explanation(out, explanation, self.error))
    }
}

impl Solution {
    fn write_value(&self, out: &mut Formatter) -> fmt::Result {
        let name = if self.goal.is_some() { "Probability" } else { "Value" };
        match self.value {
            Some(value) => writeln!(out, "{name} at the start: {} {}", rounded(value, self.error), margin(self.error))?,
            None => writeln!(out, "There is no start state. Each value is {}", margin(self.error))?,
        }
        self.best_case.iter().try_for_each(|&best| writeln!(out, "Best case: {}", rounded(best, self.error)))
    }

    fn write_policy(&self, out: &mut Formatter) -> fmt::Result {
        let whole = self.full || self.policy.len() <= LONG;
        let shown = if whole { &self.policy[..] } else { &self.policy[..SHOWN] };
        let values = aligned(shown.iter().map(|decision| rounded(decision.value, self.error)));
        let row = |(decision, value): (&Decision, String)| {
            [listed(&decision.state), decision.memory.join(", "), deed(decision), value]
        };
        let action = if self.horizon.is_some() { "first action" } else { "action" };
        section(out, ["state", "memory", action, "value"], shown.iter().zip(values).map(row))?;
        if whole {
            return Ok(());
        }
        writeln!(out, "... and {} more; --full, --json and --policy-out give them all", self.policy.len() - SHOWN)?;
        self.write_uses(out)
    }

    /// For the actions that are taken most: in how many states, and the range of those states' values.
    fn write_uses(&self, out: &mut Formatter) -> fmt::Result {
        let mut uses = rustc_hash::FxHashMap::default();
        for decision in &self.policy {
            let first = (decision, 0, decision.value, decision.value);
            let (_, count, least, most) = uses.entry((decision.terminal, &decision.action)).or_insert(first);
            (*count, *least, *most) = (*count + 1, decision.value.min(*least), decision.value.max(*most));
        }
        let mut uses: Vec<(&Decision, usize, f64, f64)> = uses.into_values().collect();
        uses.sort_by_key(|&(decision, count, ..)| (std::cmp::Reverse(count), decision.terminal, &decision.action));
        let rows = uses.iter().take(SHOWN).map(|&(decision, count, least, most)| {
            [deed(decision), count.to_string(), rounded(least, self.error), rounded(most, self.error)]
        });
        section(out, ["action", "states", "least value", "greatest value"], rows)?;
        if uses.len() > SHOWN {
            writeln!(out, "... and {}", counted(uses.len() - SHOWN, "rarer action"))
        } else {
            Ok(())
        }
    }
}

pub(in crate::api) fn write_inconsistent(out: &mut Formatter, mass: Option<[f64; 2]>) -> fmt::Result {
    mass.iter().try_for_each(|[_, upper]| {
        writeln!(out, "Conditioned on having a stable model, which takes up to {} from a step", number(*upper))
    })
}

fn deed(decision: &Decision) -> String {
    if decision.terminal { "(terminal)".to_owned() } else { listed(&decision.action) }
}

/// An error bound, raised to one digit.
pub(in crate::api) fn margin(error: f64) -> String {
    let unit = 10f64.powf(error.max(1e-12).log10().floor());
    if error.is_finite() {
        format!("± {}", number((error / unit * (1.0 - 1e-12)).ceil().max(1.0) * unit))
    } else {
        "with no bound on its error yet".to_owned()
    }
}

pub(in crate::api) const NORM_HEADINGS: [&str; 4] = ["norm", "kind", "worst-case violations", "cost of obeying"];

pub(in crate::api) fn norm_rows(norms: &[NormReport], error: f64) -> Vec<[String; 4]> {
    let ranked = norms.iter().any(|norm| norm.priority.is_some_and(|priority| priority != 0));
    let row = |norm: &NormReport| {
        let kind = match (norm.sanction, norm.priority) {
            (Some(sanction), _) => format!("soft, sanction {}", number(sanction)),
            (None, Some(priority)) if ranked => format!("hard, priority {priority}"),
            (None, _) => "hard".to_owned(),
        };
        let violations = match (norm.kept, norm.violations) {
            (Some(true), _) => "never".to_owned(),
            (Some(false), Some(count)) if count <= error => "possible, but close to 0".to_owned(),
            (_, count) => count.map(|count| rounded(count, error)).unwrap_or_default(),
        };
        [norm.name.clone(), kind, violations, norm.cost.map(|cost| rounded(cost, error)).unwrap_or_default()]
    };
    norms.iter().map(row).collect()
}

pub(in crate::api) fn write_norms(out: &mut Formatter, norms: &[NormReport], error: f64) -> fmt::Result {
    section(out, NORM_HEADINGS, norm_rows(norms, error))?;
    for norm in norms.iter().filter(|norm| !norm.run.is_empty()) {
        write!(out, "\nThe hard norm {} is not kept. A shortest run that breaks it, in its last step:", norm.name)?;
        let row = |(step, Move { state, memory, action }): (usize, &Move)| {
            [step.to_string(), listed(state), memory.join(", "), listed(action)]
        };
        section(out, ["step", "state", "memory", "action"], norm.run.iter().enumerate().map(row))?;
    }
    Ok(())
}

fn write_explanation(out: &mut Formatter, explanation: &Explanation, error: f64) -> fmt::Result {
    let Explanation { choice, actions, intervals, outcomes, unlisted } = explanation;
    let state = listed(&[&choice.state[..], &choice.memory].concat());
    if actions.is_empty() {
        return writeln!(out, "\nThe state {state} is terminal.");
    }
    write!(out, "\nIn the state {state}:")?;
    let rows = actions.iter().map(|option| {
        let chosen = if option.action == choice.action { "chosen" } else { "" };
        let remark = if option.allowed { chosen } else { "ruled out by the hard norms" };
        [listed(&option.action), rounded(option.lower, error), rounded(option.upper, error), remark.to_owned()]
    });
    section(out, ["action", "lower", "upper", ""], rows)?;
    write!(out, "\nNature's answer to {}:", listed(&choice.action))?;
    section(
        out,
        ["interval of", "is set to"],
        intervals.iter().map(|set| [set.atom.clone(), number(set.probability)]),
    )?;
    let rows = outcomes.iter().map(|next| {
        let (probability, reward) = (number(next.probability), number(next.reward));
        [probability, reward, listed(&next.state), next.memory.join(", "), rounded(next.value, error)]
    });
    section(out, ["probability", "reward", "next state", "memory", "its value"], rows)?;
    if *unlisted > 0.0 { writeln!(out, "... and rarer outcomes, of probability {}", number(*unlisted)) } else { Ok(()) }
}
