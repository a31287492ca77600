//! From a problem to the bounds on its queries. `query` makes an [`Inference`] and answers once, and `ask` answers
//! again and again under changes.

use std::borrow::Cow;
use std::sync::Arc;

use super::engine::{self, Method, fall_back, listed_inconsistency};
use super::evidence::impossible_evidence;
use super::{Changes, LostMass, Problem};
use crate::base::budget::Budget;
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::error::{Error, Result};
use crate::compile::{Circuit, Evaluation, FindInconsistency, Options, Parameters, QueryBounds, compile};
use crate::enumerate;
use crate::ground::program::AtomId;
use crate::ground::question::{Answer, Bounds, Inconsistency};

pub struct Inference {
    problem: Arc<Problem>,
    /// The circuit, and the parameters that the program gives it. `None` under `--engine enumerate`.
    compiled: Option<(Circuit, Parameters)>,
}

pub struct Inferred {
    /// One for each query of the program.
    pub answers: Vec<Answer>,
    /// The mass of the total choices that have no stable model, if the answers are conditioned on there being one.
    pub inconsistent: Option<Bounds>,
    /// The limit that left some answers partial.
    pub stopped: Option<Error>,
}

/// What an engine found for one question.
struct Found {
    /// `None` if the evidence is impossible.
    answers: Option<Vec<Answer>>,
    limit: Option<Error>,
}

impl Inference {
    /// Compiles a problem for one answer.
    pub fn new(problem: Arc<Problem>, method: Method, budget: &Budget) -> Inference {
        let options = engine::options(&problem.program, method.engine, method.tuning);
        Inference::compile(problem, method, &[], options, budget)
    }

    /// Compiles a problem for answers under new labels, and under evidence on the `observable` atoms.
    pub fn reusable(
        problem: Arc<Problem>,
        method: Method,
        observable: &[AtomId],
        budget: &Budget,
    ) -> Result<Inference> {
        let options = Options { is_reusable: true, work: u64::MAX, tuning: method.tuning };
        let inference = Inference::compile(problem, method, observable, options, budget);
        let limit = inference.compiled.as_ref().and_then(|(circuit, _)| circuit.limit()).cloned();
        limit.map_or(Ok(inference), Err)
    }

    fn compile(
        problem: Arc<Problem>,
        method: Method,
        observable: &[AtomId],
        options: Options,
        budget: &Budget,
    ) -> Inference {
        let compiled = (method.engine != Engine::Enumerate).then(|| {
            let parameters = Parameters::new(&problem.program, method.tuning).with_switches(observable);
            (compile(&problem.program, &problem.questions, &parameters, options, budget), parameters)
        });
        Inference { problem, compiled }
    }

    /// The bounds on the queries, as if the program had these changes.
    pub fn answer(&self, changes: &Changes, method: Method, exact: bool, budget: &Budget) -> Result<Inferred> {
        let Some((circuit, parameters)) = self.circuit_for(changes) else {
            return self.answer_without_circuit(changes, method, exact, budget);
        };
        // What was compiled before the budget ran out is still evaluated.
        let stop = circuit.limit().filter(|_| budget.check().is_err());
        let first_budget = &stop.map_or_else(|| budget.clone(), |_| budget.overtime());

        let program = &self.problem.program;
        let lost =
            circuit.evaluate(&parameters, FindInconsistency { program, exact }, first_budget).or_else(|limit| {
                let list = || listed_inconsistency(&changes.apply(&self.problem).program, exact, budget);
                fall_back(method.engine, stop.cloned().unwrap_or(limit), budget, list)
            })?;
        self.admit(&lost, method.on_inconsistent, changes, budget)?;

        let mut evaluation = circuit.evaluate(&parameters, QueryBounds { exact }, first_budget);
        while evaluation.refine(budget) {}
        let found = |question| self.found_by(circuit, &*evaluation, question, method.engine, exact, budget);
        self.gather((0..self.problem.questions.len()).map(found).collect(), lost, changes, budget)
    }

