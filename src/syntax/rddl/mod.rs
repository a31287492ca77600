//! The reader of RDDL (Sanner, 2010), as the planning competitions and pyRDDLGym write it: from text to a syntax tree.

mod blocks;
mod expression;
mod lexer;
mod parser;
mod tree;

use self::parser::Parser;
pub use self::tree::*;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Sources, Span};

/// The blocks of some files.
pub fn parse<'a>(sources: &'a Sources, files: &[SourceId]) -> Result<Blocks<'a>> {
    let mut blocks = Blocks::default();
    for &file in files {
        Parser::new(&sources[file].text, file)?.blocks(&mut blocks)?;
    }
    Ok(blocks)
}

/// The error for a distribution or an operation of RDDL that has no finite reading, if `name` is one.
pub fn refusal(name: &str, span: Span) -> Option<Error> {
    let reason = match name {
        "Normal"
        | "Uniform"
        | "Exponential"
        | "Weibull"
        | "Gamma"
        | "Beta"
        | "Pareto"
        | "Student"
        | "Gumbel"
        | "Laplace"
        | "Cauchy"
        | "Gompertz"
        | "ChiSquare"
        | "Kumaraswamy"
        | "Dirichlet"
        | "MultivariateNormal"
        | "MultivariateStudent" => "is a continuous distribution",
        "Poisson" | "Geometric" | "NegativeBinomial" => "has infinitely many values",
        "Multinomial" => "draws a vector",
        "det" | "inverse" | "pinverse" | "cholesky" => "is an operation on real matrices",
        _ => return None,
    };
    let note = "the distributions that can be read are Bernoulli, Discrete, UnnormDiscrete, Binomial, KronDelta and DiracDelta";
    Some(Error::new(format!("`{name}` {reason}, which is not supported")).at(span).note(note))
}
