//! A program slice: the rules that a step needs, or those that the start needs, as a program of their own.

use itertools::Itertools;

use crate::analysis::Dependencies;
use crate::base::graph::{Csr, reachable};
use crate::base::id::{Id, IdVec};
use crate::base::term::Number;
use crate::ground::process::{Fluent, FluentId, FluentKind, Instance, Norm};
use crate::ground::program::{AtomId, GroundProgram, Rule, RuleId};
use crate::model::space::{Actions, Space};

/// The atoms whose values are wanted.
#[derive(Clone, Default)]
pub struct SliceOutputs {
    pub next: IdVec<FluentId, NextAtoms>,
    pub rewards: Vec<(AtomId, Number)>,
    pub terminal: Option<AtomId>,
    pub watched: Vec<AtomId>,
    /// The atoms that must not hold, in ascending order.
    pub assertions: Vec<AtomId>,
}

/// The atoms that give a fluent its next value. With none, it is 0.
#[derive(Clone)]
pub struct NextAtoms {
    pub atoms: Vec<AtomId>,
    pub is_boolean: bool,
}

impl NextAtoms {
    fn of(fluent: &Fluent, atom: fn(&Instance) -> AtomId) -> NextAtoms {
        NextAtoms { atoms: fluent.instances.iter().map(atom).collect(), is_boolean: fluent.kind == FluentKind::Boolean }
    }

    /// The value that each atom stands for.
    pub fn values(&self) -> impl Iterator<Item = (AtomId, u32)> {
        self.atoms.iter().copied().zip(u32::from(self.is_boolean)..)
    }

    /// Whether exactly one of the atoms must hold.
    pub fn needs_one(&self) -> bool {
        !self.is_boolean && !self.atoms.is_empty()
    }
}

impl SliceOutputs {
    pub fn of_step(program: &GroundProgram, more: &[AtomId]) -> SliceOutputs {
        let process = &program.process;
        let cost = |norm: &Norm| norm.exact_sanction.as_ref()?.rational();
        let sanctions = process.norms.iter().filter_map(|norm| Some((norm.violation, Number::decimal(-cost(norm)?))));
        let violations = process.norms.iter().map(|norm| norm.violation);
        SliceOutputs {
            next: process.fluents.iter().map(|fluent| NextAtoms::of(fluent, |instance| instance.next)).collect(),
            rewards: process.utilities.iter().map(|it| (it.atom, it.amount.clone())).chain(sanctions).collect(),
            terminal: process.terminal,
            watched: violations.chain(process.observations.iter().chain(more).copied()).collect(),
            assertions: process.assertions.iter().map(|assertion| assertion.atom).sorted_unstable().collect(),
        }
    }

    pub fn of_start(program: &GroundProgram) -> SliceOutputs {
        let next = |fluent: &Fluent| match fluent.kind {
            FluentKind::Memory => NextAtoms { atoms: Vec::new(), is_boolean: false },
            _ => NextAtoms::of(fluent, |instance| instance.initially),
        };
        SliceOutputs { next: program.process.fluents.iter().map(next).collect(), ..SliceOutputs::default() }
    }

    pub fn atoms(&self) -> impl Iterator<Item = AtomId> {
        let next = self.next.iter().flat_map(|next| next.atoms.iter().copied());
        let flags = self.terminal.iter().chain(&self.watched).chain(&self.assertions).copied();
        next.chain(self.rewards.iter().map(|&(atom, _)| atom)).chain(flags)
    }
}

/// A program in which no wanted atom is the atom of a choice, and every constraint reads just one atom
/// that nothing else reads. It keeps the ids of the original's atoms and choices, and has no terms.
#[derive(Clone)]
pub struct ProgramSlice {
    pub program: GroundProgram,
    pub wanted: SliceOutputs,
    /// For each variable of the state and of the action, the atoms that hold under each value.
    pub roots: Vec<Csr<AtomId>>,
}

impl ProgramSlice {
    pub fn new(
        original: &GroundProgram,
        wanted: SliceOutputs,
        is_start: bool,
        states: &Space,
        actions: &Actions,
    ) -> ProgramSlice {
        let mut program = GroundProgram::default();
        program.names = IdVec::filled(None, original.names.len());
        (program.labels, program.choices) = (original.labels.clone(), original.choices.clone());
        for rule in needed_rules(original, &wanted, is_start).map(|rule| &original.rules[rule]) {
            let mut rule = rule.clone();
            if rule.head.is_empty() {
                let broken = program.auxiliary_atom();
                program.rules.push(Rule::new([], [broken.into()], rule.origin));
                rule.head.push(broken);
            }
            program.rules.push(rule);
        }
        let mut is_wanted = vec![false; original.names.len()];
        wanted.atoms().for_each(|atom| is_wanted[atom.index()] = true);
        for (id, choice) in original.choices.entries() {
            for (position, one) in choice.alternatives.iter().enumerate().filter(|(_, one)| is_wanted[one.atom.index()])
            {
                let drawn = program.auxiliary_atom();
                program.choices[id].alternatives[position].atom = drawn;
                program.rules.push(Rule::new([one.atom], [drawn.into()], Some(choice.origin)));
            }
        }
        ProgramSlice { program, wanted, roots: [states, &actions.space].into_iter().flat_map(Space::inputs).collect() }
    }

