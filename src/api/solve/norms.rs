//! How a policy fares with each norm.

use super::{Move, NormReport};
use crate::base::error::{Error, ErrorKind, Result};
use crate::model::Step;
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::compliance::Inquiry;
use crate::plan::planner::Planner;
use crate::plan::problem::{Keep, ValueFunction};
use crate::policy::names::Namer;

/// Each norm's name and kind, with nothing measured.
pub(in crate::api) fn declared(step: &Step) -> Vec<NormReport> {
    let reports = step.program.process.norms.iter().map(|norm| NormReport {
        name: step.program.terms.show(norm.name),
        hard: norm.sanction.is_none(),
        sanction: norm.sanction,
        priority: norm.sanction.is_none().then_some(norm.priority),
        ..NormReport::default()
    });
    reports.collect()
}

/// Fills in whether, how and how often a policy breaks each norm. Without a start, the worst state counts.
pub(in crate::api) fn measure(
    planner: Planner,
    policy: &[Vec<u32>],
    error: f64,
    reports: &mut [NormReport],
) -> Result<()> {
    let Planner { explored, problem } = planner;
    let namer = Namer::new(explored.step);
    for (norm, report) in reports.iter_mut().enumerate() {
        let inquiry = Inquiry { explored, problem, policy, norm };
        let breach = inquiry.breach()?;
        report.kept = Some(breach.is_none());
        let Some(breach) = breach else {
            report.violations = Some(0.0);
            continue;
        };
        let counts = within(
            planner.evaluate(policy, RewardModel::violations(&[norm], -1.0), Nature::Worst, Keep::Nothing)?,
            error,
        )?
        .values;
        let worst = explored.at_start(&counts, Nature::Worst).unwrap_or_else(|| Nature::Worst.extreme().of(counts));
        report.violations = Some((-worst).max(0.0) + 0.0);
        if report.hard {
            let name = |(state, action)| Move::new(&namer, &explored.state(state), action);
            report.run = inquiry.run(&breach)?.into_iter().map(name).collect();
        }
    }
    Ok(())
}

/// A plan, unless it stopped before its values were as accurate as the rest of a result.
pub(in crate::api) fn within(plan: ValueFunction, error: f64) -> Result<ValueFunction> {
    match plan.stopped {
        Some(limit) if plan.error > error => Err(limit),
        _ => Ok(plan),
    }
}

/// Keeps a limit that cut a result short as its shortfall, since what came before it still stands.
pub(in crate::api) fn up_to_limit(result: Result<()>, stopped: &mut Option<Error>) -> Result<()> {
    match result {
        Err(limit) if limit.kind() == ErrorKind::Limit => {
            stopped.get_or_insert(limit);
            Ok(())
        }
        result => result,
    }
}

impl Move {
    pub(in crate::api) fn new(namer: &Namer, state: &[u32], action: u32) -> Move {
        Move { state: namer.state(state), memory: namer.memory(state), action: namer.action(action) }
    }
}
