//! The nodes of a controller that a page lists.

use serde::Serialize;

use super::policy::listed;
use crate::pomdp::files::ControllerNode;

const MOST_NODES: usize = 200;

#[derive(Serialize)]
pub struct ControllerView {
    nodes: usize,
    listed: Vec<ListedNode>,
}

#[derive(Serialize)]
struct ListedNode {
    action: String,
    /// Each next node, and the observations that lead there, unless all do.
    routes: Vec<(usize, String)>,
}

impl ControllerView {
    pub fn new(nodes: &[ControllerNode]) -> ControllerView {
        let node = |node: &ControllerNode| ListedNode {
            action: listed(node.action.iter().map(|atom| &**atom)),
            routes: node.routes().into_iter().map(|(next, seen)| (next, seen.join(" or "))).collect(),
        };
        ControllerView { nodes: nodes.len(), listed: nodes.iter().take(MOST_NODES).map(node).collect() }
    }
}
