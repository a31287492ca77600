//! From a ground program to the tables of its step.

mod chain;
mod cluster;
mod excerpt;
mod inputs;
mod intervals;
mod network;

pub use self::excerpt::{Dependencies, Excerpt, Wanted, needed_rules};
pub use self::intervals::{Leaves, Polytopes, atoms_by_outcome, domain};
use self::network::Builder;
pub use self::network::Network;
use crate::base::budget::Budget;
use crate::base::engine::Engine;
use crate::base::error::Result;

/// The network of an excerpt, or nothing if its tables would be too large.
pub fn network(excerpt: &Excerpt, engine: Engine, budget: &Budget) -> Result<Option<Network>> {
    if engine == Engine::Enumerate {
        return Builder::new(excerpt, engine, budget).plain();
    }
    let dependencies = Dependencies::new(&excerpt.program);
    let first_link = excerpt.program.names.len();
    let attempt = |whole_guesses| {
        let clustering = cluster::cluster(excerpt, &dependencies, first_link, whole_guesses);
        let Some(chained) = chain::chained(excerpt, &dependencies, &clustering) else {
            return Builder::new(excerpt, engine, budget).clustered(&clustering.clusters);
        };
        let clustering = cluster::cluster(&chained, &Dependencies::new(&chained.program), first_link, whole_guesses);
        Builder::new(&chained, engine, budget).clustered(&clustering.clusters)
    };
    match attempt(false)? {
        None if excerpt.program.rules.iter().any(|rule| dependencies.guesses(rule)) => attempt(true),
        network => Ok(network),
    }
}
