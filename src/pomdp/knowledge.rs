//! Certain knowledge `[a]ψ`, which overrides or annotates what the probabilities say.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::Pomdp;
use crate::base::error::{Error, Result};
use crate::base::id::IdVec;
use crate::base::source::Span;
use crate::model::{ActionId, Outcome, Rounding, SMALLEST_MASS, StateId, braces, relative_error};

/// The absolute error of a mass that has underflowed stays negligible if it is divided by no less than this.
const LEAST_DIVISOR: f64 = 1e-10;

/// What `after(Action, Formula)` does to a belief.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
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
pub struct Postcondition {
    pub text: String,
    pub origin: Span,
    /// The joint actions that it speaks of.
    pub after: IdVec<ActionId, bool>,
    /// The states in which its formula holds.
    pub holds: IdVec<StateId, bool>,
}

impl Postcondition {
    pub fn rules_out(&self, action: ActionId, next: StateId) -> bool {
        self.after[action] && !self.holds[next]
    }
}

/// An error that points at the postconditions which rule out some of the next states.
pub fn contradiction(knowledge: &[Postcondition], action: ActionId, next: &[StateId], message: String) -> Error {
    let culprits = knowledge.iter().filter(|known| next.iter().any(|&next| known.rules_out(action, next)));
    culprits.fold(Error::new(message), |error, known| error.at(known.origin))
}

/// The process without the transitions that contradict the knowledge, and with each row renormalised.
pub fn remove_transitions(pomdp: Pomdp, knowledge: &[Postcondition]) -> Result<Pomdp> {
    if knowledge.is_empty() {
        return Ok(pomdp);
    }
    let (mut longest, mut faint) = (0, Vec::new());
    let informed = pomdp.rebuilt(pomdp.names.clone(), |state, action| {
        let is_allowed = |next| !knowledge.iter().any(|known| known.rules_out(action, next));
        let mut row: Vec<(f64, Outcome)> =
            pomdp.outcomes(state, action).filter(|(_, it)| is_allowed(it.next)).collect();
        let total: f64 = row.iter().map(|(mass, _)| mass).sum();
        if total < LEAST_DIVISOR && row.len() > 1 && row.iter().any(|&(mass, _)| mass < SMALLEST_MASS) {
            faint.push((state, action));
        }
        row.iter_mut().for_each(|(mass, _)| *mass /= total);
        longest = longest.max(row.len());
        row
    })?;
    // A mass and the total each have the old error, and the total also that of its sum.
    let old = pomdp.rows.rounding();
    let mass = 2.0 * old.mass + relative_error(longest + 1);
    let informed = informed.finish(pomdp.start.clone(), Rounding { mass, ..old });

    let reachable = informed.reachable();
    let refusal = |(state, action): (StateId, ActionId), message: &dyn Fn(String) -> String| {
        let next: Vec<StateId> = pomdp.outcomes(state, action).map(|(_, outcome)| outcome.next).collect();
        let step = format!("the action {} in the state {}", braces(&pomdp.names.actions[action]), pomdp.show(state));
        Err(contradiction(knowledge, action, &next, message(step)))
    };
    let is_emptied = |&(state, action): &(StateId, ActionId)| reachable[state] && !informed.is_available(state, action);
    if let Some(step) = pomdp.state_actions().find(is_emptied) {
        return refusal(step, &|step| format!("every transition of {step} contradicts what is known: nothing is left"));
    }
    if let Some(&step) = faint.iter().find(|&&(state, _)| reachable[state] && old.underflow) {
        return refusal(step, &|step| format!("what is known leaves {step} only probabilities too small to compare"));
    }
    Ok(informed)
}
