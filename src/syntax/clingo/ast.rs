//! The syntax tree of clingo style. A node keeps its span, and a name is read from the source through it.

use std::fmt;
use std::slice::from_ref;

use crate::base::formula::Formula;
use crate::base::source::{Sources, Span};

#[derive(Clone)]
pub struct Term {
    pub kind: TermKind,
    pub span: Span,
    /// The height of its tree.
    pub depth: u16,
}

#[derive(Clone)]
pub enum TermKind {
    Integer(i32),
    /// An integer beyond 32 bits. Like a decimal, it has a meaning only in a label or an amount.
    BigInteger,
    Decimal,
    String,
    Infimum,
    Supremum,
    Variable,
    /// `_`
    Anonymous,
    /// A variable that a rewrite has added.
    Fresh(u32),
    /// A name without arguments.
    Constant,
    /// `f(a,b)`. The name is the start of the span.
    Function {
        name_length: u32,
        arguments: Box<[Term]>,
    },
    /// `f(a,b; c)`
    PooledFunction {
        name_length: u32,
        pool: Box<[Box<[Term]>]>,
    },
    Tuple(Box<[Term]>),
    /// `(a; b)`
    Pool(Box<[Term]>),
    Unary(UnaryOperator, Box<Term>),
    Binary(BinaryOperator, Box<[Term; 2]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnaryOperator {
    /// Also the strong negation of an atom.
    Minus,
    Complement,
    Absolute,
    /// It has a meaning only in `query(not a)` and `evidence(not a)`.
    Not,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BinaryOperator {
    Interval,
    Xor,
    Or,
    And,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

impl Term {
    /// The terms directly inside it.
    pub fn children(&self) -> impl Iterator<Item = &Term> {
        let (terms, pool): (&[Term], &[Box<[Term]>]) = match &self.kind {
            TermKind::Function { arguments: terms, .. } | TermKind::Tuple(terms) | TermKind::Pool(terms) => {
                (terms, &[])
            }
            TermKind::PooledFunction { pool, .. } => (&[], pool),
            TermKind::Unary(_, operand) => (from_ref(operand), &[]),
            TermKind::Binary(_, operands) => (&**operands, &[]),
            _ => (&[], &[]),
        };
        terms.iter().chain(pool.iter().flatten())
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let (terms, pool): (&mut [Term], &mut [Box<[Term]>]) = match &mut self.kind {
            TermKind::Function { arguments: terms, .. } | TermKind::Tuple(terms) | TermKind::Pool(terms) => {
                (terms, &mut [])
            }
            TermKind::PooledFunction { pool, .. } => (&mut [], pool),
            TermKind::Unary(_, operand) => (std::slice::from_mut(operand), &mut []),
            TermKind::Binary(_, operands) => (&mut **operands, &mut []),
            _ => (&mut [], &mut []),
        };
        terms.iter_mut().chain(pool.iter_mut().flatten())
    }

    /// Visits it and all that it holds, in the order of the text.
    pub fn walk<'t>(&'t self, visit: &mut impl FnMut(&'t Term)) {
        visit(self);
        self.children().for_each(|child| child.walk(visit));
    }

    /// The first term that passes a test, among itself and all that it holds.
    pub fn find(&self, test: &impl Fn(&Term) -> bool) -> Option<&Term> {
        if test(self) { Some(self) } else { self.children().find_map(|child| child.find(test)) }
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.kind, TermKind::Variable | TermKind::Anonymous)
    }

    pub fn has_variables(&self) -> bool {
        self.find(&Term::is_variable).is_some()
    }

    /// Whether it stands for several terms, through a pool or an interval.
    pub fn is_plural(&self) -> bool {
        use TermKind::*;
        self.find(&|term| matches!(term.kind, Pool(_) | PooledFunction { .. } | Binary(BinaryOperator::Interval, _)))
            .is_some()
    }

    /// Whether it is exactly one term, whatever the instance of its rule.
    pub fn is_single(&self) -> bool {
        !self.has_variables() && !self.is_plural()
    }

    /// The name of a constant or a function.
    pub fn name<'s>(&self, sources: &'s Sources) -> Option<&'s str> {
        match self.kind {
            TermKind::Constant => Some(sources.text(self.span)),
            TermKind::Function { name_length, .. } | TermKind::PooledFunction { name_length, .. } => {
                Some(sources.text(Span { end: self.span.start + name_length, ..self.span }))
            }
            _ => None,
        }
    }

    pub fn as_atom<'a>(&'a self, sources: &'a Sources) -> Option<Atom<'a>> {
        let (negated, function) = match &self.kind {
            TermKind::Unary(UnaryOperator::Minus, operand) => (true, &**operand),
            _ => (false, self),
        };
        let (name, arguments, others) = match &function.kind {
            TermKind::Function { arguments, .. } => (function.name(sources)?, &arguments[..], &[][..]),
            TermKind::PooledFunction { pool, .. } => (function.name(sources)?, &pool[0][..], &pool[1..]),
            _ => (function.name(sources)?, &[][..], &[][..]),
        };
        Some(Atom { term: self, predicate: Predicate { name, arity: arguments.len(), negated }, arguments, others })
    }

    /// The atom that stands where the parser takes nothing else, as in a literal.
    pub fn atom<'a>(&'a self, sources: &'a Sources) -> Atom<'a> {
        self.as_atom(sources).expect("the parser has checked that it is an atom")
    }
}

/// A term that is read as an atom. Under a pool, as in `p(1,2; 3,4)`, the fields are those of the first part.
#[derive(Clone, Copy)]
pub struct Atom<'a> {
    pub term: &'a Term,
    pub predicate: Predicate<'a>,
    pub arguments: &'a [Term],
    others: &'a [Box<[Term]>],
}

