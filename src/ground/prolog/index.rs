//! Finds the clauses for a call by whichever of its arguments are ground. An index is built at its first use.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};

use super::database::{Candidates, HeadId};
use crate::base::term::{TermId, Terms};

/// A predicate with this many clauses at most is searched without an index.
const FEW: usize = 8;
const END: u32 = u32::MAX;

/// A set of positions among the first 32 arguments.
type Mask = u32;

#[derive(Default)]
pub struct Indexes(Vec<Index>);

/// Serves the calls that are ground at `mask`. A head is filed under those of these arguments that it has ground.
struct Index {
    mask: Mask,
    /// The distinct sets of positions that heads are filed under.
    shapes: Vec<Mask>,
    /// For each key, a linked list of positions among the heads. Keys may collide, since unification follows.
    first: FxHashMap<u64, u32>,
    next: Vec<u32>,
}

impl Indexes {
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
        let mask = ground_positions(terms, call);
        if heads.len() <= FEW || mask == 0 {
            let agree = |(&a, &b): (&TermId, &TermId)| a == b || !terms.is_ground(a) || !terms.is_ground(b);
            return heads
                .iter()
                .copied()
                .filter(|&head| mask == 0 || arguments(head).iter().zip(call).all(agree))
                .collect();
        }
        let known = self.0.iter().position(|index| index.mask == mask).unwrap_or_else(|| {
            self.0.push(Index::new(terms, mask, heads.iter().map(|&head| arguments(head))));
            self.0.len() - 1
        });
        let (index, mut found) = (&self.0[known], Candidates::new());
        for &shape in &index.shapes {
            let mut position = index.first.get(&key(shape, call)).copied().unwrap_or(END);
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

impl Index {
    fn new<'a>(
        terms: &Terms,
        mask: Mask,
        heads: impl DoubleEndedIterator<Item = &'a [TermId]> + ExactSizeIterator,
    ) -> Index {
        let mut index = Index { mask, shapes: Vec::new(), first: FxHashMap::default(), next: vec![END; heads.len()] };
        for (position, arguments) in heads.enumerate().rev() {
            let shape = mask & ground_positions(terms, arguments);
            if !index.shapes.contains(&shape) {
                index.shapes.push(shape);
            }
            index.next[position] = index.first.insert(key(shape, arguments), position as u32).unwrap_or(END);
        }
        index
    }
}

fn ground_positions(terms: &Terms, arguments: &[TermId]) -> Mask {
    (0..Mask::BITS).zip(arguments).fold(0, |mask, (bit, &argument)| mask | Mask::from(terms.is_ground(argument)) << bit)
}

fn key(shape: Mask, arguments: &[TermId]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write_u32(shape);
    (0..Mask::BITS)
        .zip(arguments)
        .filter(|(bit, _)| shape >> bit & 1 == 1)
        .for_each(|(_, term)| hasher.write_u32(term.0));
    hasher.finish()
}
