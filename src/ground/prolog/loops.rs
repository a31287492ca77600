//! The rules that can remove a stable model although no query reaches them: those on a cycle through an odd
//! number of negations.
//!
//! Cycles are looked for between predicates, then between the clauses of a suspect component, and last without the
//! calls that make an argument smaller, since no ground cycle can have one of those. What is left is grounded.

use rustc_hash::FxHashMap;

use super::bindings::Bindings;
use super::calls::{self, Edge, Sign};
use super::database::{HeadId, Kind, PredicateId};
use super::descent::{Descent, Link};
use super::emit::Grounder;
use super::solver::Solver;
use crate::base::error::Result;
use crate::base::graph::{Components, Csr};

impl Solver<'_> {
    /// Whether the body of some clause calls a predicate.
    pub fn is_called(&mut self, predicate: PredicateId) -> bool {
        calls::edges(&mut self.program.terms, &self.database).iter().any(|edge| edge.to == predicate.0)
    }

    /// The same calls, each to the heads that it can unify with.
    fn head_edges(&mut self, edges: &[Edge]) -> Result<Vec<Edge>> {
        let (terms, mut found) = (&self.program.terms, Vec::new());
        for &edge in edges {
            self.budget.check()?;
            for head in self.database.candidates(terms, PredicateId(edge.to), edge.goal) {
                let (clause, atom) = (self.database.clause_of(head), self.database.heads[head].atom);
                let is_rule = clause.body.is_some() || clause.kind == Kind::Disjunctive;
                if is_rule && Bindings::new(terms.variables(edge.goal)).matches(terms, edge.goal, atom) {
                    found.push(Edge { from: edge.head.0, to: head.0, ..edge });
                }
            }
        }
        Ok(found)
    }

    /// The heads of the clauses that have a negation on a cycle that may be odd.
    pub fn dangerous_heads(&mut self) -> Result<Vec<HeadId>> {
        let suspects = odd_components(&calls::edges(&mut self.program.terms, &self.database)).concat();
        let (mut pending, mut heads) = (odd_components(&self.head_edges(&suspects)?), Vec::new());
        while let Some(edges) = pending.pop() {
            self.budget.check()?;
            let links: Vec<Link> =
                edges.iter().map(|edge| Link { head: edge.head, goal: edge.goal, callee: HeadId(edge.to) }).collect();
            match Descent::new(&mut self.program.terms, &self.database, &links).strict_links() {
                Some(strict) => {
                    let level: Vec<Edge> =
                        edges.iter().zip(strict).filter(|(_, strict)| !strict).map(|(&edge, _)| edge).collect();
                    pending.extend(odd_components(&level));
                }
                None => heads.extend(edges.iter().filter(|edge| edge.sign == Sign::Negative).map(|edge| edge.head)),
            }
        }
        heads.sort_unstable();
        heads.dedup();
        Ok(heads)
    }
}

/// The edges inside each strongly connected component that has a negation and an odd cycle.
fn odd_components(edges: &[Edge]) -> Vec<Vec<Edge>> {
    if edges.iter().all(|edge| edge.sign != Sign::Negative) {
        return Vec::new();
    }
    let mut numbers = FxHashMap::default();
    let mut number = |node: u32| {
        let next = numbers.len() as u32;
        *numbers.entry(node).or_insert(next)
    };
    let ends: Vec<(u32, u32)> = edges.iter().map(|edge| (number(edge.from), number(edge.to))).collect();
    let nodes = numbers.len();
    let component = Components::new(&Csr::group(nodes, ends.iter().copied())).of;
    let inner =
        || edges.iter().zip(&ends).filter(|(_, (from, to))| component[*from as usize] == component[*to as usize]);
    // Node 2n + 1 is node n after an odd number of negations. An odd cycle joins the two.
    let doubled = inner().flat_map(|(edge, &(from, to))| {
        let flips: &[u32] = match edge.sign {
            Sign::Positive | Sign::Doubled => &[0],
            Sign::Negative => &[1],
            Sign::Shared => &[0, 1],
        };
        flips.iter().flat_map(move |flip| [(2 * from, 2 * to + flip), (2 * from + 1, 2 * to + 1 - flip)])
    });
    let parity = Components::new(&Csr::group(2 * nodes, doubled)).of;
    let odd = inner().filter(|(_, (from, _))| parity[2 * *from as usize] == parity[2 * *from as usize + 1]);
    let groups = Csr::group(nodes, odd.map(|(&edge, &(from, _))| (component[from as usize], edge)));
    groups.iter().filter(|edges| edges.iter().any(|edge| edge.sign == Sign::Negative)).map(<[Edge]>::to_vec).collect()
}

impl Grounder<'_> {
    pub fn odd_loops(&mut self, heads: Vec<HeadId>) -> Result<()> {
        for head in heads {
            let answers = self.derived(head).map_err(|error| {
                error.note(
                    "every instance of this clause is needed: it may lie on a cycle through an odd number of \
                     negations, which can remove stable models",
                )
            })?;
            for (_, node) in answers {
                if !self.solver.tables.nodes[node].certain {
                    self.atom(node);
                }
            }
        }
        Ok(())
    }
}
