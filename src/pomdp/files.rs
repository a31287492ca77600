//! The policy files of a partially observable process, and a controller in the names of its process.

use std::io::{self, Write};
use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cassandra::policy::{read_graph, read_vectors, write_graph, write_vectors};
use super::controller::{Controller, MachineState};
use super::evaluation::ObservationPolicy;
use super::model::{ObservationId, Pomdp};
use super::{Enforce, PomdpSolution};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::base::output::write_file;
use crate::base::source::{SourceId, Sources};
use crate::model::braces;
use crate::plan::objective::Accumulation;
use crate::policy::Memory;
use crate::policy::file::{self, Kind, PolicyFile};
use crate::policy::table::{Atoms, has_extension};

/// A node of a finite-state controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ControllerNode {
    /// The true action atoms.
    pub action: Atoms,
    /// Where each observation leads. One that cannot occur, or that only ends the run, is left out.
    pub next: Vec<ControllerEdge>,
}

/// An edge of a finite-state controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ControllerEdge {
    /// The observation atoms that hold.
    pub seen: Atoms,
    /// The position of the next node.
    pub node: usize,
}

/// The fields of a policy file of the kind `controller`. A run starts at the first node.
#[derive(Serialize, Deserialize)]
struct ControllerFile {
    discount: Option<f64>,
    horizon: Option<usize>,
    nodes: Vec<ControllerNode>,
}

/// Whether a source is one of pomdp-solve's policy files, by its extension.
pub fn is_pomdp_solve_policy(sources: &Sources, source: SourceId) -> bool {
    sources[source].path.as_ref().is_some_and(|path| has_extension(path, "pg") || has_extension(path, "alpha"))
}

/// The controller of a JSON file, and the discount and the horizon that it was made for.
pub fn read_json(
    file: &PolicyFile,
    pomdp: &Pomdp,
    sources: &Sources,
) -> Result<(ObservationPolicy, Option<f64>, Option<usize>)> {
    let ControllerFile { discount, horizon, nodes } = file.body(sources)?;
    Ok((ObservationPolicy::Controller(numbered(pomdp, &nodes)?), discount, horizon))
}

/// The policy of an `.alpha` or a `.pg` file.
pub fn read_pomdp_solve_policy(
    sources: &Sources,
    source: SourceId,
    pomdp: &Pomdp,
    accumulation: Accumulation,
    budget: &Budget,
) -> Result<ObservationPolicy> {
    if sources[source].path.as_ref().is_some_and(|path| has_extension(path, "alpha")) {
        if accumulation.is_total() {
            return Err(Error::usage("with a discount of 1, vectors need a --horizon: they may never end the run"));
        }
        return read_vectors(sources, source, pomdp).map(ObservationPolicy::Vectors);
    }
    let graph = read_graph(sources, source, pomdp)?;
    Ok(ObservationPolicy::Controller(graph.started_at(graph.best_start(pomdp, accumulation, budget)?)))
}

/// Refuses, before the work is done, a format that cannot hold the policy.
pub fn check_format(path: &Path, accumulation: Accumulation, enforce: Enforce) -> Result<()> {
    let fault = if has_extension(path, "csv") {
        "a controller is not a table of states"
    } else if accumulation.horizon().is_some() && (has_extension(path, "alpha") || has_extension(path, "pg")) {
        "its format cannot tell the steps of a horizon apart"
    } else if accumulation.is_total() && has_extension(path, "alpha") {
        "with a discount of 1, the action of the best vector may never end the run"
    } else if enforce != Enforce::Product && has_extension(path, "alpha") {
        "only --enforce product gives a policy that its vectors describe"
    } else {
        return Ok(());
    };
    Err(Error::usage(format!("cannot write {}: {fault}", path.display())).help("a .json file holds any controller"))
}

/// Writes a solution's policy in the format of the path's extension.
pub fn write(path: &Path, pomdp: &Pomdp, solution: &PomdpSolution, accumulation: Accumulation) -> Result<()> {
    if has_extension(path, "alpha") {
        write_file(path, |out| write_vectors(out, pomdp, solution, accumulation))
    } else if has_extension(path, "pg") {
        write_file(path, |out| write_graph(out, pomdp, &solution.controller))
    } else if has_extension(path, "dot") || has_extension(path, "gv") {
        write_file(path, |out| write_dot(out, &named(pomdp, &solution.controller)))
    } else {
        write_file(path, |out| write_json(out, pomdp, &solution.controller, accumulation))
    }
}

pub fn write_json(
    out: &mut dyn Write,
    pomdp: &Pomdp,
    controller: &Controller,
    accumulation: Accumulation,
) -> io::Result<()> {
    let (discount, horizon) = (Some(accumulation.discount()), accumulation.horizon());
    file::write(out, Kind::Controller, &ControllerFile { discount, horizon, nodes: named(pomdp, controller) })
}

pub fn named(pomdp: &Pomdp, controller: &Controller) -> Vec<ControllerNode> {
    let edge = |&(seen, next): &(ObservationId, Memory)| ControllerEdge {
        seen: pomdp.names.observations[seen].clone(),
        node: next.index(),
    };
    let node = |node: &MachineState| ControllerNode {
        action: pomdp.names.actions[node.action].clone(),
        next: node.next.iter().map(edge).collect(),
    };
    controller.nodes.iter().map(node).collect()
}

/// The inverse of [`named`]. It passes over the edges of observations that the process never gives.
fn numbered(pomdp: &Pomdp, nodes: &[ControllerNode]) -> Result<Controller> {
    fn ids<I: Id>(names: &IdVec<I, Atoms>) -> impl Fn(&Atoms) -> Option<I> {
        let ids: FxHashMap<&Atoms, I> = names.entries().map(|(id, atoms)| (atoms, id)).collect();
        move |atoms| ids.get(&atoms.iter().cloned().sorted().collect_vec()).copied()
    }
    let (action_of, observation_of) = (ids(&pomdp.names.actions), ids(&pomdp.names.observations));
    let node = |(position, ControllerNode { action, next }): (usize, &ControllerNode)| {
        let fault = |fault: String| Error::new(format!("node {position} of the controller {fault}"));
        if let Some(edge) = next.iter().find(|edge| edge.node >= nodes.len()) {
            return Err(fault(format!("leads to node {}, and the last is {}", edge.node, nodes.len() - 1)));
        }
        let edges = next.iter().filter_map(|edge| Some((observation_of(&edge.seen)?, Memory::new(edge.node))));
        let next = edges.sorted().collect_vec();
        if let Some(pair) = next.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(fault(format!(
                "has two edges for the observation {}",
                braces(&pomdp.names.observations[pair[0].0])
            )));
        }
        let unknown = || fault(format!("takes {}, which is not an action of this process", braces(action)));
        Ok(MachineState { action: action_of(action).ok_or_else(unknown)?, next })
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
fn write_dot(out: &mut dyn Write, nodes: &[ControllerNode]) -> io::Result<()> {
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
