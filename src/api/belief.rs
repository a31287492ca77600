//! `credal belief`.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use clap::Args;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::observed::{Observed, position};
use super::solve::text::{counted, listed, section, write_inconsistent};
use super::{Atoms, Outcome, Program};
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::output::number;
use crate::base::source::{Sources, Span};
use crate::model::braces;
pub use crate::pomdp::knowledge::KnowledgeUse;
use crate::pomdp::knowledge::{Known, contradiction};
use crate::pomdp::model::{ActionId, Belief, StateId, normalize};
use crate::syntax::formula;

/// The history to follow.
#[derive(Clone, Debug, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal belief programs/tiger.pl --history 'listen:growl_left;listen:'")]
pub struct BeliefOptions {
    /// The steps so far, each an action and the observation atoms that then held: 'action:seen,seen;action:'
    #[arg(long, default_value = "", hide_default_value = true, value_name = "STEPS")]
    pub history: String,
    /// Start in this state, given as its true fluents
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// What `after(Action, Formula)` does
    #[arg(long, value_enum, default_value_t)]
    pub knowledge: KnowledgeUse,
}

impl Default for BeliefOptions {
    fn default() -> Self {
        super::defaults()
    }
}

/// What the agent believes after a history.
#[derive(Clone, Debug, Serialize)]
pub struct Posterior {
    /// The possible states, sorted by their atoms.
    pub belief: Vec<BelievedState>,
    /// The number of steps in the history.
    pub steps: usize,
    /// The largest lower and upper mass that a step lost to `--inconsistent normalize`, if any did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconsistent: Option<[f64; 2]>,
}

/// One state of a belief.
#[derive(Clone, Debug, Serialize)]
pub struct BelievedState {
    /// The true fluents.
    pub state: Atoms,
    /// The memory of the norms' monitors.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memory: Atoms,
    /// Its probability, given the history.
    pub probability: f64,
    /// Whether the run ends in it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub terminal: bool,
    /// Under `annotate`, the formulas that are known to hold after the last action.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub known: Vec<String>,
    /// Those of them that this state's fluents go against.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contradicts: Vec<String>,
}

impl Outcome for Posterior {}

impl Display for Posterior {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "Belief after {}:", counted(self.steps, "step"))?;
        let row = |one: &BelievedState| {
            let state = listed(&one.state) + if one.terminal { " (terminal)" } else { "" };
            [state, one.memory.join(", "), number(one.probability), one.known.join("; "), one.contradicts.join("; ")]
        };
        section(out, ["state", "memory", "probability", "known", "contradicts"], self.belief.iter().map(row))?;
        write_inconsistent(out, self.inconsistent)
    }
}

impl Program {
    /// Tracks the belief of a partially observable process along a history.
    ///
    /// ```
    /// use credal::{BeliefOptions, Program};
    ///
    /// let options = BeliefOptions { history: "listen:growl_left".into(), ..Default::default() };
    /// let posterior = Program::from_files(&["programs/tiger.pl"], None)?.belief(&options)?;
    /// assert_eq!(&*posterior.belief[1].state[0], "left");
    /// assert!((posterior.belief[1].probability - 0.85).abs() < 1e-12);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn belief(&self, options: &BeliefOptions) -> Result<Posterior> {
        self.run(|sources, budget| {
            let step = self.step_unless_pomdp(sources, budget)?;
            let whole = formula::option(sources, "--history", &options.history);
            let history = formula::history(sources, whole)?;
            let mut observed = self.observed(step, options.state.as_deref(), sources, budget)?;
            if options.knowledge == KnowledgeUse::Transitions {
                observed = observed.informed()?;
            } else if observed.knowledge.is_empty() {
                return Err(Error::usage("--knowledge chooses what `after` does, and this program has none"));
            }
            let action_atoms = observed.pomdp.actions.iter().flatten().unique().cloned().collect_vec();
            let (mut belief, mut last) = (observed.pomdp.start.clone(), None);
            for (position, (action, seen)) in history.iter().enumerate() {
                budget.check()?;
                let spans = action.iter().chain(seen).copied();
                let span = spans.reduce(|first, last| Span { end: last.end, ..first }).unwrap_or(whole);
                let placed = |error: Error| error.label(span, format!("step {}", position + 1));
                let action = observed.action(&named(&action_atoms, sources, action, "action")?).map_err(placed)?;
                let seen = named(&observed.observables, sources, seen, "observation")?;
                belief = observed.update(&belief, action, &seen, options.knowledge).map_err(placed)?;
                last = Some(action).filter(|_| options.knowledge == KnowledgeUse::Annotate);
            }
            let states = belief.into_iter().map(|(state, probability)| observed.describe(state, probability, last));
            let belief = states.sorted_by(|a, b| (&a.state, &a.memory).cmp(&(&b.state, &b.memory))).collect();
            Ok(Posterior { belief, steps: history.len(), inconsistent: observed.inconsistent })
        })
    }
}

