//! Standard error: progress, warnings, statistics and Ctrl-C.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use credal::{Error, ErrorKind, Watcher};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Whether the run has learnt that it is interrupted.
static NOTICED: AtomicBool = AtomicBool::new(false);

/// A run that notices Ctrl-C may take its time to print and write how far it came, until a second Ctrl-C.
/// One that does not notice within a second, as when it waits for input, is ended.
fn on_ctrl_c() {
    let is_first = !INTERRUPTED.swap(true, Relaxed);
    if is_first {
        std::thread::sleep(Duration::from_secs(1));
    }
    if is_first && NOTICED.load(Relaxed) {
        let _ = writeln!(io::stderr(), "finishing with the result so far; a second Ctrl-C gives it up");
    } else {
        let _ = writeln!(io::stderr(), "error: interrupted");
        std::process::exit(ErrorKind::Limit as i32);
    }
}

pub struct Terminal {
    statistics: bool,
    interactive: bool,
    showing_progress: AtomicBool,
}

impl Terminal {
    pub fn new(statistics: bool) -> Terminal {
        let _ = ctrlc::set_handler(on_ctrl_c);
        Terminal { statistics, interactive: io::stderr().is_terminal(), showing_progress: false.into() }
    }

    /// Removes the progress line.
    pub fn clear(&self) {
        if self.showing_progress.swap(false, Relaxed) {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }

    pub fn say(&self, text: &str) {
        self.clear();
        let _ = writeln!(io::stderr(), "{text}");
    }

    pub fn report(&self, error: &Error) {
        self.say(&error.render(self.interactive && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty())));
    }
}

impl Watcher for Terminal {
    fn interrupted(&self) -> bool {
        let interrupted = INTERRUPTED.load(Relaxed);
        NOTICED.fetch_or(interrupted, Relaxed);
        interrupted
    }

    fn progress(&self, line: &str) {
        if self.interactive {
            self.showing_progress.store(true, Relaxed);
            // Wrapping is off meanwhile, since only the last row of a wrapped line would be replaced.
            let _ = io::stderr().write_all(format!("\r\x1b[K\x1b[?7l{line}\x1b[?7h").as_bytes());
        }
    }

    fn warning(&self, warning: &Error) {
        self.report(warning);
    }

    fn statistic(&self, name: &str, value: &str) {
        if self.statistics {
            self.say(&format!("{name}: {value}"));
        }
    }
}
