//! Solving a model for an objective, and evaluating and simulating a policy in it.

pub mod explain;
pub mod follow;
pub mod goals;
pub mod learning;
pub mod norms;
pub mod rewards;
#[cfg(test)]
mod tests;
