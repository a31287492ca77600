//! A stratified fragment, renumbered, with its rules listed under the atoms that they watch.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::ChoiceIndex;
use crate::base::graph::{Components, Csr};
use crate::ground::fragment::Fragment;
use crate::ground::program::{AtomId, ChoiceId};

/// The local atom that heads the constraints.
pub const FAIL: u32 = 0;
/// An atom with at most this many rules is proved on demand from all of them.
const FEW_RULES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum AtomSource {
    /// An input gives its value, or it is false.
    Given,
    /// A local choice, and the outcome.
    Drawn(u32, u32),
    /// The rules of this component.
    Derived(u32),
}

#[derive(Clone, Copy)]
pub struct Condition {
    pub atom: u32,
    pub positive: bool,
    pub weight: i64,
}

#[derive(Clone, Copy)]
pub struct Clause {
    pub head: u32,
    /// The weight of the conditions that may fail while the body still holds.
    pub slack: i64,
    /// Whether a choice lies below the body.
    pub random: bool,
}

/// Atoms, choices and rules have local numbers here.
pub struct RuleIndex {
    pub atoms: Vec<AtomId>,
    pub choices: Vec<ChoiceId>,
    /// The outcomes of each choice that can have positive probability.
    pub outcomes: Csr<u32>,
    pub sources: Vec<AtomSource>,
    pub is_output: Vec<bool>,
    pub inputs: Vec<Csr<u32>>,
    pub clauses: Vec<Clause>,
    /// The cheapest conditions come first, and choices last.
    pub bodies: Csr<Condition>,
    pub component: Vec<u32>,
    /// The rules of each component that are tried whenever it is asked for.
    pub unwatched: Csr<u32>,
    /// The rules that are tried only in the contexts where this atom could hold.
    pub woken_by: Csr<u32>,
    /// The rules that read an atom within its own component.
    pub loops: Csr<u32>,
    pub is_recursive: Vec<bool>,
    pub has_output: Vec<bool>,
    /// The outputs that can hold without anything being woken.
    pub unwatched_outputs: Vec<u32>,
}

impl RuleIndex {
    pub fn new(choice_index: &ChoiceIndex, fragment: Fragment) -> Option<RuleIndex> {
        let mut atoms: IndexSet<AtomId, FxBuildHasher> = [AtomId(u32::MAX)].into_iter().collect();
        let mut local = |atom: AtomId| atoms.insert_full(atom).0 as u32;
        let (mut clauses, mut bodies) = (Vec::with_capacity(fragment.rules.len()), Csr::default());
        for rule in fragment.rules.iter().map(|&rule| &fragment.program.rules[rule]) {
            if rule.is_choice || rule.head.len() > 1 {
                return None;
            }
            let weight = |at: usize| rule.weight_body.as_ref().map_or(1, |weight_body| weight_body.weights[at]);
            let slack = rule.weight_body.as_ref().map_or(0, |it| it.weights.iter().sum::<i64>() - it.bound);
            clauses.push(Clause { head: rule.head.first().map_or(FAIL, |&head| local(head)), slack, random: false });
            bodies.push(rule.body.iter().enumerate().map(|(at, literal)| Condition {
                atom: local(literal.atom()),
                positive: literal.is_positive(),
                weight: weight(at),
            }));
        }
        let outputs: Vec<u32> = fragment.outputs.iter().map(|&atom| local(atom)).chain([FAIL]).collect();
        let renumber = |input: &&Csr<AtomId>| {
            let mut values = Csr::default();
            input.iter().for_each(|held| values.push(held.iter().filter_map(|a| Some(atoms.get_index_of(a)? as u32))));
            values
        };
        let inputs: Vec<Csr<u32>> = fragment.inputs.iter().map(renumber).collect();

        // How often an atom holds, as a share of the contexts. Only those below 1 can wake rules.
        let mut share = vec![0.0_f64; atoms.len()];
        for input in &inputs {
            input.iter().flatten().for_each(|&atom| share[atom as usize] += 1.0 / input.len() as f64);
        }
        let live = |&rule: &u32| share[clauses[rule as usize].head as usize] == 0.0;
        let rules_of =
            Csr::group(atoms.len(), (0..clauses.len() as u32).filter(live).map(|r| (clauses[r as usize].head, r)));
        let mut reads = Csr::default();
        rules_of.iter().for_each(|rules| reads.push(rules.iter().flat_map(|&r| &bodies[r as usize]).map(|it| it.atom)));
        let components = Components::new(&reads);

        let mut choices: IndexSet<ChoiceId, FxBuildHasher> = IndexSet::default();
        let source = |(local, &atom): (usize, &AtomId)| match choice_index.alternative(atom) {
            _ if share[local] > 0.0 => AtomSource::Given,
            Some((choice, outcome)) => AtomSource::Drawn(choices.insert_full(choice).0 as u32, outcome),
            None if rules_of[local].is_empty() => AtomSource::Given,
            None => AtomSource::Derived(components.of[local]),
        };
        let sources = atoms.iter().enumerate().map(source).collect();
        let mut outcomes = Csr::default();
        choices
            .iter()
            .for_each(|&choice| outcomes.push(choice_index.outcomes(choice).iter().map(|&(outcome, _)| outcome)));
        let mut index = RuleIndex {
            outcomes,
            is_output: vec![false; atoms.len()],
            atoms: atoms.into_iter().collect(),
            choices: choices.into_iter().collect(),
            sources,
            inputs,
            clauses,
            bodies,
            has_output: vec![false; components.members.len()],
            is_recursive: Vec::new(),
            component: components.of,
            unwatched: Csr::default(),
            woken_by: Csr::default(),
            loops: Csr::default(),
            unwatched_outputs: Vec::new(),
        };
        for &output in &outputs {
            index.is_output[output as usize] = true;
            index.has_output[index.component[output as usize] as usize] = true;
        }
        let mut rules = Csr::default();
        components
            .members
            .iter()
            .for_each(|atoms| rules.push(atoms.iter().flat_map(|&a| &rules_of[a as usize]).copied()));
        let triggers = index.analyse(&components.members, &rules, share)?;
        index.watch(&rules, &triggers);
        Some(index)
    }

