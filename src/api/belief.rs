//! `credal belief`.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use clap::Args;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::observed::position;
use super::text::{counted, listed, section, write_inconsistent};
use super::{Atoms, Outcome, Program};
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::output::number;
use crate::base::source::{Sources, Span};
use crate::model::{ActionId, StateId, braces};
use crate::pomdp::Pomdp;
use crate::pomdp::filter::BayesFilter;
pub use crate::pomdp::knowledge::KnowledgeUse;
use crate::pomdp::knowledge::Postcondition;
use crate::syntax::formula;

/// The history to follow.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, Serialize, JsonSchema)]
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
#[derive(Clone, Debug, Serialize, JsonSchema)]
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
            let (pomdp, knowledge) = (&observed.pomdp, &observed.knowledge[..]);
            let action_atoms = pomdp.names.actions.iter().flatten().unique().cloned().collect_vec();
            let is_annotated = options.knowledge == KnowledgeUse::Annotate;
            let (mut filter, mut known) =
                (BayesFilter::new(pomdp, if is_annotated { &[] } else { knowledge }), Vec::new());
            for (position, (action, seen)) in history.iter().enumerate() {
                budget.check()?;
                let spans = action.iter().chain(seen).copied();
                let span = spans.reduce(|first, last| Span { end: last.end, ..first }).unwrap_or(whole);
                let placed = |error: Error| error.label(span, format!("step {}", position + 1));
                let action = action_named(pomdp, &named(&action_atoms, sources, action, "action")?).map_err(placed)?;
                let seen = named(&observed.observables, sources, seen, "observation")?;
                filter.update(action, &seen).map_err(placed)?;
                known = knowledge.iter().filter(|known| is_annotated && known.after[action]).collect();
            }
            let states =
                filter.belief()?.into_iter().map(|(state, probability)| describe(pomdp, state, probability, &known));
            let belief = states.sorted_by(|a, b| (&a.state, &a.memory).cmp(&(&b.state, &b.memory))).collect();
            Ok(Posterior { belief, steps: history.len(), inconsistent: observed.inconsistent })
        })
    }
}

fn named(names: &[Arc<str>], sources: &Sources, spans: &[Span], kind: &str) -> Result<Atoms> {
    let atoms = spans.iter().map(|&span| position(names, sources, span, kind).map(|found| names[found].clone()));
    atoms.process_results(|atoms| atoms.sorted().dedup().collect())
}

fn action_named(pomdp: &Pomdp, atoms: &Atoms) -> Result<ActionId> {
    let found = pomdp.names.actions.iter().position(|action| action == atoms).map(ActionId::new);
    found.ok_or_else(|| Error::new(format!("a step takes exactly one action, and {} is not one", braces(atoms))))
}

/// A state, with what is known to hold in it.
fn describe(pomdp: &Pomdp, state: StateId, probability: f64, known: &[&Postcondition]) -> BelievedState {
    let (name, text) = (&pomdp.names.states[state], |known: &&Postcondition| known.text.clone());
    BelievedState {
        state: name.atoms.clone(),
        memory: name.memory.clone(),
        probability,
        terminal: pomdp.rows.is_terminal(state),
        known: known.iter().map(text).collect(),
        contradicts: known.iter().filter(|known| !known.holds[state]).map(text).collect(),
    }
}
