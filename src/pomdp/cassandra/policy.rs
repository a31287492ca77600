//! pomdp-solve's policy files. States, actions and observations have the numbers that the `.pomdp` file gives them.
//!
//! An `.alpha` file has, for each vector, a line with its action and a line with its values.
//! A `.pg` file has a line `node action next(0) next(1) ...` for each node, and names no start.

use std::io::{self, Write};

use indexmap::IndexSet;
use itertools::Itertools;

use super::tokens::{Token, Tokens};
use super::write::FileStates;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::source::{SourceId, Sources};
use crate::plan::objective::Accumulation;
use crate::policy::Memory;
use crate::pomdp::PomdpSolution;
use crate::pomdp::controller::{Controller, MachineState};
use crate::pomdp::model::{ObservationId, Pomdp};
use crate::pomdp::vector_policy::ActionVectors;

/// The value of a vector in a state where following it could be forbidden or impossible.
const NEVER: f64 = -1e300;

/// In the states where a node cannot be, its vector gets a value that never overstates it.
pub fn write_vectors(
    out: &mut dyn Write,
    pomdp: &Pomdp,
    solution: &PomdpSolution,
    accumulation: Accumulation,
) -> io::Result<()> {
    let floor = if pomdp.is_restricted() { NEVER } else { pomdp.reward_range[0] * accumulation.effective_horizon() };
    let (layout, reachable) = (FileStates::new(pomdp), pomdp.reachable());
    let unknown = |state| if reachable[state] && pomdp.rows.is_terminal(state) { 0.0 } else { floor };
    for (node, vector) in solution.controller.nodes.iter().zip(solution.vectors.iter()) {
        let mut values = pomdp.rows.state_ids().map(unknown).collect_vec();
        vector.iter().for_each(|&(state, value)| values[state.index()] = value);
        let values = layout.states.iter().map(|(state, _)| values[state.index()]);
        writeln!(out, "{}\n{:?}\n", node.action.0, values.format(" "))?;
    }
    Ok(())
}

pub fn write_graph(out: &mut dyn Write, pomdp: &Pomdp, controller: &Controller) -> io::Result<()> {
    controller.completed(pomdp.names.observations.len()).nodes.entries().try_for_each(|(id, node)| {
        writeln!(out, "{} {}  {}", id.0, node.action.0, node.next.iter().map(|(_, next)| next.0).format(" "))
    })
}

/// The tokens of each line that has any.
fn lines(sources: &Sources, source: SourceId) -> Result<Vec<Vec<Token<'_>>>> {
    let (mut tokens, mut lines) = (Tokens::new(&sources[source].text, source), Vec::new());
    while !tokens.at_end() {
        let mut line = vec![tokens.take()];
        while !tokens.at_line_end() {
            line.push(tokens.take());
        }
        lines.push(line);
    }
    if lines.is_empty() { Err(Error::new(format!("{} holds no policy", sources[source].name))) } else { Ok(lines) }
}

fn index<I: Id>(token: Token, count: usize, kind: &str) -> Result<I> {
    let index = token.index().filter(|&index| index < count);
    index.map(I::new).ok_or_else(|| token.unexpected(&format!("the number of {kind}, from 0 to {}", count - 1)))
}

/// Vectors for a `.pomdp` file also serve when norms add memory to its states.
pub fn read_vectors(sources: &Sources, source: SourceId, pomdp: &Pomdp) -> Result<ActionVectors> {
    let mut plain = IndexSet::new();
    let columns = pomdp.names.states.iter().map(|state| plain.insert_full(&state.atoms).0).collect_vec();
    let width = FileStates::new(pomdp).states.len();
    let vector = |pair: &[Vec<Token>]| {
        let [first, values] = pair else {
            return Err(Error::new("this vector has no line of values").at(pair[0][0].span));
        };
        if let Some(extra) = first.get(1) {
            return Err(extra.unexpected("a line with only the number of an action"));
        }
        let numbers: Vec<f64> =
            values.iter().map(|token| token.number().ok_or_else(|| token.unexpected("a value"))).try_collect()?;
        let numbers = match numbers.len() {
            count if count == width => numbers,
            count if count == plain.len() => columns.iter().map(|&column| numbers[column]).collect(),
            count => {
                return Err(Error::new(format!("this vector has {count} values, and the process has {width} states"))
                    .at(values[0].span));
            }
        };
        Ok((index(first[0], pomdp.names.actions.len(), "an action")?, numbers))
    };
    lines(sources, source)?.chunks(2).map(vector).collect::<Result<_>>().map(ActionVectors)
}

/// `X` or `-` marks an observation that cannot occur.
pub fn read_graph(sources: &Sources, source: SourceId, pomdp: &Pomdp) -> Result<Controller> {
    let (lines, observations) = (lines(sources, source)?, pomdp.names.observations.len());
    let node = |(position, line): (usize, &Vec<Token>)| {
        if line[0].index() != Some(position) {
            return Err(line[0].unexpected(&format!("node {position}")));
        }
        if line.len() != 2 + observations {
            let error = Error::new(format!("this line has {} numbers, and needs {}", line.len(), 2 + observations))
                .at(line[0].span);
            return Err(error.note(format!(
                "they are the node, its action, and the next node for each of the {observations} observations"
            )));
        }
        let edges = line[2..].iter().enumerate().filter(|(_, token)| !matches!(token.text, "X" | "-"));
        let edge = |(seen, &token)| Ok((ObservationId::new(seen), index::<Memory>(token, lines.len(), "a node")?));
        Ok(MachineState {
            action: index(line[1], pomdp.names.actions.len(), "an action")?,
            next: edges.map(edge).collect::<Result<_>>()?,
        })
    };
    Ok(Controller { nodes: lines.iter().enumerate().map(node).collect::<Result<_>>()? })
}
