//! The portfolio, which is the only scheduler of compilation.
//!
//! No one method suits every program, and estimates miss what diagrams save. So up to four members take turns, in
//! rounds of doubling work: bottom-up compilation in two variable orders, and elimination in a min-fill order and in a
//! sweep. The member that needs the least work wins, so the result depends on neither the clock nor the cores.
//! A member that meets a limit drops out, and the others go on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::bottom_up::{BottomUp, Direction, VariableOrder};
use super::compiler::{Compilation, Compiler, Turn};
use super::eliminate::{Elimination, EliminationPlan, Heuristic};
use super::network::Network;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::tuning::Tuning;
use crate::ground::program::ChoiceId;

/// The members, in the order in which they win a tie.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    MinFill,
    Sweep,
    EffectsFirst,
    CausesFirst,
}

impl Method {
    const ALL: [Method; 4] = [Method::MinFill, Method::Sweep, Method::EffectsFirst, Method::CausesFirst];
    const ELIMINATIONS: [Method; 2] = [Method::MinFill, Method::Sweep];
}

struct Member<'a> {
    method: Method,
    compiler: Box<dyn Compiler + 'a>,
    /// Whether it can only finish if most values of its columns never occur together.
    is_long_shot: bool,
}

impl Member<'_> {
    /// The share of a round's work that it gets.
    fn share(&self, tuning: &Tuning) -> f64 {
        match self.method {
            Method::MinFill | Method::Sweep if self.is_long_shot => tuning.least_share,
            Method::MinFill | Method::Sweep => 1.0,
            // Diagrams only grow on the way up, so one that is stuck near the bottom has poor prospects.
            _ => self.compiler.progress().clamp(tuning.least_share, 1.0) / tuning.diagram_step_work,
        }
    }

    /// Works through its share of a round. Progress can raise that share on the way.
    fn take_turn(&mut self, round: &Turn) -> Result<()> {
        let mut used = 0.0;
        while !self.compiler.is_done() && self.share(round.tuning) > used {
            used = self.share(round.tuning);
            self.compiler.advance(&Turn { limit: (round.limit as f64 * used) as u64, ..round.clone() })?;
        }
        if self.compiler.is_done() {
            round.least_finished.fetch_min(self.compiler.work(), Relaxed);
        }
        Ok(())
    }
}

pub struct Portfolio<'a> {
    /// By their methods.
    members: [Option<Member<'a>>; 4],
    /// The work at which it gives up.
    most_work: u64,
    /// The size of the program, as bottom-up compilation sees it.
    size: u64,
    /// The limit at which a member last dropped out.
    limit: Option<Error>,
    tuning: &'static Tuning,
    budget: &'a Budget,
}

impl<'a> Portfolio<'a> {
    /// Bottom-up compilation takes part if there is a variable order for it.
    pub fn new(order: Option<&'a VariableOrder>, most_work: u64, tuning: &'static Tuning, budget: &'a Budget) -> Self {
        let size = order.map_or(0, |order| order.size() + 1000);
        let mut portfolio = Portfolio { members: Default::default(), most_work, size, limit: None, tuning, budget };
        let Some(order) = order else { return portfolio };
        for (method, direction) in
            [(Method::EffectsFirst, Direction::EffectsFirst), (Method::CausesFirst, Direction::CausesFirst)]
        {
            let compiler = Box::new(BottomUp::new(order, direction));
            portfolio.members[method as usize] = Some(Member { method, compiler, is_long_shot: false });
        }
        portfolio
    }

    /// Gives bottom-up compilation work that is linear in the program, which is less than planning an elimination takes.
    pub fn run_bottom_up(&mut self) -> Option<Compilation> {
        let work = self.tuning.linear_work.saturating_mul(self.size).min(self.most_work);
        [Method::EffectsFirst, Method::CausesFirst].into_iter().find_map(|method| self.round(work, &[method]))
    }

