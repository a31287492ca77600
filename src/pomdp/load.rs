//! From a `.pomdp` file, or the step of a program with `observation/1`, to its [`Pomdp`].

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::belief::Belief;
use super::builder::{BYTES_PER_OUTCOME, PomdpBuilder};
use super::cassandra::PomdpFile;
use super::knowledge::{Postcondition, remove_transitions};
use super::model::{NamedNorm, Names, ObservationId, Pomdp, StateName};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::ground::process;
use crate::ground::program::AtomId;
use crate::model::{
    ActionId, Detail, LabelId, NamedRows, Outcome, Rounding, Row, Scope, StateId, Step, Transition, braces,
    relative_error, sum_by_key,
};
use crate::plan::objective::Accumulation;
use crate::policy::names::Namer;
use crate::policy::table::Atoms;

/// A process, and what its sources say besides.
pub struct LoadedPomdp {
    pub pomdp: Pomdp,
    /// The knowledge that is not yet applied to `pomdp`.
    pub knowledge: Vec<Postcondition>,
    /// Every observation atom, including those that never hold.
    pub observables: Vec<Arc<str>>,
    /// The discount and the horizon that its files give.
    pub discount: Option<f64>,
    pub horizon: Option<usize>,
    /// Whether a `.pomdp` file gave costs, which are rewards with the other sign here.
    pub costs: bool,
    /// The mass that `--inconsistent normalize` conditioned away, if any.
    pub inconsistent: Option<[f64; 2]>,
}

impl LoadedPomdp {
    /// The process of a file alone, from its own start or from a state.
    pub fn of_file(file: &PomdpFile, start: Option<StateId>, budget: &Budget) -> Result<LoadedPomdp> {
        let pomdp = file.pomdp(start, budget)?;
        Ok(LoadedPomdp {
            observables: pomdp.names.observations.concat(),
            pomdp,
            knowledge: Vec::new(),
            discount: file.discount,
            horizon: None,
            costs: file.costs,
            inconsistent: None,
        })
    }

    /// Lists the states that the start leads to. States, actions and observations are numbered as in the `.pomdp` file
    /// that the program holds, if any. The rest follow in sorted order, with memory counting first.
    pub fn of_step(step: &Step, start: Transition, file: Option<&PomdpFile>, budget: &Budget) -> Result<LoadedPomdp> {
        let (observables, norms) = (&step.program.process.observations, &step.program.process.norms);
        let labelled = observables.iter().copied().chain(norms.iter().map(|norm| norm.violation)).collect_vec();
        let detail = Detail { labelled: &labelled, exact_rewards: true };
        let rows = &NamedRows::new(step, &Scope { start: Some(start), all: false }, detail, budget)?;
        let (names, renumbering) = Renumbering::new(step, rows, file.map(PomdpFile::names).unwrap_or_default())?;
        let knowledge = renumbering.knowledge(&names);
        Ok(LoadedPomdp {
            pomdp: renumbering.pomdp(names, file.map(PomdpFile::rounding_as_clauses).unwrap_or_default(), budget)?,
            knowledge,
            observables: observables.iter().map(|&atom| step.program.show(atom).into()).collect(),
            discount: file.and_then(|file| file.discount).or(step.program.process.discount),
            horizon: step.program.process.horizon,
            costs: file.is_some_and(|file| file.costs),
            inconsistent: Some(rows.inconsistent()).filter(|mass| mass[1] > 0.0),
        })
    }

    /// Removes the transitions that contradict the knowledge.
    pub fn informed(self) -> Result<LoadedPomdp> {
        Ok(LoadedPomdp { pomdp: remove_transitions(self.pomdp, &self.knowledge)?, knowledge: Vec::new(), ..self })
    }

    /// The number of states that the start leads to.
    pub fn state_count(&self) -> usize {
        self.pomdp.reachable().into_iter().filter(|&reached| reached).count()
    }
}

impl Pomdp {
    /// Refuses a total reward if no run can end.
    pub fn accumulation(&self, discount: f64, horizon: Option<usize>) -> Result<Accumulation> {
        let accumulation = Accumulation::new(discount, horizon);
        if accumulation.is_total() && !self.has_terminal_states() {
            return Err(Error::new("a discount of 1 needs a horizon or terminal states")
                .help("give --horizon, or a --discount below 1"));
        }
        Ok(accumulation)
    }
}