    /// The rules of each atom. A constraint goes with the atom that it reads.
    pub fn rules_of(&self) -> Csr<RuleId> {
        let owners = self.program.rules.entries().flat_map(|(id, rule)| {
            let constrained = rule.head.is_empty().then(|| rule.body[0].atom());
            rule.head.iter().copied().chain(constrained).map(move |atom| (atom.0, id))
        });
        Csr::group(self.program.names.len(), owners)
    }
}

pub fn dependencies(program: &GroundProgram) -> Dependencies {
    Dependencies::new(program.names.len(), &program.rules)
}

/// Whether a rule can give one total choice several stable models, or close a cycle that leaves it none.
pub fn guesses(rule: &Rule, dependencies: &Dependencies) -> bool {
    rule.is_choice || rule.head.len() > 1 || dependencies.negates_itself(rule)
}

/// Whether each atom is one of some, or depends on one.
pub fn dependants(dependencies: &Dependencies, atoms: impl IntoIterator<Item = AtomId>) -> IdVec<AtomId, bool> {
    let Dependencies { graph, components, .. } = dependencies;
    let mut marked = vec![false; components.members.len()];
    atoms.into_iter().for_each(|atom| marked[dependencies.component(atom)] = true);
    for (component, members) in components.members.iter().enumerate() {
        let mut read = members.iter().flat_map(|&atom| &graph[atom as usize]);
        marked[component] |= read.any(|&atom| marked[components.of[atom as usize] as usize]);
    }
    components.of.iter().map(|&component| marked[component as usize]).collect()
}

/// The rules below the wanted atoms, and those that can remove a stable model. Among the latter, one that
/// reads a fluent or an action belongs to the step alone, and any other that reads `initially` to the start.
pub fn needed_rules(program: &GroundProgram, wanted: &SliceOutputs, is_start: bool) -> impl Iterator<Item = RuleId> {
    let dependencies = dependencies(program);
    let process = &program.process;
    let actions = process.actions.iter().chain(&process.action_fluents).copied();
    let of_step = dependants(
        &dependencies,
        process.instances().flat_map(|instance| [instance.now, instance.next]).chain(actions),
    );
    let of_start = dependants(&dependencies, process.instances().map(|instance| instance.initially));
    let reads_start = wanted.atoms().any(|atom| of_start[atom]);
    let restricts = |rule: &Rule| {
        let reads = |part: &IdVec<AtomId, bool>| atoms_of(rule).any(|atom| part[atom]);
        let removes = if rule.head.is_empty() { !rule.is_choice } else { dependencies.negates_itself(rule) };
        removes && if is_start { !reads(&of_step) } else { reads_start || reads(&of_step) || !reads(&of_start) }
    };
    let restricting: Vec<bool> = program.rules.iter().map(restricts).collect();
    let read = program.rules.iter().zip(&restricting).filter(|(_, it)| **it).flat_map(|(rule, _)| atoms_of(rule));
    let needed = reachable(&dependencies.graph, wanted.atoms().chain(read).map(|atom| atom.0));
    let is_needed =
        move |id: &RuleId| restricting[id.index()] || program.rules[*id].head.iter().any(|head| needed[head.index()]);
    program.rules.ids().filter(is_needed)
}

/// The action fluents that nothing in a step reads, in ascending order.
pub fn idle_actions(program: &GroundProgram, watched: &[AtomId]) -> Vec<AtomId> {
    let (wanted, mut is_read) = (SliceOutputs::of_step(program, watched), IdVec::filled(false, program.names.len()));
    let in_rules = needed_rules(program, &wanted, false).flat_map(|rule| atoms_of(&program.rules[rule]));
    in_rules.chain(wanted.atoms()).for_each(|atom| is_read[atom] = true);
    program.process.action_fluents.iter().copied().filter(|&atom| !is_read[atom]).sorted_unstable().collect()
}

fn atoms_of(rule: &Rule) -> impl Iterator<Item = AtomId> {
    rule.head.iter().copied().chain(rule.body.iter().map(|literal| literal.atom()))
}
