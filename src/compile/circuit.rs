//! A compiled program with its probes, and the bounds that it gives under some labels.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compose::Blueprint;
use super::end::{End, Side};
use super::evaluate::point::Point;
use super::evaluate::search::{Depth, Least, Search, Sum};
use super::evaluate::spine::Spine;
use super::evaluate::tape::{Mark, Tape, total};
use super::evaluate::weight::{Real, Residue, Weight, Wide};
use super::labels::Labels;
use super::layout::PROBED;
use super::logic::Logic;
use super::logic::dependency::Dependencies;
use super::network::{Draw, EVIDENCE, QUERY, encode};
use super::race::{Effort, Race};
use super::roles::{Role, Roles, roles, set_aside};
use super::runner::Finished;
use crate::base::budget::Budget;
use crate::base::diagram::Bdd;
use crate::base::error::Result;
use crate::base::term::Rational;
use crate::ground::program::ChoiceId;

/// Something for each of four sets of total choices. In the first, the query and the evidence hold in all
/// stable models, and in the second in some. The other two are the same for the query's negation.
type Masses<T> = [T; 4];

pub struct Circuit {
    pub tape: Tape,
    /// The final cells that count for a query with a probe.
    probed: Masses<Vec<u32>>,
    /// The final cells without an active probe in which the evidence holds in all stable models, and in some.
    unprobed: [Vec<u32>; 2],
    /// Whether each query is a marginal, which is read off the unprobed cells.
    marginal: Vec<bool>,
    roles: Vec<Roles>,
    /// Whether anything can remove a stable model.
    is_constrained: bool,
    pub work: u64,
}

impl Circuit {
    /// Without labels it cannot be asked for bounds over intervals, and so needs no spine.
    pub fn new(logic: &Logic, labels: Option<&Labels>, effort: Effort, budget: &Budget) -> Result<Option<Circuit>> {
        let dependencies = Dependencies::new(logic);
        let mut roles = labels.map_or(Vec::new(), |labels| roles(logic, &dependencies, labels));
        let mixed = roles.iter().flatten().filter(|(_, role)| **role == Role::Searched);
        let searched: FxHashSet<ChoiceId> = mixed.map(|(&choice, _)| choice).collect();
        let (blueprint, mut race) = (Blueprint::new(logic, &dependencies), Race::new(effort, budget));
        blueprint.iter().for_each(|blueprint| race.enter_compositions(blueprint));
        // The search is tighter on a spine that follows the network, so there that gets the first try.
        if searched.is_empty()
            && let Some(done) = race.sprint()?
        {
            return Ok(Some(Circuit::of(done, logic, &dependencies, roles)));
        }
        let network = encode::for_queries(logic, &dependencies, &searched, budget)?;
        if !searched.is_empty() {
            set_aside(&mut roles, &network);
        }
        Ok(race.run(&network, &searched)?.map(|done| Circuit::of(done, logic, &dependencies, roles)))
    }

    fn of(done: Finished, logic: &Logic, dependencies: &Dependencies, roles: Vec<Roles>) -> Circuit {
        let (mut probed, mut unprobed): (Masses<Vec<u32>>, [Vec<u32>; 2]) = Default::default();
        for &(cell, key, models) in &done.rows {
            let split = |models, var| <[Bdd; 2]>::from(done.diagrams.cofactors(models, done.layout.level[var]));
            let possible = |models| split(models, EVIDENCE).map(|part| part == Bdd::TRUE);
            let [[failing_without, fails], [holding_without, holds]] = split(models, QUERY).map(possible);
            let always = !failing_without && !holding_without;
            let (sums, counted): (&mut [Vec<u32>], &[bool]) = match key & PROBED != 0 {
                true => (&mut probed, &[always && !fails, holds, always && !holds, fails]),
                false => (&mut unprobed, &[always, holds]),
            };
            sums.iter_mut().zip(counted).filter(|(_, counted)| **counted).for_each(|(sum, _)| sum.push(cell));
        }
        let mut marginal = vec![false; logic.outputs.len()];
        done.marginals.iter().for_each(|&query| marginal[query as usize] = true);
        let is_constrained =
            logic.rules.iter().any(|rule| rule.head.is_empty()) || dependencies.constraining(logic).next().is_some();
        Circuit { tape: done.tape, probed, unprobed, marginal, roles, is_constrained, work: done.work }
    }

