//! Whether some vertices make the objective negative, by a backward pass that is exact.
//!
//! Each way to pick the vertices from some join on gives a *ray*: what a unit of each row's weight adds to the
//! objective. Only the sign of the total matters, so a ray that lies above a positive combination of others
//! is dominated, and is dropped. Along a chain of two-valued variables, two remain (as in Fagiuoli and Zaffalon's 2U).

use itertools::Itertools;

use super::spine::{Spine, SpineLayer};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::tuning::Tuning;
use crate::compile::arithmetic::{Real, dot};

pub enum Sign {
    /// Under these vertices, one for each layer.
    Negative(Vec<usize>),
    NeverNegative,
    Unknown,
}

struct Ray<R> {
    values: Vec<R>,
    /// The vertices of its join's layers, and the ray of the next join that it continues with.
    vertices: Vec<usize>,
    next: usize,
}

/// `last` is what a unit of weight in each root adds to the objective.
pub fn sign<R: Real>(spine: &Spine<R>, last: Vec<R>, tuning: &Tuning, budget: &Budget) -> Result<Sign> {
    let mut passed = vec![vec![Ray { values: last, vertices: Vec::new(), next: 0 }]];
    for join in spine.layers.chunk_by(|a, b| a.left == b.left).rev() {
        let later = &passed[passed.len() - 1];
        let ways = join.iter().fold(1, |ways: usize, layer| ways.saturating_mul(layer.vertices.len()));
        let is_unlisted = join.iter().any(|layer| layer.allowed.face.is_some());
        if is_unlisted
            || join[0].left.len() > tuning.most_ray_rows
            || ways.saturating_mul(later.len()) > tuning.most_ray_candidates
        {
            return Ok(Sign::Unknown);
        }
        let picks = join.iter().map(|layer| 0..layer.vertices.len()).multi_cartesian_product();
        let rays = picks.cartesian_product(0..later.len()).map(|(picked, next)| before(join, picked, later, next));
        let Some(rays) = (if ways == 1 { Some(rays.collect()) } else { extreme(rays, tuning.most_rays, budget)? })
        else {
            return Ok(Sign::Unknown);
        };
        passed.push(rays);
    }
    let total = |ray: &Ray<R>| dot(spine.start.iter().map(|(_, weight)| weight), &ray.values);
    let least = passed[passed.len() - 1].iter().map(total).enumerate().min_by(|a, b| a.1.order(&b.1));
    let Some((mut position, _)) = least.filter(|(_, total)| *total < R::zero()) else {
        return Ok(Sign::NeverNegative);
    };
    let path = passed.iter().rev().map(|rays| {
        let ray = &rays[position];
        position = ray.next;
        &ray.vertices
    });
    Ok(Sign::Negative(path.flatten().copied().collect()))
}

fn before<R: Real>(join: &[SpineLayer<R>], vertices: Vec<usize>, later: &[Ray<R>], next: usize) -> Ray<R> {
    let mut values = vec![R::zero(); join[0].left.len()];
    for (layer, &vertex) in join.iter().zip(&vertices) {
        for one in &layer.edges {
            let weight = one.factor.times(&layer.vertices[vertex][one.outcome]);
            values[one.left - layer.left.start].add_product(&weight, &later[next].values[one.output - layer.output]);
        }
    }
    Ray { values, vertices, next }
}

/// The rays that no others dominate, unless they are more than `most`.
fn extreme<R: Real>(rays: impl Iterator<Item = Ray<R>>, most: usize, budget: &Budget) -> Result<Option<Vec<Ray<R>>>> {
    let mut kept = Vec::new();
    for ray in rays {
        budget.check()?;
        if !is_dominated(&ray.values, &kept) {
            kept.push(ray);
        }
        if kept.len() > 2 * most {
            return Ok(None);
        }
    }
    for position in (0..kept.len()).rev() {
        budget.check()?;
        let ray = kept.swap_remove(position);
        if !is_dominated(&ray.values, &kept) {
            kept.push(ray);
        }
    }
    Ok((kept.len() <= most).then_some(kept))
}

/// Whether a positive combination of the rays lies below `values`, up to rounding. A no may be wrong, but
/// a yes is checked.
fn is_dominated<R: Real>(values: &[R], rays: &[Ray<R>]) -> bool {
    let raised = |slack: f64| {
        values.iter().map(move |value| {
            let mut raised = value.clone();
            raised.add_product(&value.magnitude(), &R::rounding().times(&R::from_f64(slack)));
            raised
        })
    };
    let row = |row: usize| rays.iter().map(move |ray| &ray.values[row]);
    let rows = raised(1.0).enumerate().map(|(position, bound)| row(position).cloned().chain([bound]).collect());
    let Some(shares) = feasible(rows.collect(), rays.len()) else { return false };
    raised(4.0).enumerate().all(|(position, bound)| dot(row(position), &shares) <= bound)
}

/// Values of at least 0 under which each row's weighted sum is at most its last entry: the dual simplex method
/// without an objective. It may miss them.
fn feasible<R: Real>(mut rows: Vec<Vec<R>>, unknowns: usize) -> Option<Vec<R>> {
    for row in &mut rows {
        let scale = row.iter().map(R::magnitude).max_by(R::order).filter(|scale| !scale.is_zero());
        scale.into_iter().for_each(|scale| row.iter_mut().for_each(|entry| *entry = entry.divided_by(&scale)));
    }
    // What each row and each column stands for. Numbers from `unknowns` on are the slacks.
    let (mut basic, mut free) = ((unknowns..unknowns + rows.len()).collect_vec(), (0..unknowns).collect_vec());
    let most_negative = |entries: &mut dyn Iterator<Item = &R>| {
        let least = entries.enumerate().min_by(|a, b| a.1.order(b.1));
        least.filter(|(_, entry)| **entry < R::zero()).map(|(position, _)| position)
    };
    for _ in 0..4 * rows.len() + 8 {
        let Some(leaving) = most_negative(&mut rows.iter().map(|row| &row[unknowns])) else {
            let mut values = vec![R::zero(); unknowns + rows.len()];
            basic.iter().zip(rows).for_each(|(&unknown, row)| values[unknown] = row[unknowns].clone());
            return Some(values);
        };
        let entering = most_negative(&mut rows[leaving][..unknowns].iter())?;
        std::mem::swap(&mut basic[leaving], &mut free[entering]);
        let mut pivot_row = std::mem::take(&mut rows[leaving]);
        let pivot = std::mem::replace(&mut pivot_row[entering], R::one());
        pivot_row.iter_mut().for_each(|entry| *entry = entry.divided_by(&pivot));
        for row in rows.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::replace(&mut row[entering], R::zero()).negated();
            row.iter_mut().zip(&pivot_row).for_each(|(entry, by)| entry.add_product(&factor, by));
        }
        rows[leaving] = pivot_row;
    }
    None
}
