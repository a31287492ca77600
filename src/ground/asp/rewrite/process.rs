//! The declarations of a decision process.
//!
//! ```text
//! state_fluent(on(X)) :- lamp(X).    becomes    declare(3, state_fluent(on(X))) :- lamp(X).
//!                                               #external on(A,0) : declare(_, state_fluent(on(A))).
//! ```

use super::super::atom::{self, Atom, Predicate};
use super::super::survey::Declared;
use super::super::text::OURS;
use super::super::token::{self, Kind, Token};
use super::chance::ratio;
use super::{Rewriter, general, is_question};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::ground::declare::Reserved;

/// Whether its atoms are derived in a step, by rules like any others.
fn is_derived(reserved: Reserved) -> bool {
    matches!(reserved, Reserved::Initially | Reserved::TerminalState | Reserved::Violation)
}

impl<'a> Rewriter<'a> {
    pub(super) fn is_declaration(&self, predicate: Predicate) -> bool {
        self.survey.is_process && predicate.reserved().is_some_and(|reserved| !is_derived(reserved))
    }

    pub(super) fn declaration(&mut self, head: Atom<'a>, body: &'a [Token], span: Span) -> Result<()> {
        let mark = self.mark(span, None);
        for (predicate, arguments) in head.pool() {
            let Predicate { name, arity, .. } = predicate;
            let Some(reserved) = predicate.reserved() else {
                return Reserved::misfit(name, arity, span).map_or(Ok(()), Err);
            };
            let (first, second) = token::cut(arguments, Kind::Comma).map_or((arguments, None), |(a, b)| (a, Some(b)));
            self.declare(reserved, name, (first, second), body, mark)?;
            let atom = general(name, arity, &[]);
            if self.survey.read.contains(name) {
                self.once(format!("{atom} :- {OURS}declare(M,{atom})."), span);
            }
            if matches!(reserved, Reserved::Forbidden | Reserved::Obliged) {
                self.once(format!("#external violation(A0) : {OURS}declare(M,{atom})."), span);
                self.mention("violation", first, mark)?;
            }
        }
        Ok(())
    }

    fn declare(
        &mut self,
        reserved: Reserved,
        name: &str,
        (first, second): (&'a [Token], Option<&'a [Token]>),
        body: &'a [Token],
        mark: usize,
    ) -> Result<()> {
        let span = self.key.marks[mark].0;
        let covers_norms = matches!(reserved, Reserved::Sanction | Reserved::Priority);
        let mut operand = self.operand(first, body, &mut 0)?;
        operand.binder.take_if(|_| !covers_norms && reserved != Reserved::Utility);
        self.text.stand_for(span).format(format_args!("{OURS}declare({mark},{name}("));
        // In `sanction(_, 3).` the name is a variable, which no atom wraps.
        let any_norm = covers_norms && body.is_empty() && first.len() == 1 && atom::has_variables(first);
        if any_norm {
            self.text.write("N");
        } else {
            self.write_operand(&operand)?;
        }
        if let Some(second) = second {
            self.text.write(",");
            match reserved {
                Reserved::Utility | Reserved::Sanction => self.amount(name, second)?,
                _ => _ = self.text.copy(second)?,
            }
        }
        self.text.stand_for(span).write("))");
        if !body.is_empty() || operand.binder.is_some() || any_norm {
            self.body(mark, body)?;
        }
        if covers_norms && body.is_empty() && atom::has_variables(first) {
            self.key.wildcards.push((mark, token::extent(first)));
        }
        match operand.binder {
            _ if any_norm => _ = self.text.format(format_args!("; {OURS}norm(N)")),
            Some(pattern) if covers_norms => {
                pattern.write_atom(self.text.format(format_args!("; {OURS}norm(")))?;
                pattern.write_equations(self.text.write(")"))?;
            }
            Some(pattern) => pattern.write_literals(self.text.write(";"))?,
            None => {}
        }
        self.stop(span);
        if covers_norms {
            self.once(format!("{OURS}norm(N) :- {OURS}declare(M,violation(N))."), span);
        }
        Ok(())
    }

    /// A decimal or a fraction is kept here, and clingo gets its position.
    fn amount(&mut self, name: &str, tokens: &[Token]) -> Result<()> {
        let is_whole = !token::has(tokens, Kind::Decimal) && !token::has(tokens, Kind::Sign(b'/'));
        let Some(amount) = ratio(self.sources, tokens).filter(|_| !is_whole) else {
            return self.text.copy(tokens).map(drop);
        };
        if self.survey.read.contains(name) {
            let error = Error::new(format!("a rule reads `{name}`, so its amounts must be integers"));
            return Err(error.at(token::extent(tokens)).note("clingo computes with integers only"));
        }
        self.text.format(format_args!("{OURS}amount({})", self.key.amounts.len()));
        self.key.amounts.push(amount);
        Ok(())
    }

    /// Looks at the heads of a clause that is not a declaration or a question. `plain` says that it has just one atom.
    pub(super) fn special_heads(&mut self, head: &'a [Token], plain: bool, span: Span) -> Result<()> {
        if plain && !self.survey.is_process {
            return Ok(());
        }
        let mut atoms = Vec::new();
        atom::derived(self.sources, head, &mut atoms);
        for (predicate, arguments) in atoms.iter().flat_map(Atom::pool) {
            let Predicate { name, arity, negated } = predicate;
            match predicate.reserved().filter(|_| self.survey.is_process) {
                Some(reserved) if is_derived(reserved) => {
                    let mark = self.mark(span, None);
                    self.mention(name, arguments, mark)?;
                }
                Some(reserved) if reserved.is_static() => return Err(reserved.not_static(name, span)),
                Some(_) => return Err(not_alone(predicate, span)),
                None if is_question(predicate) && !self.survey.read.contains(name) => {
                    return Err(not_alone(predicate, span));
                }
                None if plain && !negated && !self.survey.read.contains(name) => {
                    Reserved::misfit(name, arity, span).map_or(Ok(()), Err)?;
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Declares the instances of a derived atom. A ground one is declared even if no rule can derive it.
    fn mention(&mut self, name: &str, arguments: &[Token], mark: usize) -> Result<()> {
        let span = self.key.marks[mark].0;
        if !atom::has_variables(arguments) {
            self.text
                .stand_for(span)
                .format(format_args!("{OURS}declare({mark},{name}("))
                .copy(arguments)?
                .write(")). ");
        } else if self.written.insert(name.to_owned()) {
            self.text.stand_for(span).format(format_args!("{OURS}declare({mark},{name}(A)) :- {name}(A). "));
        }
        Ok(())
    }

    /// Tells clingo that current values and actions may hold.
    pub(super) fn open_declared(&mut self) {
        for Declared { is_fluent, name, arity } in &self.survey.declared {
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
                self.text.format(format_args!(" #external {open} : {OURS}declare(M,{form}({declared}{key})). "));
            }
        }
    }
}

fn not_alone(predicate: Predicate, span: Span) -> Error {
    Error::new(format!("`{predicate}` must be the whole head of its clause, without a label"))
        .at(span)
        .help("derive an atom of your own by this clause, and read it in the body of another")
}
