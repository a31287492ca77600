//! The Q-values of the positions that have been met, and their update.
//!
//! Against nature this is minimax-Q: there is a Q-value for each action and each vertex of the intervals, and
//! nature picks among a step's outcomes by their values. The agent picks among the automaton's edges likewise.

use std::ops::Range;

use rand::RngExt;
use rustc_hash::FxHashSet;

use super::scheme::{Payoff, Payoffs};
use super::world::{Play, World};
use crate::base::error::Result;
use crate::base::id::{Id, IdVec, id};
use crate::model::{ActionId, Extreme, Outcome, StateId};
use crate::policy::simulate::Random;
use crate::temporal::automata::{Priority, Stage};
use crate::temporal::controller::Controller;
use crate::temporal::watch::{Offers, Watch};

/// A mean of fewer targets is too rough to build on.
const FEWEST_SAMPLES: u32 = 32;

id!(pub NodeId);

#[derive(Clone, Copy)]
pub enum Phase {
    Measure,
    /// With this learning rate.
    Settle(f64),
}

/// A state of the process with a state of the automaton. It has no entries if its value is known.
struct Node {
    state: StateId,
    stage: Stage,
    entries: Range<u32>,
    /// The entry that attains `value`.
    best: u32,
    value: f64,
    /// The value when the epoch began.
    frozen: f64,
}

struct Entry {
    play: Play,
    q: f64,
    /// The updates that it has had, up to some large number.
    updates: u32,
    /// The mean target under the frozen values, and the number of targets in it.
    mean: f64,
    samples: u32,
    /// Whether the last epoch measured it well, so that it can wait while this one measures.
    steady: bool,
    /// Whether it has always led back to its own node.
    stays: bool,
}

/// One way in which a step can go on: an outcome, and an edge of the automaton.
#[derive(Clone, Copy)]
pub struct Branch {
    outcome: usize,
    node: NodeId,
    reward: f64,
    priority: Priority,
}

/// The greedy policy, with the estimated value of each position that it has an action for.
pub struct Learned {
    pub controller: Controller,
    pub rows: Vec<(StateId, Stage, Option<ActionId>, f64)>,
}

pub struct Table<'a> {
    watch: Watch<'a>,
    payoffs: Payoffs,
    nature: Extreme,
    nodes: IdVec<NodeId, Node>,
    entries: Vec<Entry>,
    /// For each stage, the node of each state.
    index: IdVec<Stage, Vec<Option<NodeId>>>,
    /// The nodes that have entries.
    open: Vec<NodeId>,
    /// The choices that the automaton has offered, each with the state that the step led to.
    forks: FxHashSet<(StateId, Offers)>,
}

