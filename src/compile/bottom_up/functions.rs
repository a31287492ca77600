//! Each atom as a diagram over the choices and the guesses, from the lowest component up.
//!
//! Where a component negates its own atom, or has a choice rule for it, it reads the atom's guess. What is
//! left is the reduct, whose least model is a fixpoint. A guess is stable where it agrees with that model.
//!
//! Any operation may be interrupted. Its result is dropped then, and the same step is taken again later.

use itertools::Itertools;

use super::levels::{EncodedChoice, Levels};
use super::order::VariableOrder;
use crate::analysis::ComponentKind;
use crate::base::diagram::{Bdd, BddManager};
use crate::base::id::{Id, IdVec};
use crate::compile::weight_body::at_least;
use crate::ground::program::{AtomId, Literal, Rule};

pub struct Functions<'a> {
    order: &'a VariableOrder<'a>,
    pub levels: Levels,
    pub diagrams: BddManager,
    /// The cube of all guesses.
    guesses: Bdd,
    of: IdVec<AtomId, Bdd>,
    /// When each atom was last computed, and when that last changed it, as counts of literals read.
    visited: IdVec<AtomId, u64>,
    changed: IdVec<AtomId, u64>,
    pub literals_read: u64,
    /// The component that is being compiled.
    component: usize,
    current_literals: usize,
    literals_done: usize,
    /// What must hold for the guesses to be a stable model.
    conditions: Vec<Bdd>,
    /// Where they are one, and the variable for the evidence has its value.
    models: Option<Bdd>,
    /// For each query so far, over the choices: the values that it and the evidence take in some stable model.
    pub answers: Vec<Bdd>,
}

