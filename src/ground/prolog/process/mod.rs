//! The reserved predicates of a decision process, and the atoms that a step needs.

mod checks;
mod next_state;
mod signature;
mod step;
mod value_lists;

use indexmap::IndexSet;

use super::clauses::database::HeadId;
use super::emit::{Body, Grounder};
use super::resolver::proofs::ProofNodeId;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::term::TermId;
use crate::ground::declare::{Declaration, Declarations, Reserved};
use crate::ground::request::Request;

/// Declares what a grounder finds for the reserved predicates.
pub struct Declarer<'g, 'a> {
    grounder: &'g mut Grounder<'a>,
    declarations: Declarations,
    norms: IndexSet<TermId>,
}

impl<'g, 'a> Declarer<'g, 'a> {
    /// Declares the process, if the program has one. Its step is grounded only if the request asks for it.
    pub fn declare(grounder: &'g mut Grounder<'a>, request: &Request) -> Result<Option<Declarations>> {
        let mut declarer = Declarer { grounder, declarations: Declarations::default(), norms: IndexSet::new() };
        if !Reserved::declares_process(request, |name, arity| !declarer.heads(name, arity).is_empty()) {
            return Ok(None);
        }
        declarer.declarations.lacks_step = !request.step;
        declarer.check_arities()?;
        declarer.signature()?;
        if request.step {
            declarer.next_state()?;
        }
        if request.step || ["forbidden", "obliged"].iter().any(|name| !declarer.heads(name, 2).is_empty()) {
            declarer.step()?;
        }
        declarer.check_times()?;
        Ok(Some(declarer.declarations))
    }

    fn heads(&mut self, name: &str, arity: usize) -> Vec<HeadId> {
        self.grounder.heads_of_user(name, arity)
    }

    fn add(&mut self, term: TermId, body: Body, origin: Span) -> Result<()> {
        self.declarations.add(&mut self.grounder.resolver.program, Declaration { term, body, origin })
    }

    /// Declares each instance of a clause, once for each of its bodies.
    fn add_clause(&mut self, head: HeadId) -> Result<Vec<(TermId, ProofNodeId)>> {
        let site = self.grounder.site(head);
        let table = self.grounder.table_by(head, site.goal)?;
        let answers = self.grounder.ground_answers(table, site)?;
        match self.grounder.resolver.listed_fluents(&answers) {
            Some(fluents) => fluents.into_iter().try_for_each(|term| self.add(term, Body::new(), site.clause))?,
            None => self.add_answers(&answers, site.clause)?,
        }
        Ok(answers)
    }

    fn add_answers(&mut self, answers: &[(TermId, ProofNodeId)], origin: Span) -> Result<()> {
        answers.iter().try_for_each(|&(term, node)| {
            self.grounder.bodies(node).into_iter().try_for_each(|(body, _)| self.add(term, body, origin))
        })
    }
}
