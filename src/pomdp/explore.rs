//! From the step of a program with `observation/1` to its explicit process.

use std::hash::Hash;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::knowledge::Known;
use super::model::{ActionId, BreachId, Norm, ObservationId, Outcome, Pomdp, State, StateId, gather, tidied};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Lists;
use crate::base::id::{Id, IdVec};
use crate::ground::program::AtomId;
use crate::model::{self, Detail, Row, Rows, Scope, Step, Transition, braces};
use crate::policy::names::Namer;
use crate::policy::table::Atoms;

/// A process as the program gives it, and the knowledge that is not yet applied to it.
pub struct Explored {
    pub pomdp: Pomdp,
    pub knowledge: Vec<Known>,
    /// The mass that `--inconsistent normalize` conditioned away.
    pub inconsistent: [f64; 2],
}

/// Lists the states that the start leads to. States, actions and observations are numbered as in `like`, which is
/// the `.pomdp` file that the program holds, if any. The rest follow in sorted order, with memory counting first.
pub fn explore(step: &Step, start: Transition, like: &Pomdp, budget: &Budget) -> Result<Explored> {
    let (program, namer) = (&step.program, Namer::new(step));
    let process = &program.process;
    let labelled =
        process.observations.iter().copied().chain(process.norms.iter().map(|norm| norm.violation)).collect_vec();
    let rows = Rows::new(
        step,
        &Scope { start: Some(start), all: false },
        Detail { labelled: &labelled, exact_rewards: true },
        budget,
    )?;

    let named = |id| (namer.memory(&rows.states.get(id)), namer.state(&rows.states.get(id)));
    let given = like.states.iter().map(|state| (Atoms::new(), state.atoms.clone()));
    let (states, state_ids) = number::<_, StateId>(given, rows.states.ids().map(named).collect());
    let joint_actions = step.actions.ids()?.collect_vec();
    let names = joint_actions.iter().map(|action| namer.action(action.0)).collect();
    let (actions, action_ids) = number::<_, ActionId>(like.actions.iter().cloned(), names);
    let seen = |label: &Vec<AtomId>| {
        process
            .observations
            .iter()
            .filter(|atom| label.binary_search(atom).is_ok())
            .map(|&atom| program.show(atom).into())
            .collect()
    };
    let used: IndexSet<_, FxBuildHasher> =
        rows.states.ids().flat_map(|id| rows.of(id)).flat_map(|row| row.shape.labels.iter().copied()).collect();
    let sights = used.iter().map(|&label| seen(&rows.labels[label])).collect();
    let (observations, observation_ids) = number::<Atoms, ObservationId>(like.observations.iter().cloned(), sights);
    let violated =
        |label: &Vec<AtomId>| process.norms.iter().positions(|norm| label.contains(&norm.violation)).collect();

    budget
        .reserve((4 * states.len() * actions.len() + 3 * size_of::<Outcome>() * rows.outcome_count()) as f64, || {
            "the process".to_owned()
        })?;
    let mut outcomes = Vec::new();
    for (id, row) in rows.states.ids().flat_map(|id| rows.of(id).map(move |row| (id, row))) {
        let place = || {
            format!(
                "the action {} in the state {}",
                braces(&step.actions.names(row.action)),
                step.states.show(&rows.states.get(id))
            )
        };
        let key = (state_ids[id.index()].index() * actions.len() + action_ids[row.action.index()].index()) as u32;
        outcomes.extend(precise(row, place)?.map(|(outcome, probability)| {
            let label = used.get_index_of(&outcome.label).expect("the labels of all rows are listed");
            let (next, observation) = (state_ids[outcome.next.index()], observation_ids[label]);
            (
                key,
                Outcome {
                    next,
                    observation,
                    probability,
                    reward: tidied(outcome.reward),
                    breach: BreachId::new(label),
                },
            )
        }));
    }
    // The search is sensitive to the last digit, and must go the same way whichever engine made the rows.
    outcomes.sort_by(|(i, a), (j, b)| {
        (i, a.next, a.observation).cmp(&(j, b.next, b.observation)).then(a.reward.total_cmp(&b.reward))
    });
    let start = precise(rows.start().expect("the scope has a start"), || "the start".to_owned())?;
    let mut start = start.map(|(outcome, probability)| (state_ids[outcome.next.index()], probability)).collect();
    gather(&mut start);

    let mut states: IdVec<StateId, State> =
        states.into_iter().map(|(memory, atoms)| State { atoms, memory, terminal: false }).collect();
    rows.states.ids().for_each(|id| states[state_ids[id.index()]].terminal = rows.is_terminal(id));
    let norm = |norm: &crate::ground::process::Norm| Norm {
        name: program.terms.show(norm.name),
        sanction: norm.sanction,
        priority: norm.priority,
    };
    let pomdp = Pomdp {
        rows: Lists::group(states.len() * actions.len(), outcomes),
        states,
        actions: actions.into(),
        observations: observations.into(),
        norms: process.norms.iter().map(norm).collect(),
        breaches: used.iter().map(|&label| violated(&rows.labels[label])).collect(),
        start,
    };
    let knowledge = knowledge(step, &rows, &pomdp, &state_ids, &action_ids);
    Ok(Explored { pomdp, knowledge, inconsistent: rows.inconsistent() })
}

/// The distinct names, with those `given` first and the rest sorted, and the number of each of `names`.
fn number<N: Clone + Ord + Hash, I: Id>(given: impl Iterator<Item = N>, names: Vec<N>) -> (Vec<N>, Vec<I>) {
    let all: IndexSet<N, FxBuildHasher> = given.chain(names.iter().cloned().sorted()).collect();
    let ids = names.iter().filter_map(|name| all.get_index_of(name)).map(I::new).collect();
    (all.into_iter().collect(), ids)
}

/// The outcomes of a row with their probabilities, if nature has no say in them.
fn precise(row: Row<'_>, place: impl FnOnce() -> String) -> Result<impl Iterator<Item = (model::Outcome, f64)>> {
    let Some(masses) = row.shape.precise() else {
        let cause =
            if row.shape.kind().intervals { "an interval label" } else { "a total choice with several stable models" };
        return Err(Error::new(format!("a process with observations must be precise, and {} is imprecise", place()))
            .note(format!("what follows depends on {cause}, so Bayes' rule gives no single belief")));
    };
    Ok(row.outcomes().zip(masses.iter().map(|mass| tidied(*mass).max(f64::MIN_POSITIVE))))
}

fn knowledge(step: &Step, rows: &Rows, pomdp: &Pomdp, state_ids: &[StateId], action_ids: &[ActionId]) -> Vec<Known> {
    let process = &step.program.process;
    let now: FxHashMap<AtomId, AtomId> =
        process.fluents.iter().flat_map(|fluent| &fluent.instances).map(|one| (one.next, one.now)).collect();
    let known = |declared: &crate::ground::process::Knowledge| {
        let (mut after, mut holds) =
            (IdVec::filled(false, pomdp.actions.len()), IdVec::filled(true, pomdp.states.len()));
        for (joint, &id) in action_ids.iter().enumerate() {
            after[id] =
                step.actions.space.atoms(&step.actions.get(model::ActionId::new(joint))).contains(&declared.action);
        }
        for (state, &id) in rows.states.ids().zip(state_ids) {
            let atoms = step.states.atoms(&rows.states.get(state));
            holds[id] = declared.formula.holds(&|atom| atoms.contains(&now[atom]));
        }
        Known { text: declared.text.clone(), origin: declared.origin, after, holds }
    };
    process.knowledge.iter().map(known).collect()
}
