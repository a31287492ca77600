//! The task of `query`: the lower and upper probability of every query.
//!
//! An evaluation is anytime. Each bound first gets a short search, which encloses it, and [`Evaluation::refine`] then
//! resumes all open searches for the same number of steps. So no bound takes the time of another.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::arithmetic::{Draw, Real, Wide};
use super::masses::{MassCircuit, Masses, Side};
use super::parameters::Parameters;
use super::roles::{Role, Roles};
use super::search::{Search, SearchState};
use super::{Circuit, Task};
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::term::Rational;
use crate::base::tuning::Tuning;
use crate::ground::program::ChoiceId;
use crate::ground::question::{Answer, Bounds, Probability};

/// How many times as long each round of searching is as the one before. A paused search rebuilds its spine.
const GROWTH: usize = 8;

pub struct QueryBounds {
    /// Whether to compute in rationals.
    pub exact: bool,
}

/// The bounds on a circuit's queries, as far as they are known.
pub trait Evaluation {
    /// Gives every open search more steps. Returns whether another call can improve anything.
    fn refine(&mut self, budget: &Budget) -> bool;
    /// One answer for each query of a question, or `None` if its evidence is impossible.
    fn answers(&self, question: usize) -> Option<Vec<Answer>>;
    /// The limit that stopped the evaluation, if one did.
    fn limit(&self) -> Option<&Error>;
}

impl<'a> Task<'a> for QueryBounds {
    type Output = Box<dyn Evaluation + 'a>;

    fn run(self, circuit: &'a Circuit, parameters: &'a Parameters, budget: &Budget) -> Self::Output {
        match self.exact {
            true => Box::new(Searches::<Rational>::start(circuit, parameters, budget)),
            false => Box::new(Searches::<Wide>::start(circuit, parameters, budget)),
        }
    }
}

/// An evaluation in one kind of number.
struct Searches<'a, R> {
    circuit: &'a Circuit,
    parameters: &'a Parameters,
    /// Ordered by question. A bound is missing if its part was not compiled or not evaluated.
    bounds: Vec<Bound<'a, R>>,
    /// The steps that each open search gets next.
    steps: usize,
    limit: Option<Error>,
}

/// One bound of one query.
struct Bound<'a, R> {
    question: usize,
    /// The query's position in its question, and among the outputs of its circuit.
    query: usize,
    output: usize,
    masses: &'a MassCircuit,
    side: Side,
    state: SearchState<R>,
    /// Odds that are proved to be at most the least ones, while the search is open.
    outer: Option<[R; 2]>,
}

impl<'a, R: MassNumber> Searches<'a, R> {
    fn start(circuit: &'a Circuit, parameters: &'a Parameters, budget: &Budget) -> Searches<'a, R> {
        let parts = circuit
            .questions
            .iter()
            .enumerate()
            .flat_map(|(question, parts)| parts.iter().map(move |part| (question, part)));
        let jobs = parts.flat_map(|(question, part)| {
            let circuits = part.circuits.iter().flat_map(|circuits| circuits.with_sides());
            circuits.map(move |(masses, sides)| (question, part.queries.clone(), masses, sides))
        });
        let evaluated =
            jobs.collect_vec().into_par_iter().map(|(question, queries, masses, sides)| {
                let outputs = queries.len().max(1);
                let states = initial_states(masses, outputs, sides, parameters, circuit.tuning, budget)?;
                let bounds = sides.iter().cartesian_product(0..outputs).zip(states).map(|((&side, output), state)| {
                    Bound { question, query: queries.start + output, output, masses, side, state, outer: None }
                });
                Ok(bounds.collect_vec())
            });
        let (bounds, limits): (Vec<_>, Vec<Error>) = evaluated.collect::<Vec<_>>().into_iter().partition_result();
        let (bounds, limit) = (bounds.into_iter().flatten().collect(), limits.into_iter().next());
        let mut searches = Searches { circuit, parameters, bounds, steps: circuit.tuning.first_search_steps, limit };
        searches.refine(budget);
        searches
    }
}

