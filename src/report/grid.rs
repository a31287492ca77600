//! A heat map of the values, with arrows, for states that have two whole-number coordinates.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::coordinates::Family;
use super::policy::{Branch, NamedPolicy};
use crate::base::error::Result;
use crate::plan::mask::NO_ACTION;

/// The most tiles along a side. A tile of a larger grid shows the mean of a square of cells.
const TILES: usize = 100;
/// The most arrows along a side.
const ARROWS: usize = 25;
const MOST_LAYERS: usize = 8;
/// What rounding may leave of opposite moves, as a share of their mass.
const CANCELLED: f64 = 1e-9;

#[derive(Serialize)]
pub struct Grid {
    /// What the coordinates are called, across and up.
    names: [String; 2],
    /// Along each side, the first and last coordinate of each tile.
    ticks: [Vec<[i64; 2]>; 2],
    layers: Vec<Layer>,
    hidden_layers: usize,
    /// The tiles from one arrow to the next.
    spacing: usize,
}

/// The states in which the other fluents have the same values.
#[derive(Serialize)]
struct Layer {
    name: String,
    /// The mean value of each tile, row by row. Single precision is enough for a colour.
    values: Vec<Option<f32>>,
    marks: Vec<Mark>,
    starts: Vec<[usize; 2]>,
}

/// What the policy does in one state.
#[derive(Serialize)]
struct Mark {
    tile: [usize; 2],
    state: String,
    action: String,
    value: f64,
    value_text: String,
    ends: bool,
    /// The mean move.
    heading: Option<[f64; 2]>,
}

/// Two coordinates, each a number in the atoms of a family.
#[derive(Clone, Copy)]
struct Plane<'a>([(&'a Family, usize); 2]);

impl<'a> Plane<'a> {
    fn find(families: &'a [Family]) -> Option<Plane<'a>> {
        let coordinates = |family: &'a Family| family.varying.iter().map(move |&position| (family, position));
        let (a, b) = match families.iter().find(|family| family.varying.len() > 1) {
            Some(family) => coordinates(family).next_tuple()?,
            None => families.iter().flat_map(coordinates).next_tuple()?,
        };
        // Only the first two numbers of an atom are drawn, so a third would put several states in one cell.
        (a.0.varying.len() <= 2).then_some(Plane([a, b]))
    }

    fn locate(self, state: &[u32]) -> Option<[i64; 2]> {
        let [x, y] = self.0.map(|(family, position)| family.number(state, position));
        Some([x?, y?])
    }

    fn rest(self, state: &[u32]) -> Vec<(usize, u32)> {
        state.iter().copied().enumerate().filter(|&(axis, _)| !self.0.iter().any(|one| one.0.covers(axis))).collect()
    }
}

/// A state and its coordinates.
type Cell = (usize, [i64; 2]);

struct Tiling<'a, 'p> {
    policy: &'a NamedPolicy<'p>,
    plane: Plane<'a>,
    ticks: [Vec<[i64; 2]>; 2],
    spacing: usize,
}

impl Grid {
    pub fn new(policy: &NamedPolicy, families: &[Family]) -> Result<Option<Grid>> {
        let Some(plane) = Plane::find(families) else { return Ok(None) };
        let mut layers: IndexMap<Vec<(usize, u32)>, Vec<Cell>> = IndexMap::new();
        for number in 0..policy.len() {
            let state = policy.state(number);
            if let Some(place) = plane.locate(&state) {
                layers.entry(plane.rest(&state)).or_default().push((number, place));
            }
        }
        let sides = [0, 1].map(|side| {
            let mut coordinates = layers.values().flatten().map(|cell| cell.1[side]).collect_vec();
            coordinates.sort_unstable();
            coordinates.dedup();
            coordinates
        });
        if sides.iter().any(|side| side.len() < 2) {
            return Ok(None);
        }
        let ticks = sides.map(|side| {
            side.chunks(side.len().div_ceil(TILES)).map(|tile| [tile[0], tile[tile.len() - 1]]).collect_vec()
        });
        let spacing = ticks[0].len().max(ticks[1].len()).div_ceil(ARROWS);
        let tiling = Tiling { policy, plane, ticks, spacing };

        let first = policy.table.starts.first().map(|&start| plane.rest(&policy.state(start)));
        let hidden_layers = layers.len().saturating_sub(MOST_LAYERS);
        let shown =
            layers.iter().sorted_by_key(|&(rest, cells)| (Some(rest) != first.as_ref(), Reverse(cells.len()), rest));
        let layers = shown.take(MOST_LAYERS).map(|(rest, cells)| tiling.layer(rest, cells)).collect::<Result<_>>()?;
        let names = plane.0.map(|(family, position)| family.pattern(position));
        Ok(Some(Grid { names, ticks: tiling.ticks, layers, hidden_layers, spacing }))
    }
}

impl Tiling<'_, '_> {
    fn tile(&self, place: [i64; 2]) -> [usize; 2] {
        [0, 1].map(|side| self.ticks[side].partition_point(|tile| tile[1] < place[side]))
    }

