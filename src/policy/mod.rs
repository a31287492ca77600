//! Policies outside the solver: by name, in files, as rules, and in simulation.

pub mod file;
pub mod follow;
pub mod given;
pub mod guide;
pub mod names;
pub mod run;
pub mod sample;
pub mod sheet;
pub mod table;
