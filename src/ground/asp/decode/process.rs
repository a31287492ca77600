//! The instances of `declare`, as the declarations of a process.

use super::Decoder;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::TermId;
use crate::ground::declare::{Declaration, Declarations, FluentPredicates, Reserved};
use crate::syntax::clingo::ast::Predicate;

impl Decoder<'_, '_> {
    pub(super) fn declarations(&mut self, budget: &Budget) -> Result<Declarations> {
        let (internal_atoms, mut instances) = (self.internal_atoms("declare"), Vec::new());
        let is_idle = |&&(mark, _): &&(usize, Span)| {
            internal_atoms.binary_search_by_key(&mark, |internal| internal.entry).is_err()
        };
        if let Some(&(_, name)) = self.tables.wildcards.iter().find(is_idle) {
            return Err(Error::new(format!(
                "`{}` is not the name of a norm",
                self.diagnostics.program.sources.text(name)
            ))
            .at(name));
        }
        for internal in internal_atoms {
            let term = self.declared_term(internal.rest[0])?;
            instances.push((self.reserved(term), term, internal));
        }
        instances.sort_by_key(|&(reserved, ..)| !Reserved::SIGNATURE.iter().any(|entry| Some(entry.2) == reserved));
        let (mut declarations, mut earners) = (Declarations::default(), Vec::new());
        for (count, (reserved, term, internal)) in instances.into_iter().enumerate() {
            let origin = self.tables.marks[internal.entry].0;
            let mut body = match reserved {
                Some(Reserved::Initially | Reserved::TerminalState | Reserved::Violation) => Default::default(),
                Some(_) => self.condition(internal.atom),
                None => continue,
            };
            if reserved == Some(Reserved::Utility) {
                let earned = self.program.terms.arguments(term)[0];
                earners.push((earned, origin));
                let earned = self.atom_named(earned, origin)?.into();
                body.retain(|literal| *literal != earned);
                body.push(earned);
            }
            declarations.add(&mut self.program, Declaration { term, body: body.into_iter().collect(), origin })?;
            if count % 4096 == 0 {
                budget.check()?;
            }
        }
        let timed = FluentPredicates::of(&self.program);
        earners.into_iter().try_for_each(|(atom, origin)| timed.check(&self.program.terms, atom, || Some(origin)))?;
        for &(term, origin) in declarations.wanted() {
            self.atom_named(term, origin)?;
        }
        Ok(declarations)
    }

    fn reserved(&self, term: TermId) -> Option<Reserved> {
        self.program.terms.parts(term).and_then(|(name, arguments)| Reserved::of(name, arguments.len()))
    }

    pub(super) fn finish(&mut self, declarations: Declarations, budget: &Budget) -> Result<()> {
        let predicates = &self.diagnostics.program.predicates;
        if predicates.is_process {
            declarations.finish(&mut self.program, self.diagnostics.program.sources, budget)?;
            // A clause for `initially` gives the process a start even if it has no instance.
            self.program.process.initially = predicates.first_clause(Predicate::new("initially", 1));
        }
        Ok(())
    }
}
