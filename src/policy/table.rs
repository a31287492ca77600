//! A policy that names an action for each state, and its files: JSON of the kind `table`, and CSV.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::file::{self, Kind};
use super::monitors::fingerprints;
use super::names::Namer;
use crate::model::braces;
use crate::plan::Criterion;
use crate::plan::mask::stage;
use crate::plan::objective::Accumulation;
use crate::plan::problem::ValueFunction;
use crate::plan::state_space::StateSpace;

/// The true atoms of a state or a joint action, sorted as text. A million states share a few names.
pub type Atoms = Vec<Arc<str>>;

/// One row of a policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    /// The true fluents.
    pub state: Atoms,
    /// The memory of the norms' monitors, and of a temporal goal. Empty memories are not named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub memory: Atoms,
    /// The true action atoms.
    pub action: Atoms,
    /// The state's value.
    #[serde(default)]
    pub value: f64,
    /// Whether the run has ended, so that there is no action.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub terminal: bool,
}

/// The fields of a policy file of the kind `table`.
#[derive(Serialize, Deserialize)]
pub struct Table<Rows> {
    pub criterion: Option<Criterion>,
    pub discount: Option<f64>,
    pub horizon: Option<usize>,
    /// A bound on the error of the values.
    pub error: Option<f64>,
    /// From the first step to the last. The one with the most steps left also serves when more are left.
    pub stages: Vec<Stage<Rows>>,
}

#[derive(Serialize, Deserialize)]
pub struct Stage<Rows> {
    /// Nothing if the policy does not depend on the time.
    pub steps_left: Option<usize>,
    pub policy: Rows,
}

/// The rows of one stage, which are named only as they are written.
struct Unnamed<'a> {
    space: &'a StateSpace,
    namer: &'a Namer<'a>,
    order: &'a [usize],
    actions: &'a [u32],
    values: &'a [f64],
}

impl Unnamed<'_> {
    fn decisions(&self) -> impl Iterator<Item = Decision> {
        let name =
            |&state: &usize| self.namer.decision(&self.space.state(state), self.actions[state], self.values[state]);
        self.order.iter().map(name)
    }
}

impl Serialize for Unnamed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.decisions())
    }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// A solved policy with its values, to be written.
pub struct SolvedTable<'a> {
    pub space: &'a StateSpace,
    pub stages: &'a [Vec<u32>],
    pub values: &'a ValueFunction,
    pub accumulation: Accumulation,
    pub criterion: Criterion,
}

impl SolvedTable<'_> {
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        self.with_fields(|table| file::write_over_states(out, Kind::Table, &self.space.step, table))
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        self.with_fields(|table| write_csv(out, table, &fingerprints(&self.space.step)))
    }

    fn with_fields<T>(&self, write: impl FnOnce(&Table<Unnamed>) -> T) -> T {
        let (space, namer, horizon) = (self.space, &Namer::new(&self.space.step), self.accumulation.horizon());
        let order = &namer.order(space);
        let stages = (1..=self.stages.len()).rev().map(|left| {
            let (actions, values) = (stage(self.stages, left), self.values.values_at(left));
            Stage { steps_left: horizon.map(|_| left), policy: Unnamed { space, namer, order, actions, values } }
        });
        let (criterion, discount) = (Some(self.criterion), Some(self.accumulation.discount()));
        write(&Table { criterion, discount, horizon, error: Some(self.values.error), stages: stages.collect() })
    }
}

/// Sets of atoms stand in braces, so that no cell is empty and no spreadsheet takes one for a formula.
/// Every row has the monitors' fingerprints, so that they outlast sorting and filtering.
fn write_csv(file: &mut dyn Write, table: &Table<Unnamed>, monitors: &[String]) -> io::Result<()> {
    let (has_memory, monitors) = (!monitors.is_empty(), braces(monitors));
    let mut out = csv::Writer::from_writer(file);
    let used = [table.horizon.is_some(), true, has_memory, true, true, has_memory];
    let mut record =
        |cells: [&str; 6]| out.write_record(cells.iter().zip(used).filter_map(|(cell, used)| used.then_some(cell)));
    record(["steps_left", "state", "memory", "action", "value", "monitors"])?;
    for Stage { steps_left, policy } in &table.stages {
        let left = steps_left.unwrap_or(0).to_string();
        for Decision { state, memory, action, value, .. } in policy.decisions() {
            record([&left, &braces(&state), &braces(&memory), &braces(&action), &value.to_string(), &monitors])?;
        }
    }
    out.flush()
}
