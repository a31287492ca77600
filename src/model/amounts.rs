//! Adding up utilities and sanctions without losing their digits.

use crate::base::double::DoubleDouble;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::base::term::{Number, Rational};
use crate::ground::program::AtomId;

/// Where gains and losses of more than this cancel in floats, the loss of digits can show in a value.
pub const LARGE_AMOUNT: f64 = 65536.0;
/// Where the number of terms times what cancels is more than this, a sum is taken in exact arithmetic.
const MOST_CANCELLED: f64 = 1e12;

/// What each atom adds to the reward.
pub struct Amounts {
    exact: Vec<Number>,
    /// For each atom, its amounts and their positions in `exact`.
    of_atom: Csr<(DoubleDouble, u32)>,
}

impl Amounts {
    pub fn new(amounts: &[(AtomId, Number)], atoms: usize) -> Amounts {
        let rounded = amounts.iter().zip(0..).map(|((atom, amount), position)| (atom.0, (amount.into(), position)));
        let exact = amounts.iter().map(|(_, amount)| amount.clone()).collect();
        Amounts { exact, of_atom: Csr::group(atoms, rounded) }
    }

    /// The reward of some distinct atoms.
    pub fn sum(&self, atoms: impl Iterator<Item = AtomId> + Clone) -> DoubleDouble {
        let terms = atoms.flat_map(|atom| &self.of_atom[atom.index()]);
        let (mut sum, mut size, mut count) = (DoubleDouble::ZERO, 0.0, 0.0);
        for &(amount, _) in terms.clone() {
            sum += amount;
            size += amount.to_f64().abs();
            count += 1.0;
        }
        if count * (size - sum.to_f64().abs()) <= MOST_CANCELLED {
            return sum;
        }
        (&terms.filter_map(|&(_, position)| self.exact[position as usize].rational()).sum::<Rational>()).into()
    }

    /// The sum of all gains, and that of all losses.
    pub fn extents(&self) -> [f64; 2] {
        extents(self.of_atom.iter().flatten().map(|(amount, _)| [amount.to_f64()]))
    }

    /// A bound on the error of any [`Amounts::sum`], besides a relative error far below that of a float.
    pub fn error(&self) -> f64 {
        let [gains, losses] = self.extents();
        2.0 * DoubleDouble::ROUNDOFF * MOST_CANCELLED.min(2.0 * self.exact.len() as f64 * gains.min(losses))
    }
}

/// The most that a sum can gain, and the most that it can lose, given the values that each of its terms can have.
pub fn extents(terms: impl IntoIterator<Item = impl IntoIterator<Item = f64>>) -> [f64; 2] {
    terms.into_iter().fold([0.0; 2], |[gains, losses], values| {
        let (most, least) = values.into_iter().fold((0.0, 0.0), |(most, least), it| (it.max(most), it.min(least)));
        [gains + most, losses - least]
    })
}
