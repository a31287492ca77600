//! The runs of a policy from the start, when they are few enough to draw.

use indexmap::IndexSet;
use serde::Serialize;

use super::policy::{Branch, NamedPolicy};
use crate::base::error::Result;
use crate::plan::mask::{NO_ACTION, stage};

const MOST_NODES: usize = 32;
const MOST_EDGES: usize = 160;

/// Nodes are numbered breadth first, and branches name them by these numbers.
#[derive(Serialize)]
pub struct RunGraph {
    start: Vec<Branch>,
    nodes: Vec<RunNode>,
}

#[derive(Serialize)]
struct RunNode {
    state: String,
    action: String,
    /// Under a policy that depends on time, a node is a state with so many steps left.
    steps_left: Option<usize>,
    /// The state's value, which is known for the first step.
    value: Option<String>,
    branches: Vec<Branch>,
}

impl RunGraph {
    pub fn new(policy: &NamedPolicy) -> Result<Option<RunGraph>> {
        let Some(start) = policy.start() else { return Ok(None) };
        let horizon =
            policy.table.horizon.filter(|_| !policy.table.stages.iter().all(|stage| *stage == policy.table.stages[0]));
        let mut found = IndexSet::new();
        let mut graph = RunGraph { start: renumber(start, horizon, &mut found), nodes: Vec::new() };
        let mut edges = 0;
        while let Some(&(state, steps_left)) = found.get_index(graph.nodes.len()) {
            let is_over = steps_left == Some(0);
            let action =
                if is_over { NO_ACTION } else { stage(policy.table.stages, steps_left.unwrap_or(usize::MAX))[state] };
            let branches = if action == NO_ACTION { Some(Vec::new()) } else { policy.successors(state, action)? };
            let Some(branches) = branches else { return Ok(None) };
            let branches = renumber(branches, steps_left.map(|steps| steps.saturating_sub(1)), &mut found);
            edges += branches.iter().map(|branch| branch.states.len()).sum::<usize>();
            if found.len() > MOST_NODES || edges > MOST_EDGES {
                return Ok(None);
            }
            let value = (steps_left == horizon).then(|| policy.value_text(state));
            let (state, action) = (policy.state_name(state), policy.action_name(action));
            graph.nodes.push(RunNode { state, action, steps_left, value, branches });
        }
        Ok(Some(graph))
    }
}

fn renumber(
    mut branches: Vec<Branch>,
    steps_left: Option<usize>,
    found: &mut IndexSet<(usize, Option<usize>)>,
) -> Vec<Branch> {
    branches.sort_by(|a, b| b.mass[1].total_cmp(&a.mass[1]).then_with(|| a.states.cmp(&b.states)));
    for state in branches.iter_mut().flat_map(|branch| &mut branch.states) {
        *state = found.insert_full((*state, steps_left)).0;
    }
    branches
}
