//! What a controller earns from each pair of its chain.
//!
//! A search that is stopped early leaves many nodes, and few of them on cycles. So the nodes are valued one strongly
//! connected component at a time, and only a component with a cycle has its equations written out.

use super::chain::Chain;
use super::controller::NodeId;
use super::model::{Objective, Outcome, StateId, gather};
use super::space::dot;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::{Components, Csr, reachable};
use crate::base::id::Id;
use crate::plan::chain;

/// Its exit is all the mass that does not stay among the unknowns, that which the discount takes included.
type Equation = chain::Equation<f64, 1>;

/// An elimination may take the work of one in so many of the sweeps that it would save.
const SWEEPS_FOR_ELIMINATION: usize = 16;

/// The expected discounted sum of an amount from each pair. It is -∞ where a run can get stuck, and under a discount
/// of 1 without a horizon where it may never end.
pub struct Values<'a> {
    chain: &'a Chain<'a>,
    amount: &'a dyn Fn(&Outcome) -> f64,
    discount: f64,
    values: Vec<f64>,
}

impl<'a> Values<'a> {
    /// Rewards and counts of violations are right to within `tolerance`.
    pub fn new(
        chain: &'a Chain,
        amount: &'a dyn Fn(&Outcome) -> f64,
        objective: Objective,
        tolerance: f64,
        budget: &Budget,
    ) -> Result<Self> {
        let mut values = Values { chain, amount, discount: objective.discount, values: vec![0.0; chain.len()] };
        let steps = objective.cutoff(chain.pomdp, tolerance).0;
        match objective.horizon {
            Some(_) => values.over_steps(steps, budget)?,
            None => values.for_ever(steps, tolerance, budget)?,
        }
        Ok(values)
    }

    /// The value of a node at a belief, each of whose states is terminal or makes a pair of the chain with it.
    pub fn at(&self, node: NodeId, belief: &[(StateId, f64)]) -> f64 {
        let value = |state| self.chain.find(Some(node), state).map_or(0.0, |pair| self.values[pair]);
        let running = belief.iter().filter(|&&(state, _)| !self.chain.pomdp.states[state].terminal);
        running.map(|&(state, weight)| weight * value(state)).sum::<f64>() + 0.0
    }

    /// The equation of a pair. The pairs that are no `unknown` have their values already.
    #[inline]
    fn equation(&self, pair: usize, unknown: impl Fn(usize) -> Option<u32>) -> Equation {
        let stuck = self.chain.outcomes(pair).is_empty();
        let (mut gain, mut exit, mut rest) = (if stuck { f64::NEG_INFINITY } else { 0.0 }, 0.0, Vec::new());
        for (outcome, next) in self.chain.successors(pair) {
            let (mass, onward) = (outcome.probability, outcome.probability * self.discount);
            gain += mass * (self.amount)(outcome);
            match next.filter(|_| onward > 0.0).map(|next| (next, unknown(next))) {
                Some((_, Some(unknown))) => {
                    rest.push((unknown, onward));
                    exit += mass * (1.0 - self.discount);
                }
                Some((next, None)) => (gain, exit) = (gain + onward * self.values[next], exit + mass),
                None => exit += mass,
            }
        }
        gather(&mut rest);
        Equation { gains: [gain], exit: if stuck { 1.0 } else { exit }, rest }
    }

    fn over_steps(&mut self, steps: usize, budget: &Budget) -> Result<()> {
        let equation = |pair| budget.check().map(|()| self.equation(pair, |next| Some(next as u32)));
        let equations: Vec<Equation> = (0..self.chain.len()).map(equation).collect::<Result<_>>()?;
        for step in 0..steps {
            budget.check()?;
            budget.progress(|| format!("evaluating the controller: step {step} of {steps}"));
            let next =
                equations.iter().map(|Equation { gains: [gain], rest, .. }| gain + dot(rest, &self.values)).collect();
            if std::mem::replace(&mut self.values, next) == self.values {
                break;
            }
        }
        Ok(())
    }

    fn for_ever(&mut self, steps: usize, tolerance: f64, budget: &Budget) -> Result<()> {
        let (chain, mut graph) = (self.chain, Csr::default());
        chain.controller.nodes.iter().for_each(|node| graph.push(node.next.iter().map(|(_, next)| next.0)));
        let Components { of, members } = Components::new(&graph);
        // The pairs without a node lead nowhere, and come first.
        let group = |pair: usize| chain.node(pair).map_or(0, |node| 1 + of[node.index()]);
        let groups = Csr::group(1 + members.len(), (0..chain.len()).map(|pair| (group(pair), pair)));
        let mut unknowns = vec![None; chain.len()];
        for (done, pairs) in groups.iter().enumerate() {
            budget.check()?;
            budget.progress(|| format!("evaluating the controller: part {done} of {}", groups.len()));
            pairs.iter().zip(0..).for_each(|(&pair, unknown)| unknowns[pair] = Some(unknown));
            let equations = pairs.iter().map(|&pair| self.equation(pair, |next| unknowns[next])).collect();
            for (&pair, value) in pairs.iter().zip(solve(equations, steps, tolerance * (1.0 - self.discount), budget)?)
            {
                // No mass is really 0, so where one has rounded to it, its product with -∞ is still that.
                (self.values[pair], unknowns[pair]) = (value.max(f64::NEG_INFINITY), None);
            }
        }
        Ok(())
    }
}

/// Solves by elimination if that is cheap, and else by sweeps, of which `steps` are enough.
fn solve(mut equations: Vec<Equation>, steps: usize, residual: f64, budget: &Budget) -> Result<Vec<f64>> {
    let entries: usize = equations.iter().map(|equation| equation.rest.len()).sum();
    if entries == 0 {
        return Ok(equations.iter().map(|equation| equation.gains[0]).collect());
    }
    condemn_endless(&mut equations);
    let mut work = (entries + equations.len()).saturating_mul(steps / SWEEPS_FOR_ELIMINATION);
    if let Some(values) = chain::solve(equations.clone(), &mut work, budget)? {
        return Ok(values.into_flattened());
    }
    let mut values = vec![0.0; equations.len()];
    for _ in 0..steps.saturating_mul(2) {
        budget.check()?;
        let mut change = 0.0_f64;
        for (unknown, Equation { gains: [gain], rest, .. }) in equations.iter().enumerate().rev() {
            let value = gain + dot(rest, &values);
            change = change.max((value - std::mem::replace(&mut values[unknown], value)).abs());
        }
        if change <= residual {
            break;
        }
    }
    Ok(values)
}

/// Gives -∞ to the unknowns that reach no exit.
fn condemn_endless(equations: &mut [Equation]) {
    if equations.iter().all(|equation| equation.exit > 0.0) {
        return;
    }
    let numbered = || (0..).zip(equations.iter());
    let edges = numbered().flat_map(|(from, equation)| equation.rest.iter().map(move |&(to, _)| (to, from)));
    let exits = numbered().filter(|(_, equation)| equation.exit > 0.0).map(|(unknown, _)| unknown);
    let ends = reachable(&Csr::group(equations.len(), edges), exits);
    for (equation, _) in equations.iter_mut().zip(ends).filter(|&(_, ends)| !ends) {
        *equation = Equation { gains: [f64::NEG_INFINITY], exit: 1.0, rest: Vec::new() };
    }
}
