//! From the step of a program with `observation/1` to its explicit process.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::knowledge::Known;
use super::model::{ActionId, Belief, BreachId, Norm, ObservationId, Outcome, Pomdp, State, StateId, gather, tidied};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::ground::process;
use crate::ground::program::AtomId;
use crate::model::{self, Detail, LabelId, NamedRows, Row, Scope, Step, Transition, braces};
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
    let (observables, norms) = (&program.process.observations, &program.process.norms);
    let labelled = observables.iter().copied().chain(norms.iter().map(|norm| norm.violation)).collect_vec();
    let detail = Detail { labelled: &labelled, exact_rewards: true };
    let rows = &NamedRows::new(step, &Scope { start: Some(start), all: false }, detail, budget)?;

    let named = |id| (namer.memory(&rows.states.get(id)), namer.state(&rows.states.get(id)));
    let given = like.states.iter().map(|state| (Atoms::new(), state.atoms.clone()));
    let (states, state_ids) = number::<_, StateId>(given, rows.states.ids().map(named).collect());
    let names = step.actions.ids()?.map(|action| namer.action(action.0)).collect();
    let (actions, action_ids) = number::<_, ActionId>(like.actions.iter().cloned(), names);
    let labels: IndexSet<LabelId, FxBuildHasher> =
        rows.states.ids().flat_map(|id| rows.of(id)).flat_map(|row| row.shape.labels.iter().copied()).collect();
    let shown: FxHashMap<AtomId, Arc<str>> =
        observables.iter().map(|&atom| (atom, program.show(atom).into())).collect();
    let seen =
        |&label: &LabelId| rows.labels[label].iter().filter_map(|atom| shown.get(atom)).cloned().sorted().collect();
    let (observations, observation_ids) =
        number::<Atoms, ObservationId>(like.observations.iter().cloned(), labels.iter().map(seen).collect());
    let violated =
        |&label: &LabelId| norms.iter().positions(|norm| rows.labels[label].contains(&norm.violation)).collect();

    let mut states: IdVec<StateId, State> =
        states.into_iter().map(|(memory, atoms)| State { atoms, memory, terminal: false }).collect();
    rows.states.ids().for_each(|id| states[state_ids[id.index()]].terminal = rows.is_terminal(id));
    let norm = |norm: &process::Norm| Norm {
        name: program.terms.show(norm.name),
        sanction: norm.sanction,
        priority: norm.priority,
    };
    let breaches = labels.iter().map(violated).collect();
    let listing = Listing { step, rows, states: state_ids, actions: action_ids, labels, observations: observation_ids };
    let pomdp = Pomdp {
        rows: listing.outcomes(states.len(), actions.len(), budget)?,
        start: listing.start()?,
        states,
        actions: actions.into(),
        observations: observations.into(),
        norms: norms.iter().map(norm).collect(),
        breaches,
    };
    Ok(Explored { knowledge: listing.knowledge(&pomdp), pomdp, inconsistent: rows.inconsistent() })
}

/// The distinct names, with those `given` first and the rest sorted, and the number of each of `names`.
fn number<N: Clone + Ord + Hash, I: Id>(given: impl Iterator<Item = N>, names: Vec<N>) -> (Vec<N>, Vec<I>) {
    let all: IndexSet<N, FxBuildHasher> = given.chain(names.iter().cloned().sorted()).collect();
    let ids = names.iter().filter_map(|name| all.get_index_of(name)).map(I::new).collect();
    (all.into_iter().collect(), ids)
}

/// The rows of a step, and the number that the process gives to each of their states and actions.
struct Listing<'a> {
    step: &'a Step,
    rows: &'a NamedRows,
    states: Vec<StateId>,
    actions: Vec<ActionId>,
    /// The labels that some row has. The position of each is its breach, and that of its observation.
    labels: IndexSet<LabelId, FxBuildHasher>,
    observations: Vec<ObservationId>,
}

