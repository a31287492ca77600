//! From clingo's ground rules to the ground program. The atoms of internal predicates turn back into choices,
//! questions and declarations.

mod amount;
mod choice;
mod origin;
mod process;
mod question;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::diagnostics::Diagnostics;
use super::escape::unescape;
use super::rewrite::Tables;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::IdVec;
use crate::base::source::Span;
use crate::base::term::{DEEPEST, TermId};
use crate::clingo::ground::{self as clingo, External, Instantiation, Symbol, Value};
use crate::ground::program::{AtomId, GroundProgram, Literal, Rule, WeightBody};
use crate::ground::request::{Grounding, Request};
use crate::syntax::clingo::INTERNAL;
use crate::syntax::clingo::ast::Predicate;

type Body = SmallVec<[Literal; 4]>;

/// The name of an internal predicate, without its prefix and its number.
pub fn internal_name(symbol: Symbol) -> Option<&'static str> {
    let Value::Function { name, .. } = symbol.value() else { return None };
    name.strip_prefix(INTERNAL).map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()))
}

/// An atom of an internal predicate.
#[derive(Clone, Copy)]
struct InternalAtom {
    atom: u32,
    /// Its first argument: a position in the [`Tables`].
    entry: usize,
    rest: &'static [Symbol],
}

/// What is known of one of clingo's atoms.
#[derive(Clone, Copy, Default)]
struct AtomInfo {
    atom: Option<AtomId>,
    symbol: Option<Symbol>,
    is_internal: bool,
    is_fact: bool,
    /// As in clingo, the value of the `#external` that was grounded last, unless one released it.
    external: Option<External>,
}

struct Decoder<'a, 'd> {
    found: &'a Instantiation,
    tables: Tables<'a>,
    program: GroundProgram,
    diagnostics: &'a mut Diagnostics<'d>,
    infos: Vec<AtomInfo>,
    /// The positions of the rules that derive each of clingo's atoms.
    definitions: Csr<u32>,
    origins: Vec<Option<Span>>,
    terms: FxHashMap<Symbol, TermId>,
    /// Internal atoms that a rule reads, and whose rules are still to be added.
    pending: Vec<u32>,
}

pub fn decode<'a>(
    found: &'a Instantiation,
    mut tables: Tables<'a>,
    request: &Request,
    diagnostics: &'a mut Diagnostics,
    budget: &Budget,
) -> Result<Grounding> {
    let infos = infos(found);
    let heads =
        found.rules.iter().zip(0..).flat_map(|(rule, position)| rule.head.iter().map(move |&head| (head, position)));
    let definitions = Csr::group(infos.len(), heads);
    let origins = origin::origins(&found.rules, &infos, &tables.marks);
    let (program, terms, pending) = (std::mem::take(&mut tables.program), FxHashMap::default(), Vec::new());
    let mut decoder = Decoder { found, tables, program, diagnostics, infos, definitions, origins, terms, pending };

    decoder.name_atoms(budget)?;
    let derivations = decoder.choices(budget)?;
    for (position, rule) in found.rules.iter().enumerate() {
        let is_internal = |atom: u32| decoder.infos[atom as usize].is_internal;
        let is_end =
            rule.head.is_empty() && rule.body.first().is_some_and(|literal| is_internal(literal.unsigned_abs()));
        let is_idle = rule.is_choice && rule.head.is_empty();
        if !is_end && !is_idle && !rule.head.iter().any(|&head| is_internal(head)) {
            decoder.add_rule(position);
        }
    }
    decoder.externals(&derivations);
    let declarations = decoder.declarations(budget)?;
    let goals = decoder.questions(request)?;
    while let Some(atom) = decoder.pending.pop() {
        decoder.define(atom);
    }
    decoder.finish(declarations, budget)?;
    Ok(Grounding { program: decoder.program, goals })
}

