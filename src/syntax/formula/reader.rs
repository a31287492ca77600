//! The reader of formulas, which also passes over atoms for those that cut lists.

use super::infix::{Ambiguity, Infix, Operand, Operator};
use super::{Ltl, MAX_DEPTH, inside};
use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};

/// The largest `k` in `F<=k`, `U<=k` and the like.
const MAX_BOUND: u32 = 10_000;

/// How other tools' spellings begin, and what to write here. The first that fits counts.
const HINTS: [(&[&str], &str); 6] = [
    (&[";"], "in a formula, \"or\" is `|` and \"and\" is `&`"),
    (&["~"], "\"not\" is `!`"),
    (&["<>"], "\"eventually\" is `F`"),
    (&["[]"], "\"always\" is `G`"),
    (&["Pmax", "Pmin", "P="], "give only the formula inside the square brackets"),
    (&["<", "[", ">"], "a bound is written `<=k`, as in `F<=3 a` and `a U<=3 b`"),
];

/// The spellings of the Boolean operators. The first that fits counts.
const CONNECTIVES: [(&str, Operator); 9] = [
    ("<->", Operator::Iff),
    ("<=>", Operator::Iff),
    ("->", Operator::Implies),
    ("=>", Operator::Implies),
    ("||", Operator::Or),
    ("|", Operator::Or),
    ("&&", Operator::And),
    ("&", Operator::And),
    (",", Operator::And),
];

/// Clingo's names may hold primes.
pub fn in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '\'')
}

fn ends_atom(rest: &str) -> bool {
    rest.starts_with([',', '&', '|', ';', ')']) || rest.starts_with("->") || rest.starts_with("<->")
}

pub struct Reader<'a> {
    span: Span,
    /// The source, up to the end of `span`.
    text: &'a str,
    position: usize,
    depth: usize,
    temporal: bool,
}

