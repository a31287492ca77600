//! Grounding in clingo style. We [`rewrite`] the syntax tree into clingo's own language, clingo's grounder does the
//! work, and we [`decode`] its rules into a ground program.

mod arithmetic;
mod decode;
mod diagnostics;
mod escape;
mod predicates;
mod rewrite;
#[cfg(test)]
mod tests;
mod text;

use self::arithmetic::Constants;
use self::diagnostics::Diagnostics;
use self::predicates::{Declared, Predicates};
use super::declare::Reserved;
use super::request::{Goal, Grounding, Request};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Sources, Span};
use crate::clingo::ground::{self as clingo, Instantiation, Value};
use crate::syntax::clingo::ast::{Definition, Predicate, Statement, StatementKind, Term};
use crate::syntax::{self, formula};

/// The most rules and facts that clingo may make.
const MOST_RULES: usize = 5_000_000;

/// A program and the options about it, with what is known of it as a whole.
struct Parsed<'a> {
    sources: &'a Sources,
    statements: &'a [Statement],
    /// Those of `--const`.
    options: &'a [Definition],
    goals: &'a [(Goal, Term)],
    constants: Constants<'a>,
    predicates: Predicates<'a>,
}

impl<'a> Parsed<'a> {
    fn new(
        sources: &'a Sources,
        statements: &'a [Statement],
        options: &'a [Definition],
        goals: &'a [(Goal, Term)],
        request: &Request,
    ) -> Self {
        let own = statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Const(definition) => Some(&**definition),
            _ => None,
        });
        let constants = Constants::new(sources, own.chain(options));
        let mut predicates = Predicates::new(sources, statements, request);
        predicates.read.extend(goals.iter().map(|(_, atom)| atom.atom(sources).predicate.name));
        Parsed { sources, statements, options, goals, constants, predicates }
    }
}

/// Grounds the files as one clingo-style program.
pub fn ground(sources: &mut Sources, files: &[SourceId], request: &Request, budget: &Budget) -> Result<Grounding> {
    let formulas = sources.ids().filter(|source| !files.contains(source));
    let formulas: Vec<Span> = formulas.map(|option| Span::new(option, 0..sources[option].text.len())).collect();
    let statements = syntax::clingo::parse(sources, files, budget)?;
    let mut options = Vec::new();
    for (name, value) in &request.constants {
        let span = formula::option(sources, "--const", &format!("{name}={value}"));
        options.push(syntax::clingo::definition(sources, span)?);
    }
    let goals = request.goals.iter().map(|&goal| Ok((goal, syntax::clingo::atom(sources, goal.span)?)));
    let goals = goals.collect::<Result<Vec<_>>>()?;
    let mut program = Parsed::new(sources, &statements, &options, &goals, request);
    refuse_constant_atoms(&program, &formulas)?;
    loop {
        let (text, map, tables) = rewrite::rewrite(&program, budget)?;
        let mut diagnostics = Diagnostics::new(&program, budget);
        let found =
            clingo::ground(text, MOST_RULES, budget, |error, atom, size| diagnostics.blame(error, atom, Some(size)))?;
        if let Some(message) = &found.rejection {
            return Err(diagnostics::rejection(message, &map, &program));
        }
        // `state_fluent(F) :- ...` shows only now which predicates it declares, and their atoms must be left open.
        let revealed: Vec<Declared> =
            declared(&found).filter(|one| !program.predicates.declared.contains(one)).collect();
        if revealed.is_empty() {
            diagnostics.check_program(&tables.binders)?;
            diagnostics.forward(&found.warnings, &map);
            drop(map);
            let grounding = decode::decode(&found, tables, request, &mut diagnostics, budget)?;
            diagnostics.check_lookalikes(&grounding.program, request)?;
            return Ok(grounding);
        }
        program.predicates.declared.extend(revealed);
    }
}

/// Whether the files are free of syntax errors in clingo style.
pub fn parses(sources: &Sources, files: &[SourceId], budget: &Budget) -> bool {
    let mut sources = sources.clone();
    let Ok(statements) = syntax::clingo::parse(&mut sources, files, budget) else { return false };
    rewrite::rewrite(&Parsed::new(&sources, &statements, &[], &[], &Request::default()), budget).is_ok()
}

/// The predicates of the fluents and actions that a grounding declares.
fn declared(found: &Instantiation) -> impl Iterator<Item = Declared> {
    found.names.iter().filter(|&&(_, symbol)| decode::internal_name(symbol) == Some("declare")).filter_map(
        |(_, symbol)| {
            let Value::Function { name, arguments, .. } = symbol.arguments().get(1)?.value() else { return None };
            let &(.., reserved) = Reserved::SIGNATURE.iter().find(|entry| entry.0 == name)?;
            let Value::Function { name, negated, arguments } = arguments.first()?.value() else { return None };
            let signed = [if negated { "-" } else { "" }, &escape::unescape(name)].concat();
            let is_fluent = reserved == Reserved::StateFluent;
            (!name.is_empty()).then_some(Declared { is_fluent, name: signed, arity: arguments.len() })
        },
    )
}

/// A formula could not ask about an atom called `true` or `false`: it would silently get the constant.
fn refuse_constant_atoms(program: &Parsed, options: &[Span]) -> Result<()> {
    for word in ["true", "false"] {
        let Some(clause) = program.predicates.first_clause(Predicate::new(word, 0)) else { continue };
        let queries = program.statements.iter().filter(|statement| matches!(statement.kind, StatementKind::Query(_)));
        let mut formulas = queries.map(|query| query.span).chain(options.iter().copied());
        if let Some(span) = formulas.find_map(|formula| syntax::clingo::find_name(program.sources, formula, word)) {
            let error = Error::new(format!("`{word}` is a constant in a formula, and an atom in this program"));
            return Err(error.at(span).label(clause, "defined here").help("rename the atom"));
        }
    }
    Ok(())
}
