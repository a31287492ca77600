//! The Hanoi Omega-Automata format, versions 1 and 1.1.

mod read;
mod tokens;
mod write;

pub use read::read;
pub use write::write;
