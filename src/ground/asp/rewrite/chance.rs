//! Probabilistic clauses, and PASTA's statistical statements.
//!
//! ```text
//! 0.3::a(X); 0.5::b :- c(X,Y).    becomes    draw0(4, a(X), 0, (X,Y)) :- c(X,Y).
//!                                            #external a(A) : draw0(_, a(A), _, _).
//!                                            #external b : draw0(_, _, 0, _).
//! ```
//!
//! So each ground instance is one `draw` atom, and clingo knows that the heads may hold but are not facts.

use itertools::Itertools;
use num_traits::{CheckedDiv, One, ToPrimitive, Zero};
use smallvec::SmallVec;

use super::super::atom::{self, Atom, Predicate};
use super::super::statement::missing_stop;
use super::super::text::OURS;
use super::super::token::{self, Kind, Token};
use super::direct::Direct;
use super::pattern::{self, Pattern};
use super::{Rewriter, general};
use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};
use crate::base::term::{Number, Rational, TermId};
use crate::ground::program::{Label, LabelId, Literal};

/// The bounds of a statistical statement become weights, which clingo sums in 32 bits.
const LARGEST_DENOMINATOR: i64 = 100_000;

/// The rules that open a shape take space quadratic in its heads, so a wider clause opens its own.
const WIDEST_SHAPE: usize = 32;

pub struct Chance {
    pub shape: usize,
    pub labels: SmallVec<[LabelId; 4]>,
    pub exhaustive: bool,
    pub origin: Span,
}

/// A ground instance of the chance at this position, with what is uncertain in its body.
pub struct Instance {
    pub chance: usize,
    pub heads: SmallVec<[TermId; 4]>,
    pub body: SmallVec<[Literal; 4]>,
}

/// The parts of a head between its semicolons, and whether `exactly_one` encloses them.
pub fn alternatives<'t>(sources: &'t Sources, head: &'t [Token]) -> (impl Iterator<Item = &'t [Token]>, bool) {
    let is_exactly_one = |atom: &Atom| atom.predicate.name == "exactly_one" && token::has(head, Kind::Labels);
    let exactly_one = Atom::read(sources, head).filter(is_exactly_one);
    (token::split(exactly_one.map_or(head, |atom| atom.arguments), Kind::Semicolon), exactly_one.is_some())
}

impl<'a> Rewriter<'a> {
    pub(super) fn probabilistic(&mut self, tokens: &'a [Token], direct: Option<Direct<'a>>, span: Span) -> Result<()> {
        let (head, body) = atom::head_and_body(tokens);
        if let Some(at) = body.iter().position(|token| token.kind == Kind::Labels) {
            return Err(self.stray(&tokens[..tokens.len() - body.len() + at + 1], "a label can stand only in a head"));
        }
        let (alternatives, exhaustive) = alternatives(self.sources, head);
        let (mut labels, mut heads) = (SmallVec::new(), SmallVec::<[Atom; 4]>::new());
        for alternative in alternatives {
            let (label, atom) = self.alternative(alternative, span)?;
            labels.push(label);
            heads.push(atom);
        }
        self.special_heads(head, false, span)?;
        // A clause is checked even if it has no instance.
        if !body.is_empty() {
            self.key.labels.fit(&mut self.key.program, labels.clone(), exhaustive, span)?;
        }
        let shape = self.key.shapes.insert_full(heads.iter().map(|head| head.predicate).collect()).0;
        self.key.chances.push(Chance { shape, labels, exhaustive, origin: span });
        match direct {
            Some(direct) => self.direct(direct, true, span),
            None => self.draw(shape, &heads, body, span)?,
        }
        Ok(())
    }

    fn alternative(&mut self, tokens: &'a [Token], clause: Span) -> Result<(LabelId, Atom<'a>)> {
        let Some((label, rest)) = token::cut(tokens, Kind::Labels) else {
            let at = if tokens.is_empty() { clause } else { token::extent(tokens) };
            let error = Error::new("expected a head of the form `0.3::atom`").at(at);
            return Err(error.note("each head of a probabilistic clause has a label, and none stands in braces"));
        };
        if label.is_empty() {
            return Err(Error::new("expected a probability before `::`").at(tokens[0].span));
        }
        let atom = Atom::read(self.sources, rest).filter(|atom| atom.is_uniform() && !token::has(rest, Kind::Labels));
        let atom = atom.ok_or_else(|| self.stray(tokens, "expected one atom after `::`"))?;
        let (span, written) = (token::extent(label), self.sources.text(token::extent(label)));
        if let Some(&id) = self.label_ids.get(written) {
            return Ok((id, atom));
        }
        let value = self.interval(label).ok_or_else(|| {
            let error = self.stray(label, "expected a probability, as in `0.3`, `1/3` or `[0.1,0.3]`");
            if token::has(label, Kind::Variable) {
                error.note("only in Prolog style can a body compute a label")
            } else {
                error
            }
        })?;
        let id = self.key.labels.label(&mut self.key.program, value, span)?;
        self.label_ids.insert(written, id);
        Ok((id, atom))
    }

