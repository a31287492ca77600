//! `learn --report`: what a learned policy puts on its page.

use super::learning::UNMEASURED;
use super::{CurvePoint, Learning};
use crate::api::solve::report::{norm_cells, so_far};
use crate::api::text::{counted, rounded};
use crate::base::source::Sources;
use crate::report::{Curve, Figure, Page};
use crate::solve::learning::EPSILON;

impl Learning {
    /// The page, but for the policy.
    pub(super) fn page(&self, sources: &Sources) -> Page {
        let mut facts = Vec::from_iter(self.goal.iter().map(|goal| format!("goal {}", goal.name)));
        facts.push(format!("learned in {}", counted(self.episodes as usize, "episode")));
        facts.extend(self.discount.map(|discount| format!("discount {discount}")));
        let up = match self.value {
            Some(_) => "The exact value at the start of the policy learned so far.",
            None => "The learner's own estimate at the start.",
        };
        let point = |point: &CurvePoint| (point.episodes as usize, point.value.unwrap_or(point.estimate));
        let points = self.curve.iter().map(point).collect();
        let unmeasured = (self.value.is_none() && !self.norms.is_empty()).then(|| UNMEASURED.to_owned());
        Page {
            facts,
            warnings: self.stopped.iter().map(so_far).chain(unmeasured).collect(),
            norms: norm_cells(self.norm_table()),
            figures: self.figures(),
            curve: Curve { title: "Learning curve", across: "episode", up, logarithmic: false, points }.thinned(),
            ..Page::titled(sources)
        }
    }

    fn figures(&self) -> Vec<Figure> {
        let figure = |label: &str, value, note: &str| Figure { label: label.into(), value, note: note.into() };
        let name = if self.goal.is_some() { "Probability" } else { "Value" };
        match self.exact_texts() {
            Some([value, optimum]) => vec![
                figure(&format!("{name} under the learned policy"), value, "at the start, ± 1e-6"),
                figure("Optimum", optimum, "the most that any policy attains"),
            ],
            None => vec![figure(
                "The learner's estimate",
                rounded(self.estimate, EPSILON),
                "The process was not solved: no value on this page has a bound.",
            )],
        }
    }
}
