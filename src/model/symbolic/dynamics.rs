//! Which states can follow which, and where a step is at fault.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::encoding::{Encoding, Product, Relation};
use super::set::StateSet;
use crate::base::budget::Budget;
use crate::base::diagram::Bdd;
use crate::base::engine::OnInconsistent;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::id::{Id, IdVec};
use crate::compile::forward::advance;
use crate::ground::program::AtomId;
use crate::model::space::State;
use crate::model::states::StateTable;
use crate::model::step::{Interval, Node, Reading, Step, VarId};
use crate::model::transition::{Detail, Stepper};

/// The store is swept when it has this many nodes, and four times as many as the last sweep left.
const SWEEP_AT: usize = 1 << 20;
/// So many rows, with so many leaves each, are quick to list.
const FEW_ROWS: f64 = 4096.0;
const FEW_LEAVES: usize = 32;
/// The most states that are listed for a step that has no tables.
const MOST_LISTED: usize = 1 << 22;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// A step on diagrams. Sets of states are over the variables of the current state, and hold only real values.
pub struct Dynamics<'a> {
    step: &'a Step,
    encoding: Encoding<'a>,
    pub everything: Bdd,
    /// The states whose monitors have empty memories.
    pub fresh: Bdd,
    pub terminal: Bdd,
    /// The states in which no action is available.
    pub stuck: Bdd,
    /// Pairs of a state and an action. The action is available in all three.
    pub available: Bdd,
    pub inconsistent: Bdd,
    faulty: Bdd,
    /// The relation in each direction, once it has been needed.
    products: [Option<Product>; 2],
    swept: usize,
}

/// The variable that follows those of the step and holds the set that a node drew.
fn drawn_set(step: &Step, node: usize) -> VarId {
    VarId::new(roots(step).len().max(step.variables.len()) + node)
}

fn roots(step: &Step) -> Vec<VarId> {
    [&step.states.variables[..], &step.actions.space.variables].concat()
}

/// Puts the action on top, and each other variable where a node first has it. A fluent's next value comes
/// right after its current one, so that either can be renamed to the other.
fn order(step: &Step, count: usize) -> impl Iterator<Item = VarId> {
    let fluent_of: FxHashMap<VarId, VarId> =
        step.next.iter().copied().zip(step.states.variables.iter().copied()).collect();
    let of_nodes = step.cone(step.next.iter().copied(), false).into_iter().chain(step.all_nodes());
    let of_nodes = of_nodes.flat_map(|(at, node)| [&node.inputs[..], &[drawn_set(step, at)], &node.outputs].concat());
    let mut order: IndexSet<VarId, FxBuildHasher> = IndexSet::default();
    for variable in [step.actions.space.variables[0]].into_iter().chain(of_nodes).chain((0..count).map(VarId::new)) {
        let first = fluent_of.get(&variable).copied().unwrap_or(variable);
        order.extend([first].iter().chain(step.next.get(first.index())));
    }
    order.into_iter()
}

