//! Size-change analysis (Lee, Jones and Ben-Amram, 2001): shows that some calls of a recursion lie on no ground cycle.
//!
//! It picks one argument of each clause, and one [`Measure`]. If no call makes that argument larger, then a call that
//! makes it smaller can never come back to where it started. The same goes with larger and smaller exchanged.
//! In `even(N) :- N > 0, M is N-1, \+ even(M).` the value of the argument falls, so the negation is on no cycle.
//!
//! All calls must use the same measure. `0` is a part of `0-5`, and `0-5` is less than `0`, so a cycle can go down
//! in size by one call and down in value by the next.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::base::term::{Number, TermId, Terms};
use crate::ground::prolog::clauses::database::{Database, HeadId, Scope};
use crate::ground::prolog::resolver::bindings::Bindings;

/// How many calls of one-clause predicates, such as `previous(T,S) :- S is T-1`, are looked through.
const UNFOLDINGS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    /// The value of an arithmetic expression.
    Value,
    /// The size of a term, which is larger than that of its parts.
    Size,
}

/// How one term compares to another, whenever some goal holds.
#[derive(Clone, Copy)]
struct Comparison {
    left: TermId,
    right: TermId,
    order: Ordering,
    /// Whether the two unify, and so are equal by every measure. Otherwise it is their values that compare.
    is_identity: bool,
}

impl Comparison {
    fn of_values(left: TermId, right: TermId, order: Ordering) -> Comparison {
        Comparison { left, right, order, is_identity: false }
    }

    fn reversed(self) -> Comparison {
        Comparison { left: self.right, right: self.left, order: self.order.reverse(), ..self }
    }
}

/// A measure, and the way in which an argument may move by it.
type Trend = (Measure, Ordering);

const TRENDS: [Trend; 4] =
    [(Measure::Value, Less), (Measure::Size, Less), (Measure::Value, Greater), (Measure::Size, Greater)];

/// A goal in the clause of `head`, which `callee` can answer.
pub struct ClauseCall {
    pub head: HeadId,
    pub goal: TermId,
    pub callee: HeadId,
}

pub struct SizeChange<'a> {
    terms: &'a Terms,
    database: &'a Database,
    links: &'a [ClauseCall],
    /// For each head, the comparisons that its body implies.
    known: FxHashMap<HeadId, Vec<Comparison>>,
    outgoing: FxHashMap<HeadId, Vec<&'a ClauseCall>>,
}

