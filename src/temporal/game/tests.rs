//! The solver against every pair of strategies on small games, and on chains that defeat plain iteration.

use itertools::Itertools;
use rand::RngExt;

use super::*;
use crate::base::budget::Budget;
use crate::base::graph::{Csr, reachable};
use crate::testing::{Random, cases};

/// A move with its mass, which matters only to chance.
type Move = (Node, f64);

fn surely(to: Node) -> Move {
    (to, 1.0)
}

impl Game {
    fn add(&mut self, owner: Owner, priority: Priority, moves: impl IntoIterator<Item = Move>) {
        let (targets, masses): (Vec<Node>, Vec<f64>) = moves.into_iter().unzip();
        self.push(owner, priority, Lottery::new(self.masses.len()), targets.into_iter());
        self.masses.push(masses);
    }
}

/// The last two nodes are won and lost, so that many values lie between 0 and 1.
fn random_game(random: &mut Random, size: u32, owners: &[Owner]) -> Game {
    let mut game = Game::default();
    for _ in 0..size {
        let owner = owners[random.random_range(0..owners.len())];
        let count = random.random_range(2..4);
        let weights: Vec<f64> = (0..count).map(|_| f64::from(random.random_range(1..4))).collect();
        let (reach, total) =
            if owner == Owner::Chance { (size + 2, Some(weights.iter().sum::<f64>())) } else { (size, None) };
        let priority = random.random_range(0..5);
        let step = |weight: &f64| (Node(random.random_range(0..reach)), total.map_or(1.0, |total| weight / total));
        game.add(owner, priority, weights.iter().map(step));
    }
    (0..2).for_each(|end| game.add(Owner::Chance, end, [surely(Node(size + end))]));
    game
}

fn strategies(game: &Game, player: Owner) -> Vec<Strategy> {
    let choices = |node| {
        game.moves(node).iter().copied().take(if game.owners[node] == player { 3 } else { 1 }).unique().collect_vec()
    };
    game.nodes().map(choices).multi_cartesian_product().map(Strategy::from).collect()
}

/// The agent's chance in the Markov chain of two strategies, from its bottom components and by Gauss-Jordan.
fn chain_values(game: &Game, agent: &Strategy, nature: &Strategy) -> Vec<f64> {
    let size = game.len();
    let moves = |node| match game.owners[node] {
        Owner::Agent => vec![surely(agent[node])],
        Owner::Nature => vec![surely(nature[node])],
        Owner::Chance => game.chances(node).collect(),
    };
    let graph =
        Csr::group(size, game.nodes().flat_map(|node| moves(node).into_iter().map(move |(to, _)| (node.0, to.0))));
    let reach = game.nodes().map(|node| reachable(&graph, [node.0])).collect_vec();
    let mut rows = vec![vec![0.0; size + 1]; size];
    for (node, row) in rows.iter_mut().enumerate() {
        let mut ahead = (0..size).filter(|&other| reach[node][other]);
        row[node] = 1.0;
        if ahead.clone().all(|other| reach[other][node]) {
            row[size] =
                f64::from(ahead.by_ref().map(|other| game.priorities[Node::new(other)]).min().unwrap() % 2 == 0);
        } else {
            moves(Node::new(node)).iter().for_each(|(to, mass)| row[to.index()] -= mass);
        }
    }
    for pivot in 0..size {
        let unit = rows[pivot].iter().map(|entry| entry / rows[pivot][pivot]).collect_vec();
        for row in &mut rows {
            let factor = row[pivot];
            row.iter_mut().zip(&unit).for_each(|(entry, unit)| *entry -= factor * unit);
        }
        rows[pivot] = unit;
    }
    rows.iter().map(|row| row[size]).collect()
}

fn pointwise(vectors: impl Iterator<Item = Vec<f64>>, pick: fn(f64, f64) -> f64) -> Vec<f64> {
    vectors.reduce(|all, next| all.iter().zip(next).map(|(&one, other)| pick(one, other)).collect()).unwrap()
}

