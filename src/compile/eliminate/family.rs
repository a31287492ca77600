//! Families: what the factors joined so far still ask of the guesses and of the positive loops, under one total choice.
//!
//! A candidate model is stable if it satisfies its reduct and no smaller set of atoms does. That is "there is a guess
//! such that for all smaller sets", and a family keeps enough of both quantifiers to eliminate variables one at a time,
//! without iterating a fixpoint. A *primed* variable p' says whether p is in the set that is tried against the reduct.
//! A *member* says: under these `guesses`, the sets that satisfy the reduct so far are `closed`, and those of them that
//! already lack an atom of the candidate are `smaller`.
//!
//! Take `{a}.  p :- a.  p :- q.  q :- p.`, with the guesses a and p. Each factor is a family:
//!
//! ```text
//!                   guesses         closed            smaller
//! p :- a.           a               p'                false
//!                   not a           true              false
//! p :- q.           true            q' -> p'          false
//! q :- p.           true            p' -> q'          false
//! export of p       p               true              not p'
//!                   not p           not p'            false
//! ```
//!
//! A join pairs the members. It conjoins `guesses` and `closed`, and a set is `smaller` if it is so on one side and
//! closed on the other. A variable that no other factor mentions is then quantified existentially. Joining all four,
//! which eliminates q', gives
//!
//! ```text
//! a, p              p'                false            stable
//! a, not p          false             false            dropped: the candidate does not satisfy its reduct
//! not a, p          true              not p'           refuted once p' goes: p only supports itself
//! not a, not p      not p'            false            stable
//! ```
//!
//! Members with the same `closed` and `smaller` merge, so eliminating p' leaves one, with the guesses a <-> p. Total
//! choices that give the same columns and the same family behave alike from then on, and so share one row.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::base::diagram::{Bdd, BddManager};

/// Some guesses that leave the positive loops in the same state. Once every primed variable is
/// quantified, they are stable exactly when `closed` is true and `smaller` is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member {
    /// Over primed variables: the models of the reduct that lie within the candidate.
    pub closed: Bdd,
    /// Those of them that lack an atom of the candidate, and so would refute it.
    pub smaller: Bdd,
    pub guesses: Bdd,
}

impl Member {
    pub const ANY: Member = Member { closed: Bdd::TRUE, smaller: Bdd::FALSE, guesses: Bdd::TRUE };

    fn can_be_stable(&self) -> bool {
        self.guesses != Bdd::FALSE && self.closed != self.smaller
    }
}

/// A set of members with distinct states, in canonical form. Most have one member, which is held here.
/// Otherwise `guesses` is false and `closed` is an index of [`Families::larger`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Family(Member);

impl Family {
    pub const ANY: Family = Family(Member::ANY);

    fn index(self) -> Option<usize> {
        (self.0.guesses == Bdd::FALSE).then_some(self.0.closed.0 as usize)
    }
}

type Members = SmallVec<[Member; 8]>;

#[derive(Default)]
pub struct Families {
    pub diagrams: BddManager,
    larger: IndexSet<Box<[Member]>, FxBuildHasher>,
    /// The members held in `larger`.
    members: usize,
    /// The operations on pairs of members so far, which take time even when their result is remembered.
    pairs: u64,
}

impl Families {
    pub fn size(&self) -> usize {
        self.diagrams.size() + self.members
    }

    pub fn work(&self) -> u64 {
        self.diagrams.steps() + self.pairs
    }

    pub fn members<'a>(&'a self, family: &'a Family) -> &'a [Member] {
        family.index().map_or(std::slice::from_ref(&family.0), |index| &self.larger[index])
    }

    /// `None` if no member can be stable.
    pub fn of(&mut self, members: impl IntoIterator<Item = Member>) -> Option<Family> {
        let mut members: Members = members.into_iter().filter(Member::can_be_stable).collect();
        members.sort_unstable();
        members.dedup_by(|later, kept| {
            let same = (later.closed, later.smaller) == (kept.closed, kept.smaller);
            if same {
                kept.guesses = self.diagrams.or(kept.guesses, later.guesses);
            }
            same
        });
        if members.len() <= 1 {
            return members.pop().map(Family);
        }
        let index = self.larger.get_index_of(&members[..]).unwrap_or_else(|| {
            self.members += members.len();
            self.larger.insert_full(members[..].into()).0
        });
        Some(Family(Member { closed: Bdd(index as u32), smaller: Bdd::FALSE, guesses: Bdd::FALSE }))
    }

    /// Both families at once, with the variables of `cube` quantified.
    #[inline]
    pub fn join(&mut self, a: Family, b: Family, cube: Bdd) -> Option<Family> {
        if a == Family::ANY && b == Family::ANY || cube == Bdd::TRUE && (a == Family::ANY || b == Family::ANY) {
            return Some(if a == Family::ANY { b } else { a });
        }
        if a.index().is_none() && b.index().is_none() {
            return join_members(&mut self.diagrams, a.0, b.0, cube).map(Family);
        }
        let (left, right): (Members, Members) = (self.members(&a).into(), self.members(&b).into());
        self.pairs += 4 * (left.len() * right.len()) as u64;
        let pairs = itertools::iproduct!(&left, &right);
        let joined: Members = pairs.filter_map(|(&a, &b)| join_members(&mut self.diagrams, a, b, cube)).collect();
        self.of(joined)
    }

    /// Garbage collection: drops all but these families, and renumbers them.
    pub fn keep<'a>(&mut self, live: impl Iterator<Item = &'a mut Family>) {
        let old = std::mem::take(self);
        self.pairs = old.work();
        let mut copied = FxHashMap::default();
        for family in live.filter(|family| **family != Family::ANY) {
            let mut copy = |f| self.diagrams.import(&old.diagrams, f, &mut copied);
            let copy = |one: &Member| Member {
                closed: copy(one.closed),
                smaller: copy(one.smaller),
                guesses: copy(one.guesses),
            };
            let members: Members = old.members(family).iter().map(copy).collect();
            *family = self.of(members).expect("a family has a member");
        }
    }
}

#[inline]
fn join_members(diagrams: &mut BddManager, a: Member, b: Member, cube: Bdd) -> Option<Member> {
    let guesses = diagrams.exists_and(cube, a.guesses, b.guesses);
    if guesses == Bdd::FALSE {
        return None;
    }
    let closed = diagrams.exists_and(cube, a.closed, b.closed);
    let (left, right) =
        (diagrams.exists_and(cube, a.smaller, b.closed), diagrams.exists_and(cube, a.closed, b.smaller));
    Some(Member { closed, smaller: diagrams.or(left, right), guesses }).filter(Member::can_be_stable)
}
