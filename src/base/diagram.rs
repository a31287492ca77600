//! Reduced ordered binary decision diagrams.
//!
//! Inference builds millions of diagrams of a few nodes each and drops them together, so the store
//! has no reference counts, no threads and no set-up cost.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::id::{IdVec, id};
use super::tuning::Tuning;

id!(
    /// A Boolean function. Within one [`BddManager`], equal functions have equal ids.
    pub Bdd
);

impl Bdd {
    pub const FALSE: Bdd = Bdd(0);
    pub const TRUE: Bdd = Bdd(1);

    pub fn constant(value: bool) -> Bdd {
        Bdd(value.into())
    }

    pub fn is_constant(self) -> bool {
        self.0 < 2
    }
}

/// A test of the variable at `level`. Lower levels are nearer the root; constants have `u32::MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub level: u32,
    pub low: Bdd,
    pub high: Bdd,
}

/// A connective, or the cube of a quantified conjunction. Cubes are nodes, so they lie below 2^31.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Operation(u32);

impl Operation {
    const AND: Operation = Operation(u32::MAX);
    const OR: Operation = Operation(u32::MAX - 1);
    const XOR: Operation = Operation(u32::MAX - 2);
    const AND_NOT: Operation = Operation(u32::MAX - 3);
}

/// An entry of the computed table. It lasts until another takes its slot.
type CacheEntry = (Operation, Bdd, Bdd, Bdd);
const NOTHING: CacheEntry = (Operation::AND, Bdd::FALSE, Bdd::FALSE, Bdd::FALSE);
const LARGEST_CACHE: usize = 1 << 22;

#[derive(Clone)]
pub struct BddManager {
    nodes: IdVec<Bdd, Node>,
    unique: HashTable<Bdd>,
    cache: Vec<CacheEntry>,
    ceiling: usize,
    steps: u64,
    watcher: Option<Arc<dyn Fn(u64) -> bool + Send + Sync>>,
    /// One less than the steps between two calls of the watcher.
    stride_mask: u64,
    halted: bool,
}

impl Default for BddManager {
    fn default() -> Self {
        let constant = |value| Node { level: u32::MAX, low: value, high: value };
        let nodes = vec![constant(Bdd::FALSE), constant(Bdd::TRUE)].into();
        let (unique, cache) = (HashTable::new(), vec![NOTHING; 256]);
        BddManager {
            nodes,
            unique,
            cache,
            ceiling: 1 << 31,
            steps: 0,
            watcher: None,
            stride_mask: u64::MAX,
            halted: false,
        }
    }
}

impl BddManager {
    /// The nodes held.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// The recursive calls made so far: a measure of work that is the same on every run.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Makes operations give up once the store holds this many nodes.
    pub fn limit(&mut self, nodes: usize) {
        self.ceiling = nodes.min(1 << 31);
    }

    /// Makes operations give up once `go_on`, which is told the steps now and then, says no.
    pub fn watch(&mut self, go_on: impl Fn(u64) -> bool + Send + Sync + 'static) {
        self.watch_every(Tuning::DEFAULT.diagram_stride, go_on);
    }

    /// The same, with a call after every `stride` steps, which is a power of two.
    pub fn watch_every(&mut self, stride: u64, go_on: impl Fn(u64) -> bool + Send + Sync + 'static) {
        self.watcher = Some(Arc::new(go_on));
        self.stride_mask = stride - 1;
        self.halted = false;
    }

    /// Whether operations give up. If so, every diagram made since is meaningless; older ones still hold.
    pub fn is_full(&self) -> bool {
        self.halted || self.nodes.len() >= self.ceiling
    }

    #[inline]
    pub fn node(&self, f: Bdd) -> Node {
        self.nodes[f]
    }

