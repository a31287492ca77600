//! Complex actions and their derivatives. The derivative of an action by a step is what is left of it afterwards: that of
//! `seq(a, b)` is `b` if the step has `a`, and otherwise it has failed.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::base::error::{Error, Result};
use crate::base::id::{Id, id};
use crate::ground::program::AtomId;

pub const GRAMMAR: &str = "a complex action is built from declared actions, `any` and `fail` by `seq(A,B)`, \
    `either(A,B)`, `both(A,B)`, `neg(A)`, `within(N,A)` and `if(F,A,B)`";

/// How deep a complex action may nest.
const DEEPEST: usize = 10_000;

/// A way of writing complex actions: as terms in a program, or as text in a formula.
pub trait Notation {
    type Node: Copy;

    fn parts(&self, node: Self::Node) -> Option<(&str, Vec<Self::Node>)>;
    fn text(&self, node: Self::Node) -> String;
    /// Whether it is known to be a declared action.
    fn is_action(&self, node: Self::Node) -> bool;
}

/// An atom in a complex action.
pub enum ActionAtom<N> {
    Action(N),
    Test(N),
}

/// A complex action whose atoms are still as they were written.
pub enum ActionSyntax<N> {
    Action(N),
    Any,
    Fail,
    Seq(Box<[ActionSyntax<N>; 2]>),
    Either(Box<[ActionSyntax<N>; 2]>),
    Both(Box<[ActionSyntax<N>; 2]>),
    Neg(Box<ActionSyntax<N>>),
    Within(u32, Box<ActionSyntax<N>>),
    If(N, Box<[ActionSyntax<N>; 2]>),
}

impl<N: Copy> ActionSyntax<N> {
    pub fn read(node: N, notation: &impl Notation<Node = N>) -> Result<Self> {
        ActionSyntax::nested(node, notation, 0)
    }

    fn nested(node: N, notation: &impl Notation<Node = N>, depth: usize) -> Result<Self> {
        if depth > DEEPEST {
            return Err(Error::limit(format!("this complex action nests deeper than the limit of {DEEPEST}")));
        }
        let one = |part| ActionSyntax::nested(part, notation, depth + 1);
        let two = |first, second| Ok::<_, Error>(Box::new([one(first)?, one(second)?]));
        let Some((name, parts)) = notation.parts(node) else { return Ok(ActionSyntax::Action(node)) };
        let written = match (name, &parts[..]) {
            ("any", []) => ActionSyntax::Any,
            ("fail", []) => ActionSyntax::Fail,
            ("seq", &[first, second]) if !notation.is_action(node) => ActionSyntax::Seq(two(first, second)?),
            ("either", &[left, right]) if !notation.is_action(node) => ActionSyntax::Either(two(left, right)?),
            ("both", &[left, right]) if !notation.is_action(node) => ActionSyntax::Both(two(left, right)?),
            ("neg", &[inner]) if !notation.is_action(node) => ActionSyntax::Neg(Box::new(one(inner)?)),
            ("if", &[test, then, otherwise]) => ActionSyntax::If(test, two(then, otherwise)?),
            ("within", &[steps, inner]) if !notation.is_action(node) => {
                ActionSyntax::Within(deadline(&notation.text(steps))?, Box::new(one(inner)?))
            }
            ("seq" | "either" | "both" | "neg" | "if" | "within", [_, ..]) if !notation.is_action(node) => {
                let error = Error::new(format!("`{}` has the wrong number of arguments", notation.text(node)));
                return Err(error.note(GRAMMAR));
            }
            _ => return Ok(ActionSyntax::Action(node)),
        };
        if notation.is_action(node) {
            let error = Error::new(format!("`{}` is both a declared action and a word of norms", notation.text(node)));
            return Err(error.help("rename the action"));
        }
        Ok(written)
    }

    /// The same action over other nodes, which are made from left to right.
    pub fn map<M>(&self, make: &mut impl FnMut(ActionAtom<N>) -> M) -> ActionSyntax<M> {
        let mut two = |parts: &[Self; 2]| Box::new([parts[0].map(make), parts[1].map(make)]);
        match self {
            ActionSyntax::Any => ActionSyntax::Any,
            ActionSyntax::Fail => ActionSyntax::Fail,
            ActionSyntax::Seq(parts) => ActionSyntax::Seq(two(parts)),
            ActionSyntax::Either(parts) => ActionSyntax::Either(two(parts)),
            ActionSyntax::Both(parts) => ActionSyntax::Both(two(parts)),
            ActionSyntax::Action(node) => ActionSyntax::Action(make(ActionAtom::Action(*node))),
            ActionSyntax::Neg(inner) => ActionSyntax::Neg(Box::new(inner.map(make))),
            ActionSyntax::Within(steps, inner) => ActionSyntax::Within(*steps, Box::new(inner.map(make))),
            ActionSyntax::If(test, parts) => {
                ActionSyntax::If(make(ActionAtom::Test(*test)), Box::new([parts[0].map(make), parts[1].map(make)]))
            }
        }
    }
}