    fn layer(&self, rest: &[(usize, u32)], cells: &[Cell]) -> Result<Layer> {
        let (policy, width) = (self.policy, self.ticks[0].len());
        let mut sums = vec![(0.0, 0.0); width * self.ticks[1].len()];
        // Of each square of tiles, the state nearest to the middle gets the arrow.
        let mut marked: BTreeMap<[usize; 2], (usize, [i64; 2], usize)> = BTreeMap::new();
        for &(state, place) in cells {
            let tile = self.tile(place);
            let sum = &mut sums[tile[1] * width + tile[0]];
            *sum = (sum.0 + policy.value(state), sum.1 + 1.0);
            let candidate = (tile.iter().map(|at| (at % self.spacing).abs_diff(self.spacing / 2)).sum(), place, state);
            let nearest = marked.entry(tile.map(|at| at / self.spacing)).or_insert(candidate);
            *nearest = candidate.min(*nearest);
        }
        // A step with too many outcomes to draw is slow to list, so after the first such there are no more arrows.
        let mut has_arrows = true;
        let marks = marked.into_values().map(|(_, place, state)| self.mark((state, place), &mut has_arrows));
        let starts =
            policy.table.starts.iter().map(|&start| policy.state(start)).filter(|start| self.plane.rest(start) == rest);
        Ok(Layer {
            name: policy.name(rest.iter().copied()),
            values: sums.into_iter().map(|(sum, count)| (count > 0.0).then(|| (sum / count) as f32)).collect(),
            marks: marks.collect::<Result<_>>()?,
            starts: starts.filter_map(|start| Some(self.tile(self.plane.locate(&start)?))).unique().collect(),
        })
    }

    fn mark(&self, (state, place): Cell, has_arrows: &mut bool) -> Result<Mark> {
        let (policy, action) = (self.policy, self.policy.action(state));
        let mut heading = None;
        if action != NO_ACTION && *has_arrows {
            let branches = policy.successors(state, action)?;
            *has_arrows = branches.is_some();
            heading = branches.and_then(|branches| self.mean_move(place, &branches));
        }
        Ok(Mark {
            tile: self.tile(place),
            state: policy.state_name(state),
            action: policy.action_name(action),
            value: policy.value(state),
            value_text: policy.value_text(state),
            ends: action == NO_ACTION,
            heading,
        })
    }

    /// The mean of the moves from a place, or nothing if every next state lies off the grid.
    ///
    /// A move that goes north, east or west with equal chance has the mean (0, 1/3). A longer move counts as one cell,
    /// or a rare fall back to the start would outweigh the usual step. An interval counts as its midpoint, and the
    /// members of a set share its mass.
    fn mean_move(&self, place: [i64; 2], branches: &[Branch]) -> Option<[f64; 2]> {
        let (mut sum, mut total, mut moving) = ([0.0; 2], 0.0, 0.0);
        for Branch { mass: [low, high], states } in branches {
            let mass = (low + high) / 2.0 / states.len() as f64;
            for next in states.iter().filter_map(|&next| self.plane.locate(&self.policy.state(next))) {
                let change = [0, 1].map(|side| next[side].saturating_sub(place[side]) as f64);
                let length = change[0].abs().max(change[1].abs());
                total += mass;
                if length > 0.0 {
                    moving += mass;
                    sum = [0, 1].map(|side| sum[side] + mass * change[side] / length);
                }
            }
        }
        (total > 0.0).then(|| sum.map(|sum| if sum.abs() > CANCELLED * moving { sum / total } else { 0.0 }))
    }
}
