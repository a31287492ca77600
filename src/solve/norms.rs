//! How a policy fares with each norm.

use schemars::JsonSchema;
use serde::Serialize;

use super::chain::PolicyChain;
use crate::base::enclosure::Enclosure;
use crate::base::error::Result;
use crate::model::{ActionId, Extreme, StateId, Step};
use crate::policy::chain::WeightedRows;
use crate::policy::evaluate::Evaluator;
use crate::policy::names::{Move, Namer};
use crate::pomdp::Pomdp;
use crate::pomdp::evaluation::PolicyValue;
use crate::temporal;

/// The work that a risk may always take: about a hundredth of a second.
const LEAST_WORK: u64 = 1 << 24;

/// One norm under a policy.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct NormReport {
    /// The norm's name.
    pub name: String,
    /// Whether it comes before all reward, as a norm without a sanction does.
    pub hard: bool,
    /// What a violation of a soft norm costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sanction: Option<f64>,
    /// The rank of a hard norm. Higher ones come first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
    /// The expected discounted number of violations from the start, when nature seeks them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violations: Option<f64>,
    /// The chance of ever breaking it, when nature seeks that. It is not discounted. Where `risk_bounds` are further
    /// apart than the result's error, it is the upper one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<f64>,
    /// What the risk surely lies between.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk_bounds: Option<[f64; 2]>,
    /// Whether no run of the policy from the start can break it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<bool>,
    /// How much higher the optimal value at the start would be without this norm's force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// A shortest run of the policy that breaks a hard norm. Its last step does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub run: Vec<Move>,
}

impl NormReport {
    /// A norm with nothing measured.
    pub(crate) fn new(name: String, sanction: Option<f64>, priority: i64) -> NormReport {
        let hard = sanction.is_none();
        NormReport { name, hard, sanction, priority: hard.then_some(priority), ..NormReport::default() }
    }

    pub(crate) fn set_risk(&mut self, risk: Enclosure, error: f64) {
        self.risk = Some(if risk.width() <= error { risk.midpoint() } else { risk.upper() });
        self.risk_bounds = Some([risk.lower(), risk.upper()]);
    }
}

/// Each norm's name and kind, with nothing measured.
pub fn declared(step: &Step) -> Vec<NormReport> {
    let norms = step.program.process.norms.iter();
    norms.map(|norm| NormReport::new(step.program.terms.show(norm.name), norm.sanction, norm.priority)).collect()
}

/// Fills in whether, how and how often a policy breaks each norm, to within `error`. What a limit leaves out stays
/// empty. A risk gets the work that the result's value and the norm's count took, and wider bounds if that is short.
pub fn measure(chain: &PolicyChain, evaluator: Evaluator, error: f64, reports: &mut [NormReport]) -> Result<()> {
    let budget = evaluator.problem.budget;
    let (mut risks, work_of_value) = (Risks { evaluator, rows: None }, budget.work());
    for (norm, report) in reports.iter_mut().enumerate() {
        let violable = evaluator.violable(norm)?;
        report.kept = Some(violable.is_none());
        let Some(violable) = violable else {
            report.violations = Some(0.0);
            report.set_risk(Enclosure::exact(0.0), error);
            continue;
        };
        if report.hard {
            let (run, namer) = (evaluator.counterexample(norm, &violable)?, Namer::new(&chain.space.step));
            report.run = run.into_iter().map(|(state, action)| chain.name(&namer, state, action.0)).collect();
        }
        let before = budget.work();
        let violations = evaluator.violations(norm, error);
        report.violations = violations.as_ref().ok().map(|count| count.value);
        report.set_risk(risks.of(norm, work_of_value + budget.work() - before)?, error);
        violations?;
    }
    Ok(())
}

/// The same from the evaluation of a policy that reads observations.
pub fn copy(pomdp: &Pomdp, value: &PolicyValue, error: f64, reports: &mut [NormReport]) {
    for (report, found) in reports.iter_mut().zip(&value.norms) {
        (report.kept, report.violations) = (found.kept, Some(found.violations.midpoint()));
        report.set_risk(found.risk, error);
        let run = found.run.iter().filter(|_| report.hard);
        report.run = run.map(|&(state, action)| name_move(pomdp, state, action)).collect();
    }
}

pub(super) fn name_move(pomdp: &Pomdp, state: StateId, action: ActionId) -> Move {
    let state = &pomdp.names.states[state];
    Move { state: state.atoms.clone(), memory: state.memory.clone(), action: pomdp.names.actions[action].clone() }
}

struct Risks<'a> {
    evaluator: Evaluator<'a>,
    /// The chain's own rows and their weights, once a norm has needed them.
    rows: Option<WeightedRows<'a>>,
}

impl Risks<'_> {
    /// Sweeps settle most risks. Where runs are long or nature can stall them, sparse rows allow an exact method.
    fn of(&mut self, norm: usize, work: u64) -> Result<Enclosure> {
        let Evaluator { chain, problem } = self.evaluator;
        let is_listed = problem.accumulation.horizon().is_none() && chain.listed().is_some();
        let swept = self
            .evaluator
            .risk(norm, if is_listed { (work / 4).max(LEAST_WORK / 128) } else { work.max(LEAST_WORK) })?;
        if !is_listed || swept.width() <= problem.epsilon * swept.upper() {
            return Ok(swept);
        }
        if self.rows.is_none() {
            self.rows = chain.rows()?;
        }
        let (rows, weights) = self.rows.as_ref().expect("the chain is listed");
        let (violates, work) = (|label| rows.violates(label, norm), work.max(LEAST_WORK / 4) as usize);
        let found =
            temporal::reach(rows, weights.as_deref(), violates, Extreme::Max, problem.epsilon, work, problem.budget)?;
        let reached = found
            .start
            .or_else(|| found.states.iter().take(chain.roots().len()).flatten().copied().reduce(Enclosure::max));
        Ok(reached.map_or(swept, |reached| reached.clamped(swept.lower(), swept.upper())))
    }
}
