//! The options that every command shares.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use clap::Args;
use rayon::{ThreadPool, ThreadPoolBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::budget::{Budget, Watcher};
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::error::{Error, Result};
use crate::base::term::{Number, Rational};

/// Diagrams and terms are walked recursively. Pages of a stack cost nothing until they are used.
const STACK_BYTES: u64 = 256 << 20;
const LEAST_STACK_BYTES: u64 = 16 << 20;
const MOST_THREADS: usize = 1024;

/// The engine and the limits of a run.
#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Engine and limits")]
pub struct Settings {
    /// How to get the stable models of the total choices
    #[arg(long, value_enum, default_value_t)]
    pub engine: Engine,
    /// What to do when a total choice has no stable model
    #[arg(long, value_enum, default_value_t)]
    pub inconsistent: OnInconsistent,
    /// Let nature move this share of the probability of each precise choice: 0.1 makes 0.3 the interval [0.27,0.37]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    pub widen: Option<f64>,
    /// Stop after this many seconds
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub timeout: Option<f64>,
    /// Stop at this many megabytes, or at a size such as 2G (default: half of the machine's memory)
    #[arg(long, value_name = "MB", value_parser = megabytes)]
    pub memory: Option<u64>,
    /// Use this many threads (default: one for each core)
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
}

fn megabytes(text: &str) -> Result<u64, &'static str> {
    let (amount, unit) = text.split_at(text.find(|letter: char| letter.is_ascii_alphabetic()).unwrap_or(text.len()));
    let unit = match unit.to_ascii_lowercase().as_str() {
        "" | "m" | "mb" | "mib" => Some(1.0),
        "g" | "gb" | "gib" => Some(1000.0),
        _ => None,
    };
    let size = amount.trim().parse::<f64>().ok().zip(unit).map(|(amount, unit)| (amount * unit) as u64);
    size.ok_or("expected megabytes, or a size such as 500M or 2G")
}

impl Settings {
    /// Runs a job under these limits, on threads with deep stacks.
    pub(crate) fn run<T: Send>(
        &self,
        watcher: &Arc<dyn Watcher>,
        job: impl FnOnce(&Budget) -> Result<T> + Send,
    ) -> Result<T> {
        let budget = Budget::new(self.duration()?, self.bytes()?, watcher.clone());
        let threads = match self.threads {
            None => MACHINE.cores,
            Some(threads @ 1..=MOST_THREADS) => threads,
            Some(_) => return Err(Error::usage(format!("--threads takes a number from 1 to {MOST_THREADS}"))),
        };
        let pool = Pool::take(threads)?;
        let result = pool.threads.install(|| job(&budget));
        pool.put_back();
        result
    }

    /// The share of `--widen` as the decimal that was written, unless it changes nothing.
    pub(crate) fn widening(&self) -> Result<Option<Rational>> {
        match self.widen {
            None | Some(0.0) => Ok(None),
            Some(share @ 0.0..=1.0) => Ok(Number::Float(share).rational()),
            Some(_) => Err(Error::usage("--widen takes a number from 0 to 1")),
        }
    }

    fn duration(&self) -> Result<Option<Duration>> {
        match self.timeout {
            Some(seconds) if seconds > 0.0 => Ok(Duration::try_from_secs_f64(seconds).ok()),
            Some(_) => Err(Error::usage("--timeout takes a positive number of seconds")),
            None => Ok(None),
        }
    }

    fn bytes(&self) -> Result<u64> {
        match self.memory {
            Some(0) => Err(Error::usage("--memory takes at least 1 megabyte")),
            Some(megabytes) => Ok(megabytes.saturating_mul(1_000_000)),
            // Stacks, and vectors that have doubled, take addresses that they do not fill.
            None => Ok((MACHINE.memory / 2).min(MACHINE.addresses / 4)),
        }
    }
}

struct Machine {
    cores: usize,
    /// The bytes of the machine, or of the container.
    memory: u64,
    /// The bytes of address space that `ulimit -v` allows.
    addresses: u64,
}

static MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    let ram = sysinfo::RefreshKind::nothing().with_memory(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let memory = sysinfo::System::new_with_specifics(ram).map_or(u64::MAX, |system| {
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory())
    });
    #[cfg(unix)]
    let addresses = rlimit::Resource::AS.get_soft().unwrap_or(u64::MAX);
    #[cfg(not(unix))]
    let addresses = u64::MAX;
    Machine { cores: std::thread::available_parallelism().map_or(1, usize::from), memory, addresses }
});

/// Threads that are kept from one run to the next, since a small run takes less time than starting them.
struct Pool {
    threads: ThreadPool,
    asked: usize,
    process: u32,
}

static IDLE: Mutex<Option<Pool>> = Mutex::new(None);

impl Pool {
    fn take(asked: usize) -> Result<Pool> {
        let process = std::process::id();
        match IDLE.try_lock().ok().and_then(|mut idle| idle.take()) {
            // After a fork, the threads are gone and their locks may be held.
            Some(pool) if pool.process != process => std::mem::forget(pool),
            Some(pool) if pool.asked == asked => return Ok(pool),
            _ => {}
        }
        // Stacks get at most a third of the address space: fewer threads first, and then a shorter stack.
        let room = MACHINE.addresses / 3;
        let (count, mut stack) = ((room / STACK_BYTES).clamp(1, asked as u64), room.min(STACK_BYTES));
        let threads = loop {
            match ThreadPoolBuilder::new().num_threads(count as usize).stack_size(stack as usize).build() {
                Ok(threads) => break threads,
                Err(_) if stack > LEAST_STACK_BYTES => stack /= 2,
                Err(cause) => return Err(Error::limit(format!("cannot start the threads: {cause}"))),
            }
        };
        Ok(Pool { threads, asked, process })
    }

    fn put_back(self) {
        if let Ok(mut idle) = IDLE.try_lock() {
            idle.get_or_insert(self);
        }
    }
}
