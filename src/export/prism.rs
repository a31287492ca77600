//! PRISM's language, with one variable that numbers the states.

use std::io::{self, Write};

use itertools::Itertools;

use super::flat::{Decimal, Flat};
use crate::base::graph::Csr;

pub fn write(flat: &Flat, out: &mut dyn Write) -> io::Result<()> {
    flat.remark().iter().try_for_each(|remark| writeln!(out, "// {remark}"))?;
    let initial = flat.initial.map_or(String::new(), |initial| format!(" init {initial}"));
    writeln!(out, "{}\n\nmodule process", if flat.is_chain() { "dtmc" } else { "mdp" })?;
    writeln!(out, "  s : [0..{}]{initial};", flat.choices.len() - 1)?;
    for (state, choices) in flat.choices.iter().enumerate() {
        writeln!(out, "  // {}", flat.describe(state))?;
        for &(choice, moves) in choices {
            let moves = flat.moves[moves].iter().format_with(" + ", |(next, mass), write| match flat.has_intervals {
                true => write(&format_args!("{mass:#}:(s'={next})")),
                false => write(&format_args!("{mass}:(s'={next})")),
            });
            writeln!(out, "  [{}] s={state} -> {moves};", flat.action_name(choice))?;
        }
    }
    writeln!(out, "endmodule\n")?;
    if flat.initial.is_none() {
        writeln!(out, "init s<{} endinit\n", flat.end().unwrap_or(flat.choices.len()))?;
    }
    // A reward structure may not be empty.
    writeln!(out, "rewards \"reward\"\n  true : 0;")?;
    for (state, choices) in flat.choices.iter().enumerate() {
        for &(choice, _) in choices.iter().filter(|(choice, _)| choice.reward != 0.0) {
            writeln!(out, "  [{}] s={state} : {};", flat.action_name(choice), Decimal(choice.reward))?;
        }
    }
    writeln!(out, "endrewards\n")?;
    let (names, labels) = flat.labels();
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
