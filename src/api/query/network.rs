//! The short names of a network's atoms in options: `Wet=TRUE` for one state, and `Wet` for each.

use std::ops::Range;

use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::source::{Sources, Span};
use crate::syntax::formula;
use crate::syntax::network::BayesianNetwork;

/// The atom of each state, if a text is the name of a variable.
pub fn each_state(network: &BayesianNetwork, sources: &mut Sources, text: Span) -> Option<Vec<Span>> {
    let (variable, _, own) = network.variables.get_full(&unquoted(sources.text(text)))?;
    Some(atoms(network, sources, variable, 0..own.states.len()))
}

/// The same formula with `value(Variable, State)` in the place of each `Variable=State`.
pub fn spell_out(network: &BayesianNetwork, sources: &mut Sources, formula: &Formula<Span>) -> Result<Formula<Span>> {
    formula.substitute(&mut |&atom| spell_out_atom(network, sources, atom).map(Formula::Atom))
}

pub fn spell_out_atom(network: &BayesianNetwork, sources: &mut Sources, atom: Span) -> Result<Span> {
    let text = sources.text(atom);
    // Both a name and a state may contain `=`, so each one is tried.
    let mut splits = text.match_indices('=').map(|(at, _)| (unquoted(&text[..at]), unquoted(&text[at + 1..])));
    let known = splits.clone().find(|(name, _)| network.variables.contains_key(name));
    let Some((name, state)) = known.or_else(|| splits.next().filter(|(name, _)| !name.contains('('))) else {
        if !text.starts_with(char::is_uppercase) || text.contains('(') {
            return Ok(atom);
        }
        let first = &network.variables[network.variable(text, atom)?].states[0];
        let error = Error::new(format!("`{text}` needs a state here")).at(atom);
        return Err(error.help(format!("write `{text}={first}`, for example")));
    };
    let variable = network.variable(&name, atom)?;
    let state = network.state(variable, &state, atom)?;
    Ok(atoms(network, sources, variable, state..state + 1)[0])
}

fn atoms(network: &BayesianNetwork, sources: &mut Sources, variable: usize, states: Range<usize>) -> Vec<Span> {
    states.map(|state| formula::option(sources, network.name(variable), &network.atom(variable, state))).collect()
}

fn unquoted(text: &str) -> String {
    let text = text.trim();
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('\'').or(inside('"')).map_or(text.to_owned(), |inside| inside.replace("''", "'").replace("\\'", "'"))
}
