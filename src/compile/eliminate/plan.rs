//! Everything about an elimination that is settled before any table is built.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::order::{Heuristic, PrimalGraph, depth_first};
use super::spine::straighten;
use super::tree::{Tree, TreeNodeId};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::compile::layout::{Key, Layout, allocate};
use crate::compile::network::{EVIDENCE, Network, QUERY, Sort, Var};
use crate::ground::program::ChoiceId;

pub struct Join {
    pub operands: [TreeNodeId; 2],
    /// The bits of the columns that both operands have.
    pub shared: Key,
    /// The bits of the columns that are summed out.
    pub summed: Key,
    /// The levels of the variables that are quantified.
    pub quantified: Range<u32>,
}

pub struct EliminationPlan<'a> {
    pub network: Cow<'a, Network>,
    pub joins: Vec<Join>,
    pub layout: Layout,
    pub heuristic: Heuristic,
    /// An estimate of its work.
    pub cost: f64,
    /// The most variables in one table.
    pub width: usize,
    /// The most bits that the columns of one table take.
    pub column_bits: f64,
}

impl<'a> EliminationPlan<'a> {
    /// `None` if some table has more columns than fit in a key. Ordering takes little more than `work`.
    pub fn new(
        network: &'a Network,
        heuristic: Heuristic,
        searched: &FxHashSet<ChoiceId>,
        work: u64,
        budget: &Budget,
    ) -> Result<Option<EliminationPlan<'a>>> {
        let mut network = Cow::Borrowed(network);
        if network.has_wide_factors() {
            let mut position = vec![0; network.sorts.len()];
            order(&network, heuristic, work, budget)?
                .into_iter()
                .zip(0..)
                .for_each(|(var, place)| position[var.index()] = place);
            network.to_mut().chain(&position);
        }
        let order = order(&network, heuristic, work, budget)?;
        let Some(mut tree) = Tree::of_order(&network, order, budget)? else { return Ok(None) };
        if !searched.is_empty() {
            tree = straighten(&tree, searched);
        }
        let (cost, width) = (tree.cost, tree.nodes.iter().map(|node| node.scope.len()).max().unwrap_or(0));
        let column_bits = tree.column_bits;
        Ok(lay_out(&tree).map(|(joins, layout)| EliminationPlan {
            network,
            joins,
            layout,
            heuristic,
            cost,
            width,
            column_bits,
        }))
    }
}

fn order(network: &Network, heuristic: Heuristic, work: u64, budget: &Budget) -> Result<Vec<Var>> {
    let (cliques, vertices) = network.cliques();
    let weight = |vertex| match network.sorts.get(vertex) {
        // An observed column has one value. With no weight, many of them could pile up into a clique for free.
        Some(&Sort::Column { values }) => (4.0 * f64::from(values).log2()).max(1.0) as u32,
        Some(sort) => 6 * sort.bits(),
        None => 4,
    };
    let graph = PrimalGraph::new(
        &cliques,
        (0..vertices).map(weight).collect(),
        network.pinned.iter().map(|var| var.0),
        network.tuning,
    );
    let order = depth_first(&graph.order(heuristic, work, budget)?, &cliques);
    Ok(order.into_iter().map(Var).filter(|var| var.index() < network.sorts.len()).collect())
}

/// Gives out bits from the root down, so that the columns of one table never overlap.
fn lay_out(tree: &Tree) -> Option<(Vec<Join>, Layout)> {
    let sorts = &tree.network.sorts;
    let mut layout = Layout::new(sorts.len());
    let mask = |bits: &IdVec<Var, Key>, node: TreeNodeId| {
        tree.nodes[node].scope.iter().fold(0, |mask, &(var, _)| mask | bits[var])
    };
    let mut place = |taken: Option<TreeNodeId>, vars: &[Var]| {
        let mut taken = taken.map_or(0, |node| mask(&layout.bits, node));
        for &var in vars.iter().filter(|&&var| sorts[var].is_column()) {
            layout.bits[var] = allocate(taken, sorts[var].bits())?;
            taken |= layout.bits[var];
        }
        Some(())
    };
    place(None, &tree.network.kept)?;
    tree.nodes.entries().rev().try_for_each(|(id, node)| place(Some(id), &node.eliminated))?;

    let mut levels = 0;
    let mut stack = |vars: &[Var]| {
        let first = levels;
        for &var in vars.iter().filter(|&&var| !sorts[var].is_column()) {
            (layout.level[var], levels) = (levels, levels + sorts[var].bits());
        }
        first..levels
    };
    stack(&[QUERY, EVIDENCE]);
    let joins = tree.nodes.iter().filter_map(|node| {
        let operands = node.operands?;
        let shared = mask(&layout.bits, operands[0]) & mask(&layout.bits, operands[1]);
        let summed = node.eliminated.iter().fold(0, |mask, &var| mask | layout.bits[var]);
        Some(Join { operands, shared, summed, quantified: stack(&node.eliminated) })
    });
    let joins = joins.collect();
    stack(&tree.network.kept);
    Some((joins, layout))
}