    /// `if level then high else low`, where both test only deeper levels.
    #[inline]
    pub fn branch(&mut self, level: u32, low: Bdd, high: Bdd) -> Bdd {
        if low == high {
            return low;
        }
        let node = Node { level, low, high };
        let nodes = &mut self.nodes;
        let same = |&other: &Bdd| nodes[other] == node;
        let entry =
            self.unique.entry(FxBuildHasher.hash_one(node), same, |&other| FxBuildHasher.hash_one(nodes[other]));
        *entry.or_insert_with(|| nodes.push(node)).get()
    }

    /// The function that holds where the variable at `level` has this value.
    pub fn literal(&mut self, level: u32, value: bool) -> Bdd {
        self.branch(level, Bdd::constant(!value), Bdd::constant(value))
    }

    pub fn not(&mut self, f: Bdd) -> Bdd {
        self.xor(Bdd::TRUE, f)
    }

    pub fn and(&mut self, f: Bdd, g: Bdd) -> Bdd {
        match (f.min(g), f.max(g)) {
            (Bdd::FALSE, _) => Bdd::FALSE,
            (first, second) if first == Bdd::TRUE || first == second => second,
            (first, second) => self.apply(Operation::AND, first, second, Self::and),
        }
    }

    pub fn or(&mut self, f: Bdd, g: Bdd) -> Bdd {
        match (f.min(g), f.max(g)) {
            (first, second) if first == Bdd::FALSE || first == second => second,
            (Bdd::TRUE, _) => Bdd::TRUE,
            (first, second) => self.apply(Operation::OR, first, second, Self::or),
        }
    }

    pub fn xor(&mut self, f: Bdd, g: Bdd) -> Bdd {
        match (f.min(g), f.max(g)) {
            (first, second) if first == second => Bdd::FALSE,
            (Bdd::FALSE, second) => second,
            (first, second) => self.apply(Operation::XOR, first, second, Self::xor),
        }
    }

    /// `f` and not `g`.
    pub fn and_not(&mut self, f: Bdd, g: Bdd) -> Bdd {
        match (f, g) {
            _ if f == g || f == Bdd::FALSE || g == Bdd::TRUE => Bdd::FALSE,
            (_, Bdd::FALSE) => f,
            _ => self.apply(Operation::AND_NOT, f, g, Self::and_not),
        }
    }

    pub fn iff(&mut self, f: Bdd, g: Bdd) -> Bdd {
        // Negating copies a diagram, so the older one, which tends to be the smaller, is negated.
        let opposite = self.not(f.min(g));
        self.xor(opposite, f.max(g))
    }

    pub fn if_then_else(&mut self, condition: Bdd, then: Bdd, otherwise: Bdd) -> Bdd {
        if then == otherwise {
            return then;
        }
        let Node { level, low, high } = self.nodes[condition];
        if low.is_constant() && high.is_constant() && level < self.nodes[then].level.min(self.nodes[otherwise].level) {
            self.count_step();
            let [low, high] = [low, high].map(|holds| if holds == Bdd::TRUE { then } else { otherwise });
            return self.branch(level, low, high);
        }
        let (yes, no) = (self.and(condition, then), self.and_not(otherwise, condition));
        self.or(yes, no)
    }

    pub fn all(&mut self, parts: Vec<Bdd>) -> Bdd {
        self.combine(parts, Self::and).unwrap_or(Bdd::TRUE)
    }

    pub fn any(&mut self, parts: Vec<Bdd>) -> Bdd {
        self.combine(parts, Self::or).unwrap_or(Bdd::FALSE)
    }

    /// Pairs neighbours in the order of the levels, so that no diagram is copied once for every part.
    fn combine(&mut self, mut parts: Vec<Bdd>, both: impl Fn(&mut Self, Bdd, Bdd) -> Bdd) -> Option<Bdd> {
        parts.sort_by_key(|&part| Reverse(self.nodes[part].level));
        parts.into_iter().tree_reduce(|f, g| both(self, f, g))
    }

    /// The conjunction of the variables at these levels: how [`BddManager::exists`] takes a set.
    pub fn cube(&mut self, levels: impl IntoIterator<Item = u32>) -> Bdd {
        let mut levels: smallvec::SmallVec<[u32; 8]> = levels.into_iter().collect();
        levels.sort_unstable();
        levels.dedup();
        levels.iter().rev().fold(Bdd::TRUE, |rest, &level| self.branch(level, Bdd::FALSE, rest))
    }

