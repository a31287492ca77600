//! A small decision tree that imitates a policy. It is grown best first, by Gini impurity, on a sample of the states:
//! CART (Breiman, Friedman, Olshen and Stone, 1984), with a limit on the leaves in place of pruning.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Serialize;

use super::coordinates::Family;
use super::policy::NamedPolicy;

const MOST_LEAVES: usize = 12;
const SAMPLE: usize = 10_000;

/// The counts are over all states, and not only over the sample.
#[derive(Serialize)]
#[serde(untagged)]
pub enum DecisionTree {
    Leaf {
        action: String,
        states: usize,
        /// The states in which the policy does take this action.
        agreeing: usize,
    },
    Inner {
        question: String,
        yes: Box<DecisionTree>,
        no: Box<DecisionTree>,
    },
}

#[derive(Clone, Copy)]
enum Split<'a> {
    Holds { axis: usize, value: u32 },
    AtMost { family: &'a Family, position: usize, bound: i64 },
}

impl Split<'_> {
    fn holds(self, state: &[u32]) -> bool {
        match self {
            Split::Holds { axis, value } => state[axis] == value,
            Split::AtMost { family, position, bound } => family.number(state, position).is_some_and(|n| n <= bound),
        }
    }

    fn text(self, policy: &NamedPolicy) -> String {
        match self {
            Split::Holds { axis, value } => policy.name([(axis, value)]),
            Split::AtMost { family, position, bound } => format!("{} with N ≤ {bound}", family.pattern(position)),
        }
    }
}

/// A state of the sample, and its action.
type Example = (Vec<u32>, u32);

/// A node of the growing tree.
struct GrowingNode<'a> {
    examples: Vec<&'a Example>,
    action: u32,
    /// The best question to ask here, and by how much it lowers the impurity.
    best: Option<(f64, Split<'a>)>,
    /// The nodes for yes and for no, once it is asked.
    children: Option<[usize; 2]>,
    states: usize,
    agreeing: usize,
}

impl DecisionTree {
    pub fn new(policy: &NamedPolicy, families: &[Family]) -> DecisionTree {
        let sample =
            rand::seq::index::sample(&mut Xoshiro256PlusPlus::seed_from_u64(0), policy.len(), SAMPLE.min(policy.len()));
        let examples = sample.into_iter().map(|state| (policy.state(state), policy.action(state))).collect_vec();
        let mut nodes = vec![GrowingNode::new(examples.iter().collect(), policy, families)];
        for _ in 1..MOST_LEAVES {
            let open = nodes.iter().enumerate().filter(|(_, node)| node.children.is_none());
            let splits = open.filter_map(|(at, node)| Some((at, node.best?)));
            let Some((at, (_, question))) = splits.min_by(|a, b| b.1.0.total_cmp(&a.1.0)) else { break };
            let (yes, no) = nodes[at].examples.iter().partition(|example| question.holds(&example.0));
            nodes[at].children = Some([nodes.len(), nodes.len() + 1]);
            nodes.extend([yes, no].map(|examples| GrowingNode::new(examples, policy, families)));
        }
        for number in 0..policy.len() {
            let (state, mut at) = (policy.state(number), 0);
            while let (Some([yes, no]), Some((_, question))) = (nodes[at].children, nodes[at].best) {
                at = if question.holds(&state) { yes } else { no };
            }
            nodes[at].states += 1;
            nodes[at].agreeing += usize::from(nodes[at].action == policy.action(number));
        }
        DecisionTree::of(&nodes, 0, policy)
    }

    /// The subtree at a node, without the questions whose answers make no difference.
    fn of(nodes: &[GrowingNode], at: usize, policy: &NamedPolicy) -> DecisionTree {
        let GrowingNode { action, states, agreeing, children, best, .. } = nodes[at];
        let (Some(children), Some((_, question))) = (children, best) else {
            return DecisionTree::Leaf { action: policy.action_name(action), states, agreeing };
        };
        match children.map(|child| DecisionTree::of(nodes, child, policy)) {
            [
                DecisionTree::Leaf { action, states, agreeing },
                DecisionTree::Leaf { action: other, states: more, agreeing: also },
            ] if action == other => DecisionTree::Leaf { action, states: states + more, agreeing: agreeing + also },
            [yes, no] => DecisionTree::Inner { question: question.text(policy), yes: yes.into(), no: no.into() },
        }
    }
}

impl<'a> GrowingNode<'a> {
    fn new(examples: Vec<&'a Example>, policy: &NamedPolicy, families: &'a [Family]) -> GrowingNode<'a> {
        let mut all = Histogram::default();
        examples.iter().for_each(|example| *all.entry(example.1).or_default() += 1.0);
        let action = all.iter().min_by(|a, b| b.1.total_cmp(a.1)).map_or(0, |(&action, _)| action);
        // A question that gains nothing by itself may still open the way for others, as under an exclusive or.
        let mut best: Option<(f64, Split)> = None;
        let mut consider = |question, yes: &Histogram| {
            let gain = gain(&all, yes).filter(|&gain| best.is_none_or(|best| gain > best.0 + 1e-9));
            best = gain.map(|gain| (gain, question)).or(best);
        };
        for (axis, atoms) in policy.atoms.iter().enumerate() {
            let named =
                histograms(&examples, |state| Some(state[axis]).filter(|&value| atoms[value as usize].is_some()));
            named.iter().for_each(|(&value, yes)| consider(Split::Holds { axis, value }, yes));
        }
        for (family, &position) in families.iter().flat_map(|family| std::iter::repeat(family).zip(&family.varying)) {
            let mut yes = Histogram::default();
            for (bound, histogram) in histograms(&examples, |state| family.number(state, position)) {
                histogram.into_iter().for_each(|(action, count)| *yes.entry(action).or_default() += count);
                consider(Split::AtMost { family, position, bound }, &yes);
            }
        }
        GrowingNode { examples, action, best: best.filter(|_| all.len() > 1), children: None, states: 0, agreeing: 0 }
    }
}

/// The number of examples that take each action.
type Histogram = BTreeMap<u32, f64>;

fn histograms<K: Ord>(examples: &[&Example], key: impl Fn(&[u32]) -> Option<K>) -> BTreeMap<K, Histogram> {
    let mut histograms: BTreeMap<K, Histogram> = BTreeMap::new();
    for (key, action) in examples.iter().filter_map(|(state, action)| Some((key(state)?, *action))) {
        *histograms.entry(key).or_default().entry(action).or_default() += 1.0;
    }
    histograms
}

/// By how much parting `yes` from the rest lowers the impurity, unless no rest is left.
fn gain(all: &Histogram, yes: &Histogram) -> Option<f64> {
    let squares = |histogram: &Histogram| histogram.values().map(|count| count * count).sum::<f64>();
    let (total, taken): (f64, f64) = (all.values().sum(), yes.values().sum());
    let left: f64 = all.iter().map(|(action, count)| (count - yes.get(action).unwrap_or(&0.0)).powi(2)).sum();
    (taken < total).then(|| squares(yes) / taken + left / (total - taken) - squares(all) / total)
}
