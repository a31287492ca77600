//! Goals about whole runs: their automata, and the policies that make them most likely.
//!
//! A goal becomes a deterministic parity automaton, which [`watch`]es the steps of the process. Their [`product`]
//! is a stochastic parity [`game`], and a strategy in it is a [`controller`] whose memory is the automaton's state.

pub mod automata;
pub mod controller;
pub mod game;
pub mod goal;
pub mod lottery;
pub mod numbering;
pub mod product;
pub mod watch;
