//! `solve` for partially observable processes.

use std::fmt::{self, Display, Formatter};

use clap::ValueEnum;
use itertools::Itertools;
use serde::Serialize;

use super::options::refuse_others;
use super::text::{LONG, SHOWN, counted, listed, section};
use super::{Solution, SolveOptions};
use crate::api::observed::{accumulation, norm_reports};
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::Result;
use crate::base::output::number;
use crate::base::source::Sources;
use crate::plan::objective::Accumulation;
use crate::pomdp::evaluation::PolicyValue;
pub use crate::pomdp::files::{ControllerEdge, ControllerNode};
use crate::pomdp::load::LoadedPomdp;
use crate::pomdp::{EXACT, PomdpProblem, PomdpSolution, files};
pub use crate::pomdp::{Enforce, Solver};
use crate::report::{ControllerView, Page};

/// Both criteria agree on a precise process.
const APPLY: &[&str] = &[
    "discount",
    "epsilon",
    "horizon",
    "criterion",
    "best_case",
    "state",
    "enforce",
    "solver",
    "summary",
    "full",
    "policy_out",
    "controller_out",
    "report",
];

/// The policy of a partially observable process.
#[derive(Clone, Debug, Serialize)]
pub struct ControllerDetails {
    /// How it was made to keep the norms. Only `product` is optimal; otherwise all values are this controller's own.
    pub enforce: Enforce,
    /// The expected cost, if a `.pomdp` file gave costs. The value is its negation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The number of its nodes.
    pub size: usize,
    /// Its nodes. A run starts at the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<ControllerNode>,
    #[serde(skip)]
    bounds: Enclosure,
    #[serde(skip)]
    full: bool,
}

impl Display for ControllerDetails {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "\nController: {}", counted(self.size, "node"))?;
        let [lower, upper] = self.bounds.ends();
        match self.enforce.to_possible_value().filter(|_| self.enforce != Enforce::Product) {
            Some(way) => {
                writeln!(out, ", from --enforce {}. The value is its own, and need not be optimal", way.get_name())?
            }
            None => writeln!(out, ". It earns at least {lower}, and no policy more than {upper}")?,
        }
        self.cost
            .iter()
            .try_for_each(|&cost| writeln!(out, "The file gives costs: the expected cost is {}", number(cost)))?;
        let shown = if self.full || self.nodes.len() <= LONG { &self.nodes[..] } else { &self.nodes[..SHOWN] };
        let route = |(next, seen): (usize, Vec<String>)| {
            if seen.is_empty() { next.to_string() } else { format!("{next} on {}", seen.join(" ")) }
        };
        let row = |(position, node): (usize, &ControllerNode)| {
            [position.to_string(), listed(&node.action), node.routes().into_iter().map(route).join(", ")]
        };
        section(out, ["node", "action", "next node"], shown.iter().enumerate().map(row))?;
        match self.nodes.len() - shown.len() {
            0 => Ok(()),
            hidden => writeln!(out, "... and {hidden} more; --full, --json and --policy-out give them all"),
        }
    }
}

pub(super) fn solve(
    loaded: LoadedPomdp,
    options: &SolveOptions,
    sources: &Sources,
    budget: &Budget,
) -> Result<Solution> {
    refuse_others(options, APPLY, "a partially observable process")?;
    let loaded = loaded.informed()?;
    let SolveOptions { epsilon, solver, enforce, .. } = *options;
    let (pomdp, accumulation) = (&loaded.pomdp, accumulation(&loaded, options.discount, options.horizon, epsilon)?);
    let paths = || options.policy_out.iter().chain(&options.controller_out);
    paths().try_for_each(|path| files::check_format(path, accumulation, enforce))?;
    let (found, value) = PomdpProblem { pomdp, accumulation, epsilon, solver, enforce, budget }.solve()?;
    paths().try_for_each(|path| files::write(path, pomdp, &found, accumulation))?;
    let mut solution = solution(&loaded, found, value, accumulation, options);
    if let Some(path) = &options.report {
        let controller = solution.controller.as_ref().map(|details| ControllerView::new(&details.nodes));
        Page { controller, ..solution.page(sources) }.write(path)?;
    }
    solution.controller.iter_mut().for_each(|details| details.nodes.retain(|_| !options.summary));
    Ok(solution)
}

fn solution(
    loaded: &LoadedPomdp,
    found: PomdpSolution,
    measured: Option<PolicyValue>,
    accumulation: Accumulation,
    options: &SolveOptions,
) -> Solution {
    let PomdpSolution { controller, value: bounds, stopped, .. } = found;
    let value = if bounds.width() <= 2.0 * EXACT { bounds.midpoint() } else { bounds.lower() };
    let error = bounds.width().max(options.epsilon);
    let details = ControllerDetails {
        enforce: options.enforce,
        cost: loaded.costs.then_some(0.0 - value),
        size: controller.nodes.len(),
        nodes: files::named(&loaded.pomdp, &controller),
        bounds,
        full: options.full,
    };
    Solution {
        value: Some(value),
        lower: Some(bounds.lower()),
        upper: Some(bounds.upper()),
        best_case: options.best_case.then_some(value),
        error,
        states: loaded.state_count(),
        process: "partially observable".to_owned(),
        inconsistent: loaded.inconsistent,
        criterion: options.criterion,
        discount: Some(accumulation.discount()),
        horizon: accumulation.horizon(),
        norms: norm_reports(&loaded.pomdp, measured.as_ref(), error),
        controller: Some(details),
        stopped,
        ..Solution::default()
    }
}
