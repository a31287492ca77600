//! A solution as text.

use std::fmt::{self, Display, Formatter};

use super::{Decision, Explanation, GoalDetails, Solution};
use crate::api::Precision;
use crate::api::text::{NormTable, SHOWN, aligned, counted, listed, section, shown_rows, write_inconsistent};
use crate::base::enclosure::Enclosure;
use crate::base::output::number;

impl Display for GoalDetails {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "Goal: {}, in {}", self.name, counted(self.stages, "stage"))
    }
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
        self.norm_table().write(out)?;
        self.controller.iter().try_for_each(|controller| write!(out, "{controller}"))?;
        self.write_policy(out)?;
        self.explanation
            .iter()
            .try_for_each(|explanation| write_explanation(out, explanation, self.precision.further()))
    }
}

impl Solution {
    pub(super) fn bounds(&self) -> Option<Enclosure> {
        self.lower.zip(self.upper).map(|(lower, upper)| Enclosure::new(lower, upper))
    }

    pub(super) fn norm_table(&self) -> NormTable<'_> {
        NormTable { norms: &self.norms, precision: self.precision, discount: self.discount }
    }

    fn write_value(&self, out: &mut Formatter) -> fmt::Result {
        let name = if self.goal.is_some() { "Probability" } else { "Value" };
        match self.value {
            Some(value) => {
                writeln!(out, "{name} at the start: {}", self.precision.show_with_margin(value, self.bounds()))?
            }
            None => writeln!(out, "{}", self.precision.without_start())?,
        }
        self.best_case.iter().try_for_each(|&best| writeln!(out, "Best case: {}", self.precision.further().show(best)))
    }

    fn write_policy(&self, out: &mut Formatter) -> fmt::Result {
        let shown = shown_rows(&self.policy, self.full);
        let values = aligned(shown.iter().map(|decision| self.precision.show(decision.value)));
        let row = |(decision, value): (&Decision, String)| {
            [listed(&decision.state), decision.memory.join(", "), action_of(decision), value]
        };
        let action = if self.horizon.is_some() { "first action" } else { "action" };
        section(out, ["state", "memory", action, "value"], shown.iter().zip(values).map(row))?;
        let hidden = self.policy.len() - shown.len();
        if hidden == 0 {
            return Ok(());
        }
        writeln!(out, "... and {hidden} more; --full, --json and --policy-out give them all")?;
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
            [action_of(decision), count.to_string(), self.precision.show(least), self.precision.show(most)]
        });
        section(out, ["action", "states", "least value", "greatest value"], rows)?;
        if uses.len() > SHOWN {
            writeln!(out, "... and {}", counted(uses.len() - SHOWN, "rarer action"))
        } else {
            Ok(())
        }
    }
}

fn action_of(decision: &Decision) -> String {
    if decision.terminal { "(terminal)".to_owned() } else { listed(&decision.action) }
}

fn write_explanation(out: &mut Formatter, explanation: &Explanation, precision: Precision) -> fmt::Result {
    let Explanation { choice, actions, intervals, outcomes, unlisted } = explanation;
    let state = listed(&[&choice.state[..], &choice.memory].concat());
    if actions.is_empty() {
        return writeln!(out, "\nThe state {state} is terminal.");
    }
    write!(out, "\nIn the state {state}:")?;
    let rows = actions.iter().map(|option| {
        let chosen = if option.action == choice.action { "chosen" } else { "" };
        let remark = if option.allowed { chosen } else { "ruled out by the hard norms" };
        [listed(&option.action), precision.show(option.lower), precision.show(option.upper), remark.to_owned()]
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
        [probability, reward, listed(&next.state), next.memory.join(", "), precision.show(next.value)]
    });
    section(out, ["probability", "reward", "next state", "memory", "its value"], rows)?;
    if *unlisted > 0.0 { writeln!(out, "... and rarer outcomes, of probability {}", number(*unlisted)) } else { Ok(()) }
}
