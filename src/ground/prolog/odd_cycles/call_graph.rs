//! Which predicates a clause calls, and under how many negations, as far as its text shows.
//! A goal that is built at run time may call any predicate whose name the program uses as data, or can spell.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::term::{TermId, Terms};
use crate::ground::prolog::clauses::control::Control;
use crate::ground::prolog::clauses::database::{
    Clause, ClauseKind, Database, Head, HeadId, PredicateId, Scope, extended,
};
use crate::syntax::prolog::AGGREGATE;

/// The predicates that make a name which the text does not show as data.
const SPELLING: [&str; 11] = [
    "atom_concat",
    "atom_chars",
    "atom_number",
    "atomic_list_concat",
    "concat",
    "join",
    "lst2str",
    "str2int",
    "str2lst",
    "sub_string",
    "clause",
];

/// The built-in names under which a goal can be negated.
const NEGATING: [&str; 17] = [
    "\\+",
    "not",
    "->",
    "once",
    "ignore",
    "forall",
    "findall",
    "all",
    "all_or_none",
    "include",
    "exclude",
    "partition",
    "convlist",
    "aggregate",
    "cut",
    "clause",
    AGGREGATE,
];

const EITHER: &[Sign] = &[Sign::Positive, Sign::Negative];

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
pub struct CallEdge {
    pub from: u32,
    pub to: u32,
    pub sign: Sign,
    pub head: HeadId,
    pub goal: TermId,
}

/// A meta-argument: one that a predicate calls with some more arguments, as `maplist/3` calls its first with two.
#[derive(Clone, Copy, PartialEq)]
struct MetaArgument {
    position: usize,
    more: usize,
    sign: Sign,
}

struct CallGraphBuilder<'a> {
    terms: &'a mut Terms,
    database: &'a Database,
    closures: FxHashMap<PredicateId, Vec<MetaArgument>>,
    /// Whose names the clause in hand uses.
    scope: Scope,
    /// The first variable that it does not use.
    fresh: u32,
    /// Its goals. One that is a variable has the number of arguments that it is given.
    goals: Vec<(TermId, usize, Sign)>,
    /// The goals of every clause so far. Their arguments are data.
    called: Vec<TermId>,
    /// The heads of the clauses with a goal that the text does not show.
    unknown: Vec<(HeadId, Sign)>,
}

/// The calls between the user's predicates.
pub fn edges(terms: &mut Terms, database: &Database) -> Vec<CallEdge> {
    let (mut builder, mut edges) = CallGraphBuilder::new(terms, database);
    edges.extend(builder.unknown_calls());
    edges
}

/// The user's predicates that a body calls, or whose names stand in some argument, as in `query(p(_))`.
pub fn used(terms: &mut Terms, database: &Database) -> FxHashSet<PredicateId> {
    let (builder, edges) = CallGraphBuilder::new(terms, database);
    let named = builder.names_in(database.heads.iter().map(|head| head.atom));
    let is_named =
        |&id: &PredicateId| database.predicates[id].name.is_some_and(|(functor, _)| named.contains(&functor));
    database.predicates.ids().filter(is_named).chain(edges.iter().map(|edge| PredicateId(edge.to))).collect()
}

/// The constants in these terms, and the names of their compound parts.
fn functors(terms: &Terms, mut pending: Vec<TermId>) -> FxHashSet<TermId> {
    let (mut seen, mut names) = (FxHashSet::default(), FxHashSet::default());
    while let Some(term) = pending.pop() {
        if let Some((functor, arguments)) = terms.functor(term).filter(|_| seen.insert(term)) {
            names.insert(functor);
            pending.extend(arguments);
        }
    }
    names
}

impl<'a> CallGraphBuilder<'a> {
    /// Also gives the calls that the text shows.
    fn new(terms: &'a mut Terms, database: &'a Database) -> (CallGraphBuilder<'a>, Vec<CallEdge>) {
        let (closures, goals, called, unknown) = Default::default();
        let mut builder =
            CallGraphBuilder { terms, database, closures, scope: Scope::User, fresh: 0, goals, called, unknown };
        let learnt = |builder: &CallGraphBuilder| builder.closures.values().map(Vec::len).sum::<usize>();
        loop {
            let (before, edges) = (learnt(&builder), builder.pass());
            if learnt(&builder) == before {
                return (builder, edges);
            }
        }
    }

