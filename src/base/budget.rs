//! Limits on time and memory, cancellation, and the channel for progress, warnings and statistics.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::error::{Error, Result};

/// How often, in milliseconds, a run looks at its memory and at its watcher.
const POLL: u64 = 20;
/// Runs shorter than this many milliseconds show no progress.
const QUIET: u64 = 1000;

/// What a caller hears from a run, and how it stops one. Any thread may call it.
pub trait Watcher: Send + Sync {
    /// Whether to stop. Once true, it stays true.
    fn interrupted(&self) -> bool {
        false
    }
    /// A line that replaces the previous one.
    fn progress(&self, _line: &str) {}
    /// Something doubtful that does not stop the run.
    fn warning(&self, _warning: &Error) {}
    /// A size, or a decision that the engine took.
    fn statistic(&self, _name: &str, _value: &str) {}
}

/// The watcher that ignores everything.
impl Watcher for () {}

/// What a run may spend. Every loop that can run long calls [`Budget::check`].
#[derive(Clone)]
pub struct Budget {
    start: Instant,
    timeout: Option<Duration>,
    /// The bytes that the process may hold.
    memory: u64,
    watcher: Arc<dyn Watcher>,
    next_poll: Arc<AtomicU64>,
    next_progress: Arc<AtomicU64>,
    /// The multiply-adds that Bellman backups have taken, and the most that they may.
    work: Arc<AtomicU64>,
    most_work: u64,
}

impl Budget {
    pub fn new(timeout: Option<Duration>, memory: u64, watcher: Arc<dyn Watcher>) -> Budget {
        let [next_poll, next_progress] = [POLL, QUIET].map(|first| Arc::new(first.into()));
        Budget {
            start: Instant::now(),
            timeout,
            memory,
            watcher,
            next_poll,
            next_progress,
            work: Arc::default(),
            most_work: u64::MAX,
        }
    }

    /// For the one pass that turns what was reached at a limit into a policy or a page, which must not be lost.
    pub fn unlimited() -> Budget {
        Budget::new(None, u64::MAX, Arc::new(()))
    }

    /// A short, silent budget for turning what a stopped run has reached into a result. It has half a second, and a
    /// tenth of the time spent so far.
    pub fn overtime(&self) -> Budget {
        Budget::new(Some(Duration::from_millis(500) + self.start.elapsed() / 10), self.memory, Arc::new(()))
    }

    /// The same limits, and one on the work of the backups that are run under it. Work is a count and not a time, so
    /// a run that it stops repeats exactly.
    pub fn with_work(&self, most_work: u64) -> Budget {
        Budget { work: Arc::default(), most_work, ..self.clone() }
    }

    pub fn count_work(&self, operations: usize) {
        self.work.fetch_add(operations as u64, Relaxed);
    }

    pub fn work(&self) -> u64 {
        self.work.load(Relaxed)
    }

    pub fn is_out_of_work(&self) -> bool {
        self.work() > self.most_work
    }

    /// Fails once a limit is passed. It reads the clock, so tight loops call it every few thousand steps.
    pub fn check(&self) -> Result<()> {
        if self.is_out_of_work() {
            return Err(Error::limit("stopped at the limit on work"));
        }
        let elapsed = self.start.elapsed();
        if let Some(timeout) = self.timeout.filter(|&timeout| elapsed > timeout) {
            return Err(Error::limit(format!("stopped at the time limit of {} s", timeout.as_secs_f64())));
        }
        let now = elapsed.as_millis() as u64;
        if now >= self.next_poll.load(Relaxed) {
            if self.watcher.interrupted() {
                return Err(Error::limit("interrupted"));
            }
            if resident() > self.memory {
                let limit = megabytes(self.memory as f64);
                return Err(Error::limit(format!("stopped at the memory limit of {limit}")).help("--memory raises it"));
            }
            self.next_poll.store(now + POLL, Relaxed);
        }
        Ok(())
    }

    /// Refuses an allocation that would pass the memory limit, before it is made.
    pub fn reserve(&self, bytes: f64, what: impl FnOnce() -> String) -> Result<()> {
        if bytes < 1e6 || bytes <= self.free_memory() as f64 {
            return Ok(());
        }
        let (needed, limit) = (megabytes(bytes), megabytes(self.memory as f64));
        Err(Error::limit(format!("{} would need {needed}, and the memory limit is {limit}", what())))
    }

    pub fn free_memory(&self) -> u64 {
        self.memory.saturating_sub(resident())
    }

    /// Shows how far a long run has come. `line` is called a few times a second at most.
    pub fn progress(&self, line: impl FnOnce() -> String) {
        let now = self.start.elapsed().as_millis() as u64;
        if now >= self.next_progress.load(Relaxed) {
            self.next_progress.store(now + 10 * POLL, Relaxed);
            self.watcher.progress(&line());
        }
    }

    pub fn warn(&self, warning: Error) {
        self.watcher.warning(&warning);
    }

    /// Reports a line of `--stats`.
    pub fn statistic(&self, name: &str, value: impl ToString) {
        self.watcher.statistic(name, &value.to_string());
    }
}

fn resident() -> u64 {
    memory_stats::memory_stats().map_or(0, |used| used.physical_mem as u64)
}

fn megabytes(bytes: f64) -> String {
    if bytes < 1e15 { format!("{:.0} MB", bytes / 1e6) } else { format!("{:.1e} MB", bytes / 1e6) }
}
