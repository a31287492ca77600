//! The solver against every pair of strategies in exact arithmetic, and on chains that defeat plain iteration.

use itertools::Itertools;
use num_traits::{One, ToPrimitive, Zero};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;
use crate::base::graph::{Csr, reachable};
use crate::base::id::Id;
use crate::base::term::Rational;
use crate::ground::credal_set::CredalSet;
use crate::ground::program::Label;
use crate::model::relative_error;
use crate::plan::graph::DistributionId;
use crate::plan::graph::Owner::{Agent, Chance, Nature};
use crate::testing::{Random, cases};

/// A game with exact masses, which matter only to chance.
#[derive(Clone, Debug, Default)]
struct Exact {
    nodes: Vec<(Owner, Priority, Moves)>,
    credal_sets: Vec<(usize, CredalSet)>,
}

/// The successors of a node, each with its mass.
type Moves = Vec<(u32, Rational)>;

fn ratio(numerator: i64, denominator: i64) -> Rational {
    Rational::new(numerator.into(), denominator.into())
}

fn tenth_to(power: i32) -> Rational {
    ratio(1, 10).pow(power)
}

impl Exact {
    /// Node 0 is won and node 1 is lost.
    fn with_sinks() -> Exact {
        let mut game = Exact::default();
        (0..2).for_each(|sink| game.choice(Chance, sink, [sink]));
        game
    }

    fn choice(&mut self, owner: Owner, priority: Priority, moves: impl IntoIterator<Item = u32>) {
        self.nodes.push((owner, priority, moves.into_iter().map(|to| (to, Rational::one())).collect()));
    }

    fn coin(&mut self, heads: u32, mass: Rational, tails: u32) {
        self.nodes.push((Chance, 1, vec![(tails, Rational::one() - &mass), (heads, mass)]));
    }

    /// Each weight of chance is divided by one of these powers of ten.
    fn random(random: &mut Random, size: u32, owners: &[Owner], powers: &[i32]) -> Exact {
        let mut game = Exact::with_sinks();
        for _ in 0..size {
            let (owner, count) = (*owners.choose(random).unwrap(), random.random_range(2..4));
            let weight = |_| ratio(random.random_range(1..4), 1) * tenth_to(*powers.choose(random).unwrap());
            let weights = (0..count).map(weight).collect_vec();
            let (first, total) = (if owner == Chance { 0 } else { 2 }, weights.iter().sum::<Rational>());
            let moves = weights.iter().map(|weight| (random.random_range(first..size + 2), weight / &total)).collect();
            game.nodes.push((owner, random.random_range(0..5), moves));
        }
        game
    }

    fn rounded(&self) -> Game {
        let (mut graph, mut rounding) = (Graph::default(), Rounding::default());
        rounding.mass = relative_error(4);
        for (owner, _, moves) in &self.nodes {
            graph.push(*owner, DistributionId::new(graph.len()), moves.iter().map(|&(to, _)| NodeId(to)));
            let masses = moves.iter().map(|(_, mass)| mass.to_f64().unwrap().max(f64::MIN_POSITIVE));
            rounding.underflow |= masses.clone().any(|mass| mass == f64::MIN_POSITIVE);
            graph.masses.push(masses);
        }
        graph.credal_sets.extend(self.credal_sets.iter().map(|(node, set)| (NodeId::new(*node), set.clone().into())));
        Game { graph, priorities: Arc::new(self.nodes.iter().map(|node| node.1).collect()), rounding }
    }

    fn solve(&self, epsilon: f64, start: u32) -> Values {
        self.rounded().solve(epsilon, Some(NodeId(start)), None, &Budget::unlimited()).unwrap()
    }

    /// The same game with a chance node for each vertex of each interval node.
    fn with_all_vertices(&self) -> Exact {
        let mut game = Exact { nodes: self.nodes.clone(), credal_sets: Vec::new() };
        for (node, set) in &self.credal_sets {
            let ((_, priority, moves), first) = (&self.nodes[*node], game.nodes.len() as u32);
            for vertex in set.vertices(usize::MAX).unwrap() {
                let drawn = moves.iter().map(|&(to, _)| to).zip(vertex).filter(|(_, mass)| !mass.is_zero());
                game.nodes.push((Chance, *priority, drawn.collect()));
            }
            game.nodes[*node].2 = (first..game.nodes.len() as u32).map(|to| (to, Rational::one())).collect();
        }
        game
    }

