//! Whether some vertices make the objective negative, by a backward pass that is exact.
//!
//! Each way to pick the vertices from some join on gives a *ray*: what a unit of each row's weight adds to the
//! objective. Only the sign of the total matters, so a ray that lies above a positive combination of others
//! can go. Along a chain of two-valued variables, two remain (as in Fagiuoli and Zaffalon's 2U).

use itertools::Itertools;

use super::spine::{Level, Spine};
use super::weight::{Real, dot};
use crate::base::budget::Budget;
use crate::base::error::Result;

/// The pass gives up at a join with more rows, more rays to choose from, or more that remain.
const MOST_ROWS: usize = 64;
const MOST_CANDIDATES: usize = 1 << 13;
const MOST_RAYS: usize = 256;

pub enum Sign {
    /// Under these vertices, one for each level.
    Negative(Vec<usize>),
    NeverNegative,
    Unknown,
}

struct Ray<R> {
    worths: Vec<R>,
    /// The vertices of its join's levels, and the ray of the next join that it continues with.
    vertices: Vec<usize>,
    next: usize,
}

/// `last` is what a unit of weight in each final cell adds to the objective.
pub fn sign<R: Real>(spine: &Spine<R>, last: Vec<R>, budget: &Budget) -> Result<Sign> {
    let mut passed = vec![vec![Ray { worths: last, vertices: Vec::new(), next: 0 }]];
    for join in spine.levels.chunk_by(|a, b| a.left == b.left).rev() {
        let later = &passed[passed.len() - 1];
        let ways = join.iter().fold(1, |ways: usize, level| ways.saturating_mul(level.vertices.len()));
        let is_unlisted = join.iter().any(|level| level.region.is_some());
        if is_unlisted || join[0].left.len() > MOST_ROWS || ways.saturating_mul(later.len()) > MOST_CANDIDATES {
            return Ok(Sign::Unknown);
        }
        let picks = join.iter().map(|level| 0..level.vertices.len()).multi_cartesian_product();
        let rays = picks.cartesian_product(0..later.len()).map(|(picked, next)| before(join, picked, later, next));
        let Some(rays) = (if ways == 1 { Some(rays.collect()) } else { extreme(rays, budget)? }) else {
            return Ok(Sign::Unknown);
        };
        passed.push(rays);
    }
    let total = |ray: &Ray<R>| dot(spine.start.iter().map(|(_, weight)| weight), &ray.worths);
    let least = passed[passed.len() - 1].iter().map(total).enumerate().min_by(|a, b| a.1.order(&b.1));
    let Some((mut position, _)) = least.filter(|(_, total)| *total < R::nothing()) else {
        return Ok(Sign::NeverNegative);
    };
    let path = passed.iter().rev().map(|rays| {
        let ray = &rays[position];
        position = ray.next;
        &ray.vertices
    });
    Ok(Sign::Negative(path.flatten().copied().collect()))
}

fn before<R: Real>(join: &[Level<R>], vertices: Vec<usize>, later: &[Ray<R>], next: usize) -> Ray<R> {
    let mut worths = vec![R::nothing(); join[0].left.len()];
    for (level, &vertex) in join.iter().zip(&vertices) {
        for one in &level.moves {
            let weight = one.factor.times(&level.vertices[vertex][one.outcome]);
            worths[one.left - level.left.start].add_product(&weight, &later[next].worths[one.output - level.output]);
        }
    }
    Ray { worths, vertices, next }
}

/// The rays that cannot go, unless they are too many.
fn extreme<R: Real>(rays: impl Iterator<Item = Ray<R>>, budget: &Budget) -> Result<Option<Vec<Ray<R>>>> {
    let mut kept = Vec::new();
    for ray in rays {
        budget.check()?;
        if !is_above(&ray.worths, &kept) {
            kept.push(ray);
        }
        if kept.len() > 2 * MOST_RAYS {
            return Ok(None);
        }
    }
    for position in (0..kept.len()).rev() {
        budget.check()?;
        let ray = kept.swap_remove(position);
        if !is_above(&ray.worths, &kept) {
            kept.push(ray);
        }
    }
    Ok((kept.len() <= MOST_RAYS).then_some(kept))
}

/// Whether a positive combination of the rays lies below `worths`, up to rounding. A no may be wrong, but
/// a yes is checked.
fn is_above<R: Real>(worths: &[R], rays: &[Ray<R>]) -> bool {
    let raised = |slack: f64| {
        worths.iter().map(move |worth| {
            let mut raised = worth.clone();
            raised.add_product(&worth.magnitude(), &R::rounding().times(&R::from_f64(slack)));
            raised
        })
    };
    let row = |row: usize| rays.iter().map(move |ray| &ray.worths[row]);
    let rows = raised(1.0).enumerate().map(|(position, bound)| row(position).cloned().chain([bound]).collect());
    let Some(shares) = feasible(rows.collect(), rays.len()) else { return false };
    raised(4.0).enumerate().all(|(position, bound)| dot(row(position), &shares) <= bound)
}

/// Values of at least 0 under which each row's weighted sum is at most its last entry: the dual simplex method
/// without an objective. It may miss them.
fn feasible<R: Real>(mut rows: Vec<Vec<R>>, unknowns: usize) -> Option<Vec<R>> {
    for row in &mut rows {
        let scale = row.iter().map(R::magnitude).max_by(R::order).filter(|scale| !scale.is_nothing());
        scale.into_iter().for_each(|scale| row.iter_mut().for_each(|entry| *entry = entry.over(&scale)));
    }
    // What each row and each column stands for. Numbers from `unknowns` on are the slacks.
    let (mut basic, mut free) = ((unknowns..unknowns + rows.len()).collect_vec(), (0..unknowns).collect_vec());
    let most_negative = |entries: &mut dyn Iterator<Item = &R>| {
        let least = entries.enumerate().min_by(|a, b| a.1.order(b.1));
        least.filter(|(_, entry)| **entry < R::nothing()).map(|(position, _)| position)
    };
    for _ in 0..4 * rows.len() + 8 {
        let Some(leaving) = most_negative(&mut rows.iter().map(|row| &row[unknowns])) else {
            let mut values = vec![R::nothing(); unknowns + rows.len()];
            basic.iter().zip(rows).for_each(|(&unknown, row)| values[unknown] = row[unknowns].clone());
            return Some(values);
        };
        let entering = most_negative(&mut rows[leaving][..unknowns].iter())?;
        std::mem::swap(&mut basic[leaving], &mut free[entering]);
        let mut pivot_row = std::mem::take(&mut rows[leaving]);
        let pivot = std::mem::replace(&mut pivot_row[entering], R::unit());
        pivot_row.iter_mut().for_each(|entry| *entry = entry.over(&pivot));
        for row in rows.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::replace(&mut row[entering], R::nothing()).negated();
            row.iter_mut().zip(&pivot_row).for_each(|(entry, by)| entry.add_product(&factor, by));
        }
        rows[leaving] = pivot_row;
    }
    None
}
