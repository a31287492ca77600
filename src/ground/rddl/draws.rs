//! Distributions. Each occurrence has one choice for each value of its variables and of its parameters, and the
//! step reads just the one whose parameters hold.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::cases::Cases;
use super::circuit::Gate;
use super::evaluate::{Checked, Evaluator, checked};
use super::task::{Expression, Form, Operands, Pick, Tuple};
use super::value::{Function, Value};
use crate::base::error::Result;
use crate::base::source::Span;

/// Probabilities are often written to a few digits. A sum that is this close to 1 is rescaled, as pyRDDLGym accepts it.
const TOLERANCE: f64 = 1.001e-5;
const MOST_TRIALS: i64 = 1000;

/// Outcomes, each with its probability.
type Distribution = Vec<(Value, Value)>;

/// By their place, the objects of the variables in scope, and their distribution. So a CPF can be evaluated twice.
pub type Draws = IndexMap<(Span, Tuple, Distribution), Draw, FxBuildHasher>;

pub struct Draw {
    /// Atoms with their probabilities. Of several, exactly one holds.
    pub heads: Vec<(String, Value)>,
    pub span: Span,
    outcome: Cases,
}

impl<'t> Evaluator<'t> {
    pub fn bernoulli(&mut self, probability: &'t Expression, span: Span) -> Result<Cases> {
        let distributions = self.cases(probability)?.map(&mut self.circuit, |it| binomial(&Value::ONE, it));
        self.mixture(distributions, Value::ZERO, span)
    }

    pub fn binomial(&mut self, [trials, probability]: &'t [Expression; 2], span: Span) -> Result<Cases> {
        let (trials, probability) = (self.cases(trials)?, self.cases(probability)?);
        let distributions = self.combine((&trials, &probability), span, binomial)?;
        self.mixture(distributions, Value::ZERO, span)
    }

    pub fn discrete(&mut self, by: Pick, among: &[u32], operands: &'t Operands, span: Span) -> Result<Cases> {
        let (by, operands) = match self.weights(by, operands, span)? {
            Some(weights) => (Pick::Weight, weights),
            None => (by, self.operands(operands)?),
        };
        let outcomes = among.iter().map(|&object| Value::integer(object.into())).collect_vec();
        let distribution = |weights: &Vec<Value>| Ok(outcomes.iter().cloned().zip(normalised(by, weights)?).collect());
        let distributions = self.joint(&operands, span)?.map(&mut self.circuit, distribution);
        self.mixture(distributions, outcomes[0].clone(), span)
    }

    /// The weights, if the probabilities are written as `w(x) / sum_{y} w(y)`. Each quotient can have as many values
    /// as all weights together, so combining those would take the square of the work.
    fn weights(&mut self, by: Pick, operands: &'t Operands, span: Span) -> Result<Option<Vec<Cases>>> {
        let (mut weights, mut divisor, mut fits) = (Vec::new(), None, by == Pick::Probability);
        self.each_operand(operands, |this, operand| {
            match &operand.form {
                Form::Apply(Function::DIVIDE, parts) if fits => {
                    let (weight, own) = (this.cases(&parts[0])?, this.cases(&parts[1])?);
                    fits = weight.iter().all(|(value, _)| *value >= Value::ZERO)
                        && *divisor.get_or_insert_with(|| own.clone()) == own;
                    weights.push(weight);
                }
                _ => fits = false,
            }
            Ok(Gate::constant(fits))
        })?;
        Ok((fits && divisor == Some(self.total(weights.clone(), span)?)).then_some(weights))
    }

    fn mixture(&mut self, distributions: Cases<Checked<Distribution>>, stand_in: Value, span: Span) -> Result<Cases> {
        let mut branches = Vec::new();
        for (distribution, guard) in self.settle(distributions, &vec![(stand_in, Value::ONE)], span).iter() {
            self.count_step()?;
            let possible = distribution.iter().filter(|(_, probability)| !probability.is_zero());
            branches.push((guard, self.draw(possible.cloned().collect(), span)));
        }
        Ok(Cases::choose(&mut self.circuit, branches))
    }

    fn draw(&mut self, distribution: Distribution, span: Span) -> Cases {
        if let [(certain, _)] = &distribution[..] {
            return Cases::constant(certain.clone());
        }
        let key = (span, self.frame.bindings.clone(), distribution);
        if let Some(known) = self.draws.get(&key) {
            return known.outcome.clone();
        }
        let (number, distribution) = (self.draws.len(), &key.2);
        let owner = self.frame.owner.as_ref().map_or("reward".to_owned(), |owner| self.task.atom(owner, None, None));
        let (heads, gates) = if let [_, (_, probability)] = &distribution[..] {
            let atom = format!("rddl_draw({number},{owner})");
            let gate = self.circuit.atom(atom.clone(), true);
            (vec![(atom, probability.clone())], vec![!gate, gate])
        } else {
            let atoms = (0..distribution.len()).map(|at| format!("rddl_draw({number},{owner},{at})")).collect_vec();
            let gates = self.circuit.variable(atoms.iter().cloned().map(Some).collect(), true);
            (atoms.into_iter().zip(distribution.iter().map(|(_, probability)| probability.clone())).collect(), gates)
        };
        let cases = distribution.iter().map(|(outcome, _)| outcome.clone()).zip(gates).collect();
        let outcome = Cases::gather(&mut self.circuit, cases);
        self.draws.insert(key, Draw { heads, span, outcome: outcome.clone() });
        outcome
    }
}

fn check_probability(probability: &Value) -> Checked<()> {
    if (Value::ZERO..=Value::ONE).contains(probability) {
        return Ok(());
    }
    Err(format!("the probability {probability} is not between 0 and 1"))
}

fn binomial(trials: &Value, probability: &Value) -> Checked<Distribution> {
    check_probability(probability)?;
    let Some(trials @ 0..=MOST_TRIALS) = trials.as_integer() else {
        return Err(format!("the number of trials, {trials}, is not a whole number from 0 to {MOST_TRIALS}"));
    };
    let masses = || -> Result<Distribution> {
        let (failure, mut ways, mut masses) = (Value::ONE.minus(probability)?, Value::ONE, Vec::new());
        for successes in 0..=trials {
            let [hits, misses] = [successes, trials - successes].map(Value::integer);
            let mass = ways.times(&Function::POWER.of_two(probability, &hits)?)?;
            masses.push((hits, mass.times(&Function::POWER.of_two(&failure, &misses)?)?));
            ways = Function::DIVIDE.of_two(&ways.times(&misses)?, &Value::integer(successes + 1))?;
        }
        Ok(masses)
    };
    checked(masses())
}

/// The probabilities that the operands of `Discrete` or `UnnormDiscrete` give.
fn normalised(by: Pick, weights: &[Value]) -> Checked<Vec<Value>> {
    if let Some(negative) = weights.iter().find(|&weight| *weight < Value::ZERO) {
        return Err(format!("the probability {negative} is negative"));
    }
    let total = checked(weights.iter().try_fold(Value::ZERO, |total, weight| total.plus(weight)))?;
    if by == Pick::ProbabilityOrLast && total <= Value::ONE {
        return Ok([weights, &[checked(Value::ONE.minus(&total))?]].concat());
    }
    if total.is_zero() || (by != Pick::Weight && (total.float() - 1.0).abs() > TOLERANCE) {
        return Err(format!("the probabilities sum to {total}"));
    }
    weights.iter().map(|weight| checked(Function::DIVIDE.of_two(weight, &total))).collect()
}