fn named(names: &[Arc<str>], sources: &Sources, spans: &[Span], kind: &str) -> Result<Atoms> {
    let atoms = spans.iter().map(|&span| position(names, sources, span, kind).map(|found| names[found].clone()));
    atoms.process_results(|atoms| atoms.sorted().dedup().collect())
}

impl Observed {
    fn action(&self, atoms: &Atoms) -> Result<ActionId> {
        let found = self.pomdp.actions.iter().position(|action| action == atoms);
        found
            .map(ActionId::new)
            .ok_or_else(|| Error::new(format!("a step takes exactly one action, and {} is not one", braces(atoms))))
    }

    /// Bayes' rule. That the action was taken shows that it was available, and that the run had not ended.
    fn update(&self, belief: &Belief, action: ActionId, seen: &Atoms, knowledge: KnowledgeUse) -> Result<Belief> {
        let (pomdp, name) = (&self.pomdp, braces(&self.pomdp.actions[action]));
        let successors = pomdp.successors(belief, action);
        if pomdp.running(belief).is_empty() {
            return Err(Error::new("this history is impossible: the run has ended before this step"));
        } else if successors.is_empty() {
            return Err(Error::new(format!(
                "this history is impossible: {name} is available in no state of the belief"
            )));
        }
        let Some((_, after)) = successors.iter().find(|&(&observation, _)| pomdp.observations[observation] == *seen)
        else {
            let possible =
                successors.keys().take(10).map(|&observation| braces(&pomdp.observations[observation])).join(", ");
            return Err(Error::new(format!(
                "this history is impossible: {} cannot be observed after {name} here",
                braces(seen)
            ))
            .note(format!("what can be: {possible}{}", if successors.len() > 10 { ", ..." } else { "" })));
        };
        let zeroed = |state| {
            knowledge == KnowledgeUse::Beliefs && self.knowledge.iter().any(|known| known.rules_out(action, state))
        };
        let mut left: Belief = after.iter().copied().filter(|&(state, _)| !zeroed(state)).collect();
        if left.is_empty() {
            let message = format!("every state of the belief after {name} contradicts what is known: nothing is left");
            return Err(contradiction(
                &self.knowledge,
                action,
                &after.iter().map(|&(state, _)| state).collect_vec(),
                message,
            ));
        }
        normalize(&mut left);
        Ok(left)
    }

    /// A state, with what is known after an action if one is given.
    fn describe(&self, id: StateId, probability: f64, after: Option<ActionId>) -> BelievedState {
        let known = || self.knowledge.iter().filter(|known| after.is_some_and(|action| known.after[action]));
        let (state, text) = (&self.pomdp.states[id], |known: &Known| known.text.clone());
        BelievedState {
            state: state.atoms.clone(),
            memory: state.memory.clone(),
            probability,
            terminal: state.terminal,
            known: known().map(text).collect(),
            contradicts: known().filter(|known| !known.holds[id]).map(text).collect(),
        }
    }
}
