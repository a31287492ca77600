//! Declares the fluents and the actions, and gives each of their open atoms a clause.

use indexmap::IndexSet;

use super::Declarer;
use crate::base::error::Result;
use crate::base::term::TermId;
use crate::ground::declare::{FluentPredicates, Reserved};
use crate::ground::prolog::builtins::MONITORED;
use crate::ground::prolog::clauses::control::conjunction;
use crate::ground::prolog::clauses::database::{
    Clause, ClauseKind, Database, HeadId, PredicateId, Scope, extended, pattern,
};

impl Declarer<'_, '_> {
    /// Finds the fluents and actions, and makes them open atoms.
    ///
    /// While the declarations are grounded, their atoms have no clauses yet and count as false. If a declaration read
    /// one, they are grounded again, so that it is refused for depending on the step.
    pub(super) fn signature(&mut self) -> Result<()> {
        let mut heads: Vec<HeadId> =
            Reserved::SIGNATURE.iter().flat_map(|&(name, arity, _)| self.heads(name, arity)).collect();
        heads.sort_unstable();
        let lenient = std::mem::replace(&mut self.grounder.resolver.database.undefined_is_false, true);
        let mut declared = Vec::new();
        for &head in &heads {
            declared.extend(self.add_clause(head)?.into_iter().map(|(term, _)| (term, head)));
        }
        self.grounder.resolver.database.undefined_is_false = lenient;
        let opened = self.open_atoms(&declared);
        self.link_monitors();
        let resolver = &mut self.grounder.resolver;
        resolver.fluent_predicates = FluentPredicates::of(&resolver.program);
        if resolver.has_met_undefined || opened.iter().any(|&predicate| resolver.database.predicates[predicate].read) {
            resolver.forget();
            heads.iter().try_for_each(|&head| self.add_clause(head).map(drop))?;
        }
        opened.into_iter().try_for_each(|predicate| self.check_underived(predicate))
    }

    /// Gives each action and current-state atom a clause, and each of their predicates its domain.
    fn open_atoms(&mut self, declared: &[(TermId, HeadId)]) -> IndexSet<PredicateId> {
        let resolver = &mut self.grounder.resolver;
        let mut opened = IndexSet::new();
        for &(declaration, head) in declared {
            let terms = &mut resolver.program.terms;
            let (is_fluent, name) =
                terms.parts(declaration).map(|(kind, all)| (kind == "state_fluent", all[0])).expect("it is an atom");
            let mut timed = |time| {
                let time = terms.integer(time);
                extended(terms, name, &[time]).expect("a fluent is an atom")
            };
            let atoms =
                if is_fluent { vec![timed(0), timed(1), terms.compound("initially", &[name])] } else { vec![name] };
            if resolver.open.contains_key(&atoms[0]) {
                continue;
            }
            resolver.open_node(atoms[0]);
            let (terms, database) = (&resolver.program.terms, &mut resolver.database);
            let mut clause = Clause::new(None, database.clause_of(head).span);
            for &atom in &atoms {
                let predicate = database.predicate(terms, atom, Scope::User);
                let domain = database.predicates[predicate].domain.unwrap_or_else(|| database.anonymous());
                database.predicates[predicate].domain = Some(domain);
                database.add(terms, clause.clone(), &[(domain, atom, None)]);
            }
            let predicate = database.predicate(terms, atoms[0], Scope::User);
            clause.kind = ClauseKind::Open;
            database.add(terms, clause, &[(predicate, atoms[0], None)]);
            opened.insert(predicate);
        }
        opened
    }

    /// Tries the clauses that might derive an open atom. One that does is an error.
    fn check_underived(&mut self, predicate: PredicateId) -> Result<()> {
        let resolver = &mut self.grounder.resolver;
        let (terms, database) = (&mut resolver.program.terms, &mut resolver.database);
        let is_open = |database: &Database, head| database.clause_of(head).kind == ClauseKind::Open;
        let open = database.predicates[predicate].heads.iter().filter(|&&head| is_open(database, head));
        let lasts: IndexSet<_> = open.map(|&head| terms.arguments(database.heads[head].atom).last().copied()).collect();
        let Some((functor, arity)) = database.predicates[predicate].name else { return Ok(()) };
        // The open atoms of a fluent all end in the time 0.
        let last = lasts[0].filter(|_| lasts.len() == 1);
        let goal = pattern(terms, functor, arity - usize::from(last.is_some()), last);
        let mut heads = database.candidates(terms, predicate, goal);
        heads.retain(|&mut head| !is_open(database, head));
        heads.into_iter().try_for_each(|head| self.grounder.table_by(head, goal).map(drop))
    }

    /// Lets rules read the violations that monitors will derive, and the reserved atoms that have no clause.
    fn link_monitors(&mut self) {
        for (name, arity) in [("violation", 1), ("initially", 1), ("terminal_state", 0)] {
            let (terms, database) = (&mut self.grounder.resolver.program.terms, &mut self.grounder.resolver.database);
            let functor = terms.constant(name);
            let atom = pattern(terms, functor, arity, None);
            let predicate = database.predicate(terms, atom, Scope::User);
            database.predicates[predicate].declared = true;
        }
        for kind in ["forbidden", "obliged"] {
            let Some(&first) = self.heads(kind, 2).first() else { continue };
            let (terms, database) = (&mut self.grounder.resolver.program.terms, &mut self.grounder.resolver.database);
            let [name, program] = [0, 1].map(|index| terms.variable(index));
            let violation = terms.compound("violation", &[name]);
            let goals = [terms.compound(kind, &[name, program]), terms.compound(MONITORED, &[violation])];
            let clause = Clause::new(Some(conjunction(terms, &goals)), database.clause_of(first).span);
            let predicate = database.predicate(terms, violation, Scope::User);
            database.add(terms, clause, &[(predicate, violation, None)]);
        }
    }
}
