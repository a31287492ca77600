//! Numbering lists by their contents.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::graph::Csr;

/// Distinct lists, numbered in the order in which they first came.
#[derive(Clone)]
pub struct Distinct<T> {
    pub lists: Csr<T>,
    table: HashTable<u32>,
}

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Distinct { lists: Csr::default(), table: HashTable::new() }
    }
}

impl<T: Copy + Eq + Hash> Distinct<T> {
    #[inline]
    pub fn number(&mut self, list: &[T]) -> u32 {
        let lists = &mut self.lists;
        let rehash = |&other: &u32| FxBuildHasher.hash_one(&lists[other as usize]);
        let entry = self.table.entry(FxBuildHasher.hash_one(list), |&other| lists[other as usize] == *list, rehash);
        let add = || {
            lists.push(list.iter().copied());
            lists.len() as u32 - 1
        };
        *entry.or_insert_with(add).get()
    }
}
