//! The exact values of learned policies, where the process can be solved. The learner never sees them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::learning::EPSILON;
use crate::api::Criterion;
use crate::api::solve::norms::within;
use crate::api::solve::temporal::Sparse;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::learn::Learned;
use crate::model::RowSize;
use crate::model::{ActionId, Detail, NamedRows, Scope, StateId, Step};
use crate::plan::backup::RewardModel;
use crate::plan::mask::{NO_ACTION, StagedMask};
use crate::plan::objective::Accumulation;
use crate::plan::problem::{Keep, Problem};
use crate::temporal::automata::Automaton;
use crate::temporal::game::{Node, Solved};
use crate::temporal::product::{Board, Control, Position, Product};
use crate::temporal::watch::Watch;

/// A process is solved if its rows are estimated to have no more outcomes than this.
pub(super) const MOST_OUTCOMES: f64 = 5e6;

/// The rows that the start leads to, unless they are too many. It does not depend on the machine.
pub(super) fn rows(step: &Step, scope: &Scope, detail: Detail, budget: &Budget) -> Result<Option<NamedRows>> {
    let outcomes = step.actions.count()? as f64 * RowSize::measure(step, scope).branches;
    let (most, met) = ((MOST_OUTCOMES / outcomes) as usize, AtomicUsize::new(0));
    let every_action = |_: &[u32]| match met.fetch_add(1, Relaxed) {
        count if count < most => Ok(step.actions.ids()?.collect()),
        _ => Err(Error::limit("too many states")),
    };
    let rows = NamedRows::restricted(step, scope, detail, &every_action, budget);
    if met.into_inner() > most { Ok(None) } else { rows.map(Some) }
}

pub(super) struct Judge<'a> {
    pub board: Board<'a>,
    pub criterion: Criterion,
    pub aim: Aim<'a>,
    pub budget: &'a Budget,
}

pub(super) enum Aim<'a> {
    Reward {
        sparse: &'a Sparse<'a>,
        discount: f64,
    },
    /// The goal's parity automaton, and the automaton that the learner uses.
    Goal {
        parity: Watch<'a>,
        memory: Watch<'a>,
    },
}

impl<'a> Judge<'a> {
    pub fn optimum(&self) -> Result<f64> {
        match &self.aim {
            Aim::Goal { parity, .. } => {
                self.probabilities(parity, Control::Free { onward: false }).map(|(value, ..)| value)
            }
            &Aim::Reward { sparse, discount } => {
                let allowed = self.board.allowed.map_or(&[][..], std::slice::from_ref);
                self.values(sparse, discount, StagedMask::within(allowed)).map(|(value, _)| value)
            }
        }
    }

    /// The value of a policy at the start. Its rows become those that it can reach, with their exact values.
    /// Where it has learned nothing, it takes the first action.
    pub fn assess(&self, learned: &mut Learned) -> Result<f64> {
        match &self.aim {
            Aim::Goal { parity, memory } => {
                let control = Control::Bound { controller: &learned.controller, memory: memory.clone(), lenient: true };
                let (value, product, solved) = self.probabilities(parity, control)?;
                let row = |&(at, node): &(Position, Node)| {
                    Ok((at.state, at.memory, product.action(at, &solved)?, solved.lower[node]))
                };
                learned.rows = product.positions.iter().map(row).collect::<Result<_>>()?;
                Ok(value)
            }
            &Aim::Reward { sparse, discount } => {
                let first = |state| self.board.options(state).next().map(|row| row.action);
                let action = |state| {
                    learned.controller.actions.get(&(state, Automaton::START)).copied().or_else(|| first(state))
                };
                let actions: Vec<Option<ActionId>> = sparse.rows.states.ids().map(action).collect();
                let fixed = [actions.iter().map(|action| action.map_or(NO_ACTION, |action| action.0)).collect()];
                let (value, values) = self.values(sparse, discount, StagedMask::Fixed(&fixed))?;
                let row = |state: StateId| (state, Automaton::START, actions[state.index()], values[state.index()]);
                learned.rows = sparse.rows.states.ids().map(row).collect();
                Ok(value)
            }
        }
    }

    fn probabilities<'b>(&'b self, parity: &Watch<'b>, control: Control<'b>) -> Result<(f64, Product<'b>, Solved)> {
        let mut product = Product::new(self.board, parity.clone(), control, false, self.budget)?;
        if self.criterion == Criterion::Maximax {
            product.game.make_nature_kind();
        }
        let mut solved = product.game.solve(EPSILON, self.budget)?;
        let value = solved.lower[product.start.expect("learning has a start")];
        solved.stopped.take().map_or(Ok((value, product, solved)), Err)
    }

    fn values(&self, sparse: &Sparse, discount: f64, masks: StagedMask) -> Result<(f64, Vec<f64>)> {
        let (Sparse { rows, step }, nature) = (sparse, self.criterion.nature());
        let problem = Problem {
            mdp: &*sparse.rows,
            accumulation: Accumulation::new(discount, None),
            epsilon: EPSILON,
            budget: self.budget,
        };
        let plan = problem.optimise(RewardModel::REWARD, nature, masks, Keep::Nothing);
        let values =
            within(plan.map_err(|failure| failure.explained(step, |state| rows.states.get(Id::new(state))))?, EPSILON)?
                .values;
        let start = rows.start().expect("learning has a start");
        Ok((start.expect(nature.extreme(), |outcome| values[outcome.next.index()]), values))
    }
}
