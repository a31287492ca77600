//! The outputs of a cluster's node: its next values, their faults, and one variable for all its other atoms.

use itertools::Itertools;

use super::builder::NetworkBuilder;
use crate::base::distinct::Distinct;
use crate::base::graph::Csr;
use crate::ground::fragment::Tabulation;
use crate::ground::process::FluentId;
use crate::ground::program::AtomId;
use crate::model::tables::{CausalNode, Flag, VarId};

struct Output {
    /// Its value under each valuation of the table.
    values: Vec<u32>,
    /// The atoms that hold under each value.
    held: Csr<AtomId>,
    /// The atoms that other clusters read from it.
    carried: Vec<AtomId>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Next(FluentId),
    /// Whether a multi-valued fluent has no next value, or several.
    Fault(FluentId),
    Others,
}

impl NetworkBuilder<'_> {
    /// Adds the node of a table that gives these atoms their values.
    pub fn add_table(&mut self, inputs: Vec<VarId>, table: Tabulation, atoms: &[AtomId]) -> Vec<VarId> {
        let mut outputs = self.next_outputs(&table.valuations, atoms);
        let others = self.other_output(&table.valuations, atoms, &outputs);
        outputs.extend(others);
        let mut tuples = Csr::default();
        (0..table.valuations.len()).for_each(|at| tuples.push(outputs.iter().map(|output| output.values[at])));
        let node = CausalNode { inputs, outputs: Vec::new(), tuples, sets: table.sets, rows: table.rows };
        let variables = self.add_node(node, outputs.iter_mut().map(|output| std::mem::take(&mut output.held)));
        for (Output { carried, role, .. }, &variable) in outputs.into_iter().zip(&variables) {
            self.carry(variable, carried);
            match role {
                Role::Next(fluent) => self.network.next[fluent] = variable,
                Role::Fault(fluent) => self.network.faults.push((Some(fluent), Flag { variable, values: vec![1] })),
                Role::Others => {}
            }
        }
        variables
    }

    /// The next values among some atoms, and then the faults that they can have.
    fn next_outputs(&self, valuations: &Csr<AtomId>, atoms: &[AtomId]) -> Vec<Output> {
        let fluents = atoms.iter().filter_map(|atom| Some(self.next_of.get(atom)?.0)).sorted_unstable().dedup();
        let fluents = fluents.collect_vec();
        // For each fluent and valuation: its value, and the number of its atoms that hold.
        let mut found = vec![vec![(0, 0); valuations.len()]; fluents.len()];
        for (valuation, atoms) in valuations.iter().enumerate() {
            for &(fluent, value) in atoms.iter().filter_map(|atom| self.next_of.get(atom)) {
                let entry = &mut found[fluents.partition_point(|&other| other < fluent)][valuation];
                *entry = (value, entry.1 + 1);
            }
        }
        let (mut outputs, mut faults) = (Vec::new(), Vec::new());
        for (fluent, found) in fluents.into_iter().zip(found) {
            let (wanted, domain) = (&self.slice.wanted.next[fluent], self.held[VarId(fluent.0)].len());
            outputs.push(Output {
                values: found.iter().map(|&(value, count)| if count == 1 { value } else { 0 }).collect(),
                held: Csr::group(domain, wanted.values().map(|(atom, value)| (value, atom))),
                carried: wanted.atoms.clone(),
                role: Role::Next(fluent),
            });
            if wanted.needs_one() && found.iter().any(|&(_, count)| count != 1) {
                let values = found.iter().map(|&(_, count)| u32::from(count != 1)).collect();
                faults.push(Output { values, held: Csr::group(2, []), carried: Vec::new(), role: Role::Fault(fluent) });
            }
        }
        outputs.into_iter().chain(faults).collect()
    }

    /// The variable of those among some atoms that are no next values, if there are any.
    fn other_output(&self, valuations: &Csr<AtomId>, atoms: &[AtomId], next: &[Output]) -> Option<Output> {
        // A constraint may yet rule a fault out, so the readers of a faulty fluent must see its atoms as they are.
        let faults = next.iter().map(|output| output.role).filter(|role| matches!(role, Role::Fault(_))).collect_vec();
        let is_other = |atom: &&AtomId| self.next_of.get(atom).is_none_or(|&(it, _)| faults.contains(&Role::Fault(it)));
        let carried = Some(atoms.iter().filter(is_other).copied().collect_vec()).filter(|atoms| !atoms.is_empty())?;
        let mut distinct = Distinct::default();
        let value = |atoms: &[AtomId]| distinct.number(&atoms.iter().filter(is_other).copied().collect_vec());
        let values = valuations.iter().map(value).collect_vec();
        // A node that never has a stable model still has an output.
        let held = if values.is_empty() { Csr::group(1, []) } else { distinct.lists };
        Some(Output { values, held, carried, role: Role::Others })
    }
}
