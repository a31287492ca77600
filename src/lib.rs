//! Probabilistic logic programs under the credal semantics: lower and upper probabilities of queries,
//! and policies that are best against the worst case.

#![deny(unsafe_code)]

mod analysis;
mod api;
mod base;
mod clingo;
mod compile;
mod enumerate;
mod export;
mod ground;
mod infer;
mod inspect;
mod learn;
mod model;
mod norms;
mod plan;
mod policy;
mod pomdp;
mod report;
mod sample;
mod solve;
mod syntax;
mod temporal;
#[cfg(test)]
mod testing;

pub use api::*;
pub use base::budget::Watcher;
pub use base::engine::{Engine, OnInconsistent};
pub use base::error::{Error, ErrorKind, Result, Witness};
pub use base::output::write_file;
pub use clingo::Allocator;
