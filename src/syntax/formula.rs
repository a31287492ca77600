//! The formulas and lists that options hold. An atom is only delimited here: it is the span of its text,
//! which the program's own reader parses later.
//!
//! From loosest to tightest: `<->`, `->`, `|`, `&` or `,`, then `U W R`, then the unary operators.
//! The binary operators group to the right.

use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::source::{Source, Sources, Span};

/// How deep operators and brackets may nest.
pub const MAX_DEPTH: usize = 200;
/// The largest `k` in `F<=k` and `G<=k`.
pub const MAX_BOUND: u32 = 10_000;

/// A formula of linear temporal logic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ltl<A> {
    Atom(A),
    Not(Box<Ltl<A>>),
    /// True when empty.
    And(Vec<Ltl<A>>),
    /// False when empty.
    Or(Vec<Ltl<A>>),
    Iff(Box<[Ltl<A>; 2]>),
    Next(Box<Ltl<A>>),
    /// With a bound k: now, or within the next k steps.
    Finally(Option<u32>, Box<Ltl<A>>),
    /// With a bound k: now, and for the next k steps.
    Globally(Option<u32>, Box<Ltl<A>>),
    Until(Box<[Ltl<A>; 2]>),
    WeakUntil(Box<[Ltl<A>; 2]>),
    Release(Box<[Ltl<A>; 2]>),
}

impl<A> Ltl<A> {
    /// Its operands, from left to right.
    pub fn parts(&self) -> &[Ltl<A>] {
        match self {
            Ltl::Atom(_) => &[],
            Ltl::And(parts) | Ltl::Or(parts) => parts,
            Ltl::Not(inner) | Ltl::Next(inner) | Ltl::Finally(_, inner) | Ltl::Globally(_, inner) => {
                std::slice::from_ref(inner)
            }
            Ltl::Iff(sides) | Ltl::Until(sides) | Ltl::WeakUntil(sides) | Ltl::Release(sides) => &sides[..],
        }
    }

    /// Replaces each atom, from left to right.
    pub fn map<B>(self, replace: &mut impl FnMut(A) -> B) -> Ltl<B> {
        let mut map = |part: Self| part.map(replace);
        match self {
            Ltl::Atom(atom) => Ltl::Atom(replace(atom)),
            Ltl::Not(inner) => Ltl::Not(map(*inner).into()),
            Ltl::And(parts) => Ltl::And(parts.into_iter().map(map).collect()),
            Ltl::Or(parts) => Ltl::Or(parts.into_iter().map(map).collect()),
            Ltl::Iff(sides) => Ltl::Iff(sides.map(map).into()),
            Ltl::Next(inner) => Ltl::Next(map(*inner).into()),
            Ltl::Finally(bound, inner) => Ltl::Finally(bound, map(*inner).into()),
            Ltl::Globally(bound, inner) => Ltl::Globally(bound, map(*inner).into()),
            Ltl::Until(sides) => Ltl::Until(sides.map(map).into()),
            Ltl::WeakUntil(sides) => Ltl::WeakUntil(sides.map(map).into()),
            Ltl::Release(sides) => Ltl::Release(sides.map(map).into()),
        }
    }
}

/// Adds the text of an option to the sources, and gives the span of all of it.
pub fn option(sources: &mut Sources, flag: &str, text: &str) -> Span {
    let source = sources.push(Source::from_text(flag, text));
    Span::new(source, 0..sources[source].text.len())
}

/// Reads a formula with no temporal operators. `true` and `false` are constants.
pub fn propositional(sources: &Sources, span: Span) -> Result<Formula<Span>> {
    Reader::new(sources, span, false).whole().map(timeless)
}

/// Reads the formula of `--query`, in which a `|` outside brackets could mean "or" or "given".
pub fn query(sources: &Sources, span: Span) -> Result<Formula<Span>> {
    let mut reader = Reader::new(sources, span, false);
    reader.pass(|rest| rest.starts_with('|'))?;
    if reader.rest().is_empty() {
        return propositional(sources, span);
    }
    Err(Error::new("a `|` outside brackets in a query could mean \"or\" or \"given\"")
        .at(reader.here())
        .help("for a condition, write --query 'a' --given 'b'")
        .help("for \"or\", write --query '(a | b)'"))
}

