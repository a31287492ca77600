//! Turning clusters into nodes.

use std::iter::repeat;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cluster::Partition;
use super::intervals::{self, AmbiguitySets};
use super::network::CausalNetwork;
use super::slice::ProgramSlice;
use crate::base::budget::Budget;
use crate::base::engine::Engine;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::ground::fragment::Fragment;
use crate::ground::process::FluentId;
use crate::ground::program::{AtomId, ChoiceId, RuleId};
use crate::infer;
use crate::model::stratified::ChoiceIndex;
use crate::model::tables::{CausalNode, Dependence, Flag, VarId, Variable};

/// The most values that are looked at to find which atoms clusters read of wide variables.
const MOST_PROJECTED: usize = 1 << 23;
/// A cluster with more outputs than this, and at most so many pairs of a context and a total choice, is listed.
const FEW_OUTPUTS: usize = 12;
const FEW_CASES: usize = 1 << 13;
/// The most leaves in a context for which evaluating each beats eliminating variables.
const MOST_LEAVES: usize = 512;

pub struct NetworkBuilder<'a> {
    pub slice: &'a ProgramSlice,
    pub choice_index: ChoiceIndex,
    pub rules_of: Csr<RuleId>,
    pub engine: Engine,
    pub budget: &'a Budget,
    pub network: CausalNetwork,
    /// The atoms that hold under each value of each variable.
    pub held: IdVec<VarId, Csr<AtomId>>,
    /// The variable that gives an atom its value, for the atoms that are read outside their cluster.
    pub carrier: IdVec<AtomId, Option<VarId>>,
    /// The node whose output a variable is, if its rules have no choice, guess or constraint.
    pub function_of: IdVec<VarId, Option<usize>>,
    pub projections: FxHashMap<(VarId, Vec<u32>), VarId>,
    pub ambiguity_sets: AmbiguitySets,
    /// The fluent and the value that each next-state atom stands for.
    pub next_of: FxHashMap<AtomId, (FluentId, u32)>,
    contexts_left: f64,
}

