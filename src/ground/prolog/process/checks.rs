//! The faults of a process that only its clauses show, since they leave no trace in the ground program.

use itertools::Itertools;

use super::Declarer;
use crate::base::error::{Error, Result};
use crate::ground::declare::Reserved;
use crate::ground::prolog::clauses::database::Scope;
use crate::ground::prolog::emit::Grounder;
use crate::ground::prolog::odd_cycles::call_graph;
use crate::ground::prolog::resolver::Resolver;

impl Grounder<'_> {
    /// Refuses clauses that derive a fluent without its time argument, unless something reads them.
    pub fn check_timeless_heads(&mut self) -> Result<()> {
        let resolver = &mut self.resolver;
        let instances = resolver.program.process.instances();
        let defined = instances
            .filter_map(|one| Some((resolver.database.defined(&resolver.program.terms, one.name, Scope::User)?, *one)));
        for (predicate, instance) in defined.unique_by(|&(predicate, _)| predicate).collect_vec() {
            let entry = &resolver.database.predicates[predicate];
            if let (Some(&head), false, None) = (entry.heads.first(), entry.read, entry.domain)
                && !resolver.is_called(predicate)
            {
                let (next, initially) =
                    (resolver.program.show(instance.next), resolver.program.show(instance.initially));
                return Err(Error::new(
                    "this clause derives a fluent without its time argument, and nothing reads that",
                )
                .at(resolver.database.clause_of(head).span)
                .help(format!("derive `{next}` for the next state, or `{initially}` for the start")));
            }
        }
        Ok(())
    }
}

impl Declarer<'_, '_> {
    /// Refuses a reserved name with the wrong number of arguments, unless some rule has a use for it.
    pub(super) fn check_arities(&mut self) -> Result<()> {
        let resolver = &mut self.grounder.resolver;
        for predicate in resolver.database.predicates.ids() {
            let entry = &resolver.database.predicates[predicate];
            let Some(((functor, arity), &head)) = entry.name.zip(entry.heads.first()) else { continue };
            let (name, _) = resolver.program.terms.parts(functor).expect("a functor is a constant");
            if let Some(error) = Reserved::wrong_arity(name, arity, resolver.database.clause_of(head).span)
                && !resolver.is_called(predicate)
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Refuses a head or a goal such as `on(2)` or `on(T+1)`, which no call may ever reach.
    pub(super) fn check_times(&mut self) -> Result<()> {
        let Resolver { program, database, fluent_predicates, .. } = &mut self.grounder.resolver;
        let goals = call_graph::edges(&mut program.terms, database).into_iter().map(|edge| (edge.goal, edge.head));
        let heads = database.heads.entries().map(|(id, head)| (head.atom, id));
        let mut atoms = heads.chain(goals).filter(|&(_, head)| database.clause_of(head).scope == Scope::User);
        atoms.try_for_each(|(atom, head)| {
            fluent_predicates.check(&program.terms, atom, || Some(database.clause_of(head).span))
        })
    }
}
