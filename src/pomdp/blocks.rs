//! The finest partition of the states such that, after the first step, every belief lies within one block.
//!
//! Two states share a block when one action and one observation can lead to both from one block, or from the start.
//! That is a congruence closure. A robot that sees its own position gets one block for each position.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::model::{ObservationId, Pomdp};
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::model::{ActionId, StateId};

/// For each action and observation, one of the states that they lead to.
type Signature = FxHashMap<(ActionId, ObservationId), u32>;

pub struct Blocks {
    of: Vec<u32>,
    members: Csr<StateId>,
}

impl Blocks {
    pub fn new(pomdp: &Pomdp) -> Blocks {
        let reachable = pomdp.reachable();
        let mut equal = Vec::new();
        let mut signatures = vec![Signature::default(); pomdp.rows.state_count()];
        for (state, action) in pomdp.state_actions().filter(|&(state, _)| reachable[state]) {
            let entries = pomdp.onward(state, action).map(|(_, it)| ((action, pomdp.observation(it.label)), it.next.0));
            absorb(&mut signatures[state.index()], entries, &mut equal);
        }
        let from_start = pomdp.start.iter().flat_map(|(state, _)| signatures[state.index()].clone());
        absorb(&mut Signature::default(), from_start, &mut equal);

        // The signature of a block is kept at its representative.
        let mut blocks = UnionFind::<u32>::new(signatures.len());
        while let Some([first, second]) = equal.pop() {
            let roots = [first, second].map(|state| blocks.find_mut(state) as usize);
            if blocks.union(first, second) {
                let mut merged = roots.map(|root| std::mem::take(&mut signatures[root]));
                merged.sort_by_key(Signature::len);
                let [small, mut large] = merged;
                absorb(&mut large, small, &mut equal);
                signatures[blocks.find_mut(first) as usize] = large;
            }
        }
        let of = blocks.into_labeling();
        let states = pomdp.rows.state_ids().filter(|&state| reachable[state]);
        Blocks { members: Csr::group(of.len(), states.map(|state| (of[state.index()], state))), of }
    }

    /// The block that holds all of these states, if one does.
    pub fn around(&self, states: &[StateId]) -> Option<&[StateId]> {
        let block = self.of[states.first()?.index()];
        states.iter().all(|state| self.of[state.index()] == block).then(|| &self.members[block as usize])
    }
}

/// Adds entries to a signature, and notes the states that must therefore share a block.
fn absorb(
    signature: &mut Signature,
    entries: impl IntoIterator<Item = ((ActionId, ObservationId), u32)>,
    equal: &mut Vec<[u32; 2]>,
) {
    for (key, state) in entries {
        let known = *signature.entry(key).or_insert(state);
        if known != state {
            equal.push([known, state]);
        }
    }
}
