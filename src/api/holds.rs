//! `credal holds`: formulas of dynamic deontic logic.

use std::fmt;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, Program, process};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::output::table;
use crate::base::source::Sources;
use crate::ground::request::Request;
use crate::inspect::deontic::formula;
use crate::inspect::deontic::logic::Configuration;
use crate::inspect::deontic::world::{Effect, World};
use crate::model::{ActionId, State, Step, braces};
use crate::syntax::formula::option;

/// The options of [`Program::holds`].
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(
    after_help = "A formula joins fluents, derived atoms, V (a norm has been broken), violation(Name), box(A,F), \
    diamond(A,F), forbidden(A), obliged(A) and permitted(A) by the usual connectives.\n\n\
    Example:\n  credal holds programs/courier.pl --state 'at(depot)' 'permitted(seq(drive, lawn))'"
)]
pub struct HoldsOptions {
    /// Decide the formula in this state (default: the start)
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
}

impl Default for HoldsOptions {
    fn default() -> Self {
        super::defaults()
    }
}

/// Whether a formula holds in a state.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Verdict {
    /// The formula, as it was typed.
    pub formula: String,
    /// The true atoms of the state, and any memory of a monitor.
    pub state: Vec<String>,
    /// The answer.
    pub holds: bool,
    /// A shortest run that settles the answer, if the formula is one modality and one run can.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub run: Vec<VerdictStep>,
}

/// One step of the run that a [`Verdict`] shows.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct VerdictStep {
    /// The atoms of the joint action.
    pub action: Vec<String>,
    /// The names of the norms that it breaks.
    pub violations: Vec<String>,
    /// The state after it.
    pub next: Vec<String>,
}

impl Program {
    /// Decides a formula of dynamic deontic logic in a state.
    ///
    /// ```
    /// use credal::{HoldsOptions, Program, Syntax};
    ///
    /// let program = Program::from_text("action(a). action(b). forbidden(rush, seq(a, b)).", Syntax::Prolog);
    /// assert!(program.holds("permitted(b) & box(a, forbidden(b))", &HoldsOptions::default())?.holds);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn holds(&self, formula: &str, options: &HoldsOptions) -> Result<Verdict> {
        self.run(|sources, budget| {
            let (span, mut request) = (option(sources, "formula", formula), Request::default());
            let written = formula::read(sources, span, &mut request)?;
            let grounding = self.ground_process(sources, request, budget)?;
            grounding.program.process.refuse_knowledge()?;
            let formula::Resolved { formula: resolved, mut checker, watched } =
                formula::resolve(&written, &grounding, sources)?;
            let step = self.step_of(grounding.program, &watched.keys().copied().collect::<Vec<_>>(), budget)?;
            let mut world = World::new(&step, &watched, budget);
            let at = Configuration { state: world.number(state(&step, sources, options, budget)?), raised: 0 };
            let holds = checker.decide(&resolved, at, &mut world, budget)?;
            let run = checker.witness(&resolved, at, &mut world, budget)?;
            let run = run.iter().map(|(action, effect)| VerdictStep::new(&step, &world, *action, effect)).collect();
            Ok(Verdict { formula: formula.to_owned(), state: names(&step, world.state(at.state)), holds, run })
        })
    }
}

impl VerdictStep {
    fn new(step: &Step, world: &World, action: ActionId, effect: &Effect) -> VerdictStep {
        let broken = step.program.process.norms.iter().filter(|norm| effect.atoms.contains(&norm.violation));
        VerdictStep {
            action: step.actions.names(action).into_iter().map(String::from).collect(),
            violations: broken.map(|norm| step.program.terms.show(norm.name)).collect(),
            next: names(step, world.state(effect.next)),
        }
    }
}

fn names(step: &Step, state: &[u32]) -> Vec<String> {
    step.states.names(state).into_iter().chain(step.states.memory(state)).map(String::from).collect()
}

fn state(step: &Step, sources: &mut Sources, options: &HoldsOptions, budget: &Budget) -> Result<State> {
    if let Some(text) = &options.state {
        return process::assignment(&step.states, sources, "--state", text);
    }
    let only = step.start(budget)?.and_then(|start| {
        let next = start.row().next;
        next.iter().all(|&state| state == next[0]).then(|| start.states.get(next[0]))
    });
    only.ok_or_else(|| Error::usage("this process has no single start state").help("name a state with --state"))
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{} is {} in {}", self.formula, self.holds, braces(&self.state))?;
        if self.run.is_empty() {
            return Ok(());
        }
        let cells = |(number, step): (usize, &VerdictStep)| {
            vec![(number + 1).to_string(), braces(&step.action), braces(&step.violations), braces(&step.next)]
        };
        let header = ["step", "action", "violations", "next state"].map(String::from).to_vec();
        writeln!(out, "This run shows it:")?;
        table(out, &[header].into_iter().chain(self.run.iter().enumerate().map(cells)).collect::<Vec<_>>())
    }
}

impl Outcome for Verdict {}
