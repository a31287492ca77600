//! The atoms that stand for fluents in the program.

use std::borrow::Cow;

use itertools::Itertools;

use super::task::{GroundFluent, Pvariable, Range, Task};
use super::value::Value;
use crate::base::term::{operator, quoted};
use crate::ground::declare::Reserved;
use crate::ground::prolog::is_definable;
use crate::syntax::rddl::Role;

impl Pvariable<'_> {
    /// Whether it is one atom that holds or does not. The atoms of any other pvariable have its value as an argument.
    /// An action is the fluents that differ from their defaults, so one that is true by default has `f(false)`.
    pub fn is_proposition(&self) -> bool {
        self.range == Range::Boolean && !(self.role == Role::Action && self.default == Some(Value::ONE))
    }

    pub fn arity(&self) -> usize {
        self.parameters.len() + usize::from(!self.is_proposition()) + usize::from(self.role == Role::State)
    }

    /// Its name, unless Prolog style has another use for that. No name of RDDL ends in `_`, so adding one is safe.
    pub fn predicate(&self) -> String {
        let name = self.name.text;
        let is_taken = Reserved::is_name(name)
            || !is_definable(name, self.arity())
            || operator::prefix(name).or(operator::infix(name)).is_some()
            || matches!(name, "object" | "exactly_one")
            || name.starts_with("rddl_");
        if is_taken { quoted(&format!("{name}_")).into_owned() } else { quoted(name).into_owned() }
    }
}

impl Task<'_> {
    /// `@red` is `red`, and `@1` the integer 1.
    pub fn object_term(&self, object: usize) -> Cow<'_, str> {
        let name = self.objects[object];
        if name.parse::<u32>().is_ok_and(|number| number.to_string() == name) { name.into() } else { quoted(name) }
    }

    pub fn value_term(&self, range: Range, value: &Value) -> String {
        match range {
            Range::Boolean => (!value.is_zero()).to_string(),
            Range::Objects(_) => self.object_term(value.index()).into_owned(),
            Range::Integer | Range::Real => value.to_string(),
        }
    }

    /// `level(tank, high, 0)`: the objects, then the value, then the time.
    pub fn atom(&self, (id, objects): &GroundFluent, value: Option<&Value>, time: Option<u8>) -> String {
        let pvariable = &self.pvariables[*id];
        let objects = objects.iter().map(|&object| self.object_term(object as usize).into_owned());
        let value = value.filter(|_| !pvariable.is_proposition()).map(|value| self.value_term(pvariable.range, value));
        compound(&pvariable.predicate(), objects.chain(value).chain(time.map(|time| time.to_string())))
    }
}

pub fn compound(name: &str, arguments: impl IntoIterator<Item = String>) -> String {
    match arguments.into_iter().join(",") {
        arguments if arguments.is_empty() => name.to_owned(),
        arguments => format!("{name}({arguments})"),
    }
}
