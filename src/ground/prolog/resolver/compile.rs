//! Compiles a clause's body to linked instructions, when the clause is first used.
//!
//! A construct that needs a table of its own becomes a call of an auxiliary predicate:
//! `p(X) :- \+ (q(X,Y), r(Y))` runs as `p(X) :- \+ aux(X)` and `aux(X) :- q(X,Y), r(Y)`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Resolver;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec, id};
use crate::base::source::{Source, Span};
use crate::base::term::TermId;
use crate::ground::prolog::builtins::{self, Builtin};
use crate::ground::prolog::clauses::control::{Collection, Control, Negation};
use crate::ground::prolog::clauses::database::{Clause, ClauseId, ClauseKind, PredicateId, Scope};
use crate::ground::prolog::clauses::load::Loader;

id!(pub InstructionId);

#[derive(Clone)]
pub struct Instruction {
    pub operation: Operation,
    /// What is called.
    pub term: TermId,
    /// The goal as it was written, for messages.
    pub written: TermId,
    pub next: Option<InstructionId>,
}

/// `outer` is a tuple of the variables that a construct shares with the rest of its clause.
#[derive(Clone)]
pub enum Operation {
    Call(Callee),
    /// A call whose goal is known only when it runs.
    Dynamic,
    /// Each branch goes on to the instructions after the disjunction. `whole` is the disjunction as a predicate.
    Or {
        branches: Rc<[InstructionId]>,
        whole: Option<PredicateId>,
    },
    /// It waits until the variables in `needed` are ground.
    Not {
        callee: Callee,
        outer: TermId,
        needed: TermId,
    },
    First(Callee),
    Possible(Callee),
    Collect {
        callee: Callee,
        outer: TermId,
        template: TermId,
        list: TermId,
        how: Collection,
    },
}

#[derive(Clone, Copy)]
pub enum Callee {
    Predicate(PredicateId),
    Builtin(Builtin),
    Undefined,
}

#[derive(Clone, Copy)]
pub struct CompiledClause {
    pub first: Option<InstructionId>,
    /// A tuple of the variables that must be ground before a choice or a disjunction is made.
    pub required: TermId,
    /// A tuple of all variables, whose values tell the instances of a choice apart.
    pub instance: TermId,
}

#[derive(Default)]
pub struct CompiledClauses {
    pub instructions: IdVec<InstructionId, Instruction>,
    of_clauses: Vec<Option<CompiledClause>>,
    auxiliary: FxHashMap<(TermId, TermId, Scope), PredicateId>,
}

