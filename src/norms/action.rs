//! Complex actions, and what is left of one after a step: `seq(a, b)` leaves `b` after a step that has `a`.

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
pub enum Node<N> {
    Action(N),
    Test(N),
}

/// A complex action whose atoms are still as they were written.
pub enum Written<N> {
    Action(N),
    Any,
    Fail,
    Seq(Box<[Written<N>; 2]>),
    Either(Box<[Written<N>; 2]>),
    Both(Box<[Written<N>; 2]>),
    Neg(Box<Written<N>>),
    Within(u32, Box<Written<N>>),
    If(N, Box<[Written<N>; 2]>),
}

impl<N: Copy> Written<N> {
    pub fn read(node: N, notation: &impl Notation<Node = N>) -> Result<Self> {
        Written::nested(node, notation, 0)
    }

    fn nested(node: N, notation: &impl Notation<Node = N>, depth: usize) -> Result<Self> {
        if depth > DEEPEST {
            return Err(Error::limit(format!("this complex action nests deeper than the limit of {DEEPEST}")));
        }
        let one = |part| Written::nested(part, notation, depth + 1);
        let two = |first, second| Ok::<_, Error>(Box::new([one(first)?, one(second)?]));
        let Some((name, parts)) = notation.parts(node) else { return Ok(Written::Action(node)) };
        let written = match (name, &parts[..]) {
            ("any", []) => Written::Any,
            ("fail", []) => Written::Fail,
            ("seq", &[first, second]) if !notation.is_action(node) => Written::Seq(two(first, second)?),
            ("either", &[left, right]) if !notation.is_action(node) => Written::Either(two(left, right)?),
            ("both", &[left, right]) if !notation.is_action(node) => Written::Both(two(left, right)?),
            ("neg", &[inner]) if !notation.is_action(node) => Written::Neg(Box::new(one(inner)?)),
            ("if", &[test, then, otherwise]) => Written::If(test, two(then, otherwise)?),
            ("within", &[steps, inner]) if !notation.is_action(node) => {
                Written::Within(deadline(&notation.text(steps))?, Box::new(one(inner)?))
            }
            ("seq" | "either" | "both" | "neg" | "if" | "within", [_, ..]) if !notation.is_action(node) => {
                let error = Error::new(format!("`{}` has the wrong number of arguments", notation.text(node)));
                return Err(error.note(GRAMMAR));
            }
            _ => return Ok(Written::Action(node)),
        };
        if notation.is_action(node) {
            let error = Error::new(format!("`{}` is both a declared action and a word of norms", notation.text(node)));
            return Err(error.help("rename the action"));
        }
        Ok(written)
    }

    /// The same action over other nodes, which are made from left to right.
    pub fn map<M>(&self, make: &mut impl FnMut(Node<N>) -> M) -> Written<M> {
        let mut two = |parts: &[Self; 2]| Box::new([parts[0].map(make), parts[1].map(make)]);
        match self {
            Written::Any => Written::Any,
            Written::Fail => Written::Fail,
            Written::Seq(parts) => Written::Seq(two(parts)),
            Written::Either(parts) => Written::Either(two(parts)),
            Written::Both(parts) => Written::Both(two(parts)),
            Written::Action(node) => Written::Action(make(Node::Action(*node))),
            Written::Neg(inner) => Written::Neg(Box::new(inner.map(make))),
            Written::Within(steps, inner) => Written::Within(*steps, Box::new(inner.map(make))),
            Written::If(test, parts) => {
                Written::If(make(Node::Test(*test)), Box::new([parts[0].map(make), parts[1].map(make)]))
            }
        }
    }
}

impl<N: Copy> Written<N> {
    /// The action as text that does not depend on the order or the nesting of the operands of `either` and `both`.
    pub fn canonical_text(&self, show: &impl Fn(N) -> String) -> String {
        let text = |part: &Self| part.canonical_text(show);
        let operands = || self.operands().into_iter().map(text).sorted().join(",");
        match self {
            Written::Action(node) => show(*node),
            Written::Any => "any".into(),
            Written::Fail => "fail".into(),
            Written::Seq(parts) => format!("seq({},{})", text(&parts[0]), text(&parts[1])),
            Written::Either(_) => format!("either({})", operands()),
            Written::Both(_) => format!("both({})", operands()),
            Written::Neg(inner) => format!("neg({})", text(inner)),
            Written::Within(steps, inner) => format!("within({steps},{})", text(inner)),
            Written::If(test, parts) => format!("if({},{},{})", show(*test), text(&parts[0]), text(&parts[1])),
        }
    }

