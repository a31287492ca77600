//! From a ground program to the tables of its step.

mod builder;
mod chain;
mod cluster;
mod excerpt;
mod inputs;
mod intervals;
mod network;
mod outputs;

use self::builder::Builder;
pub use self::excerpt::{Dependencies, Excerpt, Wanted, needed_rules};
pub use self::intervals::{Leaves, Polytopes, atoms_by_outcome, domain};
pub use self::network::Network;
use crate::base::budget::Budget;
use crate::base::engine::Engine;
use crate::base::error::Result;

/// How tables are built. Tests ask for the ways that only large programs would otherwise take.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Usual,
    #[cfg(test)]
    ApartFromGuesses,
    #[cfg(test)]
    NoTables,
}

/// The network of an excerpt, or nothing if its tables would be too large.
pub fn network(excerpt: &Excerpt, engine: Engine, effort: Effort, budget: &Budget) -> Result<Option<Network>> {
    // The most bits in the contexts of a node that holds a guess together with all that reads it.
    let guess_bits = match effort {
        Effort::Usual => cluster::SMALL_BITS,
        #[cfg(test)]
        Effort::ApartFromGuesses => -1.0,
        #[cfg(test)]
        Effort::NoTables => return Ok(None),
    };
    if engine == Engine::Enumerate {
        return Builder::new(excerpt, engine, budget).plain();
    }
    let dependencies = Dependencies::new(&excerpt.program);
    let first_link = excerpt.program.names.len();
    let attempt = |guess_bits| {
        let clustering = cluster::cluster(excerpt, &dependencies, first_link, guess_bits);
        let Some(chained) = chain::chained(excerpt, &dependencies, &clustering) else {
            return Builder::new(excerpt, engine, budget).clustered(&clustering.clusters);
        };
        let clustering = cluster::cluster(&chained, &Dependencies::new(&chained.program), first_link, guess_bits);
        Builder::new(&chained, engine, budget).clustered(&clustering.clusters)
    };
    match attempt(guess_bits)? {
        None if excerpt.program.rules.iter().any(|rule| dependencies.guesses(rule)) => attempt(f64::INFINITY),
        network => Ok(network),
    }
}
