//! PRISM's language, with one variable that numbers the states.

use std::io::{self, Write};

use itertools::Itertools;

use super::explicit::ExplicitView;
use super::words::Decimal;
use crate::base::error::Error;
use crate::base::graph::Csr;
use crate::base::output::number;

/// The warning for a model that PRISM would refuse although Storm reads it.
pub fn negative_rewards(view: &ExplicitView) -> Option<Error> {
    let least = view.all_choices().map(|(_, choice)| view.reward(choice)).fold(0.0, f64::min);
    (least < 0.0).then(|| {
        Error::warning(format!("PRISM refuses negative rewards by default, and the least here is {}", number(least)))
            .note("Storm reads them, and a property of probabilities does not need them")
    })
}

pub fn write(view: &ExplicitView, out: &mut dyn Write) -> io::Result<()> {
    view.remark().iter().try_for_each(|remark| writeln!(out, "// {remark}"))?;
    let initial = view.initial().map_or(String::new(), |initial| format!(" init {initial}"));
    writeln!(out, "{}\n\nmodule process", if view.is_chain() { "dtmc" } else { "mdp" })?;
    writeln!(out, "  s : [0..{}]{initial};", view.state_count() - 1)?;
    for state in 0..view.state_count() {
        writeln!(out, "  // {}", view.describe(state))?;
        for choice in view.choices(state) {
            let updates = view.successors(choice).into_iter().format_with(" + ", |(next, mass), write| {
                match view.has_intervals {
                    true => write(&format_args!("{mass:#}:(s'={next})")),
                    false => write(&format_args!("{mass}:(s'={next})")),
                }
            });
            writeln!(out, "  [{}] s={state} -> {updates};", view.action_name(choice))?;
        }
    }
    writeln!(out, "endmodule\n")?;
    if view.initial().is_none() {
        writeln!(out, "init s<{} endinit\n", view.end().unwrap_or(view.state_count()))?;
    }
    // A reward structure may not be empty.
    writeln!(out, "rewards \"reward\"\n  true : 0;")?;
    for (state, choice) in view.all_choices() {
        let reward = view.reward(choice);
        if reward != 0.0 {
            writeln!(out, "  [{}] s={state} : {:#};", view.action_name(choice), Decimal(reward))?;
        }
    }
    writeln!(out, "endrewards\n")?;
    let (names, labels) = view.labels();
    let pairs = labels.iter().enumerate().flat_map(|(state, labels)| labels.iter().map(move |&label| (label, state)));
    for (name, states) in
        names.iter().zip(Csr::group(names.len(), pairs).iter()).filter(|(_, states)| !states.is_empty())
    {
        writeln!(out, "label \"{name}\" = {};", any_of(states))?;
    }
    Ok(())
}

/// A long disjunction is nested in halves, since its readers recurse on it.
fn any_of(states: &[usize]) -> String {
    if states.len() <= 16 {
        return states.iter().map(|state| format!("s={state}")).join(" | ");
    }
    let (first, second) = states.split_at(states.len() / 2);
    format!("({}) | ({})", any_of(first), any_of(second))
}
