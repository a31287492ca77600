//! From the terms of a file to clauses: the forms of heads, and the directives.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::builtins;
use super::database::{Clause, Database, HIDDEN, Kind, NewHead, PredicateId, Scope, extended, pattern};
use super::faults::signature;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Source, SourceId, Sources, Span};
use crate::base::term::{Term, TermId, Terms};
use crate::ground::declare::Reserved;
use crate::syntax::prolog::{AGGREGATE, Layout, Reader};

/// The libraries of ProbLog whose predicates are there without being asked for.
const LIBRARIES: [&str; 6] = ["lists", "apply", "aggregate", "string", "cut", "builtin"];

pub struct Loader<'a> {
    sources: &'a mut Sources,
    terms: &'a mut Terms,
    database: &'a mut Database,
    budget: &'a Budget,
    scope: Scope,
    consulted: FxHashSet<PathBuf>,
    /// The predicates that have a negative head, each with the first such clause.
    negated: IndexMap<PredicateId, (TermId, Span)>,
    /// Each `module` directive, with the `name/arity` terms that it exports.
    modules: Vec<(Span, Vec<TermId>)>,
}

impl<'a> Loader<'a> {
    pub fn new(
        sources: &'a mut Sources,
        terms: &'a mut Terms,
        database: &'a mut Database,
        budget: &'a Budget,
        scope: Scope,
    ) -> Loader<'a> {
        let (consulted, negated, modules) = Default::default();
        Loader { sources, terms, database, budget, scope, consulted, negated, modules }
    }

    pub fn load(mut self, files: &[SourceId]) -> Result<()> {
        self.consulted =
            files.iter().filter_map(|&file| self.sources[file].path.as_ref()?.canonicalize().ok()).collect();
        files.iter().try_for_each(|&file| self.file(file))?;
        self.check_modules()?;
        std::mem::take(&mut self.negated).into_iter().for_each(|(id, (atom, span))| self.join_signs(id, atom, span));
        Ok(())
    }

    fn file(&mut self, file: SourceId) -> Result<()> {
        let text = self.sources[file].text.clone();
        let mut reader = Reader::new(&text, Span::new(file, 0..text.len()))?;
        while let Some((term, span)) = reader.clause(self.terms)? {
            if self.database.clauses.len().is_multiple_of(4096) {
                self.budget.check()?;
            }
            match self.terms.parts(term) {
                Some((":-", &[body])) => self.directive(body, span)?,
                Some((":-" | "<-", &[head, body])) => self.clause(head, Some(body), span)?,
                _ => self.clause(term, None, span)?,
            }
        }
        Ok(())
    }

    fn refuse<T>(&mut self, error: Error, term: TermId, clause: Span) -> Result<T> {
        Err(error.at(Layout::of(self.sources, clause, self.terms).place(term)))
    }

    fn clause(&mut self, head: TermId, mut body: Option<TermId>, span: Span) -> Result<()> {
        let is_labelled = |term| matches!(self.terms.parts(term), Some(("::" | ";", [_, _])));
        let (head, exhaustive) = match self.terms.parts(head) {
            Some(("exactly_one", &[heads])) if is_labelled(heads) => (heads, true),
            _ => (head, false),
        };
        let mut heads = SmallVec::<[NewHead; 2]>::new();
        for written in self.terms.operands(Terms::OR, head) {
            let (label, atom) = match self.terms.parts(written) {
                Some(("::", &[label, atom])) => (Some(label), atom),
                _ => (None, written),
            };
            if label.is_some() != heads.first().map_or(exhaustive || label.is_some(), |first| first.2.is_some()) {
                let error = Error::new("every head of an annotated disjunction needs a probability");
                return self.refuse(
                    error.help("write `0.3::a; 0.7::b`, or `a ; b` for a choice that is not random"),
                    written,
                    span,
                );
            }
            let atom = self.head(atom, span)?;
            let atom = self.aggregate(atom, &mut body, span)?;
            heads.push((self.database.predicate(self.terms, atom, self.scope), atom, label));
        }
        let mut clause = Clause::new(body, span);
        clause.scope = self.scope;
        clause.kind = match heads[..] {
            [(.., Some(_)), ..] => Kind::Choice { exhaustive },
            [_] => Kind::Plain,
            _ => Kind::Disjunctive,
        };
        self.database.add(self.terms, clause, &heads);
        Ok(())
    }

    /// The atom that a head derives.
    fn head(&mut self, atom: TermId, span: Span) -> Result<TermId> {
        let error = match self.terms.parts(atom) {
            Some(("\\+" | "not", &[inner])) => {
                let inner = self.head(inner, span)?;
                let predicate = self.database.predicate(self.terms, inner, self.scope);
                self.negated.entry(predicate).or_insert((inner, span));
                return Ok(self.signed(inner, "prevented"));
            }
            // Most heads are atoms of a predicate that has passed these checks.
            Some(_) if self.database.defined(self.terms, atom, self.scope).is_some() => return Ok(atom),
            Some((":", sides @ [_, _])) if sides.iter().any(|&side| self.terms.value(side).is_some()) => {
                Error::new("a probability stands before its atom, with two colons").help("write `0.3::a; 0.5::b`")
            }
            Some((",", &[whole, _])) if self.terms.value(whole).is_some() => {
                Error::new("a decimal has a point, not a comma").help("write `0.3::a`")
            }
            Some(("?-", [_])) => Error::new("a query is a clause of its own").help("write `query(Atom).`"),
            Some((",", [_, _])) => Error::new("a clause cannot derive a conjunction")
                .help("end each fact with a full stop, and put `:-` before a body"),
            Some((name, arguments)) => match builtins::unsupported(name, arguments.len()) {
                Some(error) if !name.starts_with(char::is_alphabetic) => error,
                _ if !builtins::is_definable(name, arguments.len()) => {
                    Error::new(format!("`{}` is built in, so a clause cannot define it", signature(self.terms, atom)))
                }
                _ => return Ok(atom),
            },
            None => Error::new("the head of a clause must be an atom").help("an atom starts with a small letter"),
        };
        self.refuse(error, atom, span)
    }

    fn signed(&mut self, atom: TermId, sign: &str) -> TermId {
        let (name, arguments) = self.terms.parts(atom).expect("it is an atom");
        let (name, arguments) = (format!("{HIDDEN}{sign} {name}"), arguments.to_vec());
        self.terms.compound(&name, &arguments)
    }

    /// An atom that has negative heads holds when some clause causes it and none prevents it.
    fn join_signs(&mut self, predicate: PredicateId, atom: TermId, span: Span) {
        let (functor, arity) = self.terms.functor(atom).map(|(name, all)| (name, all.len())).expect("it is an atom");
        let general = pattern(self.terms, functor, arity, None);
        let (renamed, caused) = (self.signed(functor, "caused"), self.signed(general, "caused"));
        self.database.rename(self.terms, predicate, renamed);
        let causes = self.database.predicate(self.terms, caused, self.scope);
        self.database.predicates[causes].declared = true;
        let prevented = self.signed(general, "prevented");
        let unprevented = self.terms.compound("\\+", &[prevented]);
        let body = self.terms.apply(Terms::AND, &[caused, unprevented]);
        self.database.add(self.terms, Clause::new(Some(body), span), &[(predicate, general, None)]);
    }

    /// `p(G, avg<X>) :- Body` becomes `p(G, R) :- '$aggregate'(avg, X, [G], Body, R)`.
    fn aggregate(&mut self, atom: TermId, body: &mut Option<TermId>, span: Span) -> Result<TermId> {
        let is_aggregate = |&term: &TermId| matches!(self.terms.parts(term), Some((AGGREGATE, _)));
        let (functor, arguments) = self.terms.functor(atom).expect("it is an atom");
        let Some(position) = arguments.iter().position(is_aggregate) else { return Ok(atom) };
        let mut arguments = arguments.to_vec();
        let aggregate = arguments.remove(position);
        let (Some(goal), false) = (*body, arguments.iter().any(is_aggregate)) else {
            return self.refuse(Error::new("a head may have one aggregate, and its clause needs a body"), atom, span);
        };
        let result = self.terms.variable(self.terms.variables(atom).max(self.terms.variables(goal)));
        let group = self.terms.list(&arguments, Terms::NIL);
        *body = extended(self.terms, aggregate, &[group, goal, result]);
        arguments.insert(position, result);
        Ok(self.terms.apply(functor, &arguments))
    }

    /// Obeys `:- body` if it is a directive, and otherwise adds it as a constraint.
    fn directive(&mut self, body: TermId, span: Span) -> Result<()> {
        let goals = self.terms.operands(Terms::AND, body);
        if let Some((name, arguments)) = self.terms.parts(body)
            && Reserved::QUESTIONS.contains(&(name, arguments.len()))
        {
            let error = Error::new(format!("`{name}` is not a directive")).help("write it as a fact, without `:-`");
            return self.refuse(error, body, span);
        }
        if !self.obey(goals[0], span)? {
            let (predicate, head) = (self.database.anonymous(), self.terms.constant("false"));
            let head = self.database.add(self.terms, Clause::new(Some(body), span), &[(predicate, head, None)]);
            self.database.constraints.push(head);
            return Ok(());
        }
        for &goal in &goals[1..] {
            if !self.obey(goal, span)? {
                return self.refuse(Error::new("this is no directive, but it follows one"), goal, span);
            }
        }
        Ok(())
    }

    /// Says whether the goal was a directive. `:- table(t1).` and `:- unknown(x).` are constraints.
    fn obey(&mut self, goal: TermId, span: Span) -> Result<bool> {
        let name = |term| self.terms.parts(term).map(|(name, _)| name);
        let is_list = |term| matches!(name(term), Some("." | "[]"));
        let names_predicates = |term| is_list(term) || matches!(name(term), Some("/" | "," | "as"));
        match self.terms.parts(goal) {
            Some(("use_module" | "consult" | "ensure_loaded", &[files] | &[files, _])) => self.consult(files, span)?,
            Some((".", [_, _])) => self.consult(goal, span)?,
            Some(("unknown", &[mode])) if matches!(name(mode), Some("fail" | "error" | "warning")) => {
                self.database.undefined_is_false = name(mode) == Some("fail")
            }
            Some(("set_prolog_flag", &[flag, mode])) if name(flag) == Some("unknown") => {
                self.database.undefined_is_false = name(mode) == Some("fail");
            }
            Some(("module", &[_, exports])) if is_list(exports) => {
                self.modules.push((span, self.terms.chain(Terms::CONS, exports).0))
            }
            Some(("dynamic", &[predicates])) if names_predicates(predicates) => self.declare(predicates, span)?,
            // Every predicate is tabled, and its clauses may stand anywhere.
            Some(("discontiguous" | "multifile" | "table", &[predicates])) if names_predicates(predicates) => {}
            Some(("style_check" | "nocache", [_, ..])) => {}
            Some((name @ ("initialization" | "op" | "set_prolog_flag" | "load_external"), [_, ..])) => {
                return self.refuse(Error::new(format!("the directive `{name}` is not supported")), goal, span);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `:- dynamic p/1, q/2.` lets these predicates have no clause.
    fn declare(&mut self, predicates: TermId, span: Span) -> Result<()> {
        match self.terms.parts(predicates) {
            Some(("," | ".", &[first, rest])) => {
                [first, rest].into_iter().try_for_each(|part| self.declare(part, span))
            }
            Some(("[]", [])) => Ok(()),
            Some(("/", &[name, arity]))
                if let (Term::Constant(_), Term::Integer(arity @ 0..=1000)) =
                    (self.terms.get(name), self.terms.get(arity)) =>
            {
                let atom = pattern(self.terms, name, arity as usize, None);
                let predicate = self.database.predicate(self.terms, atom, self.scope);
                self.database.predicates[predicate].declared = true;
                Ok(())
            }
            _ => self.refuse(Error::new("expected a predicate, as in `edge/2`"), predicates, span),
        }
    }

    fn consult(&mut self, file: TermId, span: Span) -> Result<()> {
        let name = match (self.terms.get(file), self.terms.parts(file)) {
            (_, Some(("[]", []))) => return Ok(()),
            (_, Some((".", &[first, rest]))) => {
                return [first, rest].into_iter().try_for_each(|part| self.consult(part, span));
            }
            (_, Some(("library", &[library]))) => {
                let name = self.terms.brief(library);
                if LIBRARIES.contains(&name.trim_matches('\'').trim_end_matches(".pl")) {
                    return Ok(());
                }
                let error = Error::new(format!("`library({name})` is not supported"));
                return self.refuse(error.note(format!("the libraries are {}", LIBRARIES[..5].join(", "))), file, span);
            }
            (Term::Constant(name) | Term::Text(name), _) => name.to_owned(),
            _ => return self.refuse(Error::new("expected the name of a file, in quotes"), file, span),
        };
        let folder = self.sources[span.source].path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let [plain, prolog, python] = ["", ".pl", ".py"].map(|ending| folder.join(format!("{name}{ending}")));
        let path = [prolog, python].into_iter().find(|path| !plain.is_file() && path.is_file()).unwrap_or(plain);
        if path.extension().is_some_and(|extension| extension == "py") {
            return self.refuse(Error::new("Python externals are not supported"), file, span);
        }
        if path.canonicalize().is_ok_and(|path| !self.consulted.insert(path)) {
            return Ok(());
        }
        let source = Source::read(&path).or_else(|error| self.refuse(error, file, span))?;
        let file = self.sources.push(source);
        self.file(file)
    }

    /// All files share their names, which is right unless a module hides one that another file defines.
    fn check_modules(&mut self) -> Result<()> {
        for (module, exports) in &self.modules {
            for predicate in self.database.predicates.iter() {
                let Some((functor, arity)) = predicate.name else { continue };
                let spans = predicate.heads.iter().map(|&head| self.database.clause_of(head).span);
                let find = |inside: bool| spans.clone().find(|span| (span.source == module.source) == inside);
                let (Some(inside), Some(outside)) = (find(true), find(false)) else { continue };
                let arity = self.terms.integer(arity as i64);
                let name = self.terms.compound("/", &[functor, arity]);
                if !exports.contains(&name) {
                    let error = Error::new(format!(
                        "`{}` is private to a module, and defined outside it too",
                        self.terms.show(name)
                    ));
                    return Err(error
                        .at(inside)
                        .at(outside)
                        .help("modules do not hide names here: rename one of the two"));
                }
            }
        }
        Ok(())
    }
}
