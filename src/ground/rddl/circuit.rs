//! Conditions on a step, as an and-inverter graph over the atoms of the program.
//!
//! Each gate also has a decision diagram, so gates with one function are one gate, and a condition that cannot hold is
//! `FALSE`: `x < 3 ^ x == 5` leaves no rule. A gate whose diagram would grow too much becomes a variable of the
//! diagrams above it, which can only hide an equivalence. This is BDD sweeping (Kuehlmann and Krohm, 1997).

use std::ops::Not;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::diagram::{Bdd, BddManager};

/// The most nodes that one gate may add to the diagrams, besides two for each input, and the most in all.
const NODES_OF_A_GATE: usize = 512;
const MOST_NODES: usize = 1 << 23;

/// A node of the circuit, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gate(u32);

impl Gate {
    pub const TRUE: Gate = Gate(0);
    pub const FALSE: Gate = Gate(1);

    pub fn constant(holds: bool) -> Gate {
        if holds { Gate::TRUE } else { Gate::FALSE }
    }

    pub fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Not for Gate {
    type Output = Gate;

    fn not(self) -> Gate {
        Gate(self.0 ^ 1)
    }
}

type Inputs = SmallVec<[Gate; 4]>;

pub struct Node {
    /// The text of its atom, if it is an input of the circuit.
    pub atom: Option<Box<str>>,
    /// Otherwise it is their conjunction.
    pub inputs: Inputs,
    /// Whether it reads a draw.
    pub is_random: bool,
    /// Its value when no atom holds.
    pub holds_by_default: bool,
    /// Whether it is a partial result of a chain, and so needs an atom of its own.
    pub is_link: bool,
    /// Its function, and that of its negation.
    functions: [Bdd; 2],
}

pub struct Circuit {
    nodes: Vec<Node>,
    by_inputs: FxHashMap<Inputs, Gate>,
    by_function: FxHashMap<Bdd, Gate>,
    diagrams: BddManager,
    /// The level of the newest variable. New ones go on top, where a chain adds them in constant time.
    level: u32,
}

impl Default for Circuit {
    fn default() -> Circuit {
        let (nodes, by_inputs, by_function, diagrams) = Default::default();
        let mut circuit = Circuit { nodes, by_inputs, by_function, diagrams, level: u32::MAX };
        circuit.add_conjunction(Inputs::new(), [Bdd::TRUE, Bdd::FALSE]);
        circuit
    }
}

impl Circuit {
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, gate: Gate) -> &Node {
        &self.nodes[gate.index()]
    }

    pub fn mark_as_link(&mut self, gate: Gate) {
        self.nodes[gate.index()].is_link = true;
    }

    /// An atom that is independent of all others.
    pub fn atom(&mut self, text: String, is_random: bool) -> Gate {
        let functions = self.new_variable();
        self.add_atom(text, is_random, functions)
    }

    /// A gate for each value of a variable. Exactly one holds. At most one has no atom, and holds when no other does.
    pub fn variable(&mut self, atoms: Vec<Option<String>>, is_random: bool) -> Vec<Gate> {
        let last = atoms.len() - 1;
        if last == 0 {
            return vec![Gate::TRUE];
        }
        let (bottom, bits) = (self.level - 1, last.ilog2() + 1);
        self.level -= bits;
        let mut gate = |(value, atom): (usize, Option<String>)| {
            // The value in binary. The last value also has the codes above its own.
            let [mut holds, mut fails] = [Bdd::TRUE, Bdd::FALSE];
            for bit in 0..bits {
                let (level, is_last) = (bottom - bit, value == last);
                let mut test = |equal: Bdd, unequal: bool| match value >> bit & 1 {
                    1 => self.diagrams.branch(level, Bdd::constant(unequal), equal),
                    _ => self.diagrams.branch(level, equal, Bdd::constant(unequal != is_last)),
                };
                (holds, fails) = (test(holds, false), test(fails, true));
            }
            atom.map(|text| self.add_atom(text, is_random, [holds, fails]))
        };
        let gates = atoms.into_iter().enumerate().map(&mut gate).collect_vec();
        gates.iter().map(|gate| gate.unwrap_or_else(|| !self.any(gates.iter().flatten().copied()))).collect()
    }

    pub fn and(&mut self, one: Gate, other: Gate) -> Gate {
        self.all([one, other])
    }

    pub fn any(&mut self, gates: impl IntoIterator<Item = Gate>) -> Gate {
        !self.all(gates.into_iter().map(Gate::not))
    }

    pub fn all(&mut self, gates: impl IntoIterator<Item = Gate>) -> Gate {
        let mut inputs: Inputs = gates.into_iter().filter(|&gate| gate != Gate::TRUE).collect();
        inputs.sort_unstable();
        inputs.dedup();
        match inputs[..] {
            [] => return Gate::TRUE,
            [only] | [only @ Gate::FALSE, ..] => return only,
            _ => {}
        }
        if let Some(&known) = self.by_inputs.get(&inputs) {
            return known;
        }
        let functions = self.conjoin(&inputs).unwrap_or_else(|| self.new_variable());
        let known = self.by_function.get(&functions[0]).copied();
        let gate = known.unwrap_or_else(|| self.add_conjunction(inputs.clone(), functions));
        self.by_inputs.insert(inputs, gate);
        gate
    }

    fn conjoin(&mut self, inputs: &[Gate]) -> Option<[Bdd; 2]> {
        let function = |gate: Gate| self.node(gate).functions[usize::from(gate.is_negated())];
        let (holding, failing) = inputs.iter().map(|&gate| (function(gate), function(!gate))).unzip();
        self.diagrams.limit(MOST_NODES.min(self.diagrams.size() + NODES_OF_A_GATE + 2 * inputs.len()));
        let holds = self.diagrams.all(holding);
        let fails = if holds == Bdd::FALSE { Bdd::TRUE } else { self.diagrams.any(failing) };
        (!self.diagrams.is_full()).then_some([holds, fails])
    }

    fn new_variable(&mut self) -> [Bdd; 2] {
        self.level -= 1;
        [true, false].map(|value| self.diagrams.literal(self.level, value))
    }

    fn add_atom(&mut self, text: String, is_random: bool, functions: [Bdd; 2]) -> Gate {
        let (atom, inputs) = (Some(text.into()), Inputs::new());
        self.add(Node { atom, inputs, is_random, holds_by_default: false, is_link: false, functions })
    }

    fn add_conjunction(&mut self, inputs: Inputs, functions: [Bdd; 2]) -> Gate {
        let is_random = inputs.iter().any(|&input| self.node(input).is_random);
        let holds_by_default = inputs.iter().all(|&input| self.node(input).holds_by_default != input.is_negated());
        self.add(Node { atom: None, inputs, is_random, holds_by_default, is_link: false, functions })
    }

    fn add(&mut self, node: Node) -> Gate {
        let gate = Gate(2 * self.nodes.len() as u32);
        self.by_function.entry(node.functions[0]).or_insert(gate);
        self.by_function.entry(node.functions[1]).or_insert(!gate);
        self.nodes.push(node);
        gate
    }
}
