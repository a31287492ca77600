//! What each interval choice can do to a query. Most need no search.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::network::{EVIDENCE, Factor, Network};
use super::parameters::Parameters;
use crate::analysis::{Polarity, Subprogram};
use crate::ground::program::{ChoiceId, Literal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A probabilistic fact whose upper end gives the upper bound.
    Raises,
    /// One whose upper end gives the lower bound.
    Lowers,
    /// It scales the query's masses all alike, so any value will do that keeps the evidence possible.
    Irrelevant,
    Searched,
}

/// A choice without a role has no effect.
pub type Roles = FxHashMap<ChoiceId, Role>;

/// The roles for each query, or one entry for all of them if nothing is searched.
pub fn roles(subprogram: &Subprogram, parameters: &Parameters) -> Vec<Roles> {
    let intervals = subprogram.choices().filter(|&(choice, _)| parameters.is_interval(choice)).collect_vec();
    if intervals.is_empty() {
        return vec![Roles::default()];
    }
    let on = |queries: &[Literal]| -> Roles {
        let polarities = subprogram.polarities(queries);
        let roles = intervals.iter().filter_map(|&(choice, root)| {
            let own = root.atoms.iter().map(|&(atom, _)| polarities[atom]).find(|&own| own != Polarity::default())?;
            let role = match own.raises {
                _ if own.is_mixed() || parameters.of(choice).outcomes() > 2 => Role::Searched,
                true => Role::Raises,
                false => Role::Lowers,
            };
            Some((choice, role))
        });
        roles.collect()
    };
    let joint = on(&subprogram.outputs);
    if joint.values().contains(&Role::Searched) { subprogram.outputs.chunks(1).map(on).collect() } else { vec![joint] }
}

/// Takes out of the search the choices that the evidence separates from a query.
pub fn mark_irrelevant(roles: &mut [Roles], network: &Network) {
    let (mut of_choice, mut of_query, mut of_evidence) = (FxHashMap::default(), FxHashMap::default(), None);
    for (factor, part) in network.factors.iter().zip(network.parts()) {
        match factor {
            Factor::Table(table) => of_choice.extend(table.draws.iter().flatten().map(|draw| (draw.choice, part))),
            Factor::QueryIndicator { query, .. } => of_query.extend([(*query as usize, part)]),
            // Evidence that guesses decide weighs differently in "all stable models" and in "some".
            Factor::Gate { output, .. } | Factor::Dense { output, .. } if output.var == EVIDENCE => {
                of_evidence = Some(part)
            }
            _ => {}
        }
    }
    for (query, roles) in roles.iter_mut().enumerate() {
        for (choice, role) in roles.iter_mut().filter(|(_, role)| **role == Role::Searched) {
            if of_choice.get(choice).is_none_or(|&part| part != of_query[&query] && Some(part) != of_evidence) {
                *role = Role::Irrelevant;
            }
        }
    }
}
