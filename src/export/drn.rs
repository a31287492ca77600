//! Storm's explicit format.

use std::io::{self, Write};

use super::flat::{Decimal, Flat};

pub fn write(flat: &Flat, out: &mut dyn Write) -> io::Result<()> {
    flat.remark().iter().try_for_each(|remark| writeln!(out, "// {remark}"))?;
    writeln!(out, "@type: {}", if flat.is_chain() { "DTMC" } else { "MDP" })?;
    writeln!(out, "@value_type: {}", if flat.has_intervals { "double-interval" } else { "double" })?;
    writeln!(out, "@parameters\n\n@reward_models\nreward")?;
    writeln!(out, "@nr_states\n{}\n@nr_choices\n{}\n@model", flat.choices.len(), flat.moves.len())?;
    let (names, labels) = flat.labels();
    for (state, choices) in flat.choices.iter().enumerate() {
        let is_initial = flat.initial.map_or(Some(state) != flat.end(), |initial| initial == state);
        write!(out, "state {state} [0]{}", if is_initial { " init" } else { "" })?;
        labels[state].iter().try_for_each(|&label| write!(out, " {}", names[label as usize]))?;
        writeln!(out, "\n// {}", flat.describe(state))?;
        for &(choice, moves) in choices {
            writeln!(out, "\taction {} [{}]", flat.action_name(choice), Decimal(choice.reward))?;
            for (next, mass) in &flat.moves[moves] {
                if flat.has_intervals {
                    writeln!(out, "\t\t{next} : {mass:#}")
                } else {
                    writeln!(out, "\t\t{next} : {mass}")
                }?;
            }
        }
    }
    Ok(())
}
