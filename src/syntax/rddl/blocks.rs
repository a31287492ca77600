//! The blocks `domain`, `non-fluents` and `instance`.

use super::lexer::Token;
use super::parser::Parser;
use super::tree::*;
use crate::base::error::{Error, Result, nearest};

const DOMAIN_SECTIONS: [&str; 10] = [
    "requirements",
    "types",
    "pvariables",
    "cpfs",
    "cdfs",
    "reward",
    "action-preconditions",
    "state-action-constraints",
    "state-invariants",
    "termination",
];
const NON_FLUENTS_SECTIONS: [&str; 3] = ["domain", "objects", "non-fluents"];
const INSTANCE_SECTIONS: [&str; 7] =
    ["domain", "objects", "non-fluents", "init-state", "max-nondef-actions", "horizon", "discount"];
const ROLES: [&str; 6] =
    ["non-fluent", "state-fluent", "action-fluent", "interm-fluent", "derived-fluent", "observ-fluent"];

impl<'a> Parser<'a> {
    pub fn blocks(&mut self, blocks: &mut Blocks<'a>) -> Result<()> {
        while self.token != Token::End {
            let keyword = self.keyword("a block", &["domain", "non-fluents", "instance"])?;
            let name = self.word("the name of the block")?;
            match keyword.text {
                "domain" => blocks.domains.push(self.domain(name)?),
                "instance" => blocks.instances.push(self.instance(name)?),
                _ => blocks.non_fluents.push(self.non_fluents(name)?),
            }
            self.accept(";")?;
        }
        Ok(())
    }

