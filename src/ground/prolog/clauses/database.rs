//! The clauses of a program, by predicate.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::index::ClauseIndexes;
use crate::base::id::{IdVec, id};
use crate::base::source::Span;
use crate::base::term::{TermId, Terms};

id!(pub PredicateId);
id!(pub ClauseId);
id!(pub HeadId);

/// Whose names a clause uses. The library keeps its own definitions where the user overrides them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    User,
    Library,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClauseKind {
    Plain,
    /// `a ; b :- body`.
    Disjunctive,
    /// Every head has a label.
    Choice {
        exhaustive: bool,
    },
    /// Stands for an action or a current-state fluent, which a step makes true or false.
    Open,
}

#[derive(Clone)]
pub struct Clause {
    heads: Range<u32>,
    pub body: Option<TermId>,
    pub kind: ClauseKind,
    pub scope: Scope,
    pub variables: u32,
    pub span: Span,
}

impl Clause {
    /// A plain clause, before it has heads.
    pub fn new(body: Option<TermId>, span: Span) -> Clause {
        Clause { heads: 0..0, body, kind: ClauseKind::Plain, scope: Scope::User, variables: 0, span }
    }

    pub fn heads(&self) -> impl ExactSizeIterator<Item = HeadId> + Clone + use<> {
        self.heads.clone().map(HeadId)
    }
}

#[derive(Clone, Copy)]
pub struct Head {
    pub atom: TermId,
    pub label: Option<TermId>,
    pub predicate: PredicateId,
    pub clause: ClauseId,
}

/// A head before its clause is added: its predicate, its atom and its label.
pub type NewHead = (PredicateId, TermId, Option<TermId>);

pub type Candidates = SmallVec<[HeadId; 4]>;

#[derive(Default)]
pub struct Predicate {
    /// The functor and arity of a predicate of the user's. Only the atoms of these keep their names.
    pub name: Option<(TermId, usize)>,
    pub heads: Vec<HeadId>,
    /// Whether some clause is more than a certain fact, so that calls need tables.
    pub tabled: bool,
    /// Whether it may be called without having a clause.
    pub declared: bool,
    /// Whether some compiled goal names it, even one that goes to a built-in predicate or the library instead.
    pub read: bool,
    /// For fluents and actions, a predicate whose facts are the declared instances.
    pub domain: Option<PredicateId>,
    /// Whether a call with variables runs once for each declared instance, since its clauses test what is bound.
    pub by_instance: bool,
    indexes: ClauseIndexes,
}

impl Predicate {
    pub fn is_defined(&self) -> bool {
        self.declared || !self.heads.is_empty()
    }
}

#[derive(Default)]
pub struct Database {
    pub predicates: IdVec<PredicateId, Predicate>,
    pub clauses: IdVec<ClauseId, Clause>,
    pub heads: IdVec<HeadId, Head>,
    by_name: FxHashMap<(TermId, usize, Scope), PredicateId>,
    /// The clauses `:- body`, each with a head that nothing reads.
    pub constraints: Vec<HeadId>,
    /// Set by `:- unknown(fail).`
    pub undefined_is_false: bool,
}

/// The start of the names that the grounder makes up.
pub const HIDDEN: char = '$';

impl Database {
    /// The predicate of an atom, which is made if there is none yet.
    pub fn predicate(&mut self, terms: &Terms, atom: TermId, scope: Scope) -> PredicateId {
        let (functor, arguments) = terms.functor(atom).expect("it is an atom");
        *self.by_name.entry((functor, arguments.len(), scope)).or_insert_with(|| {
            let named = scope == Scope::User && terms.parts(atom).is_some_and(|(name, _)| !name.starts_with(HIDDEN));
            self.predicates
                .push(Predicate { name: named.then_some((functor, arguments.len())), ..Predicate::default() })
        })
    }

    /// A new predicate without a name.
    pub fn anonymous(&mut self) -> PredicateId {
        self.predicates.push(Predicate::default())
    }

