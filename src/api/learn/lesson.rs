//! Running the learner, and handing out what it has learned.

use itertools::Itertools;

use super::judge::Judge;
use super::method::Method;
use super::{CurvePoint, LearnOptions, Learning};
use crate::api::solve::norms::up_to_limit;
use crate::api::solve::temporal::{decisions, row, sorted};
use crate::api::{Decision, GoalDetails};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::output::write_file;
use crate::base::source::Sources;
use crate::learn::scheme::Payoffs;
use crate::learn::world::World;
use crate::learn::{Learned, Learner, Length, Schedule};
use crate::model::{Row, StateTable, Step};
use crate::plan::problem::overtime;
use crate::policy::file::{self, Kind};
use crate::policy::names::Namer;
use crate::policy::table::{Stage, Table};
use crate::report::{Entry, MemoryPolicy, Page};
use crate::temporal::controller::{Guess, Stored};
use crate::temporal::watch::Watch;

/// The most steps that are taken by default, when they are drawn from rows and when from the network.
const LISTED_STEPS: u64 = 100_000_000;
const SAMPLED_STEPS: u64 = 4_000_000;

/// What is to be learned, in whichever world.
pub struct Lesson<'a> {
    pub step: &'a Step,
    pub method: Option<&'a Method>,
    pub watch: Watch<'a>,
    pub discount: f64,
    pub options: &'a LearnOptions,
    pub sources: &'a Sources,
    pub budget: &'a Budget,
}

impl Lesson<'_> {
    pub fn give(&self, world: impl World, start: Row, judge: Option<Judge>) -> Result<Learning> {
        let Lesson { method, options, discount, .. } = *self;
        let LearnOptions { episode_length, learning_rate, exploration, seed, criterion, .. } = *options;
        let length = options
            .episodes
            .map_or(Length::Steps(if judge.is_some() { LISTED_STEPS } else { SAMPLED_STEPS }), Length::Episodes);
        let schedule = Schedule { length, episode_length, learning_rate, exploration, seed };
        let payoffs = method
            .map_or(Payoffs::of_rewards(discount), |method| method.scheme.payoffs(&method.automaton, method.lambda));
        let nature = criterion.nature().extreme();
        let mut learner = Learner::new(world, start.next.to_vec(), self.watch.clone(), payoffs, nature, schedule);
        let mut learning = Learning {
            optimum: judge.as_ref().map(Judge::optimum).transpose()?,
            criterion,
            goal: method.map(|method| GoalDetails { name: method.name.clone(), stages: method.automaton.stages() }),
            scheme: method.map(|method| method.scheme),
            lambda: method.map(|method| method.lambda),
            discount: method.is_none().then_some(discount),
            full: options.full,
            ..Learning::default()
        };
        let mut latest = None;
        let checkpoint = |learner: &mut Learner<_>| {
            let (mut learned, episodes, steps) = (learner.policy(), learner.episodes, learner.steps);
            let value = judge.as_ref().map(|judge| judge.assess(&mut learned)).transpose()?;
            let estimate = start.expect(nature, |outcome| learner.estimate(outcome.next));
            learning.curve.push(CurvePoint { episodes, steps, estimate, value });
            (learning.q_values, latest) = (learner.size(), Some(learned));
            Ok(())
        };
        let ran = learner.run(checkpoint, self.budget);
        let (Some(learned), Some(&CurvePoint { episodes, steps, estimate, value })) = (latest, learning.curve.last())
        else {
            return Err(ran.expect_err("a whole run has an epoch"));
        };
        up_to_limit(ran, &mut learning.stopped)?;
        options.curve.as_ref().map_or(Ok(()), |path| write_file(path, |file| write_curve(file, &learning.curve)))?;
        let policy = if options.summary && options.policy_out.is_none() && options.report.is_none() {
            Vec::new()
        } else {
            self.publish(&learned, learner.world.states())?
        };
        let learning = Learning { value, estimate, episodes, steps, ..learning };
        if let Some(path) = &options.report {
            let entry = |&(state, stage, action, value): &(_, crate::temporal::automata::Stage, _, _)| Entry {
                state,
                memory: stage.0,
                action,
                value,
            };
            let policy = MemoryPolicy {
                step: self.step,
                states: learner.world.states(),
                entries: learned.rows.iter().map(entry).collect(),
                memories: self.watch.automaton.stages(),
                start: Some(start),
                is_small: judge.is_some(),
            };
            Page { policy: Some(policy.views(&overtime())?), ..learning.page(self.sources) }.write(path)?;
        }
        Ok(Learning { policy: if options.summary { Vec::new() } else { policy }, ..learning })
    }

    /// Names the rows of a policy, and writes its file if one is asked for.
    fn publish(&self, learned: &Learned, states: &StateTable) -> Result<Vec<Decision>> {
        let (namer, stages) = (Namer::new(self.step), self.watch.automaton.stages());
        let named = learned
            .rows
            .iter()
            .map(|&(state, stage, action, value)| row(&namer, &states.get(state), stage, action, value));
        let policy = sorted(named.collect());
        let Some(path) = &self.options.policy_out else { return Ok(decisions(policy, stages)) };
        let Some((goal, automaton)) = self.method.and_then(|method| Some((method.name.clone(), method.hoa.clone()?)))
        else {
            let (policy, criterion) = (decisions(policy, stages), Some(self.options.criterion));
            let stages = vec![Stage { steps_left: None, policy: &policy }];
            file::write_over_states(
                path,
                Kind::Table,
                self.step,
                &Table { criterion, discount: Some(self.discount), horizon: None, error: None, stages },
            )?;
            return Ok(policy);
        };
        let guesses = learned.controller.guesses.iter().map(|((state, among), stage)| {
            let state = states.get(*state);
            Guess {
                state: [namer.state(&state), namer.memory(&state)].concat(),
                among: among.iter().map(|stage| stage.0).collect(),
                stage: stage.0,
            }
        });
        let stored = Stored { goal, automaton, policy, guesses: guesses.sorted().collect() };
        stored.write(path, self.step).map(|()| decisions(stored.policy, stages))
    }
}

fn write_curve(file: &mut dyn std::io::Write, curve: &[CurvePoint]) -> std::io::Result<()> {
    let mut out = csv::Writer::from_writer(file);
    curve.iter().try_for_each(|point| out.serialize(point))?;
    out.flush()
}
