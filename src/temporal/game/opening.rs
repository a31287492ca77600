//! Strategies for both players to start from. Each is the sure one where there is one, and elsewhere the best for the
//! probability of reaching the agent's sure wins. That is often the value itself, but nothing here is proved.
//!
//! Sweeps find that probability where runs are short. Where they are long, both players switch at once and the pair
//! is valued by elimination. That is Newton's method (Pollatschek and Avi-Itzhak, 1969), which need not converge.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::sure::Arena;
use super::{Game, Node, Owner, Strategy};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::model::Extreme;
use crate::plan::chain::{self, Equation};

/// The sweeps before each attempt at Newton's method, which may take as much work for one elimination.
const SWEEPS: [usize; 4] = [16, 32, 96, 256];
const MOST_NEWTON_STEPS: usize = 40;
/// Values have settled once a sweep changes none by this much.
const CALM: f64 = 1e-11;
/// A player switches only to gain this part of a value, and so never to a loop of equal value.
const GAIN: f64 = 1e-13;
/// The mass that each node loses, so that a loop that nobody leaves is worth 0.
const LEAK: f64 = 1e-250;

/// The probabilities of winning and of losing. The smaller one still has digits when the other rounds to 1.
type Odds = [f64; 2];

struct Opening<'a> {
    game: &'a Game,
    values: IdVec<Node, Odds>,
    strategy: Strategy,
    /// The nodes whose value is neither 0 nor 1 for sure, nearest to the sure wins first.
    open: Vec<Node>,
    budget: &'a Budget,
}

impl Game {
    pub(super) fn opening(&self, budget: &Budget) -> Result<Strategy> {
        let mut arena = Arena::new(self, budget);
        let won = arena.surely_won(Owner::Agent)?;
        let mut values = IdVec::filled([0.0, 1.0], self.len());
        won.iter().for_each(|&node| values[node] = [1.0, 0.0]);
        let open = arena.heading_for(Owner::Agent, &won);
        let mut opening = Opening { game: self, values, strategy: arena.into_strategy(), open, budget };
        for sweeps in SWEEPS {
            if opening.iterate(sweeps)? || opening.newton(sweeps * self.moves.len())? {
                break;
            }
        }
        self.adopt_sure_wins(Owner::Nature, &mut opening.strategy, budget)?;
        Ok(opening.strategy)
    }
}

impl Opening<'_> {
    /// Says whether the values have settled.
    fn iterate(&mut self, sweeps: usize) -> Result<bool> {
        let open = std::mem::take(&mut self.open);
        let mut change = f64::INFINITY;
        for _ in 0..sweeps {
            self.budget.check()?;
            change = self.sweep(&open);
            if change < CALM {
                break;
            }
        }
        self.open = open;
        Ok(change < CALM)
    }

    /// Says whether an elimination fits into `work`.
    fn newton(&mut self, work: usize) -> Result<bool> {
        let mut is_open = IdVec::filled(false, self.game.len());
        self.open.iter().for_each(|&node| is_open[node] = true);
        // The turns of a step are numbered in order, so this updates each after those that follow it.
        let backwards: Vec<Node> = self.game.nodes().rev().filter(|&node| is_open[node]).collect();
        let drawn = backwards.iter().filter(|&&node| self.game.owners[node] == Owner::Chance);
        let arrivals: IndexSet<Node, FxBuildHasher> =
            drawn.flat_map(|&node| self.game.moves(node)).copied().filter(|&to| is_open[to]).collect();
        for step in 0..MOST_NEWTON_STEPS {
            // The first elimination shows that they are affordable, and the others are much like it.
            if !self.evaluate(arrivals.clone(), &is_open, if step == 0 { work } else { 8 * work })? {
                return Ok(step > 0);
            }
            let before = self.strategy.clone();
            self.sweep(&backwards);
            if self.strategy == before {
                break;
            }
        }
        Ok(true)
    }

    /// Values the pair of strategies at some nodes and all that they lead to, unless that takes more than `work`.
    fn evaluate(
        &mut self,
        mut unknowns: IndexSet<Node, FxBuildHasher>,
        is_open: &IdVec<Node, bool>,
        mut work: usize,
    ) -> Result<bool> {
        let mut equations = Vec::new();
        while let Some(&node) = unknowns.get_index(equations.len()) {
            let mut equation = Equation { gains: [0.0, LEAK], exit: LEAK, rest: Vec::new() };
            let mut add = |(to, mass): (Node, f64)| {
                if is_open[to] {
                    equation.rest.push((unknowns.insert_full(to).0 as u32, mass));
                } else {
                    equation.gains = with_share(equation.gains, mass, self.values[to]);
                    equation.exit += mass;
                }
            };
            match self.game.owners[node] {
                Owner::Chance => self.game.chances(node).for_each(add),
                _ => add((self.strategy[node], 1.0)),
            }
            equations.push(equation);
        }
        let Some(values) = chain::solve(equations, &mut work, self.budget)? else { return Ok(false) };
        unknowns.into_iter().zip(values).for_each(|(node, value)| self.values[node] = value);
        Ok(true)
    }

    /// Updates the values and the choices of some nodes in turn, and gives the largest change of a value.
    fn sweep(&mut self, nodes: &[Node]) -> f64 {
        let (Opening { game, values, strategy, .. }, mut change) = (self, 0.0_f64);
        for &node in nodes {
            let value = match game.owners[node] {
                Owner::Chance => game.chances(node).fold([0.0; 2], |sum, (to, mass)| with_share(sum, mass, values[to])),
                owner => {
                    // Each player raises its own probability, or lowers the other's if that is the smaller.
                    let (current, moves) = (values[strategy[node]], game.moves(node));
                    let part = usize::from(current[1] < current[0]);
                    let side = if (owner == Owner::Agent) == (part == 0) { Extreme::Max } else { Extreme::Min };
                    let (best, value) = side.position(moves.iter().map(|&to| values[to][part]));
                    if (value - current[part]).abs() > GAIN * value {
                        strategy[node] = moves[best];
                    }
                    values[moves[best]]
                }
            };
            change = change.max((value[0] - std::mem::replace(&mut values[node], value)[0]).abs());
        }
        change
    }
}

#[inline]
fn with_share(sum: Odds, mass: f64, odds: Odds) -> Odds {
    [sum[0] + mass * odds[0], sum[1] + mass * odds[1]]
}
