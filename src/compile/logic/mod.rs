//! The rules that matter to one question, over atoms numbered afresh, and the rewrites that shrink them.

pub mod dependency;
mod guesses;
mod normalize;
mod simplify;
mod slice;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::slice::Slicer;
use super::labels::Labels;
use crate::base::formula::Formula;
use crate::ground::fragment::Fragment;
use crate::ground::program::{AtomId, ChoiceId, GroundProgram, Literal, Rule};
use crate::ground::question::Question;

/// The atom that heads no rule.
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

#[derive(Clone, Debug, Default)]
pub struct Logic {
    pub atoms: usize,
    pub rules: Vec<Rule>,
    pub roots: Vec<Root>,
    /// The queries, or the outputs of a fragment.
    pub outputs: Vec<Literal>,
    /// Evidence on which the stable models of one total choice may disagree.
    pub evidence: Vec<Literal>,
    /// Literals without which a stable model does not count.
    pub assumed: Vec<Literal>,
}

impl Logic {
    pub fn of_question(program: &GroundProgram, question: &Question, labels: &Labels) -> Logic {
        let mut logic = Logic { atoms: program.names.len() + 1, ..Logic::default() };
        let local = Logic::local;
        logic.rules = program.rules.iter().map(|rule| renamed(rule.clone(), local)).collect();
        logic.roots =
            program.choices.ids().map(|id| choice_root(program, id, labels, |atom| Some(local(atom)))).collect();
        logic.outputs = question.queries.iter().map(|query| logic.define(query, &local)).collect();
        logic.evidence = vec![logic.define(&question.evidence, &local)];
        logic
    }

    /// The number that [`Logic::of_question`] gives an atom of the program.
    pub fn local(atom: AtomId) -> AtomId {
        AtomId(atom.0 + 1)
    }

    pub fn of_fragment(fragment: Fragment, labels: &mut Labels) -> Logic {
        let Fragment { program, rules, inputs, outputs } = fragment;
        let mut numbers = FxHashMap::default();
        let mut local = |atom: AtomId| {
            let fresh = AtomId(numbers.len() as u32 + 1);
            *numbers.entry(atom).or_insert(fresh)
        };
        let mut logic = Logic::default();
        let mut given = rustc_hash::FxHashSet::default();
        for (position, input) in inputs.iter().enumerate() {
            given.extend(input.iter().flatten().copied());
            let pairs = input.iter().zip(0..).flat_map(|(atoms, value)| atoms.iter().map(move |&atom| (atom, value)));
            let atoms = pairs.map(|(atom, value)| (local(atom), value)).collect();
            logic.roots.push(Root {
                source: Source::Input(position),
                outcomes: (0..input.len() as u32).collect(),
                atoms,
            });
        }
        logic.rules = rules.iter().map(|&rule| renamed(program.rules[rule].clone(), &mut local)).collect();
        logic.outputs = outputs.iter().map(|&atom| local(atom).into()).collect();
        logic.atoms = numbers.len() + 1;
        let read = |atom: AtomId| numbers.get(&atom).copied().filter(|_| !given.contains(&atom));
        for (id, choice) in program.choices.entries() {
            if choice.alternatives.iter().any(|one| read(one.atom).is_some()) {
                labels.include(program, id);
                logic.roots.push(choice_root(program, id, labels, read));
            }
        }
        logic
    }

    pub fn fresh_atom(&mut self) -> AtomId {
        self.atoms += 1;
        AtomId(self.atoms as u32 - 1)
    }

    /// A literal that holds exactly when the formula does.
    fn define(&mut self, formula: &Formula<AtomId>, local: &impl Fn(AtomId) -> AtomId) -> Literal {
        let bodies: Vec<Vec<Literal>> = match formula {
            Formula::Atom(atom) => return local(*atom).into(),
            Formula::Not(inner) => return !self.define(inner, local),
            Formula::And(parts) => vec![parts.iter().map(|part| self.define(part, local)).collect()],
            Formula::Or(parts) => parts.iter().map(|part| vec![self.define(part, local)]).collect(),
            Formula::Iff(sides) => {
                let (left, right) = (self.define(&sides[0], local), self.define(&sides[1], local));
                vec![vec![left, right], vec![!left, !right]]
            }
        };
        let head = self.fresh_atom();
        self.rules.extend(bodies.into_iter().map(|body| Rule::new([head], body, None)));
        head.into()
    }
}

fn choice_root(
    program: &GroundProgram,
    id: ChoiceId,
    labels: &Labels,
    local: impl Fn(AtomId) -> Option<AtomId>,
) -> Root {
    let alternatives = program.choices[id].alternatives.iter().zip(0..);
    let atoms = alternatives.filter_map(|(one, outcome)| Some((local(one.atom)?, outcome))).collect();
    Root {
        source: Source::Choice(id),
        outcomes: labels.of(id).support().map(|outcome| outcome as u32).collect(),
        atoms,
    }
}

fn renamed(mut rule: Rule, mut name: impl FnMut(AtomId) -> AtomId) -> Rule {
    rule.head.iter_mut().for_each(|atom| *atom = name(*atom));
    rule.body.iter_mut().for_each(|literal| *literal = Literal::new(name(literal.atom()), literal.is_positive()));
    rule
}

/// Whether a rule derives its one head whenever a conjunction holds.
pub fn is_normal(rule: &Rule) -> bool {
    rule.head.len() == 1 && !rule.is_choice && rule.weight_body.is_none()
}