/// The distinct names, with those `given` first and the rest sorted, and the number of each of `names`.
fn number<N: Clone + Ord + Hash, I: Id>(given: impl IntoIterator<Item = N>, names: Vec<N>) -> (Vec<N>, Vec<I>) {
    let all: IndexSet<N, FxBuildHasher> = given.into_iter().chain(names.iter().cloned().sorted()).collect();
    let ids = names.iter().filter_map(|name| all.get_index_of(name)).map(I::new).collect();
    (all.into_iter().collect(), ids)
}

/// The rows of a step, and the number that the process gives to each of their states, actions and observations.
struct Renumbering<'a> {
    step: &'a Step,
    rows: &'a NamedRows,
    states: IdVec<StateId, StateId>,
    actions: IdVec<ActionId, ActionId>,
    /// The labels that some row has.
    observations: Vec<(LabelId, ObservationId)>,
}

impl<'a> Renumbering<'a> {
    fn new(step: &'a Step, rows: &'a NamedRows, given: Names) -> Result<(Names, Renumbering<'a>)> {
        let (program, namer) = (&step.program, Namer::new(step));
        let named = |id| (namer.memory(&rows.states.get(id)), namer.state(&rows.states.get(id)));
        let given_states = given.states.into_iter().map(|state| (state.memory, state.atoms));
        let (state_names, states) = number(given_states, rows.state_ids().map(named).collect());
        let (action_names, actions) =
            number(given.actions, step.actions.ids()?.map(|action| namer.action(action.0)).collect());

        let used = rows.state_ids().flat_map(|id| rows.of(id)).flat_map(|row| row.shape.labels.iter().copied());
        let labels: IndexSet<LabelId, FxBuildHasher> = used.collect();
        let shown: FxHashMap<AtomId, Arc<str>> =
            program.process.observations.iter().map(|&atom| (atom, program.show(atom).into())).collect();
        let seen = |&label: &LabelId| -> Atoms {
            rows.labels[label].iter().filter_map(|atom| shown.get(atom)).cloned().sorted().collect()
        };
        let (observation_names, observations) = number(given.observations, labels.iter().map(seen).collect());

        let norm = |norm: &process::Norm| NamedNorm {
            name: program.terms.show(norm.name),
            sanction: norm.sanction,
            priority: norm.priority,
        };
        let names = Names {
            states: state_names.into_iter().map(|(memory, atoms)| StateName { atoms, memory }).collect(),
            actions: action_names.into(),
            observations: observation_names.into(),
            norms: program.process.norms.iter().map(norm).collect(),
        };
        let observations = labels.into_iter().zip(observations).collect();
        Ok((names, Renumbering { step, rows, states: states.into(), actions: actions.into(), observations }))
    }

    /// `earlier` is the error that the program's own numbers have.
    fn pomdp(&self, names: Names, earlier: Rounding, budget: &Budget) -> Result<Pomdp> {
        let Renumbering { step, rows, .. } = self;
        budget.reserve(BYTES_PER_OUTCOME * rows.outcome_count() as f64, || "the process".to_owned())?;
        self.require_precise()?;
        let mut originals = IdVec::<StateId, _>::filled(None, names.states.len());
        self.states.entries().for_each(|(original, &state)| originals[state] = Some(original));
        let mut builder = PomdpBuilder::new(names);
        let mut labels = IdVec::filled((LabelId(0), ObservationId(0)), rows.labels.len());
        for &(label, observation) in &self.observations {
            let violations = (0..step.program.process.norms.len()).filter(|&norm| rows.violates(label, norm));
            labels[label] = (builder.label(observation, violations), observation);
        }
        let mut tidier = Tidier::default();
        for original in originals {
            let own = original.into_iter().flat_map(|original| rows.of(original));
            for row in own.sorted_by_key(|row| self.actions[row.action]) {
                let order = |(_, a): &(f64, Outcome), (_, b): &(f64, Outcome)| {
                    (a.next, labels[a.label].1).cmp(&(b.next, labels[b.label].1)).then(a.reward.total_cmp(&b.reward))
                };
                let mut outcomes = self.outcomes(row, &mut tidier);
                outcomes.sort_by(order);
                outcomes.iter_mut().for_each(|(_, outcome)| outcome.label = labels[outcome.label].0);
                builder.push_row(self.actions[row.action], &outcomes)?;
            }
            builder.end_state();
        }
        let start = self.outcomes(rows.start().expect("the scope has a start"), &mut tidier);
        let mut start = start.iter().map(|&(mass, outcome)| (outcome.next, mass)).collect_vec();
        let belief: Belief = sum_by_key(&mut start).collect();

        let own = rows.rounding();
        let rounding = Rounding {
            mass: earlier.mass + own.mass + tidier.change + relative_error(1),
            relative_reward: earlier.relative_reward + own.relative_reward + tidier.change + relative_error(1),
            absolute_reward: own.of_reward(tidier.cancelled),
            underflow: own.underflow,
        };
        Ok(builder.finish(belief, rounding))
    }

