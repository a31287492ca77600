//! From statements to a program of clingo's. Ours become rules for predicates of our own, whose ground instances
//! [`lift`](super::lift) reads back. clingo's stay as they are, but for a mark that tells which clause a ground rule
//! came from:
//!
//! ```text
//! a(X) :- b(X).    becomes    a(X) :- 0=@at(7); b(X).
//! ```

mod chance;
mod direct;
mod pattern;
mod process;
mod question;

pub use chance::{Chance, Instance};
use indexmap::IndexSet;
pub use question::{Asked, Question};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::direct::Direct;
use super::atom::{self, Atom, Predicate};
use super::statement::{Form, Statement, Statements};
use super::survey::Survey;
use super::text::{OURS, Text};
use super::token::{self, Kind, Lexer, Token};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};
use crate::base::term::Rational;
use crate::ground::declare::{Labels, Reserved};
use crate::ground::program::{GroundProgram, LabelId};
use crate::ground::request::Goal;

/// What the numbers in the atoms of our own predicates stand for, and what does not pass through clingo.
#[derive(Default)]
pub struct Key<'a> {
    /// Each marked clause, with the predicate of its head if that is one atom.
    pub marks: Vec<(Span, Option<Predicate<'a>>)>,
    pub chances: Vec<Chance>,
    /// The lists of predicates that head probabilistic clauses.
    pub shapes: IndexSet<Vec<Predicate<'a>>, FxBuildHasher>,
    pub questions: Vec<Question>,
    pub amounts: Vec<Rational>,
    /// The mark and the name of each fact such as `sanction(speeding(_), 3).`, which must cover some norm.
    pub wildcards: Vec<(usize, Span)>,
    /// The instances that direct probabilistic clauses are.
    pub instances: Vec<Instance>,
    /// What direct clauses read and nothing defines.
    pub undefined: Vec<(Predicate<'a>, Span)>,
    /// So far, its labels and the rules of direct clauses.
    pub program: GroundProgram,
    pub labels: Labels,
}

struct Rewriter<'a> {
    sources: &'a Sources,
    survey: &'a Survey<'a>,
    text: Text<'a>,
    key: Key<'a>,
    label_ids: FxHashMap<&'a str, LabelId>,
    open_shapes: FxHashSet<usize>,
    /// Rules that many statements need, and that are written once.
    written: FxHashSet<String>,
}

/// Rewrites a whole program. `constants` are the texts of `--const`.
pub fn rewrite<'a>(
    sources: &'a Sources,
    statements: &'a Statements,
    survey: &'a Survey<'a>,
    goals: &[Goal],
    constants: &[Span],
    budget: &Budget,
) -> Result<(Text<'a>, Key<'a>)> {
    // clingo makes the constraint between `end` and `-end` once every clause is grounded, before what it has put off.
    let text = Text::new(sources, &format!("#external {OURS}end. #external -{OURS}end. #show."));
    let (key, label_ids, open_shapes, written) = Default::default();
    let mut rewriter = Rewriter { sources, survey, text, key, label_ids, open_shapes, written };
    constants.iter().try_for_each(|&constant| rewriter.constant(constant))?;
    let asked = goals.iter().map(|goal| tokens(sources, goal.span)).collect::<Result<Vec<_>>>()?;
    // In a process, any head may have a role.
    let sift = || direct::sift(sources, statements, &asked, constants, &mut rewriter.key.program.terms);
    let mut direct = (!survey.is_process).then(sift).unwrap_or_default();
    for (position, statement) in statements.iter().enumerate() {
        rewriter.statement(statement, direct.remove(&position))?;
        if position % 4096 == 0 {
            budget.check()?;
        }
    }
    rewriter.open_declared();
    goals.iter().enumerate().try_for_each(|(position, &goal)| rewriter.goal(position, goal))?;
    Ok((rewriter.text, rewriter.key))
}

/// The tokens of a text that is not a file.
pub fn tokens(sources: &Sources, span: Span) -> Result<Vec<Token>> {
    let mut lexer = Lexer::new(&sources[span.source].text, span);
    let tokens = std::iter::from_fn(|| lexer.token().transpose()).collect::<Result<Vec<_>>>()?;
    token::check_brackets(&tokens)?;
    Ok(tokens)
}

