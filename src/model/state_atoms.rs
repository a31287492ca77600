//! The wanted atoms that depend only on the state, such as `terminal_state`. They are proved from the rules.

use itertools::Itertools;

use super::build::{ProgramSlice, dependants, dependencies, guesses};
use super::stratified::{ChoiceIndex, Evaluator};
use crate::base::error::{Error, Result};
use crate::base::graph::reachable;
use crate::base::id::Id;
use crate::base::pool::Pool;
use crate::ground::fragment::Fragment;
use crate::ground::program::{AtomId, GroundProgram, RuleId};

pub struct StateAtoms {
    /// In ascending order.
    pub atoms: Vec<AtomId>,
    /// Each thread works on a clone of it.
    pub evaluator: Evaluator,
    spares: Pool<Evaluator>,
}

impl StateAtoms {
    pub fn new(slice: &ProgramSlice) -> Result<StateAtoms> {
        let ProgramSlice { program, wanted, roots } = slice;
        let mut atoms: Vec<AtomId> = wanted.watched.iter().copied().chain(wanted.terminal).sorted_unstable().collect();
        let rules = if atoms.is_empty() { Vec::new() } else { keep_settled(slice, &mut atoms) };
        if let Some(terminal) = wanted.terminal.filter(|terminal| atoms.binary_search(terminal).is_err()) {
            return Err(unsettled_end(program, terminal));
        }
        let states = Vec::from_iter(&roots[..wanted.next.len()]);
        let evaluator =
            ChoiceIndex::default().evaluator(Fragment { program, rules: &rules, inputs: &states, outputs: &atoms });
        let evaluator = evaluator.expect("the rules below these atoms have no guess");
        Ok(StateAtoms { atoms, evaluator, spares: Pool::default() })
    }

    /// Those of the atoms that hold in a state, in ascending order.
    pub fn settle(&self, state: &[u32]) -> Vec<AtomId> {
        let prove = |evaluator: &mut Evaluator| evaluator.evaluate(state, |_| 0).unwrap_or_default().to_vec();
        self.spares.lend(|| self.evaluator.clone(), prove)
    }
}

/// Keeps the atoms that depend on no choice, action or guess, and gives the rules that they depend on.
fn keep_settled(slice: &ProgramSlice, atoms: &mut Vec<AtomId>) -> Vec<RuleId> {
    let ProgramSlice { program, wanted, roots } = slice;
    let dependencies = dependencies(program);
    let guessed =
        program.rules.iter().filter(|rule| guesses(rule, &dependencies)).flat_map(|rule| rule.head.iter().copied());
    let drawn = program.choices.iter().flat_map(|choice| &choice.alternatives).map(|one| one.atom);
    let acted = roots[wanted.next.len()..].iter().flat_map(|root| root.iter().flatten().copied());
    let varies = dependants(&dependencies, drawn.chain(acted).chain(guessed));
    atoms.retain(|&atom| !varies[atom]);
    let needed = reachable(&dependencies.graph, atoms.iter().map(|atom| atom.0));
    program.rules.ids().filter(|&id| program.rules[id].head.first().is_some_and(|head| needed[head.index()])).collect()
}

fn unsettled_end(program: &GroundProgram, terminal: AtomId) -> Error {
    let error = Error::new("`terminal_state` depends on a choice among stable models")
        .help("record what ends the run in a fluent, as in `done(1) :- ...` and `terminal_state :- done(0).`");
    let origin = program.rules.iter().find(|rule| rule.head.contains(&terminal)).and_then(|rule| rule.origin);
    origin.into_iter().fold(error, Error::at)
}
