//! One call into the library: its keywords, its wait without the GIL, and its errors.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use credal::{Error, ErrorKind, Program, Watcher};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// How often a waiting call lets Python look for Ctrl-C.
const POLL: Duration = Duration::from_millis(50);

pub struct Keywords(Map<String, Value>);

impl Keywords {
    pub fn parse(json: &str) -> PyResult<Keywords> {
        serde_json::from_str(json).map(Keywords).map_err(|_| usage("a number among the options is not finite".into()))
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> PyResult<Option<T>> {
        let value = self.0.remove(name).unwrap_or_default();
        serde_json::from_value(value).map_err(|cause| usage(format!("{name}: {cause}")))
    }

    pub fn into_options<O: DeserializeOwned>(self) -> PyResult<O> {
        O::deserialize(&self.0).map_err(|cause| {
            // serde does not say which field has the wrong type.
            let fails_alone = |&(name, value): &(&String, &Value)| {
                O::deserialize(&Map::from_iter([(name.clone(), value.clone())])).is_err()
            };
            let name = self.0.iter().find(fails_alone).map_or("options", |(name, _)| name);
            usage(format!("{name}: {cause}"))
        })
    }

    /// The program under those of the keywords that are settings, such as `timeout`.
    pub fn apply_settings(&mut self, program: &Program) -> PyResult<Program> {
        let mut settings = Keywords::parse(&crate::outcome::json(&program.settings))?;
        for (name, value) in &mut settings.0 {
            *value = self.0.remove(name).unwrap_or(value.take());
        }
        let mut program = program.clone();
        program.settings = settings.into_options()?;
        Ok(program)
    }

    /// Calls a method of the program, with the keywords as its options.
    pub fn call<O: DeserializeOwned + Sync, R: Send>(
        self,
        py: Python,
        mut program: Program,
        method: impl FnOnce(&Program, &O) -> credal::Result<R> + Send,
    ) -> PyResult<R> {
        let options = self.into_options()?;
        attend(py, |watcher| {
            program.watcher = watcher;
            method(&program, &options)
        })
    }
}

#[derive(Default)]
struct Signals {
    interrupted: AtomicBool,
    warnings: Mutex<Vec<Error>>,
}

impl Watcher for Signals {
    fn interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    fn warning(&self, warning: &Error) {
        self.warnings.lock().expect("no holder panics").push(warning.clone());
    }
}

/// Runs a job on another thread. Python handles signals only on its own, so this one stays free for them.
pub fn attend<T: Send>(py: Python, job: impl FnOnce(Arc<dyn Watcher>) -> credal::Result<T> + Send) -> PyResult<T> {
    let signals = Arc::new(Signals::default());
    let result = py.detach(|| {
        std::thread::scope(|scope| {
            let ((running, finished), watcher) = (mpsc::channel::<()>(), signals.clone());
            let worker = scope.spawn(move || {
                let _running = running;
                job(watcher)
            });
            while finished.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals()).inspect_err(|_| signals.interrupted.store(true, Relaxed))?;
            }
            PyResult::Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })?;
    let warnings = std::mem::take(&mut *signals.warnings.lock().expect("no holder panics"));
    for warning in warnings {
        py.import("credal.errors")?.call_method1("warn", (warning.to_string(),))?;
    }
    result.map_err(raise)
}

/// The exception that carries an error.
pub fn raise(error: Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::Program | ErrorKind::Warning => "ProgramError",
        ErrorKind::Usage => "UsageError",
        ErrorKind::Limit => "LimitError",
    };
    let (file, line) = error.place().unzip();
    let exception = |py: Python| -> PyResult<PyErr> {
        let arguments = (error.to_string(), error.message(), file, line);
        let exception = py.import("credal.errors")?.call_method1(class, arguments)?;
        if let Some(witness) = error.witness() {
            exception
                .setattr("witness", py.import("json")?.call_method1("loads", (crate::outcome::json(witness),))?)?;
        }
        Ok(PyErr::from_value(exception))
    };
    Python::attach(exception).unwrap_or_else(|failure| failure)
}

pub fn usage(message: String) -> PyErr {
    raise(Error::of(ErrorKind::Usage, message))
}
