//! The predicates that are built in, and those that are refused by name.

use std::cmp::Ordering::{self, Equal, Greater, Less};

pub mod arithmetic;
mod inspect;
mod lists;
mod text;

pub use self::arithmetic::evaluate;
use self::inspect::Relation;
pub use self::inspect::{BuiltinResult, clause};
pub use self::text::plain;
use super::clauses::control::is_control;
use super::resolver::bindings::Bindings;
use crate::base::error::{Error, Result};
use crate::base::term::{Term, TermId, Terms};

/// The predicates that are written in Prolog.
pub const LIBRARY: &str = include_str!("library.pl");

/// `'$monitored'(violation(Name))` holds when a monitor or a rule raises that violation.
pub const MONITORED: &str = "$monitored";

#[derive(Clone, Copy)]
pub enum Builtin {
    Test(Test),
    /// Its result depends on whether its first `inspects` arguments have free variables.
    Relation {
        solve: Relation,
        inspects: usize,
    },
    /// `clause/2,3`.
    Clause,
    Output,
    Raise,
    Monitored,
}

/// A goal that has one solution at most.
#[derive(Clone, Copy)]
pub enum Test {
    Always(bool),
    Unify,
    Is,
    /// Compares the values of two expressions.
    Values(fn(Option<Ordering>) -> bool),
    /// Compares two terms in the standard order.
    Order(fn(Ordering) -> bool),
    /// Looks at the outermost layer of a term.
    Kind(fn(Term) -> bool),
}

pub struct TestResult {
    /// Nothing, while the test waits for a variable.
    pub holds: Option<bool>,
    /// Whether binding a variable could change the verdict.
    pub impure: bool,
}

const TESTS: [(&str, usize, Test); 29] = [
    ("true", 0, Test::Always(true)),
    ("otherwise", 0, Test::Always(true)),
    ("fail", 0, Test::Always(false)),
    ("false", 0, Test::Always(false)),
    ("=", 2, Test::Unify),
    ("is", 2, Test::Is),
    ("=:=", 2, Test::Values(|order| order == Some(Equal))),
    ("=\\=", 2, Test::Values(|order| order != Some(Equal))),
    ("<", 2, Test::Values(|order| order == Some(Less))),
    (">", 2, Test::Values(|order| order == Some(Greater))),
    ("=<", 2, Test::Values(|order| order.is_some_and(Ordering::is_le))),
    (">=", 2, Test::Values(|order| order.is_some_and(Ordering::is_ge))),
    ("==", 2, Test::Order(Ordering::is_eq)),
    ("\\==", 2, Test::Order(Ordering::is_ne)),
    ("@<", 2, Test::Order(Ordering::is_lt)),
    ("@>", 2, Test::Order(Ordering::is_gt)),
    ("@=<", 2, Test::Order(Ordering::is_le)),
    ("@>=", 2, Test::Order(Ordering::is_ge)),
    ("var", 1, Test::Kind(|term| matches!(term, Term::Variable(_)))),
    ("nonvar", 1, Test::Kind(|term| !matches!(term, Term::Variable(_)))),
    ("atom", 1, Test::Kind(|term| matches!(term, Term::Constant(_)))),
    ("number", 1, Test::Kind(|term| matches!(term, Term::Integer(_) | Term::Number(_)))),
    (
        "integer",
        1,
        Test::Kind(|term| matches!(term, Term::Integer(_)) || matches!(term, Term::Number(x) if x.is_integer())),
    ),
    ("float", 1, Test::Kind(|term| matches!(term, Term::Number(x) if !x.is_integer()))),
    ("string", 1, Test::Kind(|term| matches!(term, Term::Text(_)))),
    ("atomic", 1, Test::Kind(|term| !matches!(term, Term::Variable(_) | Term::Compound(..)))),
    ("simple", 1, Test::Kind(|term| !matches!(term, Term::Compound(..)))),
    ("compound", 1, Test::Kind(|term| matches!(term, Term::Compound(..)))),
    ("callable", 1, Test::Kind(|term| matches!(term, Term::Constant(_) | Term::Compound(..)))),
];

