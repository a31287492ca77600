//! Property tests on small random processes.

mod exact;
mod formats;
mod hard;
mod solvers;

use rand::RngExt;

use super::belief::{add_up, normalize};
use super::builder::PomdpBuilder;
use super::model::{NamedNorm, Names, ObservationId, Pomdp, StateName};
use super::space::BeliefSpace;
use crate::base::budget::Budget;
use crate::base::id::Id;
use crate::model::{ActionId, Outcome, Rounding, StateId};
use crate::plan::objective::Accumulation;
use crate::testing::Random;

#[derive(Clone, Copy, PartialEq)]
enum Features {
    /// What a `.pomdp` file can state, with terminal states and with observations that depend on both ends of a step.
    Plain,
    /// Also a hard norm, and actions that are not available everywhere.
    Restricted,
    /// As `Plain`, with beliefs over too many states for the linear program, and often for the bits of a support.
    Large,
}

/// A distribution over a few of some things, of which one may be very rare.
fn distribution(count: usize, most: usize, random: &mut Random) -> Vec<(u32, f64)> {
    let weight = |random: &mut Random| if random.random_ratio(1, 20) { 1e-7 } else { random.random_range(0.1..1.0) };
    let picks = 0..random.random_range(1..=most);
    let mut weights = picks.map(|_| (random.random_range(0..count as u32), weight(random))).collect();
    add_up(&mut weights);
    normalize(&mut weights);
    weights
}

fn random_pomdp(features: Features, random: &mut Random) -> Pomdp {
    let [states, actions, observations] = [2..=5, 2..=3, 1..=3].map(|range| random.random_range(range));
    let (states, spread) = if features == Features::Large { (30 * states, 200) } else { (states, 5) };
    let restricted = features == Features::Restricted;
    let (ends, sees_both_ends) = (random.random_ratio(1, 4), random.random_ratio(1, 3));
    let observation_function: Vec<_> = (0..states * actions).map(|_| distribution(observations, 3, random)).collect();
    let names = |prefix, count| (0..count).map(move |index| vec![format!("{prefix}{index}").into()]);
    let mut builder = PomdpBuilder::new(Names {
        states: names("s", states).map(|atoms| StateName { atoms, memory: Vec::new() }).collect(),
        actions: names("a", actions).collect(),
        observations: names("o", observations).collect(),
        norms: Vec::from_iter(restricted.then(|| NamedNorm { name: "norm".into(), sanction: None, priority: 0 })),
    });
    for (state, action) in itertools::iproduct!(0..states, 0..actions) {
        let mut row = Vec::new();
        let (reward, risky) = (f64::from(random.random_range(-5..=5)), restricted && random.random_ratio(1, 4));
        for (next, moved) in distribution(states, 3, random) {
            let own = distribution(observations, 3, random);
            let shared = &observation_function[next as usize * actions + action];
            for &(seen, chance) in if sees_both_ends { &own } else { shared } {
                let label = builder.label(ObservationId(seen), (risky && random.random()).then_some(0).into_iter());
                row.push((
                    moved * chance,
                    Outcome { next: StateId(next), reward: reward + f64::from(next % 2), label },
                ));
            }
        }
        let missing = ends && state == 0 || restricted && action > 0 && random.random_ratio(1, 10);
        builder.push_row(ActionId::new(action), if missing { &[] } else { &row }).unwrap();
        if action + 1 == actions {
            builder.end_state();
        }
    }
    let start = distribution(states, spread, random).into_iter().map(|(state, weight)| (StateId(state), weight));
    // The masses of a row sum to 1 only to within this.
    builder.finish(start.collect(), Rounding { mass: 1e-14, ..Rounding::default() })
}

/// Whether the process is refused because its fewest violations depend on too many beliefs.
fn is_refused(pomdp: &Pomdp, accumulation: Accumulation) -> bool {
    let space =
        (!pomdp.running(&pomdp.start).is_empty()).then(|| BeliefSpace::new(pomdp, accumulation, &Budget::unlimited()));
    matches!(space, Some(Err(error)) if error.message().contains("more beliefs"))
}

/// The fewest expected violations over all plans of some steps, and the best value of the plans that have so few,
/// from the definition. `weights` has an entry for each state, and need not sum to 1.
fn brute_force(pomdp: &Pomdp, weights: &[f64], discount: f64, steps: usize) -> [f64; 2] {
    let states = || {
        pomdp.rows.state_ids().zip(weights).filter(|&(state, &weight)| weight > 0.0 && !pomdp.rows.is_terminal(state))
    };
    if steps == 0 || states().next().is_none() {
        return [0.0; 2];
    }
    let worth = |action| {
        let (mut violations, mut value) = (0.0, 0.0);
        let mut after = vec![vec![0.0; weights.len()]; pomdp.names.observations.len()];
        for (state, weight) in states() {
            for (probability, outcome) in pomdp.outcomes(state, action) {
                let weight = weight * probability;
                violations += weight * pomdp.violated(outcome.label).count() as f64;
                value += weight * outcome.reward;
                after[pomdp.observation(outcome.label).index()][outcome.next.0 as usize] += weight;
            }
        }
        let later = after.iter().map(|after| brute_force(pomdp, after, discount, steps - 1));
        later.fold([violations, value], |now, later| [0, 1].map(|part| now[part] + discount * later[part]))
    };
    let available =
        pomdp.names.actions.ids().filter(|&action| states().all(|(state, _)| pomdp.is_available(state, action)));
    let plans: Vec<[f64; 2]> = available.map(worth).collect();
    let fewest = plans.iter().map(|plan| plan[0]).fold(f64::INFINITY, f64::min);
    let tied = plans.iter().filter(|plan| plan[0] <= fewest * (1.0 + 1e-12));
    [fewest, tied.map(|plan| plan[1]).fold(f64::NEG_INFINITY, f64::max)]
}

fn brute_optimum(pomdp: &Pomdp, discount: f64, steps: usize) -> [f64; 2] {
    let mut start = vec![0.0; pomdp.names.states.len()];
    pomdp.start.iter().for_each(|&(state, weight)| start[state.0 as usize] = weight);
    brute_force(pomdp, &start, discount, steps)
}
