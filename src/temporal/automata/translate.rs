//! From a goal to an automaton of the kind that is asked for.
//!
//! A parity automaton is put together from those of the formula's Boolean parts, so that Safra's
//! construction only sees the parts that need it. `G F a & F G b` is the intersection of two automata: that of `F a`,
//! restarted at each success, and the complement of the same construction for `G F !b`.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::acd::{EmersonLei, intersection};
use super::good_for_mdps::{limit_deterministic, slim};
use super::normal::{FALSE, FormulaId, Formulas, Nnf, TRUE};
use super::safra::determinize;
use super::{ACCEPTING, Alphabet, Automaton, AutomatonState, Edge, Priority, REJECTING, tableau};
use crate::base::diagram::Bdd;
use crate::base::error::Result;
use crate::syntax::formula::Ltl;

/// The work after which a construction gives way to another.
const FIRST_ALLOWANCE: usize = 1 << 14;

/// The kinds of automaton that a goal translates to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AutomatonKind {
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
    Automaton(EmersonLei),
}

impl Language {
    pub fn automaton(&self, kind: AutomatonKind, alphabet: &mut Alphabet) -> Result<Automaton> {
        let automaton = match kind {
            AutomatonKind::Parity => self.parity(alphabet)?.complete(alphabet),
            AutomatonKind::Buchi => self.buchi(alphabet)?,
            AutomatonKind::LimitDeterministic => limit_deterministic(self.parity(alphabet)?, alphabet)?,
            AutomatonKind::Slim => self.slim(alphabet)?,
        };
        alphabet.spend(0).map(|()| automaton)
    }

    /// A Büchi automaton with many guesses has a very large slim form. It is then made from a limit-deterministic one.
    fn slim(&self, alphabet: &mut Alphabet) -> Result<Automaton> {
        let buchi = self.buchi(alphabet)?;
        match alphabet.attempt(FIRST_ALLOWANCE, |alphabet| slim(&buchi, alphabet))? {
            Some(automaton) => Ok(automaton),
            None => slim(&limit_deterministic(self.parity(alphabet)?, alphabet)?, alphabet),
        }
    }

    fn buchi(&self, alphabet: &mut Alphabet) -> Result<Automaton> {
        match self {
            Language::Formula(formula) => {
                let mut formulas = Formulas::new();
                tableau::buchi(formulas.read(formula, alphabet), &mut formulas, alphabet)
            }
            Language::Automaton(given) => limit_deterministic(given.parity(alphabet)?, alphabet)?.reduce(alphabet),
        }
    }

    fn parity(&self, alphabet: &mut Alphabet) -> Result<Automaton> {
        match self {
            Language::Formula(formula) => {
                let mut translator = Translator { formulas: Formulas::new(), done: FxHashMap::default() };
                let formula = translator.formulas.read(formula, alphabet);
                translator.parity(formula, alphabet)
            }
            Language::Automaton(given) => match given.parity(alphabet)?.minimize(alphabet)? {
                parity if parity.is_deterministic(alphabet) => Ok(parity),
                _ => simplify(&determinize(&self.buchi(alphabet)?, alphabet)?, alphabet),
            },
        }
    }
}

fn simplify(parity: &Automaton, alphabet: &mut Alphabet) -> Result<Automaton> {
    parity.with_least_priorities(alphabet)?.minimize(alphabet)
}

fn complement(parity: Automaton, alphabet: &mut Alphabet) -> Result<Automaton> {
    let mut parity = parity.complete(alphabet);
    parity.edges.iter_mut().flatten().for_each(|edge| edge.priority += 1);
    simplify(&parity, alphabet)
}

struct Translator {
    formulas: Formulas,
    done: FxHashMap<FormulaId, Automaton>,
}

