//! The rows of a table, and how equal ones are found.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::family::Family;
use super::plan::Join;
use crate::base::tuning::Tuning;
use crate::compile::layout::{INDICATED, Key};

/// The total choices, of the choices eliminated so far, that give these columns and this family.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Row {
    pub key: Key,
    pub family: Family,
}

enum Index {
    /// Rows have only columns: for each key, one more than its row's position, or 0.
    Dense(Vec<u32>),
    /// Each position with its row's hash, so that growing reads no row.
    Hashed(HashTable<(u32, u32)>),
}

/// Distinct rows, in the order of their arrival.
pub struct RowSet {
    pub rows: Vec<Row>,
    index: Index,
}

impl Default for RowSet {
    fn default() -> RowSet {
        RowSet { rows: Vec::new(), index: Index::Hashed(HashTable::new()) }
    }
}

impl RowSet {
    pub fn for_join(left: &[Row], right: &[Row], join: &Join, tuning: &Tuning) -> RowSet {
        let only_columns = left.iter().chain(right).all(|row| row.family == Family::ANY && row.key & INDICATED == 0);
        let keys = left.iter().chain(right).fold(0, |keys, row| keys | row.key) & !join.summed;
        let index = if only_columns && keys < tuning.array_density * (left.len() + right.len()) as Key {
            Index::Dense(vec![0; keys as usize + 1])
        } else {
            Index::Hashed(HashTable::with_capacity(left.len()))
        };
        RowSet { rows: Vec::with_capacity(left.len()), index }
    }

    /// The position of a row, which is added if it is new.
    #[inline]
    pub fn insert(&mut self, row: Row) -> u32 {
        let (rows, fresh) = (&self.rows, self.rows.len() as u32);
        let position = match &mut self.index {
            Index::Dense(slots) => {
                let slot = &mut slots[row.key as usize];
                *slot = if *slot == 0 { fresh + 1 } else { *slot };
                *slot - 1
            }
            Index::Hashed(table) => {
                let (hash, widen) = (FxBuildHasher.hash_one(row) as u32, |hash| u64::from(hash) * (1 << 32 | 1));
                let same = |&(other, its): &(u32, u32)| its == hash && rows[other as usize] == row;
                table.entry(widen(hash), same, |&(_, its)| widen(its)).or_insert((fresh, hash)).get().0
            }
        };
        if position == fresh {
            self.rows.push(row);
        }
        position
    }
}
