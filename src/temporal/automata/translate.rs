//! From a goal to an automaton of the shape that is asked for.
//!
//! A parity automaton is put together from those of the formula's Boolean parts, so that Safra's
//! construction only sees the pieces that need it.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cycles::{Marked, intersection};
use super::guess::{commit, slim};
use super::normal::{FALSE, Formulas, Node, Normal, TRUE};
use super::safra::determinize;
use super::{ACCEPTING, Automaton, Edge, Letters, Priority, Stage, WAITING, tableau};
use crate::base::diagram::Bdd;
use crate::base::error::Result;
use crate::syntax::formula::Ltl;

/// The work after which a construction gives way to another.
const FIRST_ALLOWANCE: usize = 1 << 14;

/// The kinds of automaton that a goal translates to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// Deterministic and complete, with a parity condition
    #[default]
    Parity,
    /// Nondeterministic Büchi
    Buchi,
    /// Büchi, good for MDPs, and deterministic after its one guess
    LimitDeterministic,
    /// Büchi, good for MDPs, made of subsets with breakpoints, with at most two choices
    Slim,
}

/// A set of infinite words, as the user gave it.
pub enum Language {
    /// Its atoms are numbered from 0.
    Formula(Ltl<usize>),
    /// Nothing is assumed of its choices.
    Automaton(Marked),
}

impl Language {
    pub fn automaton(&self, shape: Shape, letters: &mut Letters) -> Result<Automaton> {
        let automaton = match shape {
            Shape::Parity => self.parity(letters)?.complete(letters),
            Shape::Buchi => self.buchi(letters)?,
            Shape::LimitDeterministic => commit(self.parity(letters)?, letters)?,
            Shape::Slim => self.slim(letters)?,
        };
        letters.spend(0).map(|()| automaton)
    }

    /// The automaton with an edge for every letter, and with acceptance only where it can recur.
    pub fn automaton_for_rewards(&self, shape: Shape, letters: &mut Letters) -> Result<Automaton> {
        let mut automaton = self.automaton(shape, letters)?.complete(letters);
        automaton.mute_transient_edges();
        letters.spend(0).map(|()| automaton)
    }

    /// A Büchi automaton with many guesses has a vast slim form. A limit-deterministic one has few.
    fn slim(&self, letters: &mut Letters) -> Result<Automaton> {
        let buchi = self.buchi(letters)?;
        match letters.attempt(FIRST_ALLOWANCE, |letters| slim(&buchi, letters))? {
            Some(automaton) => Ok(automaton),
            None => slim(&commit(self.parity(letters)?, letters)?, letters),
        }
    }

    fn buchi(&self, letters: &mut Letters) -> Result<Automaton> {
        match self {
            Language::Formula(formula) => {
                let mut formulas = Formulas::new();
                tableau::buchi(formulas.read(formula, letters), &mut formulas, letters)
            }
            Language::Automaton(given) => commit(given.parity(letters)?, letters)?.reduce(letters),
        }
    }

    fn parity(&self, letters: &mut Letters) -> Result<Automaton> {
        match self {
            Language::Formula(formula) => {
                let mut translation = Translation { formulas: Formulas::new(), done: FxHashMap::default() };
                let formula = translation.formulas.read(formula, letters);
                translation.parity(formula, letters)
            }
            Language::Automaton(given) => match given.parity(letters)?.minimize(letters)? {
                parity if parity.is_deterministic(letters) => Ok(parity),
                _ => tidy(&determinize(&self.buchi(letters)?, letters)?, letters),
            },
        }
    }
}

fn tidy(parity: &Automaton, letters: &mut Letters) -> Result<Automaton> {
    parity.with_least_priorities(letters)?.minimize(letters)
}

fn complement(parity: Automaton, letters: &mut Letters) -> Result<Automaton> {
    let mut parity = parity.complete(letters);
    parity.edges.iter_mut().flatten().for_each(|edge| edge.priority += 1);
    tidy(&parity, letters)
}

