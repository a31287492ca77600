//! Predicates that nothing reads, such as `evidense/1` and `query/2`, once all that reads any has been grounded.

use super::clauses::database::{HeadId, Predicate, Scope};
use super::emit::Grounder;
use super::odd_cycles::call_graph;
use super::resolver::Resolver;
use crate::base::error::{Error, Result};
use crate::ground::declare::Lookalikes;
use crate::ground::request::Request;

impl Grounder<'_> {
    /// Refuses those that can only be meant as a question, and warns of the others.
    pub fn check_lookalikes(&mut self, request: &Request) -> Result<()> {
        let Resolver { program, database, .. } = &mut self.resolver;
        let (lookalikes, terms) = (Lookalikes::of(program), &program.terms);
        let unread =
            database.predicates.entries().filter(|(_, predicate)| !predicate.read && predicate.domain.is_none());
        let warning = |(id, predicate): (_, &Predicate)| {
            let ((functor, arity), &head) = predicate.name.zip(predicate.heads.first())?;
            Some((id, head, lookalikes.warning(terms.parts(functor)?.0, arity, database.clause_of(head).span)?))
        };
        let warnings: Vec<_> = unread.filter_map(warning).collect();
        if warnings.is_empty() {
            return Ok(());
        }
        let used = call_graph::used(&mut program.terms, database);
        for (_, head, warning) in warnings.into_iter().filter(|(id, ..)| !used.contains(id)) {
            self.refuse_misstated_question(head, request)?;
            self.resolver.budget.warn(warning.within(self.resolver.sources));
        }
        Ok(())
    }

    /// `query(a, b)` is meant as a query if `a` is an atom of the program, or if there is no other query.
    fn refuse_misstated_question(&mut self, head: HeadId, request: &Request) -> Result<()> {
        let (site, has_queries) = (self.site(head), !self.heads_of_user("query", 1).is_empty());
        let (terms, database) = (&self.resolver.program.terms, &self.resolver.database);
        let Some((name, arguments @ &[first, ..])) = terms.parts(site.goal) else { return Ok(()) };
        let is_atom = database.defined(terms, first, Scope::User).is_some();
        let help = match name {
            "query" if request.queries && (is_atom || !has_queries) => {
                "write `query(a). query(b).` for each atom, or `query((a, b)).` for both together"
            }
            "evidence" if is_atom => "write `evidence(Atom, true).` or `evidence(Atom, false).` for each atom",
            _ => return Ok(()),
        };
        Err(Error::new(format!("`{name}` takes one atom, not {} arguments", arguments.len()))
            .at(site.clause)
            .help(help))
    }
}
