//! The errors and warnings of grounding, each at its place in the user's text.

use itertools::Itertools;

use super::compile::{Callee, Operation};
use super::{DelayedGoal, Frame, Position, Resolver};
use crate::base::error::{Error, ErrorKind, Result, nearest};
use crate::base::source::Span;
use crate::base::term::{TermId, Terms};
use crate::ground::declare::time_help;
use crate::ground::prolog::builtins::{self, Builtin, Test};
use crate::ground::prolog::clauses::database::{HIDDEN, Scope};
use crate::syntax::prolog::TermPositions;

/// A term of a clause or of an option.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub clause: Span,
    pub goal: TermId,
}

/// Why a clause floundered: a goal needs a variable that nothing bound.
pub struct Floundering {
    pub site: Site,
    pub variable: Option<TermId>,
    pub need: Need,
}

/// What needed its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Negation { of_fluent: bool },
    Goal,
    Choice,
    Disjunction,
    Library,
}

/// The predicate indicator of an atom: `name/arity`.
pub fn indicator(terms: &Terms, atom: TermId) -> String {
    match terms.functor(atom) {
        Some((functor, arguments)) => format!("{}/{}", terms.show(functor), arguments.len()),
        None => terms.brief(atom),
    }
}

impl Resolver<'_> {
    pub fn place(&mut self, site: Site) -> Span {
        TermPositions::of(self.sources, site.clause, &mut self.program.terms).place(site.goal)
    }

    /// Gives an error the place of the goal that raised it. A limit also names the predicate.
    pub fn locate(&mut self, error: Error, position: Position) -> Error {
        let site = self.site(position);
        let error = error.at(self.place(site));
        if error.kind() != ErrorKind::Limit {
            return error;
        }
        let call = self.tables.tables[position.table].call;
        let atom = if self.database.predicates[call.predicate].name.is_some() { call.goal } else { site.goal };
        let (name, call) = (indicator(&self.program.terms, atom), self.program.terms.brief(atom));
        error.note(format!("this happened while grounding `{name}`, in the call `{call}`"))
    }

    pub fn warn_of_output(&mut self, site: Site) {
        if !std::mem::replace(&mut self.has_warned_of_output, true) {
            let warning = Error::warning("goals that write text succeed, but print nothing").at(self.place(site));
            self.budget.warn(warning.within(self.sources));
        }
    }

    /// Warns, when a goal stops waiting, of a negation that ProbLog would have run while its variables were free.
    pub fn warn_of_goal_order(&mut self, frame: &Frame, delayed: DelayedGoal) {
        let cause = delayed.cause.and_then(|table| self.tables.tables[table].floundered.as_deref());
        let site = match (cause, &self.compiled.instructions[delayed.instruction].operation) {
            (Some(&Floundering { site, need: Need::Negation { .. }, .. }), _) => site,
            (None, &Operation::Not { callee, .. }) if self.database.clause_of(frame.head).scope == Scope::User => {
                // With no clause to match, the negation holds whenever it runs.
                let mut candidates = |predicate| self.database.candidates(&self.program.terms, predicate, delayed.goal);
                match callee {
                    Callee::Undefined => return,
                    Callee::Predicate(predicate) if candidates(predicate).is_empty() => return,
                    _ => self.site(frame.position(Some(delayed.instruction))),
                }
            }
            _ => return,
        };
        // ProbLog refuses arithmetic on a free variable, so it gives no other answer there.
        let builtin = self.program.terms.parts(site.goal).and_then(|(name, all)| Builtin::of(name, all.len()));
        let is_arithmetic = matches!(builtin, Some(Builtin::Test(Test::Is | Test::Values(_))));
        if !is_arithmetic && !self.enumerating.contains(&site) && self.reordered.insert(site) {
            let warning = Error::warning("this negation waits for a later goal to bind its variables")
                .at(self.place(site))
                .note("ProbLog runs it at once and reads a free variable as \"any\", which can give another answer")
                .help("put the goal that binds them first, or write `_` for \"any\"");
            self.budget.warn(warning.within(self.sources));
        }
    }

    /// Fails on a goal that nothing defines, unless the program lets such goals be false.
    pub fn undefined(&mut self, goal: TermId) -> Result<()> {
        let terms = &self.program.terms;
        let Some((name, arguments)) = terms.parts(goal) else {
            return Err(Error::new(format!("`{}` cannot be a goal", terms.brief(goal))));
        };
        if let Some(error) = builtins::unsupported(name, arguments.len()) {
            return Err(error);
        }
        if self.database.undefined_is_false {
            self.has_met_undefined = true;
            return Ok(());
        }
        let error = Error::new(format!("no clause defines `{}`", indicator(terms, goal)));
        Err(error.help(self.suggestion(goal).unwrap_or_else(|| {
            format!("if it is meant to be false, say so: `:- dynamic {}.`", indicator(&self.program.terms, goal))
        })))
    }

    fn suggestion(&mut self, goal: TermId) -> Option<String> {
        let terms = &mut self.program.terms;
        let (functor, arity) = terms.functor(goal).map(|(functor, arguments)| (functor, arguments.len()))?;
        let has_domain = |arity| {
            self.database
                .find(functor, arity, Scope::User)
                .is_some_and(|id| self.database.predicates[id].domain.is_some())
        };
        let actions =
            if self.program.process.is_declared() { Vec::new() } else { self.database.heads_of(terms, "action", 1) };
        let mut actions =
            actions.iter().filter_map(|&head| terms.functor(terms.arguments(self.database.heads[head].atom)[0]));
        if actions.any(|(action, arguments)| (action, arguments.len()) == (functor, arity)) {
            return Some(
                "`action/1` declares it only for a question about a step: name the action with --action".into(),
            );
        }
        let name = terms.show(functor);
        let mut instances = self.program.process.instances();
        if has_domain(arity + 1)
            && instances.any(|one| terms.functor(one.name).is_some_and(|(other, _)| other == functor))
        {
            return Some(time_help(&name, arity));
        }
        if arity > 0 && has_domain(arity - 1) {
            return Some(format!("`{name}` is declared with one argument less; an action takes no time argument"));
        }
        let known = self.database.names().map(|(name, arity)| (terms.show(name), arity));
        let known = known.chain(builtins::names().map(|(name, arity)| (name.to_owned(), arity)));
        let known: Vec<_> =
            known.filter(|(name, _)| !name.trim_start_matches('\'').starts_with(HIDDEN)).sorted().dedup().collect();
        let near =
            nearest(&name, known.iter().map(|(name, _)| name).filter(|near| near.starts_with(char::is_alphabetic)))?;
        let mut forms = known.iter().filter(|(name, _)| name == near).map(|(name, arity)| format!("`{name}/{arity}`"));
        Some(format!("did you mean {}?", forms.join(" or ")))
    }

    /// The error for a variable that stayed unbound when `asked` was called.
    pub fn floundering_error(&mut self, floundering: &Floundering, asked: Site) -> Error {
        let positions = TermPositions::of(self.sources, floundering.site.clause, &mut self.program.terms);
        let goal = positions.place(floundering.site.goal);
        let variable = floundering.variable.filter(|_| floundering.need != Need::Library);
        let variable =
            variable.and_then(|one| positions.within(goal, one).or(positions.within(floundering.site.clause, one)));
        let name = variable.map_or("a variable".to_owned(), |span| format!("`{}`", self.sources.text(span)));
        let (what, help) = match floundering.need {
            Need::Negation { .. } => (
                "this negation",
                "bind it by a positive goal; a variable that occurs in one negation only means \"any\"",
            ),
            Need::Goal | Need::Library => ("this goal", "bind it by another goal of the clause, or in the call"),
            Need::Choice => (
                "this probabilistic clause",
                "each ground instance is a choice of its own, so a goal must list the values",
            ),
            Need::Disjunction => ("this disjunction", "bind it by a goal in the body"),
        };
        let error =
            Error::new(format!("{what} needs a value for {name}, and nothing gives it one")).at(goal).help(help);
        if asked.clause == floundering.site.clause { error } else { error.label(self.place(asked), "asked here") }
    }

    /// The error for an answer that has variables where a ground atom is needed.
    pub fn not_ground(&mut self, answer: TermId, site: Site) -> Error {
        Error::new(format!("the answer `{}` is not ground", self.program.terms.brief(answer)))
            .at(self.place(site))
            .help("some clause leaves a variable of its head free: bind it by a goal in that clause's body")
    }
}
