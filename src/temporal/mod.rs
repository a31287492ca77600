//! Goals about whole runs: their automata, and the policies that make them most likely.
//!
//! A [`Goal`] becomes a [`Monitor`], a deterministic parity automaton that reads the steps of a process. Their
//! [`product`] is a stochastic parity [`game`], and a strategy in it is a [`Controller`], whose memory is the
//! automaton's state. Where only one player chooses, the game reduces to [`equations`] of reachability.

pub mod automata;
mod controller;
pub mod distributions;
mod equations;
pub mod file;
mod game;
mod goal;
pub mod monitor;
mod product;
mod solve;
#[cfg(test)]
mod tests;

pub use self::controller::{Controller, Guesses};
pub use self::goal::Goal;
pub use self::monitor::Monitor;
pub use self::solve::{Coverage, Entry, Process, Solution, ensured, probability, reach, solve};
