//! The clauses that may lie on a cycle through an odd number of negations, which can remove stable models.
//!
//! Cycles are looked for between predicates, then between the clauses of a suspect component, and last without the
//! calls that make an argument smaller, since no ground cycle can have one of those.

use rustc_hash::FxHashMap;

use super::call_graph::{self, CallEdge, Sign};
use super::size_change::{ClauseCall, SizeChange};
use crate::base::error::Result;
use crate::base::graph::{Components, Csr};
use crate::base::odd_cycle::{SignedEdge, in_odd_component};
use crate::ground::prolog::clauses::database::{ClauseKind, HeadId, PredicateId};
use crate::ground::prolog::resolver::Resolver;
use crate::ground::prolog::resolver::bindings::Bindings;

impl Resolver<'_> {
    /// Whether the body of some clause calls a predicate.
    pub fn is_called(&mut self, predicate: PredicateId) -> bool {
        call_graph::edges(&mut self.program.terms, &self.database).iter().any(|edge| edge.to == predicate.0)
    }

    /// The same calls, each to the heads that it can unify with.
    fn head_edges(&mut self, edges: &[CallEdge]) -> Result<Vec<CallEdge>> {
        let (terms, mut found) = (&self.program.terms, Vec::new());
        for &edge in edges {
            self.budget.check()?;
            for head in self.database.candidates(terms, PredicateId(edge.to), edge.goal) {
                let (clause, atom) = (self.database.clause_of(head), self.database.heads[head].atom);
                let is_rule = clause.body.is_some() || clause.kind == ClauseKind::Disjunctive;
                if is_rule && Bindings::new(terms.variables(edge.goal)).matches(terms, edge.goal, atom) {
                    found.push(CallEdge { from: edge.head.0, to: head.0, ..edge });
                }
            }
        }
        Ok(found)
    }

    /// The heads of the clauses that have a negation on a cycle that may be odd.
    pub fn suspect_heads(&mut self) -> Result<Vec<HeadId>> {
        let suspects = odd_components(&call_graph::edges(&mut self.program.terms, &self.database)).concat();
        let (mut pending, mut heads) = (odd_components(&self.head_edges(&suspects)?), Vec::new());
        while let Some(edges) = pending.pop() {
            self.budget.check()?;
            let links: Vec<ClauseCall> = edges
                .iter()
                .map(|edge| ClauseCall { head: edge.head, goal: edge.goal, callee: HeadId(edge.to) })
                .collect();
            match SizeChange::new(&mut self.program.terms, &self.database, &links).strict_links() {
                Some(strict) => {
                    let level: Vec<CallEdge> =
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
fn odd_components(edges: &[CallEdge]) -> Vec<Vec<CallEdge>> {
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
    let signed = inner().flat_map(|(edge, &(from, to))| {
        let signs: &[bool] = match edge.sign {
            Sign::Positive | Sign::Doubled => &[false],
            Sign::Negative => &[true],
            Sign::Shared => &[false, true],
        };
        signs.iter().map(move |&is_negative| SignedEdge { from, to, is_negative })
    });
    let is_odd = in_odd_component(nodes, signed);
    let odd = inner().filter(|(_, (from, _))| is_odd[*from as usize]);
    let groups = Csr::group(nodes, odd.map(|(&edge, &(from, _))| (component[from as usize], edge)));
    groups
        .iter()
        .filter(|edges| edges.iter().any(|edge| edge.sign == Sign::Negative))
        .map(<[CallEdge]>::to_vec)
        .collect()
}
