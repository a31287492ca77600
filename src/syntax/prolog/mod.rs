//! The Prolog-style reader: from text to one term for each clause.
//!
//! Only a clause keeps its place. A message that points into one reads it again, with [`TermPositions::of`].

mod lexer;
mod parser;

use lexer::{Lexer, Token};
use parser::Parser;

use crate::base::error::Result;
use crate::base::source::{SourceId, Sources, Span};
use crate::base::term::{TermId, Terms};

/// The functor that `avg<X>` is read as, with the arguments `avg` and `X`.
pub const AGGREGATE: &str = "$aggregate";

/// Reads clauses from a text. Each numbers its variables from 0.
pub struct Reader<'a>(Parser<'a>);

impl<'a> Reader<'a> {
    /// `text` is the whole source that `span` lies in.
    pub fn new(text: &'a str, span: Span) -> Result<Reader<'a>> {
        Parser::new(text, span).map(Reader)
    }

    /// The next clause, and its place without the full stop.
    pub fn clause(&mut self, terms: &mut Terms) -> Result<Option<(TermId, Span)>> {
        self.0.clause(terms)
    }
}

/// Whether the files are free of syntax errors in Prolog style.
pub fn parses(sources: &Sources, files: &[SourceId]) -> bool {
    let mut terms = Terms::default();
    let mut read = |&file: &SourceId| -> Result<()> {
        let text = &sources[file].text;
        let mut reader = Reader::new(text, Span::new(file, 0..text.len()))?;
        while reader.clause(&mut terms)?.is_some() {}
        Ok(())
    };
    files.iter().all(|file| read(file).is_ok())
}

/// Reads one term that fills a span, such as an atom of an option.
pub fn term(sources: &Sources, span: Span, terms: &mut Terms) -> Result<TermId> {
    Parser::new(&sources[span.source].text, span)?.whole(terms)
}

/// The first variable other than `_` in the text of a term, up to any syntax error.
pub fn named_variable(sources: &Sources, term: Span) -> Option<Span> {
    let mut lexer = Lexer::new(&sources[term.source].text, term);
    loop {
        match lexer.token().ok()? {
            (Token::End, _) => return None,
            (Token::Variable(name), span) if name != "_" => return Some(span),
            _ => {}
        }
    }
}

/// Where the parts of a clause stand.
pub struct TermPositions {
    clause: Span,
    places: Vec<(TermId, Span)>,
}

impl TermPositions {
    pub fn of(sources: &Sources, clause: Span, terms: &mut Terms) -> TermPositions {
        let places = Parser::new(&sources[clause.source].text, clause).map(|parser| parser.places(terms));
        TermPositions { clause, places: places.unwrap_or_default() }
    }

    /// Where a term of the clause stands last, or else the whole clause.
    pub fn place(&self, term: TermId) -> Span {
        self.within(self.clause, term).unwrap_or(self.clause)
    }

