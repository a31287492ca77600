//! A ground program with its queries grouped into questions.

use indexmap::IndexMap;

use super::conflict::{LostMass, inconsistent, unavailable};
use crate::base::budget::Budget;
use crate::base::engine::OnInconsistent;
use crate::base::error::Result;
use crate::base::formula::Formula;
use crate::base::source::Span;
use crate::ground::program::{AtomId, GroundProgram};
use crate::ground::question::Question;

pub struct Problem {
    /// Its queries are those to answer.
    pub program: GroundProgram,
    /// One for each distinct condition, with the queries that have it.
    pub(super) questions: Vec<Question>,
    /// For each question, where its queries stand among the program's.
    positions: Vec<Vec<usize>>,
    /// The text of `--given`.
    given: Option<Span>,
    /// Whether the program is one step of a process, with the state and the action among its facts.
    is_step: bool,
}

impl Problem {
    pub fn new(program: GroundProgram, given: Option<Span>, is_step: bool) -> Problem {
        let mut groups: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (position, query) in program.queries.iter().enumerate() {
            groups.entry(query.given.as_ref().map(|(_, condition)| condition)).or_default().push(position);
        }
        let questions = groups.iter().map(|(condition, positions)| {
            let evidence = program.evidence.iter().map(|&(stated, _)| stated.into()).chain(condition.cloned());
            let queries = positions.iter().map(|&position| program.queries[position].formula.clone());
            Question { queries: queries.collect(), evidence: Formula::And(evidence.collect()) }
        });
        let (questions, positions) = (questions.collect(), groups.into_values().collect());
        Problem { program, questions, positions, given, is_step }
    }

    /// The same queries about an edited copy of the program.
    pub(super) fn with(&self, program: GroundProgram) -> Problem {
        Problem::new(program, self.given, self.is_step)
    }

    /// Where the condition of a question is written, if it has one.
    pub(super) fn condition_of(&self, question: usize) -> Option<Span> {
        let query = &self.program.queries[self.positions[question][0]];
        self.given.or(query.given.as_ref().map(|_| query.origin))
    }

    /// From one result for each query of each question to one for each query of the program.
    pub(super) fn in_query_order<T>(&self, by_question: Vec<Vec<T>>) -> Vec<T> {
        let mut results: Vec<_> = self.positions.iter().flatten().zip(by_question.into_iter().flatten()).collect();
        results.sort_by_key(|&(position, _)| position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Whether [`Problem::admit`] can fail.
    pub(super) fn may_refuse(&self, policy: OnInconsistent) -> bool {
        self.is_step || policy == OnInconsistent::Error
    }

    /// Fails unless the answers may be conditioned on there being a stable model, which `drawn` lacks.
    pub(super) fn admit(
        &self,
        policy: OnInconsistent,
        mass: LostMass,
        drawn: &[AtomId],
        budget: &Budget,
    ) -> Result<()> {
        if self.is_step {
            unavailable(&self.program, drawn, budget)?.map_or(Ok(()), Err)?;
        }
        match policy {
            OnInconsistent::Error => Err(inconsistent(&self.program, mass, drawn, budget)),
            OnInconsistent::Normalize => Ok(()),
        }
    }
}
