//! PASTA's statistical statements. This one says that at least 60% of the instances of `a(X)` have `c(X)`:
//!
//! ```text
//! (c(X) | a(X))[0.6,1].    becomes    { c(X) } :- a(X).
//!                                     :- #sum{ 5,X : c(X), a(X); -3,X : a(X) } < 0.
//! ```

use num_traits::{One, ToPrimitive, Zero};

use super::super::text::Text;
use super::{Rewriter, global_variables};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::ground::program::Label;
use crate::syntax::clingo::ast::{self, BodyElement, Term};

/// The bounds become weights, which clingo sums in 32 bits.
const LARGEST_DENOMINATOR: i64 = 100_000;

impl Rewriter<'_> {
    pub(super) fn statistical(
        &mut self,
        conclusion: &Term,
        bounds: &ast::Label,
        premise: &[BodyElement],
        span: Span,
    ) -> Result<()> {
        let bounds = self.label(bounds)?;
        let Label { low, high } = self.tables.program.labels[bounds].clone();
        let mark = self.mark(span, None);
        self.text.write("{").term(conclusion).write("}");
        self.body(mark, premise).write(". ");

        let variables = global_variables(self.sources, [conclusion], premise);
        let limits = [(&low, '<', low.is_zero()), (&high, '>', high.is_one())];
        for (bound, beyond, _) in limits.into_iter().filter(|&(.., trivial)| !trivial) {
            let whole = bound.denom().to_i64().filter(|&whole| whole <= LARGEST_DENOMINATOR).ok_or_else(|| {
                Error::limit("the bounds of a statistical statement have at most 5 decimal places").at(span)
            })?;
            let elements = [(whole.to_string(), Some(conclusion)), (format!("-{}", bound.numer()), None)];
            self.body(mark, &[]).write("; #sum{").join(elements, ";", |text, (weight, condition)| {
                text.write(&weight).join(&variables, "", |text, variable| text.write(",").term(variable)).write(" : ");
                text.join(condition, "", |text, atom| text.term(atom).write(",")).join(premise, ",", Text::body_element)
            });
            self.text.format(format_args!("}} {beyond} 0. "));
        }
        Ok(())
    }
}
