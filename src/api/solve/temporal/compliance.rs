//! Norms beside a temporal goal: the actions that they allow, and how a strategy fares with them.

use indexmap::IndexSet;

use super::Sparse;
use crate::api::NormReport;
use crate::api::solve::norms;
use crate::api::solve::options::checked_discount;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::model::{Extreme, StateId, Step};
use crate::plan::hard;
use crate::plan::mask::ActionSets;
use crate::plan::objective::Accumulation;
use crate::plan::problem::Problem;
use crate::temporal::game::Solved;
use crate::temporal::product::{Board, Product};

/// The discount that weighs violations. Nothing else about a temporal goal is discounted.
pub(in crate::api) fn norm_discount(step: &Step, asked: Option<f64>) -> Result<f64> {
    match asked {
        Some(_) if step.program.process.norms.is_empty() => {
            Err(Error::usage("--discount does not apply to a temporal goal")
                .note("it only weighs the violations of norms, and there are none"))
        }
        Some(1.0) => Err(Error::usage("with a temporal goal, --discount weighs violations, and must be below 1")),
        _ => checked_discount(asked),
    }
}

/// The actions that the hard norms allow, if there are any.
pub(in crate::api) fn allowed(sparse: &Sparse, discount: f64, budget: &Budget) -> Result<Option<ActionSets>> {
    let problem =
        Problem { mdp: &*sparse.rows, accumulation: Accumulation::new(discount, None), epsilon: 1e-6, budget };
    let allowed = problem.allowed(&hard::levels(&sparse.step.program.process.norms));
    let state = |index| sparse.rows.states.get(Id::new(index));
    Ok(allowed.map_err(|failure| failure.explained(sparse.step, state))?.pop())
}

/// Whether a strategy can break each norm, and its worst-case discounted violations. Without a start, the worst state counts.
pub(in crate::api) fn measure_norms(
    Board { step, rows, .. }: Board,
    product: &mut Product,
    solved: &Solved,
    (discount, epsilon): (f64, f64),
    budget: &Budget,
) -> Result<Vec<NormReport>> {
    let mut reports = norms::declared(step);
    if reports.is_empty() {
        return Ok(reports);
    }
    let starts: IndexSet<StateId> =
        rows.start().map_or_else(|| rows.states.ids().collect(), |row| row.next.iter().copied().collect());
    let chain = product.chain(starts.iter().copied(), solved)?;
    for (norm, report) in step.program.process.norms.iter().zip(&mut reports) {
        let broken = |label| f64::from(rows.labels[label].contains(&norm.violation));
        let kept = chain
            .iter()
            .filter_map(|(row, _)| *row)
            .all(|row| row.shape.labels.iter().all(|&label| broken(label) == 0.0));
        let (mut counts, mut rest) = (vec![0.0; chain.len()], 1.0 / (1.0 - discount));
        while !kept && rest > epsilon {
            budget.check()?;
            for (position, (row, next)) in
                chain.iter().enumerate().filter_map(|(position, (row, next))| Some((position, ((*row)?, next))))
            {
                let count = |outcome: usize| broken(row.shape.labels[outcome]) + discount * counts[next[outcome]];
                counts[position] = row.shape.expect(Extreme::Max, count);
            }
            rest *= discount;
        }
        let at = |state| counts[starts.get_index_of(&state).expect("it is a start")];
        let worst = || Extreme::Max.of(counts[..starts.len()].iter().copied());
        report.violations =
            Some(rows.start().map_or_else(worst, |row| row.expect(Extreme::Max, |outcome| at(outcome.next))));
        report.kept = Some(kept);
    }
    Ok(reports)
}
