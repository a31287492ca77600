//! Explicit states, numbered and packed.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::space::{Space, State};
use crate::base::id::{Id, id};

id!(pub StateId);

/// Where one variable lies in a record of words.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Field {
    pub word: u32,
    pub shift: u32,
    /// Ones in its width, before shifting.
    pub mask: u64,
}

impl Field {
    #[inline]
    pub fn get(self, record: &[u64]) -> u32 {
        (record[self.word as usize] >> self.shift & self.mask) as u32
    }

    /// Writes to a field that holds 0.
    #[inline]
    pub fn put(self, record: &mut [u64], value: u32) {
        record[self.word as usize] |= u64::from(value) << self.shift;
    }
}

/// Hands out fields that do not straddle words.
#[derive(Clone, Default)]
pub(super) struct Packer {
    bits: u32,
}

impl Packer {
    pub fn field(&mut self, domain: usize) -> Field {
        let width = domain.next_power_of_two().ilog2();
        if width == 0 {
            return Field::default();
        }
        if self.bits % 64 + width > 64 {
            self.bits = self.bits.next_multiple_of(64);
        }
        let field = Field { word: self.bits / 64, shift: self.bits % 64, mask: (1 << width) - 1 };
        self.bits += width;
        field
    }

    pub fn words(&self) -> usize {
        self.bits.div_ceil(64).max(1) as usize
    }
}

/// Packed states of at most this many bits can index an array.
const DIRECT_BITS: u32 = 26;

/// Distinct states, numbered in the order in which they were added.
#[derive(Clone, Default)]
pub struct StateTable {
    pub(super) fields: Vec<Field>,
    pub(super) packer: Packer,
    words: usize,
    packed: Vec<u64>,
    hashed: HashTable<StateId>,
    /// One more than the id of each packed state, or 0. It replaces `hashed` once that is as large.
    direct: Vec<u32>,
}

impl StateTable {
    pub fn new(space: &Space) -> StateTable {
        let mut packer = Packer::default();
        let fields = space.domains().map(|domain| packer.field(domain)).collect();
        let words = packer.words();
        StateTable { fields, packer, words, packed: Vec::new(), hashed: HashTable::new(), direct: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.packed.len() / self.words
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = StateId> + ExactSizeIterator + Clone + use<> {
        (0..self.len()).map(StateId::new)
    }

    pub fn get(&self, id: StateId) -> State {
        self.unpack(self.packed(id))
    }

    pub fn find(&self, state: &[u32]) -> Option<StateId> {
        self.find_packed(&self.pack(state))
    }

    /// The id of a state, which is added if it is new.
    pub fn insert(&mut self, state: &[u32]) -> StateId {
        self.insert_packed(&self.pack(state))
    }

    pub(super) fn words(&self) -> usize {
        self.words
    }

    #[inline]
    pub(super) fn packed(&self, id: StateId) -> &[u64] {
        &self.packed[id.index() * self.words..][..self.words]
    }

    pub(super) fn unpack(&self, packed: &[u64]) -> State {
        self.fields.iter().map(|field| field.get(packed)).collect()
    }

    fn pack(&self, state: &[u32]) -> smallvec::SmallVec<[u64; 2]> {
        let mut packed = smallvec::smallvec![0; self.words];
        self.fields.iter().zip(state).for_each(|(field, &value)| field.put(&mut packed, value));
        packed
    }

    #[inline]
    fn find_packed(&self, packed: &[u64]) -> Option<StateId> {
        if self.direct.is_empty() {
            self.hashed.find(FxBuildHasher.hash_one(packed), |&id| self.packed(id) == packed).copied()
        } else {
            self.direct[packed[0] as usize].checked_sub(1).map(StateId)
        }
    }

    #[inline]
    pub(super) fn insert_packed(&mut self, packed: &[u64]) -> StateId {
        self.find_packed(packed).unwrap_or_else(|| self.add(packed))
    }

    fn add(&mut self, packed: &[u64]) -> StateId {
        let id = StateId::new(self.len());
        self.packed.extend(packed);
        if !self.direct.is_empty() {
            self.direct[packed[0] as usize] = id.0 + 1;
        } else if self.packer.bits <= DIRECT_BITS && id.0 >= (1 << self.packer.bits) / 256 {
            self.hashed = HashTable::new();
            self.direct = vec![0; 1 << self.packer.bits];
            self.packed.iter().zip(1..).for_each(|(&state, number)| self.direct[state as usize] = number);
        } else {
            let hash = |id: &StateId| FxBuildHasher.hash_one(&self.packed[id.index() * self.words..][..self.words]);
            self.hashed.insert_unique(hash(&id), id, hash);
        }
        id
    }
}
