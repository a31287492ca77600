//! The commands, and the call that each one makes.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, CommandFactory, Parser, Subcommand};
use credal::*;

use crate::snapshot::{self, TestOptions};

/// Probabilistic logic programs under the credal semantics: bounds on queries, and robust policies
#[derive(Parser)]
#[command(name = "credal", version)]
#[command(after_help = "Examples:\n  credal query programs/commute.pl\n  credal solve programs/marketing.pl")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    /// Print sizes and the engine's decisions on standard error
    #[arg(long, global = true, help_heading = "Output")]
    pub stats: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Give the lower and upper probability of each query
    Query(Run<QueryOptions>),
    /// Find the policy that is best against the worst case
    Solve(Box<Run<SolveOptions>>),
    /// Show the masses of a step, each with its set of rewards and next states
    Transitions(Run<TransitionsOptions>),
    /// Ground a program, and report its size, its class and its consistency
    Check(Run<CheckOptions>),
    /// Give lower and upper probabilities after a sequence of actions
    Predict(Run<PredictOptions>),
    /// Find the states that a set of states leads to, or comes from
    Reach(Run<ReachOptions>),
    /// Give the lower and upper value of a policy
    Evaluate(Run<EvaluateOptions>),
    /// Run a policy many times
    Simulate(Run<SimulateOptions>),
    /// Decide a formula of dynamic deontic logic in a state
    Holds(Holds),
    /// Track the belief along a history of actions and observations
    Belief(Run<BeliefOptions>),
    /// Learn a policy from sampled steps
    Learn(Run<LearnOptions>),
    /// Translate an LTL formula to an automaton
    Automaton(AutomatonOptions),
    /// Write a program or its process in another format
    Export(Run<ExportOptions>),
    /// Run the `% run:` lines of programs against their stored snapshots
    Test(TestOptions),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  credal completions bash > ~/.local/share/bash-completion/completions/credal")]
    Completions { shell: clap_complete::Shell },
}

/// A command that runs a program.
#[derive(Args)]
struct Run<O: Args> {
    /// The files of the program; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// mdp-problog's flag before the files
    #[arg(short, long, hide = true)]
    model: bool,
    #[command(flatten)]
    options: O,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
#[command(override_usage = "credal holds [OPTIONS] <FILE>... <FORMULA>")]
struct Holds {
    /// The files of the program, and last the formula
    #[arg(required = true, value_name = "FILE")]
    words: Vec<String>,
    #[command(flatten)]
    options: HoldsOptions,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
struct Reading {
    /// Read the files in this syntax, whatever their extension
    #[arg(long, value_enum)]
    syntax: Option<Syntax>,
    /// Set a `#const` of a clingo-style program
    #[arg(short, long = "const", value_name = "NAME=VALUE", value_parser = constant)]
    constants: Vec<(String, String)>,
    #[command(flatten)]
    settings: Settings,
}

fn constant(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

/// What a command prints, and why it then fails, if it does.
pub struct Output {
    pub text: String,
    pub shortfall: Option<Error>,
}

struct Runner {
    json: bool,
    watcher: Arc<dyn Watcher>,
}

impl Runner {
    fn load(&self, files: &[impl AsRef<std::path::Path>], reading: Reading) -> Result<Program> {
        let mut program = Program::from_files(files, reading.syntax)?;
        (program.constants, program.settings) = (reading.constants, reading.settings);
        program.watcher = self.watcher.clone();
        Ok(program)
    }

    fn call<O: Args, R: Outcome>(&self, run: Run<O>, method: fn(&Program, &O) -> Result<R>) -> Result<Output> {
        Ok(self.print(method(&self.load(&run.files, run.reading)?, &run.options)?))
    }

    fn print(&self, outcome: impl Outcome) -> Output {
        let json = || serde_json::to_string(&outcome).expect("results have text keys") + "\n";
        Output { text: if self.json { json() } else { outcome.to_string() }, shortfall: outcome.shortfall().cloned() }
    }
}

impl Cli {
    pub fn run(self, watcher: Arc<dyn Watcher>) -> Result<Output> {
        let runner = Runner { json: self.json, watcher };
        match self.command {
            Command::Query(run) => runner.call(run, Program::query),
            Command::Solve(run) => runner.call(*run, Program::solve),
            Command::Transitions(run) => runner.call(run, Program::transitions),
            Command::Check(run) => runner.call(run, Program::check),
            Command::Predict(run) => runner.call(run, Program::predict),
            Command::Reach(run) => runner.call(run, Program::reach),
            Command::Evaluate(run) => runner.call(run, Program::evaluate),
            Command::Simulate(run) => runner.call(run, Program::simulate),
            Command::Belief(run) => runner.call(run, Program::belief),
            Command::Learn(run) => runner.call(run, Program::learn),
            Command::Export(run) => runner.call(run, Program::export),
            Command::Holds(Holds { mut words, options, reading }) => {
                let formula = words.pop().filter(|_| !words.is_empty());
                let formula =
                    formula.ok_or_else(|| Error::of(ErrorKind::Usage, "`holds` takes a file and a formula".into()))?;
                Ok(runner.print(runner.load(&words, reading)?.holds(&formula, &options)?))
            }
            Command::Automaton(options) => Ok(runner.print(automaton(&options, runner.watcher.clone())?)),
            Command::Test(options) => Ok(runner.print(snapshot::test(&options, &*runner.watcher)?)),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "credal", &mut script);
                Ok(Output { text: String::from_utf8_lossy(&script).into_owned(), shortfall: None })
            }
        }
    }
}
