//! A process that Python steps.

use std::sync::{Mutex, MutexGuard};

use pyo3::prelude::*;

use crate::call::raise;
use crate::outcome::json;

#[pyclass(frozen, module = "credal._core")]
pub struct Environment(Mutex<credal::Environment>);

impl Environment {
    pub fn new(environment: credal::Environment) -> Environment {
        Environment(Mutex::new(environment))
    }

    fn inner(&self) -> MutexGuard<'_, credal::Environment> {
        self.0.lock().expect("no step panics")
    }
}

// A step takes microseconds, which is less than it would cost to give up the GIL.
#[pymethods]
impl Environment {
    /// The variables, the actions and the observations, as JSON.
    fn spaces(&self) -> String {
        let inner = self.inner();
        json(&(inner.variables(), inner.actions(), inner.observations()))
    }

    fn reset(&self, seed: u64) {
        self.inner().reset(Some(seed));
    }

    fn values(&self) -> Vec<u32> {
        self.inner().values().to_vec()
    }

    fn state(&self) -> Vec<String> {
        self.inner().state().iter().map(ToString::to_string).collect()
    }

    fn is_terminal(&self) -> bool {
        self.inner().is_terminal()
    }

    fn available(&self) -> PyResult<Vec<bool>> {
        let available = self.inner().available();
        available.map_err(raise)
    }

    /// The step that was taken, as JSON.
    fn step(&self, action: usize) -> PyResult<String> {
        let taken = self.inner().step(action);
        taken.map(|taken| json(&taken)).map_err(raise)
    }
}
