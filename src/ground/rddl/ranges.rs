//! The values that integer fluents can have.
//!
//! RDDL declares no range. An action fluent takes it from preconditions such as `n >= 0` and `n <= MAX`. A state
//! fluent starts with its first value, and gains whatever its CPF can give from the values so far, until none is new.
//! With `x' = min[x + 2, 5]` and the start 0, that is 0, then 2, 4 and 5. A value that this leaves out, because an
//! invariant forbids it or the range is at its limit, is a fault of the step that gives it.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::circuit::Gate;
use super::evaluate::Evaluator;
use super::task::{Expression, Fold, Form, GroundFluent, Range, Task};
use super::value::Value;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::syntax::rddl::{Comparison, Role};

/// The most values of a fluent that has both bounds, and of any other.
const MOST_BOUNDED: usize = 4096;
const MOST_UNBOUNDED: usize = 256;
/// A fluent with both bounds that still gains values after this many rounds gets all that lie between them.
const PATIENT_ROUNDS: usize = 16;

#[derive(Clone, Copy, Default)]
struct Bounds {
    least: Option<i64>,
    greatest: Option<i64>,
}

impl Bounds {
    fn contains(self, value: i64) -> bool {
        self.least.is_none_or(|least| least <= value) && self.greatest.is_none_or(|greatest| value <= greatest)
    }

    /// Every value within them, unless those are too many.
    fn values(self) -> Option<std::ops::RangeInclusive<i64>> {
        let (least, greatest) = self.least.zip(self.greatest)?;
        (greatest.saturating_sub(least) < MOST_BOUNDED as i64).then_some(least..=greatest)
    }
}

#[derive(Default)]
pub struct Ranges {
    values: FxHashMap<GroundFluent, BTreeSet<i64>>,
    bounds: FxHashMap<GroundFluent, Bounds>,
}

impl Ranges {
    pub fn infer(task: &Task, budget: &Budget) -> Result<Ranges> {
        let [states, actions] = [Role::State, Role::Action].map(|role| {
            task.fluents(role).filter(|(id, _)| task.pvariables[*id].range == Range::Integer).collect_vec()
        });
        let (mut ranges, no_ranges) = (Ranges::default(), Ranges::default());
        if states.is_empty() && actions.is_empty() {
            return Ok(ranges);
        }
        let mut evaluator = Evaluator::new(task, &no_ranges, budget);
        task.invariants.iter().chain(&task.preconditions).try_for_each(|it| ranges.read_bounds(&mut evaluator, it))?;
        for fluent in states.iter().chain(&actions) {
            let pvariable = &task.pvariables[fluent.0];
            let mut values = BTreeSet::from_iter(task.given_value(fluent, pvariable.name.span)?.as_integer());
            if pvariable.role == Role::Action {
                values.extend(ranges.bounds_of(fluent).values().ok_or_else(|| {
                    let name = task.show(fluent);
                    Error::new(format!(
                        "the integer action fluent `{name}` needs a range of at most {MOST_BOUNDED} values"
                    ))
                    .at(pvariable.name.span)
                    .help(format!("bound it by constants in `action-preconditions`: `{name} >= 0; {name} <= 9;`"))
                })?);
            }
            ranges.values.insert(fluent.clone(), values);
        }
        for round in 0..MOST_UNBOUNDED {
            let mut has_grown = false;
            for (fluent, next) in states.iter().zip(ranges.next_values(task, &states, budget)?) {
                has_grown |= ranges.extend(fluent, next, round >= PATIENT_ROUNDS);
            }
            if !has_grown {
                break;
            }
        }
        Ok(ranges)
    }

    /// The values of a state or action fluent.
    pub fn values(&self, task: &Task, fluent: &GroundFluent) -> Vec<Value> {
        match task.pvariables[fluent.0].range {
            Range::Boolean => vec![Value::ZERO, Value::ONE],
            Range::Objects(of) => task.types[of].objects.iter().map(|&object| Value::integer(object.into())).collect(),
            Range::Integer | Range::Real => self.values[fluent].iter().copied().map(Value::integer).collect(),
        }
    }

