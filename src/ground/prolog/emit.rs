//! From derivations to the rules of the ground program. Only what is asked for, and what that reads, is written.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::bindings::Bindings;
use super::builtins::Builtin;
use super::control::Control;
use super::database::{HeadId, PredicateId, Scope};
use super::faults::Site;
use super::plan::Callee;
use super::solver::{Disjunction, Solver};
use super::tables::{Call, Condition, Conditions, Mode, NodeId, Origin, TableId};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::term::{TermId, Terms};
use crate::ground::program::{AtomId, Literal, Rule};

/// Asks the solver for goals, and writes their answers to its program.
pub struct Grounder<'a> {
    pub solver: Solver<'a>,
    /// The nodes that have an atom, and whose rules are still to be written.
    pending: Vec<NodeId>,
    /// The atoms that tables share, although they have no name: by predicate and answer, and by the goal too
    /// where the answer means something only for that goal.
    unnamed: FxHashMap<(PredicateId, TermId, Option<TermId>), AtomId>,
    /// Whether goals are now pruned by the evidence.
    pruned: bool,
    /// The atoms that had all their rules before pruning began. They get no others.
    frozen: FxHashSet<AtomId>,
}

pub type Body = SmallVec<[Literal; 2]>;

impl<'a> Grounder<'a> {
    pub fn new(solver: Solver<'a>) -> Grounder<'a> {
        Grounder {
            solver,
            pending: Vec::new(),
            unnamed: FxHashMap::default(),
            pruned: false,
            frozen: FxHashSet::default(),
        }
    }

    /// The table of any goal. It may be stuck.
    pub fn table(&mut self, goal: TermId, site: Site) -> Result<TableId> {
        let solver = &mut self.solver;
        let is_atom =
            matches!(Control::of(&mut solver.program.terms, &solver.database, Scope::User, goal), Control::Atom);
        let predicate = match is_atom.then(|| solver.callee(goal, Scope::User)).transpose()? {
            Some(Callee::Predicate(predicate)) => predicate,
            Some(Callee::Undefined) => {
                solver.undefined(goal).map_err(|error| error.at(solver.place(site)))?;
                solver.database.anonymous()
            }
            _ => solver.auxiliary(goal, goal, Scope::User, site.clause),
        };
        solver.solve(Call { predicate, goal, mode: Mode::Solutions, pruned: self.pruned }, None, site)
    }

    pub fn site(&self, head: HeadId) -> Site {
        Site { clause: self.solver.database.clause_of(head).span, goal: self.solver.database.heads[head].atom }
    }

    /// The table of what one clause derives for a goal. It may be stuck.
    pub fn table_by(&mut self, head: HeadId, goal: TermId) -> Result<TableId> {
        let call =
            Call { predicate: self.solver.database.heads[head].predicate, goal, mode: Mode::Solutions, pruned: false };
        self.solver.solve(call, Some(head), self.site(head))
    }

    /// The answers of a table, which must be complete.
    pub fn answers(&mut self, table: TableId, site: Site) -> Result<Vec<(TermId, NodeId)>> {
        let tables = &self.solver.tables;
        match tables.tables[table].stuck.clone() {
            Some(unbound) => Err(self.solver.unbound_error(&unbound, site)),
            None => Ok(tables.tables[table].answers.iter().map(|&node| (tables.nodes[node].term, node)).collect()),
        }
    }

    /// The same, and they must be ground.
    pub fn ground_answers(&mut self, table: TableId, site: Site) -> Result<Vec<(TermId, NodeId)>> {
        let answers = self.answers(table, site)?;
        match answers.iter().find(|&&(term, _)| !self.solver.program.terms.is_ground(term)) {
            Some(&(term, _)) => Err(self.solver.not_ground(term, site)),
            None => Ok(answers),
        }
    }

    /// Every instance of one clause's head.
    pub fn derived(&mut self, head: HeadId) -> Result<Vec<(TermId, NodeId)>> {
        let site = self.site(head);
        self.table_by(head, site.goal).and_then(|table| self.answers(table, site))
    }

    /// Grounds an atom without variables under its own name, even if it cannot hold.
    pub fn ground_atom(&mut self, goal: TermId, site: Site) -> Result<AtomId> {
        let table = self.table(goal, site)?;
        self.answers(table, site)?.into_iter().for_each(|(_, node)| _ = self.publish(node));
        Ok(self.solver.program.atom(goal))
    }

    /// Makes the atom that an answer names hold where the answer does.
    pub fn publish(&mut self, node: NodeId) -> AtomId {
        let atom = self.atom(node);
        let named = self.solver.program.atom(self.solver.tables.nodes[node].term);
        if named != atom && !self.frozen.contains(&named) {
            self.solver.program.rules.push(Rule::new([named], [atom.into()], None));
        }
        named
    }

    /// The atom of a node, whose rules will be written.
    pub fn atom(&mut self, id: NodeId) -> AtomId {
        let Solver { program, tables, database, .. } = &mut self.solver;
        let node = &mut tables.nodes[id];
        *node.atom.get_or_insert_with(|| {
            self.pending.push(id);
            let table = match node.origin {
                Origin::Answer(table) if tables.tables[table].call.mode == Mode::Solutions => &tables.tables[table],
                _ => return program.auxiliary_atom(),
            };
            let (Call { predicate, goal, .. }, is_atom) = (table.call, table.answers_are_atoms());
            if is_atom && database.predicates[predicate].name.is_some() {
                return program.atom(node.term);
            }
            let key = (predicate, node.term, (!is_atom).then_some(goal));
            *self.unnamed.entry(key).or_insert_with(|| program.auxiliary_atom())
        })
    }

    /// Writes all that is pending, and prunes every later goal. No atom that is written so far, and none of these,
    /// will get another rule, since a pruned rule is right only where the evidence holds.
    pub fn start_pruning(&mut self, observed: impl Iterator<Item = AtomId>) -> Result<()> {
        self.flush()?;
        for rule in self.solver.program.rules.iter() {
            self.frozen.extend(rule.head.iter().copied().chain(rule.body.iter().map(|literal| literal.atom())));
        }
        self.frozen.extend(observed);
        self.pruned = true;
        Ok(())
    }

    fn literals_of(&mut self, body: &[Condition]) -> Body {
        body.iter().map(|condition| Literal::new(self.atom(condition.node), condition.holds)).collect()
    }

    /// The bodies that derive a node, in the order in which they were found, each with its clause.
    pub fn bodies(&mut self, node: NodeId) -> SmallVec<[(Body, Option<Span>); 2]> {
        let Solver { tables, database, .. } = &self.solver;
        let own = |(body, head): (_, Option<_>)| {
            (Conditions::from_slice(body), head.map(|head| database.clause_of(head).span))
        };
        let derivations: SmallVec<[_; 2]> = tables.derivations(node).map(own).collect();
        derivations.iter().rev().map(|(body, origin)| (self.literals_of(body), *origin)).collect()
    }

    pub fn constraints(&mut self) -> Result<()> {
        for head in self.solver.database.constraints.clone() {
            let Site { clause, .. } = self.site(head);
            if let Some(goal) = self.solver.database.clause_of(head).body
                && self.only_writes(goal)?
            {
                self.solver.warn_of_output(Site { clause, goal });
                continue;
            }
            for (_, node) in self.derived(head)? {
                for (body, _) in self.bodies(node) {
                    self.solver.program.rules.push(Rule::new([], body, Some(clause)));
                }
            }
        }
        Ok(())
    }

    /// Whether `:- body` is a directive such as `:- writeln(hello).` It is not if `writeln/1` is the program's own.
    fn only_writes(&mut self, body: TermId) -> Result<bool> {
        for goal in self.solver.program.terms.operands(Terms::AND, body) {
            if !matches!(self.solver.callee(goal, Scope::User)?, Callee::Builtin(Builtin::Output)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The ground heads of a disjunctive rule.
    pub fn heads_of(&mut self, disjunction: &Disjunction) -> Result<Vec<(TermId, Site)>> {
        let variables = self.solver.plan(disjunction.clause)?.required;
        let clause = self.solver.database.clauses[disjunction.clause].clone();
        let mut bindings = Bindings::new(clause.variables);
        bindings.matches(&self.solver.program.terms, variables, disjunction.values);
        let instance = |head| {
            let site = self.site(head);
            Ok((bindings.resolve(&mut self.solver.program.terms, site.goal)?, site))
        };
        clause.heads().map(instance).collect()
    }

    /// Writes a disjunctive rule, and grounds those of its heads that have not been `asked`.
    fn disjunction(&mut self, disjunction: Disjunction, asked: &mut FxHashSet<TermId>) -> Result<()> {
        let heads = self.heads_of(&disjunction)?;
        let is_frozen = |head| self.solver.program.find_atom(head).is_some_and(|atom| self.frozen.contains(&atom));
        if heads.iter().any(|&(head, _)| is_frozen(head)) {
            return Ok(());
        }
        let mut atoms = Vec::new();
        for (head, site) in heads {
            atoms.push(if asked.insert(head) { self.ground_atom(head, site)? } else { self.solver.program.atom(head) });
        }
        let origin = self.solver.database.clauses[disjunction.clause].span;
        let rule = Rule::new(atoms, self.literals_of(&disjunction.body), Some(origin));
        self.solver.program.rules.push(rule);
        Ok(())
    }

    /// Writes the rules of every atom that has been handed out, and grounds the other heads of disjunctions.
    pub fn flush(&mut self) -> Result<()> {
        let (mut seen, mut asked) = (FxHashSet::default(), FxHashSet::default());
        while let Some(disjunction) = self.solver.disjunctions.pop() {
            if seen.insert(disjunction.clone()) {
                self.disjunction(disjunction, &mut asked)?;
            }
        }
        let mut written = 0usize;
        while let Some(node) = self.pending.pop() {
            written += 1;
            if written.is_multiple_of(4096) {
                self.solver.budget.check()?;
            }
            let atom = self.atom(node);
            if self.frozen.contains(&atom) {
                continue;
            }
            for (body, origin) in self.bodies(node) {
                self.solver.program.rules.push(Rule::new([atom], body, origin));
            }
        }
        Ok(())
    }
}
