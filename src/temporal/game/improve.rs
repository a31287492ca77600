//! Strategy improvement (Chatterjee and Henzinger, 2006), for both players at once.
//!
//! The bounds do not rest on it: each is the value of one player's strategy against the other's best reply.

use super::{Game, Values, floor};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::plan::graph::{NodeId, Owner, Strategy, Subgame};
use crate::temporal::equations::{Effort, Scale};

/// How well strategies are evaluated while they are compared.
const PRECISION: f64 = 1e-9;
/// Values that differ by less, beyond their own error, are equal.
const TIE: f64 = 1e-13;

impl Game {
    pub(super) fn improve_strategies(&self, effort: Effort, budget: &Budget) -> Result<Values> {
        let (players, Effort { gap, scale, .. }) = ([Owner::Agent, Owner::Nature], effort);
        let hasty = Effort { gap: PRECISION.min(gap / 4.0), patient: false, ..effort };
        let have_met = |[agent, nature]: &[Values; 2]| {
            self.graph.nodes().all(|node| scale.gap(agent.lower[node], -nature.lower[node]) <= gap / 2.0)
        };
        let initial = self.initial_strategies(budget)?;
        let evaluate = |player| self.evaluate(player, &initial, hasty, budget);
        let (agent, nature) = rayon::join(|| evaluate(Owner::Agent), || evaluate(Owner::Nature));
        let (mut sides, mut improving) = ([agent?, nature?], [true; 2]);
        let mut stopped = sides.iter().find_map(|side| side.stopped.clone());
        for round in 1.. {
            if have_met(&sides) || stopped.is_some() || improving == [false; 2] {
                break;
            }
            budget.progress(|| format!("improving a strategy: round {round}"));
            let improve = |side: usize| match improving[side] {
                true => self.improve(players[side], &sides[side], hasty, budget),
                false => Ok(None),
            };
            for (side, better) in <[_; 2]>::from(rayon::join(|| improve(0), || improve(1))).into_iter().enumerate() {
                match better {
                    Ok(Some(better)) => sides[side] = better,
                    Ok(None) => improving[side] = false,
                    Err(limit) => stopped = Some(limit),
                }
            }
        }
        for (side, player) in players.into_iter().enumerate() {
            if stopped.is_none() && !have_met(&sides) && sides[side].gap(scale) > gap / 4.0 {
                match self.evaluate(player, &sides[side].strategy, Effort { gap: gap / 4.0, ..effort }, budget) {
                    Ok(proved) => (stopped, sides[side]) = (proved.stopped.clone(), proved),
                    Err(limit) => stopped = Some(limit),
                }
            }
        }
        let [agent, nature] = sides;
        Ok(Values { upper: nature.for_opponent().upper, stopped, ..agent })
    }

    /// A better strategy with its values, if there is one.
    fn improve(&self, player: Owner, now: &Values, effort: Effort, budget: &Budget) -> Result<Option<Values>> {
        let scale = effort.scale;
        let switches: [&dyn Fn() -> Result<Option<Strategy>>; 3] = [
            &|| Ok(self.switch_to_better(player, now, PRECISION, scale)),
            &|| self.switch_among_equals(player, now, scale, budget),
            // Gains as small as the values' own error may still add up along a long run.
            &|| Ok(self.switch_to_better(player, now, 0.0, scale)),
        ];
        for switch in switches {
            let Some(strategy) = switch()? else { continue };
            let mut next = self.evaluate(player, &strategy, effort, budget)?;
            next.stopped.take().map_or(Ok(()), Err)?;
            if self.graph.nodes().map(|node| scale.gain(now.upper[node], next.upper[node])).sum::<f64>() > TIE {
                return Ok(Some(next));
            }
        }
        Ok(None)
    }

    /// Moves to successors of greater value, if there are any.
    fn switch_to_better(&self, player: Owner, now: &Values, error: f64, scale: Scale) -> Option<Strategy> {
        let mut strategy = now.strategy.clone();
        for node in self.graph.nodes().filter(|&node| self.graph.owner(node) == player) {
            for &to in self.graph.moves(node).iter().filter(|&&to| now.exceeds(to, now.strategy[node], error, scale)) {
                if now.upper[to] > now.upper[strategy[node]] {
                    strategy[node] = to;
                }
            }
        }
        (strategy != now.strategy).then_some(strategy)
    }

    /// With no better move left, a player may still win almost surely by moves of equal value. The opponent then has to
    /// leave those, at a loss.
    fn switch_among_equals(
        &self,
        player: Owner,
        now: &Values,
        scale: Scale,
        budget: &Budget,
    ) -> Result<Option<Strategy>> {
        let level = self.restricted(|node, to| {
            let chosen = now.strategy[node];
            let (higher, lower) = if self.graph.owner(node) == player { (chosen, to) } else { (to, chosen) };
            !now.exceeds(higher, lower, PRECISION, scale)
        });
        let mut strategy = now.strategy.clone();
        let won = level.adopt_almost_sure(player, &mut strategy, budget)?;
        Ok(won.iter().any(|&node| now.upper[node] < floor(player) + 1.0).then_some(strategy))
    }

    /// Gives the player's almost-sure winning region, and changes the strategy to win there.
    pub(super) fn adopt_almost_sure(
        &self,
        player: Owner,
        strategy: &mut Strategy,
        budget: &Budget,
    ) -> Result<Vec<NodeId>> {
        let mut subgame = Subgame::new(&self.graph);
        let won = subgame.almost_sure(player, &self.priorities, budget)?;
        let own = won.iter().filter(|&&node| self.graph.owner(node) == player);
        own.for_each(|&node| strategy[node] = subgame.strategy[node]);
        Ok(won)
    }
}

impl Values {
    /// Compares the values against the best reply that was found, each of which may be off by `error` units.
    fn exceeds(&self, node: NodeId, other: NodeId, error: f64, scale: Scale) -> bool {
        let unit = scale.unit(self.upper[node]);
        self.lower[node].max(self.upper[node] - error * unit) > self.upper[other] + TIE * unit
    }
}

impl Scale {
    /// The rise from one value to another of the same sign. It is a difference of a function of each, so the gains
    /// round a cycle of strategies sum to 0, and improvement cannot go round one.
    fn gain(self, before: f64, after: f64) -> f64 {
        match self {
            Scale::Absolute => after - before,
            Scale::Relative => libm::log(self.unit(after) / self.unit(before)).abs().copysign(after - before),
        }
    }
}
