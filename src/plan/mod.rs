//! SCAFFOLD
pub mod factored;
