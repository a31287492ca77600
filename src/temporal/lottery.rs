//! What chance draws from, once nature has committed to the intervals of a step.

use rustc_hash::FxHashMap;

use crate::base::graph::Csr;
use crate::base::id::{Id, id};
use crate::model::Shape;

id!(pub Lottery);

impl Lottery {
    /// The lottery with one outcome.
    pub const CERTAIN: Lottery = Lottery(0);
}

/// Each lottery gives positive masses to some sets of a row's outcomes. Rows of one shape share theirs.
pub struct Lotteries<'a> {
    pub sets: Csr<&'a [u32]>,
    pub masses: Csr<f64>,
    first: FxHashMap<*const Shape, u32>,
}

impl<'a> Lotteries<'a> {
    pub fn new() -> Self {
        let mut lotteries = Lotteries { sets: Csr::default(), masses: Csr::default(), first: FxHashMap::default() };
        lotteries.sets.push([&[0][..]]);
        lotteries.masses.push([1.0]);
        lotteries
    }

    /// The lottery of each of nature's commitments.
    #[inline]
    pub fn of(&mut self, shape: &'a Shape) -> impl ExactSizeIterator<Item = Lottery> + use<> {
        let vertices = shape.list_vertices().expect("the caller has listed the vertices");
        let first = *self.first.entry(shape).or_insert_with(|| {
            let first = self.sets.len() as u32;
            for distribution in (0..vertices).map(|vertex| shape.distribution(vertex)) {
                self.sets.push(distribution.iter().map(|&(set, _)| set));
                self.masses.push(distribution.iter().map(|&(_, mass)| mass.max(f64::MIN_POSITIVE)));
            }
            first
        });
        (first..first + vertices as u32).map(Lottery)
    }

    #[inline]
    pub fn chances(&self, lottery: Lottery) -> impl Iterator<Item = (&'a [u32], f64)> + Clone {
        self.sets[lottery.index()].iter().copied().zip(self.masses[lottery.index()].iter().copied())
    }
}
