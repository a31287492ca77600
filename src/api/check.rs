//! `credal check`: the size, the class and the consistency of a program.

use std::fmt;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, Program, process};
use crate::analysis::Class;
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result, Witness};
use crate::base::output::{number, table};
use crate::base::source::Sources;
use crate::ground::program::GroundProgram;
use crate::ground::request::{Purpose, Request};
use crate::infer::{self, LostMass};
use crate::model::{Actions, Detail, NamedRows, Space};

/// `check` has no options of its own.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal check programs/commute.pl")]
pub struct CheckOptions {}

/// What is known of a program once it is ground.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Checked {
    /// The number of ground atoms.
    pub atoms: usize,
    /// The number of ground rules.
    pub rules: usize,
    /// The number of ground probabilistic clauses.
    pub choices: usize,
    /// How many of those have interval labels.
    pub intervals: usize,
    /// The number of ground queries.
    pub queries: usize,
    /// Whether it has no loop through negation, no disjunction and no choice rule.
    pub stratified: bool,
    /// Whether it is stratified and has no intervals, so that every lower probability equals the upper one.
    pub precise: bool,
    /// Which of loops through negation, disjunction, choice rules and constraints it has.
    pub features: Vec<&'static str>,
    /// Whether every total choice has a stable model, unless a limit, or an odd cycle that cannot be grounded,
    /// left that open. For a decision process: whether every step that `solve` would take is well defined.
    pub consistent: Option<bool>,
    /// The least and the greatest mass of the total choices that have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconsistent: Option<[f64; 2]>,
    /// Present when the check fails because a total choice has no stable model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// Present for a decision process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<ProcessSize>,
    /// Why the check fails: the program is inconsistent, or a limit was met.
    #[serde(skip)]
    pub fault: Option<Error>,
}

/// The declarations of a decision process, counted.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ProcessSize {
    /// The number of state variables, with the memory of norms.
    pub fluents: usize,
    /// The number of their joint values, reachable or not.
    pub states: f64,
    /// The number of joint actions.
    pub actions: f64,
    /// The number of norms.
    pub norms: usize,
    /// The number of observation atoms.
    pub observations: usize,
}

impl Program {
    /// Grounds the program, and reports its size, its class and its consistency.
    ///
    /// ```
    /// use credal::{CheckOptions, Program, Syntax};
    ///
    /// let checked = Program::from_text("0.5::a. b ; c :- a. query(b).", Syntax::Prolog).check(&CheckOptions {})?;
    /// assert_eq!((checked.stratified, checked.consistent), (false, Some(true)));
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn check(&self, _options: &CheckOptions) -> Result<Checked> {
        self.run(|sources, budget| {
            let request = Request { purpose: Purpose::Check, queries: true, step: true, ..Request::default() };
            let mut program = self.ground(sources, &request, budget)?.program;
            let unproved_loop = program.unproved_loop.take();
            let mut checked = Checked::of(&program);
            let verdict = match checked.process {
                Some(_) => self.steps_are_whole(program, sources, budget).map(|whole| checked.consistent = Some(whole)),
                None => self.check_total_choices(&program, &mut checked, budget),
            };
            if verdict.as_ref().is_err_and(|fault| fault.kind() == ErrorKind::Program) {
                checked.consistent = Some(false);
            }
            if let (Some(reason), Some(true)) = (unproved_loop, checked.consistent) {
                (checked.consistent, checked.inconsistent) = (None, None);
                budget.warn(reason.within(sources));
            }
            checked.witness = verdict.as_ref().err().and_then(Error::witness).cloned();
            checked.fault = verdict.err().map(|fault| fault.within(sources));
            Ok(checked)
        })
    }

    fn check_total_choices(&self, program: &GroundProgram, checked: &mut Checked, budget: &Budget) -> Result<()> {
        let lost = infer::inconsistency(program, false, self.settings.engine, budget)?;
        checked.consistent = Some(lost.is_none());
        checked.inconsistent =
            Some(lost.as_ref().map_or([0.0; 2], |lost| [lost.mass.lower.value, lost.mass.upper.value]));
        match lost {
            Some(lost) if self.refuses_inconsistency() => {
                Err(infer::inconsistent(program, LostMass::Bounds(&lost.mass), &lost.witness, budget))
            }
            _ => Ok(()),
        }
    }

    /// Whether the steps from the states that `solve` would solve lose no mass.
    fn steps_are_whole(&self, program: GroundProgram, sources: &mut Sources, budget: &Budget) -> Result<bool> {
        let step = self.step_of(program, &[], budget)?;
        let scope = process::scope(&step, sources, None, false, budget)?;
        if scope.all && step.is_tabulated() {
            return Ok(!scope.normalizes(&step, budget)?);
        }
        Ok(NamedRows::new(&step, &scope, Detail::default(), budget)?.inconsistent()[1] == 0.0)
    }
}

impl Checked {
    fn of(program: &GroundProgram) -> Checked {
        let (class, process) = (Class::of(program), &program.process);
        let intervals = program.choices.ids().filter(|&choice| program.is_interval(choice)).count();
        let features = [
            (class.negative_loops, "loops through negation"),
            (class.disjunction, "disjunction"),
            (class.choice_rules, "choice rules"),
            (class.constraints, "constraints"),
        ];
        let is_process =
            !(process.fluents.is_empty() && process.actions.is_empty() && process.action_fluents.is_empty());
        Checked {
            atoms: program.names.len(),
            rules: program.rules.len(),
            choices: program.choices.len(),
            intervals,
            queries: program.queries.len(),
            stratified: class.is_stratified(),
            precise: class.is_stratified() && intervals == 0,
            features: features.into_iter().filter_map(|(present, name)| present.then_some(name)).collect(),
            consistent: None,
            inconsistent: None,
            witness: None,
            process: is_process.then(|| ProcessSize {
                fluents: process.fluents.len(),
                states: Space::of_states(program).size(),
                actions: Actions::of(program).space.size(),
                norms: process.norms.len(),
                observations: process.observations.len(),
            }),
            fault: None,
        }
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut rows = Vec::new();
        let mut row = |name: &str, value: String| rows.push(vec![name.to_owned(), value]);
        let counts = [("atoms", self.atoms), ("rules", self.rules), ("choices", self.choices)];
        for (name, count) in counts.into_iter().chain([("intervals", self.intervals), ("queries", self.queries)]) {
            row(name, count.to_string());
        }
        if let Some(size) = &self.process {
            row("fluents", size.fluents.to_string());
            row("states", number(size.states));
            row("actions", number(size.actions));
            row("norms", size.norms.to_string());
            row("observations", size.observations.to_string());
        }
        let word = |holds, word: &str| if holds { word.to_owned() } else { format!("not {word}") };
        row("class", format!("{}, {}", word(self.stratified, "stratified"), word(self.precise, "precise")));
        if !self.features.is_empty() {
            row("has", self.features.join(", "));
        }
        let verdict = match (self.consistent, self.inconsistent.map(|mass| mass.map(number))) {
            (None, _) if self.fault.is_none() => "not proved".to_owned(),
            (None, _) => "unknown".to_owned(),
            (Some(true), _) => "yes".to_owned(),
            (_, None) => "no".to_owned(),
            (_, Some([lower, upper])) if lower == upper => format!("no: mass {lower} has no stable model"),
            (_, Some([lower, upper])) => format!("no: mass {lower} to {upper} has no stable model"),
        };
        row("consistent", verdict);
        table(out, &rows)
    }
}

impl Outcome for Checked {
    fn shortfall(&self) -> Option<&Error> {
        self.fault.as_ref()
    }
}
