//! The reader of `.pomdp` files.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::tables::{Distributions, Pattern, Rewards, SparseRow, uniform};
use super::tokens::{Token, Tokens};
use super::{Declaration, PomdpFile};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, nearest};
use crate::base::source::{SourceId, Sources, Span};

const PREAMBLE: [&str; 6] = ["discount", "values", "states", "actions", "observations", "start"];
const ENTRIES: [&str; 3] = ["T", "O", "R"];

pub fn read(sources: &Sources, source: SourceId, budget: &Budget) -> Result<PomdpFile> {
    let mut tokens = Tokens::new(&sources[source].text, source);
    let preamble = Preamble::read(&mut tokens)?;
    let missing = |word: &str| {
        let error = Error::new(format!("{} does not declare its {word}", sources[source].name)).at(tokens.ahead.span);
        error.help(format!("a line such as `{word}: 2` must come before the first T, O or R entry"))
    };
    let states = preamble.states.ok_or_else(|| missing("states"))?;
    let actions = preamble.actions.ok_or_else(|| missing("actions"))?;
    let observations = preamble.observations.ok_or_else(|| missing("observations"))?;
    let rows = states.count as f64 * actions.count as f64;
    budget.reserve(200.0 * (rows + observations.count as f64), || "the tables of this file".to_owned())?;
    let start = match preamble.start {
        Some(mut tokens) => start(&mut tokens, &states)?,
        None => uniform(states.count),
    };
    let table = |name| Distributions::new(name, actions.count, states.count);
    let mut body =
        EntryReader { tokens, states: &states, actions: &actions, observations: &observations, start: &start, budget };
    let (mut transitions, mut observation_function, mut rewards) = (table("T"), table("O"), Rewards::default());
    while !body.tokens.at_end() {
        budget.check()?;
        let first = body.tokens.take();
        match first.text {
            "T" => body.distribution(first.span, &states, &mut transitions)?,
            "O" => body.distribution(first.span, &observations, &mut observation_function)?,
            "R" => body.reward(&mut rewards)?,
            word if PREAMBLE.contains(&word) => {
                return Err(Error::new(format!("`{word}` must come before the first T, O or R entry")).at(first.span));
            }
            _ if first.number().is_some() => {
                return Err(Error::new("the entry before this number is already complete").at(first.span));
            }
            _ => return Err(first.unexpected("`T`, `O` or `R`")),
        }
    }
    let transitions = transitions.finish(&actions, &states, |_, _| true, budget)?;
    let mut entered = vec![false; transitions.len()];
    for (position, row) in transitions.iter().enumerate() {
        row.iter().for_each(|&(next, _)| entered[position - position % states.count + next as usize] = true);
    }
    let observation_function = observation_function.finish(
        &actions,
        &states,
        |action, state| entered[action * states.count + state],
        budget,
    )?;
    let (discount, costs) = (preamble.discount, preamble.costs == Some(true));
    Ok(PomdpFile { discount, costs, states, actions, observations, start, transitions, observation_function, rewards })
}

#[derive(Default)]
struct Preamble<'a> {
    discount: Option<f64>,
    costs: Option<bool>,
    states: Option<Declaration>,
    actions: Option<Declaration>,
    observations: Option<Declaration>,
    /// The text after `start`, which is read once the states are known.
    start: Option<Tokens<'a>>,
}

impl<'a> Preamble<'a> {
    fn read(tokens: &mut Tokens<'a>) -> Result<Self> {
        let mut preamble = Preamble::default();
        while !tokens.at_end() && !ENTRIES.contains(&tokens.ahead.text) {
            let word = tokens.take();
            if !PREAMBLE.contains(&word.text) {
                let error = word.unexpected("`discount`, `values`, `states`, `actions`, `observations` or `start`");
                return Err(suggest(error, &word.text.to_lowercase(), PREAMBLE));
            }
            if word.text != "start" {
                tokens.expect(":")?;
            }
            let repeated = match word.text {
                "discount" => preamble.discount.replace(fraction(tokens, "a discount")?).is_some(),
                "values" => preamble.costs.replace(costs(tokens.take())?).is_some(),
                "states" => preamble.states.replace(names(tokens, "state")?).is_some(),
                "actions" => preamble.actions.replace(names(tokens, "action")?).is_some(),
                "observations" => preamble.observations.replace(names(tokens, "observation")?).is_some(),
                _ => {
                    let start = tokens.clone();
                    let _ = tokens.skip("include") || tokens.skip("exclude");
                    tokens.expect(":")?;
                    words(tokens);
                    preamble.start.replace(start).is_some()
                }
            };
            if repeated {
                return Err(Error::new(format!("`{}` is declared twice", word.text)).at(word.span));
            }
        }
        Ok(preamble)
    }
}

