//! Hard norms, and actions that are not available everywhere: both remove actions from regions.
//!
//! An agent that saw the state would keep the actions with the fewest expected discounted violations.
//! An action's *regret* in a state is how many more it brings. A policy's violations are those of the seeing agent
//! plus its regrets, so where some policy has no regret, those policies are exactly the best ones. That covers
//! every case in which violation can surely be avoided, and depends only on the belief support.
//! Elsewhere it depends on the probabilities, and the regions are [unfolded](unfold) into beliefs.
//!
//! Ties follow the rule of [`crate::plan::hard`]. They hold for a whole run and not for each step, and a norm is surely
//! kept wherever the sum of the counts cannot tell the difference.

mod counts;
mod unfold;

use itertools::Itertools;

use self::counts::{ActionValues, Counts, violations};
use self::unfold::unfold;
use super::belief::dot;
use super::model::Pomdp;
use super::space::{BeliefSpace, RegionId};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::model::Extreme;
use crate::plan::graph::{DistributionId, Graph, NodeId, Owner, Subgame};

/// Policies whose expected counts differ by less than this fraction are equal.
const TIE: f64 = 1e-9;

/// For each region, some of its choices in ascending order.
type Choices = IdVec<RegionId, Vec<usize>>;

/// What the regions of a space are.
#[derive(Clone, Copy, PartialEq)]
pub enum Partition {
    /// Each may hold states that the agent knows it is not in.
    Blocks,
    /// Each holds just the states that are possible.
    Supports,
}

/// Removes the actions after which the agent may be left without one that it knows to be available.
pub fn remove_dead_ends(space: &mut BeliefSpace, pomdp: &Pomdp) -> Result<()> {
    let Some(witness) = space.regions.iter().find(|region| region.actions.is_empty()) else { return Ok(()) };
    let alive = safe_choices(space, |_, _| true);
    if alive[BeliefSpace::START].is_empty() {
        let states = witness.states.iter().take(5).map(|&state| pomdp.show(state)).join(", ");
        let states = if witness.states.len() > 5 { states + ", ..." } else { states };
        return Err(Error::new("whatever the agent does, it may be left with no action that it knows to be available")
            .note(format!("it cannot tell these states apart, and no action is available in them all: {states}")));
    }
    keep(space, &alive);
    Ok(())
}

