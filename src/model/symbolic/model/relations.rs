//! The nodes of a step as relations, and the contexts in which they are at fault.

use super::{SymbolicModel, drawn_set, roots};
use crate::base::diagram::Bdd;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::model::step::NodeOrInterval;
use crate::model::symbolic::encoding::Relation;
use crate::model::tables::advance;
use crate::model::tables::{CausalNode, VarId};

impl SymbolicModel<'_> {
    /// The states and actions for which a diagram over `given` and some relations can all hold.
    pub(super) fn onto_roots(&mut self, diagram: Bdd, given: &[VarId], mut relations: Vec<Relation>) -> Result<Bdd> {
        relations.reverse();
        let roots = roots(self.step).len();
        let product = self.encoding.product(given, &relations, |variable| variable.index() < roots);
        self.encoding.apply(&product, diagram)
    }

    pub(super) fn find_faults(&mut self) -> Result<()> {
        let step = self.step;
        let failing = step.cone([], true);
        if !failing.is_empty() {
            let relations = self.relations(&failing, Self::outcomes);
            self.available = self.onto_roots(self.available, &[], relations)?;
            let actions = self.encoding.cube(step.actions.space.variables.iter().copied());
            let alive = self.encoding.store.exists(actions, self.available);
            self.stuck = self.without(self.everything, alive);
            // Some total choice is such that no picks give it a stable model.
            let picks: Vec<Relation> = failing.iter().rev().filter_map(|&(at, node)| self.picks(at, node)).collect();
            let is_drawn = |it: VarId| step.variables.get(it.index()).is_none_or(|variable| !variable.depends.guess);
            let product = self.encoding.product(&[], &picks, is_drawn);
            let consistent = self.encoding.apply(&product, Bdd::TRUE)?;
            let (lacking, draws) = (self.without(self.available, consistent), self.relations(&failing, Self::draws));
            self.inconsistent = self.onto_roots(lacking, &[], draws)?;
        }
        for (_, fault) in &step.faults {
            let faulty = self.flagged(fault, true)?;
            let faulty = self.and(faulty, self.available);
            self.faulty = self.or(self.faulty, faulty);
        }
        self.encoding.check()
    }

    /// A relation for each of some nodes, after one for each interval that it is the first to read.
    pub(super) fn relations(
        &mut self,
        nodes: &[(usize, &CausalNode)],
        of: fn(&mut Self, usize, &CausalNode) -> Relation,
    ) -> Vec<Relation> {
        let tables = self.step.tables(nodes.iter().copied());
        let relation = |table| match table {
            NodeOrInterval::Node(position, node) => of(self, position, node),
            NodeOrInterval::Interval(interval) => self.table(&interval.inputs, &[interval.variable], |context, add| {
                interval.sets[context].possible().for_each(|outcome| add(&[outcome]));
            }),
        };
        tables.into_iter().map(relation).collect()
    }

    /// The relation in which each context of the inputs has the tuples of outputs that `fill` adds for it.
    fn table(&mut self, inputs: &[VarId], outputs: &[VarId], fill: impl Fn(usize, &mut dyn FnMut(&[u32]))) -> Relation {
        let domains: Vec<usize> = inputs.iter().map(|&input| self.encoding.domains[input]).collect();
        let (mut given, mut values, mut tuples) = (vec![0; inputs.len()], Vec::new(), 0);
        for context in 0..domains.iter().product() {
            fill(context, &mut |tuple| {
                values.extend(given.iter().chain(tuple));
                tuples += 1;
            });
            advance(&mut given, &domains);
        }
        self.encoding.relation([inputs, outputs].concat(), &values, tuples)
    }

    /// The outputs that a node can have in a stable model.
    pub(super) fn outcomes(&mut self, _: usize, node: &CausalNode) -> Relation {
        self.table(&node.inputs, &node.outputs, |context, add| {
            let members = node.rows[context].iter().flat_map(|&(set, _)| &node.sets[set as usize]);
            members.for_each(|&tuple| add(&node.tuples[tuple as usize]));
        })
    }

    /// What a total choice settles at a node: its set, where that matters, and the outputs that need no pick.
    fn draws(&mut self, position: usize, node: &CausalNode) -> Relation {
        if position >= self.step.nodes.len() {
            return self.table(&node.inputs, &[], |_, add| add(&[]));
        }
        let outputs = if node.is_set_valued() { &[] } else { &node.outputs[..] };
        self.table(&node.inputs, &[&[drawn_set(self.step, position)], outputs].concat(), |context, add| {
            for &(set, _) in &node.rows[context] {
                let tuple = node.sets[set as usize].first().map(|&tuple| &node.tuples[tuple as usize]);
                let values = (0..outputs.len()).map(|output| tuple.map_or(0, |tuple| tuple[output]));
                add(&[set].into_iter().chain(values).collect::<smallvec::SmallVec<[u32; 4]>>());
            }
        })
    }

    /// What nature can pick at a node, given what was drawn. Nothing if it has no say there and cannot fail.
    fn picks(&mut self, position: usize, node: &CausalNode) -> Option<Relation> {
        if position >= self.step.nodes.len() {
            return Some(self.outcomes(position, node));
        }
        let outputs = if node.is_set_valued() { &node.outputs[..] } else { &[] };
        (node.is_set_valued() || node.can_fail()).then(|| {
            self.table(&[drawn_set(self.step, position)], outputs, |set, add| {
                node.sets[set].iter().for_each(|&tuple| add(&node.tuples[tuple as usize][..outputs.len()]));
            })
        })
    }
}