    fn strategies(&self, player: Owner) -> Vec<Strategy> {
        let choices = |(owner, _, moves): &(Owner, _, Moves)| {
            moves.iter().map(|&(to, _)| NodeId(to)).take(if *owner == player { 3 } else { 1 }).unique().collect_vec()
        };
        self.nodes.iter().map(choices).multi_cartesian_product().map(Strategy::from).collect()
    }

    /// The agent's chance in the Markov chain of two strategies, from its bottom components and by Gauss-Jordan.
    fn chain_values(&self, agent: &Strategy, nature: &Strategy) -> Vec<Rational> {
        let size = self.nodes.len();
        let moves = |node: usize| match &self.nodes[node] {
            (Chance, _, moves) => moves.clone(),
            (owner, ..) => vec![(if *owner == Agent { agent } else { nature }[NodeId::new(node)].0, Rational::one())],
        };
        let edges = (0..size).flat_map(|node| moves(node).into_iter().map(move |(to, _)| (node as u32, to)));
        let graph = Csr::group(size, edges);
        let reach = (0..size as u32).map(|node| reachable(&graph, [node])).collect_vec();
        let mut rows = vec![vec![Rational::zero(); size + 1]; size];
        for (node, row) in rows.iter_mut().enumerate() {
            let ahead = (0..size).filter(|&other| reach[node][other]);
            row[node] = Rational::one();
            if ahead.clone().all(|other| reach[other][node]) {
                row[size] = ratio((ahead.map(|other| self.nodes[other].1).min().unwrap() % 2 == 0).into(), 1);
            } else {
                moves(node).iter().for_each(|(to, mass)| row[*to as usize] -= mass);
            }
        }
        for pivot in 0..size {
            let unit = rows[pivot].iter().map(|entry| entry / &rows[pivot][pivot]).collect_vec();
            for row in rows.iter_mut().filter(|row| !row[pivot].is_zero()) {
                let factor = row[pivot].clone();
                let changed = row.iter_mut().zip(&unit).filter(|(_, unit)| !unit.is_zero());
                changed.for_each(|(entry, unit)| *entry -= &factor * unit);
            }
            rows[pivot] = unit;
        }
        rows.into_iter().map(|mut row| row.remove(size)).collect()
    }

    fn ensured(&self, agent: &Strategy) -> Vec<Rational> {
        pointwise(self.strategies(Nature).iter().map(|nature| self.chain_values(agent, nature)), Ord::min)
    }

    fn optimum(&self) -> Vec<Rational> {
        pointwise(self.strategies(Agent).iter().map(|agent| self.ensured(agent)), Ord::max)
    }
}

fn pointwise(vectors: impl Iterator<Item = Vec<Rational>>, pick: fn(Rational, Rational) -> Rational) -> Vec<Rational> {
    vectors.reduce(|all, next| all.into_iter().zip(next).map(|(one, other)| pick(one, other)).collect()).unwrap()
}

fn encloses(bounds: Enclosure, exact: &Rational) -> bool {
    let [lower, upper] = [bounds.lower(), bounds.upper()].map(|end| Rational::from_float(end).unwrap());
    lower <= *exact && *exact <= upper
}

const OWNERS: [&[Owner]; 4] =
    [&[Agent, Nature, Chance], &[Agent, Nature, Chance, Chance], &[Agent, Chance, Chance], &[Nature, Chance, Chance]];

