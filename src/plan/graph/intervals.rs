//! Which moves of an interval node can have positive mass together.
//!
//! Take `[0,0.6]::a; [0,0.6]::b; [0,0.6]::c`, one of which must happen. The owner can avoid any one outcome, but no
//! two. And whatever it avoids, it can give positive mass to any other outcome, by filling that one first.

use num_traits::Zero;
use rustc_hash::FxHashMap;

use super::{Graph, NodeId};
use crate::base::term::Rational;
use crate::ground::credal_set::Mass;

/// A vertex of a credal set, as the order in which its outcomes take as much mass as they can.
pub type FillOrder = Vec<usize>;

/// What a strategy picks at interval nodes.
pub type Vertices = FxHashMap<NodeId, FillOrder>;

/// Whether a mass is positive. Unlike a float, it cannot underflow.
#[derive(PartialEq, PartialOrd)]
struct IsPositive(bool);

impl Mass for IsPositive {
    fn from_ratio(numerator: u128, _: u128) -> IsPositive {
        IsPositive(numerator > 0)
    }

    fn from_exact(value: &Rational) -> IsPositive {
        IsPositive(!value.is_zero())
    }
}

impl Graph {
    #[inline]
    pub fn is_interval(&self, node: NodeId) -> bool {
        !self.credal_sets.is_empty() && self.credal_sets.contains_key(&node)
    }

    /// The vertex of an interval node that gives the most to `first`, and then to the moves that stay `inside`.
    pub fn vertex_towards(&self, node: NodeId, first: NodeId, inside: impl Fn(NodeId) -> bool) -> FillOrder {
        let moves = self.moves(node);
        let mut order = Vec::from_iter(0..moves.len());
        order.sort_by_key(|&outcome| (moves[outcome] != first, !inside(moves[outcome])));
        order
    }

    /// The moves that have positive mass at a vertex of an interval node, with those masses.
    pub fn vertex(&self, node: NodeId, order: &[usize]) -> Vec<(NodeId, f64)> {
        let set = &self.credal_sets[&node];
        let support = set.fill::<IsPositive>(order.iter().copied());
        let all = self.moves(node).iter().zip(set.fill::<f64>(order.iter().copied())).zip(support);
        all.filter(|(_, positive)| positive.0).map(|((&to, mass), _)| (to, mass.max(f64::MIN_POSITIVE))).collect()
    }

    /// Whether the owner of an interval node can put all its mass `inside`.
    pub(super) fn can_keep_inside(&self, node: NodeId, inside: impl Fn(NodeId) -> bool) -> bool {
        let (moves, inside) = (self.moves(node), &inside);
        let outcomes = |wanted: bool| (0..moves.len()).filter(move |&outcome| inside(moves[outcome]) == wanted);
        let support = self.credal_sets[&node].fill::<IsPositive>(outcomes(true).chain(outcomes(false)));
        outcomes(false).all(|outcome| !support[outcome].0)
    }
}
