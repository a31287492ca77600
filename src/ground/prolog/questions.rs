//! Queries, evidence, and the atoms of options: which goals they ask, and what the ground program records of them.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::clauses::database::{ClauseKind, HeadId, Scope, extended};
use super::emit::Grounder;
use super::resolver::bindings::Bindings;
use super::resolver::errors::Site;
use super::resolver::proofs::ProofNodeId;
use crate::base::error::{Error, Result, nearest};
use crate::base::formula::Formula;
use crate::base::term::TermId;
use crate::ground::program::{AtomId, GroundProgram, Literal, Query};
use crate::ground::request::{Goal, Request};
use crate::syntax::prolog;

#[derive(Clone, Copy, PartialEq)]
enum GoalRole {
    Query {
        positive: bool,
    },
    Evidence,
    /// An atom of an option.
    Goal {
        timeless: bool,
    },
}

/// A goal whose instances are wanted.
pub struct TopGoal {
    pub goal: TermId,
    site: Site,
    role: GoalRole,
    /// The truth value that the evidence or `--given` gives the goal.
    pub observed: Option<bool>,
    /// The instances, once they are grounded. One that cannot hold has no node.
    pub instances: Option<Vec<(AtomId, Option<ProofNodeId>)>>,
}

impl TopGoal {
    /// The instances that the evidence gives a value. `--given 'p(_)'` says only that some instance holds.
    pub fn observations(&self) -> impl Iterator<Item = (AtomId, Option<ProofNodeId>, bool)> {
        let instances = self.instances.as_deref().unwrap_or_default();
        let covers_each = |&value: &bool| !value || self.role == GoalRole::Evidence || instances.len() == 1;
        let observed = self.observed.filter(covers_each);
        instances.iter().filter_map(move |&(atom, node)| Some((atom, node, observed?)))
    }

    fn atoms(&self) -> impl Iterator<Item = AtomId> {
        self.instances.iter().flatten().map(|&(atom, _)| atom)
    }
}

/// The answers to a question, before they have atoms.
pub struct GoalAnswers {
    nodes: Vec<ProofNodeId>,
    /// Whether a call of each answer by itself would agree with it.
    is_logical: bool,
}

