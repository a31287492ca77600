//! Meyer's dynamic deontic logic: norms over complex actions (J.-J. Ch. Meyer, *A different approach to deontic
//! logic*, Notre Dame Journal of Formal Logic 29, 1988).
//!
//! A norm's [`action`]s are read one step at a time. The instances that are still open make the state of a
//! [`monitor`], which is minimised, given [`canonical`] numbers, and written as [`rules`] and one fluent.

pub mod action;
mod canonical;
mod diagram;
mod monitor;
mod rules;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use self::action::{Act, ActId, ActionAtom, ActionSyntax, Acts, Notation};
use self::canonical::{Alphabet, Numbering};
use self::monitor::Monitor;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::term::TermId;
use crate::ground::declare::no_action;
use crate::ground::process::{MonitorIdentity, Norm};
use crate::ground::program::{AtomId, GroundProgram, Literal, RuleId};

/// One ground `forbidden(Name, Action)` or `obliged(Name, Action)`.
struct Clause {
    action: TermId,
    obliged: bool,
    /// The atom that holds in the steps that start an instance, and its rules.
    starts: AtomId,
    rules: Vec<RuleId>,
}

/// The atoms that the state and the action fix.
pub struct OpenAtoms {
    /// The current value of each fluent, by its name.
    fluents: FxHashMap<TermId, AtomId>,
    current: FxHashSet<AtomId>,
    /// Those of which exactly one holds.
    exclusive: FxHashSet<AtomId>,
    concurrent: FxHashSet<AtomId>,
}

impl OpenAtoms {
    pub fn of(program: &GroundProgram) -> OpenAtoms {
        OpenAtoms {
            fluents: program.process.instances().map(|instance| (instance.name, instance.now)).collect(),
            current: program.process.instances().map(|instance| instance.now).collect(),
            exclusive: program.process.actions.iter().copied().collect(),
            concurrent: program.process.action_fluents.iter().copied().collect(),
        }
    }

    pub fn is_action(&self, atom: AtomId) -> bool {
        self.exclusive.contains(&atom) || self.concurrent.contains(&atom)
    }

    pub fn is_open(&self, atom: AtomId) -> bool {
        self.is_action(atom) || self.current.contains(&atom)
    }
}

/// Adds the rules and the memory fluent of each norm that `forbidden` or `obliged` declares.
pub fn add_monitors(program: &mut GroundProgram, budget: &Budget) -> Result<()> {
    if program.process.norms.is_empty() {
        return Ok(());
    }
    let (mut clauses, open) = (clauses(program), OpenAtoms::of(program));
    for norm in program.process.norms.clone() {
        if let Some(clauses) = clauses.remove(&norm.name) {
            add_monitor(program, &norm, &clauses, &open, budget)?;
        }
    }
    Ok(())
}

fn add_monitor(
    program: &mut GroundProgram,
    norm: &Norm,
    clauses: &[Clause],
    open: &OpenAtoms,
    budget: &Budget,
) -> Result<()> {
    let place =
        |clause: &Clause| clause.rules.iter().find_map(|&rule| program.rules[rule].origin).unwrap_or(norm.origin);
    let (mut acts, origin) = (Acts::default(), place(&clauses[0]));
    let start = |clause| start(clause, program, open, &mut acts).map_err(|error| error.at(place(clause)));
    let starts = clauses.iter().map(start).collect::<Result<Vec<_>>>()?;
    let (name, mentioned) = (program.terms.brief(norm.name), acts.atoms().collect());
    let mut monitor = Monitor::new(acts, &starts, &open.exclusive, &name, budget).map_err(|error| error.at(origin))?;
    budget.statistic(&format!("states in the monitor of {name}"), monitor.steps.len());

    let mut identity = None;
    if monitor.steps.len() > 1 {
        let alphabet = Alphabet::new(&monitor, &mentioned, |atom| canonical_name(atom, program, open));
        let numbering = alphabet.numbering(&monitor, budget)?;
        monitor.renumber(&numbering.numbers);
        identity = Some((numbering, alphabet.fingerprint(&monitor)));
    }
    let conditions = clauses.iter().map(|clause| clause.starts).collect();
    let fluent = rules::write(program, &monitor, norm, &conditions, origin);
    if let Some((fluent, (Numbering { numbers, depends_on_order }, fingerprint))) = fluent.zip(identity) {
        let identity =
            MonitorIdentity { norm: norm.name, fluent, fingerprint, canonical_numbers: numbers, depends_on_order };
        program.process.monitors.push(identity);
    }
    Ok(())
}

