//! Whether a policy can break a norm, and a shortest run that does. None of it rests on a probability's size.

use super::backup::{Backup, Nature, RewardModel, UNRANKED};
use super::explored::Explored;
use super::mask::{ActionMask, stage};
use super::problem::Problem;
use crate::base::error::Result;

/// One policy and one norm.
pub struct Inquiry<'a> {
    pub explored: &'a Explored<'a>,
    pub problem: Problem<'a>,
    pub policy: &'a [Vec<u32>],
    pub norm: usize,
}

/// The states from which a shortest run can go on to break the norm.
pub enum Breach {
    /// The fewest steps that it takes from each state, where that does not depend on the time.
    Distances(Vec<u32>),
    /// For each step of the run.
    Layers(Vec<Vec<bool>>),
}

impl Inquiry<'_> {
    /// Nothing if no run from the start breaks the norm. Without a start, a run may begin anywhere.
    pub fn breach(&self) -> Result<Option<Breach>> {
        let horizon = self.problem.accumulation.horizon().unwrap_or(usize::MAX);
        let backup = &mut *self.problem.backup(RewardModel::violations(&[self.norm], -1.0), Nature::Possible, 1.0)?;
        if let [policy] = self.policy {
            let mut distances = vec![UNRANKED; policy.len()];
            backup.attractor(&mut distances, -1.0, ActionMask::Fixed(policy))?;
            let soon = |state: usize| distances[state] != UNRANKED && distances[state] as usize <= horizon;
            return Ok(self.starts().any(soon).then_some(Breach::Distances(distances)));
        }
        // Doubling and then halving finds the fewest steps within which it can be broken.
        let (mut safe, mut broken) = (0, None);
        loop {
            let steps = match broken {
                None if safe == horizon => return Ok(None),
                None => (2 * safe).clamp(1, horizon),
                Some((steps, layers)) if steps == safe + 1 => return Ok(Some(Breach::Layers(layers))),
                Some((steps, _)) => usize::midpoint(safe, steps),
            };
            let layers = self.layers(backup, steps)?;
            if self.starts().any(|state| layers[0][state]) { broken = Some((steps, layers)) } else { safe = steps }
        }
    }

    /// For each of the first steps, the states from which the norm can be broken before those steps are over.
    fn layers(&self, backup: &mut dyn Backup, steps: usize) -> Result<Vec<Vec<bool>>> {
        let (mut layers, mut signs, mut next) = (Vec::new(), self.problem.zeros(), self.problem.zeros());
        for time in (0..steps).rev() {
            backup.sweep(&signs, ActionMask::Fixed(self.actions(time)), 0.0, &mut next)?;
            signs.iter_mut().zip(&next).for_each(|(sign, &next)| *sign = if next < 0.0 { -1.0 } else { 0.0 });
            layers.push(signs.iter().map(|&sign| sign < 0.0).collect());
        }
        layers.reverse();
        Ok(layers)
    }

    /// The states and actions of a shortest run whose last step breaks the norm.
    pub fn run(&self, breach: &Breach) -> Result<Vec<(usize, u32)>> {
        let (mut run, mut candidates) = (Vec::new(), self.starts().collect::<Vec<_>>());
        let stepper = &mut self.explored.stepper();
        loop {
            let time = run.len();
            let nearest = match breach {
                Breach::Distances(distances) => candidates.iter().map(|&state| (distances[state], state)).min(),
                Breach::Layers(layers) => {
                    let left = (layers.len() - time) as u32;
                    candidates.iter().filter(|&&state| layers[time][state]).map(|&state| (left, state)).min()
                }
            };
            let (left, state) = nearest.expect("a breach has a run");
            run.push((state, self.actions(time)[state]));
            if left == 1 {
                return Ok(run);
            }
            candidates =
                self.explored.outcomes(&self.explored.transition(stepper, state, run[time].1, self.problem.budget)?);
        }
    }

    fn actions(&self, time: usize) -> &[u32] {
        stage::<Vec<u32>>(self.policy, self.problem.accumulation.horizon().map_or(1, |horizon| horizon - time))
    }

    fn starts(&self) -> Box<dyn Iterator<Item = usize> + '_> {
        match &self.explored.start {
            Some(start) => Box::new(start.states.iter().copied()),
            None => Box::new(0..self.explored.len()),
        }
    }
}
