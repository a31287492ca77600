//! Programs and processes in the formats of other tools.

pub mod dot;
pub mod drn;
pub mod explicit;
pub mod ground;
mod intervals;
pub mod prism;
pub mod scope;
mod words;
