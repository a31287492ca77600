//! Ground clauses that bypass clingo: they need no instantiation, and nothing that clingo grounds mentions their heads.
//!
//! A Bayesian network is all such clauses, and clingo takes several times longer over each than parsing it does.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::super::Parsed;
use super::super::predicates::is_question;
use super::{GroundDisjunction, Rewriter};
use crate::base::error::Result;
use crate::base::source::{Sources, Span};
use crate::base::term::{TermId, Terms};
use crate::ground::program::{Literal, Rule};
use crate::syntax::clingo::Role;
use crate::syntax::clingo::ast::{BodyElement, Head, Statement, StatementKind, Term, TermKind};

/// Whether each statement bypasses clingo. If clingo sees a name, it must see every clause that derives it.
pub fn select(program: &Parsed) -> Vec<bool> {
    let Parsed { sources, statements, goals, .. } = *program;
    // In a process, any head may have a role. Which of two `#external`s of an atom counts depends on the order in which
    // clingo grounds them, and so on all the other rules.
    let sets_value =
        |one: &Statement| matches!(&one.kind, StatementKind::External(external) if external.value.is_some());
    if program.predicates.is_process || statements.iter().any(sets_value) {
        return vec![false; statements.len()];
    }
    let mut bypasses: Vec<bool> = statements.iter().map(|one| is_ground(program, one)).collect();
    let mut seen = FxHashSet::default();
    for (statement, _) in statements.iter().zip(&bypasses).filter(|&(_, bypasses)| !bypasses) {
        visit_names(sources, statement, &mut |name| _ = seen.insert(name));
    }
    for (_, goal) in goals.iter().filter(|(_, goal)| goal.has_variables()) {
        seen.insert(goal.atom(sources).predicate.name);
    }

    let (mut deriving, mut needed) = (FxHashMap::<&str, Vec<usize>>::default(), Vec::new());
    for (position, statement) in statements.iter().enumerate().filter(|&(position, _)| bypasses[position]) {
        statement.visit(&mut |role, term| match term.name(sources) {
            Some(name) if role == Role::Derived && seen.contains(name) => needed.push(position),
            Some(name) if role == Role::Derived => deriving.entry(name).or_default().push(position),
            _ => {}
        });
    }
    while let Some(position) = needed.pop() {
        if std::mem::take(&mut bypasses[position]) && !deriving.is_empty() {
            visit_names(sources, &statements[position], &mut |name| {
                needed.extend(deriving.remove(name).into_iter().flatten())
            });
        }
    }
    bypasses
}

/// Visits the names of the atoms that clingo may derive or read for a statement. With variables, an argument can be
/// such an atom, as in `query(p(X))`.
fn visit_names<'a>(sources: &'a Sources, statement: &'a Statement, visit: &mut impl FnMut(&'a str)) {
    statement.visit(&mut |role, term| {
        if statement.has_variables {
            term.walk(&mut |part| part.name(sources).into_iter().for_each(&mut *visit));
        } else if role != Role::Operand {
            visit(term.atom(sources).predicate.name);
        }
    });
}

/// Whether a statement is a rule, a disjunction, a constraint or an annotated disjunction of atoms that are values.
fn is_ground(program: &Parsed, statement: &Statement) -> bool {
    let StatementKind::Rule { head, body } = &statement.kind else { return false };
    let is_head = |atom: &Term| is_value(program, atom) && !is_question(atom.atom(program.sources).predicate);
    let has_ground_head = match head {
        Head::Atom(atom) => is_head(atom),
        Head::Disjunction(literals) => {
            literals.iter().all(|one| matches!(one.as_atom(), Some((atom, 0)) if is_head(atom)))
        }
        Head::Annotated { alternatives, .. } => alternatives.iter().all(|(_, atom)| is_head(atom)),
        Head::Aggregate(_) | Head::Statistical(_) => false,
    };
    has_ground_head && body.iter().all(|one| matches!(one.as_atom(), Some((atom, 0 | 1)) if is_value(program, atom)))
}

/// Whether a term stands for itself, with nothing to compute, substitute or unescape.
fn is_value(program: &Parsed, term: &Term) -> bool {
    match &term.kind {
        TermKind::Integer(_) => true,
        TermKind::String => !program.sources.text(term.span).contains('\\'),
        TermKind::Constant => !program.constants.defines(program.sources.text(term.span)),
        TermKind::Function { arguments, .. } => arguments.iter().all(|argument| is_value(program, argument)),
        _ => false,
    }
}

fn intern(sources: &Sources, terms: &mut Terms, value: &Term) -> TermId {
    match (&value.kind, value.name(sources)) {
        (&TermKind::Integer(integer), _) => terms.integer(integer.into()),
        (_, Some(name)) => {
            let arguments: SmallVec<[TermId; 4]> = value.children().map(|one| intern(sources, terms, one)).collect();
            terms.compound(name, &arguments)
        }
        _ => terms.string(sources.text(value.span).trim_matches('"')),
    }
}

impl<'a> Rewriter<'a> {
    /// Adds a clause that [`select`] chose to the ground program.
    pub(super) fn bypass(&mut self, head: &'a Head, body: &'a [BodyElement], span: Span) -> Result<()> {
        let (sources, program) = (self.sources, &mut self.tables.program);
        let mut heads = SmallVec::new();
        head.visit(&mut |role, atom| {
            heads.extend((role == Role::Derived).then(|| intern(sources, &mut program.terms, atom)))
        });
        let literal = |(atom, nots)| {
            let name = intern(sources, &mut program.terms, atom);
            Literal::new(program.atom(name), nots == 0)
        };
        let literals = body.iter().filter_map(BodyElement::as_atom).map(literal).collect();
        if let Head::Annotated { alternatives, exhaustive } = head {
            let disjunction = self.add_disjunction(alternatives, *exhaustive, body, span)?;
            self.tables.instances.push(GroundDisjunction { disjunction, heads, body: literals });
        } else {
            let rule = Rule::new(heads.into_iter().map(|head| program.atom(head)), literals, Some(span));
            program.rules.push(rule);
        }
        Ok(())
    }
}
