//! Grounds the clauses that may lie on an odd cycle, although no question reaches them.
//!
//! Such a clause need not be groundable by itself: `win(N) :- move(N,M), \+ win(M).` may need a value for `N`. So it
//! gets an allowance of work. If that fails, what matters is whether the clause could change a number.
//!
//! Fix a total choice, and call an atom a *guess* if the stable models of the grounded part can differ on it. A clause
//! that reads no guess removes all of those models or none, by the splitting theorem. The program is then
//! inconsistent, or its answers are those of the grounded part. So a number can change only if the clause reads a
//! guess, or reads an action and so makes it unavailable, or if answers are conditioned on there being a stable model.

pub mod call_graph;
mod size_change;
mod suspects;

use rustc_hash::FxHashSet;

use self::call_graph::CallEdge;
use super::attempt::Allowance;
use super::clauses::database::{HeadId, PredicateId, Scope};
use super::emit::Grounder;
use super::questions::TopGoal;
use super::resolver::Resolver;
use super::resolver::limits::MOST_STEPS;
use super::simplify;
use crate::base::error::{Error, Result};
use crate::base::graph::{Components, Csr, reachable};
use crate::base::id::Id;
use crate::base::source::Span;
use crate::base::term::Terms;
use crate::ground::program::Rule;
use crate::ground::request::{Purpose, Request};

/// The work that a clause may take beyond that of the questions, when answering them and under `check`.
const WORK_TO_ANSWER: usize = 100_000;
const WORK_TO_CHECK: usize = 5_000_000;
const WORK_FOR_EACH_CLAUSE: usize = 20;
const LEAST_WORK: usize = 1000;

impl Grounder<'_> {
    /// Grounds the suspect clauses as far as that is cheap or needed. Where one is left, the program says so.
    pub fn odd_cycles(&mut self, suspects: Vec<HeadId>, questions: &mut [TopGoal], request: &Request) -> Result<()> {
        if request.normalize {
            let reason = "`--inconsistent normalize` needs the mass that has none";
            return suspects.into_iter().try_for_each(|head| self.require_clause(head, reason));
        }
        if suspects.is_empty() {
            return Ok(());
        }
        self.flush()?;
        let mut reached = self.resolver.program.rules.len();
        let base = if request.purpose == Purpose::Check { WORK_TO_CHECK } else { WORK_TO_ANSWER };
        let work = base + self.resolver.steps + WORK_FOR_EACH_CLAUSE * self.resolver.database.clauses.len();
        let (mut allowance, mut failed) = (Allowance { work, floor: LEAST_WORK }, Vec::new());
        for head in suspects {
            if let Err(error) = self.attempt_clause(head, allowance.work)? {
                failed.push((head, error));
                allowance.halve();
            }
        }
        if failed.is_empty() {
            return Ok(());
        }
        // Pruning could keep a question from a cycle that it would reach, so it is the last resort here.
        if questions.iter().any(|question| question.instances.is_none()) {
            self.ground_within(questions, work)?;
            if self.has_guesses()? {
                let mut large = questions.iter_mut().filter(|question| question.instances.is_none());
                large.try_for_each(|question| self.ground_question(question))?;
            }
            self.flush()?;
            reached = self.resolver.program.rules.len();
        }
        let is_ambiguous = !self.resolver.guessing_predicates(reached).is_empty();
        self.require_relevant(&mut failed, is_ambiguous)?;
        self.resolver.program.unproved_loop = failed.first().map(|(head, error)| {
            Error::warning(
                "consistency is not proved: this clause may lie on a cycle through an odd number of negations",
            )
            .at(self.site(*head).clause)
            .note(format!("grounding every instance of it failed: {}", error.message()))
            .note("such a cycle could make the program inconsistent, but could not change a number")
        });
        Ok(())
    }

    /// Writes all that the instances of a clause read. A cycle through an instance passes through its body.
    fn attempt_clause(&mut self, head: HeadId, work: usize) -> Result<Result<()>> {
        let answers = self.attempt(work, |grounder| grounder.derived(head))?;
        Ok(answers.map(|answers| answers.into_iter().for_each(|(_, node)| drop(self.bodies(node)))))
    }

    fn require_clause(&mut self, head: HeadId, reason: &str) -> Result<()> {
        self.attempt_clause(head, MOST_STEPS)?.map_err(|error| {
            error.note(format!(
                "every instance of this clause is needed: it may lie on a cycle through an odd number of negations, \
                 which can remove stable models, and {reason}"
            ))
        })
    }

    /// Grounds the failed clauses that could change a number. They may bring guesses that others read.
    /// No guess matters unless the part that the questions reach `is_ambiguous`.
    fn require_relevant(&mut self, failed: &mut Vec<(HeadId, Error)>, is_ambiguous: bool) -> Result<()> {
        let edges = &call_graph::edges(&mut self.resolver.program.terms, &self.resolver.database);
        let actions = self.resolver.action_predicates();
        let reads_action = self.resolver.callers(edges, actions);
        loop {
            self.flush()?;
            let guesses = if is_ambiguous { self.resolver.guessing_predicates(usize::MAX) } else { Vec::new() };
            let reads_guess = self.resolver.callers(edges, guesses);
            let before = failed.len();
            for (head, error) in std::mem::take(failed) {
                let predicate = self.resolver.database.heads[head].predicate.index();
                if reads_action[predicate] {
                    self.require_clause(head, "so make an action unavailable")?;
                } else if reads_guess[predicate] {
                    self.require_clause(head, "it reads atoms on which those differ")?;
                } else {
                    failed.push((head, error));
                }
            }
            if failed.len() == before {
                return Ok(());
            }
        }
    }

    /// Whether the rules so far can have several stable models, or none, for a reason other than a constraint.
    pub fn has_guesses(&mut self) -> Result<bool> {
        self.flush()?;
        Ok(!self.resolver.guessing_predicates(usize::MAX).is_empty())
    }
}

