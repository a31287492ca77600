//! What the builders of tables share: numbering lists by their contents, adding masses, and counting contexts.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::base::graph::Csr;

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

/// Sorts masses by their keys, and adds up those of equal keys.
pub fn add_up<K: Copy + Ord>(masses: &mut Vec<(K, f64)>) {
    masses.sort_by_key(|&(key, _)| key);
    masses.dedup_by(|later, first| {
        let same = later.0 == first.0;
        if same {
            first.1 += later.1;
        }
        same
    });
}

/// Moves to the next context, in which the last value varies fastest. After the last one it gives `false`.
#[inline]
pub fn advance(values: &mut [u32], domains: &[usize]) -> bool {
    values.iter_mut().zip(domains).rev().any(|(value, &domain)| {
        *value = if *value as usize + 1 < domain { *value + 1 } else { 0 };
        *value != 0
    })
}
