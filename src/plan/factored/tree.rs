//! The tree in which joint actions share work. A factor is contracted once for all the actions that agree on it.
//!
//! Actions are split in one of two ways, whichever costs less:
//! - *By class*, at the first factor on which they disagree. With `k` action fluents, the tensor over all their values
//!   is built a slice at a time, which takes about `2 · 2^k` contractions and not `k · 2^k`.
//! - *In halves*, when each action departs from a common default in few factors. Each half contracts the factors of
//!   the other, so `n` such actions take `n log n` contractions and not `n² / 2`.

use itertools::Itertools;

use super::axes::Axis;
use super::network::{ActionTables, FactorId, Reduction, TensorNetwork};
use super::order::Orderer;

pub struct ContractionTree {
    pub actions: Vec<u32>,
    /// The factors that remain, in the order foreseen for them.
    pub order: Vec<FactorId>,
    /// How many of them are contracted here, for all of `actions`.
    pub shared: usize,
    /// A partition of the actions, unless no factor remains.
    pub parts: Vec<ContractionTree>,
    /// The operations of one sweep, from here down.
    pub work: f64,
    /// The most entries that a tensor has from here down, for one current state.
    pub largest: f64,
}

impl ContractionTree {
    pub fn new(network: &TensorNetwork) -> ContractionTree {
        let builder = TreeBuilder { network, orderer: Orderer::new(network) };
        // Nature picks a stable model after every choice has been drawn, so all minima are taken before any expectation.
        let (mut minima, expectations): (Vec<_>, Vec<_>) =
            network.factors.ids().partition(|&factor| network.factors[factor].reduction == Reduction::Minimum);
        let extended = minima.iter().fold(network.source_axes(), |axes, &factor| {
            network.factors[factor].contracted(&axes, &network.factors[factor].inputs())
        });
        let expectations = builder.orderer.order(&extended, &expectations, &[]);
        // The axes that are contracted last lie innermost, and are extended first, while the tensor is small.
        minima.sort_by_cached_key(|&factor| {
            let sets = network.factors[factor].inputs();
            expectations.iter().rev().position(|&other| network.factors[other].outputs.contains(&sets[0]))
        });
        builder.tree(network.actions.clone(), network.source_axes(), &[minima, expectations].concat(), true)
    }

    /// The memory of the tensors that are held at once. Their sizes fall off quickly on both sides of the largest.
    pub fn bytes(&self) -> f64 {
        6.0 * 8.0 * self.largest
    }
}

struct TreeBuilder<'a> {
    network: &'a TensorNetwork,
    orderer: Orderer<'a>,
}

impl TreeBuilder<'_> {
    fn tables(&self, factor: FactorId) -> &ActionTables {
        &self.network.factors[factor].tables
    }

    fn tree(&self, actions: Vec<u32>, mut axes: Vec<Axis>, order: &[FactorId], may_halve: bool) -> ContractionTree {
        let network = self.network;
        let held = |axes: &[Axis]| network.domains.size(axes.iter().filter(|&&axis| !network.is_state(axis)));
        let shared = order.iter().take_while(|&&factor| self.tables(factor).agree(&actions)).count();
        let (mut work, mut largest) = (0.0, held(&axes));
        for &factor in &order[..shared] {
            axes = network.factors[factor].contracted(&axes, &self.tables(factor).of(actions[0]).inputs);
            work += network.domains.size(&axes) * self.orderer.efforts[factor];
            largest = largest.max(held(&axes));
        }
        let parts = if shared == order.len() {
            work += actions.len() as f64 * network.domains.size(network.target.iter().map(|(axis, _)| axis));
            Vec::new()
        } else {
            self.split(&actions, &axes, &order[shared..], may_halve)
        };
        work += total_work(&parts);
        largest = parts.iter().fold(largest, |largest, part| largest.max(part.largest));
        ContractionTree { actions, order: order.to_vec(), shared, parts, work, largest }
    }

    fn split(&self, actions: &[u32], axes: &[Axis], order: &[FactorId], may_halve: bool) -> Vec<ContractionTree> {
        let halves = if may_halve { self.halves(actions, axes, order) } else { None };
        // Only one of the two ways looks further for halves, or the search would be exponential.
        let tables = self.tables(order[0]);
        let sorted = actions.iter().copied().sorted_by_key(|&action| tables.class(action)).collect_vec();
        let by_class: Vec<ContractionTree> = (sorted.chunk_by(|&a, &b| tables.class(a) == tables.class(b)))
            .map(|class| self.tree(class.to_vec(), axes.to_vec(), order, may_halve && halves.is_none()))
            .collect();
        halves.filter(|halves| total_work(halves) < total_work(&by_class)).unwrap_or(by_class)
    }

    /// Separates the actions that keep to the default in the first half of the differing factors from those that do not,
    /// provided that the latter agree on a factor of the second half.
    fn halves(&self, actions: &[u32], axes: &[Axis], order: &[FactorId]) -> Option<Vec<ContractionTree>> {
        let differing = order.iter().copied().filter(|&factor| !self.tables(factor).agree(actions)).collect_vec();
        let (front, back) = differing.split_at(differing.len() / 2);
        let defaults = front.iter().map(|&factor| commonest_class(self.tables(factor), actions)).collect_vec();
        let (keeping, departing): (Vec<u32>, Vec<u32>) = actions.iter().partition(|&&action| {
            front.iter().zip(&defaults).all(|(&factor, &default)| self.tables(factor).class(action) == default)
        });
        let agreed = |factor: &FactorId| self.tables(*factor).agree(&departing);
        if keeping.is_empty() || departing.len() < 2 || !back.iter().any(agreed) {
            return None;
        }
        let early = order.iter().copied().skip_while(|&factor| factor != back[0]).filter(agreed).collect_vec();
        let reordered = self.orderer.order(axes, order, &early);
        agreed(&reordered[0]).then(|| {
            vec![
                self.tree(keeping, axes.to_vec(), order, true),
                self.tree(departing.clone(), axes.to_vec(), &reordered, true),
            ]
        })
    }
}

fn commonest_class(tables: &ActionTables, actions: &[u32]) -> u32 {
    let mut counts = vec![0; tables.tables.len()];
    actions.iter().for_each(|&action| counts[tables.class(action) as usize] += 1);
    counts.iter().position_max().unwrap_or(0) as u32
}

fn total_work(parts: &[ContractionTree]) -> f64 {
    parts.iter().map(|part| part.work).sum()
}
