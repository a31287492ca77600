//! The pairs of a controller's node and a state that some roots lead to.
//!
//! They are the states of the controller's induced chain, without its rows, which are many times their size.

use rustc_hash::FxHashMap;

use super::controller::Controller;
use super::model::Pomdp;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::model::{Outcome, RowId, StateId};
use crate::policy::Memory;

/// Up to this many possible pairs are numbered in an array, and more in a hash table.
const MOST_DENSE: usize = 1 << 25;

/// There is no node where an observation leads for which the controller has no edge.
pub type Pair = (Option<Memory>, StateId);

pub struct Pairs<'a> {
    pub pomdp: &'a Pomdp,
    pub controller: &'a Controller,
    /// None has a terminal state.
    pub list: Vec<Pair>,
    /// One more than the position of each possible pair, or 0. It is empty if `sparse` is used.
    dense: Vec<u32>,
    sparse: FxHashMap<usize, u32>,
}

impl<'a> Pairs<'a> {
    pub fn new(
        pomdp: &'a Pomdp,
        controller: &'a Controller,
        roots: impl IntoIterator<Item = (Memory, StateId)>,
        budget: &Budget,
    ) -> Result<Self> {
        let possible = (1 + controller.nodes.len()) * pomdp.rows.state_count();
        let dense = vec![0; if possible <= MOST_DENSE { possible } else { 0 }];
        let mut pairs = Pairs { pomdp, controller, list: Vec::new(), dense, sparse: FxHashMap::default() };
        roots.into_iter().for_each(|(node, state)| pairs.add((Some(node), state)));
        let mut done = 0;
        while done < pairs.list.len() {
            if done.is_multiple_of(64) {
                budget.check()?;
            }
            pairs.successors(done).for_each(|(_, _, next)| pairs.add(next));
            done += 1;
        }
        Ok(pairs)
    }

    /// The pairs that the start leads to, if a run begins in any of these nodes.
    pub fn from_start(
        pomdp: &'a Pomdp,
        controller: &'a Controller,
        nodes: impl Iterator<Item = Memory>,
        budget: &Budget,
    ) -> Result<Self> {
        Pairs::new(pomdp, controller, itertools::iproduct!(nodes, pomdp.start.iter().map(|&(state, _)| state)), budget)
    }

    #[inline]
    fn key(&self, (node, state): Pair) -> usize {
        node.map_or(0, |node| 1 + node.index()) * self.pomdp.rows.state_count() + state.index()
    }

    #[inline]
    fn add(&mut self, pair: Pair) {
        if self.pomdp.rows.is_terminal(pair.1) {
            return;
        }
        let key = self.key(pair);
        let number = if self.dense.is_empty() { self.sparse.entry(key).or_default() } else { &mut self.dense[key] };
        if *number == 0 {
            self.list.push(pair);
            *number = self.list.len() as u32;
        }
    }

    /// The position of a pair in `list`.
    #[inline]
    pub fn find(&self, pair: Pair) -> Option<usize> {
        let key = self.key(pair);
        let number = if self.dense.is_empty() { self.sparse.get(&key) } else { self.dense.get(key) };
        (*number? as usize).checked_sub(1)
    }

    /// The row that a pair takes. It has none if a run is stuck there, for want of a node or of an available action.
    #[inline]
    pub fn row(&self, position: usize) -> Option<RowId> {
        let (node, state) = self.list[position];
        self.pomdp.rows.find(state, self.controller.nodes[node?].action)
    }

    /// The outcomes of a pair's row, each with its probability and the pair that it leads to.
    #[inline]
    pub fn successors(&self, position: usize) -> impl Iterator<Item = (f64, Outcome, Pair)> + use<'a> {
        let (pomdp, controller, (node, state)) = (self.pomdp, self.controller, self.list[position]);
        node.map(|node| &controller.nodes[node]).into_iter().flat_map(move |node| {
            pomdp.outcomes(state, node.action).map(move |(probability, outcome)| {
                (probability, outcome, (node.after(pomdp.observation(outcome.label)), outcome.next))
            })
        })
    }
}
