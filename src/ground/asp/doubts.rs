//! clingo's messages in our words and at the user's places, and predicates that nothing defines.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::atom::{self, Atom, Predicate};
use super::lift::our_name;
use super::rewrite::{Asked, Question, tokens};
use super::statement::{Statements, missing_stop};
use super::survey::{Declared, Survey};
use super::text::{OURS, Text, unescape};
use super::token::{Kind, Token};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, nearest};
use crate::base::source::{Sources, Span};
use crate::base::term::DEEPEST;
use crate::clingo::ground::{Symbol, Value};
use crate::ground::declare::{Lookalikes, mistimed, time_help};
use crate::ground::program::GroundProgram;

const MOST_WARNINGS: usize = 20;

/// Prolog's operators, and clingo's for them.
const PROLOG_HABITS: [(&str, &str); 4] = [("=<", "<="), ("\\=", "!="), (" is", "="), (" mod", "\\")];

/// One paragraph of a message: `<block>:1:5-9: error: headline`, and an indented line of detail.
struct Remark<'m> {
    span: Option<Span>,
    is_error: bool,
    headline: &'m str,
}

fn remarks<'m>(message: &'m str, text: &Text) -> impl Iterator<Item = Remark<'m>> {
    message.lines().filter(|line| !line.is_empty() && !line.starts_with(' ')).map(|line| {
        let mut parts = line.splitn(3, ": ");
        let (place, level, headline) = (parts.next().unwrap_or_default(), parts.next(), parts.next().unwrap_or(line));
        let span = place.strip_prefix("<block>:1:").and_then(|columns| {
            let (start, end) = columns.split_once('-').unwrap_or((columns, columns));
            let offset = |column: &str| column.parse::<usize>().ok()?.checked_sub(1);
            text.locate(offset(start)?, offset(end).or(offset(start))?)
        });
        Remark { span, is_error: level == Some("error"), headline: headline.trim_end_matches(':') }
    })
}

pub struct Doubts<'a> {
    pub sources: &'a Sources,
    pub survey: &'a Survey<'a>,
    budget: &'a Budget,
    /// What has been warned of already.
    said: FxHashSet<String>,
}

impl<'a> Doubts<'a> {
    pub fn new(sources: &'a Sources, survey: &'a Survey<'a>, budget: &'a Budget) -> Self {
        Doubts { sources, survey, budget, said: FxHashSet::default() }
    }

    pub fn warn(&mut self, about: String, warning: impl FnOnce() -> Error) {
        if self.said.len() < MOST_WARNINGS && self.said.insert(about) {
            self.budget.warn(warning().within(self.sources));
        }
    }

    /// The first error among clingo's messages.
    pub fn rejection(&self, messages: &[String], text: &Text) -> Error {
        let mut parsed = messages.iter().map(|message| remarks(message, text).collect::<Vec<_>>());
        let Some(remarks) = parsed.find(|remarks| remarks.first().is_some_and(|first| first.is_error)) else {
            return Error::new(unescape(messages.concat().trim()));
        };
        let (Remark { span, headline, .. }, notes) = (&remarks[0], &remarks[1..]);
        let mut variables =
            notes.iter().filter(|note| note.headline.ends_with("is unsafe")).filter_map(|note| note.span);
        let is_variable =
            |&span: &Span| tokens(self.sources, span).is_ok_and(|t| t.len() == 1 && atom::has_variables(&t));
        match (span, variables.find(is_variable)) {
            (_, Some(variable)) => {
                Error::new(format!("the variable `{}` is unsafe", self.sources.text(variable))).at(variable).help(
                    "in clingo style, each variable must occur in a positive literal of the body, which gives it its values",
                )
            }
            _ if *headline == "integer overflow" => span
                .iter()
                .fold(Error::new("this needs an integer beyond clingo's 32 bits"), |error, &span| error.at(span))
                .help("scale the numbers down, or write the program in Prolog style, whose integers have any size"),
            (&Some(span), _) if headline.starts_with("syntax error") => self.syntax_error(span, headline),
            _ => {
                let places = span.iter().map(|&span| (span, ""));
                let places = places.chain(notes.iter().filter_map(|note| Some((note.span?, note.headline))));
                let headline = headline.replace("variables in", "variables").replace("lexer error, ", "");
                places.fold(Error::new(unescape(&headline)), |error, (span, label)| error.label(span, unescape(label)))
            }
        }
    }