    fn interval(&self, tokens: &[Token]) -> Option<Label> {
        let (low, high) = match token::inside(tokens, b'[') {
            Some(ends) => token::cut(ends, Kind::Comma)?,
            None => (tokens, tokens),
        };
        Some(Label { low: ratio(self.sources, low)?, high: ratio(self.sources, high)? })
    }

    /// The error for tokens that do not fit. Where a line ends in a term and another starts, a full stop is missing.
    fn stray(&self, tokens: &[Token], message: &str) -> Error {
        let runs_on = |&(one, next): &(&Token, &Token)| {
            matches!(one.kind, Kind::Name | Kind::Variable | Kind::Integer | Kind::Close(_))
                && matches!(next.kind, Kind::Name | Kind::Decimal | Kind::Integer | Kind::Open(b'[' | b'{'))
                && self.sources.text(Span { start: one.span.end, end: next.span.start, ..one.span }).contains('\n')
        };
        match tokens.iter().tuple_windows().find(runs_on) {
            Some((last, _)) => missing_stop(last.span),
            None => Error::new(message).at(token::extent(tokens)),
        }
    }

    fn draw(&mut self, shape: usize, heads: &[Atom<'a>], body: &'a [Token], span: Span) -> Result<()> {
        let chance = self.key.chances.len() - 1;
        let (elements, mut fresh) = (atom::elements(body), 0);
        let literal = |&element: &&'a [Token]| {
            let Some((atom, nots)) = Atom::of_literal(self.sources, element) else { return Ok(None) };
            Ok(Some((&element[..nots], Pattern::new(atom, nots == 0, &mut fresh)?)))
        };
        let literals = elements.iter().map(literal).collect::<Result<Vec<_>>>()?;

        // Ground rules open their own heads. clingo then orders them one by one, and not as a recursion over them all.
        let varies = |tokens| atom::has_variables(tokens) || atom::is_plural(tokens);
        let is_ground = !varies(body) && !heads.iter().any(|head| varies(head.tokens));
        if is_ground && !body.is_empty() && literals.iter().all(Option::is_some) || heads.len() > WIDEST_SHAPE {
            for head in heads {
                self.text.stand_for(span).write("#external").copy(head.tokens)?.write(" :").copy(body)?.write(". ");
            }
            self.text.stand_for(span).format(format_args!("{OURS}draw({chance},"));
        } else {
            if self.open_shapes.insert(shape) {
                self.open_shape(shape, heads, span);
            }
            self.text.stand_for(span).format(format_args!("{OURS}draw{shape}({chance},"));
        }
        for head in heads {
            // As a term, a head without arguments could be taken for a `#const`. Its shape tells it anyway.
            if head.predicate.arity == 0 {
                self.text.write("0,")
            } else {
                self.text.copy(head.tokens)?.write(",")
            };
        }
        self.text.write("(");
        let head_variables = heads.iter().flat_map(|head| atom::global_variables(head.tokens));
        let variables = head_variables.chain(elements.iter().flat_map(|element| atom::global_variables(element)));
        for variable in variables.unique_by(|variable| self.sources.text(variable.span)) {
            self.text.copy(&[variable])?.write(",");
        }
        pattern::write_fresh(&mut self.text, fresh);
        self.text.write("0))");
        if !body.is_empty() {
            let mark = self.mark(span, None);
            self.body(mark, &[])?;
        }
        for (element, literal) in elements.iter().zip(literals) {
            self.text.write(";");
            match literal {
                Some((nots, pattern)) => pattern.write_literals(self.text.copy(nots)?)?,
                None => _ = self.text.copy(element)?,
            }
        }
        self.stop(span);
        Ok(())
    }

