//! Where each variable lies in the diagrams.

use smallvec::SmallVec;

use super::order::{Variable, VariableOrder};
use crate::analysis::{Root, Source};
use crate::base::id::IdVec;
use crate::compile::arithmetic::Draw;
use crate::compile::digits::Digits;
use crate::ground::program::AtomId;

/// Which end of the variable order lies nearest the root. A chain is cheap with its effects first,
/// and a variable that selects among others with the causes first.
#[derive(Clone, Copy, Debug)]
pub enum Direction {
    EffectsFirst,
    CausesFirst,
}

/// Outcomes of a choice that the program cannot tell apart, and the atom that they make true.
pub struct OutcomeClass {
    pub atom: Option<AtomId>,
    pub draws: SmallVec<[Draw; 1]>,
}

pub struct EncodedChoice {
    pub digits: Digits,
    pub values: SmallVec<[OutcomeClass; 2]>,
}

impl EncodedChoice {
    fn new(root: &Root, first: u32) -> EncodedChoice {
        let Source::Choice(choice) = root.source else { unreachable!("only a fragment has inputs") };
        let (mut values, mut rest) = (SmallVec::<[OutcomeClass; 2]>::new(), SmallVec::new());
        for &outcome in &root.outcomes {
            let draw = Draw { choice, outcome };
            match root.atoms.binary_search_by_key(&outcome, |&(_, outcome)| outcome) {
                Ok(own) => values.push(OutcomeClass { atom: Some(root.atoms[own].0), draws: [draw].into() }),
                Err(_) => rest.push(draw),
            }
        }
        values.extend((!rest.is_empty()).then_some(OutcomeClass { atom: None, draws: rest }));
        EncodedChoice { digits: Digits::new(first, values.len() as u32), values }
    }
}

pub struct Levels {
    /// From the root down.
    pub choices: Vec<EncodedChoice>,
    pub guesses: IdVec<AtomId, Option<u32>>,
    /// The levels that stand for the query's value and for the evidence's, below all others.
    pub query: u32,
    pub evidence: u32,
}

impl Levels {
    pub fn new(VariableOrder { subprogram, variables, .. }: &VariableOrder, direction: Direction) -> Levels {
        let mut variables = variables.clone();
        if let Direction::EffectsFirst = direction {
            variables.reverse();
        }
        let (mut choices, mut guesses, mut next) = (Vec::new(), IdVec::filled(None, subprogram.atoms()), 0);
        for variable in variables {
            match variable {
                Variable::Guess(atom) => (guesses[atom], next) = (Some(next), next + 1),
                Variable::Root(root) => {
                    let choice = EncodedChoice::new(&subprogram.roots[root], next);
                    next = choice.digits.levels.end;
                    choices.push(choice);
                }
            }
        }
        Levels { choices, guesses, query: next, evidence: next + 1 }
    }
}
