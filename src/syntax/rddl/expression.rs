//! Expressions, by precedence climbing.
//!
//! From the loosest to the tightest: `<=>`, `=>`, `|`, `^`, comparisons, `+ -`, `* /`, and then `~` and unary minus.
//! All group to the left. The body of an aggregation and the `else` of an `if` reach as far right as they can.

use super::lexer::Token;
use super::parser::Parser;
use super::refusal;
use super::tree::*;
use crate::base::error::{Error, Result};
use crate::base::term::Number;

/// Every later stage walks expressions recursively.
const MOST_DEPTH: usize = 1000;
const KEYWORDS: [&str; 5] = ["then", "else", "case", "default", "otherwise"];

/// An infix operator, and how tightly it binds.
fn infix(token: Token) -> Option<(Operator, u8)> {
    let Token::Symbol(symbol) = token else { return None };
    Some(match symbol {
        "<=>" => (Operator::Equivalent, 1),
        "=>" => (Operator::Implies, 2),
        "|" => (Operator::Or, 3),
        "^" | "&" => (Operator::And, 4),
        "==" => (Operator::Compare(Comparison::Equal), 5),
        "~=" => (Operator::Compare(Comparison::Unequal), 5),
        "<" => (Operator::Compare(Comparison::Less), 5),
        "<=" => (Operator::Compare(Comparison::AtMost), 5),
        ">" => (Operator::Compare(Comparison::Greater), 5),
        ">=" => (Operator::Compare(Comparison::AtLeast), 5),
        "+" | "-" => (Operator::Add, 6),
        "*" => (Operator::Multiply, 7),
        "/" => (Operator::Divide, 7),
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub fn expression(&mut self) -> Result<Expression<'a>> {
        self.operations(0)
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(Error::limit(format!("this expression is nested more than {MOST_DEPTH} deep")).at(self.span));
        }
        Ok(())
    }

    /// An expression whose operators bind more tightly than `looser`.
    fn operations(&mut self, looser: u8) -> Result<Expression<'a>> {
        let (depth, start) = (self.depth, self.span);
        self.descend()?;
        let mut left = Expression { form: self.operand()?, span: self.since(start) };
        while let Some((operator, tightness)) = infix(self.token).filter(|&(_, tightness)| tightness > looser) {
            let subtracts = self.is_at("-");
            self.advance()?;
            let mut right = self.operations(tightness)?;
            if subtracts {
                right = Expression { span: right.span, form: Form::Negative(Box::new(right)) };
            }
            let is_associative = matches!(operator, Operator::Or | Operator::And | Operator::Add | Operator::Multiply);
            match &mut left.form {
                Form::Operation(own, operands) if *own == operator && is_associative => operands.push(right),
                _ => {
                    self.descend()?;
                    left = Expression { form: Form::Operation(operator, vec![left, right]), span: start };
                }
            }
            left.span = self.since(start);
        }
        self.depth = depth;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Form<'a>> {
        match self.token {
            Token::Number(text) => self.number(text),
            Token::Variable(text) => self.take(text).map(Form::Variable),
            Token::EnumValue(text) => self.take(text).map(Form::Object),
            Token::Word(text) if !KEYWORDS.contains(&text) => self.take(text).and_then(|name| self.named(name)),
            Token::Symbol("$") => {
                let name = self.object()?;
                if self.is_at("[") {
                    return Err(Error::new(format!("`${}` is a Python function, which is not supported", name.text))
                        .at(name.span));
                }
                Ok(Form::Object(name))
            }
            Token::Symbol(open @ ("(" | "[")) => {
                self.advance()?;
                let inner = self.expression()?;
                self.expect(if open == "(" { ")" } else { "]" }).map(|()| inner.form)
            }
            Token::Symbol(sign @ ("~" | "-" | "+")) => {
                self.advance()?;
                let operand = self.operations(u8::MAX)?;
                Ok(match sign {
                    "~" => Form::Not(Box::new(operand)),
                    "-" => Form::Negative(Box::new(operand)),
                    _ => operand.form,
                })
            }
            _ => Err(self.expected("an expression")),
        }
    }

    fn number(&mut self, text: &str) -> Result<Form<'a>> {
        let number = Number::parse_decimal(text).filter(|number| number.float().is_finite());
        let number = number.ok_or_else(|| Error::new("this number is out of range").at(self.span))?;
        self.advance().map(|()| Form::Number(number))
    }

    /// What starts with a word.
    fn named(&mut self, name: Name<'a>) -> Result<Form<'a>> {
        // These have a syntax of their own. The names of other distributions are looked up later.
        if (self.is_at("[") || self.is_at("_"))
            && let Some(error) = refusal(name.text, name.span)
        {
            return Err(error);
        }
        match name.text {
            "true" | "false" => Ok(Form::Boolean(name.text == "true")),
            "pos-inf" | "neg-inf" => Err(Error::new("an infinite value is not supported").at(name.span)),
            "if" => self.conditional(),
            "switch" => self.switch(),
            _ if self.accept("_")? => self.aggregation(name),
            "Discrete" | "UnnormDiscrete" => self.discrete(name.text == "Discrete"),
            _ if self.accept("[")? => Ok(Form::Function(name, self.list("]", Parser::expression)?)),
            _ => {
                let is_primed = self.accept("'")?;
                Ok(Form::Application { name, is_primed, arguments: self.arguments(Parser::expression)? })
            }
        }
    }

    fn conditional(&mut self) -> Result<Form<'a>> {
        let condition = self.expression()?;
        self.expect("then")?;
        let then = self.expression()?;
        self.expect("else")?;
        Ok(Form::If(Box::new([condition, then, self.expression()?])))
    }

    fn switch(&mut self) -> Result<Form<'a>> {
        let subject = self.expression()?;
        self.expect("{")?;
        let cases = self.list("}", |parser| {
            let label = match () {
                () if parser.accept("default")? => None,
                () if parser.accept("case")? => Some(parser.expression()?),
                () => return Err(parser.expected("`case` or `default`")),
            };
            parser.expect(":")?;
            Ok((label, parser.expression()?))
        })?;
        Ok(Form::Switch(Box::new(subject), cases))
    }

    fn aggregation(&mut self, name: Name<'a>) -> Result<Form<'a>> {
        self.expect("{")?;
        let variables = self.list("}", |parser| {
            let variable = parser.variable()?;
            parser.expect(":")?;
            Ok((variable, parser.word("a type")?))
        })?;
        Ok(Form::Aggregation { name, variables, body: Box::new(self.expression()?) })
    }

    fn discrete(&mut self, is_normalised: bool) -> Result<Form<'a>> {
        self.expect("(")?;
        let of = self.word("a type")?;
        self.expect(",")?;
        let outcomes = self.list(")", |parser| {
            let outcome = parser.object()?;
            parser.expect(":")?;
            Ok((outcome, if parser.accept("otherwise")? { None } else { Some(parser.expression()?) }))
        })?;
        Ok(Form::Discrete { is_normalised, of, outcomes })
    }
}
