//! Strategy improvement (Chatterjee and Henzinger, 2006), for both players at once.
//!
//! The bounds do not rest on it: each is the value of one player's strategy against the other's best reply.

use super::equations::Effort;
use super::sure::Arena;
use super::{Game, Node, Owner, Solved, Strategy};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::IdVec;

/// How well strategies are valued while they are compared.
const PRECISION: f64 = 1e-9;
/// Values that differ by less, beyond their own error, are equal.
const TIE: f64 = 1e-13;

impl Game {
    /// The agent's probabilities of winning, at most `epsilon` apart unless the result says what stopped them.
    pub fn solve(&self, epsilon: f64, budget: &Budget) -> Result<Solved> {
        let effort = Effort { precision: epsilon / 2.0, patient: true };
        let mut solved = if !self.has_choice(Owner::Nature) {
            self.maximise(Owner::Agent, None, effort, budget)?
        } else if !self.has_choice(Owner::Agent) {
            self.maximise(Owner::Nature, None, effort, budget)?.for_opponent()
        } else {
            self.solve_for_both(epsilon, budget)?
        };
        let gap = solved.gap();
        let too_fine = || Error::limit(format!("rounding keeps the bounds on the probabilities {gap:.1e} apart"));
        solved.stopped = (gap > epsilon).then(|| solved.stopped.take().unwrap_or_else(too_fine));
        Ok(solved)
    }

    fn solve_for_both(&self, epsilon: f64, budget: &Budget) -> Result<Solved> {
        let players = [Owner::Agent, Owner::Nature];
        let hasty = Effort { precision: PRECISION.min(epsilon / 4.0), patient: false };
        let met = |sides: &[Solved; 2]| {
            self.nodes().all(|node| 1.0 - sides[1].lower[node] - sides[0].lower[node] <= epsilon / 2.0)
        };
        let opening = self.opening(budget)?;
        let value = |player| self.value(player, &opening, hasty, budget);
        let (agent, nature) = rayon::join(|| value(Owner::Agent), || value(Owner::Nature));
        let (mut sides, mut improving) = ([agent?, nature?], [true; 2]);
        let mut stopped = sides.iter().find_map(|side| side.stopped.clone());
        for round in 1.. {
            if met(&sides) || stopped.is_some() || improving == [false; 2] {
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
            if stopped.is_none() && !met(&sides) && sides[side].gap() > epsilon / 4.0 {
                let patient = Effort { precision: epsilon / 4.0, patient: true };
                match self.value(player, &sides[side].strategy, patient, budget) {
                    Ok(proved) => (stopped, sides[side]) = (proved.stopped.clone(), proved),
                    Err(limit) => stopped = Some(limit),
                }
            }
        }
        let [agent, nature] = sides;
        let upper = self.nodes().map(|node| (1.0 - nature.lower[node]).max(agent.lower[node])).collect();
        Ok(Solved { upper, stopped, ..agent })
    }

    /// The value of a player's strategy, and that strategy with the best reply to it.
    fn value(&self, player: Owner, strategy: &Strategy, effort: Effort, budget: &Budget) -> Result<Solved> {
        Ok(self.following(player, strategy).maximise(player.opponent(), Some(strategy), effort, budget)?.for_opponent())
    }

    /// A better strategy, valued, if there is one.
    fn improve(&self, player: Owner, now: &Solved, effort: Effort, budget: &Budget) -> Result<Option<Solved>> {
        let switches: [&dyn Fn() -> Result<Option<Strategy>>; 3] = [
            &|| Ok(self.switch_profitably(player, now, PRECISION)),
            &|| self.switch_among_equals(player, now, budget),
            // Gains as small as the values' own error may still add up along a long run.
            &|| Ok(self.switch_profitably(player, now, 0.0)),
        ];
        for switch in switches {
            let Some(strategy) = switch()? else { continue };
            let mut next = self.value(player, &strategy, effort, budget)?;
            next.stopped.take().map_or(Ok(()), Err)?;
            if self.nodes().map(|node| next.upper[node] - now.upper[node]).sum::<f64>() > TIE {
                return Ok(Some(next));
            }
        }
        Ok(None)
    }

    /// Moves to successors that are worth more, if there are any.
    fn switch_profitably(&self, player: Owner, now: &Solved, doubt: f64) -> Option<Strategy> {
        let mut strategy = now.strategy.clone();
        for node in self.nodes().filter(|&node| self.owners[node] == player) {
            for &to in self.moves(node).iter().filter(|&&to| now.exceeds(to, now.strategy[node], doubt)) {
                if now.upper[to] > now.upper[strategy[node]] {
                    strategy[node] = to;
                }
            }
        }
        (strategy != now.strategy).then_some(strategy)
    }

    /// With no profitable move left, a player may still win for ever by moves of equal value: the opponent then has to
    /// leave them, at a loss.
    fn switch_among_equals(&self, player: Owner, now: &Solved, budget: &Budget) -> Result<Option<Strategy>> {
        let level = self.keeping(|node, to| {
            let (own, chosen) = (self.owners[node] == player, now.strategy[node]);
            if own { !now.exceeds(chosen, to, PRECISION) } else { !now.exceeds(to, chosen, PRECISION) }
        });
        let mut strategy = now.strategy.clone();
        let won = level.adopt_sure_wins(player, &mut strategy, budget)?;
        Ok(won.iter().any(|&node| now.upper[node] < 1.0).then_some(strategy))
    }

    pub(super) fn adopt_sure_wins(&self, player: Owner, strategy: &mut Strategy, budget: &Budget) -> Result<Vec<Node>> {
        let mut arena = Arena::new(self, budget);
        let won = arena.surely_won(player)?;
        let own = won.iter().filter(|&&node| self.owners[node] == player);
        own.for_each(|&node| strategy[node] = arena.strategy[node]);
        Ok(won)
    }
}

impl Solved {
    fn for_opponent(self) -> Solved {
        let opposite = |bounds: IdVec<Node, f64>| bounds.into_iter().map(|bound| 1.0 - bound).collect();
        Solved { lower: opposite(self.upper), upper: opposite(self.lower), ..self }
    }

    /// Compares the values against the best reply that was found, allowing for an error of up to `doubt`.
    fn exceeds(&self, node: Node, other: Node, doubt: f64) -> bool {
        self.lower[node].max(self.upper[node] - doubt) > self.upper[other] + TIE
    }
}