impl<R: MassNumber> Evaluation for Searches<'_, R> {
    fn refine(&mut self, budget: &Budget) -> bool {
        let (parameters, tuning, steps) = (self.parameters, self.circuit.tuning, self.steps);
        let open = self.bounds.iter_mut().filter(|bound| !bound.state.is_finished).collect_vec();
        let resume = |bound: &mut Bound<R>| bound.resume(steps, parameters, tuning, budget);
        let limit = open.into_par_iter().with_max_len(1).try_for_each(resume).err();
        self.limit = self.limit.take().or(limit);
        self.steps = steps.saturating_mul(GROWTH);
        self.limit.is_none() && self.bounds.iter().any(|bound| !bound.state.is_finished)
    }

    fn answers(&self, question: usize) -> Option<Vec<Answer>> {
        let count = self.circuit.questions[question].last().map_or(0, |part| part.queries.end);
        let own = &self.bounds[self.bounds.partition_point(|bound| bound.question < question)..];
        let mut pairs = vec![[None; 2]; count.max(1)];
        for bound in own.iter().take_while(|bound| bound.question == question) {
            pairs[bound.query][bound.side as usize] = Some(bound);
        }
        // The evidence is impossible if b and d are both 0 at all vertices.
        let is_never_met =
            |bound: &Option<&Bound<R>>| bound.is_some_and(|it| it.state.is_finished && it.state.incumbent.is_none());
        if pairs.iter().any(|pair| pair.iter().all(is_never_met)) {
            return None;
        }
        let answers = pairs.into_iter().take(count).map(|pair| match pair {
            [Some(lower), Some(upper)] if lower.state.is_finished && upper.state.is_finished => {
                Answer::Final(Bounds { lower: lower.value(), upper: upper.value() })
            }
            _ => Answer::Partial(pair.map(|bound| bound.map_or(Enclosure::new(0.0, 1.0), Bound::enclosure))),
        });
        Some(answers.collect())
    }

    fn limit(&self) -> Option<&Error> {
        self.limit.as_ref()
    }
}

impl<R: Real> Bound<'_, R> {
    fn resume(&mut self, steps: usize, parameters: &Parameters, tuning: &Tuning, budget: &Budget) -> Result<()> {
        let values = IntervalValues::new(self.masses, self.output, self.side, parameters);
        let is_searched = |choice| values.role(choice) == Some(Role::Searched);
        let (spine, nodes) =
            self.masses.spine(self.output, parameters, is_searched, |draw| values.probability(draw), budget)?;
        let sums = self.masses.query_roots.odds(self.side).map(|roots| Some(&roots[..]));
        let mut search = Search::new(spine, nodes, sums, &mut self.state, tuning);
        search.run(steps, budget)?;
        if self.outer.is_none() {
            self.outer = search.outer_odds(budget);
        }
        Ok(())
    }

    /// The best odds found. Without any, the query has the opposite extreme wherever the evidence is possible.
    fn inner_odds(&self) -> [R; 2] {
        self.state.incumbent.clone().unwrap_or([R::one(), R::zero()])
    }

    fn probability(&self, [x, y]: &[R; 2]) -> Probability {
        match self.side {
            Side::Lower => x.probability(y),
            Side::Upper => y.probability(x),
        }
    }

    fn value(&self) -> Probability {
        self.probability(&self.inner_odds())
    }

    /// The range between the proved odds and the best odds found, widened by the rounding.
    fn enclosure(&self) -> Enclosure {
        let inner = self.inner_odds();
        let outer =
            if self.state.is_finished { inner.clone() } else { self.outer.clone().unwrap_or([R::zero(), R::one()]) };
        let rounding = self.masses.circuit.rounding();
        let ends = [(outer, 1.0 - rounding), (inner, 1.0 + rounding)].map(|([x, y], factor)| {
            let value = self.probability(&[x.times(&R::from_f64(factor)), y.clone()]).value;
            // Only 0 and 1 are exact. The least float covers an underflow.
            let error = if x.is_zero() || y.is_zero() { 0.0 } else { (4.0 * f64::EPSILON * value).next_up() };
            Enclosure::around(value, error)
        });
        Enclosure::new(ends[0].lower().min(ends[1].lower()), ends[0].upper().max(ends[1].upper())).clamped(0.0, 1.0)
    }
}