impl Listing<'_> {
    fn outcomes(&self, states: usize, actions: usize, budget: &Budget) -> Result<Csr<Outcome>> {
        let Listing { step, rows, .. } = self;
        let bytes = 4 * states * actions + 3 * size_of::<Outcome>() * rows.outcome_count();
        budget.reserve(bytes as f64, || "the process".to_owned())?;
        // The search is sensitive to the last digit, and must go the same way whichever engine made the rows.
        let mut known = FxHashMap::default();
        let mut tidy = |value: f64| *known.entry(value.to_bits()).or_insert_with(|| tidied(value));
        let mut outcomes = Vec::with_capacity(rows.outcome_count());
        for (id, row) in rows.states.ids().flat_map(|id| rows.of(id).map(move |row| (id, row))) {
            let place = || {
                let (action, state) = (braces(&step.actions.names(row.action)), step.states.show(&rows.states.get(id)));
                format!("the action {action} in the state {state}")
            };
            let key = (self.states[id.index()].index() * actions + self.actions[row.action.index()].index()) as u32;
            let first = outcomes.len();
            for (outcome, &mass) in row.outcomes().zip(precise(row, place)?) {
                let label = self.labels.get_index_of(&outcome.label).expect("the labels of all rows are listed");
                let (next, observation) = (self.states[outcome.next.index()], self.observations[label]);
                let (probability, reward) = (tidy(mass).max(f64::MIN_POSITIVE), tidy(outcome.reward));
                outcomes.push((key, Outcome { next, observation, probability, reward, breach: BreachId::new(label) }));
            }
            outcomes[first..].sort_by(|(_, a), (_, b)| {
                (a.next, a.observation).cmp(&(b.next, b.observation)).then(a.reward.total_cmp(&b.reward))
            });
        }
        Ok(Csr::group(states * actions, outcomes))
    }

    fn start(&self) -> Result<Belief> {
        let row = self.rows.start().expect("the scope has a start");
        let masses = precise(row, || "the start".to_owned())?.iter().map(|&mass| tidied(mass).max(f64::MIN_POSITIVE));
        let mut start = row.next.iter().map(|next| self.states[next.index()]).zip(masses).collect();
        gather(&mut start);
        Ok(start)
    }

    fn knowledge(&self, pomdp: &Pomdp) -> Vec<Known> {
        let (Listing { step, rows, .. }, process) = (self, &self.step.program.process);
        let now: FxHashMap<AtomId, AtomId> =
            process.fluents.iter().flat_map(|fluent| &fluent.instances).map(|one| (one.next, one.now)).collect();
        let known = |declared: &process::Knowledge| {
            let mut after = IdVec::filled(false, pomdp.actions.len());
            for (joint, &id) in self.actions.iter().enumerate() {
                let atoms = step.actions.space.atoms(&step.actions.get(model::ActionId::new(joint)));
                after[id] = atoms.contains(&declared.action);
            }
            let mut holds = IdVec::filled(true, pomdp.states.len());
            for (state, &id) in rows.states.ids().zip(&self.states) {
                let atoms = step.states.atoms(&rows.states.get(state));
                holds[id] = declared.formula.holds(&|atom| atoms.contains(&now[atom]));
            }
            Known { text: declared.text.clone(), origin: declared.origin, after, holds }
        };
        process.knowledge.iter().map(known).collect()
    }
}

/// The probabilities of a row's outcomes, if nature has no say in them.
fn precise(row: Row<'_>, place: impl FnOnce() -> String) -> Result<&[f64]> {
    row.shape.precise().ok_or_else(|| {
        let cause =
            if row.shape.kind().intervals { "an interval label" } else { "a total choice with several stable models" };
        Error::new(format!("a process with observations must be precise, and {} is imprecise", place()))
            .note(format!("what follows depends on {cause}, so Bayes' rule gives no single belief"))
    })
}
