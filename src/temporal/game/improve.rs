//! Strategy improvement (Chatterjee and Henzinger, 2006), for one player after the other.
//!
//! The bounds do not rest on it: each is the value of one player's strategy against the other's best reply.

use super::sure::Arena;
use super::{Game, Node, Owner, Solved, Strategy};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::id::IdVec;

/// How well strategies are valued while they are compared.
const PRECISION: f64 = 1e-9;
/// Values that differ by less, beyond their own error, are equal.
const TIE: f64 = 1e-13;

impl Game {
    /// The agent's probabilities of winning, at most `epsilon` apart unless the result says what stopped them.
    pub fn solve(&self, epsilon: f64, budget: &Budget) -> Result<Solved> {
        let mut solved = if !self.has_choice(Owner::Nature) {
            self.maximise(Owner::Agent, epsilon / 2.0, budget)?
        } else if !self.has_choice(Owner::Agent) {
            self.maximise(Owner::Nature, epsilon / 2.0, budget)?.for_opponent()
        } else {
            self.solve_for_both(epsilon, budget)?
        };
        let gap = solved.gap();
        let too_fine = || Error::limit(format!("rounding keeps the bounds on the probabilities {gap:.1e} apart"));
        solved.stopped = (gap > epsilon).then(|| solved.stopped.take().unwrap_or_else(too_fine));
        Ok(solved)
    }

    fn solve_for_both(&self, epsilon: f64, budget: &Budget) -> Result<Solved> {
        let precision = PRECISION.min(epsilon / 4.0);
        let mut agent = self.improve(Owner::Agent, self.opening(budget)?, precision, |_| false, budget)?;
        // What the agent's strategy is worth says nothing of what a better one might be.
        let meets = |nature: &Solved| self.nodes().all(|node| 1.0 - nature.lower[node] - agent.lower[node] <= epsilon);
        let nature = match agent.stopped.clone() {
            None => self.improve(Owner::Nature, self.answer(&agent), precision, meets, budget),
            Some(limit) => Err(limit),
        };
        match nature.map(Solved::for_opponent) {
            Ok(nature) => {
                agent.upper = self.nodes().map(|node| nature.upper[node].max(agent.lower[node])).collect();
                agent.stopped = nature.stopped;
                self.nodes()
                    .filter(|&node| self.owners[node] == Owner::Nature)
                    .for_each(|node| agent.strategy[node] = nature.strategy[node]);
            }
            Err(limit) => (agent.upper, agent.stopped) = (IdVec::filled(1.0, self.len()), Some(limit)),
        }
        Ok(agent)
    }

    /// A strategy to start from: the best one against a nature that moves at random.
    fn opening(&self, budget: &Budget) -> Result<Strategy> {
        let mut careless = Game::default();
        for (node, &owner) in self.owners.entries() {
            let (moves, random) = (self.moves(node), owner == Owner::Nature);
            let share = if random { moves.len() as f64 } else { 1.0 };
            let moves = moves.iter().map(|&step| super::Move { mass: step.mass / share, ..step });
            careless.push(if random { Owner::Chance } else { owner }, self.priorities[node], moves);
        }
        Ok(careless.maximise(Owner::Agent, 1e-3, budget)?.strategy)
    }

    /// Nature's best reply to the agent's strategy, but for moves that are plainly worse than another.
    fn answer(&self, agent: &Solved) -> Strategy {
        let nature = agent.clone().for_opponent();
        self.switch_profitably(Owner::Nature, &nature).unwrap_or(nature.strategy)
    }

    /// Improves a strategy until it is best, or is `enough`. Gives its value, and it with the best reply to it.
    fn improve(
        &self,
        player: Owner,
        mut strategy: Strategy,
        precision: f64,
        enough: impl Fn(&Solved) -> bool,
        budget: &Budget,
    ) -> Result<Solved> {
        let value = |strategy: &Strategy| -> Result<Solved> {
            Ok(self.following(player, strategy).maximise(player.opponent(), precision, budget)?.for_opponent())
        };
        self.adopt_sure_wins(player, &mut strategy, budget)?;
        let mut best = value(&strategy)?;
        for round in 1.. {
            if best.stopped.is_some() || enough(&best) {
                break;
            }
            budget.progress(|| format!("improving a strategy: round {round}"));
            let switched = match self.switch_profitably(player, &best) {
                Some(strategy) => Ok(Some(strategy)),
                None => self.switch_among_equals(player, &best, budget),
            };
            match switched.and_then(|strategy| strategy.as_ref().map(value).transpose()) {
                Ok(Some(next)) if next.stopped.is_some() => best.stopped = next.stopped,
                Ok(Some(next)) if self.nodes().map(|node| next.upper[node] - best.upper[node]).sum::<f64>() > 0.0 => {
                    best = next
                }
                Ok(_) => break,
                Err(limit) if limit.kind() == ErrorKind::Limit => best.stopped = Some(limit),
                Err(error) => return Err(error),
            }
        }
        Ok(best)
    }

    /// Moves to successors that are surely worth more, if there are any.
    fn switch_profitably(&self, player: Owner, now: &Solved) -> Option<Strategy> {
        let mut strategy = now.strategy.clone();
        for node in self.nodes().filter(|&node| self.owners[node] == player) {
            for step in self.moves(node).iter().filter(|step| now.exceeds(step.to, now.strategy[node])) {
                if now.upper[step.to] > now.upper[strategy[node]] {
                    strategy[node] = step.to;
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
            if own { !now.exceeds(chosen, to) } else { !now.exceeds(to, chosen) }
        });
        let mut strategy = now.strategy.clone();
        let won = level.adopt_sure_wins(player, &mut strategy, budget)?;
        Ok(won.iter().any(|&node| now.upper[node] < 1.0).then_some(strategy))
    }

    fn adopt_sure_wins(&self, player: Owner, strategy: &mut Strategy, budget: &Budget) -> Result<Vec<Node>> {
        let mut arena = Arena::new(self, budget);
        let won = arena.surely_won(player)?;
        won.iter().for_each(|&node| strategy[node] = arena.strategy[node]);
        Ok(won)
    }
}

impl Solved {
    fn for_opponent(self) -> Solved {
        let opposite = |bounds: IdVec<Node, f64>| bounds.into_iter().map(|bound| 1.0 - bound).collect();
        Solved { lower: opposite(self.upper), upper: opposite(self.lower), ..self }
    }

    fn exceeds(&self, node: Node, other: Node) -> bool {
        self.lower[node] > self.upper[other] + TIE
    }
}
