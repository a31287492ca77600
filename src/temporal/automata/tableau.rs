//! From a formula to a nondeterministic Büchi automaton, after Couvreur (1999).
//!
//! A state is a formula. It expands to moves: what the letter must be, and what must hold from the next one on.
//! A run is accepted if no `U` is put off for ever.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cycles::{Marked, MarkedEdge};
use super::normal::{FALSE, Formulas, Node, Normal, TRUE};
use super::{Automaton, Letters, check_edges};
use crate::base::diagram::Bdd;
use crate::base::error::Result;

#[derive(Clone)]
struct Move {
    label: Bdd,
    next: Normal,
    /// For each `U` that this move may put off, the letters on which it has to.
    owed: BTreeMap<Normal, Bdd>,
}

impl Move {
    fn to(next: Normal) -> Move {
        Move { label: Bdd::TRUE, next, owed: BTreeMap::new() }
    }

    fn owes(&self, until: Normal) -> Bdd {
        self.owed.get(&until).copied().unwrap_or(Bdd::FALSE)
    }

    /// The letters on which it does not put off `until`.
    fn pays(&self, until: Normal, letters: &mut Letters) -> Bdd {
        letters.sets.and_not(self.label, self.owes(until))
    }
}

pub fn buchi(formula: Normal, formulas: &mut Formulas, letters: &mut Letters) -> Result<Automaton> {
    let mut tableau = Tableau { formulas, expansions: FxHashMap::default() };
    let moves = letters.explore(formula, |letters, &state, stage| {
        Ok(tableau.expand(state, letters)?.iter().map(|step| (stage(step.next), step.clone())).collect())
    })?;
    let untils: Vec<Normal> = moves.iter().flatten().flat_map(|(_, step)| step.owed.keys().copied()).unique().collect();
    let mut mark = |(target, step): &(_, Move)| {
        let marks = (0..).zip(&untils).map(|(mark, &until)| (mark, step.pays(until, letters))).collect();
        MarkedEdge { target: *target, label: step.label, marks }
    };
    let edges = moves.iter().map(|moves| moves.iter().map(&mut mark).collect()).collect();
    let acceptance = letters.sets.cube(0..untils.len() as u32);
    Marked { edges, acceptance }.parity(letters)?.reduce(letters)
}

struct Tableau<'a> {
    formulas: &'a mut Formulas,
    expansions: FxHashMap<Normal, Rc<[Move]>>,
}

impl Tableau<'_> {
    fn expand(&mut self, formula: Normal, letters: &mut Letters) -> Result<Rc<[Move]>> {
        if let Some(moves) = self.expansions.get(&formula) {
            return Ok(moves.clone());
        }
        let moves = match self.formulas.node(formula).clone() {
            Node::Now(label) => vec![Move { label, ..Move::to(TRUE) }],
            Node::Next(inner) => vec![Move::to(inner)],
            Node::And(parts) => {
                parts.into_iter().try_fold(vec![Move::to(TRUE)], |moves, part| self.and(part, &moves, letters))?
            }
            Node::Or(parts) => parts.into_iter().try_fold(Vec::new(), |moves, part| self.or(part, moves, letters))?,
            Node::Until(left, right) => {
                let put_off = Move { owed: [(formula, Bdd::TRUE)].into(), ..Move::to(formula) };
                let waiting = self.and(left, &[put_off], letters)?;
                self.or(right, waiting, letters)?
            }
            Node::Release(left, right) => {
                let ends_or_stays = self.or(left, vec![Move::to(formula)], letters)?;
                self.and(right, &ends_or_stays, letters)?
            }
            Node::Within(steps, inner) => {
                let later = Move::to(self.formulas.within(steps - 1, inner));
                self.or(inner, vec![later], letters)?
            }
            Node::During(steps, inner) => {
                let later = Move::to(self.formulas.during(steps - 1, inner));
                self.and(inner, &[later], letters)?
            }
        };
        let moves: Rc<[Move]> = moves.into_iter().filter(|step| step.label != Bdd::FALSE).collect();
        self.expansions.insert(formula, moves.clone());
        Ok(moves)
    }

    fn or(&mut self, formula: Normal, mut moves: Vec<Move>, letters: &mut Letters) -> Result<Vec<Move>> {
        moves.extend_from_slice(&self.expand(formula, letters)?);
        self.simplify(moves, letters)
    }

    fn and(&mut self, formula: Normal, moves: &[Move], letters: &mut Letters) -> Result<Vec<Move>> {
        let mut joint = Vec::new();
        for first in self.expand(formula, letters)?.iter() {
            letters.spend(moves.len())?;
            check_edges(joint.len())?;
            for second in moves {
                let label = letters.sets.and(first.label, second.label);
                if label != Bdd::FALSE {
                    let untils = first.owed.keys().chain(second.owed.keys());
                    let owed = untils.map(|&until| (until, letters.sets.or(first.owes(until), second.owes(until))));
                    let owed = owed.collect();
                    joint.push(Move { label, next: self.formulas.and(&[first.next, second.next], letters), owed });
                }
            }
        }
        self.simplify(joint, letters)
    }

    /// Leaves one move for each successor, and takes from it the letters on which another move asks for less.
    fn simplify(&self, mut moves: Vec<Move>, letters: &mut Letters) -> Result<Vec<Move>> {
        const MOST_COMPARED: usize = 256;
        moves.retain(|step| step.next != FALSE);
        moves.sort_by_key(|step| step.next);
        moves.dedup_by(|step, kept| {
            step.next == kept.next && {
                *kept = either(kept, step, letters);
                true
            }
        });
        if moves.len() <= MOST_COMPARED {
            letters.spend(moves.len().pow(2))?;
            for (harder, easier) in (0..moves.len()).cartesian_product(0..moves.len()) {
                if harder != easier && self.formulas.implies(moves[harder].next, moves[easier].next) {
                    let mut no_worse = moves[easier].label;
                    for (&until, &owed) in &moves[easier].owed {
                        let worse = letters.sets.and_not(owed, moves[harder].owes(until));
                        no_worse = letters.sets.and_not(no_worse, worse);
                    }
                    moves[harder].label = letters.sets.and_not(moves[harder].label, no_worse);
                }
            }
        }
        moves.retain(|step| step.label != Bdd::FALSE);
        Ok(moves)
    }
}

/// Two moves to the same state as one. It pays what either pays, since a run can take them in turn.
fn either(first: &Move, second: &Move, letters: &mut Letters) -> Move {
    let label = letters.sets.or(first.label, second.label);
    let owed = first.owed.keys().chain(second.owed.keys()).map(|&until| {
        let paid = [first.pays(until, letters), second.pays(until, letters)];
        let paid = letters.union(paid);
        (until, letters.sets.and_not(label, paid))
    });
    Move { label, next: first.next, owed: owed.collect() }
}
