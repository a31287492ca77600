//! `credal test`: running the `% run:` lines of programs against their stored snapshots.

mod compare;
mod line;
mod run;

use std::fmt;
use std::path::{Path, PathBuf};

use credal::{Error, ErrorKind, Outcome, Result, Watcher};
use serde::Serialize;

use self::compare::Differences;
use self::run::{Record, Run};

const EXTENSIONS: [&str; 4] = ["pl", "lp", "plp", "asp"];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  credal test models/ --update")]
pub struct TestOptions {
    /// Programs, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Store what the runs give now, in FILE.snap beside each program
    #[arg(long)]
    update: bool,
}

#[derive(Serialize)]
pub struct Tests {
    runs: Vec<Tested>,
    #[serde(skip)]
    failure: Option<Error>,
}

#[derive(Serialize)]
struct Tested {
    file: String,
    line: usize,
    run: String,
    verdict: Verdict,
    differences: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Passed,
    Updated,
    Failed,
}

pub fn test(options: &TestOptions, watcher: &dyn Watcher) -> Result<Tests> {
    let mut runs = Vec::new();
    for path in &options.paths {
        let before = runs.len();
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let entry = entry.map_err(|cause| fault(format!("cannot read {}: {cause}", path.display())))?;
            let extension = entry.path().extension().unwrap_or_default();
            let is_program = entry.depth() == 0 || EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
            if is_program && entry.path().is_file() {
                runs.extend(test_file(entry.path(), options.update, watcher)?);
            }
        }
        if runs.len() == before {
            return Err(fault(format!("{} has no `% run:` line, such as `% run: query`", path.display())));
        }
    }
    let failed = runs.iter().filter(|run| run.verdict == Verdict::Failed).count();
    Ok(Tests { failure: (failed > 0).then(|| fault(format!("{failed} of {} runs failed", runs.len()))), runs })
}

fn fault(message: String) -> Error {
    Error::of(ErrorKind::Program, message)
}

fn test_file(file: &Path, update: bool, watcher: &dyn Watcher) -> Result<Vec<Tested>> {
    let text =
        std::fs::read_to_string(file).map_err(|cause| fault(format!("cannot read {}: {cause}", file.display())))?;
    let lines: Vec<_> = (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')))
        .filter_map(|(at, text)| Some((at, line::directive(text, "run")?)))
        .collect();
    if lines.is_empty() {
        return Ok(Vec::new());
    }
    let snapshot = file.with_added_extension("snap");
    let stored = if update { load(&snapshot).unwrap_or_default() } else { load(&snapshot)? };
    let (mut tested, mut kept) = (Vec::new(), Vec::new());
    for (line, text) in lines {
        watcher.progress(&format!("{}: {text}", file.display()));
        let stored = stored.iter().find(|record| record.run == text);
        let outcome = Run::new(text, file).and_then(|run| Ok((run.record()?, run)));
        if watcher.interrupted() {
            return Err(Error::of(ErrorKind::Limit, "interrupted".to_owned()));
        }
        let (verdict, differences, record) = match outcome {
            Err(reason) => (Verdict::Failed, vec![format!("this line cannot be run: {reason}")], stored.cloned()),
            Ok((new, run)) => judge(&run, stored, new, update),
        };
        kept.extend(record);
        tested.push(Tested { file: file.display().to_string(), line, run: text.to_owned(), verdict, differences });
    }
    let changed = kept.len() != stored.len() || tested.iter().any(|run| run.verdict == Verdict::Updated);
    if update && changed {
        credal::write_file(&snapshot, |out| {
            serde_json::to_writer_pretty(&mut *out, &kept).map_err(Into::into).and_then(|()| writeln!(out))
        })?;
    }
    Ok(tested)
}

/// The verdict on a run, what differs, and the record that its snapshot should hold.
fn judge(run: &Run, stored: Option<&Record>, new: Record, update: bool) -> (Verdict, Vec<String>, Option<Record>) {
    let differences = match stored {
        Some(stored) => match compare::differences(run, stored, &new) {
            Differences { found, has_new_fields: true } if update && found.is_empty() => {
                vec!["it has new fields".to_owned()]
            }
            Differences { found, .. } => found,
        },
        None if update => new.error.iter().map(|error| format!("stored as a refusal: {error}")).collect(),
        None => vec!["there is no snapshot yet; --update stores one".to_owned()],
    };
    match stored {
        Some(stored) if differences.is_empty() => (Verdict::Passed, differences, Some(stored.clone())),
        _ => (if update { Verdict::Updated } else { Verdict::Failed }, differences, Some(new)),
    }
}

fn load(snapshot: &Path) -> Result<Vec<Record>> {
    let unreadable =
        |cause: &dyn fmt::Display| fault(format!("cannot read the snapshot {}: {cause}", snapshot.display()));
    match std::fs::read_to_string(snapshot) {
        Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| unreadable(&cause)),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(cause) => Err(unreadable(&cause)),
    }
}

impl fmt::Display for Tests {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for Tested { file, line, run, verdict, differences } in &self.runs {
            let word = match verdict {
                Verdict::Passed => "ok",
                Verdict::Updated => "updated",
                Verdict::Failed => "FAILED",
            };
            writeln!(out, "{word:7} {file}:{line}: {run}")?;
            differences.iter().try_for_each(|difference| writeln!(out, "          {difference}"))?;
        }
        let count = |verdict| self.runs.iter().filter(|run| run.verdict == verdict).count();
        let [passed, updated, failed] = [Verdict::Passed, Verdict::Updated, Verdict::Failed].map(count);
        writeln!(out, "\n{passed} passed, {updated} updated, {failed} failed")
    }
}

impl Outcome for Tests {
    fn shortfall(&self) -> Option<&Error> {
        self.failure.as_ref()
    }
}
