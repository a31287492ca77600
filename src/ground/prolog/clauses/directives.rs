//! Directives: consulting files, modules and their import lists, and declarations of predicates.

use std::path::Path;

use super::database::{Clause, Scope, pattern};
use super::load::Loader;
use crate::base::error::{Error, Result};
use crate::base::source::{Source, SourceId, Span};
use crate::base::term::{Term, TermId, Terms};
use crate::ground::declare::Reserved;

/// The libraries of ProbLog whose predicates are there without being asked for.
const LIBRARIES: [&str; 6] = ["lists", "apply", "aggregate", "string", "cut", "builtin"];

#[derive(Default)]
pub struct Modules {
    /// Each `module` directive, with the `name/arity` terms that it exports.
    exports: Vec<(Span, Vec<TermId>)>,
    /// The exports of a file that an import list leaves out or renames.
    hidden: Vec<(SourceId, TermId)>,
    aliases: Vec<Alias>,
}

/// `member/2 as elem` in an import list.
struct Alias {
    head: TermId,
    goal: TermId,
    /// Where the goal is defined.
    scope: Scope,
    span: Span,
}

impl Loader<'_> {
    /// Obeys `:- body` if it is a directive, and otherwise adds it as a constraint.
    pub fn directive(&mut self, body: TermId, span: Span) -> Result<()> {
        let goals = self.terms.operands(Terms::AND, body);
        if let Some((name, arguments)) = self.terms.parts(body)
            && Reserved::QUESTIONS.contains(&(name, arguments.len()))
        {
            let error = Error::new(format!("`{name}` is not a directive")).help("write it as a fact, without `:-`");
            return self.refuse(error, body, span);
        }
        if !self.run_directive(goals[0], span)? {
            let (predicate, head) = (self.database.anonymous(), self.terms.constant("false"));
            let head = self.database.add(self.terms, Clause::new(Some(body), span), &[(predicate, head, None)]);
            self.database.constraints.push(head);
            return Ok(());
        }
        for &goal in &goals[1..] {
            if !self.run_directive(goal, span)? {
                return self.refuse(Error::new("this is no directive, but it follows one"), goal, span);
            }
        }
        Ok(())
    }

    /// Says whether the goal was a directive. `:- table(t1).` and `:- unknown(x).` are constraints.
    fn run_directive(&mut self, goal: TermId, span: Span) -> Result<bool> {
        let name = |term| self.terms.parts(term).map(|(name, _)| name);
        let is_list = |term| matches!(name(term), Some("." | "[]"));
        let names_predicates = |term| is_list(term) || matches!(name(term), Some("/" | "," | "as"));
        match self.terms.parts(goal) {
            Some(("use_module", &[file, imports])) => self.import(file, imports, span)?,
            Some(("use_module" | "consult" | "ensure_loaded", &[files] | &[files, _])) => {
                _ = self.consult(files, span)?
            }
            Some((".", [_, _])) => _ = self.consult(goal, span)?,
            Some(("unknown", &[mode])) if matches!(name(mode), Some("fail" | "error" | "warning")) => {
                self.database.undefined_is_false = name(mode) == Some("fail")
            }
            Some(("set_prolog_flag", &[flag, mode])) if name(flag) == Some("unknown") => {
                self.database.undefined_is_false = name(mode) == Some("fail");
            }
            Some(("module", &[_, exports])) if is_list(exports) => {
                self.modules.exports.push((span, self.terms.chain(Terms::CONS, exports).0))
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
            _ => {
                let atom = self.indicated(predicates, span)?;
                let predicate = self.database.predicate(self.terms, atom, self.scope);
                self.database.predicates[predicate].declared = true;
                Ok(())
            }
        }
    }

    /// The most general atom of the predicate `name/arity`.
    fn indicated(&mut self, indicator: TermId, span: Span) -> Result<TermId> {
        if let Some(("/", &[name, arity])) = self.terms.parts(indicator)
            && let (Term::Constant(_), Term::Integer(arity @ 0..=1000)) = (self.terms.get(name), self.terms.get(arity))
        {
            return Ok(pattern(self.terms, name, arity as usize, None));
        }
        self.refuse(Error::new("expected a predicate, as in `edge/2`"), indicator, span)
    }

    /// `use_module(File, [p/1, q/2 as r])` or `use_module(File, except([p/1]))`.
    fn import(&mut self, file: TermId, imports: TermId, span: Span) -> Result<()> {
        let source = self.consult(file, span)?;
        let (list, is_except) = match self.terms.parts(imports) {
            Some(("except", &[list])) => (list, true),
            _ => (imports, false),
        };
        let items = self.terms.chain(Terms::CONS, list).0;
        let mut renamed = Vec::new();
        for &item in &items {
            let Some(("as", &[indicator, name])) = self.terms.parts(item) else { continue };
            let goal = self.indicated(indicator, span)?;
            if !matches!(self.terms.get(name), Term::Constant(_)) {
                return self.refuse(Error::new("expected a new name, as in `member/2 as element`"), name, span);
            }
            let head = pattern(self.terms, name, self.terms.arguments(goal).len(), None);
            let head = self.head(head, span)?;
            let scope = if source.is_some() { Scope::User } else { Scope::Library };
            self.modules.aliases.push(Alias { head, goal, scope, span });
            renamed.push(indicator);
        }
        let exports = self.modules.exports.iter().filter(|(module, _)| Some(module.source) == source);
        let exports = exports.flat_map(|(module, exports)| exports.iter().map(|&export| (module.source, export)));
        let is_hidden = |export| items.contains(&export) == is_except || (is_except && renamed.contains(&export));
        self.modules.hidden.extend(exports.filter(|&(_, export)| is_hidden(export)));
        Ok(())
    }

    /// Defines each new name of an import list by a clause, unless the program defines that name itself.
    pub fn define_aliases(&mut self) {
        for Alias { head, goal, scope, span } in std::mem::take(&mut self.modules.aliases) {
            if self.database.defined(self.terms, head, Scope::User).is_none() && head != goal {
                let (predicate, mut clause) =
                    (self.database.predicate(self.terms, head, Scope::User), Clause::new(Some(goal), span));
                clause.scope = scope;
                self.database.add(self.terms, clause, &[(predicate, head, None)]);
            }
        }
    }

    /// Reads a file unless it has been read, and returns its source. A library and a list of files have none.
    fn consult(&mut self, file: TermId, span: Span) -> Result<Option<SourceId>> {
        let name = match (self.terms.get(file), self.terms.parts(file)) {
            (_, Some(("[]", []))) => return Ok(None),
            (_, Some((".", &[first, rest]))) => {
                self.consult(first, span)?;
                return self.consult(rest, span);
            }
            (_, Some(("library", &[library]))) => {
                let name = self.terms.brief(library);
                if LIBRARIES.contains(&name.trim_matches('\'').trim_end_matches(".pl")) {
                    return Ok(None);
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
        let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
        if let Some(&source) = self.consulted.get(&identity) {
            return Ok(Some(source));
        }
        let source = Source::read(&path).or_else(|error| self.refuse(error, file, span))?;
        let source = self.sources.push(source);
        self.consulted.insert(identity, source);
        self.file(source).map(|()| Some(source))
    }

    /// All files share their names, which is right unless a module hides one that another file defines.
    pub fn check_modules(&mut self) -> Result<()> {
        for (module, exports) in &self.modules.exports {
            for predicate in self.database.predicates.iter() {
                let Some((functor, arity)) = predicate.name else { continue };
                let spans = predicate.heads.iter().map(|&head| self.database.clause_of(head).span);
                let find = |inside: bool| spans.clone().find(|span| (span.source == module.source) == inside);
                let (Some(inside), Some(outside)) = (find(true), find(false)) else { continue };
                let arity = self.terms.integer(arity as i64);
                let name = self.terms.compound("/", &[functor, arity]);
                if !exports.contains(&name) || self.modules.hidden.contains(&(module.source, name)) {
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