/// Cuts the inside of `#query(q | e, not f)` into the query and the condition, each for [`propositional`].
pub fn conditional(sources: &Sources, span: Span) -> Result<(Span, Option<Span>)> {
    match split(sources, span, '|')?[..] {
        [query] => Ok((query, None)),
        [query, given] => Ok((query, Some(given))),
        _ => Err(Error::new("a query has at most one `|` outside brackets, which means \"given\"")
            .at(span)
            .help("put brackets round an \"or\"")),
    }
}

/// Reads a formula of LTL.
pub fn ltl(sources: &Sources, span: Span) -> Result<Ltl<Span>> {
    Reader::new(sources, span, true).whole()
}

/// Cuts a text at each `separator` outside brackets and quotes. The parts are trimmed, and may be empty.
pub fn split(sources: &Sources, span: Span, separator: char) -> Result<Vec<Span>> {
    let mut reader = Reader::new(sources, span, false);
    let mut parts = Vec::new();
    loop {
        parts.push(reader.pass(|rest| rest.starts_with(separator))?);
        if reader.rest().is_empty() {
            return Ok(parts);
        }
        reader.position += separator.len_utf8();
    }
}

/// The atoms of a state, a joint action or an observation: `a,f(1,2)`. A blank text has none.
pub fn atoms(sources: &Sources, span: Span) -> Result<Vec<Span>> {
    if sources.text(span).trim().is_empty() {
        return Ok(Vec::new());
    }
    let parts = split(sources, span, ',')?;
    match parts.iter().find(|part| part.start == part.end) {
        Some(&gap) => Err(Error::new("expected an atom on each side of a comma").at(gap)),
        None => Ok(parts),
    }
}

/// The joint actions of `--actions 'a;b,c'`. A blank text has no steps; a blank step has no atoms.
pub fn steps(sources: &Sources, span: Span) -> Result<Vec<Vec<Span>>> {
    if sources.text(span).trim().is_empty() {
        return Ok(Vec::new());
    }
    split(sources, span, ';')?.into_iter().map(|step| atoms(sources, step)).collect()
}

/// The action and the observation of each step of `--history 'action:seen,seen;action:'`.
pub fn history(sources: &Sources, span: Span) -> Result<Vec<(Vec<Span>, Vec<Span>)>> {
    if sources.text(span).trim().is_empty() {
        return Ok(Vec::new());
    }
    let step = |step: Span| match split(sources, step, ':')?[..] {
        [action, seen] => Ok((atoms(sources, action)?, atoms(sources, seen)?)),
        _ => Err(Error::new("a step of a history is an action, one `:`, and what was seen")
            .at(step)
            .help("write `action:seen,seen`, or `action:` if nothing was seen")),
    };
    split(sources, span, ';')?.into_iter().map(step).collect()
}

/// The name and the arguments of an atom such as `box(A,F)`, if it has that shape.
pub fn call(sources: &Sources, atom: Span) -> Option<(&str, Vec<Span>)> {
    let (name, rest) = sources.text(atom).split_once('(')?;
    let inside = Span { start: atom.start + name.len() as u32 + 1, end: atom.end - 1, ..atom };
    let shaped = rest.ends_with(')') && name.chars().all(in_name);
    shaped.then(|| split(sources, inside, ',').ok()).flatten().map(|arguments| (name, arguments))
}

fn timeless(formula: Ltl<Span>) -> Formula<Span> {
    match formula {
        Ltl::Atom(atom) => Formula::Atom(atom),
        Ltl::Not(inner) => !timeless(*inner),
        Ltl::And(parts) => Formula::And(parts.into_iter().map(timeless).collect()),
        Ltl::Or(parts) => Formula::Or(parts.into_iter().map(timeless).collect()),
        Ltl::Iff(sides) => Formula::Iff(Box::new(sides.map(timeless))),
        _ => unreachable!("temporal operators are read only in LTL"),
    }
}

/// Clingo's names may hold primes.
fn in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '\'')
}

fn ends_atom(rest: &str) -> bool {
    rest.starts_with([',', '&', '|', ';', ')']) || rest.starts_with("->") || rest.starts_with("<->")
}

struct Reader<'a> {
    span: Span,
    /// The source, up to the end of `span`.
    text: &'a str,
    position: usize,
    depth: usize,
    temporal: bool,
}

