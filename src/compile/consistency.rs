//! Whether every total choice has a stable model, and if not, their mass and one of them.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::arithmetic::{Draw, RandomPoint, Real, Residue, Semiring, Wide, total};
use super::masses::MassCircuit;
use super::parameters::Parameters;
use super::search::{Search, SearchState};
use super::{Circuit, Task, too_wide};
use crate::analysis::{Subprogram, constant};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::term::Rational;
use crate::base::tuning::Tuning;
use crate::ground::program::{ChoiceId, GroundProgram};
use crate::ground::question::{Bounds, Inconsistency, Probability};

/// A smaller inconsistent mass would lose digits when it is found as 1 less the consistent one.
const SMALL_MASS: f64 = 1e-4;

/// The task of finding the total choices without a stable model.
pub struct FindInconsistency<'p> {
    /// The program that was compiled. It names the atoms of the witness.
    pub program: &'p GroundProgram,
    /// Whether to give their mass as a fraction too.
    pub exact: bool,
}

impl Task<'_> for FindInconsistency<'_> {
    type Output = Result<Option<Inconsistency>>;

    fn run(self, circuit: &Circuit, parameters: &Parameters, budget: &Budget) -> Self::Output {
        let Some(consistency) = circuit.consistency.as_ref().map_err(Clone::clone)? else { return Ok(None) };
        consistency.check(self.program, parameters, self.exact, budget)
    }
}

/// The circuit for the mass of the total choices that have a stable model.
pub struct ConsistencyCircuit {
    /// Kept, with the work, to compile it again with a spine if an inconsistent mass depends on intervals.
    subprogram: Subprogram,
    work: u64,
    masses: MassCircuit,
}

impl ConsistencyCircuit {
    /// `None` if simplification shows that there is always a stable model.
    pub fn new(mut subprogram: Subprogram, work: u64, budget: &Budget) -> Result<Option<ConsistencyCircuit>> {
        (subprogram.outputs, subprogram.evidence) = (vec![constant(true)], Vec::new());
        subprogram.slice();
        let subprogram = subprogram.simplified(budget)?;
        if !subprogram.is_constrained() {
            return Ok(None);
        }
        let masses = MassCircuit::new(&subprogram, None, work, budget)?.ok_or_else(too_wide)?;
        Ok(Some(ConsistencyCircuit { subprogram, work, masses }))
    }

    fn check(
        &self,
        program: &GroundProgram,
        parameters: &Parameters,
        exact: bool,
        budget: &Budget,
    ) -> Result<Option<Inconsistency>> {
        let mut point = RandomPoint::new(&self.masses.circuit, parameters);
        if self.holds_at(&point, budget)? {
            return Ok(None);
        }
        // Each choice takes its last possible outcome, mostly "none of them", unless the conflict needs another.
        let mut drawn = self.forced(&point, parameters, budget)?;
        drawn.iter().for_each(|(&choice, &outcome)| point.fix(choice, outcome));
        let choices = point.0.keys().copied().filter(|choice| !drawn.contains_key(choice)).sorted().collect_vec();
        self.narrow(&choices, &mut point, &mut drawn, parameters, budget)?;
        let witness = program.choices.entries().filter_map(|(id, choice)| {
            let outcome = drawn.get(&id).copied().or_else(|| parameters.of(id).support().last())?;
            Some(choice.alternatives.get(outcome)?.atom)
        });
        Ok(Some(Inconsistency { mass: self.mass(parameters, exact, budget)?, witness: witness.collect() }))
    }

    fn total(&self, values: &[Residue]) -> Residue {
        total(values, self.masses.consistent_roots())
    }

    /// Whether every total choice that the point gives a weight has a stable model.
    fn holds_at(&self, point: &RandomPoint, budget: &Budget) -> Result<bool> {
        Ok(self.total(&point.evaluate(&self.masses.circuit, budget)?) == Residue::one())
    }

