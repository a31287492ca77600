//! The values of the variables of one clause instance.
//!
//! Terms are not copied or renamed, but shared (Boyer and Moore, 1972). A call or an answer gets fresh slots for its
//! variables, and is referred to as a [`Molecule`]: the term, with the first of those slots.

use smallvec::{SmallVec, smallvec};

use crate::base::error::{Error, Result};
use crate::base::term::{DEEPEST, TermId, Terms};

/// A term whose variable `i` is the slot `base + i`. The clause's own terms have the base 0.
#[derive(Clone, Copy, PartialEq)]
pub struct Molecule {
    pub term: TermId,
    base: u32,
}

impl From<TermId> for Molecule {
    fn from(term: TermId) -> Molecule {
        Molecule { term, base: 0 }
    }
}

impl Molecule {
    /// One of this term's arguments.
    pub fn part(self, term: TermId) -> Molecule {
        Molecule { term, ..self }
    }

    fn slot(self, terms: &Terms) -> Option<usize> {
        terms.as_variable(self.term).map(|index| (self.base + index) as usize)
    }
}

const HEAVIEST: u32 = 100_000_000;

const FREE: Molecule = Molecule { term: TermId(u32::MAX), base: 0 };

pub struct Bindings(SmallVec<[Molecule; 8]>);

impl Clone for Bindings {
    fn clone(&self) -> Bindings {
        Bindings(SmallVec::from_slice(&self.0))
    }
}

impl Bindings {
    pub fn new(variables: u32) -> Bindings {
        Bindings(smallvec![FREE; variables as usize])
    }

    /// Gives a term from elsewhere fresh variables.
    pub fn import(&mut self, terms: &Terms, term: TermId) -> Molecule {
        let base = self.0.len();
        if !terms.is_ground(term) {
            self.0.resize(base + terms.variables(term) as usize, FREE);
        }
        Molecule { term, base: base as u32 }
    }

    /// Follows variables to a value, or to a variable that has none.
    #[inline]
    pub fn follow(&self, terms: &Terms, mut molecule: Molecule) -> Molecule {
        while let Some(value) = molecule.slot(terms).map(|slot| self.0[slot]).filter(|&value| value != FREE) {
            molecule = value;
        }
        molecule
    }

    /// Unifies a term of the clause with a term from elsewhere.
    pub fn matches(&mut self, terms: &Terms, own: TermId, other: TermId) -> bool {
        let other = self.import(terms, other);
        self.unify(terms, own.into(), other)
    }

    /// After a failure, the bindings are of no further use.
    pub fn unify(&mut self, terms: &Terms, a: Molecule, b: Molecule) -> bool {
        let (a, b) = (self.follow(terms, a), self.follow(terms, b));
        match (a.slot(terms), b.slot(terms)) {
            (Some(x), Some(y)) if x == y => true,
            (_, Some(slot)) => self.bind(terms, slot, a),
            (Some(slot), _) => self.bind(terms, slot, b),
            _ if terms.is_ground(a.term) && terms.is_ground(b.term) => a.term == b.term,
            _ => match (terms.functor(a.term), terms.functor(b.term)) {
                (Some((f, xs)), Some((g, ys))) if f == g && xs.len() == ys.len() => {
                    xs.iter().zip(ys).all(|(&x, &y)| self.unify(terms, a.part(x), b.part(y)))
                }
                _ => false,
            },
        }
    }

    fn bind(&mut self, terms: &Terms, slot: usize, value: Molecule) -> bool {
        let finite = !self.any_free(terms, value, &|free| free == slot);
        if finite {
            self.0[slot] = value;
        }
        finite
    }

    fn any_free(&self, terms: &Terms, molecule: Molecule, wanted: &impl Fn(usize) -> bool) -> bool {
        let molecule = self.follow(terms, molecule);
        match molecule.slot(terms) {
            Some(slot) => wanted(slot),
            None if terms.is_ground(molecule.term) => false,
            None => {
                terms.arguments(molecule.term).iter().any(|&part| self.any_free(terms, molecule.part(part), wanted))
            }
        }
    }

    pub fn is_ground(&self, terms: &Terms, term: TermId) -> bool {
        !self.any_free(terms, term.into(), &|_| true)
    }

    /// The value of a term, with its free variables numbered from 0 in order, so that variants are equal.
    pub fn resolve(&self, terms: &mut Terms, term: TermId) -> Result<TermId> {
        self.resolve_from(terms, term, 0)
    }

    /// The same, with variables numbered from `first`.
    pub fn resolve_from(&self, terms: &mut Terms, term: TermId, first: u32) -> Result<TermId> {
        let (mut numbers, mut next) = (SmallVec::<[Option<u32>; 12]>::new(), first);
        self.rebuild(terms, term.into(), 0, &mut |slot| {
            numbers.resize(self.0.len(), None);
            *numbers[slot].get_or_insert_with(|| {
                next += 1;
                next - 1
            })
        })
    }

    /// The value of a term, as a term of this clause: a free variable is numbered by its slot.
    pub fn expand(&self, terms: &mut Terms, term: TermId) -> Result<TermId> {
        self.rebuild(terms, term.into(), 0, &mut |slot| slot as u32)
    }

    fn rebuild(
        &self,
        terms: &mut Terms,
        molecule: Molecule,
        depth: u32,
        number: &mut impl FnMut(usize) -> u32,
    ) -> Result<TermId> {
        let molecule = self.follow(terms, molecule);
        if terms.is_ground(molecule.term) {
            return Ok(molecule.term);
        }
        if let Some(slot) = molecule.slot(terms) {
            return Ok(terms.variable(number(slot)));
        }
        let (functor, arguments) = terms.functor(molecule.term).expect("it holds a variable");
        let mut arguments = SmallVec::<[TermId; 8]>::from_slice(arguments);
        within_depth(depth)?;
        for argument in &mut arguments {
            *argument = self.rebuild(terms, molecule.part(*argument), depth + 1, number)?;
        }
        let term = terms.apply(functor, &arguments);
        within_limits(terms, term)
    }
}

/// Refuses a term that is too deep, or that shares so many parts that walking it would not end.
pub fn within_limits(terms: &Terms, term: TermId) -> Result<TermId> {
    if terms.weight(term) > HEAVIEST {
        return Err(Error::limit(format!("written out, a term is larger than the limit of {HEAVIEST} symbols")));
    }
    within_depth(terms.depth(term)).map(|()| term)
}

pub fn within_depth(depth: u32) -> Result<()> {
    if depth <= DEEPEST {
        Ok(())
    } else {
        Err(Error::limit(format!("a term is nested deeper than the limit of {DEEPEST}")))
    }
}
