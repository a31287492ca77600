//! Evidence prunes the grounding of the questions that are large without it.
//!
//! ```text
//! 0.25::tile(I,red); 0.25::tile(I,tan); ... :- between(1,12,I).   evidence(tile(I,red)) :- between(1,12,I).
//! board(N,[C|Cs]) :- tile(N,C), ...
//! ```
//!
//! `board(12,B)` has 4¹² answers, of which one fits the evidence. As in ProbLog, the evidence is grounded
//! first, and a derivation is dropped as soon as it needs what the evidence rules out.
//!
//! The evidence, the constraints and the odd cycles are grounded in full, and form the bottom of a splitting
//! (Lifschitz and Turner, 1994). Pruned rules derive only atoms above it, and have no odd cycle. So every stable model
//! of the bottom still extends to the whole program, and one that satisfies the evidence extends just as before.
//! Neither a bound nor the inconsistent mass changes.
//!
//! If some clause that may lie on an odd cycle could not be grounded, consistency is not proved with or without
//! pruning. The pruned program is then used only if it is stratified, since no such cycle can change its answers.
//!
//! A question is first tried without pruning, so that a small query lists the instances that the evidence rules out.

use super::attempt::Allowance;
use super::emit::Grounder;
use super::questions::TopGoal;
use super::resolver::proofs::Condition;
use super::resolver::propagate::Implied;
use crate::base::error::Result;

/// The work that a ground question may take before it is left for pruning.
const UNPRUNED_WORK: usize = 10_000;
const LEAST_UNPRUNED_WORK: usize = 64;
/// A question with variables may take this many times more, since pruning shortens its list of instances.
const FACTOR_FOR_VARIABLES: usize = 20;
/// After this many large questions of one kind, the ground ones that follow are taken to be large without a try.
const MOST_FAILURES: usize = 100;

impl Grounder<'_> {
    /// Grounds the questions that take little work, and leaves the others for [`Grounder::ground_pruned`].
    pub fn ground_small(&mut self, questions: &mut [TopGoal]) -> Result<()> {
        self.ground_within(questions, UNPRUNED_WORK)
    }

    /// The same for a given amount of work.
    pub fn ground_within(&mut self, questions: &mut [TopGoal], work: usize) -> Result<()> {
        // Large queries must not use up the allowance of the evidence that is to prune them.
        let mut allowances = [(); 2].map(|()| (Allowance { work, floor: LEAST_UNPRUNED_WORK }, 0));
        for question in questions.iter_mut().filter(|question| question.instances.is_none()) {
            let (allowance, failures) = &mut allowances[usize::from(question.observed.is_some())];
            let work = match (self.resolver.program.terms.is_ground(question.goal), question.observed) {
                (true, _) if *failures >= MOST_FAILURES => continue,
                (true, _) => allowance.work,
                (false, None) => allowance.work * FACTOR_FOR_VARIABLES,
                // Each instance of this is evidence, also one that other evidence rules out.
                (false, Some(_)) => {
                    self.ground_question(question)?;
                    continue;
                }
            };
            match self.attempt(work, |grounder| grounder.solve_question(question))? {
                Ok(answers) => self.record_answers(question, answers),
                Err(_) => {
                    allowance.halve();
                    *failures += 1;
                }
            }
        }
        Ok(())
    }

    /// Grounds the evidence that is left under the rest of it, and then the other questions under all of it.
    pub fn ground_pruned(&mut self, questions: &mut [TopGoal]) -> Result<()> {
        for is_evidence in [true, false] {
            let is_due =
                |question: &TopGoal| question.instances.is_none() && question.observed.is_some() == is_evidence;
            if questions.iter().any(is_due) {
                self.observe(questions)?;
                for question in questions.iter_mut().filter(|question| is_due(question)) {
                    self.ground_question(question)?;
                }
            }
        }
        Ok(())
    }

    /// Prunes every later goal by the evidence that is grounded so far.
    fn observe(&mut self, questions: &[TopGoal]) -> Result<()> {
        let observations = || questions.iter().flat_map(TopGoal::observations);
        self.start_pruning(observations().map(|(atom, ..)| atom))?;
        let evidence = observations().filter_map(|(_, node, holds)| Some(Condition { node: node?, holds }));
        self.resolver.implied = Implied::new(&self.resolver.tables, &self.resolver.program, evidence);
        Ok(())
    }
}
