//! The end of a clause's body: an answer, or the reason why there can be none yet.

use std::rc::Rc;

use itertools::Itertools;

use super::database::{Head, Kind, PredicateId, Scope};
use super::faults::{Need, Unbound};
use super::plan::{Action, Callee, Step};
use super::solver::{Disjunction, Frame, Next, Solutions, Solver, Task};
use super::tables::{Caveats, Conditions, NodeId, Origin, TableId};
use crate::base::error::Result;
use crate::base::term::TermId;
use crate::ground::declare::derives_open_atom;
use crate::ground::program::AtomId;

impl Solver<'_> {
    pub fn conclude(&mut self, mut frame: Box<Frame>) -> Result<Next> {
        let (head, position) = (self.database.heads[frame.head], frame.position(None));
        let goal = self.tables.tables[frame.table].call.goal;
        let terms = &mut self.program.terms;
        let answer = if terms.is_ground(goal) { Ok(goal) } else { frame.bindings.resolve(terms, head.atom) };
        let answer = answer.map_err(|error| self.blame(error, position))?;
        let is_general = !self.program.terms.is_ground(answer);
        if is_general {
            self.spend_on(answer).map_err(|error| self.blame(error, position))?;
        }
        if let Some(instances) = self.declared_instances(frame.table, head, answer) {
            return Ok(self.each(frame, head.atom, instances));
        }
        if let Some((needed, instances)) =
            self.negated_instances(&frame).map_err(|error| self.blame(error, position))?
        {
            self.tables.tables[frame.table].inherit(Caveats { impure: false, partial: true });
            return Ok(self.each(frame, needed, instances));
        }
        if let Some(unbound) = self.unbound(&frame, head)? {
            return self.give_up(&frame, unbound).map(|()| None).map_err(|error| self.blame(error, position));
        }

        let clause = &self.database.clauses[head.clause];
        let has_domain = self.database.predicates[head.predicate].domain.is_some();
        if has_domain {
            self.timed.check(&self.program.terms, answer, || Some(clause.span))?;
        }
        match clause.kind {
            Kind::Open => frame.conditions.push(self.open[&answer].into()),
            _ if has_domain && self.open.contains_key(&answer) => {
                let atom = self.program.atom(answer);
                return Err(derives_open_atom(&self.program, atom, clause.span));
            }
            Kind::Plain => {}
            Kind::Choice { .. } => {
                if self.draw(&frame)?.is_some_and(|drawn| !self.assume(&mut frame, drawn)) {
                    return Ok(None);
                }
            }
            Kind::Disjunctive => self.disjoin(&mut frame, answer).map_err(|error| self.blame(error, position))?,
        }
        if is_general {
            self.tables.tables[frame.table].has_general_answer = true;
        }
        if let Some(node) = self.tables.answer(frame.table, answer, &frame.conditions, frame.head) {
            self.agenda
                .extend(self.tables.consumers(frame.table).iter().map(|caller| Task::Deliver(caller.clone(), node)));
        }
        Ok(None)
    }

    /// The declared instances that stand in for an atom of a table, if it has variables and is a fluent.
    pub fn declared_instances(&mut self, table: TableId, head: Head, atom: TermId) -> Option<Solutions> {
        if self.program.terms.is_ground(atom) {
            return None;
        }
        self.tables.tables[table].inherit(Caveats { impure: false, partial: true });
        let domain = self.database.predicates[head.predicate].domain?;
        let instances = self.database.candidates(&self.program.terms, domain, atom);
        (!instances.is_empty()).then(|| Solutions::Facts(instances.into_iter()))
    }

    fn domain(&self, callee: Callee) -> Option<PredicateId> {
        if let Callee::Predicate(predicate) = callee { self.database.predicates[predicate].domain } else { None }
    }

    /// The values that the declared instances give to the variables that a negated fluent waits for.
    fn negated_instances(&mut self, frame: &Frame) -> Result<Option<(TermId, Solutions)>> {
        let Some(waiting) = frame.waiting.first() else { return Ok(None) };
        let Step { action: Action::Not { callee, needed, .. }, term, .. } = self.plans.steps[waiting.step] else {
            return Ok(None);
        };
        let is_chosen = self.enumerating.contains(&self.site(frame.position(Some(waiting.step))));
        let Some(domain) =
            self.domain(callee).filter(|_| is_chosen && !frame.bindings.is_ground(&self.program.terms, needed))
        else {
            return Ok(None);
        };
        let (terms, mut values) = (&mut self.program.terms, Vec::new());
        for instance in self.database.candidates(terms, domain, waiting.goal) {
            let mut bindings = frame.bindings.clone();
            if bindings.matches(terms, term, self.database.heads[instance].atom) {
                values.push(bindings.resolve(terms, needed)?);
            }
        }
        let listed: Vec<_> = values.into_iter().unique().map(|value| (value, Conditions::new())).collect();
        Ok(Some((needed, Solutions::Listed(listed.into_iter()))))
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
                    Action::Not { callee, needed, .. } => {
                        (Some(waiting.step), needed, Need::Negation { of_fluent: self.domain(callee).is_some() })
                    }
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

    /// Records a disjunctive rule over the named atoms of its heads. The answer holds where its named atom does.
    fn disjoin(&mut self, frame: &mut Frame, answer: TermId) -> Result<()> {
        let clause = self.database.heads[frame.head].clause;
        let variables = self.plan(clause)?.required;
        let values = frame.bindings.resolve(&mut self.program.terms, variables)?;
        self.disjunctions.push(Disjunction { clause, values, body: frame.conditions.clone() });
        frame.conditions.push(self.tables.node(answer, Origin::Input, Some(self.program.atom(answer))).into());
        Ok(())
    }

    /// The atoms that a step or a monitor gives their value.
    pub fn open_atoms(&self) -> impl Iterator<Item = AtomId> {
        self.open.values().filter_map(|&node| self.tables.nodes[node].atom)
    }

    /// The node of an atom that something other than the program's rules can make true.
    pub fn open_node(&mut self, name: TermId) -> NodeId {
        *self.open.entry(name).or_insert_with(|| self.tables.node(name, Origin::Input, Some(self.program.atom(name))))
    }
}
