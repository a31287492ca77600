//! Questions about what a process can do, which need no objective and no policy.

pub mod deontic;
pub mod predict;
pub mod reach;
pub mod transitions;
