//! A game in which only one player chooses: a Markov decision process.
//!
//! Its value is the greatest probability of reaching the nodes that are won almost surely. Each end component
//! among the other nodes becomes one unknown, whose options are its exits. No strategy can then circle for ever,
//! so the equations have one solution, and a strategy that follows them attains it.

use super::equations::{Effort, Equations, Gamble};
use super::sure::Arena;
use super::{Game, Move, Node, Owner, Solved};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::{Components, Lists};
use crate::base::id::IdVec;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Won,
    Lost,
    Unknown(u32),
    /// A chance node that only choices lead to. It is written into their options.
    Lottery,
}

impl Game {
    /// Solves the game for `player`, whose opponent has no choice.
    pub(super) fn maximise(&self, player: Owner, effort: Effort, budget: &Budget) -> Result<Solved> {
        let mut arena = Arena::new(self, budget);
        let won = arena.surely_won(player)?;
        let mut roles = IdVec::filled(Role::Lost, self.len());
        won.iter().for_each(|&node| roles[node] = Role::Won);
        let open = arena.heading_for(player, &won);
        if open.is_empty() {
            let values: IdVec<Node, f64> = roles.iter().map(|&role| f64::from(role == Role::Won)).collect();
            return Ok(Solved { lower: values.clone(), upper: values, strategy: arena.strategy, stopped: None });
        }
        let members = self.unknowns(&open, &mut roles, player, &arena, budget)?;

        let (mut equations, mut exits) = (Equations::default(), Lists::default());
        for (unknown, members) in members.iter().enumerate() {
            let own = self.exits(members, Role::Unknown(unknown as u32), &roles);
            equations.push(own.iter().map(|&(_, to)| self.gamble(to, unknown as u32, &roles)));
            exits.push(own);
        }
        let mut solution = equations.solve(effort, budget);
        let chosen = exits.iter().zip(&solution.policy).map(|(exits, &option)| exits[option as usize]);
        let mut strategy = std::mem::take(&mut arena.strategy);
        let mut steered = IdVec::filled(false, self.len());
        for (exit, to) in chosen {
            // Within an end component, everyone heads for the chosen exit.
            let mut pending = std::collections::VecDeque::from([(exit, to)]);
            while let Some((node, to)) = pending.pop_front() {
                if !std::mem::replace(&mut steered[node], true) {
                    strategy[node] = if self.owners[node] == player { to } else { strategy[node] };
                    pending.extend(
                        arena.sources(node).filter(|&source| roles[source] == roles[exit]).map(|source| (source, node)),
                    );
                }
            }
        }
        let [lower, upper] = [&solution.lower, &solution.upper].map(|bounds| self.spread(bounds, &roles));
        Ok(Solved { lower, upper, strategy, stopped: solution.stopped.take() })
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
    ) -> Result<Lists<Node>> {
        let component = self.end_components(open, player, arena, budget)?;
        let (mut unknown_of, mut count) = (vec![None; open.len()], 0..);
        for &node in open {
            let mut fresh = || count.next().expect("the range has no end");
            let chance = |node| self.owners[node] == Owner::Chance;
            roles[node] = match component[node] {
                Some(component) => Role::Unknown(*unknown_of[component as usize].get_or_insert_with(fresh)),
                None if chance(node) && !arena.sources(node).any(chance) => Role::Lottery,
                None => Role::Unknown(fresh()),
            };
        }
        let numbered = open.iter().filter_map(|&node| match roles[node] {
            Role::Unknown(unknown) => Some((unknown, node)),
            _ => None,
        });
        Ok(Lists::group(count.start as usize, numbered))
    }

    /// The maximal end component of each node that has one: a strongly connected set that the player can stay in.
    fn end_components(
        &self,
        open: &[Node],
        player: Owner,
        arena: &Arena,
        budget: &Budget,
    ) -> Result<IdVec<Node, Option<u32>>> {
        let (mut nodes, mut component) = (open.to_vec(), IdVec::filled(None, self.len()));
        let mut staying = IdVec::filled(0, self.len());
        loop {
            budget.check()?;
            nodes.iter().zip(0..).for_each(|(&node, position)| component[node] = Some(position));
            let mut graph = Lists::default();
            nodes.iter().for_each(|&node| graph.push(self.moves(node).iter().filter_map(|step| component[step.to])));
            nodes.iter().zip(Components::new(&graph).of).for_each(|(&node, own)| component[node] = Some(own));
            let can_stay = |node: Node, staying: usize| {
                if self.owners[node] == player { staying > 0 } else { staying == self.moves(node).len() }
            };
            for &node in &nodes {
                staying[node] = self.moves(node).iter().filter(|step| component[step.to] == component[node]).count();
            }
            let mut leaving: Vec<Node> = nodes.iter().copied().filter(|&node| !can_stay(node, staying[node])).collect();
            if leaving.is_empty() {
                return Ok(component);
            }
            while let Some(node) = leaving.pop() {
                let Some(own) = component[node].take() else { continue };
                for source in arena.sources(node).filter(|&source| component[source] == Some(own)) {
                    staying[source] -= 1;
                    leaving.extend((!can_stay(source, staying[source])).then_some(source));
                }
            }
            nodes.retain(|&node| component[node].is_some());
        }
    }

    /// The moves that leave an unknown. A chance node on its own has one exit: to itself, which draws its lottery.
    fn exits(&self, members: &[Node], role: Role, roles: &IdVec<Node, Role>) -> Vec<(Node, Node)> {
        match *members {
            [only] if self.owners[only] == Owner::Chance => vec![(only, only)],
            _ => {
                let moves = members.iter().flat_map(|&node| self.moves(node).iter().map(move |step| (node, step.to)));
                moves.filter(|&(_, to)| roles[to] != role).collect()
            }
        }
    }

    fn gamble(&self, to: Node, unknown: u32, roles: &IdVec<Node, Role>) -> Gamble<f64> {
        let (mut gamble, certain) = (Gamble::default(), [Move::to(to)]);
        let drawn = roles[to] == Role::Lottery || roles[to] == Role::Unknown(unknown);
        for step in if drawn { self.moves(to) } else { &certain } {
            match roles[step.to] {
                Role::Won => gamble.win += step.mass,
                Role::Lost => gamble.loss += step.mass,
                Role::Unknown(other) => gamble.rest.push((other, step.mass)),
                Role::Lottery => unreachable!("no chance node leads to a lottery"),
            }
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
            Role::Lottery => self.moves(node).iter().map(|step| step.mass * known(step.to)).sum::<f64>().min(1.0),
            _ => known(node),
        };
        self.nodes().map(value).collect()
    }
}
