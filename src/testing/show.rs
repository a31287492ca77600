//! A random program in clingo style, for the message of a test that fails.

use itertools::Itertools;

use crate::base::formula::Formula;
use crate::ground::program::{Alternative, AtomId, Choice, GroundProgram, Label, Literal, Rule};
use crate::ground::question::Question;

pub fn show(program: &GroundProgram, question: &Question) -> String {
    let given = formula(program, &question.evidence);
    let queries = question.queries.iter().map(|query| format!("#query({} | {given}).\n", formula(program, query)));
    show_program(program) + &queries.collect::<String>()
}

fn show_program(program: &GroundProgram) -> String {
    let choices = program.choices.iter().map(|one| choice(program, one));
    choices.chain(program.rules.iter().map(|one| rule(program, one))).map(|clause| clause + ".\n").collect()
}

fn choice(program: &GroundProgram, choice: &Choice) -> String {
    let labelled = |one: &Alternative| match &program.labels[one.label] {
        Label { low, high } if low == high => format!("{low}::{}", program.show(one.atom)),
        Label { low, high } => format!("[{low},{high}]::{}", program.show(one.atom)),
    };
    let heads = choice.alternatives.iter().map(labelled).join("; ");
    if choice.exhaustive { format!("exactly_one({heads})") } else { heads }
}

fn rule(program: &GroundProgram, rule: &Rule) -> String {
    let literal = |l: &Literal| format!("{}{}", if l.is_positive() { "" } else { "not " }, program.show(l.atom()));
    let head = rule.head.iter().map(|&atom| program.show(atom)).join("; ");
    let head = if rule.is_choice { format!("{{{head}}}") } else { head };
    let Some(weight_body) = &rule.weight_body else {
        return format!("{head} :- {}", rule.body.iter().map(literal).join(", "));
    };
    let terms = rule.body.iter().zip(&weight_body.weights).enumerate();
    let terms = terms.map(|(position, (one, weight))| format!("{weight},{position}: {}", literal(one))).join("; ");
    format!("{head} :- {} <= #sum {{{terms}}}", weight_body.bound)
}

fn formula(program: &GroundProgram, whole: &Formula<AtomId>) -> String {
    let joined = |parts: &[_], sign| format!("({})", parts.iter().map(|part| formula(program, part)).join(sign));
    match whole {
        Formula::Atom(atom) => program.show(*atom),
        Formula::Not(inner) => format!("not {}", formula(program, inner)),
        Formula::And(parts) if parts.is_empty() => "true".to_owned(),
        Formula::Or(parts) if parts.is_empty() => "false".to_owned(),
        Formula::And(parts) => joined(parts, " & "),
        Formula::Or(parts) => joined(parts, " | "),
        Formula::Iff(sides) => joined(&sides[..], " <-> "),
    }
}
