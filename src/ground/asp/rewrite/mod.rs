//! From the syntax tree to a program of clingo's. Probabilistic clauses, questions and declarations become rules for
//! internal predicates, whose ground instances [`decode`](super::decode) reads back. Other rules stay as they are,
//! but for a mark that tells which clause a ground rule came from:
//!
//! ```text
//! a(X) :- b(X).    becomes    a(X) :- 0=@at(7); b(X).
//! ```

mod amount;
mod bypass;
mod disjunction;
mod pattern;
mod process;
mod question;
mod statistical;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use self::disjunction::{AnnotatedDisjunction, GroundDisjunction};
pub use self::question::{QuestionKind, QuestionRule};
use super::Parsed;
use super::escape::escape;
use super::predicates::{Predicates, is_question};
use super::text::{SourceMap, Text};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::{Sources, Span};
use crate::ground::declare::Labels;
use crate::ground::program::{GroundProgram, LabelId};
use crate::syntax::clingo::INTERNAL;
use crate::syntax::clingo::ast::{
    BodyElement, Definition, External, Head, Predicate, Statement, StatementKind, Term, TermKind,
};

/// What the numbers in internal atoms stand for, and what does not pass through clingo.
#[derive(Default)]
pub struct Tables<'a> {
    /// Each marked clause, with the predicate of its head if that is one atom.
    pub marks: Vec<(Span, Option<Predicate<'a>>)>,
    pub disjunctions: Vec<AnnotatedDisjunction>,
    /// The lists of predicates that head annotated disjunctions.
    pub signatures: IndexSet<Vec<Predicate<'a>>, FxBuildHasher>,
    pub questions: Vec<QuestionRule<'a>>,
    /// The amounts that are computed exactly, after grounding.
    pub amounts: Vec<&'a Term>,
    /// The mark and the name of each fact such as `sanction(speeding(_), 3).`, which must cover some norm.
    pub wildcards: Vec<(usize, Span)>,
    /// The atoms that were added to bodies, to bind the variables of a question or a declaration.
    pub binders: Vec<&'a Term>,
    /// The annotated disjunctions that bypass clingo.
    pub instances: Vec<GroundDisjunction>,
    /// So far, its labels and the rules that bypass clingo.
    pub program: GroundProgram,
    pub labels: Labels,
}

struct Rewriter<'a> {
    program: &'a Parsed<'a>,
    sources: &'a Sources,
    predicates: &'a Predicates<'a>,
    text: Text<'a>,
    tables: Tables<'a>,
    /// The labels that have been read, by their text.
    label_ids: FxHashMap<&'a str, LabelId>,
    /// The signatures whose `#external` rules have been written.
    open_signatures: FxHashSet<usize>,
    /// Rules that many statements need, and that are written once.
    written: FxHashSet<String>,
}

pub fn rewrite<'a>(program: &'a Parsed<'a>, budget: &Budget) -> Result<(String, SourceMap, Tables<'a>)> {
    let mut rewriter = Rewriter {
        program,
        sources: program.sources,
        predicates: &program.predicates,
        text: Text::new(program.sources),
        tables: Tables::default(),
        label_ids: FxHashMap::default(),
        open_signatures: FxHashSet::default(),
        written: FxHashSet::default(),
    };
    // clingo makes the constraint between `end` and `-end` after all clauses, and before its delayed rules.
    rewriter.text.format(format_args!("#external {INTERNAL}end. #external -{INTERNAL}end. #show. "));
    for option in program.options {
        let entry = rewriter.text.open(Span { end: option.value.span.end, ..option.name });
        rewriter.definition(option);
        rewriter.text.close(entry);
    }
    for (position, (statement, bypasses)) in program.statements.iter().zip(bypass::select(program)).enumerate() {
        match &statement.kind {
            StatementKind::Rule { head, body } if bypasses => rewriter.bypass(head, body, statement.span)?,
            _ => rewriter.statement(statement)?,
        }
        if position % 4096 == 0 {
            budget.check()?;
        }
    }
    rewriter.open_declared();
    for (position, (goal, atom)) in program.goals.iter().enumerate() {
        let entry = rewriter.text.open(goal.span);
        rewriter.goal(position, *goal, atom)?;
        rewriter.text.close(entry);
    }
    let (text, map) = rewriter.text.finish()?;
    Ok((text, map, rewriter.tables))
}

