//! Prediction for a precise process whose rows are too long to list. The distribution over all states
//! is a tensor, which takes in one node at a time and sums out each variable after its last reader.

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::model::explore::transition::Transition;
use crate::model::rounding::relative_error;
use crate::model::space::Action;
use crate::model::step::Step;
use crate::model::tables::{CausalNode, VarId};

/// A mass for each context of some variables.
struct Tensor {
    axes: Vec<VarId>,
    masses: Vec<f64>,
    /// The most roundings in a mass.
    roundings: usize,
}

/// The probability of each dense index after some actions, which are available in all the states that they meet.
/// The step and the start are precise and consistent. `terminal` flags the states where a run ends.
/// A possible state has a positive mass. The second result bounds the relative error of those that have not underflowed.
pub fn dense_distribution(
    step: &Step,
    start: &Transition,
    actions: &[Action],
    terminal: Option<&[bool]>,
    budget: &Budget,
) -> Result<(Vec<f64>, f64)> {
    let mut masses = vec![0.0; step.states.size() as usize];
    for (&next, mass) in start.next.iter().zip(&start.shape.masses) {
        masses[step.states.index(&start.states.get(next))] += mass;
    }
    let mut roundings = start.next.len();
    let nodes = step.cone(step.next.iter().copied(), false);
    // The position in `nodes` after which nothing reads each variable.
    let mut last_read = IdVec::filled(0, step.variables.len());
    for (position, (_, node)) in nodes.iter().enumerate() {
        node.inputs.iter().for_each(|&input| last_read[input] = position);
    }
    step.next.iter().for_each(|&next| last_read[next] = usize::MAX);
    let mut identity = CausalNode::singletons(Vec::new(), 1);
    identity.rows.push([(0, 1.0)]);
    for (number, action) in actions.iter().enumerate() {
        budget.progress(|| format!("step {} of {}", number + 1, actions.len()));
        let ended = terminal.into_iter().flatten().enumerate().filter(|(_, ends)| **ends);
        let resting: Vec<(usize, f64)> = ended.map(|(state, _)| (state, std::mem::take(&mut masses[state]))).collect();
        let mut tensor = Tensor { axes: step.states.variables.clone(), masses, roundings };
        for (position, (_, node)) in nodes.iter().enumerate() {
            let axes = node.outputs.iter().chain(&tensor.axes).copied().filter(|&axis| last_read[axis] > position);
            tensor = tensor.through(step, node, action, axes.collect(), budget)?;
        }
        tensor = tensor.through(step, &identity, action, step.next.to_vec(), budget)?;
        (masses, roundings) = (tensor.masses, tensor.roundings + 1);
        resting.into_iter().for_each(|(state, mass)| masses[state] += mass);
    }
    Ok((masses, start.rounding().mass + relative_error(roundings)))
}

impl Tensor {
    /// The joint distribution with a node's outputs, summed down to some axes.
    fn through(
        &self,
        step: &Step,
        node: &CausalNode,
        action: &[u32],
        axes: Vec<VarId>,
        budget: &Budget,
    ) -> Result<Tensor> {
        let size: f64 = axes.iter().map(|&axis| step.variables[axis].domain as f64).product();
        budget.reserve(8.0 * size, || format!("a distribution over {} variables", axes.len()))?;
        let stride = |among: &[VarId], axis: VarId| step.context(among, |other| u32::from(other == axis));
        // What each context of some of the old axes adds to the node's context, and to the new index.
        let offsets = |old: &[VarId]| {
            old.iter().fold(vec![(0, 0)], |offsets: Vec<(usize, usize)>, &axis| {
                let (strides, values) =
                    ((stride(&node.inputs, axis), stride(&axes, axis)), 0..step.variables[axis].domain);
                let extend =
                    |(context, index)| values.clone().map(move |it| (context + it * strides.0, index + it * strides.1));
                offsets.into_iter().flat_map(extend).collect()
            })
        };
        let first_action = step.actions.space.variables[0].index();
        let acted =
            |input: VarId| input.index().checked_sub(first_action).and_then(|at| action.get(at)).map_or(0, |&it| it);
        let fixed = step.context(&node.inputs, acted);
        let place = |set: &[u32]| {
            let tuple = set.first().map_or(&[][..], |&tuple| &node.tuples[tuple as usize]);
            node.outputs.iter().zip(tuple).map(|(&output, &value)| value as usize * stride(&axes, output)).sum()
        };
        let places: Vec<usize> = node.sets.iter().map(place).collect();
        let (outer, inner) = self.axes.split_at(self.axes.len() / 2);
        let (inner, mut masses) = (offsets(inner), vec![0.0; size as usize]);
        for (block, (context, index)) in self.masses.chunks_exact(inner.len()).zip(offsets(outer)) {
            budget.check()?;
            for (&mass, &(within, offset)) in block.iter().zip(&inner).filter(|(mass, _)| **mass > 0.0) {
                for &(set, chance) in &node.rows[fixed + context + within] {
                    masses[index + offset + places[set as usize]] += (mass * chance).max(f64::MIN_POSITIVE);
                }
            }
        }
        let summed = self.axes.iter().filter(|axis| !axes.contains(axis)).map(|&axis| step.variables[axis].domain);
        let terms = summed.product::<usize>() * node.rows.iter().map(<[_]>::len).max().unwrap_or(1);
        Ok(Tensor { axes, masses, roundings: self.roundings + terms + 1 })
    }
}
