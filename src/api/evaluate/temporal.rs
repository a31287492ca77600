//! `evaluate` for the probability of a temporal goal.

use itertools::Itertools;

use super::source::PolicySource;
use super::{EvaluateOptions, Evaluation, StateValue};
use crate::api::process::scope;
use crate::api::solve::norms::{self, up_to_limit};
use crate::api::solve::options::refuse_others;
use crate::api::solve::temporal::{decisions, labelled, measure_norms, norm_discount, request, staged};
use crate::api::{Decision, Move, Program};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::base::source::{Source, Sources};
use crate::model::{Detail, NamedRows, Scope, StateTable, Step};
use crate::policy::file::{Kind, PolicyFile};
use crate::policy::given::Given;
use crate::temporal::automata::{Automaton, Letters, Shape, hoa};
use crate::temporal::controller::{Controller, Stored, no_action};
use crate::temporal::game::Solved;
use crate::temporal::goal::{Goal, whole};
use crate::temporal::product::{Board, Control, Product};
use crate::temporal::watch::Watch;

const APPLY: &[&str] = &["policy", "ltl", "hoa", "discount", "epsilon", "state", "all_states", "summary", "full"];

/// A policy file of the kind `automaton`, with its automaton read.
pub(in crate::api) struct Remembering {
    pub stored: Stored,
    pub file: PolicyFile,
    pub memory: Automaton,
    pub given: hoa::Given,
}

impl Remembering {
    pub fn read(policy: &PolicySource, sources: &mut Sources, letters: &mut Letters) -> Result<Option<Remembering>> {
        let (PolicySource::Json(file), Kind::Automaton) = (policy, policy.kind()) else { return Ok(None) };
        let (stored, name): (Stored, _) = (file.body(sources)?, sources[file.source].name.clone());
        let text = whole(Source::from_text(format!("the automaton in {name}"), &stored.automaton), sources);
        let given = hoa::read(sources, text, letters)?;
        let memory = given.memory().ok_or_else(|| {
            Error::new(format!("the automaton in {name} must start at state 0, and list each of its states"))
        })?;
        Ok(Some(Remembering { stored, file: file.clone(), memory, given }))
    }
}

