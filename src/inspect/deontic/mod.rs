//! Model checking for Meyer's dynamic deontic logic.
//!
//! A [`formula`] is read before grounding and resolved to atoms after it. The [`logic`] then decides it on the
//! [`world`], which explores only the states that the formula looks at.

pub mod formula;
pub mod logic;
pub mod world;
