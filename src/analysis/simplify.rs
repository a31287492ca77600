//! Propagation of the evidence, and substitution of the atoms that are constant or equal to another literal.

use std::hash::BuildHasher;
use std::mem::take;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{ComponentKind, NEVER, Subprogram, constant, is_normal};
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, Literal, Rule};

impl Subprogram {
    /// Splits conjunctions that must hold, and assumes the evidence that no guess can change: a total
    /// choice that misses such evidence misses it in all its stable models.
    pub(super) fn propagate_evidence(&mut self) {
        let dependencies = self.dependencies().clone();
        let guessed = dependencies.guessed();
        let units = self.rules.iter().filter(|rule| rule.head.is_empty() && rule.weight_body.is_none());
        let units = units.filter(|rule| rule.body.len() == 1).map(|rule| !rule.body[0]);
        let mut pending: Vec<_> = take(&mut self.evidence).into_iter().map(|literal| (literal, false)).collect();
        pending.extend(take(&mut self.assumed).into_iter().chain(units).map(|literal| (literal, true)));
        let mut seen = FxHashSet::default();
        while let Some((literal, required)) = pending.pop() {
            let (atom, required) = (literal.atom(), required || !guessed[literal.atom()]);
            if !seen.insert((literal, required)) {
                continue;
            }
            if required { &mut self.assumed } else { &mut self.evidence }.push(literal);
            if let (true, &[only]) = (literal.is_positive(), &dependencies.rules[atom.index()]) {
                let rule = &self.rules[only as usize];
                if is_normal(rule) && !dependencies.is_cyclic(atom) {
                    pending.extend(rule.body.iter().map(|&part| (part, required)));
                    if !required {
                        self.evidence.pop();
                    }
                }
            }
        }
    }

    /// Replaces each atom that is constant, equal to one literal or defined like another, from the lowest component up.
    pub(super) fn substitute(&mut self) {
        let (dependencies, size) = (self.dependencies().clone(), self.size());
        let mut values: IdVec<AtomId, Literal> = (0..self.atoms).map(|atom| AtomId::new(atom).into()).collect();
        let mut open = IdVec::filled(false, self.atoms);
        for root in &self.roots {
            root.atoms.iter().for_each(|&(atom, _)| open[atom] = true);
        }
        let mut assumed: IdVec<AtomId, Option<bool>> = IdVec::filled(None, self.atoms);
        self.assumed.iter().for_each(|literal| assumed[literal.atom()] = Some(literal.is_positive()));
        assumed[NEVER] = None;
        // What higher components read: an assumed atom is constant there, while its own rules check it.
        let mut seen = values.clone();
        let (mut alive, mut definitions) = (vec![true; self.rules.len()], StructuralHash::default());
        for members in dependencies.components.members.iter() {
            let members = || members.iter().map(|&atom| AtomId(atom));
            for _ in 0..self.tuning.substitution_rounds {
                let mut changed = false;
                for atom in members().filter(|&atom| !open[atom]) {
                    if values[atom] != atom.into() {
                        continue;
                    }
                    let own = &dependencies.rules[atom.index()];
                    for &id in own {
                        alive[id as usize] = alive[id as usize] && reduce(&mut self.rules[id as usize], &seen);
                    }
                    let rules_of = |atom: AtomId| {
                        let own = dependencies.rules[atom.index()].iter().filter(|&&id| alive[id as usize]);
                        own.map(|&id| &self.rules[id as usize])
                    };
                    let cyclic = dependencies.is_cyclic(atom);
                    let equal = || {
                        (!cyclic).then(|| definitions.earlier(atom, rules_of)).flatten().map(|earlier| seen[earlier])
                    };
                    if let Some(value) = equivalent(rules_of(atom), cyclic).or_else(equal) {
                        (values[atom], seen[atom], changed) = (value, value, true);
                    }
                }
                if !changed || members().len() == 1 {
                    break;
                }
            }
            for atom in members() {
                for &id in &dependencies.rules[atom.index()] {
                    let rule = &mut self.rules[id as usize];
                    let is_replaced = values[atom] != atom.into();
                    let stale = dependencies.kind(atom) != ComponentKind::Determined || members().len() > 1;
                    alive[id as usize] &=
                        if is_replaced && rule.head.len() == 1 { false } else { !stale || reduce(rule, &seen) };
                }
            }
            for atom in members() {
                seen[atom] = assumed[atom].map_or(values[atom], constant);
            }
        }
        let mut alive = alive.into_iter();
        self.rules.retain_mut(|rule| alive.next() == Some(true) && (!rule.head.is_empty() || reduce(rule, &seen)));
        self.outputs.iter_mut().chain(&mut self.evidence).for_each(|literal| *literal = value_of(*literal, &seen));
        self.assumed.iter_mut().for_each(|literal| *literal = value_of(*literal, &values));
        self.evidence.retain(|&literal| literal != constant(true));
        self.assumed.retain(|&literal| literal != constant(true));
        // Replacing an atom removes its rules, or the literals that read it. So an equal size means equal rules.
        if self.size() != size {
            self.forget_dependencies();
        }
    }

