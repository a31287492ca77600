//! From text to syntax trees.

pub mod clingo;
pub mod formula;
pub mod network;
pub mod prolog;
pub mod rddl;