fn infos(found: &Instantiation) -> Vec<AtomInfo> {
    let in_rules = found.rules.iter().flat_map(atoms_of);
    let others = found.names.iter().map(|name| name.0).chain(found.externals.iter().map(|external| external.0));
    let mut infos = vec![AtomInfo::default(); in_rules.chain(others).max().unwrap_or(0) as usize + 1];
    for &(atom, symbol) in &found.names {
        infos[atom as usize] =
            AtomInfo { symbol: Some(symbol), is_internal: internal_name(symbol).is_some(), ..AtomInfo::default() };
    }
    found.rules.iter().filter(|rule| is_fact(rule)).for_each(|rule| infos[rule.head[0] as usize].is_fact = true);
    for &(atom, value) in &found.externals {
        let external = &mut infos[atom as usize].external;
        if *external != Some(External::Released) {
            *external = Some(value);
        }
    }
    infos
}

fn atoms_of(rule: &clingo::Rule) -> impl Iterator<Item = u32> {
    rule.head.iter().copied().chain(rule.body.iter().map(|literal| literal.unsigned_abs()))
}

fn is_fact(rule: &clingo::Rule) -> bool {
    rule.head.len() == 1 && !rule.is_choice && rule.body.is_empty() && rule.weight_body.is_none()
}

impl Decoder<'_, '_> {
    fn name_atoms(&mut self, budget: &Budget) -> Result<()> {
        for (count, &(atom, symbol)) in self.found.names.iter().enumerate() {
            if !self.infos[atom as usize].is_internal {
                let name = self.term(symbol)?;
                self.infos[atom as usize].atom = Some(self.program.atom(name));
            }
            if count % 4096 == 0 {
                budget.check()?;
            }
        }
        Ok(())
    }

    /// The atoms of an internal predicate, in the order of their statements.
    fn internal_atoms(&self, name: &str) -> Vec<InternalAtom> {
        let ours = self.found.names.iter().filter(|&&(atom, _)| self.infos[atom as usize].is_internal);
        let derived = ours.filter(|&&(atom, _)| !self.definitions[atom as usize].is_empty());
        let mut internal_atoms: Vec<InternalAtom> = derived
            .filter(|&&(_, symbol)| internal_name(symbol) == Some(name))
            .filter_map(|&(atom, symbol)| {
                match symbol.arguments().split_first().map(|(a, rest)| (a.value(), rest))? {
                    (Value::Integer(entry), rest) => Some(InternalAtom { atom, entry: entry as usize, rest }),
                    _ => None,
                }
            })
            .collect();
        internal_atoms.sort_by_key(|internal| internal.entry);
        internal_atoms
    }

    fn term(&mut self, symbol: Symbol) -> Result<TermId> {
        self.convert(symbol, 0).ok_or_else(|| self.diagnostics.too_deep(symbol))
    }

    /// Gives nothing for a term that nests too deep.
    fn convert(&mut self, symbol: Symbol, depth: u32) -> Option<TermId> {
        let (name, negated, arguments) = match symbol.value() {
            Value::Integer(value) => return Some(self.program.terms.integer(value.into())),
            Value::Text(text) => return Some(self.program.terms.string(text)),
            Value::Infimum => ("#inf", false, &[][..]),
            Value::Supremum => ("#sup", false, &[][..]),
            Value::Function { name, negated, arguments } => (name, negated, arguments),
        };
        // Atoms are met about once each, and it is their arguments that recur.
        if let Some(&term) = self.terms.get(&symbol).filter(|_| depth > 0) {
            return Some(term);
        }
        let convert = |&argument| self.convert(argument, (depth < DEEPEST).then_some(depth + 1)?);
        let arguments = arguments.iter().map(convert).collect::<Option<SmallVec<[TermId; 8]>>>()?;
        let name = if negated { format!("-{}", unescape(name)).into() } else { unescape(name) };
        let term = self.program.terms.compound(&name, &arguments);
        if depth > 0 {
            self.terms.insert(symbol, term);
        }
        (self.program.terms.depth(term) <= DEEPEST).then_some(term)
    }

