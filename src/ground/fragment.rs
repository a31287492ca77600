//! A part of a ground program, and the conditional distribution that it defines.
//! Each engine turns the first into the second.

use super::program::{AtomId, GroundProgram, RuleId};
use crate::base::graph::Csr;

/// Some rules, read as a program of their own. An atom that an input mentions takes its value from
/// that input. Every other choice that the rules or the outputs read is precise, and is summed out.
/// Any other atom that heads none of the rules is false.
#[derive(Clone, Copy)]
pub struct Fragment<'a> {
    pub program: &'a GroundProgram,
    pub rules: &'a [RuleId],
    /// Finite variables. Each lists, for each of its values, the atoms that then hold.
    pub inputs: &'a [&'a Csr<AtomId>],
    pub outputs: &'a [AtomId],
}

/// For each *context*, which is one value of every input, a distribution over sets of valuations.
#[derive(Clone, Debug, Default)]
pub struct Tabulation {
    /// Distinct valuations of the outputs, each as its true atoms in ascending order.
    pub valuations: Csr<AtomId>,
    /// Distinct sets of valuations, in ascending order: what the stable models of one total choice give.
    /// The empty set stands for no stable model.
    pub sets: Csr<u32>,
    /// For each context, with the last input varying fastest: distinct sets and their masses, which sum to 1.
    /// A set is listed exactly when some total choice of positive probability gives it.
    /// Each mass is computed exactly or in double-double, and rounded once. One that underflows stays positive.
    pub rows: Csr<(u32, f64)>,
}
