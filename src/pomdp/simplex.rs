//! The one linear program that the solvers need: maximise `Σ share·gain` subject to `Σ share·column ≤ capacity`, with
//! no negative number anywhere. It is solved by the revised simplex method, since rows are few and columns are many.
//!
//! With the capacity (0.5, 0.5), the column (0.8, 0.2) of gain 3 and the column (0.2, 0.8) of gain 1, each gets the
//! share 0.5. The second would get none, and the first 0.625, if it gained less than 0.75.
//!
//! Each caller turns the shares into a bound by plain arithmetic, so the pivots need not reach the optimum, and may
//! round.

use super::belief::{Weights, argmax, dot};

/// Smaller profits count as 0.
const TINY_PROFIT: f64 = 1e-14;

pub struct Packing {
    /// Some columns and their shares, which may pass the capacity by a rounding error.
    pub shares: Vec<(usize, f64)>,
    /// The solution of the dual program: the price of each coordinate.
    pub prices: Vec<f64>,
    pub pivots: usize,
}

/// `capacity` and the columns are sparse vectors with `dimension` coordinates. Each column comes with its gain.
pub fn pack(capacity: &[(u32, f64)], dimension: usize, columns: &[(&Weights, f64)], most_pivots: usize) -> Packing {
    let size = capacity.len();
    // The column in each row of the basis, that row of the basis's inverse, and its share.
    let mut basis: Vec<Option<usize>> = vec![None; size];
    let mut inverse: Vec<f64> = itertools::iproduct!(0..size, 0..size).map(|(i, j)| f64::from(i == j)).collect();
    let mut shares: Vec<f64> = capacity.iter().map(|&(_, weight)| weight).collect();
    // A column that has a coordinate without capacity can never enter.
    let (mut prices, mut rows) = (vec![f64::INFINITY; dimension], vec![0; dimension]);
    capacity
        .iter()
        .enumerate()
        .for_each(|(row, &(coordinate, _))| (prices[coordinate as usize], rows[coordinate as usize]) = (0.0, row));
    let mut pivots = 0;
    while pivots < most_pivots {
        pivots += 1;
        let (best, profit) = argmax(columns.iter().map(|&(column, gain)| gain * (1.0 - 1e-13) - dot(column, &prices)));
        let (cheapest, refund) = argmax(capacity.iter().map(|&(coordinate, _)| -prices[coordinate as usize]));
        let slack = [(capacity[cheapest].0, 1.0)];
        let (entering, column, profit) =
            if refund > profit { (None, &slack[..], refund) } else { (Some(best), &columns[best].0[..], profit) };
        if profit <= TINY_PROFIT {
            break;
        }
        let through =
            |line: &[f64]| column.iter().map(|&(coordinate, weight)| weight * line[rows[coordinate as usize]]).sum();
        let direction: Vec<f64> = inverse.chunks_exact(size).map(through).collect();
        let room = |(share, &rate): (&f64, &f64)| if rate > 1e-12 { -share / rate } else { f64::NEG_INFINITY };
        let (leaving, room) = argmax(shares.iter().zip(&direction).map(room));
        if room.is_infinite() {
            break;
        }
        let leading: Vec<f64> =
            inverse[leaving * size..][..size].iter().map(|entry| entry / direction[leaving]).collect();
        for (line, share, rate) in itertools::izip!(inverse.chunks_exact_mut(size), &mut shares, &direction) {
            line.iter_mut().zip(&leading).for_each(|(entry, lead)| *entry -= rate * lead);
            *share = (*share + rate * room).max(0.0);
        }
        capacity.iter().zip(&leading).for_each(|(&(coordinate, _), lead)| prices[coordinate as usize] += profit * lead);
        inverse[leaving * size..][..size].copy_from_slice(&leading);
        (basis[leaving], shares[leaving]) = (entering, -room);
    }
    let shares = basis.into_iter().zip(shares).filter_map(|(column, share)| Some((column?, share))).collect();
    Packing { shares, prices, pivots }
}

#[test]
fn the_example_has_its_shares_and_prices() {
    let (first, second) = (vec![(0, 0.8), (1, 0.2)], vec![(0, 0.2), (1, 0.8)]);
    let solve = |gain| pack(&[(0, 0.5), (1, 0.5)], 2, &[(&first, 3.0), (&second, gain)], 10);
    let Packing { shares, prices, .. } = solve(1.0);
    assert!(shares.len() == 2 && shares.iter().all(|(_, share)| (share - 0.5).abs() < 1e-12));
    assert!((dot(&first, &prices) - 3.0).abs() < 1e-9 && (dot(&second, &prices) - 1.0).abs() < 1e-9);
    assert_eq!(solve(0.7).shares, [(0, 0.625)]);
}
