//! The ground program as text that reads back to the same answers.
//!
//! It is written in the program's own style, since each has terms or rules that the other lacks. Where it uses none
//! of those, both styles read it.

use std::io::{self, Write};

use itertools::Itertools;
use num_bigint::BigInt;
use num_traits::Signed;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::formula::Formula;
use crate::base::id::IdVec;
use crate::base::term::{Number, Rational};
use crate::ground::declare::Reserved;
use crate::ground::process::FluentKind;
use crate::ground::program::{AtomId, Choice, GroundProgram, Literal, Query, Rule};
use crate::ground::prolog::is_definable;

/// A body that never holds.
const NEVER: &str = "0 = 1";

/// Writes a program that has no monitors yet: its norms stay `forbidden` and `obliged` clauses.
pub fn write(program: &GroundProgram, out: &mut dyn Write) -> io::Result<()> {
    let writer = ProgramWriter::new(program);
    writer.declarations(out)?;
    program.choices.iter().try_for_each(|choice| writeln!(out, "{}.", writer.choice(choice)))?;
    let read = writer.read();
    let is_needed = |rule: &&Rule| !matches!(rule.head[..], [atom] if declares(program, atom) && !read[atom]);
    program.rules.iter().filter(is_needed).try_for_each(|rule| writeln!(out, "{}.", writer.rule(rule)))?;
    writer.undefined(read).try_for_each(|atom| writeln!(out, "{} :- {NEVER}.", writer.names[atom]))?;
    for &(literal, _) in &program.evidence {
        writeln!(out, "evidence({}, {}).", writer.names[literal.atom()], literal.is_positive())?;
    }
    program.queries.iter().try_for_each(|query| writeln!(out, "{}.", writer.query(query)))
}

/// Whether a clause for this atom would be read as a declaration or a question, which are written apart.
fn declares(program: &GroundProgram, atom: AtomId) -> bool {
    use Reserved::*;
    let Some((name, arguments)) = program.names[atom].and_then(|name| program.terms.parts(name)) else { return false };
    match Reserved::of(name, arguments.len()) {
        Some(Initially | TerminalState | Violation | Forbidden | Obliged) => false,
        Some(_) => program.process.is_declared(),
        None => Reserved::QUESTIONS.contains(&(name, arguments.len())),
    }
}

/// Whether the atom stands for a goal such as `(a, b)` or `1 < 2`, which no clause can define.
fn is_goal(program: &GroundProgram, atom: AtomId) -> bool {
    let parts = program.names[atom].and_then(|name| program.terms.parts(name));
    program.terms.is_prolog_style() && parts.is_some_and(|(name, arguments)| !is_definable(name, arguments.len()))
}

struct ProgramWriter<'a> {
    program: &'a GroundProgram,
    names: IdVec<AtomId, String>,
}

impl<'a> ProgramWriter<'a> {
    fn new(program: &'a GroundProgram) -> Self {
        let functor = |atom: AtomId| program.terms.parts(program.names[atom]?).map(|(name, _)| name);
        let taken: FxHashSet<&str> = program.names.ids().filter_map(functor).collect();
        let auxiliary = (0..).map(|longer| format!("aux{}", "_".repeat(longer))).find(|name| !taken.contains(&**name));
        let auxiliary = auxiliary.expect("the names are finitely many");
        // An answer to a query can print like another atom. Only one of them may have that name here.
        let (mut owners, mut shadowed) = (FxHashMap::default(), FxHashSet::default());
        for (atom, name) in program.names.entries().filter_map(|(atom, &name)| Some((atom, name?))) {
            let owner = program.find_atom(name).unwrap_or_else(|| *owners.entry(name).or_insert(atom));
            shadowed.extend((owner != atom).then_some(atom));
        }
        let is_own = |atom| {
            functor(atom).is_some_and(|name| !name.starts_with('$'))
                && !shadowed.contains(&atom)
                && !is_goal(program, atom)
                && !declares(program, atom)
        };
        let name = |atom: AtomId| if is_own(atom) { program.show(atom) } else { format!("{auxiliary}({})", atom.0) };
        ProgramWriter { program, names: program.names.ids().map(name).collect() }
    }

    fn declarations(&self, out: &mut dyn Write) -> io::Result<()> {
        let (process, show) = (&self.program.process, |term| self.program.terms.show(term));
        for (id, fluent) in process.fluents.entries() {
            let kind =
                if fluent.kind == FluentKind::Boolean { String::new() } else { format!(", multivalued({})", id.0) };
            fluent
                .instances
                .iter()
                .try_for_each(|instance| writeln!(out, "state_fluent({}{kind}).", show(instance.name)))?;
        }
        let lists = [
            ("action", &process.actions),
            ("action_fluent", &process.action_fluents),
            ("observation", &process.observations),
        ];
        for (predicate, atoms) in lists {
            atoms.iter().try_for_each(|&atom| writeln!(out, "{predicate}({}).", self.names[atom]))?;
        }
        for utility in &process.utilities {
            writeln!(out, "utility({}, {}).", self.names[utility.atom], amount(&utility.amount))?;
        }
        for norm in &process.norms {
            norm.exact_sanction
                .iter()
                .try_for_each(|cost| writeln!(out, "sanction({}, {}).", show(norm.name), amount(cost)))?;
            if norm.priority != 0 {
                writeln!(out, "priority({}, {}).", show(norm.name), norm.priority)?;
            }
        }
        process
            .knowledge
            .iter()
            .try_for_each(|known| writeln!(out, "after({}, ({})).", self.names[known.action], known.text))
    }