/// The name of an atom that a monitor reads. That of a clause's condition is the action that the clause forbids.
fn canonical_name(atom: AtomId, program: &GroundProgram, open: &OpenAtoms) -> String {
    let forbidden = |(_, clause): (TermId, Clause)| {
        let action = ActionSyntax::read(clause.action, &TermNotation { program, open }).ok()?;
        let action = if clause.obliged { ActionSyntax::Neg(action.into()) } else { action };
        Some(format!("forbidden({})", action.canonical_text(&|term| program.terms.show(term))))
    };
    clause_of(atom, program).and_then(forbidden).unwrap_or_else(|| program.show(atom))
}

/// The norm's name and the clause, without its rules, if this atom is a `forbidden` or an `obliged`.
fn clause_of(starts: AtomId, program: &GroundProgram) -> Option<(TermId, Clause)> {
    let (kind @ ("forbidden" | "obliged"), &[name, action]) = program.terms.parts(program.names[starts]?)? else {
        return None;
    };
    Some((name, Clause { action, obliged: kind == "obliged", starts, rules: Vec::new() }))
}

/// The clauses of each norm, by its name.
fn clauses(program: &GroundProgram) -> FxHashMap<TermId, Vec<Clause>> {
    let mut found: IndexMap<AtomId, (TermId, Clause)> = IndexMap::new();
    for (id, rule) in program.rules.entries() {
        for &starts in &rule.head {
            if let Some(clause) = clause_of(starts, program) {
                found.entry(starts).or_insert(clause).1.rules.push(id);
            }
        }
    }
    let mut by_name: FxHashMap<TermId, Vec<Clause>> = FxHashMap::default();
    found.into_values().for_each(|(name, clause)| by_name.entry(name).or_default().push(clause));
    by_name
}

/// The instance that a clause starts in every step: it fails at once unless the clause's condition holds.
fn start(clause: &Clause, program: &GroundProgram, open: &OpenAtoms, acts: &mut Acts) -> Result<ActId> {
    let notation = TermNotation { program, open };
    let mut act = acts.add(&ActionSyntax::read(clause.action, &notation)?, &mut |node| notation.resolve(node))?;
    if clause.obliged {
        act = acts.neg(act);
    }
    // A condition on the state and the action is read directly, so that the monitor knows what it excludes.
    let rules = || clause.rules.iter().map(|&rule| &program.rules[rule]);
    let inlined = rules().min_by_key(|rule| rule.body.len()).filter(|shortest| {
        let is_all = shortest.body.is_empty() || rules().all(|rule| rule.body == shortest.body);
        let is_plain = shortest.weight_body.is_none() && !shortest.is_choice && shortest.head.len() == 1;
        is_all && is_plain && shortest.body.iter().all(|literal| open.is_open(literal.atom()))
    });
    let condition: Vec<Literal> = inlined.map_or(vec![clause.starts.into()], |rule| rule.body.to_vec());
    Ok(condition.iter().fold(act, |act, literal| {
        let (then, otherwise) = if literal.is_positive() { (act, Acts::FAIL) } else { (Acts::FAIL, act) };
        acts.intern(Act::If(literal.atom(), then, otherwise))
    }))
}

/// Actions as the terms of a program write them.
struct TermNotation<'a> {
    program: &'a GroundProgram,
    open: &'a OpenAtoms,
}

impl TermNotation<'_> {
    fn action(&self, term: TermId) -> Option<AtomId> {
        self.program.find_atom(term).filter(|&atom| self.open.is_action(atom))
    }

    fn resolve(&self, node: ActionAtom<TermId>) -> Result<AtomId> {
        match node {
            ActionAtom::Action(term) => {
                self.action(term).ok_or_else(|| no_action(self.program, &self.text(term)).note(action::GRAMMAR))
            }
            ActionAtom::Test(term) => {
                let atom = self.open.fluents.get(&term).copied().or_else(|| self.program.find_atom(term));
                atom.ok_or_else(|| Error::new(format!("`if` tests a fluent or an atom, not `{}`", self.text(term))))
            }
        }
    }
}

impl Notation for TermNotation<'_> {
    type Node = TermId;

    fn parts(&self, term: TermId) -> Option<(&str, Vec<TermId>)> {
        self.program.terms.parts(term).map(|(name, arguments)| (name, arguments.to_vec()))
    }

    fn text(&self, term: TermId) -> String {
        self.program.terms.brief(term)
    }

    fn is_action(&self, term: TermId) -> bool {
        self.action(term).is_some()
    }
}
