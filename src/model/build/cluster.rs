//! Cutting the atoms into clusters, each of which becomes one node.
//!
//! By the splitting theorem (Lifschitz and Turner, 1994), any cut along the dependencies gives the same step. This one
//! aims at few and small tables. It starts from the strongly connected components, and merges in three passes:
//!
//! 1. A guess joins all that reads it, so that one node gives the whole set of stable models.
//! 2. Atoms that are functions of the same variables join: `north :- at(X,Y), Y > 5.` and `east :- at(X,Y), X > 5.`
//!    become one variable of at most four values.
//! 3. A choice or a random atom that only one cluster reads moves into it, and is summed out there.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::slice::{ProgramSlice, guesses};
use crate::analysis::Dependencies;
use crate::base::graph::{Components, Csr};
use crate::base::id::Id;
use crate::ground::program::AtomId;

/// A table whose contexts take this many bits is small.
pub const SMALL_BITS: f64 = 12.0;
/// The most wanted atoms in a node that holds a guess together with all that reads it.
const MOST_GUESSED: usize = 256;
/// The most variables that atoms are compared by.
const MOST_SOURCES: usize = 12;

/// What a part holds.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    /// The domain of its variable, if it is a variable of the state or of the action.
    pub root: Option<usize>,
    pub is_choice: bool,
    pub has_rules: bool,
    pub guesses: bool,
    pub constrains: bool,
    /// The number of its atoms that must be outputs.
    pub wanted: usize,
    /// Whether it links a chain, which must not be undone.
    pub is_link: bool,
}

/// A partition of the atoms, numbered so that a part reads only lower ones.
pub struct Partition {
    pub of: Vec<u32>,
    pub contents: Vec<Contents>,
    /// The atoms of other parts that each part reads, sorted by their parts.
    pub reads: Csr<u32>,
    parents: Csr<u32>,
}

/// The clusters, and the finer parts from before private random atoms joined their readers.
pub struct Clustering {
    pub groups: Partition,
    pub clusters: Partition,
}

struct Clusterer<'a> {
    /// The atoms that each atom reads. The heads of one rule read each other, so that one cluster has them all.
    reads: Cow<'a, Csr<u32>>,
    /// The contents of each atom on its own.
    contents: Vec<Contents>,
}

/// Clusters the atoms. Those from `first_link` on link chains. A guess shares its node with all that
/// reads it if the contexts then take at most `guess_bits`.
pub fn cluster(slice: &ProgramSlice, dependencies: &Dependencies, first_link: usize, guess_bits: f64) -> Clustering {
    let (clusterer, labels) = Clusterer::new(slice, dependencies, first_link);
    let units = clusterer.parts(&labels);
    let guessed = clusterer.merge(&units, &units.guess_labels(guess_bits));
    let groups = clusterer.merge(&guessed, &guessed.support_labels());
    Clustering { clusters: clusterer.merge(&groups, &groups.owner_labels()), groups }
}

impl<'a> Clusterer<'a> {
    /// Also labels alike the atoms of one variable, of one choice, and of one next value.
    fn new(slice: &ProgramSlice, dependencies: &'a Dependencies, first_link: usize) -> (Clusterer<'a>, Vec<u32>) {
        let program = &slice.program;
        let mut contents = vec![Contents::default(); program.names.len()];
        let mut labels: Vec<u32> = (0..contents.len() as u32).collect();
        let mut tie = |atoms: &[AtomId]| atoms.iter().for_each(|atom| labels[atom.index()] = atoms[0].0);
        for root in &slice.roots {
            let atoms: Vec<AtomId> = root.iter().flatten().copied().collect();
            atoms.iter().for_each(|atom| contents[atom.index()].root = Some(root.len()));
            tie(&atoms);
        }
        for choice in program.choices.iter() {
            let atoms: Vec<AtomId> = choice.alternatives.iter().map(|one| one.atom).collect();
            atoms.iter().for_each(|atom| contents[atom.index()].is_choice = true);
            tie(&atoms);
        }
        slice.wanted.next.iter().for_each(|next| tie(&next.atoms));
        for rule in program.rules.iter() {
            if let Some(head) = rule.head.first() {
                contents[head.index()].has_rules = true;
                contents[head.index()].guesses |= guesses(rule, dependencies);
            } else {
                contents[rule.body[0].atom().index()].constrains = true;
            }
        }
        slice.wanted.atoms().for_each(|atom| contents[atom.index()].wanted = 1);
        contents[first_link..].iter_mut().for_each(|link| link.is_link = true);
        let mut reads = Cow::Borrowed(&dependencies.graph);
        let choice_rules = program.rules.iter().filter(|rule| rule.is_choice && rule.head.len() > 1);
        let rings = choice_rules.flat_map(|rule| rule.head.iter().map(|head| head.0).circular_tuple_windows());
        let rings: Vec<(u32, u32)> = rings.collect();
        if !rings.is_empty() {
            let edges = (0..).zip(reads.iter()).flat_map(|(atom, read)| read.iter().map(move |&read| (atom, read)));
            reads = Cow::Owned(Csr::group(reads.len(), edges.chain(rings)));
        }
        (Clusterer { reads, contents }, labels)
    }

