//! The leaves of a stratified fragment.

use std::sync::Arc;

use smallvec::SmallVec;

use super::index::{AtomSource, FAIL, RuleIndex};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::ground::program::{AtomId, ChoiceId};
use crate::model::tables::advance;

const NONE: u32 = u32::MAX;

/// Outcomes of some choices that determine the outputs in a context, whatever the other choices do.
/// The leaves of a context exclude each other, and cover every total choice that can have positive mass.
pub struct Leaf<'a> {
    pub drawn: &'a [(ChoiceId, u32)],
    /// The true outputs in ascending order, or nothing if a constraint is broken.
    pub outputs: Option<&'a [AtomId]>,
    /// Whether this is the last leaf of its context.
    pub is_last: bool,
}

/// A prepared fragment. Clones share its index.
#[derive(Clone)]
pub struct Evaluator {
    index: Arc<RuleIndex>,
    work: Workspace,
}

/// What is known of the current context and of the current leaf.
#[derive(Clone, Default)]
struct Workspace {
    holds: Vec<bool>,
    /// The true inputs, then the derived atoms that could hold.
    awake: Vec<u32>,
    /// The woken rules of each component, as a linked list.
    first_woken: Vec<u32>,
    next_woken: Vec<u32>,
    woken_components: Vec<u32>,
    /// The outputs to prove in each leaf, besides those whose rules watch nothing.
    goals: Vec<u32>,
    proved: Vec<u32>,
    is_done: Vec<bool>,
    done: Vec<u32>,
    outcome: Vec<u32>,
    drawn: Vec<(ChoiceId, u32)>,
    drawn_locals: Vec<u32>,
    outputs: Vec<AtomId>,
    leaves: u64,
}

impl Evaluator {
    pub(super) fn new(index: RuleIndex) -> Evaluator {
        let components = index.unwatched.len();
        let work = Workspace {
            holds: vec![false; index.atoms.len()],
            first_woken: vec![NONE; components],
            next_woken: vec![NONE; index.clauses.len()],
            is_done: vec![false; components],
            outcome: vec![NONE; index.choices.len()],
            ..Workspace::default()
        };
        Evaluator { index: Arc::new(index), work }
    }

    /// Visits the leaves of each context in turn, with the last input varying fastest.
    /// Gives up, and says so by `false`, at a context with more than `most`.
    pub fn leaves(&mut self, most: usize, budget: &Budget, mut visit: impl FnMut(Leaf)) -> Result<bool> {
        let domains: Vec<usize> = self.index.inputs.iter().map(|input| input.len()).collect();
        let mut values = vec![0; domains.len()];
        loop {
            if !self.leaves_of(&values, most, budget, &mut visit)? {
                return Ok(false);
            }
            if !advance(&mut values, &domains) {
                return Ok(true);
            }
        }
    }

    /// Visits the leaves under one value of each input, or gives up past `most`.
    pub fn leaves_of(
        &mut self,
        inputs: &[u32],
        most: usize,
        budget: &Budget,
        mut visit: impl FnMut(Leaf),
    ) -> Result<bool> {
        let Evaluator { index, work } = self;
        work.enter(index, inputs);
        // For each draw of the leaf, the position of its outcome and the number of outcomes.
        let mut path: SmallVec<[(usize, usize); 8]> = SmallVec::new();
        for _ in 0..most {
            let mut depth = 0;
            let consistent = work.prove_outputs(index, &mut |choice| {
                let outcomes = &index.outcomes[choice as usize];
                if depth == path.len() {
                    path.push((0, outcomes.len()));
                }
                depth += 1;
                outcomes[path[depth - 1].0]
            });
            path.truncate(
                path.iter().rposition(|&(position, outcomes)| position + 1 < outcomes).map_or(0, |at| at + 1),
            );
            visit(Leaf { drawn: &work.drawn, outputs: consistent.then_some(&work.outputs), is_last: path.is_empty() });
            work.leaves += 1;
            if work.leaves % 256 == 0 {
                budget.check()?;
            }
            let Some((position, _)) = path.last_mut() else { return Ok(true) };
            *position += 1;
        }
        Ok(false)
    }

    /// The true outputs under one value of each input, or nothing if a constraint is broken.
    /// `draw` gives the outcome of a choice, and is asked once about each choice that is needed.
    pub fn evaluate(&mut self, inputs: &[u32], mut draw: impl FnMut(ChoiceId) -> u32) -> Option<&[AtomId]> {
        self.work.enter(&self.index, inputs);
        self.work
            .prove_outputs(&self.index, &mut |choice| draw(self.index.choices[choice as usize]))
            .then_some(&self.work.outputs)
    }
}

