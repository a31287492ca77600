//! Finite variables as bits of binary decision diagrams, and the operations on relations over them.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::budget::Budget;
use crate::base::diagram::{Bdd, BddManager};
use crate::base::error::{Error, Result};
use crate::base::id::IdVec;
use crate::model::tables::VarId;

/// Neighbouring relations are joined while the result has at most this many nodes.
const JOINED_NODES: usize = 1000;
/// What a node takes, with its share of the tables and the caches.
const NODE_BYTES: u64 = 96;

/// A set of tuples of some variables.
#[derive(Clone)]
pub struct Relation {
    pub variables: Vec<VarId>,
    pub diagram: Bdd,
}

/// Relations to conjoin in turn, each with the cube of the bits that no later one reads.
pub type PartitionedRelation = Vec<(Bdd, Bdd)>;

pub struct Encoding<'a> {
    pub store: BddManager,
    pub budget: &'a Budget,
    /// The levels of each variable's bits, the most significant first.
    pub levels: IdVec<VarId, Range<u32>>,
    pub domains: IdVec<VarId, usize>,
    most_nodes: usize,
}

impl<'a> Encoding<'a> {
    /// `order` lists every variable, from the root down.
    pub fn new(
        domains: IdVec<VarId, usize>,
        order: impl IntoIterator<Item = VarId>,
        most_nodes: usize,
        budget: &'a Budget,
    ) -> Encoding<'a> {
        let (mut levels, mut next) = (IdVec::filled(0..0, domains.len()), 0);
        for variable in order {
            levels[variable] = next..next + domains[variable].next_power_of_two().ilog2();
            next = levels[variable].end;
        }
        let most_nodes = most_nodes.min((budget.free_memory() / NODE_BYTES) as usize);
        let mut encoding = Encoding { store: BddManager::default(), budget, levels, domains, most_nodes };
        encoding.limit();
        encoding
    }

    fn limit(&mut self) {
        let budget = self.budget.clone();
        self.store.limit(self.most_nodes);
        self.store.watch(move |_| budget.check().is_ok());
    }

    /// Fails if the diagrams made since the last check are meaningless, because a limit was met.
    pub fn check(&self) -> Result<()> {
        self.budget.check()?;
        if self.store.is_full() {
            return Err(Error::limit("the decision diagrams have outgrown the memory limit").help("--memory raises it"));
        }
        Ok(())
    }

    /// Drops every diagram but these, which get new ids.
    pub fn keep_only<'b>(&mut self, roots: impl IntoIterator<Item = &'b mut Bdd>) {
        let (old, mut copied) = (std::mem::take(&mut self.store), FxHashMap::default());
        roots.into_iter().for_each(|root| *root = self.store.import(&old, *root, &mut copied));
        self.limit();
    }

    /// The relation that has these tuples, which are given one after the other.
    pub fn relation(&mut self, variables: Vec<VarId>, values: &[u32], tuples: usize) -> Relation {
        let bits_of = |(column, &variable): (usize, &VarId)| {
            let levels = self.levels[variable].clone();
            levels.clone().map(move |level| (level, column, levels.end - 1 - level))
        };
        let mut bits: Vec<(u32, usize, u32)> = variables.iter().enumerate().flat_map(bits_of).collect();
        bits.sort_unstable();
        let mut starts: Vec<usize> = (0..tuples).map(|tuple| tuple * variables.len()).collect();
        Relation { diagram: self.split(&bits, values, &mut starts), variables }
    }

    /// The diagram of the tuples that start at some places, over bits given by their level, column and shift.
    fn split(&mut self, bits: &[(u32, usize, u32)], values: &[u32], starts: &mut [usize]) -> Bdd {
        let Some((&(level, column, shift), rest)) = bits.split_first().filter(|_| !starts.is_empty()) else {
            return Bdd::constant(!starts.is_empty());
        };
        let zeros = itertools::partition(&mut *starts, |&start| values[start + column] >> shift & 1 == 0);
        let (low, high) = starts.split_at_mut(zeros);
        let (low, high) = (self.split(rest, values, low), self.split(rest, values, high));
        self.store.branch(level, low, high)
    }

    /// Where a variable has a value that passes a test.
    pub fn test(&mut self, variable: VarId, passes: impl Fn(usize) -> bool) -> Bdd {
        let values: Vec<u32> =
            (0..self.domains[variable]).filter(|&value| passes(value)).map(|value| value as u32).collect();
        self.relation(vec![variable], &values, values.len()).diagram
    }

    pub fn cube(&mut self, variables: impl IntoIterator<Item = VarId>) -> Bdd {
        self.store.cube(variables.into_iter().flat_map(|variable| self.levels[variable].clone()))
    }

    /// Prepares to conjoin some relations with a diagram over `given`, and to keep only some variables.
    pub fn product(
        &mut self,
        given: &[VarId],
        relations: &[Relation],
        keep: impl Fn(VarId) -> bool,
    ) -> PartitionedRelation {
        let mut joined = vec![Relation { variables: given.to_vec(), diagram: Bdd::TRUE }];
        for relation in relations {
            let last = joined.last_mut().expect("it starts with one");
            let is_small = |store: &BddManager, diagram| size(store, diagram, JOINED_NODES) <= JOINED_NODES;
            let both = (is_small(&self.store, relation.diagram) && is_small(&self.store, last.diagram))
                .then(|| self.store.and(last.diagram, relation.diagram));
            match both.filter(|&both| is_small(&self.store, both)) {
                Some(both) => {
                    last.diagram = both;
                    last.variables.extend(&relation.variables);
                }
                None => joined.push(relation.clone()),
            }
        }
        let mut is_read = vec![false; self.domains.len()];
        let stage = |relation: &Relation| {
            let is_last = |&it: &VarId| !std::mem::replace(&mut is_read[it.0 as usize], true) && !keep(it);
            (relation.diagram, self.cube(relation.variables.iter().copied().filter(is_last)))
        };
        let mut product: PartitionedRelation = joined.iter().rev().map(stage).collect();
        product.reverse();
        product
    }

    pub fn apply(&mut self, product: &[(Bdd, Bdd)], mut diagram: Bdd) -> Result<Bdd> {
        for &(relation, cube) in product {
            diagram = self.store.exists_and(cube, diagram, relation);
            self.check()?;
        }
        Ok(diagram)
    }

    /// Moves each bit to another level. The move keeps the order of the bits.
    pub fn shift(&mut self, f: Bdd, levels: &[u32], known: &mut FxHashMap<Bdd, Bdd>) -> Bdd {
        if let Some(done) = known.get(&f).copied().or(f.is_constant().then_some(f)) {
            return done;
        }
        let node = self.store.node(f);
        let (low, high) = (self.shift(node.low, levels, known), self.shift(node.high, levels, known));
        let shifted = self.store.branch(levels[node.level as usize], low, high);
        known.insert(f, shifted);
        shifted
    }

    /// What remains of a diagram once a variable has a value. No other variable of it lies above that one.
    pub fn descend(&self, f: Bdd, variable: VarId, value: u32) -> Bdd {
        let levels = &self.levels[variable];
        levels.clone().fold(f, |f, level| {
            let (low, high) = self.store.cofactors(f, level);
            if value >> (levels.end - 1 - level) & 1 == 1 { high } else { low }
        })
    }

    /// Values of some variables in one member of a set that is not empty.
    pub fn member(&self, mut f: Bdd, variables: &[VarId]) -> Vec<u32> {
        let mut ones = FxHashSet::default();
        while !f.is_constant() {
            let node = self.store.node(f);
            ones.extend((node.low == Bdd::FALSE).then_some(node.level));
            f = if node.low == Bdd::FALSE { node.high } else { node.low };
        }
        let value =
            |&it: &VarId| self.levels[it].clone().fold(0, |value, level| 2 * value + u32::from(ones.contains(&level)));
        variables.iter().map(value).collect()
    }
}

/// The number of a diagram's nodes, counted no further than just past `most`.
fn size(store: &BddManager, f: Bdd, most: usize) -> usize {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![f]);
    while let Some(f) = pending.pop().filter(|_| seen.len() <= most) {
        if !f.is_constant() && seen.insert(f) {
            pending.extend([store.node(f).low, store.node(f).high]);
        }
    }
    seen.len()
}
