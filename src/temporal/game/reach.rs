//! A game in which only one player chooses: a Markov decision process.
//!
//! Its value is the greatest probability of reaching the nodes that are won almost surely. Each end component
//! among the other nodes becomes one unknown, whose options are its exits. No strategy can then circle for ever,
//! so the equations have one solution, and a strategy that follows them attains it.

use std::collections::VecDeque;

use super::equations::{Effort, Equations, Gamble, Solution};
use super::sure::Arena;
use super::{Game, Node, Owner, Solved, Strategy};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::IdVec;
use crate::plan::ends::end_components;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Won,
    Lost,
    Unknown(u32),
    /// A chance node that only choices lead to. It is written into their options.
    Lottery,
}

/// A move out of an unknown, from one of its nodes.
type Exit = (Node, Node);

impl Game {
    /// Solves the game for `player`, whose opponent has no choice. A `hint` is a strategy that may be nearly the best.
    pub(super) fn maximise(
        &self,
        player: Owner,
        hint: Option<&Strategy>,
        effort: Effort,
        budget: &Budget,
    ) -> Result<Solved> {
        let mut arena = Arena::new(self, budget);
        let won = arena.surely_won(player)?;
        let open = arena.heading_for(player, &won);
        if open.is_empty() {
            let (strategy, mut values) = (arena.into_strategy(), IdVec::filled(0.0, self.len()));
            won.into_iter().for_each(|node| values[node] = 1.0);
            return Ok(Solved { lower: values.clone(), upper: values, strategy, stopped: None });
        }
        let mut roles = IdVec::filled(Role::Lost, self.len());
        won.into_iter().for_each(|node| roles[node] = Role::Won);
        let members = self.unknowns(&open, &mut roles, player, &arena, budget)?;

        let (mut equations, mut exits) = (Equations::default(), Csr::default());
        for (unknown, members) in (0..).zip(members.iter()) {
            let own = self.exits(members, Role::Unknown(unknown), &roles);
            equations.push(own.iter().map(|&(_, to)| self.gamble(to, unknown, &roles)));
            exits.push(own);
        }
        let hinted = |hint: &Strategy| -> Vec<u32> {
            let option = |exits: &[Exit]| exits.iter().position(|&(node, to)| hint[node] == to).unwrap_or(0) as u32;
            exits.iter().map(option).collect()
        };
        let Solution { lower, upper, policy, stopped } = equations.solve(hint.map(hinted).as_deref(), effort, budget);
        let chosen = exits.iter().zip(policy).map(|(exits, option)| exits[option as usize]);
        let strategy = self.steer(player, chosen, &roles, arena);
        Ok(Solved { lower: self.spread(&lower, &roles), upper: self.spread(&upper, &roles), strategy, stopped })
    }

    /// The arena's strategy, changed so that all nodes of an end component head for its chosen exit.
    fn steer(
        &self,
        player: Owner,
        chosen: impl Iterator<Item = Exit>,
        roles: &IdVec<Node, Role>,
        mut arena: Arena,
    ) -> Strategy {
        let (mut steered, mut pending) = (IdVec::filled(false, self.len()), VecDeque::from_iter(chosen));
        while let Some((node, to)) = pending.pop_front() {
            if !std::mem::replace(&mut steered[node], true) {
                if self.owners[node] == player {
                    arena.strategy[node] = to;
                }
                let fellows = arena.sources(node).filter(|&source| roles[source] == roles[node]);
                pending.extend(fellows.map(|source| (source, node)));
            }
        }
        arena.into_strategy()
    }

    /// Gives each open node its role, and lists the nodes of each unknown. They are numbered in the order of `open`,
    /// from the goal outwards, which is a good order for sweeps.
    fn unknowns(
        &self,
        open: &[Node],
        roles: &mut IdVec<Node, Role>,
        player: Owner,
        arena: &Arena,
        budget: &Budget,
    ) -> Result<Csr<Node>> {
        let component = self.end_components(open, player, budget)?;
        let (mut unknown_of, mut count) = (vec![None; open.len()], 0..);
        for (&node, component) in open.iter().zip(component) {
            let mut fresh = || count.next().expect("the range has no end");
            let chance = |node| self.owners[node] == Owner::Chance;
            roles[node] = match component {
                Some(component) => Role::Unknown(*unknown_of[component as usize].get_or_insert_with(fresh)),
                None if chance(node) && !arena.sources(node).any(chance) => Role::Lottery,
                None => Role::Unknown(fresh()),
            };
        }
        let numbered = open.iter().filter_map(|&node| match roles[node] {
            Role::Unknown(unknown) => Some((unknown, node)),
            _ => None,
        });
        Ok(Csr::group(count.start as usize, numbered))
    }

    /// The maximal end component of each open node that has one.
    fn end_components(&self, open: &[Node], player: Owner, budget: &Budget) -> Result<Vec<Option<u32>>> {
        // One more node, with no moves, stands for all that are not open.
        let (mut position, mut moves) = (IdVec::filled(open.len() as u32, self.len()), Csr::default());
        open.iter().zip(0..).for_each(|(&node, at)| position[node] = at);
        open.iter().for_each(|&node| moves.push(self.moves(node).iter().map(|&to| position[to])));
        moves.push([]);
        end_components(&moves, |at| self.owners[open[at]] == player, budget)
    }

    /// The moves that leave an unknown. A chance node on its own has one exit: to itself, which draws its lottery.
    fn exits(&self, members: &[Node], role: Role, roles: &IdVec<Node, Role>) -> Vec<Exit> {
        match *members {
            [only] if self.owners[only] == Owner::Chance => vec![(only, only)],
            _ => {
                let moves = members.iter().flat_map(|&node| self.moves(node).iter().map(move |&to| (node, to)));
                moves.filter(|&(_, to)| roles[to] != role).collect()
            }
        }
    }

    fn gamble(&self, to: Node, unknown: u32, roles: &IdVec<Node, Role>) -> Gamble<f64> {
        let mut gamble = Gamble::default();
        let mut add = |(to, mass): (Node, f64)| match roles[to] {
            Role::Won => gamble.win += mass,
            Role::Lost => gamble.loss += mass,
            Role::Unknown(other) => gamble.rest.push((other, mass)),
            Role::Lottery => unreachable!("no chance node leads to a lottery"),
        };
        if roles[to] == Role::Lottery || roles[to] == Role::Unknown(unknown) {
            self.chances(to).for_each(add);
        } else {
            add((to, 1.0));
        }
        gamble.without(unknown)
    }

    /// The value of every node, from those of the unknowns.
    fn spread(&self, values: &[f64], roles: &IdVec<Node, Role>) -> IdVec<Node, f64> {
        let known = |node: Node| match roles[node] {
            Role::Unknown(unknown) => values[unknown as usize],
            role => f64::from(role == Role::Won),
        };
        let value = |node: Node| match roles[node] {
            Role::Lottery => self.chances(node).map(|(to, mass)| mass * known(to)).sum::<f64>().min(1.0),
            _ => known(node),
        };
        self.nodes().map(value).collect()
    }
}
