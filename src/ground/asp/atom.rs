//! The little structure that rewriting needs: atoms, and the parts of a body. Terms stay tokens.

use super::token::{self, Kind, Token, has};
use crate::base::source::Sources;
use crate::ground::declare::Reserved;

/// `-p/2` is `{ negated: true, name: "p", arity: 2 }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Predicate<'a> {
    pub name: &'a str,
    pub arity: usize,
    pub negated: bool,
}

impl<'a> Predicate<'a> {
    /// From a name that includes its strong negation, as those of terms do.
    pub fn new(signed: &'a str, arity: usize) -> Self {
        Predicate { name: signed.trim_start_matches('-'), arity, negated: signed.starts_with('-') }
    }

    pub fn signed(&self) -> String {
        [if self.negated { "-" } else { "" }, self.name].concat()
    }

    pub fn reserved(&self) -> Option<Reserved> {
        Reserved::of(self.name, self.arity).filter(|_| !self.negated)
    }
}

impl std::fmt::Display for Predicate<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.signed(), self.arity)
    }
}

#[derive(Clone, Copy)]
pub struct Atom<'a> {
    pub tokens: &'a [Token],
    /// Under a pool, as in `p(1,2;3,4)`, that of its first part.
    pub predicate: Predicate<'a>,
    /// What stands between its brackets.
    pub arguments: &'a [Token],
}

impl<'a> Atom<'a> {
    /// The atom that these tokens are, if they are one and nothing more.
    pub fn read(sources: &'a Sources, tokens: &'a [Token]) -> Option<Atom<'a>> {
        let negated = tokens.first()?.kind == Kind::Sign(b'-');
        let (name, rest) = tokens[usize::from(negated)..].split_first().filter(|(name, _)| name.kind == Kind::Name)?;
        let arguments = if rest.is_empty() { rest } else { token::inside(rest, b'(')? };
        let arity = arity(token::split(arguments, Kind::Semicolon).next()?);
        Some(Atom { tokens, predicate: Predicate { name: sources.text(name.span), arity, negated }, arguments })
    }

    /// The atom under any number of `not`s, and how many they are.
    pub fn of_literal(sources: &'a Sources, tokens: &'a [Token]) -> Option<(Atom<'a>, usize)> {
        let nots = tokens.iter().take_while(|token| token.kind == Kind::Not).count();
        Some((Atom::read(sources, &tokens[nots..])?, nots))
    }

    /// The predicate and the arguments of each part of its pool.
    pub fn pool(&self) -> impl Iterator<Item = (Predicate<'a>, &'a [Token])> + use<'a> {
        let predicate = self.predicate;
        token::split(self.arguments, Kind::Semicolon)
            .map(move |part| (Predicate { arity: arity(part), ..predicate }, part))
    }

    /// Whether every part of its pool has the same arity.
    pub fn is_uniform(&self) -> bool {
        self.pool().all(|(predicate, _)| predicate == self.predicate)
    }
}

fn arity(arguments: &[Token]) -> usize {
    if arguments.is_empty() { 0 } else { token::split(arguments, Kind::Comma).count() }
}

pub fn has_variables(tokens: &[Token]) -> bool {
    has(tokens, Kind::Variable) || has(tokens, Kind::Anonymous)
}

/// Whether a term stands for several, through a pool or an interval.
pub fn is_plural(tokens: &[Token]) -> bool {
    has(tokens, Kind::Semicolon) || has(tokens, Kind::Dots)
}

/// A rule's head, and its body, which is empty in a fact.
pub fn head_and_body(tokens: &[Token]) -> (&[Token], &[Token]) {
    token::cut(tokens, Kind::If).unwrap_or((tokens, &[]))
}

/// The literals and aggregates of a body. The condition of a conditional literal runs on over commas, up to a `;`.
pub fn elements(body: &[Token]) -> Vec<&[Token]> {
    let mut elements = Vec::new();
    for mut rest in token::split(body, Kind::Semicolon).filter(|_| !body.is_empty()) {
        while let Some((first, after)) = token::cut(rest, Kind::Comma).filter(|(first, _)| !is_conditional(first)) {
            elements.push(first);
            rest = after;
        }
        elements.push(rest);
    }
    elements
}

pub fn is_conditional(element: &[Token]) -> bool {
    token::cut(element, Kind::Colon).is_some()
}

/// The variables of a body element that belong to the whole rule.
pub fn global_variables(element: &[Token]) -> impl Iterator<Item = Token> {
    let mut braces = u32::from(is_conditional(element));
    element.iter().copied().filter(move |token| {
        braces = braces + u32::from(token.kind == Kind::Open(b'{')) - u32::from(token.kind == Kind::Close(b'}'));
        braces == 0 && token.kind == Kind::Variable
    })
}

/// The two sides of PASTA's `(Conclusion | Premise)[Lower,Upper]`.
pub fn statistical(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let (sides, _) = token::cut(tokens, Kind::Open(b'['))?;
    token::cut(token::inside(sides, b'(')?, Kind::Sign(b'|'))
}

/// The atoms that a head may derive: in a disjunction, a choice, an aggregate or a probabilistic clause.
pub fn derived<'a>(sources: &'a Sources, head: &'a [Token], found: &mut Vec<Atom<'a>>) {
    if let Some(atom) = Atom::read(sources, head).filter(|atom| !has(atom.arguments, Kind::Labels)) {
        return found.push(atom);
    }
    if let Some((conclusion, _)) = statistical(head) {
        return found.extend(Atom::read(sources, conclusion));
    }
    let mut brackets = token::outermost(head).skip_while(|&(_, kind)| kind != Kind::Open(b'{'));
    let (elements, tuples) = match (brackets.next(), brackets.next()) {
        (Some((open, _)), Some((close, _))) => (&head[open + 1..close], has(&head[..open], Kind::Keyword)),
        _ => (Atom::read(sources, head).map_or(head, |exactly_one| exactly_one.arguments), false),
    };
    for element in token::split(elements, Kind::Semicolon).flat_map(|part| token::split(part, Kind::Sign(b'|'))) {
        let element = token::cut(element, Kind::Labels).map_or(element, |(_, atom)| atom);
        let atoms = token::split(element, Kind::Colon).nth(usize::from(tuples)).unwrap_or_default();
        found.extend(token::split(atoms, Kind::Comma).filter_map(|atom| Atom::read(sources, atom)));
    }
}
