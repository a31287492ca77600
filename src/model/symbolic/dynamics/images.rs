//! The states that a set of states leads to, or comes from.

use rustc_hash::FxHashMap;

use super::{Direction, Dynamics};
use crate::base::diagram::Bdd;
use crate::base::error::{Error, Result};
use crate::base::id::IdVec;
use crate::model::space::State;
use crate::model::states::StateTable;
use crate::model::tables::VarId;
use crate::model::transition::{Detail, Stepper};

/// The store is swept when it has this many nodes, and four times as many as the last sweep left.
const SWEEP_AT: usize = 1 << 20;
/// So many rows, with so many leaves each, are quick to list.
const FEW_ROWS: f64 = 4096.0;
const FEW_LEAVES: usize = 32;
/// The most states that are listed for a step that has no tables.
const MOST_LISTED: usize = 1 << 22;

impl Dynamics<'_> {
    /// The states that some states can lead to in one step, or come from. A terminal state leads nowhere.
    pub fn image(&mut self, states: Bdd, direction: Direction) -> Result<Bdd> {
        if !self.step.is_tabulated() || (direction == Direction::Forward && self.is_quick_to_list(states)?) {
            return self.listed_image(states, direction);
        }
        let (now, next) = (&self.step.states.variables[..], &*self.step.next);
        let (from, to) = if direction == Direction::Forward { (now, next) } else { (next, now) };
        let product = self.products[direction as usize].take().unwrap_or_else(|| {
            let mut relations = self.relations(&self.step.cone(next.iter().copied(), true), Self::outcomes);
            if direction == Direction::Backward {
                relations.reverse();
            }
            let mut is_kept = IdVec::filled(false, self.encoding.domains.len());
            to.iter().for_each(|&variable| is_kept[variable] = true);
            self.encoding.product(from, &relations, |variable| is_kept[variable])
        });
        let given = match direction {
            Direction::Forward => self.without(states, self.terminal),
            Direction::Backward => self.rename(states, now, next),
        };
        let image = self.encoding.apply(&product, given)?;
        self.products[direction as usize] = Some(product);
        Ok(match direction {
            Direction::Forward => self.rename(image, next, now),
            Direction::Backward => {
                let real = self.and(image, self.everything);
                self.without(real, self.terminal)
            }
        })
    }

    fn rename(&mut self, f: Bdd, from: &[VarId], to: &[VarId]) -> Bdd {
        let levels = &self.encoding.levels;
        let mut moved = vec![0; levels.iter().map(|it| it.end as usize).max().unwrap_or(0)];
        let pairs = from.iter().zip(to).flat_map(|(&from, &to)| levels[from].clone().zip(levels[to].clone()));
        pairs.for_each(|(from, to)| moved[from as usize] = to);
        self.encoding.shift(f, &moved, &mut FxHashMap::default())
    }

    /// Whether some states are few, and have short rows under the rules. Diagrams do badly on a step with one
    /// Boolean fluent for each place, since they know nothing of which states can occur.
    fn is_quick_to_list(&mut self, states: Bdd) -> Result<bool> {
        let (step, budget) = (self.step, self.encoding.budget);
        let Some(mut evaluator) = step.direct.as_ref().and_then(|direct| direct.evaluator.clone()) else {
            return Ok(false);
        };
        let set = self.set(states)?;
        if set.count() > ((FEW_ROWS / step.actions.space.size()) as usize).into() {
            return Ok(false);
        }
        for state in set.members() {
            for action in step.actions.ids()? {
                let roots = [&state[..], &step.actions.get(action)].concat();
                if !evaluator.leaves_of(&roots, FEW_LEAVES, budget, |_| {})? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// [`Dynamics::image`], state by state.
    fn listed_image(&mut self, states: Bdd, direction: Direction) -> Result<Bdd> {
        let (step, budget) = (self.step, self.encoding.budget);
        let mut stepper = Stepper::new(step, Detail::default());
        let mut successors = |state: &[u32]| -> Result<Vec<State>> {
            let mut found = Vec::new();
            for action in step.actions.ids()?.filter(|_| !step.is_terminal(state)) {
                let transition = stepper.transition(state, &step.actions.get(action), budget)?;
                found.extend(transition.iter().flat_map(|it| it.states.ids().map(|id| it.states.get(id))));
            }
            Ok(found)
        };
        if direction == Direction::Backward {
            let targets = self.set(states)?;
            return self
                .select(self.everything, |state| Ok(successors(state)?.iter().any(|next| targets.contains(next))));
        }
        let mut image = StateTable::new(&step.states);
        for state in self.list(states)? {
            successors(&state)?.iter().for_each(|next| _ = image.insert(next));
        }
        Ok(self.of_table(&image))
    }

    fn list(&mut self, states: Bdd) -> Result<Vec<State>> {
        let set = self.set(states)?;
        if set.count() > MOST_LISTED.into() {
            let message =
                format!("this needs {} states listed one by one, and the limit is {MOST_LISTED}", set.count());
            return Err(Error::limit(message).note("the rules tie too many fluents together for diagrams"));
        }
        Ok(set.members())
    }

    /// Those of some states that pass a test.
    pub(super) fn select(&mut self, states: Bdd, mut test: impl FnMut(&[u32]) -> Result<bool>) -> Result<Bdd> {
        let mut passed = StateTable::new(&self.step.states);
        for state in self.list(states)? {
            self.encoding.check()?;
            if test(&state)? {
                passed.insert(&state);
            }
        }
        Ok(self.of_table(&passed))
    }

    /// The states that any number of steps lead to or come from. `visit` sees each layer before it is left.
    pub fn closure(
        &mut self,
        states: Bdd,
        direction: Direction,
        mut visit: impl FnMut(&mut Self, Bdd) -> Result<()>,
    ) -> Result<Bdd> {
        let (mut reached, mut layer) = (states, states);
        for steps in 0.. {
            visit(self, layer)?;
            if layer == Bdd::FALSE || reached == self.everything {
                break;
            }
            let image = self.image(layer, direction)?;
            layer = self.without(image, reached);
            reached = self.or(reached, layer);
            self.sweep([&mut reached, &mut layer]);
            self.encoding.budget.progress(|| format!("reaching: {steps} steps"));
        }
        self.encoding.check().map(|()| reached)
    }

    /// The states that exactly so many steps lead to or come from. `visit` sees each layer before it is left.
    pub fn power(
        &mut self,
        mut layer: Bdd,
        direction: Direction,
        mut steps: u64,
        mut visit: impl FnMut(&mut Self, Bdd) -> Result<()>,
    ) -> Result<Bdd> {
        // Brent's method: once a layer repeats an earlier one, whole periods can be skipped.
        let (mut earlier, mut since, mut patience) = (layer, 0, 1);
        while steps > 0 {
            visit(self, layer)?;
            layer = self.image(layer, direction)?;
            (steps, since) = (steps - 1, since + 1);
            if layer == earlier {
                steps %= since;
            } else if since == patience {
                (earlier, since, patience) = (layer, 0, 2 * patience);
            }
            self.sweep([&mut layer, &mut earlier]);
        }
        Ok(layer)
    }

    /// Now and then drops the diagrams that are no longer needed. Only these and the fields stay valid.
    fn sweep<const N: usize>(&mut self, kept: [&mut Bdd; N]) {
        if self.encoding.store.size() < SWEEP_AT.max(4 * self.swept) || self.encoding.store.is_full() {
            return;
        }
        let Dynamics {
            encoding, everything, fresh, terminal, stuck, available, inconsistent, faulty, products, ..
        } = self;
        let stages = products.iter_mut().flatten().flatten().flat_map(|(relation, cube)| [relation, cube]);
        let fields = [everything, fresh, terminal, stuck, available, inconsistent, faulty];
        encoding.keep_only(stages.chain(fields).chain(kept));
        self.swept = self.encoding.store.size();
    }
}
