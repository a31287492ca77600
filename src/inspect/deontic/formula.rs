//! A formula, read from its text before grounding, and resolved to atoms after it.

use std::collections::BTreeMap;

use super::logic::{Checker, Proposition};
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::source::{Sources, Span};
use crate::ground::declare::no_action;
use crate::ground::program::AtomId;
use crate::ground::request::{Asked, Grounding, Request};
use crate::norms::OpenAtoms;
use crate::norms::action::{ActionAtom, ActionSyntax, GRAMMAR, Notation};
use crate::syntax::formula::{MAX_DEPTH, call, propositional};

/// An atom of an action: an action is found by its text, and a test is asked of the grounder.
type Leaf = (Span, Option<Asked>);

pub enum ParsedAtom {
    Atom(Asked),
    /// `V`.
    AnyViolation,
    Violation(Asked),
    Box(ActionSyntax<Leaf>, Box<Formula<ParsedAtom>>),
}

impl Notation for Sources {
    type Node = Span;

    fn parts(&self, node: Span) -> Option<(&str, Vec<Span>)> {
        call(self, node).or(Some((Sources::text(self, node), Vec::new())))
    }

    fn text(&self, node: Span) -> String {
        Sources::text(self, node).to_owned()
    }

    fn is_action(&self, _: Span) -> bool {
        false
    }
}

pub fn read(sources: &Sources, span: Span, request: &mut Request) -> Result<Formula<ParsedAtom>> {
    nested(sources, span, request, 0)
}

fn nested(sources: &Sources, span: Span, request: &mut Request, depth: usize) -> Result<Formula<ParsedAtom>> {
    if depth > MAX_DEPTH {
        return Err(Error::limit(format!("the formula nests deeper than the limit of {MAX_DEPTH}")).at(span));
    }
    propositional(sources, span)?.substitute(&mut |&atom| {
        let (name, operands) = call(sources, atom).unwrap_or_default();
        let necessity = |action: ActionSyntax<Leaf>, formula| Formula::Atom(ParsedAtom::Box(action, Box::new(formula)));
        let mut action = |span| {
            let written = ActionSyntax::read(span, sources).map_err(|error| error.at(span))?;
            Ok::<_, Error>(written.map(&mut |node| match node {
                ActionAtom::Action(span) => (span, None),
                ActionAtom::Test(span) => (span, Some(request.ask(span, true))),
            }))
        };
        let violated = Formula::Atom(ParsedAtom::AnyViolation);
        Ok(match (name, &operands[..]) {
            ("box", &[done, after]) => necessity(action(done)?, nested(sources, after, request, depth + 1)?),
            ("diamond", &[done, after]) => !necessity(action(done)?, !nested(sources, after, request, depth + 1)?),
            ("forbidden", &[done]) => necessity(action(done)?, violated),
            ("permitted", &[done]) => !necessity(action(done)?, violated),
            ("obliged", &[done]) => necessity(ActionSyntax::Neg(action(done)?.into()), violated),
            ("diamond" | "forbidden" | "permitted" | "obliged", _) | ("box", [_, _, _, ..]) => {
                let help = "write `box(A,F)`, `diamond(A,F)`, `forbidden(A)`, `obliged(A)` or `permitted(A)`; \
                    inside them, \"and\" is `&`";
                return Err(Error::new(format!("`{name}` has the wrong number of operands")).at(atom).help(help));
            }
            ("violation", [_]) => Formula::Atom(ParsedAtom::Violation(request.ask(atom, false))),
            _ if sources.text(atom) == "V" => violated,
            _ => Formula::Atom(ParsedAtom::Atom(request.ask(atom, true))),
        })
    })
}

pub struct Resolved {
    pub formula: Formula<Proposition>,
    pub checker: Checker,
    /// The violations, and the derived atoms that the formula reads, each with a place that mentions it.
    pub watched: BTreeMap<AtomId, Span>,
}

struct Resolver<'a> {
    grounding: &'a Grounding,
    sources: &'a Sources,
    open: OpenAtoms,
    checker: Checker,
    watched: BTreeMap<AtomId, Span>,
}

pub fn resolve(formula: &Formula<ParsedAtom>, grounding: &Grounding, sources: &Sources) -> Result<Resolved> {
    let norms = grounding.program.process.norms.iter();
    let watched: BTreeMap<AtomId, Span> = norms.map(|norm| (norm.violation, norm.origin)).collect();
    let mut checker = Checker::default();
    checker.violation_sets.push(watched.keys().copied().collect());
    let mut resolver = Resolver { grounding, sources, open: OpenAtoms::of(&grounding.program), checker, watched };
    Ok(Resolved { formula: resolver.formula(formula)?, checker: resolver.checker, watched: resolver.watched })
}

impl Resolver<'_> {
    fn formula(&mut self, formula: &Formula<ParsedAtom>) -> Result<Formula<Proposition>> {
        formula.substitute(&mut |part| match part {
            ParsedAtom::AnyViolation => Ok(Formula::Atom(Proposition::Violated(0))),
            &ParsedAtom::Violation(asked) => Ok(Formula::Atom(Proposition::Violated(self.violation_set(asked)?))),
            &ParsedAtom::Atom(asked) => {
                let instances = self.grounding.instances(asked);
                let proposition = |&atom| Ok(Formula::Atom(Proposition::Atom(self.of_state(atom, asked.span)?)));
                Ok(Formula::Or(instances.iter().map(proposition).collect::<Result<_>>()?))
            }
            ParsedAtom::Box(action, after) => {
                let mut acts = std::mem::take(&mut self.checker.acts);
                let act = acts.add(action, &mut |(ActionAtom::Action(leaf) | ActionAtom::Test(leaf))| match leaf {
                    (span, None) => self.action(span),
                    (span, Some(asked)) => self.of_state(self.grounding.atom(asked)?, span),
                })?;
                self.checker.acts = acts;
                let after = self.formula(after)?;
                Ok(self.checker.necessity(act, after))
            }
        })
    }

    fn violation_set(&mut self, asked: Asked) -> Result<usize> {
        let (violation_sets, atoms) = (&mut self.checker.violation_sets, self.grounding.instances(asked));
        if !atoms.iter().any(|atom| violation_sets[0].contains(atom)) {
            return Err(Error::new(format!("`{}` names no norm", self.sources.text(asked.span))).at(asked.span));
        }
        let set = violation_sets.iter().position(|set| set == atoms).unwrap_or(violation_sets.len());
        if set == u64::BITS as usize {
            return Err(Error::limit(format!("a formula can name at most {} norms", set - 1)).at(asked.span));
        }
        violation_sets.extend((set == violation_sets.len()).then(|| atoms.to_vec()));
        Ok(set)
    }

    fn of_state(&mut self, atom: AtomId, span: Span) -> Result<AtomId> {
        if self.open.is_action(atom) {
            let name = self.grounding.program.show(atom);
            let error = Error::new(format!("`{name}` is an action, and a formula speaks of states")).at(span);
            return Err(error.help(format!("`diamond({name}, true)` says that it is available")));
        }
        if !self.open.is_open(atom) {
            self.watched.entry(atom).or_insert(span);
        }
        Ok(atom)
    }

    fn action(&self, span: Span) -> Result<AtomId> {
        let (program, written) = (&self.grounding.program, self.sources.text(span));
        let same = |&atom: &AtomId| {
            program.show(atom).split_whitespace().collect::<String>() == written.split_whitespace().collect::<String>()
        };
        let mut actions = program.process.actions.iter().chain(&program.process.action_fluents).copied();
        actions.find(same).ok_or_else(|| no_action(program, written).at(span).note(GRAMMAR))
    }
}
