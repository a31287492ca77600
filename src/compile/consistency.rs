//! Whether every total choice has a stable model, and if not, their mass and one of them.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::circuit::Circuit;
use super::end::{End, Side, enclose};
use super::evaluate::point::Point;
use super::evaluate::search::{Depth, Least};
use super::evaluate::tape::total;
use super::evaluate::weight::{Real, Residue, Weight, Wide};
use super::labels::Labels;
use super::logic::{Logic, constant};
use super::network::Draw;
use super::race::Effort;
use super::too_hard;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::term::Rational;
use crate::ground::program::{ChoiceId, GroundProgram};
use crate::ground::question::{Bounds, Inconsistency};

/// A smaller inconsistent mass would lose digits when it is found as 1 less the consistent one.
const SMALL_MASS: f64 = 1e-4;

pub struct Consistency {
    logic: Logic,
    circuit: Circuit,
    effort: Effort,
}

impl Consistency {
    /// Nothing if the form of the rules alone shows that there is always a stable model.
    pub fn new(mut logic: Logic, effort: Effort, budget: &Budget) -> Result<Option<Consistency>> {
        (logic.outputs, logic.evidence) = (vec![constant(true)], Vec::new());
        logic.slice();
        if logic.rules.is_empty() {
            return Ok(None);
        }
        let logic = logic.prepare(budget)?;
        let circuit = Circuit::new(&logic, None, effort, budget)?.ok_or_else(too_hard)?;
        Ok(Some(Consistency { logic, circuit, effort }))
    }

    pub fn check(
        &self,
        program: &GroundProgram,
        labels: &Labels,
        exact: bool,
        budget: &Budget,
    ) -> Result<Option<Inconsistency>> {
        let mut point = Point::new(&self.circuit.tape, labels);
        if self.holds_at(&point, budget)? {
            return Ok(None);
        }
        // Each choice takes its last possible outcome, which is "none of them" if it can be, unless the conflict needs another.
        let mut drawn = self.forced(&point, labels, budget)?;
        drawn.iter().for_each(|(&choice, &outcome)| point.fix(choice, outcome));
        let choices = point.0.keys().copied().filter(|choice| !drawn.contains_key(choice)).sorted().collect_vec();
        self.narrow(&choices, &mut point, &mut drawn, labels, budget)?;
        let witness = program.choices.entries().filter_map(|(id, choice)| {
            let outcome = drawn.get(&id).copied().or_else(|| labels.of(id).support().last())?;
            Some(choice.alternatives.get(outcome)?.atom)
        });
        Ok(Some(Inconsistency { mass: self.mass(labels, exact, budget)?, witness: witness.collect() }))
    }

    fn total(&self, cells: &[Residue]) -> Residue {
        total(cells, self.circuit.consistent())
    }

    fn holds_at(&self, point: &Point, budget: &Budget) -> Result<bool> {
        Ok(self.total(&point.evaluate(&self.circuit.tape, budget)?) == Residue::unit())
    }

    /// The outcomes that every total choice without a stable model has, from one backward pass.
    fn forced(&self, point: &Point, labels: &Labels, budget: &Budget) -> Result<FxHashMap<ChoiceId, usize>> {
        let (tape, cells) = (&self.circuit.tape, point.evaluate(&self.circuit.tape, budget)?);
        let slopes = tape.slopes(&cells, self.circuit.consistent(), budget)?;
        let mut derivatives = point.0.clone();
        derivatives.values_mut().for_each(|by_outcome| by_outcome.fill(Residue::nothing()));
        for (&cell, draws) in tape.terms.iter().zip(tape.draws.iter()) {
            for draw in draws {
                let others = draws.iter().filter(|other| other.choice != draw.choice);
                let slope = others.fold(slopes[cell as usize], |slope, &other| slope.times(&point.weight(other)));
                derivatives.entry(draw.choice).and_modify(|by_outcome| by_outcome[draw.outcome as usize].add(&slope));
            }
        }
        let whole = self.total(&cells);
        let forced = derivatives.into_iter().filter_map(|(choice, by_outcome)| {
            // The total is affine in one choice's weights, so this is what it becomes under each sure outcome.
            let rest = by_outcome
                .iter()
                .zip(&point.0[&choice])
                .fold(whole, |rest, (slope, weight)| rest.minus(slope.times(weight)));
            let conflicting =
                labels.of(choice).support().filter(|&outcome| by_outcome[outcome] != Residue::unit().minus(rest));
            Some((choice, conflicting.exactly_one().ok()?))
        });
        Ok(forced.collect())
    }

    /// Fixes these choices so that some total choice without a stable model remains.
    fn narrow(
        &self,
        choices: &[ChoiceId],
        point: &mut Point,
        drawn: &mut FxHashMap<ChoiceId, usize>,
        labels: &Labels,
        budget: &Budget,
    ) -> Result<()> {
        let mut trial = point.clone();
        choices.iter().for_each(|&choice| trial.fix(choice, labels.of(choice).support().last().unwrap_or(0)));
        if !self.holds_at(&trial, budget)? {
            *point = trial;
        } else if let &[choice] = choices {
            for outcome in labels.of(choice).support() {
                point.fix(choice, outcome);
                drawn.insert(choice, outcome);
                if !self.holds_at(point, budget)? {
                    break;
                }
            }
        } else {
            choices
                .chunks(choices.len().div_ceil(2))
                .try_for_each(|half| self.narrow(half, point, drawn, labels, budget))?;
        }
        Ok(())
    }

    fn mass(&self, labels: &Labels, exact: bool, budget: &Budget) -> Result<Bounds> {
        let has_intervals = self.circuit.tape.draws.iter().flatten().any(|draw| labels.is_interval(draw.choice));
        let with_spine = || Circuit::new(&self.logic, Some(labels), self.effort, budget)?.ok_or_else(too_hard);
        let with_spine = has_intervals.then(with_spine).transpose()?;
        let circuit = with_spine.as_ref().unwrap_or(&self.circuit);
        if !exact {
            let rounded = mass_in::<Wide>(circuit, labels, budget)?;
            if rounded.lower.value >= SMALL_MASS {
                return Ok(rounded);
            }
        }
        let mut mass = mass_in::<Rational>(circuit, labels, budget)?;
        [&mut mass.lower, &mut mass.upper].into_iter().for_each(|end| end.exact = end.exact.take().filter(|_| exact));
        Ok(mass)
    }
}

fn mass_in<R: Real>(circuit: &Circuit, labels: &Labels, budget: &Budget) -> Result<Bounds> {
    let end = |side| -> Result<End> {
        let mut sums = [None, Some(circuit.consistent())];
        if side == Side::Upper {
            sums.reverse();
        }
        let weight = |draw: Draw| R::vertices(labels.of(draw.choice))[0][draw.outcome as usize].clone();
        let search = circuit.search(0, sums, labels, |choice| labels.is_interval(choice), weight, budget)?;
        let least = search.least(Depth::Full, budget);
        if let Some(limit) = least.limit {
            return Err(
                limit.note("some total choice has no stable model, and the run stopped while bounding their mass")
            );
        }
        let mut odds = least.odds.unwrap_or([R::unit(), R::nothing()]);
        if side == Side::Upper {
            odds.reverse();
        }
        let [mut lost, kept] = odds;
        lost.add(&kept.negated());
        Ok(End::new(Least { odds: Some([lost, kept]), outer: None, limit: None }, Side::Lower))
    };
    Ok(enclose(&end(Side::Lower)?, &end(Side::Upper)?))
}
