//! The agenda that runs clauses.
//!
//! A [`Frame`] is a clause instance part of the way through its body. It decides nothing that is uncertain: it
//! collects such conditions and goes on. The agenda is a stack, so clauses run in Prolog's order, and a caller
//! lies under the work of its callee, so it mostly finds the table closed and its certain answers known.

use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::Bindings;
use super::choices::Choices;
use super::database::{Candidates, ClauseId, Database, HeadId, Scope};
use super::faults::{Need, Site, Unbound};
use super::plan::{Plans, StepId};
use super::propagate::Implied;
use super::tables::{Call, Condition, Conditions, NodeId, TableId, Tables};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::base::term::TermId;
use crate::ground::declare::Timed;
use crate::ground::program::GroundProgram;

/// The most calls that may wait for each other.
const DEEPEST_RECURSION: usize = 3_000_000;
const LONGEST_AGENDA: usize = 20_000_000;
const MOST_ANSWERS: usize = 10_000_000;
/// The most terms, and the most calls, answers and derivations together.
const LARGEST: usize = 100_000_000;
pub const MOST_STEPS: usize = 500_000_000;
/// Walking through a term of this weight takes about as long as a step.
const WEIGHT_PER_STEP: usize = 32;

pub struct Solver<'a> {
    pub sources: &'a mut Sources,
    pub budget: &'a Budget,
    pub program: GroundProgram,
    pub database: Database,
    pub has_library: bool,
    pub plans: Plans,
    pub tables: Tables,
    pub choices: Choices,
    pub agenda: Vec<Task>,
    /// The node of each open atom.
    pub open: FxHashMap<TermId, NodeId>,
    pub timed: Timed,
    pub disjunctions: Vec<Disjunction>,
    /// The negations of fluents that nothing binds, and that run once for each declared instance instead.
    pub enumerating: FxHashSet<Site>,
    /// Whether some table rests on a general call of a fluent that must be asked by instance.
    is_stale: bool,
    pub has_warned_of_output: bool,
    /// Whether a goal has failed because nothing defines it.
    pub has_met_undefined: bool,
    /// Whether the running call is one that ProbLog would make too, so that a different goal order is worth a warning.
    pub warns_of_goal_order: bool,
    /// The negations that have had that warning.
    pub reordered: FxHashSet<Site>,
    pub steps: usize,
    /// The work that may still be done, if that is limited.
    pub allowance: Option<usize>,
    /// What the evidence implies, once calls are pruned by it.
    pub implied: Implied,
}

/// A ground disjunctive rule. Each of its heads finds it anew, and needs its other rules too.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Disjunction {
    pub clause: ClauseId,
    /// The values of the variables in its heads.
    pub values: TermId,
    pub body: Conditions,
}

#[derive(Clone)]
pub struct Frame {
    pub table: TableId,
    pub head: HeadId,
    pub next: Option<StepId>,
    pub bindings: Bindings,
    pub conditions: Conditions,
    pub waiting: Vec<Waiting>,
}

/// A goal that is tried again once it is more specific than `goal`.
#[derive(Clone, Copy)]
pub struct Waiting {
    pub step: StepId,
    pub goal: TermId,
    /// The table that could not answer it.
    pub cause: Option<TableId>,
}

/// A frame at a step that reads a table, with the term that the answers must match.
#[derive(Clone)]
pub struct Caller {
    pub frame: Box<Frame>,
    pub step: StepId,
    pub goal: TermId,
}

/// The frame that goes on, if any does.
pub type Next = Option<Box<Frame>>;

pub enum Task {
    /// Tries these heads for a table.
    Clauses(TableId, smallvec::IntoIter<[HeadId; 4]>),
    /// Goes back to the caller that opened a table.
    Return(TableId, Option<Caller>),
    /// Goes on once for each solution that matches a term.
    Each(Box<Frame>, TermId, Solutions),
    /// Hands a new answer to a caller of an open table.
    Deliver(Rc<Caller>, NodeId),
    Resume(Box<Frame>),
}

