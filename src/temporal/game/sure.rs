//! Where a player wins with probability 1. It is found from the graph alone, by Zielonka's recursion
//! with chance on the side of whoever is attracting (Hahn, Schewe, Turrini and Zhang, 2016).

use std::collections::VecDeque;

use super::{Game, Node, Owner, Strategy};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Lists;
use crate::base::id::{Id, IdVec};

/// A subgame, from which nodes are taken out and put back. It is one in which chance has all its moves.
pub(super) struct Arena<'a> {
    game: &'a Game,
    /// The moves into each node, with their masses.
    sources: Lists<(Node, f32)>,
    inside: IdVec<Node, bool>,
    /// How many of each node's moves stay inside.
    degree: IdVec<Node, u32>,
    /// The mass that has been attracted so far, and otherwise 0.
    drawn: IdVec<Node, f32>,
    pub strategy: Strategy,
    budget: &'a Budget,
}

impl<'a> Arena<'a> {
    pub fn new(game: &'a Game, budget: &'a Budget) -> Arena<'a> {
        let moves = game.nodes().flat_map(|node| game.moves(node).iter().map(move |step| (node, step)));
        Arena {
            game,
            sources: Lists::group(game.len(), moves.map(|(node, step)| (step.to.0, (node, step.mass as f32)))),
            inside: IdVec::filled(true, game.len()),
            degree: game.moves.iter().map(|moves| moves.len() as u32).collect(),
            drawn: IdVec::filled(0.0, game.len()),
            strategy: game.first_moves(),
            budget,
        }
    }

    pub fn sources(&self, node: Node) -> impl Iterator<Item = Node> {
        self.sources[node.index()].iter().map(|&(source, _)| source)
    }

    /// The nodes from which the player wins almost surely. The strategy then does so.
    pub fn surely_won(&mut self, player: Owner) -> Result<Vec<Node>> {
        self.solve(player, self.game.nodes().collect())
    }

    /// Solves the subgame of `nodes`, which are those inside, and leaves them inside.
    fn solve(&mut self, player: Owner, mut nodes: Vec<Node>) -> Result<Vec<Node>> {
        let mut taken = Vec::new();
        while let Some(least) = nodes.iter().map(|&node| self.game.priorities[node]).min() {
            self.budget.check()?;
            let lost = if Owner::favoured_by(least) == player {
                self.lost_away_from(least, player, &nodes)?
            } else {
                self.lost_through(least, player, nodes.clone())?
            };
            if lost.is_empty() {
                break;
            }
            taken.extend(self.attract(player.opponent(), lost, None));
            nodes.retain(|&node| self.inside[node]);
        }
        self.restore(&taken);
        Ok(nodes)
    }

    /// With a least priority that is good, the player can lose only where it cannot head for it.
    fn lost_away_from(&mut self, least: u32, player: Owner, nodes: &[Node]) -> Result<Vec<Node>> {
        let good = self.with_priority(least, nodes);
        for &node in good.iter().filter(|&&node| self.game.owners[node] == player) {
            let stay = self.game.moves(node).iter().find(|step| self.inside[step.to]);
            self.strategy[node] = stay.expect("every node of a subgame has a move in it").to;
        }
        let heading = self.attract(player, good, Some(player));
        let mut rest = self.still_inside(nodes);
        let won = self.solve(player, rest.clone())?;
        self.restore(&heading);
        rest.retain(|node| won.binary_search(node).is_err());
        Ok(rest)
    }

    /// With a least priority that is bad, takes out each region that is won without it. The opponent wins the rest.
    fn lost_through(&mut self, least: u32, player: Owner, mut nodes: Vec<Node>) -> Result<Vec<Node>> {
        let mut taken = Vec::new();
        loop {
            let spoilt = self.attract(player.opponent(), self.with_priority(least, &nodes), None);
            let won = self.solve(player, self.still_inside(&nodes))?;
            self.restore(&spoilt);
            if won.is_empty() {
                self.restore(&taken);
                return Ok(nodes);
            }
            taken.extend(self.attract(player, won, Some(player)));
            nodes.retain(|&node| self.inside[node]);
        }
    }

    fn with_priority(&self, priority: u32, nodes: &[Node]) -> Vec<Node> {
        nodes.iter().copied().filter(|&node| self.game.priorities[node] == priority).collect()
    }

    fn still_inside(&self, nodes: &[Node]) -> Vec<Node> {
        nodes.iter().copied().filter(|&node| self.inside[node]).collect()
    }

    /// Takes out the nodes from which `player` reaches `targets` with positive probability, and gives them.
    /// The strategy of `steered` then does so. Chance nodes wait until most of their mass has been taken, or until
    /// nothing else moves: a strategy that rests on unlikely slips would win, but take for ever about it.
    pub fn attract(&mut self, player: Owner, targets: Vec<Node>, steered: Option<Owner>) -> Vec<Node> {
        let (mut taken, mut done, mut waiting) = (targets, 0, VecDeque::new());
        taken.iter().for_each(|&node| self.inside[node] = false);
        loop {
            while let Some(&node) = taken.get(done) {
                done += 1;
                for &(source, mass) in &self.sources[node.index()] {
                    self.degree[source] -= 1;
                    let owner = self.game.owners[source];
                    if !self.inside[source] {
                        continue;
                    }
                    if owner == Owner::Chance {
                        waiting.extend((self.drawn[source] == 0.0).then_some(source));
                        self.drawn[source] += mass;
                    }
                    if owner == player || self.degree[source] == 0 || self.drawn[source] > 0.5 {
                        self.inside[source] = false;
                        taken.push(source);
                        if Some(owner) == steered {
                            self.strategy[source] = node;
                        }
                    }
                }
            }
            let Some(node) = waiting.pop_front() else { return taken };
            self.drawn[node] = 0.0;
            if std::mem::replace(&mut self.inside[node], false) {
                taken.push(node);
            }
        }
    }

    fn restore(&mut self, nodes: &[Node]) {
        for &node in nodes {
            self.inside[node] = true;
            self.sources[node.index()].iter().for_each(|&(source, _)| self.degree[source] += 1);
        }
    }
}
