//! A domain together with its instance, once every name is looked up and every type is checked.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::value::{Function, Value};
use crate::base::error::{Error, Result};
use crate::base::id::{IdVec, id};
use crate::base::source::Span;
use crate::syntax::rddl::{Comparison, Name, Role};

id!(pub TypeId);
id!(pub PvariableId);

/// Some objects, each by its position in [`Task::objects`].
pub type Tuple = SmallVec<[u32; 4]>;

/// A pvariable with objects for its parameters: `works(p1)`.
pub type GroundFluent = (PvariableId, Tuple);

#[derive(Default)]
pub struct Task<'a> {
    /// The objects and the enum values of all types.
    pub objects: IndexSet<&'a str, FxBuildHasher>,
    pub types: IdVec<TypeId, Type<'a>>,
    pub pvariables: IdVec<PvariableId, Pvariable<'a>>,
    /// The pvariables that have a CPF, each after those whose CPFs it reads.
    pub order: Vec<PvariableId>,
    pub reward: Option<Expression>,
    pub preconditions: Vec<Expression>,
    pub invariants: Vec<Expression>,
    pub terminations: Vec<Expression>,
}

pub struct Type<'a> {
    pub name: Name<'a>,
    pub objects: IndexSet<u32, FxBuildHasher>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Range {
    Boolean,
    Integer,
    Real,
    Objects(TypeId),
}

pub struct Pvariable<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<TypeId>,
    pub role: Role,
    pub range: Range,
    /// Only a pvariable whose values are objects can lack one.
    pub default: Option<Value>,
    /// What the instance assigns: the values of a non-fluent, or those of a state fluent at the start.
    pub assigned: FxHashMap<Tuple, Value>,
    /// Its variables are the parameters.
    pub cpf: Option<Expression>,
}

pub struct Expression {
    pub form: Form,
    pub span: Span,
}

pub enum Form {
    Constant(Value),
    /// By its position among the variables in scope, the outermost first.
    Variable(usize),
    Fluent {
        id: PvariableId,
        is_primed: bool,
        arguments: Vec<Expression>,
    },
    Not(Box<Expression>),
    Compare(Comparison, Box<[Expression; 2]>),
    Apply(Function, Vec<Expression>),
    /// `a + b + c` and `sum_{?x : t} a` alike.
    Fold(Fold, Operands),
    If(Box<[Expression; 3]>),
    /// One branch for each value that the subject can have. Those without a case of their own take the default.
    Switch {
        subject: Box<Expression>,
        cases: Vec<(Value, Expression)>,
        default: Option<Box<Expression>>,
    },
    Bernoulli(Box<Expression>),
    Binomial(Box<[Expression; 2]>),
    /// An object that is picked by the operands, of which there is one for each of `among`.
    Pick {
        by: Pick,
        among: Vec<u32>,
        operands: Operands,
    },
}

pub enum Operands {
    Listed(Vec<Expression>),
    /// The body, for each value of more variables of these types.
    Quantified(Vec<TypeId>, Box<Expression>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    And,
    Or,
    Sum,
    Product,
    Min,
    Max,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Least,
    Greatest,
    /// At random. The operands sum to 1.
    Probability,
    /// At random. One more object, the last, has the rest of the probability.
    ProbabilityOrLast,
    /// At random, in proportion to the operands.
    Weight,
}

impl Task<'_> {
    /// The number of tuples of objects of these types.
    pub fn count(&self, types: &[TypeId]) -> f64 {
        types.iter().map(|&of| self.types[of].objects.len() as f64).product()
    }

    /// Every tuple of objects of these types, with the last varying fastest.
    pub fn tuples(&self, types: &[TypeId]) -> impl Iterator<Item = Tuple> {
        (0..self.count(types) as usize).map(move |mut index| {
            let object = |&of: &TypeId| {
                let objects = &self.types[of].objects;
                let object = objects[index % objects.len()];
                index /= objects.len();
                object
            };
            let mut tuple: Tuple = types.iter().rev().map(object).collect();
            tuple.reverse();
            tuple
        })
    }

    pub fn instances(&self, id: PvariableId) -> impl Iterator<Item = GroundFluent> {
        self.tuples(&self.pvariables[id].parameters).map(move |tuple| (id, tuple))
    }

    /// The ground fluents of one kind, in the order of their declarations.
    pub fn fluents(&self, role: Role) -> impl Iterator<Item = GroundFluent> {
        self.pvariables.ids().filter(move |&id| self.pvariables[id].role == role).flat_map(|id| self.instances(id))
    }

    /// The value of a non-fluent, that of a state fluent at the start, or the default of an action fluent.
    pub fn given_value(&self, fluent: &GroundFluent, span: Span) -> Result<Value> {
        let pvariable = &self.pvariables[fluent.0];
        pvariable.assigned.get(&fluent.1).or(pvariable.default.as_ref()).cloned().ok_or_else(|| {
            Error::new(format!("`{}` has no default, and the instance gives it no value", self.show(fluent))).at(span)
        })
    }

    /// A ground fluent as RDDL writes it, for messages.
    pub fn show(&self, (id, arguments): &GroundFluent) -> String {
        let name = self.pvariables[*id].name.text;
        let arguments: Vec<&str> = arguments.iter().map(|&object| self.objects[object as usize]).collect();
        if arguments.is_empty() { name.to_owned() } else { format!("{name}({})", arguments.join(", ")) }
    }
}

impl Operands {
    pub fn expressions(&self) -> &[Expression] {
        match self {
            Operands::Listed(all) => all,
            Operands::Quantified(_, body) => std::slice::from_ref(body),
        }
    }
}

impl Expression {
    /// Visits this expression and all within it.
    pub fn visit<'e>(&'e self, visit: &mut impl FnMut(&'e Expression)) {
        visit(self);
        let inner: &[Expression] = match &self.form {
            Form::Constant(_) | Form::Variable(_) => &[],
            Form::Fluent { arguments, .. } | Form::Apply(_, arguments) => arguments,
            Form::Not(inner) | Form::Bernoulli(inner) => std::slice::from_ref(inner),
            Form::Compare(_, inner) | Form::Binomial(inner) => &inner[..],
            Form::If(inner) => &inner[..],
            Form::Fold(_, operands) | Form::Pick { operands, .. } => operands.expressions(),
            Form::Switch { subject, cases, default } => {
                cases.iter().map(|(_, branch)| branch).chain(default.as_deref()).for_each(|it| it.visit(visit));
                std::slice::from_ref(subject)
            }
        };
        inner.iter().for_each(|inner| inner.visit(visit));
    }

    /// Whether it is itself a draw.
    pub fn is_random(&self) -> bool {
        match self.form {
            Form::Pick { by, .. } => !matches!(by, Pick::Least | Pick::Greatest),
            Form::Bernoulli(_) | Form::Binomial(_) => true,
            _ => false,
        }
    }
}