#[test]
fn values_and_strategies_agree_with_brute_force() {
    use Owner::{Agent, Chance, Nature};
    let (budget, mut between) = (Budget::unlimited(), 0);
    for (seed, mut random) in cases(600) {
        let owners =
            [&[Agent, Nature, Chance][..], &[Agent, Nature, Chance, Chance], &[Agent, Chance]][seed as usize % 3];
        let game = random_game(&mut random, 3 + seed as u32 % 5, owners);
        let replies = strategies(&game, Nature);
        let ensured =
            |agent: &Strategy| pointwise(replies.iter().map(|nature| chain_values(&game, agent, nature)), f64::min);
        let best = pointwise(strategies(&game, Agent).iter().map(ensured), f64::max);
        let solved = game.solve(1e-9, &budget).unwrap();
        assert!(solved.stopped.is_none(), "seed {seed}");
        for ((node, best), attained) in game.nodes().zip(best).zip(ensured(&solved.strategy)) {
            assert!(
                solved.lower[node] - 1e-12 <= attained && best <= solved.upper[node] + 1e-12,
                "seed {seed}: {game:?}"
            );
            between += usize::from(best > 0.01 && best < 0.99);
        }
    }
    assert!(between > 500);
}

#[test]
fn the_bounds_meet_on_larger_games() {
    for (seed, mut random) in cases(30) {
        let game =
            random_game(&mut random, 20 + 20 * (seed as u32 % 30), &[Owner::Agent, Owner::Nature, Owner::Chance]);
        assert!(game.solve(1e-9, &Budget::unlimited()).unwrap().stopped.is_none(), "seed {seed}");
    }
}

/// Settling gives 0.5. Trying gives 0.9 after `length` heads in a row, and starts again at each tail.
#[test]
fn a_gain_too_faint_for_floats_is_found() {
    for length in [10, 56] {
        let (mut game, [won, lost, settle, first]) = (Game::default(), [0, 1, 2, 3].map(Node));
        let flip = |heads, mass: f64, tails| [(heads, mass), (tails, 1.0 - mass)];
        game.add(Owner::Chance, 0, [surely(won)]);
        game.add(Owner::Chance, 1, [surely(lost)]);
        game.add(Owner::Chance, 1, flip(won, 0.5, lost));
        for next in (1..=length).map(|heads| first.0 + 2 * heads) {
            game.add(Owner::Agent, 1, [settle, Node(next - 1)].map(surely));
            game.add(Owner::Chance, 1, flip(Node(next), 0.5, first));
        }
        game.add(Owner::Chance, 1, flip(won, 0.9, lost));
        let solved = game.solve(1e-9, &Budget::unlimited()).unwrap();
        assert!(
            (solved.lower[first] - 0.9).abs() < 1e-9 && solved.stopped.is_none(),
            "{length}: {}",
            solved.lower[first]
        );
    }
}

#[test]
fn a_long_fair_walk_is_solved_to_many_digits() {
    let (mut game, length) = (Game::default(), 20_000);
    game.add(Owner::Chance, 1, [surely(Node(0))]);
    (1..length).for_each(|at| game.add(Owner::Chance, 1, [at - 1, at + 1].map(|to| (Node(to), 0.5))));
    game.add(Owner::Chance, 0, [surely(Node(length))]);
    assert!((game.solve(1e-9, &Budget::unlimited()).unwrap().lower[Node(5_000)] - 0.25).abs() < 1e-10);
}

/// In each step the agent picks one of two coins, and nature one of two biases for it. The best that the agent can
/// ensure is a fair coin, so sweeps would take millions of rounds.
#[test]
fn a_long_walk_against_nature_is_solved_to_many_digits() {
    let (mut game, length) = (Game::default(), 800);
    let place = |at: u32| Node(if at.is_multiple_of(length) { at / length } else { 7 * at - 5 });
    game.add(Owner::Chance, 1, [surely(place(0))]);
    game.add(Owner::Chance, 0, [surely(place(length))]);
    for at in 1..length {
        let turns = |offsets: [u32; 2]| offsets.map(|offset| surely(Node(place(at).0 + offset)));
        game.add(Owner::Agent, 1, turns([1, 2]));
        game.add(Owner::Nature, 1, turns([3, 4]));
        game.add(Owner::Nature, 1, turns([5, 6]));
        for up in [0.75, 0.375, 0.625, 0.5] {
            game.add(Owner::Chance, 1, [(place(at - 1), 1.0 - up), (place(at + 1), up)]);
        }
    }
    let solved = game.solve(1e-7, &Budget::unlimited()).unwrap();
    assert!((solved.lower[place(200)] - 0.25).abs() < 1e-9 && solved.stopped.is_none());
}