impl<'a> Functions<'a> {
    pub fn new(order: &'a VariableOrder<'a>, levels: Levels) -> Functions<'a> {
        let (atoms, mut diagrams) = (order.subprogram.atoms(), BddManager::default());
        let mut of = IdVec::filled(Bdd::FALSE, atoms);
        for EncodedChoice { digits, values } in &levels.choices {
            for (value, position) in values.iter().zip(0..) {
                value.atom.into_iter().for_each(|atom| of[atom] = digits.equal(&mut diagrams, position));
            }
        }
        Functions {
            order,
            guesses: diagrams.cube(levels.guesses.iter().flatten().copied()),
            levels,
            diagrams,
            of,
            visited: IdVec::filled(0, atoms),
            changed: IdVec::filled(0, atoms),
            literals_read: 0,
            component: 0,
            current_literals: 0,
            literals_done: 0,
            conditions: Vec::new(),
            models: None,
            answers: Vec::new(),
        }
    }

    pub fn is_done(&self) -> bool {
        self.answers.len() == self.order.subprogram.outputs.len()
    }

    /// The share of the program that is done once the current component is. A positive loop without
    /// guesses does not count yet, since elimination is mostly better at those.
    pub fn progress(&self) -> f64 {
        let VariableOrder { subprogram, dependencies, .. } = self.order;
        let is_fixpoint =
            |members: &[u32]| members.len() > 1 && dependencies.kinds[self.component] == ComponentKind::Determined;
        let current = if self.members().is_some_and(is_fixpoint) { 0 } else { self.current_literals };
        let reached = self.literals_done + current + self.answers.len();
        reached as f64 / (dependencies.graph.items() + subprogram.outputs.len()) as f64
    }

    fn members(&self) -> Option<&'a [u32]> {
        let components = &self.order.dependencies.components.members;
        (self.component < components.len()).then(|| &components[self.component])
    }

    /// Does the next piece of work. `None` if it was interrupted.
    pub fn step(&mut self) -> Option<()> {
        if let Some(members) = self.members() {
            return if self.sweep(members)? { Some(()) } else { self.close(members) };
        }
        let Some(models) = self.models else {
            let models = self.models();
            self.models = Some(self.completed(models)?);
            return Some(());
        };
        let query = self.equals_all(self.levels.query, &[self.order.subprogram.outputs[self.answers.len()]]);
        let answer = self.diagrams.exists_and(self.guesses, models, query);
        self.answers.push(self.completed(answer)?);
        Some(())
    }

    /// A diagram, unless its operation was interrupted.
    fn completed(&self, f: Bdd) -> Option<Bdd> {
        (!self.diagrams.is_full()).then_some(f)
    }

    /// Recomputes each atom whose rules read something new. Returns whether the fixpoint may need another sweep.
    fn sweep(&mut self, members: &[u32]) -> Option<bool> {
        let (VariableOrder { subprogram, dependencies, .. }, mut again) = (self.order, false);
        for atom in members.iter().rev().map(|&atom| AtomId(atom)) {
            let (below, visited) = (&dependencies.graph[atom.index()], self.visited[atom]);
            self.literals_read += 1 + below.len() as u64;
            let is_current = visited > 0 && below.iter().all(|&other| self.changed[AtomId(other)] < visited);
            if is_current || dependencies.rules[atom.index()].is_empty() {
                continue;
            }
            let bodies = subprogram.rules_of(atom).map(|rule| self.body(rule)).collect_vec();
            let function = self.diagrams.any(bodies);
            self.completed(function)?;
            self.visited[atom] = self.literals_read;
            if std::mem::replace(&mut self.of[atom], function) != function {
                (self.changed[atom], again) = (self.literals_read, dependencies.is_cyclic(atom));
            }
        }
        Some(again)
    }

    /// Requires the negated atoms to be as guessed. Higher components then read the guess, which is the smaller diagram.
    fn close(&mut self, members: &[u32]) -> Option<()> {
        for atom in members.iter().map(|&atom| AtomId(atom)).filter(|&atom| self.order.negated[atom]) {
            let guess = self.guess(atom, true);
            let agrees = self.diagrams.iff(guess, self.of[atom]);
            self.conditions.push(self.completed(agrees)?);
        }
        for atom in members.iter().map(|&atom| AtomId(atom)).filter(|&atom| self.order.negated[atom]) {
            self.of[atom] = self.guess(atom, true);
        }
        self.component += 1;
        let size = |&atom: &u32| self.order.dependencies.graph[atom as usize].len();
        self.literals_done += self.current_literals;
        self.current_literals = self.members().unwrap_or_default().iter().map(size).sum();
        Some(())
    }

    fn models(&mut self) -> Bdd {
        let (subprogram, mut conditions) = (self.order.subprogram, self.conditions.clone());
        conditions.extend(subprogram.assumed.iter().map(|&literal| self.literal(literal)));
        for constraint in subprogram.rules().iter().filter(|rule| rule.head.is_empty()) {
            let broken = self.body(constraint);
            conditions.push(self.diagrams.not(broken));
        }
        conditions.push(self.equals_all(self.levels.evidence, &subprogram.evidence));
        self.diagrams.all(conditions)
    }

    /// That the variable at this level equals a conjunction.
    fn equals_all(&mut self, level: u32, literals: &[Literal]) -> Bdd {
        let parts = literals.iter().map(|&literal| self.literal(literal)).collect_vec();
        let (holds, fails) = (self.diagrams.all(parts), self.diagrams.literal(level, false));
        self.diagrams.xor(holds, fails)
    }

    /// Where a rule fires in the reduct.
    fn body(&mut self, rule: &Rule) -> Bdd {
        let (head, dependencies) = (rule.head.first().copied(), self.order.dependencies);
        let is_inner = |atom| head.is_some_and(|head| dependencies.are_mutual(head, atom));
        let parts = rule.body.iter().map(|&part| match !part.is_positive() && is_inner(part.atom()) {
            true => self.guess(part.atom(), false),
            false => self.literal(part),
        });
        let mut parts = parts.collect_vec();
        if let Some(weight_body) = &rule.weight_body {
            let terms = parts.into_iter().zip(weight_body.weights.iter().copied()).collect();
            return at_least(&mut self.diagrams, terms, weight_body.bound);
        }
        parts.extend(head.filter(|_| rule.is_choice).map(|head| self.guess(head, true)));
        self.diagrams.all(parts)
    }

    fn literal(&mut self, literal: Literal) -> Bdd {
        let function = self.of[literal.atom()];
        if literal.is_positive() { function } else { self.diagrams.not(function) }
    }

    fn guess(&mut self, atom: AtomId, value: bool) -> Bdd {
        self.diagrams.literal(self.levels.guesses[atom].expect("the order has a guess for it"), value)
    }
}