impl<'a> Atom<'a> {
    /// The predicate and the arguments of each part of its pool.
    pub fn pool(self) -> impl Iterator<Item = (Predicate<'a>, &'a [Term])> {
        let parts = [self.arguments].into_iter().chain(self.others.iter().map(|part| &part[..]));
        parts.map(move |part| (Predicate { arity: part.len(), ..self.predicate }, part))
    }

    /// Whether every part of its pool has the same arity.
    pub fn is_uniform(self) -> bool {
        self.others.iter().all(|part| part.len() == self.predicate.arity)
    }
}

/// `-p/2` is `{ negated: true, name: "p", arity: 2 }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Predicate<'a> {
    pub name: &'a str,
    pub arity: usize,
    pub negated: bool,
}

impl<'a> Predicate<'a> {
    /// From a name that includes its strong negation, as those of ground terms do.
    pub fn new(signed: &'a str, arity: usize) -> Self {
        Predicate { name: signed.trim_start_matches('-'), arity, negated: signed.starts_with('-') }
    }

    pub fn signed(&self) -> String {
        [if self.negated { "-" } else { "" }, self.name].concat()
    }
}

impl fmt::Display for Predicate<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.signed(), self.arity)
    }
}

pub struct Literal {
    /// How many times `not` stands before it: 0, 1 or 2.
    pub nots: u8,
    pub kind: LiteralKind,
}

pub enum LiteralKind {
    /// `#true` or `#false`
    Boolean(bool),
    Atom(Term),
    /// `1 < X <= 3`
    Comparison(Term, Box<[Guard]>),
}

/// A term that something is compared with. An aggregate's may lack its relation, which is then `<=`.
pub struct Guard {
    pub relation: Option<Span>,
    pub term: Term,
}

/// `a(X) : b(X), c`, or a literal alone.
pub struct Conditional {
    pub literal: Literal,
    pub condition: Option<Box<[Literal]>>,
}

impl Conditional {
    /// Its atom and the number of its `not`s, if it is no more than that.
    pub fn as_atom(&self) -> Option<(&Term, u8)> {
        match self {
            Conditional { literal: Literal { nots, kind: LiteralKind::Atom(atom) }, condition: None } => {
                Some((atom, *nots))
            }
            _ => None,
        }
    }
}

/// `1 <= #sum{ ... } < 3`, or a set such as `1 { a; b }`, which has no function.
pub struct Aggregate {
    pub function: Option<Span>,
    pub left: Option<Guard>,
    pub right: Option<Guard>,
    pub elements: Vec<AggregateElement>,
    pub span: Span,
}

/// `tuple : literal : condition`. An element of a set has no tuple, and one of a function in a body has no literal.
pub struct AggregateElement {
    pub tuple: Box<[Term]>,
    pub literal: Option<Literal>,
    pub condition: Box<[Literal]>,
}

pub enum BodyElement {
    Literal(Conditional),
    Aggregate { nots: u8, aggregate: Box<Aggregate> },
}

impl BodyElement {
    /// Its atom and the number of its `not`s, if it is no more than that.
    pub fn as_atom(&self) -> Option<(&Term, u8)> {
        if let BodyElement::Literal(literal) = self { literal.as_atom() } else { None }
    }
}

pub enum Head {
    Atom(Term),
    /// Any other literals. That of a constraint has none.
    Disjunction(Box<[Conditional]>),
    Aggregate(Box<Aggregate>),
    /// `0.3::a; 0.5::b`. It is exhaustive inside `exactly_one`.
    Annotated {
        alternatives: Box<[(Label, Term)]>,
        exhaustive: bool,
    },
    /// PASTA's `(Conclusion | Premise)[Lower,Upper]`. The premise is the rule's body.
    Statistical(Box<(Term, Label)>),
}

/// `1/3`, or the interval `[0.1,0.3]`.
pub struct Label {
    pub low: Term,
    pub high: Option<Box<Term>>,
    pub span: Span,
}

pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
    pub has_variables: bool,
}

/// `#show`, `#project` and `#heuristic` change no stable model, so the parser checks them and keeps nothing.
pub enum StatementKind {
    Rule {
        head: Head,
        body: Box<[BodyElement]>,
    },
    External(Box<External>),
    Const(Box<Definition>),
    /// `#defined p/2.`, with the atom `p`.
    Defined(Box<Term>, usize),
    Query(Box<Query>),
}

/// `#external atom : body. [value]`
pub struct External {
    pub atom: Term,
    pub body: Box<[BodyElement]>,
    pub value: Option<Term>,
}

/// `#const name = value.`
pub struct Definition {
    pub name: Span,
    pub value: Term,
    /// Whether it has `[override]`, as one of `--const` has.
    pub overrides: bool,
}

/// `#query(a, b | e)`
pub struct Query {
    /// The text and the formula of the query, then those of any condition.
    pub parts: Vec<(Span, Formula<Span>)>,
    /// The atoms of the formulas, in their order.
    pub atoms: Vec<Term>,
}
