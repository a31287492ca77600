//! A question compiled once, to be answered under any labels.

use rayon::prelude::*;

use super::circuit::{Circuit, Totals};
use super::end::{End, Side, enclose};
use super::evaluate::search::Depth;
use super::evaluate::weight::Wide;
use super::labels::Labels;
use super::logic::{Logic, Slicer, constant};
use super::race::Effort;
use super::too_hard;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::term::Rational;
use crate::ground::question::Answer;

const SIDES: [Side; 2] = [Side::Lower, Side::Upper];

/// The work, for each rule, within which compiling all queries together is taken without a comparison.
const CHEAP: u64 = if cfg!(test) { 30 } else { 400 };
/// A part of the work, for each atom, that any compilation takes to get going.
const PREPARING: u64 = 10;
/// The queries whose slices are measured, to estimate those of all.
const SIZED: usize = 4;

/// Queries that are compiled together.
enum Group {
    Shared(Box<Circuit>),
    /// Settled guesses make the lower and the upper bound two programs.
    Apart(Box<[Circuit; 2]>),
}

pub struct Queries {
    groups: Vec<Group>,
    count: usize,
}

impl Queries {
    pub fn new(mut logic: Logic, labels: &Labels, effort: Effort, budget: &Budget) -> Result<Queries> {
        let count = logic.outputs.len();
        if count == 0 {
            logic.outputs.push(constant(true));
        }
        let logic = logic.prepare(budget)?;
        let together = |work: u64| Group::new(&logic, labels, effort.at_most(work), budget);
        if count <= 1 {
            return Ok(Queries { groups: vec![together(effort.work)?.ok_or_else(too_hard)?], count });
        }
        // Queries can be far wider together than alone. So together they get only a part of what they take alone.
        let slicer = Slicer::new(&logic);
        let slice = (1..=SIZED).map(|part| slicer.size(part * (count - 1) / SIZED)).sum::<usize>() / SIZED;
        let preparing = (count * (slice + 10)) as u64 * PREPARING;
        let first_try = preparing.min(CHEAP * (logic.rules.len() + logic.roots.len() + count) as u64);
        if let Some(group) = together(first_try)? {
            return Ok(Queries { groups: vec![group], count });
        }
        let alone = |query: usize| Group::new(&slicer.slice(query), labels, effort, budget)?.ok_or_else(too_hard);
        let samples = if count > 4 { vec![count / 2, count - 1] } else { Vec::new() };
        let sampled: Vec<Group> = samples.par_iter().map(|&query| alone(query)).collect::<Result<_>>()?;
        let second_try = sampled.iter().map(|group| group.work().saturating_mul(count as u64 / 4) + preparing).max();
        if let Some(work) = second_try.filter(|&work| work > 2 * first_try)
            && let Some(group) = together(work)?
        {
            return Ok(Queries { groups: vec![group], count });
        }
        let rest = (0..count).into_par_iter().filter(|query| !samples.contains(query));
        let mut groups: Vec<Group> = rest.map(alone).collect::<Result<_>>()?;
        samples.into_iter().zip(sampled).for_each(|(query, group)| groups.insert(query, group));
        Ok(Queries { groups, count })
    }

    pub fn answer(&self, labels: &Labels, exact: bool, budget: &Budget) -> Result<Answer> {
        let search = |group: &Group, depth| match exact {
            true => group.ends::<Rational>(labels, depth, budget),
            false => group.ends::<Wide>(labels, depth, budget),
        };
        // Every bound gets an inner and an outer value before any search may use up the time.
        let mut groups: Vec<_> =
            self.groups.par_iter().map(|group| search(group, Depth::Quick)).collect::<Result<_>>()?;
        let mut stopped = None;
        for (group, ends) in self.groups.iter().zip(&mut groups) {
            if ends.iter().flatten().any(|end| end.outer.is_some()) {
                let deeper = search(group, Depth::Full).map_err(|limit| stopped = Some(limit)).unwrap_or_default();
                for ((ends, deeper), side) in ends.iter_mut().zip(deeper).zip(SIDES) {
                    for (end, mut deeper) in ends.iter_mut().zip(deeper) {
                        stopped = deeper.limit.take().or(stopped);
                        end.deepen(deeper, side);
                    }
                }
            }
        }
        let pairs = || groups.iter().flat_map(|ends| ends[0].iter().zip(&ends[1]));
        let impossible =
            pairs().any(|(lower, upper)| [lower, upper].iter().all(|end| !end.contested && end.outer.is_none()));
        let bounds = pairs().map(|(lower, upper)| enclose(lower, upper)).take(self.count);
        let stopped = stopped.filter(|_| groups.iter().flatten().flatten().any(|end| end.outer.is_some()));
        Ok(Answer { bounds: (!impossible).then(|| bounds.collect()), stopped, proves_consistency: false })
    }

    /// Whether every total choice has a stable model. The question must have no evidence.
    pub fn is_consistent(&self, labels: &Labels, budget: &Budget) -> Result<bool> {
        match &self.groups[0] {
            Group::Shared(circuit) => circuit.is_consistent(labels, budget),
            Group::Apart(circuits) => circuits[0].is_consistent(labels, budget),
        }
    }
}

impl Group {
    fn new(logic: &Logic, labels: &Labels, effort: Effort, budget: &Budget) -> Result<Option<Group>> {
        let compile = |logic| Circuit::new(logic, Some(labels), effort, budget);
        let extremes = logic.extremes();
        let Some([lower, upper]) = &extremes else { return Ok(compile(logic)?.map(Box::new).map(Group::Shared)) };
        let (lower, upper) = rayon::join(|| compile(lower), || compile(upper));
        Ok(lower?.zip(upper?).map(|(lower, upper)| Group::Apart(Box::new([lower, upper]))))
    }

    /// For each side, the bound of every query.
    fn ends<R: Totals>(&self, labels: &Labels, depth: Depth, budget: &Budget) -> Result<Vec<Vec<End>>> {
        let circuits = match self {
            Group::Shared(circuit) if depth == Depth::Quick => return circuit.ends::<R>(&SIDES, labels, depth, budget),
            Group::Shared(circuit) => [&**circuit; 2],
            Group::Apart(circuits) => circuits.each_ref(),
        };
        let one_side =
            |(circuit, side): (&Circuit, Side)| Ok(circuit.ends::<R>(&[side], labels, depth, budget)?.remove(0));
        circuits.into_par_iter().zip(SIDES).map(one_side).collect()
    }

    fn work(&self) -> u64 {
        match self {
            Group::Shared(circuit) => circuit.work,
            Group::Apart(circuits) => circuits[0].work.max(circuits[1].work),
        }
    }
}
