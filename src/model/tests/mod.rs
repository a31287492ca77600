//! Every way to work out a step agrees with listing its total choices.

mod generate;

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use itertools::Itertools;
use rand::RngExt;
use rustc_hash::FxBuildHasher;

use super::*;
use crate::base::budget::Budget;
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::source::{Source, Sources};
use crate::ground::program::AtomId;
use crate::syntax::formula;
use crate::testing::{Random, cases};

const ENDS: [Extreme; 2] = [Extreme::Min, Extreme::Max];

/// A random process under the plain engine, and under each way to compile it.
fn steps(random: &mut Random, wide: bool) -> (Step, Vec<Step>, Vec<AtomId>) {
    let (program, watched) = generate::process(random, wide);
    let on_inconsistent = if random.random_bool(0.7) { OnInconsistent::Normalize } else { OnInconsistent::Error };
    let step = |engine, limits| {
        Step::with_limits(program.clone(), &watched, (engine, on_inconsistent), limits, &Budget::unlimited()).unwrap()
    };
    let apart_from_guesses = TableLimits { guess_bits: -1.0, ..TableLimits::USUAL };
    let plain = step(Engine::Enumerate, if wide { TableLimits::NO_TABLES } else { TableLimits::USUAL });
    (
        plain,
        [TableLimits::USUAL, apart_from_guesses, TableLimits::NO_TABLES].map(|it| step(Engine::Compile, it)).into(),
        watched,
    )
}

fn every(space: &Space) -> impl Iterator<Item = Vec<u32>> + Clone {
    (0..space.size() as usize).map(|index| space.at(index))
}

/// A number in [0, 8) that looks random.
fn scatter(key: impl std::hash::Hash) -> f64 {
    (FxBuildHasher.hash_one(FxBuildHasher.hash_one(key) >> 7) >> 20 & 1023) as f64 / 128.0
}

/// What tells rows apart: the extreme expectations of several values, and the mass lost. Or else the kind of fault.
fn fingerprint(found: Result<Option<Transition>>, exact_rewards: bool) -> Result<Vec<f64>, bool> {
    let Some(transition) = found.map_err(|error| error.message().contains("inconsistent"))? else {
        return Ok(Vec::new());
    };
    let expect = |(salt, end): (u8, Extreme)| {
        transition.row().expect(end, |outcome| {
            let key = (salt, transition.states.get(outcome.next), &transition.labels[outcome.label]);
            if exact_rewards { scatter((key, outcome.reward as i64)) } else { scatter(key) + outcome.reward }
        })
    };
    Ok((0..3).cartesian_product(ENDS).map(expect).chain(transition.shape.inconsistent).collect())
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], case: impl std::fmt::Debug) {
    let agree = got.len() == want.len() && got.iter().zip(want).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(agree, "{case:?}: got {got:?}, expected {want:?}");
}

#[test]
fn compiled_steps_agree_with_enumeration() {
    let (budget, mut seen) = (Budget::unlimited(), BTreeSet::new());
    for (seed, mut random) in cases(64) {
        let wide = seed % 8 == 7;
        let (plain, compiled, watched) = steps(&mut random, wide);
        let reference = Detail { labelled: &watched, exact_rewards: true };
        for _ in 0..if wide { 4 } else { 12 } {
            let [state, action] =
                [&plain.states, &plain.actions.space].map(|it| it.at(random.random_range(0..it.size() as usize)));
            let want = plain.transition(&state, &action, reference, &budget);
            seen.insert(match &want {
                Ok(found) => found.as_ref().map_or("unavailable".into(), |it| it.shape.kind().to_string()),
                Err(error) => format!("inconsistent: {}", error.message().contains("inconsistent")),
            });
            for ((way, step), exact_rewards) in compiled.iter().enumerate().cartesian_product([false, true]) {
                let got = step.transition(&state, &action, Detail { exact_rewards, ..reference }, &budget);
                match [got, want.clone()].map(|found| fingerprint(found, exact_rewards)) {
                    [Ok(got), Ok(want)] => assert_close(&got, &want, (seed, way, &state, &action)),
                    [got, want] => assert_eq!(got, want, "seed {seed}, way {way}"),
                }
            }
        }
        seen.extend((!compiled[1].followers.is_empty()).then(|| "followers".into()));
    }
    assert_eq!(seen.len(), 8, "the generator misses a kind of step: {seen:?}");
}

