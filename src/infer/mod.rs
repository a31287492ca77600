//! Bounds on queries, from whichever engine suits.

mod engine;

pub use self::engine::tabulate;
