//! Standard error: progress, warnings, statistics and Ctrl-C.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use credal::{Error, ErrorKind, Watcher};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    statistics: bool,
    interactive: bool,
    showing_progress: AtomicBool,
}

impl Terminal {
    pub fn new(statistics: bool) -> Terminal {
        // Ctrl-C gives the run a moment to report how far it came. One that waits for input never notices.
        let _ = ctrlc::set_handler(|| {
            INTERRUPTED.store(true, Relaxed);
            std::thread::sleep(std::time::Duration::from_secs(1));
            let _ = writeln!(io::stderr(), "error: interrupted");
            std::process::exit(ErrorKind::Limit as i32);
        });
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
        self.say(&error.render(self.interactive && std::env::var_os("NO_COLOR").is_none()));
    }
}

impl Watcher for Terminal {
    fn interrupted(&self) -> bool {
        INTERRUPTED.load(Relaxed)
    }

    fn progress(&self, line: &str) {
        if self.interactive {
            self.showing_progress.store(true, Relaxed);
            let _ = write!(io::stderr(), "\r\x1b[K{line}");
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
