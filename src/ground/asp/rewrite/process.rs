//! The declarations of a decision process.
//!
//! ```text
//! state_fluent(on(X)) :- lamp(X).    becomes    declare(3, state_fluent(on(X))) :- lamp(X).
//!                                               #external on(A,0) : declare(_, state_fluent(on(A))).
//! ```

use super::super::predicates::{Declared, is_question, reserved};
use super::{Rewriter, general};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::ground::declare::Reserved;
use crate::syntax::clingo::ast::{Atom, BodyElement, Head, Predicate, Term};
use crate::syntax::clingo::{INTERNAL, Role};

/// Whether its atoms are derived in a step, by rules like any others.
fn is_derived(reserved: Reserved) -> bool {
    matches!(reserved, Reserved::Initially | Reserved::TerminalState | Reserved::Violation)
}

impl<'a> Rewriter<'a> {
    pub(super) fn is_declaration(&self, predicate: Predicate) -> bool {
        self.predicates.is_process && reserved(predicate).is_some_and(|reserved| !is_derived(reserved))
    }

    pub(super) fn declaration(&mut self, head: Atom<'a>, body: &'a [BodyElement], span: Span) -> Result<()> {
        let mark = self.mark(span, None);
        for (predicate, arguments) in head.pool() {
            let Predicate { name, arity, .. } = predicate;
            let Some(reserved) = reserved(predicate) else {
                return Reserved::wrong_arity(name, arity, span).map_or(Ok(()), Err);
            };
            self.declare(reserved, name, arguments, body, mark)?;
            let atom = general(name, arity, &[]);
            if self.predicates.read.contains(name) {
                self.write_once(format!("{atom} :- {INTERNAL}declare(M,{atom})."));
            }
            if matches!(reserved, Reserved::Forbidden | Reserved::Obliged) {
                self.write_once(format!("#external violation(A0) : {INTERNAL}declare(M,{atom})."));
                self.declare_derived("violation", &arguments[..1], mark);
            }
        }
        Ok(())
    }

    fn declare(
        &mut self,
        reserved: Reserved,
        name: &str,
        arguments: &'a [Term],
        body: &'a [BodyElement],
        mark: usize,
    ) -> Result<()> {
        let (first, covers_norms) = (&arguments[0], matches!(reserved, Reserved::Sanction | Reserved::Priority));
        let mut operand = self.operand(first, body, &mut 0)?;
        operand.binder.take_if(|_| !covers_norms && reserved != Reserved::Utility);
        self.text.format(format_args!("{INTERNAL}declare({mark},{name}("));
        // In `sanction(_, 3).` the name is a variable, which no atom wraps.
        let any_norm = covers_norms && body.is_empty() && first.is_variable();
        if any_norm {
            self.text.write("N");
        } else {
            self.write_operand(&operand);
        }
        if let Some(second) = arguments.get(1) {
            self.text.write(",");
            match reserved {
                Reserved::Utility | Reserved::Sanction | Reserved::Priority => self.amount(name, second)?,
                _ => _ = self.text.term(second),
            }
        }
        self.text.write("))");
        if !body.is_empty() || operand.binder.is_some() || any_norm {
            self.body(mark, body);
        }
        if covers_norms && body.is_empty() && first.has_variables() {
            self.tables.wildcards.push((mark, first.span));
        }
        match &operand.binder {
            _ if any_norm => _ = self.text.format(format_args!("; {INTERNAL}norm(N)")),
            Some(pattern) if covers_norms => {
                pattern.write_atom(self.text.format(format_args!("; {INTERNAL}norm(")));
                pattern.write_equations(self.text.write(")"));
            }
            _ => self.write_binder(&operand),
        }
        self.text.write(". ");
        if covers_norms {
            self.write_once(format!("{INTERNAL}norm(N) :- {INTERNAL}declare(M,violation(N))."));
        }
        Ok(())
    }

    /// Declares or refuses the reserved predicates in the head of a clause that is not a declaration or a question.
    pub(super) fn reserved_heads(&mut self, head: &'a Head, span: Span) -> Result<()> {
        let is_alone = matches!(head, Head::Atom(_));
        if is_alone && !self.predicates.is_process {
            return Ok(());
        }
        let mut atoms = Vec::new();
        head.visit(&mut |role, term| atoms.extend((role == Role::Derived).then(|| term.atom(self.sources))));
        for (predicate, arguments) in atoms.into_iter().flat_map(Atom::pool) {
            let Predicate { name, arity, negated } = predicate;
            let is_read = || self.predicates.read.contains(name);
            match reserved(predicate).filter(|_| self.predicates.is_process) {
                Some(reserved) if is_derived(reserved) => {
                    let mark = self.mark(span, None);
                    self.declare_derived(name, arguments, mark);
                }
                Some(reserved) if reserved.is_static() => return Err(reserved.not_static(name, span)),
                Some(_) => return Err(not_alone(predicate, span)),
                None if is_question(predicate) && !is_read() => return Err(not_alone(predicate, span)),
                None if is_alone && !negated && !is_read() => {
                    Reserved::wrong_arity(name, arity, span).map_or(Ok(()), Err)?
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Declares the instances of a derived atom. A ground one is declared even if no rule can derive it.
    fn declare_derived(&mut self, name: &str, arguments: &[Term], mark: usize) {
        if !arguments.iter().any(Term::has_variables) {
            self.text.format(format_args!("{INTERNAL}declare({mark},{name}(")).terms(arguments).write(")). ");
        } else if self.written.insert(name.to_owned()) {
            self.text.format(format_args!("{INTERNAL}declare({mark},{name}(A)) :- {name}(A). "));
        }
    }

    /// Tells clingo that current values and actions may hold.
    pub(super) fn open_declared(&mut self) {
        for Declared { is_fluent, name, arity } in &self.predicates.declared {
            let (declared, open) =
                (general(name, *arity, &[]), general(name, *arity, if *is_fluent { &["0"] } else { &[] }));
            let forms = match is_fluent {
                // Each condition looks at all declarations. An atom that is never declared stays false without one.
                _ if *arity == 0 => {
                    self.text.format(format_args!(" #external {open}. "));
                    continue;
                }
                true => [("state_fluent", ""), ("state_fluent", ",K")],
                false => [("action", ""), ("action_fluent", "")],
            };
            for (form, key) in forms {
                self.text.format(format_args!(" #external {open} : {INTERNAL}declare(M,{form}({declared}{key})). "));
            }
        }
    }
}

fn not_alone(predicate: Predicate, span: Span) -> Error {
    Error::new(format!("`{predicate}` must be the whole head of its clause, without a label"))
        .at(span)
        .help("derive an atom of your own by this clause, and read it in the body of another")
}
