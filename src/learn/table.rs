//! The Q-values of the product's states that have been met, and their update.
//!
//! Against nature this is minimax-Q (Littman, 1994): there is a Q-value for each action and each vertex of the intervals, and
//! nature picks among a step's outcomes by their values. The agent picks among the automaton's edges likewise.
//! A wide interval choice has a Q-value for each of its outcomes, and nature's best vertex is found by sorting them.

use std::ops::Range;

use rand::RngExt;
use rustc_hash::FxHashSet;

use super::environment::{ActionPair, Environment};
use super::scheme::{Payoff, Payoffs};
use crate::base::error::Result;
use crate::base::id::{Id, IdVec, id};
use crate::ground::credal_set::CredalSet;
use crate::model::{Extreme, Outcome, StateId};
use crate::policy::simulate::Random;
use crate::temporal::automata::{AutomatonState, Priority};
use crate::temporal::monitor::{CachedMonitor, Successors};
use crate::temporal::{Entry, Guesses, Monitor};

/// A mean of fewer targets is too rough to build on.
const FEWEST_SAMPLES: u32 = 32;

id!(pub ProductStateId);

#[derive(Clone, Copy)]
pub enum Phase {
    Measure,
    /// With this learning rate.
    Update(f64),
}

/// A state of the process with a state of the automaton. It has no entries if its value is known.
struct ProductState {
    state: StateId,
    memory: AutomatonState,
    entries: Range<u32>,
    /// The entry that attains `value`.
    best: u32,
    value: f64,
    /// The value when the epoch began.
    frozen: f64,
}

struct QValue {
    pair: ActionPair,
    q: f64,
    /// The updates that it has had, up to some large number.
    updates: u32,
    /// The mean target under the frozen values, and the number of targets in it.
    mean: f64,
    samples: u32,
    /// Whether the last epoch had enough samples of it. It then gets no updates while this one measures.
    is_measured: bool,
    /// Whether it has always led back to its own node.
    is_self_loop: bool,
}

/// One way in which a step can go on: an outcome, and an edge of the automaton.
#[derive(Clone, Copy)]
pub struct Branch {
    outcome: usize,
    node: ProductStateId,
    reward: f64,
    priority: Priority,
}

pub struct QTable<'a> {
    monitor: CachedMonitor<'a>,
    payoffs: Payoffs,
    nature: Extreme,
    nodes: IdVec<ProductStateId, ProductState>,
    entries: Vec<QValue>,
    /// For each state of the automaton, the node of each state of the process.
    index: IdVec<AutomatonState, Vec<Option<ProductStateId>>>,
    /// The nodes that have entries.
    open: Vec<ProductStateId>,
    /// The choices that the automaton has offered, each with the state that the step led to.
    choices: FxHashSet<(StateId, Successors)>,
}