impl<'a> Table<'a> {
    pub fn new(watch: Watch<'a>, payoffs: Payoffs, nature: Extreme) -> Table<'a> {
        let index = IdVec::filled(Vec::new(), watch.automaton.stages());
        let (nodes, entries, open, forks) = Default::default();
        Table { watch, payoffs, nature, nodes, entries, index, open, forks }
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn value(&self, node: NodeId) -> f64 {
        self.nodes[node].value
    }

    #[inline]
    pub fn is_open(&self, node: NodeId) -> bool {
        !self.nodes[node].entries.is_empty()
    }

    pub fn any_open(&self, random: &mut Random) -> Option<NodeId> {
        (!self.open.is_empty()).then(|| self.open[random.random_range(0..self.open.len())])
    }

    #[inline]
    pub fn find(&self, state: StateId, stage: Stage) -> Option<NodeId> {
        *self.index[stage].get(state.index())?
    }

    #[inline]
    pub fn node(&mut self, state: StateId, stage: Stage, world: &mut impl World) -> Result<NodeId> {
        self.find(state, stage).map_or_else(|| self.add(state, stage, world), Ok)
    }

    #[cold]
    fn add(&mut self, state: StateId, stage: Stage, world: &mut impl World) -> Result<NodeId> {
        let (verdict, first) =
            (self.watch.automaton.verdict(stage).filter(|_| self.payoffs.of_goal), self.entries.len() as u32);
        if verdict.is_none() {
            let plays = world.plays(state)?.into_iter().filter(|play| self.payoffs.of_goal || play.action.is_some());
            self.entries.extend(plays.map(|play| Entry {
                play,
                q: 0.0,
                updates: 0,
                mean: 0.0,
                samples: 0,
                steady: false,
                stays: true,
            }));
        }
        let (value, entries) =
            (f64::from(verdict.is_some_and(|priority| priority.is_multiple_of(2))), first..self.entries.len() as u32);
        let node = self.nodes.push(Node { state, stage, entries, best: first, value, frozen: value });
        let index = &mut self.index[stage];
        index.resize(index.len().max(state.index() + 1), None);
        index[state.index()] = Some(node);
        self.open.extend(self.is_open(node).then_some(node));
        Ok(node)
    }

    /// Begins an epoch.
    pub fn freeze(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.frozen = node.value);
        self.entries.iter_mut().for_each(|entry| entry.steady = std::mem::take(&mut entry.samples) >= FEWEST_SAMPLES);
    }

    /// The best entry of a node, or with probability `exploration` any.
    #[inline]
    pub fn choose(&self, node: NodeId, exploration: f64, random: &mut Random) -> Option<(usize, StateId, Play)> {
        let Node { state, ref entries, best, .. } = self.nodes[node];
        let any = (random.random::<f64>() / exploration * entries.len() as f64) as usize;
        let entry = if any < entries.len() { entries.start as usize + any } else { best as usize };
        (!entries.is_empty()).then(|| (entry, state, self.entries[entry].play))
    }

    /// Lists the ways in which a step from `node` can go on.
    #[inline]
    pub fn branch(
        &mut self,
        node: NodeId,
        outcomes: &[Outcome],
        world: &mut impl World,
        branches: &mut Vec<Branch>,
    ) -> Result<()> {
        branches.clear();
        for (outcome, &Outcome { next, reward, label }) in outcomes.iter().enumerate() {
            let reward = if self.payoffs.of_goal { 0.0 } else { reward };
            match *self.watch.read(self.nodes[node].stage, label, world.labels()).as_slice() {
                [(stage, priority)] => {
                    branches.push(Branch { outcome, node: self.node(next, stage, world)?, reward, priority })
                }
                ref several => {
                    let offers = Offers::from_slice(several);
                    for &(stage, priority) in &offers {
                        branches.push(Branch { outcome, node: self.node(next, stage, world)?, reward, priority });
                    }
                    self.forks.insert((next, offers));
                }
            }
        }
        Ok(())
    }

    /// Learns from one step, and gives the node that it goes on in, unless it went to the sink.
    #[inline]
    pub fn update(
        &mut self,
        node: NodeId,
        entry: usize,
        branches: &[Branch],
        phase: Phase,
        random: &mut Random,
    ) -> Option<NodeId> {
        let (taken, then) = (self.pick(branches, |node| node.value), self.pick(branches, |node| node.frozen));
        let sink = |branch: Branch| self.payoffs.of_priority[branch.priority as usize].sink;
        let coin = if sink(taken) + sink(then) > 0.0 { random.random() } else { 1.0 };
        let sunk = coin < sink(taken);
        let now = if sunk { 1.0 } else { self.onward(taken, self.nodes[taken.node].value) };
        let frozen = if coin < sink(then) { 1.0 } else { self.onward(then, self.nodes[then.node].frozen) };
        let entry = &mut self.entries[entry];
        entry.stays &= branches.len() == 1 && taken.node == node;
        if entry.learn(now, frozen, phase) {
            if self.payoffs.of_goal {
                // A step that has only ever repeated itself is worth what repeating it is, which updates would take
                // 1/λ² visits to find. And errors add up over such a horizon, so values are held to what is possible.
                let repeated = self.payoffs.of_priority[taken.priority as usize];
                entry.q = if entry.stays { repeated.for_ever() } else { entry.q.clamp(0.0, 1.0) };
            }
            self.revalue(node);
        }
        (!sunk).then_some(taken.node)
    }

    #[inline]
    fn onward(&self, branch: Branch, value: f64) -> f64 {
        let Payoff { reward, discount, .. } = self.payoffs.of_priority[branch.priority as usize];
        branch.reward + reward + discount * value
    }

    fn worth(&self, branch: Branch, value: fn(&Node) -> f64) -> f64 {
        let sink = self.payoffs.of_priority[branch.priority as usize].sink;
        sink + (1.0 - sink) * self.onward(branch, value(&self.nodes[branch.node]))
    }

    /// The branch that nature and then the agent pick, by some values of the nodes.
    #[inline]
    fn pick(&self, branches: &[Branch], value: fn(&Node) -> f64) -> Branch {
        if let [only] = *branches {
            return only;
        }
        let best = |edges: &[Branch]| edges[Extreme::Max.position(edges.iter().map(|&edge| self.worth(edge, value))).0];
        let mut outcomes = branches.chunk_by(|one, other| one.outcome == other.outcome).map(best);
        let (picked, _) = self.nature.position(outcomes.clone().map(|branch| self.worth(branch, value)));
        outcomes.nth(picked).expect("a step has an outcome")
    }

    /// Takes the best action against nature's best vertex, among the entries that have been tried.
    #[inline]
    fn revalue(&mut self, node: NodeId) {
        let Node { entries, best, value, .. } = &mut self.nodes[node];
        let (mut answer, mut most): (Option<(u32, f64)>, f64) = (None, f64::NEG_INFINITY);
        for position in entries.clone() {
            let Entry { play, q, updates, .. } = self.entries[position as usize];
            if updates > 0 && answer.is_none_or(|(_, other)| self.nature.prefers(q, other)) {
                answer = Some((position, q));
            }
            let last = position + 1 == entries.end || self.entries[position as usize + 1].play.action != play.action;
            if let Some((position, q)) = answer.take_if(|_| last).filter(|&(_, q)| q > most) {
                (*best, *value, most) = (position, q, q);
            }
        }
    }

    pub fn greedy(&self) -> Learned {
        let row = |node: &Node| (node.state, node.stage, self.entries[node.best as usize].play.action, node.value);
        let rows: Vec<_> = self.open.iter().map(|&node| row(&self.nodes[node])).collect();
        let guess = |(state, offers): &(StateId, Offers)| {
            let branch = |&(stage, priority)| Branch {
                outcome: 0,
                node: self.find(*state, stage).expect("it was met"),
                reward: 0.0,
                priority,
            };
            let taken = self.pick(&offers.iter().map(branch).collect::<Vec<_>>(), |node| node.value);
            ((*state, offers.iter().map(|&(stage, _)| stage).collect()), self.nodes[taken.node].stage)
        };
        let actions = rows.iter().filter_map(|&(state, stage, action, _)| Some(((state, stage), action?))).collect();
        Learned { controller: Controller { actions, guesses: self.forks.iter().map(guess).collect() }, rows }
    }
}

impl Entry {
    /// Takes one target, under the present values and under the frozen ones, and says whether `q` was updated.
    #[inline]
    fn learn(&mut self, now: f64, frozen: f64, phase: Phase) -> bool {
        if let Phase::Measure = phase {
            self.samples = self.samples.saturating_add(1);
            self.mean += (frozen - self.mean) / f64::from(self.samples);
            if self.steady {
                return false;
            }
        }
        self.updates = self.updates.saturating_add(1);
        self.q += match phase {
            Phase::Settle(rate) if self.samples >= FEWEST_SAMPLES => rate * (self.mean + now - frozen - self.q),
            _ => (now - self.q) / f64::from(self.updates).sqrt(),
        };
        true
    }
}
