//! Operands joined by binary operators, between one pair of brackets: how they group, and when that is in doubt.
//!
//! Spot binds temporal operators tighter than Boolean ones, and PRISM and Storm bind them looser. So `F a & b` is
//! `(F a) & b` in one tradition and `F (a & b)` in the other. LTL is grouped as in Spot, and the forms that a user of
//! the other tradition would write with another meaning are refused.

use std::ops::Range;

use super::Ltl;

/// The binary operators, from the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Iff,
    Implies,
    Xor,
    Or,
    And,
    /// `U`, `W`, `R` or `M`, which bind alike, with its bound.
    Temporal(char, Option<u32>),
}

impl Operator {
    fn precedence(self) -> u8 {
        match self {
            Operator::Iff => 0,
            Operator::Implies => 1,
            Operator::Xor => 2,
            Operator::Or => 3,
            Operator::And => 4,
            Operator::Temporal(..) => 5,
        }
    }

    fn is_temporal(self) -> bool {
        matches!(self, Operator::Temporal(..))
    }

    /// Whether a chain of it becomes one node. The others group to the right, so each use deepens the tree.
    pub fn is_flat(self) -> bool {
        matches!(self, Operator::And | Operator::Or)
    }

    fn apply<A>(self, left: Ltl<A>, right: Ltl<A>) -> Ltl<A> {
        let not = |inner| Ltl::Not(Box::new(inner));
        match self {
            Operator::Iff => Ltl::Iff(Box::new([left, right])),
            Operator::Implies => Ltl::Or(vec![not(left), right]),
            Operator::Xor => not(Ltl::Iff(Box::new([left, right]))),
            Operator::Or | Operator::And => unreachable!("a flat operator takes all its operands at once"),
            Operator::Temporal('U', bound) => Ltl::Until(bound, Box::new([left, right])),
            Operator::Temporal('W', bound) => Ltl::WeakUntil(bound, Box::new([left, right])),
            Operator::Temporal('R', bound) => Ltl::Release(bound, Box::new([left, right])),
            Operator::Temporal(_, bound) => not(Ltl::WeakUntil(bound, Box::new([not(left), not(right)]))),
        }
    }
}

/// An atom or a bracket, with the unary operators before it.
pub struct Operand<A> {
    pub formula: Ltl<A>,
    /// Its place in the text.
    pub bytes: Range<usize>,
    /// If one of those operators is temporal, where the operand of the last such begins.
    pub scope: Option<usize>,
}

impl<A> Operand<A> {
    /// Whether it reads as a temporal formula that stands on its own. `(X b)` does not: only PRISM needs those
    /// brackets, and only to put it under an earlier operator, as in `F a & (X b)`.
    fn stands_alone(&self) -> bool {
        let is_unary = matches!(self.formula, Ltl::Next(_) | Ltl::Finally(..) | Ltl::Globally(..));
        self.scope.is_some() || (self.formula.is_temporal() && !is_unary)
    }
}

/// There is one operator between each two operands.
pub struct Infix<A> {
    pub operands: Vec<Operand<A>>,
    pub operators: Vec<Operator>,
}

/// A stretch of text, and the two parts of it that could stand in brackets.
pub struct Ambiguity {
    pub bytes: Range<usize>,
    pub brackets: [Range<usize>; 2],
}

impl<A> Infix<A> {
    pub fn group(self) -> Ltl<A> {
        group(&mut self.operands.into_iter().map(|operand| operand.formula), &self.operators)
    }

    pub fn ambiguity(&self) -> Option<Ambiguity> {
        (0..self.operators.len()).find_map(|at| self.mixed_arrows(at).or_else(|| self.mixed_with_temporal(at)))
    }

    /// `a -> b <-> c` and `a <-> b -> c`, where the first arrow is the operator at `at`.
    fn mixed_arrows(&self, at: usize) -> Option<Ambiguity> {
        let is_arrow = |operator| matches!(operator, Operator::Iff | Operator::Implies);
        if !is_arrow(self.operators[at]) {
            return None;
        }
        let middle = self.extend_right(at + 1, |operator| !is_arrow(operator));
        self.operators.get(middle).filter(|&&second| second != self.operators[at])?;
        let last = self.operators.len();
        Some(Ambiguity { bytes: self.bytes(0, last), brackets: [self.bytes(at + 1, last), self.bytes(0, middle)] })
    }

    /// `F a & b`, `a & b U c` and `a U b | c`, where the Boolean operator is the one at `at`.
    fn mixed_with_temporal(&self, at: usize) -> Option<Ambiguity> {
        if self.operators[at].is_temporal() {
            return None;
        }
        let (left, right) = (at, at + 1);
        let ends_until = at > 0 && self.operators[at - 1].is_temporal();
        let begins_until = self.operators.get(right).is_some_and(|operator| operator.is_temporal());
        let boolean_end = || self.extend_right(right, |operator| !operator.is_temporal());
        let is_captured = !self.operands[right].stands_alone();
        if let Some(scope) = self.operands[left].scope.filter(|_| is_captured) {
            let bytes = self.bytes(left, boolean_end());
            Some(Ambiguity { brackets: [scope..bytes.end, self.bytes(left, left)], bytes })
        } else if ends_until && is_captured {
            let (first, last) = (self.extend_left(left, Operator::is_temporal), boolean_end());
            let brackets = [self.bytes(left, last), self.bytes(first, left)];
            Some(Ambiguity { bytes: self.bytes(first, last), brackets })
        } else if begins_until && self.operators[at] != Operator::Implies {
            let first = self.extend_left(left, |operator| !operator.is_temporal() && operator != Operator::Implies);
            let last = self.extend_right(right, Operator::is_temporal);
            let brackets = [self.bytes(first, right), self.bytes(right, last)];
            Some(Ambiguity { bytes: self.bytes(first, last), brackets })
        } else {
            None
        }
    }

    /// The last operand that such operators join to this one.
    fn extend_right(&self, operand: usize, joins: impl Fn(Operator) -> bool) -> usize {
        operand + self.operators[operand..].iter().take_while(|&&operator| joins(operator)).count()
    }

    fn extend_left(&self, operand: usize, joins: impl Fn(Operator) -> bool) -> usize {
        operand - self.operators[..operand].iter().rev().take_while(|&&operator| joins(operator)).count()
    }

    fn bytes(&self, first: usize, last: usize) -> Range<usize> {
        self.operands[first].bytes.start..self.operands[last].bytes.end
    }
}

/// Splits at the loosest operator, and takes one more operand than there are operators.
fn group<A>(operands: &mut impl Iterator<Item = Ltl<A>>, operators: &[Operator]) -> Ltl<A> {
    let Some((at, &loosest)) = operators.iter().enumerate().min_by_key(|(_, operator)| operator.precedence()) else {
        return operands.next().expect("each operator has its operands");
    };
    if loosest.is_flat() {
        let parts = operators.split(|&operator| operator == loosest).map(|part| group(operands, part)).collect();
        return if loosest == Operator::And { Ltl::And(parts) } else { Ltl::Or(parts) };
    }
    let left = group(operands, &operators[..at]);
    loosest.apply(left, group(operands, &operators[at + 1..]))
}
