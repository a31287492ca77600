//! A question compiled once, to be answered under any labels.

use rayon::prelude::*;

use super::circuit::{Circuit, End, Side};
use super::eliminate::Effort;
use super::labels::Labels;
use super::logic::{Logic, constant};
use super::too_hard;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::ground::question::{Answer, Bounds, Probability};

/// The work, for each rule, within which compiling all queries together is taken without a comparison.
const CHEAP: u64 = if cfg!(test) { 30 } else { 400 };

/// Queries that are compiled together.
enum Group {
    Shared(Circuit),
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
        let together = |work: u64| Group::new(&logic, labels, Effort(work.min(effort.0)), budget);
        if count <= 1 {
            return Ok(Queries { groups: vec![together(effort.0)?.ok_or_else(too_hard)?], count });
        }
        // Queries that each have a loop or a guess of their own can be far wider together than alone.
        if let Some(group) = together(CHEAP * (logic.rules.len() + logic.roots.len() + count) as u64)? {
            return Ok(Queries { groups: vec![group], count });
        }
        let alone = |query: usize| {
            let mut own = Logic { outputs: vec![logic.outputs[query]], ..logic.clone() };
            own.slice();
            Group::new(&own, labels, effort, budget)?.ok_or_else(too_hard)
        };
        let samples = if count > 4 { vec![count / 2, count - 1] } else { Vec::new() };
        let sampled: Vec<Group> = samples.par_iter().map(|&query| alone(query)).collect::<Result<_>>()?;
        if let Some(work) = sampled.iter().map(Group::work).max()
            && let Some(group) =
                together((work + CHEAP / 4 * logic.rules.len() as u64).saturating_mul(count as u64 / 4))?
        {
            return Ok(Queries { groups: vec![group], count });
        }
        let rest = (0..count).into_par_iter().filter(|query| !samples.contains(query));
        let mut groups: Vec<Group> = rest.map(alone).collect::<Result<_>>()?;
        samples.into_iter().zip(sampled).for_each(|(query, group)| groups.insert(query, group));
        Ok(Queries { groups, count })
    }

    pub fn answer(&self, labels: &Labels, exact: bool, budget: &Budget) -> Result<Answer> {
        let (mut bounds, mut stopped) = (Vec::new(), None);
        for group in &self.groups {
            let ends = match group {
                Group::Shared(circuit) => circuit.ends(&[Side::Lower, Side::Upper], labels, exact, budget)?,
                Group::Apart(circuits) => [
                    circuits[0].ends(&[Side::Lower], labels, exact, budget)?,
                    circuits[1].ends(&[Side::Upper], labels, exact, budget)?,
                ]
                .concat(),
            };
            for (lower, upper) in ends[0].iter().zip(&ends[1]) {
                let limit = [lower, upper].into_iter().find_map(|end| end.stopped.as_ref());
                if limit.is_none() && !lower.contested && !upper.contested {
                    return Ok(Answer { bounds: None, stopped: None });
                }
                stopped = stopped.or(limit.map(|(limit, _)| limit.clone()));
                bounds.push(enclose(lower, upper));
            }
        }
        bounds.truncate(self.count);
        Ok(Answer { bounds: Some(bounds), stopped })
    }
}

pub fn enclose(lower: &End, upper: &End) -> Bounds {
    let outer =
        |end: &End| end.stopped.as_ref().map_or(end.inner.clone(), |&(_, value)| Probability { value, exact: None });
    let inner = (lower.stopped.is_some() || upper.stopped.is_some()).then_some([lower.inner.value, upper.inner.value]);
    Bounds { lower: outer(lower), upper: outer(upper), inner }
}

impl Group {
    fn new(logic: &Logic, labels: &Labels, effort: Effort, budget: &Budget) -> Result<Option<Group>> {
        let compile = |logic| Circuit::new(logic, labels, effort, budget);
        let extremes = logic.extremes();
        let Some([lower, upper]) = &extremes else { return Ok(compile(logic)?.map(Group::Shared)) };
        let (lower, upper) = rayon::join(|| compile(lower), || compile(upper));
        Ok(lower?.zip(upper?).map(|(lower, upper)| Group::Apart(Box::new([lower, upper]))))
    }

    fn work(&self) -> u64 {
        match self {
            Group::Shared(circuit) => circuit.work,
            Group::Apart(circuits) => circuits[0].work.max(circuits[1].work),
        }
    }
}