impl<'a> Dynamics<'a> {
    /// Gives up, now or later, when the diagrams have `most_nodes` or fill the memory.
    pub fn new(step: &'a Step, most_nodes: usize, budget: &'a Budget) -> Result<Dynamics<'a>> {
        let hidden = step.variables.iter().skip(roots(step).len()).map(|variable| variable.domain);
        let sets =
            step.nodes.iter().map(|node| if node.is_set_valued() || node.can_fail() { node.sets.len() } else { 1 });
        let domains = step.states.domains().chain(step.actions.space.domains()).chain(hidden).chain(sets);
        let domains: IdVec<VarId, usize> = domains.chain(step.followers.iter().map(|_| 1)).collect();
        let order = order(step, domains.len());
        let mut encoding = Encoding::new(domains, order, most_nodes, budget);
        let mut all = |variables: &[VarId], allows: &dyn Fn(usize, usize) -> bool| {
            let mut variables: Vec<VarId> = variables.to_vec();
            variables.sort_by_key(|&variable| encoding.levels[variable].start);
            variables.iter().rfold(Bdd::TRUE, |rest, &variable| {
                let allowed = encoding.test(variable, |value| allows(variable.index(), value));
                encoding.store.and(allowed, rest)
            })
        };
        let (everything, available) = (all(&step.states.variables, &|_, _| true), all(&roots(step), &|_, _| true));
        let fresh = all(&step.states.variables, &|axis, value| value == 0 || !step.states.is_memory(axis));
        let [terminal, stuck, inconsistent, faulty] = [Bdd::FALSE; 4];
        let mut dynamics = Dynamics {
            step,
            encoding,
            everything,
            fresh,
            terminal,
            stuck,
            available,
            inconsistent,
            faulty,
            products: [None, None],
            swept: 0,
        };
        if let Some(terminal) = &step.terminal {
            dynamics.terminal = dynamics.reading(terminal)?;
        }
        dynamics.find_faults()?;
        Ok(dynamics)
    }

    pub fn and(&mut self, f: Bdd, g: Bdd) -> Bdd {
        self.encoding.store.and(f, g)
    }

    pub fn or(&mut self, f: Bdd, g: Bdd) -> Bdd {
        self.encoding.store.or(f, g)
    }

    pub fn without(&mut self, f: Bdd, g: Bdd) -> Bdd {
        self.encoding.store.and_not(f, g)
    }

    /// The set of the states in a table.
    pub fn of_table(&mut self, states: &StateTable) -> Bdd {
        let values: Vec<u32> = states.ids().flat_map(|id| states.get(id)).collect();
        self.encoding.relation(self.step.states.variables.clone(), &values, states.len()).diagram
    }

    /// The states in which a formula holds. Its atoms are fluents, or watched atoms that only the state matters to.
    pub fn of_formula(&mut self, formula: &Formula<AtomId>) -> Result<Bdd> {
        let states = &self.step.states;
        let values =
            states.domains().enumerate().flat_map(|(axis, all)| (0..all as u32).map(move |value| (axis, value)));
        let fluents = values.filter_map(|(axis, value)| Some((states.atom(axis, value)?.0, (VarId::new(axis), value))));
        let holds = self.formula(formula, &fluents.collect())?;
        Ok(self.and(holds, self.everything))
    }

    fn formula(&mut self, formula: &Formula<AtomId>, fluents: &FxHashMap<AtomId, (VarId, u32)>) -> Result<Bdd> {
        let mut all =
            |parts: &[Formula<AtomId>]| parts.iter().map(|it| self.formula(it, fluents)).collect::<Result<Vec<_>>>();
        Ok(match formula {
            Formula::Not(inner) => {
                let inner = self.formula(inner, fluents)?;
                self.encoding.store.not(inner)
            }
            Formula::And(parts) => all(parts)?.into_iter().rfold(Bdd::TRUE, |rest, part| self.and(part, rest)),
            Formula::Or(parts) => all(parts)?.into_iter().rfold(Bdd::FALSE, |rest, part| self.or(part, rest)),
            Formula::Iff(sides) => {
                let sides = all(&sides[..])?;
                self.encoding.store.iff(sides[0], sides[1])
            }
            Formula::Atom(atom) => match (fluents.get(atom), self.step.watched.get(atom)) {
                (Some(&(variable, value)), _) => self.encoding.relation(vec![variable], &[value], 1).diagram,
                (None, Some(reading)) => self.reading(reading)?,
                (None, None) => {
                    let step = self.step;
                    self.select(self.everything, |state| Ok(step.settled(state).contains(atom)))?
                }
            },
        })
    }

    /// The states in which a reading of the state is true.
    fn reading(&mut self, reading: &Reading<bool>) -> Result<Bdd> {
        let holds = self.encoding.test(reading.variable, |value| reading.values[value]);
        let relations = self.relations(&self.step.cone([reading.variable], false), Self::outcomes);
        self.onto_roots(holds, &[reading.variable], relations)
    }

    /// The states and actions for which a diagram over `given` and some relations can all hold.
    fn onto_roots(&mut self, diagram: Bdd, given: &[VarId], mut relations: Vec<Relation>) -> Result<Bdd> {
        relations.reverse();
        let roots = roots(self.step).len();
        let product = self.encoding.product(given, &relations, |variable| variable.index() < roots);
        self.encoding.apply(&product, diagram)
    }

    fn find_faults(&mut self) -> Result<()> {
        let step = self.step;
        let failing = step.cone([], true);
        if !failing.is_empty() {
            let relations = self.relations(&failing, Self::outcomes);
            self.available = self.onto_roots(self.available, &[], relations)?;
            let actions = self.encoding.cube(step.actions.space.variables.iter().copied());
            let alive = self.encoding.store.exists(actions, self.available);
            self.stuck = self.without(self.everything, alive);
            // Some total choice is such that no picks give it a stable model.
            let picks: Vec<Relation> = failing.iter().rev().filter_map(|&(at, node)| self.picks(at, node)).collect();
            let is_drawn = |it: VarId| step.variables.get(it.index()).is_none_or(|variable| !variable.depends.guess);
            let product = self.encoding.product(&[], &picks, is_drawn);
            let consistent = self.encoding.apply(&product, Bdd::TRUE)?;
            let (lacking, draws) = (self.without(self.available, consistent), self.relations(&failing, Self::draws));
            self.inconsistent = self.onto_roots(lacking, &[], draws)?;
        }
        for (_, fault) in &step.faults {
            let holds = self.encoding.test(fault.variable, |value| fault.values[value]);
            let relations = self.relations(&step.cone([fault.variable], true), Self::outcomes);
            let faulty = self.onto_roots(holds, &[fault.variable], relations)?;
            let faulty = self.and(faulty, self.available);
            self.faulty = self.or(self.faulty, faulty);
        }
        self.encoding.check()
    }

    /// A relation for each of some nodes, after one for each interval that it is the first to read.
    fn relations(&mut self, nodes: &[(usize, &Node)], of: fn(&mut Self, usize, &Node) -> Relation) -> Vec<Relation> {
        let mut waiting: FxHashMap<VarId, &Interval> = self.step.intervals.iter().map(|it| (it.variable, it)).collect();
        let mut relations = Vec::new();
        for &(position, node) in nodes {
            for interval in node.inputs.iter().filter_map(|input| waiting.remove(input)) {
                relations.push(self.table(&interval.inputs, &[interval.variable], |context, add| {
                    let highs = (0..).zip(&interval.polytopes[context].high);
                    highs.filter(|(_, high)| **high > 0.0).for_each(|(outcome, _)| add(&[outcome]));
                }));
            }
            relations.push(of(self, position, node));
        }
        relations
    }

    /// The relation in which each context of the inputs has the tuples of outputs that `fill` adds for it.
    fn table(&mut self, inputs: &[VarId], outputs: &[VarId], fill: impl Fn(usize, &mut dyn FnMut(&[u32]))) -> Relation {
        let domains: Vec<usize> = inputs.iter().map(|&input| self.encoding.domains[input]).collect();
        let (mut given, mut values, mut tuples) = (vec![0; inputs.len()], Vec::new(), 0);
        for context in 0..domains.iter().product() {
            fill(context, &mut |tuple| {
                values.extend(given.iter().chain(tuple));
                tuples += 1;
            });
            advance(&mut given, &domains);
        }
        self.encoding.relation([inputs, outputs].concat(), &values, tuples)
    }

    /// The outputs that a node can have in a stable model.
    fn outcomes(&mut self, _: usize, node: &Node) -> Relation {
        self.table(&node.inputs, &node.outputs, |context, add| {
            let members = node.rows[context].iter().flat_map(|&(set, _)| &node.sets[set as usize]);
            members.for_each(|&tuple| add(&node.tuples[tuple as usize]));
        })
    }

    /// What a total choice settles at a node: its set, where that matters, and the outputs that need no pick.
    fn draws(&mut self, position: usize, node: &Node) -> Relation {
        if position >= self.step.nodes.len() {
            return self.table(&node.inputs, &[], |_, add| add(&[]));
        }
        let outputs = if node.is_set_valued() { &[] } else { &node.outputs[..] };
        self.table(&node.inputs, &[&[drawn_set(self.step, position)], outputs].concat(), |context, add| {
            for &(set, _) in &node.rows[context] {
                let tuple = node.sets[set as usize].first().map(|&tuple| &node.tuples[tuple as usize]);
                let values = (0..outputs.len()).map(|output| tuple.map_or(0, |tuple| tuple[output]));
                add(&[set].into_iter().chain(values).collect::<smallvec::SmallVec<[u32; 4]>>());
            }
        })
    }

    /// What nature can pick at a node, given what was drawn. Nothing if it has no say there and cannot fail.
    fn picks(&mut self, position: usize, node: &Node) -> Option<Relation> {
        if position >= self.step.nodes.len() {
            return Some(self.outcomes(position, node));
        }
        let outputs = if node.is_set_valued() { &node.outputs[..] } else { &[] };
        (node.is_set_valued() || node.can_fail()).then(|| {
            self.table(&[drawn_set(self.step, position)], outputs, |set, add| {
                node.sets[set].iter().for_each(|&tuple| add(&node.tuples[tuple as usize][..outputs.len()]));
            })
        })
    }

    /// Fails if a step from one of some states is inconsistent, or gives a fluent no single next value.
    pub fn check_steps(&mut self, states: Bdd) -> Result<()> {
        let (step, budget) = (self.step, self.encoding.budget);
        let live = self.without(states, self.terminal);
        let inconsistent = if step.on_inconsistent == OnInconsistent::Error { self.inconsistent } else { Bdd::FALSE };
        for (pairs, error) in [(inconsistent, Step::inconsistent as fn(_, &_, &_, _) -> _), (self.faulty, Step::faulty)]
        {
            let pairs = self.and(pairs, live);
            self.encoding.check()?;
            if pairs != Bdd::FALSE {
                let [state, action] =
                    [&step.states, &step.actions.space].map(|it| self.encoding.member(pairs, &it.variables));
                return Err(error(step, &state, &action, budget));
            }
        }
        Ok(())
    }

    /// One of some states that is not terminal and has no available action.
    pub fn stuck_among(&mut self, states: Bdd) -> Option<State> {
        let stuck = self.and(states, self.stuck);
        let stuck = self.without(stuck, self.terminal);
        (stuck != Bdd::FALSE).then(|| self.encoding.member(stuck, &self.step.states.variables))
    }

    /// Whether every action is available in each of some states.
    pub fn is_unrestricted(&mut self, states: Bdd) -> bool {
        let actions = &self.step.actions.space.variables;
        let pairs = actions.iter().fold(states, |pairs, &variable| {
            let real = self.encoding.test(variable, |_| true);
            self.and(pairs, real)
        });
        self.without(pairs, self.available) == Bdd::FALSE
    }

    /// The pairs of a state and an action that is available in it.
    pub fn available_pairs(&mut self) -> Result<StateSet> {
        self.encoding.check()?;
        Ok(StateSet::new(&self.encoding, &roots(self.step), self.available))
    }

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
    fn select(&mut self, states: Bdd, mut test: impl FnMut(&[u32]) -> Result<bool>) -> Result<Bdd> {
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

    /// The states that differ from one of these only in the monitors' memories, and have empty ones.
    pub fn forgetting(&mut self, states: Bdd) -> Bdd {
        let space = &self.step.states;
        let memories = self.encoding.cube(space.variables.iter().copied().filter(|it| space.is_memory(it.index())));
        let any = self.encoding.store.exists(memories, states);
        self.and(any, self.fresh)
    }

    pub fn set(&mut self, states: Bdd) -> Result<StateSet> {
        self.encoding.check()?;
        Ok(StateSet::new(&self.encoding, &self.step.states.variables, states))
    }
}
