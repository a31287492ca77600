//! How a policy fares with each norm.

use serde::Serialize;

use crate::base::enclosure::Enclosure;
use crate::base::error::Result;
use crate::model::{ActionId, Step};
use crate::policy::chain::Evaluator;
use crate::policy::names::Move;

/// The sweeps that a risk may always take, and the backups of a state that it may always take.
const FEW_SWEEPS: usize = 16;
const FEW_BACKUPS: usize = 1 << 19;

/// One norm under a policy.
#[derive(Clone, Debug, Default, Serialize)]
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

/// What measuring the norms of a chain may spend, and how it names a run.
pub struct Audit<'a> {
    pub evaluator: Evaluator<'a>,
    /// The error that a number may have.
    pub error: f64,
    /// The sweeps that the result's own value took. A risk takes about as many, and has wider bounds if it needs more.
    pub sweeps: usize,
    pub name: &'a dyn Fn(usize, ActionId) -> Move,
}

impl Audit<'_> {
    /// Fills in whether, how and how often the policy breaks each norm. What a limit leaves out stays empty.
    pub fn measure(&self, reports: &mut [NormReport]) -> Result<()> {
        let evaluator = self.evaluator;
        for (norm, report) in reports.iter_mut().enumerate() {
            let violable = evaluator.violable(norm)?;
            report.kept = Some(violable.is_none());
            let Some(violable) = violable else {
                report.violations = Some(0.0);
                report.set_risk(Enclosure::exact(0.0), self.error);
                continue;
            };
            if report.hard {
                let run = evaluator.counterexample(norm, &violable)?;
                report.run = run.into_iter().map(|(state, action)| (self.name)(state, action)).collect();
            }
            report.set_risk(self.risk(norm)?, self.error);
            report.violations = Some(evaluator.violations(norm, self.error)?.value);
        }
        Ok(())
    }

    fn risk(&self, norm: usize) -> Result<Enclosure> {
        let states = self.evaluator.problem.mdp.states();
        self.evaluator.risk(norm, self.sweeps.max(FEW_SWEEPS).max(FEW_BACKUPS / states.max(1)))
    }
}
