//! The table of each call: its answers, and the consumers that wait for more.
//!
//! A table is *complete* once nothing can add to it. Tables that read each other are completed together. They are the
//! strongly connected components of the calls, which a path-based search (Gabow, 2000) finds during the run: each
//! incomplete table is on the completion stack, and reading one merges all above it into its component.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Caller;
use super::errors::{Floundering, Site};
use super::proofs::{Condition, Origin, ProofGraph, ProofNodeId};
use crate::base::id::{Id, IdVec, id};
use crate::base::term::{TermId, Terms};
use crate::ground::prolog::clauses::database::{HeadId, PredicateId};

id!(pub TableId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum AnswerMode {
    /// One answer for each distinct instance of the goal.
    Solutions,
    /// One answer for each proof, in Prolog's order. Where proofs go round a cycle, equal answers merge.
    Proofs,
    /// The same for `once` and conditions. It omits the proofs after a certain one of the same answer.
    Order,
}

/// A call up to the names of its variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub predicate: PredicateId,
    pub goal: TermId,
    pub mode: AnswerMode,
    /// Whether the answers need be right only where the evidence holds.
    pub pruned: bool,
}

/// How the answers to a goal with variables may differ from what each of its instances would answer.
#[derive(Clone, Copy, Default)]
pub struct Caveats {
    /// They rest on a test such as `var(X)` that saw a free variable.
    pub impure: bool,
    /// Some instance that holds may not be among them as a ground answer.
    pub partial: bool,
}

pub struct Table {
    pub call: Call,
    /// The goal in the user's text that led here first.
    pub site: Site,
    pub answers: SmallVec<[ProofNodeId; 2]>,
    pub caveats: Caveats,
    /// Why some answers are missing. Callers are delayed until they can make a more specific call.
    pub floundered: Option<Rc<Floundering>>,
    /// The node that holds when some answer does.
    some: Option<ProofNodeId>,
    /// Its place on the completion stack, until it is complete.
    stack_place: Option<u32>,
    /// Whether the goal has no variable.
    ground: bool,
    /// Whether some answer has a variable.
    pub has_general_answer: bool,
}

impl Table {
    pub fn is_incomplete(&self) -> bool {
        self.stack_place.is_some()
    }

    /// Whether the answers do not depend on the order of proofs, or on which arguments the call left free.
    pub fn is_logical(&self) -> bool {
        self.call.mode == AnswerMode::Solutions && !self.caveats.impure
    }

    /// Whether each answer is a ground atom with all its derivations, so that it holds just when that atom does.
    ///
    /// For `s(_) :- u. s(k) :- v.` the call `s(Y)` has the answer `s(k)` by `v` alone, but the atom `s(k)` holds by
    /// either clause. A caller that goes on to test `Y == k` can tell the difference.
    pub fn answers_are_atoms(&self) -> bool {
        self.is_logical() && !self.has_general_answer
    }

    fn has_one_answer(&self) -> bool {
        self.ground && self.call.mode == AnswerMode::Solutions
    }

    pub fn inherit(&mut self, caveats: Caveats) {
        self.caveats.impure |= caveats.impure && !self.ground;
        self.caveats.partial |= caveats.partial && !self.ground;
    }
}

struct Incomplete {
    table: TableId,
    /// They get each later answer.
    consumers: Vec<Rc<Caller>>,
    /// Whether a caller has negated it. If it then flounders, so does its whole component.
    negated: bool,
}

#[derive(Default)]
pub struct Tables {
    pub tables: IdVec<TableId, Table>,
    pub proofs: ProofGraph,
    by_call: FxHashMap<Call, TableId>,
    by_answer: FxHashMap<(TableId, TermId), ProofNodeId>,
    completion_stack: Vec<Incomplete>,
    /// The places on the completion stack at which components start.
    leaders: Vec<u32>,
    /// For a predicate, maybe a last argument, and whether it is pruned: the table that asked for every such atom.
    general: FxHashMap<(PredicateId, Option<TermId>, bool), TableId>,
}

