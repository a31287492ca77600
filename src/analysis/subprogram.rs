//! The rules that matter to one question or one fragment, over atoms that are numbered afresh.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::{Dependencies, is_constraint};
use crate::base::formula::Formula;
use crate::base::id::Id;
use crate::base::tuning::Tuning;
use crate::ground::fragment::Fragment;
use crate::ground::program::{AtomId, ChoiceId, GroundProgram, Literal, Rule};
use crate::ground::question::Question;

/// The atom that heads no rule, and so never holds.
pub const NEVER: AtomId = AtomId(0);

pub fn constant(value: bool) -> Literal {
    Literal::new(NEVER, !value)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Choice(ChoiceId),
    /// An input of a fragment, by its position.
    Input(usize),
}

/// A finite variable that gives some open atoms their values.
#[derive(Clone, Debug)]
pub struct Root {
    pub source: Source,
    /// The outcomes that it can have, in ascending order.
    pub outcomes: SmallVec<[u32; 4]>,
    /// Each of its atoms, with an outcome under which that atom holds. Sorted by outcome.
    pub atoms: SmallVec<[(AtomId, u32); 2]>,
}

/// The outcomes of a *switch*: a choice that stands for what was observed of one atom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observation {
    False,
    True,
    Missing,
}

impl Observation {
    pub const ALL: [Observation; 3] = [Observation::False, Observation::True, Observation::Missing];
}

#[derive(Clone)]
pub struct Subprogram {
    pub(super) atoms: usize,
    /// A rule without a head is a constraint. Whatever changes these, or `atoms`, calls `forget_dependencies`.
    pub(super) rules: Vec<Rule>,
    pub(super) dependencies: OnceLock<Arc<Dependencies>>,
    pub roots: Vec<Root>,
    /// The queries, or the outputs of a fragment.
    pub outputs: Vec<Literal>,
    /// Evidence on which the stable models of one total choice may disagree.
    pub evidence: Vec<Literal>,
    /// Literals without which a stable model does not count.
    pub assumed: Vec<Literal>,
    pub tuning: &'static Tuning,
}

impl Subprogram {
    pub(super) fn new(atoms: usize, rules: Vec<Rule>, tuning: &'static Tuning) -> Subprogram {
        let (dependencies, roots, outputs, evidence, assumed) = Default::default();
        Subprogram { atoms, rules, dependencies, roots, outputs, evidence, assumed, tuning }
    }

    /// Every choice may have every outcome, whatever its labels are.
    pub fn of_question(program: &GroundProgram, question: &Question, tuning: &'static Tuning) -> Subprogram {
        let rules = program.rules.iter().filter(has_effect).map(|rule| renamed(rule.clone(), after_never));
        let mut subprogram = Subprogram::new(program.names.len() + 1, rules.collect(), tuning);
        let root = |id| choice_root(program, id, |atom| Some(after_never(atom)));
        subprogram.roots = program.choices.ids().map(root).collect();
        subprogram.outputs = question.queries.iter().map(|query| subprogram.define(query)).collect();
        subprogram.evidence = vec![subprogram.define(&question.evidence)];
        subprogram
    }

    pub fn of_fragment(Fragment { program, rules, inputs, outputs }: Fragment, tuning: &'static Tuning) -> Subprogram {
        let mut numbers = FxHashMap::default();
        let mut local = |atom: AtomId| {
            let fresh = AtomId(numbers.len() as u32 + 1);
            *numbers.entry(atom).or_insert(fresh)
        };
        let (mut roots, mut given) = (Vec::new(), FxHashSet::default());
        for (position, input) in inputs.iter().enumerate() {
            given.extend(input.iter().flatten().copied());
            let pairs = input.iter().zip(0..).flat_map(|(atoms, value)| atoms.iter().map(move |&atom| (atom, value)));
            let atoms = pairs.map(|(atom, value)| (local(atom), value)).collect();
            roots.push(Root { source: Source::Input(position), outcomes: (0..input.len() as u32).collect(), atoms });
        }
        let rules = rules.iter().map(|&rule| &program.rules[rule]).filter(has_effect);
        let rules = rules.map(|rule| renamed(rule.clone(), &mut local)).collect();
        let outputs = outputs.iter().map(|&atom| local(atom).into()).collect();
        let read = |atom: AtomId| numbers.get(&atom).copied().filter(|_| !given.contains(&atom));
        for (id, choice) in program.choices.entries() {
            if choice.alternatives.iter().any(|one| read(one.atom).is_some()) {
                roots.push(choice_root(program, id, read));
            }
        }
        Subprogram { roots, outputs, ..Subprogram::new(numbers.len() + 1, rules, tuning) }
    }

