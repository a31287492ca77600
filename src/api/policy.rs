//! The policy that a command is given: a file, or a solution.

use std::path::{Path, PathBuf};

use super::model::{Built, Reads};
use super::objective::AccumulationOptions;
use super::{Program, Solution, Syntax};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Source, SourceId, Sources};
use crate::ground::program::AtomId;
use crate::ground::request::{Grounding, Request};
use crate::model::Step;
use crate::policy::file::{Kind, PolicyFile};
use crate::policy::given::Given;
use crate::policy::table::has_extension;
use crate::policy::{Policy, sheet};
use crate::pomdp::evaluation::ObservationPolicy;
use crate::pomdp::files;
use crate::solve::{Model, Reading, cannot_read};
use crate::syntax::formula;
use crate::temporal::Goal;
use crate::temporal::file::ControllerFile;

/// Where a policy comes from.
#[derive(Clone, Copy)]
pub(super) enum PolicyOrigin<'a> {
    File(&'a Path),
    Solution(&'a Solution),
}

impl<'a> PolicyOrigin<'a> {
    /// Refuses a solution beside a file.
    pub fn of_solution(solution: &'a Solution, file: &Option<PathBuf>) -> Result<PolicyOrigin<'a>> {
        match file {
            Some(_) => Err(Error::usage("a policy is a solution or a file, and not both")),
            None => Ok(PolicyOrigin::Solution(solution)),
        }
    }
}

/// A policy that has been read, and whose names are not yet resolved.
pub(super) enum PolicySource {
    /// A table or a controller.
    Json(PolicyFile),
    Automaton(Box<ControllerFile>),
    Csv(SourceId),
    /// An `.alpha` or a `.pg` file.
    PomdpSolve(SourceId),
    Rules(SourceId),
}

/// A policy for one model.
pub(super) enum ResolvedPolicy<'a> {
    OfStates(Box<dyn Policy + 'a>),
    OfObservations(ObservationPolicy),
}

impl ResolvedPolicy<'_> {
    pub fn reading(&self) -> Reading<'_> {
        match self {
            ResolvedPolicy::OfStates(policy) => Reading::States(&**policy),
            ResolvedPolicy::OfObservations(policy) => Reading::Observations(policy),
        }
    }
}

impl PolicySource {
    /// Call it before any option is added to the sources, since rules become part of the program.
    pub fn read(origin: PolicyOrigin, sources: &mut Sources, budget: &Budget) -> Result<PolicySource> {
        let (source, path) = match origin {
            PolicyOrigin::File(path) => (Source::read(path)?, path),
            // A solution names states and actions as a file does, so it serves any model that has them.
            PolicyOrigin::Solution(solution) => {
                (Source::from_text("the solution", &solution.found.json()?), Path::new(""))
            }
        };
        // No clause starts with a brace and then a quote.
        let is_object =
            source.text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
        let source = sources.push(source);
        Ok(if has_extension(path, "csv") {
            PolicySource::Csv(source)
        } else if has_extension(path, "json") || is_object {
            match PolicyFile::open(source, sources)? {
                file if file.kind == Kind::Automaton => {
                    PolicySource::Automaton(ControllerFile::read(&file, sources, budget)?.into())
                }
                file => PolicySource::Json(file),
            }
        } else if files::is_pomdp_solve_policy(sources, source) {
            PolicySource::PomdpSolve(source)
        } else {
            PolicySource::Rules(source)
        })
    }

    /// The goal that the policy was made for, if it has one.
    pub fn goal(&self) -> Option<&Goal> {
        if let PolicySource::Automaton(file) = self { Some(&file.goal) } else { None }
    }

    /// What the policy reads in a process.
    pub fn reads(&self) -> Reads {
        match self {
            PolicySource::Automaton(file) => Reads { atoms: file.goal.atoms.clone(), rules: None },
            PolicySource::Rules(source) => Reads { atoms: Vec::new(), rules: Some(*source) },
            _ => Reads::default(),
        }
    }

    /// The policy for a model that was built with what it [reads](Self::reads) first, and the discount and
    /// the horizon to follow it under: those that are asked, or else its own.
    pub fn resolve<'a>(
        &self,
        built: &'a Built,
        asked: AccumulationOptions,
        sources: &Sources,
        budget: &Budget,
    ) -> Result<(ResolvedPolicy<'a>, AccumulationOptions)> {
        match (&*built.model, self) {
            (Model::Observable(model), PolicySource::Automaton(file)) => {
                let controller =
                    file.controller(&model.step, &built.atoms.instances[..file.goal.atoms.len()], sources, budget)?;
                Ok((ResolvedPolicy::OfStates(Box::new(controller)), asked))
            }
            (Model::Observable(model), _) => {
                let given = self.memoryless(&model.step, &built.atoms.decisions, sources, budget)?;
                let terms =
                    asked.or_policy(AccumulationOptions { discount: given.discount, horizon: given.horizon })?;
                Ok((ResolvedPolicy::OfStates(Box::new(given)), terms))
            }
            (Model::PartiallyObservable(model), PolicySource::Json(file)) if file.kind == Kind::Controller => {
                let (policy, discount, horizon) = files::read_json(file, &model.pomdp, sources)?;
                Ok((
                    ResolvedPolicy::OfObservations(policy),
                    asked.or_policy(AccumulationOptions { discount, horizon })?,
                ))
            }
            (Model::PartiallyObservable(model), &PolicySource::PomdpSolve(source)) => {
                let accumulation = asked.accumulation(&built.model)?;
                let policy = files::read_pomdp_solve_policy(sources, source, &model.pomdp, accumulation, budget)?;
                Ok((ResolvedPolicy::OfObservations(policy), asked))
            }
            (model, _) => Err(cannot_read(model)),
        }
    }

    /// The policy as a table or as rules. `decisions` has the `do` atoms that the step watches.
    pub fn memoryless<'a>(
        &self,
        step: &'a Step,
        decisions: &[AtomId],
        sources: &Sources,
        budget: &Budget,
    ) -> Result<Given<'a>> {
        match self {
            PolicySource::Csv(source) => sheet::read(step, *source, sources, budget),
            PolicySource::Rules(source) => Given::from_rules(step, decisions, *source, sources),
            PolicySource::Json(file) if file.kind == Kind::Table => Given::from_json(step, file, sources, budget),
            PolicySource::Automaton(_) => {
                Err(Error::new("this policy follows a temporal goal, and cannot be used here"))
            }
            _ => Err(Error::new("this policy reads observations, and the process has none")),
        }
    }
}

impl Program {
    /// Grounds the process and a request with a policy's rules, and gives their `do` atoms.
    pub(super) fn ground_with_policy(
        &self,
        rules: SourceId,
        mut request: Request,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<(Grounding, Vec<AtomId>)> {
        let mut whole = self.clone();
        assert_eq!(whole.sources.push(sources[rules].clone()), rules, "the rules follow the program's files");
        let asked = request.ask(formula::option(sources, "--policy", "do(Action)"), false);
        let grounding = whole.ground_process(sources, request, budget).map_err(|error| {
            let style = if self.syntax == Syntax::Prolog { "Prolog" } else { "clingo" };
            error.note(format!("{} was read as {style}-style rules that derive `do(Action)`", sources[rules].name))
        })?;
        let atoms = grounding.instances(asked).to_vec();
        Ok((grounding, atoms))
    }
}