struct Translation {
    formulas: Formulas,
    done: FxHashMap<Normal, Automaton>,
}

impl Translation {
    fn parity(&mut self, formula: Normal, letters: &mut Letters) -> Result<Automaton> {
        if let Some(done) = self.done.get(&formula) {
            return Ok(done.clone());
        }
        let automaton = match self.assemble(formula, letters)? {
            Some(automaton) => automaton,
            None => {
                let negation = self.formulas.not(formula, letters);
                match self.assemble(negation, letters)? {
                    Some(opposite) => complement(opposite, letters)?,
                    None => self.race(formula, negation, letters)?,
                }
            }
        };
        self.done.insert(formula, automaton.clone());
        Ok(automaton)
    }

    /// The automaton of a formula that can be made from those of smaller ones.
    fn assemble(&mut self, formula: Normal, letters: &mut Letters) -> Result<Option<Automaton>> {
        let parts = match *self.formulas.node(formula) {
            Node::And(ref parts) => parts.clone(),
            Node::Next(inner) => return delay(&self.parity(inner, letters)?, letters).map(Some),
            Node::Release(FALSE, inner) => match self.formulas.node(inner).clone() {
                Node::And(parts) => parts.iter().map(|&part| self.formulas.release(FALSE, part, letters)).collect(),
                Node::Until(TRUE, _) if self.formulas.class(inner).guarantee => {
                    return repeat(&self.parity(inner, letters)?, letters).map(Some);
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let parts: Vec<Automaton> = parts.into_iter().map(|part| self.parity(part, letters)).collect::<Result<_>>()?;
        intersection(&parts, letters)?.minimize(letters).map(Some)
    }

    /// Determinizes the formula and its negation with growing allowances, since either may be far the easier.
    fn race(&mut self, formula: Normal, negation: Normal, letters: &mut Letters) -> Result<Automaton> {
        let class = self.formulas.class(formula);
        let sides = match (class.safety, class.guarantee) {
            (true, false) => &[formula][..],
            (false, true) => &[negation],
            _ => &[formula, negation],
        };
        let mut work = if sides.len() == 1 { usize::MAX } else { FIRST_ALLOWANCE };
        loop {
            let mut finished = Vec::new();
            for &side in sides {
                finished.extend(letters.attempt(work, |letters| {
                    let buchi = tableau::buchi(side, &mut self.formulas, letters)?;
                    let parity = tidy(&determinize(&buchi, letters)?, letters)?;
                    if side == formula { Ok(parity) } else { complement(parity, letters) }
                })?);
            }
            if let Some(smallest) = finished.into_iter().min_by_key(Automaton::stages) {
                return Ok(smallest);
            }
            work = work.saturating_mul(4);
        }
    }
}

/// From the automaton of a formula to that of `X` of it.
fn delay(parity: &Automaton, letters: &mut Letters) -> Result<Automaton> {
    let delayed = letters.build(None::<Stage>, |_, stage| {
        let step = |edge: &Edge| (edge.label, Some(edge.target), edge.priority);
        let first = || vec![(Bdd::TRUE, Some(Automaton::START), WAITING)];
        Ok(stage.map_or_else(first, |stage| parity.edges[stage].iter().map(step).collect()))
    })?;
    delayed.minimize(letters)
}

/// From the automaton of a guarantee `F f` to that of `G F f`: it accepts, and starts again, at each success.
fn repeat(parity: &Automaton, letters: &mut Letters) -> Result<Automaton> {
    let succeeded = |target| parity.verdict(target) == Some(ACCEPTING);
    let step = |edge: &Edge| -> (Bdd, Stage, Priority) {
        if succeeded(edge.target) {
            (edge.label, Automaton::START, ACCEPTING)
        } else {
            (edge.label, edge.target, WAITING)
        }
    };
    let repeated = letters.build(Automaton::START, |_, &stage| Ok(parity.edges[stage].iter().map(step).collect()))?;
    tidy(&repeated, letters)
}
