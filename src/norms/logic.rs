//! Formulas of dynamic deontic logic, decided on the runs of a process.
//!
//! `box(A,F)` holds in a state when `F` holds after every run from there that does `A`. Meyer's `V` holds once a step
//! of the run so far has broken a norm. It stays true, so whatever extends a forbidden action is forbidden too.

use std::cell::Cell;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::action::{ActId, Acts};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::formula::Formula;
use crate::base::id::{IdVec, id};
use crate::ground::program::AtomId;

/// The runs of a process. States and joint actions are numbers.
pub trait World {
    /// How many joint actions there are to try, which is none once the run has ended.
    fn actions(&mut self, state: usize) -> Result<usize>;
    /// An atom's value, if the state and the action fix it.
    fn fixed(&self, state: usize, action: usize, atom: AtomId) -> Option<bool>;
    /// All that can happen, which is nothing if the action is not available.
    fn effects(&mut self, state: usize, action: usize) -> Result<Rc<[Effect]>>;
    fn holds(&mut self, state: usize, atom: AtomId) -> Result<bool>;
}

#[derive(Clone)]
pub struct Effect {
    /// The violations, and the atoms that formulas read, that hold in the step.
    pub atoms: Rc<[AtomId]>,
    pub next: usize,
}

id!(pub NecessityId);

#[derive(Clone, Copy)]
pub enum Claim {
    /// An atom of the state.
    Atom(AtomId),
    /// One of [`Logic::markers`] has been raised.
    Marked(usize),
    Box(NecessityId),
}

/// The parts that formulas refer to.
#[derive(Default)]
pub struct Logic {
    pub acts: Acts,
    /// The operands of each `box`.
    pub necessities: IdVec<NecessityId, (ActId, Rc<Formula<Claim>>)>,
    /// Sets of violation atoms, at most 64. `V` is the set of all.
    pub markers: Vec<Vec<AtomId>>,
    decided: FxHashMap<(NecessityId, Point), bool>,
}

/// A state, and a bit for each marker that the run has raised on its way there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Point {
    pub state: usize,
    pub raised: u64,
}

/// The joint action of each step, and what came of it.
pub type Run = Vec<(usize, Effect)>;

impl Logic {
    pub fn necessity(&mut self, act: ActId, formula: Formula<Claim>) -> Formula<Claim> {
        Formula::Atom(Claim::Box(self.necessities.push((act, formula.into()))))
    }

    pub fn decide(
        &mut self,
        formula: &Formula<Claim>,
        at: Point,
        world: &mut impl World,
        budget: &Budget,
    ) -> Result<bool> {
        let values = formula.substitute(&mut |&claim| {
            Ok(Formula::Atom(match claim {
                Claim::Atom(atom) => world.holds(at.state, atom)?,
                Claim::Marked(marker) => at.raised >> marker & 1 == 1,
                Claim::Box(id) => match self.decided.get(&(id, at)) {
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
    pub fn refute(
        &mut self,
        id: NecessityId,
        from: Point,
        world: &mut impl World,
        budget: &Budget,
    ) -> Result<Option<Run>> {
        let (act, formula) = self.necessities[id].clone();
        // Each point with what is left to do there, and the step that first led to it.
        let mut seen: IndexMap<_, Option<(usize, usize, Effect)>, FxBuildHasher> =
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
            for action in 0..world.actions(at.state)? {
                budget.check()?;
                for (effect, left) in self.continuations(act, at.state, action, world)? {
                    let is_raised = |marker: &[AtomId]| effect.atoms.iter().any(|atom| marker.contains(atom));
                    let raised =
                        self.markers.iter().rev().fold(0, |bits, marker| bits << 1 | u64::from(is_raised(marker)));
                    let next = Point { state: effect.next, raised: at.raised | raised };
                    seen.entry((next, left)).or_insert(Some((position, action, effect)));
                }
            }
        }
        Ok(None)
    }

    /// The effects of a joint action under which a complex action does not fail, each with what is left of it.
    fn continuations(
        &mut self,
        act: ActId,
        state: usize,
        action: usize,
        world: &mut impl World,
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
