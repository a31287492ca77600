//! The Hanoi Omega-Automata format, version 1.

mod read;
mod tokens;
mod write;

pub use read::{Given, read};
pub use write::write;