impl<'a> Rewriter<'a> {
    fn constant(&mut self, span: Span) -> Result<()> {
        let tokens = tokens(self.sources, span)?;
        let kinds: Vec<Kind> = tokens.iter().map(|token| token.kind).collect();
        if !matches!(kinds[..], [Kind::Name, Kind::Sign(b'='), _, ..]) || kinds.contains(&Kind::Stop) {
            return Err(Error::usage("--const takes a name in lower case, `=`, and a term").at(span));
        }
        self.text.stand_for(span).write("#const").copy(&tokens)?.stand_for(span).write(". [override] ");
        Ok(())
    }

    fn statement(&mut self, statement: Statement<'a>, direct: Option<Direct<'a>>) -> Result<()> {
        let Statement { form, tokens, span } = statement;
        match form {
            Form::Directive => self.text.copy(tokens).map(drop),
            Form::Query => self.query_directive(tokens, span),
            Form::Clause if token::has(tokens, Kind::Labels) => self.probabilistic(tokens, direct, span),
            Form::Clause if let Some(direct) = direct => {
                self.direct(direct, false, span);
                Ok(())
            }
            Form::Clause if tokens[0].kind == Kind::Open(b'(') && token::cut(tokens, Kind::Open(b'[')).is_some() => {
                self.statistical(tokens, span)
            }
            Form::Clause => {
                let (head, body) = atom::head_and_body(tokens);
                match Atom::read(self.sources, head) {
                    Some(atom) if is_question(atom.predicate) => self.question(atom, body, span),
                    Some(atom) if self.is_declaration(atom.predicate) => self.declaration(atom, body, span),
                    plain => {
                        self.special_heads(head, plain.is_some(), span)?;
                        self.clause(head, plain, body, span)
                    }
                }
            }
        }
    }

    fn clause(&mut self, head: &[Token], plain: Option<Atom<'a>>, body: &[Token], span: Span) -> Result<()> {
        self.text.copy(head)?;
        // clingo loads a fact much faster than a rule, so a fact is marked only where an error may point at it.
        if !body.is_empty() || plain.is_none_or(|atom| self.survey.opens(atom.predicate)) {
            let mark = self.mark(span, plain.map(|atom| atom.predicate));
            self.body(mark, body)?;
        }
        self.stop(span);
        Ok(())
    }

    fn mark(&mut self, span: Span, head: Option<Predicate<'a>>) -> usize {
        self.key.marks.push((span, head));
        self.key.marks.len() - 1
    }

    /// Writes `:-`, the mark and the user's body. More literals may follow, each after a `;`.
    fn body(&mut self, mark: usize, body: &[Token]) -> Result<()> {
        let span = self.key.marks[mark].0;
        self.text.stand_for(span).format(format_args!(" :- 0=@at({mark})"));
        if !body.is_empty() {
            self.text.write(";").copy(body)?;
        }
        Ok(())
    }

    fn stop(&mut self, span: Span) {
        self.text.stop(Span { start: span.end - 1, ..span });
    }

    fn once(&mut self, rule: String, span: Span) {
        if !self.written.contains(&rule) {
            self.text.stand_for(span).write(" ").write(&rule);
            self.written.insert(rule);
        }
    }
}

fn is_question(predicate: Predicate) -> bool {
    !predicate.negated && Reserved::QUESTIONS.contains(&(predicate.name, predicate.arity))
}

/// `name(A0,A1)`, or just `name`, followed by any further arguments.
fn general(name: &str, arity: usize, further: &[&str]) -> String {
    let arguments: Vec<String> =
        (0..arity).map(|i| format!("A{i}")).chain(further.iter().map(|&one| one.into())).collect();
    let (sign, name) = name.split_at(usize::from(name.starts_with('-')));
    let name = super::text::escape(name);
    if arguments.is_empty() { format!("{sign}{name}") } else { format!("{sign}{name}({})", arguments.join(",")) }
}
