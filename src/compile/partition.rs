//! Which queries share a circuit. Together they share the work on what they have in common, as all the marginals of
//! a network do. But together they can also be far wider than any one alone, as all the paths of a graph are.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::masses::{MassCircuit, Side};
use super::parameters::Parameters;
use super::too_wide;
use crate::analysis::{Slicer, Subprogram, constant};
use crate::base::budget::Budget;
use crate::base::error::Result;

/// The queries whose slices are measured, to estimate the size of all.
const MEASURED: usize = 4;

/// Consecutive queries of one question.
pub struct Part {
    /// Empty for a question without queries, whose circuit only tells whether the evidence is possible.
    pub queries: Range<usize>,
    /// The error is the limit that stopped their compilation.
    pub circuits: Result<SideCircuits>,
}

/// One circuit for both bounds, or one for each where deciding the monotone guesses gives two programs.
pub struct SideCircuits {
    lower: MassCircuit,
    upper: Option<MassCircuit>,
}

impl SideCircuits {
    fn new(subprogram: &Subprogram, parameters: &Parameters, work: u64, budget: &Budget) -> Result<SideCircuits> {
        let compile = |subprogram| MassCircuit::new(subprogram, Some(parameters), work, budget)?.ok_or_else(too_wide);
        let extremes = subprogram.extremes();
        let Some([lower, upper]) = &extremes else {
            return Ok(SideCircuits { lower: compile(subprogram)?, upper: None });
        };
        let (lower, upper) = rayon::join(|| compile(lower), || compile(upper));
        Ok(SideCircuits { lower: lower?, upper: Some(upper?) })
    }

    /// Each circuit, with the bounds that it gives.
    pub fn with_sides(&self) -> Vec<(&MassCircuit, &'static [Side])> {
        match &self.upper {
            None => vec![(&self.lower, &Side::BOTH)],
            Some(upper) => vec![(&self.lower, &[Side::Lower]), (upper, &[Side::Upper])],
        }
    }

    fn work(&self) -> u64 {
        self.lower.work.max(self.upper.as_ref().map_or(0, |upper| upper.work))
    }
}

/// Compiles the outputs of a subprogram, together if that takes less than a part of what they take alone.
pub fn partition(mut subprogram: Subprogram, parameters: &Parameters, work: u64, budget: &Budget) -> Vec<Part> {
    let (count, tuning) = (subprogram.outputs.len(), subprogram.tuning);
    let whole = |circuits| vec![Part { queries: 0..count, circuits }];
    if count == 0 {
        subprogram.outputs.push(constant(true));
    }
    let subprogram = match subprogram.simplified(budget) {
        Ok(subprogram) => subprogram,
        Err(limit) => return whole(Err(limit)),
    };
    let together = |most: u64| SideCircuits::new(&subprogram, parameters, most.min(work), budget);
    if count <= 1 {
        return whole(together(work));
    }

    let slicer = Slicer::new(&subprogram);
    let slice = (1..=MEASURED).map(|part| slicer.size(part * (count - 1) / MEASURED)).sum::<usize>() / MEASURED;
    let startup = (count * (slice + 10)) as u64 * tuning.startup_work_per_atom;
    let size = (subprogram.rules().len() + subprogram.roots.len() + count) as u64;
    let first_try = startup.min(tuning.joint_work_per_rule * size);
    if let Ok(circuits) = together(first_try) {
        return whole(Ok(circuits));
    }

    // After one query has met a limit, no more are started: each of them could take as long.
    let stopped = OnceLock::new();
    let alone = |query: usize| {
        let circuits = match stopped.get().cloned() {
            Some(limit) => Err(limit),
            None => SideCircuits::new(&slicer.slice(query), parameters, work, budget),
        };
        Part { queries: query..query + 1, circuits: circuits.inspect_err(|limit| _ = stopped.set(limit.clone())) }
    };
    let samples = if count > tuning.most_unsampled_queries { vec![count / 2, count - 1] } else { Vec::new() };
    let mut parts: Vec<Part> = samples.par_iter().map(|&query| alone(query)).collect();
    let sampled_work = parts.iter().flat_map(|part| &part.circuits).map(SideCircuits::work).max();
    let second_try = sampled_work.map_or(0, |work| work.saturating_mul(count as u64 / 4) + startup);
    if second_try > 2 * first_try
        && stopped.get().is_none()
        && let Ok(circuits) = together(second_try)
    {
        return whole(Ok(circuits));
    }
    parts.par_extend((0..count).into_par_iter().filter(|query| !samples.contains(query)).map(alone));
    parts.sort_by_key(|part| part.queries.start);
    parts
}

/// Whether the circuits of a question without evidence show that every total choice has a stable model.
pub fn proves_consistency(parts: &[Part], parameters: &Parameters, budget: &Budget) -> bool {
    let Some(circuits) = parts.iter().flat_map(|part| &part.circuits).next() else { return false };
    let budget = &budget.check().map_or_else(|_| budget.overtime(), |()| budget.clone());
    circuits.lower.is_consistent(parameters, budget).unwrap_or(false)
}