impl Grounder<'_> {
    /// Lists the program's queries if they are wanted, the atoms of the options, and the evidence.
    pub fn questions(&mut self, request: &Request) -> Result<Vec<TopGoal>> {
        let mut questions = Vec::new();
        for head in self.heads_of_user("query", 1).into_iter().filter(|_| request.queries) {
            for term in self.stated(head)? {
                let (goal, positive, site) = self.literal(term, head)?;
                questions.push(TopGoal {
                    goal,
                    site,
                    role: GoalRole::Query { positive },
                    observed: None,
                    instances: None,
                });
            }
        }
        let first_goal = questions.len();
        for &goal in &request.goals {
            questions.push(self.option(goal)?);
        }
        request.given.iter().for_each(|&(position, value)| questions[first_goal + position].observed = Some(value));

        let mut heads = [1, 2].map(|arity| self.heads_of_user("evidence", arity)).concat();
        heads.sort_unstable();
        for head in heads {
            for term in self.stated(head)? {
                let Some(value) = self.truth_value(term, head)? else { continue };
                let (goal, positive, site) = self.literal(term, head)?;
                let observed = Some(value == positive);
                questions.push(TopGoal { goal, site, role: GoalRole::Evidence, observed, instances: None });
            }
        }
        Ok(questions)
    }

    /// The user's heads for `name/arity`.
    pub fn heads_of_user(&mut self, name: &str, arity: usize) -> Vec<HeadId> {
        self.resolver.database.heads_of(&mut self.resolver.program.terms, name, arity)
    }

    /// Runs calls that ProbLog would make too, and warns where it would take their goals in another order.
    pub fn in_goal_order<T>(&mut self, calls: impl FnOnce(&mut Self) -> T) -> T {
        self.resolver.warns_of_goal_order = true;
        let result = calls(self);
        self.resolver.warns_of_goal_order = false;
        result
    }

    /// The instances of a clause for `query` or `evidence`. As in ProbLog, it is enough that its body can hold.
    fn stated(&mut self, head: HeadId) -> Result<Vec<TermId>> {
        let clause = self.resolver.database.clause_of(head);
        if clause.kind != ClauseKind::Plain {
            let error = Error::new("a query or evidence must be the whole head of its clause, without a label");
            return Err(error
                .at(clause.span)
                .help("for evidence that is itself uncertain, observe an atom that it causes"));
        }
        if clause.body.is_none() {
            return Ok(vec![self.site(head).goal]);
        }
        let answers = self.in_goal_order(|grounder| grounder.derived(head))?;
        Ok(answers.into_iter().map(|(term, _)| term).collect())
    }

    /// The goal in the first argument of a statement, whether it is under an even number of negations, and its place.
    fn literal(&mut self, statement: TermId, head: HeadId) -> Result<(TermId, bool, Site)> {
        let terms = &mut self.resolver.program.terms;
        let (mut goal, mut positive) = (terms.arguments(statement)[0], true);
        while let Some(("\\+" | "not", &[inner])) = terms.parts(goal) {
            (goal, positive) = (inner, !positive);
        }
        let renumbered = Bindings::new(terms.variables(goal)).resolve(terms, goal)?;
        Ok((renumbered, positive, Site { goal, ..self.site(head) }))
    }

    /// The value that `evidence/1,2` states, unless it is `none`.
    fn truth_value(&mut self, evidence: TermId, head: HeadId) -> Result<Option<bool>> {
        let terms = &self.resolver.program.terms;
        let Some(&value) = terms.arguments(evidence).get(1) else { return Ok(Some(true)) };
        match terms.parts(value) {
            Some(("true", [])) => Ok(Some(true)),
            Some(("false", [])) => Ok(Some(false)),
            Some(("none", [])) => Ok(None),
            _ => {
                let error = Error::new(format!("evidence is `true` or `false`, not `{}`", terms.brief(value)));
                let site = Site { goal: value, ..self.site(head) };
                Err(error.at(self.resolver.place(site)))
            }
        }
    }

    fn option(&mut self, Goal { span, timeless }: Goal) -> Result<TopGoal> {
        let written = prolog::term(self.resolver.sources, span, &mut self.resolver.program.terms)?;
        let goal = if timeless { self.timed(written).map_err(|error| error.at(span))? } else { written };
        let site = Site { clause: span, goal: written };
        Ok(TopGoal { goal, site, role: GoalRole::Goal { timeless }, observed: None, instances: None })
    }

    /// The current-state atom of a fluent that is written without its time. Any other atom stays as it is.
    fn timed(&mut self, name: TermId) -> Result<TermId> {
        let resolver = &mut self.resolver;
        let time = resolver.program.terms.integer(0);
        let Some(timed) = extended(&mut resolver.program.terms, name, &[time]) else { return Ok(name) };
        let terms = &resolver.program.terms;
        let predicate = |atom| resolver.database.defined(terms, atom, Scope::User);
        let is_fluent =
            predicate(timed).is_some_and(|predicate| resolver.database.predicates[predicate].domain.is_some());
        match () {
            () if is_fluent && (resolver.open.contains_key(&timed) || !terms.is_ground(name)) => Ok(timed),
            () if is_fluent && predicate(name).is_none() => {
                let instances = resolver.program.process.instances();
                let (text, known) = (terms.show(name), instances.map(|instance| terms.show(instance.name)));
                let error = Error::new(format!("`{text}` is not a declared fluent"));
                Err(nearest(&text, known)
                    .into_iter()
                    .fold(error, |error, near| error.help(format!("did you mean `{near}`?"))))
            }
            () => Ok(name),
        }
    }

    /// Fills the tables for a question. A query may have an answer with variables, if that is certain.
    pub fn solve_question(&mut self, &TopGoal { goal, site, role, .. }: &TopGoal) -> Result<GoalAnswers> {
        let id = self.in_goal_order(|grounder| grounder.table(goal, site))?;
        let table = &self.resolver.tables.tables[id];
        let (is_logical, has_general_answer) = (table.is_logical(), table.has_general_answer);
        let may_be_general = matches!(role, GoalRole::Query { .. } | GoalRole::Goal { timeless: false });
        let mut nodes = Vec::new();
        for (term, node) in self.answers(id, site)? {
            let is_ground = self.resolver.program.terms.is_ground(term);
            if !(is_ground || (may_be_general && self.resolver.tables.proofs.nodes[node].certain)) {
                return Err(self.resolver.not_ground(term, site));
            }
            if is_ground && is_logical && has_general_answer {
                // The answers with variables may cover this one, so it has more derivations than this table shows.
                let own = self.table(term, site)?;
                nodes.extend(self.answers(own, site)?.into_iter().map(|(_, node)| node));
            } else {
                nodes.push(node);
            }
        }
        Ok(GoalAnswers { nodes, is_logical })
    }

    /// Gives the answers to a question their atoms.
    pub fn record_answers(&mut self, question: &mut TopGoal, answers: GoalAnswers) {
        let atom =
            |node| (if answers.is_logical { self.publish(node) } else { self.display_as_answer(node) }, Some(node));
        let mut instances: Vec<_> = answers.nodes.iter().copied().map(atom).collect();
        // That nothing matches a goal with variables is the answer to its negation, and contradicts its evidence.
        let needs_instance = match question.role {
            GoalRole::Query { positive } => !positive,
            GoalRole::Evidence => question.observed == Some(true),
            GoalRole::Goal { .. } => false,
        };
        if instances.is_empty() && (needs_instance || self.resolver.program.terms.is_ground(question.goal)) {
            instances.push((self.resolver.program.atom(question.goal), None));
        }
        question.instances = Some(instances);
    }

    pub fn ground_question(&mut self, question: &mut TopGoal) -> Result<()> {
        let answers = self.solve_question(question)?;
        self.record_answers(question, answers);
        Ok(())
    }

    /// An atom that prints as an answer, but is not the one that a call of that answer reads. With
    /// `p(X) :- var(X), X = 1.` the call `p(X)` has the answer `p(1)`, although the call `p(1)` fails.
    fn display_as_answer(&mut self, node: ProofNodeId) -> AtomId {
        let atom = self.atom(node);
        self.resolver.program.names[atom] = Some(self.resolver.tables.proofs.nodes[node].term);
        atom
    }
}

