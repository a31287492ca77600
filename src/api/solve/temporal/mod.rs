//! `solve --ltl` and `solve --hoa`, and the steps that `evaluate` and `learn` share with it.

mod compliance;
mod rows;
mod watching;

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

pub(in crate::api) use self::compliance::{allowed, measure_norms, norm_discount};
pub(in crate::api) use self::rows::{decisions, row, sorted, staged};
use self::watching::warn_of_idle_atoms;
pub(in crate::api) use self::watching::{labelled, request};
use super::norms::{self, up_to_limit};
use super::options::refuse_others;
use super::text::counted;
use super::{Criterion, Solution, SolveOptions};
use crate::api::Program;
use crate::api::process::scope;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::model::{Detail, Kind, NamedRows};
use crate::plan::backup::Nature;
use crate::plan::method::admit_rows;
use crate::plan::problem::overtime;
use crate::report::{Entry, MemoryPolicy, Page};
use crate::temporal::automata::{Letters, Shape, hoa};
use crate::temporal::controller::Stored;
use crate::temporal::game::{Owner, Solved};
use crate::temporal::goal::Goal;
use crate::temporal::product::{Board, Control, Product};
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

pub(in crate::api) struct Sparse<'a> {
    pub rows: NamedRows,
    pub step: &'a crate::model::Step,
}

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
        options.check_outputs(sources)?;
        let discount = norm_discount(&step, options.discount)?;
        let scope = scope(&step, sources, options.state.as_deref(), options.all_states, budget)?;
        admit_rows(&step, &scope, budget)?;
        let rows =
            NamedRows::new(&step, &scope, Detail { labelled: &labelled(&step, &atoms), exact_rewards: false }, budget)?;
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
                stored.write(path, board.step)?;
                policy = stored.policy;
            }
            solution.policy = decisions(policy, automaton.stages());
        }
        let best_case = options.best_case.then(|| best_case(&product, &solved, options.epsilon, budget));
        up_to_limit(best_case.transpose().map(|value| solution.best_case = value), &mut solution.stopped)?;
        let measured = measure_norms(board, &mut product, &solved, (discount, options.epsilon), budget);
        up_to_limit(measured.map(|norms| solution.norms = norms), &mut solution.stopped)?;
        if let Some(path) = &options.report {
            let opposed = options.criterion == Criterion::Maximin && !kind(board.rows).is_precise();
            let kindest = || self::best_case(&product, &solved, options.epsilon, budget);
            let best_case = (opposed && product.start.is_some()).then(|| solution.best_case.map_or_else(kindest, Ok));
            let entry = |&(position, node): &(crate::temporal::product::Position, _)| {
                let action = product.action(position, &solved)?;
                Ok(Entry { state: position.state, memory: position.memory.0, action, value: solved.lower[node] })
            };
            let entries = product.positions.iter().map(entry).collect::<Result<_>>()?;
            page(&solution, board, entries, best_case, sources)?.write(path)?;
        }
        solution.policy.retain(|_| !options.summary);
        Ok(solution)
    }
}

/// The page of a solution whose policy is listed.
fn page(
    solution: &Solution,
    board: Board,
    entries: Vec<Entry>,
    best_case: Option<Result<f64>>,
    sources: &Sources,
) -> Result<Page> {
    let (mut page, Board { step, rows, .. }) = (solution.page(sources), board);
    page.figures.extend(best_case.map(|value| solution.same_policy(Nature::Best, value)));
    let memories = solution.goal.as_ref().map_or(1, |goal| goal.stages);
    let policy = MemoryPolicy { step, states: &rows.states, entries, memories, start: rows.start(), is_small: true };
    Ok(Page { policy: Some(policy.views(&overtime())?), ..page })
}

/// What is left to nature, in the steps and at the start.
pub(in crate::api) fn kind(rows: &NamedRows) -> Kind {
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
