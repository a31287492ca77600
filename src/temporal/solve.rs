//! The three questions about whole runs: the best policy for a goal, the probability of a goal under a given policy,
//! and that of ever taking a certain step.

use super::automata::{ACCEPTING, Automaton, AutomatonState, Priority, REJECTING};
use super::game::{Condition, Game, Layout, Values};
use super::monitor::Monitor;
use super::product::{Pair, Product};
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::ground::program::AtomId;
use crate::model::{ActionId, Extreme, LabelId, Rows, StateId};
use crate::plan::Criterion;
use crate::plan::mask::{ActionMask, ActionSets};

/// Rows whose labels record the atoms of a goal.
#[derive(Clone, Copy)]
pub struct Process<'a> {
    pub rows: &'a Rows,
    /// The probability of each row, in the induced chain of a policy that randomises.
    pub weights: Option<&'a [f64]>,
    /// The atoms that hold for ever in a terminal state, in ascending order.
    pub terminal_label: &'a dyn Fn(StateId) -> Vec<AtomId>,
}

/// Which pairs of a state and a memory a policy must cover, beside those that matter from the start.
#[derive(Clone, Copy, Default)]
pub struct Coverage {
    /// Every state with the initial memory, and what follows.
    pub all_states: bool,
    /// Those that a run meets after its goal is decided. Without them, the policy cannot be followed for ever.
    pub after_verdict: bool,
}

/// What a policy does in one state with one memory, and the value that it has there.
#[derive(Clone, Copy)]
pub struct Entry<V = Enclosure> {
    pub state: StateId,
    pub memory: AutomatonState,
    /// Nothing where the run has ended.
    pub action: Option<ActionId>,
    pub value: V,
}

/// Bounds on the best probabilities, and a policy that ensures the lower ones.
pub struct Solution {
    pub start: Option<Enclosure>,
    pub entries: Vec<Entry>,
    /// The limit that kept some bounds more than epsilon apart, if one did.
    pub stopped: Option<Error>,
}

pub struct Probabilities {
    pub start: Option<Enclosure>,
    /// For each state, the probability if the goal begins there. A state that was not needed has none.
    pub states: IdVec<StateId, Option<Enclosure>>,
    /// The limit that kept some bounds more than epsilon apart, if one did.
    pub stopped: Option<Error>,
}

/// The one number to show for a probability: its lower bound, which the policy ensures. Where the bounds differ by
/// rounding alone, a short decimal between them is taken if there is one, so that 0.7 does not show as 0.699999999999993.
pub fn ensured(bounds: Enclosure) -> f64 {
    if bounds.width() == 0.0 || bounds.width() > 1e-9 * bounds.upper() {
        return bounds.lower();
    }
    let scale = libm::exp10(libm::floor(-libm::log10(bounds.width())));
    let rounded = (bounds.midpoint() * scale).round() / scale;
    if (bounds.lower()..=bounds.upper()).contains(&rounded) { rounded } else { bounds.lower() }
}

/// The policy that makes it most likely that a deterministic parity automaton accepts the run.
pub fn solve(
    process: Process,
    allowed: Option<&ActionSets>,
    goal: &Monitor,
    criterion: Criterion,
    coverage: Coverage,
    epsilon: f64,
    budget: &Budget,
) -> Result<Solution> {
    let roots: Vec<StateId> = process.rows.state_ids().filter(|_| coverage.all_states).collect();
    let mask = allowed.map_or(ActionMask::Available, ActionMask::Allowed);
    let product = Product::new(process, mask, goal, (&roots, coverage.after_verdict), budget)?;
    let Played { pairs, game, layout, values } =
        play(product, roots.len(), criterion.nature().extreme(), epsilon, budget)?;
    let entry = |(own, &(state, memory)): (StateId, &Pair)| {
        let node = layout.node(own)?;
        let chosen = game.graph.moves(node).iter().position(|&to| to == values.strategy[node]);
        let row = mask.rows(process.rows, state).nth(chosen.expect("a strategy takes a move"));
        Some(Entry { state, memory, action: row.map(|(_, row)| row.action), value: values.at(node) })
    };
    let entries = pairs.entries().filter_map(entry).collect();
    Ok(Solution { start: layout.start.map(|start| values.at(start)), entries, stopped: values.stopped })
}

/// The least or the greatest probability of a goal in an induced chain, from its start and from some distinct `roots`.
pub fn probability(
    chain: Process,
    goal: &Monitor,
    roots: &[StateId],
    nature: Extreme,
    epsilon: f64,
    budget: &Budget,
) -> Result<Probabilities> {
    let product = Product::new(chain, ActionMask::Available, goal, (roots, false), budget)?;
    let Played { pairs, layout, values, .. } = play(product, roots.len(), nature, epsilon, budget)?;
    let mut states = IdVec::filled(None, chain.rows.state_count());
    for (own, &(state, _)) in pairs.entries().filter(|(_, pair)| pair.1 == Automaton::START) {
        states[state] = layout.node(own).map(|node| values.at(node));
    }
    Ok(Probabilities { start: layout.start.map(|start| values.at(start)), states, stopped: values.stopped })
}

/// The solved game of a product.
struct Played {
    pairs: IdVec<StateId, Pair>,
    game: Game,
    layout: Layout,
    values: Values,
}

/// The product's first states are so many roots.
fn play(product: Product, roots: usize, nature: Extreme, epsilon: f64, budget: &Budget) -> Result<Played> {
    let (rows, roots) = ((&product.rows, product.weights.as_deref()), (0..roots).map(StateId::new));
    let (game, layout) = Game::of_rows(rows, &product, roots, nature, budget)?;
    let pairs = product.into_pairs();
    let values = game.solve(epsilon, layout.start, None, budget)?;
    Ok(Played { pairs, game, layout, values })
}

/// For each state of an induced chain, the least or the greatest probability of ever taking a step with a target label.
/// After about `work` multiplications, and a few passes over the rows, it gives the wider bounds that it has.
pub fn reach(
    rows: &Rows,
    weights: Option<&[f64]>,
    is_target: impl Fn(LabelId) -> bool,
    nature: Extreme,
    epsilon: f64,
    work: usize,
    budget: &Budget,
) -> Result<Probabilities> {
    let condition =
        Reachability { is_target: rows.labels.ids().map(is_target).collect(), won: StateId::new(rows.state_count()) };
    let (game, layout) = Game::of_rows((rows, weights), &condition, rows.state_ids(), nature, budget)?;
    let values = game.solve(epsilon, layout.start, Some(work), budget)?;
    let states = rows.state_ids().map(|state| layout.node(state).map(|node| values.at(node))).collect();
    Ok(Probabilities { start: layout.start.map(|start| values.at(start)), states, stopped: values.stopped })
}

/// A step with a target label enters one more state, which alone is accepting.
struct Reachability {
    is_target: IdVec<LabelId, bool>,
    won: StateId,
}

impl Condition for Reachability {
    fn neutral(&self) -> Priority {
        REJECTING
    }

    #[inline]
    fn step(&self, _: StateId, label: LabelId, to: StateId) -> (StateId, Priority) {
        (if self.is_target[label] { self.won } else { to }, REJECTING)
    }

    fn idle(&self, state: StateId) -> (StateId, Priority) {
        (state, if state == self.won { ACCEPTING } else { REJECTING })
    }
}