impl<'a> Reader<'a> {
    pub fn new(sources: &'a Sources, span: Span, temporal: bool) -> Self {
        let text = &sources[span.source].text[..span.end as usize];
        Reader { span, text, position: span.start as usize, depth: 0, temporal }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// The next character, or the end.
    pub fn here(&self) -> Span {
        let width = self.rest().chars().next().map_or(0, char::len_utf8);
        Span::new(self.span.source, self.position..self.position + width)
    }

    fn skip_blanks(&mut self) {
        self.position = self.text.len() - self.rest().trim_start().len();
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        let found = self.rest().starts_with(token);
        self.position += if found { token.len() } else { 0 };
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.skip_blanks();
        self.rest().strip_prefix(word).is_some_and(|after| !after.starts_with(in_name)) && self.eat(word)
    }

    fn expected(&mut self, what: &str) -> Error {
        self.skip_blanks();
        let rest = self.rest();
        let word = rest.len() - rest.trim_start_matches(in_name).len();
        let found =
            if word > 0 { Span::new(self.span.source, self.position..self.position + word) } else { self.here() };
        let error = match &self.text[found.bytes()] {
            "" => Error::new(format!("expected {what}, but the formula ends")),
            text => Error::new(format!("expected {what}, found `{}`", text.escape_debug())),
        };
        let hints = &HINTS[..if self.temporal { HINTS.len() } else { 1 }];
        let hint = hints.iter().find(|(starts, _)| starts.iter().any(|start| rest.starts_with(start)));
        hint.into_iter().fold(error.at(found), |error, &(_, help)| error.help(help))
    }

    fn too_deep(&self) -> Error {
        Error::limit(format!("the formula nests deeper than the limit of {MAX_DEPTH}")).at(self.here())
    }

    fn descend(&mut self) -> Result<()> {
        if self.depth == MAX_DEPTH {
            return Err(self.too_deep());
        }
        self.depth += 1;
        Ok(())
    }

    fn nested<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<T> {
        self.descend()?;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn whole(mut self) -> Result<Ltl<Span>> {
        let formula = self.infix()?;
        self.eat(".");
        self.skip_blanks();
        if self.rest().is_empty() { Ok(formula) } else { Err(self.expected("an operator")) }
    }

    /// Reads operands for as long as binary operators join them.
    fn infix(&mut self) -> Result<Ltl<Span>> {
        let (mut infix, depth) = (Infix { operands: vec![self.operand()?], operators: Vec::new() }, self.depth);
        let mut arrows = 0;
        while let Some(operator) = self.operator()? {
            // A Boolean operator ends any chain of temporal ones.
            if !matches!(operator, Operator::Temporal(..)) {
                self.depth = depth + arrows;
                arrows += usize::from(!operator.is_flat());
            }
            if !operator.is_flat() {
                self.descend()?;
            }
            infix.operators.push(operator);
            infix.operands.push(self.operand()?);
        }
        self.depth = depth;
        match self.temporal.then(|| infix.ambiguity()).flatten() {
            Some(ambiguity) => Err(self.ambiguous(ambiguity)),
            None => Ok(infix.group()),
        }
    }

    fn ambiguous(&self, Ambiguity { bytes, brackets }: Ambiguity) -> Error {
        let [one, other] = brackets.map(|inner| {
            let (before, after) = (&self.text[bytes.start..inner.start], &self.text[inner.end..bytes.end]);
            format!("{before}({}){after}", &self.text[inner])
        });
        Error::new(format!("this could mean `{one}` or `{other}`"))
            .at(Span::new(self.span.source, bytes))
            .note("model checkers differ on how these operators bind")
            .help("add the brackets that you mean")
    }

    fn operator(&mut self) -> Result<Option<Operator>> {
        if let Some((_, operator)) = CONNECTIVES.into_iter().find(|(spelling, _)| self.eat(spelling)) {
            return Ok(Some(operator));
        }
        if !self.temporal {
            return Ok(None);
        }
        if self.eat_word("xor") || self.eat("^") {
            return Ok(Some(Operator::Xor));
        }
        let Some(letter) = self.rest().chars().next().filter(|&letter| "UWRM".contains(letter)) else {
            return Ok(None);
        };
        self.position += 1;
        Ok(Some(Operator::Temporal(letter, self.bound()?)))
    }

    fn operand(&mut self) -> Result<Operand<Span>> {
        self.skip_blanks();
        let start = self.position;
        let (formula, scope) = if self.eat("!") || self.eat("\\+") || self.eat_word("not") {
            let inner = self.nested(Self::operand)?;
            (Ltl::Not(inner.formula.into()), inner.scope)
        } else if let Some(letter) = ["X", "F", "G"].into_iter().find(|letter| self.temporal && self.eat(letter)) {
            let bound = if letter == "X" { None } else { self.bound()? };
            let Operand { formula, bytes, scope } = self.nested(Self::operand)?;
            let formula = match letter {
                "X" => Ltl::Next(formula.into()),
                "F" => Ltl::Finally(bound, formula.into()),
                _ => Ltl::Globally(bound, formula.into()),
            };
            (formula, scope.or(Some(bytes.start)))
        } else if self.eat("(") {
            let inner = self.nested(Self::infix)?;
            if !self.eat(")") {
                let open = Span::new(self.span.source, start..start + 1);
                return Err(self.expected("an operator or `)`").label(open, "opened here"));
            }
            (inner, None)
        } else {
            (self.atom()?, None)
        };
        Ok(Operand { formula, bytes: start..self.position, scope })
    }

    fn bound(&mut self) -> Result<Option<u32>> {
        if !self.eat("<=") {
            return Ok(None);
        }
        self.skip_blanks();
        let digits = self.pass(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))?;
        match self.text[digits.bytes()].parse() {
            Ok(bound) if bound <= MAX_BOUND => Ok(Some(bound)),
            _ if digits.start == digits.end => Err(self.expected("a number of steps")),
            _ => Err(Error::limit(format!("the bound is above the limit of {MAX_BOUND} steps")).at(digits)),
        }
    }

    fn atom(&mut self) -> Result<Ltl<Span>> {
        if let Some(digit) = ["0", "1"].into_iter().find(|digit| self.temporal && self.eat_word(digit)) {
            return Ok(if digit == "1" { Ltl::And(Vec::new()) } else { Ltl::Or(Vec::new()) });
        }
        let atom = if self.temporal { self.plain_atom()? } else { self.pass(|rest| ends_atom(rest) || rest == ".")? };
        match &self.text[atom.bytes()] {
            "" => Err(self.expected("an atom")),
            "true" => Ok(Ltl::And(Vec::new())),
            "false" => Ok(Ltl::Or(Vec::new())),
            _ => Ok(Ltl::Atom(atom)),
        }
    }

    /// A name with its arguments, which ends there since a temporal operator may follow, or an atom in double quotes.
    fn plain_atom(&mut self) -> Result<Span> {
        let start = self.position;
        let name = self.rest().strip_prefix('-').unwrap_or(self.rest());
        if !name.starts_with(|first: char| first.is_alphabetic() && !first.is_uppercase() || "_'\"".contains(first)) {
            return Err(self.expected("an atom").note("the temporal operators are X F G U W R M"));
        }
        self.position = self.text.len() - name.len();
        match name.chars().next() {
            Some('"') if self.position == start => {
                return self.pass_quoted('"').map(|()| inside(Span::new(self.span.source, start..self.position)));
            }
            Some('\'') => self.pass_quoted('\'')?,
            _ => self.position = self.text.len() - name.trim_start_matches(in_name).len(),
        }
        if self.rest().starts_with('(') {
            self.pass_item(self.depth)?;
        }
        Ok(Span::new(self.span.source, start..self.position))
    }

    /// Moves on until `stop` holds outside brackets and quotes, and gives what was passed, trimmed.
    pub fn pass(&mut self, stop: impl Fn(&str) -> bool) -> Result<Span> {
        self.skip_blanks();
        let start = self.position;
        while !self.rest().is_empty() && !stop(self.rest()) {
            self.pass_item(self.depth)?;
        }
        Ok(Span::new(self.span.source, start..start + self.text[start..self.position].trim_end().len()))
    }

    /// Passes one character, one quoted text, or one pair of brackets with all that it holds.
    fn pass_item(&mut self, depth: usize) -> Result<()> {
        let first = self.here();
        let after_name = self.text[self.span.start as usize..self.position].ends_with(in_name);
        let closer = match &self.text[first.bytes()] {
            "\"" => return self.pass_quoted('"'),
            "'" if !after_name => return self.pass_quoted('\''),
            stray @ (")" | "]" | "}") => return Err(Error::new(format!("this `{stray}` closes nothing")).at(first)),
            "(" => ')',
            "[" => ']',
            "{" => '}',
            _ => {
                self.position = first.end as usize;
                return Ok(());
            }
        };
        if depth == MAX_DEPTH {
            return Err(self.too_deep());
        }
        self.position += 1;
        while !self.rest().starts_with(closer) {
            if self.rest().is_empty() {
                return Err(Error::new(format!("this bracket has no closing `{closer}`")).at(first));
            }
            self.pass_item(depth + 1)?;
        }
        self.position += 1;
        Ok(())
    }

    fn pass_quoted(&mut self, quote: char) -> Result<()> {
        let mut characters = self.rest().char_indices().skip(1).peekable();
        while let Some((offset, character)) = characters.next() {
            let doubled = character == quote && characters.peek().is_some_and(|&(_, next)| next == quote);
            if character == '\\' || doubled {
                characters.next();
            } else if character == quote {
                self.position += offset + 1;
                return Ok(());
            }
        }
        Err(Error::new("this quote is never closed").at(self.here()))
    }
}
