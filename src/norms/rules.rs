//! A monitor as rules. `forbidden(rush, seq(a, b))` gives the fluent `memory(rush, K)` and
//!
//! ```text
//! violation(rush) :- memory(rush,1,0), b.      memory(rush,1,1) :- a.      memory(rush,0,1) :- not a.
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::diagram::{Diagram, DiagramId, Manager};
use super::monitor::Monitor;
use crate::base::source::Span;
use crate::ground::process::{Fluent, FluentId, FluentKind, Instance, Norm};
use crate::ground::program::{AtomId, GroundProgram, Literal, Rule};

/// Gives the memory fluent, if the monitor needs one. `conditions` are the atoms that start instances.
pub fn write(
    program: &mut GroundProgram,
    monitor: &Monitor,
    norm: &Norm,
    conditions: &FxHashSet<AtomId>,
    origin: Span,
) -> Option<FluentId> {
    let states = if monitor.steps.len() > 1 { monitor.steps.len() } else { 0 };
    let instance = |state| {
        let number = program.terms.integer(state as i64);
        let [now, next, initially] = [(); 3].map(|()| program.auxiliary_atom());
        Instance { name: program.terms.compound("memory", &[norm.name, number]), now, next, initially }
    };
    let instances: Vec<Instance> = (0..states).map(instance).collect();
    let (violates, next): (Vec<_>, Vec<_>) = monitor.steps.iter().copied().unzip();

    // One more instance never undoes a violation, so these rules need not negate a condition. If they did, a norm
    // whose condition reads its own violation would lie on a cycle through negation.
    let heads = [None, Some(norm.violation)];
    RuleWriter::new(program, &monitor.diagrams, &heads, conditions, origin).write(&violates, &instances);
    let empty = instances.first()?;
    let heads: Vec<_> = instances.iter().map(|instance| Some(instance.next)).collect();
    RuleWriter::new(program, &monitor.diagrams, &heads, &FxHashSet::default(), origin).write(&next, &instances);
    program.rules.push(Rule::new([empty.initially], [], Some(origin)));
    Some(program.process.fluents.push(Fluent { instances, kind: FluentKind::Memory, origin }))
}

/// Writes a rule for each path of some diagrams. A node that several paths share gets an atom of its own.
struct RuleWriter<'a> {
    program: &'a mut GroundProgram,
    diagrams: &'a Manager<'a>,
    /// The atom that each value of a leaf derives.
    heads: &'a [Option<AtomId>],
    never_negated: &'a FxHashSet<AtomId>,
    origin: Span,
    parents: FxHashMap<DiagramId, usize>,
    shared: FxHashMap<DiagramId, AtomId>,
}

impl<'a> RuleWriter<'a> {
    fn new(
        program: &'a mut GroundProgram,
        diagrams: &'a Manager,
        heads: &'a [Option<AtomId>],
        never_negated: &'a FxHashSet<AtomId>,
        origin: Span,
    ) -> Self {
        RuleWriter {
            program,
            diagrams,
            heads,
            never_negated,
            origin,
            parents: Default::default(),
            shared: Default::default(),
        }
    }

    /// `roots` has a diagram for each state.
    fn write(mut self, roots: &[DiagramId], states: &[Instance]) {
        let same_everywhere = roots.iter().all(|&root| root == roots[0]);
        let roots = if same_everywhere { &roots[..1] } else { roots };
        let mut pending = roots.to_vec();
        while let Some(node) = pending.pop() {
            let parents = self.parents.entry(node).or_default();
            *parents += 1;
            if *parents == 1 {
                pending.extend(self.diagrams.children(node));
            }
        }
        for (state, &root) in roots.iter().enumerate() {
            self.write_node(root, if same_everywhere { Vec::new() } else { vec![states[state].now.into()] });
        }
    }

    /// Writes the rules below a node, given a body under which it is reached.
    fn write_node(&mut self, node: DiagramId, mut body: Vec<Literal>) {
        let diagrams = self.diagrams;
        if let &Diagram::Leaf(value) = diagrams.get(node) {
            return self.heads[value as usize].into_iter().for_each(|head| self.rule(head, &body));
        }
        if self.parents[&node] > 1 {
            let is_new = !self.shared.contains_key(&node);
            let atom = *self.shared.entry(node).or_insert_with(|| self.program.auxiliary_atom());
            self.rule(atom, &body);
            if !is_new {
                return;
            }
            body = vec![atom.into()];
        }
        let (cases, otherwise) = diagrams.cases(node);
        cases.iter().for_each(|&(atom, case)| self.write_node(case, [&body[..], &[atom.into()]].concat()));
        let negated = cases.iter().filter(|(atom, _)| !self.never_negated.contains(atom));
        body.extend(negated.map(|&(atom, _)| Literal::new(atom, false)));
        self.write_node(otherwise, body);
    }

    fn rule(&mut self, head: AtomId, body: &[Literal]) {
        self.program.rules.push(Rule::new([head], body.iter().copied(), Some(self.origin)));
    }
}
