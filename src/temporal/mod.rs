//! Goals about whole runs: their automata, and the policies that make them most likely.

pub mod automata;
pub mod game;
pub mod goal;