    fn keyword(&mut self, what: &str, known: &[&str]) -> Result<Name<'a>> {
        let near = match self.token {
            Token::Word(text) if known.contains(&text) => return self.take(text),
            Token::Word(text) => nearest(text, known),
            _ => None,
        };
        Err(match near {
            Some(near) => self.expected(what).help(format!("did you mean `{near}`?")),
            None => self.expected(what).help(format!("write one of `{}`", known.join("`, `"))),
        })
    }

    /// The sections of a block. One that gives a single value, after `=`, may stand only once.
    fn sections(&mut self, known: &[&str], mut section: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        let mut given: Vec<Name> = Vec::new();
        let read = |parser: &mut Self| {
            let keyword = parser.keyword("a section", known)?;
            if parser.is_at("=") {
                if let Some(first) = given.iter().find(|first| first.text == keyword.text) {
                    let error = Error::new(format!("`{}` is given twice", keyword.text));
                    return Err(error.at(keyword.span).label(first.span, "the first time"));
                }
                given.push(keyword);
            }
            section(parser, keyword.text)
        };
        self.statements(read).map(drop)
    }

    fn domain(&mut self, name: Name<'a>) -> Result<Domain<'a>> {
        let (types, pvariables, cpfs, preconditions, invariants, terminations) = Default::default();
        let mut domain =
            Domain { name, types, pvariables, cpfs, reward: None, preconditions, invariants, terminations };
        self.sections(&DOMAIN_SECTIONS, |parser, keyword| {
            match keyword {
                "requirements" => {
                    parser.accept("=")?;
                    parser.expect("{")?;
                    parser.list("}", |parser| parser.word("a requirement"))?;
                }
                "types" => domain.types.extend(parser.statements(Parser::declared_type)?),
                "pvariables" => domain.pvariables.extend(parser.statements(Parser::pvariable)?),
                "cpfs" | "cdfs" => domain.cpfs.extend(parser.statements(Parser::cpf)?),
                "reward" => {
                    parser.expect("=")?;
                    domain.reward = Some(parser.expression()?);
                }
                "state-invariants" => domain.invariants.extend(parser.statements(Parser::expression)?),
                "termination" => domain.terminations.extend(parser.statements(Parser::expression)?),
                _ => domain.preconditions.extend(parser.statements(Parser::expression)?),
            }
            Ok(())
        })?;
        Ok(domain)
    }

    fn declared_type(&mut self) -> Result<Objects<'a>> {
        let of = self.word("the name of a type")?;
        self.expect(":")?;
        if self.accept("object")? {
            return Ok(Objects { of, names: Vec::new() });
        }
        if !self.accept("{")? {
            return Err(self
                .expected("`object` or a list such as `{@low, @high}`")
                .note("a type cannot extend another"));
        }
        Ok(Objects { of, names: self.list("}", Parser::object)? })
    }

    fn pvariable(&mut self) -> Result<Pvariable<'a>> {
        let name = self.word("the name of a pvariable")?;
        let parameters = self.arguments(|parser| parser.word("a type"))?;
        self.expect(":")?;
        self.expect("{")?;
        let role = match self.keyword("a kind of pvariable", &ROLES)?.text {
            "non-fluent" => Role::NonFluent,
            "state-fluent" => Role::State,
            "action-fluent" => Role::Action,
            "observ-fluent" => Role::Observation,
            _ => Role::Intermediate,
        };
        self.expect(",")?;
        let (range, mut default) = (self.word("a type")?, None);
        if self.accept(",")? {
            // The order of the CPFs follows from what they read, so a level is not needed.
            let is_default = self.keyword("`default` or `level`", &["default", "level"])?.text == "default";
            self.expect("=")?;
            default = Some(self.expression()?).filter(|_| is_default);
        }
        self.expect("}")?;
        Ok(Pvariable { name, parameters, role, range, default })
    }

    fn cpf(&mut self) -> Result<Cpf<'a>> {
        let name = self.word("the name of a fluent")?;
        let is_primed = self.accept("'")?;
        let parameters = self.arguments(Parser::variable)?;
        self.expect("=")?;
        Ok(Cpf { name, is_primed, parameters, body: self.expression()? })
    }

    fn non_fluents(&mut self, name: Name<'a>) -> Result<NonFluents<'a>> {
        let mut facts = Facts::default();
        self.sections(&NON_FLUENTS_SECTIONS, |parser, keyword| parser.facts(keyword, &mut facts))?;
        Ok(NonFluents { name, facts })
    }

    fn facts(&mut self, keyword: &str, facts: &mut Facts<'a>) -> Result<()> {
        match keyword {
            "domain" => {
                self.expect("=")?;
                facts.domain = Some(self.word("the name of a domain")?);
            }
            "objects" => facts.objects.extend(self.statements(Parser::objects)?),
            _ => facts.values.extend(self.statements(Parser::assignment)?),
        }
        Ok(())
    }

    fn objects(&mut self) -> Result<Objects<'a>> {
        let of = self.word("the name of a type")?;
        self.expect(":")?;
        self.expect("{")?;
        Ok(Objects { of, names: self.list("}", Parser::object)? })
    }

    fn assignment(&mut self) -> Result<Assignment<'a>> {
        let holds = !self.accept("~")?;
        let name = self.word("the name of a pvariable")?;
        let arguments = self.arguments(Parser::object)?;
        let value = if holds && self.accept("=")? {
            self.expression()?
        } else {
            Expression { form: Form::Boolean(holds), span: self.since(name.span) }
        };
        Ok(Assignment { name, arguments, value })
    }

    fn instance(&mut self, name: Name<'a>) -> Result<Instance<'a>> {
        let (facts, non_fluents, start, concurrency, horizon, termination, discount) = Default::default();
        let mut instance = Instance { name, facts, non_fluents, start, concurrency, horizon, termination, discount };
        self.sections(&INSTANCE_SECTIONS, |parser, keyword| {
            match keyword {
                "non-fluents" if parser.accept("=")? => {
                    instance.non_fluents = Some(parser.word("the name of a `non-fluents` block")?);
                }
                "init-state" => instance.start.extend(parser.statements(Parser::assignment)?),
                "max-nondef-actions" => {
                    parser.expect("=")?;
                    let span = parser.span;
                    instance.concurrency = parser.count(0)?.map(|most| (most, span));
                }
                "horizon" => {
                    parser.expect("=")?;
                    if parser.accept("terminate-when")? {
                        instance.termination = Some(parser.expression()?);
                    } else {
                        instance.horizon = parser.count(1)?;
                    }
                }
                "discount" => {
                    parser.expect("=")?;
                    instance.discount = Some(parser.discount()?);
                }
                _ => parser.facts(keyword, &mut instance.facts)?,
            }
            Ok(())
        })?;
        Ok(instance)
    }

    /// A whole number, or nothing for `pos-inf`.
    fn count(&mut self, least: u32) -> Result<Option<usize>> {
        let count = match self.token {
            Token::Word("pos-inf") => None,
            Token::Number(text) if let Some(count) = text.parse::<u32>().ok().filter(|&count| count >= least) => {
                Some(count as usize)
            }
            _ => return Err(self.expected(&format!("`pos-inf` or a whole number from {least} to {}", u32::MAX))),
        };
        self.advance().map(|()| count)
    }

    fn discount(&mut self) -> Result<f64> {
        match self.token {
            Token::Number(text) if let Ok(discount @ 0.0..=1.0) = text.parse::<f64>() => {
                self.advance().map(|()| discount)
            }
            _ => Err(self.expected("a discount from 0 to 1")),
        }
    }
}
