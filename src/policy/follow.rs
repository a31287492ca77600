//! A given policy over explored states.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::given::{Given, unavailable};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::model::{ActionId, Scope, Step};
use crate::plan::Method;
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::explored::{Explored, Terms};
use crate::plan::mask::{ActionMask, NO_ACTION};

/// Explored states, and an available action for each at each stage.
pub struct Followed<'a> {
    pub explored: Explored<'a>,
    pub policy: Vec<Vec<u32>>,
}

impl<'a> Followed<'a> {
    /// Covers the states in scope. If the policy does not or they are too many, and `narrow` allows it, it covers those
    /// that the policy reaches from the start.
    pub fn new(
        step: &'a Arc<Step>,
        given: &Given,
        scope: &Scope,
        narrow: bool,
        method: Method,
        terms: Terms,
        budget: &Budget,
    ) -> Result<Followed<'a>> {
        let stages = given.stages().min(terms.horizon.unwrap_or(1));
        let cover = |explored| Ok(Followed { policy: tabulate(&explored, given, stages, terms, budget)?, explored });
        let gap: Error = match Explored::new(step, scope, method, terms, budget).map(cover) {
            Ok(Ok(followed)) => return Ok(followed),
            Err(fault) if fault.kind() != ErrorKind::Limit || method == Method::Factored => return Err(fault),
            Ok(Err(gap)) | Err(gap) => gap,
        };
        if !narrow || scope.start.is_none() {
            return Err(gap);
        }
        let taken = |state: &[u32]| {
            let actions: Vec<ActionId> = (1..=stages).map(|left| given.require(state, left)).try_collect()?;
            Ok(actions.into_iter().sorted().dedup().collect())
        };
        let reached =
            Explored::restricted(step, &Scope { all: false, ..scope.clone() }, &taken, budget).and_then(cover);
        reached.map_err(|error| if error.kind() == ErrorKind::Limit { gap } else { error })
    }
}

fn tabulate(explored: &Explored, given: &Given, stages: usize, terms: Terms, budget: &Budget) -> Result<Vec<Vec<u32>>> {
    let (dynamics, zeros) = (explored.dynamics(), vec![0.0; explored.len()]);
    let mut backup = explored.problem(terms, budget).backup(RewardModel::constant(0.0), Nature::Possible, 1.0)?;
    let stage = |steps_left| {
        budget.check()?;
        let action = |state| match dynamics.is_terminal(state) {
            true => Ok(NO_ACTION),
            false => Ok(given.require(&explored.state(state), steps_left)?.0),
        };
        let found: Vec<u32> =
            (0..zeros.len()).into_par_iter().map(|state| action(state).unwrap_or(NO_ACTION)).collect();
        let mut sound: Vec<bool> = (0..zeros.len()).map(|state| dynamics.is_terminal(state)).collect();
        backup.action_values(&zeros, ActionMask::Available, 0.0, &mut |state, action, _| {
            sound[state] |= found[state] == action
        })?;
        match sound.iter().position(|sound| !sound) {
            Some(state) => {
                action(state).and_then(|taken| Err(unavailable(explored.step, &explored.state(state), ActionId(taken))))
            }
            None => Ok(found),
        }
    };
    (1..=stages).map(stage).collect()
}
