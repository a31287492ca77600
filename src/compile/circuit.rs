//! A compiled program with its probes, and the bounds that it gives under some labels.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::eliminate::{Effort, Eliminated, eliminate};
use super::evaluate::search::{Least, Search, Sum};
use super::evaluate::tape::Tape;
use super::evaluate::weight::{Real, Wide};
use super::labels::Labels;
use super::logic::dependency::{Dependencies, Influence};
use super::logic::{Logic, Source};
use super::network::{Draw, EVIDENCE, QUERY, encode};
use crate::base::budget::Budget;
use crate::base::diagram::Bdd;
use crate::base::error::{Error, Result};
use crate::base::term::Rational;
use crate::ground::program::{ChoiceId, Literal};
use crate::ground::question::Probability;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Lower,
    Upper,
}

/// One bound of one query.
#[derive(Clone)]
pub struct End {
    /// The best value found.
    pub inner: Probability,
    /// Whether any interval values were seen to let the evidence hold with the query against this side.
    pub contested: bool,
    /// The limit that stopped the search, with a value that the bound does not pass.
    pub stopped: Option<(Error, f64)>,
}

pub struct Circuit {
    pub tape: Tape,
    /// The final cells in which the evidence holds: with the query in all stable models and in some,
    /// then with its negation in all and in some.
    sums: [Vec<u32>; 4],
    queries: usize,
    /// How the interval choices move each query, or one entry for all of them.
    influences: Vec<FxHashMap<ChoiceId, Influence>>,
    pub work: u64,
}

impl Circuit {
    pub fn new(logic: &Logic, labels: &Labels, effort: Effort, budget: &Budget) -> Result<Option<Circuit>> {
        Circuit::with(logic, influences(logic, labels), effort, budget)
    }

    /// A circuit that is not asked for bounds over intervals, and so needs no spine.
    pub fn without_search(logic: &Logic, effort: Effort, budget: &Budget) -> Result<Option<Circuit>> {
        Circuit::with(logic, Vec::new(), effort, budget)
    }

    fn with(
        logic: &Logic,
        influences: Vec<FxHashMap<ChoiceId, Influence>>,
        effort: Effort,
        budget: &Budget,
    ) -> Result<Option<Circuit>> {
        let mixed = influences.iter().flatten().filter(|(_, influence)| influence.is_mixed());
        let searched: FxHashSet<ChoiceId> = mixed.map(|(&choice, _)| choice).collect();
        let network = encode::for_queries(logic, &searched, budget)?;
        let Some(done) = eliminate(&network, &searched, effort, budget)? else { return Ok(None) };
        let mut sums: [Vec<u32>; 4] = Default::default();
        for &(cell, _, models) in done.rows.iter().filter(|row| Eliminated::is_probed(row.1)) {
            let (failing, holding) = done.diagrams.cofactors(models, done.layout.level[QUERY]);
            let [failing, holding] =
                [failing, holding].map(|part| done.diagrams.cofactors(part, done.layout.level[EVIDENCE]));
            let (always, holds, fails) =
                ((holding.0, failing.0) == (Bdd::FALSE, Bdd::FALSE), holding.1 == Bdd::TRUE, failing.1 == Bdd::TRUE);
            let counted = [always && !fails, holds, always && !holds, fails];
            sums.iter_mut().zip(counted).filter(|(_, counted)| *counted).for_each(|(sum, _)| sum.push(cell));
        }
        Ok(Some(Circuit { tape: done.tape, sums, queries: logic.outputs.len(), influences, work: done.work }))
    }

    /// The cells of the total choices that have a stable model, when the one query is a constant true.
    pub fn consistent(&self) -> &[u32] {
        &self.sums[1]
    }

    /// The bounds of every query on each of these sides.
    pub fn ends(&self, sides: &[Side], labels: &Labels, exact: bool, budget: &Budget) -> Result<Vec<Vec<End>>> {
        if exact {
            self.ends_in::<Rational>(sides, labels, budget)
        } else {
            self.ends_in::<Wide>(sides, labels, budget)
        }
    }

    fn ends_in<R: Totals>(&self, sides: &[Side], labels: &Labels, budget: &Budget) -> Result<Vec<Vec<End>>> {
        // Queries and sides that put the intervals at the same ends share one evaluation.
        let mut evaluated: FxHashMap<Vec<ChoiceId>, [Vec<R>; 4]> = FxHashMap::default();
        let mut all = Vec::new();
        for &side in sides {
            // The lower bound is the least share of "q in all" against "not q in some"; the upper one mirrors it.
            let (x, y) = if side == Side::Lower { (0, 3) } else { (2, 1) };
            let mut ends = Vec::new();
            for (first, influence) in self.influences.iter().enumerate() {
                let upward = Influence { raises: side == Side::Upper, lowers: side == Side::Lower };
                let raised = influence.iter().filter(|&(&choice, &own)| own == upward && labels.is_interval(choice));
                let raised = raised.map(|(&choice, _)| choice).sorted().collect_vec();
                let weight = |Draw { choice, outcome }| {
                    R::vertices(labels.of(choice))[usize::from(raised.binary_search(&choice).is_ok())][outcome as usize]
                        .clone()
                };
                let free =
                    |choice| labels.is_interval(choice) && influence.get(&choice).is_some_and(|own| own.is_mixed());
                let queries = if self.influences.len() == 1 { 0..self.queries } else { first..first + 1 };
                if influence.keys().any(|&choice| free(choice)) {
                    let sums = [x, y].map(|sum| Sum { constant: R::nothing(), cells: &self.sums[sum] });
                    for query in queries {
                        ends.push(End::new(self.search(query, &sums, labels, free, weight, budget), side));
                    }
                    continue;
                }
                if !evaluated.contains_key(&raised) {
                    evaluated.insert(raised.clone(), R::totals(self, weight, budget)?);
                }
                let odds = |query: usize| [x, y].map(|sum| evaluated[&raised][sum][query].clone());
                let least = |query| Least { odds: Some(odds(query)).filter(|[_, y]| !y.is_nothing()), stopped: None };
                ends.extend(queries.map(|query| End::new(least(query), side)));
            }
            all.push(ends);
        }
        Ok(all)
    }

