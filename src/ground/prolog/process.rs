//! The reserved predicates of a decision process, and the atoms that a step needs.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::builtins::MONITORED;
use super::calls;
use super::control::conjunction;
use super::database::{Clause, Database, HeadId, Kind, PredicateId, Scope, extended, pattern};
use super::emit::{Body, Grounder};
use super::faults::Site;
use super::solver::Solver;
use super::tables::NodeId;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::TermId;
use crate::ground::declare::{Declaration, Declarations, Reserved, Timed};
use crate::ground::process::FluentKind;
use crate::ground::request::Request;

/// A fluent that takes fewer steps than this is cheap, however few there are.
const MANY_STEPS: usize = 200;

impl Grounder<'_> {
    /// Refuses clauses that derive a fluent without its time argument, unless something reads them.
    pub fn check_timeless_heads(&mut self) -> Result<()> {
        let solver = &mut self.solver;
        let instances = solver.program.process.fluents.iter().flat_map(|fluent| &fluent.instances);
        let defined = instances
            .filter_map(|one| Some((solver.database.defined(&solver.program.terms, one.name, Scope::User)?, *one)));
        for (predicate, instance) in defined.unique_by(|&(predicate, _)| predicate).collect_vec() {
            let entry = &solver.database.predicates[predicate];
            if let (Some(&head), false, None) = (entry.heads.first(), entry.read, entry.domain)
                && !solver.is_called(predicate)
            {
                let (next, initially) = (solver.program.show(instance.next), solver.program.show(instance.initially));
                return Err(Error::new(
                    "this clause derives a fluent without its time argument, and nothing reads that",
                )
                .at(solver.database.clause_of(head).span)
                .help(format!("derive `{next}` for the next state, or `{initially}` for the start")));
            }
        }
        Ok(())
    }
}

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
        let solver = &mut self.grounder.solver;
        solver.database.heads_of(&mut solver.program.terms, name, arity)
    }

    fn add(&mut self, term: TermId, body: Body, origin: Span) -> Result<()> {
        self.declarations.add(&mut self.grounder.solver.program, Declaration { term, body, origin })
    }

    /// Declares each instance of a clause, once for each of its bodies.
    fn add_clause(&mut self, head: HeadId) -> Result<Vec<(TermId, NodeId)>> {
        let site = self.grounder.site(head);
        let table = self.grounder.table_by(head, site.goal)?;
        let answers = self.grounder.ground_answers(table, site)?;
        match self.grounder.solver.listed_fluents(&answers) {
            Some(fluents) => fluents.into_iter().try_for_each(|term| self.add(term, Body::new(), site.clause))?,
            None => self.add_answers(&answers, site.clause)?,
        }
        Ok(answers)
    }

    fn add_answers(&mut self, answers: &[(TermId, NodeId)], origin: Span) -> Result<()> {
        answers.iter().try_for_each(|&(term, node)| {
            self.grounder.bodies(node).into_iter().try_for_each(|(body, _)| self.add(term, body, origin))
        })
    }

    /// Refuses a reserved name with the wrong number of arguments, unless some rule has a use for it.
    fn check_arities(&mut self) -> Result<()> {
        let solver = &mut self.grounder.solver;
        for predicate in solver.database.predicates.ids() {
            let entry = &solver.database.predicates[predicate];
            let Some(((functor, arity), &head)) = entry.name.zip(entry.heads.first()) else { continue };
            let (name, _) = solver.program.terms.parts(functor).expect("a functor is a constant");
            if let Some(error) = Reserved::misfit(name, arity, solver.database.clause_of(head).span)
                && !solver.is_called(predicate)
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Refuses a head or a goal such as `on(2)` or `on(T+1)`, which no call may ever reach.
    fn check_times(&mut self) -> Result<()> {
        let Solver { program, database, timed, .. } = &mut self.grounder.solver;
        let goals = calls::edges(&mut program.terms, database).into_iter().map(|edge| (edge.goal, edge.head));
        let heads = database.heads.entries().map(|(id, head)| (head.atom, id));
        let mut atoms = heads.chain(goals).filter(|&(_, head)| database.clause_of(head).scope == Scope::User);
        atoms.try_for_each(|(atom, head)| timed.check(&program.terms, atom, || Some(database.clause_of(head).span)))
    }

    /// Finds the fluents and actions, and makes them open atoms.
    ///
    /// The first pass cannot know them, and takes them to be false. If it read one, a second pass shows where.
    fn signature(&mut self) -> Result<()> {
        let mut heads: Vec<HeadId> =
            Reserved::SIGNATURE.iter().flat_map(|&(name, arity, _)| self.heads(name, arity)).collect();
        heads.sort_unstable();
        let lenient = std::mem::replace(&mut self.grounder.solver.database.undefined_is_false, true);
        let mut declared = Vec::new();
        for &head in &heads {
            declared.extend(self.add_clause(head)?.into_iter().map(|(term, _)| (term, head)));
        }
        self.grounder.solver.database.undefined_is_false = lenient;
        let opened = self.open_atoms(&declared);
        self.link_monitors();
        let solver = &mut self.grounder.solver;
        solver.timed = Timed::of(&solver.program);
        if solver.has_met_undefined || opened.iter().any(|&predicate| solver.database.predicates[predicate].read) {
            solver.forget();
            heads.iter().try_for_each(|&head| self.add_clause(head).map(drop))?;
        }
        opened.into_iter().try_for_each(|predicate| self.check_underived(predicate))
    }

    /// Gives each action and current-state atom a clause, and each of their predicates its domain.
    fn open_atoms(&mut self, declared: &[(TermId, HeadId)]) -> IndexSet<PredicateId> {
        let solver = &mut self.grounder.solver;
        let mut opened = IndexSet::new();
        for &(declaration, head) in declared {
            let terms = &mut solver.program.terms;
            let (is_fluent, name) =
                terms.parts(declaration).map(|(kind, all)| (kind == "state_fluent", all[0])).expect("it is an atom");
            let mut timed = |time| {
                let time = terms.integer(time);
                extended(terms, name, &[time]).expect("a fluent is an atom")
            };
            let atoms =
                if is_fluent { vec![timed(0), timed(1), terms.compound("initially", &[name])] } else { vec![name] };
            if solver.open.contains_key(&atoms[0]) {
                continue;
            }
            solver.open_node(atoms[0]);
            let (terms, database) = (&solver.program.terms, &mut solver.database);
            let mut clause = Clause::new(None, database.clause_of(head).span);
            for &atom in &atoms {
                let predicate = database.predicate(terms, atom, Scope::User);
                let domain = database.predicates[predicate].domain.unwrap_or_else(|| database.anonymous());
                database.predicates[predicate].domain = Some(domain);
                database.add(terms, clause.clone(), &[(domain, atom, None)]);
            }
            let predicate = database.predicate(terms, atoms[0], Scope::User);
            clause.kind = Kind::Open;
            database.add(terms, clause, &[(predicate, atoms[0], None)]);
            opened.insert(predicate);
        }
        opened
    }

    /// Tries the clauses that might derive an open atom. One that does is an error.
    fn check_underived(&mut self, predicate: PredicateId) -> Result<()> {
        let solver = &mut self.grounder.solver;
        let (terms, database) = (&mut solver.program.terms, &mut solver.database);
        let is_open = |database: &Database, head| database.clause_of(head).kind == Kind::Open;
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
            let (terms, database) = (&mut self.grounder.solver.program.terms, &mut self.grounder.solver.database);
            let functor = terms.constant(name);
            let atom = pattern(terms, functor, arity, None);
            let predicate = database.predicate(terms, atom, Scope::User);
            database.predicates[predicate].declared = true;
        }
        for kind in ["forbidden", "obliged"] {
            let Some(&first) = self.heads(kind, 2).first() else { continue };
            let (terms, database) = (&mut self.grounder.solver.program.terms, &mut self.grounder.solver.database);
            let [name, program] = [0, 1].map(|index| terms.variable(index));
            let violation = terms.compound("violation", &[name]);
            let goals = [terms.compound(kind, &[name, program]), terms.compound(MONITORED, &[violation])];
            let clause = Clause::new(Some(conjunction(terms, &goals)), database.clause_of(first).span);
            let predicate = database.predicate(terms, violation, Scope::User);
            database.add(terms, clause, &[(predicate, violation, None)]);
        }
    }

    /// Grounds the next-state atoms. A clause such as `at(Y,1) :- at(X,0), Y is X+1` looks at all instances again for
    /// each one that is asked. So the values of a multi-valued fluent are asked together, and so are the Boolean
    /// fluents of a predicate once one of them has taken a step for each.
    fn next_state(&mut self) -> Result<()> {
        let program = &self.grounder.solver.program;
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
                let before = self.grounder.solver.steps;
                self.grounder.in_goal_order(|grounder| grounder.ground_atom(atom, site))?;
                // The first one also pays for the tables that all of them share.
                if !together && position > 0 && self.grounder.solver.steps - before > atoms.len().max(MANY_STEPS) {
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
        let terms = &mut self.grounder.solver.program.terms;
        let (functor, arguments) = terms.functor(first).expect("a fluent is an atom");
        let (arity, time) = (arguments.len() - 1, arguments.last().copied());
        let general = pattern(terms, functor, arity, time);
        let table = self.grounder.table(general, site)?;
        let Solver { tables, program, .. } = &mut self.grounder.solver;
        if tables.tables[table].is_logical() && tables.tables[table].stuck.is_none() {
            atoms.iter().for_each(|&(atom, site)| _ = tables.specialise(&program.terms, table, atom, site));
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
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
    /// Without `calls`, the first argument is not called.
    fn evaluated(&mut self, head: HeadId, calls: bool) -> Result<HeadId> {
        let (terms, database) = (&mut self.grounder.solver.program.terms, &mut self.grounder.solver.database);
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
        let written = self.grounder.solver.program.terms.is_ground(site.goal).then_some(site.goal);
        answers.into_iter().map(|(term, _)| term).chain(written).try_for_each(|term| self.add_atom(term, site.clause))
    }

    fn add_atom(&mut self, term: TermId, origin: Span) -> Result<()> {
        if let Some(("violation", &[name])) = self.grounder.solver.program.terms.parts(term) {
            self.norms.insert(name);
        }
        self.add(term, Body::new(), origin)
    }

    fn norm(&mut self, head: HeadId) -> Result<()> {
        self.add_clause(head)?;
        let (site, terms) = (self.grounder.site(head), &mut self.grounder.solver.program.terms);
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
            let terms = &mut self.grounder.solver.program.terms;
            let (functor, amount) = (terms.functor(site.goal).expect("it is an atom").0, terms.variable(0));
            let goal = terms.apply(functor, &[name, amount]);
            let table = self.grounder.table_by(head, goal)?;
            answers.extend(self.grounder.ground_answers(table, site)?);
        }
        if answers.is_empty() {
            let name = self.grounder.solver.program.terms.arguments(site.goal)[0];
            let nameless =
                Error::new(format!("`{}` is not the name of a norm", self.grounder.solver.program.terms.brief(name)));
            return Err(if self.norms.contains(&name) { unbound } else { nameless.at(site.clause) });
        }
        self.add_answers(&answers, site.clause)
    }
}
