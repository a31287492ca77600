//! `credal learn`.

mod judge;
mod learning;
mod options;
mod report;

use itertools::Itertools;
pub use learning::{CurvePoint, Learning};
pub use options::{LearnOptions, Scheme};

use self::judge::{Aim, Judge, MOST_OUTCOMES};
use super::process::start;
use super::solve::norms::up_to_limit;
use super::solve::options::checked_discount;
use super::solve::report::Listing;
use super::solve::temporal::{allowed, decisions, kind, labelled, norm_discount, row, sorted};
use super::{Criterion, GoalDetails, Program};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::output::write_file;
use crate::base::source::Sources;
use crate::learn::scheme::Payoffs;
use crate::learn::world::{Listed, Sampled, World};
use crate::learn::{Learned, Learner, Length, Schedule};
use crate::model::{Detail, Row, Scope, StateTable, Step};
use crate::plan::sparse::Sparse;
use crate::policy::file::{self, Kind};
use crate::policy::names::Namer;
use crate::policy::table::{Stage, Table};
use crate::report::Page;
use crate::temporal::automata::{Automaton, Letters, Shape, hoa};
use crate::temporal::controller::{Guess, Stored};
use crate::temporal::goal::Goal;
use crate::temporal::product::Board;
use crate::temporal::watch::Watch;

/// The most steps that are taken by default, when they are drawn from rows and when from the network.
const LISTED_STEPS: u64 = 100_000_000;
const SAMPLED_STEPS: u64 = 4_000_000;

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
        let letters = &mut Letters::new(budget);
        let goal = Goal::of_options(options.ltl.as_deref(), options.hoa.as_deref(), sources, letters)?;
        let (step, atoms) = self.watching(goal.as_ref().map_or(&[], |goal| &goal.atoms), sources, budget)?;
        let discount =
            if goal.is_some() { norm_discount(&step, options.discount) } else { checked_discount(options.discount) }?;
        let start = start(&step, sources, options.state.as_deref(), budget)?;
        let (scope, labelled) = (Scope { start: Some(start.clone()), all: false }, labelled(&step, &atoms));
        let detail = Detail { labelled: &labelled, exact_rewards: false };
        let rows = if options.sample_only { None } else { judge::rows(&step, &scope, detail, budget)? };
        let sparse = rows.map(|rows| Sparse { rows, step: &step });
        let precise = sparse.as_ref().map_or_else(|| step.kind(), |sparse| kind(&sparse.rows)).is_precise();

        let method = goal.as_ref().map(|goal| Method::new(goal, precise, options, sources, letters)).transpose()?;
        let parity = goal
            .as_ref()
            .filter(|_| sparse.is_some())
            .map(|goal| goal.language.automaton(Shape::Parity, letters))
            .transpose()?;
        let forgetful = Automaton::forgetful();
        let watch = Watch::new(method.as_ref().map_or(&forgetful, |method| &method.automaton), letters, &atoms);
        let lesson =
            Lesson { step: &step, method: method.as_ref(), watch: watch.clone(), discount, options, sources, budget };
        let Some(sparse) = &sparse else {
            refuse_hard_norms(&step)?;
            return lesson.give(Sampled::new(&step, &labelled, start.states.clone(), budget), start.row(), None);
        };
        let allowed = allowed(sparse, discount, budget)?;
        let board = Board { step: &step, rows: &sparse.rows, allowed: allowed.as_ref() };
        let aim = match &parity {
            Some(parity) => Aim::Goal { parity: Watch::new(parity, letters, &atoms), memory: watch },
            None => Aim::Reward { sparse, discount },
        };
        let judge = Judge { board, criterion: options.criterion, aim, budget };
        lesson.give(Listed::new(board), sparse.rows.start().expect("the scope has a start"), Some(judge))
    }
}

fn refuse_hard_norms(step: &Step) -> Result<()> {
    step.program.process.norms.iter().find(|norm| norm.sanction.is_none()).map_or(Ok(()), |norm| {
        Err(Error::new("samples alone cannot show which actions surely keep a hard norm")
            .at(norm.origin)
            .note(format!("hard norms are kept when the process is solved: without --sample-only, and with up to {MOST_OUTCOMES:e} outcomes"))
            .help("give the norm a `sanction`, or put `G !violation(Name)` in the goal and the sanction at 0"))
    })
}

/// How a goal becomes a reward.
struct Method {
    name: String,
    scheme: Scheme,
    lambda: f64,
    automaton: Automaton,
    /// The automaton's text, if the policy is to be written.
    hoa: Option<String>,
}

impl Method {
    fn new(
        goal: &Goal,
        precise: bool,
        options: &LearnOptions,
        sources: &Sources,
        letters: &mut Letters,
    ) -> Result<Method> {
        let opposed = !precise && options.criterion == Criterion::Maximin;
        let usual =
            if opposed || options.automaton == Some(Shape::Parity) { Scheme::Parity } else { Scheme::Discounted };
        let scheme = options.scheme.unwrap_or(usual);
        let shape = options.automaton.unwrap_or(if scheme == Scheme::Parity {
            Shape::Parity
        } else {
            Shape::LimitDeterministic
        });
        if opposed && (scheme, shape) != (Scheme::Parity, Shape::Parity) {
            return Err(Error::usage(
                "this process leaves choices to nature, so it needs the parity scheme and its automaton",
            )
            .note("nature could wait for the guess of a Büchi automaton, and then prove it wrong"));
        }
        if (scheme == Scheme::Parity) != (shape == Shape::Parity) {
            return Err(Error::usage(
                "the parity scheme needs a parity automaton, and the other schemes a Büchi automaton",
            ));
        }
        let automaton = goal.language.automaton_for_rewards(shape, letters)?;
        let hoa = options
            .policy_out
            .as_ref()
            .map(|_| hoa::write(&automaton, shape, &goal.name, &goal.atom_names(sources), letters));
        let lambda = options.lambda.unwrap_or_else(|| scheme.default_lambda(&automaton));
        Ok(Method { name: goal.name.clone(), scheme, lambda, automaton, hoa })
    }
}

/// What is to be learned, in whichever world.
struct Lesson<'a> {
    step: &'a Step,
    method: Option<&'a Method>,
    watch: Watch<'a>,
    discount: f64,
    options: &'a LearnOptions,
    sources: &'a Sources,
    budget: &'a Budget,
}

impl Lesson<'_> {
    fn give(&self, world: impl World, start: Row, judge: Option<Judge>) -> Result<Learning> {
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
            let (stages, start) = (self.watch.automaton.stages(), Some((start, learner.world.states())));
            let listing = Listing { step: self.step, rows: &policy, stages, start, is_small: judge.is_some() };
            Page { policy: Some(listing.portrait()?), ..learning.page(self.sources) }.write(path)?;
        }
        Ok(Learning { policy: if options.summary { Vec::new() } else { policy }, ..learning })
    }

    /// Names the rows of a policy, and writes its file if one is asked for.
    fn publish(&self, learned: &Learned, states: &StateTable) -> Result<Vec<super::Decision>> {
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
            file::write(
                path,
                Kind::Table,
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
        stored.write(path).map(|()| decisions(stored.policy, stages))
    }
}

fn write_curve(file: &mut dyn std::io::Write, curve: &[CurvePoint]) -> std::io::Result<()> {
    let mut out = csv::Writer::from_writer(file);
    curve.iter().try_for_each(|point| out.serialize(point))?;
    out.flush()
}
