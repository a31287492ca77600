//! A decision process that is built once.

use pyo3::prelude::*;

use crate::call::{Keywords, usage};
use crate::outcome::Outcome;

#[pyclass(frozen, module = "credal._core")]
pub struct Model {
    /// Its settings are the defaults of each call.
    program: credal::Program,
    model: credal::Model,
}

impl Model {
    pub fn new(program: credal::Program, model: credal::Model) -> Model {
        Model { program, model }
    }
}

#[pymethods]
impl Model {
    fn run(&self, py: Python, command: &str, keywords: &str, policy: Option<&Outcome>) -> PyResult<Outcome> {
        let mut keywords = Keywords::parse(keywords)?;
        let program = keywords.apply_settings(&self.program)?;
        let model = |program: &credal::Program| self.model.with_limits(&program.settings, program.watcher.clone());
        match (command, policy.map(Outcome::solution).transpose()?) {
            ("solve", _) => keywords.call(py, program, |it, options| model(it)?.solve(options)).map(Outcome::solved),
            ("evaluate", None) => {
                keywords.call(py, program, |it, options| model(it)?.evaluate(options)).map(Outcome::evaluated)
            }
            ("evaluate", Some(solution)) => keywords
                .call(py, program, |it, options| model(it)?.evaluate_solution(solution, options))
                .map(Outcome::evaluated),
            ("simulate", None) => {
                keywords.call(py, program, |it, options| model(it)?.simulate(options)).map(Outcome::new)
            }
            ("simulate", Some(solution)) => keywords
                .call(py, program, |it, options| model(it)?.simulate_solution(solution, options))
                .map(Outcome::new),
            _ => Err(usage(format!("a model has no command `{command}`"))),
        }
    }
}
