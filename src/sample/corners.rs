//! The values of the intervals at which sampling must look for the extremes of a question.
//!
//! The extremes lie at *corners*, which pick a vertex for each choice. Where a query only gains from a fact,
//! or only loses, its bounds need just one end of that interval each.

use indexmap::IndexSet;
use itertools::Itertools;

use crate::base::error::{Error, Result};
use crate::compile::{Parameters, Role, Roles};
use crate::ground::program::{ChoiceId, GroundProgram};

/// The most corners that are sampled.
const MOST: usize = 64;

/// The choices that are not at their first vertex, in ascending order, each with its vertex.
pub type Corner = Vec<(ChoiceId, usize)>;

/// Corners that include each query's extremes.
pub fn corners(program: &GroundProgram, parameters: &Parameters, roles: &[Roles]) -> Result<IndexSet<Corner>> {
    let mut corners = IndexSet::new();
    for (roles, raised) in roles.iter().cartesian_product([Role::Lowers, Role::Raises]) {
        if let Some(&choice) = roles.keys().filter(|&&choice| parameters.of(choice).unlisted.is_some()).min() {
            return Err(too_many().at(program.choices[choice].origin));
        }
        let choices = roles.iter().sorted_by_key(|(choice, _)| **choice);
        let vertices = choices.map(|(&choice, &role)| {
            let end = usize::from(role == raised);
            let vertices = if role == Role::Searched { 0..parameters.of(choice).exact.len() } else { end..end + 1 };
            vertices.map(move |vertex| (choice, vertex))
        });
        for mut corner in vertices.multi_cartesian_product().take(MOST + 1) {
            corner.retain(|&(_, vertex)| vertex > 0);
            corners.insert(corner);
        }
        if let Some(&(choice, _)) = corners.get_index(MOST).and_then(|_| corners.iter().flatten().next()) {
            return Err(too_many().at(program.choices[choice].origin));
        }
    }
    Ok(corners)
}

fn too_many() -> Error {
    Error::limit(format!("the intervals have too many combinations of ends for --samples, which tries up to {MOST}"))
        .note("one end is enough only for a label that pushes the query one way, and no evidence or constraint")
        .help("leave out --samples, or give some of the labels precise values")
}
