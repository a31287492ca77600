//! Grounding in clingo style. We cut the text into statements and [`rewrite`] our own, clingo's grounder does the
//! work, and we [`lift`] its rules into a ground program.

mod atom;
mod doubts;
mod lift;
mod rewrite;
mod statement;
mod survey;
#[cfg(test)]
mod tests;
mod text;
mod token;

use self::atom::Predicate;
use self::doubts::Doubts;
use self::statement::{Form, Statements};
use self::survey::{Declared, Survey};
use super::declare::Reserved;
use super::request::{Grounding, Request};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Sources, Span};
use crate::clingo::ground::{self as clingo, Instantiation, Value};
use crate::syntax::formula::option;

/// The most rules and facts that clingo may make.
const MOST_RULES: usize = 5_000_000;

/// Grounds the files as one clingo-style program.
pub fn ground(sources: &mut Sources, files: &[SourceId], request: &Request, budget: &Budget) -> Result<Grounding> {
    let options: Vec<SourceId> = sources.ids().filter(|source| !files.contains(source)).collect();
    let constant = |(name, value): &(String, String)| option(sources, "--const", &format!("{name}={value}"));
    let constants: Vec<Span> = request.constants.iter().map(constant).collect();
    let statements = Statements::read(sources, files, budget)?;
    let mut survey = Survey::new(sources, &statements);
    let has_query = statements.iter().any(|statement| statement.form == Form::Query);
    survey.is_process = Reserved::declares_process(request, |name, arity| {
        survey.first_clause(Predicate::new(name, arity)).is_some() || (name == "query" && has_query)
    });
    if !survey.is_process {
        survey.declared.clear();
    }
    survey.read.extend(request.goals.iter().filter_map(|goal| sources.text(goal.span).split(['(', ' ']).next()));
    refuse_constant_atoms(sources, &statements, &survey, &options)?;
    loop {
        let (mut text, key) = rewrite::rewrite(sources, &statements, &survey, &request.goals, &constants, budget)?;
        let mut doubts = Doubts::new(sources, &survey, budget);
        let blame = |error, atom, size| doubts.blame(error, atom, Some(size));
        let found = clingo::ground(std::mem::take(&mut text.line), MOST_RULES, budget, blame)?;
        if found.rejected {
            return Err(doubts.rejection(&found.messages, &text));
        }
        // `state_fluent(F) :- ...` shows only now which predicates it declares, and their atoms must be left open.
        let revealed: Vec<Declared> = declared(&found).filter(|one| !survey.declared.contains(one)).collect();
        if revealed.is_empty() {
            warn_of_unused(&constants, &statements, &mut doubts);
            doubts.timeless_heads()?;
            key.undefined.iter().try_for_each(|&(predicate, span)| doubts.expect_defined(predicate, span))?;
            doubts.hear(&found.messages, &text)?;
            let grounding = lift::lift(&found, key, request, &mut doubts, budget)?;
            doubts.lookalikes(&grounding.program, &statements);
            return Ok(grounding);
        }
        survey.declared.extend(revealed);
    }
}

/// The first variable other than `_` in an atom of an option.
pub fn named_variable(sources: &Sources, atom: Span) -> Option<Span> {
    let tokens = rewrite::tokens(sources, atom).ok()?;
    tokens.iter().find(|token| token.kind == token::Kind::Variable).map(|token| token.span)
}

/// Whether the files are free of syntax errors in clingo style.
pub fn parses(sources: &Sources, files: &[SourceId], budget: &Budget) -> bool {
    let mut sources = sources.clone();
    let Ok(statements) = Statements::read(&mut sources, files, budget) else { return false };
    let survey = Survey::new(&sources, &statements);
    rewrite::rewrite(&sources, &statements, &survey, &[], &[], budget)
        .is_ok_and(|(text, _)| clingo::parses(text.line, budget))
}

/// The predicates of the fluents and actions that a grounding declares.
fn declared(found: &Instantiation) -> impl Iterator<Item = Declared> {
    found.names.iter().filter(|&&(_, symbol)| lift::our_name(symbol) == Some("declare")).filter_map(|(_, symbol)| {
        let Value::Function { name, arguments, .. } = symbol.arguments().get(1)?.value() else { return None };
        let &(.., reserved) = Reserved::SIGNATURE.iter().find(|entry| entry.0 == name)?;
        let Value::Function { name, negated, arguments } = arguments.first()?.value() else { return None };
        let signed = [if negated { "-" } else { "" }, &text::unescape(name)].concat();
        let is_fluent = reserved == Reserved::StateFluent;
        (!name.is_empty()).then_some(Declared { is_fluent, name: signed, arity: arguments.len() })
    })
}

/// A formula could not ask about an atom called `true` or `false`: it would silently get the constant.
fn refuse_constant_atoms(
    sources: &Sources,
    statements: &Statements,
    survey: &Survey,
    options: &[SourceId],
) -> Result<()> {
    for word in ["true", "false"] {
        let Some(clause) = survey.first_clause(Predicate::new(word, 0)) else { continue };
        let queries = statements.iter().filter(|statement| statement.form == Form::Query).map(|query| query.span);
        let formulas = queries.chain(options.iter().map(|&option| Span::new(option, 0..sources[option].text.len())));
        let mut tokens = formulas.flat_map(|formula| rewrite::tokens(sources, formula).unwrap_or_default());
        if let Some(token) = tokens.find(|token| sources.text(token.span) == word) {
            let error = Error::new(format!("`{word}` is a constant in a formula, and an atom in this program"));
            return Err(error.at(token.span).label(clause, "defined here").help("rename the atom"));
        }
    }
    Ok(())
}

fn warn_of_unused(constants: &[Span], statements: &Statements, doubts: &mut Doubts) {
    let sources = doubts.sources;
    for &constant in constants {
        let name = sources.text(constant).split('=').next().unwrap_or_default().trim();
        if !statements.iter().flat_map(|statement| statement.tokens).any(|token| sources.text(token.span) == name) {
            let warning = || Error::warning(format!("the program has no constant `{name}`")).at(constant);
            doubts.warn(name.to_owned(), warning);
        }
    }
}
