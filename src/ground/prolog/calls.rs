//! Which predicates a clause calls, and under how many negations, as far as its text shows.
//! A goal that is built at run time may call any predicate whose name the program uses as data.

use rustc_hash::{FxHashMap, FxHashSet};

use super::control::Control;
use super::database::{Clause, Database, HeadId, Kind, PredicateId, Scope, extended, pattern};
use crate::base::term::{TermId, Terms};

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Positive,
    Negative,
    /// Under two negations, which does not change the parity.
    Doubled,
    /// Between the heads of a disjunction, which behave as if each negated the others.
    Shared,
}

impl Sign {
    /// The sign of a goal that has the sign `inner` inside a goal with this one.
    fn then(self, inner: Sign) -> Sign {
        match (self, inner) {
            (Sign::Positive, sign) | (sign, Sign::Positive) => sign,
            _ if self == inner => Sign::Doubled,
            _ => Sign::Negative,
        }
    }
}

/// A goal of the clause of `head`. Its ends are predicates, or in a finer graph heads.
#[derive(Clone, Copy)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub sign: Sign,
    pub head: HeadId,
    pub goal: TermId,
}

/// An argument that a predicate calls with some more arguments, as `maplist/3` calls its first with two.
#[derive(Clone, Copy, PartialEq)]
struct Closure {
    position: usize,
    more: usize,
    sign: Sign,
}

struct Survey<'a> {
    terms: &'a mut Terms,
    database: &'a Database,
    closures: FxHashMap<PredicateId, Vec<Closure>>,
    /// The first variable that the clause in hand does not use.
    fresh: u32,
    /// Its goals. One that is a variable has the number of arguments that it is given.
    goals: Vec<(TermId, usize, Sign)>,
    /// The goals of every clause so far.
    called: Vec<TermId>,
    /// The heads of the clauses with a goal that the text does not show.
    unknown: Vec<(HeadId, Sign)>,
}

/// The calls between the user's predicates.
pub fn edges(terms: &mut Terms, database: &Database) -> Vec<Edge> {
    let (closures, goals, called, unknown) = Default::default();
    let mut survey = Survey { terms, database, closures, fresh: 0, goals, called, unknown };
    let learnt = |survey: &Survey| survey.closures.values().map(Vec::len).sum::<usize>();
    loop {
        let (before, mut edges) = (learnt(&survey), survey.pass());
        if learnt(&survey) == before {
            edges.extend(survey.unknown_calls());
            return edges;
        }
    }
}

