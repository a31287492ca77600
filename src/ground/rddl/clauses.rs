//! From gates to the text of clauses.
//!
//! A gate that is read once is written into the rules that read it. Any other gets an atom.
//!
//! ```text
//! h = a ^ (b | ~c) | d        becomes        h :- a, b.    h :- a, \+ c.    h :- d.
//! ```

use std::fmt::Write;

use itertools::Itertools;

use super::circuit::{Circuit, Gate};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Span;

/// Gates below this depth in a rule get an atom, which keeps bodies short and the recursion shallow.
const MOST_DEPTH: usize = 24;

/// The text of a program, and for each of its clauses where it starts and the RDDL that it comes from.
#[derive(Default)]
pub struct Text {
    pub clauses: String,
    pub origins: Vec<(u32, Span)>,
}

impl Text {
    /// Adds a clause, without its full stop, and gives its place.
    pub fn add(&mut self, clause: std::fmt::Arguments, origin: Span) -> std::ops::Range<usize> {
        let start = self.clauses.len();
        if self.origins.last().is_none_or(|&(_, last)| last != origin) {
            self.origins.push((start as u32, origin));
        }
        writeln!(self.clauses, "{clause}.").expect("a string takes any text");
        start..self.clauses.len() - 2
    }
}

pub enum Head {
    Atom(String),
    /// A declaration that must be one clause.
    Declaration(String),
    Constraint,
}

/// A head that holds exactly when a gate does.
pub struct Definition {
    pub head: Head,
    pub body: Gate,
    pub origin: Span,
}

struct Writer<'c> {
    circuit: &'c Circuit,
    /// For each node, how many gates and definitions read it.
    readers: Vec<u32>,
    has_atom: Vec<bool>,
    /// The gates whose atoms have no rules yet.
    pending: Vec<Gate>,
}

pub fn write(circuit: &Circuit, definitions: &[Definition], text: &mut Text, budget: &Budget) -> Result<()> {
    let (mut readers, mut unvisited) = (vec![0; circuit.size()], definitions.iter().map(|it| it.body).collect_vec());
    while let Some(gate) = unvisited.pop() {
        readers[gate.index()] += 1;
        if readers[gate.index()] == 1 {
            unvisited.extend(&circuit.node(gate).inputs);
        }
    }
    let mut writer = Writer { circuit, readers, has_atom: vec![false; circuit.size()], pending: Vec::new() };
    for &Definition { ref head, body, origin } in definitions.iter().filter(|it| it.body != Gate::FALSE) {
        budget.check()?;
        let is_split = writer.is_inlined(body, 0) && !(matches!(head, Head::Declaration(_)));
        let bodies = if is_split { writer.expand(body, 0) } else { vec![vec![body]] };
        // `true` keeps a constraint from being read as a directive.
        let (head, first) = match head {
            Head::Atom(head) | Head::Declaration(head) => (head.as_str(), ""),
            Head::Constraint => ("", "true, "),
        };
        bodies.iter().for_each(|body| _ = text.add(format_args!("{head} :- {first}{}", writer.body(body)), origin));
        while let Some(gate) = writer.pending.pop() {
            for body in writer.expand(gate, 0) {
                text.add(format_args!("rddl_{} :- {}", gate.index(), writer.body(&body)), origin);
            }
        }
    }
    Ok(())
}

impl Writer<'_> {
    fn is_inlined(&self, gate: Gate, depth: usize) -> bool {
        let node = self.circuit.node(gate);
        !node.inputs.is_empty() && !node.is_link && self.readers[gate.index()] == 1 && depth < MOST_DEPTH
    }

    /// Conjunctions, of which some holds exactly when the gate does.
    fn expand(&self, gate: Gate, depth: usize) -> Vec<Vec<Gate>> {
        let inputs = &self.circuit.node(gate).inputs;
        if gate.is_negated() {
            let bodies = |input: Gate| match self.is_inlined(input, depth) {
                true => self.expand(input, depth + 1),
                false => vec![vec![input]],
            };
            return inputs.iter().flat_map(|&input| bodies(!input)).collect();
        }
        let (mut body, mut unvisited) = (Vec::new(), inputs.to_vec());
        while let Some(input) = unvisited.pop() {
            match self.is_inlined(input, depth) && !input.is_negated() {
                true => unvisited.extend(&self.circuit.node(input).inputs),
                false => body.push(input),
            }
        }
        body.sort_unstable();
        // Multiplying out one disjunction takes no more rules than it has. The one that draws comes first, so that
        // each draw stands in a rule with all of its conditions, and is made only where it matters.
        let disjunctions = body.iter().positions(|&input| self.is_inlined(input, depth));
        let Some(position) = disjunctions.max_by_key(|&position| self.circuit.node(body[position]).is_random) else {
            return vec![body];
        };
        let disjunction = body.remove(position);
        self.expand(disjunction, depth + 1).into_iter().map(|rest| [&body[..], &rest].concat()).collect()
    }

    fn body(&mut self, gates: &[Gate]) -> String {
        gates.iter().map(|&gate| self.literal(gate)).join(", ")
    }

    fn literal(&mut self, gate: Gate) -> String {
        let node = self.circuit.node(gate);
        if gate == Gate::TRUE {
            return "true".to_owned();
        }
        // An atom stands for the node or for its negation, whichever is false by default, since few rules then fire.
        let sign = if gate.is_negated() == node.holds_by_default { "" } else { "\\+ " };
        if let Some(atom) = &node.atom {
            return format!("{sign}{atom}");
        }
        if !std::mem::replace(&mut self.has_atom[gate.index()], true) {
            self.pending.push(if sign.is_empty() { gate } else { !gate });
        }
        format!("{sign}rddl_{}", gate.index())
    }
}
