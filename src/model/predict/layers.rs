//! Prediction over the explicit states that are possible after each action.
//!
//! Nature acts anew in every step, and knows the state. So the bounds on an event come from backward
//! induction, and each event needs its own: passing bounds forwards would only enclose them.

use rayon::prelude::*;

use crate::base::budget::Budget;
use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::model::explore::NamedRows;
use crate::model::explore::transition::Transition;
use crate::model::extreme::Extreme;
use crate::model::rounding::relative_error;
use crate::model::rows::Rows;
use crate::model::space::Action;
use crate::model::states::{StateId, StateTable};
use crate::model::step::Step;

/// Rows of this length are cheaper to list than to contract.
const SHORT_ROW: usize = 32;

/// One step, from the states before it to the states after it.
struct Layer {
    rows: Rows,
    /// For each terminal state before the step, in ascending order, its id after it.
    resting: Vec<(StateId, StateId)>,
    /// The states that lead to each state.
    sources: Csr<StateId>,
}

pub struct Layers<'a> {
    start: &'a Transition,
    /// Empty as long as nature has no say. From then on, every step.
    layers: Vec<Layer>,
    /// The probability of each state before the first of `layers`, unless nature has a say in the start.
    masses: Option<Vec<f64>>,
    /// The states that are possible at the end.
    pub states: StateTable,
    /// The largest lower and upper mass that `--inconsistent normalize` conditioned away in one step.
    pub inconsistent: [f64; 2],
    /// A bound on the relative error of the probabilities that have not underflowed.
    pub error: f64,
}