    /// The operands of a nest of `either`s, or of `both`s.
    fn operands(&self) -> Vec<&Self> {
        let (mut pending, mut operands) = (vec![self], Vec::new());
        while let Some(part) = pending.pop() {
            match (self, part) {
                (Written::Either(_), Written::Either(parts)) | (Written::Both(_), Written::Both(parts)) => {
                    pending.extend(parts.iter())
                }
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

/// A complex action, or what came of one.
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

/// How a step is read: with all its atoms known, or for every value of them at once.
pub trait Reader {
    /// Gives an action for each step that is being read.
    type Outcome: Copy;

    fn acts(&mut self) -> &mut Acts;
    fn constant(&mut self, act: ActId) -> Self::Outcome;
    fn branch(&mut self, atom: AtomId, then: Self::Outcome, otherwise: Self::Outcome) -> Self::Outcome;
    fn combine(&mut self, join: Join, left: Self::Outcome, right: Self::Outcome) -> Self::Outcome;

    /// What is left of an action after the step: [`Acts::DONE`], [`Acts::FAILED`] or the rest of it.
    fn read(&mut self, act: ActId) -> Self::Outcome {
        self.unfold(act)
    }

    /// The definition of [`Reader::read`].
    fn unfold(&mut self, act: ActId) -> Self::Outcome {
        let (done, failed) = (self.constant(Acts::DONE), self.constant(Acts::FAILED));
        let (join, left, right) = match self.acts().0[act.index()] {
            Act::Done | Act::Any => return done,
            Act::Failed | Act::Fail => return failed,
            Act::Action(atom) => return self.branch(atom, done, failed),
            Act::If(test, then, otherwise) => {
                let (then, otherwise) = (self.read(then), self.read(otherwise));
                return self.branch(test, then, otherwise);
            }
            Act::Within(1, inner) => return self.read(inner),
            Act::Within(steps, inner) => {
                let later = self.acts().intern(Act::Within(steps - 1, inner));
                (Join::Either, self.read(inner), self.constant(later))
            }
            Act::Seq(first, second) => (Join::Seq, self.read(first), self.constant(second)),
            Act::Either(left, right) => (Join::Either, self.read(left), self.read(right)),
            Act::Both(left, right) => (Join::Both, self.read(left), self.read(right)),
            Act::Neg(inner) => (Join::Neg, self.read(inner), done),
        };
        self.combine(join, left, right)
    }
}

/// How to put together what is left of two parts. `Neg` reads only the first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Join {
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
        written: &Written<N>,
        atom: &mut impl FnMut(Node<N>) -> Result<AtomId>,
    ) -> Result<ActId> {
        let act = match written {
            Written::Any => return Ok(Acts::ANY),
            Written::Fail => return Ok(Acts::FAIL),
            Written::Action(node) => Act::Action(atom(Node::Action(*node))?),
            Written::Seq(parts) => Act::Seq(self.add(&parts[0], atom)?, self.add(&parts[1], atom)?),
            Written::Either(parts) => Act::Either(self.add(&parts[0], atom)?, self.add(&parts[1], atom)?),
            Written::Both(parts) => Act::Both(self.add(&parts[0], atom)?, self.add(&parts[1], atom)?),
            Written::Neg(inner) => Act::Neg(self.add(inner, atom)?),
            Written::Within(steps, inner) => Act::Within(*steps, self.add(inner, atom)?),
            Written::If(test, parts) => {
                Act::If(atom(Node::Test(*test))?, self.add(&parts[0], atom)?, self.add(&parts[1], atom)?)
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

    pub fn join(&mut self, join: Join, left: ActId, right: ActId) -> ActId {
        let (decisive, neutral, make): (_, _, fn(_, _) -> _) = match (join, left) {
            (Join::Neg, _) => return self.neg(left),
            (Join::Seq, Acts::DONE) => return right,
            (Join::Seq, Acts::FAILED) => return left,
            (Join::Seq, _) => return self.intern(Act::Seq(left, right)),
            (Join::Either, _) => (Acts::DONE, Acts::FAILED, Act::Either),
            (Join::Both, _) => (Acts::FAILED, Acts::DONE, Act::Both),
        };
        match () {
            () if left == decisive || right == neutral || left == right => left,
            () if right == decisive || left == neutral => right,
            () => self.intern(make(left.min(right), left.max(right))),
        }
    }

    /// What is left of an action after a step in which just these atoms hold.
    pub fn after(&mut self, act: ActId, holds: &dyn Fn(AtomId) -> bool) -> ActId {
        KnownStep { acts: self, holds }.read(act)
    }
}

struct KnownStep<'a> {
    acts: &'a mut Acts,
    holds: &'a dyn Fn(AtomId) -> bool,
}

impl Reader for KnownStep<'_> {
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

    fn combine(&mut self, join: Join, left: ActId, right: ActId) -> ActId {
        self.acts.join(join, left, right)
    }
}
