//! The clauses of a program: loading them, storing them, and finding those that match a call.

pub mod control;
pub mod database;
mod directives;
mod index;
pub mod load;