fn suggest<S: AsRef<str>>(error: Error, word: &str, known: impl IntoIterator<Item = S>) -> Error {
    match nearest(word, known) {
        Some(near) => error.help(format!("did you mean `{}`?", near.as_ref())),
        None => error,
    }
}

fn costs(word: Token) -> Result<bool> {
    match word.text {
        "reward" => Ok(false),
        "cost" => Ok(true),
        _ => Err(word.unexpected("`reward` or `cost`")),
    }
}

fn fraction(tokens: &mut Tokens, what: &str) -> Result<f64> {
    let is_fraction = |number| (0.0..=1.0 + super::tables::TOLERANCE).contains(&number);
    tokens.number(format_args!("{what} from 0 to 1"), is_fraction).map(|number| number.min(1.0))
}

/// The words up to the next declaration or entry. Only a colon makes a keyword, so a state may be named `start`.
fn words<'a>(tokens: &mut Tokens<'a>) -> Vec<Token<'a>> {
    let mut words = Vec::new();
    while !tokens.at_end() {
        let mut later = tokens.clone();
        if later.take().text == "start" {
            let _ = later.skip("include") || later.skip("exclude");
        }
        if later.ahead.text == ":" {
            break;
        }
        words.push(tokens.take());
    }
    words
}

fn names(tokens: &mut Tokens, kind: &'static str) -> Result<Declaration> {
    let words = words(tokens);
    let expected = format!("a number of {kind}s above 0, or their names");
    let first = words.first().ok_or_else(|| tokens.ahead.unexpected(&expected))?;
    if words.len() == 1 && first.number().is_some() {
        let count = first.index().filter(|&count| count > 0 && count < u32::MAX as usize);
        return Ok(Declaration {
            kind,
            count: count.ok_or_else(|| first.unexpected(&expected))?,
            given: IndexSet::default(),
        });
    }
    let mut given = IndexSet::<String, FxBuildHasher>::default();
    for word in words {
        if word.number().is_some() || word.text.contains([':', '*', ',']) {
            let error = word.unexpected(&format!("the name of one {kind}"));
            return Err(error.note("names are separated by spaces, and a number is not a name"));
        }
        if !given.insert(word.text.to_owned()) {
            return Err(Error::new(format!("two {kind}s are named `{}`", word.text)).at(word.span));
        }
    }
    Ok(Declaration { kind, count: given.len(), given })
}

impl Declaration {
    /// A name or an index. `*` stands for all.
    fn pattern(&self, token: Token) -> Result<Pattern> {
        let Declaration { kind, count, given } = self;
        if token.text == "*" {
            return Ok(None);
        }
        match given.get_index_of(token.text).or(token.index()) {
            Some(index) if index < *count => Ok(Some(index as u32)),
            Some(index) => {
                let error = Error::new(format!("there is no {kind} {index}")).at(token.span);
                Err(error.note(format!("the {kind}s are numbered from 0 to {}", count - 1)))
            }
            None => Err(suggest(token.unexpected(&format!("one of the {kind}s")), token.text, given)),
        }
    }
}

fn start(tokens: &mut Tokens, states: &Declaration) -> Result<SparseRow> {
    let first = tokens.take();
    tokens.skip(":");
    let mut words = words(&mut tokens.clone());
    words.retain(|word| word.text != "+" || states.given.contains("+"));
    let lone_state = matches!(words[..], [word] if word.index().is_some_and(|index| index < states.count));
    if first.text == ":" && !lone_state && words.first().is_none_or(|word| word.number().is_some()) {
        if let Some(extra) = words.get(states.count) {
            return Err(Error::new(format!("`start` has more than {} probabilities", states.count)).at(extra.span));
        }
        let row = probabilities(tokens, states)?;
        return super::tables::normalized(&row, || "`start`".to_owned(), Some(tokens.since(first.span)));
    }
    if first.text == ":" && matches!(words[..], [Token { text: "uniform", .. }]) {
        return Ok(uniform(states.count));
    }
    let mut listed = vec![false; states.count];
    for &word in &words {
        super::tables::matching(states.pattern(word)?, states.count).for_each(|state| listed[state] = true);
    }
    let chosen: Vec<usize> = (0..states.count).filter(|&state| listed[state] != (first.text == "exclude")).collect();
    if chosen.is_empty() {
        return Err(Error::new("`start` leaves no state to start in").at(first.span));
    }
    Ok(Rc::new(chosen.iter().map(|&state| (state as u32, 1.0 / chosen.len() as f64)).collect()))
}

