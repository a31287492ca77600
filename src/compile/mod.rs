//! Knowledge compilation: from a ground program to an arithmetic circuit, which sums over the choices outside a
//! quantifier over the stable models. Its size follows the program's structure, and not its number of total choices.
//!
//! ```text
//! let circuit = compile(&program, &questions, &parameters, options, budget);
//! let mut evaluation = circuit.evaluate(&parameters, QueryBounds { exact }, budget);
//! evaluation.refine(budget);
//! ```
//!
//! | Module | Its job |
//! |---|---|
//! | `partition` | decides which queries are compiled together |
//! | `portfolio` | runs the two methods side by side: `eliminate`, on the factors of a `network`, and `bottom_up` |
//! | `arithmetic` | the circuit that they make, and the numbers that it is evaluated in |
//! | `masses` | reads the four masses of a query off that circuit |
//! | `bounds`, `consistency` | the tasks. Both use `search` over interval values |

mod arithmetic;
mod bottom_up;
mod bounds;
mod compiler;
mod consistency;
mod digits;
mod eliminate;
mod layout;
mod masses;
mod network;
mod parameters;
mod partition;
mod portfolio;
mod roles;
mod search;
mod tabulate;
#[cfg(test)]
mod tests;
mod weight_body;

use rayon::prelude::*;

pub use self::bounds::{Evaluation, QueryBounds};
use self::consistency::ConsistencyCircuit;
pub use self::consistency::FindInconsistency;
pub use self::parameters::Parameters;
use self::partition::{Part, partition};
pub use self::roles::{Role, Roles, roles};
pub use self::tabulate::tabulate;
use crate::analysis::{Subprogram, may_be_inconsistent};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::tuning::Tuning;
use crate::ground::program::GroundProgram;
use crate::ground::question::Question;

#[derive(Clone, Copy)]
pub struct Options {
    /// Whether the circuit will be evaluated under other parameters than those that it is compiled with. They may
    /// differ in anything, but a choice that was precise must stay so.
    pub is_reusable: bool,
    /// The work at which the compilation of one part gives up.
    pub work: u64,
    pub tuning: &'static Tuning,
}

/// Some questions about a program, and the question of its consistency, compiled. A limit may have left parts out.
pub struct Circuit {
    /// For each question, its queries in consecutive parts.
    questions: Vec<Vec<Part>>,
    /// `None` if the program is known to be consistent.
    consistency: Result<Option<ConsistencyCircuit>>,
    tuning: &'static Tuning,
}

/// Something to compute on a circuit.
pub trait Task<'a> {
    type Output;

    fn run(self, circuit: &'a Circuit, parameters: &'a Parameters, budget: &Budget) -> Self::Output;
}

pub fn compile(
    program: &GroundProgram,
    questions: &[Question],
    parameters: &Parameters,
    options: Options,
    budget: &Budget,
) -> Circuit {
    let subprogram = |question: &Question| {
        let mut subprogram = Subprogram::of_question(program, question, options.tuning);
        if !options.is_reusable {
            subprogram.retain_outcomes(|choice, outcome| parameters.of(choice).is_possible(outcome));
        }
        subprogram
    };
    let compile_question = |question: &Question| {
        let mut subprogram = subprogram(question);
        parameters.switches().for_each(|(atom, switch)| subprogram.add_switch(atom, switch));
        partition(subprogram, parameters, options.work, budget)
    };
    let compile_questions = || questions.par_iter().map(compile_question).collect::<Vec<_>>();
    let compile_consistency = || match may_be_inconsistent(program) {
        true => ConsistencyCircuit::new(
            subprogram(&Question { queries: Vec::new(), evidence: Formula::TRUE }),
            options.work,
            budget,
        ),
        false => Ok(None),
    };
    // The circuit of a question without evidence covers every total choice, so it can prove consistency too.
    let without_evidence = questions.iter().position(|question| question.evidence == Formula::TRUE);
    let (consistency, questions) = match without_evidence.filter(|_| !options.is_reusable) {
        None => rayon::join(compile_consistency, compile_questions),
        Some(position) => {
            let questions = compile_questions();
            let is_proved = partition::proves_consistency(&questions[position], parameters, budget);
            (if is_proved { Ok(None) } else { compile_consistency() }, questions)
        }
    };
    Circuit { questions, consistency, tuning: options.tuning }
}

impl Circuit {
    pub fn evaluate<'a, T: Task<'a>>(&'a self, parameters: &'a Parameters, task: T, budget: &Budget) -> T::Output {
        task.run(self, parameters, budget)
    }

    /// The limit that left some queries of a question out, if one did.
    pub fn limit_of(&self, question: usize) -> Option<&Error> {
        self.questions[question].iter().find_map(|part| part.circuits.as_ref().err())
    }

    /// The first limit that left anything out.
    pub fn limit(&self) -> Option<&Error> {
        self.consistency
            .as_ref()
            .err()
            .or_else(|| (0..self.questions.len()).find_map(|question| self.limit_of(question)))
    }
}

fn too_wide() -> Error {
    Error::limit("the program is too wide to compile: too many of its atoms depend on each other at once")
}
