//! A decision process that is built once, and then solved, evaluated and simulated.

use std::sync::{Arc, Mutex};

use super::process::scope;
use super::{Program, Settings};
use crate::base::budget::{Budget, Watcher};
use crate::base::error::{Error, Result};
use crate::base::source::{Source, SourceId, Sources, Span};
use crate::ground::program::AtomId;
use crate::ground::request::Request;
use crate::model::Step;
use crate::solve::{self, ObservableModel};

/// The decision process of a [`Program`]. It is grounded once, and lists its states once for as long as the start
/// stays the same, so further calls cost only their own work.
///
/// A temporal goal, and a policy that is given as rules or has an automaton, read atoms of their own. A call with one
/// builds the process anew.
///
/// ```
/// use credal::{EvaluateOptions, Program, SolveOptions};
///
/// let model = Program::from_files(&["programs/machine.pl"], None)?.model()?;
/// let hasty = model.solve(&SolveOptions { discount: Some(0.2), ..Default::default() })?;
/// let patient = model.solve(&SolveOptions::default())?;
/// let evaluation = model.evaluate_solution(&hasty, &EvaluateOptions { discount: Some(0.9), ..Default::default() })?;
/// assert!(evaluation.lower < patient.value);
/// # Ok::<(), credal::Error>(())
/// ```
pub struct Model {
    pub(super) program: Program,
    grounded: Option<Arc<Grounded>>,
    /// What was built for the latest start.
    latest: Arc<Mutex<Latest>>,
}

type Latest = Option<(StartOptions, Arc<solve::Model>)>;

/// The step, unless the program is a `.pomdp` file alone, and the sources that its spans point into. The source
/// after the program's own is left empty for a policy.
struct Grounded {
    step: Option<Arc<Step>>,
    sources: Sources,
}

/// `--state` and `--all-states`.
#[derive(Clone, PartialEq)]
pub(super) struct StartOptions {
    pub state: Option<String>,
    pub all_states: bool,
}

/// What a command reads in a process, beside its states, rewards and norms.
#[derive(Default)]
pub(super) struct Reads {
    /// The atoms of a goal, and of a policy's automaton.
    pub atoms: Vec<Span>,
    /// Rules that derive `do(Action)`. They are the source after the program's own.
    pub rules: Option<SourceId>,
}

pub(super) struct Built {
    pub model: Arc<solve::Model>,
    pub atoms: ReadAtoms,
}

#[derive(Default)]
pub(super) struct ReadAtoms {
    /// The ground instances of each of [`Reads::atoms`].
    pub instances: Vec<Vec<AtomId>>,
    /// The `do` atoms that [`Reads::rules`] can derive.
    pub decisions: Vec<AtomId>,
}

impl Program {
    /// Grounds the decision process of this program, for several calls to share.
    pub fn model(&self) -> Result<Model> {
        self.run(|sources, budget| {
            sources.push(Source::from_text("", ""));
            let step = self.step_unless_pomdp(sources, budget)?;
            Ok(Model { grounded: Some(Arc::new(Grounded { step, sources: sources.clone() })), ..Model::unbuilt(self) })
        })
    }

    /// The step of the program and a policy's rules, which watches the atoms that are read.
    pub(super) fn step_reading(
        &self,
        reads: &Reads,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<(Arc<Step>, ReadAtoms)> {
        let mut request = Request::default();
        reads.atoms.iter().for_each(|&atom| _ = request.ask(atom, true));
        let (mut grounding, decisions) = match reads.rules {
            Some(rules) => self.ground_with_policy(rules, request, sources, budget)?,
            None => (self.ground_process(sources, request, budget)?, Vec::new()),
        };
        grounding.goals.truncate(reads.atoms.len());
        let watched: indexmap::IndexSet<AtomId> = grounding.goals.iter().flatten().chain(&decisions).copied().collect();
        let step = self.planning_step(grounding.program, &Vec::from_iter(watched), budget)?;
        Ok((step, ReadAtoms { instances: grounding.goals, decisions }))
    }
}

impl Model {
    /// The same model, under other limits and with another watcher. The two share all that is built.
    pub fn with_limits(&self, settings: &Settings, watcher: Arc<dyn Watcher>) -> Result<Model> {
        let Settings { timeout, memory, threads, .. } = *settings;
        if *settings != (Settings { timeout, memory, threads, ..self.program.settings.clone() }) {
            return Err(Error::usage("once a model is built, only `timeout`, `memory` and `threads` can change"));
        }
        let program = Program { settings: settings.clone(), watcher, ..self.program.clone() };
        Ok(Model { program, grounded: self.grounded.clone(), latest: self.latest.clone() })
    }

    /// A model for one call, which grounds within that call's limits.
    pub(super) fn unbuilt(program: &Program) -> Model {
        Model { program: program.clone(), grounded: None, latest: Arc::default() }
    }

    /// The process for one command. Only a policy and the texts of `reads` may have been added to the sources so far.
    pub(super) fn build(
        &self,
        reads: &Reads,
        start: StartOptions,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Built> {
        let is_plain =
            reads.atoms.is_empty() && reads.rules.is_none() && sources.len() <= self.program.sources.len() + 1;
        let Some(grounded) = self.grounded.as_ref().filter(|_| is_plain) else {
            let (step, atoms) = match is_plain {
                true => (self.program.step_unless_pomdp(sources, budget)?, ReadAtoms::default()),
                false => self.program.step_reading(reads, sources, budget).map(|(step, atoms)| (Some(step), atoms))?,
            };
            return Ok(Built { model: self.assemble(step, atoms.instances.concat(), &start, sources, budget)?, atoms });
        };
        let policy = sources.entries().nth(self.program.sources.len()).map(|(id, source)| (id, source.clone()));
        sources.clone_from(&grounded.sources);
        policy.into_iter().for_each(|(id, source)| sources[id] = source);
        let latest = || self.latest.lock().expect("no thread panics");
        let known = latest().as_ref().filter(|(own, _)| *own == start).map(|(_, model)| model.clone());
        let model =
            known.map_or_else(|| self.assemble(grounded.step.clone(), Vec::new(), &start, sources, budget), Ok)?;
        *latest() = Some((start, model.clone()));
        Ok(Built { model, atoms: ReadAtoms::default() })
    }

    fn assemble(
        &self,
        step: Option<Arc<Step>>,
        labelled: Vec<AtomId>,
        start: &StartOptions,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Arc<solve::Model>> {
        let state = start.state.as_deref();
        Ok(Arc::new(match step {
            Some(step) if step.program.process.observations.is_empty() => {
                step.program.process.refuse_knowledge()?;
                let scope = scope(&step, sources, state, start.all_states, budget)?;
                solve::Model::Observable(ObservableModel::new(step, scope, labelled).into())
            }
            Some(_) if !labelled.is_empty() => return Err(solve::needs_to_see_the_state()),
            step => solve::Model::PartiallyObservable(
                self.program.observed(step, state, sources, budget)?.informed()?.into(),
            ),
        }))
    }
}
