//! A graph for Graphviz: a box for each state, a dot for each action, and a diamond where nature picks.

use std::io::{self, Write};

use crate::base::output::number;
use crate::model::{NamedRows, Row, Step, interval};

/// The most outcomes that are drawn.
pub const MOST_OUTCOMES: usize = 100_000;

pub fn write(step: &Step, rows: &NamedRows, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph process {{\n  rankdir=LR;\n  node [shape=box, style=rounded];")?;
    if let Some(start) = rows.start() {
        writeln!(out, "  start [shape=plaintext];")?;
        write_outcomes(step, rows, start, "start", out)?;
    }
    for state in rows.states.ids() {
        let border = if rows.is_terminal(state) { ", peripheries=2" } else { "" };
        writeln!(out, "  s{} [label={}{border}];", state.0, quoted(&step.states.show(&rows.states.get(state))))?;
        for row in rows.of(state) {
            let node = format!("s{}a{}", state.0, row.action.0);
            let action = quoted(&step.actions.names(row.action).join(", "));
            writeln!(out, "  {node} [shape=point];\n  s{} -> {node} [label={action}, arrowhead=none];", state.0)?;
            write_outcomes(step, rows, row, &node, out)?;
        }
    }
    writeln!(out, "}}")
}

fn write_outcomes(step: &Step, rows: &NamedRows, row: Row, node: &str, out: &mut dyn Write) -> io::Result<()> {
    // The lines of an outcome's label, after its mass.
    let edge = |position: u32, mass: Option<String>| {
        let outcome = row.outcome(position as usize);
        let reward = (outcome.reward != 0.0).then(|| format!("reward {}", number(outcome.reward)));
        let atoms = rows.labels[outcome.label].iter().map(|&atom| step.program.show(atom));
        (outcome.next.0, quoted(&mass.into_iter().chain(reward).chain(atoms).collect::<Vec<_>>().join("\n")))
    };
    let mut sets: Vec<_> = row
        .shape
        .sets
        .iter()
        .zip(row.shape.set_masses())
        .map(|(set, [low, high])| {
            let mut edges: Vec<_> =
                set.iter().map(|&it| edge(it, (set.len() == 1).then(|| interval(low, high)))).collect();
            edges.sort();
            (edges, interval(low, high))
        })
        .collect();
    sets.sort();
    for (position, (edges, mass)) in sets.iter().enumerate() {
        if let [(next, label)] = &edges[..] {
            writeln!(out, "  {node} -> s{next} [label={label}];")?;
            continue;
        }
        writeln!(out, "  {node}k{position} [shape=diamond, style=solid, label=\"\", width=0.2, height=0.2];")?;
        writeln!(out, "  {node} -> {node}k{position} [label={}];", quoted(mass))?;
        edges.iter().try_for_each(|(next, label)| {
            writeln!(out, "  {node}k{position} -> s{next} [label={label}, style=dashed];")
        })?;
    }
    Ok(())
}

/// Graphviz reads escapes and character entities even within quotes.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n"))
}
