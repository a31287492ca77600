//! Visiting the outermost terms of a statement, each with what the statement does with it.

use super::ast::{
    Aggregate, BodyElement, Conditional, Head, Label, Literal, LiteralKind, Statement, StatementKind, Term,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An atom that the statement may derive.
    Derived,
    /// An atom in a body or a condition.
    Read,
    /// Any other term, such as a side of a comparison, a label or an atom of `#query`.
    Operand,
}

impl Statement {
    pub fn visit<'t>(&'t self, visit: &mut impl FnMut(Role, &'t Term)) {
        match &self.kind {
            StatementKind::Rule { head, body } => {
                head.visit(visit);
                body.iter().for_each(|element| element.visit(visit));
            }
            StatementKind::External(external) => {
                visit(Role::Derived, &external.atom);
                external.body.iter().for_each(|element| element.visit(visit));
                external.value.iter().for_each(|value| visit(Role::Operand, value));
            }
            StatementKind::Const(definition) => visit(Role::Operand, &definition.value),
            StatementKind::Defined(..) => {}
            StatementKind::Query(query) => query.atoms.iter().for_each(|atom| visit(Role::Operand, atom)),
        }
    }
}

impl Head {
    pub fn visit<'t>(&'t self, visit: &mut impl FnMut(Role, &'t Term)) {
        match self {
            Head::Atom(atom) => visit(Role::Derived, atom),
            Head::Disjunction(literals) => literals.iter().for_each(|literal| literal.visit(Role::Derived, visit)),
            Head::Aggregate(aggregate) => aggregate.visit(Role::Derived, visit),
            Head::Annotated { alternatives, .. } => {
                for (label, atom) in alternatives {
                    label.visit(visit);
                    visit(Role::Derived, atom);
                }
            }
            Head::Statistical(parts) => {
                visit(Role::Derived, &parts.0);
                parts.1.visit(visit);
            }
        }
    }
}

impl BodyElement {
    pub fn visit<'t>(&'t self, visit: &mut impl FnMut(Role, &'t Term)) {
        match self {
            BodyElement::Literal(literal) => literal.visit(Role::Read, visit),
            BodyElement::Aggregate { aggregate, .. } => aggregate.visit(Role::Read, visit),
        }
    }

    /// Visits the terms whose variables belong to the whole rule: those outside conditions and braces.
    pub fn visit_global<'t>(&'t self, visit: &mut impl FnMut(&'t Term)) {
        match self {
            BodyElement::Literal(Conditional { literal, condition: None }) => {
                literal.visit(Role::Read, &mut |_, term| visit(term))
            }
            BodyElement::Literal(_) => {}
            BodyElement::Aggregate { aggregate, .. } => {
                aggregate.left.iter().chain(&aggregate.right).for_each(|guard| visit(&guard.term))
            }
        }
    }
}

impl Label {
    fn visit<'t>(&'t self, visit: &mut impl FnMut(Role, &'t Term)) {
        visit(Role::Operand, &self.low);
        self.high.iter().for_each(|high| visit(Role::Operand, high));
    }
}

// Below, `role` is that of an atom outside a condition.

impl Aggregate {
    fn visit<'t>(&'t self, role: Role, visit: &mut impl FnMut(Role, &'t Term)) {
        self.left.iter().for_each(|guard| visit(Role::Operand, &guard.term));
        for element in &self.elements {
            element.tuple.iter().for_each(|term| visit(Role::Operand, term));
            element.literal.iter().for_each(|literal| literal.visit(role, visit));
            element.condition.iter().for_each(|literal| literal.visit(Role::Read, visit));
        }
        self.right.iter().for_each(|guard| visit(Role::Operand, &guard.term));
    }
}

impl Conditional {
    fn visit<'t>(&'t self, role: Role, visit: &mut impl FnMut(Role, &'t Term)) {
        self.literal.visit(role, visit);
        self.condition.iter().flatten().for_each(|literal| literal.visit(Role::Read, visit));
    }
}

impl Literal {
    fn visit<'t>(&'t self, role: Role, visit: &mut impl FnMut(Role, &'t Term)) {
        match &self.kind {
            LiteralKind::Boolean(_) => {}
            // `not a` in a head derives nothing.
            LiteralKind::Atom(atom) => visit(if self.nots == 0 { role } else { Role::Read }, atom),
            LiteralKind::Comparison(first, guards) => {
                visit(Role::Operand, first);
                guards.iter().for_each(|guard| visit(Role::Operand, &guard.term));
            }
        }
    }
}