    /// Lists the calls, and learns which arguments are called.
    fn pass(&mut self) -> Vec<CallEdge> {
        let (database, mut edges) = (self.database, Vec::new());
        self.called.clear();
        self.unknown.clear();
        // An alias from an import list is the user's predicate, and its clause calls the library.
        let is_named = |head| database.predicates[database.heads[head].predicate].name.is_some();
        for clause in
            database.clauses.iter().filter(|clause| clause.scope == Scope::User || clause.heads().any(is_named))
        {
            (self.scope, self.fresh) = (clause.scope, clause.variables);
            clause.body.into_iter().for_each(|body| self.goal(body, Sign::Positive));
            if clause.kind == ClauseKind::Disjunctive {
                // A ring through the heads has the same cycles as an edge between every two.
                edges.extend(clause.heads().zip(clause.heads().cycle().skip(1)).map(|(head, next)| {
                    let (from, Head { predicate, atom, .. }) = (database.heads[head].predicate.0, database.heads[next]);
                    CallEdge { from, to: predicate.0, sign: Sign::Shared, head, goal: atom }
                }));
            }
            for (goal, more, sign) in std::mem::take(&mut self.goals) {
                self.called.push(goal);
                match self.callee(goal) {
                    Some(callee) => edges.extend(clause.heads().map(|head| CallEdge {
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
                    (self.closures.entry(head.predicate).or_default(), MetaArgument { position, more, sign });
                known.extend((!known.contains(&closure)).then_some(closure));
            } else {
                self.unknown.push((id, sign));
            }
        }
    }

    fn unknown_calls(&mut self) -> Vec<CallEdge> {
        if self.unknown.is_empty() {
            return Vec::new();
        }
        let (database, data) = (self.database, self.names_as_data());
        let called = self.called.iter().filter_map(|&goal| self.terms.functor(goal)).map(|(functor, _)| functor);
        let called: FxHashSet<TermId> = called.collect();
        let is_used = |name| data.contains(&self.terms.constant(name)) || called.contains(&self.terms.constant(name));
        let spells = SPELLING.into_iter().any(is_used);
        let callees = database.predicates.entries().filter_map(|(id, predicate)| Some((id, predicate.name?)));
        let callees: Vec<_> = callees.filter(|(_, (functor, _))| spells || data.contains(functor)).collect();

        // A built goal can hold a negation of its own, as `G = (\+ a)` and `G = no(a)` do, or spell one.
        let mut closures = callees.iter().filter_map(|(id, _)| self.closures.get(id)).flatten();
        let negates = spells
            || closures.any(|closure| closure.sign == Sign::Negative)
            || NEGATING.iter().any(|name| data.contains(&self.terms.constant(name)));
        let mut edges = Vec::new();
        for (callee, (functor, arity)) in callees {
            for (head, sign) in self.unknown.clone() {
                self.fresh = database.clause_of(head).variables;
                let arguments = self.fresh_variables(arity);
                let goal = self.terms.apply(functor, &arguments);
                let from = database.heads[head].predicate.0;
                let signs = if negates { EITHER } else { &[sign] };
                edges.extend(signs.iter().map(|&sign| CallEdge { from, to: callee.0, sign, head, goal }));
            }
        }
        edges
    }

    /// The names that a goal could be built from. The outermost name of a query or of evidence is not among them.
    fn names_as_data(&self) -> FxHashSet<TermId> {
        let terms = &*self.terms;
        let asked = |atom| match terms.parts(atom) {
            Some(("query" | "evidence", &[inner, ..])) => match terms.parts(inner) {
                Some(("\\+" | "not", &[negated])) => negated,
                _ => inner,
            },
            _ => atom,
        };
        self.names_in(self.database.heads.iter().map(|head| asked(head.atom)))
    }

    /// The functors inside the arguments of these atoms, and of the goals.
    fn names_in(&self, atoms: impl Iterator<Item = TermId>) -> FxHashSet<TermId> {
        let (terms, atoms) = (&*self.terms, atoms.chain(self.called.iter().copied()));
        functors(terms, atoms.flat_map(|atom| terms.arguments(atom)).copied().collect())
    }

    fn goal(&mut self, goal: TermId, sign: Sign) {
        match Control::of(self.terms, self.database, self.scope, goal) {
            Control::And(goals) | Control::Or(goals) => goals.into_iter().for_each(|goal| self.goal(goal, sign)),
            Control::Not(inner, _) => self.goal(inner, sign.then(Sign::Negative)),
            // An answer is the first on condition that no earlier one holds.
            Control::First(inner) if !self.terms.is_ground(inner) => self.either_way(inner, sign),
            Control::First(inner) | Control::Possible(inner) => self.goal(inner, sign),
            Control::Collect { template, goal, list, .. } => {
                self.called.push(self.terms.compound("", &[template, list]));
                self.either_way(goal, sign);
            }
            Control::Call(closure) => {
                let more = self.terms.arguments(goal).get(1..).unwrap_or_default().to_vec();
                self.call(closure, &more, sign);
            }
            Control::Atom => {
                self.goals.push((goal, 0, sign));
                for closure in self.closures_of(goal) {
                    let more = self.fresh_variables(closure.more);
                    self.call(self.terms.arguments(goal)[closure.position], &more, sign.then(closure.sign));
                }
                if let Some(rule) = self.cut_rule(goal) {
                    self.either_way(rule, sign);
                }
            }
        }
    }

    /// The user's predicate that a goal of the clause in hand calls.
    fn callee(&self, goal: TermId) -> Option<PredicateId> {
        self.database.defined(self.terms, goal, Scope::User).filter(|_| self.scope == Scope::User)
    }

    fn either_way(&mut self, goal: TermId, sign: Sign) {
        EITHER.iter().for_each(|&inner| self.goal(goal, sign.then(inner)));
    }

    fn fresh_variables(&mut self, count: usize) -> Vec<TermId> {
        self.fresh += count as u32;
        (self.fresh - count as u32..self.fresh).map(|index| self.terms.variable(index)).collect()
    }

    /// `cut(r(X))` calls `r(ClauseIndex, X)`.
    fn cut_rule(&mut self, goal: TermId) -> Option<TermId> {
        let Some(("cut", &[call] | &[call, _])) = self.terms.parts(goal) else { return None };
        self.callee(goal).is_none().then_some(())?;
        let mut arguments = self.fresh_variables(1);
        let Some((functor, rest)) = self.terms.functor(call) else { return arguments.pop() };
        arguments.extend(rest);
        Some(self.terms.apply(functor, &arguments))
    }

    fn call(&mut self, closure: TermId, more: &[TermId], sign: Sign) {
        match extended(self.terms, closure, more) {
            Some(goal) => self.goal(goal, sign),
            None => {
                self.called.push(self.terms.compound("", more));
                self.goals.push((closure, more.len(), sign));
            }
        }
    }

    fn closures_of(&self, goal: TermId) -> Vec<MetaArgument> {
        if let Some(predicate) = self.callee(goal) {
            return self.closures.get(&predicate).cloned().unwrap_or_default();
        }
        // Those of `library.pl`, each as a position, a number of arguments, and signs.
        let closures: &[(usize, usize, &'static [Sign])] = match self.terms.parts(goal) {
            Some(("maplist" | "foldl" | "scanl", [_, rest @ ..])) => &[(0, rest.len(), &[Sign::Positive])],
            Some(("foldl_noinit", [_, _, _])) => &[(0, 3, &[Sign::Positive])],
            Some(("partition", [_, _, _, _, _])) => &[(0, 2, &[Sign::Positive])],
            Some(("include" | "exclude", [_, _, _]) | ("partition", [_, _, _, _])) => &[(0, 1, EITHER)],
            Some(("convlist", [_, _, _])) => &[(0, 2, EITHER)],
            Some(("aggregate" | AGGREGATE, [_, _, _, _, _])) => &[(0, 2, &[Sign::Positive]), (3, 0, EITHER)],
            _ => &[],
        };
        let signed = |&(position, more, signs): &(_, _, &'static [Sign])| {
            signs.iter().map(move |&sign| MetaArgument { position, more, sign })
        };
        closures.iter().flat_map(signed).collect()
    }
}
