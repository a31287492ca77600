//! `credal query`: the lower and upper probability of each query.

mod answers;
mod pose;
mod reuse;

use clap::Args;
use serde::{Deserialize, Serialize};

pub use self::answers::{Answers, QueryAnswer, Sampling};
use self::pose::{Group, Posed};
pub use self::reuse::{AskOptions, CompileOptions, CompiledQueries, NewLabel, Parameter};
use super::Program;
use crate::base::budget::Budget;
use crate::base::engine::OnInconsistent;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::formula::Formula;
use crate::ground::program::AtomId;
use crate::ground::question::{Answer, Inconsistency};
use crate::infer::{self, LostMass};
use crate::sample::{CONFIDENCE, Sampled, sample};

/// What to ask, and how to answer.
#[derive(Clone, Debug, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal query programs/viral_marketing.pl --query 'buys(X)' --given 'buys(cleo)'")]
pub struct QueryOptions {
    /// Ask this formula in place of the program's queries; may be repeated
    #[arg(short, long, value_name = "FORMULA", allow_hyphen_values = true)]
    pub query: Vec<String>,
    /// Condition on this formula, as well as on the program's evidence
    #[arg(long, visible_alias = "evidence", value_name = "FORMULA", allow_hyphen_values = true)]
    pub given: Option<String>,
    /// Give the bounds as fractions too
    #[arg(long)]
    pub exact: bool,
    /// Estimate the bounds from this many random total choices, with confidence intervals
    #[arg(long, value_name = "N")]
    pub samples: Option<u64>,
    /// The seed of --samples
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Ask about one step from the state that has just these fluents
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// Ask about one step under this action
    #[arg(long, value_name = "ATOMS")]
    pub action: Option<String>,
}

impl Default for QueryOptions {
    fn default() -> Self {
        super::defaults()
    }
}

impl Program {
    /// The lower and upper probability of each query.
    ///
    /// ```
    /// use credal::{Program, QueryOptions, Syntax};
    ///
    /// let program = Program::from_text("0.25::rain. wet :- rain. wet ; dry. query(wet).", Syntax::Prolog);
    /// let answers = program.query(&QueryOptions::default())?;
    /// assert_eq!((answers.queries[0].lower, answers.queries[0].upper), (0.25, 1.0));
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn query(&self, options: &QueryOptions) -> Result<Answers> {
        match options.samples {
            Some(0) => return Err(Error::usage("--samples takes a positive number")),
            Some(_) if options.exact => return Err(Error::usage("--samples gives estimates, which cannot be --exact")),
            None if options.seed != 0 => {
                self.watcher.warning(&Error::warning("--seed has no effect without --samples"))
            }
            _ => {}
        }
        self.run(|sources, budget| {
            let posed = self.pose(options, None, sources, budget)?;
            let answers = match options.samples {
                Some(count) => self.estimate(&posed, count, options.seed, budget),
                None => self.compute(&posed, options.exact, budget).map_err(|error| self.suggest_sampling(error)),
            };
            answers.map_err(|error| posed.situate(error))
        })
    }

    fn compute(&self, posed: &Posed, exact: bool, budget: &Budget) -> Result<Answers> {
        let engine = self.settings.engine;
        let answer = |group: &Group| infer::answer(&posed.program, &group.question, exact, engine, budget);
        let answers = || posed.groups.iter().map(answer).collect::<Result<Vec<_>>>();
        let inconsistency = || infer::inconsistency(&posed.program, exact, engine, budget);
        // An answer without evidence covers every total choice, so it mostly settles the consistency too.
        let (lost, found) = if posed.groups.iter().any(|group| group.question.evidence == Formula::TRUE) {
            let found = answers();
            let is_proved = found.iter().flatten().any(|answer| answer.proves_consistency);
            (if is_proved { Ok(None) } else { inconsistency() }, found)
        } else {
            rayon::join(inconsistency, answers)
        };
        self.gather(posed, lost?, found, budget)
    }

    /// Puts together what an engine found: the total choices without a stable model, and each group's answer.
    fn gather(
        &self,
        posed: &Posed,
        lost: Option<Inconsistency>,
        found: Result<Vec<Answer>>,
        budget: &Budget,
    ) -> Result<Answers> {
        let mut answers = Answers::new(posed);
        if let Some(lost) = lost {
            self.admit(posed, LostMass::Bounds(&lost.mass), &lost.witness, budget)?;
            answers.set_inconsistent(&lost.mass);
        }
        for (Group { positions, given, .. }, Answer { bounds, stopped, .. }) in posed.groups.iter().zip(found?) {
            let Some(bounds) = bounds else { return Err(infer::impossible_evidence(&posed.program, *given, budget)?) };
            positions.iter().zip(&bounds).for_each(|(&position, bounds)| answers.queries[position].set(bounds));
            answers.stopped = stopped.or(answers.stopped);
        }
        Ok(answers)
    }

    fn estimate(&self, posed: &Posed, count: u64, seed: u64, budget: &Budget) -> Result<Answers> {
        let mut answers = Answers::new(posed);
        let surely_consistent =
            infer::Class::of(&posed.program).is_surely_consistent() && posed.program.unproved_loop.is_none();
        answers.sampling = Some(Sampling { samples: count, seed, confidence: CONFIDENCE, surely_consistent });
        for Group { question, positions, given } in &posed.groups {
            let Sampled { bounds, inconsistent, witness } = sample(&posed.program, question, count, seed, budget)?;
            if let Some(witness) = witness {
                self.admit(posed, LostMass::Estimate(inconsistent[1]), &witness, budget)?;
            }
            answers.inconsistent = inconsistent;
            let Some(bounds) = bounds else {
                let error =
                    Error::limit(format!("none of the {count} samples has a stable model that holds the evidence"));
                let evidence = given.iter().chain(posed.program.evidence.first().map(|(_, span)| span));
                return Err(evidence.copied().fold(error, Error::at).help("draw more samples, or leave out --samples"));
            };
            positions
                .iter()
                .zip(bounds)
                .for_each(|(&position, bounds)| answers.queries[position].set_estimates(bounds));
        }
        Ok(answers)
    }

    /// Fails unless the answers may be conditioned on there being a stable model, which the witness lacks.
    fn admit(&self, posed: &Posed, mass: LostMass, witness: &[AtomId], budget: &Budget) -> Result<()> {
        if posed.step.is_some() {
            infer::unavailable(&posed.program, witness, budget)?.map_or(Ok(()), Err)?;
        }
        if self.refuses_inconsistency() {
            Err(infer::inconsistent(&posed.program, mass, witness, budget))
        } else {
            Ok(())
        }
    }

    pub(super) fn refuses_inconsistency(&self) -> bool {
        self.settings.inconsistent == OnInconsistent::Error
    }

    fn suggest_sampling(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::Limit || self.watcher.interrupted() {
            return error;
        }
        error.help("`--samples 100000` estimates the bounds instead, with confidence intervals")
    }
}
