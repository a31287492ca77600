//! `credal automaton`.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, Settings};
use crate::base::budget::{Budget, Watcher};
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::temporal::Goal;
pub use crate::temporal::automata::AutomatonKind;

/// What to translate, and to what.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal automaton 'G (request -> F grant)' --kind slim")]
pub struct AutomatonOptions {
    /// A formula of linear temporal logic
    pub formula: Option<String>,
    /// Convert the automaton in this file instead; `-` is standard input
    #[arg(long, value_name = "FILE")]
    pub hoa: Option<PathBuf>,
    /// The kind of automaton to write
    #[arg(long, value_enum, default_value_t)]
    pub kind: AutomatonKind,
    /// Stop after this many seconds
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
    /// Stop at this many megabytes (default: half of the machine's memory)
    #[arg(long, value_name = "MB")]
    pub memory: Option<u64>,
}

impl Default for AutomatonOptions {
    fn default() -> Self {
        super::defaults()
    }
}

/// An automaton. Its text is its HOA form.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Translation {
    /// The kind that was asked for.
    pub kind: AutomatonKind,
    /// The atoms that its labels read.
    pub atoms: Vec<String>,
    /// The number of its states.
    pub states: usize,
    /// The number of its edges, each of which has a set of letters.
    pub edges: usize,
    /// Whether no state has two edges for one letter.
    pub deterministic: bool,
    /// The automaton in the Hanoi Omega-Automata format.
    pub hoa: String,
}

impl fmt::Display for Translation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.hoa)
    }
}

impl Outcome for Translation {}

/// Translates an LTL formula, or an automaton, to an automaton of the kind that is asked for.
///
/// ```
/// let options = credal::AutomatonOptions { formula: Some("G F a & G F b".into()), ..Default::default() };
/// assert_eq!(credal::automaton(&options, std::sync::Arc::new(()))?.states, 2);
/// # Ok::<(), credal::Error>(())
/// ```
pub fn automaton(options: &AutomatonOptions, watcher: Arc<dyn Watcher>) -> Result<Translation> {
    let settings =
        Settings { timeout: options.timeout, memory: options.memory, threads: Some(1), ..Settings::default() };
    let mut sources = Sources::default();
    settings.run(&watcher, |budget| translate(options, &mut sources, budget)).map_err(|error| error.within(&sources))
}

fn translate(options: &AutomatonOptions, sources: &mut Sources, budget: &Budget) -> Result<Translation> {
    let goal = Goal::of_options(options.formula.as_deref(), options.hoa.as_deref(), sources, budget)?;
    let goal = goal.ok_or_else(|| Error::usage("give a formula, or an automaton with --hoa"))?;
    let monitor = goal.translate(options.kind, &[], sources)?;
    Ok(Translation {
        kind: options.kind,
        states: monitor.state_count(),
        edges: monitor.automaton.all_edges().count(),
        deterministic: monitor.is_deterministic(),
        hoa: monitor.hoa(),
        atoms: monitor.atom_names,
    })
}
