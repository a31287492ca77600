//! From text to the ground program, which every later stage reads.

pub mod asp;
pub mod credal_set;
pub mod declare;
pub mod fragment;
mod joint_actions;
mod network;
pub mod process;
pub mod program;
pub mod prolog;
pub mod question;
pub mod rddl;
pub mod request;
pub mod widen;