impl<N: Copy> ActionSyntax<N> {
    /// The action as text that does not depend on the order or the nesting of the operands of `either` and `both`.
    pub fn canonical_text(&self, show: &impl Fn(N) -> String) -> String {
        let text = |part: &Self| part.canonical_text(show);
        let operands = || self.operands().into_iter().map(text).sorted().join(",");
        match self {
            ActionSyntax::Action(node) => show(*node),
            ActionSyntax::Any => "any".into(),
            ActionSyntax::Fail => "fail".into(),
            ActionSyntax::Seq(parts) => format!("seq({},{})", text(&parts[0]), text(&parts[1])),
            ActionSyntax::Either(_) => format!("either({})", operands()),
            ActionSyntax::Both(_) => format!("both({})", operands()),
            ActionSyntax::Neg(inner) => format!("neg({})", text(inner)),
            ActionSyntax::Within(steps, inner) => format!("within({steps},{})", text(inner)),
            ActionSyntax::If(test, parts) => format!("if({},{},{})", show(*test), text(&parts[0]), text(&parts[1])),
        }
    }

    /// The operands of a nest of `either`s, or of `both`s.
    fn operands(&self) -> Vec<&Self> {
        let (mut pending, mut operands) = (vec![self], Vec::new());
        while let Some(part) = pending.pop() {
            match (self, part) {
                (ActionSyntax::Either(_), ActionSyntax::Either(parts))
                | (ActionSyntax::Both(_), ActionSyntax::Both(parts)) => pending.extend(parts.iter()),
                _ => operands.push(part),
            }
        }
        operands
    }
}

fn deadline(text: &str) -> Result<u32> {
    let wrong = || Error::new(format!("`within` takes a number of steps from 1 to {}, not `{text}`", u32::MAX));
    text.parse().ok().filter(|&steps| steps > 0).ok_or_else(wrong)
}

id!(pub ActId);

/// A complex action, or a derivative of one, which may be done or have failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Act {
    Done,
    Failed,
    Any,
    Fail,
    Action(AtomId),
    Seq(ActId, ActId),
    Either(ActId, ActId),
    Both(ActId, ActId),
    Neg(ActId),
    Within(u32, ActId),
    If(AtomId, ActId, ActId),
}

/// Interned actions.
pub struct Acts(IndexSet<Act, FxBuildHasher>);

impl Default for Acts {
    fn default() -> Self {
        Acts([Act::Done, Act::Failed, Act::Any, Act::Fail].into_iter().collect())
    }
}

/// A way of taking derivatives: by one known step, or by all steps at once.
pub trait Derive {
    /// An action for each of those steps.
    type Outcome: Copy;

    fn acts(&mut self) -> &mut Acts;
    fn constant(&mut self, act: ActId) -> Self::Outcome;
    fn branch(&mut self, atom: AtomId, then: Self::Outcome, otherwise: Self::Outcome) -> Self::Outcome;
    fn combine(&mut self, operator: Operator, left: Self::Outcome, right: Self::Outcome) -> Self::Outcome;

    /// What is left of an action after the step: [`Acts::DONE`], [`Acts::FAILED`] or the rest of it.
    fn derivative(&mut self, act: ActId) -> Self::Outcome {
        self.unfold(act)
    }

    /// The definition of [`Derive::derivative`].
    fn unfold(&mut self, act: ActId) -> Self::Outcome {
        let (done, failed) = (self.constant(Acts::DONE), self.constant(Acts::FAILED));
        let (operator, left, right) = match self.acts().0[act.index()] {
            Act::Done | Act::Any => return done,
            Act::Failed | Act::Fail => return failed,
            Act::Action(atom) => return self.branch(atom, done, failed),
            Act::If(test, then, otherwise) => {
                let (then, otherwise) = (self.derivative(then), self.derivative(otherwise));
                return self.branch(test, then, otherwise);
            }
            Act::Within(1, inner) => return self.derivative(inner),
            Act::Within(steps, inner) => {
                let later = self.acts().intern(Act::Within(steps - 1, inner));
                (Operator::Either, self.derivative(inner), self.constant(later))
            }
            Act::Seq(first, second) => (Operator::Seq, self.derivative(first), self.constant(second)),
            Act::Either(left, right) => (Operator::Either, self.derivative(left), self.derivative(right)),
            Act::Both(left, right) => (Operator::Both, self.derivative(left), self.derivative(right)),
            Act::Neg(inner) => (Operator::Neg, self.derivative(inner), done),
        };
        self.combine(operator, left, right)
    }
}

