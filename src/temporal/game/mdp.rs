//! A game in which only one player chooses: a Markov decision process.
//!
//! Its value is the best probability of reaching the player's almost-sure winning region. Each maximal end component
//! among the other nodes becomes one unknown, whose choices are its exits (de Alfaro, 1997). No strategy can then
//! circle for ever, so the equations have one solution, and a strategy that follows them attains it.
//!
//! If `a` and `b` can move to each other, and each to a coin of its own, `x = max(a, b)` would have many solutions.
//! As one unknown, they have the value of the better coin, and the strategy moves to the node that has that coin.

use std::collections::VecDeque;

use super::{Game, Values, floor};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::IdVec;
use crate::model::{SMALLEST_MASS, relative_error};
use crate::plan::graph::{Graph, NodeId, Owner, Strategy, Subgame};
use crate::temporal::equations::{Bounds, Choice, Effort, Equations, IntervalChoice, Target, UNDERFLOW};

/// If the model has underflowed, a mass below `SMALLEST_MASS` has no reliable digits, and the exact one is below this.
const UNRELIABLE: f64 = 2.0 * SMALLEST_MASS;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Won,
    Lost,
    Unknown(u32),
    /// A chance node that only choices lead to. It is written into those choices.
    Inlined,
}

/// A move out of an unknown, from one of its nodes.
type Exit = (NodeId, NodeId);

/// A game with its end components collapsed.
struct Quotient<'a> {
    game: &'a Game,
    graph: &'a Graph,
    player: Owner,
    roles: IdVec<NodeId, Role>,
    /// For each unknown. An interval node that is in no end component has one exit, to itself, and so has a chance node.
    exits: Csr<Exit>,
    /// A bound on the relative error of the expectation under one choice.
    rounding: f64,
}

impl Game {
    /// Solves the game for `player`, whose opponent has no choice. A `hint` is a strategy that may be nearly the best.
    pub(super) fn maximise(
        &self,
        player: Owner,
        hint: Option<&Strategy>,
        effort: Effort,
        budget: &Budget,
    ) -> Result<Values> {
        let mut subgame = Subgame::new(&self.graph);
        let won = subgame.almost_sure(player, &self.priorities, budget)?;
        let open = subgame.attractor(player, &won);
        if open.is_empty() {
            let (Subgame { strategy, vertices, .. }, mut values) =
                (subgame, IdVec::filled(floor(player), self.graph.len()));
            won.into_iter().for_each(|node| values[node] += 1.0);
            return Ok(Values { lower: values.clone(), upper: values, strategy, vertices, stopped: None });
        }
        let quotient = Quotient::new(self, player, (&won, &open), &subgame, budget)?;
        let Bounds { lower, upper, policy, stopped } = quotient.solve(hint, effort, budget);
        let (lower, upper) = (quotient.at_nodes(&lower, -1.0), quotient.at_nodes(&upper, 1.0));
        quotient.steer(&policy, &lower, &mut subgame);
        Ok(Values { lower, upper, strategy: subgame.strategy, vertices: subgame.vertices, stopped })
    }
}