impl Program {
    pub(super) fn evaluate_goal(
        &self,
        policy: &PolicySource,
        options: &EvaluateOptions,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Evaluation> {
        refuse_others(options, APPLY, "a temporal goal")?;
        let letters = &mut Letters::new(budget);
        let remembering = Remembering::read(policy, sources, letters)?;
        let goal =
            match (Goal::of_options(options.ltl.as_deref(), options.hoa.as_deref(), sources, letters)?, &remembering) {
                (Some(asked), _) => asked,
                (None, own) => {
                    let Remembering { stored, given, .. } =
                        own.as_ref().expect("the goal is asked for, or is the policy's own");
                    Goal { name: stored.goal.clone(), atoms: given.atoms.clone(), language: given.language(letters)? }
                }
            };
        let automaton = goal.language.automaton(Shape::Parity, letters)?;
        let spans = goal.atoms.iter().chain(remembering.iter().flat_map(|own| &own.given.atoms)).copied().collect_vec();
        let (grounding, deeds) = policy.ground(self, request(&spans), sources, budget)?;
        let (step, atoms) = self.step_for_goal(grounding, spans.len(), &deeds, budget)?;
        let discount = norm_discount(&step, options.discount)?;
        let scope = scope(&step, sources, options.state.as_deref(), options.all_states, budget)?;
        let scope = Scope { all: options.all_states || scope.start.is_none(), ..scope };
        let detail = Detail { labelled: &labelled(&step, &atoms), exact_rewards: false };
        let (rows, controller) = match &remembering {
            Some(Remembering { stored, file, .. }) => {
                follow(&step, &scope, detail, stored.controller(&step, file, budget)?, budget)?
            }
            None => follow_table(&step, &scope, detail, &policy.given(&step, &deeds, sources, budget)?, budget)?,
        };

        let (forgetful, (goal_atoms, memory_atoms)) = (Automaton::forgetful(), atoms.split_at(goal.atoms.len()));
        let memory = Watch::new(remembering.as_ref().map_or(&forgetful, |own| &own.memory), letters, memory_atoms);
        let (board, stages) = (Board { step: &step, rows: &rows, allowed: None }, memory.automaton.stages());
        let control = Control::Bound { controller: &controller, memory, lenient: false };
        let mut product = Product::new(board, Watch::new(&automaton, letters, goal_atoms), control, scope.all, budget)?;
        let worst = product.game.solve(options.epsilon, budget)?;
        product.game.make_nature_kind();
        let best = product.game.solve(options.epsilon, budget)?;
        let mut evaluation = Evaluation {
            lower: product.start.map(|start| worst.lower[start]),
            upper: product.start.map(|start| best.lower[start].max(worst.lower[start])),
            error: worst.gap().max(best.gap()).max(options.epsilon),
            states: rows.states.len(),
            inconsistent: Some(rows.inconsistent()).filter(|mass| mass[1] > 0.0),
            goal: Some(goal.name),
            norms: norms::declared(&step),
            policy: if options.summary { Vec::new() } else { values(board, &product, [&worst, &best], stages)? },
            full: options.full,
            stopped: worst.stopped.clone().or(best.stopped),
            ..Evaluation::default()
        };
        let measured = measure_norms(board, &mut product, &worst, (discount, options.epsilon), budget);
        up_to_limit(measured.map(|norms| evaluation.norms = norms), &mut evaluation.stopped)?;
        Ok(evaluation)
    }
}

/// The rows that a controller may play, and the controller over their states.
fn follow(
    step: &Step,
    scope: &Scope,
    detail: Detail,
    (controller, states): (Controller, StateTable),
    budget: &Budget,
) -> Result<(NamedRows, Controller)> {
    let taken = Csr::group(states.len(), controller.actions.iter().map(|(&(state, _), &action)| (state.0, action)));
    let only = |state: &[u32]| match states.find(state).map(|state| &taken[state.index()]) {
        Some(actions @ [_, ..]) => Ok(actions.iter().copied().sorted().dedup().collect()),
        _ => Err(no_action(step, state, Automaton::START)),
    };
    let rows = NamedRows::restricted(step, scope, detail, &only, budget)?;
    let controller = controller.renumbered(|state| rows.states.find(&states.get(state)));
    Ok((rows, controller))
}

fn follow_table(
    step: &Step,
    scope: &Scope,
    detail: Detail,
    given: &Given,
    budget: &Budget,
) -> Result<(NamedRows, Controller)> {
    if let Some(horizon) = given.horizon {
        return Err(Error::new(format!(
            "this policy was made for {horizon} steps, and a temporal goal is about runs without end"
        )));
    }
    let rows = NamedRows::restricted(step, scope, detail, &|state| Ok(vec![given.require(state, 1)?]), budget)?;
    let actions =
        rows.states.ids().flat_map(|state| rows.of(state).map(move |row| ((state, Automaton::START), row.action)));
    let controller = Controller { actions: actions.collect(), ..Controller::default() };
    Ok((rows, controller))
}

/// The probabilities at the positions where the whole goal is still ahead.
fn values(board: Board, product: &Product, solved: [&Solved; 2], stages: usize) -> Result<Vec<StateValue>> {
    let rows = |solved| staged(board, product, solved, |position| position.goal == Automaton::START);
    let [lower, upper] = solved.map(|solved| rows(solved).map(|rows| decisions(rows, stages)));
    let join = |(Decision { state, memory, action, value, .. }, upper): (Decision, Decision)| StateValue {
        choice: Move { state, memory, action },
        lower: value,
        upper: upper.value.max(value),
    };
    Ok(lower?.into_iter().zip(upper?).map(join).collect())
}
