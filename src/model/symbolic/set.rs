//! A set of states as a diagram that branches on whole fluents, for counting, listing and wording.

use num_bigint::BigUint;
use rustc_hash::{FxHashMap, FxHashSet};

use super::encoding::Encoding;
use crate::base::diagram::Bdd;
use crate::base::distinct::Distinct;
use crate::base::id::Id;
use crate::model::space::State;
use crate::model::tables::VarId;

pub const NONE: u32 = 0;
pub const ALL: u32 = 1;

pub struct StateSet {
    /// The fluent that is tested at each depth, and its number of values.
    pub(super) order: Vec<(usize, usize)>,
    /// A node is its depth, then a child for each value. No node has all its children equal.
    nodes: Distinct<u32>,
    pub(super) root: u32,
}

impl StateSet {
    pub(super) fn new(encoding: &Encoding, variables: &[VarId], states: Bdd) -> StateSet {
        let mut variables = variables.to_vec();
        variables.sort_by_key(|&variable| (encoding.levels[variable].start, encoding.levels[variable].end));
        let order: Vec<_> = variables.iter().map(|&variable| (variable.index(), encoding.domains[variable])).collect();
        let mut nodes = Distinct::default();
        [NONE, ALL].into_iter().for_each(|constant| _ = nodes.number(&[order.len() as u32, constant]));
        let mut set = StateSet { order, nodes, root: NONE };
        set.root = set.import(encoding, &variables, states, &mut FxHashMap::default());
        set
    }

    fn import(&mut self, encoding: &Encoding, variables: &[VarId], f: Bdd, known: &mut FxHashMap<Bdd, u32>) -> u32 {
        if let Some(node) = known.get(&f).copied().or(f.is_constant().then_some(f.0)) {
            return node;
        }
        let depth =
            variables.partition_point(|&variable| encoding.levels[variable].end <= encoding.store.node(f).level);
        let values = 0..self.order[depth].1 as u32;
        let child = |value| self.import(encoding, variables, encoding.descend(f, variables[depth], value), known);
        let children: Vec<u32> = values.map(child).collect();
        let node = self.node(depth, &children);
        known.insert(f, node);
        node
    }

    pub(super) fn node(&mut self, depth: usize, children: &[u32]) -> u32 {
        if children.iter().all(|&child| child == children[0]) {
            return children[0];
        }
        self.nodes.number(&[&[depth as u32], children].concat())
    }

    pub(super) fn depth(&self, node: u32) -> usize {
        self.nodes.lists[node as usize][0] as usize
    }

    pub(super) fn children(&self, node: u32) -> &[u32] {
        &self.nodes.lists[node as usize][1..]
    }

    /// What remains of a node once the fluent at its depth, or above it, has a value.
    pub(super) fn child(&self, node: u32, depth: usize, value: usize) -> u32 {
        if self.depth(node) == depth { self.children(node)[value] } else { node }
    }

    pub fn count(&self) -> BigUint {
        // Each node is counted over all the fluents, and a child comes before its parents.
        let mut counts = vec![BigUint::ZERO, self.order.iter().map(|&(_, values)| BigUint::from(values)).product()];
        for node in 2..=self.root {
            let children = self.children(node);
            counts.push(children.iter().map(|&child| &counts[child as usize]).sum::<BigUint>() / children.len());
        }
        counts.swap_remove(self.root as usize)
    }

    pub fn members(&self) -> Vec<State> {
        let mut members = Vec::new();
        self.visit(self.root, 0, &mut vec![0; self.order.len()], &mut members);
        members
    }

    fn visit(&self, node: u32, depth: usize, state: &mut State, members: &mut Vec<State>) {
        match self.order.get(depth) {
            _ if node == NONE => {}
            None => members.push(state.clone()),
            Some(&(fluent, values)) => (0..values).for_each(|value| {
                state[fluent] = value as u32;
                self.visit(self.child(node, depth, value), depth + 1, state, members);
            }),
        }
    }

    /// Whether some member gives the last variables these values.
    pub fn allows(&self, last: &[u32]) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![self.root]);
        while let Some(node) = pending.pop() {
            let Some(&(variable, _)) = self.order.get(self.depth(node)).filter(|_| seen.insert(node)) else {
                if node == ALL {
                    return true;
                }
                continue;
            };
            match (variable + last.len()).checked_sub(self.order.len()) {
                Some(position) => pending.push(self.children(node)[last[position] as usize]),
                None => pending.extend(self.children(node)),
            }
        }
        false
    }

    /// A flag for each dense index of the first variables, once the last ones have some values.
    pub fn flags(&self, last: &[u32]) -> Vec<bool> {
        let mut by_variable = self.order.clone();
        by_variable.sort_unstable();
        let (mut strides, mut size) = (vec![0; by_variable.len() - last.len()], 1);
        for &(variable, values) in by_variable[..strides.len()].iter().rev() {
            (strides[variable], size) = (size, size * values);
        }
        let mut flags = vec![self.root == ALL; size];
        if self.root != ALL {
            self.flag(self.root, 0, 0, (&strides, last), &mut flags);
        }
        flags
    }

    fn flag(&self, node: u32, depth: usize, index: usize, (strides, last): (&[usize], &[u32]), flags: &mut [bool]) {
        let mut descend =
            |value, index| self.flag(self.child(node, depth, value), depth + 1, index, (strides, last), flags);
        match self.order.get(depth) {
            _ if node == NONE => {}
            None => flags[index] = true,
            Some(&(variable, _)) if variable >= strides.len() => {
                descend(last[variable - strides.len()] as usize, index)
            }
            Some(&(variable, values)) => {
                (0..values).for_each(|value| descend(value, index + value * strides[variable]))
            }
        }
    }
}