/// Each with its name, its arity, and how many arguments it inspects.
const RELATIONS: [(&str, usize, usize, Relation); 28] = [
    ("between", 3, 0, inspect::between),
    ("succ", 2, 0, inspect::succ),
    ("plus", 3, 0, inspect::plus),
    ("functor", 3, 0, inspect::functor),
    ("arg", 3, 0, inspect::arg),
    ("=..", 2, 0, inspect::univ),
    ("ground", 1, 1, inspect::ground),
    ("copy_term", 2, 1, inspect::copy_term),
    ("=@=", 2, 2, inspect::variant),
    ("subsumes_term", 2, 2, inspect::subsumes),
    ("subsumes_chk", 2, 2, inspect::subsumes),
    ("is_list", 1, 1, lists::is_list),
    ("length", 2, 0, lists::length),
    ("member", 2, 0, lists::member),
    ("nth0", 3, 0, lists::nth::<0>),
    ("nth1", 3, 0, lists::nth::<1>),
    ("sort", 2, 1, lists::sort),
    ("msort", 2, 1, lists::msort),
    ("keysort", 2, 1, lists::keysort),
    ("list_to_set", 2, 1, lists::list_to_set),
    ("enum_groups", 4, 1, lists::enum_groups),
    ("numlist", 3, 0, lists::numlist),
    ("reverse", 2, 0, lists::reverse),
    ("atom_number", 2, 0, text::atom_number),
    ("atom_length", 2, 0, text::atom_length),
    ("atom_chars", 2, 0, text::atom_chars),
    ("atom_concat", 3, 0, text::atom_concat),
    ("atomic_list_concat", 3, 0, text::atomic_list_concat),
];

impl Builtin {
    pub fn of(name: &str, arity: usize) -> Option<Builtin> {
        let test = TESTS.iter().find(|entry| (entry.1, entry.0) == (arity, name)).map(|entry| Builtin::Test(entry.2));
        test.or_else(|| match RELATIONS.iter().find(|entry| (entry.1, entry.0) == (arity, name)) {
            Some(&(.., inspects, solve)) => Some(Builtin::Relation { solve, inspects }),
            None if name == "clause" && matches!(arity, 2 | 3) => Some(Builtin::Clause),
            None if is_output(name, arity) => Some(Builtin::Output),
            None if name == "error" && arity > 0 => Some(Builtin::Raise),
            None => (name == MONITORED && arity == 1).then_some(Builtin::Monitored),
        })
    }
}

pub fn names() -> impl Iterator<Item = (&'static str, usize)> {
    let controls = [("findall", 3), ("forall", 2), ("call", 1), ("once", 1)];
    TESTS.iter().map(|entry| (entry.0, entry.1)).chain(RELATIONS.iter().map(|entry| (entry.0, entry.1))).chain(controls)
}

/// Whether a program may define this predicate. Its own `length/2` or `number/1` wins over ours.
pub fn is_definable(name: &str, arity: usize) -> bool {
    let is_word = name.starts_with(char::is_alphabetic) && !matches!(name, "true" | "fail" | "false" | "is");
    !is_control(name, arity) && (is_word || Builtin::of(name, arity).is_none())
}

fn is_output(name: &str, arity: usize) -> bool {
    matches!((name, arity), ("nl", 0) | ("write" | "writeln" | "writenl" | "debugprint" | "print" | "format", 1..))
}

const STRONG_NEGATION: &str = "strong negation, `-a`,";

/// Whether this is the error for `-a`, which clingo style has.
pub fn is_strong_negation(error: &Error) -> bool {
    error.message().starts_with(STRONG_NEGATION)
}

