//! One choice for each ground instance of a probabilistic clause.

use num_traits::{One, Zero};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bindings::Bindings;
use super::errors::Site;
use super::proofs::{Condition, Origin, ProofNodeId};
use super::{Frame, Resolver};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::{Number, Rational, TermId, Terms};
use crate::ground::declare::Labels;
use crate::ground::program::{Alternative, Label, LabelId};
use crate::ground::prolog::builtins::evaluate;
use crate::ground::prolog::clauses::database::{ClauseId, ClauseKind};

/// A computed probability may leave the range from 0 to 1 by this much through rounding.
const ROUNDING: f64 = 1e-14;

#[derive(Default)]
pub struct Choices {
    /// Whether a label of 0 or 1 leaves its head uncertain, since it may get another value later.
    pub variable_labels: bool,
    labels: Labels,
    by_term: FxHashMap<TermId, LabelId>,
    /// For a clause and the values of its variables, the node of its first alternative. The others follow it.
    instances: FxHashMap<(ClauseId, TermId), ProofNodeId>,
}

impl Resolver<'_> {
    /// Checks the labels that are written out, whether or not a query reaches them.
    pub fn check_labels(&mut self) -> Result<()> {
        for id in self.database.clauses.ids() {
            let clause = self.database.clauses[id].clone();
            let ClauseKind::Choice { exhaustive } = clause.kind else { continue };
            self.budget.check()?;
            let mut labels = SmallVec::new();
            for head in clause.heads() {
                if let Some(label) =
                    self.database.heads[head].label.filter(|&label| self.program.terms.is_ground(label))
                {
                    labels.push(self.label(label, clause.span, false)?);
                } else if let Some(error) =
                    self.database.heads[head].label.and_then(|label| unsupported_label(&self.program.terms, label))
                {
                    return Err(error.at(clause.span));
                }
            }
            if labels.len() == clause.heads().len() && (exhaustive || labels.len() > 1) {
                self.choices.labels.fit(&mut self.program, labels, exhaustive, clause.span)?;
            }
        }
        Ok(())
    }

    /// The condition that the frame's head is drawn, unless that is certain.
    pub fn draw(&mut self, frame: &Frame) -> Result<Option<Condition>> {
        let id = self.database.heads[frame.head].clause;
        let ground = self.database.clauses[id].variables == 0;
        let variables = if ground { Terms::NIL } else { self.compile(id)?.instance };
        let instance = frame.bindings.resolve(&mut self.program.terms, variables);
        let key = (id, instance.map_err(|error| self.locate(error, frame.position(None)))?);
        let first = match self.choices.instances.get(&key) {
            Some(&first) => first,
            None => self.choice(frame, id).inspect(|&first| _ = self.choices.instances.insert(key, first))?,
        };
        let offset = frame.head.0 - self.database.clauses[id].heads().next().expect("it has a head").0;
        let node = ProofNodeId(first.0 + offset);
        Ok((!self.tables.proofs.nodes[node].certain).then_some(node.into()))
    }

    fn choice(&mut self, frame: &Frame, id: ClauseId) -> Result<ProofNodeId> {
        let (clause, span) = (self.database.clauses[id].clone(), self.site(frame.position(None)).clause);
        let mut alternatives = SmallVec::new();
        for head in clause.heads() {
            let head = self.database.heads[head];
            let written = head.label.expect("every head of a choice has a label");
            let [atom, label] = [head.atom, written].map(|term| frame.bindings.resolve(&mut self.program.terms, term));
            let (head, label) =
                atom.and_then(|atom| Ok((atom, label?))).map_err(|error| self.locate(error, frame.position(None)))?;
            let label = self.label(label, span, label != written).map_err(|error| match clause.variables {
                0 => error,
                _ => error.note(format!("the head is `{}`", self.program.terms.brief(head))),
            })?;
            alternatives.push(Alternative { atom: self.program.auxiliary_atom(), label, head });
        }
        let exhaustive = clause.kind == ClauseKind::Choice { exhaustive: true };
        let choice = self.choices.labels.choice(&mut self.program, alternatives, exhaustive, span)?;
        let first = ProofNodeId(self.tables.proofs.nodes.len() as u32);
        for alternative in &self.program.choices[choice].alternatives {
            let Label { low, high } = &self.program.labels[alternative.label];
            let is_decided = !self.choices.variable_labels && (high.is_zero() || low.is_one());
            let node = if is_decided {
                self.tables.proofs.add(alternative.head, Origin::Other, None)
            } else {
                self.tables.proofs.add(alternative.head, Origin::Alternative(choice), Some(alternative.atom))
            };
            self.tables.proofs.nodes[node].certain = is_decided && low.is_one();
        }
        Ok(first)
    }

    /// The value of a ground label: an expression, or a list of two.
    fn label(&mut self, term: TermId, clause: Span, computed: bool) -> Result<LabelId> {
        if let Some(&label) = self.choices.by_term.get(&term) {
            return Ok(label);
        }
        let terms = &self.program.terms;
        let label = match terms.chain(Terms::CONS, term) {
            _ if let Some(error) = unsupported_label(terms, term) => Err(error),
            (ends, Terms::NIL) if let [low, high] = ends[..] => probability(terms, low, computed)
                .and_then(|low| Ok(Label { low, high: probability(terms, high, computed)? })),
            (ends, _) if ends.is_empty() => {
                probability(terms, term, computed).map(|low| Label { high: low.clone(), low })
            }
            _ => Err(Error::new("an interval has two ends, as in `[0.1,0.3]`")),
        };
        let label = label.map_err(|error| error.at(self.place(Site { clause, goal: term })))?;
        let label = self.choices.labels.label(&mut self.program, label, clause)?;
        self.choices.by_term.insert(term, label);
        Ok(label)
    }
}

fn probability(terms: &Terms, term: TermId, computed: bool) -> Result<Rational> {
    let value = evaluate(terms, &Bindings::new(0), term.into())?.expect("the label is ground");
    let is_beyond = |end, side| {
        value.compare(&Number::Integer(end)) == Some(side) && (value.float() - end as f64).abs() <= ROUNDING
    };
    match () {
        () if computed && is_beyond(1, std::cmp::Ordering::Greater) => Ok(Rational::one()),
        () if computed && is_beyond(0, std::cmp::Ordering::Less) => Ok(Rational::zero()),
        () => value.rational().ok_or_else(|| Error::new(format!("the probability {value} is not between 0 and 1"))),
    }
}

/// The error for a label of one of ProbLog's other modes.
fn unsupported_label(terms: &Terms, label: TermId) -> Option<Error> {
    match terms.parts(label)? {
        ("t", [_, ..]) => Some(Error::new("learnable probabilities, `t(P)::`, are not supported")),
        ("?", []) => {
            Some(Error::new("decisions, `?::`, are not supported").help(
                "declare each by `action_fluent(Atom).`, or by `action(Atom).` if just one is taken, and run `credal solve --horizon 1`"))
        }
        _ => None,
    }
}
