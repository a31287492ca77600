//! A program as a product of small factors over finite variables.
//!
//! For each total choice, a *column* has one value, which the factors check, so it is summed out.
//! A *guess* can differ between stable models, so it is quantified. A *primed* variable ranges over
//! the models of a positive loop's reduct.

mod chain;
pub mod encode;
mod links;

use std::sync::Arc;

use smallvec::SmallVec;

use super::arithmetic::Draw;
use super::digits::Digits;
use crate::base::diagram::{Bdd, BddManager};
use crate::base::graph::{Components, Csr};
use crate::base::id::{IdVec, id};
use crate::base::tuning::Tuning;

id!(pub Var);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Column { values: u32 },
    Guess { values: u32 },
    Primed,
}

impl Sort {
    pub fn new(values: u32, determined: bool) -> Sort {
        if determined { Sort::Column { values } } else { Sort::Guess { values } }
    }

    pub fn is_column(self) -> bool {
        matches!(self, Sort::Column { .. })
    }

    pub fn values(self) -> u32 {
        if let Sort::Column { values } | Sort::Guess { values } = self { values } else { 2 }
    }

    /// The bits of a key, or the levels of a diagram, that a variable takes.
    pub fn bits(self) -> u32 {
        self.values().next_power_of_two().trailing_zeros()
    }
}

/// Whether a variable's value is, or is not, in a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Test {
    pub var: Var,
    /// An index of [`Network::sets`]. It is 0 for every variable with two values.
    set: u32,
    pub positive: bool,
}

/// The column whose only value is 0. Tests on it are the constants.
const UNIT: Var = Var(0);
/// The guess that equals the query whose indicator is active.
pub const QUERY: Var = Var(1);
/// The guess that equals the evidence.
pub const EVIDENCE: Var = Var(2);

impl Test {
    /// That a Boolean variable is true.
    pub const fn of(var: Var) -> Test {
        Test { var, set: 0, positive: true }
    }

    pub const fn constant(value: bool) -> Test {
        Test { var: UNIT, set: 0, positive: !value }
    }

    pub fn as_constant(self) -> Option<bool> {
        (self.var == UNIT).then_some(!self.positive)
    }
}

impl std::ops::Not for Test {
    type Output = Test;

    fn not(self) -> Test {
        Test { positive: !self.positive, ..self }
    }
}

pub type Conjunction = SmallVec<[Test; 3]>;

/// A conditional distribution: each entry gives values to the columns, and weighs the product of its draws.
#[derive(Debug, Default)]
pub struct Table {
    /// The last one is the variable that the table defines.
    pub columns: Vec<Var>,
    /// The values of each entry in turn.
    pub values: Vec<u32>,
    pub draws: Csr<Draw>,
}

#[derive(Clone, Debug)]
pub enum Factor {
    Table(Arc<Table>),
    /// `output` holds exactly when one of the conjunctions does.
    Gate {
        output: Test,
        any: Vec<Conjunction>,
    },
    /// `output` holds exactly when the weights of the true tests, all on guesses, reach `bound`.
    /// In the graph that is ordered, it is a star around `hub`.
    WeightBody {
        output: Test,
        hub: Var,
        terms: Vec<(Test, i64)>,
        bound: i64,
    },
    /// `output` is the number of `bounds` that the weights of the true tests reach. Planning cuts it into links.
    Count {
        output: Var,
        terms: Vec<(Test, i64)>,
        bounds: Vec<i64>,
    },
    /// A gate that planning cuts into links, each of which reads one of its variables.
    Dense {
        output: Test,
        any: Vec<Conjunction>,
    },
    /// A link over guesses. `next` has the value of `after` for each value of `before` and of `input` in turn.
    Link {
        before: Var,
        input: Var,
        after: Var,
        next: Vec<u32>,
    },
    /// A rule of the positive loop `within`, which is in the reduct when `condition` holds.
    Clause {
        within: u32,
        condition: Conjunction,
        body: SmallVec<[Var; 2]>,
        head: SmallVec<[Var; 2]>,
    },
    /// `atom` holds exactly when `primed` does in every model of the reduct.
    Export {
        within: u32,
        atom: Test,
        primed: Var,
    },
    /// Makes [`QUERY`] equal one query, in the rows in which it is active. At most one is active in a row.
    QueryIndicator {
        query: u32,
        atom: Test,
    },
    /// Marks the values of a column under which a query holds. Unlike a query indicator, it adds no rows.
    Marginal {
        query: u32,
        atom: Test,
    },
}

