//! Queries, evidence, and the atoms of options.

use rustc_hash::FxHashSet;

use super::bindings::Bindings;
use super::calls;
use super::database::{HeadId, Kind, Predicate, Scope, extended};
use super::emit::Grounder;
use super::faults::Site;
use super::solver::Solver;
use crate::base::error::{Error, Result, nearest};
use crate::base::formula::Formula;
use crate::base::term::TermId;
use crate::ground::declare::Lookalikes;
use crate::ground::program::{AtomId, Literal, Query};
use crate::ground::request::Goal;
use crate::syntax::prolog;

impl Grounder<'_> {
    pub fn queries(&mut self) -> Result<()> {
        let mut seen = FxHashSet::default();
        for head in self.solver.database.heads_of(&mut self.solver.program.terms, "query", 1) {
            let mut queries = Vec::new();
            for term in self.stated(head)? {
                let (goal, origin) = (self.solver.program.terms.arguments(term)[0], self.site(head).clause);
                for literal in self.literals(goal, head)?.into_iter().filter(|&literal| seen.insert(literal)) {
                    let (text, atom) = (self.solver.program.show(literal.atom()), Formula::Atom(literal.atom()));
                    let (text, formula) =
                        if literal.is_positive() { (text, atom) } else { (format!("\\+{text}"), !atom) };
                    queries.push(Query { text, formula, given: None, origin });
                }
            }
            queries.sort_by(|a, b| a.text.cmp(&b.text));
            self.solver.program.queries.append(&mut queries);
        }
        Ok(())
    }

    /// Warns of predicates such as `evidense/1` and `query/2`, once all that reads any has been grounded.
    pub fn warn_of_lookalikes(&mut self) {
        let Solver { program, database, budget, sources, .. } = &mut self.solver;
        let (lookalikes, terms) = (Lookalikes::of(program), &program.terms);
        let unread =
            database.predicates.entries().filter(|(_, predicate)| !predicate.read && predicate.domain.is_none());
        let warning = |(id, predicate): (_, &Predicate)| {
            let ((functor, arity), &head) = predicate.name.zip(predicate.heads.first())?;
            Some((id, lookalikes.warning(terms.parts(functor)?.0, arity, database.clause_of(head).span)?))
        };
        let warnings: Vec<_> = unread.filter_map(warning).collect();
        if !warnings.is_empty() {
            let used = calls::used(&mut program.terms, database);
            let unused = warnings.into_iter().filter(|(id, _)| !used.contains(id));
            unused.for_each(|(_, warning)| budget.warn(warning.within(sources)));
        }
    }

    pub fn evidence(&mut self) -> Result<()> {
        let mut heads = [1, 2]
            .map(|arity| self.solver.database.heads_of(&mut self.solver.program.terms, "evidence", arity))
            .concat();
        heads.sort_unstable();
        for head in heads {
            for term in self.stated(head)? {
                let (terms, site) = (&self.solver.program.terms, self.site(head));
                let (goal, value) = (terms.arguments(term)[0], terms.arguments(term).get(1).copied());
                let holds = match value.map(|value| (value, terms.parts(value))) {
                    None | Some((_, Some(("true", [])))) => true,
                    Some((_, Some(("false", [])))) => false,
                    Some((_, Some(("none", [])))) => continue,
                    Some((goal, _)) => {
                        let error = Error::new(format!("evidence is `true` or `false`, not `{}`", terms.brief(goal)));
                        return Err(error.at(self.solver.place(Site { goal, ..site })));
                    }
                };
                for literal in self.literals(goal, head)? {
                    self.solver.program.evidence.push((if holds { literal } else { !literal }, site.clause));
                }
            }
        }
        Ok(())
    }

    /// The instances of a clause for `query` or `evidence`. As in ProbLog, it is enough that its body can hold.
    fn stated(&mut self, head: HeadId) -> Result<Vec<TermId>> {
        let clause = self.solver.database.clause_of(head);
        if clause.kind != Kind::Plain {
            let error = Error::new("a query or evidence must be the whole head of its clause, without a label");
            return Err(error
                .at(clause.span)
                .help("for evidence that is itself uncertain, observe an atom that it causes"));
        }
        if clause.body.is_none() {
            return Ok(vec![self.site(head).goal]);
        }
        Ok(self.derived(head)?.into_iter().map(|(term, _)| term).collect())
    }

    /// The instances of a goal that may be negated.
    fn literals(&mut self, mut goal: TermId, head: HeadId) -> Result<Vec<Literal>> {
        let (mut positive, terms) = (true, &mut self.solver.program.terms);
        while let Some(("\\+" | "not", &[inner])) = terms.parts(goal) {
            (goal, positive) = (inner, !positive);
        }
        let asked = Bindings::new(terms.variables(goal)).resolve(terms, goal)?;
        let atoms = self.instances(asked, Site { goal, ..self.site(head) })?;
        Ok(atoms.into_iter().map(|atom| Literal::new(atom, positive)).collect())
    }

    /// The instances of an atom of an option, sorted as text.
    pub fn goal(&mut self, goal: Goal) -> Result<Vec<AtomId>> {
        let written = prolog::term(self.solver.sources, goal.span, &mut self.solver.program.terms)?;
        let term = if goal.timeless { self.timed(written).map_err(|error| error.at(goal.span))? } else { written };
        let mut atoms = self.instances(term, Site { clause: goal.span, goal: written })?;
        atoms.sort_by_cached_key(|&atom| self.solver.program.show(atom));
        Ok(atoms)
    }

    /// The current-state atom of a fluent that is written without its time. Any other atom stays as it is.
    fn timed(&mut self, name: TermId) -> Result<TermId> {
        let solver = &mut self.solver;
        let time = solver.program.terms.integer(0);
        let Some(timed) = extended(&mut solver.program.terms, name, &[time]) else { return Ok(name) };
        let terms = &solver.program.terms;
        let predicate = |atom| solver.database.defined(terms, atom, Scope::User);
        let is_fluent =
            predicate(timed).is_some_and(|predicate| solver.database.predicates[predicate].domain.is_some());
        match () {
            () if is_fluent && (solver.open.contains_key(&timed) || !terms.is_ground(name)) => Ok(timed),
            () if is_fluent && predicate(name).is_none() => {
                let instances = solver.program.process.fluents.iter().flat_map(|fluent| &fluent.instances);
                let (text, known) = (terms.show(name), instances.map(|instance| terms.show(instance.name)));
                let error = Error::new(format!("`{text}` is not a declared fluent"));
                Err(nearest(&text, known)
                    .into_iter()
                    .fold(error, |error, near| error.help(format!("did you mean `{near}`?"))))
            }
            () => Ok(name),
        }
    }
}
