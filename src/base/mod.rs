//! What every stage shares: sources and errors, budgets, typed indices, terms, formulas and diagrams.

pub mod budget;
pub mod diagram;
pub mod distinct;
pub mod double;
pub mod enclosure;
pub mod engine;
pub mod error;
pub mod formula;
pub mod graph;
pub mod id;
pub mod odd_cycle;
pub mod output;
pub mod pool;
#[cfg(test)]
pub mod property;
pub mod source;
pub mod term;
pub mod tuning;
