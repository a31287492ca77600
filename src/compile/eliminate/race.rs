//! No one heuristic suits every program, and estimates miss what diagrams save. So two plans race,
//! in rounds of doubling work. The one that needs less work wins, whatever the clock and the cores do.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::order::Heuristic;
use super::plan::Plan;
use super::run::{Eliminated, Run};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::compile::network::Network;
use crate::ground::program::ChoiceId;

/// The work that the first plan may do alone, for each factor.
const HEAD_START: u64 = if cfg!(test) { 2 } else { 200 };
/// Finding a plan takes about as long as this much work, for each factor.
const PLANNING: u64 = if cfg!(test) { 4 } else { 400 };

/// The most work to spend before giving up.
#[derive(Clone, Copy, Debug)]
pub struct Effort(pub u64);

impl Effort {
    pub const UNLIMITED: Effort = Effort(u64::MAX);
}

/// Nothing if no plan gets through within the effort, or has tables that fit.
pub fn eliminate<'a>(
    network: &'a Network,
    searched: &FxHashSet<ChoiceId>,
    effort: Effort,
    budget: &Budget,
) -> Result<Option<Eliminated>> {
    let plan = |heuristic| Plan::new(network, heuristic, searched, budget);
    let cheapest = |heuristics: Vec<Heuristic>| {
        let cheaper = |a: Option<Plan<'a>>, b| Ok(a.into_iter().chain(b).min_by(|a, b| a.cost.total_cmp(&b.cost)));
        heuristics.into_par_iter().map(plan).try_reduce(|| None, cheaper)
    };
    let size = network.factors.len() as u64 + 1;
    let mut runs = [plan(Heuristic::MinFill { seed: 0 })?.map(Run::new), None];
    let (mut limit, mut seeds) = ((HEAD_START * size).min(effort.0), 1);
    for round in 0.. {
        if let Some(winner) = race(&mut runs, limit, budget)? {
            let (Plan { heuristic, width, .. }, work) = (&winner.plan, winner.work());
            budget.statistic("compiled", format_args!("{size} factors by {heuristic:?}, width {width}, work {work}"));
            return Ok(Some(winner.finish()));
        }
        if limit >= effort.0 || round > 0 && runs.iter().all(Option::is_none) {
            break;
        }
        limit = limit.saturating_mul(2).min(effort.0);
        if round == 0 {
            runs[1] =
                cheapest(vec![Heuristic::Sweep { greedy: true }, Heuristic::Sweep { greedy: false }])?.map(Run::new);
        }
        // A share of the work goes to looking for a min-fill order that is worth starting again for.
        let (cost, spent) = runs[0].as_ref().map_or((f64::INFINITY, 0), |run| (run.plan.cost, run.work()));
        let more = seeds..(limit / (8 * PLANNING * size)).clamp(seeds, 256);
        seeds = more.end;
        let best = cheapest(more.map(|seed| Heuristic::MinFill { seed }).collect())?;
        if let Some(better) = best.filter(|best| best.cost < 0.7 * (cost - spent as f64).max(cost / 3.0)) {
            runs[0] = Some(Run::new(better));
        }
        make_room(&mut runs, budget)?;
    }
    Ok(None)
}

/// Takes each run up to `limit`, and returns the one that finished with the least work.
fn race<'a>(runs: &mut [Option<Run<'a>>; 2], limit: u64, budget: &Budget) -> Result<Option<Run<'a>>> {
    let record = AtomicU64::new(u64::MAX);
    let advance = |run: &mut Option<Run>| {
        let Some(run) = run else { return Ok(()) };
        run.advance(limit, &record, budget)?;
        if run.is_done() {
            record.fetch_min(run.work(), Relaxed);
        }
        Ok(())
    };
    match runs {
        [only, None] => advance(only)?,
        [first, second] => {
            let (first, second) = rayon::join(|| advance(first), || advance(second));
            first.and(second)?;
        }
    }
    let record = record.into_inner();
    Ok(runs.iter_mut().find_map(|run| run.take_if(|run| run.is_done() && run.work() == record)))
}

/// A round may double what the runs hold. If that does not fit, only the one that has come further goes on.
fn make_room(runs: &mut [Option<Run>; 2], budget: &Budget) -> Result<(), Error> {
    if let [Some(first), Some(second)] = runs {
        let held = first.bytes() + second.bytes();
        if held > 1 << 26 && held > budget.free_memory() / 2 {
            let share = |run: &Run| run.progress().0 as f64 / run.progress().1 as f64;
            let behind = usize::from(share(first) >= share(second));
            runs[behind] = None;
        }
    }
    budget.check()
}
