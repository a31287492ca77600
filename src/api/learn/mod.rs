//! `credal learn`.

mod learning;
mod options;
mod report;

use std::path::Path;
use std::sync::Arc;

pub use self::learning::Learning;
pub use self::options::{LearnOptions, Scheme};
use super::model::{ReadAtoms, Reads};
use super::objective::{AccumulationOptions, checked_discount};
use super::process::start;
use super::solve::report::shown_entry;
use super::text::rounded;
use super::{Criterion, GoalDetails, Program};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::output::{check_outputs, write_file};
use crate::base::source::Sources;
use crate::learn::Reduction;
use crate::model::{Step, Transition};
use crate::plan::objective::Accumulation;
use crate::policy::file::{self, Kind};
use crate::policy::table::{Stage, Table};
use crate::report::{MemoryPolicy, Page};
use crate::solve::Objective;
use crate::solve::goal::decisions;
pub use crate::solve::learning::CurvePoint;
use crate::solve::learning::{EPSILON, Learned, MOST_OUTCOMES, Task, small_space};
use crate::temporal::file::NamedEntry;
use crate::temporal::{self, Goal};

impl Program {
    /// Learns a policy from sampled steps, for a temporal goal or for the discounted reward.
    ///
    /// ```
    /// use credal::{LearnOptions, Program, Syntax};
    ///
    /// let text = "state_fluent(lit). action(rest). action(strike). 0.5::lit(1) :- strike.";
    /// let options = LearnOptions { ltl: Some("G F lit".into()), episodes: Some(1000), ..Default::default() };
    /// assert_eq!(Program::from_text(text, Syntax::Prolog).learn(&options)?.value, Some(1.0));
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn learn(&self, options: &LearnOptions) -> Result<Learning> {
        options.check()?;
        self.run(|sources, budget| self.learn_within(options, sources, budget))
    }

    fn learn_within(&self, options: &LearnOptions, sources: &mut Sources, budget: &Budget) -> Result<Learning> {
        let goal = Goal::of_options(options.ltl.as_deref(), options.hoa.as_deref(), sources, budget)?;
        let reads = Reads { atoms: goal.iter().flat_map(|goal| goal.atoms.clone()).collect(), rules: None };
        let (step, ReadAtoms { instances: atoms, .. }) = self.step_reading(&reads, sources, budget)?;
        if !step.program.process.observations.is_empty() {
            return Err(crate::solve::needs_to_see_the_state());
        }
        step.program.process.refuse_knowledge()?;
        check_outputs([&options.curve, &options.policy_out, &options.report], sources)?;
        let accumulation = match goal {
            Some(_) => AccumulationOptions { discount: options.discount, horizon: None }
                .of_violations(!step.program.process.norms.is_empty())?,
            None => Accumulation::new(checked_discount(options.discount)?, None),
        };
        let start = start(&step, sources, options.state.as_deref(), budget)?;
        let space = if options.sample_only { None } else { small_space(&step, &start, &atoms.concat(), budget)? };
        if space.is_none() {
            refuse_hard_norms(&step, &start, options, budget)?;
        }
        let kind = space.as_ref().map_or_else(|| step.kind(), |space| space.kind());
        let is_opposed = !kind.is_precise() && options.criterion == Criterion::Maximin;
        let reduce = |goal| Reduction::new(goal, &atoms, sources, is_opposed, options.reduction());
        let reduction = goal.as_ref().map(reduce).transpose()?;
        let objective = || match &goal {
            Some(goal) => goal
                .monitor(&atoms, sources)
                .map(|it| Objective::Temporal { goal: it.into(), violations: accumulation }),
            None => Ok(Objective::Reward(accumulation)),
        };
        let task = Task {
            step: &step,
            start: &start,
            listed: space.map(|space| objective().map(|it| (Arc::new(space), it))).transpose()?,
            reduction: reduction.as_ref(),
            discount: accumulation.discount(),
            criterion: options.criterion,
            episodes: options.episodes,
            schedule: options.schedule(),
        };
        publish(&task, task.learn(budget)?, options, sources)
    }
}

