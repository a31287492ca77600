//! Annotated disjunctions, of which a probabilistic fact is the simplest.
//!
//! ```text
//! 0.3::a(X); 0.5::b :- c(X,Y).    becomes    draw0(4, a(X), 0, (X,Y)) :- c(X,Y).
//!                                            #external a(A) : draw0(_, a(A), _, _).
//!                                            #external b : draw0(_, _, 0, _).
//! ```
//!
//! So each ground instance is one `draw` atom, and clingo knows that the heads may hold but are not facts.

use itertools::Itertools;
use smallvec::SmallVec;

use super::super::arithmetic::Domain;
use super::pattern::Pattern;
use super::{Rewriter, general, global_variables};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::{Rational, TermId};
use crate::ground::program::{Label, LabelId, Literal};
use crate::syntax::clingo::INTERNAL;
use crate::syntax::clingo::ast::{self, BodyElement, Term};

/// The `#external` rules of a signature take space quadratic in its heads, so a wider clause gets its own.
const WIDEST_SIGNATURE: usize = 32;

pub struct AnnotatedDisjunction {
    /// The position of its heads' predicates in [`Tables::signatures`](super::Tables::signatures).
    pub signature: usize,
    pub labels: SmallVec<[LabelId; 4]>,
    pub exhaustive: bool,
    pub origin: Span,
}

/// An instance of the annotated disjunction at this position, with what is uncertain in its body.
pub struct GroundDisjunction {
    pub disjunction: usize,
    pub heads: SmallVec<[TermId; 4]>,
    pub body: SmallVec<[Literal; 4]>,
}

impl<'a> Rewriter<'a> {
    /// Enters a clause in the tables, and gives its position there.
    pub(super) fn add_disjunction(
        &mut self,
        alternatives: &'a [(ast::Label, Term)],
        exhaustive: bool,
        body: &[BodyElement],
        origin: Span,
    ) -> Result<usize> {
        let labels: SmallVec<_> = alternatives.iter().map(|(label, _)| self.label(label)).try_collect()?;
        // A clause is checked even if it has no instance.
        if !body.is_empty() {
            self.tables.labels.fit(&mut self.tables.program, labels.clone(), exhaustive, origin)?;
        }
        let predicates = alternatives.iter().map(|(_, atom)| atom.atom(self.sources).predicate).collect();
        let (signature, _) = self.tables.signatures.insert_full(predicates);
        self.tables.disjunctions.push(AnnotatedDisjunction { signature, labels, exhaustive, origin });
        Ok(self.tables.disjunctions.len() - 1)
    }

    pub(super) fn label(&mut self, label: &ast::Label) -> Result<LabelId> {
        let written = self.sources.text(label.span);
        if let Some(&id) = self.label_ids.get(written) {
            return Ok(id);
        }
        let low = self.probability(&label.low)?;
        let high = label.high.as_ref().map_or_else(|| Ok(low.clone()), |high| self.probability(high))?;
        let id = self.tables.labels.label(&mut self.tables.program, Label { low, high }, label.span)?;
        self.label_ids.insert(written, id);
        Ok(id)
    }

    fn probability(&self, term: &Term) -> Result<Rational> {
        self.program.constants.evaluate(term, Domain::Rationals).or_else(|_| {
            self.program.constants.refuse_rounded(term)?;
            let error = Error::new("expected a probability, as in `0.3`, `1/3` or `[0.1,0.3]`").at(term.span);
            Err(if term.has_variables() {
                error.note("only in Prolog style can a body compute a label")
            } else {
                error
            })
        })
    }

    /// Writes the rule for `draw`.
    pub(super) fn draw(
        &mut self,
        disjunction: usize,
        alternatives: &'a [(ast::Label, Term)],
        body: &'a [BodyElement],
    ) -> Result<()> {
        let AnnotatedDisjunction { signature, origin, .. } = self.tables.disjunctions[disjunction];
        let (heads, mut fresh) = (alternatives.iter().map(|(_, atom)| atom), 0);
        let pattern = |element: &BodyElement| {
            let Some((atom, nots)) = element.as_atom() else { return Ok(None) };
            Ok(Some((nots, Pattern::new(atom.atom(self.sources), nots == 0, &mut fresh)?)))
        };
        let patterns = body.iter().map(pattern).collect::<Result<Vec<_>>>()?;

        // A ground rule gets its own `#external`. clingo then orders such rules one by one, and not as one recursion.
        let is_ground = heads.clone().all(Term::is_single)
            && body.iter().all(|element| element.as_atom().is_some_and(|(atom, _)| atom.is_single()));
        if is_ground && !body.is_empty() || heads.len() > WIDEST_SIGNATURE {
            for head in heads.clone() {
                self.text.write("#external ").term(head).write(" : ").body(body).write(". ");
            }
            self.text.format(format_args!("{INTERNAL}draw({disjunction},"));
        } else {
            self.open_signature(signature);
            self.text.format(format_args!("{INTERNAL}draw{signature}({disjunction},"));
        }
        for (head, predicate) in heads.clone().zip(&self.tables.signatures[signature]) {
            // As a term, a head without arguments could be taken for a `#const`. The signature tells it anyway.
            if predicate.arity == 0 { self.text.write("0") } else { self.text.term(head) }.write(",");
        }
        self.text.write("(");
        for variable in global_variables(self.sources, heads, body) {
            self.text.term(variable).write(",");
        }
        (0..fresh).for_each(|variable| _ = self.text.format(format_args!("{INTERNAL}V{variable},")));
        self.text.write("0))");
        if !body.is_empty() {
            self.marked_body(origin, None, &[]);
        }
        for (element, pattern) in body.iter().zip(patterns) {
            self.text.write(";");
            match pattern {
                Some((nots, pattern)) => pattern.write_literals(self.text.nots(nots)),
                None => _ = self.text.body_element(element),
            }
        }
        self.text.write(". ");
        Ok(())
    }

    /// Clauses whose heads have the same predicates share a `draw` predicate, and the `#external` rules of those heads.
    /// Sharing one among all clauses would tie their predicates into a single recursion.
    fn open_signature(&mut self, signature: usize) {
        if !self.open_signatures.insert(signature) {
            return;
        }
        let predicates = &self.tables.signatures[signature];
        for (position, predicate) in predicates.iter().enumerate() {
            let atom = general(&predicate.signed(), predicate.arity, &[]);
            let others = |range: std::ops::Range<usize>| range.map(|other| format!("H{other},")).join("");
            let (before, after) = (others(0..position), others(position + 1..predicates.len()));
            let term = if predicate.arity == 0 { "0" } else { &atom };
            self.text.format(format_args!("#external {atom} : {INTERNAL}draw{signature}(C,{before}{term},{after}K). "));
        }
    }
}
