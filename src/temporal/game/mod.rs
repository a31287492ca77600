//! Stochastic parity games: the agent, nature and chance move a token for ever, and the agent wins if the least
//! priority that it meets infinitely often is even. Both players have optimal strategies that need no memory.
//!
//! A player's *value* is the probability that the agent wins, negated for nature, so that each player maximises.

mod build;
mod improve;
mod initial;
mod mdp;
#[cfg(test)]
mod tests;
mod vertices;

use std::sync::Arc;

pub use self::build::{Condition, Layout};
use super::equations::{Effort, Scale};
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::id::IdVec;
use crate::model::Rounding;
use crate::plan::graph::{Graph, NodeId, Owner, Priority, Strategy, Vertices};

/// A small probability at the start is solved again if its bounds are further apart than this part of it.
const FEW_DIGITS: f64 = 1e-4;
/// The work that this may take, for each move of the game and at the least.
const REFINEMENT_PASSES: usize = 1 << 12;
const LEAST_REFINEMENT: usize = 1 << 24;

#[derive(Clone, Debug)]
pub struct Game {
    pub graph: Graph,
    priorities: Arc<IdVec<NodeId, Priority>>,
    /// The error of the graph's masses.
    rounding: Rounding,
}

/// Bounds on one player's value at each node, and a strategy that ensures the lower ones.
#[derive(Clone)]
pub struct Values {
    lower: IdVec<NodeId, f64>,
    upper: IdVec<NodeId, f64>,
    pub strategy: Strategy,
    vertices: Vertices,
    /// The limit that kept the bounds from meeting, if one did.
    pub stopped: Option<Error>,
}

impl Values {
    pub fn at(&self, node: NodeId) -> Enclosure {
        Enclosure::new(self.lower[node], self.upper[node])
    }

    /// The widest that any two bounds are apart.
    fn gap(&self, scale: Scale) -> f64 {
        self.lower.iter().zip(self.upper.iter()).map(|(&lower, &upper)| scale.gap(lower, upper)).fold(0.0, f64::max)
    }

    fn for_opponent(self) -> Values {
        let negated = |bounds: IdVec<NodeId, f64>| bounds.into_iter().map(|bound| -bound).collect();
        Values { lower: negated(self.upper), upper: negated(self.lower), ..self }
    }
}

/// A player's value where it has surely lost. Where it has surely won, it has 1 more.
fn floor(player: Owner) -> f64 {
    if player == Owner::Agent { 0.0 } else { -1.0 }
}

impl Game {
    /// The agent's values, at most `epsilon` apart unless the result says what stopped them. A small value at `start`
    /// gets some digits too, if that takes little work.
    pub fn solve(&self, epsilon: f64, start: Option<NodeId>, work: Option<usize>, budget: &Budget) -> Result<Values> {
        let effort = Effort { gap: epsilon, scale: Scale::Absolute, patient: true, work };
        let mut values = self.values(effort, budget)?;
        let gap = values.gap(Scale::Absolute);
        if gap > epsilon {
            values.stopped.get_or_insert_with(|| self.too_wide(gap, work));
            return Ok(values);
        }
        values.stopped = None;
        let lacks_digits = |&start: &NodeId| Scale::Relative.gap(values.lower[start], values.upper[start]) > FEW_DIGITS;
        let Some(start) = start.filter(lacks_digits) else { return Ok(values) };
        let affordable = LEAST_REFINEMENT.max(self.graph.move_count() * REFINEMENT_PASSES);
        let work = Some(work.map_or(affordable, |work| work.min(affordable)));
        let relative = Effort { gap: epsilon.min(FEW_DIGITS), scale: Scale::Relative, patient: false, work };
        // A limit that is met here takes nothing from the first answer.
        Ok(match self.values(relative, budget) {
            Ok(fine) if fine.gap(Scale::Absolute) <= epsilon && fine.at(start).width() < values.at(start).width() => {
                Values { stopped: None, ..fine }
            }
            _ => values,
        })
    }

    fn values(&self, effort: Effort, budget: &Budget) -> Result<Values> {
        let half = Effort { gap: effort.gap / 2.0, ..effort };
        if !self.graph.has_choice(Owner::Nature) {
            self.maximise(Owner::Agent, None, half, budget)
        } else if !self.graph.has_choice(Owner::Agent) {
            self.maximise(Owner::Nature, None, half, budget).map(Values::for_opponent)
        } else if self.graph.credal_sets.is_empty() {
            self.improve_strategies(effort, budget)
        } else {
            self.generate_vertices(effort, budget)
        }
    }

    fn too_wide(&self, gap: f64, work: Option<usize>) -> Error {
        let cause = if work.is_some() { "a limit on work" } else { "rounding" };
        let error = Error::limit(format!("{cause} keeps the bounds on the probabilities {gap:.1e} apart"));
        if self.rounding.underflow {
            error.note("some step has a probability that is too small for a float")
        } else {
            error
        }
    }

    /// The game with only some of the players' moves, and at least one at each node.
    fn restricted(&self, keep: impl Fn(NodeId, NodeId) -> bool) -> Game {
        Game { graph: self.graph.restricted(keep), priorities: self.priorities.clone(), rounding: self.rounding }
    }

    /// The value of a player's strategy, and that strategy together with the best reply to it.
    fn evaluate(&self, player: Owner, strategy: &Strategy, effort: Effort, budget: &Budget) -> Result<Values> {
        let committed = self.restricted(|node, to| self.graph.owner(node) != player || strategy[node] == to);
        committed.maximise(player.opponent(), Some(strategy), effort, budget).map(Values::for_opponent)
    }
}
