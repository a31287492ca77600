//! The file that `--policy` names.

use std::path::Path;
use std::sync::Arc;

use crate::api::{Program, Syntax};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Source, SourceId, Sources};
use crate::ground::program::AtomId;
use crate::ground::request::{Grounding, Request};
use crate::model::Step;
use crate::policy::file::{Kind, PolicyFile};
use crate::policy::given::Given;
use crate::policy::sheet;
use crate::policy::table::has_extension;
use crate::syntax::formula;

pub(in crate::api) enum PolicySource {
    Json(PolicyFile),
    Csv(SourceId),
    Rules(SourceId),
}

impl PolicySource {
    /// Reads the file. Call it before any option is added to the sources, since rules become part of the program.
    pub fn read(path: &Path, sources: &mut Sources) -> Result<PolicySource> {
        let source = sources.push(Source::read(path)?);
        // No clause starts with a brace and then a quote.
        let is_object =
            sources[source].text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
        Ok(if has_extension(path, "csv") {
            PolicySource::Csv(source)
        } else if has_extension(path, "json") || is_object {
            PolicySource::Json(PolicyFile::open(source, sources)?)
        } else {
            PolicySource::Rules(source)
        })
    }

    pub fn kind(&self) -> Kind {
        if let PolicySource::Json(file) = self { file.kind } else { Kind::Table }
    }

    /// Grounds the program's process and a request, with the policy's rules if it is written so.
    /// It also gives their `do` atoms, for the step to watch.
    pub fn ground(
        &self,
        program: &Program,
        mut request: Request,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<(Grounding, Vec<AtomId>)> {
        let PolicySource::Rules(source) = *self else {
            return Ok((program.ground_process(sources, request, budget)?, Vec::new()));
        };
        let mut whole = program.clone();
        assert_eq!(whole.sources.push(sources[source].clone()), source, "the rules follow the program's files");
        let asked = request.ask(formula::option(sources, "--policy", "do(Action)"), false);
        let grounding = whole.ground_process(sources, request, budget).map_err(|error| {
            let style = if program.syntax == Syntax::Prolog { "Prolog" } else { "clingo" };
            error.note(format!("{} was read as {style}-style rules that derive `do(Action)`", sources[source].name))
        })?;
        let atoms = grounding.instances(asked).to_vec();
        Ok((grounding, atoms))
    }

    /// The step of the program, and the `do` atoms that it watches.
    pub fn step(&self, program: &Program, sources: &mut Sources, budget: &Budget) -> Result<(Arc<Step>, Vec<AtomId>)> {
        let (grounding, atoms) = self.ground(program, Request::default(), sources, budget)?;
        Ok((program.step_of(grounding.program, &atoms, budget)?, atoms))
    }

    /// The policy, as one that sees the state.
    pub fn given<'a>(&self, step: &'a Step, atoms: &[AtomId], sources: &Sources, budget: &Budget) -> Result<Given<'a>> {
        if !step.program.process.observations.is_empty() {
            return Err(Error::new(
                "this policy reads the state, which the agent of a process with observations cannot see",
            ));
        }
        step.program.process.refuse_knowledge()?;
        match self {
            PolicySource::Csv(source) => sheet::read(step, *source, sources, budget),
            PolicySource::Rules(source) => Given::from_rules(step, atoms, *source, sources),
            PolicySource::Json(file) => match file.kind {
                Kind::Table => Given::from_json(step, file, sources, budget),
                Kind::Automaton => Err(Error::new("this policy follows a temporal goal, and cannot be used here")),
                Kind::Controller => Err(Error::new("this policy reads observations, and the process has none")),
            },
        }
    }
}

/// The horizon to follow a policy for: the one that is asked, or else its own.
pub(in crate::api) fn horizon(given: &Given, asked: Option<usize>) -> Result<Option<usize>> {
    match (asked, given.horizon) {
        (Some(asked), Some(own)) if asked > own => {
            Err(Error::usage(format!("this policy was made for {own} steps, and --horizon asks for {asked}")))
        }
        _ => Ok(asked.or(given.horizon)),
    }
}