/// Adds the queries and the evidence to the program, and returns the instances of each option's atom, sorted as text.
pub fn record(program: &mut GroundProgram, questions: &[TopGoal]) -> Vec<Vec<AtomId>> {
    program.queries = queries(program, questions);
    let mut goals = Vec::new();
    for question in questions {
        match question.role {
            GoalRole::Query { .. } => {}
            GoalRole::Evidence => {
                let literals = question.observations().map(|(atom, _, value)| Literal::new(atom, value));
                program.evidence.extend(literals.map(|literal| (literal, question.site.clause)));
            }
            GoalRole::Goal { .. } => {
                let mut atoms: Vec<AtomId> = question.atoms().collect();
                atoms.sort_by_cached_key(|&atom| program.show(atom));
                goals.push(atoms);
            }
        }
    }
    goals
}

/// One query for each name and sign, sorted as text within each clause. An atom wins over an answer of its name.
fn queries(program: &GroundProgram, questions: &[TopGoal]) -> Vec<Query> {
    let mut rows = IndexMap::<_, _, FxBuildHasher>::default();
    for question in questions {
        let GoalRole::Query { positive } = question.role else { continue };
        for atom in question.atoms() {
            let name = program.names[atom].expect("an instance has a name");
            let (listed, _) = rows.entry((name, positive)).or_insert((atom, question.site.clause));
            if *listed != atom && program.find_atom(name) == Some(atom) {
                *listed = atom;
            }
        }
    }
    let query = |((_, positive), (atom, origin))| {
        let (text, formula) = (program.show(atom), Formula::Atom(atom));
        let (text, formula) = if positive { (text, formula) } else { (format!("\\+{text}"), !formula) };
        Query { text, formula, given: None, origin }
    };
    let mut queries: Vec<Query> = rows.into_iter().map(query).collect();
    for clause in queries.chunk_by_mut(|a, b| a.origin == b.origin) {
        clause.sort_by(|a, b| a.text.cmp(&b.text));
    }
    queries
}
