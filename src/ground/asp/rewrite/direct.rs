//! The clauses that need no grounder: they are written out, and nothing that clingo grounds mentions their heads.
//!
//! A Bayesian network is all such clauses, and clingo takes several times longer over each than reading it does.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::super::atom::{self, Atom, Predicate};
use super::super::statement::{Form, Statement, Statements};
use super::super::token::{self, Kind, Token};
use super::chance::alternatives;
use super::{Instance, Rewriter, is_question};
use crate::base::source::{Sources, Span};
use crate::base::term::{TermId, Terms};
use crate::ground::declare::Reserved;
use crate::ground::program::{Literal, Rule};

/// A ground rule, disjunction, constraint or probabilistic clause, without its labels.
pub struct Direct<'a> {
    heads: SmallVec<[TermId; 4]>,
    /// Each atom, whether it is positive, and its tokens.
    body: SmallVec<[(TermId, bool, &'a [Token]); 2]>,
}

struct Sieve<'a, 't> {
    sources: &'a Sources,
    terms: &'t mut Terms,
    /// The names that `#const` or `--const` gives a value.
    constants: FxHashSet<&'a str>,
    /// The names in what goes to clingo.
    mentioned: FxHashSet<&'a str>,
    /// The statements that are direct so far, by the names of their heads.
    deriving: FxHashMap<&'a str, Vec<usize>>,
    /// Those that have turned out to be needed by clingo.
    recalled: Vec<usize>,
}

/// The direct clauses, by their positions. `goals` and `constants` are the tokens of options.
pub fn sift<'a>(
    sources: &'a Sources,
    statements: &'a Statements,
    goals: &[Vec<Token>],
    constants: &[Span],
    terms: &mut Terms,
) -> FxHashMap<usize, Direct<'a>> {
    let defined = statements.iter().filter_map(|statement| match statement.tokens {
        [word, name, ..] if sources.text(word.span) == "#const" => Some(sources.text(name.span)),
        _ => None,
    });
    let given = constants.iter().filter_map(|&constant| Some(sources.text(constant).split_once('=')?.0.trim()));
    let (constants, (mentioned, deriving, recalled)) = (defined.chain(given).collect(), Default::default());
    let mut sieve = Sieve { sources, terms, constants, mentioned, deriving, recalled };

    // What has variables comes first, so that the facts which it reads are not parsed in vain.
    let general = statements.iter().filter(|&statement| uses_atoms(sources, statement)).map(|one| one.tokens);
    general
        .chain(goals.iter().map(|goal| &goal[..]))
        .filter(|tokens| atom::has_variables(tokens))
        .for_each(|tokens| sieve.mention(tokens));
    let mut direct = FxHashMap::default();
    for (position, statement) in statements.iter().enumerate().filter(|&(_, one)| uses_atoms(sources, one)) {
        match sieve.clause(position, statement) {
            Some(clause) => drop(direct.insert(position, clause)),
            None => sieve.mention(statement.tokens),
        }
    }
    while let Some(position) = sieve.recalled.pop() {
        if direct.remove(&position).is_some() {
            sieve.mention(statements.get(position).tokens);
        }
    }
    direct
}

/// Whether a statement can derive or read an atom. `#show` cannot, and a ground question only names one.
fn uses_atoms(sources: &Sources, Statement { form, tokens, .. }: Statement) -> bool {
    match form {
        Form::Directive => sources.text(tokens[0].span) == "#external",
        _ if atom::has_variables(tokens) => true,
        Form::Query => false,
        Form::Clause => !Atom::read(sources, tokens).is_some_and(|atom| is_question(atom.predicate)),
    }
}

impl<'a> Sieve<'a, '_> {
    fn mention(&mut self, tokens: &[Token]) {
        for name in tokens.iter().filter(|token| token.kind == Kind::Name).map(|token| self.sources.text(token.span)) {
            if self.mentioned.insert(name) {
                self.recalled.extend(self.deriving.remove(name).into_iter().flatten());
            }
        }
    }

    fn clause(&mut self, position: usize, statement: Statement<'a>) -> Option<Direct<'a>> {
        let (head, body) = atom::head_and_body(statement.tokens);
        let mut direct = Direct { heads: SmallVec::new(), body: SmallVec::new() };
        for alternative in alternatives(self.sources, head).0.filter(|_| !head.is_empty()) {
            let atom = token::cut(alternative, Kind::Labels).map_or(alternative, |(_, atom)| atom);
            let name = self.sources.text(atom.first()?.span);
            if self.mentioned.contains(name) || Reserved::QUESTIONS.iter().any(|question| question.0 == name) {
                return None;
            }
            direct.heads.push(self.atom(atom)?);
            self.deriving.entry(name).or_default().push(position);
        }
        for literal in token::split(body, Kind::Comma).filter(|_| !body.is_empty()) {
            let positive = literal.first()?.kind != Kind::Not;
            let atom = &literal[usize::from(!positive)..];
            direct.body.push((self.atom(atom)?, positive, atom));
        }
        Some(direct)
    }

    fn atom(&mut self, tokens: &[Token]) -> Option<TermId> {
        let (name, rest) = tokens.split_first().filter(|(name, _)| name.kind == Kind::Name)?;
        let name = Some(self.sources.text(name.span)).filter(|name| !self.constants.contains(name))?;
        let mut arguments = SmallVec::<[TermId; 4]>::new();
        if !rest.is_empty() {
            for argument in token::split(token::inside(rest, b'(')?, Kind::Comma) {
                arguments.push(self.term(argument)?);
            }
        }
        Some(self.terms.compound(name, &arguments))
    }

    /// Leaves to clingo whatever it would compute, unescape or refuse.
    fn term(&mut self, tokens: &[Token]) -> Option<TermId> {
        let &[Token { kind: kind @ (Kind::Integer | Kind::Text), span }] = tokens else { return self.atom(tokens) };
        match (kind, self.sources.text(span)) {
            (Kind::Text, text) => (!text.contains('\\')).then(|| self.terms.string(&text[1..text.len() - 1])),
            (_, digits) if digits.len() > 1 && digits.starts_with('0') => None,
            (_, digits) => Some(self.terms.integer(digits.parse::<i32>().ok()?.into())),
        }
    }
}

impl<'a> Rewriter<'a> {
    /// Adds a direct clause to the program. A probabilistic one is the latest of the key's chances.
    pub(super) fn direct(&mut self, Direct { heads, body }: Direct<'a>, is_chance: bool, span: Span) {
        let read = body.iter().filter_map(|&(.., tokens)| Atom::read(self.sources, tokens));
        let is_undefined = |&(predicate, _): &(Predicate, Span)| self.survey.first_clause(predicate).is_none();
        self.key.undefined.extend(read.map(|atom| (atom.predicate, token::extent(atom.tokens))).filter(is_undefined));
        let program = &mut self.key.program;
        let body = body.into_iter().map(|(atom, positive, _)| Literal::new(program.atom(atom), positive)).collect();
        if is_chance {
            self.key.instances.push(Instance { chance: self.key.chances.len() - 1, heads, body });
        } else {
            let rule = Rule::new(heads.into_iter().map(|head| program.atom(head)), body, Some(span));
            program.rules.push(rule);
        }
    }
}
