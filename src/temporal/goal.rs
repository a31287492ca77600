//! A temporal goal, as a formula or an automaton gives it.

use std::path::Path;

use indexmap::IndexMap;

use super::automata::{Language, Letters, MAX_ATOMS, hoa};
use crate::base::error::{Error, Result};
use crate::base::source::{Source, Sources, Span};
use crate::syntax::formula;

pub struct Goal {
    /// The formula, or the name of the automaton's file.
    pub name: String,
    /// The text of each atom, in the order in which letters number them.
    pub atoms: Vec<Span>,
    pub language: Language,
}

impl Goal {
    /// The goal that `--ltl` or `--hoa` gives, if either does.
    pub fn of_options(
        ltl: Option<&str>,
        hoa: Option<&Path>,
        sources: &mut Sources,
        letters: &mut Letters,
    ) -> Result<Option<Goal>> {
        match (ltl, hoa) {
            (None, None) => Ok(None),
            (Some(text), None) => Goal::of_formula(Source::from_text("--ltl", text), sources).map(Some),
            (None, Some(path)) => Goal::of_automaton(Source::read(path)?, sources, letters).map(Some),
            (Some(_), Some(_)) => Err(Error::usage("a goal is a formula or the automaton of --hoa, and not both")),
        }
    }

    pub fn of_formula(text: Source, sources: &mut Sources) -> Result<Goal> {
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
        let name = sources.text(span).trim().to_owned();
        Ok(Goal { name, atoms: atoms.into_values().collect(), language: Language::Formula(formula) })
    }

    pub fn of_automaton(text: Source, sources: &mut Sources, letters: &mut Letters) -> Result<Goal> {
        let (name, span) = (text.name.clone(), whole(text, sources));
        let given = hoa::read(sources, span, letters)?;
        Ok(Goal { name, language: given.language(letters)?, atoms: given.atoms })
    }

    pub fn atom_names<'a>(&self, sources: &'a Sources) -> Vec<&'a str> {
        self.atoms.iter().map(|&atom| sources.text(atom)).collect()
    }
}

/// Adds a text to the sources, and gives the span of all of it.
pub fn whole(text: Source, sources: &mut Sources) -> Span {
    let length = text.text.len();
    Span::new(sources.push(text), 0..length)
}
