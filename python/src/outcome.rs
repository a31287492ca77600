//! A result that stays in Rust until Python asks for a part of it, since a policy can have millions of rows.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use credal::{Atoms, Decision, Error, Evaluation, Learning, Solution};
use pyo3::prelude::*;
use serde::Serialize;

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("results have text keys")
}

trait Shown: Send + Sync {
    fn text(&self) -> String;
    fn json(&self) -> String;
    fn shortfall(&self) -> Option<&Error>;
    fn as_any(&self) -> &dyn std::any::Any;
}

impl<R: credal::Outcome + Send + Sync + 'static> Shown for R {
    fn text(&self) -> String {
        self.to_string()
    }

    fn json(&self) -> String {
        json(self)
    }

    fn shortfall(&self) -> Option<&Error> {
        credal::Outcome::shortfall(self)
    }

    fn as_any(&self) -> &dyn std::any::Any {
        self
    }
}

#[pyclass(frozen, module = "credal._core")]
pub struct Outcome {
    result: Box<dyn Shown>,
    /// The JSON without the policy, where there is one.
    summary: Option<String>,
}

impl Outcome {
    pub fn new(result: impl credal::Outcome + Send + Sync + 'static) -> Outcome {
        Outcome { result: Box::new(result), summary: None }
    }

    pub fn with_policy<R, Row>(mut result: R, policy: fn(&mut R) -> &mut Vec<Row>) -> Outcome
    where
        R: credal::Outcome + Send + Sync + 'static,
    {
        let rows = std::mem::take(policy(&mut result));
        let summary = Some(result.json());
        *policy(&mut result) = rows;
        Outcome { result: Box::new(result), summary }
    }

    pub fn solved(solution: Solution) -> Outcome {
        Outcome::with_policy(solution, |it| &mut it.policy)
    }

    pub fn evaluated(evaluation: Evaluation) -> Outcome {
        Outcome::with_policy(evaluation, |it| &mut it.policy)
    }

    pub fn solution(&self) -> PyResult<&Solution> {
        let solution = self.result.as_any().downcast_ref();
        solution.ok_or_else(|| crate::call::usage("policy: expected a path, or the result of `solve`".into()))
    }
}

/// The bytes of four arrays: each state's value, its action's number, how many atoms hold in it, and the numbers
/// of those atoms, state after state. Then the actions and the atoms that the numbers stand for.
type Arrays = (Vec<u8>, Vec<u8>, Vec<u8>, Vec<u8>, Vec<Vec<String>>, Vec<String>);

#[pymethods]
impl Outcome {
    fn text(&self, py: Python) -> String {
        py.detach(|| self.result.text())
    }

    fn json(&self, py: Python) -> String {
        py.detach(|| self.result.json())
    }

    fn summary(&self, py: Python) -> String {
        self.summary.clone().unwrap_or_else(|| self.json(py))
    }

    /// Raises the error that comes with the result, if one does.
    fn check(&self) -> PyResult<()> {
        self.result.shortfall().cloned().map(crate::call::raise).map_or(Ok(()), Err)
    }

    fn arrays(&self, py: Python) -> Option<Arrays> {
        let result = self.result.as_any();
        let solved = result.downcast_ref().map(|solution: &Solution| &solution.policy);
        let policy = solved.or(result.downcast_ref().map(|learning: &Learning| &learning.policy));
        policy.map(|policy| py.detach(|| arrays(policy)))
    }
}

fn arrays(policy: &[Decision]) -> Arrays {
    let actions: BTreeSet<&Atoms> = policy.iter().filter(|row| !row.terminal).map(|row| &row.action).collect();
    let number: BTreeMap<&Atoms, i64> = actions.iter().copied().zip(0..).collect();
    let held = || policy.iter().flat_map(|row| row.state.iter().chain(&row.memory)).map(|atom| &**atom);
    let mut atoms = Vec::from_iter(held().collect::<HashSet<_>>());
    atoms.sort_unstable();
    let column: HashMap<&str, u32> = atoms.iter().copied().zip(0..).collect();
    (
        policy.iter().flat_map(|row| row.value.to_ne_bytes()).collect(),
        policy.iter().flat_map(|row| if row.terminal { -1 } else { number[&row.action] }.to_ne_bytes()).collect(),
        policy.iter().flat_map(|row| ((row.state.len() + row.memory.len()) as u32).to_ne_bytes()).collect(),
        held().flat_map(|atom| column[atom].to_ne_bytes()).collect(),
        actions.iter().map(|action| action.iter().map(ToString::to_string).collect()).collect(),
        atoms.into_iter().map(String::from).collect(),
    )
}
