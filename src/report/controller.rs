//! The nodes of a controller that a page lists.

use serde::Serialize;

use super::policy::listed;
use crate::pomdp::files::ControllerNode;

const MOST_NODES: usize = 200;

#[derive(Serialize)]
pub struct Machine {
    nodes: usize,
    listed: Vec<Node>,
}

#[derive(Serialize)]
struct Node {
    action: String,
    /// Each next node, and the observations that lead there, unless all do.
    routes: Vec<(usize, String)>,
}

impl Machine {
    pub fn new(nodes: &[ControllerNode]) -> Machine {
        let node = |node: &ControllerNode| Node {
            action: listed(node.action.iter().map(|atom| &**atom)),
            routes: node.routes().into_iter().map(|(next, seen)| (next, seen.join(" or "))).collect(),
        };
        Machine { nodes: nodes.len(), listed: nodes.iter().take(MOST_NODES).map(node).collect() }
    }
}
