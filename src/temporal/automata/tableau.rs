//! From a formula to a nondeterministic Büchi automaton, after Couvreur (1999).
//!
//! A state is a formula. It expands to terms: what the letter must be, and what must hold from the next one on.
//! A run is accepted if no `U` is postponed for ever.
//!
//! `a U b` expands to `b`, which leads to `true`, and to `a & X (a U b)`, which leads back and promises the `U`.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::acd::{EmersonLei, MarkedEdge};
use super::normal::{FALSE, FormulaId, Formulas, Nnf, TRUE};
use super::{Alphabet, Automaton, check_edges};
use crate::base::diagram::Bdd;
use crate::base::error::Result;

#[derive(Clone)]
struct Term {
    label: Bdd,
    next: FormulaId,
    /// For each `U` that this term may postpone, the letters on which it has to.
    promises: BTreeMap<FormulaId, Bdd>,
}

impl Term {
    fn to(next: FormulaId) -> Term {
        Term { label: Bdd::TRUE, next, promises: BTreeMap::new() }
    }

    fn postpones(&self, until: FormulaId) -> Bdd {
        self.promises.get(&until).copied().unwrap_or(Bdd::FALSE)
    }

    /// The letters on which it does not postpone `until`.
    fn fulfils(&self, until: FormulaId, alphabet: &mut Alphabet) -> Bdd {
        alphabet.sets.and_not(self.label, self.postpones(until))
    }
}

pub fn buchi(formula: FormulaId, formulas: &mut Formulas, alphabet: &mut Alphabet) -> Result<Automaton> {
    let mut tableau = Tableau { formulas, expansions: FxHashMap::default() };
    let terms = alphabet.explore(formula, |alphabet, &state, number| {
        Ok(tableau.expand(state, alphabet)?.iter().map(|term| (number(term.next), term.clone())).collect())
    })?;
    let untils: Vec<FormulaId> =
        terms.iter().flatten().flat_map(|(_, term)| term.promises.keys().copied()).unique().collect();
    let mut mark = |(target, term): &(_, Term)| {
        let marks = (0..).zip(&untils).map(|(mark, &until)| (mark, term.fulfils(until, alphabet))).collect();
        MarkedEdge { target: *target, label: term.label, marks }
    };
    let edges = terms.iter().map(|terms| terms.iter().map(&mut mark).collect()).collect();
    let acceptance = alphabet.sets.cube(0..untils.len() as u32);
    EmersonLei { edges, acceptance }.parity(alphabet)?.reduce(alphabet)
}

struct Tableau<'a> {
    formulas: &'a mut Formulas,
    expansions: FxHashMap<FormulaId, Rc<[Term]>>,
}

impl Tableau<'_> {
    fn expand(&mut self, formula: FormulaId, alphabet: &mut Alphabet) -> Result<Rc<[Term]>> {
        if let Some(terms) = self.expansions.get(&formula) {
            return Ok(terms.clone());
        }
        let terms = match self.formulas.node(formula).clone() {
            Nnf::Propositional(label) => vec![Term { label, ..Term::to(TRUE) }],
            Nnf::Next(inner) => vec![Term::to(inner)],
            Nnf::And(parts) => {
                parts.into_iter().try_fold(vec![Term::to(TRUE)], |terms, part| self.and(part, &terms, alphabet))?
            }
            Nnf::Or(parts) => parts.into_iter().try_fold(Vec::new(), |terms, part| self.or(part, terms, alphabet))?,
            Nnf::Until(left, right) => {
                let postponed = Term { promises: [(formula, Bdd::TRUE)].into(), ..Term::to(formula) };
                let waiting = self.and(left, &[postponed], alphabet)?;
                self.or(right, waiting, alphabet)?
            }
            Nnf::Release(left, right) => {
                let ends_or_stays = self.or(left, vec![Term::to(formula)], alphabet)?;
                self.and(right, &ends_or_stays, alphabet)?
            }
            Nnf::BoundedFinally(steps, inner) => {
                let later = Term::to(self.formulas.bounded_finally(steps - 1, inner));
                self.or(inner, vec![later], alphabet)?
            }
            Nnf::BoundedGlobally(steps, inner) => {
                let later = Term::to(self.formulas.bounded_globally(steps - 1, inner));
                self.and(inner, &[later], alphabet)?
            }
        };
        let terms: Rc<[Term]> = terms.into_iter().filter(|term| term.label != Bdd::FALSE).collect();
        self.expansions.insert(formula, terms.clone());
        Ok(terms)
    }

    fn or(&mut self, formula: FormulaId, mut terms: Vec<Term>, alphabet: &mut Alphabet) -> Result<Vec<Term>> {
        terms.extend_from_slice(&self.expand(formula, alphabet)?);
        self.simplify(terms, alphabet)
    }

    fn and(&mut self, formula: FormulaId, terms: &[Term], alphabet: &mut Alphabet) -> Result<Vec<Term>> {
        let mut joint = Vec::new();
        for first in self.expand(formula, alphabet)?.iter() {
            alphabet.spend(terms.len())?;
            check_edges(joint.len())?;
            for second in terms {
                let label = alphabet.sets.and(first.label, second.label);
                if label != Bdd::FALSE {
                    let untils = first.promises.keys().chain(second.promises.keys());
                    let promises =
                        untils.map(|&until| (until, alphabet.sets.or(first.postpones(until), second.postpones(until))));
                    let promises = promises.collect();
                    joint.push(Term { label, next: self.formulas.and(&[first.next, second.next], alphabet), promises });
                }
            }
        }
        self.simplify(joint, alphabet)
    }

    /// Leaves one term for each successor, and takes from it the letters on which another term asks for less.
    fn simplify(&self, mut terms: Vec<Term>, alphabet: &mut Alphabet) -> Result<Vec<Term>> {
        const MOST_COMPARED: usize = 256;
        terms.retain(|term| term.next != FALSE);
        terms.sort_by_key(|term| term.next);
        terms.dedup_by(|term, kept| {
            term.next == kept.next && {
                *kept = either(kept, term, alphabet);
                true
            }
        });
        if terms.len() <= MOST_COMPARED {
            alphabet.spend(terms.len().pow(2))?;
            for (harder, easier) in (0..terms.len()).cartesian_product(0..terms.len()) {
                if harder != easier && self.formulas.implies(terms[harder].next, terms[easier].next) {
                    let mut no_worse = terms[easier].label;
                    for (&until, &promises) in &terms[easier].promises {
                        let worse = alphabet.sets.and_not(promises, terms[harder].postpones(until));
                        no_worse = alphabet.sets.and_not(no_worse, worse);
                    }
                    terms[harder].label = alphabet.sets.and_not(terms[harder].label, no_worse);
                }
            }
        }
        terms.retain(|term| term.label != Bdd::FALSE);
        Ok(terms)
    }
}

/// Two terms with the same successor as one. It fulfils what either fulfils, since a run can take them in turn.
fn either(first: &Term, second: &Term, alphabet: &mut Alphabet) -> Term {
    let label = alphabet.sets.or(first.label, second.label);
    let promises = first.promises.keys().chain(second.promises.keys()).map(|&until| {
        let fulfilled = [first.fulfils(until, alphabet), second.fulfils(until, alphabet)];
        let fulfilled = alphabet.union(fulfilled);
        (until, alphabet.sets.and_not(label, fulfilled))
    });
    Term { label, next: first.next, promises: promises.collect() }
}