    pub fn within(&self, outer: Span, term: TermId) -> Option<Span> {
        let mut inside = self.places.iter().filter(|(_, span)| outer.start <= span.start && span.end <= outer.end);
        inside.rfind(|&&(other, _)| other == term).map(|&(_, span)| span)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rand::RngExt;
    use rand::seq::IteratorRandom;

    use super::*;
    use crate::base::source::Source;
    use crate::base::term::Term;
    use crate::testing::{Random, cases};

    fn read(text: &str, terms: &mut Terms) -> Result<TermId> {
        let sources: Sources = vec![Source::from_text("", text)].into();
        term(&sources, Span::new(SourceId(0), 0..text.len()), terms)
    }

    #[test]
    fn terms_print_without_spaces_and_read_back() {
        let mut terms = Terms::in_prolog_style();
        for (text, printed) in [
            ("f(a, 'B c', \"d\\\"\", 'e', 'it''s', é)", r#"f(a,'B c',"d\"",e,'it\'s',é)"#),
            ("[1, 2 | t] - [] - (a - b)", "[1,2|t]-[]-(a-b)"),
            ("f((a, b), (a :- b ; c), \\+ a, - 1, -(1), - a, 1 - -1)", "f((a,b),(a:-b;c),\\+a,-1,-(1),-a,1--1)"),
            ("f(0x1F, 0b11, 0o17, 0'a, .5, 2.5e-1, 1e3, 1.50)", "f(31,3,15,97,0.5,0.25,1000.0,1.5)"),
            ("123456789012345678901234567890 mod 2 ^ 3 ^ 4", "mod(123456789012345678901234567890,2^3^4)"),
            ("f(<, +, (+) - (*), [-], dynamic, not)", "f(<,+,(+)-(*),[-],dynamic,not)"),
            ("f(a=-1, a<-1, 2** -1, 0.5::\\+a, - (a + b), -2^2)", "f(a=-1,a<-1,2**-1,0.5::\\+a,-(a+b),-(2^2))"),
            ("f(table-3, not-a, - - a)", "f(table-3,not-a,-(-a))"),
            ("f(a : (-b), a < (-b), a / '*'(b), X, _, X)", "f(a: -b,a< -b,a/ *(b),_1,_,_1)"),
            ("f(/* a */ b % c\n)", "f(b)"),
        ] {
            let term = read(text, &mut terms).unwrap();
            assert_eq!(terms.show(term), printed);
            assert_eq!(read(printed, &mut terms).unwrap(), term, "{printed}");
        }
    }

    fn random_term(terms: &mut Terms, random: &mut Random, depth: u32) -> TermId {
        let leaves = "a 'B' '' [] 'it''s' '\\\\' \"a\" \"'\" - * (:-) not table inf nan 1 -1 1.0 -0.5 0.333333333333333 1r3 -1r3 \
                      0.1 0.10000000000000000001 1e-400 2e-400 1e400 1.0Inf -1.0Inf 1.5NaN 1e20 100000000000000000000";
        if depth == 0 || random.random_range(0..4) == 0 {
            return read(leaves.split_whitespace().choose(random).unwrap(), terms).unwrap();
        }
        let names = r"f . , ; :- -> - + * / // < > = =.. \= : :: \+ \ ^ ** mod is";
        let name = names.split(' ').choose(random).unwrap();
        let arity = if name == ":-" { 2 } else { random.random_range(1..3) };
        let mut arguments: Vec<TermId> = (0..arity).map(|_| random_term(terms, random, depth - 1)).collect();
        // A negative base prints without brackets, as policy files have it. `-(1^2)` prints with them.
        if matches!(name, "^" | "**") && terms.value(arguments[0]).is_some() {
            arguments[0] = terms.integer(2);
        }
        terms.compound(name, &arguments)
    }

    #[test]
    fn different_terms_print_differently_and_read_back() {
        for (seed, mut random) in cases(30) {
            let mut terms = Terms::in_prolog_style();
            let all: Vec<TermId> = (0..300).map(|_| random_term(&mut terms, &mut random, 3)).unique().collect();
            terms.distinguish(all.iter().copied());
            assert!(all.iter().map(|&term| terms.show(term)).all_unique(), "seed {seed}");
            for term in all {
                let text = terms.show(term);
                let back = read(&text, &mut terms).unwrap_or_else(|error| panic!("{text}: {error}"));
                assert!(is_same_but_for_rounding(&terms, term, back), "{text} reads as {}", terms.show(back));
            }
        }
    }

    fn is_same_but_for_rounding(terms: &Terms, a: TermId, b: TermId) -> bool {
        match (terms.get(a), terms.get(b)) {
            (Term::Compound(f, xs), Term::Compound(g, ys)) => {
                (f, xs.len()) == (g, ys.len())
                    && xs.iter().zip(ys).all(|(&x, &y)| is_same_but_for_rounding(terms, x, y))
            }
            (Term::Number(number), _) if terms.show(a) != number.in_full() => true,
            _ => a == b,
        }
    }

    #[test]
    fn long_lists_and_conjunctions_take_no_stack() {
        let mut terms = Terms::in_prolog_style();
        let items = vec!["a"; 200_000].join(",");
        for text in [format!("[{items}]"), format!("({items})")] {
            let term = read(&text, &mut terms).unwrap();
            assert_eq!(terms.show(term), text);
        }
    }

    #[test]
    fn clingo_terms_print_as_clingo_prints_them() {
        let mut terms = Terms::default();
        let [name, empty] = ["-flies'", ""].map(|name| terms.constant(name));
        let single = terms.compound("", &[name]);
        let term = terms.compound("_p", &[single, empty]);
        assert_eq!(terms.show(term), "_p((-flies',),())");
    }
}
