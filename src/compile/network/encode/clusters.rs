//! Finds the multi-valued variables that a program spells out as atoms: the heads of annotated
//! disjunctions, and atoms that are functions of the same variables.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::Dependencies;
use crate::analysis::{Source, Subprogram, is_normal};
use crate::base::graph::{Components, Csr};
use crate::base::id::{Id, IdVec};
use crate::ground::program::AtomId;

pub enum Cluster {
    /// Atoms that do not read each other and may become one column, with the roots that only they read.
    Column {
        atoms: SmallVec<[AtomId; 4]>,
        private: Vec<usize>,
    },
    Component(usize),
}

impl Cluster {
    /// Adds its atoms to those that are encoded, and says whether all that they read is among those.
    pub fn is_ready(&self, dependencies: &Dependencies, encoded: &mut FxHashSet<u32>) -> bool {
        let atoms = match self {
            Cluster::Column { atoms, .. } => atoms.iter().map(|atom| atom.0).collect(),
            Cluster::Component(component) => dependencies.components.members[*component].to_vec(),
        };
        encoded.extend(&atoms);
        let mut read = atoms.iter().flat_map(|&atom| &dependencies.graph[atom as usize]);
        read.all(|atom| encoded.contains(atom) || dependencies.rules[*atom as usize].is_empty())
    }
}

/// The atoms that head rules, in an order that puts each after those it reads.
pub fn clusters(subprogram: &Subprogram, dependencies: &Dependencies) -> Vec<Cluster> {
    let guessed = dependencies.guessed();
    let simple = |atom| !guessed[atom] && !dependencies.is_cyclic(atom) && subprogram.rules_of(atom).all(is_normal);
    let simple: IdVec<AtomId, bool> = guessed.ids().map(simple).collect();
    let readers = private_readers(subprogram, &simple);

    // Tying the readers of a private root together makes them one component.
    let ties = readers.iter().flat_map(|heads| heads.iter().copied().circular_tuple_windows());
    let edges =
        dependencies.graph.iter().zip(0..).flat_map(|(below, atom)| below.iter().map(move |&other| (atom, other)));
    let tied = Components::new(&Csr::group(subprogram.atoms(), edges.chain(ties)));
    let owners = readers.iter().enumerate().filter_map(|(root, heads)| Some((tied.of[*heads.first()? as usize], root)));
    let owned = Csr::group(tied.members.len(), owners);

    // Atoms with the same number stand in one variable.
    let mut variable: Vec<usize> = (0..subprogram.atoms()).collect();
    for root in &subprogram.roots {
        root.atoms.iter().for_each(|(atom, _)| variable[atom.index()] = root.atoms[0].0.index());
    }
    // Clusters are encoded by rank. Roots have rank 0, and clusters with the same rank keep their order.
    let (mut clusters, mut by_parents): (Vec<(usize, Cluster)>, FxHashMap<_, _>) = Default::default();
    let mut ranks = vec![0; subprogram.atoms()];
    for (component, members) in tied.members.iter().enumerate() {
        let below = || members.iter().flat_map(|&atom| &dependencies.graph[atom as usize]).map(|&atom| atom as usize);
        let (atoms, mut position) = (members.iter().map(|&atom| AtomId(atom)), clusters.len());
        if dependencies.rules[members[0] as usize].is_empty() {
            continue;
        }
        if !simple[AtomId(members[0])] || below().any(|atom| tied.of[atom] as usize == component) {
            let components = atoms.map(|atom| dependencies.component(atom)).sorted().dedup();
            clusters.extend(components.map(|component| (position + 1, Cluster::Component(component))));
            members.iter().for_each(|&atom| ranks[atom as usize] = position + 1);
            continue;
        }
        let parents = || below().map(|atom| variable[atom]).sorted().dedup().collect::<SmallVec<[usize; 4]>>();
        let (own, rank) = match owned[component].is_empty().then(parents) {
            // A function of one variable is a test on it. It must be ready whenever that variable is.
            Some(parents) if parents.len() == 1 => (parents[0], below().map(|atom| ranks[atom]).max().unwrap_or(0)),
            parents => {
                position = parents.map_or(position, |parents| *by_parents.entry(parents).or_insert(position));
                (subprogram.atoms() + position, position + 1)
            }
        };
        match clusters.get_mut(position) {
            Some((_, Cluster::Column { atoms: known, .. })) => known.extend(atoms),
            _ => clusters.push((rank, Cluster::Column { atoms: atoms.collect(), private: owned[component].to_vec() })),
        }
        members.iter().for_each(|&atom| (variable[atom as usize], ranks[atom as usize]) = (own, rank));
    }
    clusters.sort_by_key(|&(rank, _)| rank);
    clusters.into_iter().map(|(_, cluster)| cluster).collect()
}

/// For each root, the heads that read it, if it is a choice and each of its atoms has one simple reader.
fn private_readers(subprogram: &Subprogram, simple: &IdVec<AtomId, bool>) -> Csr<u32> {
    let mut reader: IdVec<AtomId, Option<AtomId>> = IdVec::filled(None, subprogram.atoms());
    let mut shared = IdVec::filled(false, subprogram.atoms());
    for rule in subprogram.rules() {
        let head = rule.head.first().copied().filter(|&head| simple[head]);
        for atom in rule.body.iter().map(|literal| literal.atom()) {
            shared[atom] |= head.is_none_or(|head| *reader[atom].get_or_insert(head) != head);
        }
    }
    subprogram
        .outputs
        .iter()
        .chain(&subprogram.evidence)
        .chain(&subprogram.assumed)
        .for_each(|literal| shared[literal.atom()] = true);
    let mut readers = Csr::default();
    for root in &subprogram.roots {
        let private = matches!(root.source, Source::Choice(_)) && root.atoms.iter().all(|&(atom, _)| !shared[atom]);
        readers.push(root.atoms.iter().filter(|_| private).filter_map(|&(atom, _)| Some(reader[atom]?.0)));
    }
    readers
}
