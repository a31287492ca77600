//! The tables that are built, and the pruning of those on which nothing depends.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::id::{Id, IdVec};
use crate::ground::process::FluentId;
use crate::ground::program::AtomId;
use crate::model::tables::{CausalNode, Flag, IntervalVariable, RewardTerm, VarId, Variable};

/// Up to so many nodes and shared choices, tables give rows faster than rules do.
const FEW_NODES: usize = 64;
const FEW_SHARED: usize = 4;

/// The tables of a step, as [`crate::model::Step`] describes them, with its followers among the nodes.
#[derive(Default)]
pub struct CausalNetwork {
    pub variables: IdVec<VarId, Variable>,
    pub intervals: Vec<IntervalVariable>,
    pub nodes: Vec<CausalNode>,
    pub next: IdVec<FluentId, VarId>,
    pub faults: Vec<(Option<FluentId>, Flag)>,
    pub rewards: Vec<RewardTerm>,
    pub terminal: Option<Flag>,
    pub watched: FxHashMap<AtomId, Flag>,
}

impl CausalNetwork {
    /// Whether a row could cost far more from these tables than from the rules. The tables apply every node and
    /// draw every shared choice, even if few matter in a state, as with one Boolean fluent for each place.
    ///
    /// A next value that is drawn whatever the state and the action are counts the other way: the rules are evaluated
    /// again for each of its outcomes.
    pub fn is_sprawling(&self) -> bool {
        let next: FxHashSet<VarId> = self.next.iter().copied().collect();
        let always_drawn = self.nodes.iter().filter(|node| node.inputs.is_empty() && node.is_random());
        let (drawn_next, shared): (Vec<_>, Vec<_>) =
            always_drawn.partition(|node| node.outputs.iter().any(|output| next.contains(output)));
        let repeats = drawn_next.iter().map(|node| node.rows[0].len()).fold(1, usize::saturating_mul);
        self.nodes.len() > FEW_NODES.saturating_mul(repeats)
            || shared.len() + self.intervals.iter().filter(|it| it.inputs.is_empty()).count() > FEW_SHARED
    }

    /// The variables that are read from outside the nodes.
    fn read_outside(&mut self) -> impl Iterator<Item = &mut VarId> {
        let flags = self.faults.iter_mut().map(|(_, it)| it).chain(&mut self.terminal).chain(self.watched.values_mut());
        let readings = flags.map(|it| &mut it.variable).chain(self.rewards.iter_mut().map(|it| &mut it.variable));
        self.next.iter_mut().chain(readings)
    }

    /// Drops the nodes and the intervals on which nothing depends, and their variables.
    pub(super) fn pruned(mut self, roots: usize) -> CausalNetwork {
        let mut is_used: IdVec<VarId, bool> = self.variables.ids().map(|it| it.index() < roots).collect();
        self.read_outside().for_each(|&mut variable| is_used[variable] = true);
        self.nodes.reverse();
        self.nodes.retain(|node| {
            let is_needed = node.can_fail() || node.outputs.iter().any(|&output| is_used[output]);
            node.inputs.iter().chain(&node.outputs).for_each(|&variable| is_used[variable] |= is_needed);
            is_needed
        });
        self.nodes.reverse();
        // The inputs of an interval are among those of the node that reads it.
        self.intervals.retain(|interval| is_used[interval.variable]);
        let mut variables = IdVec::default();
        let number = |(id, &variable)| if is_used[id] { variables.push(variable) } else { id };
        let numbers: IdVec<VarId, VarId> = self.variables.entries().map(number).collect();
        let renumber = |variable: &mut VarId| *variable = numbers[*variable];
        self.read_outside().for_each(renumber);
        self.nodes.iter_mut().flat_map(|node| node.inputs.iter_mut().chain(&mut node.outputs)).for_each(renumber);
        self.intervals.iter_mut().flat_map(|it| it.inputs.iter_mut().chain([&mut it.variable])).for_each(renumber);
        CausalNetwork { variables, ..self }
    }
}
