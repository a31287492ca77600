//! The errors and warnings of grounding: clingo's, at the user's places, and those that the syntax tree shows.

use itertools::Itertools;
use num_traits::{One, Zero};
use rustc_hash::FxHashSet;

use super::Parsed;
use super::arithmetic::Domain;
use super::decode::internal_name;
use super::escape::unescape;
use super::predicates::Declared;
use super::text::SourceMap;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, nearest};
use crate::base::source::Span;
use crate::base::term::DEEPEST;
use crate::clingo::ground::{Symbol, Value};
use crate::clingo::{Message, MessageKind};
use crate::ground::declare::{Lookalikes, time_help, wrong_time};
use crate::ground::program::GroundProgram;
use crate::ground::request::Request;
use crate::syntax::clingo::Role;
use crate::syntax::clingo::ast::{Atom, Definition, Predicate, StatementKind, Term, TermKind};

const MOST_WARNINGS: usize = 20;

/// The error for a message that ended clingo's run.
pub fn rejection(message: &Message, map: &SourceMap, program: &Parsed) -> Error {
    let places = || message.remarks.iter().filter_map(|remark| Some((map.locate(remark.bytes.as_ref()?)?, remark)));
    if message.kind == MessageKind::Overflow {
        let error = Error::new("this needs an integer beyond clingo's 32 bits");
        let error = places().fold(error, |error, (place, _)| error.at(place.span));
        return error
            .help("scale the numbers down, or write the program in Prolog style, whose integers have any size");
    }
    // Of the errors that a parsed program can have, only an unsafe rule is blamed on a variable.
    if let Some((variable, _)) = places().find(|(place, _)| place.is_variable) {
        let error = Error::new(format!("the variable `{}` is unsafe", program.sources.text(variable.span)));
        return error.at(variable.span).help(
            "in clingo style, each variable must occur in a positive literal of the body, which gives it its values",
        );
    }
    let error = Error::new(unescape(message.headline()));
    places().enumerate().fold(error, |error, (position, (place, remark))| {
        error.label(place.span, if position == 0 { "".into() } else { unescape(&remark.text) })
    })
}

pub struct Diagnostics<'a> {
    pub program: &'a Parsed<'a>,
    budget: &'a Budget,
    /// What has been warned of already.
    subjects: FxHashSet<String>,
}

impl<'a> Diagnostics<'a> {
    pub fn new(program: &'a Parsed<'a>, budget: &'a Budget) -> Self {
        Diagnostics { program, budget, subjects: FxHashSet::default() }
    }

    fn warn(&mut self, subject: String, warning: impl FnOnce() -> Error) {
        if self.subjects.len() < MOST_WARNINGS && self.subjects.insert(subject) {
            self.budget.warn(warning().within(self.program.sources));
        }
    }

    /// Checks the program, once its fluents and actions are known. `binders` are the atoms that the rewrite has added
    /// to bodies.
    pub fn check_program(&mut self, binders: &[&Term]) -> Result<()> {
        self.program.options.iter().for_each(|option| self.check_used(option));
        self.check_timeless_heads()?;
        let mut read = Vec::new();
        for statement in self.program.statements {
            statement.visit(&mut |role, term| read.extend((role == Role::Read).then_some(term)));
            read.drain(..).try_for_each(|atom| self.check_read(atom))?;
        }
        binders.iter().try_for_each(|atom| self.check_read(atom))
    }

    /// Passes on clingo's warnings, once for each place.
    pub fn forward(&mut self, messages: &[Message], map: &SourceMap) {
        let placed = messages.iter().filter_map(|message| Some((message, message.remarks.first()?.bytes.as_ref()?)));
        for (message, bytes) in placed.unique_by(|&(_, bytes)| bytes).take(MOST_WARNINGS) {
            let Some(place) = map.locate(bytes) else { continue };
            let mut warning = Error::warning(message.headline()).at(place.span);
            if message.kind == MessageKind::UndefinedOperation {
                warning =
                    warning.note("clingo leaves out an instance where an operand is not an integer, or a divisor is 0");
            }
            self.warn(format!("{:?}", place.span), || warning);
        }
    }

    /// Warns of a `--const` whose name the program lacks.
    fn check_used(&mut self, option: &Definition) {
        let sources = self.program.sources;
        let (name, mut is_used) = (sources.text(option.name), false);
        for statement in self.program.statements {
            is_used |= matches!(&statement.kind, StatementKind::Const(own) if sources.text(own.name) == name);
            statement.visit(&mut |_, term| is_used |= term.find(&|part| part.name(sources) == Some(name)).is_some());
            if is_used {
                return;
            }
        }
        self.warn(name.to_owned(), || Error::warning(format!("the program has no constant `{name}`")).at(option.name));
    }

    fn check_read(&mut self, atom: &Term) -> Result<()> {
        let Parsed { sources, predicates, .. } = self.program;
        for (predicate, arguments) in atom.atom(sources).pool() {
            self.expect_defined(predicate, atom.span)?;
            // clingo would drop such an atom as false, so the ground program could not show the mistake.
            if predicates.is_timed(predicate)
                && !predicates.is_action(predicate)
                && self.is_no_time(&arguments[predicate.arity - 1])
            {
                return Err(wrong_time(sources.text(atom.span), &predicate.signed(), predicate.arity - 1).at(atom.span));
            }
        }
        Ok(())
    }

    /// Whether a term is surely neither 0 nor 1.
    fn is_no_time(&self, term: &Term) -> bool {
        let Parsed { sources, constants, .. } = self.program;
        match &term.kind {
            TermKind::Constant if !constants.defines(sources.text(term.span)) => true,
            TermKind::Function { .. } | TermKind::Tuple(_) | TermKind::String => true,
            TermKind::Pool(parts) => parts.iter().any(|part| self.is_no_time(part)),
            _ => constants.evaluate(term, Domain::Integers).is_ok_and(|time| !time.is_zero() && !time.is_one()),
        }
    }

