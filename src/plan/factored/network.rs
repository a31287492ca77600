//! What is to be contracted: a tensor over next states, and factors that take its axes away one after another.
//!
//! Contracting the factor `P(y | x, h)` turns `T(y, rest)` into `T'(x, h, rest) = reward + Σ_y P(y | x, h) T(y, rest)`.
//! Once every factor is contracted, only axes of the current state remain, and the tensor is `Q(·, a)`.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::axes::{Axis, Domains, Strides};
use crate::base::graph::{Csr, reachable};
use crate::base::id::{IdVec, id};
use crate::model::{AmbiguitySet, SMALLEST_MASS};

id!(pub FactorId);

pub struct TensorNetwork {
    pub domains: Domains,
    /// The axes of the vector that goes in. Each is an output of a factor, or in `target`.
    pub source: Strides,
    /// The axes of the vectors that come out: the fluents of the current state. No factor outputs one.
    pub target: Strides,
    pub factors: IdVec<FactorId, Factor>,
    /// The joint actions to contract for.
    pub actions: Vec<u32>,
}

/// How a factor combines the entries that a row lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The row's reward, plus the sum of weight times entry.
    Expectation,
    /// The least weight plus entry; the row's reward is infinite. It gives each set of outcomes the value of nature's pick.
    Minimum,
}

pub struct Factor {
    pub reduction: Reduction,
    pub outputs: Vec<Axis>,
    /// For each outcome, the value of every output.
    pub outcomes: Csr<u32>,
    pub rows: Vec<FactorRow>,
    pub tables: Arc<ActionTables>,
    /// The ambiguity sets of a wide interval. Its tables then have a vertex that is sure of each outcome, and a last
    /// one whose result is a position in this list.
    pub sorted: Vec<Arc<AmbiguitySet>>,
    /// The most roundings in a weight.
    pub roundings: usize,
}

pub struct FactorRow {
    pub reward: f64,
    /// Outcomes and their weights.
    pub terms: Vec<(u32, f64)>,
}

/// Which row applies. Joint actions that a factor does not tell apart form a *class*, and share a table.
pub struct ActionTables {
    /// The class of each joint action. It is empty if there is just one.
    pub classes: Vec<u32>,
    pub tables: Vec<ContextTable>,
}

pub struct ContextTable {
    pub inputs: Vec<Axis>,
    /// For each vertex that nature can pick, the row of each context, with the last input varying fastest.
    /// Nature picks one for each state, before it sees any other input.
    pub vertices: Vec<Vec<u32>>,
}

impl ActionTables {
    pub fn class(&self, action: u32) -> u32 {
        self.classes.get(action as usize).copied().unwrap_or(0)
    }

    pub fn of(&self, action: u32) -> &ContextTable {
        &self.tables[self.class(action) as usize]
    }

    /// Whether these actions are all in one class.
    pub fn agree(&self, actions: &[u32]) -> bool {
        self.classes.is_empty() || actions.iter().all(|&action| self.class(action) == self.class(actions[0]))
    }
}

impl TensorNetwork {
    pub fn is_state(&self, axis: Axis) -> bool {
        self.target.iter().any(|&(other, _)| other == axis)
    }

    /// The number of factors at which nature picks a distribution.
    pub fn intervals(&self) -> usize {
        self.factors.iter().filter(|factor| factor.vertices() > 1).count()
    }

    /// The most roundings that a term goes through on its way to a result.
    pub fn roundings(&self) -> usize {
        let inputs = self.factors.iter().flat_map(Factor::inputs);
        let read: FxHashSet<Axis> = inputs.chain(self.source_axes()).collect();
        let of_factor = |factor: &Factor| {
            let longest = factor.rows.iter().map(|row| row.terms.len()).max().unwrap_or(0);
            let longest = if factor.sorted.is_empty() { longest } else { factor.outcomes.len() };
            // Outcomes that differ only in outputs that nothing reads are one term, whose weight is rounded once more.
            let distinct = self.domains.size(factor.outputs.iter().filter(|axis| read.contains(axis)));
            match factor.reduction {
                Reduction::Expectation => factor.roundings + 2 + (longest as f64).min(distinct) as usize,
                Reduction::Minimum => factor.roundings + 1,
            }
        };
        self.factors.iter().map(of_factor).sum()
    }

    /// Whether some mass may have underflowed.
    pub fn underflows(&self) -> bool {
        self.factors.iter().filter(|factor| factor.reduction == Reduction::Expectation).any(|factor| {
            let mut masses = factor.rows.iter().flat_map(|row| &row.terms).map(|&(_, mass)| mass);
            masses.any(|mass| mass < SMALLEST_MASS) || factor.sorted.iter().any(|set| set.least_mass < SMALLEST_MASS)
        })
    }

    pub fn source_axes(&self) -> Vec<Axis> {
        self.source.iter().map(|&(axis, _)| axis).collect()
    }

    /// For each factor, those that are contracted before it: the ones that read one of its outputs.
    ///
    /// A wide interval also waits for every factor that it does not depend on. No random variable is then left as an
    /// axis, so nature's best distribution for each entry is one that it can commit to.
    pub fn predecessors(&self) -> IdVec<FactorId, Vec<FactorId>> {
        let mut producers = IdVec::<Axis, Option<FactorId>>::filled(None, self.domains.count());
        for (id, factor) in self.factors.entries() {
            factor.outputs.iter().for_each(|&axis| producers[axis] = Some(id));
        }
        let mut reads = Csr::default();
        for factor in self.factors.iter() {
            reads.push(factor.inputs().into_iter().filter_map(|axis| Some(producers[axis]?.0)));
        }
        let mut predecessors = IdVec::filled(Vec::new(), self.factors.len());
        for (id, read) in self.factors.ids().zip(reads.iter()) {
            read.iter().for_each(|&producer| predecessors[FactorId(producer)].push(id));
        }
        if let Some(wide) = self.factors.ids().find(|&id| !self.factors[id].sorted.is_empty()) {
            let is_ancestor = reachable(&reads, [wide.0]);
            predecessors[wide] = self.factors.ids().filter(|other| !is_ancestor[other.0 as usize]).collect();
        }
        predecessors
    }
}

impl Factor {
    /// The axes that any of its tables reads.
    pub fn inputs(&self) -> Vec<Axis> {
        let mut inputs: Vec<Axis> = self.tables.tables.iter().flat_map(|table| &table.inputs).copied().collect();
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// The axes of a tensor over `axes`, once this factor is contracted through a table that reads `inputs`.
    pub fn contracted(&self, axes: &[Axis], inputs: &[Axis]) -> Vec<Axis> {
        let kept = axes.iter().filter(|axis| !self.outputs.contains(axis));
        inputs.iter().filter(|axis| !axes.contains(axis)).chain(kept).copied().collect()
    }

    /// About how many operations one entry of the result takes.
    pub fn effort(&self) -> f64 {
        let terms: usize = self.rows.iter().map(|row| row.terms.len() + 1).sum();
        (terms * (2 * self.vertices() - 1)) as f64 / self.rows.len() as f64
    }

    pub fn vertices(&self) -> usize {
        self.tables.tables.iter().map(|table| table.vertices.len()).max().unwrap_or(1)
    }
}