    pub fn exists(&mut self, cube: Bdd, f: Bdd) -> Bdd {
        self.exists_and(cube, f, Bdd::TRUE)
    }

    /// Quantifies `f` and `g` without building their conjunction first.
    pub fn exists_and(&mut self, mut cube: Bdd, f: Bdd, g: Bdd) -> Bdd {
        let (f, g) = (f.min(g), f.max(g));
        if f == Bdd::FALSE || g == Bdd::TRUE {
            return f;
        }
        let level = self.nodes[f].level.min(self.nodes[g].level);
        while self.nodes[cube].level < level {
            cube = self.nodes[cube].high;
        }
        if cube == Bdd::TRUE {
            return self.and(f, g);
        }
        self.cached(Operation(cube.0), f, g, |this| {
            let ((f_low, f_high), (g_low, g_high)) = (this.cofactors(f, level), this.cofactors(g, level));
            let (quantified, low) = (this.nodes[cube].level == level, this.exists_and(cube, f_low, g_low));
            if quantified && low == Bdd::TRUE {
                return low;
            }
            let high = this.exists_and(cube, f_high, g_high);
            if quantified { this.or(low, high) } else { this.branch(level, low, high) }
        })
    }

    /// `f` with the variable at `level` false, and with it true. No variable of `f` lies above it.
    #[inline]
    pub fn cofactors(&self, f: Bdd, level: u32) -> (Bdd, Bdd) {
        let node = self.nodes[f];
        if node.level == level { (node.low, node.high) } else { (f, f) }
    }

    /// Copies a diagram of another store into this one. `copied` remembers the nodes already done.
    pub fn import(&mut self, from: &BddManager, f: Bdd, copied: &mut FxHashMap<Bdd, Bdd>) -> Bdd {
        if f.is_constant() {
            return f;
        }
        if let Some(&copy) = copied.get(&f) {
            return copy;
        }
        let Node { level, low, high } = from.nodes[f];
        let (low, high) = (self.import(from, low, copied), self.import(from, high, copied));
        let copy = self.branch(level, low, high);
        copied.insert(f, copy);
        copy
    }

    #[inline]
    fn apply(&mut self, operation: Operation, f: Bdd, g: Bdd, recurse: impl Fn(&mut Self, Bdd, Bdd) -> Bdd) -> Bdd {
        self.cached(operation, f, g, |this| {
            let level = this.nodes[f].level.min(this.nodes[g].level);
            let ((f_low, f_high), (g_low, g_high)) = (this.cofactors(f, level), this.cofactors(g, level));
            let (low, high) = (recurse(this, f_low, g_low), recurse(this, f_high, g_high));
            this.branch(level, low, high)
        })
    }

    #[inline]
    fn cached(&mut self, operation: Operation, f: Bdd, g: Bdd, compute: impl FnOnce(&mut Self) -> Bdd) -> Bdd {
        let hash = FxBuildHasher.hash_one((operation, f, g)) as usize;
        let known = self.cache[hash & (self.cache.len() - 1)];
        if (known.0, known.1, known.2) == (operation, f, g) {
            return known.3;
        }
        if self.is_full() {
            return Bdd::FALSE;
        }
        self.count_step();
        let result = compute(self);
        if !self.is_full() {
            let slot = hash & (self.cache.len() - 1);
            self.cache[slot] = (operation, f, g, result);
        }
        result
    }

    #[inline]
    fn count_step(&mut self) {
        self.steps += 1;
        if self.steps > 4 * self.cache.len() as u64 && self.cache.len() < LARGEST_CACHE {
            self.cache = vec![NOTHING; 4 * self.cache.len()];
        }
        if self.steps & self.stride_mask == 0 {
            self.halted |= self.watcher.as_ref().is_some_and(|go_on| !go_on(self.steps));
        }
    }
}