impl Resolver<'_> {
    /// Forgets what calls were linked to and what they answered, after predicates have gained clauses.
    pub fn forget(&mut self) {
        self.compiled.of_clauses.clear();
        self.tables.forget();
    }

    pub fn compile(&mut self, id: ClauseId) -> Result<CompiledClause> {
        if let Some(&Some(compiled)) = self.compiled.of_clauses.get(id.index()) {
            return Ok(compiled);
        }
        let clause = self.database.clauses[id].clone();
        let compiled = ClauseCompiler::new(self, clause.scope, clause.span, clause.variables).clause(&clause)?;
        self.compiled.of_clauses.resize(self.database.clauses.len(), None);
        self.compiled.of_clauses[id.index()] = Some(compiled);
        Ok(compiled)
    }

    /// What an atom calls. The user's definition comes first, and the library is read only if nothing else has one.
    pub fn callee(&mut self, atom: TermId, scope: Scope) -> Result<Callee> {
        let terms = &self.program.terms;
        let Some((name, arguments)) = terms.parts(atom) else { return Ok(Callee::Undefined) };
        let own = self.database.predicate(terms, atom, scope);
        self.database.predicates[own].read = true;
        if self.database.predicates[own].is_defined() {
            return Ok(Callee::Predicate(own));
        }
        if let Some(builtin) = Builtin::of(name, arguments.len()) {
            return Ok(Callee::Builtin(builtin));
        }
        if !std::mem::replace(&mut self.has_library, true) {
            let library = self.sources.push(Source::from_text("<library>", builtins::LIBRARY));
            Loader::new(self.sources, &mut self.program.terms, &mut self.database, self.budget, Scope::Library)
                .load(&[library])?;
        }
        Ok(self
            .database
            .defined(&self.program.terms, atom, Scope::Library)
            .map_or(Callee::Undefined, Callee::Predicate))
    }

    /// The predicate with the one clause `head :- body`.
    pub fn auxiliary(&mut self, head: TermId, body: TermId, scope: Scope, span: Span) -> PredicateId {
        *self.compiled.auxiliary.entry((head, body, scope)).or_insert_with(|| {
            let (predicate, mut clause) = (self.database.anonymous(), Clause::new(Some(body), span));
            clause.scope = scope;
            self.database.add(&self.program.terms, clause, &[(predicate, head, None)]);
            predicate
        })
    }

    /// What to call for a goal that `call/N` has built. Its predicates are looked up in the user's scope.
    pub fn link(&mut self, goal: TermId, span: Span) -> Result<(Callee, TermId)> {
        let variables = self.program.terms.variables(goal);
        ClauseCompiler::new(self, Scope::User, span, variables)
            .call(goal, |compiler| compiler.reached(goal, VariableSet::Bound))
    }
}

/// A subset of the variables of a goal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum VariableSet {
    /// All but those that it quantifies.
    Seen,
    /// Those that some branch binds.
    Bound,
    /// Those that it binds outside any branch.
    AlwaysBound,
    /// Those that stand for goals. A negation does not wait for the variables inside their values.
    Called,
}

type Occurrences = Rc<[(u32, i32)]>;

struct ClauseCompiler<'s, 'a> {
    resolver: &'s mut Resolver<'a>,
    scope: Scope,
    span: Span,
    /// How often each variable occurs in the part of the clause that the goal in hand can see.
    occurrences: Vec<i32>,
    tallies: FxHashMap<(TermId, VariableSet), Occurrences>,
}

impl<'s, 'a> ClauseCompiler<'s, 'a> {
    fn new(resolver: &'s mut Resolver<'a>, scope: Scope, span: Span, variables: u32) -> Self {
        ClauseCompiler {
            resolver,
            scope,
            span,
            occurrences: vec![0; variables as usize],
            tallies: FxHashMap::default(),
        }
    }

    fn clause(mut self, clause: &Clause) -> Result<CompiledClause> {
        let heads = clause.heads().map(|head| self.resolver.database.heads[head]);
        let heads: Vec<TermId> = heads.flat_map(|head| [Some(head.atom), head.label]).flatten().collect();
        let mut required = self.variables(&heads);
        required.iter().for_each(|&variable| self.occurrences[variable as usize] += 1);
        let mut first = None;
        if let Some(body) = clause.body {
            self.count(body, 1);
            first = Some(self.goal(body, None)?);
            if matches!(clause.kind, ClauseKind::Choice { .. }) {
                required.extend(self.reached(body, VariableSet::AlwaysBound));
            }
        }
        Ok(CompiledClause {
            first,
            required: self.tuple(required),
            instance: self.tuple((0..clause.variables).collect()),
        })
    }

    fn control(&mut self, goal: TermId) -> Control {
        Control::of(&mut self.resolver.program.terms, &self.resolver.database, self.scope, goal)
    }

