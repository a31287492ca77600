//! Estimates of the bounds on a problem's queries, from random total choices.

use super::{LostMass, Problem};
use crate::analysis::Class;
use crate::base::budget::Budget;
use crate::base::engine::OnInconsistent;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::sample::{Estimate, Sampled, sample};

/// The samples that [`can_estimate`] draws.
const TRIAL: u64 = 1024;

pub struct Estimated {
    /// The lower and the upper bound of each query of the program.
    pub bounds: Vec<[Estimate; 2]>,
    /// The least and the greatest share of the samples that had no stable model.
    pub inconsistent: [f64; 2],
    /// Whether the shape of the rules proves the program consistent, which samples cannot.
    pub is_surely_consistent: bool,
}

pub fn estimate(
    problem: &Problem,
    policy: OnInconsistent,
    count: u64,
    seed: u64,
    budget: &Budget,
) -> Result<Estimated> {
    let (program, mut by_question, mut lost) = (&problem.program, Vec::new(), [0.0; 2]);
    for (position, question) in problem.questions.iter().enumerate() {
        let Sampled { bounds, inconsistent, witness } = sample(program, question, count, seed, budget)?;
        if let Some(witness) = witness {
            problem.admit(policy, LostMass::Estimate(inconsistent[1]), &witness, budget)?;
        }
        lost = inconsistent;
        by_question.push(bounds.ok_or_else(|| {
            let error = Error::limit(format!("none of the {count} samples has a stable model that holds the evidence"));
            let places =
                problem.condition_of(position).into_iter().chain(program.evidence.first().map(|&(_, span)| span));
            places.fold(error, Error::at).help("draw more samples, or leave out --samples")
        })?);
    }
    let is_surely_consistent = Class::of(program).is_plainly_consistent() && program.unproved_loop.is_none();
    Ok(Estimated { bounds: problem.in_query_order(by_question), inconsistent: lost, is_surely_consistent })
}

/// Whether sampling gives estimates for a problem. Where evidence, intervals or guesses could prevent that,
/// a short trial decides, which may run after the budget is spent.
pub fn can_estimate(problem: &Problem, policy: OnInconsistent, budget: &Budget) -> bool {
    let (program, class) = (&problem.program, Class::of(&problem.program));
    let is_plain = class.is_stratified()
        && class.is_plainly_consistent()
        && problem.questions.iter().all(|question| question.evidence == Formula::TRUE)
        && !program.choices.ids().any(|choice| program.is_interval(choice));
    is_plain || estimate(problem, policy, TRIAL, 0, &budget.overtime()).is_ok()
}
