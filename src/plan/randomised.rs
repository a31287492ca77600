//! The backup of a randomised policy. Its "actions" are distributions over those of an MDP, and its masks are fixed.
//!
//! Nature sees the action that was drawn, so the value of a distribution is the mean of the values of its actions.

use smallvec::SmallVec;

use super::backup::{Backup, Mdp};
use super::mask::{ActionMask, ActionSets, NO_ACTION};
use crate::base::error::Result;
use crate::model::ActionId;

/// Distinct actions with positive probabilities that sum to 1.
pub type Distribution = SmallVec<[(ActionId, f64); 1]>;

pub fn backup<'a>(
    mdp: &'a dyn Mdp,
    base: Box<dyn Backup + 'a>,
    distributions: &'a [Distribution],
) -> Box<dyn Backup + 'a> {
    Box::new(RandomisedBackup { mdp, base, distributions })
}

struct RandomisedBackup<'a> {
    mdp: &'a dyn Mdp,
    base: Box<dyn Backup + 'a>,
    distributions: &'a [Distribution],
}

impl RandomisedBackup<'_> {
    /// The distribution of each state.
    fn chosen(&self, mask: ActionMask) -> Vec<u32> {
        let of = |state| match mask {
            _ if self.mdp.is_terminal(state) => NO_ACTION,
            ActionMask::Fixed(policy) => policy[state],
            _ => (0..self.distributions.len() as u32).find(|&it| mask.allows(state, it)).unwrap_or(NO_ACTION),
        };
        (0..self.mdp.states()).map(of).collect()
    }
}

impl Backup for RandomisedBackup<'_> {
    fn sweep(&mut self, values: &[f64], mask: ActionMask, slack: f64, backed_up: &mut [f64]) -> Result<f64> {
        let (chosen, distributions) = (self.chosen(mask), self.distributions);
        let of = |state: usize| distributions.get(chosen[state] as usize).map_or(&[][..], |it| &it[..]);
        let mut support = ActionSets::empty(values.len(), self.mdp.actions());
        (0..values.len()).for_each(|state| of(state).iter().for_each(|(action, _)| support.set(state, action.0, true)));
        backed_up.fill(0.0);
        let mut size: f64 = 0.0;
        let noise =
            self.base.action_values(values, ActionMask::Allowed(&support), slack, &mut |state, action, value| {
                let (_, probability) = of(state).iter().find(|(own, _)| own.0 == action).expect("it is in the support");
                backed_up[state] += probability * value;
                size = size.max(value.abs());
            })?;
        let longest = distributions.iter().map(SmallVec::len).max().unwrap_or(0);
        Ok(noise + (longest + 2) as f64 * f64::EPSILON * size)
    }

    fn action_values(
        &mut self,
        values: &[f64],
        mask: ActionMask,
        slack: f64,
        visit: &mut dyn FnMut(usize, u32, f64),
    ) -> Result<f64> {
        let mut backed_up = vec![0.0; values.len()];
        let noise = self.sweep(values, mask, slack, &mut backed_up)?;
        for (state, chosen) in self.chosen(mask).into_iter().enumerate().filter(|&(_, chosen)| chosen != NO_ACTION) {
            visit(state, chosen, backed_up[state]);
        }
        Ok(noise)
    }
}
