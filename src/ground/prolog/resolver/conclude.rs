//! The end of a clause's body, where it gives an answer or flounders.

use std::rc::Rc;

use itertools::Itertools;

use super::compile::{Callee, Instruction, Operation};
use super::errors::{Floundering, Need};
use super::proofs::{Conditions, Origin, ProofNodeId};
use super::tables::{Caveats, TableId};
use super::{Disjunction, Frame, Next, Resolver, Solutions, Task};
use crate::base::error::Result;
use crate::base::term::TermId;
use crate::ground::declare::derives_open_atom;
use crate::ground::program::AtomId;
use crate::ground::prolog::clauses::database::{ClauseKind, Head, PredicateId, Scope};

impl Resolver<'_> {
    pub fn conclude(&mut self, mut frame: Box<Frame>) -> Result<Next> {
        let (head, position) = (self.database.heads[frame.head], frame.position(None));
        let goal = self.tables.tables[frame.table].call.goal;
        let terms = &mut self.program.terms;
        let answer = if terms.is_ground(goal) { Ok(goal) } else { frame.bindings.resolve(terms, head.atom) };
        let answer = answer.map_err(|error| self.locate(error, position))?;
        let is_general = !self.program.terms.is_ground(answer);
        if is_general {
            self.spend_on(answer).map_err(|error| self.locate(error, position))?;
        }
        if let Some(instances) = self.declared_instances(frame.table, head, answer) {
            return Ok(self.each(frame, head.atom, instances));
        }
        if let Some((needed, instances)) =
            self.negated_instances(&frame).map_err(|error| self.locate(error, position))?
        {
            self.tables.tables[frame.table].inherit(Caveats { impure: false, partial: true });
            return Ok(self.each(frame, needed, instances));
        }
        if let Some(floundering) = self.floundering(&frame, head)? {
            return self.flounder(&frame, floundering).map(|()| None).map_err(|error| self.locate(error, position));
        }

        let clause = &self.database.clauses[head.clause];
        let has_domain = self.database.predicates[head.predicate].domain.is_some();
        if has_domain {
            self.fluent_predicates.check(&self.program.terms, answer, || Some(clause.span))?;
        }
        match clause.kind {
            ClauseKind::Open => frame.conditions.push(self.open[&answer].into()),
            _ if has_domain && self.open.contains_key(&answer) => {
                let atom = self.program.atom(answer);
                return Err(derives_open_atom(&self.program, atom, clause.span));
            }
            ClauseKind::Plain => {}
            ClauseKind::Choice { .. } => {
                if self.draw(&frame)?.is_some_and(|drawn| !self.assume(&mut frame, drawn)) {
                    return Ok(None);
                }
            }
            ClauseKind::Disjunctive => {
                self.disjoin(&mut frame, answer).map_err(|error| self.locate(error, position))?
            }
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
        let Some(delayed) = frame.delayed.first() else { return Ok(None) };
        let Instruction { operation: Operation::Not { callee, needed, .. }, term, .. } =
            self.compiled.instructions[delayed.instruction]
        else {
            return Ok(None);
        };
        let is_chosen = self.enumerating.contains(&self.site(frame.position(Some(delayed.instruction))));
        let Some(domain) =
            self.domain(callee).filter(|_| is_chosen && !frame.bindings.is_ground(&self.program.terms, needed))
        else {
            return Ok(None);
        };
        let (terms, mut values) = (&mut self.program.terms, Vec::new());
        for instance in self.database.candidates(terms, domain, delayed.goal) {
            let mut bindings = frame.bindings.clone();
            if bindings.matches(terms, term, self.database.heads[instance].atom) {
                values.push(bindings.resolve(terms, needed)?);
            }
        }
        let listed: Vec<_> = values.into_iter().unique().map(|value| (value, Conditions::new())).collect();
        Ok(Some((needed, Solutions::Listed(listed.into_iter()))))
    }

    /// Why a clause flounders, if it does: the innermost goal in the user's text that lacks a value.
    fn floundering(&mut self, frame: &Frame, head: Head) -> Result<Option<Rc<Floundering>>> {
        let (instruction, mut needed, need) = match (frame.delayed.first(), self.database.clauses[head.clause].kind) {
            (None, ClauseKind::Plain | ClauseKind::Open) => return Ok(None),
            (None, _) if self.database.clauses[head.clause].variables == 0 => return Ok(None),
            (None, ClauseKind::Choice { .. }) => (None, self.compile(head.clause)?.required, Need::Choice),
            (None, ClauseKind::Disjunctive) => (None, self.compile(head.clause)?.required, Need::Disjunction),
            (Some(delayed), _) => {
                let inner = delayed.cause.and_then(|table| self.tables.tables[table].floundered.clone());
                if let Some(inner) = inner.filter(|inner| inner.need != Need::Library) {
                    return Ok(Some(inner));
                }
                let instruction = &self.compiled.instructions[delayed.instruction];
                match instruction.operation {
                    Operation::Not { callee, needed, .. } => {
                        (Some(delayed.instruction), needed, Need::Negation { of_fluent: self.domain(callee).is_some() })
                    }
                    _ => (Some(delayed.instruction), instruction.term, Need::Goal),
                }
            }
        };
        let terms = &mut self.program.terms;
        if let Some(("is", &[_, expression])) = terms.parts(needed) {
            needed = expression;
        }
        if instruction.is_none() && frame.bindings.is_ground(terms, needed) {
            return Ok(None);
        }
        let mut variables = Vec::new();
        terms.each_variable(needed, &mut |variable| variables.push(variable));
        let variables: Vec<TermId> = variables.into_iter().map(|variable| terms.variable(variable)).collect();
        let variable = variables.into_iter().find(|&variable| !frame.bindings.is_ground(terms, variable));
        let need = if self.database.clauses[head.clause].scope == Scope::Library { Need::Library } else { need };
        Ok(Some(Rc::new(Floundering { site: self.site(frame.position(instruction)), variable, need })))
    }

    /// Marks a table as floundered. Its consumers delay their call, and make it again once they have bound more.
    fn flounder(&mut self, frame: &Frame, floundering: Rc<Floundering>) -> Result<()> {
        let floundered = &mut self.tables.tables[frame.table].floundered;
        if floundered.is_none() {
            *floundered = Some(floundering);
            for caller in self.tables.consumers(frame.table).to_vec() {
                let delayed = self.delay(caller.frame.clone(), caller.instruction, Some(frame.table))?;
                self.agenda.extend(delayed.map(Task::Resume));
            }
        }
        Ok(())
    }

    /// Records a disjunctive rule over the named atoms of its heads. The answer holds where its named atom does.
    fn disjoin(&mut self, frame: &mut Frame, answer: TermId) -> Result<()> {
        let clause = self.database.heads[frame.head].clause;
        let variables = self.compile(clause)?.required;
        let values = frame.bindings.resolve(&mut self.program.terms, variables)?;
        self.disjunctions.push(Disjunction { clause, values, body: frame.conditions.clone() });
        frame.conditions.push(self.tables.proofs.add(answer, Origin::Input, Some(self.program.atom(answer))).into());
        Ok(())
    }

    /// The atoms that a step or a monitor gives their value.
    pub fn open_atoms(&self) -> impl Iterator<Item = AtomId> {
        self.open.values().filter_map(|&node| self.tables.proofs.nodes[node].atom)
    }

    /// The node of an atom that something other than the program's rules can make true.
    pub fn open_node(&mut self, name: TermId) -> ProofNodeId {
        *self
            .open
            .entry(name)
            .or_insert_with(|| self.tables.proofs.add(name, Origin::Input, Some(self.program.atom(name))))
    }
}