impl Tables {
    pub fn size(&self) -> usize {
        self.tables.len() + self.proofs.size()
    }

    pub fn depth(&self) -> usize {
        self.completion_stack.len()
    }

    /// The table of a call that was made before, or that a more general call has answered.
    /// A table that is not pruned serves a pruned call too.
    pub fn find(&mut self, terms: &Terms, call: Call, site: Site) -> Option<TableId> {
        match self.find_alike(terms, call, site) {
            None if call.pruned => self.find_alike(terms, Call { pruned: false, ..call }, site),
            found => found,
        }
    }

    fn find_alike(&mut self, terms: &Terms, call: Call, site: Site) -> Option<TableId> {
        if let Some(&table) = self.by_call.get(&call) {
            return Some(table);
        }
        if call.mode != AnswerMode::Solutions || !terms.is_ground(call.goal) {
            return None;
        }
        let last = terms.arguments(call.goal).last().copied();
        let mut general =
            [None, last].into_iter().filter_map(|last| self.general.get(&(call.predicate, last, call.pruned)));
        let general = general.find(|&&id| {
            let table = &self.tables[id];
            !table.is_incomplete() && table.floundered.is_none() && !table.caveats.impure && !table.caveats.partial
        })?;
        Some(self.specialise(terms, *general, call.goal, site))
    }

    /// Answers a ground call from the complete table of a more general one.
    pub fn specialise(&mut self, terms: &Terms, general: TableId, goal: TermId, site: Site) -> TableId {
        let (answer, call) = (self.find_answer(general, goal), Call { goal, ..self.tables[general].call });
        let table = self.create(terms, call, site);
        self.tables[table].answers.extend(answer);
        self.by_call.insert(call, table);
        table
    }

    /// The answer of a table that has this term.
    fn find_answer(&self, id: TableId, term: TermId) -> Option<ProofNodeId> {
        let table = &self.tables[id];
        if table.has_one_answer() { table.answers.first() } else { self.by_answer.get(&(id, term)) }.copied()
    }

    /// Makes later calls start afresh.
    pub fn forget(&mut self) {
        self.by_call.clear();
        self.general.clear();
    }

    /// Makes later calls pass over the tables from `first` on, whose evaluation was stopped.
    pub fn abandon(&mut self, first: usize) {
        for id in (first as u32..self.tables.len() as u32).map(TableId) {
            self.tables[id].stack_place = None;
            if self.by_call.get(&self.tables[id].call) == Some(&id) {
                self.by_call.remove(&self.tables[id].call);
            }
        }
        self.general.retain(|_, id| id.index() < first);
        self.completion_stack.clear();
        self.leaders.clear();
    }

    fn create(&mut self, terms: &Terms, call: Call, site: Site) -> TableId {
        let (answers, caveats, ground) = (SmallVec::new(), Caveats::default(), terms.is_ground(call.goal));
        self.tables.push(Table {
            call,
            site,
            answers,
            caveats,
            floundered: None,
            some: None,
            stack_place: None,
            ground,
            has_general_answer: false,
        })
    }

    /// Creates an incomplete table, which no other call finds unless it is shared.
    pub fn push(&mut self, terms: &Terms, call: Call, site: Site) -> TableId {
        let (table, place) = (self.create(terms, call, site), self.completion_stack.len() as u32);
        self.tables[table].stack_place = Some(place);
        self.leaders.push(place);
        self.completion_stack.push(Incomplete { table, consumers: Vec::new(), negated: false });
        table
    }

    /// Lets later calls find a table.
    pub fn share(&mut self, terms: &Terms, table: TableId) {
        let call = self.tables[table].call;
        self.by_call.insert(call, table);
        if let ([free @ .., last], AnswerMode::Solutions, false) =
            (terms.arguments(call.goal), call.mode, terms.is_ground(call.goal))
            && (0..).zip(free).all(|(index, &argument)| terms.as_variable(argument) == Some(index))
            && (terms.is_ground(*last) || terms.as_variable(*last) == Some(free.len() as u32))
        {
            self.general.insert((call.predicate, terms.is_ground(*last).then_some(*last), call.pruned), table);
        }
    }