#[test]
fn values_and_strategies_agree_with_brute_force() {
    let mut between = 0;
    for (seed, mut random) in cases(400) {
        let game = Exact::random(&mut random, 3 + seed as u32 % 5, OWNERS[seed as usize % 4], &[0]);
        let values = game.solve(1e-9, 2);
        assert!(values.stopped.is_none(), "seed {seed}");
        for ((node, best), attained) in values.lower.ids().zip(game.optimum()).zip(game.ensured(&values.strategy)) {
            let is_attained = values.lower[node] <= attained.to_f64().unwrap();
            assert!(encloses(values.at(node), &best) && is_attained, "seed {seed}: {game:?}");
            // Graph analysis finds every 0 and 1.
            assert_eq!(best.is_integer(), values.at(node).width() == 0.0, "seed {seed}");
            between += usize::from(!best.is_integer());
        }
    }
    assert!(between > 400, "{between}");
}

#[test]
fn bounds_enclose_the_exact_values_of_ill_conditioned_games() {
    let (mut small, mut stopped, mut count) = (0, 0, 0);
    for (seed, mut random) in cases(400) {
        let powers: &[i32] = if seed % 16 < 12 { &[0, 0, 5, 11, 17, 30] } else { &[0, 0, 17, 160, 330] };
        let game = Exact::random(&mut random, 3 + seed as u32 % 3, OWNERS[seed as usize % 4], powers);
        let (values, optimum) = (game.solve(1e-9, 2), game.optimum());
        for (node, best) in values.lower.ids().zip(&optimum) {
            assert!(encloses(values.at(node), best), "seed {seed} at {node:?}: {} in {game:?}", values.at(node));
        }
        let (start, has_floats) = (values.at(NodeId(2)), seed % 16 < 12);
        small += usize::from(start.upper() < 1e-9 && start.lower() > 0.0 && start.width() < 1e-4 * start.upper());
        (stopped, count) = (stopped + usize::from(has_floats && values.stopped.is_some()), count + 1);
    }
    assert!(small > count / 40 && stopped <= count / 50, "{small} small values and {stopped} stops");
}

#[test]
fn interval_nodes_agree_with_their_listed_vertices() {
    let mut between = 0;
    for (seed, mut random) in cases(300) {
        let (size, owner) = (4 + seed as u32 % 8, if seed % 3 == 0 { Agent } else { Nature });
        let mut game = Exact::random(&mut random, size, &[Agent, owner, Chance], &[0]);
        for node in (2..game.nodes.len()).filter(|&node| game.nodes[node].0 == owner && node % 4 != 0).collect_vec() {
            let others = (0..size + 2).filter(|&to| to as usize != node && (to > 1 || seed % 2 == 0)).collect_vec();
            game.nodes[node].2 = (0..4).map(|_| (*others.choose(&mut random).unwrap(), Rational::one())).collect();
            let label = |_| Label {
                low: ratio(*[0, 0, 0, 1].choose(&mut random).unwrap(), 10),
                high: ratio(*[3, 4, 5, 10].choose(&mut random).unwrap(), 10),
            };
            game.credal_sets.push((node, CredalSet::new((0..4).map(label).collect())));
        }
        let (native, listed) = (game.solve(1e-8, 2), game.with_all_vertices().solve(1e-9, 2));
        assert!(native.stopped.is_none() && listed.stopped.is_none(), "seed {seed}: {game:?}");
        for node in native.lower.ids() {
            assert!(
                native.lower[node] <= listed.upper[node] && listed.lower[node] <= native.upper[node],
                "seed {seed}"
            );
            between += usize::from(native.lower[node] > 0.01 && native.upper[node] < 0.99);
        }
    }
    assert!(between > 300, "{between}");
}

#[test]
fn the_bounds_meet_on_larger_games() {
    for (seed, mut random) in cases(30) {
        let game = Exact::random(&mut random, 20 + 20 * (seed as u32 % 30), OWNERS[0], &[0]);
        assert!(game.solve(1e-9, 2).stopped.is_none(), "seed {seed}");
    }
}

