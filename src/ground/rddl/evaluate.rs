//! From expressions to gates and cases. Whatever the non-fluents settle is folded away on the spot.

use std::cmp::Ordering;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cases::{Cases, sign_of_sum};
use super::circuit::{Circuit, Gate};
use super::draws::Draws;
use super::ranges::Ranges;
use super::sums::Split;
use super::task::{Expression, Fold, Form, GroundFluent, Operands, Pick, PvariableId, Range, Task, Tuple};
use super::value::{Function, Value};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::syntax::rddl::{Comparison, Role};

/// The most CPFs that may be in the middle of their evaluation, and the most tuples in an aggregation.
const MOST_NESTED: usize = 64;
const MOST_TUPLES: f64 = u32::MAX as f64;

/// A value, or why there is none.
pub type Checked<T = Value> = std::result::Result<T, String>;

pub fn checked<T>(result: Result<T>) -> Checked<T> {
    result.map_err(|error| error.message().to_owned())
}

/// Something that must not happen in a step that is reached, such as a probability above 1.
#[derive(PartialEq, Eq, Hash)]
pub struct Fault {
    pub when: Gate,
    pub message: String,
    pub span: Span,
}

/// Where the evaluation of one CPF or condition stands.
#[derive(Default)]
pub struct Frame {
    /// The fluent whose CPF this is.
    pub owner: Option<GroundFluent>,
    /// The objects that the variables in scope stand for.
    pub bindings: Tuple,
    /// The conditions under which the current expression counts.
    guards: Vec<Gate>,
}

pub struct Evaluator<'t> {
    pub task: &'t Task<'t>,
    pub circuit: Circuit,
    pub draws: Draws,
    pub faults: IndexSet<Fault, FxBuildHasher>,
    pub frame: Frame,
    ranges: &'t Ranges,
    budget: &'t Budget,
    /// The fluents that were read, each with whether it was primed.
    fluents: FxHashMap<(GroundFluent, bool), Cases>,
    nested: usize,
    steps: u32,
}