    /// An undefined predicate is false, with a warning. A fluent without its time argument is an error.
    pub fn expect_defined(&mut self, predicate: Predicate, span: Span) -> Result<()> {
        let predicates = &self.program.predicates;
        let monitored = predicate == Predicate::new("violation", 1) && predicates.is_process;
        if predicates.first_clause(predicate).is_some()
            || predicates.is_open(predicate)
            || monitored
            || predicates.announced.contains(&predicate)
        {
            return Ok(());
        }
        let name = predicate.signed();
        if predicates.is_fluent(predicate) {
            return Err(Error::new(format!("the fluent `{name}` is used without its time argument"))
                .at(span)
                .help(time_help(&name, predicate.arity)));
        }
        self.warn(predicate.to_string(), || {
            let warning = Error::warning(format!("nothing defines `{predicate}`, so it is false")).at(span);
            let namesake = predicates.defined.keys().filter(|other| other.name == predicate.name).min();
            let declared = predicates.declared.iter().map(|declared| declared.name.as_str());
            let near = || nearest(predicate.name, predicates.defined.keys().map(|other| other.name).chain(declared));
            match namesake.map(Predicate::to_string).or_else(|| near().filter(|near| near.len() > 1).map(str::to_owned))
            {
                Some(near) => warning.help(format!("did you mean `{near}`?")),
                None => warning,
            }
        });
        Ok(())
    }

    /// A clause that derives a fluent without its time argument is a mistake if none derives it with one.
    fn check_timeless_heads(&self) -> Result<()> {
        for Declared { name, arity, .. } in
            self.program.predicates.declared.iter().filter(|declared| declared.is_fluent)
        {
            let [timeless, timed] =
                [0, 1].map(|more| self.program.predicates.first_clause(Predicate::new(name, arity + more)));
            if let (Some(clause), None) = (timeless, timed) {
                let error = Error::new(format!("this clause derives the fluent `{name}` without its time argument"));
                return Err(error.at(clause).help(time_help(name, *arity)));
            }
        }
        Ok(())
    }

    /// Warns of predicates such as `evidense/1`, unless their names stand in a body or an argument.
    pub fn check_lookalikes(&mut self, ground: &GroundProgram, request: &Request) -> Result<()> {
        let (lookalikes, Parsed { sources, statements, predicates, .. }) = (Lookalikes::of(ground), self.program);
        let unread = predicates.defined.iter().filter(|(one, _)| !one.negated && !predicates.read.contains(one.name));
        let warnings =
            unread.filter_map(|(&one, &clause)| Some((clause, one, lookalikes.warning(one.name, one.arity, clause)?)));
        for (clause, predicate, warning) in warnings.sorted_by_key(|&(clause, predicate, _)| (clause, predicate)) {
            let mentions =
                |argument: &Term| argument.find(&|part| part.name(sources) == Some(predicate.name)).is_some();
            let mut is_argument = false;
            for statement in *statements {
                statement.visit(&mut |_, term| is_argument |= term.children().any(mentions));
            }
            if !is_argument {
                self.refuse_misstated_question(predicate, clause, request)?;
                self.warn(predicate.to_string(), || warning);
            }
        }
        Ok(())
    }

    /// Refuses an unread `query(a,b)` or `evidence(a,b,c)` that is meant as a question. Ignoring it would lose an
    /// answer, or change one.
    fn refuse_misstated_question(&self, predicate: Predicate, clause: Span, request: &Request) -> Result<()> {
        let Parsed { sources, statements, predicates, .. } = self.program;
        if !matches!(predicate.name, "query" | "evidence") {
            return Ok(());
        }
        let (mut has_queries, mut names_atom) = (predicates.first_clause(Predicate::new("query", 1)).is_some(), false);
        for statement in *statements {
            has_queries |= matches!(statement.kind, StatementKind::Query(_));
            statement.visit(&mut |_, term| {
                let parts = term.as_atom(sources).into_iter().flat_map(Atom::pool).filter(|part| part.0 == predicate);
                let mut firsts = parts.filter_map(|(_, arguments)| arguments.first()?.as_atom(sources));
                names_atom |= firsts.any(|first| predicates.first_clause(first.predicate).is_some());
            });
        }
        let help = match predicate.name {
            "query" if request.queries && (names_atom || !has_queries) => {
                "write `query(a). query(b).` for each atom, or `#query(a, b).` for both together"
            }
            "evidence" if names_atom => "write `evidence(Atom, true).` or `evidence(Atom, false).` for each atom",
            _ => return Ok(()),
        };
        Err(Error::new(format!("`{}` takes one atom, not {} arguments", predicate.name, predicate.arity))
            .at(clause)
            .help(help))
    }

    pub fn too_deep(&self, atom: Symbol) -> Error {
        self.blame(Error::limit(format!("a term nests deeper than the limit of {DEEPEST}")), atom, None)
    }

    /// Names the predicate of an atom as the cause of an error, with its size if that is the trouble.
    pub fn blame(&self, error: Error, atom: Symbol, size: Option<usize>) -> Error {
        let atom = atom.arguments().get(1).copied().filter(|_| internal_name(atom).is_some()).unwrap_or(atom);
        let Value::Function { name, negated, arguments } = atom.value() else { return error };
        let name = unescape(name);
        let predicate = Predicate { name: &name, arity: arguments.len(), negated };
        let error = match self.program.predicates.first_clause(predicate) {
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
