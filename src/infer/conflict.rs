//! Why a total choice has no stable model.
//!
//! Taking a rule out can lose stable models as well as add them, so it shows nothing about blame.
//! *Relaxing* `h :- body.` to `{h} :- body.` only adds them. The rules in conflict are a minimal set
//! that leaves no stable model even when all the others are relaxed.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::has_model;
use super::inconsistency;
use super::shrink::{minimal_core, shrink};
use crate::analysis::is_constraint;
use crate::base::budget::Budget;
use crate::base::engine::Engine;
use crate::base::error::{Error, Result, Witness};
use crate::base::id::Id;
use crate::base::output::number;
use crate::base::term::TermId;
use crate::enumerate::StableModels;
use crate::ground::program::{AtomId, GroundProgram, Literal, Rule, RuleId};
use crate::ground::question::Bounds;

/// The most items of one kind that the message lists.
const MOST_SHOWN: usize = 8;

/// The error for a program that is inconsistent, or nothing for one that is not.
pub fn explain(program: &GroundProgram, engine: Engine, budget: &Budget) -> Result<Option<Error>> {
    let Some(found) = inconsistency(program, false, engine, budget)? else { return Ok(None) };
    Ok(Some(inconsistent(program, LostMass::Bounds(&found.mass), &found.witness, budget)))
}

/// What is known of the mass of the total choices that have no stable model.
#[derive(Clone, Copy)]
pub enum LostMass<'a> {
    Bounds(&'a Bounds),
    /// The share of the samples that had none.
    Estimate(f64),
}

impl LostMass<'_> {
    fn ends(self) -> Option<[f64; 2]> {
        let LostMass::Bounds(bounds) = self else { return None };
        Some([bounds.lower.value, bounds.upper.value])
    }

    fn text(self) -> String {
        match self {
            LostMass::Estimate(share) => format!("about {}", number(share)),
            LostMass::Bounds(bounds) if bounds.upper.value == 0.0 => "below 1e-300".to_owned(),
            LostMass::Bounds(bounds) => match [&bounds.lower, &bounds.upper].map(|end| number(end.value)) {
                [lower, upper] if lower == upper => lower,
                [lower, upper] => format!("between {lower} and {upper}"),
            },
        }
    }
}

/// The error for a program that has no stable model when just the alternatives in `drawn` are drawn.
pub fn inconsistent(program: &GroundProgram, mass: LostMass, drawn: &[AtomId], budget: &Budget) -> Error {
    let (has_no_model, text) = (!has_model(program, budget).unwrap_or(true), mass.text());
    let text = if text == "1" && !has_no_model { "almost 1" } else { &text };
    let error = Error::new(format!("the program is inconsistent: with probability {text} it has no stable model"));
    let words = ConflictText::new(program);
    // The verdict stands even if the search for its cause meets a limit.
    let (error, conflict) = match Conflict::find(program, drawn, budget) {
        Ok(conflict) => (words.describe(&conflict, error), conflict),
        Err(limit) => {
            let note = format!("the rules in conflict were not found: {}", limit.message());
            (error.note(note), Conflict::unreduced(program, drawn))
        }
    };
    let error = error.with_witness(Witness { mass: mass.ends(), ..words.witness(&conflict) });
    // Conditioning needs a stable model, and every odd cycle in the ground program.
    if has_no_model || program.unproved_loop.is_some() {
        return error;
    }
    error.help(
        "or pass `--inconsistent normalize` to condition on there being a stable model, and to report the mass lost",
    )
}

/// The error for the program of one step, if not just the witness but every total choice lacks a stable model.
pub fn unavailable(program: &GroundProgram, witness: &[AtomId], budget: &Budget) -> Result<Option<Error>> {
    if has_model(program, budget)? {
        return Ok(None);
    }
    let error = Error::new("the action is not available in this state: no total choice has a stable model");
    let conflict = Conflict::find(program, witness, budget)?;
    Ok(Some(quote(&ConflictText::new(program).rules_to_show(&conflict), error)))
}

fn quote(rules: &[&Rule], error: Error) -> Error {
    rules.iter().filter_map(|rule| rule.origin).unique().take(MOST_SHOWN).fold(error, Error::at)
}

