//! The end of a clause's body: an answer, or the reason why there can be none yet.

use std::rc::Rc;

use super::database::{Head, Kind, Scope};
use super::faults::{Need, Unbound};
use super::plan::Action;
use super::solver::{Frame, Next, Solutions, Solver, Task};
use super::tables::{Caveats, NodeId, Origin, Reason};
use crate::base::error::Result;
use crate::base::term::TermId;
use crate::ground::declare::derives_open_atom;

impl Solver<'_> {
    pub fn conclude(&mut self, mut frame: Box<Frame>) -> Result<Next> {
        let (head, position) = (self.database.heads[frame.head], frame.position(None));
        let goal = self.tables.tables[frame.table].call.goal;
        let terms = &mut self.program.terms;
        let answer = if terms.is_ground(goal) { Ok(goal) } else { frame.bindings.resolve(terms, head.atom) };
        let answer = answer.map_err(|error| self.blame(error, position))?;
        if !self.program.terms.is_ground(answer) {
            self.tables.tables[frame.table].inherit(Caveats { impure: false, partial: true });
            if let Some(instances) = self.declared_instances(head, answer) {
                return Ok(self.each(frame, head.atom, instances));
            }
        }
        if let Some(unbound) = self.unbound(&frame, head)? {
            return self.give_up(&frame, unbound).map(|()| None).map_err(|error| self.blame(error, position));
        }
        let mut reason = Reason { head: frame.head, others: None };
        let clause = &self.database.clauses[head.clause];
        match clause.kind {
            Kind::Open => frame.conditions.push(self.open[&answer].into()),
            _ if self.database.predicates[head.predicate].domain.is_some() && self.open.contains_key(&answer) => {
                let atom = self.program.atom(answer);
                return Err(derives_open_atom(&self.program, atom, clause.span));
            }
            Kind::Plain => {}
            Kind::Choice { .. } => {
                let drawn = self.draw(&frame)?;
                frame.conditions.extend(drawn);
            }
            Kind::Disjunctive => {
                reason.others = self.other_heads(&frame, answer).map_err(|error| self.blame(error, position))?
            }
        }
        if let Some(node) = self.tables.answer(frame.table, answer, &frame.conditions, reason) {
            self.agenda
                .extend(self.tables.consumers(frame.table).iter().map(|caller| Task::Deliver(caller.clone(), node)));
        }
        Ok(None)
    }

    /// A fluent whose variables the body leaves free is asked once for each declared instance.
    fn declared_instances(&mut self, head: Head, answer: TermId) -> Option<Solutions> {
        let domain = self.database.predicates[head.predicate].domain?;
        let instances = self.database.candidates(&self.program.terms, domain, answer);
        (!instances.is_empty()).then(|| Solutions::Facts(instances.into_iter()))
    }

    /// What keeps a clause from its conclusion, as near to the cause as the user's text goes.
    fn unbound(&mut self, frame: &Frame, head: Head) -> Result<Option<Rc<Unbound>>> {
        let (step, mut needed, need) = match (frame.waiting.first(), self.database.clauses[head.clause].kind) {
            (None, Kind::Plain | Kind::Open) => return Ok(None),
            (None, _) if self.database.clauses[head.clause].variables == 0 => return Ok(None),
            (None, Kind::Choice { .. }) => (None, self.plan(head.clause)?.required, Need::Choice),
            (None, Kind::Disjunctive) => (None, self.plan(head.clause)?.required, Need::Disjunction),
            (Some(waiting), _) => {
                let inner = waiting.cause.and_then(|table| self.tables.tables[table].stuck.clone());
                if let Some(inner) = inner.filter(|inner| inner.need != Need::Library) {
                    return Ok(Some(inner));
                }
                let step = &self.plans.steps[waiting.step];
                match step.action {
                    Action::Not { outer, .. } => (Some(waiting.step), outer, Need::Negation),
                    _ => (Some(waiting.step), step.term, Need::Goal),
                }
            }
        };
        let terms = &mut self.program.terms;
        if let Some(("is", &[_, expression])) = terms.parts(needed) {
            needed = expression;
        }
        if step.is_none() && frame.bindings.is_ground(terms, needed) {
            return Ok(None);
        }
        let mut variables = Vec::new();
        terms.each_variable(needed, &mut |variable| variables.push(variable));
        let variables: Vec<TermId> = variables.into_iter().map(|variable| terms.variable(variable)).collect();
        let variable = variables.into_iter().find(|&variable| !frame.bindings.is_ground(terms, variable));
        let need = if self.database.clauses[head.clause].scope == Scope::Library { Need::Library } else { need };
        Ok(Some(Rc::new(Unbound { site: self.site(frame.position(step)), variable, need })))
    }

    /// Marks a table as stuck. Those who are reading it go on without it, and ask again when they know more.
    fn give_up(&mut self, frame: &Frame, unbound: Rc<Unbound>) -> Result<()> {
        let stuck = &mut self.tables.tables[frame.table].stuck;
        if stuck.is_none() {
            *stuck = Some(unbound);
            for caller in self.tables.consumers(frame.table).to_vec() {
                let waiting = self.wait(caller.frame.clone(), caller.step, Some(frame.table))?;
                self.agenda.extend(waiting.map(Task::Resume));
            }
        }
        Ok(())
    }

    /// A tuple of the heads of a disjunctive rule other than `answer`, if it has any.
    fn other_heads(&mut self, frame: &Frame, answer: TermId) -> Result<Option<TermId>> {
        let (site, mut others) = (self.site(frame.position(None)), Vec::new());
        for head in self.database.clause_of(frame.head).heads() {
            others.push(frame.bindings.resolve(&mut self.program.terms, self.database.heads[head].atom)?);
        }
        others.retain(|&other| other != answer);
        self.disjuncts.extend(others.iter().map(|&other| (other, site)));
        Ok((!others.is_empty()).then(|| self.program.terms.compound("", &others)))
    }

    /// The node of an atom that something other than the program's rules can make true.
    pub fn open_node(&mut self, name: TermId) -> NodeId {
        *self.open.entry(name).or_insert_with(|| self.tables.node(name, Origin::Open, Some(self.program.atom(name))))
    }
}
