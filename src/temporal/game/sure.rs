//! Where a player wins with probability 1. It is found from the graph alone, by Zielonka's recursion
//! with chance on the side of whoever is attracting (Hahn, Schewe, Turrini and Zhang, 2016).

use std::collections::VecDeque;

use super::{Game, Node, Owner, Strategy};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};

/// The mass 1, in the rough shares by which an attractor tells likely moves from unlikely ones.
const WHOLE: u8 = 128;

/// A move into a node.
#[derive(Clone, Copy)]
#[repr(Rust, packed)]
struct Source {
    from: u32,
    /// At least 1.
    share: u8,
}

/// The moves into each node. They are counted and then placed, with no list in between.
struct Sources {
    starts: Vec<u32>,
    moves: Vec<Source>,
}

impl Sources {
    fn of(game: &Game) -> Sources {
        let mut starts = vec![0; game.len() + 1];
        game.moves.iter().for_each(|to| starts[to.index()] += 1);
        (0..game.len()).for_each(|node| starts[node + 1] += starts[node]);
        let mut moves = vec![Source { from: 0, share: 0 }; game.moves.len()];
        for node in game.nodes().rev() {
            let mut place = |to: Node, share| {
                starts[to.index()] -= 1;
                moves[starts[to.index()] as usize] = Source { from: node.0, share };
            };
            if game.owners[node] == Owner::Chance {
                game.chances(node).for_each(|(to, mass)| place(to, ((mass * f64::from(WHOLE)) as u8).max(1)));
            } else {
                game.moves(node).iter().for_each(|&to| place(to, WHOLE));
            }
        }
        Sources { starts, moves }
    }

    #[inline]
    fn at(&self, node: Node) -> &[Source] {
        &self.moves[self.starts[node.index()] as usize..self.starts[node.index() + 1] as usize]
    }
}

/// A subgame, from which nodes are taken out and put back. It is one in which chance has all its moves.
pub(super) struct Arena<'a> {
    game: &'a Game,
    sources: Sources,
    inside: IdVec<Node, bool>,
    /// For a player's node, the move that was last seen to stay inside.
    escape: IdVec<Node, u32>,
    /// For a chance node, the share that has been attracted so far, and otherwise 0.
    drawn: IdVec<Node, u8>,
    pub strategy: Strategy,
    budget: &'a Budget,
}

impl<'a> Arena<'a> {
    pub fn new(game: &'a Game, budget: &'a Budget) -> Arena<'a> {
        Arena {
            game,
            sources: Sources::of(game),
            inside: IdVec::filled(true, game.len()),
            escape: IdVec::filled(0, game.len()),
            drawn: IdVec::filled(0, game.len()),
            strategy: game.first_moves(),
            budget,
        }
    }

    pub fn into_strategy(self) -> Strategy {
        self.strategy
    }

    pub fn sources(&self, node: Node) -> impl Iterator<Item = Node> {
        self.sources.at(node).iter().map(|source| Node(source.from))
    }

    /// The nodes from which the player wins almost surely. The strategy then does so.
    pub fn surely_won(&mut self, player: Owner) -> Result<Vec<Node>> {
        // Taking out the plain dead ends first saves a pass over the whole game.
        let (game, opponent) = (self.game, player.opponent());
        let stuck = |&node: &Node| matches!(game.moves(node), &[only] if only == node);
        let dead = game.nodes().filter(stuck).filter(|&node| Owner::favoured_by(game.priorities[node]) == opponent);
        let doomed = self.attract(opponent, dead.collect(), None);
        let mut rest = Vec::with_capacity(game.len() - doomed.len());
        rest.extend(game.nodes().filter(|&node| self.inside[node]));
        let won = self.solve(player, rest);
        self.restore(&doomed);
        won
    }

    /// The other nodes from which the player can reach `won`, nearest first. The strategy then heads there.
    pub fn heading_for(&mut self, player: Owner, won: &[Node]) -> Vec<Node> {
        won.iter().for_each(|&node| self.inside[node] = false);
        let ahead = self.game.nodes().filter(|&node| self.inside[node]).flat_map(|node| self.game.moves(node));
        let mut border: Vec<Node> = ahead.copied().filter(|&node| !self.inside[node]).collect();
        border.sort_unstable();
        border.dedup();
        let count = border.len();
        self.attract(player, border, Some(player)).split_off(count)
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
            let stay = self.game.moves(node).iter().find(|&&to| self.inside[to]);
            self.strategy[node] = *stay.expect("every node of a subgame has a move in it");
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
    fn attract(&mut self, player: Owner, targets: Vec<Node>, steered: Option<Owner>) -> Vec<Node> {
        let (mut taken, mut done, mut waiting) = (targets, 0, VecDeque::new());
        taken.iter().for_each(|&node| self.inside[node] = false);
        loop {
            while let Some(&node) = taken.get(done) {
                done += 1;
                for &Source { from, share } in self.sources.at(node) {
                    let source = Node(from);
                    if !self.inside[source] {
                        continue;
                    }
                    let owner = self.game.owners[source];
                    let attracted = match owner {
                        Owner::Chance => {
                            if self.drawn[source] == 0 && share <= WHOLE / 2 {
                                waiting.push_back(source);
                            }
                            self.drawn[source] += share;
                            self.drawn[source] > WHOLE / 2
                        }
                        _ => {
                            owner == player || !escapes(self.game.moves(source), &mut self.escape[source], &self.inside)
                        }
                    };
                    if attracted {
                        self.drawn[source] = 0;
                        self.inside[source] = false;
                        taken.push(source);
                        if Some(owner) == steered {
                            self.strategy[source] = node;
                        }
                    }
                }
            }
            let Some(node) = waiting.pop_front() else { return taken };
            self.drawn[node] = 0;
            if std::mem::replace(&mut self.inside[node], false) {
                taken.push(node);
            }
        }
    }

    fn restore(&mut self, nodes: &[Node]) {
        nodes.iter().for_each(|&node| self.inside[node] = true);
    }
}

/// Whether some move stays inside. The search goes on from the last one that did.
fn escapes(moves: &[Node], last: &mut u32, inside: &IdVec<Node, bool>) -> bool {
    let found = (*last as usize..moves.len()).chain(0..*last as usize).find(|&position| inside[moves[position]]);
    found.inspect(|&position| *last = position as u32).is_some()
}
