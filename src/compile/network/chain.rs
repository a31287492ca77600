//! Cuts wide gates and clauses into chains of narrow ones, along an order of the variables.

use std::mem::take;

use smallvec::smallvec;

use super::{Conjunction, Factor, Network, Sort, Test, Var};
use crate::base::graph::Csr;
use crate::base::id::Id;

impl Network {
    /// Whether planning replaces a factor by a chain.
    pub(super) fn is_wide(&self, factor: &Factor) -> bool {
        match factor {
            Factor::Gate { .. } | Factor::Clause { .. } => factor.scope().len() > self.tuning.widest_gate,
            Factor::Count { .. } | Factor::Dense { .. } => true,
            _ => false,
        }
    }

    pub fn has_wide_factors(&self) -> bool {
        self.factors.iter().any(|factor| self.is_wide(factor))
    }

    /// The cliques of the graph to order, and its number of vertices. A wide factor is a star,
    /// whose hub may be a vertex that is no variable.
    pub fn cliques(&self) -> (Csr<u32>, usize) {
        let (mut cliques, mut vertices) = (Csr::default(), self.sorts.len() as u32);
        let mut hub = || {
            vertices += 1;
            vertices - 1
        };
        for factor in &self.factors {
            let scope = factor.scope();
            match factor {
                Factor::Gate { output, any } if self.is_wide(factor) => {
                    let centre = if scope.contains(&output.var) { output.var.0 } else { hub() };
                    for conjunction in any {
                        let vars = conjunction.iter().map(|test| test.var.0).filter(|&var| var != centre);
                        if conjunction.len() <= self.tuning.longest_conjunction {
                            cliques.push(vars.chain([centre]));
                        } else {
                            let inner = hub();
                            vars.chain([centre]).for_each(|var| cliques.push([inner, var]));
                        }
                    }
                }
                Factor::WeightBody { hub: centre, .. } | Factor::Count { output: centre, .. }
                    if scope.len() > self.tuning.widest_gate =>
                {
                    scope.iter().for_each(|var| cliques.push([centre.0, var.0]));
                }
                _ if self.is_wide(factor) => {
                    let centre = hub();
                    scope.iter().for_each(|var| cliques.push([centre, var.0]));
                }
                _ => cliques.push(scope.iter().map(|var| var.0)),
            }
        }
        (cliques, vertices as usize)
    }

    /// `position` gives each variable's place in the order.
    pub fn chain(&mut self, position: &[u32]) {
        let place = |var: Var| position.get(var.index()).copied().unwrap_or(u32::MAX);
        for factor in take(&mut self.factors) {
            let narrow = match factor {
                _ if !self.is_wide(&factor) => factor,
                Factor::Gate { output, any } => Factor::Gate { output, any: self.paired(any, place) },
                Factor::Dense { output, any } => Factor::Gate {
                    output,
                    any: self.as_automaton(&any, place).unwrap_or_else(|| self.paired(any, place)),
                },
                Factor::Clause { within, condition, mut body, head } => {
                    body.sort_by_key(|&var| std::cmp::Reverse(place(var)));
                    while body.len() > 2 {
                        let (pair, both) = (body.drain(body.len() - 2..).collect(), self.sorts.push(Sort::Primed));
                        self.factors.push(Factor::Clause {
                            within,
                            condition: smallvec![],
                            body: pair,
                            head: smallvec![both],
                        });
                        body.push(both);
                    }
                    Factor::Clause { within, condition: self.shortened(condition, 1, place), body, head }
                }
                Factor::Count { output, mut terms, bounds } => {
                    terms.sort_by_key(|(test, _)| place(test.var));
                    self.count(output, terms, &bounds);
                    continue;
                }
                other => other,
            };
            self.factors.push(narrow);
        }
    }

    /// The same disjunction as the last of a chain of gates, each of which adds one conjunction.
    fn paired(&mut self, mut any: Vec<Conjunction>, place: impl Fn(Var) -> u32 + Copy) -> Vec<Conjunction> {
        any.sort_by_cached_key(|conjunction| conjunction.iter().map(|test| place(test.var)).min());
        let mut link: Vec<Conjunction> = Vec::new();
        for conjunction in any {
            if link.len() == 2 {
                link = vec![smallvec![self.gate(link)]];
            }
            link.push(self.shortened(conjunction, self.tuning.longest_conjunction, place));
        }
        link
    }

    fn shortened(&mut self, mut tests: Conjunction, most: usize, place: impl Fn(Var) -> u32) -> Conjunction {
        tests.sort_by_key(|test: &Test| std::cmp::Reverse(place(test.var)));
        while tests.len() > most {
            let first = tests.drain(tests.len() - 2..).collect();
            tests.push(self.gate(vec![first]));
        }
        tests
    }
}