    /// The outcomes that every total choice without a stable model has, from one backward pass.
    fn forced(
        &self,
        point: &RandomPoint,
        parameters: &Parameters,
        budget: &Budget,
    ) -> Result<FxHashMap<ChoiceId, usize>> {
        let (circuit, values) = (&self.masses.circuit, point.evaluate(&self.masses.circuit, budget)?);
        let adjoints = circuit.adjoints(&values, self.masses.consistent_roots(), budget)?;
        let mut derivatives = point.0.clone();
        derivatives.values_mut().for_each(|by_outcome| by_outcome.fill(Residue::zero()));
        for (&node, draws) in circuit.terms.iter().zip(circuit.draws.iter()) {
            for draw in draws {
                let others = draws.iter().filter(|other| other.choice != draw.choice);
                let adjoint =
                    others.fold(adjoints[node as usize], |adjoint, &other| adjoint.times(&point.weight(other)));
                derivatives.entry(draw.choice).and_modify(|by_outcome| by_outcome[draw.outcome as usize].add(&adjoint));
            }
        }
        let whole = self.total(&values);
        let forced = derivatives.into_iter().filter_map(|(choice, by_outcome)| {
            // The total is affine in one choice's weights, so this is what it becomes under each sure outcome.
            let rest = by_outcome
                .iter()
                .zip(&point.0[&choice])
                .fold(whole, |rest, (adjoint, weight)| rest.minus(adjoint.times(weight)));
            let conflicting =
                parameters.of(choice).support().filter(|&outcome| by_outcome[outcome] != Residue::one().minus(rest));
            Some((choice, conflicting.exactly_one().ok()?))
        });
        Ok(forced.collect())
    }

    /// Fixes these choices so that some total choice without a stable model remains, by bisection.
    fn narrow(
        &self,
        choices: &[ChoiceId],
        point: &mut RandomPoint,
        drawn: &mut FxHashMap<ChoiceId, usize>,
        parameters: &Parameters,
        budget: &Budget,
    ) -> Result<()> {
        let mut trial = point.clone();
        choices.iter().for_each(|&choice| trial.fix(choice, parameters.of(choice).support().last().unwrap_or(0)));
        if !self.holds_at(&trial, budget)? {
            *point = trial;
        } else if let &[choice] = choices {
            for outcome in parameters.of(choice).support() {
                point.fix(choice, outcome);
                drawn.insert(choice, outcome);
                if !self.holds_at(point, budget)? {
                    break;
                }
            }
        } else {
            choices
                .chunks(choices.len().div_ceil(2))
                .try_for_each(|half| self.narrow(half, point, drawn, parameters, budget))?;
        }
        Ok(())
    }

    fn mass(&self, parameters: &Parameters, exact: bool, budget: &Budget) -> Result<Bounds> {
        let has_intervals = self.masses.circuit.draws.iter().flatten().any(|draw| parameters.is_interval(draw.choice));
        let with_spine =
            || MassCircuit::new(&self.subprogram, Some(parameters), self.work, budget)?.ok_or_else(too_wide);
        let with_spine = has_intervals.then(with_spine).transpose()?;
        let (masses, tuning) = (with_spine.as_ref().unwrap_or(&self.masses), self.subprogram.tuning);
        if !exact {
            let rounded = mass_in::<Wide>(masses, parameters, tuning, budget)?;
            if rounded.lower.value >= SMALL_MASS {
                return Ok(rounded);
            }
        }
        let mut mass = mass_in::<Rational>(masses, parameters, tuning, budget)?;
        [&mut mass.lower, &mut mass.upper].into_iter().for_each(|end| end.exact = end.exact.take().filter(|_| exact));
        Ok(mass)
    }
}

/// The least inconsistent mass has the least odds of 1 to the consistent mass, and the greatest has the inverse.
fn mass_in<R: Real>(masses: &MassCircuit, parameters: &Parameters, tuning: &Tuning, budget: &Budget) -> Result<Bounds> {
    let least_odds = |sums| -> Result<[R; 2]> {
        let probability = |draw: Draw| R::vertices(parameters.of(draw.choice))[0][draw.outcome as usize].clone();
        let (spine, values) =
            masses.spine(0, parameters, |choice| parameters.is_interval(choice), probability, budget)?;
        let mut state = SearchState::new();
        Search::new(spine, values, sums, &mut state, tuning).run(usize::MAX, budget).map_err(|limit| {
            limit.note("some total choice has no stable model, and the run stopped while bounding their mass")
        })?;
        Ok(state.incumbent.unwrap_or([R::one(), R::zero()]))
    };
    let lost = |mut all: R, consistent: R| -> Probability {
        all.add(&consistent.negated());
        all.probability(&consistent)
    };
    let [all, most] = least_odds([None, Some(masses.consistent_roots())])?;
    let lower = lost(all, most);
    let [least, all] = least_odds([Some(masses.consistent_roots()), None])?;
    Ok(Bounds { lower, upper: lost(all, least) })
}
