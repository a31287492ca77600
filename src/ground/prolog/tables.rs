//! The answers of each call, and the derivations behind them.
//!
//! A table is *open* until nothing can add to it. Tables that read each other close together: they are the strongly
//! connected components of the calls, which a path-based search finds as it goes.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::database::{HeadId, PredicateId};
use super::faults::{Site, Unbound};
use super::solver::Caller;
use crate::base::id::{Id, IdVec, id};
use crate::base::term::{TermId, Terms};
use crate::ground::program::{AtomId, ChoiceId};

id!(pub TableId);
id!(pub NodeId);
id!(DerivationId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    /// One answer for each distinct instance of the goal.
    Solutions,
    /// One answer for each proof, in Prolog's order. Where proofs go round a cycle, equal answers merge.
    Proofs,
    /// The same, without the proofs that come after a certain one of the same answer. They are never the first.
    Order,
}

/// A call up to the names of its variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub predicate: PredicateId,
    pub goal: TermId,
    pub mode: Mode,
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
    pub answers: SmallVec<[NodeId; 2]>,
    pub caveats: Caveats,
    /// Why the answers are incomplete. Callers wait until they can ask something more specific.
    pub stuck: Option<Rc<Unbound>>,
    /// The node that holds when some answer does.
    some: Option<NodeId>,
    /// Its place among the open tables.
    open: Option<u32>,
    /// Whether the goal has no variable.
    ground: bool,
    /// Whether some answer has a variable.
    pub has_general_answer: bool,
}

impl Table {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Whether an answer means what its term says, whichever call derived it.
    pub fn is_logical(&self) -> bool {
        self.call.mode == Mode::Solutions && !self.caveats.impure
    }

    /// Whether each answer is a ground atom with all its derivations, so that it holds just when that atom does.
    ///
    /// For `s(_) :- u. s(k) :- v.` the call `s(Y)` has the answer `s(k)` by `v` alone, but the atom `s(k)` holds by
    /// either clause. A caller that goes on to test `Y == k` can tell the difference.
    pub fn answers_are_atoms(&self) -> bool {
        self.is_logical() && !self.has_general_answer
    }

    fn has_one_answer(&self) -> bool {
        self.ground && self.call.mode == Mode::Solutions
    }

    pub fn inherit(&mut self, caveats: Caveats) {
        self.caveats.impure |= caveats.impure && !self.ground;
        self.caveats.partial |= caveats.partial && !self.ground;
    }
}

/// Something that is true or false in a stable model.
pub struct Node {
    pub term: TermId,
    pub origin: Origin,
    /// Whether it is known to hold. It then needs no derivation, and stands in no body.
    pub certain: bool,
    /// Its atom in the ground program, once it has one.
    pub atom: Option<AtomId>,
    last: Option<DerivationId>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Answer(TableId),
    Alternative(ChoiceId),
    /// An open atom, or a head of a disjunction.
    Input,
    /// It stands for several answers, or for an alternative whose label is 0 or 1.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition {
    pub node: NodeId,
    pub holds: bool,
}

impl From<NodeId> for Condition {
    fn from(node: NodeId) -> Condition {
        Condition { node, holds: true }
    }
}

pub type Conditions = SmallVec<[Condition; 4]>;

struct Derivation {
    body: std::ops::Range<u32>,
    /// The head of the clause that made it.
    head: Option<HeadId>,
    previous: Option<DerivationId>,
}

struct Open {
    table: TableId,
    /// They get each later answer.
    consumers: Vec<Rc<Caller>>,
    /// Whether a caller has gone on as if the answers would be complete.
    negated: bool,
}

#[derive(Default)]
pub struct Tables {
    pub tables: IdVec<TableId, Table>,
    pub nodes: IdVec<NodeId, Node>,
    derivations: IdVec<DerivationId, Derivation>,
    bodies: Vec<Condition>,
    by_call: FxHashMap<Call, TableId>,
    by_answer: FxHashMap<(TableId, TermId), NodeId>,
    open: Vec<Open>,
    /// The places in `open` at which components start.
    leaders: Vec<u32>,
    /// For a predicate, maybe a last argument, and whether it is pruned: the table that asked for every such atom.
    general: FxHashMap<(PredicateId, Option<TermId>, bool), TableId>,
}

