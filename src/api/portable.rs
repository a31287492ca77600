//! A program as data, so that it can be sent to another process.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Program, Settings, Syntax};
use crate::base::source::Source;

/// All of a program but its watcher. The files that it includes are read where it runs.
#[derive(Serialize, Deserialize)]
struct Portable {
    sources: Vec<(String, Option<PathBuf>, Arc<str>)>,
    syntax: Syntax,
    constants: Vec<(String, String)>,
    settings: Settings,
}

impl Serialize for Program {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Program { sources, syntax, constants, settings, .. } = self.clone();
        // The other process may run in another folder.
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        let sources =
            sources.into_iter().map(|Source { name, path, text, .. }| (name, path.map(absolute), text)).collect();
        Portable { sources, syntax, constants, settings }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Program {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Program, D::Error> {
        let Portable { sources, syntax, constants, settings } = Portable::deserialize(deserializer)?;
        let sources = sources
            .into_iter()
            .map(|(name, path, text)| Source { name, path, text, origins: Default::default() })
            .collect();
        Ok(Program { sources, constants, settings, ..Program::from_text("", syntax) })
    }
}