    pub fn search<R: Real>(
        &self,
        query: usize,
        sums: &[Sum<R>; 2],
        labels: &Labels,
        free: impl Fn(ChoiceId) -> bool,
        weight: impl Fn(Draw) -> R + Copy,
        budget: &Budget,
    ) -> Least<R> {
        let mut cells = self.tape.inputs(weight);
        let others = self.tape.probes.iter().filter(|&&(other, _)| other as usize != query);
        others.for_each(|&(_, cell)| cells[cell as usize] = R::nothing());
        match self.tape.forward(&mut cells, budget) {
            Ok(()) => Search::new(&self.tape, cells, labels, &[vec![R::unit()]], free, weight, budget).least(sums),
            Err(limit) => Least { odds: None, stopped: Some((limit, 0.0)) },
        }
    }

    fn totals<W: super::evaluate::weight::Weight>(&self, mut cells: Vec<W>, budget: &Budget) -> Result<[Vec<W>; 4]> {
        self.tape.forward(&mut cells, budget)?;
        let mut totals: [Vec<W>; 4] = Default::default();
        for sum in 0..4 {
            totals[sum] = match (0..sum).find(|&other| self.sums[other] == self.sums[sum]) {
                Some(same) => totals[same].clone(),
                None => self.tape.by_query(&cells, &self.sums[sum], self.queries, budget)?,
            };
        }
        Ok(totals)
    }
}

trait Totals: Real {
    /// Each of a circuit's sums for each query, up to a common factor.
    fn totals(circuit: &Circuit, weight: impl Fn(Draw) -> Self, budget: &Budget) -> Result<[Vec<Self>; 4]>;
}

impl Totals for Wide {
    fn totals(circuit: &Circuit, weight: impl Fn(Draw) -> Wide, budget: &Budget) -> Result<[Vec<Wide>; 4]> {
        circuit.totals(circuit.tape.inputs(weight), budget)
    }
}

impl Totals for Rational {
    fn totals(circuit: &Circuit, weight: impl Fn(Draw) -> Rational, budget: &Budget) -> Result<[Vec<Rational>; 4]> {
        let totals = circuit.totals(circuit.tape.whole_inputs(weight).0, budget)?;
        Ok(totals.map(|sum| sum.into_iter().map(Rational::from_integer).collect()))
    }
}

impl End {
    pub fn new<R: Real>(least: Least<R>, side: Side) -> End {
        let contested = least.odds.is_some();
        let [x, y] = least.odds.unwrap_or([R::unit(), R::nothing()]);
        match side {
            Side::Lower => End { inner: x.share(&y), contested, stopped: least.stopped },
            Side::Upper => {
                End { inner: y.share(&x), contested, stopped: least.stopped.map(|(limit, outer)| (limit, 1.0 - outer)) }
            }
        }
    }
}

/// A probabilistic fact that moves a query one way only needs no search: one end of its interval gives each bound.
fn influences(logic: &Logic, labels: &Labels) -> Vec<FxHashMap<ChoiceId, Influence>> {
    let intervals = logic.roots.iter().filter_map(|root| match root.source {
        Source::Choice(choice) if labels.is_interval(choice) => Some((choice, root)),
        _ => None,
    });
    let intervals = intervals.collect_vec();
    if intervals.is_empty() {
        return vec![FxHashMap::default()];
    }
    let dependencies = Dependencies::new(logic);
    let on = |queries: &[Literal]| -> FxHashMap<ChoiceId, Influence> {
        let atoms = dependencies.influence(logic, queries);
        let of_choice = intervals.iter().filter_map(|&(choice, root)| {
            let own = root.atoms.iter().map(|&(atom, _)| atoms[atom]).find(|&own| own != Influence::default())?;
            let binary = labels.of(choice).exact[0].len() == 2;
            Some((choice, if binary { own } else { Influence { raises: true, lowers: true } }))
        });
        of_choice.collect()
    };
    let joint = on(&logic.outputs);
    if joint.values().any(|own| own.is_mixed()) { logic.outputs.chunks(1).map(on).collect() } else { vec![joint] }
}
