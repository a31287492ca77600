//! The four masses from which the bounds on a query follow, and the circuit that computes them.
//!
//! For a query q and the evidence e, take the total choices that have a stable model, and the mass of those in which
//!
//! ```text
//! a:  every stable model has q and e          b:  some stable model has q and e
//! c:  every stable model has e and not q      d:  some stable model has e and not q
//!
//! lower P(q | e) = a / (a + d)                upper P(q | e) = b / (b + c)
//! ```
//!
//! Both are 1 if d is 0, and both 0 if b is 0. If b and d are both 0, the evidence is impossible. See Cozman and
//! Mauá, "On the Semantics and Complexity of Probabilistic Logic Programs", JAIR 60, 2017.
//!
//! `0.25::rain. wet :- rain. wet ; dry.` with q = `wet` has a = 0.25, b = 1, c = 0 and d = 0.75, and so the bounds
//! 0.25 and 1.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arithmetic::{ArithmeticCircuit, Draw, Indicator, RandomPoint, Real, Residue, Semiring, total};
use super::bottom_up::VariableOrder;
use super::compiler::Compilation;
use super::layout::INDICATED;
use super::network::{EVIDENCE, QUERY, encode};
use super::parameters::Parameters;
use super::portfolio::Portfolio;
use super::roles::{Role, Roles, mark_irrelevant, roles};
use super::search::Spine;
use crate::analysis::Subprogram;
use crate::base::budget::Budget;
use crate::base::diagram::Bdd;
use crate::base::error::Result;
use crate::ground::program::ChoiceId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Lower,
    Upper,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Lower, Side::Upper];
}

/// Something for the total choices in which an event happens in all stable models, and for those in which in some.
#[derive(Clone, Default)]
pub struct Quantified<T> {
    in_all: T,
    in_some: T,
}

impl<T> Quantified<T> {
    fn map<'a, U>(&'a self, convert: impl Fn(&'a T) -> U) -> Quantified<U> {
        Quantified { in_all: convert(&self.in_all), in_some: convert(&self.in_some) }
    }
}

#[derive(Clone, Default)]
pub struct Masses<T> {
    /// a and b.
    holds: Quantified<T>,
    /// c and d.
    fails: Quantified<T>,
}

impl<T> Masses<T> {
    /// The odds that a bound minimises: a : d for the lower bound, and c : b for one less the upper bound.
    pub fn odds(&self, side: Side) -> [&T; 2] {
        match side {
            Side::Lower => [&self.holds.in_all, &self.fails.in_some],
            Side::Upper => [&self.fails.in_all, &self.holds.in_some],
        }
    }

    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> Masses<U> {
        Masses { holds: self.holds.map(&convert), fails: self.fails.map(&convert) }
    }
}

/// An arithmetic circuit for some queries that share their evidence, with the roots that sum to each mass.
pub struct MassCircuit {
    pub circuit: ArithmeticCircuit,
    /// The roots that an active query indicator leads to. They serve each query that is no marginal.
    pub query_roots: Masses<Vec<u32>>,
    /// The other roots, in which the evidence holds. A marginal's indicators split their mass by the query's value.
    evidence_roots: Quantified<Vec<u32>>,
    is_marginal: Vec<bool>,
    /// For each query, or one entry for all of them.
    pub roles: Vec<Roles>,
    is_constrained: bool,
    pub work: u64,
}

impl MassCircuit {
    /// `None` if it takes more than `work`. Without parameters it gets no spine, and cannot be searched.
    pub fn new(
        subprogram: &Subprogram,
        parameters: Option<&Parameters>,
        work: u64,
        budget: &Budget,
    ) -> Result<Option<MassCircuit>> {
        let mut roles = parameters.map_or(Vec::new(), |parameters| roles(subprogram, parameters));
        let searched = roles.iter().flatten().filter(|(_, role)| **role == Role::Searched);
        let searched: FxHashSet<ChoiceId> = searched.map(|(&choice, _)| choice).collect();
        let order = VariableOrder::new(subprogram);
        let mut portfolio = Portfolio::new(order.as_ref(), work, subprogram.tuning, budget);
        // The search is tighter on a spine that follows the network, so elimination goes first where there is one.
        if searched.is_empty()
            && let Some(compilation) = portfolio.run_bottom_up()
        {
            return Ok(Some(MassCircuit::of(compilation, subprogram, roles)));
        }
        let network = encode::for_queries(subprogram, &searched, budget)?;
        if !searched.is_empty() {
            mark_irrelevant(&mut roles, &network);
        }
        Ok(portfolio.run(&network, &searched)?.map(|compilation| MassCircuit::of(compilation, subprogram, roles)))
    }

