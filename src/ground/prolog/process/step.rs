//! Grounds the rest of a step: utilities, norms, observations, the start and the terminal states.

use super::Declarer;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::TermId;
use crate::ground::declare::Reserved;
use crate::ground::prolog::clauses::control::conjunction;
use crate::ground::prolog::clauses::database::HeadId;
use crate::ground::prolog::emit::Body;
use crate::ground::prolog::resolver::errors::Site;

impl Declarer<'_, '_> {
    pub(super) fn step(&mut self) -> Result<()> {
        for (name, arity, reserved) in Reserved::STEP {
            for head in self.heads(name, arity) {
                match reserved {
                    Reserved::Utility => self.evaluated(head, true).and_then(|head| self.add_clause(head).map(drop))?,
                    Reserved::Sanction => self.evaluated(head, false).and_then(|head| self.of_norms(head))?,
                    Reserved::Priority => self.of_norms(head)?,
                    Reserved::Initially | Reserved::TerminalState | Reserved::Violation => self.with_rules(head)?,
                    Reserved::Forbidden | Reserved::Obliged => self.norm(head)?,
                    _ => drop(self.add_clause(head)?),
                }
            }
        }
        for (atom, clause) in self.declarations.wanted().to_vec() {
            self.grounder.ground_atom(atom, Site { clause, goal: atom })?;
        }
        Ok(())
    }

    /// `utility(Atom, Amount) :- Body` as `utility(Atom, Value) :- Body, Atom, Value is Amount`.
    /// Unless `calls` is set, `Atom` is left out of the body, as the name in a sanction must be.
    fn evaluated(&mut self, head: HeadId, calls: bool) -> Result<HeadId> {
        let (terms, database) = (&mut self.grounder.resolver.program.terms, &mut self.grounder.resolver.database);
        let (entry, mut clause) = (database.heads[head], database.clause_of(head).clone());
        if clause.heads().len() > 1 {
            return Err(Error::new("a utility or a sanction must be the only head of its clause").at(clause.span));
        }
        let Some((functor, &[subject, amount])) = terms.functor(entry.atom) else {
            unreachable!("it has two arguments")
        };
        let value = terms.variable(clause.variables);
        let goals = [clause.body, calls.then_some(subject), Some(terms.compound("is", &[value, amount]))];
        clause.body = Some(conjunction(terms, &goals.into_iter().flatten().collect::<Vec<_>>()));
        let head = (database.anonymous(), terms.apply(functor, &[subject, value]), entry.label);
        Ok(database.add(terms, clause, &[head]))
    }

    /// Declares an atom that has rules of its own. A ground one counts even if it can never hold.
    fn with_rules(&mut self, head: HeadId) -> Result<()> {
        let site = self.grounder.site(head);
        let table = self.grounder.table_by(head, site.goal)?;
        let answers = self.grounder.ground_answers(table, site)?;
        answers.iter().for_each(|&(_, node)| _ = self.grounder.publish(node));
        let written = self.grounder.resolver.program.terms.is_ground(site.goal).then_some(site.goal);
        answers.into_iter().map(|(term, _)| term).chain(written).try_for_each(|term| self.add_atom(term, site.clause))
    }

    fn add_atom(&mut self, term: TermId, origin: Span) -> Result<()> {
        if let Some(("violation", &[name])) = self.grounder.resolver.program.terms.parts(term) {
            self.norms.insert(name);
        }
        self.add(term, Body::new(), origin)
    }

    fn norm(&mut self, head: HeadId) -> Result<()> {
        self.add_clause(head)?;
        let (site, terms) = (self.grounder.site(head), &mut self.grounder.resolver.program.terms);
        let name = terms.arguments(site.goal)[0];
        let violation = terms.compound("violation", &[name]);
        if terms.is_ground(name) { self.add_atom(violation, site.clause) } else { Ok(()) }
    }

    /// Declares a sanction or a priority. One whose body leaves its name free covers each norm that fits.
    fn of_norms(&mut self, head: HeadId) -> Result<()> {
        let site = self.grounder.site(head);
        let table = self.grounder.table_by(head, site.goal)?;
        let unbound = match self.grounder.ground_answers(table, site) {
            Ok(answers) => return self.add_answers(&answers, site.clause),
            Err(unbound) => unbound,
        };
        let mut answers = Vec::new();
        for name in self.norms.clone() {
            let terms = &mut self.grounder.resolver.program.terms;
            let (functor, amount) = (terms.functor(site.goal).expect("it is an atom").0, terms.variable(0));
            let goal = terms.apply(functor, &[name, amount]);
            let table = self.grounder.table_by(head, goal)?;
            answers.extend(self.grounder.ground_answers(table, site)?);
        }
        if answers.is_empty() {
            let name = self.grounder.resolver.program.terms.arguments(site.goal)[0];
            let nameless =
                Error::new(format!("`{}` is not the name of a norm", self.grounder.resolver.program.terms.brief(name)));
            return Err(if self.norms.contains(&name) { unbound } else { nameless.at(site.clause) });
        }
        self.add_answers(&answers, site.clause)
    }
}