/// One probability for each of `columns`.
fn probabilities(tokens: &mut Tokens, columns: &Declaration) -> Result<SparseRow> {
    let mut row = Vec::new();
    for column in 0..columns.count {
        let note = || {
            format!(
                "a row has {} numbers, one for each {}, and this one has {column} so far",
                columns.count, columns.kind
            )
        };
        let probability = fraction(tokens, "a probability").map_err(|error| error.note(note()))?;
        row.extend((probability > 0.0).then_some((column as u32, probability)));
    }
    Ok(Rc::new(row))
}

struct EntryReader<'a> {
    tokens: Tokens<'a>,
    states: &'a Declaration,
    actions: &'a Declaration,
    observations: &'a Declaration,
    start: &'a SparseRow,
    budget: &'a Budget,
}

impl EntryReader<'_> {
    /// The next part of an entry's head, if a colon announces one.
    fn field(&mut self, names: &Declaration) -> Result<Option<Pattern>> {
        self.tokens.skip(":").then(|| names.pattern(self.tokens.take())).transpose()
    }

    fn required_field(&mut self, names: &Declaration) -> Result<Pattern> {
        self.field(names)?.ok_or_else(|| self.tokens.ahead.unexpected("`:`"))
    }

    /// An entry of T or O: one probability, a row, or a matrix.
    fn distribution(&mut self, first: Span, columns: &Declaration, table: &mut Distributions) -> Result<()> {
        let action = self.required_field(self.actions)?;
        if let Some(state) = self.field(self.states)? {
            match self.field(columns)? {
                Some(Some(column)) => {
                    let probability = fraction(&mut self.tokens, "a probability")?;
                    table.set(action, state, column, probability, self.tokens.since(first), self.budget)?;
                }
                Some(None) => {
                    let probability = fraction(&mut self.tokens, "a probability")?;
                    let row =
                        (0..columns.count as u32).take_while(|_| probability > 0.0).map(|column| (column, probability));
                    table.set_row(action, state, Rc::new(row.collect()), self.tokens.since(first));
                }
                None => {
                    let row = self.row(columns)?;
                    table.set_row(action, state, row, self.tokens.since(first));
                }
            }
        } else if self.tokens.skip("identity") {
            if columns.count != self.states.count {
                return Err(Error::new("`identity` needs as many observations as states").at(self.tokens.since(first)));
            }
            for state in 0..columns.count as u32 {
                table.set_row(action, Some(state), Rc::new(vec![(state, 1.0)]), self.tokens.since(first));
            }
        } else if matches!(self.tokens.ahead.text, "uniform" | "reset") {
            let row = self.row(columns)?;
            table.set_row(action, None, row, self.tokens.since(first));
        } else {
            for state in 0..self.states.count as u32 {
                let first = self.tokens.ahead.span;
                let row = probabilities(&mut self.tokens, columns)?;
                table.set_row(action, Some(state), row, self.tokens.since(first));
            }
        }
        Ok(())
    }

    fn row(&mut self, columns: &Declaration) -> Result<SparseRow> {
        if self.tokens.skip("uniform") {
            Ok(uniform(columns.count))
        } else if columns.kind == self.states.kind && self.tokens.skip("reset") {
            Ok(self.start.clone())
        } else {
            probabilities(&mut self.tokens, columns)
        }
    }

    /// An entry of R: one amount, one for each observation, or one for each end state and observation.
    fn reward(&mut self, rewards: &mut Rewards) -> Result<()> {
        let (action, state) = (self.required_field(self.actions)?, self.required_field(self.states)?);
        let (next, seen) = (self.field(self.states)?, self.field(self.observations)?);
        let each = |given: Option<Pattern>, names: &Declaration| {
            let count = if given.is_some() { 1 } else { names.count as u32 };
            (0..count).map(move |index| given.unwrap_or(Some(index)))
        };
        for (next, seen) in itertools::iproduct!(each(next, self.states), each(seen, self.observations)) {
            rewards.set([action, state, next, seen], self.tokens.number("a reward", |_| true)?);
        }
        Ok(())
    }
}
