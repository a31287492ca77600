//! From a task to the clauses of its process.

use std::cmp::Ordering;

use indexmap::IndexMap;
use itertools::Itertools;
use num_traits::One;

use super::cases::{Cases, sign_of_sum};
use super::circuit::Gate;
use super::clauses::{self, Definition, Head, Text};
use super::draws::Draw;
use super::evaluate::{Evaluator, Fault};
use super::names::compound;
use super::ranges::Ranges;
use super::sums::Split;
use super::task::{GroundFluent, Pvariable, PvariableId, Range, Task};
use super::value::Value;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::{Rational, quoted};
use crate::syntax::rddl::{Instance, Role};

/// About what the clauses of one ground fluent take, once they are grounded.
const BYTES_OF_A_FLUENT: f64 = 2000.0;

struct Translator<'t> {
    task: &'t Task<'t>,
    ranges: &'t Ranges,
    evaluator: Evaluator<'t>,
    text: Text,
    definitions: Vec<Definition>,
}

/// The clauses, and the faults of their steps. The atom `rddl_fault(N)` holds when the fault at position N happens.
pub fn translate(task: &Task, instance: &Instance, budget: &Budget) -> Result<(Text, Vec<Fault>)> {
    let fluents = task.pvariables.iter().filter(|pvariable| pvariable.role != Role::NonFluent);
    let count: f64 = fluents.map(|pvariable| task.count(&pvariable.parameters)).sum();
    budget.reserve(count * BYTES_OF_A_FLUENT, || format!("the {count} ground fluents of this instance"))?;
    let ranges = &Ranges::infer(task, budget)?;
    let evaluator = Evaluator::new(task, ranges, budget);
    let mut translator = Translator { task, ranges, evaluator, text: Text::default(), definitions: Vec::new() };
    translator.declare(instance.name.span)?;
    // A gate can stand in for any later one with the same function. In this order none reads what its reader may not.
    translator.state_conditions()?;
    translator.action_conditions(instance.concurrency)?;
    for fluent in task.order.iter().flat_map(|&id| task.instances(id)) {
        translator.define(fluent)?;
    }
    translator.reward()?;
    translator.finish(budget)
}

impl<'t> Translator<'t> {
    fn add(&mut self, head: Head, body: Gate, origin: Span) {
        self.definitions.push(Definition { head, body, origin });
    }

    /// The values of a state or action fluent that have an atom.
    fn named_values(&self, fluent: &GroundFluent) -> Vec<Value> {
        let pvariable = &self.task.pvariables[fluent.0];
        let unnamed = match pvariable.role {
            Role::Action => pvariable.default.clone(),
            _ => pvariable.is_proposition().then_some(Value::ZERO),
        };
        self.ranges.values(self.task, fluent).into_iter().filter(|value| Some(value) != unnamed.as_ref()).collect()
    }

    fn declare(&mut self, instance: Span) -> Result<()> {
        let task = self.task;
        self.text.add(format_args!("rddl_step"), instance);
        // This gives the process a start even if no fluent holds there, and even if one is named `none`.
        self.text.add(format_args!("initially(none) :- fail"), instance);
        for of in task.types.iter() {
            for object in of.objects.iter().map(|&object| task.object_term(object as usize)) {
                self.text.add(format_args!("object({},{object})", quoted(of.name.text)), of.name.span);
            }
        }
        for (id, pvariable) in task.pvariables.entries() {
            let origin = pvariable.name.span;
            self.text.add(format_args!(":- dynamic({}/{})", pvariable.predicate(), pvariable.arity()), origin);
            match pvariable.role {
                Role::NonFluent => self.non_fluent(id, pvariable),
                Role::State => task.instances(id).try_for_each(|fluent| self.state_fluent(&fluent, origin))?,
                Role::Action => task.instances(id).for_each(|fluent| {
                    for atom in self.named_values(&fluent).iter().map(|value| task.atom(&fluent, Some(value), None)) {
                        self.text.add(format_args!("action_fluent({atom})"), origin);
                    }
                }),
                Role::Intermediate | Role::Observation => {}
            }
        }
        Ok(())
    }

