//! The states that a set of states leads to, or comes from.

use rustc_hash::FxHashMap;

use super::{Direction, SymbolicModel};
use crate::base::diagram::Bdd;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::model::explore::Scope;
use crate::model::explore::row_size::RowSize;
use crate::model::explore::transition::{Detail, Stepper, Transition};
use crate::model::space::State;
use crate::model::states::StateTable;
use crate::model::tables::VarId;

/// Garbage is collected at this many nodes, if they are four times as many as the last collection left.
const COLLECT_AT: usize = 1 << 20;
/// So many rows, with so many leaves each, are quick to list.
const FEW_ROWS: f64 = 4096.0;
const FEW_LEAVES: usize = 32;
/// The most states that are listed for a step that has no tables.
const MOST_LISTED: usize = 1 << 22;

/// Sees each set of states from which a step is taken.
type Visit<'a> = &'a mut dyn FnMut(&mut SymbolicModel, Bdd) -> Result<()>;

impl SymbolicModel<'_> {
    /// The states that some states can lead to in one step, or come from. A terminal state leads nowhere.
    pub(in crate::model) fn image(&mut self, states: Bdd, direction: Direction) -> Result<Bdd> {
        let is_tabulated = self.step.is_tabulated();
        match direction {
            Direction::Forward if !is_tabulated || self.is_quick_to_list(states)? => self.listed_successors(states),
            Direction::Backward if !is_tabulated || self.has_few_edges() => self.listed_sources(states),
            _ => self.relational_image(states, direction),
        }
    }

    fn relational_image(&mut self, states: Bdd, direction: Direction) -> Result<Bdd> {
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
        let Some(mut evaluator) = step.rule_rows.as_ref().and_then(|rule_rows| rule_rows.evaluator.clone()) else {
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

    /// Whether all rows together are not much larger than the tables, which each backward step on diagrams would walk
    /// through. None of them may be at fault, since most do not matter.
    fn has_few_edges(&self) -> bool {
        let (step, scope) = (self.step, Scope { start: None, all: true });
        let (rows, most) = (step.states.size() * step.actions.space.size(), step.contexts() as f64);
        let is_sound = self.inconsistent == Bdd::FALSE && self.faulty == Bdd::FALSE;
        let are_short = || RowSize::measure(step, &scope).branches <= FEW_LEAVES as f64;
        self.sources.is_some() || (is_sound && (FEW_ROWS..=most).contains(&rows) && are_short())
    }

    fn listed_successors(&mut self, states: Bdd) -> Result<Bdd> {
        let mut image = StateTable::new(&self.step.states);
        self.each_edge(states, |_, next| _ = image.insert(next))?;
        Ok(self.of_table(&image))
    }

    fn listed_sources(&mut self, states: Bdd) -> Result<Bdd> {
        if self.sources.is_none() {
            let (mut all, mut edges) = (StateTable::new(&self.step.states), Vec::new());
            self.each_edge(self.everything, |state, next| edges.push((all.insert(next).0, all.insert(state))))?;
            let sources = Csr::group(all.len(), edges);
            self.sources = Some((all, sources));
        }
        let (targets, mut image) = (self.list(states)?, StateTable::new(&self.step.states));
        if let Some((all, sources)) = &self.sources {
            let found = targets.iter().filter_map(|target| all.find(target)).flat_map(|id| &sources[id.index()]);
            found.for_each(|&source| _ = image.insert_packed(all.packed(source)));
        }
        Ok(self.of_table(&image))
    }

    /// Visits each of some states with each state that it can lead to.
    fn each_edge(&mut self, states: Bdd, mut visit: impl FnMut(&[u32], &[u32])) -> Result<()> {
        let (step, budget) = (self.step, self.encoding.budget);
        let mut stepper = Stepper::new(step, Detail::default());
        for state in self.list(states)?.iter().filter(|state| !step.is_terminal(state)) {
            budget.check()?;
            for action in step.actions.ids()? {
                if let Some(Transition { states, .. }) = stepper.transition(state, &step.actions.get(action), budget)? {
                    states.ids().for_each(|next| visit(state, &states.get(next)));
                }
            }
        }
        Ok(())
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

    /// [`SymbolicModel::image`], where `visit` sees the states from which the step is taken.
    fn visited_image(&mut self, layer: Bdd, direction: Direction, visit: Visit) -> Result<Bdd> {
        if direction == Direction::Forward {
            visit(self, layer)?;
            return self.image(layer, direction);
        }
        let sources = self.image(layer, direction)?;
        visit(self, sources).map(|()| sources)
    }

    /// The states that any number of steps lead to or come from.
    pub fn closure(&mut self, states: Bdd, direction: Direction, visit: Visit) -> Result<Bdd> {
        let (mut reached, mut layer, mut steps) = (states, states, 0);
        while layer != Bdd::FALSE {
            if direction == Direction::Forward && reached == self.everything {
                visit(self, layer)?;
                break;
            }
            let image = self.visited_image(layer, direction, visit)?;
            layer = self.without(image, reached);
            (reached, steps) = (self.or(reached, layer), steps + 1);
            self.collect_garbage([&mut reached, &mut layer]);
            self.encoding.budget.progress(|| format!("reaching: {steps} steps"));
        }
        self.encoding.check().map(|()| reached)
    }

    /// The states that exactly so many steps lead to or come from.
    pub fn power(&mut self, mut layer: Bdd, direction: Direction, mut steps: u64, visit: Visit) -> Result<Bdd> {
        // Brent's method: once a layer repeats an earlier one, whole periods can be skipped.
        let (mut earlier, mut since, mut window) = (layer, 0, 1);
        while steps > 0 {
            layer = self.visited_image(layer, direction, visit)?;
            (steps, since) = (steps - 1, since + 1);
            if layer == earlier {
                steps %= since;
            } else if since == window {
                (earlier, since, window) = (layer, 0, 2 * window);
            }
            self.collect_garbage([&mut layer, &mut earlier]);
        }
        Ok(layer)
    }

    /// Now and then drops the diagrams that are no longer needed. Only these and the fields stay valid.
    fn collect_garbage<const N: usize>(&mut self, kept: [&mut Bdd; N]) {
        if self.encoding.store.size() < COLLECT_AT.max(4 * self.live_nodes) || self.encoding.store.is_full() {
            return;
        }
        let SymbolicModel {
            encoding,
            everything,
            fresh,
            terminal,
            stuck,
            available,
            inconsistent,
            faulty,
            products,
            ..
        } = self;
        let stages = products.iter_mut().flatten().flatten().flat_map(|(relation, cube)| [relation, cube]);
        let fields = [everything, fresh, terminal, stuck, available, inconsistent, faulty];
        encoding.keep_only(stages.chain(fields).chain(kept));
        self.live_nodes = self.encoding.store.size();
    }
}