impl<'a> QTable<'a> {
    pub fn new(monitor: &'a Monitor, payoffs: Payoffs, nature: Extreme) -> QTable<'a> {
        let index = IdVec::filled(Vec::new(), monitor.state_count());
        let (nodes, entries, open, choices) = Default::default();
        QTable { monitor: CachedMonitor::new(monitor), payoffs, nature, nodes, entries, index, open, choices }
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn value(&self, node: ProductStateId) -> f64 {
        self.nodes[node].value
    }

    #[inline]
    pub fn is_open(&self, node: ProductStateId) -> bool {
        !self.nodes[node].entries.is_empty()
    }

    pub fn any_open(&self, random: &mut Random) -> Option<ProductStateId> {
        (!self.open.is_empty()).then(|| self.open[random.random_range(0..self.open.len())])
    }

    #[inline]
    pub fn find(&self, state: StateId, memory: AutomatonState) -> Option<ProductStateId> {
        *self.index[memory].get(state.index())?
    }

    #[inline]
    pub fn node(
        &mut self,
        state: StateId,
        memory: AutomatonState,
        environment: &mut impl Environment,
    ) -> Result<ProductStateId> {
        self.find(state, memory).map_or_else(|| self.add(state, memory, environment), Ok)
    }

    #[cold]
    fn add(
        &mut self,
        state: StateId,
        memory: AutomatonState,
        environment: &mut impl Environment,
    ) -> Result<ProductStateId> {
        let (verdict, first) = (
            self.monitor.monitor.automaton.sink_priority(memory).filter(|_| self.payoffs.of_goal),
            self.entries.len() as u32,
        );
        if verdict.is_none() {
            let pairs =
                environment.pairs(state)?.into_iter().filter(|pair| self.payoffs.of_goal || pair.action.is_some());
            self.entries.extend(pairs.map(|pair| QValue {
                // An outcome of a wide choice cannot be repeated at will.
                is_self_loop: pair.wide.is_none(),
                pair,
                q: 0.0,
                updates: 0,
                mean: 0.0,
                samples: 0,
                is_measured: false,
            }));
        }
        let (value, entries) =
            (f64::from(verdict.is_some_and(|priority| priority.is_multiple_of(2))), first..self.entries.len() as u32);
        let node = self.nodes.push(ProductState { state, memory, entries, best: first, value, frozen: value });
        let index = &mut self.index[memory];
        index.resize(index.len().max(state.index() + 1), None);
        index[state.index()] = Some(node);
        self.open.extend(self.is_open(node).then_some(node));
        Ok(node)
    }

    /// Begins an epoch.
    pub fn freeze(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.frozen = node.value);
        self.entries
            .iter_mut()
            .for_each(|entry| entry.is_measured = std::mem::take(&mut entry.samples) >= FEWEST_SAMPLES);
    }

    /// The best entry of a node, or with probability `exploration` any.
    #[inline]
    pub fn choose(
        &self,
        node: ProductStateId,
        exploration: f64,
        random: &mut Random,
    ) -> Option<(usize, StateId, &ActionPair)> {
        let ProductState { state, ref entries, best, .. } = self.nodes[node];
        let any = (random.random::<f64>() / exploration * entries.len() as f64) as usize;
        let entry = if any < entries.len() { entries.start as usize + any } else { best as usize };
        (!entries.is_empty()).then(|| (entry, state, &self.entries[entry].pair))
    }

    /// Lists the ways in which a step from `node` can go on.
    #[inline]
    pub fn branch(
        &mut self,
        node: ProductStateId,
        outcomes: &[Outcome],
        environment: &mut impl Environment,
        branches: &mut Vec<Branch>,
    ) -> Result<()> {
        branches.clear();
        for (outcome, &Outcome { next, reward, label }) in outcomes.iter().enumerate() {
            let reward = if self.payoffs.of_goal { 0.0 } else { reward };
            match *self.monitor.read(self.nodes[node].memory, label, environment.labels()).as_slice() {
                [(memory, priority)] => {
                    branches.push(Branch { outcome, node: self.node(next, memory, environment)?, reward, priority })
                }
                ref several => {
                    let successors = Successors::from_slice(several);
                    for &(memory, priority) in &successors {
                        branches.push(Branch {
                            outcome,
                            node: self.node(next, memory, environment)?,
                            reward,
                            priority,
                        });
                    }
                    self.choices.insert((next, successors));
                }
            }
        }
        Ok(())
    }

    /// Learns from one step, and gives the node that it goes on in, unless it went to the sink.
    #[inline]
    pub fn update(
        &mut self,
        node: ProductStateId,
        entry: usize,
        branches: &[Branch],
        phase: Phase,
        random: &mut Random,
    ) -> Option<ProductStateId> {
        let (taken, then) = (self.pick(branches, |node| node.value), self.pick(branches, |node| node.frozen));
        let sink = |branch: Branch| self.payoffs.of_priority[branch.priority as usize].sink;
        let coin = if sink(taken) + sink(then) > 0.0 { random.random() } else { 1.0 };
        let sunk = coin < sink(taken);
        let now = if sunk { 1.0 } else { self.target(taken, self.nodes[taken.node].value) };
        let frozen = if coin < sink(then) { 1.0 } else { self.target(then, self.nodes[then.node].frozen) };
        let entry = &mut self.entries[entry];
        entry.is_self_loop &= branches.len() == 1 && taken.node == node;
        if entry.learn(now, frozen, phase) {
            if self.payoffs.of_goal {
                // Updates would take 1/λ² visits to find the value of a loop, so it is computed. Errors add up over so
                // long a horizon, so other values are clamped to their range.
                let repeated = self.payoffs.of_priority[taken.priority as usize];
                entry.q = if entry.is_self_loop { repeated.for_ever() } else { entry.q.clamp(0.0, 1.0) };
            }
            self.maximin(node);
        }
        (!sunk).then_some(taken.node)
    }

    #[inline]
    fn target(&self, branch: Branch, value: f64) -> f64 {
        let Payoff { reward, discount, .. } = self.payoffs.of_priority[branch.priority as usize];
        branch.reward + reward + discount * value
    }

    fn expected_target(&self, branch: Branch, value: fn(&ProductState) -> f64) -> f64 {
        let sink = self.payoffs.of_priority[branch.priority as usize].sink;
        sink + (1.0 - sink) * self.target(branch, value(&self.nodes[branch.node]))
    }

    /// The branch that nature and then the agent pick, by some values of the nodes.
    #[inline]
    fn pick(&self, branches: &[Branch], value: fn(&ProductState) -> f64) -> Branch {
        if let [only] = *branches {
            return only;
        }
        let best = |edges: &[Branch]| {
            edges[Extreme::Max.position(edges.iter().map(|&edge| self.expected_target(edge, value))).0]
        };
        let mut outcomes = branches.chunk_by(|one, other| one.outcome == other.outcome).map(best);
        let (picked, _) = self.nature.position(outcomes.clone().map(|branch| self.expected_target(branch, value)));
        outcomes.nth(picked).expect("a step has an outcome")
    }

    /// Takes the best action against nature's best vertex, among the entries that have been tried.
    #[inline]
    fn maximin(&mut self, node: ProductStateId) {
        let ProductState { entries, best, value, .. } = &mut self.nodes[node];
        let (mut answer, mut most): (Option<(u32, f64)>, f64) = (None, f64::NEG_INFINITY);
        let mut outcomes = Vec::new();
        for position in entries.clone() {
            let QValue { ref pair, q, updates, .. } = self.entries[position as usize];
            let q = match &pair.wide {
                None => (updates > 0).then_some(q),
                Some(set) => {
                    outcomes.push(q);
                    let is_whole = outcomes.len() == set.outcomes();
                    is_whole.then(|| expectation(set, self.nature, std::mem::take(&mut outcomes)))
                }
            };
            if let Some(q) = q.filter(|&q| answer.is_none_or(|(_, other)| self.nature.prefers(q, other))) {
                answer = Some((position, q));
            }
            let last = position + 1 == entries.end || self.entries[position as usize + 1].pair.action != pair.action;
            if let Some((position, q)) = answer.take_if(|_| last).filter(|&(_, q)| q > most) {
                (*best, *value, most) = (position, q, q);
            }
        }
    }

    pub fn greedy(&self) -> (Vec<Entry<f64>>, Guesses) {
        let entry = |&ProductState { state, memory, best, value, .. }: &ProductState| Entry {
            state,
            memory,
            action: self.entries[best as usize].pair.action,
            value,
        };
        let guess = |(state, successors): &(StateId, Successors)| {
            let branch = |&(memory, priority)| Branch {
                outcome: 0,
                node: self.find(*state, memory).expect("it was met"),
                reward: 0.0,
                priority,
            };
            let taken = self.pick(&successors.iter().map(branch).collect::<Vec<_>>(), |node| node.value);
            ((*state, successors.iter().map(|&(memory, _)| memory).collect()), self.nodes[taken.node].memory)
        };
        (self.open.iter().map(|&node| entry(&self.nodes[node])).collect(), self.choices.iter().map(guess).collect())
    }
}

/// The least or the greatest expectation of the outcomes' values over a credal set.
#[cold]
fn expectation(set: &CredalSet, nature: Extreme, values: Vec<f64>) -> f64 {
    let costs: Vec<f64> = values.iter().map(|&value| if nature == Extreme::Min { value } else { -value }).collect();
    set.minimise(&costs).into_iter().zip(values).map(|(mass, value)| mass * value).sum()
}

impl QValue {
    /// Takes one target, under the present values and under the frozen ones, and says whether `q` was updated.
    #[inline]
    fn learn(&mut self, now: f64, frozen: f64, phase: Phase) -> bool {
        if let Phase::Measure = phase {
            self.samples = self.samples.saturating_add(1);
            self.mean += (frozen - self.mean) / f64::from(self.samples);
            if self.is_measured {
                return false;
            }
        }
        self.updates = self.updates.saturating_add(1);
        self.q += match phase {
            Phase::Update(rate) if self.samples >= FEWEST_SAMPLES => rate * (self.mean + now - frozen - self.q),
            _ => (now - self.q) / f64::from(self.updates).sqrt(),
        };
        true
    }
}