    /// Clauses whose heads have the same predicates share a `draw` predicate, and the rules that open those heads.
    /// Sharing one among all clauses would tie their predicates into a single recursion.
    fn open_shape(&mut self, shape: usize, heads: &[Atom<'a>], span: Span) {
        for (position, Predicate { arity, .. }) in heads.iter().map(|head| head.predicate).enumerate() {
            let atom = general(&heads[position].predicate.signed(), arity, &[]);
            let others = |range: std::ops::Range<usize>| range.map(|other| format!("H{other},")).join("");
            let (before, after) = (others(0..position), others(position + 1..heads.len()));
            let term = if arity == 0 { "0" } else { &atom };
            let rule = format_args!("#external {atom} : {OURS}draw{shape}(C,{before}{term},{after}K). ");
            self.text.stand_for(span).format(rule);
        }
    }

    /// `(c(X) | a(X))[0.6,0.9].` says that between 60% and 90% of the instances of `a(X)` have `c(X)`.
    pub(super) fn statistical(&mut self, tokens: &'a [Token], span: Span) -> Result<()> {
        let parts = token::outermost(tokens).nth(2).and_then(|(at, _)| {
            let (conclusion, premise) = atom::statistical(tokens)?;
            let bounds = token::inside(&tokens[at..], b'[').and(self.interval(&tokens[at..]))?;
            (!premise.is_empty()).then_some((Atom::read(self.sources, conclusion)?.tokens, premise, bounds))
        });
        let malformed = || Error::new("a statistical statement has the form `(Atom | Body)[Lower,Upper].`").at(span);
        let (conclusion, premise, bounds) = parts.ok_or_else(malformed)?;
        self.key.labels.label(&mut self.key.program, bounds.clone(), span)?;
        self.special_heads(conclusion, false, span)?;
        let mark = self.mark(span, None);
        self.text.stand_for(span).write("{").copy(conclusion)?.write("}");
        self.body(mark, premise)?;
        self.stop(span);

        let variables = conclusion.iter().chain(premise).filter(|token| token.kind == Kind::Variable).copied();
        let variables: Vec<Token> = variables.unique_by(|variable| self.sources.text(variable.span)).collect();
        let limits = [(&bounds.low, '<', bounds.low.is_zero()), (&bounds.high, '>', bounds.high.is_one())];
        for (bound, beyond, _) in limits.into_iter().filter(|&(.., trivial)| !trivial) {
            let whole = bound.denom().to_i64().filter(|&whole| whole <= LARGEST_DENOMINATOR).ok_or_else(|| {
                Error::limit("the bounds of a statistical statement have at most 5 decimal places").at(span)
            })?;
            self.body(mark, &[])?;
            self.text.write("; #sum{");
            for (weight, condition) in [(whole.to_string(), conclusion), (format!("; -{}", bound.numer()), &[])] {
                self.text.write(&weight);
                variables.iter().try_for_each(|&variable| self.text.write(",").copy(&[variable]).map(drop))?;
                self.text
                    .write(":")
                    .copy(condition)?
                    .write(if condition.is_empty() { "" } else { "," })
                    .copy(premise)?;
            }
            self.text.format(format_args!("}} {beyond} 0"));
            self.stop(span);
        }
        Ok(())
    }
}

/// The exact value of numbers that `+`, `-`, `*`, `/` and brackets join.
pub fn ratio(sources: &Sources, tokens: &[Token]) -> Option<Rational> {
    let last = |signs: &[u8]| {
        let follows_operand = |at: usize| at > 0 && !matches!(tokens[at - 1].kind, Kind::Sign(_));
        let is_wanted = |&(at, kind): &(usize, Kind)| {
            matches!(kind, Kind::Sign(sign) if signs.contains(&sign)) && follows_operand(at)
        };
        token::outermost(tokens).filter(is_wanted).last()
    };
    if let Some((at, sign)) = last(b"+-").or_else(|| last(b"*/")) {
        let (left, right) = (ratio(sources, &tokens[..at])?, ratio(sources, &tokens[at + 1..])?);
        return match sign {
            Kind::Sign(b'+') => Some(left + right),
            Kind::Sign(b'-') => Some(left - right),
            Kind::Sign(b'*') => Some(left * right),
            _ => left.checked_div(&right),
        };
    }
    match tokens {
        [Token { kind: Kind::Integer | Kind::Decimal, span }] => {
            Number::parse_decimal(sources.text(*span).trim_end_matches('.'))?.rational()
        }
        [Token { kind: Kind::Sign(b'-'), .. }, rest @ ..] => ratio(sources, rest).map(|value| -value),
        _ => ratio(sources, token::inside(tokens, b'(')?),
    }
}