    fn of(compilation: Compilation, subprogram: &Subprogram, roles: Vec<Roles>) -> MassCircuit {
        let Compilation { circuit, roots, diagrams, layout, marginals, work } = compilation;
        let (mut query_roots, mut evidence_roots): (Masses<Vec<u32>>, Quantified<Vec<u32>>) = Default::default();
        for (node, key, models) in roots {
            // Which values the query and the evidence take together in some stable model.
            let split = |models, var| <[Bdd; 2]>::from(diagrams.cofactors(models, layout.level[var]));
            let occurs = |models| split(models, EVIDENCE).map(|part| part == Bdd::TRUE);
            let [[fails_without_evidence, fails], [holds_without_evidence, holds]] = split(models, QUERY).map(occurs);
            let always_evidence = !fails_without_evidence && !holds_without_evidence;
            let add = |roots: &mut Quantified<Vec<u32>>, in_all: bool, in_some: bool| {
                roots.in_all.extend(in_all.then_some(node));
                roots.in_some.extend(in_some.then_some(node));
            };
            if key & INDICATED == 0 {
                add(&mut evidence_roots, always_evidence, holds);
            } else {
                add(&mut query_roots.holds, always_evidence && !fails, holds);
                add(&mut query_roots.fails, always_evidence && !holds, fails);
            }
        }
        let mut is_marginal = vec![false; subprogram.outputs.len()];
        marginals.iter().for_each(|&query| is_marginal[query as usize] = true);
        let is_constrained = subprogram.is_constrained();
        MassCircuit { circuit, query_roots, evidence_roots, is_marginal, roles, is_constrained, work }
    }

    /// The roots of the total choices that have a stable model, if the one query is the constant true.
    pub fn consistent_roots(&self) -> &[u32] {
        if self.is_marginal[0] { &self.evidence_roots.in_some } else { &self.query_roots.holds.in_some }
    }

    /// Whether every total choice has a stable model, if there is no evidence. That is so exactly when a + d is 1.
    pub fn is_consistent(&self, parameters: &Parameters, budget: &Budget) -> Result<bool> {
        if !self.is_constrained {
            return Ok(true);
        }
        let point = RandomPoint::new(&self.circuit, parameters);
        let masses = self.masses_of(0, &self.circuit.inputs(|draw| point.weight(draw)), budget)?;
        Ok(Residue::sum(masses.odds(Side::Lower).into_iter()) == Residue::one())
    }

    /// The spine for a search on one query, and the value of each node.
    pub fn spine<R: Real>(
        &self,
        query: usize,
        parameters: &Parameters,
        is_searched: impl Fn(ChoiceId) -> bool,
        probability: impl Fn(Draw) -> R + Copy,
        budget: &Budget,
    ) -> Result<(Spine<R>, Vec<R>)> {
        let mut values = self.circuit.inputs(probability);
        self.circuit.switch_off(&mut values, |indicator| indicator.query as usize != query);
        self.circuit.forward(&mut values, budget)?;
        Ok((Spine::new(&self.circuit, &values, parameters, is_searched, probability), values))
    }

    /// The masses of every query, from the values of the leaves. More than `most_passes` share their backward passes.
    pub fn masses<S: Semiring>(
        &self,
        mut values: Vec<S>,
        most_passes: usize,
        budget: &Budget,
    ) -> Result<Vec<Masses<S>>> {
        let queries = self.is_marginal.len();
        if queries <= most_passes {
            return (0..queries).map(|query| self.masses_of(query, &values, budget)).collect();
        }
        self.circuit.forward(&mut values, budget)?;
        let Masses { holds, fails } = &self.query_roots;
        let mut needed = Vec::new();
        needed.extend(self.is_marginal.contains(&true).then_some(&self.evidence_roots));
        needed.extend([holds, fails].into_iter().filter(|_| self.is_marginal.contains(&false)));
        // Where no guess is left, "in all" and "in some" have the same roots, and need one pass.
        let mut passes = FxHashMap::default();
        for roots in needed.into_iter().flat_map(|roots| [&roots.in_all, &roots.in_some]) {
            if !passes.contains_key(roots) {
                passes.insert(roots, self.circuit.by_indicator(&values, roots, queries, budget)?);
            }
        }
        let masses = self.is_marginal.iter().enumerate().map(|(query, &is_marginal)| {
            let through = |roots: &Quantified<Vec<u32>>, holds: bool| {
                roots.map(|roots| passes[roots][query][usize::from(holds)].clone())
            };
            match is_marginal {
                true => {
                    Masses { holds: through(&self.evidence_roots, true), fails: through(&self.evidence_roots, false) }
                }
                false => Masses { holds: through(holds, true), fails: through(fails, true) },
            }
        });
        Ok(masses.collect())
    }

    /// The masses of one query, from forward passes in which the indicators that do not count for it are off.
    fn masses_of<S: Semiring>(&self, query: usize, inputs: &[S], budget: &Budget) -> Result<Masses<S>> {
        let without = |is_off: &dyn Fn(&Indicator) -> bool| {
            let mut values = inputs.to_vec();
            self.circuit.switch_off(&mut values, is_off);
            self.circuit.forward_to_roots(&mut values, budget).map(|()| values)
        };
        if !self.is_marginal[query] {
            let values = without(&|one| one.query as usize != query && !self.is_marginal[one.query as usize])?;
            return Ok(self.query_roots.map(|roots| total(&values, roots)));
        }
        let with_value = |holds: bool| {
            let values = without(&|one| one.query as usize == query && one.holds != holds)?;
            Ok(self.evidence_roots.map(|roots| total(&values, roots)))
        };
        Ok(Masses { holds: with_value(true)?, fails: with_value(false)? })
    }
}