impl<'a> Layers<'a> {
    /// Takes the actions in turn. Gives nothing once a step with long rows would have more than `most_outcomes`.
    pub fn new(
        step: &Step,
        start: &'a Transition,
        actions: &[Action],
        most_outcomes: f64,
        budget: &Budget,
    ) -> Result<Option<Layers<'a>>> {
        let masses = start.shape.precise().map(|outcomes| {
            let mut masses = vec![0.0; start.states.len()];
            start.next.iter().zip(outcomes).for_each(|(next, mass)| masses[next.index()] += mass);
            masses
        });
        let (states, inconsistent) = (start.states.clone(), start.shape.inconsistent);
        let error = start.rounding().mass + relative_error(start.next.len() + 3);
        let mut this = Layers { start, layers: Vec::new(), masses, states, inconsistent, error };
        let is_too_long = |rows: &Rows| {
            rows.outcome_count() as f64 > most_outcomes && rows.outcome_count() > SHORT_ROW * rows.row_count()
        };
        for (position, action) in actions.iter().enumerate() {
            budget.progress(|| format!("step {} of {}: {} states", position + 1, actions.len(), this.states.len()));
            let rows = NamedRows::layer(step, &this.states, action, is_too_long, budget);
            let rows = rows.map_err(|error| error.note(format!("this is step {} of --actions", position + 1)))?;
            let Some((rows, after)) = rows else { return Ok(None) };
            this.add(rows, after);
        }
        Ok(Some(this))
    }

    fn add(&mut self, rows: Rows, mut after: StateTable) {
        let lost = rows.inconsistent();
        self.inconsistent = [0, 1].map(|end| self.inconsistent[end].max(lost[end]));
        let ended: Vec<StateId> = self.states.ids().filter(|&state| rows.is_terminal(state)).collect();
        let resting: Vec<_> = ended.into_iter().map(|it| (it, after.insert_packed(self.states.packed(it)))).collect();
        let before = std::mem::replace(&mut self.states, after);
        let edges = before.ids().flat_map(|state| rows.of(state).map(move |row| (state, row)));
        match self.masses.as_mut().filter(|_| self.layers.is_empty() && rows.kind().is_precise()) {
            Some(masses) => {
                let mut after = vec![DoubleDouble::ZERO; self.states.len()];
                resting.iter().for_each(|(state, next)| after[next.index()] = masses[state.index()].into());
                for (state, row) in edges {
                    let outcomes = row.next.iter().zip(&row.shape.masses);
                    outcomes.for_each(|(next, mass)| after[next.index()] += (masses[state.index()] * mass).into());
                }
                *masses = after.into_iter().map(DoubleDouble::to_f64).collect();
                self.error += rows.rounding().mass + relative_error(2);
            }
            None => {
                let edges = edges.flat_map(|(state, row)| row.next.iter().map(move |next| (next.0, state)));
                let sources =
                    Csr::group(self.states.len(), edges.chain(resting.iter().map(|&(state, next)| (next.0, state))));
                let longest = rows.shapes.iter().map(|shape| shape.rewards.len()).max().unwrap_or(0);
                self.error += rows.rounding().mass + relative_error(longest + 1);
                self.layers.push(Layer { rows, resting, sources });
            }
        }
    }

    /// The lower and upper probability of ending in each of some sets of states.
    pub fn bounds(&self, events: &Csr<StateId>, budget: &Budget) -> Result<Vec<[f64; 2]>> {
        let widest = self.layers.iter().map(|layer| layer.sources.len()).fold(self.states.len(), usize::max);
        let widest = self.masses.as_ref().map_or(self.start.states.len(), Vec::len).max(widest);
        let scratch = || (vec![[0.0; 2]; widest], vec![false; widest]);
        let bound =
            |scratch: &mut (Vec<_>, Vec<_>), event| self.bound(&events[event], &mut scratch.0, &mut scratch.1, budget);
        (0..events.len()).into_par_iter().with_min_len(events.len() / 64 + 1).map_init(scratch, bound).collect()
    }

    /// Visits only the states that can lead to the event. `values` and `is_listed` are blank before and after.
    fn bound(
        &self,
        event: &[StateId],
        values: &mut [[f64; 2]],
        is_listed: &mut [bool],
        budget: &Budget,
    ) -> Result<[f64; 2]> {
        const ENDS: [(usize, Extreme); 2] = [(0, Extreme::Min), (1, Extreme::Max)];
        let mut known: Vec<(StateId, [f64; 2])> = event.iter().map(|&state| (state, [1.0; 2])).collect();
        for Layer { rows, resting, sources } in self.layers.iter().rev() {
            budget.check()?;
            known.iter().for_each(|&(state, bounds)| values[state.index()] = bounds);
            let before = known.iter().flat_map(|(state, _)| &sources[state.index()]);
            let before = before.filter(|state| !std::mem::replace(&mut is_listed[state.index()], true));
            let back_up = |&state: &StateId| match rows.of(state).next() {
                Some(row) => {
                    (state, ENDS.map(|(end, nature)| row.shape.expect(nature, |at| values[row.next[at].index()][end])))
                }
                None => (state, values[resting[resting.partition_point(|&(other, _)| other < state)].1.index()]),
            };
            let before: Vec<_> = before.map(back_up).collect();
            before.iter().for_each(|(state, _)| is_listed[state.index()] = false);
            std::mem::replace(&mut known, before).iter().for_each(|(state, _)| values[state.index()] = [0.0; 2]);
        }
        let bounds = match &self.masses {
            Some(masses) => {
                let terms = |end: usize| known.iter().map(move |(state, bounds)| masses[state.index()] * bounds[end]);
                [0, 1].map(|end| terms(end).map(DoubleDouble::from).sum::<DoubleDouble>().to_f64())
            }
            None => {
                budget.check()?;
                known.iter().for_each(|&(state, bounds)| values[state.index()] = bounds);
                let bounds =
                    ENDS.map(|(end, nature)| self.start.row().expect(nature, |it| values[it.next.index()][end]));
                known.iter().for_each(|(state, _)| values[state.index()] = [0.0; 2]);
                bounds
            }
        };
        Ok(bounds.map(|bound: f64| bound.min(1.0) + 0.0))
    }
}
