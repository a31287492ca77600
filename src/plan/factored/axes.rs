//! The axes of dense tensors, and where their entries lie in memory.

use crate::base::id::IdVec;
use crate::model::VarId;

/// A variable of the step, or one that ranges over a node's sets of outcomes.
pub type Axis = VarId;

/// Where the values of some axes lie in a vector: each axis with its stride.
pub type Strides = Vec<(Axis, usize)>;

pub fn stride(strides: &[(Axis, usize)], axis: Axis) -> usize {
    strides.iter().find(|&&(other, _)| other == axis).map_or(0, |&(_, stride)| stride)
}

/// Where the entry lies in which `axes` have these values.
pub fn offset(strides: &[(Axis, usize)], axes: &[Axis], values: &[u32]) -> u32 {
    axes.iter().zip(values).map(|(&axis, value)| stride(strides, axis) as u32 * value).sum()
}

/// The number of values of each axis.
#[derive(Clone)]
pub struct Domains(pub IdVec<Axis, usize>);

impl std::ops::Index<Axis> for Domains {
    type Output = usize;

    fn index(&self, axis: Axis) -> &usize {
        &self.0[axis]
    }
}

impl Domains {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The number of entries of a tensor over these axes, which may be far too many to hold.
    pub fn size<'a>(&self, axes: impl IntoIterator<Item = &'a Axis>) -> f64 {
        axes.into_iter().map(|&axis| self[axis] as f64).product()
    }

    pub fn len(&self, axes: &[Axis]) -> usize {
        axes.iter().map(|&axis| self[axis]).product()
    }

    /// The strides of a tensor whose last axis varies fastest.
    pub fn strides(&self, axes: &[Axis]) -> Strides {
        (0..axes.len()).map(|at| (axes[at], self.len(&axes[at + 1..]))).collect()
    }

    /// For each entry of a tensor over `axes`, its offset under `strides`. An axis that has no stride is ignored.
    pub fn offsets(&self, axes: &[Axis], strides: &[(Axis, usize)]) -> Vec<u32> {
        let mut offsets = Vec::with_capacity(self.len(axes));
        offsets.push(0);
        for &axis in axes.iter().rev() {
            let (block, stride) = (offsets.len(), stride(strides, axis));
            for value in 1..self[axis] {
                offsets.extend_from_within(..block);
                offsets[value * block..].iter_mut().for_each(|offset| *offset += (value * stride) as u32);
            }
        }
        offsets
    }

    /// Where the fewest last axes start that have at least `entries` entries, or else 0.
    pub fn shortest_suffix(&self, axes: &[Axis], entries: usize) -> usize {
        (0..axes.len()).rfind(|&at| self.len(&axes[at..]) >= entries).unwrap_or(0)
    }

    /// What [`Self::offsets`] gives, in far less memory.
    pub fn embedding(&self, axes: &[Axis], strides: &[(Axis, usize)]) -> Embedding {
        let (outer, inner) = axes.split_at(self.shortest_suffix(axes, 64));
        Embedding { outer: self.offsets(outer, strides), inner: self.offsets(inner, strides) }
    }
}

/// The offsets `outer[i] + inner[j]`, with `j` varying fastest: where each entry of a tensor lies in another.
pub struct Embedding {
    outer: Vec<u32>,
    inner: Vec<u32>,
}

impl Embedding {
    pub fn len(&self) -> usize {
        self.outer.len() * self.inner.len()
    }

    /// Calls `visit` with each entry, and the entry of `other` at its offset.
    #[inline]
    pub fn gather(&self, entries: &mut [f64], other: &[f64], visit: impl Fn(&mut f64, f64)) {
        for (run, &start) in entries.chunks_exact_mut(self.inner.len()).zip(&self.outer) {
            let other = &other[start as usize..];
            run.iter_mut().zip(&self.inner).for_each(|(entry, &offset)| visit(entry, other[offset as usize]));
        }
    }

    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        self.outer.iter().flat_map(|&start| self.inner.iter().map(move |&offset| (start + offset) as usize))
    }
}
