//! The reward as a sum of terms, each of which reads one variable.

use itertools::Itertools;

use super::builder::NetworkBuilder;
use crate::base::distinct::Distinct;
use crate::base::double::DoubleDouble;
use crate::base::graph::Csr;
use crate::ground::program::AtomId;
use crate::model::amounts::{Amounts, LARGE_AMOUNT, extents};
use crate::model::tables::{CausalNode, RewardTerm, VarId, advance};

/// The most contexts of a node that adds up large terms.
const MOST_CONTEXTS: f64 = 65536.0;

impl NetworkBuilder<'_> {
    /// One term for each variable that earns anything.
    pub fn rewards(&mut self) -> Vec<RewardTerm> {
        let wanted = &self.slice.wanted.rewards;
        let amounts = Amounts::new(wanted, self.carrier.len());
        let term = |variable: VarId| {
            let reward = |value| amounts.sum(self.carried(variable, value));
            RewardTerm { variable, values: (0..self.held[variable].len() as u32).map(reward).collect() }
        };
        let rewarded = wanted.iter().map(|&(atom, _)| self.carrier(atom)).sorted_unstable().dedup();
        let mut terms = rewarded.map(term).filter(|term| term.floats().any(|amount| amount != 0.0)).collect();
        self.join_large_terms(&mut terms, &amounts);
        terms
    }

    /// The atoms that a variable gives their values, and that hold under one of its own.
    fn carried(&self, variable: VarId, value: u32) -> impl Iterator<Item = AtomId> + Clone {
        self.held[variable][value as usize].iter().copied().filter(move |&atom| self.carrier[atom] == Some(variable))
    }

    /// Replaces large terms that can cancel by one term that holds their exact sums, if its table is small.
    /// The factored backup adds the terms in floats, and would otherwise lose the digits of their difference.
    fn join_large_terms(&mut self, terms: &mut Vec<RewardTerm>, amounts: &Amounts) {
        // A node that reads a guess would rule the factored backup out.
        let is_large = |term: &&RewardTerm| {
            term.floats().any(|amount| amount.abs() > LARGE_AMOUNT)
                && !self.network.variables[term.variable].depends.guess
        };
        let inputs = terms.iter().filter(is_large).map(|term| term.variable).collect_vec();
        let [gains, losses] = extents(terms.iter().filter(is_large).map(RewardTerm::floats));
        let domains = self.domains(&inputs);
        let contexts: f64 = domains.iter().map(|&domain| domain as f64).product();
        if inputs.len() < 2 || gains.min(losses) <= LARGE_AMOUNT || contexts > MOST_CONTEXTS || !self.afford(contexts) {
            return;
        }
        let (mut distinct, mut values, mut rows) = (Distinct::default(), Vec::<DoubleDouble>::new(), Csr::default());
        let mut context = vec![0; inputs.len()];
        loop {
            let sum = amounts.sum(inputs.iter().zip(&context).flat_map(|(&input, &value)| self.carried(input, value)));
            let value = distinct.number(&sum.to_bits());
            values.extend((value as usize == values.len()).then_some(sum));
            rows.push([(value, 1.0)]);
            if !advance(&mut context, &domains) {
                break;
            }
        }
        terms.retain(|term| !inputs.contains(&term.variable));
        let node = CausalNode { rows, ..CausalNode::singletons(inputs, values.len()) };
        terms.push(RewardTerm { variable: self.add_node(node, [Csr::group(values.len(), [])])[0], values });
    }
}