impl<'a> Reader<'a> {
    fn new(sources: &'a Sources, span: Span, temporal: bool) -> Self {
        let text = &sources[span.source].text[..span.end as usize];
        Reader { span, text, position: span.start as usize, depth: 0, temporal }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// The next character, or the end.
    fn here(&self) -> Span {
        let width = self.rest().chars().next().map_or(0, char::len_utf8);
        Span::new(self.span.source, self.position..self.position + width)
    }

    fn skip_blanks(&mut self) {
        self.position = self.text.len() - self.rest().trim_start().len();
    }

    fn eat(&mut self, token: &str) -> bool {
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
        let error = match self.rest().chars().next() {
            Some(found) => Error::new(format!("expected {what}, found `{}`", found.escape_debug())),
            None => Error::new(format!("expected {what}, but the formula ends")),
        };
        let error = error.at(self.here());
        if self.rest().starts_with(';') { error.help("in a formula, \"or\" is `|` and \"and\" is `&`") } else { error }
    }

    fn too_deep(&self) -> Error {
        Error::limit(format!("the formula nests deeper than the limit of {MAX_DEPTH}")).at(self.here())
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<Ltl<Span>>) -> Result<Ltl<Span>> {
        if self.depth == MAX_DEPTH {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let formula = read(self);
        self.depth -= 1;
        formula
    }

    fn whole(mut self) -> Result<Ltl<Span>> {
        let formula = self.equivalence()?;
        self.eat(".");
        self.skip_blanks();
        if self.rest().is_empty() { Ok(formula) } else { Err(self.expected("an operator")) }
    }

    fn equivalence(&mut self) -> Result<Ltl<Span>> {
        let left = self.implication()?;
        Ok(if self.eat("<->") { Ltl::Iff(Box::new([left, self.nested(Self::equivalence)?])) } else { left })
    }

    fn implication(&mut self) -> Result<Ltl<Span>> {
        let left = self.chain(&["||", "|"], Self::conjunction, Ltl::Or)?;
        Ok(if self.eat("->") { Ltl::Or(vec![Ltl::Not(Box::new(left)), self.nested(Self::implication)?]) } else { left })
    }

    fn conjunction(&mut self) -> Result<Ltl<Span>> {
        self.chain(&["&&", "&", ","], Self::until, Ltl::And)
    }

    fn chain(
        &mut self,
        separators: &[&str],
        read: fn(&mut Self) -> Result<Ltl<Span>>,
        join: fn(Vec<Ltl<Span>>) -> Ltl<Span>,
    ) -> Result<Ltl<Span>> {
        let mut parts = vec![read(self)?];
        while separators.iter().any(|separator| self.eat(separator)) {
            parts.push(read(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn until(&mut self) -> Result<Ltl<Span>> {
        let left = self.unary()?;
        let operator = match () {
            _ if !self.temporal => return Ok(left),
            _ if self.eat("U") => Ltl::Until,
            _ if self.eat("W") => Ltl::WeakUntil,
            _ if self.eat("R") => Ltl::Release,
            _ => return Ok(left),
        };
        Ok(operator(Box::new([left, self.nested(Self::until)?])))
    }

    fn unary(&mut self) -> Result<Ltl<Span>> {
        let operand = |reader: &mut Self| reader.nested(Self::unary).map(Box::new);
        if self.eat("!") || self.eat("\\+") || self.eat_word("not") {
            Ok(Ltl::Not(operand(self)?))
        } else if self.temporal && self.eat("X") {
            Ok(Ltl::Next(operand(self)?))
        } else if self.temporal && self.eat("F") {
            Ok(Ltl::Finally(self.bound()?, operand(self)?))
        } else if self.temporal && self.eat("G") {
            Ok(Ltl::Globally(self.bound()?, operand(self)?))
        } else if self.eat("(") {
            let open = Span::new(self.span.source, self.position - 1..self.position);
            let inner = self.nested(Self::equivalence)?;
            if self.eat(")") { Ok(inner) } else { Err(self.expected("an operator or `)`").label(open, "opened here")) }
        } else {
            self.atom()
        }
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
        let atom = if self.temporal { self.plain_atom()? } else { self.pass(|rest| ends_atom(rest) || rest == ".")? };
        match &self.text[atom.bytes()] {
            "" => Err(self.expected("an atom")),
            "true" => Ok(Ltl::And(Vec::new())),
            "false" => Ok(Ltl::Or(Vec::new())),
            _ => Ok(Ltl::Atom(atom)),
        }
    }

    /// A name with its arguments. It ends there, since a temporal operator may follow.
    fn plain_atom(&mut self) -> Result<Span> {
        let start = self.position;
        let name = self.rest().strip_prefix('-').unwrap_or(self.rest());
        if !name.starts_with(|first: char| first.is_alphabetic() && !first.is_uppercase() || "_'\"".contains(first)) {
            return Err(self.expected("an atom").note("the temporal operators are X F G U W R, F<=k and G<=k"));
        }
        self.position = self.text.len() - name.len();
        match name.chars().next() {
            Some(quote @ ('\'' | '"')) => self.pass_quoted(quote)?,
            _ => self.position = self.text.len() - name.trim_start_matches(in_name).len(),
        }
        if self.rest().starts_with('(') {
            self.pass_item(self.depth)?;
        }
        Ok(Span::new(self.span.source, start..self.position))
    }

    /// Moves on until `stop` holds outside brackets and quotes, and gives what was passed, trimmed.
    fn pass(&mut self, stop: impl Fn(&str) -> bool) -> Result<Span> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn with<T>(text: &str, read: impl Fn(&Sources, Span) -> T) -> T {
        let mut sources = Sources::default();
        let span = option(&mut sources, "--option", text);
        read(&sources, span)
    }

    /// The tree in prefix form, or the message.
    fn tree(text: &str, temporal: bool) -> String {
        fn show(formula: &Ltl<Span>, sources: &Sources) -> String {
            let node = |name: &str, parts: &[Ltl<Span>]| {
                format!("{name}<{}>", parts.iter().map(|part| show(part, sources)).collect::<Vec<_>>().join(" "))
            };
            let bound = |bound: &Option<u32>| bound.map_or(String::new(), |bound| bound.to_string());
            match formula {
                Ltl::Atom(atom) => sources.text(*atom).to_owned(),
                Ltl::Not(inner) => format!("!{}", show(inner, sources)),
                Ltl::Next(inner) => format!("X{}", show(inner, sources)),
                Ltl::Finally(steps, inner) => format!("F{}{}", bound(steps), show(inner, sources)),
                Ltl::Globally(steps, inner) => format!("G{}{}", bound(steps), show(inner, sources)),
                Ltl::And(parts) => node("and", parts),
                Ltl::Or(parts) => node("or", parts),
                Ltl::Iff(sides) => node("iff", &sides[..]),
                Ltl::Until(sides) => node("U", &sides[..]),
                Ltl::WeakUntil(sides) => node("W", &sides[..]),
                Ltl::Release(sides) => node("R", &sides[..]),
            }
        }
        with(text, |sources, span| match Reader::new(sources, span, temporal).whole() {
            Ok(formula) => show(&formula, sources),
            Err(error) => error.message().to_owned(),
        })
    }

    #[test]
    fn operators_bind_in_order() {
        assert_eq!(tree("a, not b | \\+c -> d <-> true", false), "iff<or<!or<and<a !b> !c> d> and<>>");
        assert_eq!(tree("GFa & !b U X c W d", true), "and<GFa U<!b W<Xc d>>>");
        assert_eq!(tree("F<=3 at(1,X)R G <= 2(-b)", true), "R<F3at(1,X) G2-b>");
    }

    #[test]
    fn atoms_are_passed_over_whole() {
        assert_eq!(
            tree("p([a|T], 'it''s )', \"|\") & -q' & note & X > 1.", false),
            "and<p([a|T], 'it''s )', \"|\") -q' note X > 1>"
        );
    }

    #[test]
    fn faults_are_named() {
        assert_eq!(tree("a &", false), "expected an atom, but the formula ends");
        assert_eq!(tree("f(a", false), "this bracket has no closing `)`");
        assert_eq!(tree("a b", true), "expected an operator, found `b`");
        assert!(tree(&"(".repeat(10_000), true).contains("limit of 200"));
        assert!(with("a | b", query).is_err() && with("(a | b)", query).is_ok());
    }

    #[test]
    fn lists_split_outside_brackets() {
        let texts = |sources: &Sources, spans: &[Span]| {
            spans.iter().map(|&span| sources.text(span)).collect::<Vec<_>>().join("+")
        };
        with("a(1;2) ; b, c(x,y);", |sources, span| {
            let steps: Vec<_> = steps(sources, span).unwrap().iter().map(|step| texts(sources, step)).collect();
            assert_eq!(steps, ["a(1;2)", "b+c(x,y)", ""]);
        });
        with("go:l,r;go:", |sources, span| {
            let seen: Vec<_> = history(sources, span).unwrap().iter().map(|step| texts(sources, &step.1)).collect();
            assert_eq!(seen, ["l+r", ""]);
        });
        with("box(seq(a,b), p | q)", |sources, span| {
            let (name, arguments) = call(sources, span).unwrap();
            assert_eq!((name, texts(sources, &arguments).as_str()), ("box", "seq(a,b)+p | q"));
        });
    }
}
