//! Writing an automaton, with labels and acceptance on its edges.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::base::diagram::{Bdd, Node};
use crate::temporal::automata::{ACCEPTING, Alphabet, Automaton, AutomatonKind, Priority};

/// A part of a label that is longer gets an alias, so that the text grows no faster than the diagram.
const LONGEST_PART: usize = 120;

pub fn write(
    automaton: &Automaton,
    kind: AutomatonKind,
    name: &str,
    atoms: &[&str],
    alphabet: &mut Alphabet,
) -> String {
    let mut properties = "trans-labels explicit-labels trans-acc".to_owned();
    let (acceptance_name, acceptance) = if kind == AutomatonKind::Parity {
        properties += " colored complete";
        let count = automaton.top_priority() + 1;
        (format!("parity min even {count}"), format!("{count} {}", parity_condition(0, count)))
    } else {
        ("Buchi".to_owned(), "1 Inf(0)".to_owned())
    };
    if automaton.is_deterministic(alphabet) {
        properties += " deterministic";
    }
    let mut labels = Labels { alphabet, texts: FxHashMap::default(), aliases: Vec::new() };
    let mut body = Vec::new();
    for (state, edges) in automaton.edges.entries() {
        body.push(format!("State: {}", state.0));
        for edge in edges {
            let marked = kind == AutomatonKind::Parity || edge.priority == ACCEPTING;
            let set = if marked { format!(" {{{}}}", edge.priority) } else { String::new() };
            body.push(format!("[{}] {}{set}", labels.text(edge.label).0, edge.target.0));
        }
    }
    let header = [
        "HOA: v1".to_owned(),
        format!("name: {}", quote(name)),
        format!("States: {}", automaton.state_count()),
        "Start: 0".to_owned(),
        format!("AP: {}", [atoms.len().to_string()].into_iter().chain(atoms.iter().map(|atom| quote(atom))).join(" ")),
        format!("acc-name: {acceptance_name}"),
        format!("Acceptance: {acceptance}"),
        format!("properties: {properties}"),
    ];
    [&header[..], &labels.aliases, &["--BODY--".to_owned()], &body, &["--END--\n".to_owned()]].concat().join("\n")
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn parity_condition(first: Priority, count: Priority) -> String {
    let (test, connective) = if first.is_multiple_of(2) { ("Inf", '|') } else { ("Fin", '&') };
    match count - first {
        1 => format!("{test}({first})"),
        2 => format!("{test}({first}) {connective} {}", parity_condition(first + 1, count)),
        _ => format!("{test}({first}) {connective} ({})", parity_condition(first + 1, count)),
    }
}

struct Labels<'a> {
    alphabet: &'a Alphabet,
    texts: FxHashMap<Bdd, (String, bool)>,
    aliases: Vec<String>,
}

impl Labels<'_> {
    /// The text of a label, and whether it is a disjunction.
    fn text(&mut self, label: Bdd) -> (String, bool) {
        if let Some(known) = self.texts.get(&label) {
            return known.clone();
        }
        let Node { level, low, high } = self.alphabet.sets.node(label);
        let (yes, no) = (level.to_string(), format!("!{level}"));
        let mut text = match (low, high) {
            (Bdd::FALSE, Bdd::FALSE) => ("f".to_owned(), false),
            (Bdd::TRUE, Bdd::TRUE) => ("t".to_owned(), false),
            (Bdd::FALSE, rest) => (self.and(yes, rest), false),
            (rest, Bdd::FALSE) => (self.and(no, rest), false),
            (Bdd::TRUE, rest) => (format!("{no} | {}", self.text(rest).0), true),
            (rest, Bdd::TRUE) => (format!("{yes} | {}", self.text(rest).0), true),
            _ => (format!("{} | {}", self.and(yes, high), self.and(no, low)), true),
        };
        if text.0.len() > LONGEST_PART {
            let alias = format!("@p{}", self.aliases.len());
            self.aliases.push(format!("Alias: {alias} {}", text.0));
            text = (alias, false);
        }
        self.texts.insert(label, text.clone());
        text
    }

    fn and(&mut self, literal: String, rest: Bdd) -> String {
        match self.text(rest) {
            _ if rest == Bdd::TRUE => literal,
            (text, true) => format!("{literal}&({text})"),
            (text, false) => format!("{literal}&{text}"),
        }
    }
}