    /// The atoms that something reads, and those whose clause alone declares something.
    fn read(&self) -> IdVec<AtomId, bool> {
        let (program, process) = (self.program, &self.program.process);
        let bodies = program.rules.iter().flat_map(|rule| &rule.body).chain(program.evidence.iter().map(|one| &one.0));
        let asked =
            program.queries.iter().flat_map(|query| query.given.iter().map(|given| &given.1).chain([&query.formula]));
        let start = process.initially.and(process.fluents.first()).map(|fluent| fluent.instances[0].initially);
        let mut read = IdVec::filled(false, program.names.len());
        (bodies.map(|literal| literal.atom()).chain(asked.flat_map(Formula::atoms).copied()))
            .chain(process.utilities.iter().map(|utility| utility.atom))
            .chain(process.norms.iter().map(|norm| norm.violation))
            .chain(process.observations.iter().copied().chain(process.terminal).chain(start))
            .for_each(|atom| read[atom] = true);
        read
    }

    /// Those of the atoms that nothing gives a value. Reading one would be an error or a warning.
    fn undefined(&self, mut atoms: IdVec<AtomId, bool>) -> impl Iterator<Item = AtomId> {
        let (program, process) = (self.program, &self.program.process);
        (program.rules.iter().flat_map(|rule| &rule.head).chain(&process.actions).chain(&process.action_fluents))
            .chain(program.choices.iter().flat_map(|choice| &choice.alternatives).map(|alternative| &alternative.atom))
            .chain(process.instances().map(|instance| &instance.now))
            .for_each(|&atom| atoms[atom] = false);
        atoms.ids().filter(move |&atom| atoms[atom])
    }

    fn choice(&self, choice: &Choice) -> String {
        let mut heads = choice.alternatives.iter().map(|alternative| {
            let (label, name) = (&self.program.labels[alternative.label], &self.names[alternative.atom]);
            let (low, high) = (exact(&label.low), exact(&label.high));
            if low == high { format!("{low}::{name}") } else { format!("[{low},{high}]::{name}") }
        });
        if choice.exhaustive { format!("exactly_one({})", heads.join("; ")) } else { heads.join("; ") }
    }

    fn literal(&self, literal: Literal) -> String {
        format!("{}{}", if literal.is_positive() { "" } else { "not " }, self.names[literal.atom()])
    }

    fn rule(&self, rule: &Rule) -> String {
        let head = rule.head.iter().map(|&atom| &self.names[atom]).join("; ");
        let head = if rule.is_choice { format!("{{{head}}}") } else { head };
        let mut literals = rule.body.iter().map(|&literal| self.literal(literal));
        let body = match &rule.weight_body {
            Some(weight_body) => {
                let weighted = literals.zip(&weight_body.weights).enumerate();
                let mut elements =
                    weighted.map(|(position, (literal, weight))| format!("{weight},{position} : {literal}"));
                format!("{} <= #sum{{{}}}", weight_body.bound, elements.join("; "))
            }
            None => literals.join(", "),
        };
        match (head.is_empty(), body.is_empty()) {
            (false, true) => head,
            (false, false) => format!("{head} :- {body}"),
            (true, false) => format!(":- {body}"),
            (true, true) => format!(":- not {NEVER}"),
        }
    }

    fn query(&self, query: &Query) -> String {
        match (&query.formula, &query.given) {
            (&Formula::Atom(atom), None) => format!("query({})", self.names[atom]),
            (Formula::Not(inner), None) if let Formula::Atom(atom) = **inner => {
                format!("query(\\+{})", self.names[atom])
            }
            (_, None) => format!("#query({})", query.text),
            (_, Some((given, _))) => format!("#query({} | {given})", query.text),
        }
    }
}

/// A number as a decimal where one is exact, and otherwise as a fraction.
fn exact(value: &Rational) -> String {
    Number::all_digits(value).filter(|_| !value.is_integer()).unwrap_or_else(|| value.to_string())
}

/// A reward or a sanction. A whole number has a decimal point only if clingo's integers cannot hold it.
fn amount(value: &Number) -> String {
    let value = value.rational().expect("an amount is finite");
    let is_large = value.is_integer() && value.abs() > BigInt::from(i32::MAX).into();
    exact(&value) + if is_large { ".0" } else { "" }
}
