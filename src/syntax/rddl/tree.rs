//! The syntax tree of RDDL. Names are not looked up yet.

use crate::base::source::Span;
use crate::base::term::Number;

/// A name without its `?`, `@`, `$` or prime, and its place with them.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

#[derive(Default)]
pub struct Blocks<'a> {
    pub domains: Vec<Domain<'a>>,
    pub non_fluents: Vec<NonFluents<'a>>,
    pub instances: Vec<Instance<'a>>,
}

pub struct Domain<'a> {
    pub name: Name<'a>,
    /// Each type with its enum values. An object type has none.
    pub types: Vec<Objects<'a>>,
    pub pvariables: Vec<Pvariable<'a>>,
    pub cpfs: Vec<Cpf<'a>>,
    pub reward: Option<Expression<'a>>,
    /// `action-preconditions` and `state-action-constraints`.
    pub preconditions: Vec<Expression<'a>>,
    pub invariants: Vec<Expression<'a>>,
    pub terminations: Vec<Expression<'a>>,
}

pub struct Objects<'a> {
    pub of: Name<'a>,
    pub names: Vec<Name<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    NonFluent,
    State,
    Action,
    /// `interm-fluent` and `derived-fluent`.
    Intermediate,
    Observation,
}

/// A parameterised variable: `works(pump) : { state-fluent, bool, default = false }`.
pub struct Pvariable<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<Name<'a>>,
    pub role: Role,
    pub range: Name<'a>,
    pub default: Option<Expression<'a>>,
}

/// A conditional probability function: `works'(?p) = ...`.
pub struct Cpf<'a> {
    pub name: Name<'a>,
    pub is_primed: bool,
    pub parameters: Vec<Name<'a>>,
    pub body: Expression<'a>,
}

/// What a `non-fluents` block says. An instance may say it too.
#[derive(Default)]
pub struct Facts<'a> {
    pub domain: Option<Name<'a>>,
    pub objects: Vec<Objects<'a>>,
    pub values: Vec<Assignment<'a>>,
}

pub struct NonFluents<'a> {
    pub name: Name<'a>,
    pub facts: Facts<'a>,
}

pub struct Instance<'a> {
    pub name: Name<'a>,
    pub facts: Facts<'a>,
    pub non_fluents: Option<Name<'a>>,
    pub start: Vec<Assignment<'a>>,
    /// `max-nondef-actions`, unless it is infinite.
    pub concurrency: Option<(usize, Span)>,
    pub horizon: Option<usize>,
    /// `horizon = terminate-when (...)`.
    pub termination: Option<Expression<'a>>,
    pub discount: Option<f64>,
}

/// `f(a, b) = 3`. `f(a, b)` alone assigns true, and `~f(a, b)` false.
pub struct Assignment<'a> {
    pub name: Name<'a>,
    pub arguments: Vec<Name<'a>>,
    pub value: Expression<'a>,
}

pub struct Expression<'a> {
    pub form: Form<'a>,
    pub span: Span,
}

pub enum Form<'a> {
    Boolean(bool),
    Number(Number),
    Variable(Name<'a>),
    /// `@red` or `$c1`.
    Object(Name<'a>),
    /// A pvariable, a distribution such as `Bernoulli(p)`, or an object without its sign.
    Application {
        name: Name<'a>,
        is_primed: bool,
        arguments: Vec<Expression<'a>>,
    },
    /// `max[a, b]`.
    Function(Name<'a>, Vec<Expression<'a>>),
    Not(Box<Expression<'a>>),
    Negative(Box<Expression<'a>>),
    /// Two operands, or more if the operator is associative. `a - b` is the sum of `a` and `-b`.
    Operation(Operator, Vec<Expression<'a>>),
    /// `sum_{?x : t} body`. Each variable comes with its type.
    Aggregation {
        name: Name<'a>,
        variables: Vec<(Name<'a>, Name<'a>)>,
        body: Box<Expression<'a>>,
    },
    If(Box<[Expression<'a>; 3]>),
    /// The case without a label is the default.
    Switch(Box<Expression<'a>>, Vec<(Option<Expression<'a>>, Expression<'a>)>),
    /// `Discrete(type, @a : p, @b : otherwise)`, or `UnnormDiscrete`.
    Discrete {
        is_normalised: bool,
        of: Name<'a>,
        outcomes: Vec<(Name<'a>, Option<Expression<'a>>)>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Equivalent,
    Implies,
    Or,
    And,
    Compare(Comparison),
    Add,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    /// The comparison that holds with the sides swapped.
    pub fn mirrored(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::AtMost => Comparison::AtLeast,
            Comparison::Greater => Comparison::Less,
            Comparison::AtLeast => Comparison::AtMost,
            symmetric => symmetric,
        }
    }
}