impl<'t> Evaluator<'t> {
    pub fn new(task: &'t Task<'t>, ranges: &'t Ranges, budget: &'t Budget) -> Evaluator<'t> {
        let (circuit, draws, faults, frame, fluents) = Default::default();
        Evaluator { task, circuit, draws, faults, frame, ranges, budget, fluents, nested: 0, steps: 0 }
    }

    pub fn count_step(&mut self) -> Result<()> {
        self.steps = self.steps.wrapping_add(1);
        if self.steps.is_multiple_of(256) { self.budget.check() } else { Ok(()) }
    }

    /// Notes a fault of the current expression.
    pub fn fault(&mut self, when: Gate, message: &str, span: Span) {
        let when = self.circuit.all(self.frame.guards.iter().copied().chain([when]));
        if when != Gate::FALSE {
            let owner = self.frame.owner.as_ref().map(|owner| format!(", in the CPF of `{}`", self.task.show(owner)));
            self.faults.insert(Fault { when, message: format!("{message}{}", owner.unwrap_or_default()), span });
        }
    }

    /// Notes a fault for each case without a value. Such a step is refused, so any value can stand in.
    pub fn settle<T: Ord + Clone>(&mut self, cases: Cases<Checked<T>>, stand_in: &T, span: Span) -> Cases<T> {
        for (value, gate) in cases.iter() {
            value.as_ref().err().into_iter().for_each(|message| self.fault(gate, message, span));
        }
        cases.map(&mut self.circuit, |value| value.as_ref().unwrap_or(stand_in).clone())
    }

    pub fn combine<T: Ord + Clone, R: Ord + Clone>(
        &mut self,
        (left, right): (&Cases<T>, &Cases),
        span: Span,
        function: impl Fn(&T, &Value) -> R,
    ) -> Result<Cases<R>> {
        self.budget.check()?;
        left.combine(&mut self.circuit, right, function).map_err(|error| error.at(span))
    }

    pub fn apply(&mut self, function: Function, left: &Cases, right: &Cases, span: Span) -> Result<Cases> {
        if let Some(Ok(value)) = left.as_constant().zip(right.as_constant()).map(|(x, y)| function.of_two(x, y)) {
            return Ok(Cases::constant(value));
        }
        let results = self.combine((left, right), span, |x, y| checked(function.of_two(x, y)))?;
        Ok(self.settle(results, &Value::ZERO, span))
    }

    /// Folds one or more operands as a chain, which starts with the constants.
    pub fn fold(&mut self, function: Function, mut operands: Vec<Cases>, span: Span) -> Result<Cases> {
        operands.sort_by_key(|operand| operand.as_constant().is_none());
        let mut operands = operands.into_iter();
        let first = operands.next().expect("there is an operand");
        operands.try_fold(first, |partial, operand| {
            partial.mark_as_link(&mut self.circuit);
            self.apply(function, &partial, &operand, span)
        })
    }

    /// The combinations of values that some quantities can have together.
    pub fn joint(&mut self, all: &[Cases], span: Span) -> Result<Cases<Vec<Value>>> {
        all.iter().try_fold(Cases::constant(Vec::new()), |joint, next| {
            self.combine((&joint, next), span, |values, value| [&values[..], std::slice::from_ref(value)].concat())
        })
    }

    /// Visits each operand, until `visit` gives a condition for going on that cannot hold. That condition guards the
    /// later operands: `x > 0 ^ 1 / x < 2` never divides by zero.
    pub fn each_operand(
        &mut self,
        operands: &'t Operands,
        mut visit: impl FnMut(&mut Self, &'t Expression) -> Result<Gate>,
    ) -> Result<()> {
        let (task, guards, outer) = (self.task, self.frame.guards.len(), self.frame.bindings.len());
        let types = if let Operands::Quantified(types, _) = operands { &types[..] } else { &[] };
        if task.count(types) > MOST_TUPLES {
            let message = format!("this is aggregated over {:.1e} tuples of objects", task.count(types));
            return Err(Error::limit(message).at(operands.expressions()[0].span));
        }
        'tuples: for tuple in task.tuples(types) {
            self.frame.bindings.truncate(outer);
            self.frame.bindings.extend(tuple);
            for operand in operands.expressions() {
                self.count_step()?;
                match visit(self, operand)? {
                    Gate::FALSE => break 'tuples,
                    Gate::TRUE => {}
                    guard => self.frame.guards.push(guard),
                }
            }
        }
        self.frame.bindings.truncate(outer);
        self.frame.guards.truncate(guards);
        Ok(())
    }

    pub fn operands(&mut self, operands: &'t Operands) -> Result<Vec<Cases>> {
        let mut all = Vec::new();
        self.each_operand(operands, |this, operand| {
            all.push(this.cases(operand)?);
            Ok(Gate::TRUE)
        })?;
        Ok(all)
    }

    /// Evaluates the branches of an `if` or a `switch` that can be taken, and gives each result with its guard.
    pub fn branches<T>(
        &mut self,
        expression: &'t Expression,
        mut evaluate: impl FnMut(&mut Self, &'t Expression) -> Result<T>,
    ) -> Result<Vec<(Gate, T)>> {
        let branches: Vec<(Gate, &Expression)> = match &expression.form {
            Form::If(parts) => {
                let condition = self.truth(&parts[0])?;
                vec![(condition, &parts[1]), (!condition, &parts[2])]
            }
            Form::Switch { subject, cases, default } => {
                let subject = self.cases(subject)?;
                let mut all: Vec<_> = cases.iter().map(|(value, branch)| (subject.gate(value), branch)).collect();
                let rest = default.as_deref().map(|it| (!self.circuit.any(all.iter().map(|&(guard, _)| guard)), it));
                all.extend(rest);
                all
            }
            _ => unreachable!("only these have branches"),
        };
        let mut results = Vec::new();
        for (guard, branch) in branches.into_iter().filter(|&(guard, _)| guard != Gate::FALSE) {
            self.frame.guards.push(guard);
            results.push((guard, evaluate(self, branch)?));
            self.frame.guards.pop();
        }
        Ok(results)
    }

    /// Where a Boolean expression holds.
    pub fn truth(&mut self, expression: &'t Expression) -> Result<Gate> {
        Ok(match &expression.form {
            Form::Not(inner) => !self.truth(inner)?,
            Form::Fold(fold @ (Fold::And | Fold::Or), operands) => {
                // A disjunction is the negated conjunction of its negated operands.
                let (sign, mut gates) = (|gate: Gate| if *fold == Fold::And { gate } else { !gate }, Vec::new());
                self.each_operand(operands, |this, operand| {
                    let gate = sign(this.truth(operand)?);
                    gates.extend(Some(gate).filter(|&gate| gate != Gate::TRUE));
                    Ok(gate)
                })?;
                sign(self.circuit.all(gates))
            }
            Form::Compare(comparison, sides) => self.compare(*comparison, sides, expression.span)?,
            Form::If(_) | Form::Switch { .. } => {
                let branches = self.branches(expression, Self::truth)?;
                let taken: Vec<Gate> =
                    branches.into_iter().map(|(guard, gate)| self.circuit.and(guard, gate)).collect();
                self.circuit.any(taken)
            }
            _ => self.cases(expression)?.truth(),
        })
    }

    fn compare(&mut self, comparison: Comparison, [left, right]: &'t [Expression; 2], span: Span) -> Result<Gate> {
        let (side, holds) = match comparison {
            Comparison::Equal => (Ordering::Equal, true),
            Comparison::Unequal => (Ordering::Equal, false),
            Comparison::Less => (Ordering::Less, true),
            Comparison::AtLeast => (Ordering::Less, false),
            Comparison::Greater => (Ordering::Greater, true),
            Comparison::AtMost => (Ordering::Greater, false),
        };
        let (mut terms, subtracted) = (self.terms(left, Split::Linear)?, self.terms(right, Split::Linear)?);
        let gate = match (&terms[..], &subtracted[..]) {
            ([left], [right]) if side == Ordering::Equal => left.equals(&mut self.circuit, right),
            _ => {
                terms.extend(self.scaled(subtracted, &Cases::constant(Value::integer(-1)), span)?);
                sign_of_sum(&mut self.circuit, &terms).map_err(|error| error.at(span))?.gate(&side)
            }
        };
        Ok(if holds { gate } else { !gate })
    }

    pub fn cases(&mut self, expression: &'t Expression) -> Result<Cases> {
        let span = expression.span;
        match &expression.form {
            Form::Constant(value) => Ok(Cases::constant(value.clone())),
            &Form::Variable(position) => Ok(Cases::constant(Value::integer(self.frame.bindings[position].into()))),
            Form::Fluent { id, is_primed, arguments } => self.read(*id, *is_primed, arguments, span),
            Form::Not(_) | Form::Compare(..) | Form::Fold(Fold::And | Fold::Or, _) => {
                self.truth(expression).map(Cases::of_truth)
            }
            Form::Apply(function, arguments) => {
                let first = self.cases(&arguments[0])?;
                if let Some(second) = arguments.get(1) {
                    let second = self.cases(second)?;
                    return self.apply(*function, &first, &second, span);
                }
                let results = first.map(&mut self.circuit, |value| checked(function.of_one(value)));
                Ok(self.settle(results, &Value::ZERO, span))
            }
            Form::Fold(Fold::Sum | Fold::Product, _) => {
                let terms = self.terms(expression, Split::Linear)?;
                self.total(terms, span)
            }
            Form::Fold(extreme, operands) => {
                let operands = self.operands(operands)?;
                self.fold(if *extreme == Fold::Min { Function::MIN } else { Function::MAX }, operands, span)
            }
            Form::If(_) | Form::Switch { .. } => {
                let branches = self.branches(expression, Self::cases)?;
                Ok(Cases::choose(&mut self.circuit, branches))
            }
            Form::Bernoulli(probability) => self.bernoulli(probability, span),
            Form::Binomial(parameters) => self.binomial(parameters, span),
            Form::Pick { by: Pick::Least, among, operands } => self.first_extreme(Function::MIN, among, operands, span),
            Form::Pick { by: Pick::Greatest, among, operands } => {
                self.first_extreme(Function::MAX, among, operands, span)
            }
            Form::Pick { by, among, operands } => self.discrete(*by, among, operands, span),
        }
    }

    /// `argmin` or `argmax`. Ties go to the first object.
    fn first_extreme(
        &mut self,
        function: Function,
        among: &[u32],
        operands: &'t Operands,
        span: Span,
    ) -> Result<Cases> {
        let operands = self.operands(operands)?;
        let extreme = self.fold(function, operands.clone(), span)?;
        let (mut is_open, mut cases) = (Gate::TRUE, Vec::new());
        for (position, (&object, operand)) in among.iter().zip(&operands).enumerate() {
            let is_last = position + 1 == among.len();
            let attains = if is_last { Gate::TRUE } else { operand.equals(&mut self.circuit, &extreme) };
            cases.push((Value::integer(object.into()), self.circuit.and(is_open, attains)));
            is_open = self.circuit.and(is_open, !attains);
        }
        Ok(Cases::gather(&mut self.circuit, cases))
    }

    /// The objects that some arguments stand for, if each is a variable or is written out.
    pub fn plain_arguments(&self, arguments: &[Expression]) -> Option<Tuple> {
        let object = |argument: &Expression| match &argument.form {
            Form::Variable(position) => Some(self.frame.bindings[*position]),
            Form::Constant(object) => Some(object.index() as u32),
            _ => None,
        };
        arguments.iter().map(object).collect()
    }

    fn read(&mut self, id: PvariableId, is_primed: bool, arguments: &'t [Expression], span: Span) -> Result<Cases> {
        if let Some(tuple) = self.plain_arguments(arguments) {
            return self.fluent((id, tuple), is_primed, span);
        }
        let arguments = arguments.iter().map(|argument| self.cases(argument)).collect::<Result<Vec<_>>>()?;
        let mut branches = Vec::new();
        for (objects, guard) in self.joint(&arguments, span)?.iter() {
            let tuple = objects.iter().map(|object| object.index() as u32).collect();
            branches.push((guard, self.fluent((id, tuple), is_primed, span)?));
        }
        Ok(Cases::choose(&mut self.circuit, branches))
    }

    /// A ground fluent as an expression reads it. State and action fluents are inputs of the circuit.
    pub fn fluent(&mut self, fluent: GroundFluent, is_primed: bool, span: Span) -> Result<Cases> {
        let (task, pvariable) = (self.task, &self.task.pvariables[fluent.0]);
        if pvariable.role == Role::NonFluent {
            return task.given_value(&fluent, span).map(Cases::constant);
        }
        let key = (fluent, is_primed);
        if let Some(known) = self.fluents.get(&key) {
            return Ok(known.clone());
        }
        let (fluent, time) = (&key.0, (pvariable.role == Role::State).then_some(u8::from(is_primed)));
        let cases = match pvariable.role {
            Role::Intermediate | Role::Observation => self.cpf(fluent)?,
            _ if pvariable.is_proposition() => Cases::of_truth(self.circuit.atom(task.atom(fluent, None, time), false)),
            role => {
                let values = self.ranges.values(task, fluent);
                let has_atom = |value| role == Role::State || pvariable.default.as_ref() != Some(value);
                let atoms = values.iter().map(|value| has_atom(value).then(|| task.atom(fluent, Some(value), time)));
                let gates = self.circuit.variable(atoms.collect(), false);
                Cases::gather(&mut self.circuit, values.into_iter().zip(gates).collect())
            }
        };
        self.fluents.insert(key, cases.clone());
        Ok(cases)
    }

    /// Evaluates the CPF of a ground fluent in some way.
    pub fn in_cpf<T>(
        &mut self,
        fluent: &GroundFluent,
        evaluate: impl FnOnce(&mut Self, &'t Expression) -> Result<T>,
    ) -> Result<T> {
        let cpf = self.task.pvariables[fluent.0].cpf.as_ref().expect("CPFs were checked");
        if self.nested >= MOST_NESTED {
            let message = format!("more than {MOST_NESTED} intermediate fluents each read the next");
            return Err(Error::limit(message).at(cpf.span));
        }
        self.count_step()?;
        let frame = Frame { owner: Some(fluent.clone()), bindings: fluent.1.clone(), guards: Vec::new() };
        let outer = std::mem::replace(&mut self.frame, frame);
        self.nested += 1;
        let result = evaluate(self, cpf);
        (self.frame, self.nested) = (outer, self.nested - 1);
        result
    }

    /// What the CPF of a ground fluent gives.
    pub fn cpf(&mut self, fluent: &GroundFluent) -> Result<Cases> {
        let range = self.task.pvariables[fluent.0].range;
        self.in_cpf(fluent, |this, cpf| match range {
            Range::Boolean => this.truth(cpf).map(Cases::of_truth),
            Range::Integer => {
                let whole = |value: &Value| match value.as_integer() {
                    Some(_) => Ok(value.clone()),
                    None => Err(format!("{value} is not a 64-bit integer")),
                };
                let results = this.cases(cpf)?.map(&mut this.circuit, whole);
                Ok(this.settle(results, &Value::ZERO, cpf.span))
            }
            Range::Real | Range::Objects(_) => this.cases(cpf),
        })
    }
}