    /// The atom that a term of a question or a declaration names.
    fn atom_named(&mut self, term: TermId, origin: Span) -> Result<AtomId> {
        match self.program.terms.parts(term).filter(|(name, _)| !name.is_empty() && !name.starts_with('#')) {
            Some((name, arguments)) => {
                self.diagnostics.expect_defined(Predicate::new(name, arguments.len()), origin)?
            }
            None => return Err(Error::new(format!("`{}` is not an atom", self.program.terms.show(term))).at(origin)),
        }
        Ok(self.program.atom(term))
    }

    fn atom(&mut self, atom: u32) -> AtomId {
        let info = &mut self.infos[atom as usize];
        *info.atom.get_or_insert_with(|| {
            self.pending.extend(info.is_internal.then_some(atom));
            self.program.auxiliary_atom()
        })
    }

    fn literal(&mut self, literal: i32) -> Literal {
        Literal::new(self.atom(literal.unsigned_abs()), literal > 0)
    }

    fn add_rule(&mut self, position: usize) {
        let rule = &self.found.rules[position];
        let weight_body = rule.weight_body.as_deref().map(|(bound, weights)| {
            Box::new(WeightBody {
                bound: (*bound).into(),
                weights: weights.iter().map(|&weight| weight.into()).collect(),
            })
        });
        let head = rule.head.iter().map(|&atom| self.atom(atom)).collect();
        let body = rule.body.iter().map(|&literal| self.literal(literal)).collect();
        self.program.rules.push(Rule {
            head,
            is_choice: rule.is_choice,
            body,
            weight_body,
            origin: self.origins[position],
        });
    }

    /// Adds the rules of an internal atom.
    fn define(&mut self, atom: u32) {
        if self.is_certain(atom as i32) {
            let fact = Rule::new([self.atom(atom)], [], None);
            self.program.rules.push(fact);
        } else {
            let positions = self.definitions[atom as usize].to_vec();
            positions.into_iter().for_each(|position| self.add_rule(position as usize));
        }
    }

    /// Whether a literal holds in every stable model, as far as clingo's rules show at a glance.
    /// Something that can be violated is a `norm`, whether or not it is.
    fn is_certain(&self, literal: i32) -> bool {
        let atom = literal.unsigned_abs() as usize;
        let info = self.infos[atom];
        if literal > 0 {
            info.is_fact || info.is_internal && info.symbol.and_then(internal_name) == Some("norm")
        } else {
            info.external.is_none() && self.definitions[atom].is_empty()
        }
    }

    /// The conjunction under which an internal atom holds.
    fn condition(&mut self, atom: u32) -> Body {
        let found = self.found;
        let rules = || self.definitions[atom as usize].iter().map(|&position| &found.rules[position as usize]);
        let is_certain = |rule: &clingo::Rule| rule.body.iter().all(|&literal| self.is_certain(literal));
        if rules().any(|rule| rule.weight_body.is_none() && is_certain(rule)) {
            return Body::new();
        }
        let only =
            rules().next().filter(|rule| rule.weight_body.is_none() && rules().all(|other| other.body == rule.body));
        let literals: SmallVec<[i32; 4]> = match only {
            Some(rule) => rule.body.iter().copied().filter(|&literal| !self.is_certain(literal)).collect(),
            None => [atom as i32].into_iter().collect(),
        };
        literals.into_iter().map(|literal| self.literal(literal)).collect()
    }

    /// The user's `#external a. [true]` is a fact and `[free]` a choice rule, unless a clause defines the atom.
    fn externals(&mut self, derivations: &IdVec<AtomId, u32>) {
        for external in 0..self.infos.len() as u32 {
            let Some(value @ (External::True | External::Free)) = self.infos[external as usize].external else {
                continue;
            };
            let atom = self.atom(external);
            if derivations.get(atom.0 as usize).is_none_or(|&derivations| derivations == 0) {
                self.program.rules.push(Rule { is_choice: value == External::Free, ..Rule::new([atom], [], None) });
            }
        }
    }
}
