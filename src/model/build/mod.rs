//! From a ground program to the tables of its step.

mod builder;
mod chain;
mod cluster;
mod excerpt;
mod inputs;
mod intervals;
mod network;
mod outputs;
mod rewards;

use self::builder::Builder;
pub use self::excerpt::{Dependencies, Excerpt, Wanted, needed_rules};
pub use self::intervals::{AmbiguitySets, Leaves, atoms_by_outcome, domain};
pub use self::network::Network;
use crate::base::budget::Budget;
use crate::base::engine::Engine;
use crate::base::error::Result;

/// Where the building of tables changes its ways.
#[derive(Clone, Copy)]
pub struct TableLimits {
    /// The most bits in the contexts of a node that holds a guess together with all that reads it.
    pub guess_bits: f64,
    /// The most contexts in all the tables of a step together.
    pub contexts: f64,
}

impl TableLimits {
    pub const USUAL: TableLimits = TableLimits { guess_bits: cluster::SMALL_BITS, contexts: (1 << 22) as f64 };
    #[cfg(test)]
    pub const NO_TABLES: TableLimits = TableLimits { contexts: 0.0, ..TableLimits::USUAL };
}

/// The network of an excerpt, or nothing if its tables would be too large.
pub fn network(excerpt: &Excerpt, engine: Engine, limits: TableLimits, budget: &Budget) -> Result<Option<Network>> {
    if engine == Engine::Enumerate {
        return Builder::new(excerpt, engine, limits.contexts, budget).plain();
    }
    let dependencies = Dependencies::new(&excerpt.program);
    let first_link = excerpt.program.names.len();
    let attempt = |guess_bits| {
        let clustering = cluster::cluster(excerpt, &dependencies, first_link, guess_bits);
        let Some(chained) = chain::chained(excerpt, &dependencies, &clustering) else {
            return Builder::new(excerpt, engine, limits.contexts, budget).clustered(&clustering.clusters);
        };
        let clustering = cluster::cluster(&chained, &Dependencies::new(&chained.program), first_link, guess_bits);
        Builder::new(&chained, engine, limits.contexts, budget).clustered(&clustering.clusters)
    };
    match attempt(limits.guess_bits)? {
        None if excerpt.program.rules.iter().any(|rule| dependencies.guesses(rule)) => attempt(f64::INFINITY),
        network => Ok(network),
    }
}