    fn syntax_error(&self, span: Span, headline: &str) -> Error {
        let before = Span { start: 0, end: span.start, ..span };
        let previous = tokens(self.sources, before).ok().and_then(|tokens| tokens.last().map(|token| token.span));
        let ends_line = |&previous: &Span| {
            self.sources.text(previous).ends_with(|c: char| c.is_alphanumeric() || ")}\"".contains(c))
                && self.sources.text(Span { start: previous.end, ..before }).contains('\n')
        };
        if let Some(previous) = previous.filter(ends_line) {
            return missing_stop(previous);
        }
        let found = self.sources.text(span);
        let found = if found.len() > 40 || found.contains('\n') { "text".to_owned() } else { format!("`{found}`") };
        let error = Error::new(format!("syntax error: unexpected {found}"));
        let around = &self.sources[span.source].text[previous.unwrap_or(span).start as usize..span.end as usize];
        let error = match PROLOG_HABITS.iter().find(|(written, _)| around.ends_with(written)) {
            Some((written, ours)) => error.help(format!("in clingo style, `{}` is written `{ours}`", written.trim())),
            None => error,
        };
        match headline.split_once(", expecting ") {
            Some((_, expected)) => error.label(span, format!("expected {}", expected.to_lowercase())),
            None => error.at(span),
        }
    }

    /// Passes on clingo's warnings, once for each place.
    pub fn hear(&mut self, messages: &[String], text: &Text) -> Result<()> {
        for message in messages.iter().filter(|message| !message.contains(&format!("head:\n  {OURS}"))) {
            let Some(Remark { span: Some(span), headline, .. }) = remarks(message, text).next() else { continue };
            if headline.starts_with("atom does not occur") {
                let tokens = tokens(self.sources, span).unwrap_or_default();
                if let Some((atom, _)) = Atom::of_literal(self.sources, &tokens) {
                    atom.pool().try_for_each(|(predicate, _)| self.expect_defined(predicate, span))?;
                    self.expect_timed(atom.predicate, message.lines().nth(1).unwrap_or_default().trim(), span)?;
                }
            } else if headline.ends_with("undefined") {
                let note = "an operand is not an integer, or a divisor is 0, so clingo leaves out those instances";
                self.warn(format!("{span:?}"), || Error::warning(headline).at(span).note(note));
            } else if !headline.starts_with("no atoms over signature") {
                self.warn(format!("{span:?}"), || Error::warning(headline).at(span));
            }
        }
        Ok(())
    }

    /// An undefined predicate is false, with a warning. A fluent without its time argument is an error.
    pub fn expect_defined(&mut self, predicate: Predicate, span: Span) -> Result<()> {
        let survey = self.survey;
        let monitored = predicate == Predicate::new("violation", 1) && survey.is_process;
        if survey.first_clause(predicate).is_some() || survey.opens(predicate) || monitored {
            return Ok(());
        }
        let name = predicate.signed();
        if survey.declares(true, predicate) {
            return Err(Error::new(format!("the fluent `{name}` is used without its time argument"))
                .at(span)
                .help(time_help(&name, predicate.arity)));
        }
        self.warn(predicate.to_string(), || {
            let warning = Error::warning(format!("nothing defines `{predicate}`, so it is false")).at(span);
            let namesake = survey.defined.keys().filter(|other| other.name == predicate.name).min();
            let declared = survey.declared.iter().map(|declared| declared.name.as_str());
            let near = || nearest(predicate.name, survey.defined.keys().map(|other| other.name).chain(declared));
            match namesake.map(Predicate::to_string).or_else(|| near().filter(|near| near.len() > 1).map(str::to_owned))
            {
                Some(near) => warning.help(format!("did you mean `{near}`?")),
                None => warning,
            }
        });
        Ok(())
    }