    fn state_fluent(&mut self, fluent: &GroundFluent, origin: Span) -> Result<()> {
        let (task, start) = (self.task, self.task.given_value(fluent, origin)?);
        let kind = match task.pvariables[fluent.0].is_proposition() {
            true => String::new(),
            false => format!(",multivalued({})", task.atom(fluent, None, None)),
        };
        for value in self.named_values(fluent) {
            let name = task.atom(fluent, Some(&value), None);
            self.text.add(format_args!("state_fluent({name}{kind})"), origin);
            if value == start {
                self.text.add(format_args!("initially({name})"), origin);
            }
        }
        Ok(())
    }

    /// The process has its non-fluents folded in. These clauses are for other files, and list no default.
    fn non_fluent(&mut self, id: PvariableId, pvariable: &Pvariable) {
        let (task, origin) = (self.task, pvariable.name.span);
        let has_atom = |value: &&Value| !(pvariable.is_proposition() && value.is_zero());
        let default = pvariable.default.as_ref().filter(has_atom);
        let given = format!("rddl_given_{}", id.0);
        self.text.add(format_args!(":- dynamic({given}/{})", pvariable.parameters.len()), origin);
        for (tuple, value) in pvariable.assigned.iter().sorted() {
            if has_atom(&value) {
                self.text.add(format_args!("{}", task.atom(&(id, tuple.clone()), Some(value), None)), origin);
            }
            if default.is_some() {
                let objects = tuple.iter().map(|&object| task.object_term(object as usize).into_owned());
                self.text.add(format_args!("{}", compound(&given, objects)), origin);
            }
        }
        if let Some(default) = default {
            let variables = || (0..pvariable.parameters.len()).map(|position| format!("X{position}"));
            let value = (!pvariable.is_proposition()).then(|| task.value_term(pvariable.range, default));
            let head = compound(&pvariable.predicate(), variables().chain(value));
            let types = pvariable.parameters.iter().map(|&of| quoted(task.types[of].name.text));
            let typed = types.zip(variables()).map(|(of, variable)| format!("object({of},{variable}), ")).join("");
            self.text.add(format_args!("{head} :- {typed}\\+ {}", compound(&given, variables())), origin);
        }
    }

    fn state_conditions(&mut self) -> Result<()> {
        for termination in &self.task.terminations {
            let ends = self.evaluator.truth(termination)?;
            self.add(Head::Atom("terminal_state".to_owned()), ends, termination.span);
        }
        for invariant in &self.task.invariants {
            let holds = self.evaluator.truth(invariant)?;
            self.evaluator.fault(!holds, "this state invariant does not hold", invariant.span);
        }
        Ok(())
    }

    fn action_conditions(&mut self, concurrency: Option<(usize, Span)>) -> Result<()> {
        let (task, mut changed) = (self.task, Vec::new());
        for fluent in task.fluents(Role::Action) {
            let (pvariable, values) = (&task.pvariables[fluent.0], self.named_values(&fluent));
            let (default, span) = (pvariable.default.as_ref().expect("it was checked"), pvariable.name.span);
            if values.len() > 1 {
                // The evaluator takes it for granted that a fluent has one value, so it must not know these atoms.
                let atoms = values.iter().map(|value| task.atom(&fluent, Some(value), None));
                let gates = atoms.map(|atom| self.evaluator.circuit.atom(atom, false)).collect_vec();
                self.at_most(1, &gates, span)?;
            }
            if concurrency.is_some() {
                changed.push(!self.evaluator.fluent(fluent, false, span)?.gate(default));
            }
        }
        if let Some((most, span)) = concurrency.filter(|&(most, _)| most < changed.len()) {
            self.at_most(most, &changed, span)?;
        }
        for precondition in &task.preconditions {
            let holds = self.evaluator.truth(precondition)?;
            if holds == Gate::FALSE {
                return Err(Error::new("this constraint can never hold in this instance").at(precondition.span));
            }
            self.add(Head::Constraint, !holds, precondition.span);
        }
        Ok(())
    }

