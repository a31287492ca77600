//! Tabled resolution (Tamaki and Sato, 1986; Chen and Warren, 1996), which records what is uncertain instead of
//! deciding it.
//!
//! ```text
//! 0.5::edge(a,b).  0.5::edge(b,a).
//! path(X,Y) :- edge(X,Y).
//! path(X,Y) :- path(X,Z), edge(Z,Y).
//! ```
//!
//! The call `path(a,Y)` gets a table. The first clause gives it the answer `path(a,b)`, on the condition `edge(a,b)`.
//! The second clause calls `path(a,Z)`, which is the same call, so it becomes a *consumer* of that table and does not
//! recurse. From `path(a,b)` it derives the new answer `path(a,a)`. From that it derives `path(a,b)` again, which adds
//! a derivation but no answer. Nothing is left to do, so the table is *complete*.
//!
//! A [`Frame`] is a clause instance part of the way through its body. The agenda is a stack, so clauses run in Prolog's
//! order, and a caller goes on only after its callee has run. So it mostly finds the table complete.
//!
//! A goal that lacks a value is *delayed*. A table *flounders* if one of its clauses ends with a goal still delayed;
//! its callers are then delayed too, and call again once they have bound more.

pub mod bindings;
mod choices;
mod collect;
pub mod compile;
mod conclude;
pub mod errors;
mod execute;
pub mod limits;
pub mod proofs;
pub mod propagate;
pub mod tables;

use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::bindings::Bindings;
use self::choices::Choices;
use self::compile::{CompiledClauses, InstructionId};
use self::errors::{Floundering, Need, Site};
use self::proofs::{Condition, Conditions, ProofNodeId};
use self::propagate::Implied;
use self::tables::{Call, TableId, Tables};
use super::clauses::database::{Candidates, ClauseId, Database, HeadId, Scope};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Sources;
use crate::base::term::TermId;
use crate::ground::declare::FluentPredicates;
use crate::ground::program::GroundProgram;

pub struct Resolver<'a> {
    pub sources: &'a mut Sources,
    pub budget: &'a Budget,
    pub program: GroundProgram,
    pub database: Database,
    pub has_library: bool,
    pub compiled: CompiledClauses,
    pub tables: Tables,
    pub choices: Choices,
    pub agenda: Vec<Task>,
    /// The node of each open atom.
    pub open: FxHashMap<TermId, ProofNodeId>,
    pub fluent_predicates: FluentPredicates,
    pub disjunctions: Vec<Disjunction>,
    /// The negated fluents whose variables no goal binds. Each runs once for every declared instance.
    pub enumerating: FxHashSet<Site>,
    /// Whether the tables must be filled again, since a fluent has turned out to need a call for each instance.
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

/// A ground disjunctive rule. A call of any of its heads finds it, and the other heads must then be grounded too.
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
    pub next: Option<InstructionId>,
    pub bindings: Bindings,
    pub conditions: Conditions,
    pub delayed: Vec<DelayedGoal>,
}

/// A goal that is tried again once it is more specific than `goal`.
#[derive(Clone, Copy)]
pub struct DelayedGoal {
    pub instruction: InstructionId,
    pub goal: TermId,
    /// The table that floundered, if that is why it is delayed.
    pub cause: Option<TableId>,
}

/// A frame at an instruction that reads a table, with the term that the answers must match.
#[derive(Clone)]
pub struct Caller {
    pub frame: Box<Frame>,
    pub instruction: InstructionId,
    pub goal: TermId,
}

/// The frame that goes on, if any does.
pub type Next = Option<Box<Frame>>;

pub enum Task {
    /// Tries these heads for a table.
    Clauses(TableId, smallvec::IntoIter<[HeadId; 4]>),
    /// Resumes the caller that created a table, once its clauses have run.
    Return(TableId, Option<Caller>),
    /// Goes on once for each solution that matches a term.
    Each(Box<Frame>, TermId, Solutions),
    /// Hands a new answer to a consumer of an incomplete table.
    Deliver(Rc<Caller>, ProofNodeId),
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

impl<'a> Resolver<'a> {
    pub fn new(sources: &'a mut Sources, budget: &'a Budget, program: GroundProgram, database: Database) -> Self {
        Resolver {
            sources,
            budget,
            program,
            database,
            has_library: false,
            compiled: CompiledClauses::default(),
            tables: Tables::default(),
            choices: Choices::default(),
            agenda: Vec::new(),
            open: FxHashMap::default(),
            fluent_predicates: FluentPredicates::default(),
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

    /// Answers a top-level call, by the clause of the head `by` or else by all clauses.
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
                    let table = self.tables.push(&self.program.terms, call, site);
                    let heads = Candidates::from_elem(head, 1);
                    self.agenda.extend([Task::Return(table, None), Task::Clauses(table, heads.into_iter())]);
                    table
                }
            };
            self.run()?;
            // Only here is it sure that no caller will bind the variables of a negated fluent.
            if let Some(&Floundering { site, need: Need::Negation { of_fluent: true }, .. }) =
                self.tables.tables[table].floundered.as_deref()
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