impl Translator {
    fn parity(&mut self, formula: FormulaId, alphabet: &mut Alphabet) -> Result<Automaton> {
        if let Some(done) = self.done.get(&formula) {
            return Ok(done.clone());
        }
        let automaton = match self.assemble(formula, alphabet)? {
            Some(automaton) => automaton,
            None => {
                let negation = self.formulas.not(formula, alphabet);
                match self.assemble(negation, alphabet)? {
                    Some(opposite) => complement(opposite, alphabet)?,
                    None => self.determinize_easier(formula, negation, alphabet)?,
                }
            }
        };
        self.done.insert(formula, automaton.clone());
        Ok(automaton)
    }

    /// The automaton of a formula that can be made from those of smaller ones.
    fn assemble(&mut self, formula: FormulaId, alphabet: &mut Alphabet) -> Result<Option<Automaton>> {
        let parts = match *self.formulas.node(formula) {
            Nnf::And(ref parts) => parts.clone(),
            Nnf::Next(inner) => return delay(&self.parity(inner, alphabet)?, alphabet).map(Some),
            Nnf::Release(FALSE, inner) => match self.formulas.node(inner).clone() {
                Nnf::And(parts) => parts.iter().map(|&part| self.formulas.release(FALSE, part, alphabet)).collect(),
                Nnf::Until(TRUE, _) if self.formulas.fragment(inner).guarantee => {
                    return repeat(&self.parity(inner, alphabet)?, alphabet).map(Some);
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let parts: Vec<Automaton> = parts.into_iter().map(|part| self.parity(part, alphabet)).collect::<Result<_>>()?;
        intersection(&parts, alphabet)?.minimize(alphabet).map(Some)
    }

    /// Determinizes the formula and its negation with growing allowances, since either may be far cheaper.
    fn determinize_easier(
        &mut self,
        formula: FormulaId,
        negation: FormulaId,
        alphabet: &mut Alphabet,
    ) -> Result<Automaton> {
        let class = self.formulas.fragment(formula);
        let sides = match (class.safety, class.guarantee) {
            (true, false) => &[formula][..],
            (false, true) => &[negation],
            _ => &[formula, negation],
        };
        let mut work = if sides.len() == 1 { usize::MAX } else { FIRST_ALLOWANCE };
        loop {
            let mut finished = Vec::new();
            for &side in sides {
                finished.extend(alphabet.attempt(work, |alphabet| {
                    let buchi = tableau::buchi(side, &mut self.formulas, alphabet)?;
                    let parity = simplify(&determinize(&buchi, alphabet)?, alphabet)?;
                    if side == formula { Ok(parity) } else { complement(parity, alphabet) }
                })?);
            }
            if let Some(smallest) = finished.into_iter().min_by_key(Automaton::state_count) {
                return Ok(smallest);
            }
            work = work.saturating_mul(4);
        }
    }
}

/// From the automaton of a formula to that of `X` of it.
fn delay(parity: &Automaton, alphabet: &mut Alphabet) -> Result<Automaton> {
    let delayed = alphabet.build(None::<AutomatonState>, |_, state| {
        let step = |edge: &Edge| (edge.label, Some(edge.target), edge.priority);
        let first = || vec![(Bdd::TRUE, Some(Automaton::START), REJECTING)];
        Ok(state.map_or_else(first, |state| parity.edges[state].iter().map(step).collect()))
    })?;
    delayed.minimize(alphabet)
}

/// From the automaton of a guarantee `F f` to that of `G F f`: it accepts, and starts again, at each success.
fn repeat(parity: &Automaton, alphabet: &mut Alphabet) -> Result<Automaton> {
    let succeeded = |target| parity.sink_priority(target) == Some(ACCEPTING);
    let step = |edge: &Edge| -> (Bdd, AutomatonState, Priority) {
        if succeeded(edge.target) {
            (edge.label, Automaton::START, ACCEPTING)
        } else {
            (edge.label, edge.target, REJECTING)
        }
    };
    let repeated = alphabet.build(Automaton::START, |_, &state| Ok(parity.edges[state].iter().map(step).collect()))?;
    simplify(&repeated, alphabet)
}
