//! Policies outside the solver: by name, in files, as rules, and in simulation.

pub mod file;
pub mod names;
pub mod sample;
pub mod table;
