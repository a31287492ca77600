//! `solve --report`: what a solution puts on its page.

use itertools::Itertools;

use super::{Criterion, Move, Solution};
use crate::api::text::{NormTable, counted, listed, margin};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::output::number;
use crate::base::source::Sources;
use crate::plan::backup::Nature;
use crate::pomdp::files;
use crate::report::{self, ControllerView, Curve, Figure, MemoryPolicy, Page, TabularPolicy, Views};
use crate::solve::Optimum;
use crate::solve::rewards::RewardOptimum;
use crate::temporal::{Entry, ensured};

pub(in crate::api) fn so_far(limit: &Error) -> String {
    format!("This is the answer so far: {}.", limit.message())
}

impl Solution {
    pub(super) fn report(&self, optimum: &Optimum, sources: &Sources, budget: &Budget) -> Result<Page> {
        let mut page = self.page(sources);
        page.figures.extend(self.other_case(optimum, budget));
        let show = &|value| self.precision.show(value);
        // The answer is known by now, and its page is not lost to a limit.
        match optimum {
            Optimum::Table(optimum) => {
                (page.policy, page.curve) = (Some(views(optimum, show, &Budget::unlimited())?), convergence(optimum))
            }
            Optimum::Automaton(optimum) => {
                let (rows, memories) = (optimum.rows(), optimum.goal.state_count());
                let entries = optimum.solution.entries.iter().map(|entry| shown_entry(entry, ensured)).collect();
                let policy = MemoryPolicy {
                    step: &optimum.space.step,
                    states: &rows.states,
                    entries,
                    memories,
                    start: rows.start(),
                    is_small: true,
                };
                page.policy = Some(policy.views(show, &Budget::unlimited())?);
            }
            Optimum::Controller(optimum) => {
                page.controller =
                    Some(ControllerView::new(&files::named(&optimum.model.pomdp, &optimum.solution.controller)))
            }
        }
        Ok(page)
    }

    /// The part of a page that every kind of solution has: the question, the value and the norms.
    fn page(&self, sources: &Sources) -> Page {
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
            norms: norm_cells(self.norm_table()),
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
        let note = match (self.value, self.bounds().map(|bounds| bounds.ends_within(self.error / 10.0))) {
            (None, _) => self.precision.without_start(),
            (_, Some([lower, upper])) => format!("surely between {lower} and {upper}"),
            _ => margin(self.error),
        };
        let value = self.value.map_or("none".into(), |value| self.precision.show_within(value, self.bounds()).0);
        Figure { label: format!("{name} at the start{case}"), value, note }
    }

    /// The policy's value at the start under the nature that it was not made for, or the reason that it has none.
    fn other_case(&self, optimum: &Optimum, budget: &Budget) -> Option<Figure> {
        optimum.space().filter(|space| !space.kind().is_precise())?.start.as_ref()?;
        let (nature, case, side) = match self.criterion {
            Criterion::Maximin => (Nature::Best, "best", "for"),
            Criterion::Maximax => (Nature::Worst, "worst", "against"),
        };
        let known = self.best_case.filter(|_| nature == Nature::Best).map(Ok);
        let (value, note) = match known.or_else(|| optimum.value_under(nature, self.error, budget).transpose())? {
            Ok(value) => (self.precision.further().show(value), format!("if nature plays {side} the agent")),
            Err(error) => ("unknown".to_owned(), error.message().to_owned()),
        };
        Some(Figure { label: format!("The same policy, {case} case"), value, note })
    }
}

/// The table of norms as a page shows it, with its headings first.
pub(in crate::api) fn norm_cells(table: NormTable) -> Vec<Vec<String>> {
    let step = |one: &Move| format!("{} in {}", listed(&one.action), listed(&[&one.state[..], &one.memory].concat()));
    let runs = table.norms.iter().map(|norm| norm.run.iter().map(step).join("; then "));
    let headings = (table.headings().map(str::to_owned), "a shortest run that breaks it".to_owned());
    let rows = [headings].into_iter().chain(table.rows().into_iter().zip(runs));
    rows.map(|(cells, run)| cells.into_iter().chain([run]).collect()).collect()
}

/// An entry of an automaton's policy as a page takes it.
pub(in crate::api) fn shown_entry<V: Copy>(entry: &Entry<V>, shown: impl Fn(V) -> f64) -> report::Entry {
    report::Entry { state: entry.state, memory: entry.memory.0, action: entry.action, value: shown(entry.value) }
}

fn convergence(optimum: &RewardOptimum) -> Option<Curve> {
    let up = match optimum.accumulation.is_total() {
        true => "The largest change of a value in each sweep.",
        false => "The guaranteed bound on the error of every value, after each sweep.",
    };
    let points = (1..).zip(optimum.values.errors.iter().copied()).collect();
    Curve { title: "Convergence", across: "sweep", up, logarithmic: true, points }.thinned()
}

fn views(optimum: &RewardOptimum, show: &dyn Fn(f64) -> String, budget: &Budget) -> Result<Views> {
    let (space, start) = (&optimum.chain.space, optimum.chain.space.start.as_ref());
    let policy = TabularPolicy {
        step: &space.step,
        state: &|number| space.state(number),
        find: &|state| space.find(state),
        memories: &[],
        values: &optimum.values.values,
        stages: optimum.chain.induced.choices(),
        horizon: optimum.accumulation.horizon(),
        starts: start.map_or(&[], |start| &start.states),
        start: start.map(|start| &start.shape),
        is_small: true,
    };
    policy.views(show, budget)
}
