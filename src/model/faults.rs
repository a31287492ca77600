//! The errors of a step that is reached: no stable model, no available action, no single next value, a broken
//! assertion.

use itertools::Itertools;

use super::build::{ProgramSlice, SliceOutputs, needed_rules};
use super::explore::rules::RuleRows;
use super::space::{Action, braces};
use super::step::Step;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::ground::process::{Fluent, FluentKind};
use crate::ground::program::{AtomId, ChoiceId, GroundProgram, Rule};
use crate::infer;

impl Step {
    /// Where a fault lies.
    pub(super) fn place(&self, state: &[u32], action: &[u32]) -> String {
        if self.is_start {
            return "at the start, as `initially` gives it".to_owned();
        }
        format!("in the state {}, under the action {}", self.states.show(state), self.actions.space.show(action))
    }

    /// The rules of this step, with the state and the action as facts.
    fn instance(&self, state: &[u32], action: &[u32]) -> GroundProgram {
        let wanted = if self.is_start {
            SliceOutputs::of_start(&self.program)
        } else {
            SliceOutputs::of_step(&self.program, &[])
        };
        let rules = needed_rules(&self.program, &wanted, self.is_start).map(|rule| self.program.rules[rule].clone());
        let facts = [self.states.atoms(state), self.actions.space.atoms(action)].concat();
        let mut instance = GroundProgram::clone(&self.program);
        instance.rules = rules.chain(facts.into_iter().map(|atom| Rule::new([atom], [], None))).collect();
        instance
    }

    /// The error for a step in which some total choice has no stable model.
    pub(super) fn inconsistent(&self, state: &[u32], action: &[u32], budget: &Budget) -> Error {
        let explained = infer::explain(&self.instance(state, action), self.engine, budget).ok().flatten();
        let error = explained.unwrap_or_else(|| {
            Error::new("the program is inconsistent: some total choice has no stable model")
                .help("`--inconsistent normalize` conditions on there being a stable model")
        });
        let error = error.prefixed(&self.place(state, action));
        if self.is_start {
            return error;
        }
        let owned = |names: Vec<&str>| names.into_iter().map(String::from).collect();
        let fluents = [self.states.names(state), self.states.memory(state)].concat();
        error.in_step(owned(fluents), owned(self.actions.space.names(action)))
    }

    /// The error for a state in which no action is available, or not the one that a policy takes.
    pub(super) fn stuck(&self, state: &[u32], taken: Option<&Action>, budget: &Budget) -> Error {
        let action = taken.cloned().unwrap_or_else(|| self.actions.space.at(0));
        let (shown, tried) = (self.states.show(state), self.actions.space.show(&action));
        let error = match taken {
            Some(_) => Error::new(format!("the action {tried} is not available in the state {shown}")),
            None => Error::new(format!("no action is available in the state {shown}")),
        };
        let instance = self.instance(state, &action);
        let conflict = infer::inconsistency(&instance, false, self.engine, budget)
            .and_then(|found| found.map(|it| infer::Conflict::find(&instance, &it.witness, budget)).transpose());
        let rules = conflict.ok().flatten().into_iter().flat_map(|conflict| conflict.rules);
        let rules = rules.map(|rule| &instance.rules[rule]).filter(|rule| !rule.body.is_empty());
        let origins = rules.sorted_by_key(|rule| (!rule.head.is_empty(), rule.origin)).filter_map(|rule| rule.origin);
        let error = origins.take(1).fold(error, |error, origin| error.label(origin, format!("this rules out {tried}")));
        match taken {
            Some(_) => error.note("no total choice has a stable model under it"),
            None => error.note("under every action, no total choice has a stable model").help(
                "allow an action there, end the run with `terminal_state`, or keep the state out of reach of `initially`",
            ),
        }
    }

    /// The error for a step after which a multi-valued fluent can have no value, or several, or that breaks an assertion.
    pub(super) fn faulty(&self, state: &[u32], action: &[u32], budget: &Budget) -> Error {
        match self.broken_assertion(state, action, budget) {
            Ok(Some(error)) => return error.prefixed(&self.place(state, action)),
            Ok(None) => {}
            Err(limit) => return limit,
        }
        let fluents = self.program.process.fluents.entries().filter(|(id, fluent)| match self.is_tabulated() {
            true => self.faults.iter().any(|(faulty, _)| *faulty == Some(*id)),
            false => fluent.kind == FluentKind::Multivalued,
        });
        let found = fluents.map(|(_, fluent)| self.fault_of(fluent, state, action, budget)).find_map(Result::transpose);
        let error = found.and_then(Result::ok);
        let error = error.unwrap_or_else(|| Error::new("a multi-valued fluent can have no value, or several"));
        error.prefixed(&self.place(state, action))
    }

    fn broken_assertion(&self, state: &[u32], action: &[u32], budget: &Budget) -> Result<Option<Error>> {
        let assertions = &self.program.process.assertions;
        if self.is_start || assertions.is_empty() {
            return Ok(None);
        }
        let atoms = assertions.iter().map(|assertion| assertion.atom).collect();
        let found = self.rules_for(atoms).find_model(&[state, action].concat(), |held| !held.is_empty(), budget)?;
        let broken = found.and_then(|(held, _)| assertions.iter().find(|assertion| held.contains(&assertion.atom)));
        Ok(broken.map(|assertion| Error::new(&assertion.message).at(assertion.origin)))
    }

    /// The rules that some atoms need.
    fn rules_for(&self, watched: Vec<AtomId>) -> RuleRows {
        let wanted = SliceOutputs { watched, ..SliceOutputs::default() };
        RuleRows::new(ProgramSlice::new(&self.program, wanted, self.is_start, &self.states, &self.actions), self.engine)
    }

    fn fault_of(&self, fluent: &Fluent, state: &[u32], action: &[u32], budget: &Budget) -> Result<Option<Error>> {
        let atoms: Vec<AtomId> =
            fluent.instances.iter().map(|it| if self.is_start { it.initially } else { it.next }).collect();
        let rule_rows = self.rules_for(atoms);
        let Some((held, drawn)) = rule_rows.find_model(&[state, action].concat(), |held| held.len() != 1, budget)?
        else {
            return Ok(None);
        };
        let name = self.program.terms.show(fluent.instances[0].name);
        let when = if self.is_start { "" } else { " next" };
        let error = if held.is_empty() {
            Error::new(format!("the multi-valued fluent of `{name}` can have no{when} value")).help(if self.is_start {
                format!("give it one, as in `initially({name}).`")
            } else {
                "a fluent keeps its value only if a rule says so".to_owned()
            })
        } else {
            let values = held.iter().map(|&atom| self.program.show(atom)).sorted().collect_vec();
            Error::new(format!("a multi-valued fluent can have {}{when} values: {}", held.len(), braces(&values)))
                .help("make the rules exclude each other; an annotated disjunction, `0.5::a; 0.5::b`, draws just one")
        };
        let draws = drawn.iter().map(|&(choice, outcome)| self.draw(choice, outcome)).join(", ");
        let error = error.label(fluent.origin, "exactly one instance must hold");
        Ok(Some(if draws.is_empty() {
            error
        } else {
            error.note(format!("that happens when the choices give: {draws}"))
        }))
    }

    /// One outcome of a choice, in the user's words.
    fn draw(&self, choice: ChoiceId, outcome: u32) -> String {
        let heads = self.program.choices[choice].alternatives.iter().map(|one| self.program.terms.show(one.head));
        heads.clone().nth(outcome as usize).unwrap_or_else(|| heads.map(|head| format!("not {head}")).join(", "))
    }
}
