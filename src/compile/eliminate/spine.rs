//! The tree that the interval search needs. One chain of joins, the spine, takes in every searched
//! choice as a right operand, and does so before anything that the choice decides. A bound that lets
//! nature pick a vertex for each row of the spine then cannot let it see the outcome of the choice first.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::tree::{Tree, TreeNodeId};
use crate::base::graph::{Csr, reachable};
use crate::base::id::{Id, IdVec};
use crate::compile::network::Factor;
use crate::ground::program::ChoiceId;

/// Rebuilds a tree around a spine. Subtrees that no searched choice affects stay whole.
pub fn straighten<'a>(tree: &Tree<'a>, searched: &FxHashSet<ChoiceId>) -> Tree<'a> {
    let factors = &tree.network.factors;
    let causes = causes(tree);
    let effects = causes.iter().zip(0..).flat_map(|(causes, effect)| causes.iter().map(move |&cause| (cause, effect)));
    let draws_searched = |factor: &Factor| matches!(factor, Factor::Table(table) if table.draws.iter().flatten().any(|draw| searched.contains(&draw.choice)));
    let sources = factors.iter().positions(draws_searched).map(|factor| factor as u32);
    let effects = Csr::group(causes.len(), effects);
    let affected = reachable(&effects, sources);
    let mut awaited = awaited_by_checks(tree, &causes, &effects, &affected);

    // The place among the pieces of the one that holds each node.
    let (pieces, mut place) = (pieces(tree, &affected[..factors.len()]), IdVec::filled(None, tree.nodes.len()));
    pieces.iter().enumerate().for_each(|(position, &piece)| place[piece] = Some(position));
    for (id, node) in tree.nodes.entries().rev() {
        node.operands.into_iter().flatten().for_each(|operand| place[operand] = place[operand].or(place[id]));
    }
    let place_of = |cause: usize| (cause < factors.len()).then(|| place[TreeNodeId::new(cause)]).flatten();

    let mut straight = Tree::new(tree.network);
    let (mut spine, mut started, mut joined) = (straight.unit(), vec![false; causes.len()], vec![false; pieces.len()]);
    let by_place = (0..factors.len()).sorted_by_key(|&factor| place_of(factor));
    let mut pending = by_place.rev().map(|factor| (factor, false)).collect_vec();
    while let Some((factor, ready)) = pending.pop() {
        if ready || !affected[factor] {
            if let Some(place) = place_of(factor).filter(|&place| !std::mem::replace(&mut joined[place], true)) {
                let piece = copy(tree, pieces[place], &mut straight);
                spine = straight.join(spine, piece);
            }
            for &effect in effects[factor].iter().filter(|_| ready) {
                if awaited.get_mut(&effect).is_some_and(|causes| causes.remove(&(factor as u32)) && causes.is_empty()) {
                    pending.push((effect as usize, false));
                }
            }
        } else if !std::mem::replace(&mut started[factor], true) {
            pending.push((factor, true));
            let waiting = causes[factor].iter().map(|&cause| cause as usize).sorted_by_key(|&cause| place_of(cause));
            pending.extend(waiting.rev().map(|cause| (cause, false)));
        }
    }
    straight
}

/// A *check* is a factor over columns that no other waits for, such as an observation. It joins the spine as soon as
/// it can, so that its columns need not be carried on. It awaits the affected causes that are not its own roots.
fn awaited_by_checks(
    tree: &Tree,
    causes: &Csr<u32>,
    effects: &Csr<u32>,
    affected: &[bool],
) -> FxHashMap<u32, FxHashSet<u32>> {
    let is_own_root = |cause: usize| causes[cause].is_empty() && effects[cause].len() == 1;
    let checks = tree.network.factors.iter().enumerate().filter(|&(id, factor)| {
        effects[id].is_empty() && factor.scope().iter().all(|&var| tree.network.sorts[var].is_column())
    });
    let awaited =
        |id: usize| causes[id].iter().copied().filter(|&it| affected[it as usize] && !is_own_root(it as usize));
    checks.map(|(id, _)| (id as u32, awaited(id).collect())).collect()
}

/// For each factor, those that define the columns it reads. After the factors comes one entry for each
/// positive loop, which its exports wait for and which waits for its clauses.
fn causes(tree: &Tree) -> Csr<u32> {
    let network = tree.network;
    let mut definer = IdVec::filled(None, network.sorts.len());
    for (factor, id) in network.factors.iter().zip(0..) {
        factor
            .defines()
            .into_iter()
            .filter(|&var| network.sorts[var].is_column())
            .for_each(|var| definer[var] = Some(id));
    }
    let (mut loops, mut edges) = (FxHashMap::default(), Vec::new());
    let mut entry = |within: u32| {
        let fresh = (network.factors.len() + loops.len()) as u32;
        *loops.entry(within).or_insert(fresh)
    };
    for (factor, id) in network.factors.iter().zip(0..) {
        edges.extend(
            factor
                .scope()
                .into_iter()
                .filter_map(|var| definer[var])
                .filter(|&cause| cause != id)
                .map(|cause| (id, cause)),
        );
        match *factor {
            Factor::Clause { within, .. } => edges.push((entry(within), id)),
            Factor::Export { within, .. } => edges.push((id, entry(within))),
            _ => {}
        }
    }
    Csr::group(network.factors.len() + loops.len(), edges)
}

/// The affected factors and the largest subtrees without one, from left to right, larger branches first.
fn pieces(tree: &Tree, affected: &[bool]) -> Vec<TreeNodeId> {
    let mut weight: IdVec<TreeNodeId, usize> = IdVec::default();
    for (id, node) in tree.nodes.entries() {
        let own = usize::from(affected.get(id.index()) == Some(&true));
        weight.push(node.operands.map_or(own, |[left, right]| weight[left] + weight[right]));
    }
    let (mut pieces, mut pending) = (Vec::new(), Vec::from_iter(tree.nodes.ids().next_back()));
    while let Some(node) = pending.pop() {
        match tree.nodes[node].operands.filter(|operands| weight[node] > 0 || operands.contains(&tree.unit())) {
            Some([left, right]) => {
                pending.extend(if weight[left] >= weight[right] { [right, left] } else { [left, right] })
            }
            None if node != tree.unit() => pieces.push(node),
            None => {}
        }
    }
    pieces
}

fn copy(from: &Tree, top: TreeNodeId, to: &mut Tree) -> TreeNodeId {
    let (mut pending, mut done) = (vec![(top, false)], Vec::new());
    while let Some((node, ready)) = pending.pop() {
        match from.nodes[node].operands {
            None => done.push(node),
            Some([left, right]) if !ready => pending.extend([(node, true), (right, false), (left, false)]),
            Some(_) => {
                let (left, right) = done.drain(done.len() - 2..).collect_tuple().expect("two operands");
                done.push(to.join(left, right));
            }
        }
    }
    done[0]
}
