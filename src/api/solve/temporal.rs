//! `solve --ltl` and `solve --hoa`, and the steps that `evaluate` and `learn` share with it.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::norms::{self, up_to_limit};
use super::options::{checked_discount, refuse_others};
use super::report::Listing;
use super::text::counted;
use super::{Criterion, Decision, NormReport, Solution, SolveOptions};
use crate::api::Program;
use crate::api::process::scope;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::source::{Sources, Span};
use crate::ground::program::AtomId;
use crate::ground::request::{Grounding, Request};
use crate::model::{ActionId, Detail, Extreme, Kind, Rows, Step};
use crate::plan::backup::{ActionSets, NO_ACTION, Nature};
use crate::plan::choice::admit_rows;
use crate::plan::hard;
use crate::plan::problem::Problem;
use crate::plan::sparse::{Sparse, violations};
use crate::policy::names::Namer;
use crate::temporal::automata::{Letters, Shape, Stage, hoa};
use crate::temporal::controller::{Staged, Stored};
use crate::temporal::game::{Owner, Solved};
use crate::temporal::goal::Goal;
use crate::temporal::product::{Board, Control, Position, Product};
use crate::temporal::watch::Watch;

const APPLY: &[&str] = &[
    "ltl",
    "hoa",
    "discount",
    "epsilon",
    "criterion",
    "state",
    "all_states",
    "summary",
    "full",
    "best_case",
    "policy_out",
    "report",
];

/// The temporal goal of a policy.
#[derive(Clone, Debug, Serialize)]
pub struct GoalDetails {
    /// The formula, or the name of the automaton's file.
    pub name: String,
    /// The states of the automaton that is the policy's memory. A row of the policy names one as `stage(N)`.
    pub stages: usize,
}

impl Display for GoalDetails {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "Goal: {}, in {}", self.name, counted(self.stages, "stage"))
    }
}