/// Settling gives 0.5. Trying gives 0.9 after `length` heads in a row, and starts again at each tail.
#[test]
fn a_gain_too_small_for_floats_is_found() {
    for length in [10, 56] {
        let (mut game, [won, lost, settle, first]) = (Exact::with_sinks(), [0, 1, 2, 3]);
        game.coin(won, ratio(1, 2), lost);
        for next in (1..=length).map(|heads| first + 2 * heads) {
            game.choice(Agent, 1, [settle, next - 1]);
            game.coin(next, ratio(1, 2), first);
        }
        game.coin(won, ratio(9, 10), lost);
        let values = game.solve(1e-9, first);
        assert!(encloses(values.at(NodeId(first)), &ratio(9, 10)) && values.stopped.is_none(), "{length}");
    }
}

/// A walk that goes up with probability `up`, is lost at 0 and won at `length`. Position `at` is node `at + 1`.
fn walk(length: u32, up: &Rational) -> Exact {
    let (mut game, node) = (Exact::with_sinks(), |at: u32| if at == length { 0 } else { at + 1 });
    (1..length).for_each(|at| game.coin(node(at + 1), up.clone(), node(at - 1)));
    game
}

#[test]
fn a_long_fair_walk_is_solved_to_many_digits() {
    let values = walk(20_000, &ratio(1, 2)).solve(1e-8, 5_001);
    assert!(encloses(values.at(NodeId(5_001)), &ratio(1, 4)) && values.stopped.is_none());
}

#[test]
fn a_stopped_solve_still_encloses_the_values() {
    let (length, mut stops) = (12_000, 0);
    let game = walk(length, &ratio(1, 2)).rounded();
    for work in [0, 1 << 20, 1 << 30] {
        let values = game.solve(1e-6, None, Some(work), &Budget::unlimited()).unwrap();
        assert!((1..length).all(|at| encloses(values.at(NodeId(at + 1)), &ratio(at.into(), length.into()))));
        assert!(values.upper[NodeId(2)] < 0.5 && values.lower[NodeId(length)] > 0.5);
        stops += usize::from(values.stopped.is_some());
    }
    assert!((1..3).contains(&stops), "{stops}");
}

/// In each of many states a player picks between two equal draws, which lead anywhere and end the run half the time.
/// Elimination would fill in, so sweeps must find the digits.
#[test]
fn a_small_probability_keeps_its_digits() {
    for (owner, size) in [Agent, Nature].into_iter().cartesian_product([3, 1_500]) {
        let (mut game, (_, mut random)) = (Exact::with_sinks(), cases(1).next().unwrap());
        let rare = tenth_to(40);
        for state in (0..size).map(|state| 2 + 3 * state) {
            game.choice(owner, 1, [state + 1, state + 2]);
            for _ in 0..2 {
                let mut moves = (0..4).map(|_| (2 + 3 * random.random_range(0..size), ratio(1, 8))).collect_vec();
                moves.extend([(0, &rare / ratio(2, 1)), (1, (Rational::one() - &rare) / ratio(2, 1))]);
                game.nodes.push((Chance, 1, moves));
            }
        }
        let start = game.solve(1e-6, 2).at(NodeId(2));
        assert!(encloses(start, &rare) && start.width() < 1e-45, "{owner:?} among {size}: {start}");
    }
}

/// In each step the agent picks one of two coins, and nature one of two biases for it. The best that the agent can
/// ensure is a fair coin, so sweeps would take millions of rounds.
#[test]
fn a_long_walk_against_nature_is_solved_to_many_digits() {
    let (mut game, length) = (Exact::with_sinks(), 800);
    let place = |at: u32| if at.is_multiple_of(length) { 1 - at / length } else { 7 * at - 5 };
    for at in 1..length {
        for (owner, offsets) in [(Agent, [1, 2]), (Nature, [3, 4]), (Nature, [5, 6])] {
            game.choice(owner, 1, offsets.map(|offset| place(at) + offset));
        }
        [6, 3, 5, 4].into_iter().for_each(|eighths| game.coin(place(at + 1), ratio(eighths, 8), place(at - 1)));
    }
    let values = game.solve(1e-7, place(200));
    let start = values.at(NodeId(place(200)));
    assert!(encloses(start, &ratio(1, 4)) && start.width() < 1e-8 && values.stopped.is_none());
}