impl<'a> SizeChange<'a> {
    /// The links must be strongly connected.
    pub fn new(terms: &'a mut Terms, database: &'a Database, links: &'a [ClauseCall]) -> SizeChange<'a> {
        let (mut known, mut outgoing) = (FxHashMap::default(), FxHashMap::<_, Vec<&ClauseCall>>::default());
        links.iter().for_each(|link| outgoing.entry(link.head).or_default().push(link));
        for (&head, links) in &outgoing {
            let (clause, pairs) = (database.clause_of(head), known.entry(head).or_insert_with(Vec::new));
            // A call of a closure has variables beyond the clause's own.
            let variables = links.iter().map(|link| terms.variables(link.goal)).fold(clause.variables, u32::max);
            for goal in clause.body.map(|body| terms.operands(Terms::AND, body)).unwrap_or_default() {
                // `findall` and its kin do not wait, so what later goals say of their variables comes too late.
                if links.iter().any(|link| encloses(terms, goal, link.goal)) {
                    break;
                }
                ordered(terms, database, goal, variables, UNFOLDINGS, pairs);
            }
        }
        SizeChange { terms, database, links, known, outgoing }
    }

    /// For each link, whether it is on no ground cycle. Nothing, if that cannot be shown of any.
    pub fn strict_links(&self) -> Option<Vec<bool>> {
        let start = self.links[0].head;
        let mut attempts = (0..self.arguments(start).len()).flat_map(|position| TRENDS.map(|trend| (position, trend)));
        attempts.find_map(|(position, trend)| {
            let positions = self.positions(start, position, trend)?;
            let change = |link: &ClauseCall| self.change(link, positions[&link.head], positions[&link.callee], trend);
            let strict: Vec<bool> =
                self.links.iter().map(|link| Some(change(link)? != Equal)).collect::<Option<_>>()?;
            strict.contains(&true).then_some(strict)
        })
    }

    fn arguments(&self, head: HeadId) -> &[TermId] {
        self.terms.arguments(self.database.heads[head].atom)
    }

    /// Follows one argument of `start` through the calls.
    fn positions(&self, start: HeadId, position: usize, trend: Trend) -> Option<FxHashMap<HeadId, usize>> {
        let (mut positions, mut pending) = (FxHashMap::from_iter([(start, position)]), vec![start]);
        while let Some(head) = pending.pop() {
            let from = positions[&head];
            for link in &self.outgoing[&head] {
                if let Entry::Vacant(entry) = positions.entry(link.callee) {
                    let arity = self.arguments(link.callee).len();
                    let mut options = (from < arity).then_some(from).into_iter().chain((0..arity).rev());
                    entry.insert(options.find(|&to| self.change(link, from, to, trend).is_some())?);
                    pending.push(link.callee);
                }
            }
        }
        Some(positions)
    }

    /// How an argument of a call compares to one of its clause's head, if it is equal or follows the trend.
    fn change(&self, link: &ClauseCall, from: usize, to: usize, (measure, direction): Trend) -> Option<Ordering> {
        let (before, after) = (self.arguments(link.head)[from], self.terms.arguments(link.goal)[to]);
        let known = self.known[&link.head].iter().filter(|known| known.is_identity || measure == Measure::Value);
        let mut through_body =
            known.flat_map(|&known| [known, known.reversed()]).filter_map(|known| match known.order {
                _ if known.right != before => None,
                order if known.left == after => Some(order),
                Equal => compare(self.terms, measure, after, known.left),
                _ => None,
            });
        let fits = |order: &Ordering| [Equal, direction].contains(order);
        compare(self.terms, measure, after, before).filter(fits).or_else(|| through_body.find(fits))
    }
}

/// How two terms compare, whatever their variables stand for.
fn compare(terms: &Terms, measure: Measure, a: TermId, b: TermId) -> Option<Ordering> {
    match measure {
        _ if a == b => Some(Equal),
        Measure::Value => terms.value(a)?.compare(&terms.value(b)?),
        Measure::Size if contains(terms, b, a) => Some(Less),
        Measure::Size => contains(terms, a, b).then_some(Greater),
    }
}

/// Whether a goal has the name of a call inside the arguments of something other than a connective.
fn encloses(terms: &Terms, goal: TermId, call: TermId) -> bool {
    let name = |term| terms.functor(term).map(|(functor, _)| functor);
    let (mut pending, mut found) = (vec![(goal, false)], false);
    while let Some((term, is_inside)) = pending.pop() {
        found |= is_inside && name(term) == name(call);
        let is_connective = matches!(terms.parts(term), Some(("\\+" | "not" | "," | ";", _)));
        pending.extend(terms.arguments(term).iter().map(|&inner| (inner, is_inside || !is_connective)));
    }
    found
}

fn contains(terms: &Terms, whole: TermId, part: TermId) -> bool {
    !terms.is_ground(whole) && terms.arguments(whole).iter().any(|&inner| inner == part || contains(terms, inner, part))
}

/// Adds the pairs of terms that a goal orders whenever it holds. Its clause has this many variables.
fn ordered(
    terms: &mut Terms,
    database: &Database,
    goal: TermId,
    variables: u32,
    unfoldings: usize,
    pairs: &mut Vec<Comparison>,
) {
    for goal in terms.operands(Terms::AND, goal) {
        let sign = |term| terms.value(term)?.compare(&Number::Integer(0));
        match (database.defined(terms, goal, Scope::User), terms.parts(goal)) {
            (Some(predicate), _) => {
                let [only] = database.predicates[predicate].heads[..] else { continue };
                let Some(body) = database.clause_of(only).body.filter(|_| unfoldings > 0) else { continue };
                if let Some(body) = unfolded(terms, goal, variables, database.heads[only].atom, body) {
                    ordered(terms, database, body, variables.max(terms.variables(body)), unfoldings - 1, pairs);
                }
            }
            (_, Some(("=", &[left, right]))) => pairs.push(Comparison { left, right, order: Equal, is_identity: true }),
            (_, Some(("<" | "succ", &[a, b]))) => pairs.push(Comparison::of_values(a, b, Less)),
            (_, Some((">", &[a, b]))) => pairs.push(Comparison::of_values(a, b, Greater)),
            (_, Some(("plus", &[a, b, sum]))) => {
                let from = |(x, step)| Some(Comparison::of_values(sum, x, sign(step)?));
                pairs.extend([(a, b), (b, a)].into_iter().filter_map(from))
            }
            (_, Some(("is", &[result, expression]))) => {
                let from = match terms.parts(expression) {
                    Some(("-", &[x, step])) => sign(step).map(|sign| (x, sign.reverse())),
                    Some(("+", &[x, y])) => sign(y).map(|sign| (x, sign)).or(sign(x).map(|sign| (y, sign))),
                    _ => terms.as_variable(expression).map(|_| (expression, Equal)),
                };
                pairs.extend(from.map(|(x, order)| Comparison::of_values(result, x, order)));
            }
            _ => {}
        }
    }
}

/// The body of the clause `head :- body` for a goal, in the variables of the goal's own clause.
fn unfolded(terms: &mut Terms, goal: TermId, variables: u32, head: TermId, body: TermId) -> Option<TermId> {
    let (clause, body_slot) = (terms.apply(Terms::AND, &[head, body]), terms.variable(variables));
    let (wanted, mut bindings) = (terms.apply(Terms::AND, &[goal, body_slot]), Bindings::new(variables + 1));
    bindings.matches(terms, wanted, clause).then(|| bindings.expand(terms, body_slot).ok())?
}
