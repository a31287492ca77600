//! By how much a vector can pass a set of others: a matrix game, solved by the simplex method.
//!
//! One player picks a belief, and the other a mix of the set. The mix proves an upper bound by plain arithmetic,
//! so the bound holds whatever rounding did to the pivots.

use crate::pomdp::model::greatest;

/// Smaller entries of the tableau count as 0.
const TINY: f64 = 1e-13;

pub struct Excess {
    /// At no belief does the vector pass the best of the others by more.
    pub bound: f64,
    /// Weights at which it passes them most.
    pub witness: Vec<f64>,
}

/// There must be some `others`.
pub fn excess(vector: &[f64], others: &[&[f64]]) -> Excess {
    let (places, count) = (vector.len(), others.len());
    let margin = |place: usize, other: usize| vector[place] - others[other][place];
    let margins = itertools::iproduct!(0..places, 0..count).map(|(place, other)| margin(place, other).abs());
    let scale = margins.fold(f64::MIN_POSITIVE, f64::max);
    // With payoffs moved into [1, 3]: maximise Σ x subject to Σ payoff·x ≤ 1 at each place. The last row is the objective.
    let row = |place| (0..count).map(|other| 2.0 + margin(place, other) / scale).chain([1.0]).collect();
    let mut rows: Vec<Vec<f64>> = (0..places).map(row).collect();
    rows.push((0..count).map(|_| -1.0).chain([0.0]).collect());
    let (mut free, mut basic): (Vec<usize>, Vec<usize>) = ((0..count).collect(), (count..count + places).collect());
    for _ in 0..20 * (places + 5) {
        let (column, gain) = greatest(rows[places][..count].iter().map(|cost| -cost));
        let room = |row: &Vec<f64>| if row[column] > TINY { -row[count] / row[column] } else { f64::NEG_INFINITY };
        let (row, room) = greatest(rows[..places].iter().map(room));
        if gain <= TINY || room.is_infinite() {
            break;
        }
        pivot(&mut rows, row, column);
        std::mem::swap(&mut free[column], &mut basic[row]);
    }
    let mut witness = vec![0.0; places];
    for (&variable, price) in free.iter().zip(&rows[places]).filter(|&(&variable, _)| variable >= count) {
        witness[variable - count] = price.max(0.0);
    }
    let mix = || {
        basic.iter().zip(&rows).filter(|&(&other, _)| other < count).map(|(&other, row)| (other, row[count].max(0.0)))
    };
    let total: f64 = mix().map(|(_, weight)| weight).sum();
    let against_mix = |place| mix().map(|(other, weight)| weight * margin(place, other)).sum::<f64>() / total;
    Excess { bound: if total > 0.0 { greatest((0..places).map(against_mix)).1 } else { scale }, witness }
}

/// Exchanges the variable of a row with that of a column.
fn pivot(rows: &mut [Vec<f64>], row: usize, column: usize) {
    let mut leading = std::mem::take(&mut rows[row]);
    let entry = std::mem::replace(&mut leading[column], 1.0);
    leading.iter_mut().for_each(|value| *value /= entry);
    for other in rows.iter_mut().filter(|other| !other.is_empty()) {
        let factor = std::mem::take(&mut other[column]);
        other.iter_mut().zip(&leading).for_each(|(value, lead)| *value -= factor * lead);
    }
    rows[row] = leading;
}