impl Workspace {
    /// Sets the inputs, and wakes the rules that could fire.
    fn enter(&mut self, index: &RuleIndex, values: &[u32]) {
        self.awake.drain(..).for_each(|atom| self.holds[atom as usize] = false);
        self.woken_components.drain(..).for_each(|component| self.first_woken[component as usize] = NONE);
        index.inputs.iter().zip(values).for_each(|(input, &value)| self.awake.extend(&input[value as usize]));
        self.awake.iter().for_each(|&atom| self.holds[atom as usize] = true);
        let mut position = 0;
        while let Some(&atom) = self.awake.get(position) {
            position += 1;
            for &rule in &index.woken_by[atom as usize] {
                let clause = index.clauses[rule as usize];
                let mut given = index.bodies[rule as usize]
                    .iter()
                    .take_while(|it| index.sources[it.atom as usize] == AtomSource::Given);
                if given.any(|it| self.holds[it.atom as usize] != it.positive && it.weight > clause.slack) {
                    continue;
                }
                let component = index.component[clause.head as usize];
                self.next_woken[rule as usize] = std::mem::replace(&mut self.first_woken[component as usize], rule);
                if self.next_woken[rule as usize] == NONE {
                    self.woken_components.push(component);
                    self.awake.push(clause.head);
                }
            }
        }
        self.goals.clear();
        self.goals.extend(self.awake.iter().filter(|&&atom| index.has_output[index.component[atom as usize] as usize]));
    }

    /// Finds the outputs of one leaf, and whether it keeps the constraints.
    fn prove_outputs(&mut self, index: &RuleIndex, draw: &mut impl FnMut(u32) -> u32) -> bool {
        self.proved.drain(..).for_each(|atom| self.holds[atom as usize] = false);
        self.done.drain(..).for_each(|component| self.is_done[component as usize] = false);
        self.drawn_locals.drain(..).for_each(|choice| self.outcome[choice as usize] = NONE);
        self.drawn.clear();
        self.outputs.clear();
        if self.value(index, FAIL, draw) {
            return false;
        }
        for position in 0..self.goals.len() + index.unwatched_outputs.len() {
            let atom =
                *self.goals.get(position).unwrap_or_else(|| &index.unwatched_outputs[position - self.goals.len()]);
            if self.value(index, atom, draw) && !matches!(index.sources[atom as usize], AtomSource::Derived(_)) {
                self.outputs.push(index.atoms[atom as usize]);
            }
        }
        let proved = self.proved.iter().map(|&atom| atom as usize);
        self.outputs.extend(proved.filter(|&atom| index.is_output[atom]).map(|atom| index.atoms[atom]));
        self.outputs.sort_unstable();
        true
    }

    #[inline]
    fn value(&mut self, index: &RuleIndex, atom: u32, draw: &mut impl FnMut(u32) -> u32) -> bool {
        match index.sources[atom as usize] {
            AtomSource::Drawn(choice, outcome) => {
                if self.outcome[choice as usize] == NONE {
                    self.outcome[choice as usize] = draw(choice);
                    self.drawn.push((index.choices[choice as usize], self.outcome[choice as usize]));
                    self.drawn_locals.push(choice);
                }
                return self.outcome[choice as usize] == outcome;
            }
            AtomSource::Derived(component) if !self.is_done[component as usize] => self.close(index, component, draw),
            _ => {}
        }
        self.holds[atom as usize]
    }

    /// Derives the least model of one component.
    fn close(&mut self, index: &RuleIndex, component: u32, draw: &mut impl FnMut(u32) -> u32) {
        self.is_done[component as usize] = true;
        self.done.push(component);
        let mut position = self.proved.len();
        // A rule that needs no choice can save a draw.
        for random in [false, true] {
            let mut woken = self.first_woken[component as usize];
            while woken != NONE {
                if index.clauses[woken as usize].random == random {
                    self.fire(index, woken, draw);
                }
                woken = self.next_woken[woken as usize];
            }
            for &rule in &index.unwatched[component as usize] {
                if index.clauses[rule as usize].random == random {
                    self.fire(index, rule, draw);
                }
            }
        }
        while let Some(&atom) = self.proved.get(position).filter(|_| index.is_recursive[component as usize]) {
            position += 1;
            if index.component[atom as usize] == component {
                index.loops[atom as usize].iter().for_each(|&rule| self.fire(index, rule, draw));
            }
        }
    }

    fn fire(&mut self, index: &RuleIndex, rule: u32, draw: &mut impl FnMut(u32) -> u32) {
        let clause = index.clauses[rule as usize];
        if self.holds[clause.head as usize] {
            return;
        }
        let mut slack = clause.slack;
        for condition in &index.bodies[rule as usize] {
            if slack < 0 {
                return;
            }
            if self.value(index, condition.atom, draw) != condition.positive {
                slack -= condition.weight;
            }
        }
        if slack >= 0 {
            self.holds[clause.head as usize] = true;
            self.proved.push(clause.head);
        }
    }
}
