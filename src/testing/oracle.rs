//! The semantics from its definition, for tiny programs: no solver, and every subset is tried.

use std::iter::successors;

use itertools::Itertools;
use num_traits::{One, Zero};

use crate::base::formula::Formula;
use crate::base::term::Rational;
use crate::ground::program::{AtomId, GroundProgram, Literal, Rule};
use crate::ground::question::Question;

/// A set of atoms, one bit each.
type Atoms = u128;

fn atoms<'a>(atoms: impl IntoIterator<Item = &'a AtomId>) -> Atoms {
    atoms.into_iter().fold(0, |set, atom| set | 1 << atom.0)
}

fn subsets(set: Atoms) -> impl Iterator<Item = Atoms> {
    successors(Some(set), move |&subset| (subset != 0).then(|| (subset - 1) & set))
}

/// Whether `smaller` satisfies the reduct of a rule with respect to `model`.
fn satisfies_reduct(rule: &Rule, smaller: Atoms, model: Atoms) -> bool {
    let holds = |literal: Literal| {
        let atom = 1 << literal.atom().0;
        if literal.is_positive() { smaller & atom != 0 } else { model & atom == 0 }
    };
    let head = atoms(&rule.head);
    !rule.body_holds(holds) || if rule.is_choice { head & model & !smaller == 0 } else { head & smaller != 0 }
}

/// The minimal models of their own reducts, where just these open atoms hold. Each is in ascending order.
pub fn stable_models(program: &GroundProgram, open: &[AtomId]) -> Vec<Vec<AtomId>> {
    let (open, heads) = (atoms(open), atoms(program.rules.iter().flat_map(|rule| &rule.head)));
    let satisfies = |smaller, model| program.rules.iter().all(|r| satisfies_reduct(r, smaller | open, model | open));
    let stable = |&model: &Atoms| satisfies(model, model) && !subsets(model).skip(1).any(|less| satisfies(less, model));
    let listed = |model: Atoms| program.names.ids().filter(|atom| (model | open) >> atom.0 & 1 == 1).collect();
    subsets(heads).filter(stable).map(listed).collect()
}

/// The total choices that can have positive probability: the atoms that each draws, and its mass under
/// each way to pick a vertex of every choice.
pub fn total_choices(program: &GroundProgram) -> Vec<(Vec<AtomId>, Vec<Rational>)> {
    let mut totals = vec![(Vec::new(), vec![Rational::one()])];
    for (id, choice) in program.choices.entries() {
        let vertices = program.vertices(id).unwrap();
        let possible = (0..=choice.alternatives.len()).filter(|&i| vertices.iter().any(|vertex| !vertex[i].is_zero()));
        let extended = totals.iter().cartesian_product(possible).map(|((drawn, masses), outcome)| {
            let drawn = drawn.iter().copied().chain(choice.alternatives.get(outcome).map(|one| one.atom));
            let masses = masses.iter().cartesian_product(&vertices).map(|(mass, vertex)| mass * &vertex[outcome]);
            (drawn.collect(), masses.collect())
        });
        totals = extended.collect();
    }
    totals
}

/// The stable models of each total choice, with its masses.
struct Worlds(Vec<(Vec<Vec<AtomId>>, Vec<Rational>)>);

impl Worlds {
    fn of(program: &GroundProgram) -> Worlds {
        Worlds(total_choices(program).into_iter().map(|(drawn, mass)| (stable_models(program, &drawn), mass)).collect())
    }

    /// The mass of an event under each pick of vertices.
    fn mass(&self, event: impl Fn(&[Vec<AtomId>]) -> bool) -> Vec<Rational> {
        let within = self.0.iter().filter(|(models, _)| event(models)).collect_vec();
        (0..self.0[0].1.len()).map(|pick| within.iter().map(|(_, masses)| &masses[pick]).sum()).collect()
    }

    fn lower_and_upper(&self, formula: Formula<AtomId>) -> impl Iterator<Item = (Rational, Rational)> {
        let holds = |model: &Vec<AtomId>| formula.holds(&|atom| model.contains(atom));
        let lower = self.mass(|models| !models.is_empty() && models.iter().all(holds));
        lower.into_iter().zip(self.mass(|models| models.iter().any(holds)))
    }
}

/// The lower and upper probability of each query, or nothing when the evidence is impossible.
pub fn answer(program: &GroundProgram, question: &Question) -> Option<Vec<[Rational; 2]>> {
    let worlds = Worlds::of(program);
    let with_evidence = |side| worlds.lower_and_upper(Formula::And(vec![side, question.evidence.clone()]));
    let bounds = |query: &Formula<AtomId>| {
        let at_vertices =
            with_evidence(query.clone()).zip(with_evidence(!query.clone())).filter_map(|((a, b), (c, d))| {
                match (b.is_zero(), d.is_zero()) {
                    (true, true) => None,
                    (true, false) => Some([Rational::zero(), Rational::zero()]),
                    (false, true) => Some([Rational::one(), Rational::one()]),
                    (false, false) => Some([&a / (&a + d), &b / (&b + c)]),
                }
            });
        at_vertices.reduce(|[lower, upper], [low, high]| [lower.min(low), upper.max(high)])
    };
    question.queries.iter().map(bounds).collect()
}

/// The least and greatest mass of the total choices without a stable model, unless both are 0.
pub fn inconsistent_mass(program: &GroundProgram) -> Option<[Rational; 2]> {
    let (lower, upper) = Worlds::of(program).mass(<[_]>::is_empty).into_iter().minmax().into_option()?;
    (!upper.is_zero()).then_some([lower, upper])
}

/// Whether drawing just these alternatives is possible, and leaves no stable model.
pub fn is_witness(program: &GroundProgram, drawn: &[AtomId]) -> bool {
    total_choices(program).iter().any(|(possible, _)| atoms(possible) == atoms(drawn))
        && stable_models(program, drawn).is_empty()
}
