//! `solve` for partially observable processes.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use clap::ValueEnum;
use itertools::Itertools;
use serde::Serialize;

use super::norms::up_to_limit;
use super::options::refuse_others;
use super::text::{LONG, SHOWN, counted, listed, section};
use super::{Solution, SolveOptions};
use crate::api::observed::Observed;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::output::{number, write_file};
use crate::base::source::Sources;
use crate::policy::file::{self, Kind};
use crate::policy::table::has_extension;
pub use crate::pomdp::Solver;
use crate::pomdp::cassandra::policy::{write_graph, write_vectors};
pub use crate::pomdp::enforce::Enforce;
pub use crate::pomdp::files::{ControllerEdge, ControllerNode};
use crate::pomdp::follow::Measured;
use crate::pomdp::model::Objective;
use crate::pomdp::{self, Solved, enforce, files};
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

/// How close the bounds get under a horizon, unless more than the usual error is allowed.
const EXACT: f64 = 1e-9;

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
    bounds: [f64; 2],
    #[serde(skip)]
    full: bool,
}

impl Display for ControllerDetails {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "\nController: {}", counted(self.size, "node"))?;
        let [lower, upper] =
            [(self.bounds[0] * 1e6 + 1e-3).floor(), (self.bounds[1] * 1e6 - 1e-3).ceil()].map(|end| number(end / 1e6));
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
    observed: Observed,
    options: &SolveOptions,
    sources: &Sources,
    budget: &Budget,
) -> Result<Solution> {
    refuse_others(options, APPLY, "a partially observable process")?;
    let observed = observed.informed()?;
    let objective = observed.objective(options.discount, options.horizon, options.epsilon)?;
    let paths = || options.policy_out.iter().chain(&options.controller_out);
    paths().try_for_each(|path| check_format(path, options, objective))?;
    if options.enforce != Enforce::Product && options.solver != Solver::default() {
        return Err(Error::usage("--solver applies only to --enforce product: each other way has its own"));
    }
    let (mut solved, mut measured) = policy(&observed, objective, options, budget)?;
    paths().try_for_each(|path| write(path, &observed, &solved, objective))?;
    if measured.is_none() && !observed.pomdp.norms.is_empty() {
        let measuring = solved.controller.measure(&observed.pomdp, objective, options.epsilon.min(EXACT), budget);
        up_to_limit(measuring.map(|found| measured = Some(found)), &mut solved.stopped)?;
    }
    let mut solution = solution(&observed, solved, measured, objective, options);
    if let Some(path) = &options.report {
        let controller = solution.controller.as_ref().map(|details| ControllerView::new(&details.nodes));
        Page { controller, ..solution.page(sources) }.write(path)?;
    }
    solution.controller.iter_mut().for_each(|details| details.nodes.retain(|_| !options.summary));
    Ok(solution)
}

/// The policy that `--enforce` asks for, and what it comes to if that is all that bounds its value.
fn policy(
    observed: &Observed,
    objective: Objective,
    options: &SolveOptions,
    budget: &Budget,
) -> Result<(Solved, Option<Measured>)> {
    let pomdp = &observed.pomdp;
    let Some(controller) = enforce::controller(options.enforce, pomdp, objective, options.epsilon, budget)? else {
        return Ok((optimum(observed, objective, options, budget)?, None));
    };
    let measured = controller.measure(pomdp, objective, options.epsilon.min(EXACT) / 4.0, budget)?;
    let (lower, upper) = (measured.reward - measured.error, measured.reward + measured.error);
    Ok((Solved { controller, lower, upper, ..Solved::default() }, Some(measured)))
}

fn solution(
    observed: &Observed,
    solved: Solved,
    measured: Option<Measured>,
    objective: Objective,
    options: &SolveOptions,
) -> Solution {
    let Solved { controller, lower, upper, stopped, .. } = solved;
    let value = if upper - lower <= 2.0 * EXACT { lower.midpoint(upper) } else { lower };
    let details = ControllerDetails {
        enforce: options.enforce,
        cost: observed.costs.then_some(0.0 - value),
        size: controller.nodes.len(),
        nodes: files::named(&observed.pomdp, &controller),
        bounds: [lower, upper],
        full: options.full,
    };
    Solution {
        value: Some(value),
        lower: Some(lower),
        upper: Some(upper),
        best_case: options.best_case.then_some(value),
        error: (upper - lower).max(options.epsilon),
        states: observed.states(),
        process: "partially observable".to_owned(),
        inconsistent: observed.inconsistent,
        criterion: options.criterion,
        discount: Some(objective.discount),
        horizon: objective.horizon,
        norms: observed.norms(&measured.unwrap_or_default().norms),
        controller: Some(details),
        stopped,
        ..Solution::default()
    }
}

/// The optimal policy. It counts as stopped exactly when its bounds are further apart than asked.
fn optimum(observed: &Observed, objective: Objective, options: &SolveOptions, budget: &Budget) -> Result<Solved> {
    let exact = objective.horizon.is_some() && options.epsilon <= SolveOptions::default().epsilon;
    let epsilon = if exact { options.epsilon.min(EXACT) } else { options.epsilon };
    let solved = pomdp::solve(&observed.pomdp, objective, epsilon, options.solver, budget)?;
    let gap = solved.upper - solved.lower;
    let rounding =
        || Error::limit(format!("rounding keeps the bounds {gap:.1e} apart")).help("give a larger --epsilon");
    Ok(Solved { stopped: (gap > options.epsilon).then(|| solved.stopped.clone().unwrap_or_else(rounding)), ..solved })
}

fn check_format(path: &Path, options: &SolveOptions, objective: Objective) -> Result<()> {
    let fault = if has_extension(path, "csv") {
        "a controller is not a table of states"
    } else if options.horizon.is_some() && (has_extension(path, "alpha") || has_extension(path, "pg")) {
        "its format cannot tell the steps of a horizon apart"
    } else if objective.is_episodic() && has_extension(path, "alpha") {
        "with a discount of 1, the action of the best vector may never end the run"
    } else if options.enforce != Enforce::Product && has_extension(path, "alpha") {
        "only --enforce product gives a policy that its vectors describe"
    } else {
        return Ok(());
    };
    Err(Error::usage(format!("cannot write {}: {fault}", path.display())).help("a .json file holds any controller"))
}

fn write(path: &Path, observed: &Observed, solved: &Solved, objective: Objective) -> Result<()> {
    let (pomdp, nodes) = (&observed.pomdp, || files::named(&observed.pomdp, &solved.controller));
    if has_extension(path, "alpha") {
        write_file(path, |out| write_vectors(out, pomdp, solved, objective))
    } else if has_extension(path, "pg") {
        write_file(path, |out| write_graph(out, pomdp, &solved.controller))
    } else if has_extension(path, "dot") || has_extension(path, "gv") {
        write_file(path, |out| files::write_dot(out, &nodes()))
    } else {
        let body = files::Body { discount: Some(objective.discount), horizon: objective.horizon, nodes: nodes() };
        file::write(path, Kind::Controller, &body)
    }
}