    /// The cells of the total choices that have a stable model, when the one query is the constant true.
    pub fn consistent(&self) -> &[u32] {
        if self.marginal[0] { &self.unprobed[1] } else { &self.probed[1] }
    }

    /// Whether every total choice has a stable model, if there is no evidence: one in which the first query
    /// fails, or only such in which it holds.
    pub fn is_consistent(&self, labels: &Labels, budget: &Budget) -> Result<bool> {
        if !self.is_constrained {
            return Ok(true);
        }
        let point = Point::new(&self.tape, labels);
        let [always, _, _, not_always] = self.masses_of(0, &self.tape.inputs(|draw| point.weight(draw)), budget)?;
        Ok(Residue::sum([always, not_always].iter()) == Residue::unit())
    }

    /// For each of these sides, the bound of every query.
    pub fn ends<R: Totals>(
        &self,
        sides: &[Side],
        labels: &Labels,
        depth: Depth,
        budget: &Budget,
    ) -> Result<Vec<Vec<End>>> {
        // Queries and sides that put the intervals at the same ends share one evaluation.
        let mut evaluated: FxHashMap<Vec<(ChoiceId, bool)>, Vec<Masses<R>>> = FxHashMap::default();
        let mut all = Vec::new();
        for &side in sides {
            // The lower bound is the least share of "q in all" against "not q in some"; the upper one mirrors it.
            let rivals = if side == Side::Lower { [0, 3] } else { [2, 1] };
            let mut ends = Vec::new();
            for (first, roles) in self.roles.iter().enumerate() {
                // New probabilities may have made an interval precise.
                let role = |choice| roles.get(&choice).copied().filter(|_| labels.is_interval(choice));
                let upward = Some(if side == Side::Upper { Role::Raises } else { Role::Lowers });
                let weight = |Draw { choice, outcome }| {
                    let (polytope, outcome) = (labels.of(choice), outcome as usize);
                    match role(choice) {
                        Some(Role::Aside) => R::from_f64(polytope.is_possible(outcome).into()),
                        own => R::vertices(polytope)[usize::from(own == upward)][outcome].clone(),
                    }
                };
                let free = |choice| role(choice) == Some(Role::Searched);
                let queries = if self.roles.len() == 1 { 0..self.marginal.len() } else { first..first + 1 };
                if roles.keys().any(|&choice| free(choice)) {
                    let sums = rivals.map(|sum| Some(&self.probed[sum][..]));
                    for query in queries {
                        let search = self.search(query, sums, labels, free, weight, budget)?;
                        ends.push(End::new(search.least(depth, budget), side));
                    }
                    continue;
                }
                let moved = roles.keys().map(|&choice| (choice, role(choice)));
                let moved = moved.filter(|&(_, own)| own == upward || own == Some(Role::Aside));
                let raised = moved.map(|(choice, own)| (choice, own == upward)).sorted().collect_vec();
                if !evaluated.contains_key(&raised) {
                    evaluated.insert(raised.clone(), R::totals(self, weight, budget)?);
                }
                let odds =
                    |masses: &Masses<R>| Some(rivals.map(|sum| masses[sum].clone())).filter(|[_, y]| !y.is_nothing());
                let end = |masses| End::new(Least { odds: odds(masses), outer: None, limit: None }, side);
                ends.extend(evaluated[&raised][queries].iter().map(end));
            }
            all.push(ends);
        }
        Ok(all)
    }

