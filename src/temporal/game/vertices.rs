//! Games in which nature has interval nodes, by generating only the vertices that it needs (a single oracle method;
//! McMahan, Gordon and Blum, 2003).
//!
//! If nature may use only some vertices, the game is an ordinary one, and its value is an upper bound. The agent's best
//! strategy there is then evaluated against all vertices, which gives a lower bound and nature's best reply. The
//! vertices of that reply are added, until the bounds meet. If none is new, the reply was possible already, so they have.

use std::collections::BTreeMap;

use super::{Game, Values};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::plan::graph::{DistributionId, Graph, NodeId, Owner, Strategy};
use crate::temporal::equations::Effort;

/// For each interval node, some vertices as moves with their masses.
type Listed = BTreeMap<NodeId, Vec<Vec<(NodeId, f64)>>>;

impl Game {
    pub(super) fn generate_vertices(&self, effort: Effort, budget: &Budget) -> Result<Values> {
        let (graph, part) = (&self.graph, Effort { gap: effort.gap / 4.0, ..effort });
        let any = |&node: &NodeId| (node, vec![graph.vertex(node, &Vec::from_iter(0..graph.moves(node).len()))]);
        let (mut listed, mut latest): (Listed, _) = (graph.credal_sets.keys().map(any).collect(), None);
        loop {
            let values = match (self.bounds_with(&listed, part, budget), latest) {
                (Err(limit), Some(latest)) => return Ok(Values { stopped: Some(limit), ..latest }),
                (values, _) => values?,
            };
            let mut grew = false;
            for (node, order) in &values.vertices {
                let (vertex, known) = (graph.vertex(*node, order), listed.entry(*node).or_default());
                if !known.contains(&vertex) {
                    known.push(vertex);
                    grew = true;
                }
            }
            if !grew || values.stopped.is_some() || values.gap(effort.scale) <= effort.gap {
                return Ok(values);
            }
            latest = Some(values);
        }
    }

    fn bounds_with(&self, listed: &Listed, effort: Effort, budget: &Budget) -> Result<Values> {
        let relaxed = self.with_listed(listed).values(effort, budget)?;
        let own = |node| if self.graph.is_interval(node) { self.graph.moves(node)[0] } else { relaxed.strategy[node] };
        let strategy: Strategy = self.graph.nodes().map(own).collect();
        let ensured = self.evaluate(Owner::Agent, &strategy, effort, budget)?;
        let upper = self.graph.nodes().map(|node| relaxed.upper[node]).collect();
        Ok(Values { upper, stopped: relaxed.stopped.or(ensured.stopped), ..ensured })
    }

    /// The game in which each interval node chooses among new chance nodes, one for each listed vertex.
    fn with_listed(&self, listed: &Listed) -> Game {
        let mut graph = Graph::with_capacity(self.graph.len(), self.graph.move_count());
        graph.masses = self.graph.masses.clone();
        let mut fresh = (self.graph.len()..).map(NodeId::new);
        for node in self.graph.nodes() {
            let (owner, distribution) = (self.graph.owner(node), self.graph.distribution(node));
            match listed.get(&node) {
                Some(vertices) => graph.push(owner, distribution, fresh.by_ref().take(vertices.len())),
                None => graph.push(owner, distribution, self.graph.moves(node).iter().copied()),
            };
        }
        let mut priorities = IdVec::clone(&self.priorities);
        for (&node, vertex) in listed.iter().flat_map(|(node, vertices)| vertices.iter().map(move |one| (node, one))) {
            graph.push(Owner::Chance, DistributionId::new(graph.masses.len()), vertex.iter().map(|&(to, _)| to));
            graph.masses.push(vertex.iter().map(|&(_, mass)| mass));
            priorities.push(self.priorities[node]);
        }
        let mut rounding = self.rounding;
        rounding.underflow |= listed.values().flatten().flatten().any(|&(_, mass)| mass == f64::MIN_POSITIVE);
        Game { graph, priorities: priorities.into(), rounding }
    }
}
