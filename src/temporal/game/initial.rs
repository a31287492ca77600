//! Strategies for both players to start from. Each wins almost surely where it can, and is elsewhere the best for the
//! probability of reaching the agent's almost-sure region. That is often the value itself, but nothing here is proved.
//!
//! Sweeps find that probability where runs are short. Where they are long, both players switch at once and the pair
//! is evaluated by elimination. That is Newton's method (Pollatschek and Avi-Itzhak, 1969), which need not converge.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Game;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::model::Extreme;
use crate::plan::chain::{self, Equation};
use crate::plan::graph::{Graph, NodeId, Owner, Strategy, Subgame};

/// The sweeps before each attempt at Newton's method, which may take as much work for one elimination.
const SWEEPS: [usize; 4] = [16, 32, 96, 256];
const MOST_NEWTON_STEPS: usize = 40;
/// Values have settled once a sweep changes none by this much.
const SETTLED: f64 = 1e-11;
/// A player switches only to gain this part of a value, and so never to a loop of equal value.
const GAIN: f64 = 1e-13;
/// The mass that each node loses, so that a loop that nobody leaves is worth 0.
const LEAK: f64 = 1e-250;

/// The probabilities of winning and of losing. The smaller one still has digits when the other rounds to 1.
type WinAndLoss = [f64; 2];

struct Estimate<'a> {
    graph: &'a Graph,
    values: IdVec<NodeId, WinAndLoss>,
    strategy: Strategy,
    /// The nodes whose value is neither 0 nor 1 for sure, nearest to the almost-sure region first.
    open: Vec<NodeId>,
    budget: &'a Budget,
}

impl Game {
    pub(super) fn initial_strategies(&self, budget: &Budget) -> Result<Strategy> {
        let (graph, mut subgame) = (&self.graph, Subgame::new(&self.graph));
        let won = subgame.almost_sure(Owner::Agent, &self.priorities, budget)?;
        let mut values = IdVec::filled([0.0, 1.0], graph.len());
        won.iter().for_each(|&node| values[node] = [1.0, 0.0]);
        let open = subgame.attractor(Owner::Agent, &won);
        let mut estimate = Estimate { graph, values, strategy: subgame.into_strategy(), open, budget };
        for sweeps in SWEEPS {
            if estimate.iterate(sweeps)? || estimate.newton(sweeps * graph.move_count())? {
                break;
            }
        }
        self.adopt_almost_sure(Owner::Nature, &mut estimate.strategy, budget)?;
        Ok(estimate.strategy)
    }
}

impl Estimate<'_> {
    /// Says whether the values have settled.
    fn iterate(&mut self, sweeps: usize) -> Result<bool> {
        let open = std::mem::take(&mut self.open);
        let mut change = f64::INFINITY;
        for _ in 0..sweeps {
            self.budget.check()?;
            change = self.sweep(&open);
            if change < SETTLED {
                break;
            }
        }
        self.open = open;
        Ok(change < SETTLED)
    }

    /// Says whether an elimination fits into `work`.
    fn newton(&mut self, work: usize) -> Result<bool> {
        let mut is_open = IdVec::filled(false, self.graph.len());
        self.open.iter().for_each(|&node| is_open[node] = true);
        // The turns of a step are numbered in order, so this updates each after those that follow it.
        let backwards: Vec<NodeId> = self.graph.nodes().rev().filter(|&node| is_open[node]).collect();
        let drawn = backwards.iter().filter(|&&node| self.graph.owner(node) == Owner::Chance);
        let arrivals: IndexSet<NodeId, FxBuildHasher> =
            drawn.flat_map(|&node| self.graph.moves(node)).copied().filter(|&to| is_open[to]).collect();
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

    /// Evaluates the pair of strategies at some nodes and all that they lead to, unless that takes more than `work`.
    fn evaluate(
        &mut self,
        mut unknowns: IndexSet<NodeId, FxBuildHasher>,
        is_open: &IdVec<NodeId, bool>,
        mut work: usize,
    ) -> Result<bool> {
        let mut equations = Vec::new();
        while let Some(&node) = unknowns.get_index(equations.len()) {
            let mut equation = Equation { gains: [0.0, LEAK], exit: LEAK, rest: Vec::new() };
            let mut add = |(to, mass): (NodeId, f64)| {
                if is_open[to] {
                    equation.rest.push((unknowns.insert_full(to).0 as u32, mass));
                } else {
                    equation.gains = add_weighted(equation.gains, mass, self.values[to]);
                    equation.exit += mass;
                }
            };
            match self.graph.owner(node) {
                Owner::Chance => self.graph.chances(node).for_each(add),
                _ => add((self.strategy[node], 1.0)),
            }
            equations.push(equation);
        }
        let Some(values) = chain::solve(equations, &mut work, self.budget)? else { return Ok(false) };
        unknowns.into_iter().zip(values).for_each(|(node, value)| self.values[node] = value);
        Ok(true)
    }

    /// Updates the values and the choices of some nodes in turn, and gives the largest change of a value.
    fn sweep(&mut self, nodes: &[NodeId]) -> f64 {
        let (Estimate { graph, values, strategy, .. }, mut change) = (self, 0.0_f64);
        for &node in nodes {
            let value = match graph.owner(node) {
                Owner::Chance => {
                    graph.chances(node).fold([0.0; 2], |sum, (to, mass)| add_weighted(sum, mass, values[to]))
                }
                owner => {
                    // Each player raises its own probability, or lowers the other's if that is the smaller.
                    let (current, moves) = (values[strategy[node]], graph.moves(node));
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
fn add_weighted(sum: WinAndLoss, mass: f64, term: WinAndLoss) -> WinAndLoss {
    [sum[0] + mass * term[0], sum[1] + mass * term[1]]
}
