//! The finest partition of the states such that, after the first step, every belief lies within one block.
//!
//! Two states share a block when one action and one observation can lead to both from one block, or from the start.
//! That is a congruence closure. A robot that sees its own position gets one block for each position.

use rustc_hash::FxHashMap;

use super::model::{ActionId, ObservationId, Pomdp, StateId};
use crate::base::graph::Csr;
use crate::base::id::Id;

/// For each action and observation, one of the states that they lead to.
type Signature = FxHashMap<(ActionId, ObservationId), u32>;

pub struct Blocks {
    of: Vec<u32>,
    members: Csr<StateId>,
}

impl Blocks {
    pub fn new(pomdp: &Pomdp) -> Blocks {
        let reachable = pomdp.reachable();
        let states = || pomdp.states.ids().filter(|state| reachable[state.index()]);
        let mut equal = Vec::new();
        let mut signatures = vec![Signature::default(); pomdp.states.len()];
        for state in states() {
            let signature = &mut signatures[state.index()];
            for action in pomdp.actions.ids() {
                let entries = pomdp.onward(state, action).map(|step| ((action, step.observation), step.next.0));
                absorb(signature, entries, &mut equal);
            }
        }
        let from_start = pomdp.start.iter().flat_map(|(state, _)| signatures[state.index()].clone());
        absorb(&mut Signature::default(), from_start, &mut equal);

        let mut parents: Vec<u32> = (0..pomdp.states.len() as u32).collect();
        while let Some(pair) = equal.pop() {
            let mut roots = pair.map(|state| root(&mut parents, state) as usize);
            roots.sort_by_key(|&root| signatures[root].len());
            if let [small, large] = roots
                && small != large
            {
                parents[small] = large as u32;
                let moved = std::mem::take(&mut signatures[small]);
                absorb(&mut signatures[large], moved, &mut equal);
            }
        }
        let of: Vec<u32> = (0..parents.len() as u32).map(|state| root(&mut parents, state)).collect();
        Blocks { members: Csr::group(of.len(), states().map(|state| (of[state.index()], state))), of }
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

fn root(parents: &mut [u32], mut state: u32) -> u32 {
    while parents[state as usize] != state {
        parents[state as usize] = parents[parents[state as usize] as usize];
        state = parents[state as usize];
    }
    state
}
