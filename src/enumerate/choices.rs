//! Listing total choices, and adding up their masses exactly.

use indexmap::IndexSet;
use itertools::Itertools;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Zero};
use rustc_hash::FxHashSet;

use crate::base::budget::Budget;
use crate::base::double::DoubleDouble;
use crate::base::error::{Error, Result};
use crate::ground::program::{AtomId, ChoiceId, GroundProgram, Literal};

/// The most total choices that are listed: a few minutes of clingo's time.
pub const MOST: f64 = (1 << 23) as f64;

/// A choice, without the outcomes that no vertex gives any probability.
struct Listed {
    id: ChoiceId,
    atoms: Vec<AtomId>,
    /// The position in `atoms` of each outcome. "None of them" lies past the end.
    outcomes: Vec<usize>,
    /// For each vertex, the probability of each outcome times `scale`. Whole numbers need no reducing.
    vertices: Vec<Vec<BigInt>>,
    scale: BigInt,
}

impl Listed {
    fn new(program: &GroundProgram, id: ChoiceId) -> Result<Listed> {
        let atoms = program.choices[id].alternatives.iter().map(|alternative| alternative.atom).collect_vec();
        let vertices = program.vertices(id)?;
        let outcomes = (0..=atoms.len()).filter(|&i| vertices.iter().any(|vertex| !vertex[i].is_zero())).collect_vec();
        let scale = vertices.iter().flatten().fold(BigInt::one(), |scale, mass| scale.lcm(mass.denom()));
        let vertices = vertices.iter().map(|masses| outcomes.iter().map(|&i| (&masses[i] * &scale).to_integer()));
        Ok(Listed { id, atoms, vertices: vertices.map(Iterator::collect).collect(), outcomes, scale })
    }

    fn literals(&self, outcome: usize) -> impl Iterator<Item = Literal> {
        self.atoms.iter().enumerate().map(move |(position, &atom)| Literal::new(atom, position == outcome))
    }
}

/// Every way to give each of some choices an outcome: `0.3::rain. 0.6::wind.` has four.
pub struct TotalChoices(Vec<Listed>);

impl TotalChoices {
    /// Those of the choices that these atoms belong to, unless listing them `times` times is too much.
    pub fn read_by(program: &GroundProgram, atoms: impl Iterator<Item = AtomId>, times: f64) -> Result<TotalChoices> {
        let atoms: FxHashSet<AtomId> = atoms.collect();
        let is_read = |&id: &ChoiceId| program.choices[id].alternatives.iter().any(|one| atoms.contains(&one.atom));
        let (mut choices, mut count) = (Vec::new(), times);
        for id in program.choices.ids().filter(is_read) {
            let choice = Listed::new(program, id)?;
            count *= choice.outcomes.len().max(choice.vertices.len()) as f64;
            choices.push(choice);
            if count > MOST {
                break;
            }
        }
        if count > MOST {
            let message = format!("too many total choices to list: the limit of `enumerate` is {MOST}");
            return Err(Error::limit(message)
                .help("`--engine compile` does not list them, and suits any program that is not too wide"));
        }
        // Precise choices go last, where sums are taken most often and are not yet split by vertex.
        choices.sort_by_key(|choice| choice.vertices.len() == 1);
        Ok(TotalChoices(choices))
    }

    /// Drops the choices that something else gives an outcome.
    pub fn without(mut self, given: &IndexSet<AtomId>) -> TotalChoices {
        self.0.retain(|choice| !choice.atoms.iter().any(|atom| given.contains(atom)));
        self
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|choice| choice.outcomes.len()).product()
    }

    pub fn atoms(&self) -> impl Iterator<Item = AtomId> {
        self.0.iter().flat_map(|choice| &choice.atoms).copied()
    }

    /// Adds a possible outcome of each choice that is not listed, so that `drawn` covers the whole program.
    pub fn complete(&self, program: &GroundProgram, mut drawn: Vec<AtomId>) -> Result<Vec<AtomId>> {
        let listed: FxHashSet<ChoiceId> = self.0.iter().map(|choice| choice.id).collect();
        for id in program.choices.ids().filter(|id| !listed.contains(id)) {
            let choice = Listed::new(program, id)?;
            drawn.extend(choice.outcomes.last().and_then(|&outcome| choice.atoms.get(outcome)));
        }
        Ok(drawn)
    }

    /// Each total choice with its probability, where no choice has intervals.
    pub fn precise(&self) -> impl Iterator<Item = (Vec<Literal>, DoubleDouble)> {
        let outcomes = self.0.iter().map(|choice| {
            let mass = |weight: &BigInt| {
                DoubleDouble::from(&num_rational::Ratio::new_raw(weight.clone(), choice.scale.clone()))
            };
            let weighted = choice.outcomes.iter().zip(&choice.vertices[0]);
            weighted.map(|(&outcome, weight)| (choice, outcome, mass(weight))).collect_vec()
        });
        outcomes.multi_cartesian_product().map(|drawn| {
            let literals = drawn.iter().flat_map(|&(choice, outcome, _)| choice.literals(outcome));
            (literals.collect(), drawn.iter().map(|&(.., mass)| mass).product())
        })
    }

    /// For each way to pick a vertex of every choice, the mass of each event, all times one constant.
    /// `events` says which of them a total choice belongs to.
    pub fn weigh(
        &self,
        budget: &Budget,
        mut events: impl FnMut(&[Literal]) -> Result<Vec<bool>>,
    ) -> Result<Vec<Vec<BigInt>>> {
        let (count, mut done) = (self.count(), 0);
        budget.statistic("total choices listed", count);
        // A choice with one outcome takes no level of the recursion, since there may be any number of them.
        let (sure, open): (Vec<_>, Vec<_>) = self.0.iter().partition(|choice| choice.outcomes.len() == 1);
        let mut drawn = sure.iter().flat_map(|choice| choice.literals(choice.outcomes[0])).collect();
        weigh(&open, &mut drawn, budget, &mut |drawn| {
            done += 1;
            budget.progress(|| format!("{done} of {count} total choices"));
            events(drawn)
        })
    }
}

fn weigh(
    choices: &[&Listed],
    drawn: &mut Vec<Literal>,
    budget: &Budget,
    events: &mut dyn FnMut(&[Literal]) -> Result<Vec<bool>>,
) -> Result<Vec<Vec<BigInt>>> {
    let Some((choice, rest)) = choices.split_first() else {
        return Ok(vec![events(drawn)?.into_iter().map(BigInt::from).collect()]);
    };
    let mut given_outcome = Vec::new();
    for &outcome in &choice.outcomes {
        drawn.extend(choice.literals(outcome));
        given_outcome.push(weigh(rest, drawn, budget, events)?);
        drawn.truncate(drawn.len() - choice.atoms.len());
    }
    let mix = |(weights, pick): (&Vec<BigInt>, usize)| {
        budget.check()?;
        let mass = |event: usize| weights.iter().zip(&given_outcome).map(|(w, masses)| w * &masses[pick][event]).sum();
        Ok((0..given_outcome[0][pick].len()).map(mass).collect())
    };
    choice.vertices.iter().cartesian_product(0..given_outcome[0].len()).map(mix).collect()
}
