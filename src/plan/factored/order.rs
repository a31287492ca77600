//! The order of contraction: a beam search for one that keeps the tensors small.

use rustc_hash::FxHashSet;

use super::axes::Axis;
use super::network::{FactorId, TensorNetwork};
use crate::base::id::IdVec;

/// How many contractions of its present size a tensor is charged for, when partial orders are compared.
const FORESIGHT: f64 = 8.0;
const WIDEST_BEAM: f64 = 64.0;

pub struct Orderer<'a> {
    network: &'a TensorNetwork,
    inputs: IdVec<FactorId, Vec<Axis>>,
    pub efforts: IdVec<FactorId, f64>,
    predecessors: IdVec<FactorId, Vec<FactorId>>,
}

struct PartialOrder {
    order: Vec<FactorId>,
    pending: IdVec<FactorId, bool>,
    axes: Vec<Axis>,
    work: f64,
}

impl<'a> Orderer<'a> {
    pub fn new(network: &'a TensorNetwork) -> Orderer<'a> {
        let inputs = network.factors.iter().map(|factor| factor.inputs()).collect();
        let efforts = network.factors.iter().map(|factor| factor.effort()).collect();
        Orderer { network, inputs, efforts, predecessors: network.predecessors() }
    }

    /// Orders `factors` for a tensor over `axes`. Those in `early` go first, as far as their predecessors allow.
    pub fn order(&self, axes: &[Axis], factors: &[FactorId], early: &[FactorId]) -> Vec<FactorId> {
        // The search should cost a small part of one sweep.
        let width = (self.network.domains.size(axes) / (16 * factors.len()) as f64).clamp(1.0, WIDEST_BEAM) as usize;
        let mut pending = IdVec::filled(false, self.inputs.len());
        factors.iter().for_each(|&factor| pending[factor] = true);
        let mut beam = vec![PartialOrder { order: Vec::new(), pending, axes: axes.to_vec(), work: 0.0 }];
        for _ in factors {
            let mut moves = Vec::new();
            for partial in &beam {
                for factor in self.ready(partial, factors, early) {
                    let size = self.size_after(&partial.axes, factor);
                    let work = partial.work + size * self.efforts[factor];
                    moves.push((work + size * FORESIGHT, work, partial, factor));
                }
            }
            moves.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut seen = FxHashSet::default();
            let extended = moves.into_iter().map(|(_, work, partial, factor)| self.extend(partial, factor, work));
            beam = extended.filter(|partial| seen.insert(partial.pending.to_vec())).take(width).collect();
        }
        beam.swap_remove(0).order
    }

    /// The factors that may come next.
    fn ready(&self, partial: &PartialOrder, factors: &[FactorId], early: &[FactorId]) -> Vec<FactorId> {
        let is_ready = |&factor: &FactorId| {
            partial.pending[factor] && self.predecessors[factor].iter().all(|&earlier| !partial.pending[earlier])
        };
        let first: Vec<FactorId> = early.iter().copied().filter(is_ready).collect();
        if first.is_empty() { factors.iter().copied().filter(is_ready).collect() } else { first }
    }

    fn size_after(&self, axes: &[Axis], factor: FactorId) -> f64 {
        let outputs = &self.network.factors[factor].outputs;
        let kept = axes.iter().filter(|axis| !outputs.contains(axis));
        self.network.domains.size(kept.chain(self.inputs[factor].iter().filter(|axis| !axes.contains(axis))))
    }

    fn extend(&self, partial: &PartialOrder, factor: FactorId, work: f64) -> PartialOrder {
        let mut pending = partial.pending.clone();
        pending[factor] = false;
        let axes = self.network.factors[factor].contracted(&partial.axes, &self.inputs[factor]);
        PartialOrder { order: [&partial.order[..], &[factor]].concat(), pending, axes, work }
    }
}