/// How the derivatives of two parts combine. `Neg` reads only the first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Seq,
    Either,
    Both,
    Neg,
}

impl Acts {
    pub const DONE: ActId = ActId(0);
    pub const FAILED: ActId = ActId(1);
    pub const ANY: ActId = ActId(2);
    pub const FAIL: ActId = ActId(3);

    pub fn intern(&mut self, act: Act) -> ActId {
        ActId::new(self.0.insert_full(act).0)
    }

    /// The atoms that any of the actions reads.
    pub fn atoms(&self) -> impl Iterator<Item = AtomId> {
        self.0.iter().filter_map(|act| if let Act::Action(atom) | Act::If(atom, ..) = *act { Some(atom) } else { None })
    }

    pub fn add<N: Copy>(
        &mut self,
        written: &ActionSyntax<N>,
        atom: &mut impl FnMut(ActionAtom<N>) -> Result<AtomId>,
    ) -> Result<ActId> {
        let act = match written {
            ActionSyntax::Any => return Ok(Acts::ANY),
            ActionSyntax::Fail => return Ok(Acts::FAIL),
            ActionSyntax::Action(node) => Act::Action(atom(ActionAtom::Action(*node))?),
            ActionSyntax::Seq(parts) => Act::Seq(self.add(&parts[0], atom)?, self.add(&parts[1], atom)?),
            ActionSyntax::Either(parts) => Act::Either(self.add(&parts[0], atom)?, self.add(&parts[1], atom)?),
            ActionSyntax::Both(parts) => Act::Both(self.add(&parts[0], atom)?, self.add(&parts[1], atom)?),
            ActionSyntax::Neg(inner) => Act::Neg(self.add(inner, atom)?),
            ActionSyntax::Within(steps, inner) => Act::Within(*steps, self.add(inner, atom)?),
            ActionSyntax::If(test, parts) => {
                Act::If(atom(ActionAtom::Test(*test))?, self.add(&parts[0], atom)?, self.add(&parts[1], atom)?)
            }
        };
        Ok(self.intern(act))
    }

    pub fn neg(&mut self, act: ActId) -> ActId {
        match self.0[act.index()] {
            Act::Done => Acts::FAILED,
            Act::Failed => Acts::DONE,
            Act::Neg(inner) => inner,
            _ => self.intern(Act::Neg(act)),
        }
    }

    pub fn combine(&mut self, operator: Operator, left: ActId, right: ActId) -> ActId {
        let (decisive, neutral, make): (_, _, fn(_, _) -> _) = match (operator, left) {
            (Operator::Neg, _) => return self.neg(left),
            (Operator::Seq, Acts::DONE) => return right,
            (Operator::Seq, Acts::FAILED) => return left,
            (Operator::Seq, _) => return self.intern(Act::Seq(left, right)),
            (Operator::Either, _) => (Acts::DONE, Acts::FAILED, Act::Either),
            (Operator::Both, _) => (Acts::FAILED, Acts::DONE, Act::Both),
        };
        match () {
            () if left == decisive || right == neutral || left == right => left,
            () if right == decisive || left == neutral => right,
            () => self.intern(make(left.min(right), left.max(right))),
        }
    }

    /// What is left of an action after a step in which just these atoms hold.
    pub fn after(&mut self, act: ActId, holds: &dyn Fn(AtomId) -> bool) -> ActId {
        KnownStep { acts: self, holds }.derivative(act)
    }
}

struct KnownStep<'a> {
    acts: &'a mut Acts,
    holds: &'a dyn Fn(AtomId) -> bool,
}

impl Derive for KnownStep<'_> {
    type Outcome = ActId;

    fn acts(&mut self) -> &mut Acts {
        self.acts
    }

    fn constant(&mut self, act: ActId) -> ActId {
        act
    }

    fn branch(&mut self, atom: AtomId, then: ActId, otherwise: ActId) -> ActId {
        if (self.holds)(atom) { then } else { otherwise }
    }

    fn combine(&mut self, operator: Operator, left: ActId, right: ActId) -> ActId {
        self.acts.combine(operator, left, right)
    }
}