    fn goal(&mut self, goal: TermId, next: Option<InstructionId>) -> Result<InstructionId> {
        self.resolver.budget.check()?;
        let mut written = goal;
        let (operation, term) = match self.control(goal) {
            Control::And(goals) => {
                let first = goals.into_iter().try_rfold(next, |next, goal| self.goal(goal, next).map(Some))?;
                return Ok(first.expect("a conjunction has goals"));
            }
            Control::Or(branches) => self.disjunction(goal, &branches, next)?,
            Control::Atom => (Operation::Call(self.resolver.callee(goal, self.scope)?), goal),
            Control::Call(_) => (Operation::Dynamic, goal),
            Control::Not(inner, negation) => {
                written = inner;
                let outer = self.outer(goal, inner);
                let (callee, term) = self.call(inner, |_| outer.clone())?;
                let waits = negation != Negation::Otherwise && !self.only_inspects(callee, term);
                let called = self.reached(inner, VariableSet::Called);
                let needed = outer.iter().copied().filter(|variable| waits && !called.contains(variable)).collect();
                let callee = self.tabled_unless_test(callee, term);
                (Operation::Not { callee, outer: self.tuple(outer), needed: self.tuple(needed) }, term)
            }
            Control::First(inner) => {
                written = inner;
                let (callee, term) = self.visible_call(goal, inner, None)?;
                match self.tabled_unless_test(callee, term) {
                    test @ Callee::Builtin(_) => (Operation::Call(test), term),
                    callee => (Operation::First(callee), term),
                }
            }
            Control::Possible(inner) => {
                let (callee, term) = self.visible_call(goal, inner, None)?;
                (Operation::Possible(self.tabled(callee, term)), term)
            }
            Control::Collect { template, goal: inner, list, how } => {
                let (callee, term) = self.visible_call(goal, inner, Some(template))?;
                let outer = self.outer(goal, inner);
                (
                    Operation::Collect {
                        callee: self.tabled(callee, term),
                        outer: self.tuple(outer),
                        template,
                        list,
                        how,
                    },
                    term,
                )
            }
        };
        Ok(self.resolver.compiled.instructions.push(Instruction { operation, term, written, next }))
    }

    fn disjunction(
        &mut self,
        goal: TermId,
        branches: &[TermId],
        next: Option<InstructionId>,
    ) -> Result<(Operation, TermId)> {
        // One branch does not see the variables of another.
        self.count(goal, -1);
        let branches = branches.iter().map(|&branch| {
            self.count(branch, 1);
            let first = self.goal(branch, next);
            self.count(branch, -1);
            first
        });
        let branches = branches.collect::<Result<_>>()?;
        self.count(goal, 1);
        let visible =
            next.map(|_| [self.outer(goal, goal), self.reached(goal, VariableSet::Bound)].concat()).unwrap_or_default();
        let head = self.tuple(visible);
        let whole = next.map(|_| self.resolver.auxiliary(head, goal, self.scope, self.span));
        Ok((Operation::Or { branches, whole }, head))
    }

    /// An atom is called as it is. Anything else gets a predicate, whose arguments are the given variables.
    fn call(&mut self, goal: TermId, arguments: impl FnOnce(&mut Self) -> Vec<u32>) -> Result<(Callee, TermId)> {
        if let Control::Atom = self.control(goal) {
            return Ok((self.resolver.callee(goal, self.scope)?, goal));
        }
        let arguments = arguments(self);
        let head = self.tuple(arguments);
        Ok((Callee::Predicate(self.resolver.auxiliary(head, goal, self.scope, self.span)), head))
    }

    /// A call of the goal inside a construct, which reports every variable that the goal can bind.
    fn visible_call(&mut self, construct: TermId, inner: TermId, template: Option<TermId>) -> Result<(Callee, TermId)> {
        self.call(inner, |compiler| {
            [
                compiler.outer(construct, inner),
                compiler.reached(inner, VariableSet::Bound),
                compiler.variables(template.as_slice()),
            ]
            .concat()
        })
    }

    /// Whether a goal only tests what is bound, as `ground(X)` does. Its negation is never delayed.
    fn only_inspects(&self, callee: Callee, goal: TermId) -> bool {
        let arity = self.resolver.program.terms.arguments(goal).len();
        matches!(callee, Callee::Builtin(Builtin::Relation { inspects, .. }) if inspects == arity)
    }

