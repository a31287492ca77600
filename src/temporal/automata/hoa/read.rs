//! Reading one automaton with any acceptance condition. What its header claims of it is not used.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::tokens::{Token, Tokens};
use crate::base::diagram::Bdd;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::base::source::{Sources, Span};
use crate::syntax::formula::{MAX_DEPTH, option};
use crate::temporal::automata::acd::{EmersonLei, MarkedEdge};
use crate::temporal::automata::{Alphabet, Automaton, AutomatonState, Edge, Language, MAX_ATOMS, REJECTING};

/// An automaton as its file has it.
pub struct HoaAutomaton {
    /// The names of its atoms.
    pub atoms: Vec<Span>,
    starts: Vec<u32>,
    /// The edges of each state that has any. Their targets are the file's numbers too.
    edges: BTreeMap<u32, Vec<MarkedEdge>>,
    acceptance: Bdd,
}

impl HoaAutomaton {
    pub fn language(&self, alphabet: &mut Alphabet) -> Result<Language> {
        let start = if let [only] = self.starts[..] { Some(only) } else { None };
        let edges = alphabet.explore(start, |_, state, number| {
            let sources = if state.is_some() { state.as_slice() } else { &self.starts };
            let edges = sources.iter().filter_map(|source| self.edges.get(source)).flatten();
            Ok(edges.map(|edge| MarkedEdge { target: number(Some(edge.target.0)), ..edge.clone() }).collect())
        })?;
        Ok(Language::Automaton(EmersonLei { edges, acceptance: self.acceptance }))
    }

    /// Its edges alone, under the file's own numbers, if those run from the start at 0 without a gap.
    pub fn transitions(&self) -> Option<Automaton> {
        let plain = |edge: &MarkedEdge| Edge { target: edge.target, priority: REJECTING, label: edge.label };
        let edges: IdVec<AutomatonState, Vec<Edge>> =
            self.edges.values().map(|edges| edges.iter().map(plain).collect()).collect();
        let numbers = self.edges.keys().copied().chain(edges.iter().flatten().map(|edge| edge.target.0));
        let gapless = numbers.max().is_some_and(|last| AutomatonState(last).index() < edges.len());
        (self.starts == [0] && gapless).then_some(Automaton { edges })
    }
}

pub fn read(sources: &mut Sources, span: Span, alphabet: &mut Alphabet) -> Result<HoaAutomaton> {
    let parsed = HoaAutomaton { atoms: Vec::new(), starts: Vec::new(), edges: BTreeMap::new(), acceptance: Bdd::FALSE };
    let mut reader = Reader {
        tokens: Tokens::new(sources, span)?,
        alphabet,
        parsed,
        states: None,
        sets: None,
        conditions: IndexSet::new(),
        aliases: FxHashMap::default(),
        highest_atom: None,
    };
    reader.header()?;
    reader.body()?;
    let mut parsed = reader.parsed;
    for atom in &mut parsed.atoms {
        if sources.text(*atom).contains('\\') {
            let plain = sources.text(*atom).split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>();
            *atom = option(sources, "AP", &plain.join("\\"));
        }
    }
    Ok(parsed)
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    alphabet: &'a mut Alphabet,
    parsed: HoaAutomaton,
    states: Option<u32>,
    sets: Option<u32>,
    /// The mark `i` is on the edges that are in a set (or, with `false`, outside it).
    conditions: IndexSet<(u32, bool)>,
    aliases: FxHashMap<&'a str, Bdd>,
    /// An alias may come before the atoms are declared.
    highest_atom: Option<(u32, Span)>,
}

type Operand<R> = fn(&mut R) -> Result<Bdd>;