impl<'a> Quotient<'a> {
    /// The unknowns are numbered in the order of `open`, from the goal outwards, which is a good order for sweeps.
    fn new(
        game: &'a Game,
        player: Owner,
        (won, open): (&[NodeId], &[NodeId]),
        subgame: &Subgame,
        budget: &Budget,
    ) -> Result<Quotient<'a>> {
        let (graph, mut roles) = (&game.graph, IdVec::filled(Role::Lost, game.graph.len()));
        won.iter().for_each(|&node| roles[node] = Role::Won);
        let draws = |node| graph.owner(node) == Owner::Chance || graph.is_interval(node);
        let (mut unknown_of, mut is_component) = (vec![None; open.len()], Vec::new());
        for (&node, component) in open.iter().zip(graph.end_components(player, open, budget)?) {
            let mut fresh = || {
                is_component.push(component.is_some());
                is_component.len() as u32 - 1
            };
            roles[node] = match component {
                Some(component) => Role::Unknown(*unknown_of[component as usize].get_or_insert_with(fresh)),
                None if graph.owner(node) == Owner::Chance && !subgame.predecessors(node).any(draws) => Role::Inlined,
                None => Role::Unknown(fresh()),
            };
        }
        let numbered = open.iter().filter_map(|&node| match roles[node] {
            Role::Unknown(unknown) => Some((unknown, node)),
            _ => None,
        });
        let mut exits = Csr::default();
        for (members, is_component) in Csr::group(is_component.len(), numbered).iter().zip(is_component) {
            // In an end component an interval node can leak mass to any one move, so it counts as a plain choice.
            let moves = members.iter().flat_map(|&node| graph.moves(node).iter().map(move |&to| (node, to)));
            match members[0] {
                only if !is_component && draws(only) => exits.push([(only, only)]),
                _ => exits.push(moves.filter(|&(node, to)| roles[to] != roles[node])),
            }
        }
        // A mass has the model's error, and is summed with others twice. The total that divides it is as far off.
        let longest = open.iter().filter(|&&node| draws(node)).map(|&node| graph.moves(node).len()).max().unwrap_or(0);
        let rounding = 2.0 * game.rounding.mass + relative_error(5 * longest + 24);
        Ok(Quotient { game, graph, player, roles, exits, rounding })
    }

    /// Masses that have underflowed count against the player for the lower bounds, and for it for the upper ones.
    fn solve(&self, hint: Option<&Strategy>, effort: Effort, budget: &Budget) -> Bounds {
        let hinted = |hint: &Strategy| -> Vec<u32> {
            let position = |exits: &[Exit]| exits.iter().position(|&(node, to)| hint[node] == to).unwrap_or(0) as u32;
            self.exits.iter().map(position).collect()
        };
        let hint = hint.map(hinted);
        let solve = |unreliable| self.equations(unreliable).solve(hint.as_deref(), effort, budget);
        let pessimistic = solve(Role::Lost);
        if !self.game.rounding.underflow {
            return pessimistic;
        }
        let Bounds { upper, stopped, .. } = solve(Role::Won);
        Bounds { upper, stopped: pessimistic.stopped.or(stopped), ..pessimistic }
    }

    fn equations(&self, unreliable: Role) -> Equations {
        let mut equations = Equations::new(floor(self.player), self.rounding);
        for (unknown, exits) in (0..).zip(self.exits.iter()) {
            match *exits {
                [(node, to)] if node == to && self.graph.is_interval(node) => {
                    let targets = self.graph.moves(node).iter().map(|&to| self.target(self.roles[to])).collect();
                    equations.push_interval(IntervalChoice { set: self.graph.credal_sets[&node].clone(), targets });
                }
                _ => equations.push(exits.iter().map(|&(_, to)| self.choice(to, unknown, unreliable))),
            }
        }
        equations
    }

    #[inline]
    fn target(&self, role: Role) -> Target {
        match role {
            Role::Won => Target::Known(floor(self.player) + 1.0),
            Role::Lost => Target::Known(floor(self.player)),
            Role::Unknown(unknown) => Target::Unknown(unknown),
            Role::Inlined => unreachable!("only choices lead to an inlined node"),
        }
    }

    fn choice(&self, to: NodeId, unknown: u32, unreliable: Role) -> Choice {
        let mut choice = Choice::default();
        let mut add = |(to, mass): (NodeId, f64)| {
            let is_reliable = mass >= SMALLEST_MASS || !self.game.rounding.underflow;
            let (role, mass) = if is_reliable { (self.roles[to], mass) } else { (unreliable, UNRELIABLE) };
            match self.target(role) {
                Target::Known(value) => choice.add_exit(mass, value),
                Target::Unknown(other) => choice.successors.push((other, mass)),
            }
        };
        if self.roles[to] == Role::Inlined || self.roles[to] == Role::Unknown(unknown) {
            self.graph.chances(to).for_each(add);
        } else {
            add((to, 1.0));
        }
        choice.without_loop(unknown)
    }

    /// Bounds at every node, from those of the unknowns. `side` is -1 for lower bounds and 1 for upper ones.
    fn at_nodes(&self, bounds: &[f64], side: f64) -> IdVec<NodeId, f64> {
        let known = |node: NodeId| match self.target(self.roles[node]) {
            Target::Known(value) => value,
            Target::Unknown(unknown) => bounds[unknown as usize],
        };
        let (floor, underflow) =
            (floor(self.player), if self.game.rounding.underflow { UNRELIABLE } else { UNDERFLOW });
        let drawn = |node| {
            let value: f64 = self.graph.chances(node).map(|(to, mass)| mass * known(to)).sum();
            let error = self.rounding * value.abs() + underflow * self.graph.moves(node).len() as f64;
            (value + side * error).clamp(floor, floor + 1.0)
        };
        self.roles
            .entries()
            .map(|(node, &role)| if role == Role::Inlined { drawn(node) } else { known(node) })
            .collect()
    }

    /// Changes the subgame's strategy so that all nodes of an unknown head for the exit that the policy picks.
    fn steer(&self, policy: &[u32], values: &IdVec<NodeId, f64>, subgame: &mut Subgame) {
        let chosen = self.exits.iter().zip(policy).map(|(exits, &position)| exits[position as usize]);
        let (mut is_steered, mut pending) = (IdVec::filled(false, self.graph.len()), VecDeque::from_iter(chosen));
        while let Some((node, to)) = pending.pop_front() {
            if std::mem::replace(&mut is_steered[node], true) {
                continue;
            }
            let is_member = |other: NodeId| self.roles[other] == self.roles[node];
            if self.graph.is_interval(node) {
                let (moves, mut order) = (self.graph.moves(node), self.graph.vertex_towards(node, to, is_member));
                if to == node {
                    order.sort_by(|&one, &other| values[moves[other]].total_cmp(&values[moves[one]]));
                }
                subgame.vertices.insert(node, order);
            } else if self.graph.owner(node) == self.player {
                subgame.strategy[node] = to;
            }
            pending.extend(subgame.predecessors(node).filter(|&from| is_member(from)).map(|from| (from, node)));
        }
    }
}
