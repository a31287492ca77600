//! Grounds the next value of every fluent.

use indexmap::IndexMap;

use super::Declarer;
use crate::base::error::Result;
use crate::base::term::TermId;
use crate::ground::process::FluentKind;
use crate::ground::prolog::clauses::database::pattern;
use crate::ground::prolog::resolver::Resolver;
use crate::ground::prolog::resolver::errors::Site;

/// A next-state atom that takes fewer steps than this is never worth a general call.
const MANY_STEPS: usize = 200;

impl Declarer<'_, '_> {
    /// Grounds the next-state atoms. A clause such as `at(Y,1) :- at(X,0), Y is X+1` looks at all instances again for
    /// each one that is asked. So the values of a multi-valued fluent are asked together, and so are the Boolean
    /// fluents of a predicate once one of them has taken more steps than there are fluents.
    pub(super) fn next_state(&mut self) -> Result<()> {
        let program = &self.grounder.resolver.program;
        let mut predicates: IndexMap<_, Vec<(TermId, Site)>> = IndexMap::new();
        for fluent in program.process.fluents.iter() {
            for (atom, goal) in fluent.instances.iter().filter_map(|one| Some((program.names[one.next]?, one.name))) {
                let (functor, arguments) = program.terms.functor(atom).expect("a fluent is an atom");
                let predicate = (functor, arguments.len(), fluent.kind == FluentKind::Multivalued);
                predicates.entry(predicate).or_default().push((atom, Site { clause: fluent.origin, goal }));
            }
        }
        for ((.., multivalued), atoms) in predicates {
            let mut together = multivalued;
            if together {
                self.ask_together(&atoms)?;
            }
            for (position, &(atom, site)) in atoms.iter().enumerate() {
                let before = self.grounder.resolver.steps;
                self.grounder.in_goal_order(|grounder| grounder.ground_atom(atom, site))?;
                // The first one also pays for the tables that all of them share.
                if !together && position > 0 && self.grounder.resolver.steps - before > atoms.len().max(MANY_STEPS) {
                    self.ask_together(&atoms[position + 1..])?;
                    together = true;
                }
            }
        }
        Ok(())
    }

    /// Answers next-state atoms of one predicate by one general call, if its answers are those of each.
    fn ask_together(&mut self, atoms: &[(TermId, Site)]) -> Result<()> {
        let Some(&(first, site)) = atoms.first() else { return Ok(()) };
        let terms = &mut self.grounder.resolver.program.terms;
        let (functor, arguments) = terms.functor(first).expect("a fluent is an atom");
        let (arity, time) = (arguments.len() - 1, arguments.last().copied());
        let general = pattern(terms, functor, arity, time);
        let table = self.grounder.table(general, site)?;
        let Resolver { tables, program, .. } = &mut self.grounder.resolver;
        if tables.tables[table].is_logical() && tables.tables[table].floundered.is_none() {
            atoms.iter().for_each(|&(atom, site)| _ = tables.specialise(&program.terms, table, atom, site));
        }
        Ok(())
    }
}
