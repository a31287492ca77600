//! The ground program: rules over numbered atoms, and independent choices.
//!
//! ```text
//! 0.3::a; 0.5::b :- body.    becomes    a :- body, c1.  b :- body, c2.  choice {c1: 0.3, c2: 0.5}
//! ```
//!
//! An atom is *open* when something other than a rule gives it its value: the atom of an
//! [`Alternative`], a current-state fluent, or an action. No rule has an open atom in its head.
//! Any other atom without a rule is false.

use num_traits::{One, Zero};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::process::Process;
use crate::base::error::Error;
use crate::base::formula::Formula;
use crate::base::id::{IdVec, id};
use crate::base::source::Span;
use crate::base::term::{Rational, TermId, Terms};

id!(pub AtomId);
id!(pub RuleId);
id!(pub ChoiceId);

/// An atom or its default negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal(u32);

impl Literal {
    pub fn new(atom: AtomId, positive: bool) -> Literal {
        Literal(atom.0 << 1 | u32::from(!positive))
    }

    pub fn atom(self) -> AtomId {
        AtomId(self.0 >> 1)
    }

    pub fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }
}

impl From<AtomId> for Literal {
    fn from(atom: AtomId) -> Literal {
        Literal::new(atom, true)
    }
}

impl From<Literal> for Formula<AtomId> {
    fn from(literal: Literal) -> Formula<AtomId> {
        let atom = Formula::Atom(literal.atom());
        if literal.is_positive() { atom } else { !atom }
    }
}

impl std::ops::Not for Literal {
    type Output = Literal;

    fn not(self) -> Literal {
        Literal(self.0 ^ 1)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// A disjunction, which is empty in a constraint.
    pub head: SmallVec<[AtomId; 2]>,
    /// Whether this is a choice rule, `{a; b} :- body`, which may derive any subset of its head.
    pub is_choice: bool,
    pub body: SmallVec<[Literal; 4]>,
    /// Without it, the body is a conjunction.
    pub weight_body: Option<Box<WeightBody>>,
    /// The clause that this rule is an instance of, where that is known.
    pub origin: Option<Span>,
}

/// The body of a weight rule holds when the weights of its true literals sum to at least `bound`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WeightBody {
    pub bound: i64,
    /// One positive weight for each literal of the body.
    pub weights: Vec<i64>,
}

impl Rule {
    pub fn new(
        head: impl IntoIterator<Item = AtomId>,
        body: impl IntoIterator<Item = Literal>,
        origin: Option<Span>,
    ) -> Rule {
        Rule {
            head: head.into_iter().collect(),
            is_choice: false,
            body: body.into_iter().collect(),
            weight_body: None,
            origin,
        }
    }

    #[cfg(test)]
    pub fn body_holds(&self, holds: impl Fn(Literal) -> bool) -> bool {
        match &self.weight_body {
            None => self.body.iter().all(|&literal| holds(literal)),
            Some(weight_body) => {
                let met = self.body.iter().zip(&weight_body.weights).filter(|&(&literal, _)| holds(literal));
                met.map(|(_, weight)| weight).sum::<i64>() >= weight_body.bound
            }
        }
    }
}

/// A probability, or an interval of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub low: Rational,
    pub high: Rational,
}

impl Label {
    pub fn precise(probability: Rational) -> Label {
        Label { low: probability.clone(), high: probability }
    }

    pub fn is_precise(&self) -> bool {
        self.low == self.high
    }

    pub fn width(&self) -> Rational {
        &self.high - &self.low
    }
}

id!(
    /// The value of a label. Programs repeat a few values many times, so choices share them.
    pub LabelId
);

/// The label of one alternative of one choice, whatever its value. `0.5::a. 0.5::b.` has two, and one [`LabelId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ParameterId {
    pub choice: ChoiceId,
    pub alternative: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Alternative {
    /// The open atom that holds when this alternative is drawn.
    pub atom: AtomId,
    pub label: LabelId,
    /// The head that the user wrote, for messages.
    pub head: TermId,
}

/// One ground probabilistic clause. Its *outcomes* are its alternatives in order, then "none of them".
/// Its labels allow at least one distribution.
#[derive(Clone, Debug)]
pub struct Choice {
    pub alternatives: SmallVec<[Alternative; 1]>,
    /// Whether "none of them" has probability 0, as in `exactly_one(...)`.
    pub exhaustive: bool,
    pub origin: Span,
}

/// A question about the stable models: `query(a).`, `#query(a | e).` or `--query`.
#[derive(Clone, Debug)]
pub struct Query {
    /// As results print it.
    pub text: String,
    pub formula: Formula<AtomId>,
    /// The query's own condition, as typed. The program's evidence applies as well.
    pub given: Option<(String, Formula<AtomId>)>,
    pub origin: Span,
}

#[derive(Clone, Default)]
pub struct GroundProgram {
    pub terms: Terms,
    /// The name of each atom. Auxiliary atoms have none.
    pub names: IdVec<AtomId, Option<TermId>>,
    by_name: FxHashMap<TermId, AtomId>,
    pub rules: IdVec<RuleId, Rule>,
    pub labels: IdVec<LabelId, Label>,
    pub choices: IdVec<ChoiceId, Choice>,
    pub queries: Vec<Query>,
    pub evidence: Vec<(Literal, Span)>,
    /// Empty unless the program declares a decision process.
    pub process: Process,
    /// Why some clause that may lie on an odd cycle could not be grounded. It changes no answer, but the program
    /// may be inconsistent although these rules are not.
    pub unproved_loop: Option<Error>,
}

impl GroundProgram {
    /// The atom with this name, which is made if there is none yet.
    pub fn atom(&mut self, name: TermId) -> AtomId {
        *self.by_name.entry(name).or_insert_with(|| self.names.push(Some(name)))
    }

    pub fn find_atom(&self, name: TermId) -> Option<AtomId> {
        self.by_name.get(&name).copied()
    }

    pub fn auxiliary_atom(&mut self) -> AtomId {
        self.names.push(None)
    }

    pub fn show(&self, atom: AtomId) -> String {
        self.names[atom].map_or_else(|| format!("_aux({})", atom.0), |name| self.terms.show(name))
    }

    pub fn parameters(&self) -> impl Iterator<Item = ParameterId> {
        self.choices.entries().flat_map(|(choice, own)| {
            (0..own.alternatives.len() as u32).map(move |alternative| ParameterId { choice, alternative })
        })
    }

    /// The alternative that a parameter labels.
    pub fn alternative(&self, parameter: ParameterId) -> &Alternative {
        &self.choices[parameter.choice].alternatives[parameter.alternative as usize]
    }

    /// The bounds on each outcome of a choice, with "none of them" last.
    pub fn outcome_labels(&self, choice: ChoiceId) -> Vec<Label> {
        let choice = &self.choices[choice];
        let mut labels: Vec<Label> = choice.alternatives.iter().map(|one| self.labels[one.label].clone()).collect();
        let rest = |end: fn(&Label) -> &Rational| {
            let rest = labels.iter().fold(Rational::one(), |rest, label| rest - end(label));
            if choice.exhaustive { Rational::zero() } else { rest.max(Rational::zero()) }
        };
        labels.push(Label { low: rest(|label| &label.high), high: rest(|label| &label.low) });
        labels
    }

    pub fn is_interval(&self, choice: ChoiceId) -> bool {
        self.choices[choice].alternatives.iter().any(|one| self.labels[one.label].low != self.labels[one.label].high)
    }
}