    fn at_most(&mut self, most: usize, gates: &[Gate], origin: Span) -> Result<()> {
        let bound = Cases::constant(Value::integer(-(most as i64)));
        let terms = gates.iter().map(|&gate| Cases::of_truth(gate)).chain([bound]).collect_vec();
        let sign = sign_of_sum(&mut self.evaluator.circuit, &terms).map_err(|error| error.at(origin))?;
        self.add(Head::Constraint, sign.gate(&Ordering::Greater), origin);
        Ok(())
    }

    fn define(&mut self, fluent: GroundFluent) -> Result<()> {
        let (task, pvariable) = (self.task, &self.task.pvariables[fluent.0]);
        // A real intermediate fluent is often a sum in the reward, whose values are too many to list.
        if pvariable.range == Range::Real {
            return Ok(());
        }
        let origin = pvariable.cpf.as_ref().expect("it was checked").span;
        let (cases, time) = match pvariable.role {
            Role::State => (self.evaluator.cpf(&fluent)?, Some(1)),
            _ => (self.evaluator.fluent(fluent.clone(), false, origin)?, None),
        };
        if pvariable.role == Role::Observation {
            let values = match pvariable.range {
                Range::Boolean => vec![Value::ONE],
                Range::Objects(_) => self.ranges.values(task, &fluent),
                Range::Integer | Range::Real => cases.iter().map(|(value, _)| value.clone()).collect(),
            };
            for atom in values.iter().map(|value| task.atom(&fluent, Some(value), None)) {
                self.text.add(format_args!("observation({atom})"), pvariable.name.span);
            }
        }
        let mut obstacles: IndexMap<String, Vec<Gate>> = IndexMap::new();
        for (value, gate) in cases.iter().filter(|(value, _)| !(pvariable.is_proposition() && value.is_zero())) {
            match self.ranges.obstacle(task, &fluent, value) {
                Some(obstacle) => obstacles.entry(obstacle).or_default().push(gate),
                None => self.add(Head::Atom(task.atom(&fluent, Some(value), time)), gate, origin),
            }
        }
        for (message, gates) in obstacles {
            let when = self.evaluator.circuit.any(gates);
            self.evaluator.fault(when, &message, origin);
        }
        Ok(())
    }

    fn reward(&mut self) -> Result<()> {
        let reward = self.task.reward.as_ref().expect("it was checked");
        let mut amounts: IndexMap<Gate, Value> = IndexMap::new();
        for term in self.evaluator.terms(reward, Split::Fully)? {
            for (amount, gate) in term.iter().filter(|(amount, _)| !amount.is_zero()) {
                let total = amounts.entry(gate).or_insert(Value::ZERO);
                *total = total.plus(amount).map_err(|error| error.at(reward.span))?;
            }
        }
        for (gate, amount) in amounts.into_iter().filter(|(_, amount)| !amount.is_zero()) {
            self.add(Head::Declaration(format!("utility(rddl_step, {})", amount.rational())), gate, reward.span);
        }
        Ok(())
    }

    fn finish(mut self, budget: &Budget) -> Result<(Text, Vec<Fault>)> {
        let faults = std::mem::take(&mut self.evaluator.faults).into_iter().collect_vec();
        for (position, fault) in faults.iter().enumerate() {
            if fault.when == Gate::TRUE {
                return Err(Error::new(&fault.message).at(fault.span));
            }
            self.add(Head::Atom(format!("rddl_fault({position})")), fault.when, fault.span);
        }
        for draw in self.evaluator.draws.values() {
            self.text.add(format_args!("{}", choice(draw)), draw.span);
        }
        clauses::write(&self.evaluator.circuit, &self.definitions, &mut self.text, budget)?;
        Ok((self.text, faults))
    }
}

/// The probabilistic clause of a draw. Where long fractions were rounded, the largest takes up the difference.
fn choice(Draw { heads, .. }: &Draw) -> String {
    let mut labels: Vec<Rational> = heads.iter().map(|(_, probability)| probability.rational()).collect();
    if let [(only, _)] = &heads[..] {
        return format!("{}::{only}", labels[0]);
    }
    let missing = Rational::one() - labels.iter().sum::<Rational>();
    *labels.iter_mut().max().expect("a draw has outcomes") += missing;
    format!(
        "exactly_one(({}))",
        labels.iter().zip(heads).map(|(label, (atom, _))| format!("{label}::{atom}")).join("; ")
    )
}
