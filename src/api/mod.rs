//! The public interface, which the command line and Python both use.
//!
//! Each command is a method of [`Program`] in a file of its own, with an options type and a result type.
//! Options parse from flags and deserialize from keywords; results print as text and serialize to `--json`.

mod automaton;
mod belief;
mod check;
mod evaluate;
mod export;
mod grounding;
mod holds;
mod learn;
mod model;
mod objective;
mod observed;
mod policy;
mod portable;
mod predict;
mod process;
mod program;
mod query;
mod reach;
mod settings;
mod simulate;
mod solve;
mod text;
mod transitions;
mod values;

pub use automaton::*;
pub use belief::*;
pub use check::*;
pub use evaluate::*;
pub use export::*;
pub use holds::*;
pub use learn::*;
pub use model::Model;
pub use predict::*;
pub use program::{Program, Syntax};
pub use query::*;
pub use reach::*;
pub use settings::Settings;
pub use simulate::*;
pub use solve::*;
pub use text::Precision;
pub use transitions::*;

/// The result of a command. It displays as the command's text, and serializes to its JSON.
pub trait Outcome: std::fmt::Display + serde::Serialize {
    /// The limit at which the run stopped, if the result holds only the bounds reached by then.
    fn shortfall(&self) -> Option<&crate::Error> {
        None
    }
}

/// The defaults of an options type, which its flags declare.
fn defaults<O: clap::Args + clap::FromArgMatches>() -> O {
    let flags = O::augment_args(clap::Command::new("credal")).mut_args(|flag| flag.required(false));
    O::from_arg_matches(&flags.get_matches_from(["credal"])).expect("every option has a default")
}