    /// From the bottom up: checks the strata, orders the bodies, and finds each rule's rarest positive atom.
    fn analyse(&mut self, members: &Csr<u32>, rules: &Csr<u32>, mut share: Vec<f64>) -> Option<Vec<Option<u32>>> {
        let mut random: Vec<bool> = self.sources.iter().map(|source| matches!(source, AtomSource::Drawn(..))).collect();
        let (mut triggers, mut loops) = (vec![None; self.clauses.len()], Vec::new());
        for (component, (members, rules)) in members.iter().zip(rules.iter()).enumerate() {
            let (mut total, earlier_loops) = (0.0, loops.len());
            for &rule in rules {
                let (clause, body) = (&mut self.clauses[rule as usize], &self.bodies[rule as usize]);
                for condition in body.iter().filter(|it| self.component[it.atom as usize] == component as u32) {
                    condition.positive.then(|| loops.push((condition.atom, rule)))?;
                }
                clause.random = body.iter().any(|condition| random[condition.atom as usize]);
                let needed =
                    body.iter().filter(|it| it.positive && it.weight > clause.slack).map(|it| it.atom as usize);
                let outside = needed.filter(|&atom| self.component[atom] != component as u32 && share[atom] < 1.0);
                let rarest = outside.min_by(|&a, &b| share[a].total_cmp(&share[b]));
                total += rarest.map_or(1.0, |atom| share[atom]);
                triggers[rule as usize] = rarest.map(|atom| atom as u32);
            }
            self.is_recursive.push(loops.len() > earlier_loops);
            let any_random = rules.iter().any(|&rule| self.clauses[rule as usize].random);
            for atom in
                members.iter().map(|&atom| atom as usize).filter(|&atom| self.sources[atom] != AtomSource::Given)
            {
                random[atom] |= any_random;
                share[atom] = if rules.is_empty() || self.is_recursive[component] { 1.0 } else { total };
            }
        }
        self.loops = Csr::group(self.atoms.len(), loops);
        let cost = |head: u32, it: &Condition| match self.sources[it.atom as usize] {
            AtomSource::Given => 0,
            AtomSource::Derived(component) if component == self.component[head as usize] => 1,
            AtomSource::Derived(_) => 2 + u8::from(random[it.atom as usize]),
            AtomSource::Drawn(..) => 4,
        };
        let (mut ordered, mut body) = (Csr::default(), Vec::new());
        for (clause, conditions) in self.clauses.iter().zip(self.bodies.iter()) {
            body.extend(conditions);
            body.sort_by_key(|it| cost(clause.head, it));
            ordered.push(body.drain(..));
        }
        self.bodies = ordered;
        Some(triggers)
    }

    /// From the top down, decides which rules watch an atom: those of an output, of an atom with many rules, and of
    /// an atom that is watched. The rules of any other atom are tried only when a proof asks for it.
    fn watch(&mut self, rules: &Csr<u32>, triggers: &[Option<u32>]) {
        let mut wakes = vec![false; rules.len()];
        let (mut unwatched, mut woken) = (Vec::new(), Vec::new());
        for (component, rules) in rules.iter().enumerate().rev() {
            let is_watching = wakes[component] || self.has_output[component] || rules.len() > FEW_RULES;
            for &rule in rules {
                match triggers[rule as usize].filter(|_| is_watching) {
                    Some(atom) => {
                        wakes[self.component[atom as usize] as usize] = true;
                        woken.push((atom, rule));
                    }
                    None => unwatched.push((component as u32, rule)),
                }
            }
        }
        self.unwatched = Csr::group(rules.len(), unwatched);
        self.woken_by = Csr::group(self.atoms.len(), woken);
        let is_unwatched = |&atom: &u32| match self.sources[atom as usize] {
            AtomSource::Given => false,
            AtomSource::Drawn(..) => true,
            AtomSource::Derived(component) => !self.unwatched[component as usize].is_empty(),
        };
        self.unwatched_outputs =
            (0..self.atoms.len() as u32).filter(|&atom| self.is_output[atom as usize]).filter(is_unwatched).collect();
    }
}