    /// Why an integer state fluent cannot take a next value, if it cannot.
    pub fn obstacle(&self, task: &Task, fluent: &GroundFluent, next: &Value) -> Option<String> {
        let (values, next) = (self.values.get(fluent)?, next.as_integer()?);
        (!values.contains(&next)).then(|| match self.bounds_of(fluent).contains(next) {
            false => format!("the next value of `{}` is outside the bounds that the domain states", task.show(fluent)),
            true => format!(
                "`{}` can take more than {} values; an integer fluent must be bounded, with at most {MOST_BOUNDED} \
                 values between the bounds that `state-invariants` give it",
                task.show(fluent),
                values.len(),
            ),
        })
    }

    fn bounds_of(&self, fluent: &GroundFluent) -> Bounds {
        self.bounds.get(fluent).copied().unwrap_or_default()
    }

    /// What each CPF can give in a step that is allowed.
    fn next_values(&self, task: &Task, states: &[GroundFluent], budget: &Budget) -> Result<Vec<Vec<i64>>> {
        let mut evaluator = Evaluator::new(task, self, budget);
        let mut conditions = Vec::new();
        for precondition in &task.preconditions {
            conditions.push(evaluator.truth(precondition)?);
        }
        for termination in &task.terminations {
            conditions.push(!evaluator.truth(termination)?);
        }
        let is_allowed = evaluator.circuit.all(conditions);
        let next = |fluent| {
            let cases = evaluator.cpf(fluent)?;
            let possible = cases.iter().filter(|&(_, gate)| evaluator.circuit.and(gate, is_allowed) != Gate::FALSE);
            Ok(possible.filter_map(|(value, _)| value.as_integer()).collect())
        };
        states.iter().map(next).collect()
    }

    /// Adds the smallest new values that there is room for, and says whether there were any.
    fn extend(&mut self, fluent: &GroundFluent, mut next: Vec<i64>, fills_bounds: bool) -> bool {
        let bounds = self.bounds_of(fluent);
        let values = self.values.get_mut(fluent).expect("it has a first value");
        let most = if bounds.values().is_some() { usize::MAX } else { MOST_UNBOUNDED };
        next.retain(|value| bounds.contains(*value) && !values.contains(value));
        next.sort_by_key(|value| value.unsigned_abs());
        next.truncate(most - values.len());
        values.extend(&next);
        values.extend(bounds.values().filter(|_| fills_bounds && !next.is_empty()).into_iter().flatten());
        !next.is_empty()
    }

    /// Notes the conjuncts of a condition that compare an integer fluent with a constant.
    fn read_bounds<'t>(&mut self, evaluator: &mut Evaluator<'t>, condition: &'t Expression) -> Result<()> {
        match &condition.form {
            Form::Fold(Fold::And, operands) => {
                evaluator.each_operand(operands, |evaluator, it| self.read_bounds(evaluator, it).map(|()| Gate::TRUE))
            }
            Form::Compare(comparison, sides) => {
                self.read_bound(evaluator, &sides[0], *comparison, &sides[1])?;
                self.read_bound(evaluator, &sides[1], comparison.mirrored(), &sides[0])
            }
            _ => Ok(()),
        }
    }

    fn read_bound<'t>(
        &mut self,
        evaluator: &mut Evaluator<'t>,
        subject: &Expression,
        comparison: Comparison,
        bound: &'t Expression,
    ) -> Result<()> {
        let (task, mut is_constant) = (evaluator.task, true);
        bound.visit(&mut |part| {
            is_constant &= !matches!(part.form, Form::Fluent { id, .. } if task.pvariables[id].role != Role::NonFluent);
        });
        if let Form::Fluent { id, arguments, .. } = &subject.form
            && let Some(tuple) = evaluator.plain_arguments(arguments).filter(|_| is_constant)
            && let Some(bound) = evaluator.cases(bound)?.as_constant().map(Value::float)
        {
            let (least, greatest) = match comparison {
                Comparison::Equal => (Some(bound.ceil()), Some(bound.floor())),
                Comparison::AtLeast => (Some(bound.ceil()), None),
                Comparison::Greater => (Some(bound.floor() + 1.0), None),
                Comparison::AtMost => (None, Some(bound.floor())),
                Comparison::Less => (None, Some(bound.ceil() - 1.0)),
                Comparison::Unequal => (None, None),
            };
            // Past 2^53 a float no longer tells integers apart.
            let whole = |bound: Option<f64>| bound.filter(|bound| bound.abs() < 9e15).map(|bound| bound as i64);
            let bounds = self.bounds.entry((*id, tuple)).or_default();
            bounds.least = bounds.least.max(whole(least));
            bounds.greatest = bounds.greatest.into_iter().chain(whole(greatest)).min();
        }
        Ok(())
    }
}
