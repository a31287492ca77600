//! Running one `% run:` line.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::CommandFactory;
use clap::parser::ValueSource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::line;
use crate::command::Cli;

/// What a snapshot keeps of one run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub run: String,
    pub status: i32,
    /// The first line of the message, which stays the same when lines are added to the program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub result: Value,
}

pub struct Run {
    line: String,
    folder: PathBuf,
    arguments: Vec<String>,
    /// How far apart two right answers can be, beyond rounding.
    pub tolerance: f64,
}

impl Run {
    /// Checks a line, or says why it cannot be run.
    pub fn new(text: &str, file: &Path) -> Result<Run, String> {
        let arguments = line::arguments(text, file)?;
        let cli = Cli::command();
        let matches =
            cli.clone().try_get_matches_from(["credal"].into_iter().chain(arguments.iter().map(String::as_str)));
        let matches = matches.map_err(|error| first_line(&error.to_string()))?;
        let (name, matches) = matches.subcommand().ok_or("it names no command")?;
        if matches!(name, "test" | "completions") {
            return Err(format!("`{name}` does not run a program"));
        }
        let mut tolerance = 0.0;
        for option in cli.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments) {
            let id = option.get_id().as_str();
            let writes = option.get_value_names().is_some_and(|names| names.iter().any(|name| name.starts_with("OUT")));
            if writes && matches.value_source(id) == Some(ValueSource::CommandLine) {
                return Err(format!("--{} writes a file, which a test may not do", option.get_long().unwrap_or(id)));
            }
            if id == "epsilon" {
                tolerance = matches.try_get_one::<f64>(id).ok().flatten().map_or(0.0, |epsilon| 2.0 * epsilon);
            }
        }
        Ok(Run { line: text.to_owned(), folder: file.with_file_name("."), arguments, tolerance })
    }

    /// Runs the line in a process of its own, so that its paths are read from the program's folder.
    pub fn record(&self) -> Result<Record, String> {
        self.execute(self.arguments.iter().map(String::as_str))
    }

    /// Whether, in one state of a policy, an action is as good as the one that the run takes.
    pub fn is_tied(&self, state: &str, action: &Value) -> bool {
        let mut arguments = self.arguments.iter().map(String::as_str).filter(|word| !word.starts_with("--explain="));
        let mut kept: Vec<&str> = arguments.by_ref().take_while(|&word| word != "--explain").collect();
        kept.extend(arguments.skip(1).chain(["--explain", state]));
        let Ok(Record { result, .. }) = self.execute(kept.into_iter()) else { return false };
        let (explanation, end) =
            (&result["explanation"], if result["criterion"] == "maximax" { "upper" } else { "lower" });
        let value = |action: &Value| {
            let mut allowed = explanation["actions"].as_array()?.iter().filter(|one| one["allowed"] == true);
            allowed.find(|one| one["action"] == *action)?[end].as_f64()
        };
        value(action).zip(value(&explanation["action"])).is_some_and(|(one, other)| agree(one, other, self.tolerance))
    }

    fn execute<'a>(&self, arguments: impl Iterator<Item = &'a str>) -> Result<Record, String> {
        let failed = |cause| format!("cannot start credal: {cause}");
        let mut command = Command::new(std::env::current_exe().map_err(failed)?);
        command.arg("--json").args(arguments.filter(|&word| word != "--json"));
        let output = command.current_dir(&self.folder).stdin(Stdio::null()).output().map_err(failed)?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let error = messages.lines().find(|line| line.starts_with("error")).map(first_line);
        match output.status.code() {
            Some(status @ (0 | 1)) => {
                let result = serde_json::from_slice(&output.stdout).unwrap_or_default();
                Ok(Record { run: self.line.clone(), status, error, result })
            }
            // What a run has reached at a limit differs from one time to the next.
            Some(3) => Ok(Record { run: self.line.clone(), status: 3, error, result: Value::Null }),
            _ => Err(error.unwrap_or_else(|| format!("it ended with {}", output.status))),
        }
    }
}

pub fn agree(one: f64, other: f64, tolerance: f64) -> bool {
    (one - other).abs() <= tolerance + 1e-9 * one.abs().max(other.abs())
}

fn first_line(message: &str) -> String {
    message.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}
