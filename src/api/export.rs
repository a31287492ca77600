//! `credal export`.

use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::objective::{checked_discount, refuse_unused};
use super::policy::{PolicyOrigin, PolicySource};
use super::{Outcome, Program, process};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::output::{check_outputs, write_file};
use crate::base::source::Sources;
use crate::export::explicit::ExplicitView;
use crate::export::scope::{allowed_rows, drawn_rows};
use crate::export::{dot, drn, ground, prism};
use crate::ground::request::{Purpose, Request};
use crate::model::Step;
use crate::plan::objective::Accumulation;

/// A format that `export` writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    /// The ground program, as text that `credal` reads
    Ground,
    /// Storm's explicit format
    Drn,
    /// PRISM's language, which Storm reads too
    Prism,
    /// Cassandra's format for partially observed processes
    Pomdp,
    /// A graph for Graphviz
    Dot,
}

/// What to export.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal export programs/lamp.pl --to dot | dot -Tsvg > lamp.svg")]
pub struct ExportOptions {
    /// The format
    #[arg(long, required = true, value_enum)]
    pub to: Option<ExportFormat>,
    /// Write to this file (default: standard output)
    #[arg(short, long, value_name = "OUT")]
    pub out: Option<PathBuf>,
    /// Keep only the actions of this policy: a file from `solve --policy-out`, or rules for `do(Action)`
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Start in the state that has these atoms (default: the program's start)
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// Write every state, and not only those that the start leads to
    #[arg(long)]
    pub all_states: bool,
    /// State this discount in the file; in drn and prism, each step ends the run with the rest of the probability
    #[arg(short = 'g', long, value_name = "G")]
    pub discount: Option<f64>,
}

impl Default for ExportOptions {
    fn default() -> Self {
        super::defaults()
    }
}

/// A program or a process in another format.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Exported {
    /// The text, unless it went to a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The file that was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
}

impl Program {
    /// Writes the program, its process, or the chain under a policy, in the format of another tool.
    ///
    /// ```
    /// use credal::{ExportFormat, ExportOptions, Program, Syntax};
    ///
    /// let program = Program::from_text("state_fluent(lit). action(press). 0.8::lit(1) :- press.", Syntax::Prolog);
    /// let exported = program.export(&ExportOptions { to: Some(ExportFormat::Prism), ..Default::default() })?;
    /// assert!(exported.to_string().contains("[press] s=0 -> 0.2:(s'=0) + 0.8:(s'=1);"));
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn export(&self, options: &ExportOptions) -> Result<Exported> {
        let format = options.to.ok_or_else(|| Error::usage("export needs --to"))?;
        options.refuse_others(format)?;
        checked_discount(options.discount)?;
        self.run(|sources, budget| match format {
            ExportFormat::Ground => {
                let request = Request { purpose: Purpose::Export, queries: true, step: true, ..Request::default() };
                let program = self.ground_without_monitors(sources, &request, budget)?.program;
                check_outputs([&options.out], sources)?;
                options.deliver(|mut out| ground::write(&program, &mut out))
            }
            ExportFormat::Pomdp => {
                let text = self.export_pomdp(sources, budget, options.state.as_deref(), options.discount)?;
                check_outputs([&options.out], sources)?;
                options.deliver(|out| out.write_all(text.as_bytes()))
            }
            _ => self.export_process(format, options, sources, budget),
        })
    }

    fn export_process(
        &self,
        format: ExportFormat,
        options: &ExportOptions,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Exported> {
        let source = options
            .policy
            .as_ref()
            .map(|path| PolicySource::read(PolicyOrigin::File(path), sources, budget))
            .transpose()?;
        let reads = source.as_ref().map(PolicySource::reads).unwrap_or_default();
        let (step, atoms) = self.step_reading(&reads, sources, budget)?;
        check_outputs([&options.out], sources)?;
        step.program.process.refuse_knowledge()?;
        let is_observed = !step.program.process.observations.is_empty();
        if format != ExportFormat::Dot && is_observed {
            return Err(self.hidden_state(&step, options, sources, budget));
        }
        let policy = source.map(|source| source.memoryless(&step, &atoms.decisions, sources, budget)).transpose()?;
        let scope = process::scope(&step, sources, options.state.as_deref(), options.all_states, budget)?;
        if format == ExportFormat::Dot {
            let rows = drawn_rows(&step, &scope, policy.as_ref(), budget)?;
            return options.deliver(|out| dot::write(&step, &rows, out));
        }
        let accumulation = Accumulation::new(checked_discount(options.discount)?, None);
        let rows = allowed_rows(&step, &scope, policy.as_ref(), accumulation, budget)?;
        let view = ExplicitView::new(&step, &rows, options.discount, budget)?;
        if format == ExportFormat::Drn {
            return options.deliver(|out| drn::write(&view, out));
        }
        prism::negative_rewards(&view).into_iter().for_each(|warning| budget.warn(warning));
        options.deliver(|out| prism::write(&view, out))
    }

    /// The refusal of a process with observations, which names a format only if that takes it.
    fn hidden_state(&self, step: &Step, options: &ExportOptions, sources: &mut Sources, budget: &Budget) -> Error {
        let error = Error::new("this process has observations, and in this format the agent would see the state");
        let state = options.state.as_deref();
        if self.export_pomdp(sources, budget, state, options.discount).is_ok() {
            return error.help("`--to pomdp` writes it");
        }
        let scope = process::scope(step, sources, state, options.all_states, budget);
        let is_drawn = scope.and_then(|scope| drawn_rows(step, &scope, None, budget)).is_ok();
        if is_drawn { error.help("`--to dot` draws it") } else { error }
    }
}

impl ExportOptions {
    /// Refuses the first flag that is set and does not apply to the format, so that none is ignored.
    fn refuse_others(&self, format: ExportFormat) -> Result<()> {
        use ExportFormat::{Dot, Drn, Pomdp, Prism};
        let flags: [(&str, bool, &[ExportFormat]); 4] = [
            ("policy", self.policy.is_some(), &[Drn, Prism, Dot]),
            ("state", self.state.is_some(), &[Drn, Prism, Dot, Pomdp]),
            ("all-states", self.all_states, &[Drn, Prism, Dot]),
            ("discount", self.discount.is_some(), &[Drn, Prism, Pomdp]),
        ];
        let name = format.to_possible_value().expect("each format has a name");
        refuse_unused(&flags, format, &format!("--to {}", name.get_name()))
    }

    fn deliver(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Exported> {
        if let Some(path) = &self.out {
            return write_file(path, write).map(|()| Exported { text: None, file: Some(path.clone()) });
        }
        let mut text = Vec::new();
        write(&mut text).expect("writing to memory does not fail");
        Ok(Exported { text: Some(String::from_utf8(text).expect("the writers write text")), file: None })
    }
}

impl fmt::Display for Exported {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.text.as_deref().unwrap_or_default())
    }
}

impl Outcome for Exported {}