impl Reader<'_> {
    fn header(&mut self) -> Result<()> {
        let not_hoa = |error: Error| error.help("an automaton in the HOA format starts with `HOA: v1`");
        self.tokens.expect("HOA:").map_err(not_hoa)?;
        // A minor version may only add headers, and those that matter start with a capital and are refused below.
        match self.tokens.next {
            Token::Word(version) if version == "v1" || version.starts_with("v1.") => self.tokens.advance()?,
            _ => return Err(not_hoa(self.tokens.expected("`v1`"))),
        }
        let (mut seen, mut starts) = (Vec::new(), Vec::new());
        while let Token::Header(name) = self.tokens.next {
            let place = self.tokens.place;
            if seen.contains(&name) {
                return Err(Error::new(format!("the header has `{name}` twice")).at(place));
            }
            seen.extend(["States:", "AP:", "Acceptance:"].into_iter().find(|&once| once == name));
            self.tokens.advance()?;
            match name {
                "States:" => self.states = Some(self.tokens.number("states", None)?),
                "Start:" => starts.push((self.tokens.place, self.state()?)),
                "AP:" => self.atoms()?,
                "Alias:" => self.alias()?,
                "Acceptance:" => {
                    self.sets = Some(self.count("acceptance sets")?);
                    self.parsed.acceptance = self.any(Self::condition, 0)?;
                }
                "State:" => return Err(Error::new("expected `--BODY--` before the first state").at(place)),
                // The format says that only a header in lower case may be passed over.
                _ if name.starts_with(char::is_uppercase) => {
                    return Err(Error::new(format!("the header `{name}` is not known")).at(place));
                }
                _ => {
                    while !matches!(self.tokens.next, Token::Header(_) | Token::Word("--BODY--") | Token::End) {
                        self.tokens.advance()?;
                    }
                }
            }
        }
        if let Some(&(place, start)) = starts.iter().find(|&&(_, start)| self.states.is_some_and(|all| start >= all)) {
            return Err(Error::new(format!("the start {start} is not among the states that are declared")).at(place));
        }
        self.parsed.starts = starts.into_iter().map(|(_, start)| start).collect();
        let place = self.tokens.place;
        self.tokens.expect("--BODY--")?;
        if self.sets.is_none() { Err(Error::new("the header has no `Acceptance:`").at(place)) } else { Ok(()) }
    }

    fn count(&mut self, things: &str) -> Result<u32> {
        let place = self.tokens.place;
        match self.tokens.number(things, None)? {
            count @ ..=MAX_ATOMS => Ok(count),
            _ => Err(Error::limit(format!("the automaton has more than the limit of {MAX_ATOMS} {things}")).at(place)),
        }
    }

    fn atoms(&mut self) -> Result<()> {
        for _ in 0..self.count("atoms")? {
            let (Token::Text(_), place) = (self.tokens.next, self.tokens.place) else {
                return Err(self.tokens.expected("the name of an atom, in double quotes"));
            };
            self.parsed.atoms.push(Span { start: place.start + 1, end: place.end - 1, ..place });
            self.tokens.advance()?;
        }
        Ok(())
    }

    fn alias(&mut self) -> Result<()> {
        let name = match self.tokens.next {
            Token::Word(name) if name.starts_with('@') && !self.aliases.contains_key(name) => name,
            _ => return Err(self.tokens.expected("a new name that starts with `@`")),
        };
        self.tokens.advance()?;
        let label = self.any(Self::proposition, 0)?;
        self.aliases.insert(name, label);
        Ok(())
    }

    fn state(&mut self) -> Result<u32> {
        let state = self.tokens.number("a state", self.states)?;
        if self.tokens.next == Token::Word("&") {
            return Err(Error::new("alternating automata are not supported").at(self.tokens.place));
        }
        Ok(state)
    }

    fn body(&mut self) -> Result<()> {
        while self.tokens.eat("State:")? {
            let (label, place, state) = (self.label()?, self.tokens.place, self.state()?);
            if let Token::Text(_) = self.tokens.next {
                self.tokens.advance()?;
            }
            let edges = self.edges(label, place)?;
            if self.parsed.edges.insert(state, edges).is_some() {
                return Err(Error::new(format!("state {state} is listed twice")).at(place));
            }
        }
        self.tokens.expect("--END--")?;
        if self.tokens.next != Token::End {
            return Err(self.tokens.expected("nothing after `--END--`").note("a goal is one automaton"));
        }
        match self.highest_atom.filter(|&(atom, _)| atom as usize >= self.parsed.atoms.len()) {
            Some((atom, place)) => Err(Error::new(format!("`AP:` declares no atom with the number {atom}")).at(place)),
            None => Ok(()),
        }
    }

    /// Either the state has a label, or each edge has, or there is one edge for each letter, in order.
    fn edges(&mut self, state_label: Option<Bdd>, place: Span) -> Result<Vec<MarkedEdge>> {
        let (state_sets, mut edges) = (self.sets()?, Vec::new());
        while matches!(self.tokens.next, Token::Number(_) | Token::Word("[")) {
            edges.push((self.label()?, AutomatonState(self.state()?), [self.sets()?, state_sets.clone()].concat()));
        }
        let (atoms, labelled) = (self.parsed.atoms.len() as u32, edges.iter().filter(|edge| edge.0.is_some()).count());
        let fits = match state_label {
            Some(_) => labelled == 0,
            None => labelled == edges.len() || labelled == 0 && Some(edges.len()) == 1usize.checked_shl(atoms),
        };
        if !fits {
            return Err(Error::new("the labels of this state's edges do not fit together")
                .at(place)
                .help("label each edge, or only the state, or give one edge with no label for each letter"));
        }
        let edges = edges.into_iter().enumerate().map(|(letter, (label, target, sets))| {
            let label = label.or(state_label).unwrap_or_else(|| {
                (0..atoms).rev().fold(Bdd::TRUE, |rest, atom| {
                    let literal = self.alphabet.sets.literal(atom, letter >> atom & 1 == 1);
                    self.alphabet.sets.and(literal, rest)
                })
            });
            let borne = (0..).zip(&self.conditions).filter(|(_, (set, inside))| sets.contains(set) == *inside);
            MarkedEdge { target, label, marks: borne.map(|(mark, _)| (mark, label)).collect() }
        });
        Ok(edges.collect())
    }

    fn sets(&mut self) -> Result<Vec<u32>> {
        let mut sets = Vec::new();
        if self.tokens.eat("{")? {
            while !self.tokens.eat("}")? {
                sets.push(self.tokens.number("an acceptance set", self.sets)?);
            }
        }
        Ok(sets)
    }

    fn label(&mut self) -> Result<Option<Bdd>> {
        if !self.tokens.eat("[")? {
            return Ok(None);
        }
        let label = self.any(Self::proposition, 0)?;
        self.tokens.expect("]").map(|()| Some(label))
    }

    /// A disjunction of conjunctions: the grammar of both labels and acceptance conditions.
    fn any(&mut self, operand: Operand<Self>, depth: usize) -> Result<Bdd> {
        let (mut any, mut all) = (Bdd::FALSE, Bdd::TRUE);
        loop {
            let factor = self.factor(operand, depth)?;
            all = self.alphabet.sets.and(all, factor);
            self.alphabet.spend(1)?;
            if !self.tokens.eat("&")? {
                any = self.alphabet.sets.or(any, std::mem::replace(&mut all, Bdd::TRUE));
                if !self.tokens.eat("|")? {
                    return Ok(any);
                }
            }
        }
    }

    fn factor(&mut self, operand: Operand<Self>, depth: usize) -> Result<Bdd> {
        if depth > MAX_DEPTH {
            Err(Error::limit(format!("this nests deeper than the limit of {MAX_DEPTH}")).at(self.tokens.place))
        } else if self.tokens.eat("!")? {
            self.factor(operand, depth + 1).map(|inner| self.alphabet.sets.not(inner))
        } else if self.tokens.eat("(")? {
            let inner = self.any(operand, depth + 1)?;
            self.tokens.expect(")").map(|()| inner)
        } else if self.tokens.eat("t")? {
            Ok(Bdd::TRUE)
        } else if self.tokens.eat("f")? {
            Ok(Bdd::FALSE)
        } else {
            operand(self)
        }
    }

    fn proposition(&mut self) -> Result<Bdd> {
        let label = match self.tokens.next {
            Token::Number(atom @ ..MAX_ATOMS) => {
                self.highest_atom = self.highest_atom.max(Some((atom, self.tokens.place)));
                self.alphabet.sets.literal(atom, true)
            }
            Token::Word(name) if self.aliases.contains_key(name) => self.aliases[name],
            _ => {
                return Err(self.tokens.expected("the number of an atom, `t`, `f`, or an alias that is defined above"));
            }
        };
        self.tokens.advance().map(|()| label)
    }

    fn condition(&mut self) -> Result<Bdd> {
        let often = self.tokens.eat("Inf")?;
        if !often && !self.tokens.eat("Fin")? {
            return Err(self.tokens.expected("`Inf`, `Fin`, `t` or `f`"));
        }
        self.tokens.expect("(")?;
        let inside = !self.tokens.eat("!")?;
        let mark = self.conditions.insert_full((self.tokens.number("an acceptance set", self.sets)?, inside)).0;
        self.tokens.expect(")").map(|()| self.alphabet.sets.literal(mark as u32, often))
    }
}
