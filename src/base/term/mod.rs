//! Hash-consed terms: two terms are equal exactly when their ids are.

mod number;
pub mod operator;
mod show;

use std::cmp::Ordering;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use indexmap::IndexSet;
pub use number::{Number, Rational};
use rustc_hash::{FxBuildHasher, FxHashSet};
pub use show::quoted;

use super::id::{IdVec, id};

id!(pub TermId);

/// The deepest nesting that a term may have. The length of a ground list or conjunction does not count.
pub const DEEPEST: u32 = 50_000;

/// The integers below this are not hashed.
const SMALL: usize = 1 << 20;

/// The outermost layer of a term.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Term<'a> {
    Variable(u32),
    Integer(i64),
    /// Any number but an `Integer`.
    Number(&'a Number),
    Text(&'a str),
    /// Strong negation is part of a name: `-flies`.
    Constant(&'a str),
    /// A constant, and at least one argument.
    Compound(TermId, &'a [TermId]),
}

/// A [`Term`] whose parts lie in the arenas of [`Terms`].
#[derive(Clone, Copy)]
enum Stored {
    Variable(u32),
    Integer(i64),
    Number(u32),
    Text(ArenaRange),
    Constant(ArenaRange),
    Compound(TermId, ArenaRange),
}

#[derive(Clone, Copy)]
struct ArenaRange {
    start: u32,
    length: u32,
}

impl ArenaRange {
    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

#[derive(Clone, Copy)]
struct TermNode {
    stored: Stored,
    variables: u32,
    depth: u32,
    weight: u32,
}

#[derive(Clone)]
pub struct Terms {
    nodes: IdVec<TermId, TermNode>,
    /// Each term with its hash, so that growing the table reads no term.
    table: HashTable<(u32, TermId)>,
    /// The id of each small integer, or `NIL` if it has none yet. Loops over integers read this in order.
    small: Vec<TermId>,
    names: String,
    arguments: Vec<TermId>,
    numbers: IndexSet<Number, FxBuildHasher>,
    /// Whether terms print with Prolog's quotes, lists and operators. Otherwise they print as clingo's do.
    prolog: bool,
    /// The numbers that print in full, since two atoms would otherwise print alike.
    in_full: FxHashSet<TermId>,
}

impl Default for Terms {
    fn default() -> Terms {
        let mut terms = Terms {
            nodes: IdVec::default(),
            table: HashTable::new(),
            small: Vec::new(),
            names: String::new(),
            arguments: Vec::new(),
            numbers: IndexSet::default(),
            prolog: false,
            in_full: FxHashSet::default(),
        };
        for name in ["[]", ".", ",", ";"] {
            terms.constant(name);
        }
        terms
    }
}

/// `hashbrown` takes the bucket from the low bits of a hash and a tag from the high ones, so both halves must vary.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Terms {
    pub const NIL: TermId = TermId(0);
    /// The functor of a list's cells.
    pub const CONS: TermId = TermId(1);
    pub const AND: TermId = TermId(2);
    pub const OR: TermId = TermId(3);

    pub fn in_prolog_style() -> Terms {
        Terms { prolog: true, ..Terms::default() }
    }

    pub fn is_prolog_style(&self) -> bool {
        self.prolog
    }

    #[inline]
    pub fn get(&self, term: TermId) -> Term<'_> {
        match self.nodes[term].stored {
            Stored::Variable(index) => Term::Variable(index),
            Stored::Integer(value) => Term::Integer(value),
            Stored::Number(index) => Term::Number(&self.numbers[index as usize]),
            Stored::Text(text) => Term::Text(&self.names[text.range()]),
            Stored::Constant(name) => Term::Constant(&self.names[name.range()]),
            Stored::Compound(name, arguments) => Term::Compound(name, &self.arguments[arguments.range()]),
        }
    }

    #[inline]
    fn intern(&mut self, term: Term) -> TermId {
        let hash = FxBuildHasher.hash_one(term) as u32;
        match self.table.find(widened(hash), |&(other, id)| other == hash && self.get(id) == term) {
            Some(&(_, id)) => id,
            None => {
                let node = self.store(term);
                let id = self.nodes.push(node);
                self.table.insert_unique(widened(hash), (hash, id), |&(hash, _)| widened(hash));
                id
            }
        }
    }

    fn store(&mut self, term: Term) -> TermNode {
        let mut name = |text: &str| {
            self.names.push_str(text);
            ArenaRange { start: (self.names.len() - text.len()) as u32, length: text.len() as u32 }
        };
        let leaf = |stored| TermNode { stored, variables: 0, depth: 0, weight: 1 };
        match term {
            Term::Variable(index) => TermNode { variables: index + 1, ..leaf(Stored::Variable(index)) },
            Term::Integer(value) => leaf(Stored::Integer(value)),
            Term::Number(value) => leaf(Stored::Number(self.numbers.insert_full(value.clone()).0 as u32)),
            Term::Text(text) => leaf(Stored::Text(name(text))),
            Term::Constant(text) => leaf(Stored::Constant(name(text))),
            Term::Compound(functor, arguments) => {
                let slice = ArenaRange { start: self.arguments.len() as u32, length: arguments.len() as u32 };
                self.arguments.extend_from_slice(arguments);
                let mut node = leaf(Stored::Compound(functor, slice));
                for (position, &argument) in arguments.iter().enumerate() {
                    let TermNode { variables, depth, weight, .. } = self.nodes[argument];
                    // Nothing recurses into the ground tail of a list or of a chain of goals.
                    let tail = position == 1 && variables == 0 && (Terms::CONS..=Terms::OR).contains(&functor);
                    node.variables = node.variables.max(variables);
                    node.depth = node.depth.max(depth + u32::from(!tail));
                    node.weight =
                        node.weight.saturating_add(weight).saturating_add(if variables == 0 { 0 } else { 50 });
                }
                node
            }
        }
    }

    pub fn variable(&mut self, index: u32) -> TermId {
        self.intern(Term::Variable(index))
    }

    pub fn integer(&mut self, value: i64) -> TermId {
        let Some(index) = usize::try_from(value).ok().filter(|&index| index < SMALL) else {
            return self.intern(Term::Integer(value));
        };
        if index >= self.small.len() {
            self.small.resize(index + 1, Terms::NIL);
        }
        if self.small[index] == Terms::NIL {
            let node = self.store(Term::Integer(value));
            self.small[index] = self.nodes.push(node);
        }
        self.small[index]
    }

    pub fn number(&mut self, value: Number) -> TermId {
        match value.exact() {
            Number::Integer(value) => self.integer(value),
            value => self.intern(Term::Number(&value)),
        }
    }

    /// A number written with a decimal point.
    pub fn decimal(&mut self, value: Rational) -> TermId {
        self.number(Number::decimal(value))
    }

    /// A string in double quotes.
    pub fn string(&mut self, text: &str) -> TermId {
        self.intern(Term::Text(text))
    }

    pub fn constant(&mut self, name: &str) -> TermId {
        self.intern(Term::Constant(name))
    }

    /// `name(arguments)`, or the constant `name`. A tuple has the empty name.
    pub fn compound(&mut self, name: &str, arguments: &[TermId]) -> TermId {
        let functor = self.constant(name);
        self.apply(functor, arguments)
    }

    /// The compound term with this functor, or the constant itself if there are no arguments.
    pub fn apply(&mut self, functor: TermId, arguments: &[TermId]) -> TermId {
        if arguments.is_empty() { functor } else { self.intern(Term::Compound(functor, arguments)) }
    }

    /// `[items|tail]`.
    pub fn list(&mut self, items: &[TermId], tail: TermId) -> TermId {
        items.iter().rfold(tail, |rest, &item| self.apply(Terms::CONS, &[item, rest]))
    }

    /// The constant that names a compound term or a constant, and its arguments.
    #[inline]
    pub fn functor(&self, term: TermId) -> Option<(TermId, &[TermId])> {
        match self.nodes[term].stored {
            Stored::Constant(_) => Some((term, &[])),
            Stored::Compound(name, arguments) => Some((name, &self.arguments[arguments.range()])),
            _ => None,
        }
    }

    /// The name and arguments of a compound term or a constant.
    #[inline]
    pub fn parts(&self, term: TermId) -> Option<(&str, &[TermId])> {
        let (functor, arguments) = self.functor(term)?;
        if let Term::Constant(name) = self.get(functor) { Some((name, arguments)) } else { None }
    }

    /// Empty for a term that is not compound.
    #[inline]
    pub fn arguments(&self, term: TermId) -> &[TermId] {
        self.functor(term).map_or(&[], |(_, arguments)| arguments)
    }

    /// The left sides of a chain such as `a, b, c` or `[a, b | c]`, and the term that ends it.
    pub fn chain(&self, link: TermId, mut term: TermId) -> (Vec<TermId>, TermId) {
        let mut items = Vec::new();
        while let Some((_, &[item, rest])) = self.functor(term).filter(|&(functor, _)| functor == link) {
            items.push(item);
            term = rest;
        }
        (items, term)
    }

    /// The `a`, `b` and `c` of a chain such as `a, b, c`.
    pub fn operands(&self, link: TermId, term: TermId) -> Vec<TermId> {
        let (mut operands, last) = self.chain(link, term);
        operands.push(last);
        operands
    }

    #[inline]
    pub fn as_variable(&self, term: TermId) -> Option<u32> {
        if let Stored::Variable(index) = self.nodes[term].stored { Some(index) } else { None }
    }

    pub fn as_integer(&self, term: TermId) -> Option<i64> {
        if let Stored::Integer(value) = self.nodes[term].stored { Some(value) } else { None }
    }

    /// The value of any kind of number.
    pub fn value(&self, term: TermId) -> Option<Number> {
        match self.get(term) {
            Term::Integer(value) => Some(Number::Integer(value)),
            Term::Number(value) => Some(value.clone()),
            _ => None,
        }
    }

    /// One more than the highest index of a variable in the term.
    #[inline]
    pub fn variables(&self, term: TermId) -> u32 {
        self.nodes[term].variables
    }

    #[inline]
    pub fn is_ground(&self, term: TermId) -> bool {
        self.variables(term) == 0
    }

    /// False only for terms that cannot unify.
    #[inline]
    pub fn may_unify(&self, a: TermId, b: TermId) -> bool {
        a == b || !self.is_ground(a) || !self.is_ground(b)
    }

    pub fn depth(&self, term: TermId) -> u32 {
        self.nodes[term].depth
    }

    /// The number of symbols in a term, were it written out. A part with variables costs more to walk, and counts 50.
    pub fn weight(&self, term: TermId) -> u32 {
        self.nodes[term].weight
    }

    /// Visits each occurrence of a variable, from left to right.
    pub fn each_variable(&self, term: TermId, visit: &mut impl FnMut(u32)) {
        match self.as_variable(term) {
            Some(index) => visit(index),
            None if self.is_ground(term) => {}
            None => self.arguments(term).iter().for_each(|&argument| self.each_variable(argument, visit)),
        }
    }

    /// Prolog's standard order: variables, numbers, strings, constants, then compound terms by arity and name.
    pub fn compare(&self, mut a: TermId, mut b: TermId) -> Ordering {
        let rank = |term: Term| match term {
            Term::Variable(_) => 0,
            Term::Integer(_) | Term::Number(_) => 1,
            Term::Text(_) => 2,
            Term::Constant(_) => 3,
            Term::Compound(_, arguments) => 3 + arguments.len(),
        };
        while a != b {
            (a, b) = match (self.get(a), self.get(b)) {
                (x, y) if rank(x) != rank(y) => return rank(x).cmp(&rank(y)),
                (Term::Variable(x), Term::Variable(y)) => return x.cmp(&y),
                (Term::Text(x), Term::Text(y)) | (Term::Constant(x), Term::Constant(y)) => return x.cmp(y),
                (Term::Compound(f, xs), Term::Compound(g, ys)) => {
                    let pairs = xs.iter().copied().zip(ys.iter().copied());
                    std::iter::once((f, g)).chain(pairs).find(|(x, y)| x != y).expect("the terms differ")
                }
                _ => {
                    let [x, y] = [a, b].map(|number| self.value(number).expect("only numbers are left"));
                    let by_value = x.compare(&y).unwrap_or_else(|| x.float().total_cmp(&y.float()));
                    return by_value.then(x.is_integer().cmp(&y.is_integer()));
                }
            };
        }
        Ordering::Equal
    }

    /// How many terms there are.
    pub fn count(&self) -> usize {
        self.nodes.len()
    }
}
