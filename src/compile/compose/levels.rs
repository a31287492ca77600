//! Where each variable of a composition lies in its diagrams.

use smallvec::SmallVec;

use super::blueprint::{Blueprint, Variable};
use crate::base::id::IdVec;
use crate::compile::digits::Digits;
use crate::compile::logic::{Root, Source};
use crate::compile::network::Draw;
use crate::ground::program::AtomId;

/// Which end of the blueprint's order lies nearest the root. A chain is cheap with its effects first,
/// and a variable that selects among others with the causes first.
#[derive(Clone, Copy, Debug)]
pub enum Direction {
    EffectsFirst,
    CausesFirst,
}

impl Direction {
    pub const BOTH: [Direction; 2] = [Direction::EffectsFirst, Direction::CausesFirst];
}

/// Outcomes of a choice that the program cannot tell apart, and the atom that they make true.
pub struct Value {
    pub atom: Option<AtomId>,
    pub draws: SmallVec<[Draw; 1]>,
}

pub struct Choice {
    pub digits: Digits,
    pub values: SmallVec<[Value; 2]>,
}

impl Choice {
    fn new(root: &Root, first: u32) -> Choice {
        let Source::Choice(choice) = root.source else { unreachable!("only a fragment has inputs") };
        let (mut values, mut rest) = (SmallVec::<[Value; 2]>::new(), SmallVec::new());
        for &outcome in &root.outcomes {
            let draw = Draw { choice, outcome };
            match root.atoms.binary_search_by_key(&outcome, |&(_, outcome)| outcome) {
                Ok(own) => values.push(Value { atom: Some(root.atoms[own].0), draws: [draw].into() }),
                Err(_) => rest.push(draw),
            }
        }
        values.extend((!rest.is_empty()).then_some(Value { atom: None, draws: rest }));
        Choice { digits: Digits::new(first, values.len() as u32), values }
    }
}

pub struct Levels {
    /// From the root down.
    pub choices: Vec<Choice>,
    pub guesses: IdVec<AtomId, Option<u32>>,
    /// The levels that stand for the query's value and for the evidence's, below all others.
    pub query: u32,
    pub evidence: u32,
}

impl Levels {
    pub fn new(Blueprint { logic, variables, .. }: &Blueprint, direction: Direction) -> Levels {
        let mut variables = variables.clone();
        if let Direction::EffectsFirst = direction {
            variables.reverse();
        }
        let (mut choices, mut guesses, mut next) = (Vec::new(), IdVec::filled(None, logic.atoms), 0);
        for variable in variables {
            match variable {
                Variable::Guess(atom) => (guesses[atom], next) = (Some(next), next + 1),
                Variable::Root(root) => {
                    let choice = Choice::new(&logic.roots[root], next);
                    next = choice.digits.levels.end;
                    choices.push(choice);
                }
            }
        }
        Levels { choices, guesses, query: next, evidence: next + 1 }
    }
}