    /// The number of rules, of literals in their bodies, and of weight bodies.
    fn size(&self) -> usize {
        self.rules.iter().map(|rule| 1 + rule.body.len() + usize::from(rule.weight_body.is_some())).sum()
    }
}

/// Structural hashing: atoms on no cycle, by the hash of their rules. A grounder defines the same sum or condition again and again.
#[derive(Default)]
struct StructuralHash(FxHashMap<u64, AtomId>);

impl StructuralHash {
    /// An atom that was seen before, and has the same rules.
    fn earlier<'a, I>(&mut self, atom: AtomId, rules_of: impl Fn(AtomId) -> I) -> Option<AtomId>
    where
        I: Iterator<Item = &'a Rule>,
    {
        rules_of(atom).all(|rule| rule.head.len() == 1 && !rule.is_choice).then_some(())?;
        let bodies = |atom| rules_of(atom).map(|rule| (&rule.body, &rule.weight_body));
        let hash = bodies(atom).fold(0, |hash, body| FxBuildHasher.hash_one((hash, body)));
        let first = *self.0.entry(hash).or_insert(atom);
        (first != atom && bodies(first).eq(bodies(atom))).then_some(first)
    }
}

fn value_of(literal: Literal, values: &IdVec<AtomId, Literal>) -> Literal {
    if literal.is_positive() { values[literal.atom()] } else { !values[literal.atom()] }
}

/// The literal that an atom with these rules equals. Inside a cycle only a constant can replace it.
fn equivalent<'a>(mut rules: impl Iterator<Item = &'a Rule> + Clone, cyclic: bool) -> Option<Literal> {
    if rules.clone().any(|rule| is_normal(rule) && rule.body.is_empty()) {
        return Some(constant(true));
    }
    match (rules.next(), rules.next()) {
        (None, _) => Some(constant(false)),
        (Some(rule), None) if is_normal(rule) && rule.body.len() == 1 && !cyclic => Some(rule.body[0]),
        _ => None,
    }
}

/// Puts values into a rule's body. Returns whether the rule can still have an effect.
fn reduce(rule: &mut Rule, values: &IdVec<AtomId, Literal>) -> bool {
    rule.body.iter_mut().for_each(|literal| *literal = value_of(*literal, values));
    if let Some(weight_body) = &mut rule.weight_body {
        let terms = || rule.body.iter().copied().zip(weight_body.weights.iter().copied());
        let met: i64 = terms().filter(|&(literal, _)| literal == constant(true)).map(|(_, weight)| weight).sum();
        (rule.body, weight_body.weights) = terms().filter(|(literal, _)| literal.atom() != NEVER).unzip();
        weight_body.bound -= met;
        let slack = weight_body.weights.iter().sum::<i64>() - weight_body.bound;
        if weight_body.bound <= 0 {
            rule.body.clear();
        } else if slack < 0 || weight_body.weights.iter().any(|&weight| weight <= slack) {
            return slack >= 0;
        }
        rule.weight_body = None;
    }
    rule.body.retain(|literal| *literal != constant(true));
    rule.body.sort_unstable();
    rule.body.dedup();
    let contradictory = rule.body.contains(&constant(false)) || rule.body.windows(2).any(|pair| pair[0] == !pair[1]);
    let satisfied = |&head: &AtomId| values[head] == constant(true) || rule.body.binary_search(&head.into()).is_ok();
    !contradictory && (rule.is_choice || !rule.head.iter().any(satisfied))
}
