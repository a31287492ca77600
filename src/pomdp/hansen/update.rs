//! The dynamic-programming update at every belief, by incremental pruning (Cassandra, Littman and Zhang).

use super::game::excess;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::pomdp::model::greatest;
use crate::pomdp::plans::{Plan, PlanId, Plans};
use crate::pomdp::space::{RegionId, Space};

/// Plans, and a bound on how much better, at any belief, those were that pruning removed.
pub struct Pruned {
    pub plans: Vec<Plan>,
    pub loss: f64,
}

pub struct Update<'a> {
    pub space: &'a Space,
    pub plans: &'a Plans,
    /// The plans of each region.
    pub members: &'a [Vec<PlanId>],
    /// A plan is removed if it nowhere passes the others by more.
    pub tolerance: f64,
    pub budget: &'a Budget,
}

impl Update<'_> {
    /// The best plans of a region that make one move and then follow a known plan.
    pub fn region(&self, region: RegionId) -> Result<Pruned> {
        let mut all = Pruned { plans: Vec::new(), loss: 0.0 };
        for choice in 0..self.space.regions[region].moves.len() {
            let Pruned { plans, loss } = self.starting_with(region, choice)?;
            all.plans.extend(plans);
            all.loss = all.loss.max(loss);
        }
        self.prune(all.plans, all.loss)
    }

    fn starting_with(&self, region: RegionId, choice: usize) -> Result<Pruned> {
        let taken = &self.space.regions[region].moves[choice];
        let part = |next, values| Plan { region, choice, next, values, toll: 0.0 };
        let mut sums = Pruned { plans: vec![part(Vec::new(), taken.step.rewards.clone())], loss: 0.0 };
        for (branch, target) in taken.targets.iter().enumerate() {
            let follow = |&next: &PlanId| {
                let later = |at, place: usize| if at == branch { self.plans[next].values[place] } else { 0.0 };
                part(
                    vec![next],
                    taken.step.expectation(later).map(|later| self.space.objective.discount * later).collect(),
                )
            };
            let options = self.prune(self.members[target.0 as usize].iter().map(follow).collect(), sums.loss)?;
            let pairs = sums.plans.len() as f64 * options.plans.len() as f64;
            self.budget
                .reserve(pairs * (100 + 8 * taken.step.rewards.len()) as f64, || "policy iteration".to_owned())?;
            let add = |(sum, option): (&Plan, &Plan)| {
                let values = sum.values.iter().zip(&option.values).map(|(sum, more)| sum + more).collect();
                part([&sum.next[..], &option.next].concat(), values)
            };
            sums = self.prune(itertools::iproduct!(&sums.plans, &options.plans).map(add).collect(), options.loss)?;
        }
        Ok(sums)
    }

    /// Lark's filter: where a candidate passes those kept so far, the best candidate at that belief is kept.
    fn prune(&self, mut candidates: Vec<Plan>, earlier_loss: f64) -> Result<Pruned> {
        let (mut plans, mut loss) = (Vec::<Plan>::new(), 0.0f64);
        while let Some(last) = candidates.last() {
            self.budget.check()?;
            if plans.iter().any(|kept| dominates(&kept.values, &last.values, 0.0)) {
                candidates.pop();
                continue;
            }
            let kept: Vec<&[f64]> = plans.iter().map(|plan| &plan.values[..]).collect();
            let witness = match (!kept.is_empty()).then(|| excess(&last.values, &kept)) {
                Some(excess) if excess.bound <= self.tolerance => {
                    loss = loss.max(excess.bound);
                    candidates.pop();
                    continue;
                }
                Some(excess) => excess.witness,
                None => vec![1.0; last.values.len()],
            };
            let worth = |plan: &Plan| plan.values.iter().zip(&witness).map(|(value, weight)| value * weight).sum();
            plans.push(candidates.remove(greatest(candidates.iter().map(worth)).0));
        }
        Ok(Pruned { plans, loss: earlier_loss + loss })
    }
}

pub fn dominates(high: &[f64], low: &[f64], slack: f64) -> bool {
    high.iter().zip(low).all(|(high, low)| high + slack >= *low)
}
