//! One HTML page that shows a solution. It needs no network, and stays small however many states there are.
//!
//! The Rust code reduces a result to views of bounded size, and puts them in the page as JSON.
//! `page.js` draws it, and only ever sets names
//! from the program as text, never as markup.

mod controller;
mod coordinates;
mod grid;
mod memory;
mod policy;
mod runs;
mod table;
mod tree;

use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

pub use self::controller::ControllerView;
pub use self::memory::{Entry, MemoryPolicy};
pub use self::policy::{TabularPolicy, Views};
use crate::base::error::Result;
use crate::base::output::write_file;
use crate::base::source::Sources;

/// The most points that a curve is drawn through.
const POINTS: usize = 400;

#[derive(Default, Serialize)]
pub struct Page {
    pub title: String,
    /// Short phrases about the process and the question.
    pub facts: Vec<String>,
    /// Why the numbers are not what was asked for.
    pub warnings: Vec<String>,
    pub figures: Vec<Figure>,
    pub policy: Option<Views>,
    pub controller: Option<ControllerView>,
    pub curve: Option<Curve>,
    /// A row of headings, and then one for each norm.
    pub norms: Vec<Vec<String>>,
}

/// A number at the head of the page.
#[derive(Serialize)]
pub struct Figure {
    pub label: String,
    pub value: String,
    pub note: String,
}

/// How a quantity went as the solver ran.
#[derive(Serialize)]
pub struct Curve {
    pub title: &'static str,
    pub across: &'static str,
    pub up: &'static str,
    pub logarithmic: bool,
    pub points: Vec<(usize, f64)>,
}

impl Curve {
    /// Keeps the points that can be drawn, evenly thinned. It takes two to make a curve.
    pub fn thinned(mut self) -> Option<Curve> {
        self.points.retain(|&(_, value)| value.is_finite() && (value > 0.0 || !self.logarithmic));
        self.points = evenly(self.points.len(), POINTS).map(|at| self.points[at]).collect();
        (self.points.len() > 1).then_some(self)
    }
}

/// At most `most` positions below `count`, evenly spread from the first to the last.
fn evenly(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let kept = count.min(most);
    (0..kept).map(move |at| at * (count - 1) / (kept - 1).max(1))
}

impl Page {
    /// A page that has the program's files as its title, and nothing else yet.
    pub fn titled(sources: &Sources) -> Page {
        let files = sources.iter().filter_map(|source| source.path.as_deref()?.file_name());
        let title = files.map(|name| name.to_string_lossy()).join(", ");
        Page { title: if title.is_empty() { "Program".into() } else { title }, ..Page::default() }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write_file(path, |out| {
            // JSON has `<` only inside strings, and without it no name can end the element.
            let data = serde_json::to_string(self)?.replace('<', "\\u003c");
            write!(out, include_str!("page.html"), style = include_str!("page.css"), data = data, script = SCRIPT)
        })
    }
}

const SCRIPT: &str =
    concat!(include_str!("dom.js"), include_str!("charts.js"), include_str!("graph.js"), include_str!("page.js"));
