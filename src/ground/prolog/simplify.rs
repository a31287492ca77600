//! Removes what the tables could not: conditions that became certain after they were read, rules that can never
//! matter, repeats, and the choices that no rule reads. Each step keeps the stable models of every total choice.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, GroundProgram, Rule};

/// `open` are the atoms, besides those of choices, that can hold without a rule.
pub fn simplified(mut rules: Vec<Rule>, program: &GroundProgram, open: impl Iterator<Item = AtomId>) -> Vec<Rule> {
    rules.retain_mut(normalise);
    let mut support = IdVec::filled(0, program.names.len());
    let drawn = program.choices.iter().flat_map(|choice| &choice.alternatives).map(|one| one.atom);
    open.chain(drawn)
        .chain(rules.iter().flat_map(|rule| rule.head.iter().copied()))
        .for_each(|atom| support[atom] += 1);
    propagate(&mut rules, support);
    distinct(rules)
}

pub fn drop_unread_choices(program: &mut GroundProgram) {
    let mut read = IdVec::filled(false, program.names.len());
    program.process.utilities.iter().for_each(|utility| read[utility.atom] = true);
    program.rules.iter().flat_map(|rule| &rule.body).for_each(|literal| read[literal.atom()] = true);
    let choices = std::mem::take(&mut program.choices).into_iter();
    program.choices = choices.filter(|choice| choice.alternatives.iter().any(|one| read[one.atom])).collect();
}

/// Sorts a rule's atoms. False if its body is contradictory or holds its head, so that it can be dropped.
fn normalise(rule: &mut Rule) -> bool {
    rule.head.sort_unstable();
    rule.head.dedup();
    rule.body.sort_unstable();
    rule.body.dedup();
    rule.body.windows(2).all(|pair| pair[0] != !pair[1])
        && rule.head.iter().all(|&atom| rule.body.binary_search(&atom.into()).is_err())
}

fn fact(rule: &Rule) -> Option<AtomId> {
    if let ([atom], []) = (&rule.head[..], &rule.body[..]) { Some(*atom) } else { None }
}

/// A fact is true, and an atom without support is false. Both decide the literals that read them.
fn propagate(rules: &mut Vec<Rule>, mut support: IdVec<AtomId, u32>) {
    let mut value: IdVec<AtomId, Option<bool>> = support.iter().map(|&count| (count == 0).then_some(false)).collect();
    rules.iter().filter_map(fact).for_each(|atom| value[atom] = Some(true));
    let mut dead = vec![false; rules.len()];
    if rules.iter().flat_map(|rule| &rule.body).any(|literal| value[literal.atom()].is_some()) {
        let uses = (0..)
            .zip(rules.iter())
            .flat_map(|(id, rule)| rule.body.iter().map(move |one| (one.atom().0, (id, one.is_positive()))));
        let uses = Csr::<(u32, bool)>::group(value.len(), uses);
        let mut undecided: Vec<usize> = rules.iter().map(|rule| rule.body.len()).collect();
        let mut decided: Vec<AtomId> = value.ids().filter(|&atom| value[atom].is_some()).collect();
        while let Some(atom) = decided.pop() {
            for &(id, positive) in &uses[atom.index()] {
                let (id, holds) = (id as usize, value[atom] == Some(positive));
                if std::mem::replace(&mut dead[id], !holds) {
                    dead[id] = true;
                    continue;
                }
                undecided[id] -= usize::from(holds);
                for &head in &rules[id].head {
                    support[head] -= u32::from(!holds);
                    let derived = undecided[id] == 0 && rules[id].head.len() == 1;
                    if value[head].is_none() && (derived || support[head] == 0) {
                        value[head] = Some(derived);
                        decided.push(head);
                    }
                }
            }
        }
    }
    let mut dead = dead.into_iter();
    rules.retain_mut(|rule| {
        rule.body.retain(|literal| value[literal.atom()].is_none());
        dead.next() == Some(false) && (fact(rule).is_some() || rule.head.iter().all(|&atom| value[atom] != Some(true)))
    });
}

fn distinct(mut rules: Vec<Rule>) -> Vec<Rule> {
    let mut seen = HashTable::with_capacity(rules.len());
    let hash = |&id: &u32| FxBuildHasher.hash_one((&rules[id as usize].head, &rules[id as usize].body));
    let is_first = |id: u32| {
        let (rule, key) = (&rules[id as usize], hash(&id));
        let same = |&other: &u32| rules[other as usize].head == rule.head && rules[other as usize].body == rule.body;
        *seen.entry(key, same, hash).or_insert(id).get() == id
    };
    let mut first = (0..rules.len() as u32).map(is_first).collect::<Vec<bool>>().into_iter();
    rules.retain(|_| first.next() == Some(true));
    rules
}
