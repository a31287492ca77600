//! A temporal goal, as a formula or an automaton gives it.

use std::path::Path;

use indexmap::IndexMap;

use super::automata::{Alphabet, Automaton, AutomatonKind, Language, MAX_ATOMS, hoa};
use super::monitor::Monitor;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Source, Sources, Span};
use crate::ground::program::AtomId;
use crate::syntax::formula;

pub struct Goal {
    /// The formula, or the name of the automaton's file.
    pub name: String,
    /// The text of each atom, in the order in which letters number them.
    pub atoms: Vec<Span>,
    pub(super) language: Language,
    pub(super) alphabet: Alphabet,
}

impl Goal {
    /// The goal that `--ltl` or `--hoa` gives, if either does.
    pub fn of_options(
        ltl: Option<&str>,
        hoa: Option<&Path>,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Option<Goal>> {
        match (ltl, hoa) {
            (None, None) => Ok(None),
            (Some(text), None) => Goal::of_formula(Source::from_text("--ltl", text), sources, budget).map(Some),
            (None, Some(path)) => Goal::of_automaton(Source::read(path)?, sources, budget).map(Some),
            (Some(_), Some(_)) => Err(Error::usage("a goal is a formula or the automaton of --hoa, and not both")),
        }
    }

    pub fn of_formula(text: Source, sources: &mut Sources, budget: &Budget) -> Result<Goal> {
        let span = whole(text, sources);
        let mut atoms = IndexMap::new();
        let formula = formula::ltl(sources, span)?.map(&mut |atom| {
            let entry = atoms.entry(sources.text(atom));
            let number = entry.index();
            entry.or_insert(atom);
            number
        });
        if atoms.len() > MAX_ATOMS as usize {
            return Err(Error::limit(format!("the formula has more than the limit of {MAX_ATOMS} atoms")));
        }
        let (name, atoms) = (sources.text(span).trim().to_owned(), atoms.into_values().collect());
        Ok(Goal { name, atoms, language: Language::Formula(formula), alphabet: Alphabet::new(budget) })
    }

    pub fn of_automaton(text: Source, sources: &mut Sources, budget: &Budget) -> Result<Goal> {
        let (name, span, mut alphabet) = (text.name.clone(), whole(text, sources), Alphabet::new(budget));
        let parsed = hoa::read(sources, span, &mut alphabet)?;
        Ok(Goal { name, language: parsed.language(&mut alphabet)?, atoms: parsed.atoms, alphabet })
    }

    /// The goal's deterministic parity automaton. `instances` has the ground instances of each of its atoms.
    pub fn monitor(&self, instances: &[Vec<AtomId>], sources: &Sources) -> Result<Monitor> {
        self.translate(AutomatonKind::Parity, instances, sources)
    }

    pub fn translate(&self, kind: AutomatonKind, instances: &[Vec<AtomId>], sources: &Sources) -> Result<Monitor> {
        let mut alphabet = self.alphabet.clone();
        let automaton = self.language.automaton(kind, &mut alphabet)?;
        Ok(Monitor { kind, alphabet, ..self.monitor_with(automaton, instances, sources) })
    }

    /// The monitor of an automaton whose labels are in this goal's alphabet.
    pub(super) fn monitor_with(&self, automaton: Automaton, instances: &[Vec<AtomId>], sources: &Sources) -> Monitor {
        Monitor {
            name: self.name.clone(),
            automaton,
            kind: AutomatonKind::Parity,
            alphabet: self.alphabet.clone(),
            atom_names: self.atoms.iter().map(|&atom| sources.text(atom).to_owned()).collect(),
            instances: instances.to_vec(),
        }
    }
}

/// Adds a text to the sources, and gives the span of all of it.
pub(super) fn whole(text: Source, sources: &mut Sources) -> Span {
    let length = text.text.len();
    Span::new(sources.push(text), 0..length)
}