impl Survey<'_> {
    /// Lists the calls, and learns which arguments are called.
    fn pass(&mut self) -> Vec<Edge> {
        let (database, mut edges) = (self.database, Vec::new());
        self.called.clear();
        self.unknown.clear();
        for clause in database.clauses.iter().filter(|clause| clause.scope == Scope::User) {
            self.fresh = clause.variables;
            clause.body.into_iter().for_each(|body| self.goal(body, Sign::Positive));
            if clause.kind == Kind::Disjunctive {
                self.goals.extend(clause.heads().map(|head| (database.heads[head].atom, 0, Sign::Shared)));
            }
            for (goal, more, sign) in std::mem::take(&mut self.goals) {
                self.called.push(goal);
                match database.defined(self.terms, goal, Scope::User) {
                    Some(callee) => edges.extend(clause.heads().map(|head| Edge {
                        from: database.heads[head].predicate.0,
                        to: callee.0,
                        sign,
                        head,
                        goal,
                    })),
                    None if self.terms.as_variable(goal).is_some() => self.learn(clause, goal, more, sign),
                    None => {}
                }
            }
        }
        edges
    }

    fn learn(&mut self, clause: &Clause, variable: TermId, more: usize, sign: Sign) {
        for (id, head) in clause.heads().map(|id| (id, self.database.heads[id])) {
            if let Some(position) = self.terms.arguments(head.atom).iter().position(|&argument| argument == variable) {
                let (known, closure) =
                    (self.closures.entry(head.predicate).or_default(), Closure { position, more, sign });
                known.extend((!known.contains(&closure)).then_some(closure));
            } else {
                self.unknown.push((id, sign));
            }
        }
    }

    fn unknown_calls(&mut self) -> Vec<Edge> {
        if self.unknown.is_empty() {
            return Vec::new();
        }
        let (database, names, mut edges) = (self.database, self.names_as_data(), Vec::new());
        for (functor, arity) in database.names().filter(|(functor, _)| names.contains(functor)) {
            let Some(callee) = database.find(functor, arity, Scope::User) else { continue };
            let goal = pattern(self.terms, functor, arity, None);
            let edge = |&(head, sign): &(HeadId, Sign)| Edge {
                from: database.heads[head].predicate.0,
                to: callee.0,
                sign,
                head,
                goal,
            };
            edges.extend(self.unknown.iter().map(edge));
        }
        edges
    }

    /// The functors inside the arguments of heads and goals. What a query or evidence asks for is no data.
    fn names_as_data(&self) -> FxHashSet<TermId> {
        let terms = &*self.terms;
        let asked = |atom| match terms.parts(atom) {
            Some(("query" | "evidence", &[inner, ..])) => inner,
            _ => atom,
        };
        let atoms = self.database.heads.iter().map(|head| asked(head.atom)).chain(self.called.iter().copied());
        let mut pending: Vec<TermId> = atoms.flat_map(|atom| terms.arguments(atom)).copied().collect();
        let (mut seen, mut names) = (FxHashSet::default(), FxHashSet::default());
        while let Some(term) = pending.pop() {
            if let Some((functor, arguments)) = terms.functor(term).filter(|_| seen.insert(term)) {
                names.insert(functor);
                pending.extend(arguments);
            }
        }
        names
    }

    fn goal(&mut self, goal: TermId, sign: Sign) {
        let flipped = sign.then(Sign::Negative);
        match Control::of(self.terms, self.database, Scope::User, goal) {
            Control::And(goals) | Control::Or(goals) => goals.into_iter().for_each(|goal| self.goal(goal, sign)),
            Control::Not(inner, _) => self.goal(inner, flipped),
            Control::First(inner) | Control::Possible(inner) => self.goal(inner, sign),
            Control::Collect { goal, .. } => [sign, flipped].into_iter().for_each(|sign| self.goal(goal, sign)),
            Control::Call(closure) => {
                let more = self.terms.arguments(goal).get(1..).unwrap_or_default().to_vec();
                self.call(closure, &more, sign);
            }
            Control::Atom => {
                self.goals.push((goal, 0, sign));
                for closure in self.closures_of(goal) {
                    let more: Vec<_> =
                        (self.fresh..).take(closure.more).map(|index| self.terms.variable(index)).collect();
                    self.fresh += more.len() as u32;
                    self.call(self.terms.arguments(goal)[closure.position], &more, sign.then(closure.sign));
                }
            }
        }
    }

    fn call(&mut self, closure: TermId, more: &[TermId], sign: Sign) {
        match extended(self.terms, closure, more) {
            Some(goal) => self.goal(goal, sign),
            None => self.goals.push((closure, more.len(), sign)),
        }
    }

    fn closures_of(&self, goal: TermId) -> Vec<Closure> {
        if let Some(predicate) = self.database.defined(self.terms, goal, Scope::User) {
            return self.closures.get(&predicate).cloned().unwrap_or_default();
        }
        let (more, signs): (_, &[_]) = match self.terms.parts(goal) {
            Some(("maplist" | "foldl" | "scanl", [_, rest @ ..])) => (rest.len(), &[Sign::Positive]),
            Some(("include" | "exclude", [_, _, _]) | ("partition", [_, _, _, _])) => {
                (1, &[Sign::Positive, Sign::Negative])
            }
            Some(("convlist", [_, _, _])) => (2, &[Sign::Positive, Sign::Negative]),
            _ => (0, &[]),
        };
        signs.iter().map(|&sign| Closure { position: 0, more, sign }).collect()
    }
}
