//! The grammar of the statements that start with a keyword.

use super::ast::{BodyElement, Definition, External, Query, StatementKind, TermKind};
use super::lexer::{self, Kind};
use super::parser::Parser;
use super::unsupported::unsupported;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::syntax::formula;

impl Parser<'_> {
    /// One statement. It gives nothing for one that changes no stable model, and adds to `includes` the string that
    /// names each included file.
    pub fn statement(&mut self, includes: &mut Vec<Span>) -> Result<Option<StatementKind>> {
        let word = self.word();
        let kind = match word {
            "#const" => Some(self.constant()?),
            "#external" => Some(self.external()?),
            "#defined" => Some(self.defined()?),
            "#query" => return self.query().map(Some),
            "#include" => self.include(includes).map(|()| None)?,
            "#show" | "#project" | "#heuristic" => self.output().map(|()| None)?,
            "#program" | "#semantics" | "#inference" => return self.setting().map(|()| None),
            _ => Some(self.rule()?),
        };
        if self.peek().kind == Kind::End { Ok(kind) } else { Err(self.expected("a statement")) }
    }

    fn constant(&mut self) -> Result<StatementKind> {
        self.advance();
        let mut definition = self.definition()?;
        self.expect(Kind::Stop, "`.`")?;
        if self.eat(Kind::Open(b'[')) {
            definition.overrides = match self.word() {
                "override" => true,
                "default" => false,
                _ => return Err(self.expected("`default` or `override`")),
            };
            self.advance();
            self.expect(Kind::Close(b']'), "`]`")?;
        }
        Ok(StatementKind::Const(Box::new(definition)))
    }

    /// `name = value`
    pub fn definition(&mut self) -> Result<Definition> {
        let name = self.expect(Kind::Name, "a name")?;
        if self.word() != "=" {
            return Err(self.expected("`=`"));
        }
        self.advance();
        let value = self.term()?;
        if !value.is_single() {
            return Err(Error::new("the value of a constant can have no variable, pool or interval").at(value.span));
        }
        Ok(Definition { name, value, overrides: false })
    }

    fn external(&mut self) -> Result<StatementKind> {
        self.advance();
        let mut external = External { atom: self.atom()?, body: self.condition_and_stop()?, value: None };
        if self.eat(Kind::Open(b'[')) {
            external.value = Some(self.term()?);
            self.expect(Kind::Close(b']'), "`]`")?;
        }
        Ok(StatementKind::External(Box::new(external)))
    }

    fn condition_and_stop(&mut self) -> Result<Box<[BodyElement]>> {
        if self.eat(Kind::Colon) {
            return self.body_and_stop();
        }
        self.expect(Kind::Stop, "`:` or `.`").map(|_| Box::default())
    }

    fn defined(&mut self) -> Result<StatementKind> {
        self.advance();
        let name = self.atom()?;
        self.expect(Kind::Sign(b'/'), "`/`")?;
        let arity = self.term()?;
        let TermKind::Integer(arity @ 0..) = arity.kind else {
            return Err(Error::new("expected the number of arguments").at(arity.span));
        };
        self.expect(Kind::Stop, "`.`")?;
        Ok(StatementKind::Defined(Box::new(name), arity as usize))
    }

    /// `#show`, `#project` or `#heuristic`.
    fn output(&mut self) -> Result<()> {
        let is_heuristic = self.sources.text(self.advance()) == "#heuristic";
        if self.starts_term() {
            self.term()?;
        }
        self.condition_and_stop()?;
        if is_heuristic {
            self.expect(Kind::Open(b'['), "`[`")?;
            self.term()?;
            if self.eat(Kind::Sign(b'@')) {
                self.term()?;
            }
            self.expect(Kind::Comma, "`,`")?;
            self.term()?;
            self.expect(Kind::Close(b']'), "`]`")?;
        }
        Ok(())
    }

    fn include(&mut self, includes: &mut Vec<Span>) -> Result<()> {
        let keyword = self.advance();
        let name = |parser: &mut Self| match parser.peek().kind {
            Kind::String => Ok(parser.advance()),
            _ if parser.word() == "<" => Err(unsupported("clingo's scripts (`#include <...>`) are", keyword)),
            _ => Err(Error::new("expected the name of a file in double quotes").at(parser.peek().span)),
        };
        includes.extend(self.list(Kind::Comma, name)?);
        self.expect(Kind::Stop, "`.`").map(drop)
    }

    /// Accepts the settings that ask for what we do anyway.
    fn setting(&mut self) -> Result<()> {
        let directive = self.sources.text(self.advance());
        let (accepted, reason): (&[&str], _) = match directive {
            "#program" => (&["base"], "only a script could ground a part other than `base`"),
            "#semantics" => (&["stable", "credal"], "credal computes the credal semantics over stable models"),
            _ => (&["exact"], "for an estimate, run `query --samples N`"),
        };
        while !self.eat(Kind::Stop) {
            let is_punctuation = matches!(self.peek().kind, Kind::Open(_) | Kind::Close(_) | Kind::Comma);
            if !is_punctuation && !accepted.contains(&self.word()) {
                return Err(unsupported(&format!("`{directive} {}` is", self.word()), self.peek().span).note(reason));
            }
            self.advance();
        }
        Ok(())
    }

    /// The formulas of `#query` are those of options, so their reader delimits the atoms.
    fn query(&mut self) -> Result<StatementKind> {
        let (sources, keyword) = (self.sources, self.advance());
        let length = self.rest().iter().take_while(|token| !matches!(token.kind, Kind::Stop | Kind::End)).count();
        let tokens = &self.rest()[..length];
        lexer::check_brackets(tokens)?;
        let tokens = lexer::without_brackets(tokens);
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else {
            return Err(Error::new("expected a query, as in `#query(a | b).`").at(keyword));
        };
        if let Some(pair) =
            tokens.windows(2).find(|pair| sources.text(pair[0].span) == "undef" && pair[1].kind == Kind::Name)
        {
            let note = "it belongs to three-valued semantics; in a stable model every atom is true or false";
            return Err(unsupported("`undef` is", pair[0].span).note(note));
        }
        let (query, given) = formula::conditional(sources, Span { end: last.span.end, ..first.span })?;
        let read = |part| Ok((part, formula::propositional(sources, part)?));
        let parts = [query].into_iter().chain(given).map(read).collect::<Result<Vec<_>>>()?;
        let atoms = parts.iter().flat_map(|(_, formula)| formula.atoms()).map(|&atom| super::atom(sources, atom));
        let atoms = atoms.collect::<Result<_>>()?;
        Ok(StatementKind::Query(Box::new(Query { parts, atoms })))
    }
}