    /// Merges the parts with equal labels, which are ids of parts.
    fn merge(&self, parts: &Partition, labels: &[u32]) -> Partition {
        self.parts(&parts.of.iter().map(|&part| labels[part as usize]).collect::<Vec<_>>())
    }

    /// The finest partition without cycles in which atoms with equal labels are together.
    fn parts(&self, labels: &[u32]) -> Partition {
        let edges = || (0..labels.len()).flat_map(|atom| self.reads[atom].iter().map(move |&read| (atom, read)));
        let count = labels.iter().max().map_or(0, |&last| last as usize + 1);
        let between = edges().map(|(atom, read)| (labels[atom], labels[read as usize])).filter(|(a, b)| a != b);
        let components = Components::new(&Csr::group(count, between));
        // Labels that no atom has leave empty components behind.
        let mut numbers = vec![0; components.members.len() + 1];
        labels.iter().for_each(|&label| numbers[components.of[label as usize] as usize + 1] = 1);
        (1..numbers.len()).for_each(|component| numbers[component] += numbers[component - 1]);
        let of: Vec<u32> = labels.iter().map(|&label| numbers[components.of[label as usize] as usize]).collect();

        let mut contents = vec![Contents::default(); numbers[numbers.len() - 1] as usize];
        of.iter().zip(&self.contents).for_each(|(&part, atom)| contents[part as usize].include(atom));
        let outside =
            edges().filter(|&(atom, read)| of[atom] != of[read as usize]).map(|(atom, read)| (of[atom], read));
        let (mut reads, mut parents, mut sorted) = (Csr::default(), Csr::default(), Vec::new());
        for atoms in Csr::group(contents.len(), outside).iter() {
            sorted.clear();
            sorted.extend(atoms.iter().map(|&atom| (of[atom as usize], atom)));
            sorted.sort_unstable();
            sorted.dedup();
            reads.push(sorted.iter().map(|&(_, atom)| atom));
            parents.push(sorted.chunk_by(|a, b| a.0 == b.0).map(|run| run[0].0));
        }
        Partition { of, contents, reads, parents }
    }
}

impl Contents {
    fn include(&mut self, other: &Contents) {
        self.root = self.root.or(other.root);
        self.is_choice |= other.is_choice;
        self.has_rules |= other.has_rules;
        self.guesses |= other.guesses;
        self.constrains |= other.constrains;
        self.wanted += other.wanted;
        self.is_link |= other.is_link;
    }

    /// Whether it is a choice and nothing else.
    pub fn is_bare_choice(&self) -> bool {
        self.is_choice && !self.has_rules
    }
}

impl Partition {
    pub fn len(&self) -> usize {
        self.contents.len()
    }

    pub fn parents(&self, part: usize) -> impl Iterator<Item = usize> + Clone {
        self.parents[part].iter().map(|&parent| parent as usize)
    }

    /// An estimate of the bits in the contexts of a table that reads these atoms, choices aside.
    pub fn bits(&self, atoms: &[u32]) -> f64 {
        let mut atoms: Vec<(u32, u32)> = atoms.iter().map(|&atom| (self.of[atom as usize], atom)).collect();
        atoms.sort_unstable();
        atoms.dedup();
        let bits = |run: &[(u32, u32)]| match self.contents[run[0].0 as usize] {
            contents if contents.is_bare_choice() => 0.0,
            contents => ((run.len() + 1).min(contents.root.unwrap_or(usize::MAX)) as f64).log2(),
        };
        atoms.chunk_by(|a, b| a.0 == b.0).map(bits).sum()
    }

    /// Whether each part passes a test, or lies above one that has it.
    fn above(&self, has: impl Fn(&Contents) -> bool) -> Vec<bool> {
        let mut marked = Vec::with_capacity(self.len());
        for part in 0..self.len() {
            marked.push(has(&self.contents[part]) || self.parents(part).any(|parent| marked[parent]));
        }
        marked
    }

    /// Whether each part reads a guess. Nature guesses after all draws, so no choice may be summed out in such a part.
    fn followers(&self) -> Vec<bool> {
        let guessed = self.above(|contents| contents.guesses);
        (0..self.len()).map(|part| self.parents(part).any(|parent| guessed[parent])).collect()
    }

