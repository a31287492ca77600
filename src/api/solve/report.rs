//! `solve --report`: what a solution puts on its page.

use std::cell::RefCell;
use std::path::Path;

use itertools::Itertools;

use super::rewards::Solved;
use super::text::{NORM_HEADINGS, counted, listed, margin, norm_rows, rounded};
use super::{Criterion, Move, Solution};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::output::number;
use crate::base::source::Sources;
use crate::model::{Detail, Stepper};
use crate::plan::backup::Nature;
use crate::plan::problem::overtime;
use crate::report::{Curve, Figure, Page, Policy, Portrait, atoms_of, branches};

/// A page with a title, and nothing else yet.
pub(in crate::api) fn titled(sources: &Sources) -> Page {
    let files = sources.iter().filter_map(|source| source.path.as_deref()?.file_name());
    let title = files.map(|name| name.to_string_lossy()).join(", ");
    Page { title: if title.is_empty() { "Program".into() } else { title }, ..Page::default() }
}

impl Solution {
    /// The part of a page that every kind of solution has: the question, the value and the norms.
    pub(in crate::api) fn page(&self, sources: &Sources) -> Page {
        let criterion = if self.criterion == Criterion::Maximin { "maximin" } else { "maximax" };
        let mut facts = vec![format!("{} process", self.process), counted(self.states, "state"), criterion.into()];
        facts.extend(self.discount.map(|discount| format!("discount {discount}")));
        facts.extend(self.horizon.map(|horizon| format!("horizon {horizon}")));
        let lost = |[_, most]: [f64; 2]| {
            format!("Steps were conditioned on consistency, and lost a mass of up to {}.", number(most))
        };
        let stopped = self.stopped.iter().map(|limit| format!("This is the answer so far: {}.", limit.message()));
        Page {
            facts,
            warnings: stopped.chain(self.inconsistent.map(lost)).collect(),
            figures: vec![self.headline()],
            decimals: rounded(0.0, self.error).len() - "0.".len(),
            norms: self.norm_table(),
            ..titled(sources)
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

    fn norm_table(&self) -> Vec<Vec<String>> {
        let step =
            |one: &Move| format!("{} in {}", listed(&one.action), listed(&[&one.state[..], &one.memory].concat()));
        let runs = self.norms.iter().map(|norm| norm.run.iter().map(step).join("; then "));
        let rows = norm_rows(&self.norms, self.error).into_iter().zip(runs);
        let headings = (NORM_HEADINGS.map(str::to_owned), "a shortest run that breaks it".to_owned());
        [headings].into_iter().chain(rows).map(|(cells, run)| cells.into_iter().chain([run]).collect()).collect()
    }
}

impl Solved<'_> {
    pub(super) fn write_report(&self, path: &Path, solution: &Solution, sources: &Sources) -> Result<()> {
        let mut page = solution.page(sources);
        page.figures.extend(self.other_case(solution));
        // The answer is known by now, and its page is not lost to a limit.
        page.policy = Some(self.portrait(&overtime())?);
        let up = match self.planner.problem.is_episodic() {
            true => "The largest change of a value in each sweep.",
            false => "The guaranteed bound on the error of every value, after each sweep.",
        };
        let points = (1..).zip(self.plan.errors.iter().copied()).collect();
        page.curve = Curve { title: "Convergence", across: "sweep", up, logarithmic: true, points }.thinned();
        page.write(path)
    }

    /// The policy's value at the start under the nature that it was not made for.
    fn other_case(&self, solution: &Solution) -> Option<Figure> {
        let explored = self.planner.explored;
        if explored.kind().is_precise() || explored.start.is_none() {
            return None;
        }
        let (nature, label, note) = match self.nature {
            Nature::Best => (Nature::Worst, "The same policy, worst case", "if nature plays against the agent"),
            _ => (Nature::Best, "The same policy, best case", "if nature plays for the agent"),
        };
        let value = match solution.best_case.filter(|_| nature == Nature::Best) {
            Some(known) => Ok(Some(known)),
            None => self.values_under(nature, solution.error).map(|values| explored.at_start(&values, nature)),
        };
        let (value, note) = match value {
            Ok(value) => (rounded(value?, solution.error), note.to_owned()),
            Err(error) => ("unknown".to_owned(), error.message().to_owned()),
        };
        Some(Figure { label: label.into(), value, note })
    }

    fn portrait(&self, budget: &Budget) -> Result<Portrait> {
        let (explored, start) = (self.planner.explored, self.planner.explored.start.as_ref());
        let stepper = RefCell::new(Stepper::new(explored.step, Detail::default()));
        let policy = Policy {
            atoms: atoms_of(&explored.step.states),
            state: &|state| explored.state(state),
            values: &self.plan.values,
            actions: &explored.step.actions,
            stages: &self.plan.policy,
            horizon: self.planner.problem.horizon,
            starts: start.map(|start| start.states.clone()).unwrap_or_default(),
            start: start.and_then(|start| branches(start.transition.row().shape, |outcome| start.states[outcome])),
            step: &|state, action| {
                let transition = explored.transition(&mut stepper.borrow_mut(), state, action, budget)?;
                let next = explored.outcomes(&transition);
                Ok(branches(transition.row().shape, |outcome| next[outcome]))
            },
        };
        policy.portrait()
    }
}