pub enum Solutions {
    Facts(smallvec::IntoIter<[HeadId; 4]>),
    Answers(TableId, Range<usize>),
    Integers(RangeInclusive<i64>),
    Listed(std::vec::IntoIter<(TermId, Conditions)>),
}

impl Solutions {
    fn is_empty(&self) -> bool {
        match self {
            Solutions::Facts(heads) => heads.len() == 0,
            Solutions::Answers(_, positions) => positions.is_empty(),
            Solutions::Integers(range) => range.is_empty(),
            Solutions::Listed(listed) => listed.len() == 0,
        }
    }
}

impl<'a> Solver<'a> {
    pub fn new(sources: &'a mut Sources, budget: &'a Budget, program: GroundProgram, database: Database) -> Self {
        Solver {
            sources,
            budget,
            program,
            database,
            has_library: false,
            plans: Plans::default(),
            tables: Tables::default(),
            choices: Choices::default(),
            agenda: Vec::new(),
            open: FxHashMap::default(),
            timed: Timed::default(),
            disjunctions: Vec::new(),
            enumerating: FxHashSet::default(),
            is_stale: false,
            has_warned_of_output: false,
            has_met_undefined: false,
            warns_of_goal_order: false,
            reordered: FxHashSet::default(),
            steps: 0,
            allowance: None,
            implied: Implied::default(),
        }
    }

    /// Answers a call from outside any clause, by one clause or else by all.
    ///
    /// It starts again when it learns that a fluent must be asked once for each declared instance.
    pub fn solve(&mut self, call: Call, by: Option<HeadId>, site: Site) -> Result<TableId> {
        let disjunctions = self.disjunctions.len();
        loop {
            let table = match by {
                None => {
                    self.tables.find(&self.program.terms, call, site).unwrap_or_else(|| self.start(call, site, None))
                }
                Some(head) => {
                    let table = self.tables.open(&self.program.terms, call, site);
                    let heads = Candidates::from_elem(head, 1);
                    self.agenda.extend([Task::Return(table, None), Task::Clauses(table, heads.into_iter())]);
                    table
                }
            };
            self.run()?;
            // Only here is it sure that no caller will bind the variables of a negated fluent.
            if let Some(&Unbound { site, need: Need::Negation { of_fluent: true }, .. }) =
                self.tables.tables[table].stuck.as_deref()
            {
                self.is_stale |= self.enumerating.insert(site);
            }
            if !std::mem::take(&mut self.is_stale) {
                return Ok(table);
            }
            self.tables.forget();
            self.disjunctions.truncate(disjunctions);
        }
    }

    /// Opens the table of a new call.
    pub fn start(&mut self, call: Call, site: Site, caller: Option<Caller>) -> TableId {
        let terms = &self.program.terms;
        let table = self.tables.open(terms, call, site);
        self.tables.share(terms, table);
        let heads = self.database.candidates(terms, call.predicate, call.goal);
        self.agenda.push(Task::Return(table, caller));
        self.agenda.push(Task::Clauses(table, heads.into_iter()));
        table
    }

    fn run(&mut self) -> Result<()> {
        while let Some(task) = self.agenda.pop() {
            let mut next = match task {
                Task::Clauses(table, mut heads) => {
                    let Some(head) = heads.next() else { continue };
                    if heads.len() > 0 {
                        self.agenda.push(Task::Clauses(table, heads));
                    }
                    self.enter(table, head)?
                }
                Task::Return(table, caller) => {
                    self.leave(table);
                    let Some(caller) = caller else { continue };
                    let position = caller.frame.position(Some(caller.step));
                    self.read(caller, table).map_err(|error| self.blame(error, position))?
                }
                Task::Each(frame, term, solutions) => {
                    self.check_limits(frame.position(None))?;
                    self.each(frame, term, solutions)
                }
                Task::Deliver(caller, answer) => self.accept(caller.frame.clone(), caller.goal, answer),
                Task::Resume(frame) => Some(frame),
            };
            while let Some(frame) = next {
                next = self.advance(frame)?;
            }
        }
        Ok(())
    }

