//! From a ground program to the tables of its step.
//!
//! The rules that the step needs are sliced out, and their atoms are cut into clusters along the dependencies. Each
//! cluster becomes one node, whose table an inference engine fills in. With `0.1::burns :- lit(0).`,
//! `lit(1) :- lit(0), not burns.` and `broken(1) :- burns.`, the choice is read only through `burns`, and is summed out
//! in that atom's node. The next values become functions of `burns` and `lit(0)`.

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
pub use self::slice::{ProgramSlice, SliceOutputs, dependants, dependencies, guesses, idle_actions, needed_rules};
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
    let dependencies = dependencies(&slice.program);
    let first_link = slice.program.names.len();
    let attempt = |guess_bits| {
        let clustering = cluster::cluster(slice, &dependencies, first_link, guess_bits);
        let Some(chained) = chain::chained(slice, &dependencies, &clustering) else {
            return NetworkBuilder::new(slice, engine, limits.contexts, budget).clustered(&clustering.clusters);
        };
        let clustering = cluster::cluster(&chained, &self::dependencies(&chained.program), first_link, guess_bits);
        NetworkBuilder::new(&chained, engine, limits.contexts, budget).clustered(&clustering.clusters)
    };
    match attempt(limits.guess_bits)? {
        None if slice.program.rules.iter().any(|rule| guesses(rule, &dependencies)) => attempt(f64::INFINITY),
        network => Ok(network),
    }
}
