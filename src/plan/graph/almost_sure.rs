//! Where a player wins a parity condition with probability 1: Zielonka's recursion, with chance on the side of whoever
//! is attracting (Hahn, Schewe, Turrini and Zhang, 2016).
//!
//! Say that from `a` the agent can stay, or go to `b`, where a coin leads back to `a` or to the sink `c`. If only `b` has
//! the priority 0 and the others have 1, then `c` is lost, and so is `b` as nature's attractor of it. That leaves `a`
//! with its loop of priority 1, so the agent's region is empty.

use super::{NodeId, Owner, Subgame};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;

/// The agent wins a run if the least priority that it meets infinitely often is even.
pub type Priority = u32;

fn favoured_by(priority: Priority) -> Owner {
    if priority.is_multiple_of(2) { Owner::Agent } else { Owner::Nature }
}

impl Subgame<'_> {
    /// The player's almost-sure winning region in the whole graph, in ascending order. The strategy then wins there.
    pub fn almost_sure(
        &mut self,
        player: Owner,
        priorities: &IdVec<NodeId, Priority>,
        budget: &Budget,
    ) -> Result<Vec<NodeId>> {
        // Removing the opponent's sinks first saves a pass over the whole graph.
        let (graph, opponent) = (self.graph, player.opponent());
        let sinks = graph.nodes().filter(|&node| graph.moves(node) == [node]);
        let lost = self.remove(opponent, sinks.filter(|&node| favoured_by(priorities[node]) == opponent).collect());
        let mut rest = Vec::with_capacity(graph.len() - lost.len());
        rest.extend(graph.nodes().filter(|&node| self.inside[node]));
        let won = Zielonka { subgame: self, player, priorities, budget }.won(rest);
        self.restore(&lost);
        won
    }
}

/// Each method takes the nodes that are inside the subgame, in ascending order, and leaves them inside.
struct Zielonka<'a, 'b> {
    subgame: &'a mut Subgame<'b>,
    player: Owner,
    priorities: &'a IdVec<NodeId, Priority>,
    budget: &'a Budget,
}

impl Zielonka<'_, '_> {
    fn won(&mut self, mut nodes: Vec<NodeId>) -> Result<Vec<NodeId>> {
        let mut removed = Vec::new();
        while let Some(least) = nodes.iter().map(|&node| self.priorities[node]).min() {
            self.budget.check()?;
            let lost = if favoured_by(least) == self.player {
                self.lost_despite(least, &nodes)?
            } else {
                self.lost_through(least, nodes.clone())?
            };
            if lost.is_empty() {
                break;
            }
            removed.extend(self.subgame.remove(self.player.opponent(), lost));
            nodes.retain(|&node| self.subgame.inside[node]);
        }
        self.subgame.restore(&removed);
        Ok(nodes)
    }

    /// If the least priority favours the player, it can lose only outside its attractor of that priority.
    fn lost_despite(&mut self, least: Priority, nodes: &[NodeId]) -> Result<Vec<NodeId>> {
        let (graph, player, good) = (self.subgame.graph, self.player, self.with_priority(least, nodes));
        for &node in good.iter().filter(|&&node| graph.owner(node) == player) {
            let stay = graph.moves(node).iter().find(|&&to| self.subgame.inside[to]);
            self.subgame.strategy[node] = *stay.expect("every node of a subgame has a move in it");
            self.subgame.pick_vertex(player, node);
        }
        let attractor = self.subgame.remove_and_steer(player, good);
        let mut rest = self.still_inside(nodes);
        let won = self.won(rest.clone())?;
        self.subgame.restore(&attractor);
        rest.retain(|node| won.binary_search(node).is_err());
        Ok(rest)
    }

    /// If it favours the opponent, removes each region that is won without meeting it. The rest is lost.
    fn lost_through(&mut self, least: Priority, mut nodes: Vec<NodeId>) -> Result<Vec<NodeId>> {
        let mut removed = Vec::new();
        loop {
            let attractor = self.subgame.remove(self.player.opponent(), self.with_priority(least, &nodes));
            let won = self.won(self.still_inside(&nodes))?;
            self.subgame.restore(&attractor);
            if won.is_empty() {
                self.subgame.restore(&removed);
                return Ok(nodes);
            }
            removed.extend(self.subgame.remove_and_steer(self.player, won));
            nodes.retain(|&node| self.subgame.inside[node]);
        }
    }

    fn with_priority(&self, priority: Priority, nodes: &[NodeId]) -> Vec<NodeId> {
        nodes.iter().copied().filter(|&node| self.priorities[node] == priority).collect()
    }

    fn still_inside(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        nodes.iter().copied().filter(|&node| self.subgame.inside[node]).collect()
    }
}
