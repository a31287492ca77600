//! `solve --report`: what a solution puts on its page.

use std::path::Path;

use itertools::Itertools;

use super::text::{NORM_HEADINGS, counted, listed, margin, norm_rows, rounded};
use super::{Criterion, Move, Solution};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::output::number;
use crate::base::source::Sources;
use crate::plan::backup::Nature;
use crate::plan::problem::overtime;
use crate::report::{Curve, Figure, Page, TabularPolicy, Views};
use crate::solve::rewards::RewardOptimum;

pub(in crate::api) fn so_far(limit: &Error) -> String {
    format!("This is the answer so far: {}.", limit.message())
}

/// The decimals that the text gives a value with this error.
pub(in crate::api) fn decimals(error: f64) -> usize {
    rounded(0.0, error).len() - "0.".len()
}

impl Solution {
    /// The part of a page that every kind of solution has: the question, the value and the norms.
    pub(in crate::api) fn page(&self, sources: &Sources) -> Page {
        let mut facts =
            vec![format!("{} process", self.process), counted(self.states, "state"), self.criterion.to_string()];
        facts.splice(..0, self.goal.iter().map(|goal| format!("goal {}", goal.name)));
        facts.extend(self.discount.map(|discount| format!("discount {discount}")));
        facts.extend(self.horizon.map(|horizon| format!("horizon {horizon}")));
        let lost = |[_, most]: [f64; 2]| {
            format!("Steps were conditioned on consistency, and lost a mass of up to {}.", number(most))
        };
        let stopped = self.stopped.iter().map(so_far);
        Page {
            facts,
            warnings: stopped.chain(self.inconsistent.map(lost)).collect(),
            figures: vec![self.headline()],
            decimals: decimals(self.error),
            norms: norm_table(&self.norms, self.error),
            ..Page::titled(sources)
        }
    }

    fn headline(&self) -> Figure {
        let name = if self.goal.is_some() { "Probability" } else { "Value" };
        let case = match self.criterion {
            _ if self.process == "precise" => "",
            Criterion::Maximin => ", worst case",
            Criterion::Maximax => ", best case",
        };
        // The bounds are shown further out than they are, so that rounding them loses nothing.
        let unit = (self.error / 10.0).max(1e-12);
        let shown = |bound: f64, side: f64| rounded(bound + side * unit / 2.0, unit);
        let note = match (self.value, self.lower, self.upper) {
            (None, ..) => format!("There is no start state. Each value is {}", margin(self.error)),
            (_, Some(lower), Some(upper)) => format!("surely between {} and {}", shown(lower, -1.0), shown(upper, 1.0)),
            _ => margin(self.error),
        };
        let value = self.value.map_or("none".into(), |value| rounded(value, self.error));
        Figure { label: format!("{name} at the start{case}"), value, note }
    }

    /// The figure for the policy's value under another nature, or for the reason that it has none.
    pub(super) fn same_policy(&self, nature: Nature, value: Result<f64>) -> Figure {
        let (case, side) = if nature == Nature::Best { ("best", "for") } else { ("worst", "against") };
        let (value, note) = match value {
            Ok(value) => (rounded(value, self.error), format!("if nature plays {side} the agent")),
            Err(error) => ("unknown".to_owned(), error.message().to_owned()),
        };
        Figure { label: format!("The same policy, {case} case"), value, note }
    }
}

pub(in crate::api) fn norm_table(norms: &[super::NormReport], error: f64) -> Vec<Vec<String>> {
    let step = |one: &Move| format!("{} in {}", listed(&one.action), listed(&[&one.state[..], &one.memory].concat()));
    let runs = norms.iter().map(|norm| norm.run.iter().map(step).join("; then "));
    let rows = norm_rows(norms, error).into_iter().zip(runs);
    let headings = (NORM_HEADINGS.map(str::to_owned), "a shortest run that breaks it".to_owned());
    [headings].into_iter().chain(rows).map(|(cells, run)| cells.into_iter().chain([run]).collect()).collect()
}

impl RewardOptimum {
    pub(super) fn write_report(
        &self,
        path: &Path,
        solution: &Solution,
        sources: &Sources,
        budget: &Budget,
    ) -> Result<()> {
        let mut page = solution.page(sources);
        page.figures.extend(self.other_case(solution, budget));
        // The answer is known by now, and its page is not lost to a limit.
        page.policy = Some(self.views(&overtime())?);
        let up = match self.accumulation.is_total() {
            true => "The largest change of a value in each sweep.",
            false => "The guaranteed bound on the error of every value, after each sweep.",
        };
        let points = (1..).zip(self.values.errors.iter().copied()).collect();
        page.curve = Curve { title: "Convergence", across: "sweep", up, logarithmic: true, points }.thinned();
        page.write(path)
    }

    /// The policy's value at the start under the nature that it was not made for.
    fn other_case(&self, solution: &Solution, budget: &Budget) -> Option<Figure> {
        let explored = &self.space;
        if explored.kind().is_precise() || explored.start.is_none() {
            return None;
        }
        let nature = if self.nature == Nature::Best { Nature::Worst } else { Nature::Best };
        let value = match solution.best_case.filter(|_| nature == Nature::Best) {
            Some(known) => Ok(Some(known)),
            None => self
                .values_under(nature, budget)
                .map(|values| self.evaluator(budget).at_start(&values, nature).map(|it| it.value)),
        };
        Some(solution.same_policy(nature, value.transpose()?))
    }

    fn views(&self, budget: &Budget) -> Result<Views> {
        let (space, start) = (&self.space, self.space.start.as_ref());
        let policy = TabularPolicy {
            step: &space.step,
            state: &|number| space.state(number),
            find: &|state| space.find(state),
            memories: &[],
            values: &self.values.values,
            stages: self.chain.choices(),
            horizon: self.accumulation.horizon(),
            starts: start.map_or(&[], |start| &start.states),
            start: start.map(|start| &start.shape),
            is_small: true,
        };
        policy.views(budget)
    }
}
