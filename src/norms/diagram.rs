//! Functions from a step's atoms to numbers, as ordered multi-terminal decision diagrams. Equal functions have equal ids, given
//! that exactly one of the exclusive actions holds.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::base::id::{Id, id};
use crate::ground::program::AtomId;

id!(pub DiagramId);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Diagram {
    Leaf(u32),
    /// Branches on the exclusive action, at the root only. It lists the actions that differ from the rest, in ascending order.
    Action {
        cases: Box<[(AtomId, DiagramId)]>,
        otherwise: DiagramId,
    },
    /// Branches on any other atom. Levels are given out in the order in which atoms are first met.
    Test {
        level: usize,
        then: DiagramId,
        otherwise: DiagramId,
    },
}

pub struct Manager<'a> {
    nodes: IndexSet<Diagram, FxBuildHasher>,
    tests: IndexSet<AtomId, FxBuildHasher>,
    exclusive: &'a FxHashSet<AtomId>,
    /// The nodes and the cases that have been made, for the limit on size.
    pub size: usize,
}

/// The results of one operation, by its operands.
pub type Memo = FxHashMap<(DiagramId, DiagramId), DiagramId>;

impl<'a> Manager<'a> {
    pub fn new(exclusive: &'a FxHashSet<AtomId>) -> Self {
        Manager { nodes: IndexSet::default(), tests: IndexSet::default(), exclusive, size: 0 }
    }

    pub fn get(&self, diagram: DiagramId) -> &Diagram {
        &self.nodes[diagram.index()]
    }

    pub fn exclusive(&self) -> &FxHashSet<AtomId> {
        self.exclusive
    }

    /// The atom of each level.
    pub fn tests(&self) -> &IndexSet<AtomId, FxBuildHasher> {
        &self.tests
    }

    /// The children of an inner node: the one under each atom that it reads, and the one where none of them holds.
    pub fn cases(&self, node: DiagramId) -> (Vec<(AtomId, DiagramId)>, DiagramId) {
        match *self.get(node) {
            Diagram::Action { ref cases, otherwise } => (cases.to_vec(), otherwise),
            Diagram::Test { level, then, otherwise } => (vec![(self.tests[level], then)], otherwise),
            Diagram::Leaf(_) => unreachable!("a leaf has no children"),
        }
    }

    pub fn leaf(&mut self, value: u32) -> DiagramId {
        self.intern(Diagram::Leaf(value))
    }

    fn intern(&mut self, diagram: Diagram) -> DiagramId {
        let size = if let Diagram::Action { cases, .. } = &diagram { cases.len().div_ceil(4) } else { 1 };
        let (index, is_new) = self.nodes.insert_full(diagram);
        self.size += usize::from(is_new) * size;
        DiagramId::new(index)
    }

    fn test(&mut self, level: usize, then: DiagramId, otherwise: DiagramId) -> DiagramId {
        if then == otherwise { then } else { self.intern(Diagram::Test { level, then, otherwise }) }
    }

    /// `otherwise` becomes the commonest outcome, and the least of those that tie, so that the form is canonical.
    fn action(&mut self, mut cases: Vec<(AtomId, DiagramId)>, mut otherwise: DiagramId) -> DiagramId {
        cases.retain(|&(_, case)| case != otherwise);
        if 2 * cases.len() >= self.exclusive.len() {
            let mut all: FxHashMap<AtomId, DiagramId> = self.exclusive.iter().map(|&atom| (atom, otherwise)).collect();
            all.extend(cases);
            let counts = itertools::Itertools::counts(all.values().copied());
            otherwise =
                counts.into_iter().max_by_key(|&(case, count)| (count, !case.0)).map_or(otherwise, |most| most.0);
            cases = all.into_iter().filter(|&(_, case)| case != otherwise).collect();
            cases.sort_unstable();
        }
        if cases.is_empty() { otherwise } else { self.intern(Diagram::Action { cases: cases.into(), otherwise }) }
    }

    /// The function that is 1 where the atom holds, and 0 elsewhere.
    pub fn indicator(&mut self, atom: AtomId) -> DiagramId {
        let (one, zero) = (self.leaf(1), self.leaf(0));
        if self.exclusive.contains(&atom) {
            return self.action(vec![(atom, one)], zero);
        }
        let level = self.tests.insert_full(atom).0;
        self.test(level, one, zero)
    }

    /// Applies an operation to the values of two functions. Past `most` nodes, the result means nothing.
    pub fn apply(
        &mut self,
        (left, right): (DiagramId, DiagramId),
        (memo, most): (&mut Memo, usize),
        operation: &mut impl FnMut(u32, u32) -> u32,
    ) -> DiagramId {
        if let Some(known) = memo.get(&(left, right)).copied().or((self.size > most).then_some(left)) {
            return known;
        }
        let (one, other) = (self.get(left).clone(), self.get(right).clone());
        let mut apply = |diagrams: &mut Self, pair| diagrams.apply(pair, (memo, most), operation);
        let result = match (&one, &other) {
            (&Diagram::Leaf(left), &Diagram::Leaf(right)) => self.leaf(operation(left, right)),
            (Diagram::Action { .. }, _) | (_, Diagram::Action { .. }) => {
                let ((lefts, left), (rights, right)) = (one.cases(left), other.cases(right));
                let merged = itertools::merge_join_by(lefts, rights, |a, b| a.0.cmp(&b.0)).map(|case| {
                    let atom = case.as_ref().reduce(|one, _| one).0;
                    (atom, apply(self, case.map_any(|case| case.1, |case| case.1).or(left, right)))
                });
                let cases = merged.collect();
                let otherwise = apply(self, (left, right));
                self.action(cases, otherwise)
            }
            _ => {
                let level = one.level().min(other.level());
                let (lefts, rights) = (one.sides(left, level), other.sides(right, level));
                let (then, otherwise) = (apply(self, (lefts.0, rights.0)), apply(self, (lefts.1, rights.1)));
                self.test(level, then, otherwise)
            }
        };
        memo.insert((left, right), result);
        result
    }

    pub fn map(&mut self, diagram: DiagramId, mut operation: impl FnMut(u32) -> u32) -> DiagramId {
        self.apply((diagram, diagram), (&mut Memo::default(), usize::MAX), &mut |value, _| operation(value))
    }

    pub fn children(&self, diagram: DiagramId) -> Vec<DiagramId> {
        match self.get(diagram) {
            Diagram::Leaf(_) => Vec::new(),
            Diagram::Action { cases, otherwise } => cases.iter().map(|case| case.1).chain([*otherwise]).collect(),
            &Diagram::Test { then, otherwise, .. } => vec![then, otherwise],
        }
    }
}

impl Diagram {
    fn cases(&self, id: DiagramId) -> (&[(AtomId, DiagramId)], DiagramId) {
        if let Diagram::Action { cases, otherwise } = self { (cases, *otherwise) } else { (&[], id) }
    }

    fn level(&self) -> usize {
        if let Diagram::Test { level, .. } = *self { level } else { usize::MAX }
    }

    fn sides(&self, id: DiagramId, at: usize) -> (DiagramId, DiagramId) {
        match *self {
            Diagram::Test { level, then, otherwise } if level == at => (then, otherwise),
            _ => (id, id),
        }
    }
}
