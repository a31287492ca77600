//! What each instruction does.

use super::compile::{Callee, InstructionId, Operation};
use super::proofs::{Condition, Conditions};
use super::tables::{AnswerMode, Call, Caveats, TableId};
use super::{Caller, Frame, Next, Resolver, Solutions, Task};
use crate::base::error::{Error, Result};
use crate::base::term::TermId;
use crate::ground::prolog::builtins::{self, Builtin, BuiltinResult, Test, plain};
use crate::ground::prolog::clauses::control::Collection;
use crate::ground::prolog::clauses::database::{PredicateId, extended};

impl Resolver<'_> {
    pub fn execute(&mut self, frame: Box<Frame>, id: InstructionId) -> Result<Next> {
        let (instruction, mode) = (self.compiled.instructions[id].clone(), self.tables.tables[frame.table].call.mode);
        let caller = Caller { frame, instruction: id, goal: instruction.term };
        let is_ground = |term| caller.frame.bindings.is_ground(&self.program.terms, term);
        match instruction.operation {
            Operation::Call(callee) => self.call(caller, callee, mode),
            Operation::Dynamic => self.call_dynamic(caller, mode),
            // With one atom for a ground disjunction, `(a ; b), (c ; d), ...` does not multiply out.
            Operation::Or { whole: Some(whole), .. } if is_ground(instruction.term) => self.ask(caller, whole, mode),
            Operation::Or { branches, .. } => {
                let branch = |&first: &InstructionId| {
                    Task::Resume(Box::new(Frame { next: Some(first), ..(*caller.frame).clone() }))
                };
                self.agenda.extend(branches.iter().rev().map(branch));
                Ok(None)
            }
            Operation::Not { callee: Callee::Builtin(Builtin::Test(test)), outer, needed } => {
                self.negate_test(caller, test, outer, needed)
            }
            Operation::Not { needed, .. } if !is_ground(needed) => self.delay(caller.frame, id, None),
            Operation::Not { callee, outer, .. } => {
                let ground = is_ground(outer);
                self.call_whole(caller, callee, AnswerMode::Solutions, ground)
            }
            Operation::First(callee) => {
                let ground = is_ground(instruction.term);
                self.call_whole(caller, callee, if ground { AnswerMode::Solutions } else { AnswerMode::Order }, ground)
            }
            Operation::Possible(callee) => self.call_whole(caller, callee, AnswerMode::Solutions, true),
            Operation::Collect { callee, outer, how, .. } => {
                let (ground, mode) = (
                    is_ground(outer),
                    if how == Collection::Proofs { AnswerMode::Proofs } else { AnswerMode::Solutions },
                );
                self.call_whole(caller, callee, mode, ground)
            }
        }
    }

    /// Notes that the answers of a frame's table may differ from those of a more specific call.
    fn mark_impure(&mut self, frame: &Frame, impure: bool) {
        self.tables.tables[frame.table].inherit(Caveats { impure, partial: false });
    }

    fn call(&mut self, caller: Caller, callee: Callee, mode: AnswerMode) -> Result<Next> {
        match callee {
            Callee::Builtin(builtin) => self.builtin(caller, builtin),
            Callee::Undefined => self.undefined(caller.goal).map(|()| None),
            Callee::Predicate(predicate) if self.database.predicates[predicate].tabled => {
                self.ask(caller, predicate, mode)
            }
            Callee::Predicate(predicate) => {
                let goal = caller.frame.bindings.resolve(&mut self.program.terms, caller.goal)?;
                let facts = self.database.candidates(&self.program.terms, predicate, goal);
                Ok(self.each(caller.frame, caller.goal, Solutions::Facts(facts.into_iter())))
            }
        }
    }

    /// Calls a goal for a construct that looks at all its answers together.
    fn call_whole(&mut self, caller: Caller, callee: Callee, mode: AnswerMode, pure: bool) -> Result<Next> {
        self.mark_impure(&caller.frame, !pure);
        let predicate = match callee {
            Callee::Predicate(predicate) => predicate,
            _ => self.undefined(caller.goal).map(|()| self.database.anonymous())?,
        };
        self.ask(caller, predicate, mode)
    }

    fn call_dynamic(&mut self, caller: Caller, mode: AnswerMode) -> Result<Next> {
        let terms = &mut self.program.terms;
        let call = caller.frame.bindings.expand(terms, caller.goal)?;
        let parts = if terms.as_variable(caller.goal).is_some() { vec![call] } else { terms.arguments(call).to_vec() };
        if terms.as_variable(parts[0]).is_some() {
            return self.delay(caller.frame, caller.instruction, None);
        }
        let goal = extended(terms, parts[0], &parts[1..]).unwrap_or(parts[0]);
        let (callee, linked) = self.link(goal, self.site(caller.frame.position(Some(caller.instruction))).clause)?;
        // In a goal that is built at run time, a free variable under a negation means "any".
        self.mark_impure(&caller.frame, linked != goal && !self.program.terms.is_ground(goal));
        self.call(Caller { goal: linked, ..caller }, callee, mode)
    }

    fn ask(&mut self, caller: Caller, predicate: PredicateId, mode: AnswerMode) -> Result<Next> {
        let goal = caller.frame.bindings.resolve(&mut self.program.terms, caller.goal)?;
        if !self.program.terms.is_ground(goal) {
            self.spend_on(goal)?;
        }
        let pruned =
            self.tables.tables[caller.frame.table].call.pruned && !self.reads_answer_order(caller.instruction, mode);
        let call = Call { predicate, goal, mode, pruned };
        let site = self.site(caller.frame.position(Some(caller.instruction)));
        if let Some(table) = self.tables.find(&self.program.terms, call, site) {
            return self.read(caller, table);
        }
        self.start(call, site, Some(caller));
        Ok(None)
    }

    /// Whether an instruction sees which answers a table lists, or in which order. Pruning could change both.
    fn reads_answer_order(&self, instruction: InstructionId, mode: AnswerMode) -> bool {
        mode != AnswerMode::Solutions
            || matches!(
                self.compiled.instructions[instruction].operation,
                Operation::Collect { .. } | Operation::Possible(_)
            )
    }

    /// Goes on with what a table has, as the caller's instruction needs it.
    pub fn read(&mut self, caller: Caller, id: TableId) -> Result<Next> {
        let table = &self.tables.tables[id];
        if table.floundered.is_some() {
            return self.delay(caller.frame, caller.instruction, Some(id));
        }
        let (caveats, is_consumer, known) = (table.caveats, table.is_incomplete(), table.answers.len());
        let committing = table.call.mode == AnswerMode::Order;
        self.tables.tables[caller.frame.table].inherit(caveats);
        let (term, listed) = match self.compiled.instructions[caller.instruction].operation {
            Operation::Not { .. } => return Ok(self.negate(caller.frame, id)),
            Operation::Collect { template, list, how, .. } => (list, self.lists(&caller, id, template, list, how)?),
            Operation::First(_) if committing => (caller.goal, self.first_answers(caller.frame.table, id)?),
            Operation::Possible(_) => (caller.goal, self.possible_answers(id)?),
            _ => {
                if is_consumer {
                    self.tables.subscribe(id, caller.clone());
                }
                return Ok(self.each(caller.frame, caller.goal, Solutions::Answers(id, 0..known)));
            }
        };
        Ok(self.each(caller.frame, term, Solutions::Listed(listed.into_iter())))
    }

    fn negate(&mut self, mut frame: Box<Frame>, table: TableId) -> Next {
        if let Some(node) = self.tables.some_answer(table) {
            if self.tables.proofs.nodes[node].certain {
                return None;
            }
            let condition = Condition { node, holds: false };
            if self.tables.tables[table].is_incomplete() {
                frame.conditions.push(condition);
            } else if !self.assume(&mut frame, condition) {
                return None;
            }
        }
        Some(frame)
    }

    /// The negation of a test. It waits only if the test succeeds by binding a variable that others may bind.
    fn negate_test(
        &mut self,
        Caller { frame, instruction, goal }: Caller,
        test: Test,
        outer: TermId,
        needed: TermId,
    ) -> Result<Next> {
        let (terms, mut trial) = (&mut self.program.terms, frame.bindings.clone());
        let verdict = test.run(terms, &mut trial, goal)?;
        let mut binds = |variables| -> Result<bool> {
            Ok(verdict.holds == Some(true)
                && trial.resolve(terms, variables)? != frame.bindings.resolve(terms, variables)?)
        };
        if verdict.holds.is_none() || binds(needed)? {
            return self.delay(frame, instruction, None);
        }
        let impure = verdict.impure || binds(outer)?;
        self.mark_impure(&frame, impure);
        Ok((verdict.holds == Some(false)).then_some(frame))
    }

    fn builtin(&mut self, Caller { mut frame, instruction, goal }: Caller, builtin: Builtin) -> Result<Next> {
        let terms = &mut self.program.terms;
        let found = match builtin {
            Builtin::Test(test) => {
                let verdict = test.run(terms, &mut frame.bindings, goal)?;
                self.mark_impure(&frame, verdict.impure);
                verdict.holds.map_or(BuiltinResult::Delay, BuiltinResult::Holds)
            }
            Builtin::Relation { solve, inspects } => {
                let value = frame.bindings.resolve(terms, goal)?;
                let arguments = terms.arguments(value).to_vec();
                let impure = arguments.iter().take(inspects).any(|&argument| !terms.is_ground(argument));
                let found = solve(terms, &arguments)?;
                self.mark_impure(&frame, impure || matches!(found, BuiltinResult::Converted(_)));
                self.spend_on(value)?;
                found
            }
            Builtin::Clause => {
                let value = frame.bindings.resolve(terms, goal)?;
                builtins::clause(terms, &mut self.database, value)
            }
            Builtin::Output => {
                self.warn_of_output(self.site(frame.position(Some(instruction))));
                BuiltinResult::Holds(true)
            }
            Builtin::Raise => {
                let value = frame.bindings.resolve(terms, goal)?;
                let words: Vec<_> = terms.arguments(value).iter().map(|&word| plain(terms, word)).collect();
                return Err(Error::new(format!("the program raises an error: {}", words.concat())));
            }
            Builtin::Monitored => {
                let violation = frame.bindings.resolve(terms, terms.arguments(goal)[0])?;
                frame.conditions.push(self.open_node(violation).into());
                BuiltinResult::Holds(true)
            }
        };
        let terms = &mut self.program.terms;
        Ok(match found {
            BuiltinResult::Delay => return self.delay(frame, instruction, None),
            BuiltinResult::Holds(holds) => holds.then_some(frame),
            BuiltinResult::Integers(range) => {
                let counter = *terms.arguments(goal).last().expect("it has arguments");
                self.each(frame, counter, Solutions::Integers(range))
            }
            BuiltinResult::Instances(instances) | BuiltinResult::Converted(instances) => {
                let (functor, _) = terms.functor(goal).expect("it is an atom");
                let listed: Vec<_> =
                    instances.iter().map(|one| (terms.apply(functor, one), Conditions::new())).collect();
                self.each(frame, goal, Solutions::Listed(listed.into_iter()))
            }
        })
    }
}
