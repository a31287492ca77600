//! The rules that can remove a stable model although no query reaches them: those on a cycle through an odd
//! number of negations.
//!
//! Cycles are looked for between predicates, then between the clauses of a suspect component, and last without the
//! calls that make an argument smaller, since no ground cycle can have one of those. What is left is grounded.

use rustc_hash::FxHashMap;

use super::bindings::Bindings;
use super::control::Control;
use super::database::{HeadId, Kind, PredicateId, Scope, extended};
use super::descent::{Descent, Link};
use super::emit::Grounder;
use super::solver::Solver;
use crate::base::error::Result;
use crate::base::graph::{Components, Lists};
use crate::base::term::TermId;

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Positive,
    Negative,
    /// Under two negations, which does not change the parity.
    Doubled,
    /// Between the heads of a disjunction, which behave as if each negated the others.
    Shared,
}

/// A call from one head of a clause, or in the first pass from its predicate.
#[derive(Clone, Copy)]
struct Edge {
    from: u32,
    to: u32,
    sign: Sign,
    head: HeadId,
    goal: TermId,
}

impl Solver<'_> {
    /// The atoms that a goal calls, as far as its text shows.
    fn calls(&mut self, goal: TermId, sign: Sign, found: &mut Vec<(TermId, Sign)>) {
        let flipped = if sign == Sign::Negative { Sign::Doubled } else { Sign::Negative };
        let terms = &mut self.program.terms;
        match Control::of(terms, &self.database, Scope::User, goal) {
            Control::And(goals) | Control::Or(goals) => {
                goals.into_iter().for_each(|goal| self.calls(goal, sign, found))
            }
            Control::Not(inner, _) => self.calls(inner, flipped, found),
            Control::First(inner) | Control::Possible(inner) => self.calls(inner, sign, found),
            Control::Collect { goal, .. } => [sign, flipped].into_iter().for_each(|sign| self.calls(goal, sign, found)),
            Control::Call(closure) => {
                let more = terms.arguments(goal).get(1..).unwrap_or_default().to_vec();
                extended(terms, closure, &more).into_iter().for_each(|goal| self.calls(goal, sign, found));
            }
            Control::Atom => found.push((goal, sign)),
        }
    }

    /// The calls between the user's predicates.
    fn predicate_edges(&mut self) -> Vec<Edge> {
        let (mut edges, mut calls) = (Vec::new(), Vec::new());
        for id in self.database.clauses.ids() {
            let clause = self.database.clauses[id].clone();
            if let Some(body) = clause.body.filter(|_| clause.scope == Scope::User) {
                self.calls(body, Sign::Positive, &mut calls);
            }
            if clause.kind == Kind::Disjunctive {
                calls.extend(clause.heads().map(|head| (self.database.heads[head].atom, Sign::Shared)));
            }
            for (goal, sign) in calls.drain(..) {
                let Some(callee) = self.database.defined(&self.program.terms, goal, Scope::User) else { continue };
                let edge = |head| Edge { from: self.database.heads[head].predicate.0, to: callee.0, sign, head, goal };
                edges.extend(clause.heads().map(edge));
            }
        }
        edges
    }

    /// Whether the body of some clause calls a predicate.
    pub fn is_called(&mut self, predicate: PredicateId) -> bool {
        self.predicate_edges().iter().any(|edge| edge.to == predicate.0)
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
    fn dangerous_heads(&mut self) -> Result<Vec<HeadId>> {
        let suspects = odd_components(&self.predicate_edges()).concat();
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
    let component = Components::new(&Lists::group(nodes, ends.iter().copied())).of;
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
    let parity = Components::new(&Lists::group(2 * nodes, doubled)).of;
    let odd = inner().filter(|(_, (from, _))| parity[2 * *from as usize] == parity[2 * *from as usize + 1]);
    let groups = Lists::group(nodes, odd.map(|(&edge, &(from, _))| (component[from as usize], edge)));
    groups.iter().filter(|edges| edges.iter().any(|edge| edge.sign == Sign::Negative)).map(<[Edge]>::to_vec).collect()
}

impl Grounder<'_> {
    pub fn odd_loops(&mut self, heads: Vec<HeadId>) -> Result<()> {
        for head in heads {
            let answers = self.derived(head).map_err(|error| {
                error.note("this clause may lie on a cycle through an odd number of negations, which can remove stable models, so every instance of it is needed")
            })?;
            for (_, node) in answers {
                if !self.solver.tables.nodes[node].certain {
                    self.atom(node);
                }
            }
        }
        Ok(())
    }

    pub fn find_odd_loops(&mut self) -> Result<Vec<HeadId>> {
        self.solver.dangerous_heads()
    }
}
