//! A program as the user gave it.

use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::base::budget::{Budget, Watcher};
use crate::base::error::{Error, Result};
use crate::base::source::{Source, Sources};

/// The language that a program is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    /// As ProbLog and mdp-problog read it
    Prolog,
    /// As clingo, dPASP and PASTA read it
    Clingo,
}

impl Syntax {
    fn of(path: &Path) -> Syntax {
        let has = |known: &&str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(known));
        if ["lp", "plp", "asp"].iter().any(has) { Syntax::Clingo } else { Syntax::Prolog }
    }
}

/// The text of a program, with the settings that its commands run under.
#[derive(Clone)]
pub struct Program {
    pub(super) sources: Sources,
    pub(super) syntax: Syntax,
    /// Values for `#const` names, in clingo style.
    pub constants: Vec<(String, String)>,
    /// The engine and the limits.
    pub settings: Settings,
    /// Hears progress, warnings and statistics, and can stop a run.
    pub watcher: Arc<dyn Watcher>,
}

impl Program {
    /// A program from its text.
    pub fn from_text(text: &str, syntax: Syntax) -> Program {
        Program::new(vec![Source::from_text("<text>", text)].into(), syntax)
    }

    /// Reads files as one program, each once. `-` is standard input. Without `syntax`, their extensions give it.
    pub fn from_files(paths: &[impl AsRef<Path>], syntax: Option<Syntax>) -> Result<Program> {
        // Reading a file twice, as in `main.pl *.pl`, would give each of its probabilistic clauses two chances.
        let identity = |path: &&Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).unique_by(identity).collect();
        let first = paths.first().ok_or_else(|| Error::usage("no file was given"))?;
        if let Some(other) = paths.iter().find(|path| syntax.is_none() && Syntax::of(path) != Syntax::of(first)) {
            let message = format!("{} and {} are in different syntaxes", first.display(), other.display());
            return Err(Error::usage(message).help("--syntax reads every file in one syntax"));
        }
        let sources = paths.iter().map(|path| Source::read(path)).collect::<Result<_>>()?;
        Ok(Program::new(sources, syntax.unwrap_or(Syntax::of(first))))
    }

    fn new(sources: Sources, syntax: Syntax) -> Program {
        Program { sources, syntax, constants: Vec::new(), settings: Settings::default(), watcher: Arc::new(()) }
    }

    /// Runs one command. The job may add sources; its error can quote any of them.
    pub(super) fn run<T: Send>(&self, job: impl FnOnce(&mut Sources, &Budget) -> Result<T> + Send) -> Result<T> {
        let mut sources = self.sources.clone();
        self.settings.run(&self.watcher, |budget| job(&mut sources, budget)).map_err(|error| error.within(&sources))
    }
}
