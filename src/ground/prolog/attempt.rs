//! Grounding that may be given up: a call gets an allowance of work, and leaves no rule behind if it fails.

use rustc_hash::FxHashSet;

use super::emit::Grounder;
use crate::base::error::Result;

/// The work that each of a series of attempts may take. A failure halves it, down to a floor, so all the failures
/// together waste twice the first allowance, and the floor for each attempt.
pub struct Allowance {
    pub work: usize,
    pub floor: usize,
}

impl Allowance {
    pub fn halve(&mut self) {
        self.work = (self.work / 2).max(self.floor);
    }
}

impl Grounder<'_> {
    /// Runs `solve`, which may fill tables but must hand out no atom, and then fills the tables that writing its
    /// results will need. The inner error says why that failed, and the outer one that the whole run must stop.
    pub fn attempt<T>(&mut self, work: usize, solve: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T>> {
        let (tables, disjunctions) = (self.resolver.tables.tables.len(), self.resolver.disjunctions.len());
        let outer = self.resolver.allowance;
        let work = work.min(outer.unwrap_or(work));
        self.resolver.allowance = Some(work);
        let result = solve(self).and_then(|found| self.solve_disjunctive_heads(disjunctions).map(|()| found));
        let left = std::mem::replace(&mut self.resolver.allowance, outer).unwrap_or(0);
        self.resolver.spend(work - left)?;
        if result.is_err() {
            self.resolver.budget.check()?;
            self.resolver.agenda.clear();
            self.resolver.tables.abandon(tables);
            self.resolver.disjunctions.truncate(disjunctions);
        }
        Ok(result)
    }

    /// Calls each head of the disjunctive rules from `next` on, and of those that these calls find.
    fn solve_disjunctive_heads(&mut self, mut next: usize) -> Result<()> {
        let mut asked = FxHashSet::default();
        while let Some(disjunction) = self.resolver.disjunctions.get(next).cloned() {
            next += 1;
            for (head, site) in self.heads_of(&disjunction)?.into_iter().filter(|&(head, _)| asked.insert(head)) {
                let table = self.table(head, site)?;
                self.answers(table, site)?;
            }
        }
        Ok(())
    }
}