    fn leave(&mut self, table: TableId) {
        self.tables.leave(table);
        let table = &self.tables.tables[table];
        let predicate = &mut self.database.predicates[table.call.predicate];
        if table.caveats.impure && predicate.domain.is_some() {
            self.is_stale |= !std::mem::replace(&mut predicate.by_instance, true);
        }
    }

    fn enter(&mut self, table: TableId, head: HeadId) -> Result<Next> {
        let (entry, goal) = (self.database.heads[head], self.tables.tables[table].call.goal);
        let clause = &self.database.clauses[entry.clause];
        let mut bindings = Bindings::new(clause.variables);
        if !bindings.matches(&self.program.terms, entry.atom, goal) {
            return Ok(None);
        }
        let next = if clause.body.is_some() { self.plan(entry.clause)?.first } else { None };
        let frame = Box::new(Frame { table, head, next, bindings, conditions: Conditions::new(), waiting: Vec::new() });
        if self.database.predicates[entry.predicate].by_instance
            && let Some(instances) = self.declared_instances(table, entry, goal)
        {
            return Ok(self.each(frame, entry.atom, instances));
        }
        Ok(Some(frame))
    }

    /// Takes one step: a goal that no longer needs to wait, or the next one, or the conclusion.
    fn advance(&mut self, mut frame: Box<Frame>) -> Result<Next> {
        let woken = self.wake(&mut frame).map_err(|error| self.blame(error, frame.position(None)))?;
        let step = woken.or_else(|| frame.next.inspect(|&step| frame.next = self.plans.steps[step].next));
        let position = frame.position(step);
        self.check_limits(position)?;
        match step {
            Some(step) => self.execute(frame, step).map_err(|error| self.blame(error, position)),
            None => self.conclude(frame),
        }
    }

    fn wake(&mut self, frame: &mut Frame) -> Result<Option<StepId>> {
        for (place, waiting) in frame.waiting.iter().enumerate() {
            if frame.bindings.resolve(&mut self.program.terms, self.plans.steps[waiting.step].term)? != waiting.goal {
                let waiting = frame.waiting.remove(place);
                if self.warns_of_goal_order {
                    self.warn_of_goal_order(frame, waiting);
                }
                return Ok(Some(waiting.step));
            }
        }
        Ok(None)
    }

    /// Puts a goal aside until later ones have bound more of it.
    pub fn wait(&mut self, mut frame: Box<Frame>, step: StepId, cause: Option<TableId>) -> Result<Next> {
        let goal = frame.bindings.resolve(&mut self.program.terms, self.plans.steps[step].term)?;
        frame.waiting.push(Waiting { step, goal, cause });
        Ok(Some(frame))
    }

    /// Goes on with the first solution, and leaves the others on the agenda.
    pub fn each(&mut self, mut frame: Box<Frame>, term: TermId, mut solutions: Solutions) -> Next {
        let (mut conditions, mut is_complete) = (Conditions::new(), true);
        let solution = match &mut solutions {
            Solutions::Facts(heads) => self.database.heads[heads.next()?].atom,
            Solutions::Integers(range) => self.program.terms.integer(range.next()?),
            Solutions::Listed(listed) => listed.next().map(|(solution, own)| (solution, conditions = own))?.0,
            Solutions::Answers(table, positions) => {
                let answer = self.tables.tables[*table].answers[positions.next()?];
                let node = &self.tables.nodes[answer];
                is_complete = !self.tables.tables[*table].is_open();
                conditions.extend((!node.certain).then_some(answer.into()));
                node.term
            }
        };
        if !solutions.is_empty() {
            self.agenda.push(Task::Each(frame.clone(), term, solutions));
        }
        if !is_complete {
            frame.conditions.extend_from_slice(&conditions);
        } else if !conditions.iter().all(|&condition| self.assume(&mut frame, condition)) {
            return None;
        }
        frame.bindings.matches(&self.program.terms, term, solution).then_some(frame)
    }

