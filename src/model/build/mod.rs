//! From a ground program to the tables of its step.

mod builder;
mod chain;
mod cluster;
mod inputs;
mod intervals;
mod network;
mod outputs;
mod rewards;
mod slice;

use self::builder::NetworkBuilder;
pub use self::intervals::{AmbiguitySets, Leaves, atoms_by_outcome, domain};
pub use self::network::CausalNetwork;
pub use self::slice::{Dependencies, ProgramSlice, SliceOutputs, needed_rules};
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

/// The network of a slice, or nothing if its tables would be too large.
pub fn network(
    slice: &ProgramSlice,
    engine: Engine,
    limits: TableLimits,
    budget: &Budget,
) -> Result<Option<CausalNetwork>> {
    if engine == Engine::Enumerate {
        return NetworkBuilder::new(slice, engine, limits.contexts, budget).plain();
    }
    let dependencies = Dependencies::new(&slice.program);
    let first_link = slice.program.names.len();
    let attempt = |guess_bits| {
        let clustering = cluster::cluster(slice, &dependencies, first_link, guess_bits);
        let Some(chained) = chain::chained(slice, &dependencies, &clustering) else {
            return NetworkBuilder::new(slice, engine, limits.contexts, budget).clustered(&clustering.clusters);
        };
        let clustering = cluster::cluster(&chained, &Dependencies::new(&chained.program), first_link, guess_bits);
        NetworkBuilder::new(&chained, engine, limits.contexts, budget).clustered(&clustering.clusters)
    };
    match attempt(limits.guess_bits)? {
        None if slice.program.rules.iter().any(|rule| dependencies.guesses(rule)) => attempt(f64::INFINITY),
        network => Ok(network),
    }
}