/// The state of each output's bound for each side in turn: finished, unless it needs a search.
fn initial_states<R: MassNumber>(
    masses: &MassCircuit,
    outputs: usize,
    sides: &[Side],
    parameters: &Parameters,
    tuning: &Tuning,
    budget: &Budget,
) -> Result<Vec<SearchState<R>>> {
    // Bounds that put the intervals at the same ends share one pass over the circuit.
    let mut passes: FxHashMap<_, Vec<Masses<R>>> = FxHashMap::default();
    let (mut states, sharing) = (Vec::new(), if masses.roles.len() == 1 { outputs } else { 1 });
    for (&side, first) in sides.iter().cartesian_product((0..outputs).step_by(sharing)) {
        let values = IntervalValues::new(masses, first, side, parameters);
        let Some(ends) = values.fixed_ends() else {
            states.extend((0..sharing).map(|_| SearchState::new()));
            continue;
        };
        if !passes.contains_key(&ends) {
            passes.insert(ends.clone(), R::masses(masses, |draw| values.probability(draw), tuning, budget)?);
        }
        let odds = passes[&ends][first..first + sharing].iter().map(|own| own.odds(side).map(R::clone));
        states.extend(odds.map(|odds| SearchState::finished(Some(odds).filter(|[_, y]| !y.is_zero()))));
    }
    Ok(states)
}

/// The values that the interval choices take for one bound, where they need no search.
#[derive(Clone, Copy)]
struct IntervalValues<'a> {
    roles: &'a Roles,
    /// The role of the facts that take their upper end.
    raised: Role,
    parameters: &'a Parameters,
}

impl<'a> IntervalValues<'a> {
    fn new(masses: &'a MassCircuit, output: usize, side: Side, parameters: &'a Parameters) -> IntervalValues<'a> {
        let roles = &masses.roles[if masses.roles.len() == 1 { 0 } else { output }];
        IntervalValues { roles, raised: if side == Side::Upper { Role::Raises } else { Role::Lowers }, parameters }
    }

    /// A choice that new parameters have made precise has none.
    fn role(self, choice: ChoiceId) -> Option<Role> {
        self.roles.get(&choice).copied().filter(|_| self.parameters.is_interval(choice))
    }

    fn probability<R: Real>(self, Draw { choice, outcome }: Draw) -> R {
        let (vertices, outcome) = (self.parameters.of(choice), outcome as usize);
        match self.role(choice) {
            Some(Role::Irrelevant) => R::from_f64(vertices.is_possible(outcome).into()),
            role => R::vertices(vertices)[usize::from(role == Some(self.raised))][outcome].clone(),
        }
    }

    /// The choices that are not at their first vertex, each with whether it is raised. `None` if any is searched.
    fn fixed_ends(self) -> Option<Vec<(ChoiceId, bool)>> {
        let roles = || self.roles.keys().filter_map(|&choice| Some((choice, self.role(choice)?)));
        let moved = roles().filter(|&(_, role)| role == self.raised || role == Role::Irrelevant);
        let ends = moved.map(|(choice, role)| (choice, role == self.raised));
        roles().all(|(_, role)| role != Role::Searched).then(|| ends.sorted().collect())
    }
}

/// A kind of number with its quickest way to the masses of all queries, up to a common factor.
trait MassNumber: Real {
    fn masses(
        circuit: &MassCircuit,
        probability: impl Fn(Draw) -> Self,
        tuning: &Tuning,
        budget: &Budget,
    ) -> Result<Vec<Masses<Self>>>;
}

impl MassNumber for Wide {
    fn masses(
        masses: &MassCircuit,
        probability: impl Fn(Draw) -> Wide,
        _: &Tuning,
        budget: &Budget,
    ) -> Result<Vec<Masses<Wide>>> {
        masses.masses(masses.circuit.inputs(probability), 1, budget)
    }
}

impl MassNumber for Rational {
    fn masses(
        masses: &MassCircuit,
        probability: impl Fn(Draw) -> Rational,
        tuning: &Tuning,
        budget: &Budget,
    ) -> Result<Vec<Masses<Rational>>> {
        // A backward pass keeps every number and multiplies long ones by long ones, so it pays only for many queries.
        let integers = masses.masses(masses.circuit.integer_inputs(probability).0, tuning.most_exact_passes, budget)?;
        Ok(integers.iter().map(|own| own.map(|mass| Rational::from_integer(mass.clone()))).collect())
    }
}