/// Writes the files that are asked for, and gives the result.
fn publish(task: &Task, learned: Learned, options: &LearnOptions, sources: &Sources) -> Result<Learning> {
    let Learned { controller, entries, value, optimum, curve, q_values, norms, stopped } = learned;
    let (monitor, states) = (&controller.monitor, controller.states());
    let &CurvePoint { episodes, steps, estimate, .. } = curve.last().expect("there was an epoch");
    let mut learning = Learning {
        value: value.map(|it| it.value),
        optimum: optimum.map(|it| it.value),
        exact: value.zip(optimum),
        estimate,
        criterion: task.criterion,
        goal: task.reduction.map(|_| GoalDetails { name: monitor.name.clone(), stages: monitor.state_count() }),
        scheme: task.reduction.map(|reduction| reduction.scheme),
        lambda: task.reduction.map(|reduction| reduction.lambda),
        discount: task.reduction.is_none().then_some(task.discount),
        episodes,
        steps,
        q_values,
        norms,
        curve,
        policy: Vec::new(),
        full: options.full,
        stopped,
    };
    if let Some(path) = &options.curve {
        write_curve(path, &learning.curve)?;
    }
    if !options.summary || options.policy_out.is_some() {
        let named = temporal::file::named(task.step, states, &entries, |value| value);
        match &options.policy_out {
            Some(path) if task.reduction.is_some() => {
                write_file(path, |out| temporal::file::write(out, &controller, &named))?
            }
            Some(path) => write_table(path, task, &named)?,
            None => {}
        }
        learning.policy = if options.summary { Vec::new() } else { decisions(named, monitor.state_count()) };
    }
    if let Some(path) = &options.report {
        let start = task.listed.as_ref().and_then(|(space, _)| space.rows()?.start()).unwrap_or(task.start.row());
        let (entries, memories) =
            (entries.iter().map(|entry| shown_entry(entry, |value| value)).collect(), monitor.state_count());
        let policy = MemoryPolicy {
            step: task.step,
            states,
            entries,
            memories,
            start: Some(start),
            is_small: task.listed.is_some(),
        };
        Page {
            policy: Some(policy.views(&|value| rounded(value, EPSILON), &Budget::unlimited())?),
            ..learning.page(sources)
        }
        .write(path)?;
    }
    Ok(learning)
}

fn write_table(path: &Path, task: &Task, named: &[NamedEntry]) -> Result<()> {
    let policy: Vec<_> = named.iter().map(|entry| &entry.decision).collect();
    let (criterion, discount, stages) =
        (Some(task.criterion), Some(task.discount), vec![Stage { steps_left: None, policy }]);
    let table = Table { criterion, discount, horizon: None, error: None, stages };
    write_file(path, |out| file::write_over_states(out, Kind::Table, task.step, &table))
}

fn write_curve(path: &Path, curve: &[CurvePoint]) -> Result<()> {
    write_file(path, |file| {
        let mut out = csv::Writer::from_writer(file);
        curve.iter().try_for_each(|point| out.serialize(point))?;
        out.flush()
    })
}

/// The error names only remedies that work on this process.
fn refuse_hard_norms(step: &Arc<Step>, start: &Transition, options: &LearnOptions, budget: &Budget) -> Result<()> {
    let Some(norm) = step.program.process.norms.iter().find(|norm| norm.sanction.is_none()) else { return Ok(()) };
    let error = Error::new("samples alone cannot show which actions surely keep a hard norm").at(norm.origin);
    let error = match options.sample_only && small_space(step, start, &[], budget).is_ok_and(|space| space.is_some()) {
        true => error.help("leave out --sample-only: this process is small enough for its states to be listed"),
        false => error.note(format!("that takes a list of the steps, and these have over {MOST_OUTCOMES:e} outcomes")),
    };
    let name = step.program.terms.show(norm.name);
    Err(error.help(match options.has_goal() {
        true => format!("add `sanction({name}, 0).`, and `& G !violation({name})` to the goal"),
        false => format!("make it a soft norm, as with `sanction({name}, 100).`"),
    }))
}
