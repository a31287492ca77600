//! From text to syntax trees.

pub mod formula;
pub mod prolog;
