//! From a Büchi automaton to a deterministic parity automaton, by Safra's trees with Piterman's names (2007).
//!
//! The automaton of `F G a` waits in `p`, and may move to `q`, where it accepts while `a` holds. The root of a tree holds
//! both states, and a child holds `q`. Each `a` makes that child succeed, with an even priority, and each `!a` kills
//! it, with a lower odd one. So the least priority that recurs is even exactly when `!a` comes only finitely often.

use std::collections::BTreeMap;

use super::{ACCEPTING, Alphabet, Automaton, AutomatonState, Priority};
use crate::base::diagram::Bdd;
use crate::base::error::Result;
use crate::base::id::IdVec;

/// The runs so far. A node holds those that have accepted since it was made; older nodes have lower numbers.
#[derive(Clone, PartialEq, Eq, Hash)]
struct SafraTree {
    /// The root is its own parent.
    parents: Vec<usize>,
    /// Each state that a run is in, with the deepest node that holds it. Sorted.
    runs: Vec<(AutomatonState, usize)>,
}

pub fn determinize(buchi: &Automaton, alphabet: &mut Alphabet) -> Result<Automaton> {
    if buchi.is_deterministic(alphabet) {
        return Ok(buchi.clone());
    }
    let above = buchi.simulators(alphabet)?;
    // A tree has at most one node for each state.
    let neutral = 2 * buchi.state_count() as Priority + 1;
    let start = SafraTree { parents: vec![0], runs: vec![(Automaton::START, 0)] };
    alphabet.build(start, |alphabet, tree| {
        let arrivals = tree.arrivals(buchi, &above, alphabet)?;
        let classes = alphabet.classes(arrivals)?.into_iter().filter(|(_, runs)| !runs.is_empty());
        let step = |(label, runs)| {
            let (next, event) = tree.grow(runs);
            (label, next, event.unwrap_or(neutral))
        };
        Ok(classes.map(step).collect())
    })
}

impl SafraTree {
    /// The states that the runs move to, each with its node, and the letters on which no better run gets there.
    /// A run that accepts goes to a new child of its node `i`, which has the number `i` after the old nodes.
    fn arrivals(
        &self,
        buchi: &Automaton,
        above: &IdVec<AutomatonState, Vec<AutomatonState>>,
        alphabet: &mut Alphabet,
    ) -> Result<Vec<(Bdd, (AutomatonState, usize))>> {
        let mut rank = vec![0; 2 * self.parents.len()];
        self.rank(0, &mut 0, &mut rank);
        let mut labels = BTreeMap::<(AutomatonState, usize), (usize, Bdd)>::new();
        for &(state, node) in &self.runs {
            alphabet.spend(buchi.edges[state].len())?;
            for edge in &buchi.edges[state] {
                let node = if edge.priority == ACCEPTING { self.parents.len() + node } else { node };
                let (_, label) = labels.entry((edge.target, rank[node])).or_insert((node, Bdd::FALSE));
                *label = alphabet.sets.or(*label, edge.label);
            }
        }
        let arrivals = labels.iter().map(|(&(state, rank), &(node, label))| {
            let rivals = above[state].iter().flat_map(|&other| labels.range((other, 0)..=(other, rank)));
            let beaten = alphabet.union(rivals.filter(|(key, _)| **key != (state, rank)).map(|(_, &(_, label))| label));
            (alphabet.sets.and_not(label, beaten), (state, node))
        });
        Ok(arrivals.collect())
    }

    /// Ranks the nodes from best to worst: children before their parent, and older ones first.
    fn rank(&self, node: usize, next: &mut usize, rank: &mut [usize]) {
        for child in (node + 1..self.parents.len()).filter(|&child| self.parents[child] == node) {
            self.rank(child, next, rank);
        }
        (rank[self.parents.len() + node], rank[node]) = (*next, *next + 1);
        *next += 2;
    }

    /// The tree that holds these runs, and the priority of the oldest node that died (odd) or succeeded (even).
    /// A node succeeds when all its runs are in its children, and then takes them back.
    fn grow(&self, mut runs: Vec<(AutomatonState, usize)>) -> (SafraTree, Option<Priority>) {
        let old = self.parents.len();
        let parent = |node: usize| if node < old { self.parents[node] } else { node - old };
        let mut owns = vec![false; 2 * old];
        runs.iter().for_each(|&(_, node)| owns[node] = true);
        let mut alive = owns.clone();
        (1..2 * old).rev().for_each(|node| alive[parent(node)] |= alive[node]);
        let event =
            (0..old).find(|&node| !owns[node]).map(|node| (2 * node + 1 + usize::from(alive[node])) as Priority);

        let (mut parents, mut name, mut taken_back) = (vec![0], vec![0; 2 * old], vec![false; 2 * old]);
        for node in (1..2 * old).filter(|&node| alive[node]) {
            taken_back[node] = taken_back[parent(node)] || !owns[parent(node)];
            name[node] = if taken_back[node] { name[parent(node)] } else { parents.len() };
            if !taken_back[node] {
                parents.push(name[parent(node)]);
            }
        }
        runs.iter_mut().for_each(|(_, node)| *node = name[*node]);
        (SafraTree { parents, runs }, event)
    }
}
