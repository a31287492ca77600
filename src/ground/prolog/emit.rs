//! From derivations to the rules of the ground program. Only what is asked for, and what that reads, is written.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::builtins::Builtin;
use super::clauses::control::Control;
use super::clauses::database::{HeadId, PredicateId, Scope};
use super::resolver::bindings::Bindings;
use super::resolver::compile::Callee;
use super::resolver::errors::Site;
use super::resolver::proofs::{Condition, Conditions, Origin, ProofNodeId};
use super::resolver::tables::{AnswerMode, Call, TableId};
use super::resolver::{Disjunction, Resolver};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::term::{TermId, Terms};
use crate::ground::program::{AtomId, Literal, Rule};

/// Resolves goals, and writes the derivations of their answers as rules.
pub struct Grounder<'a> {
    pub resolver: Resolver<'a>,
    /// The nodes that have an atom, and whose rules are still to be written.
    pending: Vec<ProofNodeId>,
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
    pub fn new(resolver: Resolver<'a>) -> Grounder<'a> {
        Grounder {
            resolver,
            pending: Vec::new(),
            unnamed: FxHashMap::default(),
            pruned: false,
            frozen: FxHashSet::default(),
        }
    }

    /// The table of any goal. It may have floundered.
    pub fn table(&mut self, goal: TermId, site: Site) -> Result<TableId> {
        let resolver = &mut self.resolver;
        let is_atom =
            matches!(Control::of(&mut resolver.program.terms, &resolver.database, Scope::User, goal), Control::Atom);
        let predicate = match is_atom.then(|| resolver.callee(goal, Scope::User)).transpose()? {
            Some(Callee::Predicate(predicate)) => predicate,
            Some(Callee::Undefined) => {
                resolver.undefined(goal).map_err(|error| error.at(resolver.place(site)))?;
                resolver.database.anonymous()
            }
            _ => resolver.auxiliary(goal, goal, Scope::User, site.clause),
        };
        resolver.solve(Call { predicate, goal, mode: AnswerMode::Solutions, pruned: self.pruned }, None, site)
    }

    pub fn site(&self, head: HeadId) -> Site {
        Site { clause: self.resolver.database.clause_of(head).span, goal: self.resolver.database.heads[head].atom }
    }

    /// The table of what one clause derives for a goal. It may have floundered.
    pub fn table_by(&mut self, head: HeadId, goal: TermId) -> Result<TableId> {
        let call = Call {
            predicate: self.resolver.database.heads[head].predicate,
            goal,
            mode: AnswerMode::Solutions,
            pruned: false,
        };
        self.resolver.solve(call, Some(head), self.site(head))
    }

    /// The answers of a table. It is an error if the table floundered.
    pub fn answers(&mut self, table: TableId, site: Site) -> Result<Vec<(TermId, ProofNodeId)>> {
        let tables = &self.resolver.tables;
        match tables.tables[table].floundered.clone() {
            Some(unbound) => Err(self.resolver.floundering_error(&unbound, site)),
            None => {
                Ok(tables.tables[table].answers.iter().map(|&node| (tables.proofs.nodes[node].term, node)).collect())
            }
        }
    }

    /// The same, and they must be ground.
    pub fn ground_answers(&mut self, table: TableId, site: Site) -> Result<Vec<(TermId, ProofNodeId)>> {
        let answers = self.answers(table, site)?;
        match answers.iter().find(|&&(term, _)| !self.resolver.program.terms.is_ground(term)) {
            Some(&(term, _)) => Err(self.resolver.not_ground(term, site)),
            None => Ok(answers),
        }
    }

    /// Every instance of one clause's head.
    pub fn derived(&mut self, head: HeadId) -> Result<Vec<(TermId, ProofNodeId)>> {
        let site = self.site(head);
        self.table_by(head, site.goal).and_then(|table| self.answers(table, site))
    }

    /// Grounds an atom without variables under its own name, even if it cannot hold.
    pub fn ground_atom(&mut self, goal: TermId, site: Site) -> Result<AtomId> {
        let table = self.table(goal, site)?;
        self.answers(table, site)?.into_iter().for_each(|(_, node)| _ = self.publish(node));
        Ok(self.resolver.program.atom(goal))
    }

    /// Makes the atom that an answer names hold where the answer does.
    pub fn publish(&mut self, node: ProofNodeId) -> AtomId {
        let atom = self.atom(node);
        let named = self.resolver.program.atom(self.resolver.tables.proofs.nodes[node].term);
        if named != atom && !self.frozen.contains(&named) {
            self.resolver.program.rules.push(Rule::new([named], [atom.into()], None));
        }
        named
    }

    /// The atom of a node, whose rules will be written.
    pub fn atom(&mut self, id: ProofNodeId) -> AtomId {
        let Resolver { program, tables, database, .. } = &mut self.resolver;
        let node = &mut tables.proofs.nodes[id];
        *node.atom.get_or_insert_with(|| {
            self.pending.push(id);
            let table = match node.origin {
                Origin::Answer(table) if tables.tables[table].call.mode == AnswerMode::Solutions => {
                    &tables.tables[table]
                }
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
        for rule in self.resolver.program.rules.iter() {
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
    pub fn bodies(&mut self, node: ProofNodeId) -> SmallVec<[(Body, Option<Span>); 2]> {
        let Resolver { tables, database, .. } = &self.resolver;
        let own = |(body, head): (_, Option<_>)| {
            (Conditions::from_slice(body), head.map(|head| database.clause_of(head).span))
        };
        let derivations: SmallVec<[_; 2]> = tables.proofs.derivations(node).map(own).collect();
        derivations.iter().rev().map(|(body, origin)| (self.literals_of(body), *origin)).collect()
    }

    pub fn constraints(&mut self) -> Result<()> {
        for head in self.resolver.database.constraints.clone() {
            let Site { clause, .. } = self.site(head);
            if let Some(goal) = self.resolver.database.clause_of(head).body
                && self.only_writes(goal)?
            {
                self.resolver.warn_of_output(Site { clause, goal });
                continue;
            }
            for (_, node) in self.derived(head)? {
                for (body, _) in self.bodies(node) {
                    self.resolver.program.rules.push(Rule::new([], body, Some(clause)));
                }
            }
        }
        Ok(())
    }

    /// Whether `:- body` is a directive such as `:- writeln(hello).` It is not if `writeln/1` is the program's own.
    fn only_writes(&mut self, body: TermId) -> Result<bool> {
        for goal in self.resolver.program.terms.operands(Terms::AND, body) {
            if !matches!(self.resolver.callee(goal, Scope::User)?, Callee::Builtin(Builtin::Output)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The ground heads of a disjunctive rule.
    pub fn heads_of(&mut self, disjunction: &Disjunction) -> Result<Vec<(TermId, Site)>> {
        let variables = self.resolver.compile(disjunction.clause)?.required;
        let clause = self.resolver.database.clauses[disjunction.clause].clone();
        let mut bindings = Bindings::new(clause.variables);
        bindings.matches(&self.resolver.program.terms, variables, disjunction.values);
        let instance = |head| {
            let site = self.site(head);
            Ok((bindings.resolve(&mut self.resolver.program.terms, site.goal)?, site))
        };
        clause.heads().map(instance).collect()
    }

    /// Writes a disjunctive rule, and grounds those of its heads that have not been `asked`.
    fn disjunction(&mut self, disjunction: Disjunction, asked: &mut FxHashSet<TermId>) -> Result<()> {
        let heads = self.heads_of(&disjunction)?;
        let is_frozen = |head| self.resolver.program.find_atom(head).is_some_and(|atom| self.frozen.contains(&atom));
        if heads.iter().any(|&(head, _)| is_frozen(head)) {
            return Ok(());
        }
        let mut atoms = Vec::new();
        for (head, site) in heads {
            atoms.push(if asked.insert(head) {
                self.ground_atom(head, site)?
            } else {
                self.resolver.program.atom(head)
            });
        }
        let origin = self.resolver.database.clauses[disjunction.clause].span;
        let rule = Rule::new(atoms, self.literals_of(&disjunction.body), Some(origin));
        self.resolver.program.rules.push(rule);
        Ok(())
    }

    /// Writes the rules of every atom that has been handed out, and grounds the other heads of disjunctions.
    pub fn flush(&mut self) -> Result<()> {
        let (mut seen, mut asked) = (FxHashSet::default(), FxHashSet::default());
        while let Some(disjunction) = self.resolver.disjunctions.pop() {
            if seen.insert(disjunction.clone()) {
                self.disjunction(disjunction, &mut asked)?;
            }
        }
        let mut written = 0usize;
        while let Some(node) = self.pending.pop() {
            written += 1;
            if written.is_multiple_of(4096) {
                self.resolver.budget.check()?;
            }
            let atom = self.atom(node);
            if self.frozen.contains(&atom) {
                continue;
            }
            for (body, origin) in self.bodies(node) {
                self.resolver.program.rules.push(Rule::new([atom], body, origin));
            }
        }
        Ok(())
    }
}
