//! What each kind of step does.

use super::builtins::{Builtin, Test};
use super::control::Collection;
use super::database::{PredicateId, extended};
use super::inspect::{self, Found};
use super::plan::{Action, Callee, StepId};
use super::solver::{Caller, Frame, Next, Solutions, Solver, Task};
use super::tables::{Call, Caveats, Condition, Conditions, Mode, TableId};
use super::text::plain;
use crate::base::error::{Error, Result};
use crate::base::term::TermId;

impl Solver<'_> {
    pub fn execute(&mut self, frame: Box<Frame>, id: StepId) -> Result<Next> {
        let (step, mode) = (self.plans.steps[id].clone(), self.tables.tables[frame.table].call.mode);
        let caller = Caller { frame, step: id, goal: step.term };
        let is_ground = |term| caller.frame.bindings.is_ground(&self.program.terms, term);
        match step.action {
            Action::Call(callee) => self.call(caller, callee, mode),
            Action::Dynamic => self.call_dynamic(caller, mode),
            // With one atom for a ground disjunction, `(a ; b), (c ; d), ...` does not multiply out.
            Action::Or { whole: Some(whole), .. } if is_ground(step.term) => self.ask(caller, whole, mode),
            Action::Or { branches, .. } => {
                let branch =
                    |&first: &StepId| Task::Resume(Box::new(Frame { next: Some(first), ..(*caller.frame).clone() }));
                self.agenda.extend(branches.iter().rev().map(branch));
                Ok(None)
            }
            Action::Not { callee: Callee::Builtin(Builtin::Test(test)), outer, needed } => {
                self.refute(caller, test, outer, needed)
            }
            Action::Not { needed, .. } if !is_ground(needed) => self.wait(caller.frame, id, None),
            Action::Not { callee, outer, .. } => {
                let ground = is_ground(outer);
                self.call_whole(caller, callee, Mode::Solutions, ground)
            }
            Action::First(callee) => {
                let ground = is_ground(step.term);
                self.call_whole(caller, callee, if ground { Mode::Solutions } else { Mode::Order }, ground)
            }
            Action::Possible(callee) => self.call_whole(caller, callee, Mode::Solutions, true),
            Action::Collect { callee, outer, how, .. } => {
                let (ground, mode) =
                    (is_ground(outer), if how == Collection::Proofs { Mode::Proofs } else { Mode::Solutions });
                self.call_whole(caller, callee, mode, ground)
            }
        }
    }

    /// Notes that a frame's result may change once its caller binds more.
    fn taint(&mut self, frame: &Frame, impure: bool) {
        self.tables.tables[frame.table].inherit(Caveats { impure, partial: false });
    }

    fn call(&mut self, caller: Caller, callee: Callee, mode: Mode) -> Result<Next> {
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
    fn call_whole(&mut self, caller: Caller, callee: Callee, mode: Mode, pure: bool) -> Result<Next> {
        self.taint(&caller.frame, !pure);
        let predicate = match callee {
            Callee::Predicate(predicate) => predicate,
            _ => self.undefined(caller.goal).map(|()| self.database.anonymous())?,
        };
        self.ask(caller, predicate, mode)
    }

    fn call_dynamic(&mut self, caller: Caller, mode: Mode) -> Result<Next> {
        let terms = &mut self.program.terms;
        let call = caller.frame.bindings.expand(terms, caller.goal)?;
        let parts = if terms.as_variable(caller.goal).is_some() { vec![call] } else { terms.arguments(call).to_vec() };
        if terms.as_variable(parts[0]).is_some() {
            return self.wait(caller.frame, caller.step, None);
        }
        let goal = extended(terms, parts[0], &parts[1..]).unwrap_or(parts[0]);
        let (callee, linked) = self.link(goal, self.site(caller.frame.position(Some(caller.step))).clause)?;
        // A negation in a goal that was built takes its free variables to be its own.
        self.taint(&caller.frame, linked != goal && !self.program.terms.is_ground(goal));
        self.call(Caller { goal: linked, ..caller }, callee, mode)
    }

    fn ask(&mut self, caller: Caller, predicate: PredicateId, mode: Mode) -> Result<Next> {
        let goal = caller.frame.bindings.resolve(&mut self.program.terms, caller.goal)?;
        if !self.program.terms.is_ground(goal) {
            self.spend_on(goal)?;
        }
        let pruned = self.tables.tables[caller.frame.table].call.pruned && !self.reads_answer_order(caller.step, mode);
        let call = Call { predicate, goal, mode, pruned };
        let site = self.site(caller.frame.position(Some(caller.step)));
        if let Some(table) = self.tables.find(&self.program.terms, call, site) {
            return self.read(caller, table);
        }
        self.start(call, site, Some(caller));
        Ok(None)
    }

    /// Whether a step sees which answers a table lists, or in which order. Pruning could change both.
    fn reads_answer_order(&self, step: StepId, mode: Mode) -> bool {
        mode != Mode::Solutions || matches!(self.plans.steps[step].action, Action::Collect { .. } | Action::Possible(_))
    }

    /// Goes on with what a table has, as the caller's step wants it.
    pub fn read(&mut self, caller: Caller, id: TableId) -> Result<Next> {
        let table = &self.tables.tables[id];
        if table.stuck.is_some() {
            return self.wait(caller.frame, caller.step, Some(id));
        }
        let (caveats, open, known) = (table.caveats, table.is_open(), table.answers.len());
        let committing = table.call.mode == Mode::Order;
        self.tables.tables[caller.frame.table].inherit(caveats);
        let (term, listed) = match self.plans.steps[caller.step].action {
            Action::Not { .. } => return Ok(self.negate(caller.frame, id)),
            Action::Collect { template, list, how, .. } => (list, self.lists(&caller, id, template, list, how)?),
            Action::First(_) if committing => (caller.goal, self.first_answers(caller.frame.table, id)?),
            Action::Possible(_) => (caller.goal, self.possible_answers(id)?),
            _ => {
                if open {
                    self.tables.subscribe(id, caller.clone());
                }
                return Ok(self.each(caller.frame, caller.goal, Solutions::Answers(id, 0..known)));
            }
        };
        Ok(self.each(caller.frame, term, Solutions::Listed(listed.into_iter())))
    }

    fn negate(&mut self, mut frame: Box<Frame>, table: TableId) -> Next {
        if let Some(node) = self.tables.some_answer(table) {
            if self.tables.nodes[node].certain {
                return None;
            }
            let condition = Condition { node, holds: false };
            if self.tables.tables[table].is_open() {
                frame.conditions.push(condition);
            } else if !self.assume(&mut frame, condition) {
                return None;
            }
        }
        Some(frame)
    }

    /// The negation of a test. It waits only if the test succeeds by binding a variable that others may bind.
    fn refute(
        &mut self,
        Caller { frame, step, goal }: Caller,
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
            return self.wait(frame, step, None);
        }
        let impure = verdict.impure || binds(outer)?;
        self.taint(&frame, impure);
        Ok((verdict.holds == Some(false)).then_some(frame))
    }

    fn builtin(&mut self, Caller { mut frame, step, goal }: Caller, builtin: Builtin) -> Result<Next> {
        let terms = &mut self.program.terms;
        let found = match builtin {
            Builtin::Test(test) => {
                let verdict = test.run(terms, &mut frame.bindings, goal)?;
                self.taint(&frame, verdict.impure);
                verdict.holds.map_or(Found::Wait, Found::Holds)
            }
            Builtin::Relation { solve, inspects } => {
                let value = frame.bindings.resolve(terms, goal)?;
                let arguments = terms.arguments(value).to_vec();
                let impure = arguments.iter().take(inspects).any(|&argument| !terms.is_ground(argument));
                let found = solve(terms, &arguments)?;
                self.taint(&frame, impure || matches!(found, Found::Converted(_)));
                self.spend_on(value)?;
                found
            }
            Builtin::Clause => {
                let value = frame.bindings.resolve(terms, goal)?;
                inspect::clause(terms, &mut self.database, value)
            }
            Builtin::Output => {
                self.warn_of_output(self.site(frame.position(Some(step))));
                Found::Holds(true)
            }
            Builtin::Raise => {
                let value = frame.bindings.resolve(terms, goal)?;
                let words: Vec<_> = terms.arguments(value).iter().map(|&word| plain(terms, word)).collect();
                return Err(Error::new(format!("the program raises an error: {}", words.concat())));
            }
            Builtin::Monitored => {
                let violation = frame.bindings.resolve(terms, terms.arguments(goal)[0])?;
                frame.conditions.push(self.open_node(violation).into());
                Found::Holds(true)
            }
        };
        let terms = &mut self.program.terms;
        Ok(match found {
            Found::Wait => return self.wait(frame, step, None),
            Found::Holds(holds) => holds.then_some(frame),
            Found::Integers(range) => {
                let counter = *terms.arguments(goal).last().expect("it has arguments");
                self.each(frame, counter, Solutions::Integers(range))
            }
            Found::Instances(instances) | Found::Converted(instances) => {
                let (functor, _) = terms.functor(goal).expect("it is an atom");
                let listed: Vec<_> =
                    instances.iter().map(|one| (terms.apply(functor, one), Conditions::new())).collect();
                self.each(frame, goal, Solutions::Listed(listed.into_iter()))
            }
        })
    }
}