impl Resolver<'_> {
    /// For each predicate, whether it is one of these or can call one.
    fn callers(&self, edges: &[CallEdge], callees: impl IntoIterator<Item = PredicateId>) -> Vec<bool> {
        let reversed = Csr::group(self.database.predicates.len(), edges.iter().map(|edge| (edge.to, edge.from)));
        reachable(&reversed, callees.into_iter().map(|predicate| predicate.0))
    }

    /// The predicates of the actions, and that of the violations, which monitors derive from the actions.
    fn action_predicates(&mut self) -> Vec<PredicateId> {
        let violation = self.program.terms.compound("violation", &[Terms::NIL]);
        let (program, process) = (&self.program, &self.program.process);
        let actions = process.actions.iter().chain(&process.action_fluents).filter_map(|&atom| program.names[atom]);
        let atoms = actions.chain(process.is_declared().then_some(violation));
        atoms.filter_map(|atom| self.database.defined(&program.terms, atom, Scope::User)).collect()
    }

    /// The predicates with a rule, among the first `count` written, that is disjunctive or on a cycle through negation.
    fn guessing_predicates(&self, count: usize) -> Vec<PredicateId> {
        let rules = simplify::simplified(
            self.program.rules.iter().take(count).cloned().collect(),
            &self.program,
            self.open_atoms(),
        );
        let clauses = guessing_clauses(&rules, self.program.names.len());
        let heads =
            self.database.heads.iter().filter(|head| clauses.contains(&self.database.clauses[head.clause].span));
        heads.map(|head| head.predicate).collect()
    }
}

/// The clauses behind the rules that are disjunctive, or in a component with a cycle through negation.
fn guessing_clauses(rules: &[Rule], atoms: usize) -> FxHashSet<Span> {
    let reads = || {
        rules
            .iter()
            .flat_map(|rule| rule.head.iter().flat_map(|&head| rule.body.iter().map(move |&literal| (head, literal))))
    };
    let component = Components::new(&Csr::group(atoms, reads().map(|(head, literal)| (head.0, literal.atom().0)))).of;
    let negative: FxHashSet<u32> = reads()
        .filter(|&(head, literal)| {
            !literal.is_positive() && component[head.index()] == component[literal.atom().index()]
        })
        .map(|(head, _)| component[head.index()])
        .collect();
    let guesses =
        |rule: &&Rule| rule.head.len() > 1 || rule.head.iter().any(|head| negative.contains(&component[head.index()]));
    rules.iter().filter(guesses).filter_map(|rule| rule.origin).collect()
}
