//! Rows straight from the rules, for a step whose tables would be too large, or slower.

use std::sync::Mutex;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::draft::RowDraft;
use super::records::{RecordLayout, RecordWeight, Records};
use super::schedule::{MOST_OUTCOMES, too_many_outcomes};
use crate::base::budget::Budget;
use crate::base::double::DoubleDouble;
use crate::base::engine::Engine;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::pool::Pool;
use crate::ground::fragment::{Fragment, Tabulation};
use crate::ground::program::{AtomId, ChoiceId, RuleId};
use crate::infer;
use crate::model::amounts::Amounts;
use crate::model::build::{self, AmbiguitySets, Leaves, ProgramSlice};
use crate::model::rows::shape::Kind;
use crate::model::stratified::{ChoiceIndex, Evaluator};
use crate::model::tables::advance;

/// The most leaves that are searched for a witness.
const MOST_SEARCHED: usize = 1 << 18;

/// The true outputs of a stable model, and outcomes of choices.
pub type ModelFound = (Vec<AtomId>, Vec<(ChoiceId, u32)>);

pub struct RuleRows {
    slice: ProgramSlice,
    engine: Engine,
    choice_index: ChoiceIndex,
    rules: Vec<RuleId>,
    outputs: Vec<AtomId>,
    /// The interval choices that the rules read.
    intervals: Vec<ChoiceId>,
    /// Present if the rules are stratified.
    pub evaluator: Option<Evaluator>,
    /// The fluent and the value that each next-state atom stands for.
    next_of: FxHashMap<AtomId, (usize, u32)>,
    /// The number of fluents of which exactly one next-state atom must hold.
    multivalued: usize,
    amounts: Amounts,
    ambiguity_sets: Mutex<AmbiguitySets>,
    spares: Pool<Evaluator>,
}

impl RuleRows {
    pub fn new(slice: ProgramSlice, engine: Engine) -> RuleRows {
        let ProgramSlice { program, wanted, roots } = &slice;
        let (choice_index, rules) = (ChoiceIndex::new(program), Vec::from_iter(program.rules.ids()));
        let outputs = wanted.atoms().sorted_unstable().dedup().collect_vec();
        let fragment = Fragment { program, rules: &rules, inputs: &Vec::from_iter(roots), outputs: &outputs };
        let next = wanted
            .next
            .iter()
            .enumerate()
            .flat_map(|(at, next)| next.values().map(move |(atom, value)| (atom, (at, value))));
        let amounts = Amounts::new(&wanted.rewards, program.names.len());
        RuleRows {
            intervals: choice_index
                .intervals(program.rules.iter().flat_map(|rule| &rule.body).map(|literal| literal.atom())),
            evaluator: choice_index.evaluator(fragment).filter(|_| engine != Engine::Enumerate),
            next_of: next.collect(),
            multivalued: wanted.next.iter().filter(|next| next.needs_one()).count(),
            ambiguity_sets: Mutex::default(),
            spares: Pool::default(),
            slice,
            engine,
            choice_index,
            rules,
            outputs,
            amounts,
        }
    }

    pub fn kind(&self) -> Kind {
        Kind { sets: self.evaluator.is_none(), intervals: !self.intervals.is_empty() }
    }

    /// Drafts the row of one value of each variable of the state and of the action, or gives up past `most` leaves.
    pub fn draft(
        &self,
        evaluator: Option<&mut Evaluator>,
        roots: &[u32],
        (layout, exact_rewards): (&RecordLayout, bool),
        most: usize,
        draft: &mut RowDraft,
        budget: &Budget,
    ) -> Result<bool> {
        let mut models = Records::new(layout.packer.words());
        let Some(evaluator) = evaluator else {
            return self.draft_sets(roots, layout, &mut models, draft, budget).map(|()| true);
        };
        let mut leaves = Leaves::default();
        let finished = evaluator.leaves_of(roots, most, budget, |leaf| {
            leaves.push(&self.choice_index, &leaf, models.len() as u32);
            self.add_record(leaf.outputs, layout, &mut models);
        })?;
        if !finished {
            return Ok(false);
        }
        let choices = leaves.drawn.iter().flatten().map(|&(choice, _)| choice).sorted_unstable().dedup().collect_vec();
        let mut alike = Records::new(models.words);
        self.each_case(&choices, draft, budget, |outcomes, case, draft| {
            alike.clear();
            for (model, mass) in leaves.agreeing(0..models.len(), &choices, outcomes) {
                alike.push(
                    models.key(model as usize).iter().copied(),
                    RecordWeight { mass: mass.to_mass(), ..models.weights[model as usize] },
                );
            }
            alike.merge(exact_rewards);
            // The mass of a leaf was rounded once.
            draft.operations.roundings = draft.operations.roundings.max(1 + alike.operations.roundings);
            draft.operations.averaging = draft.operations.averaging.max(alike.operations.averaging);
            for (record, &weight) in alike.weights.iter().enumerate() {
                draft.add_outcome(layout, alike.key(record), weight);
                draft.end_branch(case, weight.mass);
            }
        })?;
        Ok(true)
    }

    /// Tabulates the rules with the state and the action fixed, and every interval choice as an input.
    fn tabulate(&self, roots: &[u32], budget: &Budget) -> Result<Tabulation> {
        self.check_cases(&self.intervals)?;
        let program = &self.slice.program;
        let given = self.slice.roots.iter().zip(roots).flat_map(|(root, &value)| &root[value as usize]);
        let mut inputs = vec![Csr::group(1, given.map(|&atom| (0, atom)))];
        inputs
            .extend(self.intervals.iter().map(|&choice| build::atoms_by_outcome(program, &self.choice_index, choice)));
        let fragment =
            Fragment { program, rules: &self.rules, inputs: &Vec::from_iter(&inputs), outputs: &self.outputs };
        infer::tabulate(fragment, self.engine, budget)
    }

