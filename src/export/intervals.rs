//! Whether a row is exactly an interval for each next state, which is all that DRN and PRISM can state.

use itertools::Itertools;

use crate::model::{Extreme, Shape};

const ENDS: [Extreme; 2] = [Extreme::Min, Extreme::Max];
/// What rounding may leave of a difference.
pub const ROUNDING: f64 = 1e-12;
/// The most next states with an interval for which every corner is tried.
const MOST_TRIED: usize = 12;

/// The bounds on the probability of each next state, if nature can give them every distribution within those.
/// `targets` numbers the next state of each outcome, from 0.
pub fn exact_bounds(shape: &Shape, targets: &[u32]) -> Option<Vec<[f64; 2]>> {
    let count = targets.iter().max().map_or(0, |&last| last as usize + 1);
    if let Some(masses) = shape.precise() {
        let mut bounds = vec![[0.0; 2]; count];
        targets
            .iter()
            .zip(masses)
            .for_each(|(&target, mass)| bounds[target as usize] = [bounds[target as usize][0] + mass; 2]);
        return Some(bounds);
    }
    let bound = |target| ENDS.map(|end| shape.expect(end, |outcome| f64::from(targets[outcome] as usize == target)));
    let bounds: Vec<[f64; 2]> = (0..count).map(bound).collect();
    // Adding up some of the masses of one interval choice leaves intervals.
    let is_one_choice =
        shape.intervals.len() == 1 && !shape.kind().sets && shape.cases.iter().all(|case| case.len() <= 1);
    (is_one_choice || attains_corners(shape, targets, &bounds)).then_some(bounds)
}

/// Nature's distributions lie within the bounds, so they fill them if they reach every corner. A corner puts
/// some states at their upper bounds, one between, and the rest at their lower bounds. It alone minimises
/// the expectation of the costs 0, 1 and 2 for those three groups.
///
/// Two independent facts of `[0.4,0.6]` give each of four next states `[0.16,0.36]`. One corner has two states at 0.16
/// and one at 0.36, which no product of the two facts does, so that step is refused.
fn attains_corners(shape: &Shape, targets: &[u32], bounds: &[[f64; 2]]) -> bool {
    let width = |target: usize| bounds[target][1] - bounds[target][0];
    let loose = (0..bounds.len()).filter(|&target| width(target) > ROUNDING).collect_vec();
    let spare = 1.0 - bounds.iter().map(|[low, _]| low).sum::<f64>();
    let is_attained = |raised: &[usize], between: usize| {
        let left = spare - raised.iter().map(|&target| width(target)).sum::<f64>();
        if raised.contains(&between) || !(-ROUNDING..=width(between) + ROUNDING).contains(&left) {
            return true;
        }
        let cost = |target| if raised.contains(&target) { 0.0 } else { 1.0 + f64::from(target != between) };
        let at_corner = left + bounds.iter().enumerate().map(|(target, [low, _])| low * cost(target)).sum::<f64>();
        shape.expect(Extreme::Min, |outcome| cost(targets[outcome] as usize)) <= at_corner + ROUNDING
    };
    let mut corners = loose.iter().copied().powerset();
    loose.len() <= MOST_TRIED && corners.all(|raised| loose.iter().all(|&between| is_attained(&raised, between)))
}
