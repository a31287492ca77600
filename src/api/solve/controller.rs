//! The controller in a solution.

use std::fmt::{self, Display, Formatter};

use clap::ValueEnum;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::SolveOptions;
use crate::api::text::{counted, listed, section, shown_rows};
use crate::base::enclosure::Enclosure;
use crate::base::output::number;
use crate::pomdp::files;
pub use crate::pomdp::files::{ControllerEdge, ControllerNode};
pub use crate::pomdp::{Enforce, Solver};
use crate::solve::ControllerOptimum;

/// The policy of a partially observable process.
#[derive(Clone, Debug, Serialize, JsonSchema)]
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
    epsilon: f64,
    #[serde(skip)]
    full: bool,
}

impl ControllerDetails {
    pub(super) fn new(optimum: &ControllerOptimum, value: f64, options: &SolveOptions) -> ControllerDetails {
        let (model, controller) = (&optimum.model, &optimum.solution.controller);
        ControllerDetails {
            enforce: options.enforce,
            cost: model.costs.then_some(0.0 - value),
            size: controller.nodes.len(),
            nodes: if options.summary { Vec::new() } else { files::named(&model.pomdp, controller) },
            bounds: optimum.solution.value,
            epsilon: options.epsilon,
            full: options.full,
        }
    }
}

impl Display for ControllerDetails {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "\nController: {}", counted(self.size, "node"))?;
        // Where within epsilon the search ends depends on rounding, and so on the engine. The text does not.
        let within_epsilon = Enclosure::exact(self.bounds.lower()) + Enclosure::new(0.0, self.epsilon);
        let [lower, upper] = self.bounds.max(within_epsilon).ends_within(self.epsilon);
        match self.enforce.to_possible_value().filter(|_| self.enforce != Enforce::Product) {
            Some(way) => {
                writeln!(out, ", from --enforce {}. The value is its own, and need not be optimal", way.get_name())?
            }
            None => writeln!(out, ". It earns at least {lower}, and no policy more than {upper}")?,
        }
        self.cost
            .iter()
            .try_for_each(|&cost| writeln!(out, "The file gives costs: the expected cost is {}", number(cost)))?;
        let shown = shown_rows(&self.nodes, self.full);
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