    /// Notes that the running clause reads an incomplete table, which puts the two in one component.
    fn depend(&mut self, table: TableId) -> Option<&mut Incomplete> {
        let place = self.tables[table].stack_place?;
        while self.leaders.pop_if(|leader| *leader > place).is_some() {}
        Some(&mut self.completion_stack[place as usize])
    }

    pub fn subscribe(&mut self, table: TableId, caller: Caller) {
        self.depend(table).expect("the table is incomplete").consumers.push(Rc::new(caller));
    }

    pub fn consumers(&self, table: TableId) -> &[Rc<Caller>] {
        self.tables[table].stack_place.map_or(&[], |place| &self.completion_stack[place as usize].consumers)
    }

    /// Called once a table's clauses, and all that they started, have run. A leader completes its component.
    pub fn leave(&mut self, table: TableId) {
        let place = self.tables[table].stack_place;
        let Some(first) = self.leaders.pop_if(|leader| Some(*leader) == place) else { return };
        let (mut caveats, mut floundered) = (Caveats::default(), None);
        for entry in &self.completion_stack[first as usize..] {
            let table = &self.tables[entry.table];
            caveats.impure |= table.caveats.impure;
            caveats.partial |= table.caveats.partial;
            floundered = floundered.or_else(|| table.floundered.clone().filter(|_| entry.negated));
        }
        for entry in self.completion_stack.drain(first as usize..) {
            let table = &mut self.tables[entry.table];
            table.stack_place = None;
            table.inherit(caveats);
            table.floundered = table.floundered.take().or_else(|| floundered.clone());
        }
    }

    /// The node that holds when some answer does, unless there can be no answer.
    pub fn some_answer(&mut self, id: TableId) -> Option<ProofNodeId> {
        if let Some(entry) = self.depend(id) {
            entry.negated = true;
        }
        let table = &self.tables[id];
        match (table.some, &table.answers[..]) {
            (_, []) if !table.is_incomplete() => None,
            (_, &[only]) if !table.is_incomplete() => Some(only),
            (Some(some), _) => Some(some),
            (None, answers) => {
                let (answers, origin) =
                    (answers.to_vec(), if table.has_one_answer() { Origin::Answer(id) } else { Origin::Other });
                let some = self.proofs.any_of(table.call.goal, origin, &answers);
                self.tables[id].some = Some(some);
                Some(some)
            }
        }
    }

    /// Records a derivation of an answer, and returns the answer if it is new.
    pub fn answer(&mut self, id: TableId, term: TermId, body: &[Condition], head: HeadId) -> Option<ProofNodeId> {
        let (table, fresh) = (&self.tables[id], ProofNodeId(self.proofs.nodes.len() as u32));
        let (node, is_new) = if table.has_one_answer() {
            (table.some.unwrap_or(fresh), table.answers.is_empty())
        } else {
            let on_cycle = !self.consumers(id).is_empty();
            let latest = self.by_answer.entry((id, term)).or_insert(fresh);
            let stays_apart = match table.call.mode {
                AnswerMode::Solutions => false,
                AnswerMode::Proofs => true,
                AnswerMode::Order => self.proofs.nodes.get(latest.index()).is_some_and(|node| !node.certain),
            };
            if stays_apart && !on_cycle {
                *latest = fresh;
            }
            (*latest, *latest == fresh)
        };
        if node == fresh {
            self.proofs.add(term, Origin::Answer(id), None);
        }
        self.proofs.derive(node, body, Some(head));
        let table = &mut self.tables[id];
        if is_new {
            table.answers.push(node);
            match table.some {
                _ if table.has_one_answer() => table.some = Some(node),
                Some(some) => self.proofs.derive(some, &[node.into()], None),
                None => {}
            }
        }
        is_new.then_some(node)
    }
}