impl<'a> NetworkBuilder<'a> {
    /// Starts with the variables of the state and of the action.
    pub fn new(slice: &'a ProgramSlice, engine: Engine, most_contexts: f64, budget: &'a Budget) -> NetworkBuilder<'a> {
        let next = &slice.wanted.next;
        let values =
            next.entries().flat_map(|(fluent, next)| next.values().map(move |(atom, value)| (atom, (fluent, value))));
        let mut builder = NetworkBuilder {
            slice,
            choice_index: ChoiceIndex::new(&slice.program),
            rules_of: slice.rules_of(),
            engine,
            budget,
            network: CausalNetwork { next: IdVec::filled(VarId(0), next.len()), ..CausalNetwork::default() },
            held: IdVec::default(),
            carrier: IdVec::filled(None, slice.program.names.len()),
            function_of: IdVec::default(),
            projections: FxHashMap::default(),
            ambiguity_sets: AmbiguitySets::default(),
            next_of: values.collect(),
            contexts_left: most_contexts,
        };
        for (position, root) in slice.roots.iter().enumerate() {
            let state = position < next.len();
            let variable =
                builder.add_variable(root.clone(), Dependence { state, action: !state, ..Dependence::default() });
            builder.carry(variable, root.iter().flatten().copied());
        }
        builder
    }

    /// One node for each cluster, or nothing if the tables are too large.
    pub fn clustered(mut self, clusters: &Partition) -> Result<Option<CausalNetwork>> {
        let parents = (0..clusters.len()).flat_map(|cluster| clusters.parents(cluster));
        if parents.filter_map(|parent| clusters.contents[parent].root).sum::<usize>() > MOST_PROJECTED {
            return Ok(None);
        }
        let mut is_output = vec![false; clusters.of.len()];
        clusters.reads.iter().flatten().for_each(|&atom| is_output[atom as usize] = true);
        self.slice.wanted.atoms().for_each(|atom| is_output[atom.index()] = true);
        let members = Csr::group(clusters.len(), clusters.of.iter().copied().zip(self.slice.program.names.ids()));
        for (atoms, contents) in members.iter().zip(&clusters.contents).filter(|(_, contents)| contents.root.is_none())
        {
            let outputs: Vec<AtomId> = atoms.iter().copied().filter(|atom| is_output[atom.index()]).collect();
            let restricts = contents.guesses || contents.constrains;
            if outputs.is_empty() && !restricts {
                continue;
            }
            match self.choice_index.alternative(atoms[0]).filter(|_| contents.is_bare_choice()) {
                Some((choice, _)) => self.add_choice(choice),
                None if self.add_cluster(atoms, &outputs, !restricts && !contents.is_choice)? => {}
                None => return Ok(None),
            }
        }
        Ok(Some(self.finish()))
    }

    /// One node for `terminal_state` and one for all else, or nothing if the tables are too large.
    pub fn plain(mut self) -> Result<Option<CausalNetwork>> {
        let terminal = Vec::from_iter(self.slice.wanted.terminal);
        let fits = self.add_cluster(&terminal, &terminal, false)?;
        let is_free = |atom: &AtomId| self.carrier[*atom].is_none();
        let outputs = self.slice.wanted.atoms().filter(is_free).sorted_unstable().dedup().collect_vec();
        let heads = self.slice.program.rules.iter().flat_map(|rule| rule.head.iter().copied());
        let heads: Vec<AtomId> = heads.filter(is_free).collect();
        Ok((fits && self.add_cluster(&heads, &outputs, false)?).then(|| self.finish()))
    }

    /// Takes contexts from those that are left, if there are enough.
    pub fn afford(&mut self, contexts: f64) -> bool {
        let affordable = contexts <= self.contexts_left;
        self.contexts_left -= if affordable { contexts } else { 0.0 };
        affordable
    }

    pub fn add_variable(&mut self, held: Csr<AtomId>, depends: Dependence) -> VarId {
        self.network.variables.push(Variable { domain: held.len(), depends });
        self.function_of.push(None);
        self.held.push(held)
    }

    pub fn carry(&mut self, variable: VarId, atoms: impl IntoIterator<Item = AtomId>) {
        atoms.into_iter().for_each(|atom| self.carrier[atom] = Some(variable));
    }

    pub fn dependence(&self, inputs: &[VarId]) -> Dependence {
        inputs.iter().fold(Dependence::default(), |all, &input| all | self.network.variables[input].depends)
    }

    /// Adds a node, with a new output for each list of the atoms that hold under each value.
    pub fn add_node(&mut self, mut node: CausalNode, outputs: impl IntoIterator<Item = Csr<AtomId>>) -> Vec<VarId> {
        node.inputs.retain(|&input| self.network.variables[input].domain > 1);
        let own = Dependence { chance: node.is_random(), guess: node.is_set_valued(), ..Dependence::default() };
        let depends = self.dependence(&node.inputs) | own;
        let outputs: Vec<VarId> = outputs.into_iter().map(|held| self.add_variable(held, depends)).collect();
        self.network.nodes.push(CausalNode { outputs: outputs.clone(), ..node });
        outputs
    }

    /// Adds a variable for a choice that several clusters read.
    fn add_choice(&mut self, choice: ChoiceId) {
        let alternatives = &self.slice.program.choices[choice].alternatives;
        let held = intervals::atoms_by_outcome(&self.slice.program, &self.choice_index, choice);
        let variable = if self.choice_index.is_interval(choice) {
            self.add_interval(Vec::new(), vec![Some(choice)], held)
        } else {
            let mut node = CausalNode::singletons(Vec::new(), held.len());
            node.rows.push(self.choice_index.outcomes(choice).iter().copied());
            self.add_node(node, [held])[0]
        };
        self.carry(variable, alternatives.iter().map(|one| one.atom));
    }

    /// Adds the node of some atoms, unless its table is too large.
    fn add_cluster(&mut self, atoms: &[AtomId], outputs: &[AtomId], is_function: bool) -> Result<bool> {
        self.budget.check()?;
        let program = &self.slice.program;
        let reads = self.reads(atoms);
        // A wide input may be read through a table of its own.
        let values: usize = reads.atoms.keys().map(|&input| self.held[input].len()).sum();
        if !self.afford(self.contexts(&reads).max(values as f64)) {
            return Ok(false);
        }
        let (mut inputs, held): (Vec<VarId>, Vec<_>) =
            reads.atoms.iter().map(|(&it, atoms)| self.input(it, atoms)).unzip();
        let fragment = Fragment { program, rules: &reads.rules, inputs: &Vec::from_iter(&held), outputs };
        let read = reads.rules.iter().flat_map(|&rule| &program.rules[rule].body).map(|literal| literal.atom());
        let own_intervals = self.choice_index.intervals(read.filter(|&atom| self.carrier[atom].is_none()));
        let quick = match self.engine {
            Engine::Enumerate => None,
            _ if own_intervals.is_empty() => self.choice_index.tabulate(fragment, MOST_LEAVES, self.budget)?,
            _ => match self.choice_index.evaluator(fragment) {
                Some(evaluator) => self.tabulate_sharing(evaluator, &mut inputs)?,
                None => None,
            },
        };
        let table = match quick {
            Some(table) => table,
            None if own_intervals.is_empty() => infer::tabulate(fragment, self.engine_for(fragment), self.budget)?,
            None => {
                own_intervals.into_iter().for_each(|choice| self.add_choice(choice));
                return self.add_cluster(atoms, outputs, false);
            }
        };
        let variables = self.add_table(inputs, table, outputs);
        let node = is_function.then_some(self.network.nodes.len() - 1);
        variables.into_iter().for_each(|variable| self.function_of[variable] = node);
        Ok(true)
    }

    /// Eliminating variables is slow where many outputs follow one guess, and listing is quick where cases are few.
    fn engine_for(&self, fragment: Fragment) -> Engine {
        let read = fragment.rules.iter().flat_map(|&rule| &fragment.program.rules[rule].body).map(|it| it.atom());
        let own =
            read.filter(|&atom| self.carrier[atom].is_none()).filter_map(|atom| self.choice_index.alternative(atom));
        let choices: FxHashSet<ChoiceId> = own.map(|(choice, _)| choice).collect();
        let outcomes = choices.into_iter().map(|choice| self.choice_index.outcomes(choice).len());
        let cases = outcomes.chain(fragment.inputs.iter().map(|input| input.len())).fold(1, usize::saturating_mul);
        let is_quicker = fragment.outputs.len() > FEW_OUTPUTS && cases <= FEW_CASES;
        if self.engine == Engine::Auto && is_quicker { Engine::Enumerate } else { self.engine }
    }

    /// Adds the readings of the wanted atoms.
    fn finish(mut self) -> CausalNetwork {
        let wanted = &self.slice.wanted;
        for (fluent, _) in wanted.next.entries().filter(|(_, next)| next.atoms.is_empty()) {
            let mut node = CausalNode::singletons(Vec::new(), 1);
            node.rows.push([(0, 1.0)]);
            self.network.next[fluent] = self.add_node(node, [Csr::group(self.held[VarId(fluent.0)].len(), [])])[0];
        }
        let (rewards, watched) = (self.rewards(), self.flags(&wanted.watched));
        let terminal = wanted.terminal.and_then(|atom| self.flags(&[atom]).remove(&atom));
        let mut broken = self.flags(&wanted.assertions);
        let broken = wanted.assertions.iter().filter_map(|atom| broken.remove(atom));
        self.network.faults.extend(broken.filter(|flag| !flag.values.is_empty()).map(|flag| (None, flag)));
        CausalNetwork { rewards, terminal, watched, ..self.network }.pruned(self.slice.roots.len())
    }

    pub fn carrier(&self, atom: AtomId) -> VarId {
        self.carrier[atom].expect("a wanted atom is an output")
    }

    fn flags(&self, atoms: &[AtomId]) -> FxHashMap<AtomId, Flag> {
        let blank = |&atom: &AtomId| (atom, Flag { variable: self.carrier(atom), values: Vec::new() });
        let mut flags: FxHashMap<_, _> = atoms.iter().map(blank).collect();
        for variable in atoms.iter().map(|&atom| self.carrier(atom)).unique() {
            for (value, atom) in (0..).zip(self.held[variable].iter()).flat_map(|(at, held)| repeat(at).zip(held)) {
                flags
                    .get_mut(atom)
                    .filter(|flag| flag.variable == variable)
                    .into_iter()
                    .for_each(|it| it.values.push(value));
            }
        }
        flags
    }
}
