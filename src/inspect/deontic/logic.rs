//! Formulas of dynamic deontic logic, decided on the runs of a process.
//!
//! `box(A,F)` holds in a state when `F` holds after every run from there that does `A`. Meyer's `V` holds once a step
//! of the run so far has broken a norm. It stays true, so whatever extends a forbidden action is forbidden too.
//!
//! A `box` is decided by a breadth-first search for a counterexample, over pairs of a state and what is left of `A`.
//! For `box(seq(a,b), F)` it goes from (s, `seq(a,b)`) to each (t, `b`) that `a` can lead to, then to each (u, done),
//! and asks `F` there.

use std::cell::Cell;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::world::{Effect, World};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::formula::Formula;
use crate::base::id::{IdVec, id};
use crate::ground::program::AtomId;
use crate::model::{ActionId, StateId};
use crate::norms::action::{ActId, Acts};

id!(pub ModalityId);

/// An atom of a resolved formula.
#[derive(Clone, Copy)]
pub enum Proposition {
    /// An atom of the state.
    Atom(AtomId),
    /// The run has broken a norm of one of the [`Checker::violation_sets`].
    Violated(usize),
    Box(ModalityId),
}

/// The parts that formulas refer to, and the modalities that have been decided.
#[derive(Default)]
pub struct Checker {
    pub acts: Acts,
    /// The operands of each `box`.
    pub modalities: IdVec<ModalityId, (ActId, Rc<Formula<Proposition>>)>,
    /// Sets of violation atoms, at most 64. `V` is the set of all.
    pub violation_sets: Vec<Vec<AtomId>>,
    decided: FxHashMap<(ModalityId, Configuration), bool>,
}

/// A state, and a bit for each violation set of which the run has broken a norm on its way there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Configuration {
    pub state: StateId,
    pub raised: u64,
}

/// The joint action of each step, and what came of it.
pub type Run = Vec<(ActionId, Effect)>;

impl Checker {
    pub fn necessity(&mut self, act: ActId, formula: Formula<Proposition>) -> Formula<Proposition> {
        Formula::Atom(Proposition::Box(self.modalities.push((act, formula.into()))))
    }

    /// A shortest run that settles a formula, if that is one modality and a single run can.
    pub fn witness(
        &mut self,
        formula: &Formula<Proposition>,
        at: Configuration,
        world: &mut World,
        budget: &Budget,
    ) -> Result<Run> {
        match formula {
            Formula::Not(inner) => self.witness(inner, at, world, budget),
            &Formula::Atom(Proposition::Box(id)) => Ok(self.refute(id, at, world, budget)?.unwrap_or_default()),
            _ => Ok(Run::new()),
        }
    }

    pub fn decide(
        &mut self,
        formula: &Formula<Proposition>,
        at: Configuration,
        world: &mut World,
        budget: &Budget,
    ) -> Result<bool> {
        let values = formula.substitute(&mut |&proposition| {
            Ok(Formula::Atom(match proposition {
                Proposition::Atom(atom) => world.holds(at.state, atom)?,
                Proposition::Violated(set) => at.raised >> set & 1 == 1,
                Proposition::Box(id) => match self.decided.get(&(id, at)) {
                    Some(&known) => known,
                    None => {
                        let holds = self.refute(id, at, world, budget)?.is_none();
                        *self.decided.entry((id, at)).or_insert(holds)
                    }
                },
            }))
        });
        values.map(|values| values.holds(&|&value| value))
    }

    /// A shortest run that does the action of a `box`, and after which its formula is false.
    fn refute(
        &mut self,
        id: ModalityId,
        from: Configuration,
        world: &mut World,
        budget: &Budget,
    ) -> Result<Option<Run>> {
        let (act, formula) = self.modalities[id].clone();
        // Each configuration with what is left to do there, and the step that first led to it.
        let mut seen: IndexMap<_, Option<(usize, ActionId, Effect)>, FxBuildHasher> =
            IndexMap::from_iter([((from, act), None)]);
        for position in 0.. {
            let Some((&(at, act), _)) = seen.get_index(position) else { break };
            if act == Acts::DONE {
                if self.decide(&formula, at, world, budget)? {
                    continue;
                }
                let steps = std::iter::successors(seen[position].as_ref(), |step| seen[step.0].as_ref());
                let mut run: Run = steps.map(|(_, action, effect)| (*action, effect.clone())).collect();
                run.reverse();
                return Ok(Some(run));
            }
            for action in world.actions(at.state)? {
                budget.check()?;
                for (effect, left) in self.successors(act, at.state, action, world)? {
                    let is_raised = |set: &[AtomId]| effect.atoms.iter().any(|atom| set.contains(atom));
                    let raised =
                        self.violation_sets.iter().rev().fold(0, |bits, set| bits << 1 | u64::from(is_raised(set)));
                    let next = Configuration { state: effect.next, raised: at.raised | raised };
                    seen.entry((next, left)).or_insert(Some((position, action, effect)));
                }
            }
        }
        Ok(None)
    }

    /// The effects of a joint action under which a complex action does not fail, each with what is left of it.
    fn successors(
        &mut self,
        act: ActId,
        state: StateId,
        action: ActionId,
        world: &mut World,
    ) -> Result<Vec<(Effect, ActId)>> {
        // Most joint actions fail whatever their effects, which can be many.
        let depends = Cell::new(false);
        let guess = |atom| world.fixed(state, action, atom).unwrap_or_else(|| depends.replace(true));
        if self.acts.after(act, &guess) == Acts::FAILED && !depends.get() {
            return Ok(Vec::new());
        }
        let effects = world.effects(state, action)?;
        let read = |effect: &Effect| {
            let holds = |atom| world.fixed(state, action, atom).unwrap_or_else(|| effect.atoms.contains(&atom));
            Some((effect.clone(), self.acts.after(act, &holds))).filter(|&(_, left)| left != Acts::FAILED)
        };
        Ok(effects.iter().filter_map(read).collect())
    }
}
