//! `credal holds`: formulas of dynamic deontic logic.

mod formula;
mod world;

use std::fmt;

use clap::Args;
use serde::{Deserialize, Serialize};

use self::world::Explored;
use super::{Outcome, Program, process};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::output::table;
use crate::base::source::Sources;
use crate::ground::request::Request;
use crate::model::{State, Step, braces};
use crate::norms::logic::{Claim, Point};
use crate::syntax::formula::option;

/// The options of [`Program::holds`].
#[derive(Clone, Debug, Args, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Serialize)]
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
#[derive(Clone, Debug, Serialize)]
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
            let formula::Resolved { claim, mut logic, watched } = formula::resolve(&written, &grounding, sources)?;
            let step = self.step_of(grounding.program, &watched.keys().copied().collect::<Vec<_>>(), budget)?;
            let mut world = Explored::new(&step, &watched, budget);
            let at = Point { state: world.number(state(&step, sources, options, budget)?), raised: 0 };

            let holds = logic.decide(&claim, at, &mut world, budget)?;
            let mut core = &claim;
            while let Formula::Not(inner) = core {
                core = inner;
            }
            let run = match *core {
                Formula::Atom(Claim::Box(id)) => logic.refute(id, at, &mut world, budget)?.unwrap_or_default(),
                _ => Vec::new(),
            };
            let run = run.iter().map(|(action, effect)| world.describe(*action, effect)).collect();
            Ok(Verdict { formula: formula.to_owned(), state: world.names(at.state), holds, run })
        })
    }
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
