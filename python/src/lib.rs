//! The native half of the Python package. Options come in as JSON and results go out as JSON, so that
//! the library's own types define both.

mod call;
mod environment;
mod model;
mod outcome;

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::call::{Keywords, attend, raise};
use crate::environment::Environment;
use crate::model::Model;
use crate::outcome::Outcome;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyclass(frozen, module = "credal._core")]
struct Program(credal::Program);

#[pymethods]
impl Program {
    #[staticmethod]
    fn from_text(text: &str, keywords: &str) -> PyResult<Program> {
        let mut keywords = Keywords::parse(keywords)?;
        let syntax = keywords.take("syntax")?.unwrap_or(credal::Syntax::Prolog);
        Program::configured(credal::Program::from_text(text, syntax), keywords)
    }

    #[staticmethod]
    fn from_files(py: Python, paths: Vec<PathBuf>, keywords: &str) -> PyResult<Program> {
        let mut keywords = Keywords::parse(keywords)?;
        let syntax = keywords.take("syntax")?;
        Program::configured(py.detach(|| credal::Program::from_files(&paths, syntax)).map_err(raise)?, keywords)
    }

    #[staticmethod]
    fn restore(saved: &str) -> PyResult<Program> {
        Keywords::parse(saved)?.into_options().map(Program)
    }

    fn save(&self) -> PyResult<String> {
        serde_json::to_string(&self.0).map_err(|cause| call::usage(cause.to_string()))
    }

    fn run(&self, py: Python, command: &str, keywords: &str, policy: Option<&Outcome>) -> PyResult<Outcome> {
        use credal::Program as P;
        let mut keywords = Keywords::parse(keywords)?;
        let program = keywords.apply_settings(&self.0)?;
        let solution = policy.map(Outcome::solution).transpose()?;
        match command {
            "query" => keywords.call(py, program, P::query).map(Outcome::new),
            "check" => keywords.call(py, program, P::check).map(Outcome::new),
            "solve" => keywords.call(py, program, P::solve).map(Outcome::solved),
            "transitions" => keywords.call(py, program, P::transitions).map(Outcome::new),
            "predict" => keywords.call(py, program, P::predict).map(Outcome::new),
            "reach" => keywords.call(py, program, P::reach).map(Outcome::new),
            "evaluate" if let Some(solution) = solution => keywords
                .call(py, program, |it, options| it.evaluate_solution(solution, options))
                .map(Outcome::evaluated),
            "evaluate" => keywords.call(py, program, P::evaluate).map(Outcome::evaluated),
            "simulate" if let Some(solution) = solution => {
                keywords.call(py, program, |it, options| it.simulate_solution(solution, options)).map(Outcome::new)
            }
            "simulate" => keywords.call(py, program, P::simulate).map(Outcome::new),
            "belief" => keywords.call(py, program, P::belief).map(Outcome::new),
            "learn" => keywords.call(py, program, P::learn).map(|it| Outcome::with_policy(it, |it| &mut it.policy)),
            "export" => keywords.call(py, program, P::export).map(Outcome::new),
            "holds" => {
                let formula: String = keywords.take("formula")?.unwrap_or_default();
                keywords.call(py, program, |program, options| program.holds(&formula, options)).map(Outcome::new)
            }
            _ => Err(call::usage(format!("there is no command `{command}`"))),
        }
    }

    fn compile(&self, py: Python, keywords: &str) -> PyResult<Compiled> {
        let mut keywords = Keywords::parse(keywords)?;
        let program = keywords.apply_settings(&self.0)?;
        keywords.call(py, program, credal::Program::compile).map(Compiled)
    }

    fn model(&self, py: Python, keywords: &str) -> PyResult<Model> {
        let mut keywords = Keywords::parse(keywords)?;
        let program = keywords.apply_settings(&self.0)?;
        // No setting is left among the keywords, so this refuses any that remains.
        let model = keywords.call(py, program.clone(), |it, _: &credal::Settings| it.model())?;
        Ok(Model::new(program, model))
    }

    fn environment(&self, py: Python, state: Option<&str>) -> PyResult<Environment> {
        let mut program = self.0.clone();
        attend(py, |watcher| {
            program.watcher = watcher;
            program.environment(state)
        })
        .map(Environment::new)
    }
}

impl Program {
    fn configured(mut program: credal::Program, mut keywords: Keywords) -> PyResult<Program> {
        program.constants = keywords.take("constants")?.unwrap_or_default();
        program.settings = keywords.into_options()?;
        Ok(Program(program))
    }
}

#[pyclass(frozen, module = "credal._core")]
struct Compiled(credal::CompiledQueries);

#[pymethods]
impl Compiled {
    fn parameters(&self) -> String {
        outcome::json(&self.0.parameters())
    }

    fn ask(&self, py: Python, keywords: &str) -> PyResult<Outcome> {
        let mut keywords = Keywords::parse(keywords)?;
        let program = keywords.apply_settings(&self.0.program)?;
        let ask = |program: &credal::Program, options: &_| {
            let mut compiled = self.0.clone();
            compiled.program = program.clone();
            compiled.ask(options)
        };
        keywords.call(py, program, ask).map(Outcome::new)
    }
}

#[pyfunction]
fn automaton(py: Python, keywords: &str) -> PyResult<Outcome> {
    let options = Keywords::parse(keywords)?.into_options()?;
    attend(py, |watcher| credal::automaton(&options, watcher)).map(Outcome::new)
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{Compiled, Environment, Model, Outcome, Program, automaton};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
