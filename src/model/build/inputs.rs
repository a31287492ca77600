//! Choosing the variables that a cluster reads, so that its table is small.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::builder::NetworkBuilder;
use crate::base::distinct::Distinct;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::ground::program::{AtomId, RuleId};
use crate::model::tables::{CausalNode, VarId};

/// A table with this many contexts is no worse than a smaller one that needs another variable.
const TINY: f64 = 64.0;
/// Past this many inputs, trying to replace each would take longer than the table is worth.
const MOST_TRIED: usize = 24;

/// Some rules, and the atoms of each variable that they read.
#[derive(Clone, Default)]
pub struct Reads {
    pub rules: Vec<RuleId>,
    pub atoms: BTreeMap<VarId, Vec<AtomId>>,
}

/// The values of a variable that some atoms do not tell apart.
struct Projection {
    class_of: Vec<u32>,
    /// The atoms that hold in each class.
    classes: Csr<AtomId>,
}

impl Projection {
    fn is_worth_a_variable(&self) -> bool {
        2 * self.classes.len() <= self.class_of.len()
    }
}

impl NetworkBuilder<'_> {
    /// The rules of some atoms, and what they read. Where that shrinks the table, they repeat the rules of a
    /// deterministic node and read its inputs instead: two variables that both follow from one wide fluent
    /// would have a context for every pair of its values.
    pub fn reads(&self, atoms: &[AtomId]) -> Reads {
        let mut reads = self.extended(Reads::default(), atoms.to_vec(), None);
        while reads.atoms.len() <= MOST_TRIED {
            let repeatable = reads.atoms.keys().filter_map(|&variable| self.function_of[variable]);
            let tried = repeatable.map(|node| self.repeating(&reads, node)).map(|it| (self.contexts(&it), it));
            match tried.min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((contexts, smaller)) if contexts <= TINY || contexts < self.contexts(&reads) => reads = smaller,
                _ => break,
            }
        }
        // An input gives an atom its value, whatever its rules say.
        let given: FxHashSet<AtomId> = reads.atoms.values().flatten().copied().collect();
        reads.rules.retain(|&rule| !self.slice.program.rules[rule].head.iter().any(|head| given.contains(head)));
        reads
    }

    fn repeating(&self, reads: &Reads, node: usize) -> Reads {
        let mut rest = reads.clone();
        let outputs = self.network.nodes[node].outputs.iter();
        let atoms = outputs.filter_map(|output| rest.atoms.remove(output)).flatten().collect();
        self.extended(rest, atoms, Some(node))
    }

    /// Adds the rules below some atoms, down to the atoms of variables other than the outputs of one node.
    fn extended(&self, mut reads: Reads, mut pending: Vec<AtomId>, through: Option<usize>) -> Reads {
        let mut seen: FxHashSet<AtomId> = pending.iter().copied().collect();
        while let Some(atom) = pending.pop() {
            match self.carrier[atom] {
                Some(variable) if through.is_none() || self.function_of[variable] != through => {
                    reads.atoms.entry(variable).or_default().push(atom);
                }
                _ => {
                    let rules = &self.rules_of[atom.index()];
                    let body = rules.iter().flat_map(|&rule| &self.slice.program.rules[rule].body);
                    pending.extend(body.map(|literal| literal.atom()).filter(|&atom| seen.insert(atom)));
                    reads.rules.extend(rules);
                }
            }
        }
        reads.rules.sort_unstable();
        reads.rules.dedup();
        for atoms in reads.atoms.values_mut() {
            atoms.sort_unstable();
            atoms.dedup();
        }
        reads
    }

    /// The number of contexts in a table with these inputs.
    pub fn contexts(&self, reads: &Reads) -> f64 {
        let domain = |projection: Projection| {
            if projection.is_worth_a_variable() { projection.classes.len() } else { projection.class_of.len() }
        };
        reads.atoms.iter().map(|(&variable, atoms)| domain(self.projection(variable, atoms)) as f64).product()
    }

    fn projection(&self, variable: VarId, atoms: &[AtomId]) -> Projection {
        let (mut classes, mut class) = (Distinct::default(), Vec::new());
        let classify = |held: &[AtomId]| {
            class.clear();
            class.extend(held.iter().filter(|atom| atoms.binary_search(atom).is_ok()));
            classes.number(&class)
        };
        Projection { class_of: self.held[variable].iter().map(classify).collect(), classes: classes.lists }
    }

    /// The variable through which to read some atoms of another, and those of them that hold under each value.
    pub fn input(&mut self, variable: VarId, atoms: &[AtomId]) -> (VarId, Csr<AtomId>) {
        let projection = self.projection(variable, atoms);
        let is_worth_it = projection.is_worth_a_variable();
        let Projection { class_of, classes } = projection;
        if !is_worth_it {
            let mut held = Csr::default();
            class_of.iter().for_each(|&class| held.push(classes[class as usize].iter().copied()));
            return (variable, held);
        }
        let key = (variable, class_of);
        if let Some(&known) = self.projections.get(&key) {
            return (known, classes);
        }
        let mut node = CausalNode::singletons(vec![variable], classes.len());
        key.1.iter().for_each(|&class| node.rows.push([(class, 1.0)]));
        let projected = self.add_node(node, [classes.clone()])[0];
        self.projections.insert(key, projected);
        (projected, classes)
    }
}
