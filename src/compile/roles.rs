//! What each interval choice can do to a query. Most need no search.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::labels::Labels;
use super::logic::dependency::{Dependencies, Influence};
use super::logic::{Logic, Source};
use super::network::{EVIDENCE, Factor, Network};
use crate::ground::program::{ChoiceId, Literal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A probabilistic fact whose upper end gives the upper bound.
    Raises,
    /// One whose upper end gives the lower bound.
    Lowers,
    /// It scales the query's masses all alike, so any value will do that keeps the evidence possible.
    Aside,
    Searched,
}

/// A choice without a role has no effect.
pub type Roles = FxHashMap<ChoiceId, Role>;

/// The roles for each query, or one entry for all of them if nothing is searched.
pub fn roles(logic: &Logic, dependencies: &Dependencies, labels: &Labels) -> Vec<Roles> {
    let intervals = logic.roots.iter().filter_map(|root| match root.source {
        Source::Choice(choice) if labels.is_interval(choice) => Some((choice, root)),
        _ => None,
    });
    let intervals = intervals.collect_vec();
    if intervals.is_empty() {
        return vec![Roles::default()];
    }
    let on = |queries: &[Literal]| -> Roles {
        let atoms = dependencies.influence(logic, queries);
        let of_choice = intervals.iter().filter_map(|&(choice, root)| {
            let own = root.atoms.iter().map(|&(atom, _)| atoms[atom]).find(|&own| own != Influence::default())?;
            let monotone = !own.is_mixed() && labels.of(choice).exact[0].len() == 2;
            Some((
                choice,
                if !monotone {
                    Role::Searched
                } else if own.raises {
                    Role::Raises
                } else {
                    Role::Lowers
                },
            ))
        });
        of_choice.collect()
    };
    let joint = on(&logic.outputs);
    if joint.values().contains(&Role::Searched) { logic.outputs.chunks(1).map(on).collect() } else { vec![joint] }
}

/// Takes out of the search the choices that the evidence cuts off from a query.
pub fn set_aside(roles: &mut [Roles], network: &Network) {
    let (mut of_choice, mut of_query, mut of_evidence) = (FxHashMap::default(), FxHashMap::default(), None);
    for (factor, part) in network.factors.iter().zip(network.parts()) {
        match factor {
            Factor::Table(table) => of_choice.extend(table.draws.iter().flatten().map(|draw| (draw.choice, part))),
            Factor::Probe { query, .. } => of_query.extend([(*query as usize, part)]),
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
                *role = Role::Aside;
            }
        }
    }
}