/// Keeps the actions that the hard norms allow. Over blocks, that needs the states of each region to agree on them,
/// since smaller regions would then keep the same ones. If they do not, it says so, and the space is of no further use.
pub fn restrict(space: &mut BeliefSpace, pomdp: &Pomdp, partition: Partition, budget: &Budget) -> Result<bool> {
    for priority in pomdp.hard_norms().map(|norm| pomdp.names.norms[norm].priority).sorted().rev().dedup() {
        let norms = &pomdp.hard_norms().filter(|&norm| pomdp.names.norms[norm].priority == priority).collect_vec();
        if !(Level { pomdp, norms, partition, budget }).restrict(space)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The hard norms of one priority.
struct Level<'a> {
    pomdp: &'a Pomdp,
    norms: &'a [usize],
    partition: Partition,
    budget: &'a Budget,
}

impl Level<'_> {
    fn restrict(&self, space: &mut BeliefSpace) -> Result<bool> {
        let counts = Counts::new(space, &violations(space, self.pomdp, self.norms), Extreme::Min, self.budget)?;
        let is_doomed =
            space.start.iter().any(|&(state, _)| counts.of_states[BeliefSpace::START][state as usize] > 0.0);
        let regrets = regrets(space, &counts, self.budget)?;
        let agree = |regrets: &Vec<f64>| regrets.iter().map(|&regret| regret > 0.0).all_equal();
        if self.partition == Partition::Blocks && !regrets.iter().flatten().all(agree) {
            return Ok(false);
        }
        let choices = safe_choices(space, |id, choice| regrets[id][choice].iter().all(|&regret| regret == 0.0));
        let is_unfolded = choices[BeliefSpace::START].is_empty();
        let is_kept = !is_doomed && !is_unfolded;
        if space.accumulation.is_total() && !is_kept {
            return Err(self.unavoidable("with a discount of 1, their number needs a horizon"));
        }
        if !is_unfolded {
            keep(space, &choices);
        } else if !unfold(space, &regrets, &choices, self.budget)? {
            return Err(self.unavoidable("the fewest depend on more beliefs than can be listed"));
        }
        if is_kept || self.norms.len() == 1 {
            return Ok(true);
        }
        let counts = Counts::new(space, &violations(space, self.pomdp, self.norms), Extreme::Min, self.budget)?;
        let unnoticed = 2.0 * TIE * counts.of_states.iter().flatten().fold(0.0, |most: f64, &count| most.max(count));
        for &norm in self.norms {
            if !self.keep_surely(space, norm, unnoticed, is_unfolded)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Where a norm can surely be kept, removes the actions that risk it by a count of up to `unnoticed`.
    fn keep_surely(&self, space: &mut BeliefSpace, norm: usize, unnoticed: f64, is_unfolded: bool) -> Result<bool> {
        let costs = violations(space, self.pomdp, &[norm]);
        let least = Counts::new(space, &costs, Extreme::Min, self.budget)?;
        let most = Counts::new(space, &costs, Extreme::Max, self.budget)?;
        let is_slight = |count: f64| count > 0.0 && count <= unnoticed;
        if self.partition == Partition::Blocks {
            let states = || space.regions.entries().flat_map(|(id, at)| (0..at.states.len()).map(move |it| (id, it)));
            let is_risked_slightly = |(id, state): (RegionId, usize)| {
                least.of_actions[id].iter().chain(&most.of_actions[id]).any(|counts| is_slight(counts[state]))
            };
            return Ok(!states().filter(|&(id, state)| least.of_states[id][state] == 0.0).any(is_risked_slightly));
        }
        // Unfolding weighs the states by their probabilities, so it also misses a sure violation in a rare state.
        let is_rare = is_unfolded && dot(&space.start, &most.of_states[BeliefSpace::START]) <= unnoticed;
        let sure = safe_choices(space, |id, choice| costs[id][choice].iter().all(|&cost| cost == 0.0));
        let is_noticed = |id: RegionId, choice: usize| {
            let greatest = |counts: &Counts| Extreme::Max.of(counts.of_actions[id][choice].iter().copied());
            !is_rare && !is_slight(greatest(&least)) && !is_slight(greatest(&most))
        };
        let stays = |id: RegionId, choice| sure[id].is_empty() || sure[id].contains(&choice) || is_noticed(id, choice);
        keep(space, &safe_choices(space, stays));
        Ok(true)
    }

    fn unavoidable(&self, cause: &str) -> Error {
        let names = self.norms.iter().map(|&norm| &self.pomdp.names.norms[norm].name).take(5).join(", ");
        Error::limit(format!("no policy surely avoids violations of {names}, and {cause}")).help(
            "a large `sanction` weighs them against the reward instead, or `solve` with a short --horizon counts them",
        )
    }
}

/// The tie of one step that cannot add up to more than [`TIE`], or else that of rounding.
fn finest_tie(space: &BeliefSpace) -> f64 {
    (TIE / space.steps).max(2.0 * space.error.relative)
}

/// The regret of each action, which is 0 within a tie. The tie is narrowed until a policy that takes the worst tied
/// action in every step still ties with the best.
fn regrets(space: &BeliefSpace, counts: &Counts, budget: &Budget) -> Result<ActionValues> {
    let mut tie = TIE;
    loop {
        let is_tied = |own: f64, least: f64| own - least <= tie * least;
        let gaps =
            counts.compare(|own, least| if own > least && is_tied(own, least) { own / least - 1.0 } else { 0.0 });
        let widest = gaps.iter().flatten().flatten().fold(0.0, |widest: f64, &gap| widest.max(gap));
        let ties_over_a_run = || {
            let losses = counts.compare(|own, least| if is_tied(own, least) { own - least } else { f64::NEG_INFINITY });
            let losses = Counts::new(space, &losses, Extreme::Max, budget)?.of_states;
            let mut pairs = losses.iter().flatten().zip(counts.of_states.iter().flatten());
            Ok::<_, Error>(pairs.all(|(loss, count)| *loss <= TIE * count))
        };
        if widest.min(tie) <= finest_tie(space) || ties_over_a_run()? {
            return Ok(counts.compare(|own, least| if is_tied(own, least) { 0.0 } else { own - least }));
        }
        tie = (widest / 4.0).max(finest_tie(space));
    }
}

fn keep(space: &mut BeliefSpace, choices: &Choices) {
    space.rebuild(BeliefSpace::START, |space, id| {
        (id, choices[id].iter().map(|&choice| (choice, space.regions[id].actions[choice].targets.clone())).collect())
    });
}

/// The choices that are `good`, and after which there is always another such choice: the solution of a safety game
/// against the observations.
fn safe_choices(space: &BeliefSpace, good: impl Fn(RegionId, usize) -> bool) -> Choices {
    // The nodes are the regions, then a losing one, and then the good choices that have a branch. A choice that ends
    // the run stays in its region.
    let regions = space.regions.len();
    let (lost, mut graph, mut branching) = (NodeId::new(regions), Graph::default(), Vec::new());
    let mut choices = Choices::default();
    for (id, region) in space.regions.entries() {
        let own = (0..region.actions.len()).filter(|&choice| good(id, choice)).collect_vec();
        let node = |&choice: &usize| match &region.actions[choice].targets[..] {
            [] => NodeId(id.0),
            targets => {
                branching.push(targets);
                NodeId::new(regions + branching.len())
            }
        };
        graph.push(Owner::Agent, DistributionId::CERTAIN, own.iter().map(node).chain([lost]));
        choices.push(own);
    }
    graph.push(Owner::Nature, DistributionId::CERTAIN, [lost].into_iter());
    for targets in branching {
        graph.push(Owner::Nature, DistributionId::CERTAIN, targets.iter().map(|target| NodeId(target.0)));
    }
    let mut is_lost = IdVec::filled(false, graph.len());
    Subgame::new(&graph).attractor(Owner::Nature, &[lost]).into_iter().for_each(|node| is_lost[node] = true);
    for (own, region) in choices.iter_mut().zip(graph.nodes()) {
        let mut moves = graph.moves(region).iter();
        own.retain(|_| moves.next().is_some_and(|&node| !is_lost[node]));
    }
    choices
}