    /// Adds the eliminations, and runs all members. `None` if none finishes within the work, or has tables that fit.
    pub fn run(mut self, network: &'a Network, searched: &FxHashSet<ChoiceId>) -> Result<Option<Compilation>> {
        let Portfolio { most_work, tuning, budget, .. } = self;
        let cheapest_plan = |heuristics: Vec<Heuristic>| {
            let plan = |heuristic| EliminationPlan::new(network, heuristic, searched, most_work, budget);
            let cheaper =
                |a: Option<EliminationPlan<'a>>, b| Ok(a.into_iter().chain(b).min_by(|a, b| a.cost.total_cmp(&b.cost)));
            heuristics.into_par_iter().map(plan).try_reduce(|| None, cheaper)
        };
        let factors = network.factors.len() as u64 + 1;
        let mut cost = self.start(Method::MinFill, cheapest_plan(vec![Heuristic::MinFill { seed: 0 }])?);
        let mut work = (tuning.head_start * factors).min(most_work);
        if let Some(winner) = self.round(work, &[Method::MinFill]) {
            return Ok(Some(winner));
        }
        self.start(Method::Sweep, cheapest_plan([true, false].map(|greedy| Heuristic::Sweep { greedy }).into())?);
        let (mut next_seed, mut progress) = (1, [1.0; 2]);
        loop {
            work = work.saturating_mul(2).min(most_work);
            // A share of the work goes to looking for a min-fill order that is worth a restart.
            let share =
                if cost < tuning.hopeless_cost { tuning.planning_share } else { tuning.hopeless_planning_share };
            let plans = (work as f64 * share) as u64 / (tuning.planning_work * factors);
            let seeds = next_seed..plans.clamp(next_seed, tuning.most_seeds);
            next_seed = seeds.end;
            let plan = cheapest_plan(seeds.map(|seed| Heuristic::MinFill { seed }).collect())?;
            let done = self.compiler(Method::MinFill).map_or(0, Compiler::work);
            let remaining = (cost - done as f64).max(cost / 3.0);
            if plan.as_ref().is_some_and(|plan| plan.cost < tuning.restart_below * remaining) {
                cost = self.start(Method::MinFill, plan);
            }
            self.make_room();

            let now = Method::ELIMINATIONS.map(|method| self.compiler(method).map_or(0.0, Compiler::progress));
            let before = std::mem::replace(&mut progress, now);
            let is_near_end = now.iter().zip(before).any(|(now, before)| 1.0 - now < tuning.near_end * (now - before));
            let winner = self.round(work, if is_near_end { &Method::ELIMINATIONS } else { &Method::ALL });
            if winner.is_some() {
                return Ok(winner);
            }
            if work == most_work || self.members.iter().all(Option::is_none) {
                return self.limit.map_or(Ok(None), Err);
            }
        }
    }

    fn compiler(&self, method: Method) -> Option<&(dyn Compiler + 'a)> {
        self.members[method as usize].as_ref().map(|member| &*member.compiler)
    }

    /// Starts an elimination, if there is a plan, and returns its estimated cost.
    fn start(&mut self, method: Method, plan: Option<EliminationPlan<'a>>) -> f64 {
        let Some(plan) = plan else { return f64::INFINITY };
        let (cost, is_long_shot) = (plan.cost, plan.column_bits > self.tuning.reachable_bits);
        self.members[method as usize] =
            Some(Member { method, compiler: Box::new(Elimination::new(plan)), is_long_shot });
        cost
    }

    /// Takes some members up to their shares of `work`, and returns the one that finished with the least.
    fn round(&mut self, work: u64, methods: &[Method]) -> Option<Compilation> {
        let least_finished = Arc::new(AtomicU64::new(u64::MAX));
        let round = Turn { limit: work, least_finished, tuning: self.tuning, budget: self.budget.clone() };
        let members: Vec<_> = self.members.iter_mut().flatten().filter(|one| methods.contains(&one.method)).collect();
        let failures = members.into_par_iter().with_max_len(1).filter_map(|member| {
            let limit = member.take_turn(&round).err()?;
            Some((member.compiler.bytes(), member.method, limit))
        });
        // The memory limit stops every member at once, and the others may fit once the largest is gone.
        if let Some((_, method, limit)) = failures.max_by_key(|&(bytes, ..)| bytes) {
            (self.members[method as usize], self.limit) = (None, Some(limit));
        }
        let least = round.least_finished.load(Relaxed);
        let has_won = |member: &mut Member| member.compiler.is_done() && member.compiler.work() == least;
        let winner = self.members.iter_mut().find_map(|member| member.take_if(has_won))?;
        Some(winner.compiler.finish(self.budget))
    }

    /// A round may double what the members hold. If that does not fit, the half that is behind drops out.
    fn make_room(&mut self) {
        let held: u64 = self.members.iter().flatten().map(|member| member.compiler.bytes()).sum();
        if held > self.tuning.least_bytes_to_evict && held > self.budget.free_memory() / 2 {
            let mut ranked: Vec<_> =
                self.members.iter().flatten().map(|one| (one.compiler.progress(), one.method)).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            ranked[ranked.len().div_ceil(2)..].iter().for_each(|&(_, method)| self.members[method as usize] = None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Subprogram;
    use crate::base::formula::Formula;
    use crate::ground::program::GroundProgram;
    use crate::ground::question::Question;

    struct TooLarge;

    impl Compiler for TooLarge {
        fn advance(&mut self, _: &Turn) -> Result<()> {
            Err(Error::limit("the next table does not fit"))
        }

        fn is_done(&self) -> bool {
            false
        }

        fn work(&self) -> u64 {
            0
        }

        fn progress(&self) -> f64 {
            0.0
        }

        fn bytes(&self) -> u64 {
            0
        }

        fn finish(self: Box<Self>, _: &Budget) -> Compilation {
            unreachable!("it is never done")
        }
    }

    #[test]
    fn a_member_that_meets_a_limit_drops_out_alone() {
        let (question, budget) =
            (Question { queries: vec![Formula::TRUE], evidence: Formula::TRUE }, Budget::unlimited());
        let subprogram = Subprogram::of_question(&GroundProgram::default(), &question, Tuning::DEFAULT);
        let order = VariableOrder::new(&subprogram);
        let mut portfolio = Portfolio::new(order.as_ref(), u64::MAX, Tuning::DEFAULT, &budget);
        portfolio.members[Method::EffectsFirst as usize].as_mut().unwrap().compiler = Box::new(TooLarge);
        assert!(portfolio.run_bottom_up().is_some());
        assert!(portfolio.compiler(Method::EffectsFirst).is_none());
    }
}