    /// The outputs of some stable model that passes a test. If the rules are stratified, also draws that lead to it.
    pub fn find_model(
        &self,
        roots: &[u32],
        test: impl Fn(&[AtomId]) -> bool,
        budget: &Budget,
    ) -> Result<Option<ModelFound>> {
        let Some(mut evaluator) = self.evaluator.clone() else {
            let table = self.tabulate(roots, budget)?;
            return Ok(table.valuations.iter().find(|atoms| test(atoms)).map(|atoms| (atoms.to_vec(), Vec::new())));
        };
        let mut found = None;
        evaluator.leaves_of(roots, MOST_SEARCHED, budget, |leaf| {
            if let Some(outputs) = leaf.outputs.filter(|outputs| found.is_none() && test(outputs)) {
                found = Some((outputs.to_vec(), leaf.drawn.to_vec()));
            }
        })?;
        Ok(found)
    }

    fn draft_sets(
        &self,
        roots: &[u32],
        layout: &RecordLayout,
        models: &mut Records,
        draft: &mut RowDraft,
        budget: &Budget,
    ) -> Result<()> {
        let table = self.tabulate(roots, budget)?;
        table.valuations.iter().for_each(|atoms| self.add_record(Some(atoms), layout, models));
        draft.operations.roundings = 1;
        self.each_case(&self.intervals, draft, budget, |_, case, draft| {
            for &(set, mass) in &table.rows[case] {
                for model in table.sets[set as usize].iter().map(|&model| model as usize) {
                    draft.add_outcome(layout, models.key(model), models.weights[model]);
                }
                draft.end_branch(case, mass);
            }
        })
    }

    fn check_cases(&self, choices: &[ChoiceId]) -> Result<()> {
        let cases: f64 = choices.iter().map(|&choice| build::domain(&self.choice_index, choice) as f64).product();
        if cases > MOST_OUTCOMES as f64 { Err(too_many_outcomes()) } else { Ok(()) }
    }

    /// Gives a draft the ambiguity sets of some choices, and visits each of their possible cases.
    fn each_case(
        &self,
        choices: &[ChoiceId],
        draft: &mut RowDraft,
        budget: &Budget,
        mut visit: impl FnMut(&[u32], usize, &mut RowDraft),
    ) -> Result<()> {
        self.check_cases(choices)?;
        for &choice in choices {
            let mut sets = self.ambiguity_sets.lock().expect("making a set does not panic");
            let outcomes = build::domain(&self.choice_index, choice);
            draft.intervals.push(sets.get(&self.slice.program, &self.choice_index, Some(choice), outcomes));
            draft.choices.push(choice);
        }
        let domains: Vec<usize> = draft.intervals.iter().map(|set| set.outcomes()).collect();
        let mut outcomes = vec![0; choices.len()];
        for case in 0..domains.iter().product() {
            if draft.intervals.iter().zip(&outcomes).all(|(set, &outcome)| set.high[outcome as usize] > 0.0) {
                visit(&outcomes, case, draft);
            }
            if advance(&mut outcomes, &domains) {
                budget.check()?;
            }
        }
        Ok(())
    }

    /// The true outputs in ascending order, or nothing if a constraint is broken. The rules are stratified, and `draw`
    /// picks an outcome of each choice that they need, given the masses.
    pub fn evaluate(&self, roots: &[u32], mut draw: impl FnMut(&[(u32, f64)]) -> u32) -> Option<Vec<AtomId>> {
        let make = || self.evaluator.clone().expect("the rules are stratified");
        self.spares
            .lend(make, |it| it.evaluate(roots, |choice| draw(self.choice_index.outcomes(choice))).map(Vec::from))
    }

    /// The reward of a stable model with these outputs.
    pub fn reward(&self, atoms: &[AtomId]) -> DoubleDouble {
        self.amounts.sum(atoms.iter().copied())
    }

    /// Visits each fluent and next value among some outputs, and says whether each multi-valued fluent has just one
    /// and every assertion is kept.
    pub fn next_values(&self, atoms: &[AtomId], mut visit: impl FnMut(usize, u32)) -> bool {
        let mut valued: smallvec::SmallVec<[usize; 8]> = smallvec::SmallVec::new();
        for &(fluent, value) in atoms.iter().filter_map(|atom| self.next_of.get(atom)) {
            visit(fluent, value);
            valued.extend((*self.slice.wanted.next)[fluent].needs_one().then_some(fluent));
        }
        valued.sort_unstable();
        let is_kept = atoms.iter().all(|atom| self.slice.wanted.assertions.binary_search(atom).is_err());
        is_kept && valued.len() == self.multivalued && valued.windows(2).all(|pair| pair[0] != pair[1])
    }

    /// Adds the record of a stable model with these outputs, or of there being none.
    fn add_record(&self, outputs: Option<&[AtomId]>, layout: &RecordLayout, records: &mut Records) {
        let atoms = outputs.unwrap_or_default();
        records.push(std::iter::repeat_n(0, records.words), RecordWeight::certain(self.reward(atoms)));
        let key = records.key_mut(records.len() - 1);
        let is_sound = self.next_values(atoms, |fluent, value| layout.states.fields[fluent].put(key, value));
        let label = |atom: &AtomId| layout.labels.binary_search_by_key(atom, |&(labelled, _)| labelled).ok();
        atoms.iter().filter_map(label).for_each(|position| layout.labels[position].1.put(key, 1));
        layout.faulty.put(key, (!is_sound).into());
        layout.failed.put(key, outputs.is_none().into());
    }
}