pub struct Conflict {
    /// Values of the alternatives' atoms that leave no stable model, whatever the others are.
    pub draws: Vec<Literal>,
    pub rules: Vec<RuleId>,
}

impl Conflict {
    /// The whole total choice, with no rules named.
    fn unreduced(program: &GroundProgram, drawn: &[AtomId]) -> Conflict {
        let drawn: FxHashSet<&AtomId> = drawn.iter().collect();
        let atoms = program.parameters().map(|id| program.alternative(id).atom);
        Conflict { draws: atoms.map(|atom| Literal::new(atom, drawn.contains(&atom))).collect(), rules: Vec::new() }
    }

    pub fn find(program: &GroundProgram, witness: &[AtomId], budget: &Budget) -> Result<Conflict> {
        let switch = |rule: RuleId| AtomId::new(program.names.len() + 2 * rule.index());
        let rules = program.rules.entries().flat_map(|(id, rule)| switched(rule, switch(id))).collect_vec();
        let alternatives = program.choices.iter().flat_map(|choice| &choice.alternatives).map(|one| one.atom);
        let (alternatives, switches) = (alternatives.collect_vec(), program.rules.ids().map(switch));
        let mut models = StableModels::new(&rules, alternatives.iter().copied().chain(switches.clone()), budget)?;
        let strict = switches.map(Literal::from).collect_vec();

        let (optional, forced) = split_witness(program, witness);
        let total = |drawn: &[AtomId]| {
            let drawn: FxHashSet<&AtomId> = drawn.iter().chain(&forced).collect();
            alternatives.iter().map(|atom| Literal::new(*atom, drawn.contains(atom))).collect_vec()
        };
        let drawn = shrink(program, optional, |drawn| Ok(!models.exist(&[&strict[..], &total(drawn)].concat())?))?;
        let draws = minimal_core(program, &mut models, &strict, &total(&drawn))?.unwrap_or_default();
        let needed = minimal_core(program, &mut models, &total(&drawn), &strict)?.unwrap_or_default();
        let rule_of = |switch: &Literal| RuleId::new((switch.atom().index() - program.names.len()) / 2);
        Ok(Conflict { draws, rules: needed.iter().map(rule_of).collect() })
    }
}

/// A rule that is relaxed while its switch is off. The atom after the switch stands for its body.
fn switched(rule: &Rule, switch: AtomId) -> [Rule; 3] {
    let body = AtomId(switch.0 + 1);
    let fired = |on| Rule::new(rule.head.iter().copied(), [body.into(), Literal::new(switch, on)], None);
    [
        Rule { head: [body].into_iter().collect(), is_choice: false, ..rule.clone() },
        Rule { is_choice: rule.is_choice, ..fired(true) },
        Rule { is_choice: true, ..fired(false) },
    ]
}

/// The alternatives of a witness whose choices could have drawn none instead, and the others.
fn split_witness(program: &GroundProgram, witness: &[AtomId]) -> (Vec<AtomId>, Vec<AtomId>) {
    let witness: FxHashSet<&AtomId> = witness.iter().collect();
    let (mut optional, mut forced) = (Vec::new(), Vec::new());
    for (id, choice) in program.choices.entries() {
        if let Some(drawn) = choice.alternatives.iter().find(|one| witness.contains(&one.atom)) {
            let may_draw_none = program.possible_outcomes(id).last() == Some(&true);
            if may_draw_none { &mut optional } else { &mut forced }.push(drawn.atom);
        }
    }
    (optional, forced)
}

struct ConflictText<'a> {
    program: &'a GroundProgram,
    /// The head that the user wrote for each alternative.
    heads: FxHashMap<AtomId, TermId>,
}

impl<'a> ConflictText<'a> {
    fn new(program: &'a GroundProgram) -> ConflictText<'a> {
        let alternatives = program.choices.iter().flat_map(|choice| &choice.alternatives);
        ConflictText { program, heads: alternatives.map(|one| (one.atom, one.head)).collect() }
    }

    /// The rules worth showing: constraints first, then rules with a negation.
    fn rules_to_show(&self, conflict: &Conflict) -> Vec<&'a Rule> {
        // Facts and drawn alternatives are left out, since the draws tell of them.
        let is_given = |rule: &&Rule| rule.head.len() == 1 && self.conditions(rule).next().is_none();
        let rules = conflict.rules.iter().map(|&rule| &self.program.rules[rule]).filter(|rule| !is_given(rule));
        let is_positive = |rule: &Rule| rule.body.iter().all(|literal| literal.is_positive());
        rules.sorted_by_key(|rule| (!is_constraint(rule), is_positive(rule), rule.origin)).collect()
    }

