//! `credal reach`.

use std::fmt;

use clap::Args;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, Program, process};
use crate::base::error::{Error, Result};
use crate::ground::request::Request;
use crate::inspect::reach::reach;
use crate::model::{Direction, StateSet, Step, braces};
use crate::syntax::formula;

/// The most states that the result lists, and that its text does.
const MOST_LISTED: usize = 1000;
const MOST_PRINTED: usize = 32;

/// Which states to find.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal reach programs/lamp.pl --from 'lit & !broken' --steps 1")]
pub struct ReachOptions {
    /// The states in which this formula holds (default: the possible start states)
    #[arg(long, value_name = "FORMULA")]
    pub from: Option<String>,
    /// Take exactly this many steps (default: any number, none included)
    #[arg(long, value_name = "K")]
    pub steps: Option<u64>,
    /// Find the states that can lead to those of --from
    #[arg(long)]
    pub backward: bool,
}

impl Default for ReachOptions {
    fn default() -> Self {
        super::defaults()
    }
}

/// A set of states.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Reached {
    /// Their exact number, in decimal digits.
    pub count: String,
    /// A formula that holds in just these states, unless it would be too long.
    pub formula: Option<String>,
    /// The true fluents of each, in sorted order, if they are at most 1,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub states: Option<Vec<Vec<String>>>,
}

impl Program {
    /// Finds the states that some actions and some outcomes lead to from a set of states, or lead from to it.
    ///
    /// ```
    /// use credal::{Program, ReachOptions, Syntax};
    ///
    /// let program = Program::from_text("state_fluent(a). state_fluent(b). a(1) :- b(0). b(1) :- a(0).", Syntax::Prolog);
    /// let reached = program.reach(&ReachOptions { from: Some("a".into()), steps: Some(1), backward: false })?;
    /// assert_eq!(reached.formula.as_deref(), Some("b"));
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn reach(&self, options: &ReachOptions) -> Result<Reached> {
        if options.backward && options.from.is_none() {
            return Err(Error::usage("--backward needs --from, the states to lead to"));
        }
        self.run(|sources, budget| {
            let mut request = Request::default();
            let span = options.from.as_ref().map(|text| formula::option(sources, "--from", text));
            let from = span.map(|span| formula::propositional(sources, span)).transpose()?;
            let asked = from.map(|from| request.ask_formula(&from, true));
            let grounding = self.ground_process(sources, request, budget)?;
            let from = asked.map(|asked| grounding.formula(&asked));
            let watched = from.iter().flat_map(|from| from.atoms()).copied().collect_vec();
            let step = self.step_of(grounding.program, &watched, budget)?;
            step.program.process.refuse_knowledge()?;
            if let Some((from, span)) = from.as_ref().zip(span) {
                process::check_about_states(&step, from, span)?;
            }
            let direction = if options.backward { Direction::Backward } else { Direction::Forward };
            Ok(describe(&step, reach(&step, from.as_ref(), direction, options.steps, budget)?))
        })
    }
}

fn describe(step: &Step, set: StateSet) -> Reached {
    let count = set.count();
    let names = |state: &Vec<u32>| step.states.names(state).into_iter().map(String::from).collect_vec();
    let states = (count <= MOST_LISTED.into()).then(|| set.members().iter().map(names).sorted().collect());
    Reached { count: count.to_string(), states, formula: set.phrase(&step.states) }
}

impl fmt::Display for Reached {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let formula = self.formula.as_deref().unwrap_or("(their formula is too long to print)");
        writeln!(out, "{} state{}: {formula}", self.count, if self.count == "1" { "" } else { "s" })?;
        let printed = self.states.iter().filter(|states| states.len() <= MOST_PRINTED).flatten();
        printed.into_iter().try_for_each(|state| writeln!(out, "  {}", braces(state)))
    }
}

impl Outcome for Reached {}
