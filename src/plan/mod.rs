//! Optimal policies and their values, with guaranteed bounds.

pub mod backup;
pub mod factored;