    fn tabled(&mut self, callee: Callee, goal: TermId) -> Callee {
        match callee {
            Callee::Builtin(_) => Callee::Predicate(self.resolver.auxiliary(goal, goal, self.scope, self.span)),
            _ => callee,
        }
    }

    fn tabled_unless_test(&mut self, callee: Callee, goal: TermId) -> Callee {
        if matches!(callee, Callee::Builtin(Builtin::Test(_))) { callee } else { self.tabled(callee, goal) }
    }

    /// Adds a goal's variables to the count.
    fn count(&mut self, goal: TermId, times: i32) {
        for &(variable, count) in self.tally(goal, VariableSet::Seen).iter() {
            self.occurrences[variable as usize] += times * count;
        }
    }

    /// The variables of a part of a construct that occur outside the construct too.
    fn outer(&mut self, construct: TermId, part: TermId) -> Vec<u32> {
        self.count(construct, -1);
        let mut variables = self.variables(&[part]);
        variables.retain(|&variable| self.occurrences[variable as usize] > 0);
        self.count(construct, 1);
        variables
    }

    fn reached(&mut self, goal: TermId, reach: VariableSet) -> Vec<u32> {
        self.tally(goal, reach).iter().map(|&(variable, _)| variable).collect()
    }

    /// Some of a goal's variables, each with how often it occurs.
    fn tally(&mut self, goal: TermId, reach: VariableSet) -> Occurrences {
        if self.resolver.program.terms.is_ground(goal) {
            return Occurrences::default();
        }
        if let Some(known) = self.tallies.get(&(goal, reach)) {
            return known.clone();
        }
        let (goals, term) = match (self.control(goal), reach) {
            (Control::Or(_), VariableSet::AlwaysBound)
            | (Control::Not(..), VariableSet::Bound | VariableSet::AlwaysBound)
            | (Control::Not(_, Negation::Quantified | Negation::Otherwise), VariableSet::Seen)
            | (Control::Atom, VariableSet::Called) => (Vec::new(), None),
            (Control::And(goals) | Control::Or(goals), _) => (goals, None),
            (Control::Not(inner, _) | Control::First(inner) | Control::Possible(inner), _)
            | (Control::Collect { goal: inner, .. }, VariableSet::Called) => (vec![inner], None),
            (Control::Collect { list, .. }, _) => (Vec::new(), Some(list)),
            (Control::Call(closure), VariableSet::Called) => {
                (Vec::new(), self.resolver.program.terms.as_variable(closure).map(|_| closure))
            }
            (Control::Call(_) | Control::Atom, _) => (Vec::new(), Some(goal)),
        };
        let mut counts: Vec<_> = self.variables(term.as_slice()).into_iter().map(|variable| (variable, 1)).collect();
        goals.into_iter().for_each(|goal| counts.extend(self.tally(goal, reach).iter()));
        counts.sort_unstable();
        let sum = |same: &[(u32, i32)]| (same[0].0, same.iter().map(|&(_, count)| count).sum());
        let tally: Occurrences = counts.chunk_by(|a, b| a.0 == b.0).map(sum).collect();
        self.tallies.insert((goal, reach), tally.clone());
        tally
    }

    fn variables(&self, terms: &[TermId]) -> Vec<u32> {
        let mut variables = Vec::new();
        terms.iter().for_each(|&term| self.resolver.program.terms.each_variable(term, &mut |one| variables.push(one)));
        variables
    }

    fn tuple(&mut self, mut variables: Vec<u32>) -> TermId {
        variables.sort_unstable();
        variables.dedup();
        let terms = &mut self.resolver.program.terms;
        let variables: Vec<TermId> = variables.into_iter().map(|variable| terms.variable(variable)).collect();
        terms.compound("", &variables)
    }
}