    /// Creates the table of a new call, and schedules its clauses.
    pub fn start(&mut self, call: Call, site: Site, caller: Option<Caller>) -> TableId {
        let terms = &self.program.terms;
        let table = self.tables.push(terms, call, site);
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
                    let position = caller.frame.position(Some(caller.instruction));
                    self.read(caller, table).map_err(|error| self.locate(error, position))?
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
        let next = if clause.body.is_some() { self.compile(entry.clause)?.first } else { None };
        let frame = Box::new(Frame { table, head, next, bindings, conditions: Conditions::new(), delayed: Vec::new() });
        if self.database.predicates[entry.predicate].by_instance
            && let Some(instances) = self.declared_instances(table, entry, goal)
        {
            return Ok(self.each(frame, entry.atom, instances));
        }
        Ok(Some(frame))
    }

    /// Runs a delayed goal that has gained a binding, or else the next goal, or else derives the head.
    fn advance(&mut self, mut frame: Box<Frame>) -> Result<Next> {
        let woken = self.wake(&mut frame).map_err(|error| self.locate(error, frame.position(None)))?;
        let instruction = woken
            .or_else(|| frame.next.inspect(|&instruction| frame.next = self.compiled.instructions[instruction].next));
        let position = frame.position(instruction);
        self.check_limits(position)?;
        match instruction {
            Some(instruction) => self.execute(frame, instruction).map_err(|error| self.locate(error, position)),
            None => self.conclude(frame),
        }
    }

    fn wake(&mut self, frame: &mut Frame) -> Result<Option<InstructionId>> {
        for (place, delayed) in frame.delayed.iter().enumerate() {
            if frame.bindings.resolve(&mut self.program.terms, self.compiled.instructions[delayed.instruction].term)?
                != delayed.goal
            {
                let delayed = frame.delayed.remove(place);
                if self.warns_of_goal_order {
                    self.warn_of_goal_order(frame, delayed);
                }
                return Ok(Some(delayed.instruction));
            }
        }
        Ok(None)
    }

    /// Delays a goal until later ones have bound more of it.
    pub fn delay(&mut self, mut frame: Box<Frame>, instruction: InstructionId, cause: Option<TableId>) -> Result<Next> {
        let goal = frame.bindings.resolve(&mut self.program.terms, self.compiled.instructions[instruction].term)?;
        frame.delayed.push(DelayedGoal { instruction, goal, cause });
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
                let node = &self.tables.proofs.nodes[answer];
                is_complete = !self.tables.tables[*table].is_incomplete();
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
    pub fn implied_value(&mut self, reader: TableId, node: ProofNodeId) -> Option<bool> {
        if self.tables.tables[reader].call.pruned { self.implied.value(&self.tables, node) } else { None }
    }

    fn accept(&mut self, mut frame: Box<Frame>, goal: TermId, answer: ProofNodeId) -> Next {
        frame.conditions.push(answer.into());
        frame.bindings.matches(&self.program.terms, goal, self.tables.proofs.nodes[answer].term).then_some(frame)
    }

    /// The place in the user's text of a goal of a clause. For a clause of the library, that is where it was called.
    pub fn site(&self, Position { table, head, instruction }: Position) -> Site {
        let clause = self.database.clause_of(head);
        let goal = instruction
            .map_or(self.database.heads[head].atom, |instruction| self.compiled.instructions[instruction].written);
        if clause.scope == Scope::Library { self.tables.tables[table].site } else { Site { clause: clause.span, goal } }
    }
}

/// An instruction of a clause that runs for a table, or else its head.
#[derive(Clone, Copy)]
pub struct Position {
    pub table: TableId,
    pub head: HeadId,
    pub instruction: Option<InstructionId>,
}

impl Frame {
    pub fn position(&self, instruction: Option<InstructionId>) -> Position {
        Position { table: self.table, head: self.head, instruction }
    }
}
