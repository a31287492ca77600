//! The stable models of ground rules, from clingo.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::clingo::{self, Backend, Next, Solver};
use crate::ground::program::{AtomId, Literal, Rule};

/// Rules that are loaded once, and solved for many values of their open atoms.
pub struct StableModels<'a> {
    solver: Solver<'a>,
    numbers: Numbers,
}

impl<'a> StableModels<'a> {
    pub fn new<'r>(
        rules: impl IntoIterator<Item = &'r Rule>,
        open: impl IntoIterator<Item = AtomId>,
        budget: &'a Budget,
    ) -> Result<StableModels<'a>> {
        let mut numbers = Numbers::default();
        let solver = Solver::new(budget, |backend| {
            numbers.never = backend.atom()?;
            for atom in open {
                let atom = numbers.declare(atom, backend)?;
                backend.open(atom)?;
            }
            rules.into_iter().try_for_each(|rule| budget.check().and_then(|()| numbers.load(rule, backend)))
        })?;
        Ok(StableModels { solver, numbers })
    }

    pub fn exist(&mut self, assumed: &[Literal]) -> Result<bool> {
        let mut found = false;
        self.solver.solve(&self.numbers.literals(assumed), |_| {
            found = true;
            Next::Stop
        })?;
        Ok(found)
    }

    /// Whether each of these atoms holds in some stable model.
    pub fn brave(&mut self, assumed: &[Literal], atoms: &[AtomId]) -> Result<Vec<bool>> {
        let (atoms, mut seen) = (self.numbers.literals(atoms), vec![false; atoms.len()]);
        self.solver.solve(&self.numbers.literals(assumed), |holds| {
            seen.iter_mut().zip(&atoms).for_each(|(seen, &atom)| *seen |= holds(atom));
            Next::Demand(atoms.iter().zip(&seen).filter(|&(_, &seen)| !seen).map(|(&atom, _)| atom).collect())
        })?;
        Ok(seen)
    }

    /// The distinct subsets of these atoms that stable models hold. They and their atoms are in ascending order.
    pub fn valuations(&mut self, assumed: &[Literal], atoms: &[AtomId]) -> Result<Vec<Vec<AtomId>>> {
        let (numbers, mut found) = (self.numbers.literals(atoms), Vec::new());
        self.solver.solve(&self.numbers.literals(assumed), |holds| {
            let holding = atoms.iter().zip(&numbers).filter(|&(_, &number)| holds(number));
            found.push(holding.map(|(&atom, _)| atom).sorted().dedup().collect());
            Next::Demand(numbers.iter().map(|&atom| if holds(atom) { -atom } else { atom }).collect())
        })?;
        found.sort();
        Ok(found)
    }

    /// Some of the assumptions that no stable model holds together, or nothing if one holds them all.
    pub fn core(&mut self, assumed: &[Literal]) -> Result<Option<Vec<Literal>>> {
        let Some(mut core) = self.solver.core(&self.numbers.literals(assumed))? else { return Ok(None) };
        core.sort_unstable();
        let in_core = |&literal: &Literal| core.binary_search(&self.numbers.literal(literal)).is_ok();
        Ok(Some(assumed.iter().copied().filter(in_core).collect()))
    }
}

/// clingo's numbers for the atoms that the rules mention.
#[derive(Default)]
struct Numbers {
    of: FxHashMap<AtomId, clingo::Atom>,
    /// An atom without rules, which stands for all the others.
    never: clingo::Atom,
}

impl Numbers {
    fn declare(&mut self, atom: AtomId, backend: &mut Backend) -> Result<clingo::Atom> {
        if let Some(&number) = self.of.get(&atom) {
            return Ok(number);
        }
        Ok(*self.of.entry(atom).or_insert(backend.atom()?))
    }

    fn literal(&self, literal: Literal) -> clingo::Literal {
        let number = *self.of.get(&literal.atom()).unwrap_or(&self.never) as clingo::Literal;
        if literal.is_positive() { number } else { -number }
    }

    fn literals(&self, literals: &[impl Copy + Into<Literal>]) -> Vec<clingo::Literal> {
        literals.iter().map(|&literal| self.literal(literal.into())).collect()
    }

    fn load(&mut self, rule: &Rule, backend: &mut Backend) -> Result<()> {
        let head: Vec<_> = rule.head.iter().map(|&atom| self.declare(atom, backend)).collect::<Result<_>>()?;
        rule.body.iter().try_for_each(|literal| self.declare(literal.atom(), backend).map(drop))?;
        let body = self.literals(&rule.body);
        let Some(weight_body) = &rule.weight_body else { return backend.rule(rule.is_choice, &head, &body) };
        let total: i64 = weight_body.weights.iter().sum();
        if total >= i64::from(i32::MAX) {
            let error = Error::limit("the weights of this aggregate sum to more than clingo's limit of 32 bits");
            return Err(rule.origin.into_iter().fold(error, Error::at));
        }
        let (sum, bound) = (backend.atom()?, weight_body.bound.clamp(0, total + 1) as i32);
        backend.weight_rule(
            sum,
            bound,
            body.into_iter().zip(weight_body.weights.iter().map(|&weight| weight as i32)),
        )?;
        backend.rule(rule.is_choice, &head, &[sum as clingo::Literal])
    }
}