fn successors(rows: &NamedRows, state: &[u32]) -> Vec<State> {
    rows.of(rows.states.find(state).unwrap()).flat_map(|row| row.next).map(|&next| rows.states.get(next)).collect()
}

#[test]
fn diagrams_agree_with_rows() {
    let (budget, mut solved) = (Budget::unlimited(), 0);
    for (seed, mut random) in cases(80) {
        let (_, compiled, _) = steps(&mut random, false);
        for step in &compiled[..2] {
            let start = step.states.at(random.random_range(0..step.states.size() as usize));
            let scope = Scope { start: Some(Transition::certain(step, &start)), all: seed % 2 == 0 };
            let (rows, reachable) =
                (NamedRows::new(step, &scope, Detail::default(), &budget), ReachableStates::new(step, &scope, &budget));
            assert_eq!(rows.is_ok(), reachable.is_ok(), "seed {seed}");
            let (Ok(rows), Ok(reachable)) = (rows, reachable) else { continue };
            assert_eq!(reachable.normalizes, rows.inconsistent()[1] > 0.0, "seed {seed}");
            assert_eq!(scope.count(step, &budget), Some(rows.states.len() as f64), "seed {seed}");
            for (index, state) in every(&step.states).enumerate() {
                assert_eq!(reachable.solved[index], rows.states.find(&state).is_some(), "seed {seed}");
                assert_eq!(
                    reachable.terminal.as_ref().is_some_and(|it| it[index]),
                    step.is_terminal(&state),
                    "seed {seed}"
                );
                for (id, state) in step.actions.ids().unwrap().cartesian_product(rows.states.find(&state)) {
                    let is_available = reachable.available(&step.actions.get(id))[index] && !rows.is_terminal(state);
                    assert_eq!(is_available, rows.find(state, id).is_some(), "seed {seed}");
                }
            }
            for action in every(&step.actions.space) {
                assert_eq!(
                    reachable.is_ever_available(&action),
                    reachable.available(&action).contains(&true),
                    "seed {seed}"
                );
            }
            if scope.all {
                [step, &compiled[2]].into_iter().for_each(|step| check_images(step, &rows, &mut random));
            }
            solved += 1;
        }
    }
    assert!(solved > 20);
}

fn check_images(step: &Step, rows: &NamedRows, random: &mut Random) {
    let (budget, mut table) = (Budget::unlimited(), StateTable::new(&step.states));
    let some = every(&step.states).filter(|_| random.random_bool(0.4)).collect_vec();
    some.iter().for_each(|state| _ = table.insert(state));
    let mut symbolic = SymbolicModel::new(step, usize::MAX, &budget).unwrap();
    let after = some.iter().flat_map(|state| successors(rows, state)).sorted().dedup().collect_vec();
    let before =
        every(&step.states).filter(|state| successors(rows, state).iter().any(|it| some.contains(it))).collect_vec();
    for (direction, want) in [(Direction::Forward, after), (Direction::Backward, before)] {
        let states = symbolic.of_table(&table);
        let image = symbolic.image(states, direction).and_then(|image| symbolic.set(image)).unwrap();
        assert_eq!(
            (image.count(), image.members().into_iter().sorted().collect_vec()),
            (want.len().into(), want.clone())
        );

        let mut sources = Sources::from(vec![Source::from_text("", "")]);
        let text = formula::option(&mut sources, "--from", &image.phrase(&step.states).unwrap());
        let phrase = formula::propositional(&sources, text).unwrap();
        let holds = |state: &State| phrase.holds(&|&atom| step.states.names(state).contains(&sources.text(atom)));
        assert_eq!(every(&step.states).filter(holds).collect_vec(), want, "{}", sources.text(text));
    }
}

