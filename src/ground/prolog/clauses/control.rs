//! Control constructs: the goals that are made of other goals.

use super::database::{Database, Scope};
use crate::base::term::{TermId, Terms};

/// The two halves of a condition: its first solution, and its having none.
const FIRST: &str = "$first";
const NONE: &str = "$none";

pub enum Control {
    And(Vec<TermId>),
    Or(Vec<TermId>),
    Not(TermId, Negation),
    /// The first solution that holds.
    First(TermId),
    /// Each solution that can hold, as if it were certain.
    Possible(TermId),
    Collect {
        template: TermId,
        goal: TermId,
        list: TermId,
        how: Collection,
    },
    /// A variable, or `call/N`, with the term that names the goal.
    Call(TermId),
    Atom,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Negation {
    Plain,
    /// From `forall`, whose variables are its own although another `forall` has the same names.
    Quantified,
    /// From an else branch, which does not wait.
    Otherwise,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Collection {
    /// `findall`: an element for each proof.
    Proofs,
    /// `all`: an element for each solution, and failure if there is none.
    Solutions,
    /// `all_or_none`.
    SolutionsOrNone,
}

/// Whether this is a construct that no program may define anew.
pub fn is_control(name: &str, arity: usize) -> bool {
    matches!(
        (name, arity),
        ("," | "&" | ";" | "->" | "\\=" | ":-" | "<-", 2) | ("\\+" | "not" | "call", 1..) | ("findall", 3) | (":-", 1)
    )
}

impl Control {
    pub fn of(terms: &mut Terms, database: &Database, scope: Scope, goal: TermId) -> Control {
        if terms.as_variable(goal).is_some() {
            return Control::Call(goal);
        }
        let collect = |template, goal, list, how| Control::Collect { template, goal, list, how };
        match terms.parts(goal).filter(|_| database.defined(terms, goal, scope).is_none()) {
            Some((",", [_, _])) => Control::And(terms.operands(Terms::AND, goal)),
            Some(("&", &[left, right])) => Control::And(vec![left, right]),
            Some((";", [_, _])) => Control::Or(branches(terms, goal)),
            Some(("->", &[condition, then])) => Control::And(vec![terms.compound(FIRST, &[condition]), then]),
            Some((FIRST | "once", &[goal])) => Control::First(goal),
            Some((NONE, &[goal])) => Control::Not(goal, Negation::Otherwise),
            Some(("ignore", &[goal])) => Control::Or([FIRST, NONE].map(|half| terms.compound(half, &[goal])).into()),
            Some(("\\+" | "not", goals @ [_, ..])) => {
                let goals = goals.to_vec();
                Control::Not(conjunction(terms, &goals), Negation::Plain)
            }
            Some(("\\=", &[left, right])) => Control::Not(terms.compound("=", &[left, right]), Negation::Plain),
            Some(("forall", &[range, test])) => {
                let fails = terms.compound("\\+", &[test]);
                Control::Not(conjunction(terms, &[range, fails]), Negation::Quantified)
            }
            Some(("possible", &[goal])) => Control::Possible(goal),
            Some(("findall", &[template, goal, list])) => collect(template, goal, list, Collection::Proofs),
            Some(("all", &[template, goal, list])) => collect(template, goal, list, Collection::Solutions),
            Some(("all_or_none", &[template, goal, list])) => {
                collect(template, goal, list, Collection::SolutionsOrNone)
            }
            Some(("call" | "call_nc", &[closure, ..])) => Control::Call(closure),
            _ => Control::Atom,
        }
    }
}

/// `a, b, c` from at least one goal.
pub fn conjunction(terms: &mut Terms, goals: &[TermId]) -> TermId {
    goals.iter().copied().rev().reduce(|rest, goal| terms.apply(Terms::AND, &[goal, rest])).expect("there is a goal")
}

/// The branches of `a ; b ; c`. `If -> Then ; Else` has two, one for each half of its condition.
fn branches(terms: &mut Terms, mut rest: TermId) -> Vec<TermId> {
    let mut branches = Vec::new();
    while let Some((";", &[left, right])) = terms.parts(rest) {
        rest = right;
        if let Some(("->", &[condition, _])) = terms.parts(left) {
            let none = terms.compound(NONE, &[condition]);
            rest = conjunction(terms, &[none, right]);
        }
        branches.push(left);
    }
    branches.push(rest);
    branches
}
