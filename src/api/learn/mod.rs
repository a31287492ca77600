//! `credal learn`.

mod judge;
mod learning;
mod lesson;
mod method;
mod options;
mod report;

pub use learning::{CurvePoint, Learning};
pub use options::{LearnOptions, Scheme};

use self::judge::{Aim, Judge, MOST_OUTCOMES};
use self::lesson::Lesson;
use self::method::Method;
use super::Program;
use super::process::start;
use super::solve::options::checked_discount;
use super::solve::temporal::{allowed, kind, labelled, norm_discount};
use crate::api::solve::temporal::Sparse;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::output::check_outputs;
use crate::base::source::Sources;
use crate::learn::world::{Listed, Sampled};
use crate::model::{Detail, Scope, Step};
use crate::temporal::automata::{Automaton, Letters, Shape};
use crate::temporal::goal::Goal;
use crate::temporal::product::Board;
use crate::temporal::watch::Watch;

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
        check_outputs([&options.curve, &options.policy_out, &options.report], sources)?;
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