#[test]
fn predictions_agree_with_the_recursion_that_defines_them() {
    fn bound(step: &Step, state: &State, actions: &[Action], target: &State, end: Extreme) -> f64 {
        let Some((action, rest)) = actions.split_first().filter(|_| !step.is_terminal(state)) else {
            return f64::from(state == target);
        };
        let transition = step.transition(state, action, Detail::default(), &Budget::unlimited()).unwrap().unwrap();
        transition.row().expect(end, |outcome| bound(step, &transition.states.get(outcome.next), rest, target, end))
    }
    let (budget, mut contracted) = (Budget::unlimited(), 0);
    for (seed, mut random) in cases(50) {
        let (program, _) = generate::process(&mut random, false);
        let step = Step::new(program, &[], Engine::Compile, OnInconsistent::Normalize, &budget).unwrap();
        let mut any = |space: &Space| space.at(random.random_range(0..space.size() as usize));
        let (state, actions) = (any(&step.states), [0; 3].map(|_| any(&step.actions.space)));
        let start = Transition::certain(&step, &state);
        let Ok(Some(layers)) = Layers::new(&step, &start, &actions, f64::INFINITY, &budget) else { continue };
        let events = Csr::group(layers.states.len(), layers.states.ids().map(|id| (id.0, id)));
        let is_plain = step.kind().is_precise() && layers.inconsistent[1] == 0.0;
        let terminal = every(&step.states).map(|state| step.is_terminal(&state)).collect_vec();
        let dense = is_plain.then(|| dense_distribution(&step, &start, &actions, Some(&terminal), &budget).unwrap().0);
        for (target, got) in
            layers.states.ids().map(|id| layers.states.get(id)).zip(layers.bounds(&events, &budget).unwrap())
        {
            assert_close(&got, &ENDS.map(|end| bound(&step, &state, &actions, &target, end)), seed);
            dense.iter().for_each(|dense| assert_close(&[dense[step.states.index(&target)]; 2], &got, seed));
        }
        contracted += usize::from(is_plain);
    }
    assert!(contracted > 3);
}

#[test]
fn samples_follow_their_row() {
    const DRAWS: usize = 400;
    let budget = Budget::unlimited();
    for (seed, mut random) in cases(30) {
        let (_, compiled, watched) = steps(&mut random, false);
        let step = &compiled[seed as usize % 3];
        let (state, action) = (step.states.at(0), step.actions.space.at(0));
        let Ok(found) = step.transition(&state, &action, Detail { labelled: &watched, exact_rewards: true }, &budget)
        else {
            continue;
        };
        let last_vertex = |_, set: &AmbiguitySet| Ok(set.vertices()?.last().unwrap().clone());
        let mut sample = || step.sample(&state, &action, last_vertex, &mut random, &budget).unwrap();
        let Some(transition) = found else {
            assert_eq!(sample(), []);
            continue;
        };
        let value = |next: &State, reward: f64, holds: bool| scatter((next, reward as i64, holds));
        let least = |samples: Vec<Sample>| {
            Extreme::Min.of(samples.iter().map(|it| value(&it.next, it.reward, it.holds(step, watched[0]))))
        };
        let mean = (0..DRAWS).map(|_| least(sample())).sum::<f64>() / DRAWS as f64;
        let (row, of) = (transition.row(), |it: Outcome| {
            value(&transition.states.get(it.next), it.reward, transition.labels[it.label].contains(&watched[0]))
        });
        let of_set = |set: &[u32]| Extreme::Min.of(set.iter().map(|&member| of(row.outcome(member as usize))));
        // Normalizing makes one ambiguity set of all, so the commitment is then known only to lie among its vertices.
        let vertices = if row.shape.inconsistent[1] > 0.0 { 0 } else { row.shape.list_vertices().unwrap() - 1 }
            ..row.shape.list_vertices().unwrap();
        let mut means =
            vertices.map(|it| row.shape.distribution(it).iter().map(|&(set, mass)| mass * of_set(set)).sum::<f64>());
        assert!(means.any(|want| (want - mean).abs() < 1.0), "seed {seed}");
    }
}

#[test]
fn action_ids_follow_the_sorted_order_of_their_atoms() {
    for (_, mut random) in cases(40) {
        let actions = Actions::of(&generate::process(&mut random, false).0);
        let sorted = every(&actions.space).sorted_by_key(|action| actions.space.names(action));
        for (id, action) in actions.ids().unwrap().zip_eq(sorted) {
            assert_eq!((actions.get(id), actions.id(&action)), (action, id));
        }
    }
}
