//! A controller in the names of its process: as results list it, as JSON, and as a graph.

use std::io::{self, Write};

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::controller::{Controller, Node, NodeId};
use super::model::{ObservationId, Pomdp};
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::model::braces;
use crate::policy::table::Atoms;

/// A node of a finite-state controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControllerNode {
    /// The true action atoms.
    pub action: Atoms,
    /// Where each observation leads. One that cannot occur, or that only ends the run, is left out.
    pub next: Vec<ControllerEdge>,
}

/// An edge of a finite-state controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControllerEdge {
    /// The observation atoms that hold.
    pub seen: Atoms,
    /// The position of the next node.
    pub node: usize,
}

/// The fields of a policy file of the kind `controller`. A run starts at the first node.
#[derive(Serialize, Deserialize)]
pub struct Body {
    pub discount: Option<f64>,
    pub horizon: Option<usize>,
    pub nodes: Vec<ControllerNode>,
}

pub fn named(pomdp: &Pomdp, controller: &Controller) -> Vec<ControllerNode> {
    let edge = |&(seen, next): &(ObservationId, NodeId)| ControllerEdge {
        seen: pomdp.observations[seen].clone(),
        node: next.index(),
    };
    let node = |node: &Node| ControllerNode {
        action: pomdp.actions[node.action].clone(),
        next: node.next.iter().map(edge).collect(),
    };
    controller.nodes.iter().map(node).collect()
}

/// The inverse of [`named`]. It passes over the edges of observations that the process never gives.
pub fn numbered(pomdp: &Pomdp, nodes: &[ControllerNode]) -> Result<Controller> {
    fn ids<I: Id>(names: &IdVec<I, Atoms>) -> impl Fn(&Atoms) -> Option<I> {
        let ids: FxHashMap<&Atoms, I> = names.entries().map(|(id, atoms)| (atoms, id)).collect();
        move |atoms| ids.get(&atoms.iter().cloned().sorted().collect_vec()).copied()
    }
    let (action_of, observation_of) = (ids(&pomdp.actions), ids(&pomdp.observations));
    let node = |(position, ControllerNode { action, next }): (usize, &ControllerNode)| {
        let fault = |fault: String| Error::new(format!("node {position} of the controller {fault}"));
        if let Some(edge) = next.iter().find(|edge| edge.node >= nodes.len()) {
            return Err(fault(format!("leads to node {}, and the last is {}", edge.node, nodes.len() - 1)));
        }
        let edges = next.iter().filter_map(|edge| Some((observation_of(&edge.seen)?, NodeId::new(edge.node))));
        let next = edges.sorted().collect_vec();
        if let Some(pair) = next.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(fault(format!("has two edges for the observation {}", braces(&pomdp.observations[pair[0].0]))));
        }
        let unknown = || fault(format!("takes {}, which is not an action of this process", braces(action)));
        Ok(Node { action: action_of(action).ok_or_else(unknown)?, next })
    };
    if nodes.is_empty() && !pomdp.running(&pomdp.start).is_empty() {
        return Err(Error::new("the controller has no nodes"));
    }
    Ok(Controller { nodes: nodes.iter().enumerate().map(node).collect::<Result<_>>()? })
}

impl ControllerNode {
    /// Each next node with the observations that lead to it, or with none if they all do.
    pub(crate) fn routes(&self) -> Vec<(usize, Vec<String>)> {
        let several = !self.next.iter().map(|edge| edge.node).all_equal();
        let mut routes = IndexMap::<usize, Vec<String>>::new();
        for edge in &self.next {
            routes.entry(edge.node).or_default().extend(several.then(|| braces(&edge.seen)));
        }
        routes.into_iter().collect()
    }
}

/// Draws a controller in Graphviz's language.
pub fn write_dot(out: &mut dyn Write, nodes: &[ControllerNode]) -> io::Result<()> {
    let label = |lines: &[String]| lines.iter().map(|line| escaped(line)).join("\\n");
    writeln!(out, "digraph controller {{\n  node [shape=box, style=rounded];")?;
    for (position, node) in nodes.iter().enumerate() {
        let start = if position == 0 { ", peripheries=2" } else { "" };
        writeln!(
            out,
            "  {position} [label=\"{}\"{start}];",
            label(&[format!("{position}: {}", node.action.join(", "))])
        )?;
        for (next, seen) in node.routes() {
            writeln!(out, "  {position} -> {next} [label=\"{}\"];", label(&seen))?;
        }
    }
    writeln!(out, "}}")
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