    /// Merges each guess with all that depends on it, where the table stays small.
    fn guess_labels(&self, most_bits: f64) -> Vec<u32> {
        let guessed = self.above(|contents| contents.guesses);
        let links = (0..self.len()).flat_map(|part| {
            let parents = self.parents(part).filter(|&parent| guessed[parent]);
            parents.map(move |parent| (part as u32, parent as u32))
        });
        let tied = Components::connected(self.len(), links);
        let mut labels: Vec<u32> = (0..self.len() as u32).collect();
        for members in tied.members.iter().filter(|members| members.len() > 1) {
            let reads = members.iter().flat_map(|&part| &self.reads[part as usize]).copied();
            let inputs: Vec<u32> = reads.filter(|&atom| !guessed[self.of[atom as usize] as usize]).collect();
            let contents = || members.iter().map(|&part| self.contents[part as usize]);
            let (wanted, sinks) =
                (contents().map(|it| it.wanted).sum::<usize>(), contents().filter(|it| it.wanted > 0).count());
            if most_bits.is_infinite()
                || (self.bits(&inputs) <= most_bits && wanted <= MOST_GUESSED && sinks <= MOST_SOURCES)
            {
                members.iter().for_each(|&part| labels[part as usize] = members[0]);
            }
        }
        labels
    }

    /// Merges the parts that are functions of the same *sources*: roots, shared choices, guesses, and parts
    /// with choices of their own. Together they have no more valuations than their sources have.
    fn support_labels(&self) -> Vec<u32> {
        let follows = self.followers();
        let mut readers = vec![0; self.len()];
        self.parents.iter().flatten().for_each(|&parent| readers[parent as usize] += 1);
        let mut supports: Csr<u32> = Csr::default();
        let (mut labels, mut known, mut support) = (Vec::<u32>::new(), FxHashMap::default(), Vec::new());
        for (part, contents) in self.contents.iter().enumerate() {
            let is_private = |parent: usize| self.contents[parent].is_choice && readers[parent] == 1;
            let is_random = !follows[part] && self.parents(part).any(is_private);
            if contents.root.is_some() || contents.is_choice || contents.guesses || is_random {
                labels.push(part as u32);
                supports.push([part as u32]);
                continue;
            }
            support.clear();
            self.parents(part).for_each(|parent| support.extend(&supports[parent]));
            support.sort_unstable();
            support.dedup();
            // With too many sources, it joins those that read the same groups, and that group is a new source.
            let is_wide = support.len() > MOST_SOURCES;
            if is_wide {
                support = self.parents(part).map(|parent| labels[parent]).collect();
                support.sort_unstable();
                support.dedup();
            }
            let key = (smallvec::SmallVec::<[u32; 4]>::from(&support[..]), is_wide, contents.constrains);
            let label = *known.entry(key).or_insert(part as u32);
            labels.push(label);
            supports.push(if is_wide { std::slice::from_ref(&label) } else { &support[..] }.iter().copied());
        }
        labels
    }

    /// Moves choices and random parts into the one cluster that reads them, where they are summed out.
    fn owner_labels(&self) -> Vec<u32> {
        let random = self.above(|contents| contents.is_choice);
        let (guessed, follows) = (self.above(|contents| contents.guesses), self.followers());
        let movable = |part: usize| {
            let contents = self.contents[part];
            random[part] && !guessed[part] && contents.wanted == 0 && !contents.constrains && !contents.is_link
        };
        let owners = self.owners(movable, &follows);
        let is_owned = |part: usize, by: usize| owners[part] == owners[by];
        let inputs = (0..self.len()).flat_map(|part| {
            let outside =
                self.reads[part].iter().filter(move |&&atom| !is_owned(self.of[atom as usize] as usize, part));
            outside.zip(std::iter::repeat(owners[part])).map(|(&atom, owner)| (owner, atom))
        });
        let inputs = Csr::group(self.len(), inputs);
        let fits = |owner: usize| {
            let bits = if inputs[owner].is_empty() { 0.0 } else { self.bits(&inputs[owner]) };
            bits <= SMALL_BITS || bits <= self.bits(&self.reads[owner])
        };
        let fits: Vec<bool> = (0..self.len()).map(fits).collect();
        // A part that reads nothing outside its owner adds no input to it.
        let mut is_closed = Vec::with_capacity(self.len());
        for part in 0..self.len() {
            is_closed.push(self.parents(part).all(|parent| is_closed[parent] && is_owned(parent, part)));
        }
        self.owners(|part| movable(part) && (is_closed[part] || fits[owners[part] as usize]), &follows)
    }

    /// For each part, the part that it ends up in if every movable one whose readers are together joins them.
    fn owners(&self, movable: impl Fn(usize) -> bool, follows: &[bool]) -> Vec<u32> {
        const UNREAD: u32 = u32::MAX;
        let mut owners = vec![UNREAD; self.len()];
        for part in (0..self.len()).rev() {
            if owners[part] == UNREAD || !movable(part) || follows[owners[part] as usize] {
                owners[part] = part as u32;
            }
            for parent in self.parents(part) {
                let agree = owners[parent] == UNREAD || owners[parent] == owners[part];
                owners[parent] = if agree { owners[part] } else { parent as u32 };
            }
        }
        owners
    }
}
