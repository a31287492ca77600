//! Certain knowledge `[a]ψ`, which overrides or annotates what the probabilities say.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::model::{ActionId, Outcome, Pomdp, StateId};
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::base::source::Span;
use crate::model::braces;

/// What `after(Action, Formula)` does to a belief.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KnowledgeUse {
    /// Remove the transitions that contradict it, and renormalise each row
    #[default]
    Transitions,
    /// Zero the states of a belief that contradict it, and renormalise the belief
    Beliefs,
    /// Leave the probabilities, and list with each state what is known
    Annotate,
}

/// One `after(Action, Formula)`.
pub struct Known {
    pub text: String,
    pub origin: Span,
    /// The joint actions that it speaks of.
    pub after: IdVec<ActionId, bool>,
    /// The states in which its formula holds.
    pub holds: IdVec<StateId, bool>,
}

impl Known {
    pub fn rules_out(&self, action: ActionId, next: StateId) -> bool {
        self.after[action] && !self.holds[next]
    }
}

/// The error for a step that no next state is left of.
pub fn contradiction(knowledge: &[Known], action: ActionId, next: &[StateId], message: String) -> Error {
    let culprits = knowledge.iter().filter(|known| next.iter().any(|&next| known.rules_out(action, next)));
    culprits.fold(Error::new(message), |error, known| error.at(known.origin))
}

/// The process without the transitions that contradict the knowledge.
pub fn remove_transitions(pomdp: Pomdp, knowledge: &[Known]) -> Result<Pomdp> {
    if knowledge.is_empty() {
        return Ok(pomdp);
    }
    let informed = pomdp.with_rows(|state, action| {
        let allowed = |outcome: &Outcome| !knowledge.iter().any(|known| known.rules_out(action, outcome.next));
        let mut row: Vec<Outcome> = pomdp.row(state, action).iter().copied().filter(allowed).collect();
        let total: f64 = row.iter().map(|outcome| outcome.probability).sum();
        row.iter_mut().for_each(|outcome| outcome.probability /= total);
        row
    });
    let reachable = informed.reachable();
    let emptied = |&(state, action): &(StateId, ActionId)| {
        reachable[state.index()] && informed.row(state, action).is_empty() && !pomdp.row(state, action).is_empty()
    };
    let Some((state, action)) = itertools::iproduct!(pomdp.states.ids(), pomdp.actions.ids()).find(emptied) else {
        return Ok(informed);
    };
    let next: Vec<StateId> = pomdp.row(state, action).iter().map(|outcome| outcome.next).collect();
    let (name, state) = (braces(&pomdp.actions[action]), pomdp.show(state));
    let message = format!(
        "every transition of the action {name} in the state {state} contradicts what is known: nothing is left"
    );
    Err(contradiction(knowledge, action, &next, message))
}