impl Factor {
    /// Its variables, in ascending order.
    pub fn scope(&self) -> SmallVec<[Var; 6]> {
        let mut scope: SmallVec<[Var; 6]> = match self {
            Factor::Table(table) => table.columns[..].into(),
            Factor::Gate { output, any } | Factor::Dense { output, any } => {
                any.iter().flatten().chain([output]).map(|test| test.var).collect()
            }
            Factor::Link { before, input, after, .. } => [*before, *input, *after][..].into(),
            Factor::WeightBody { hub, terms, .. } | Factor::Count { output: hub, terms, .. } => {
                terms.iter().map(|(test, _)| test.var).chain([*hub]).collect()
            }
            Factor::Clause { condition, body, head, .. } => {
                condition.iter().map(|test| test.var).chain(body.iter().chain(head).copied()).collect()
            }
            Factor::Export { atom, primed, .. } => [atom.var, *primed][..].into(),
            Factor::QueryIndicator { atom, .. } | Factor::Marginal { atom, .. } => [atom.var][..].into(),
        };
        scope.retain(|var| *var > EVIDENCE);
        scope.sort_unstable();
        scope.dedup();
        scope
    }

    /// The variable that this factor defines, if there is one.
    pub fn defines(&self) -> Option<Var> {
        match self {
            Factor::Table(table) => table.columns.last().copied(),
            Factor::Gate { output: test, .. } | Factor::Export { atom: test, .. } => Some(test.var),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Network {
    pub sorts: IdVec<Var, Sort>,
    pub factors: Vec<Factor>,
    /// Sets of values, each in ascending order. The first is `{1}`.
    sets: Csr<u32>,
    /// The variables that are not eliminated, besides [`QUERY`] and [`EVIDENCE`].
    pub kept: Vec<Var>,
    /// The variables that are best eliminated last.
    pub pinned: Vec<Var>,
    pub queries: usize,
    pub tuning: &'static Tuning,
}

impl Network {
    fn new(tuning: &'static Tuning) -> Network {
        let sorts = vec![Sort::Column { values: 1 }, Sort::new(2, false), Sort::new(2, false)].into();
        let (factors, kept, pinned) = Default::default();
        Network { sorts, factors, sets: Csr::group(1, [(0, 1)]), kept, pinned, queries: 0, tuning }
    }

    pub fn passes(&self, test: Test, value: u32) -> bool {
        self.sets[test.set as usize].binary_search(&value).is_ok() == test.positive
    }

    /// Where a test passes, with its variable at these digits.
    pub fn diagram(&self, test: Test, digits: &Digits, diagrams: &mut BddManager) -> Bdd {
        let cases: SmallVec<[Bdd; 2]> =
            (0..digits.values).map(|value| Bdd::constant(self.passes(test, value))).collect();
        digits.select(diagrams, &cases)
    }

    /// A number for each factor, which is the same exactly for those in one connected component.
    pub fn parts(&self) -> Vec<u32> {
        let factors = self.factors.len() as u32;
        let links = self
            .factors
            .iter()
            .zip(0..)
            .flat_map(|(factor, id)| factor.scope().into_iter().map(move |var| (id, factors + var.0)));
        Components::connected(self.factors.len() + self.sorts.len(), links).of
    }

    fn test(&mut self, var: Var, values: &[u32]) -> Test {
        if values.is_empty() || values.len() == self.sorts[var].values() as usize {
            return Test::constant(!values.is_empty());
        }
        if self.sorts[var].values() == 2 {
            return Test { positive: values == [1], ..Test::of(var) };
        }
        self.sets.push(values.iter().copied());
        Test { var, set: self.sets.len() as u32 - 1, positive: true }
    }

    /// A new variable that holds when one of the conjunctions does.
    fn gate(&mut self, any: Vec<Conjunction>) -> Test {
        let determined = any.iter().flatten().all(|test| self.sorts[test.var].is_column());
        let output = Test::of(self.sorts.push(Sort::new(2, determined)));
        self.factors.push(Factor::Gate { output, any });
        output
    }
}
