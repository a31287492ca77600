//! A Bayesian network as a Prolog-style program. Each row of a table is one annotated disjunction:
//!
//! ```text
//! probability ( Wet | Rain ) { (yes) 0.9, 0.1; ... }
//!     becomes    exactly_one(0.9::value('Wet','TRUE'); 0.1::value('Wet','FALSE')) :- value('Rain',yes).
//! ```

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{AtomId, GroundProgram};
use super::request::{Grounding, Request};
use crate::base::formula::Formula;
use crate::base::source::{Source, SourceId, Sources};
use crate::base::term::quoted;
use crate::syntax::network::BayesianNetwork;

impl BayesianNetwork {
    /// The atom that says that a variable is in a state.
    pub fn atom(&self, variable: usize, state: usize) -> String {
        format!("value({},{})", term(self.name(variable)), term(&self.variables[variable].states[state]))
    }

    /// Puts the clauses in the place of the network's file, each on the line of its row.
    pub fn translate(&self, sources: &mut Sources, request: &Request) {
        let atoms = (0..self.variables.len()).map(|variable| self.atoms(variable).collect_vec()).collect_vec();
        let rows = self.variables.values().enumerate().flat_map(|(variable, own)| {
            own.rows.iter().enumerate().map(move |(position, numbers)| (variable, position, numbers))
        });
        let (file, mut text, mut done) = (&sources[self.source], String::new(), 0);
        for (variable, position, numbers) in rows.sorted_by_key(|(.., numbers)| numbers[0].start) {
            let skipped = std::mem::replace(&mut done, numbers[0].start as usize)..done;
            text.extend(file.text[skipped].matches('\n'));
            // A head that cannot be drawn is left out, unless it may get another label or the row has no other.
            let is_zero = |number: &str| number.bytes().all(|byte| byte == b'0' || byte == b'.');
            let labels = numbers.iter().map(|&number| sources.text(number));
            let keeps_all = request.variable_labels || labels.clone().all(is_zero);
            let heads = labels.zip(&atoms[variable]).filter(|(label, _)| keeps_all || !is_zero(label));
            text += "exactly_one(";
            text += &heads.map(|(label, atom)| decimal(label) + "::" + atom).join("; ");
            text += ")";
            for (count, (parent, state)) in self.parent_states(variable, position).into_iter().enumerate() {
                text += if count == 0 { " :- " } else { ", " };
                text += &atoms[parent][state];
            }
            text += ". ";
        }
        sources[self.source] = Source::from_text(format!("{} (as clauses)", file.name), &text);
    }

    /// Adds a file with a query on every state. It is to be read last, and [`Self::select_queries`] then thins it out.
    pub fn add_queries(&self, sources: &mut Sources) -> SourceId {
        let atoms = (0..self.variables.len()).flat_map(|variable| self.atoms(variable));
        sources.push(Source::from_text("<every variable>", &atoms.map(|atom| format!("query({atom}).\n")).join("")))
    }

    /// Keeps the program's own queries if it has any, and otherwise the added ones on variables that are not observed.
    pub fn select_queries(&self, Grounding { program, goals }: &mut Grounding, added: SourceId, request: &Request) {
        if program.queries.iter().any(|query| query.origin.source != added) {
            return program.queries.retain(|query| query.origin.source != added);
        }
        let states = self.states_of_atoms(program);
        let stated =
            program.evidence.iter().filter(|(literal, _)| literal.is_positive()).map(|(literal, _)| literal.atom());
        let given = request.given.iter().filter(|&&(goal, value)| value && goals[goal].len() == 1);
        let observed = stated.chain(given.map(|&(goal, _)| goals[goal][0]));
        let observed: FxHashSet<usize> = observed.filter_map(|atom| Some(states.get(&atom)?.0)).collect();
        let is_observed = |atom: &AtomId| states.get(atom).is_some_and(|(variable, _)| observed.contains(variable));
        program.queries.retain(|query| !matches!(&query.formula, Formula::Atom(atom) if is_observed(atom)));
    }

    /// The name `Variable=State` of each atom that stands for a state.
    pub fn names_of_atoms(&self, program: &GroundProgram) -> FxHashMap<AtomId, String> {
        let name = |(variable, state): (usize, usize)| {
            format!("{}={}", self.name(variable), self.variables[variable].states[state])
        };
        self.states_of_atoms(program).into_iter().map(|(atom, state)| (atom, name(state))).collect()
    }

    fn states_of_atoms(&self, program: &GroundProgram) -> FxHashMap<AtomId, (usize, usize)> {
        let terms = &program.terms;
        let spelling = |term| match terms.parts(term) {
            Some((name, [])) => name.to_owned(),
            _ => terms.show(term),
        };
        let states = program.names.entries().filter_map(|(atom, name)| {
            let ("value", &[variable, state]) = terms.parts((*name)?)? else { return None };
            let (position, _, own) = self.variables.get_full(&spelling(variable))?;
            let found = own.states.get_index_of(&spelling(state))?;
            // `value(x,'1')` is not the atom of the state 1, although it is spelt alike.
            let is_number = |term| terms.parts(term).is_none();
            let agrees = is_number(variable) == is_integer(self.name(position))
                && is_number(state) == is_integer(&own.states[found]);
            agrees.then_some((atom, (position, found)))
        });
        states.collect()
    }

    fn atoms(&self, variable: usize) -> impl Iterator<Item = String> {
        (0..self.variables[variable].states.len()).map(move |state| self.atom(variable, state))
    }
}

/// Whether a name is a natural number, as it would be printed.
fn is_integer(name: &str) -> bool {
    name.parse::<u64>().is_ok_and(|number| number.to_string() == name)
}

/// A name as a term: an integer, or else a constant.
fn term(name: &str) -> String {
    match quoted(name) {
        _ if is_integer(name) => name.to_owned(),
        // An operator needs no quotes to be printed, but does to be read as an operand.
        bare if !bare.starts_with(|first: char| first.is_alphabetic() || first == '\'') => {
            format!("'{}'", bare.replace('\\', "\\\\"))
        }
        text => text.into_owned(),
    }
}

/// A decimal such as `.5` or `1E-3` with digits on both sides of a point, as Prolog needs.
fn decimal(number: &str) -> String {
    let (mantissa, exponent) = number.split_at(number.find(['e', 'E']).unwrap_or(number.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let [whole, fraction] = [whole, fraction].map(|digits| if digits.is_empty() { "0" } else { digits });
    [whole, ".", fraction, &exponent.to_ascii_lowercase()].concat()
}
