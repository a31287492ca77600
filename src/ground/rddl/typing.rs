//! Looks up the names in expressions, and checks their types.

use super::resolve::{Resolver, check_arity, unknown};
use super::task::{Expression, Fold, Form, Operands, Pick, Range, TypeId};
use super::value::{Function, Value};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::syntax::rddl::{self as tree, Comparison, Name, Operator, Role, refusal};

const AGGREGATIONS: [&str; 11] =
    ["exists", "forall", "sum", "prod", "avg", "min", "max", "argmin", "argmax", "Discrete", "UnnormDiscrete"];

/// The type of an expression. A Boolean can stand for a number.
#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Number,
    /// An object of one of these types. There are several where types share the names of their values.
    Object(Vec<TypeId>),
}

impl Kind {
    pub fn of(range: Range) -> Kind {
        match range {
            Range::Boolean => Kind::Boolean,
            Range::Integer | Range::Real => Kind::Number,
            Range::Objects(of) => Kind::Object(vec![of]),
        }
    }

    /// The type that both can stand for.
    fn common(&self, other: &Kind) -> Option<Kind> {
        match (self, other) {
            (Kind::Object(one), Kind::Object(other)) => {
                let both: Vec<TypeId> = one.iter().copied().filter(|of| other.contains(of)).collect();
                (!both.is_empty()).then_some(Kind::Object(both))
            }
            (Kind::Object(_), _) | (_, Kind::Object(_)) => None,
            (Kind::Boolean, Kind::Boolean) => Some(Kind::Boolean),
            _ => Some(Kind::Number),
        }
    }
}

type Typed = (Form, Kind);

impl<'a> Resolver<'a> {
    pub fn conditions<'e>(&mut self, all: impl IntoIterator<Item = &'e tree::Expression<'a>>) -> Result<Vec<Expression>>
    where
        'a: 'e,
    {
        all.into_iter().map(|condition| self.expression(condition, Kind::Boolean)).collect()
    }