    /// The circuit and its parameters after the changes, if there is one and it can take them.
    fn circuit_for(&self, changes: &Changes) -> Option<(&Circuit, Cow<'_, Parameters>)> {
        let (circuit, own) = self.compiled.as_ref()?;
        Some((circuit, if changes.is_empty() { Cow::Borrowed(own) } else { Cow::Owned(changes.parameters(own)?) }))
    }

    /// Starts afresh from the edited program, or lists the total choices.
    fn answer_without_circuit(
        &self,
        changes: &Changes,
        method: Method,
        exact: bool,
        budget: &Budget,
    ) -> Result<Inferred> {
        if !changes.is_empty() {
            let edited = Inference::new(Arc::new(changes.apply(&self.problem)), method, budget);
            return edited.answer(&Changes::default(), method, exact, budget);
        }
        let found = |question: usize| {
            self.list(question, exact, budget).unwrap_or_else(|limit| {
                let answers = vec![Answer::unknown(); self.problem.questions[question].queries.len()];
                Found { answers: Some(answers), limit: Some(limit) }
            })
        };
        let (lost, found) = rayon::join(
            || listed_inconsistency(&self.problem.program, exact, budget),
            || (0..self.problem.questions.len()).map(found).collect(),
        );
        let lost = lost?;
        self.admit(&lost, method.on_inconsistent, changes, budget)?;
        self.gather(found, lost, changes, budget)
    }

    /// The answers of the evaluation, or those of listing if the question did not compile.
    fn found_by(
        &self,
        circuit: &Circuit,
        evaluation: &dyn Evaluation,
        question: usize,
        engine: Engine,
        exact: bool,
        budget: &Budget,
    ) -> Found {
        let listed = match circuit.limit_of(question) {
            Some(limit) => {
                fall_back(engine, limit.clone(), budget, || self.list(question, exact, budget)).map_err(Some)
            }
            None => Err(evaluation.limit().map(|own| budget.check().err().unwrap_or_else(|| own.clone()))),
        };
        listed.unwrap_or_else(|limit| Found { answers: evaluation.answers(question), limit })
    }

    fn list(&self, question: usize, exact: bool, budget: &Budget) -> Result<Found> {
        let bounds = enumerate::answer(&self.problem.program, &self.problem.questions[question], exact, budget)?;
        Ok(Found { answers: bounds.map(|bounds| bounds.into_iter().map(Answer::Final).collect()), limit: None })
    }

    /// Fails with the explanation of an inconsistency, unless the policy conditions on there being a stable model.
    fn admit(
        &self,
        lost: &Option<Inconsistency>,
        policy: OnInconsistent,
        changes: &Changes,
        budget: &Budget,
    ) -> Result<()> {
        let Some(lost) = lost.as_ref().filter(|_| self.problem.may_refuse(policy)) else { return Ok(()) };
        changes.apply(&self.problem).admit(policy, LostMass::Bounds(&lost.mass), &lost.witness, budget)
    }

    /// Puts the answers in the order of the queries. It fails on impossible evidence, and at a limit if nothing is known.
    fn gather(
        &self,
        found: Vec<Found>,
        lost: Option<Inconsistency>,
        changes: &Changes,
        budget: &Budget,
    ) -> Result<Inferred> {
        let (mut by_question, mut stopped) = (Vec::new(), None);
        for (question, Found { answers, limit }) in found.into_iter().enumerate() {
            let Some(answers) = answers else {
                let edited = changes.apply(&self.problem);
                return Err(impossible_evidence(&edited.program, edited.condition_of(question), budget)?);
            };
            stopped = stopped.or(limit.filter(|_| answers.iter().any(|answer| matches!(answer, Answer::Partial(_)))));
            by_question.push(answers);
        }
        let answers = self.problem.in_query_order(by_question);
        match stopped {
            Some(limit) if answers.iter().all(Answer::is_unknown) => Err(limit),
            _ => Ok(Inferred { answers, inconsistent: lost.map(|lost| lost.mass), stopped }),
        }
    }
}
