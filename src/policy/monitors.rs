//! What `memory(Norm,K)` means in a policy file.
//!
//! A file records the fingerprint of each monitor, and numbers its states canonically. A file that has no such
//! record is from release 0.1.0, which numbered them in the order of the program's text.

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::ground::process::MonitorIdentity;
use crate::model::{State, Step};

/// The atom `monitor(Norm,Fingerprint)` of each monitor.
pub fn fingerprints(step: &Step) -> Vec<String> {
    let atom = |monitor: &MonitorIdentity| {
        format!("monitor({},{:016x})", step.program.terms.show(monitor.norm), monitor.fingerprint)
    };
    step.program.process.monitors.iter().map(atom).collect()
}

/// Refuses the [`fingerprints`] in a file unless they are all the program's.
pub fn check_fingerprints(step: &Step, recorded: &[impl AsRef<str>], file: &str) -> Result<()> {
    let own = fingerprints(step);
    for atom in recorded.iter().map(AsRef::as_ref) {
        let Some((norm, fingerprint)) = parts(atom) else {
            return Err(Error::new(format!("expected `monitor(Norm,Fingerprint)` in {file}, and found `{atom}`")));
        };
        let error = match own.iter().filter_map(|atom| parts(atom)).find(|own| own.0 == norm) {
            Some((_, own)) if own.eq_ignore_ascii_case(fingerprint) => continue,
            Some(_) => Error::new(format!("the norm `{norm}` has changed since {file} was written")),
            None => Error::new(format!("{file} was written for the norm `{norm}`, which has no monitor here")),
        };
        return Err(error
            .note(format!("the policy reads `memory({norm},K)`, the state of the monitor that the norm had then"))
            .help("solve again, or use the program that the policy was solved for"));
    }
    Ok(())
}

fn parts(atom: &str) -> Option<(&str, &str)> {
    let (norm, fingerprint) = atom.strip_prefix("monitor(")?.strip_suffix(')')?.rsplit_once(',')?;
    Some((norm.trim(), fingerprint.trim()))
}

/// How a file numbers the states of monitors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    Canonical,
    /// As release 0.1.0 does.
    Textual,
    /// It does not say, so it can be read only where the two agree.
    Unknown,
}

/// Reads the states in the rows of one file.
pub struct StateReader<'a> {
    step: &'a Step,
    numbering: Numbering,
    /// For each fluent, whether it is a memory that a row has named.
    is_named: Vec<bool>,
}

impl<'a> StateReader<'a> {
    pub fn new(step: &'a Step, numbering: Numbering) -> StateReader<'a> {
        StateReader { step, numbering, is_named: vec![false; step.states.variables.len()] }
    }

    /// The state that has these fluents and memories.
    pub fn parse(&mut self, names: &[impl AsRef<str>]) -> Result<State> {
        let mut state = self.step.states.parse(names)?;
        for monitor in &self.step.program.process.monitors {
            let (written, canonical) = (state[monitor.fluent.index()], &monitor.canonical_numbers);
            self.is_named[monitor.fluent.index()] |= written != 0;
            match self.numbering {
                Numbering::Textual => state[monitor.fluent.index()] = canonical[written as usize],
                Numbering::Unknown if canonical[written as usize] != written => {
                    return Err(self.ambiguous(monitor, written));
                }
                Numbering::Unknown | Numbering::Canonical => {}
            }
        }
        Ok(state)
    }

    fn ambiguous(&self, monitor: &MonitorIdentity, written: u32) -> Error {
        let (norm, now) = (self.step.program.terms.show(monitor.norm), monitor.canonical_numbers[written as usize]);
        Error::new(format!("`memory({norm},{written})` has two meanings in a file with no column `monitors`"))
            .note(format!("the state that release 0.1.0 called so is now `memory({norm},{now})`"))
            .help("use the numbers that `solve` prints now, and add that column; its cells may be empty")
    }

    /// For each fluent, whether the rows read it: all do but the memories that no row names.
    /// It warns of each monitor whose numbers are right only if the program has kept its order.
    pub fn finish(self, file: &str, budget: &Budget) -> Vec<bool> {
        let monitors = self.step.program.process.monitors.iter();
        let named = monitors.filter(|monitor| self.is_named[monitor.fluent.index()]);
        for monitor in named.filter(|monitor| monitor.depends_on_order && self.numbering == Numbering::Textual) {
            let norm = self.step.program.terms.show(monitor.norm);
            budget.warn(
                Error::warning(format!("{file} numbers `memory({norm},K)` by the order of the program's text"))
                    .note("release 0.1.0 did so; the file keeps its meaning as long as the program keeps its order")
                    .help("solve again for a file that does not depend on the order"),
            );
        }
        self.is_named
            .iter()
            .enumerate()
            .map(|(axis, &is_named)| is_named || !self.step.states.is_memory(axis))
            .collect()
    }
}
