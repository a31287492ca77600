//! Numbers for the combinations that a product meets, such as a state with a stage.

use rustc_hash::FxHashMap;

pub enum Numbering<const N: usize> {
    /// One more than the number of every possible key, or 0.
    Dense {
        numbers: Vec<u32>,
        sizes: [usize; N],
    },
    Sparse(FxHashMap<[u32; N], u32>),
}

impl<const N: usize> Numbering<N> {
    const MOST_DENSE: usize = 1 << 25;

    /// Each part of a key is below its size.
    pub fn new(sizes: [usize; N]) -> Self {
        match sizes.into_iter().fold(1, usize::saturating_mul) {
            count if count <= Self::MOST_DENSE => Numbering::Dense { numbers: vec![0; count], sizes },
            _ => Numbering::Sparse(FxHashMap::default()),
        }
    }

    #[inline]
    fn slot(key: [u32; N], sizes: &[usize; N]) -> usize {
        (0..N).fold(0, |slot, part| slot * sizes[part] + key[part] as usize)
    }

    #[inline]
    pub fn get(&self, key: [u32; N]) -> Option<u32> {
        match self {
            Numbering::Dense { numbers, sizes } => numbers[Self::slot(key, sizes)].checked_sub(1),
            Numbering::Sparse(numbers) => numbers.get(&key).copied(),
        }
    }

    /// The number of a key, which is `fresh` if it had none.
    #[inline]
    pub fn get_or(&mut self, key: [u32; N], fresh: u32) -> u32 {
        match self {
            Numbering::Dense { numbers, sizes } => {
                let slot = &mut numbers[Self::slot(key, sizes)];
                if *slot == 0 {
                    *slot = fresh + 1;
                }
                *slot - 1
            }
            Numbering::Sparse(numbers) => *numbers.entry(key).or_insert(fresh),
        }
    }
}