    /// Adds a condition whose node has all its derivations. False if the frame is pruned and the evidence denies it.
    #[inline]
    pub fn assume(&mut self, frame: &mut Frame, condition: Condition) -> bool {
        match self.implied_value(frame.table, condition.node) {
            Some(value) => value == condition.holds,
            None => {
                frame.conditions.push(condition);
                true
            }
        }
    }

    /// The value that the evidence gives a node, if the table that reads it is pruned.
    #[inline]
    pub fn implied_value(&mut self, reader: TableId, node: NodeId) -> Option<bool> {
        if self.tables.tables[reader].call.pruned { self.implied.value(&self.tables, node) } else { None }
    }

    fn accept(&mut self, mut frame: Box<Frame>, goal: TermId, answer: NodeId) -> Next {
        frame.conditions.push(answer.into());
        frame.bindings.matches(&self.program.terms, goal, self.tables.nodes[answer].term).then_some(frame)
    }

    /// The place in the user's text of a goal of a clause. For a clause of the library, that is where it was called.
    pub fn site(&self, Position { table, head, step }: Position) -> Site {
        let clause = self.database.clause_of(head);
        let goal = step.map_or(self.database.heads[head].atom, |step| self.plans.steps[step].written);
        if clause.scope == Scope::Library { self.tables.tables[table].site } else { Site { clause: clause.span, goal } }
    }

    fn check_limits(&mut self, position: Position) -> Result<()> {
        self.steps += 1;
        self.spend(1).map_err(|error| self.blame(error, position))?;
        if !self.steps.is_multiple_of(256) {
            return Ok(());
        }
        self.check_sizes(position.table).map_err(|error| self.blame(error, position))
    }

    /// Takes work from the allowance. A step is one unit.
    #[inline]
    pub fn spend(&mut self, work: usize) -> Result<()> {
        if let Some(left) = &mut self.allowance {
            *left = left.checked_sub(work).ok_or_else(|| Error::limit("grounding passed the work allowed for it"))?;
        }
        Ok(())
    }

    /// Takes from the allowance the work of walking through a term.
    #[inline]
    pub fn spend_on(&mut self, term: TermId) -> Result<()> {
        if self.allowance.is_some() {
            self.spend(self.program.terms.weight(term) as usize / WEIGHT_PER_STEP)
        } else {
            Ok(())
        }
    }

    fn check_sizes(&self, table: TableId) -> Result<()> {
        self.budget.check()?;
        self.budget.progress(|| format!("grounding: {} calls, answers and rules", self.tables.size()));
        let limits = [
            (self.tables.depth(), DEEPEST_RECURSION, "nested calls"),
            (self.tables.tables[table].answers.len(), MOST_ANSWERS, "answers to one call"),
            (self.agenda.len(), LONGEST_AGENDA, "alternatives still to be tried"),
            (self.tables.size(), LARGEST, "calls, answers and rules"),
            (self.program.terms.count(), LARGEST, "terms"),
            (self.steps, MOST_STEPS, "steps"),
        ];
        match limits.into_iter().find(|&(count, limit, _)| count > limit) {
            Some((_, limit, what)) => Err(Error::limit(format!("grounding passed the limit of {limit} {what}"))),
            None => Ok(()),
        }
    }
}

/// A step of a clause that runs for a table, or else its head.
#[derive(Clone, Copy)]
pub struct Position {
    pub table: TableId,
    pub head: HeadId,
    pub step: Option<StepId>,
}

impl Frame {
    pub fn position(&self, step: Option<StepId>) -> Position {
        Position { table: self.table, head: self.head, step }
    }
}
