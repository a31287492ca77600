//! How a policy fares with one norm: whether it can break it, how often it does, and how likely it ever is to.

use itertools::Itertools;

use super::evaluate::Evaluator;
use crate::base::budget::Budget;
use crate::base::enclosure::{Enclosure, Estimate};
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::model::{ActionId, Detail, StateId, Stepper};
use crate::plan::backup::{Backup, BellmanOperator, Nature, RewardModel, UNRANKED};
use crate::plan::iteration::{Sweep, Verdict};
use crate::plan::mask::StagedMask;
use crate::plan::problem::Keep;

/// Up to this horizon, a risk is found by backward induction alone.
const SHORT_HORIZON: usize = 256;

/// The sweeps from one side of a risk, and the sum of their errors.
type Side = (Sweep, f64);

/// The states from which a shortest run can go on to break a norm. No probability's size matters to it.
pub enum Violable {
    /// The fewest steps that it takes from each state, where that does not depend on the time.
    Distances(Vec<u32>),
    /// For each step of the run.
    Layers(Vec<Vec<bool>>),
}

impl Evaluator<'_> {
    /// Nothing if no run from the start breaks the norm. Without a start, a run may begin anywhere.
    pub fn violable(&self, norm: usize) -> Result<Option<Violable>> {
        let horizon = self.problem.accumulation.horizon().unwrap_or(usize::MAX);
        if self.chain.choices().len() == 1 {
            let distances = self.distances(norm)?;
            let is_soon = |state: usize| distances[state] != UNRANKED && distances[state] as usize <= horizon;
            return Ok(self.starts().into_iter().any(is_soon).then_some(Violable::Distances(distances)));
        }
        // Doubling and then halving finds the fewest steps within which it can be broken.
        let backup = &mut *self.problem.backup(RewardModel::violations(&[norm], -1.0), Nature::Possible, 1.0)?;
        let (mut safe, mut broken) = (0, None);
        loop {
            let steps = match broken {
                None if safe == horizon => return Ok(None),
                None => (2 * safe).clamp(1, horizon),
                Some((steps, layers)) if steps == safe + 1 => return Ok(Some(Violable::Layers(layers))),
                Some((steps, _)) => usize::midpoint(safe, steps),
            };
            let layers = self.layers(backup, steps)?;
            if self.starts().into_iter().any(|state| layers[0][state]) {
                broken = Some((steps, layers))
            } else {
                safe = steps
            }
        }
    }

    /// The fewest steps in which a stationary policy can break the norm from each state.
    fn distances(&self, norm: usize) -> Result<Vec<u32>> {
        let mut distances = vec![UNRANKED; self.problem.mdp.states()];
        let mut backup = self.problem.backup(RewardModel::violations(&[norm], -1.0), Nature::Possible, 1.0)?;
        backup.attractor(&mut distances, -1.0, self.masks(1).at(1))?;
        Ok(distances)
    }

    /// For each of the first steps, the states from which the norm can be broken before those steps are over.
    fn layers(&self, backup: &mut dyn Backup, steps: usize) -> Result<Vec<Vec<bool>>> {
        let (mut layers, mut sweep) = (Vec::new(), Sweep::starting_from(self.problem.zeros()));
        sweep.iterate(backup, self.masks(steps), self.problem.budget, |_, sweep, signs| {
            signs.iter_mut().for_each(|sign| *sign = if *sign < 0.0 { -1.0 } else { 0.0 });
            layers.extend((sweep.number > 0).then(|| signs.iter().map(|&sign| sign < 0.0).collect()));
            Ok::<_, Error>(if sweep.number == steps { Verdict::Stop } else { Verdict::Continue { slack: 0.0 } })
        })?;
        layers.reverse();
        Ok(layers)
    }

    /// The states and actions of a shortest run whose last step breaks the norm.
    pub fn counterexample(&self, norm: usize, violable: &Violable) -> Result<Vec<(usize, ActionId)>> {
        let steps_needed = |time: usize, state: usize| match violable {
            Violable::Distances(distances) => distances[state],
            Violable::Layers(layers) if layers[time][state] => (layers.len() - time) as u32,
            Violable::Layers(_) => UNRANKED,
        };
        let nearest = |time, states: &[usize]| states.iter().map(|&state| (steps_needed(time, state), state)).min();
        let (mut left, mut state) = nearest(0, &self.starts()).expect("there is a start");
        let violation = self.chain.space().map(|space| [space.step.program.process.norms[norm].violation]);
        let mut stepper = (self.chain.space().zip(violation.as_ref()))
            .map(|(space, labelled)| Stepper::new(&space.step, Detail { labelled, exact_rewards: false }));
        let mut run = Vec::new();
        while left > 0 {
            let (time, horizon) = (run.len(), self.problem.accumulation.horizon());
            let actions = self.chain.distribution(state, horizon.map_or(1, |horizon| horizon - time));
            for (position, &(action, _)) in actions.iter().enumerate() {
                // A row of a factored model can be long, so the last one is listed only to choose between actions.
                let next = if left == 1 && position + 1 == actions.len() {
                    Some(state)
                } else {
                    let (next, violates) = self.outcomes(state, action, norm, stepper.as_mut())?;
                    if left == 1 {
                        violates.then_some(state)
                    } else {
                        nearest(time + 1, &next).filter(|it| it.0 < left).map(|it| it.1)
                    }
                };
                if let Some(next) = next {
                    run.push((std::mem::replace(&mut state, next), action));
                    break;
                }
            }
            left -= 1;
        }
        Ok(run)
    }

    /// The states that an action can lead to, and whether it can break the norm on the way.
    fn outcomes(
        &self,
        state: usize,
        action: ActionId,
        norm: usize,
        stepper: Option<&mut Stepper>,
    ) -> Result<(Vec<usize>, bool)> {
        if let Some(rows) = self.chain.listed() {
            let row = rows.row(rows.find(StateId::new(state), action).expect("the policy's actions are available"));
            let violates = row.shape.labels.iter().any(|&label| rows.violates(label, norm));
            return Ok((row.next.iter().map(|next| next.index()).collect(), violates));
        }
        let (space, stepper) = self.chain.space().zip(stepper).expect("a chain without rows has a step");
        let transition = space.transition(stepper, state, action.0, self.problem.budget)?;
        let violates = transition.row().shape.labels.iter().any(|&label| !transition.labels[label].is_empty());
        Ok((space.outcomes(&transition), violates))
    }

    /// The expected number of violations when nature seeks them, added up as the rewards are. It is an error if a limit
    /// leaves it less accurate than `error`. Without a start, the worst state counts.
    pub fn violations(&self, norm: usize, error: f64) -> Result<Estimate> {
        let found = self.values(RewardModel::violations(&[norm], -1.0), Nature::Worst, Keep::Nothing)?.within(error)?;
        let count = -self.worst(Nature::Worst, |state| found.values[state]);
        Ok(Estimate {
            value: count.midpoint().max(0.0),
            bounds: count.widened(found.error).clamped(0.0, f64::INFINITY),
        })
    }

    /// Bounds on the greatest chance of ever breaking the norm, after backups of at most so much work.
    ///
    /// This is interval iteration (Haddad and Monmege, 2018): the chance within `n` steps is a lower bound, and the
    /// chance of that or of still being able to is an upper one. They meet unless nature can stall a run for ever.
    pub fn risk(&self, norm: usize, work: u64) -> Result<Enclosure> {
        let mut sides = self.initial_risks(norm)?.map(|values| (Sweep::starting_from(values), 0.0));
        let (budget, mut risk) = (&self.problem.budget.with_work(work), self.between(&sides[0], &sides[1]));
        match self.narrow_risk(norm, &mut sides, &mut risk, budget) {
            Err(_) if budget.is_out_of_work() => Ok(risk),
            narrowed => narrowed.map(|()| risk),
        }
    }

    fn narrow_risk(&self, norm: usize, sides: &mut [Side; 2], risk: &mut Enclosure, budget: &Budget) -> Result<()> {
        let (epsilon, stages) = (self.problem.epsilon, self.chain.choices().len());
        let horizon = self.problem.accumulation.horizon().unwrap_or(usize::MAX);
        let is_open = |risk: &Enclosure| risk.width() > epsilon * risk.upper();
        if !is_open(risk) {
            return Ok(());
        }
        let operator = BellmanOperator::new(RewardModel::violations(&[norm], 1.0), Nature::Best, 1.0);
        let backup = &mut *self.problem.mdp.backup(&BellmanOperator { until: Some(norm), ..operator }, budget)?;
        let mut sweep_to = |(sweep, drift): &mut Side, steps: usize| {
            let (first, slack) = (sweep.number, epsilon / 8.0 / horizon.min(SHORT_HORIZON) as f64);
            sweep.iterate(backup, self.masks(steps), budget, |_, sweep, _| {
                *drift += if sweep.number > first { sweep.noise } else { 0.0 };
                Ok::<_, Error>(if sweep.number == steps { Verdict::Stop } else { Verdict::Continue { slack } })
            })
        };
        if horizon <= SHORT_HORIZON.max(2 * stages) {
            sweep_to(&mut sides[0], horizon)?;
            *risk = self.between(&sides[0], &sides[0]);
            return Ok(());
        }
        // All but the last stages of a long run have one mask, so each sweep goes on from the one before.
        let (mut steps, most_steps) = (0, horizon - (stages - 1));
        while steps < most_steps && is_open(risk) {
            steps = (steps + steps / 4 + 2).min(most_steps);
            sides.iter_mut().try_for_each(|side| sweep_to(side, steps))?;
            *risk = self.between(&sides[0], &sides[usize::from(steps < horizon)]);
        }
        Ok(())
    }

    /// From the lower end of one side's value at the start to the upper end of the other's.
    fn between(&self, lower: &Side, upper: &Side) -> Enclosure {
        let at_start = |(sweep, drift): &Side| self.worst(Nature::Best, |state| sweep.output[state]).widened(*drift);
        Enclosure::new(at_start(lower).lower(), at_start(upper).upper()).clamped(0.0, 1.0)
    }

    /// A lower and an upper bound on each state's risk, from the graph alone.
    fn initial_risks(&self, norm: usize) -> Result<[Vec<f64>; 2]> {
        let mdp = self.problem.mdp;
        if self.chain.choices().len() > 1 {
            return Ok([
                self.problem.zeros(),
                (0..mdp.states()).map(|state| f64::from(!mdp.is_terminal(state))).collect(),
            ]);
        }
        let distances = self.distances(norm)?;
        let upper = distances.iter().map(|&distance| f64::from(distance != UNRANKED)).collect_vec();
        if self.problem.accumulation.horizon().is_some() {
            return Ok([self.problem.zeros(), upper]);
        }
        // Where no run gets to safety before it breaks the norm, nature can make a violation almost sure.
        let mut safety =
            distances.iter().map(|&distance| if distance == UNRANKED { 0 } else { UNRANKED }).collect_vec();
        let operator = BellmanOperator {
            until: Some(norm),
            ..BellmanOperator::new(RewardModel::constant(0.0), Nature::Possible, 1.0)
        };
        let mask = self.masks(1).at(1);
        mdp.backup(&operator, self.problem.budget)?.attractor(&mut safety, -1.0, mask)?;
        Ok([safety.iter().map(|&rank| f64::from(rank == UNRANKED)).collect(), upper])
    }

    /// The expectation at the start under a nature, or without a start, the value of the state that it would pick.
    fn worst(&self, nature: Nature, value: impl Fn(usize) -> f64) -> Enclosure {
        match self.chain.start() {
            Some(start) => start.expect(nature, value),
            None => Enclosure::exact(nature.extreme().of(self.chain.roots().map(value))),
        }
    }

    /// The masks of the first so many steps of a run.
    fn masks(&self, steps: usize) -> StagedMask<'_> {
        let later = self.problem.accumulation.horizon().map_or(0, |horizon| horizon - steps);
        StagedMask::Fixed(self.chain.choices()).before_last(later)
    }

    fn starts(&self) -> Vec<usize> {
        self.chain.start().map_or_else(|| self.chain.roots().collect(), |start| start.states.clone())
    }
}
