//! The options that every command shares.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use serde::{Deserialize, Serialize};

use crate::base::budget::{Budget, Watcher};
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::error::{Error, Result};

/// Diagrams and terms are walked recursively. Pages of a stack cost nothing until they are used.
const STACK_BYTES: usize = 256 << 20;

/// The engine and the limits of a run.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Engine and limits")]
pub struct Settings {
    /// How to get the stable models of the total choices
    #[arg(long, value_enum, default_value_t)]
    pub engine: Engine,
    /// What to do when a total choice has no stable model
    #[arg(long, value_enum, default_value_t)]
    pub inconsistent: OnInconsistent,
    /// Stop after this many seconds
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
    /// Stop at this many megabytes (default: half of the machine's memory)
    #[arg(long, value_name = "MB")]
    pub memory: Option<u64>,
    /// Use this many threads (default: one for each core)
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
}

impl Settings {
    /// Runs a job under these limits, on threads with deep stacks.
    pub(crate) fn run<T: Send>(
        &self,
        watcher: &Arc<dyn Watcher>,
        job: impl FnOnce(&Budget) -> Result<T> + Send,
    ) -> Result<T> {
        let timeout = self.timeout.map(Duration::try_from_secs_f64).transpose();
        let timeout = timeout.map_err(|_| Error::usage("--timeout takes a positive number of seconds"))?;
        let memory = self.memory.map_or_else(default_memory, |megabytes| megabytes.saturating_mul(1_000_000));
        let budget = Budget::new(timeout, memory, watcher.clone());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).stack_size(STACK_BYTES);
        let pool = pool.build().map_err(|cause| Error::limit(format!("cannot start the threads: {cause}")))?;
        pool.install(|| job(&budget))
    }
}

fn default_memory() -> u64 {
    let ram = sysinfo::RefreshKind::nothing().with_memory(sysinfo::MemoryRefreshKind::nothing().with_ram());
    sysinfo::System::new_with_specifics(ram).map_or(u64::MAX, |system| system.total_memory() / 2)
}
