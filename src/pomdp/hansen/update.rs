//! The dynamic-programming update at every belief, by incremental pruning (Cassandra, Littman and Zhang).

use super::game::excess;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::pomdp::alpha::{AlphaVector, AlphaVectors, VectorId};
use crate::pomdp::belief::argmax;
use crate::pomdp::space::{BeliefSpace, RegionId};

/// Vectors, and a bound on how much better, at any belief, those were that pruning removed.
pub struct Pruned {
    pub vectors: Vec<AlphaVector>,
    pub loss: f64,
}

pub struct IncrementalPruning<'a> {
    pub space: &'a BeliefSpace,
    pub vectors: &'a AlphaVectors,
    /// The vectors of each region.
    pub members: &'a [Vec<VectorId>],
    /// A vector is removed if it nowhere passes the others by more.
    pub tolerance: f64,
    pub budget: &'a Budget,
}

impl IncrementalPruning<'_> {
    /// The best vectors of a region that take one action and then follow a known vector.
    pub fn region(&self, region: RegionId) -> Result<Pruned> {
        let mut all = Pruned { vectors: Vec::new(), loss: 0.0 };
        for choice in 0..self.space.regions[region].actions.len() {
            let Pruned { vectors, loss } = self.starting_with(region, choice)?;
            all.vectors.extend(vectors);
            all.loss = all.loss.max(loss);
        }
        self.prune(all.vectors, all.loss)
    }

    fn starting_with(&self, region: RegionId, choice: usize) -> Result<Pruned> {
        let taken = &self.space.regions[region].actions[choice];
        let part = |next, values| AlphaVector { region, choice, next, values, penalty: 0.0 };
        let mut sums = Pruned { vectors: vec![part(Vec::new(), taken.projection.rewards.clone())], loss: 0.0 };
        for (branch, target) in taken.targets.iter().enumerate() {
            let follow = |&next: &VectorId| {
                let later =
                    |at, coordinate: usize| if at == branch { self.vectors[next].values[coordinate] } else { 0.0 };
                part(
                    vec![next],
                    taken.projection.expectation(later).map(|later| self.space.discount() * later).collect(),
                )
            };
            let options = self.prune(self.members[target.0 as usize].iter().map(follow).collect(), sums.loss)?;
            let pairs = sums.vectors.len() as f64 * options.vectors.len() as f64;
            self.budget
                .reserve(pairs * (100 + 8 * taken.projection.rewards.len()) as f64, || "policy iteration".to_owned())?;
            let add = |(sum, option): (&AlphaVector, &AlphaVector)| {
                let values = sum.values.iter().zip(&option.values).map(|(sum, more)| sum + more).collect();
                part([&sum.next[..], &option.next].concat(), values)
            };
            sums =
                self.prune(itertools::iproduct!(&sums.vectors, &options.vectors).map(add).collect(), options.loss)?;
        }
        Ok(sums)
    }

    /// Lark's filter: where a candidate passes those kept so far, the best candidate at that belief is kept.
    fn prune(&self, mut candidates: Vec<AlphaVector>, earlier_loss: f64) -> Result<Pruned> {
        let (mut vectors, mut loss) = (Vec::<AlphaVector>::new(), 0.0f64);
        while let Some(last) = candidates.last() {
            self.budget.check()?;
            if vectors.iter().any(|kept| dominates(&kept.values, &last.values, 0.0)) {
                candidates.pop();
                continue;
            }
            let kept: Vec<&[f64]> = vectors.iter().map(|vector| &vector.values[..]).collect();
            let witness = match (!kept.is_empty()).then(|| excess(&last.values, &kept)) {
                Some(excess) if excess.bound <= self.tolerance => {
                    loss = loss.max(excess.bound);
                    candidates.pop();
                    continue;
                }
                Some(excess) => excess.witness,
                None => vec![1.0; last.values.len()],
            };
            let at_witness =
                |vector: &AlphaVector| vector.values.iter().zip(&witness).map(|(value, weight)| value * weight).sum();
            vectors.push(candidates.remove(argmax(candidates.iter().map(at_witness)).0));
        }
        Ok(Pruned { vectors, loss: earlier_loss + loss })
    }
}

pub fn dominates(high: &[f64], low: &[f64], slack: f64) -> bool {
    high.iter().zip(low).all(|(high, low)| high + slack >= *low)
}
