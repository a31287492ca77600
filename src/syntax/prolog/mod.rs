//! The Prolog-style reader: from text to one term for each clause.
//!
//! Only a clause keeps its place. A message that points into one reads it again, with [`Layout::of`].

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
pub struct Layout {
    clause: Span,
    places: Vec<(TermId, Span)>,
}

impl Layout {
    pub fn of(sources: &Sources, clause: Span, terms: &mut Terms) -> Layout {
        let places = Parser::new(&sources[clause.source].text, clause).map(|parser| parser.places(terms));
        Layout { clause, places: places.unwrap_or_default() }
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
    use super::*;
    use crate::base::source::Source;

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
            ("f(/* a */ b % c\n)", "f(b)"),
        ] {
            let term = read(text, &mut terms).unwrap();
            assert_eq!(terms.show(term), printed);
            assert_eq!(read(printed, &mut terms).unwrap(), term, "{printed}");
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