    fn numbers(&mut self, all: &[tree::Expression<'a>]) -> Result<Vec<Expression>> {
        all.iter().map(|number| self.expression(number, Kind::Number)).collect()
    }

    /// An expression that must have a type.
    pub fn expression(&mut self, written: &tree::Expression<'a>, wanted: Kind) -> Result<Expression> {
        let (expression, kind) = self.typed(written)?;
        match wanted.common(&kind) {
            Some(common) if common == wanted => Ok(expression),
            _ => Err(self.mismatch(&wanted, &kind, written.span)),
        }
    }

    fn mismatch(&self, wanted: &Kind, found: &Kind, span: Span) -> Error {
        let [wanted, found] = [wanted, found].map(|kind| match kind {
            Kind::Boolean => "a Boolean".to_owned(),
            Kind::Number => "a number".to_owned(),
            Kind::Object(types) => format!("a value of the type `{}`", self.task.types[types[0]].name.text),
        });
        Error::new(format!("expected {wanted}, but this is {found}")).at(span)
    }

    /// An expression that must agree with the type of those before it, which it updates.
    fn agreeing(&mut self, written: &tree::Expression<'a>, so_far: &mut Option<Kind>) -> Result<Expression> {
        let (expression, kind) = self.typed(written)?;
        *so_far = Some(match so_far {
            Some(earlier) => earlier.common(&kind).ok_or_else(|| self.mismatch(earlier, &kind, written.span))?,
            None => kind,
        });
        Ok(expression)
    }

    fn typed(&mut self, written: &tree::Expression<'a>) -> Result<(Expression, Kind)> {
        let span = written.span;
        let (form, kind) = match &written.form {
            &tree::Form::Boolean(value) => (Form::Constant(Value::integer(value.into())), Kind::Boolean),
            tree::Form::Number(number) => (Form::Constant(Value::new(number.clone())), Kind::Number),
            &tree::Form::Variable(name) => self.variable(name)?,
            &tree::Form::Object(name) => self.object(name)?,
            tree::Form::Application { name, is_primed, arguments } => self.application(*name, *is_primed, arguments)?,
            tree::Form::Function(name, arguments) => self.function(*name, arguments)?,
            tree::Form::Not(inner) => (Form::Not(Box::new(self.expression(inner, Kind::Boolean)?)), Kind::Boolean),
            tree::Form::Negative(inner) => (negative(self.expression(inner, Kind::Number)?)?, Kind::Number),
            tree::Form::Operation(operator, operands) => self.operation(*operator, operands, span)?,
            tree::Form::Aggregation { name, variables, body } => self.aggregation(*name, variables, body, span)?,
            tree::Form::If(parts) => self.conditional(parts)?,
            tree::Form::Switch(subject, cases) => self.switch(subject, cases)?,
            tree::Form::Discrete { is_normalised, of, outcomes } => self.discrete(*is_normalised, *of, outcomes)?,
        };
        Ok((Expression { form, span }, kind))
    }

    fn variable(&self, name: Name) -> Result<Typed> {
        let position = self.scope.iter().rposition(|&(bound, _)| bound == name.text).ok_or_else(|| {
            let help = "a variable is a parameter of the CPF, or is bound as in `exists_{?x : type}`";
            Error::new(format!("nothing binds the variable `?{}`", name.text)).at(name.span).help(help)
        })?;
        Ok((Form::Variable(position), Kind::Object(vec![self.scope[position].1])))
    }

    fn object(&self, name: Name) -> Result<Typed> {
        let missing = || unknown(name, "an object or an enum value", self.task.objects.iter().copied());
        let object = self.task.objects.get_index_of(name.text).ok_or_else(missing)?;
        let types = self.task.types.ids().filter(|&of| self.task.types[of].objects.contains(&(object as u32)));
        Ok((Form::Constant(Value::of_index(object)), Kind::Object(types.collect())))
    }

    fn application(&mut self, name: Name, is_primed: bool, arguments: &[tree::Expression<'a>]) -> Result<Typed> {
        if !is_primed && !self.pvariables.contains_key(name.text) {
            match name.text {
                "KronDelta" | "DiracDelta" => {
                    check_arity(name, 1, arguments.len())?;
                    return self.typed(&arguments[0]).map(|(inner, kind)| (inner.form, kind));
                }
                "Bernoulli" => {
                    check_arity(name, 1, arguments.len())?;
                    let probability = self.expression(&arguments[0], Kind::Number)?;
                    return Ok((Form::Bernoulli(Box::new(probability)), Kind::Boolean));
                }
                "Binomial" => {
                    check_arity(name, 2, arguments.len())?;
                    return Ok((Form::Binomial(pair(self.numbers(arguments)?)), Kind::Number));
                }
                text if arguments.is_empty() && self.task.objects.contains(text) => return self.object(name),
                text if Function::all().any(|(function, ..)| function == text) => {
                    let message = format!("a function takes its arguments in square brackets: `{text}[...]`");
                    return Err(Error::new(message).at(name.span));
                }
                text => refusal(text, name.span).map_or(Ok(()), Err)?,
            }
        }
        let id = self.find_pvariable(name, arguments.len())?;
        let declared = &self.task.pvariables[id];
        if is_primed && declared.role != Role::State {
            return Err(Error::new(format!("`{}` is no state fluent, so it has no prime", name.text)).at(name.span));
        }
        let (types, kind) = (declared.parameters.clone(), Kind::of(declared.range));
        let arguments = arguments.iter().zip(types).map(|(it, of)| self.expression(it, Kind::Object(vec![of])));
        Ok((Form::Fluent { id, is_primed, arguments: arguments.collect::<Result<_>>()? }, kind))
    }

    fn function(&mut self, name: Name, arguments: &[tree::Expression<'a>]) -> Result<Typed> {
        let missing = || unknown(name, "a function", Function::all().map(|(known, ..)| known));
        let (_, arity, function) = Function::all().find(|&(known, ..)| known == name.text).ok_or_else(missing)?;
        check_arity(name, arity, arguments.len())?;
        Ok((Form::Apply(function, self.numbers(arguments)?), Kind::Number))
    }

    fn operation(&mut self, operator: Operator, operands: &[tree::Expression<'a>], span: Span) -> Result<Typed> {
        let fold = |fold, operands| Form::Fold(fold, Operands::Listed(operands));
        Ok(match operator {
            Operator::And => (fold(Fold::And, self.conditions(operands)?), Kind::Boolean),
            Operator::Or => (fold(Fold::Or, self.conditions(operands)?), Kind::Boolean),
            Operator::Implies => {
                let [condition, consequence] = *pair(self.conditions(operands)?);
                let unmet = Expression { span: condition.span, form: Form::Not(Box::new(condition)) };
                (fold(Fold::Or, vec![unmet, consequence]), Kind::Boolean)
            }
            Operator::Equivalent => (Form::Compare(Comparison::Equal, pair(self.conditions(operands)?)), Kind::Boolean),
            Operator::Compare(comparison) => (self.comparison(comparison, operands, span)?, Kind::Boolean),
            Operator::Add => (fold(Fold::Sum, self.numbers(operands)?), Kind::Number),
            Operator::Multiply => (fold(Fold::Product, self.numbers(operands)?), Kind::Number),
            Operator::Divide => (Form::Apply(Function::DIVIDE, self.numbers(operands)?), Kind::Number),
        })
    }

    /// Dialects differ on whether `~` binds more tightly than a comparison. In pyRDDLGym it does, and so it does here
    /// if its operand is Boolean. Otherwise only the other reading has a meaning: `~ ?x == ?y` is `~(?x == ?y)`.
    fn comparison(&mut self, comparison: Comparison, sides: &[tree::Expression<'a>], span: Span) -> Result<Form> {
        let (left, is_negated) = match &sides[0].form {
            tree::Form::Not(inner) => (&**inner, true),
            _ => (&sides[0], false),
        };
        let (mut left, kind) = self.typed(left)?;
        let negates_all = is_negated && kind != Kind::Boolean;
        if is_negated && !negates_all {
            left = Expression { form: Form::Not(Box::new(left)), span: sides[0].span };
        }
        if matches!(kind, Kind::Object(_)) && !matches!(comparison, Comparison::Equal | Comparison::Unequal) {
            return Err(Error::new("objects and enum values have no order: only `==` and `~=` compare them").at(span));
        }
        let form = Form::Compare(comparison, Box::new([left, self.agreeing(&sides[1], &mut Some(kind))?]));
        Ok(if negates_all { Form::Not(Box::new(Expression { form, span })) } else { form })
    }

    fn aggregation(
        &mut self,
        name: Name,
        variables: &[(Name<'a>, Name<'a>)],
        body: &tree::Expression<'a>,
        span: Span,
    ) -> Result<Typed> {
        let typed = variables.iter().map(|&(variable, of)| Ok((variable, self.find_type(of)?)));
        let typed: Vec<(Name, TypeId)> = typed.collect::<Result<_>>()?;
        let types: Vec<TypeId> = typed.iter().map(|&(_, of)| of).collect();
        let kind = if matches!(name.text, "exists" | "forall") { Kind::Boolean } else { Kind::Number };
        let body = self.within(&typed, |this| this.expression(body, kind.clone()))?;
        let (count, operands) = (self.task.count(&types), Operands::Quantified(types.clone(), Box::new(body)));
        let by = match name.text {
            "exists" => return Ok((Form::Fold(Fold::Or, operands), kind)),
            "forall" => return Ok((Form::Fold(Fold::And, operands), kind)),
            "sum" => return Ok((Form::Fold(Fold::Sum, operands), kind)),
            "prod" => return Ok((Form::Fold(Fold::Product, operands), kind)),
            text if count == 0.0 && (AGGREGATIONS.contains(&text) || matches!(text, "minimum" | "maximum")) => {
                return Err(Error::new(format!("`{text}` has no value, since it ranges over no objects")).at(name.span));
            }
            "min" | "minimum" => return Ok((Form::Fold(Fold::Min, operands), kind)),
            "max" | "maximum" => return Ok((Form::Fold(Fold::Max, operands), kind)),
            "avg" => {
                let parts = [Form::Fold(Fold::Sum, operands), Form::Constant(Value::integer(count as i64))];
                return Ok((Form::Apply(Function::DIVIDE, parts.map(|form| Expression { form, span }).into()), kind));
            }
            "argmin" => Pick::Least,
            "argmax" => Pick::Greatest,
            "Discrete" => Pick::Probability,
            "UnnormDiscrete" => Pick::Weight,
            _ => return Err(unknown(name, "an aggregation", AGGREGATIONS)),
        };
        let [of] = types[..] else {
            return Err(Error::new(format!("`{}` takes exactly one variable", name.text)).at(name.span));
        };
        let among = self.task.types[of].objects.iter().copied().collect();
        Ok((Form::Pick { by, among, operands }, Kind::Object(types)))
    }

    fn conditional(&mut self, [condition, then, otherwise]: &[tree::Expression<'a>; 3]) -> Result<Typed> {
        let (condition, mut kind) = (self.expression(condition, Kind::Boolean)?, None);
        let parts = [condition, self.agreeing(then, &mut kind)?, self.agreeing(otherwise, &mut kind)?];
        Ok((Form::If(Box::new(parts)), kind.expect("it has branches")))
    }

    fn switch(
        &mut self,
        subject: &tree::Expression<'a>,
        written: &[(Option<tree::Expression<'a>>, tree::Expression<'a>)],
    ) -> Result<Typed> {
        let (subject, Kind::Object(types)) = self.typed(subject)? else {
            return Err(Error::new("`switch` needs an object or an enum value").at(subject.span));
        };
        let (mut cases, mut default, mut kind) = (Vec::<(Value, Expression)>::new(), None, None);
        for (label, branch) in written {
            let (span, branch) = (label.as_ref().unwrap_or(branch).span, self.agreeing(branch, &mut kind)?);
            match label.as_ref().map(|label| self.constant(label, Range::Objects(types[0]))).transpose()? {
                Some(value) if cases.iter().all(|(other, _)| *other != value) => cases.push((value, branch)),
                None if default.is_none() => default = Some(Box::new(branch)),
                _ => return Err(Error::new("the `switch` has this case twice").at(span)),
            }
        }
        let has_case = |object: usize| cases.iter().any(|(value, _)| value.index() == object);
        let missing = self.task.types[types[0]].objects.iter().find(|&&object| !has_case(object as usize));
        match (missing.filter(|_| default.is_none()), kind) {
            (Some(&object), _) => {
                let message = format!("the `switch` has no case for `{}`", self.task.objects[object as usize]);
                Err(Error::new(message).at(subject.span).help("add one, or a `default`"))
            }
            (None, Some(kind)) => Ok((Form::Switch { subject: Box::new(subject), cases, default }, kind)),
            (None, None) => Err(Error::new("the `switch` has no case").at(subject.span)),
        }
    }

    fn discrete(
        &mut self,
        is_normalised: bool,
        name: Name,
        outcomes: &[(Name<'a>, Option<tree::Expression<'a>>)],
    ) -> Result<Typed> {
        let (of, mut among, mut operands) = (self.find_type(name)?, Vec::new(), Vec::new());
        let mut by = if is_normalised { Pick::Probability } else { Pick::Weight };
        for (position, (outcome, probability)) in outcomes.iter().enumerate() {
            let object = self.find_object(*outcome, of)?;
            if among.contains(&object) {
                return Err(Error::new(format!("`{}` has two probabilities", outcome.text)).at(outcome.span));
            }
            among.push(object);
            match probability {
                Some(probability) => operands.push(self.expression(probability, Kind::Number)?),
                None if is_normalised && position + 1 == outcomes.len() => by = Pick::ProbabilityOrLast,
                None => {
                    return Err(Error::new("only the last outcome of `Discrete` can be `otherwise`").at(outcome.span));
                }
            }
        }
        if among.is_empty() {
            return Err(Error::new("this distribution has no outcome").at(name.span));
        }
        Ok((Form::Pick { by, among, operands: Operands::Listed(operands) }, Kind::Object(vec![of])))
    }
}

fn pair(two: Vec<Expression>) -> Box<[Expression; 2]> {
    two.try_into().ok().expect("there are two")
}

fn negative(inner: Expression) -> Result<Form> {
    if let Form::Constant(value) = &inner.form {
        return Value::ZERO.minus(value).map(Form::Constant);
    }
    let minus_one = Expression { form: Form::Constant(Value::integer(-1)), span: inner.span };
    Ok(Form::Fold(Fold::Product, Operands::Listed(vec![minus_one, inner])))
}