    /// An atom of a fluent that nothing derives can only be its next value. `atom` is as clingo prints it.
    fn expect_timed(&self, predicate: Predicate, atom: &str, span: Span) -> Result<()> {
        if !self.survey.is_timed(predicate) || atom.ends_with("(1)") || atom.ends_with(",1)") {
            return Ok(());
        }
        Err(mistimed(self.sources.text(span), &predicate.signed(), predicate.arity - 1).at(span))
    }

    /// A clause that derives a fluent without its time argument is a mistake if none derives it with one.
    pub fn timeless_heads(&self) -> Result<()> {
        for Declared { name, arity, .. } in self.survey.declared.iter().filter(|declared| declared.is_fluent) {
            let [timeless, timed] = [0, 1].map(|more| self.survey.first_clause(Predicate::new(name, arity + more)));
            if let (Some(clause), None) = (timeless, timed) {
                let error = Error::new(format!("this clause derives the fluent `{name}` without its time argument"));
                return Err(error.at(clause).help(time_help(name, *arity)));
            }
        }
        Ok(())
    }

    /// Warns of predicates such as `evidense/1`, unless their names stand in a body or an argument.
    pub fn lookalikes(&mut self, program: &GroundProgram, statements: &Statements) {
        let (lookalikes, survey, sources) = (Lookalikes::of(program), self.survey, self.sources);
        let unread = survey.defined.iter().filter(|(one, _)| !one.negated && !survey.read.contains(one.name));
        let warnings =
            unread.filter_map(|(&one, &clause)| Some((clause, one, lookalikes.warning(one.name, one.arity, clause)?)));
        for (_, predicate, warning) in warnings.sorted_by_key(|&(clause, predicate, _)| (clause, predicate)) {
            let is_argument = |pair: &[Token]| {
                matches!(pair[0].kind, Kind::Open(b'(') | Kind::Comma | Kind::Not)
                    && sources.text(pair[1].span) == predicate.name
            };
            if !statements.iter().any(|statement| statement.tokens.windows(2).any(is_argument)) {
                self.warn(predicate.to_string(), || warning);
            }
        }
    }

    /// A question without variables has an instance, unless its arithmetic is undefined.
    pub fn expect_no_instance(&self, question: &Question) -> Result<()> {
        let tokens = tokens(self.sources, question.origin)?;
        let is_ground =
            !atom::has_variables(&tokens) && !atom::is_plural(&tokens) && atom::head_and_body(&tokens).1.is_empty();
        if !is_ground {
            return Ok(());
        }
        let what = if matches!(question.asked, Asked::Evidence { .. }) { "evidence" } else { "query" };
        Err(Error::new(format!("this {what} has arithmetic that is undefined")).at(question.origin))
    }

    pub fn too_deep(&self, atom: Symbol) -> Error {
        self.blame(Error::limit(format!("a term nests deeper than the limit of {DEEPEST}")), atom, None)
    }

    /// Names the predicate of an atom as the cause of an error, with its size if that is the trouble.
    pub fn blame(&self, error: Error, atom: Symbol, size: Option<usize>) -> Error {
        let atom = atom.arguments().get(1).copied().filter(|_| our_name(atom).is_some()).unwrap_or(atom);
        let Value::Function { name, negated, arguments } = atom.value() else { return error };
        let name = unescape(name);
        let predicate = Predicate { name: &name, arity: arguments.len(), negated };
        let error = match self.survey.first_clause(predicate) {
            Some(clause) => error.label(clause, format!("the first clause of `{predicate}`")),
            None => error,
        };
        match size {
            Some(size) => error.note(format!("the largest predicate is `{predicate}`, with {size} atoms so far")).help(
                "clingo style grounds every rule, so each recursion needs a bound, as in `n(X+1) :- n(X), X < 100.`",
            ),
            None => error.note(format!("it is in an atom of `{predicate}`")),
        }
    }
}
