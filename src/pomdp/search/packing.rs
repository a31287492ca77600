//! The best mix of points within a belief, as a linear program: maximise `Σ share·gain` subject to
//! `Σ share·point ≤ belief`. The revised simplex method suits it, since places are few and points are many.
//!
//! Any shares that fit give a sound bound, so the pivots need not reach the optimum, and may round.

use crate::pomdp::model::greatest;
use crate::pomdp::space::{Weights, dot};

/// The shares of some of the candidates, each a point and its gain, and how many pivots they took.
/// They may overfill the belief by a rounding error.
pub fn pack(belief: &[(u32, f64)], places: usize, candidates: &[(&Weights, f64)]) -> (Vec<(usize, f64)>, usize) {
    let size = belief.len();
    // The candidate in each row of the basis, that row of the basis's inverse, and its share.
    let mut basis: Vec<Option<usize>> = vec![None; size];
    let mut inverse: Vec<f64> = itertools::iproduct!(0..size, 0..size).map(|(i, j)| f64::from(i == j)).collect();
    let mut shares: Vec<f64> = belief.iter().map(|&(_, weight)| weight).collect();
    // A point that has a place outside the belief can never enter.
    let (mut prices, mut rows) = (vec![f64::INFINITY; places], vec![0; places]);
    belief
        .iter()
        .enumerate()
        .for_each(|(row, &(place, _))| (prices[place as usize], rows[place as usize]) = (0.0, row));
    let mut pivots = 0;
    while pivots < 3 * size + 4 {
        pivots += 1;
        let (best, profit) =
            greatest(candidates.iter().map(|&(point, gain)| gain * (1.0 - 1e-13) - dot(point, &prices)));
        let (cheapest, refund) = greatest(belief.iter().map(|&(place, _)| -prices[place as usize]));
        let corner = [(belief[cheapest].0, 1.0)];
        let (entering, point, profit) =
            if refund > profit { (None, &corner[..], refund) } else { (Some(best), &candidates[best].0[..], profit) };
        if profit <= 1e-14 {
            break;
        }
        let through = |line: &[f64]| point.iter().map(|&(place, weight)| weight * line[rows[place as usize]]).sum();
        let direction: Vec<f64> = inverse.chunks_exact(size).map(through).collect();
        let room = |(share, &rate): (&f64, &f64)| if rate > 1e-12 { -share / rate } else { f64::NEG_INFINITY };
        let (leaving, room) = greatest(shares.iter().zip(&direction).map(room));
        if room.is_infinite() {
            break;
        }
        let leading: Vec<f64> =
            inverse[leaving * size..][..size].iter().map(|entry| entry / direction[leaving]).collect();
        for (line, share, rate) in itertools::izip!(inverse.chunks_exact_mut(size), &mut shares, &direction) {
            line.iter_mut().zip(&leading).for_each(|(entry, lead)| *entry -= rate * lead);
            *share = (*share + rate * room).max(0.0);
        }
        belief.iter().zip(&leading).for_each(|(&(place, _), lead)| prices[place as usize] += profit * lead);
        inverse[leaving * size..][..size].copy_from_slice(&leading);
        (basis[leaving], shares[leaving]) = (entering, -room);
    }
    (basis.into_iter().zip(shares).filter_map(|(point, share)| Some((point?, share))).collect(), pivots)
}
