//! The product of a process and a deterministic parity automaton: rows over pairs of their states.

use rustc_hash::FxHashMap;

use super::automata::{Automaton, AutomatonState, Priority};
use super::game::Condition;
use super::monitor::Monitor;
use super::solve::Process;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::model::{LabelId, Rows, RowsBuilder, StateId};
use crate::plan::mask::ActionMask;

/// The most pairs that get a slot each, whether or not they are reached.
const MOST_DENSE: usize = 1 << 25;

const UNREAD: AutomatonState = AutomatonState(u32::MAX);

pub type Pair = (StateId, AutomatonState);

pub struct Product {
    pub rows: Rows,
    /// The probability of each row, if the process has them.
    pub weights: Option<Vec<f64>>,
    pairs: IdVec<StateId, Pair>,
    /// For each state without rows, where the automaton goes from there, and by which priority.
    idle_steps: FxHashMap<StateId, (StateId, Priority)>,
    /// For each state of the automaton, the target and the priority of each label that it has read.
    edges: IdVec<AutomatonState, Vec<(AutomatonState, Priority)>>,
    neutral: Priority,
}

impl Product {
    /// The pairs that the start and some distinct `roots` lead to. Those of the roots are the first.
    /// Once the goal is decided a run ends, unless it is followed `after_verdict` by the first allowed row.
    pub fn new(
        Process { rows, weights, terminal_label }: Process,
        mask: ActionMask,
        monitor: &Monitor,
        (roots, after_verdict): (&[StateId], bool),
        budget: &Budget,
    ) -> Result<Product> {
        let (automaton, mut edges) = (&monitor.automaton, IdVec::filled(Vec::new(), monitor.state_count()));
        let (mut builder, mut pairs) =
            (RowsBuilder::over(rows), Pairs::new(rows.state_count(), automaton.state_count()));
        let (mut own_weights, mut idle_steps) = (Vec::new(), FxHashMap::default());
        builder.reserve(rows, automaton.state_count());
        roots.iter().for_each(|&state| _ = pairs.number((state, Automaton::START)));
        if let Some(start) = rows.start() {
            let next = start.next.iter().map(|&state| pairs.number((state, Automaton::START)));
            builder.set_start(start.shape.clone(), next.collect());
        }
        for own in (0..).map(StateId::new) {
            let Some(&(state, memory)) = pairs.list.get(own.index()) else { break };
            if own.index().is_multiple_of(4096) {
                budget.check()?;
                budget.progress(|| format!("following the goal through {} states of the product", own.0));
            }
            let verdict = automaton.sink_priority(memory);
            if let Some(priority) = verdict.filter(|_| !after_verdict) {
                idle_steps.insert(own, (own, priority));
            } else if rows.is_terminal(state) {
                let (next, priority) = monitor.successors(memory, &terminal_label(state))[0];
                idle_steps.insert(own, (pairs.number((state, next)), priority));
            } else {
                let known: &mut Vec<_> = &mut edges[memory];
                known.resize(rows.labels.len(), (UNREAD, 0));
                for (id, row) in mask.rows(rows, state).take(if verdict.is_some() { 1 } else { usize::MAX }) {
                    let arrive = |(&next, &label): (&StateId, &LabelId)| {
                        let edge = &mut known[label.index()];
                        if edge.0 == UNREAD {
                            *edge = monitor.successors(memory, &rows.labels[label])[0];
                        }
                        pairs.number((next, edge.0))
                    };
                    builder.copy_row(rows, id, row.next.iter().zip(&row.shape.labels).map(arrive))?;
                    own_weights.extend(weights.map(|weights| weights[id.index()]));
                }
            }
            builder.end_state();
        }
        budget.statistic("states of the product", pairs.list.len());
        let (rows, weights, neutral) = (builder.finish(), weights.map(|_| own_weights), automaton.top_priority());
        Ok(Product { rows, weights, pairs: pairs.list, idle_steps, edges, neutral })
    }

    /// Frees all but the pairs.
    pub fn into_pairs(self) -> IdVec<StateId, Pair> {
        self.pairs
    }
}

impl Condition for Product {
    fn neutral(&self) -> Priority {
        self.neutral
    }

    #[inline]
    fn step(&self, from: StateId, label: LabelId, to: StateId) -> (StateId, Priority) {
        (to, self.edges[self.pairs[from].1][label.index()].1)
    }

    fn idle(&self, state: StateId) -> (StateId, Priority) {
        self.idle_steps[&state]
    }
}

/// The pairs that have been met, numbered in that order.
struct Pairs {
    list: IdVec<StateId, Pair>,
    memories: usize,
    /// One more than the number of each possible pair, or 0. It is empty if they are too many.
    dense: Vec<u32>,
    sparse: FxHashMap<Pair, u32>,
}

impl Pairs {
    fn new(states: usize, memories: usize) -> Pairs {
        let dense = vec![0; Some(states.saturating_mul(memories)).filter(|&count| count <= MOST_DENSE).unwrap_or(0)];
        Pairs { list: IdVec::default(), memories, dense, sparse: FxHashMap::default() }
    }

    #[inline]
    fn number(&mut self, pair: Pair) -> StateId {
        let slot = match self.dense.is_empty() {
            true => self.sparse.entry(pair).or_default(),
            false => &mut self.dense[pair.0.index() * self.memories + pair.1.index()],
        };
        if *slot == 0 {
            *slot = self.list.push(pair).0 + 1;
        }
        StateId(*slot - 1)
    }
}
