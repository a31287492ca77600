//! From text to the ground program, which every later stage reads.

pub mod asp;
pub mod declare;
pub mod distribution;
pub mod fragment;
pub mod process;
pub mod program;
pub mod prolog;
pub mod question;
pub mod request;