    pub fn find(&self, functor: TermId, arity: usize, scope: Scope) -> Option<PredicateId> {
        self.by_name.get(&(functor, arity, scope)).copied().filter(|&found| self.predicates[found].is_defined())
    }

    /// The predicate of an atom, if the scope defines it.
    pub fn defined(&self, terms: &Terms, atom: TermId, scope: Scope) -> Option<PredicateId> {
        terms.functor(atom).and_then(|(functor, arguments)| self.find(functor, arguments.len(), scope))
    }

    /// The user's heads for `name/arity`.
    pub fn heads_of(&self, terms: &mut Terms, name: &str, arity: usize) -> Vec<HeadId> {
        let predicate = self.find(terms.constant(name), arity, Scope::User);
        predicate.map_or_else(Vec::new, |predicate| self.predicates[predicate].heads.clone())
    }

    /// The functor and arity of all that is defined.
    pub fn names(&self) -> impl Iterator<Item = (TermId, usize)> {
        self.by_name
            .iter()
            .filter(|&(_, &id)| self.predicates[id].is_defined())
            .map(|(&(name, arity, _), _)| (name, arity))
    }

    pub fn clause_of(&self, head: HeadId) -> &Clause {
        &self.clauses[self.heads[head].clause]
    }

    /// Adds a clause, and returns its first head.
    pub fn add(&mut self, terms: &Terms, mut clause: Clause, heads: &[NewHead]) -> HeadId {
        let (id, first) = (ClauseId(self.clauses.len() as u32), self.heads.len() as u32);
        let parts = heads.iter().flat_map(|&(_, atom, label)| [Some(atom), label]).chain([clause.body]).flatten();
        clause.variables = parts.map(|part| terms.variables(part)).max().unwrap_or(0);
        clause.heads = first..first + heads.len() as u32;
        for &(predicate, atom, label) in heads {
            let head = self.heads.push(Head { atom, label, predicate, clause: id });
            self.attach(predicate, head, clause.body.is_some() || clause.kind != ClauseKind::Plain);
        }
        self.clauses.push(clause);
        HeadId(first)
    }

    fn attach(&mut self, predicate: PredicateId, head: HeadId, tabled: bool) {
        let predicate = &mut self.predicates[predicate];
        predicate.heads.push(head);
        predicate.tabled |= tabled;
        predicate.indexes.clear();
    }

    /// Gives the clauses of a predicate another name.
    pub fn rename(&mut self, terms: &mut Terms, predicate: PredicateId, functor: TermId) {
        for head in std::mem::take(&mut self.predicates[predicate].heads) {
            let arguments = terms.arguments(self.heads[head].atom).to_vec();
            let atom = terms.apply(functor, &arguments);
            let predicate = self.predicate(terms, atom, Scope::User);
            self.heads[head] = Head { atom, predicate, ..self.heads[head] };
            self.attach(predicate, head, true);
        }
    }

    /// In order, the heads that may unify with a goal.
    pub fn candidates(&mut self, terms: &Terms, predicate: PredicateId, goal: TermId) -> Candidates {
        let Predicate { heads, indexes, .. } = &mut self.predicates[predicate];
        indexes.candidates(terms, heads, |head| terms.arguments(self.heads[head].atom), terms.arguments(goal))
    }
}

/// `functor(_, ..., _)`, with `last` as a further argument if there is one.
pub fn pattern(terms: &mut Terms, functor: TermId, arity: usize, last: Option<TermId>) -> TermId {
    let arguments: Vec<TermId> = (0..arity as u32).map(|index| terms.variable(index)).chain(last).collect();
    terms.apply(functor, &arguments)
}

/// An atom with more arguments after its own.
pub fn extended(terms: &mut Terms, atom: TermId, more: &[TermId]) -> Option<TermId> {
    let (functor, arguments) = terms.functor(atom)?;
    let arguments: SmallVec<[TermId; 8]> = arguments.iter().chain(more).copied().collect();
    Some(terms.apply(functor, &arguments))
}