    fn describe(&self, conflict: &Conflict, error: Error) -> Error {
        let rules = self.rules_to_show(conflict);
        let instances = listed(rules.iter().map(|rule| self.rule(rule, MOST_SHOWN)).collect(), "\n  ", MOST_SHOWN);
        let error = quote(&rules, error).note(self.draws(&conflict.draws));
        let error = error.note(format!("these ground rules are then in conflict:\n  {instances}"));
        if rules.iter().any(|rule| is_constraint(rule)) {
            error
                .note("a constraint removes stable models, never probability, and here it removes them all")
                .help("weaken the constraint, or write `evidence(...)` in its place if it stands for an observation")
        } else {
            error
                .note("they loop through an odd number of negations, so an atom would hold only if it did not")
                .help("break the loop, or give one of its atoms another reason to hold")
        }
    }

    fn witness(&self, conflict: &Conflict) -> Witness {
        let [drawn, not_drawn] = [true, false].map(|value| self.heads_with(value, &conflict.draws));
        let rules = self.rules_to_show(conflict).into_iter().map(|rule| self.rule(rule, usize::MAX)).sorted().collect();
        Witness { drawn, not_drawn, rules, ..Witness::default() }
    }

    /// The heads of the alternatives that have this value, in sorted order.
    fn heads_with(&self, value: bool, draws: &[Literal]) -> Vec<String> {
        let literals = draws.iter().filter(|literal| literal.is_positive() == value);
        literals.map(|literal| self.program.terms.show(self.heads[&literal.atom()])).sorted().collect()
    }

    fn draws(&self, draws: &[Literal]) -> String {
        let side = |value| listed(self.heads_with(value, draws), ", ", MOST_SHOWN);
        match (side(true), side(false)) {
            _ if draws.is_empty() => "this happens in every total choice".to_owned(),
            (drawn, missed) if missed.is_empty() => format!("this happens in a total choice that draws {drawn}"),
            (drawn, missed) if drawn.is_empty() => {
                format!("this happens in a total choice that does not draw {missed}")
            }
            (drawn, missed) => format!("this happens in a total choice that draws {drawn}\nand does not draw {missed}"),
        }
    }

    /// The body of a rule, without the atom that says that its clause was drawn.
    fn conditions(&self, rule: &'a Rule) -> impl Iterator<Item = &'a Literal> {
        let is_own = |atom| rule.head.iter().any(|&head| self.program.names[head].as_ref() == self.heads.get(&atom));
        rule.body.iter().filter(move |literal| !(self.heads.contains_key(&literal.atom()) && is_own(literal.atom())))
    }

    /// A rule as text, with at most this many literals of its body.
    fn rule(&self, rule: &'a Rule, most: usize) -> String {
        let name = |atom| self.heads.get(&atom).copied().or(self.program.names[atom]);
        let atom = |atom| name(atom).map_or("(...)".to_owned(), |name| self.program.terms.show(name));
        let literal = |one: &Literal| format!("{}{}", if one.is_positive() { "" } else { "not " }, atom(one.atom()));
        let head = rule.head.iter().map(|&head| atom(head)).join(" ; ");
        let body = self.conditions(rule).map(literal).collect_vec();
        let body = match &rule.weight_body {
            _ if body.is_empty() && !head.is_empty() => return head + ".",
            Some(weight_body) => format!("{} <= sum of {{{}}}", weight_body.bound, listed(body, "; ", most)),
            None => listed(body, ", ", most),
        };
        format!("{head} :- {body}.").trim_start().to_owned()
    }
}

/// The first few items in sorted order, and the number of the rest.
fn listed(mut items: Vec<String>, separator: &str, most: usize) -> String {
    items.sort();
    let rest = items.len().saturating_sub(most);
    items.truncate(most);
    items.into_iter().chain((rest > 0).then(|| format!("and {rest} more"))).join(separator)
}