impl Tables {
    pub fn size(&self) -> usize {
        self.tables.len() + self.nodes.len() + self.derivations.len()
    }

    pub fn depth(&self) -> usize {
        self.open.len()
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
        if call.mode != Mode::Solutions || !terms.is_ground(call.goal) {
            return None;
        }
        let last = terms.arguments(call.goal).last().copied();
        let mut general =
            [None, last].into_iter().filter_map(|last| self.general.get(&(call.predicate, last, call.pruned)));
        let general = general.find(|&&id| {
            let table = &self.tables[id];
            !table.is_open() && table.stuck.is_none() && !table.caveats.impure && !table.caveats.partial
        })?;
        Some(self.specialise(terms, *general, call.goal, site))
    }

    /// Answers a ground call from the closed table of a more general one.
    pub fn specialise(&mut self, terms: &Terms, general: TableId, goal: TermId, site: Site) -> TableId {
        let (answer, call) = (self.find_answer(general, goal), Call { goal, ..self.tables[general].call });
        let table = self.create(terms, call, site);
        self.tables[table].answers.extend(answer);
        self.by_call.insert(call, table);
        table
    }

    /// The answer of a table that has this term.
    fn find_answer(&self, id: TableId, term: TermId) -> Option<NodeId> {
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
            self.tables[id].open = None;
            if self.by_call.get(&self.tables[id].call) == Some(&id) {
                self.by_call.remove(&self.tables[id].call);
            }
        }
        self.general.retain(|_, id| id.index() < first);
        self.open.clear();
        self.leaders.clear();
    }

    fn create(&mut self, terms: &Terms, call: Call, site: Site) -> TableId {
        let (answers, caveats, ground) = (SmallVec::new(), Caveats::default(), terms.is_ground(call.goal));
        self.tables.push(Table {
            call,
            site,
            answers,
            caveats,
            stuck: None,
            some: None,
            open: None,
            ground,
            has_general_answer: false,
        })
    }

    /// Opens a table that no other call will find.
    pub fn open(&mut self, terms: &Terms, call: Call, site: Site) -> TableId {
        let (table, place) = (self.create(terms, call, site), self.open.len() as u32);
        self.tables[table].open = Some(place);
        self.leaders.push(place);
        self.open.push(Open { table, consumers: Vec::new(), negated: false });
        table
    }

    /// Lets later calls find a table.
    pub fn share(&mut self, terms: &Terms, table: TableId) {
        let call = self.tables[table].call;
        self.by_call.insert(call, table);
        if let ([free @ .., last], Mode::Solutions, false) =
            (terms.arguments(call.goal), call.mode, terms.is_ground(call.goal))
            && (0..).zip(free).all(|(index, &argument)| terms.as_variable(argument) == Some(index))
            && (terms.is_ground(*last) || terms.as_variable(*last) == Some(free.len() as u32))
        {
            self.general.insert((call.predicate, terms.is_ground(*last).then_some(*last), call.pruned), table);
        }
    }

    /// Notes that the running clause reads an open table, which puts the two in one component.
    fn depend(&mut self, table: TableId) -> Option<&mut Open> {
        let place = self.tables[table].open?;
        while self.leaders.pop_if(|leader| *leader > place).is_some() {}
        Some(&mut self.open[place as usize])
    }

    pub fn subscribe(&mut self, table: TableId, caller: Caller) {
        self.depend(table).expect("the table is open").consumers.push(Rc::new(caller));
    }

    pub fn consumers(&self, table: TableId) -> &[Rc<Caller>] {
        self.tables[table].open.map_or(&[], |place| &self.open[place as usize].consumers)
    }

    /// Called once a table's clauses, and all that they started, have run. A leader closes its component.
    pub fn leave(&mut self, table: TableId) {
        let place = self.tables[table].open;
        let Some(first) = self.leaders.pop_if(|leader| Some(*leader) == place) else { return };
        let (mut caveats, mut stuck) = (Caveats::default(), None);
        for open in &self.open[first as usize..] {
            let table = &self.tables[open.table];
            caveats.impure |= table.caveats.impure;
            caveats.partial |= table.caveats.partial;
            stuck = stuck.or_else(|| table.stuck.clone().filter(|_| open.negated));
        }
        for open in self.open.drain(first as usize..) {
            let table = &mut self.tables[open.table];
            table.open = None;
            table.inherit(caveats);
            table.stuck = table.stuck.take().or_else(|| stuck.clone());
        }
    }

    pub fn node(&mut self, term: TermId, origin: Origin, atom: Option<AtomId>) -> NodeId {
        self.nodes.push(Node { term, origin, certain: false, atom, last: None })
    }

    /// A new node that holds when one of these does.
    pub fn any_of(&mut self, term: TermId, origin: Origin, nodes: &[NodeId]) -> NodeId {
        let any = self.node(term, origin, None);
        nodes.iter().for_each(|&node| self.derive(any, &[node.into()], None));
        any
    }

    /// The node that holds when some answer does, unless there can be no answer.
    pub fn some_answer(&mut self, id: TableId) -> Option<NodeId> {
        if let Some(open) = self.depend(id) {
            open.negated = true;
        }
        let table = &self.tables[id];
        match (table.some, &table.answers[..]) {
            (_, []) if !table.is_open() => None,
            (_, &[only]) if !table.is_open() => Some(only),
            (Some(some), _) => Some(some),
            (None, answers) => {
                let (answers, origin) =
                    (answers.to_vec(), if table.has_one_answer() { Origin::Answer(id) } else { Origin::Other });
                let some = self.any_of(table.call.goal, origin, &answers);
                self.tables[id].some = Some(some);
                Some(some)
            }
        }
    }

    /// Records a derivation of an answer, and returns the answer if it is new.
    pub fn answer(&mut self, id: TableId, term: TermId, body: &[Condition], head: HeadId) -> Option<NodeId> {
        let (table, fresh) = (&self.tables[id], NodeId(self.nodes.len() as u32));
        let (node, is_new) = if table.has_one_answer() {
            (table.some.unwrap_or(fresh), table.answers.is_empty())
        } else {
            let on_cycle = !self.consumers(id).is_empty();
            let latest = self.by_answer.entry((id, term)).or_insert(fresh);
            let stays_apart = match table.call.mode {
                Mode::Solutions => false,
                Mode::Proofs => true,
                Mode::Order => self.nodes.get(latest.index()).is_some_and(|node| !node.certain),
            };
            if stays_apart && !on_cycle {
                *latest = fresh;
            }
            (*latest, *latest == fresh)
        };
        if node == fresh {
            self.node(term, Origin::Answer(id), None);
        }
        self.derive(node, body, Some(head));
        let table = &mut self.tables[id];
        if is_new {
            table.answers.push(node);
            match table.some {
                _ if table.has_one_answer() => table.some = Some(node),
                Some(some) => self.derive(some, &[node.into()], None),
                None => {}
            }
        }
        is_new.then_some(node)
    }

    fn derive(&mut self, id: NodeId, body: &[Condition], head: Option<HeadId>) {
        if self.nodes[id].certain {
            return;
        }
        let start = self.bodies.len() as u32;
        self.bodies.extend(body.iter().filter(|condition| !(condition.holds && self.nodes[condition.node].certain)));
        let (body, node) = (start..self.bodies.len() as u32, &mut self.nodes[id]);
        if body.is_empty() {
            (node.certain, node.last) = (true, None);
        } else {
            node.last = Some(self.derivations.push(Derivation { body, head, previous: node.last }));
        }
    }

    /// Whether something other than its derivations gives a node its value: a choice, a disjunction or a step.
    pub fn is_input(&self, node: NodeId) -> bool {
        matches!(self.nodes[node].origin, Origin::Alternative(_) | Origin::Input)
    }

    /// The bodies that derive a node, the latest first. A certain node has just the empty one.
    pub fn derivations(&self, node: NodeId) -> impl Iterator<Item = (&[Condition], Option<HeadId>)> {
        let node = &self.nodes[node];
        let chain = std::iter::successors(node.last, |&id| self.derivations[id].previous).map(|id| {
            let Derivation { body, head, .. } = &self.derivations[id];
            (&self.bodies[body.start as usize..body.end as usize], *head)
        });
        chain.chain(node.certain.then_some((&[][..], None)))
    }
}