    /// The number of atoms.
    pub fn atoms(&self) -> usize {
        self.atoms
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The dependency analysis of the rules. It is made on demand, and kept until they change.
    pub fn dependencies(&self) -> &Arc<Dependencies> {
        self.dependencies.get_or_init(|| Arc::new(Dependencies::new(self.atoms, &self.rules)))
    }

    pub(super) fn forget_dependencies(&mut self) {
        self.dependencies.take();
    }

    /// The rules that have an atom in their head.
    pub fn rules_of(&self, atom: AtomId) -> impl Iterator<Item = &Rule> + Clone {
        self.dependencies().rules[atom.index()].iter().map(|&id| &self.rules[id as usize])
    }

    /// The choices among the roots.
    pub fn choices(&self) -> impl Iterator<Item = (ChoiceId, &Root)> {
        self.roots.iter().filter_map(|root| match root.source {
            Source::Choice(choice) => Some((choice, root)),
            Source::Input(_) => None,
        })
    }

    /// The atoms through which a stable model can be removed: by a constraint, an assumption or an odd cycle.
    pub fn constraining(&self) -> impl Iterator<Item = AtomId> {
        let constraints = self.rules.iter().filter(|rule| rule.head.is_empty()).flat_map(|rule| &rule.body);
        constraints.chain(&self.assumed).map(|literal| literal.atom()).chain(self.dependencies().on_odd_cycles())
    }

    /// Whether some total choice may have no stable model that meets the assumptions.
    pub fn is_constrained(&self) -> bool {
        self.rules.iter().any(is_constraint) || self.constraining().next().is_some()
    }

    /// Drops the outcomes of choices that cannot occur.
    pub fn retain_outcomes(&mut self, is_possible: impl Fn(ChoiceId, usize) -> bool) {
        for root in &mut self.roots {
            if let Source::Choice(choice) = root.source {
                root.outcomes.retain(|outcome| is_possible(choice, *outcome as usize));
            }
        }
    }

    /// Adds the evidence that an atom of the ground program agrees with its switch. No pass may have run yet.
    pub fn add_switch(&mut self, atom: AtomId, switch: ChoiceId) {
        let (atom, [seen_false, seen_true, disagrees]) = (after_never(atom), [(); 3].map(|()| self.fresh_atom()));
        self.roots.push(Root {
            source: Source::Choice(switch),
            outcomes: Observation::ALL.iter().map(|&outcome| outcome as u32).collect(),
            atoms: smallvec![(seen_false, Observation::False as u32), (seen_true, Observation::True as u32)],
        });
        self.rules.push(Rule::new([disagrees], [seen_false.into(), atom.into()], None));
        self.rules.push(Rule::new([disagrees], [seen_true.into(), Literal::new(atom, false)], None));
        self.evidence.push(Literal::new(disagrees, false));
    }

    pub(super) fn fresh_atom(&mut self) -> AtomId {
        self.forget_dependencies();
        self.atoms += 1;
        AtomId::new(self.atoms - 1)
    }

    /// A literal that holds exactly when a formula over the ground program's atoms does.
    fn define(&mut self, formula: &Formula<AtomId>) -> Literal {
        let bodies: Vec<Vec<Literal>> = match formula {
            Formula::Atom(atom) => return after_never(*atom).into(),
            Formula::Not(inner) => return !self.define(inner),
            Formula::And(parts) => vec![parts.iter().map(|part| self.define(part)).collect()],
            Formula::Or(parts) => parts.iter().map(|part| vec![self.define(part)]).collect(),
            Formula::Iff(sides) => {
                let (left, right) = (self.define(&sides[0]), self.define(&sides[1]));
                vec![vec![left, right], vec![!left, !right]]
            }
        };
        let head = self.fresh_atom();
        self.rules.extend(bodies.into_iter().map(|body| Rule::new([head], body, None)));
        head.into()
    }
}

/// The number that [`Subprogram::of_question`] gives an atom of the ground program.
fn after_never(atom: AtomId) -> AtomId {
    AtomId(atom.0 + 1)
}

/// A choice rule with an empty head has none.
fn has_effect(rule: &&Rule) -> bool {
    !(rule.is_choice && rule.head.is_empty())
}

fn choice_root(program: &GroundProgram, id: ChoiceId, local: impl Fn(AtomId) -> Option<AtomId>) -> Root {
    let choice = &program.choices[id];
    let atoms = choice.alternatives.iter().zip(0..).filter_map(|(one, outcome)| Some((local(one.atom)?, outcome)));
    let outcomes = 0..choice.alternatives.len() as u32 + u32::from(!choice.exhaustive);
    Root { source: Source::Choice(id), outcomes: outcomes.collect(), atoms: atoms.collect() }
}

pub(super) fn renamed(mut rule: Rule, mut name: impl FnMut(AtomId) -> AtomId) -> Rule {
    rule.head.iter_mut().for_each(|atom| *atom = name(*atom));
    rule.body.iter_mut().for_each(|literal| *literal = Literal::new(name(literal.atom()), literal.is_positive()));
    rule
}
