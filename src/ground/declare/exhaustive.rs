//! Rescales the rounded tables that give a multi-valued fluent its value.
//!
//! The heads of `0.333333::side(a,1); 0.333333::side(b,1); 0.333333::side(c,1).` leave 10⁻⁶ for "none of them", and
//! the fluent would then have no value. So they are meant to be exhaustive, also if they reach the fluent through rules.
//! The remainder is real where a negation leads from a head to the fluent, as `side(c,1) :- \+ side(a,1), ...` does.

use itertools::Itertools;
use num_traits::{One, Zero};
use rustc_hash::{FxHashMap, FxHashSet};

use super::checks::dependency_graph;
use super::labels::{Labels, is_nearly_one};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::{Csr, reachable};
use crate::base::id::Id;
use crate::base::term::Rational;
use crate::ground::process::{FluentId, FluentKind};
use crate::ground::program::{AtomId, Choice, ChoiceId, GroundProgram, LabelId};

/// A multi-valued fluent, and whether its value at the start is meant or its next one.
type Variable = (FluentId, bool);

pub fn rescale(program: &mut GroundProgram, budget: &Budget) -> Result<()> {
    let values = value_atoms(program);
    let short = if values.is_empty() { Vec::new() } else { short_choices(program) };
    if short.is_empty() {
        return Ok(());
    }
    let (effects, mut labels) = (Effects::new(program, values), Labels::default());
    for id in short {
        budget.check()?;
        let choice = &program.choices[id];
        if effects.needs_a_head(program, choice) {
            let (heads, origin) = (choice.alternatives.iter().map(|one| one.label).collect(), choice.origin);
            let rescaled = labels.fit(program, heads, true, origin)?;
            let choice = &mut program.choices[id];
            choice.alternatives.iter_mut().zip(rescaled).for_each(|(alternative, label)| alternative.label = label);
            choice.exhaustive = true;
        }
    }
    Ok(())
}

/// The atoms of which exactly one must hold for each variable.
fn value_atoms(program: &GroundProgram) -> FxHashMap<AtomId, Variable> {
    let fluents = program.process.fluents.entries().filter(|(_, fluent)| fluent.kind == FluentKind::Multivalued);
    let instances = fluents.flat_map(|(id, fluent)| fluent.instances.iter().map(move |instance| (id, instance)));
    instances.flat_map(|(id, instance)| [(instance.initially, (id, true)), (instance.next, (id, false))]).collect()
}

/// The choices whose labels fall short of 1 by no more than rounding.
fn short_choices(program: &GroundProgram) -> Vec<ChoiceId> {
    let mut known = FxHashMap::<Vec<LabelId>, bool>::default();
    let is_short = |&id: &ChoiceId| {
        let labels = program.choices[id].alternatives.iter().map(|one| one.label).collect();
        *known.entry(labels).or_insert_with_key(|labels| {
            let sum: Rational = labels.iter().map(|&label| &program.labels[label].high).sum();
            sum < Rational::one() && is_nearly_one(&sum)
        })
    };
    program.choices.ids().filter(is_short).collect()
}

struct Effects {
    values: FxHashMap<AtomId, Variable>,
    /// For each atom, the heads that read it on the way to a value, each with whether the atom can only help it.
    readers: Csr<(AtomId, bool)>,
}

impl Effects {
    fn new(program: &GroundProgram, values: FxHashMap<AtomId, Variable>) -> Effects {
        let is_read = reachable(&dependency_graph(program), values.keys().map(|atom| atom.0));
        let mut edges = Vec::new();
        for rule in program.rules.iter() {
            let is_definite = rule.head.len() == 1 && !rule.is_choice;
            for &head in rule.head.iter().filter(|head| is_read[head.index()]) {
                edges.extend(rule.body.iter().map(|one| (one.atom().0, (head, is_definite && one.is_positive()))));
            }
        }
        Effects { values, readers: Csr::group(program.names.len(), edges) }
    }

    /// Whether drawing no head would leave some variable without a value. That is so if no negation lies between the
    /// heads and the variable, and they lead to different values: one that held without them would be a second one.
    /// It is so too if the only head is itself a value.
    fn needs_a_head(&self, program: &GroundProgram, choice: &Choice) -> bool {
        let mut supported = FxHashMap::<Variable, (usize, FxHashSet<AtomId>)>::default();
        let mut negated = FxHashSet::default();
        for alternative in &choice.alternatives {
            let mut variables = FxHashSet::default();
            for (atom, is_monotone) in self.consequences(alternative.atom) {
                let Some(&variable) = self.values.get(&atom) else { continue };
                if is_monotone {
                    let (heads, values) = supported.entry(variable).or_default();
                    *heads += usize::from(variables.insert(variable));
                    values.insert(atom);
                } else {
                    negated.insert(variable);
                }
            }
        }
        let heads = choice.alternatives.iter().filter(|one| !program.labels[one.label].high.is_zero()).collect_vec();
        supported.iter().filter(|(variable, _)| !negated.contains(*variable)).any(|(_, (count, values))| {
            match heads[..] {
                [only] => program.find_atom(only.head).is_some_and(|atom| values.contains(&atom)),
                _ => *count >= heads.len() && values.len() > 1,
            }
        })
    }

    /// The atoms that read an atom in the end, each with whether that is by a path without negation.
    fn consequences(&self, atom: AtomId) -> FxHashSet<(AtomId, bool)> {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![(atom, true)]);
        while let Some((atom, is_monotone)) = pending.pop() {
            if seen.insert((atom, is_monotone)) {
                pending.extend(self.readers[atom.index()].iter().map(|&(head, helps)| (head, is_monotone && helps)));
            }
        }
        seen
    }
}