    pub fn search<'a, R: Real>(
        &self,
        query: usize,
        sums: [Sum<'a>; 2],
        labels: &Labels,
        free: impl Fn(ChoiceId) -> bool,
        weight: impl Fn(Draw) -> R + Copy,
        budget: &Budget,
    ) -> Result<Search<'a, R>> {
        let mut cells = self.tape.inputs(weight);
        self.tape.empty(&mut cells, |mark| mark.query as usize != query);
        self.tape.forward(&mut cells, budget)?;
        Ok(Search::new(Spine::new(&self.tape, &cells, labels, free, weight), cells, sums))
    }

    /// The masses of one query, from forward passes in which the marks that do not count for it are emptied.
    fn masses_of<W: Weight>(&self, query: usize, inputs: &[W], budget: &Budget) -> Result<Masses<W>> {
        let without = |is_emptied: &dyn Fn(&Mark) -> bool| {
            let mut cells = inputs.to_vec();
            self.tape.empty(&mut cells, is_emptied);
            self.tape.drain(&mut cells, budget).map(|()| cells)
        };
        if !self.marginal[query] {
            let cells = without(&|mark| mark.query as usize != query && !self.marginal[mark.query as usize])?;
            return Ok(self.probed.each_ref().map(|sum| total(&cells, sum)));
        }
        let side = |holds: bool| {
            let cells = without(&|mark| mark.query as usize == query && mark.holds != holds)?;
            Ok(self.unprobed.each_ref().map(|sum| total(&cells, sum)))
        };
        let ([a, b], [c, d]) = (side(true)?, side(false)?);
        Ok([a, b, c, d])
    }

    /// The masses of every query. Past a `few`, one backward pass gives them all.
    fn masses<W: Weight>(&self, mut cells: Vec<W>, few: usize, budget: &Budget) -> Result<Vec<Masses<W>>> {
        if self.marginal.len() <= few {
            return (0..self.marginal.len()).map(|query| self.masses_of(query, &cells, budget)).collect();
        }
        self.tape.forward(&mut cells, budget)?;
        let mut totals: FxHashMap<&[u32], Vec<[W; 2]>> = FxHashMap::default();
        let mut masses = Vec::new();
        for (query, &marginal) in self.marginal.iter().enumerate() {
            let mut own: Masses<W> = std::array::from_fn(|_| W::nothing());
            for (which, mass) in own.iter_mut().enumerate() {
                let sum = if marginal { &self.unprobed[which % 2] } else { &self.probed[which] };
                if !totals.contains_key(&sum[..]) {
                    totals.insert(sum, self.tape.by_mark(&cells, sum, self.marginal.len(), budget)?);
                }
                *mass = totals[&sum[..]][query][usize::from(!marginal || which < 2)].clone();
            }
            masses.push(own);
        }
        Ok(masses)
    }
}

pub trait Totals: Real {
    /// The masses of each query, up to a common factor.
    fn totals(circuit: &Circuit, weight: impl Fn(Draw) -> Self, budget: &Budget) -> Result<Vec<Masses<Self>>>;
}

impl Totals for Wide {
    fn totals(circuit: &Circuit, weight: impl Fn(Draw) -> Wide, budget: &Budget) -> Result<Vec<Masses<Wide>>> {
        circuit.masses(circuit.tape.inputs(weight), 1, budget)
    }
}

impl Totals for Rational {
    fn totals(circuit: &Circuit, weight: impl Fn(Draw) -> Rational, budget: &Budget) -> Result<Vec<Masses<Rational>>> {
        // A backward pass keeps every number, and multiplies long ones by long ones.
        let masses = circuit.masses(circuit.tape.whole_inputs(weight).0, if cfg!(test) { 2 } else { 16 }, budget)?;
        Ok(masses.into_iter().map(|own| own.map(Rational::from_integer)).collect())
    }
}
