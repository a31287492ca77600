//! Queries, evidence, and the atoms of options.

use rustc_hash::FxHashSet;

use super::bindings::Bindings;
use super::database::{HeadId, Scope, extended};
use super::emit::Grounder;
use super::faults::Site;
use crate::base::error::{Error, Result, nearest};
use crate::base::formula::Formula;
use crate::base::term::TermId;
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

    /// Warns of clauses such as `query(a, b).`, which look like questions and are none.
    pub fn check_questions(&mut self) {
        let solver = &mut self.solver;
        for (name, arity, usage) in [
            ("query", 2, "write `query(Atom).` for each atom, and `evidence(Atom).` for what is given"),
            ("query", 3, "write `query(Atom).` for each atom"),
            ("evidence", 3, "write `evidence(Atom, true).` or `evidence(Atom, false).` for each atom"),
        ] {
            let Some(&head) = solver.database.heads_of(&mut solver.program.terms, name, arity).first() else {
                continue;
            };
            if !solver.is_called(solver.database.heads[head].predicate) {
                let warning =
                    Error::warning(format!("`{name}/{arity}` is an ordinary predicate, and nothing reads it"));
                solver.budget.warn(warning.at(solver.database.clause_of(head).span).help(usage).within(solver.sources));
            }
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
        if self.solver.database.clause_of(head).body.is_none() {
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
