//! The limits that end a grounding which would not, and the allowance of an attempt.

use super::tables::TableId;
use super::{Position, Resolver};
use crate::base::error::{Error, Result};
use crate::base::term::TermId;

/// The most calls that may wait for each other.
const DEEPEST_RECURSION: usize = 3_000_000;
const LONGEST_AGENDA: usize = 20_000_000;
const MOST_ANSWERS: usize = 10_000_000;
/// The most terms, and the most calls, answers and derivations together.
const LARGEST: usize = 100_000_000;
pub const MOST_STEPS: usize = 500_000_000;
/// Walking through a term of this weight takes about as long as a step.
const WEIGHT_PER_STEP: usize = 32;

impl Resolver<'_> {
    /// Counts a step, and now and then looks at the sizes and the budget.
    #[inline]
    pub fn check_limits(&mut self, position: Position) -> Result<()> {
        self.steps += 1;
        self.spend(1).map_err(|error| self.locate(error, position))?;
        if !self.steps.is_multiple_of(256) {
            return Ok(());
        }
        self.check_sizes(position.table).map_err(|error| self.locate(error, position))
    }

    /// Takes work from the allowance. A step is one unit.
    #[inline]
    pub fn spend(&mut self, work: usize) -> Result<()> {
        if let Some(left) = &mut self.allowance {
            *left = left.checked_sub(work).ok_or_else(|| Error::limit("grounding passed the work allowed for it"))?;
        }
        Ok(())
    }

    /// Takes from the allowance the work of walking through a term.
    #[inline]
    pub fn spend_on(&mut self, term: TermId) -> Result<()> {
        if self.allowance.is_some() {
            self.spend(self.program.terms.weight(term) as usize / WEIGHT_PER_STEP)
        } else {
            Ok(())
        }
    }

    fn check_sizes(&self, table: TableId) -> Result<()> {
        self.budget.check()?;
        self.budget.progress(|| format!("grounding: {} calls, answers and rules", self.tables.size()));
        let limits = [
            (self.tables.depth(), DEEPEST_RECURSION, "nested calls"),
            (self.tables.tables[table].answers.len(), MOST_ANSWERS, "answers to one call"),
            (self.agenda.len(), LONGEST_AGENDA, "alternatives still to be tried"),
            (self.tables.size(), LARGEST, "calls, answers and rules"),
            (self.program.terms.count(), LARGEST, "terms"),
            (self.steps, MOST_STEPS, "steps"),
        ];
        match limits.into_iter().find(|&(count, limit, _)| count > limit) {
            Some((_, limit, what)) => Err(Error::limit(format!("grounding passed the limit of {limit} {what}"))),
            None => Ok(()),
        }
    }
}
