//! Just-in-time clause indexing: finds the clauses for a call by whichever parts of its arguments are ground.
//!
//! The first call `edge(a,_)` builds a hash index on the first argument, and the first call `edge(_,b)` another.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::database::{Candidates, HeadId};
use crate::base::term::{TermId, Terms};

/// A predicate with this many clauses at most is searched without an index.
const FEW: usize = 8;
const END: u32 = u32::MAX;

/// A set of places in an atom. The low half are its first 32 arguments. The high half has a byte for each of the
/// first four, if it is compound: its functor, and its own first seven arguments.
type Mask = u64;

/// The places at which an atom is ground, each as its bit with the term that stands there.
struct GroundPlaces(SmallVec<[(Mask, TermId); 8]>);

impl GroundPlaces {
    fn of(terms: &Terms, arguments: &[TermId]) -> GroundPlaces {
        let mut known: SmallVec<_> = (0..32).map(|place| 1 << place).zip(arguments.iter().copied()).collect();
        for (byte, &argument) in (4..8).zip(arguments) {
            if let Some((functor, inner @ [_, ..])) = terms.functor(argument) {
                known.extend((0..8).map(|bit| 1 << (8 * byte + bit)).zip([functor].iter().chain(inner).copied()));
            }
        }
        known.retain(|&mut (_, term)| terms.is_ground(term));
        GroundPlaces(known)
    }

    fn mask(&self) -> Mask {
        self.0.iter().map(|&(bit, _)| bit).sum()
    }

    fn key(&self, shape: Mask) -> u64 {
        let mut hasher = FxHasher::default();
        hasher.write_u64(shape);
        self.0.iter().filter(|(bit, _)| shape & bit != 0).for_each(|(_, term)| hasher.write_u32(term.0));
        hasher.finish()
    }
}

#[derive(Default)]
pub struct ClauseIndexes(Vec<ClauseIndex>);

/// Serves the calls that are ground at `mask`. A head is filed under those of these places that it has ground.
struct ClauseIndex {
    mask: Mask,
    /// The distinct sets of places that heads are filed under.
    shapes: Vec<Mask>,
    /// For each key, a linked list of positions among the heads. Keys may collide, since unification follows.
    first: FxHashMap<u64, u32>,
    next: Vec<u32>,
}

impl ClauseIndexes {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn candidates<'a>(
        &mut self,
        terms: &Terms,
        heads: &[HeadId],
        arguments: impl Fn(HeadId) -> &'a [TermId],
        call: &[TermId],
    ) -> Candidates {
        if heads.len() <= FEW {
            let may_unify = |head: &HeadId| arguments(*head).iter().zip(call).all(|(&a, &b)| terms.may_unify(a, b));
            return heads.iter().copied().filter(may_unify).collect();
        }
        let known = GroundPlaces::of(terms, call);
        let mask = known.mask();
        if mask == 0 {
            return heads.into();
        }
        let place = self.0.iter().position(|index| index.mask == mask).unwrap_or_else(|| {
            self.0.push(ClauseIndex::new(mask, heads.iter().map(|&head| GroundPlaces::of(terms, arguments(head)))));
            self.0.len() - 1
        });
        let (index, mut found) = (&self.0[place], Candidates::new());
        for &shape in &index.shapes {
            let mut position = index.first.get(&known.key(shape)).copied().unwrap_or(END);
            while position != END {
                found.push(heads[position as usize]);
                position = index.next[position as usize];
            }
        }
        if index.shapes.len() > 1 {
            found.sort();
            found.dedup();
        }
        found
    }
}

impl ClauseIndex {
    fn new(mask: Mask, heads: impl DoubleEndedIterator<Item = GroundPlaces> + ExactSizeIterator) -> ClauseIndex {
        let mut index =
            ClauseIndex { mask, shapes: Vec::new(), first: FxHashMap::default(), next: vec![END; heads.len()] };
        for (position, known) in heads.enumerate().rev() {
            let shape = mask & known.mask();
            if !index.shapes.contains(&shape) {
                index.shapes.push(shape);
            }
            index.next[position] = index.first.insert(known.key(shape), position as u32).unwrap_or(END);
        }
        index
    }
}