    /// The outcomes of a precise row, with the process's numbers for their next states.
    fn outcomes(&self, row: Row, tidier: &mut Tidier) -> Vec<(f64, Outcome)> {
        let outcome = |(&mass, outcome, own): (&f64, Outcome, &f64)| {
            tidier.cancelled = tidier.cancelled.max(row.reward.abs() + own.abs() - outcome.reward.abs());
            let renamed = Outcome { next: self.states[outcome.next], reward: tidier.tidy(outcome.reward), ..outcome };
            (tidier.tidy(mass.max(f64::MIN_POSITIVE)), renamed)
        };
        itertools::izip!(&row.shape.masses, row.outcomes(), &row.shape.rewards).map(outcome).collect()
    }

    fn require_precise(&self) -> Result<()> {
        let Renumbering { step, rows, .. } = self;
        let steps = rows.state_ids().flat_map(|id| rows.of(id).map(move |row| (Some(id), row)));
        let mut all = steps.chain(rows.start().map(|row| (None, row)));
        let Some((state, row)) = all.find(|(_, row)| row.shape.precise().is_none()) else { return Ok(()) };
        let place = state.map_or("the start".to_owned(), |state| {
            let (action, state) = (braces(&step.actions.names(row.action)), step.states.show(&rows.states.get(state)));
            format!("the action {action} in the state {state}")
        });
        let cause =
            if row.shape.kind().intervals { "an interval label" } else { "a total choice with several stable models" };
        Err(Error::new(format!("a process with observations must be precise, and {place} is imprecise"))
            .note(format!("what follows depends on {cause}, so Bayes' rule gives no single belief")))
    }

    fn knowledge(&self, names: &Names) -> Vec<Postcondition> {
        let (Renumbering { step, rows, .. }, process) = (self, &self.step.program.process);
        let now: FxHashMap<AtomId, AtomId> = process.instances().map(|one| (one.next, one.now)).collect();
        let postcondition = |declared: &process::Knowledge| {
            let mut after = IdVec::filled(false, names.actions.len());
            for (original, &action) in self.actions.entries() {
                after[action] = step.actions.space.atoms(&step.actions.get(original)).contains(&declared.action);
            }
            let mut holds = IdVec::filled(true, names.states.len());
            for (original, &state) in self.states.entries() {
                let atoms = step.states.atoms(&rows.states.get(original));
                holds[state] = declared.formula.holds(&|atom| atoms.contains(&now[atom]));
            }
            Postcondition { text: declared.text.clone(), origin: declared.origin, after, holds }
        };
        process.knowledge.iter().map(postcondition).collect()
    }
}

/// A number to fifteen digits, which undoes the rounding in a short product of decimals.
pub fn tidied(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value) + 0.0
}

/// Rounds the numbers of the rows to fifteen digits, and measures the error. The search is sensitive to the last digit,
/// and must go the same way whichever engine made the rows.
#[derive(Default)]
struct Tidier {
    known: FxHashMap<u64, f64>,
    /// The greatest relative change.
    change: f64,
    /// The most that was lost to cancellation between the reward of a row and that of an outcome.
    cancelled: f64,
}

impl Tidier {
    fn tidy(&mut self, value: f64) -> f64 {
        let tidy = *self.known.entry(value.to_bits()).or_insert_with(|| tidied(value));
        self.change = self.change.max((tidy - value).abs() / value.abs().max(f64::MIN_POSITIVE));
        tidy
    }
}