impl<'a> Rewriter<'a> {
    fn statement(&mut self, statement: &'a Statement) -> Result<()> {
        let entry = self.text.open(statement.span);
        match &statement.kind {
            StatementKind::Rule { head, body } => self.rule(head, body, statement.span)?,
            StatementKind::External(external) => self.external(external),
            StatementKind::Const(definition) => self.definition(definition),
            StatementKind::Query(query) => self.query_directive(query, statement.span)?,
            StatementKind::Defined(..) => {}
        }
        self.text.close(entry);
        Ok(())
    }

    fn definition(&mut self, Definition { name, value, overrides }: &Definition) {
        self.text.write("#const ").name(self.sources.text(*name)).write(" = ").term(value);
        self.text.write(if *overrides { ". [override] " } else { ". " });
    }

    fn external(&mut self, External { atom, body, value }: &External) {
        self.text.write("#external ").term(atom).write(" : ").body(body).write(". ");
        if let Some(value) = value {
            self.text.write("[").term(value).write("] ");
        }
    }

    fn rule(&mut self, head: &'a Head, body: &'a [BodyElement], span: Span) -> Result<()> {
        if let Head::Atom(atom) = head {
            let atom = atom.atom(self.sources);
            if is_question(atom.predicate) {
                return self.question(atom, body, span);
            } else if self.is_declaration(atom.predicate) {
                return self.declaration(atom, body, span);
            }
        }
        self.reserved_heads(head, span)?;
        match head {
            Head::Atom(atom) => self.normal_rule(atom, body, span),
            Head::Disjunction(literals) => {
                self.text.join(literals, ";", Text::conditional);
                self.marked_body(span, None, body).write(". ");
            }
            Head::Aggregate(aggregate) => {
                self.text.aggregate(aggregate);
                self.marked_body(span, None, body).write(". ");
            }
            Head::Annotated { alternatives, exhaustive } => {
                let disjunction = self.add_disjunction(alternatives, *exhaustive, body, span)?;
                self.draw(disjunction, alternatives, body)?;
            }
            Head::Statistical(parts) => self.statistical(&parts.0, &parts.1, body, span)?,
        }
        Ok(())
    }

    fn normal_rule(&mut self, head: &'a Term, body: &[BodyElement], span: Span) {
        let predicate = head.atom(self.sources).predicate;
        self.text.term(head);
        // clingo loads a fact much faster than a rule, so a fact is marked only where an error may point at it.
        if !body.is_empty() || self.predicates.is_open(predicate) {
            self.marked_body(span, Some(predicate), body);
        }
        self.text.write(". ");
    }

    fn mark(&mut self, span: Span, head: Option<Predicate<'a>>) -> usize {
        self.tables.marks.push((span, head));
        self.tables.marks.len() - 1
    }

    /// Writes `:-`, a mark and the user's body. More literals may follow, each after a `;`.
    fn body(&mut self, mark: usize, body: &[BodyElement]) -> &mut Text<'a> {
        self.text.format(format_args!(" :- 0=@at({mark})")).write(if body.is_empty() { "" } else { ";" }).body(body)
    }

    fn marked_body(&mut self, span: Span, head: Option<Predicate<'a>>, body: &[BodyElement]) -> &mut Text<'a> {
        let mark = self.mark(span, head);
        self.body(mark, body)
    }

    fn write_once(&mut self, rule: String) {
        if !self.written.contains(&rule) {
            self.text.write(&rule).write(" ");
            self.written.insert(rule);
        }
    }
}

/// The most general atom of a predicate, `name(A0,A1)` or just `name`, with any further arguments.
fn general(name: &str, arity: usize, further: &[&str]) -> String {
    let arguments: Vec<String> =
        (0..arity).map(|i| format!("A{i}")).chain(further.iter().map(|&one| one.into())).collect();
    let (sign, name) = name.split_at(usize::from(name.starts_with('-')));
    let name = escape(name);
    if arguments.is_empty() { format!("{sign}{name}") } else { format!("{sign}{name}({})", arguments.join(",")) }
}

/// The named variables of some terms and those that belong to a whole body, each once, in the order of the text.
fn global_variables<'t>(
    sources: &Sources,
    terms: impl IntoIterator<Item = &'t Term>,
    body: &'t [BodyElement],
) -> Vec<&'t Term> {
    let (mut variables, mut names) = (Vec::new(), FxHashSet::default());
    let mut collect = |term: &'t Term| {
        term.walk(&mut |part| {
            if matches!(part.kind, TermKind::Variable) && names.insert(sources.text(part.span)) {
                variables.push(part);
            }
        })
    };
    terms.into_iter().for_each(&mut collect);
    body.iter().for_each(|element| element.visit_global(&mut collect));
    variables
}
