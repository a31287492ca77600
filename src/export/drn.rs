//! Storm's explicit format.

use std::io::{self, Write};

use super::explicit::ExplicitView;
use super::words::Decimal;

pub fn write(view: &ExplicitView, out: &mut dyn Write) -> io::Result<()> {
    view.remark().iter().try_for_each(|remark| writeln!(out, "// {remark}"))?;
    writeln!(out, "@type: {}", if view.is_chain() { "DTMC" } else { "MDP" })?;
    writeln!(out, "@value_type: {}", if view.has_intervals { "double-interval" } else { "double" })?;
    writeln!(out, "@parameters\n\n@reward_models\nreward")?;
    writeln!(out, "@nr_states\n{}\n@nr_choices\n{}\n@model", view.state_count(), view.all_choices().count())?;
    let ((names, labels), initial) = (view.labels(), view.initial());
    for state in 0..view.state_count() {
        let is_initial = initial.map_or(Some(state) != view.end(), |initial| initial == state);
        write!(out, "state {state} [0]{}", if is_initial { " init" } else { "" })?;
        labels[state].iter().try_for_each(|&label| write!(out, " {}", names[label as usize]))?;
        writeln!(out, "\n// {}", view.describe(state))?;
        for choice in view.choices(state) {
            writeln!(out, "\taction {} [{}]", view.action_name(choice), Decimal(view.reward(choice)))?;
            for (next, mass) in view.successors(choice) {
                if view.has_intervals {
                    writeln!(out, "\t\t{next} : {mass:#}")
                } else {
                    writeln!(out, "\t\t{next} : {mass}")
                }?;
            }
        }
    }
    Ok(())
}