/// The error for a predicate or a construct of Prolog or ProbLog that is left out.
pub fn unsupported(name: &str, arity: usize) -> Option<Error> {
    let (what, help) = match (name, arity) {
        ("!", 0) => ("the cut, `!`,".into(), "write `(If -> Then ; Else)`, or guard the later clauses with `\\+`"),
        ("-", 1) => (STRONG_NEGATION.into(), "write `\\+ a` for \"not\", or give the negated atom a name of its own"),
        ("*->", 2) => ("the soft cut, `*->`,".into(), "write `(If, Then ; \\+ If, Else)`"),
        ("-->", 2) => {
            ("a grammar rule, `-->`,".into(), "write the clause with two more arguments for the list and its rest")
        }
        (":", 2) => ("a scope, `Scope:Goal`,".into(), "give the predicate an argument for the scope"),
        ("::", 2) => {
            ("a probability in a body".into(), "make it a probabilistic fact of its own; is a full stop missing?")
        }
        ("~" | "~=", 2) => {
            (format!("a distributional clause, `{name}`,"), "list the values in an annotated disjunction")
        }
        ("=>", 2) => ("`=>` of `library(collect)`".into(), "use `findall/3`"),
        _ => {
            let help = match (name, arity) {
                ("assert" | "asserta" | "assertz" | "retract" | "retractall" | "abolish", 1)
                | ("recorda" | "recordz" | "recorded" | "nb_setval" | "b_setval", 2..=3) => {
                    "the program cannot change while it is grounded"
                }
                ("subquery", 2..=5) => "ask for the probability by `query/1`",
                ("create_scope" | "find_scope" | "call_in_scope" | "subquery_in_scope", 2..) => "there are no scopes",
                ("consult" | "use_module", 1..=2) => "it can only be a directive, after `:-`",
                ("call_external" | "load_external", 1..=2) => "there are no Python externals",
                ("bagof" | "setof" | "aggregate_all", 3) => "use `findall/3` or `all/3`, with `sort/2`",
                ("sample_uniform1", 3) | ("random", 1) => "use `select_uniform/4`, or a probabilistic fact",
                ("catch", 3) | ("throw", 1) | ("try_call", 1..) => "there are no exceptions",
                ("numbervars" | "varnumbers", 2..=3) | ("cmd_args", 1) => "docs/prolog-style.md lists what is built in",
                _ => return None,
            };
            (format!("`{name}/{arity}`"), help)
        }
    };
    Some(Error::new(format!("{what} is not supported")).help(help))
}

impl Test {
    pub fn run(self, terms: &mut Terms, bindings: &mut Bindings, goal: TermId) -> Result<TestResult> {
        let argument = |position: usize| terms.arguments(goal)[position].into();
        let (holds, impure) = match self {
            Test::Always(holds) => (Some(holds), false),
            Test::Unify => (Some(bindings.unify(terms, argument(0), argument(1))), false),
            Test::Is => {
                let (result, value) = (argument(0), evaluate(terms, bindings, argument(1))?);
                let value = value.map(|value| terms.number(value));
                (value.map(|value| bindings.unify(terms, result, value.into())), false)
            }
            Test::Values(accepts) => {
                let values = evaluate(terms, bindings, argument(0))?.zip(evaluate(terms, bindings, argument(1))?);
                (values.map(|(x, y)| accepts(x.compare(&y))), false)
            }
            Test::Order(accepts) => {
                let (x, y) = (terms.arguments(goal)[0], terms.arguments(goal)[1]);
                let (x, y) = (bindings.expand(terms, x)?, bindings.expand(terms, y)?);
                (Some(accepts(terms.compare(x, y))), x != y && !(terms.is_ground(x) && terms.is_ground(y)))
            }
            Test::Kind(accepts) => {
                let term = terms.get(bindings.follow(terms, argument(0)).term);
                (Some(accepts(term)), matches!(term, Term::Variable(_)))
            }
        };
        Ok(TestResult { holds, impure })
    }
}
