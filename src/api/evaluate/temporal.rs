//! `evaluate` for the probability of a temporal goal.

use itertools::Itertools;

use super::source::PolicySource;
use super::{EvaluateOptions, Evaluation, StateValue};
use crate::api::process::scope;
use crate::api::solve::norms::{self, up_to_limit};
use crate::api::solve::options::refuse_others;
use crate::api::solve::temporal::{decisions, norm_discount, request};
use crate::api::{Decision, Move, Program};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::model::{Extreme, Scope};
use crate::plan::state_space::StateSpace;
use crate::policy::file::Kind;
use crate::solve::goals::{GoalChain, measure_norms, rows};
use crate::temporal::automata::AutomatonState;
use crate::temporal::file::{ControllerFile, named};
use crate::temporal::{Entry, Goal, Probabilities, ensured};

const APPLY: &[&str] = &["policy", "ltl", "hoa", "discount", "epsilon", "state", "all_states", "summary", "full"];

/// The policy's file, if it is of the kind `automaton`.
pub(in crate::api) fn controller_file(
    policy: &PolicySource,
    sources: &mut Sources,
    budget: &Budget,
) -> Result<Option<ControllerFile>> {
    let (PolicySource::Json(file), Kind::Automaton) = (policy, policy.kind()) else { return Ok(None) };
    ControllerFile::read(file, sources, budget).map(Some)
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
        let file = controller_file(policy, sources, budget)?;
        let asked = Goal::of_options(options.ltl.as_deref(), options.hoa.as_deref(), sources, budget)?;
        let own = file.as_ref().map(|file| &file.goal);
        let goal = asked.as_ref().or(own).expect("the goal is asked for, or is the policy's own");
        let spans = goal.atoms.iter().chain(own.iter().flat_map(|own| &own.atoms)).copied().collect_vec();
        let (grounding, deeds) = policy.ground(self, request(&spans), sources, budget)?;
        let (step, atoms) = self.step_for_goal(grounding, spans.len(), &deeds, budget)?;
        let (goal_atoms, memory_atoms) = atoms.split_at(goal.atoms.len());
        let monitor = goal.monitor(goal_atoms, sources)?;
        let discount = norm_discount(&step, options.discount)?;
        let scope = scope(&step, sources, options.state.as_deref(), options.all_states, budget)?;
        let scope = Scope { all: options.all_states || scope.start.is_none(), ..scope };
        let space;
        let (followed, memories) = if let Some(file) = &file {
            let controller = file.controller(&step, memory_atoms, sources, budget)?;
            space = StateSpace::sparse(&step, &scope, &atoms.concat(), Some(&controller.actions_taken()), budget)?;
            (GoalChain::new(&space, &controller, scope.all, budget)?, controller.monitor.state_count())
        } else {
            let given = policy.given(&step, &deeds, sources, budget)?;
            if let Some(horizon) = given.horizon {
                return Err(Error::new(format!(
                    "this policy was made for {horizon} steps, and a temporal goal is about runs without end"
                )));
            }
            let taken = |state: &[u32]| Ok(vec![given.require(state, 1)?]);
            space = StateSpace::sparse(&step, &scope, &atoms.concat(), Some(&taken), budget)?;
            (GoalChain::new(&space, &given, scope.all, budget)?, 1)
        };

        let worst = followed.probabilities(&monitor, Extreme::Min, options.epsilon, budget)?;
        let kindest = (!space.kind().is_precise())
            .then(|| followed.probabilities(&monitor, Extreme::Max, options.epsilon, budget));
        let kindest = kindest.transpose()?;
        let best = kindest.as_ref().unwrap_or(&worst);
        let bounds = [&worst, best].into_iter().flat_map(|found| found.states.iter().chain([&found.start])).flatten();
        let mut evaluation = Evaluation {
            lower: worst.start.map(ensured),
            upper: best.start.zip(worst.start).map(|(best, worst)| ensured(best).max(ensured(worst))),
            error: bounds.map(|bounds| bounds.width()).fold(options.epsilon, f64::max),
            states: space.len(),
            inconsistent: space.inconsistent(),
            goal: Some(monitor.name),
            norms: norms::declared(&step),
            policy: if options.summary { Vec::new() } else { values(&space, &followed, [&worst, best], memories) },
            full: options.full,
            stopped: worst.stopped.clone().or(best.stopped.clone()),
            ..Evaluation::default()
        };
        let measured =
            measure_norms((&space, &followed.chain), (discount, evaluation.error), &mut evaluation.norms, budget);
        up_to_limit(measured, &mut evaluation.stopped)?;
        Ok(evaluation)
    }
}

/// The probabilities in the states where the whole goal is still ahead.
fn values(space: &StateSpace, followed: &GoalChain, found: [&Probabilities; 2], memories: usize) -> Vec<StateValue> {
    let [lower, upper] = found.map(|found| {
        let entry = |(own, &bounds): (usize, &Option<_>)| {
            let ((state, memory), taken) = (followed.chain.origin(own), followed.chain.distribution(own, 1));
            Some(Entry {
                state,
                memory: AutomatonState(memory.0),
                action: taken.first().map(|it| it.0),
                value: bounds?,
            })
        };
        let entries = found.states.iter().enumerate().filter_map(entry).collect_vec();
        decisions(named(&space.step, &rows(space).states, &entries, ensured), memories)
    });
    let join = |(Decision { state, memory, action, value, .. }, upper): (Decision, Decision)| StateValue {
        choice: Move { state, memory, action },
        lower: value,
        upper: upper.value.max(value),
    };
    lower.into_iter().zip(upper).map(join).collect()
}