impl Program {
    pub(super) fn solve_goal(
        &self,
        options: &SolveOptions,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Solution> {
        refuse_others(options, APPLY, "a temporal goal").map_err(|error| match options.horizon {
            Some(_) => error.help("`F<=k` and `G<=k` put a deadline in the formula"),
            None => error,
        })?;
        options.policy_out.as_deref().map_or(Ok(()), Stored::admit)?;
        let letters = &mut Letters::new(budget);
        let goal = Goal::of_options(options.ltl.as_deref(), options.hoa.as_deref(), sources, letters)?
            .expect("a goal was given");
        let automaton = goal.language.automaton(Shape::Parity, letters)?;
        let text = options
            .policy_out
            .as_ref()
            .map(|_| hoa::write(&automaton, Shape::Parity, &goal.name, &goal.atom_names(sources), letters));
        let (step, atoms) = self.watching(&goal.atoms, sources, budget)?;
        let discount = norm_discount(&step, options.discount)?;
        let scope = scope(&step, sources, options.state.as_deref(), options.all_states, budget)?;
        admit_rows(&step, &scope, budget)?;
        let rows =
            Rows::new(&step, &scope, Detail { labelled: &labelled(&step, &atoms), exact_rewards: false }, budget)?;
        let sparse = Sparse { rows, step: &step };
        warn_of_idle_atoms(&goal.atoms, &atoms, &sparse, sources, budget);
        let allowed = allowed(&sparse, discount, budget)?;
        let board = Board { step: &step, rows: &sparse.rows, allowed: allowed.as_ref() };

        let listed = !options.summary || options.policy_out.is_some() || options.report.is_some();
        let control = Control::Free { onward: listed || !step.program.process.norms.is_empty() };
        let mut product = Product::new(board, Watch::new(&automaton, letters, &atoms), control, scope.all, budget)?;
        if options.criterion == Criterion::Maximax {
            product.game.make_nature_kind();
        }
        let solved = product.game.solve(options.epsilon, budget)?;
        let details = GoalDetails { name: goal.name.clone(), stages: automaton.stages() };
        let mut solution = Solution { goal: Some(details), ..summary(board, &product, &solved, options) };
        if listed {
            let mut policy = staged(board, &product, &solved, |_| true)?;
            if let Some((path, automaton)) = options.policy_out.as_ref().zip(text) {
                let stored = Stored { goal: goal.name, automaton, policy, guesses: Vec::new() };
                stored.write(path)?;
                policy = stored.policy;
            }
            solution.policy = decisions(policy, automaton.stages());
        }
        let best_case = options.best_case.then(|| best_case(&product, &solved, options.epsilon, budget));
        up_to_limit(best_case.transpose().map(|value| solution.best_case = value), &mut solution.stopped)?;
        let measured = measure_norms(board, &mut product, &solved, (discount, options.epsilon), budget);
        up_to_limit(measured.map(|norms| solution.norms = norms), &mut solution.stopped)?;
        if let Some(path) = &options.report {
            let (mut page, rows) = (solution.page(sources), &sparse.rows);
            if options.criterion == Criterion::Maximin && product.start.is_some() && !kind(rows).is_precise() {
                page.figures.push(
                    solution.same_policy(Nature::Best, self::best_case(&product, &solved, options.epsilon, budget)),
                );
            }
            let start = rows.start().map(|row| (row, &rows.states));
            let listing =
                Listing { step: &step, rows: &solution.policy, stages: automaton.stages(), start, is_small: true };
            page.policy = Some(listing.portrait()?);
            page.write(path)?;
        }
        solution.policy.retain(|_| !options.summary);
        Ok(solution)
    }

    /// The step of this program, and the ground instances of a goal's atoms, which it watches.
    pub(in crate::api) fn watching(
        &self,
        atoms: &[Span],
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<(Step, Vec<Vec<AtomId>>)> {
        self.step_for_goal(self.ground_process(sources, request(atoms), budget)?, atoms.len(), &[], budget)
    }

    /// The same, for a grounding of [`request`] with `count` atoms, and with more atoms to watch.
    pub(in crate::api) fn step_for_goal(
        &self,
        Grounding { program, mut goals }: Grounding,
        count: usize,
        more: &[AtomId],
        budget: &Budget,
    ) -> Result<(Step, Vec<Vec<AtomId>>)> {
        if !program.process.observations.is_empty() {
            return Err(Error::new("this needs an agent that sees the state, and the process has `observation`s")
                .note("temporal goals and learning are for fully observed processes"));
        }
        goals.truncate(count);
        let watched = goals.iter().flatten().chain(more).copied().unique().collect_vec();
        let step = self.step_of(program, &watched, budget)?;
        step.program.process.refuse_knowledge().map(|()| (step, goals))
    }
}

pub(in crate::api) fn request(atoms: &[Span]) -> Request {
    let mut request = Request::default();
    atoms.iter().for_each(|&atom| _ = request.ask(atom, true));
    request
}

/// The atoms that labels must record: those of a goal, and the violations of the norms.
pub(in crate::api) fn labelled(step: &Step, atoms: &[Vec<AtomId>]) -> Vec<AtomId> {
    atoms.iter().flatten().copied().chain(violations(step)).sorted().dedup().collect()
}

/// The discount that weighs violations. Nothing else about a temporal goal is discounted.
pub(in crate::api) fn norm_discount(step: &Step, asked: Option<f64>) -> Result<f64> {
    match asked {
        Some(_) if step.program.process.norms.is_empty() => {
            Err(Error::usage("--discount does not apply to a temporal goal")
                .note("it only weighs the violations of norms, and there are none"))
        }
        Some(1.0) => Err(Error::usage("with a temporal goal, --discount weighs violations, and must be below 1")),
        _ => checked_discount(asked),
    }
}

/// The actions that the hard norms allow, if there are any.
pub(in crate::api) fn allowed(sparse: &Sparse, discount: f64, budget: &Budget) -> Result<Option<ActionSets>> {
    let problem = Problem { dynamics: sparse, discount, horizon: None, epsilon: 1e-6, budget };
    let allowed = problem.allowed(&hard::levels(&sparse.step.program.process.norms));
    let state = |index| sparse.rows.states.get(Id::new(index));
    Ok(allowed.map_err(|failure| failure.explained(sparse.step, state))?.pop())
}

/// An atom that never holds is more often a slip than what was meant.
fn warn_of_idle_atoms(
    spans: &[Span],
    atoms: &[Vec<AtomId>],
    Sparse { rows, step }: &Sparse,
    sources: &Sources,
    budget: &Budget,
) {
    let ended = rows
        .states
        .ids()
        .filter(|&state| rows.is_terminal(state))
        .flat_map(|state| step.settled(&rows.states.get(state)));
    let seen: rustc_hash::FxHashSet<AtomId> = rows.labels.iter().flatten().copied().chain(ended).collect();
    for (&span, _) in spans.iter().zip(atoms).filter(|(_, instances)| !instances.iter().any(|atom| seen.contains(atom)))
    {
        budget.warn(
            Error::warning(format!("`{}` holds in no step of the process", sources.text(span)))
                .at(span)
                .within(sources),
        );
    }
}

/// What is left to nature, in the steps and at the start.
pub(in crate::api) fn kind(rows: &Rows) -> Kind {
    let (steps, start) = (rows.kind(), rows.start().map(|row| row.shape.kind()).unwrap_or_default());
    Kind { sets: steps.sets || start.sets, intervals: steps.intervals || start.intervals }
}

fn summary(Board { step, rows, .. }: Board, product: &Product, solved: &Solved, options: &SolveOptions) -> Solution {
    // Sums over chance are right but for their last digits.
    const ROUNDING: f64 = 1e-13;
    let widened = |bound: f64, side: f64| {
        if bound.fract() == 0.0 { bound } else { (bound + side * ROUNDING.min(options.epsilon / 4.0)).clamp(0.0, 1.0) }
    };
    Solution {
        value: product.start.map(|start| solved.lower[start]),
        lower: product.start.map(|start| widened(solved.lower[start], -1.0)),
        upper: product.start.map(|start| widened(solved.upper[start], 1.0)),
        error: solved.gap().max(options.epsilon),
        states: rows.states.len(),
        process: kind(rows).to_string(),
        inconsistent: Some(rows.inconsistent()).filter(|mass| mass[1] > 0.0),
        criterion: options.criterion,
        norms: norms::declared(step),
        full: options.full,
        stopped: solved.stopped.clone(),
        ..Solution::default()
    }
}

fn best_case(product: &Product, solved: &Solved, epsilon: f64, budget: &Budget) -> Result<f64> {
    let start = product.start.ok_or_else(|| {
        Error::new("--best-case gives a value at the start, and this process has no start")
            .help("give one with --state")
    })?;
    let mut game = product.game.following(Owner::Agent, &solved.strategy);
    game.make_nature_kind();
    let kindest = game.solve(epsilon, budget)?;
    kindest.stopped.map_or(Ok(kindest.lower[start]), Err)
}

/// Whether a strategy can break each norm, and its worst-case discounted violations. Without a start, the worst state counts.
pub(in crate::api) fn measure_norms(
    Board { step, rows, .. }: Board,
    product: &mut Product,
    solved: &Solved,
    (discount, epsilon): (f64, f64),
    budget: &Budget,
) -> Result<Vec<NormReport>> {
    let mut reports = norms::declared(step);
    if reports.is_empty() {
        return Ok(reports);
    }
    let starts =
        rows.start().map_or_else(|| rows.states.ids().collect(), |row| row.next.iter().copied().unique().collect_vec());
    let chain = product.chain(&starts, solved)?;
    for (norm, report) in step.program.process.norms.iter().zip(&mut reports) {
        let broken = |label| f64::from(rows.labels[label].contains(&norm.violation));
        let kept = chain
            .iter()
            .filter_map(|(row, _)| *row)
            .all(|row| row.shape.labels.iter().all(|&label| broken(label) == 0.0));
        let (mut counts, mut rest) = (vec![0.0; chain.len()], 1.0 / (1.0 - discount));
        while !kept && rest > epsilon {
            budget.check()?;
            for (position, (row, next)) in
                chain.iter().enumerate().filter_map(|(position, (row, next))| Some((position, ((*row)?, next))))
            {
                let count = |outcome: usize| broken(row.shape.labels[outcome]) + discount * counts[next[outcome]];
                counts[position] = row.shape.expect(Extreme::Max, count);
            }
            rest *= discount;
        }
        let at = |state| counts[starts.iter().position(|&start| start == state).expect("it is a start")];
        let worst = || Extreme::Max.of(counts[..starts.len()].iter().copied());
        report.violations =
            Some(rows.start().map_or_else(worst, |row| row.expect(Extreme::Max, |outcome| at(outcome.next))));
        report.kept = Some(kept);
    }
    Ok(reports)
}

/// One row of a policy.
pub(in crate::api) fn row(namer: &Namer, state: &[u32], stage: Stage, action: Option<ActionId>, value: f64) -> Staged {
    Staged { decision: namer.decision(state, action.map_or(NO_ACTION, |action| action.0), value), stage: stage.0 }
}

/// Sorts rows by name, and keeps one for each state and stage.
pub(in crate::api) fn sorted(mut rows: Vec<Staged>) -> Vec<Staged> {
    fn key(row: &Staged) -> impl Ord + '_ {
        (&row.decision.state, &row.decision.memory, row.stage)
    }
    rows.par_sort_by(|one, other| key(one).cmp(&key(other)));
    rows.dedup_by(|one, other| key(one) == key(other));
    rows
}

/// What a strategy does at some positions, as the rows of a policy.
pub(in crate::api) fn staged(
    Board { step, rows, .. }: Board,
    product: &Product,
    solved: &Solved,
    listed: fn(&Position) -> bool,
) -> Result<Vec<Staged>> {
    let namer = Namer::new(step);
    let named = product.positions.iter().filter(|(position, _)| listed(position)).map(|&(position, node)| {
        Ok(row(
            &namer,
            &rows.states.get(position.state),
            position.memory,
            product.action(position, solved)?,
            solved.lower[node],
        ))
    });
    named.collect::<Result<_>>().map(sorted)
}

/// Rows as a result shows them, with the stage among the memory if there are several.
pub(in crate::api) fn decisions(rows: Vec<Staged>, stages: usize) -> Vec<Decision> {
    let names: Vec<std::sync::Arc<str>> = (0..stages).map(|stage| format!("stage({stage})").into()).collect();
    let shown = |Staged { mut decision, stage }| {
        if stages > 1 {
            decision.memory.push(names[stage as usize].clone());
            decision.memory.sort();
        }
        decision
    };
    rows.into_iter().map(shown).collect()
}
