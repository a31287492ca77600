//! A `.pomdp` file as a Prolog-style program, so that norms and every command can read it like any other.
//!
//! ```text
//! T: go : a  0.25 0.75    becomes    0.25::state(a,1); 0.75::state(b,1) :- go, state(a,0).
//! ```

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use num_bigint::BigUint;

use super::{FileOutcome, PomdpFile, find, read};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::{Source, Sources};
use crate::pomdp::belief::argmax;

/// Puts clauses in the place of the `.pomdp` file among the sources, and says whether there was one.
pub fn translate(sources: &mut Sources, budget: &Budget) -> Result<bool> {
    let Some(id) = find(sources)? else { return Ok(false) };
    let file = read(sources, id, budget)?;
    let entries: usize = file.transitions.iter().chain(&file.observation_function).map(|row| row.len()).sum();
    budget.reserve(500.0 * entries as f64, || format!("{} as clauses", sources[id].name))?;
    sources[id] = Source::from_text(format!("{} (as clauses)", sources[id].name), &Clauses(&file).to_string());
    Ok(true)
}

struct Clauses<'a>(&'a PomdpFile);

impl Display for Clauses<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let PomdpFile { states, actions, observations, .. } = self.0;
        (0..states.count)
            .try_for_each(|state| writeln!(out, "state_fluent(state({}), multivalued).", states.term(state)))?;
        (0..actions.count).try_for_each(|action| writeln!(out, "action({}).", actions.term(action)))?;
        (0..observations.count)
            .try_for_each(|seen| writeln!(out, "observation(observed({})).", observations.term(seen)))?;
        writeln!(out, "{}.", disjunction(&self.0.start, |state| format!("initially(state({}))", states.term(state))))?;
        let mut amounts = indexmap::IndexSet::new();
        for (position, (action, state)) in itertools::iproduct!(0..actions.count, 0..states.count).enumerate() {
            let body = |time: u8| format!("{}, state({},{time})", actions.term(action), states.term(state));
            let moved = disjunction(&self.0.transitions[position], |next| format!("state({},1)", states.term(next)));
            writeln!(out, "{moved} :- {}.", body(0))?;
            if !self.0.observation_function[position].is_empty() {
                let seen = disjunction(&self.0.observation_function[position], |seen| {
                    format!("observed({})", observations.term(seen))
                });
                writeln!(out, "{seen} :- {}.", body(1))?;
            }
            for (condition, amount) in self.payments(&self.0.outcomes(action, state).collect_vec()) {
                if amount != 0.0 {
                    writeln!(
                        out,
                        "pomdp_reward({}) :- {}{condition}.",
                        amounts.insert_full(amount.to_bits()).0,
                        body(0)
                    )?;
                }
            }
        }
        let utility = |(kind, &bits)| writeln!(out, "utility(pomdp_reward({kind}), {:?}).", f64::from_bits(bits));
        amounts.iter().enumerate().try_for_each(utility)
    }
}

impl Clauses<'_> {
    /// The rewards of a row, each with no more conditions on the step's end than it needs.
    fn payments(&self, row: &[FileOutcome]) -> Vec<(String, f64)> {
        let constant = |outcomes: &[FileOutcome]| outcomes.iter().all(|outcome| outcome.reward == outcomes[0].reward);
        if constant(row) {
            return vec![(String::new(), row[0].reward)];
        }
        let mut payments = Vec::new();
        for arrivals in row.chunk_by(|a, b| a.next == b.next) {
            let next = format!(", state({},1)", self.0.states.term(arrivals[0].next as usize));
            if constant(arrivals) {
                payments.push((next, arrivals[0].reward));
            } else {
                let seen = |outcome: &FileOutcome| self.0.observations.term(outcome.observation as usize);
                payments.extend(
                    arrivals.iter().map(|outcome| (format!("{next}, observed({})", seen(outcome)), outcome.reward)),
                );
            }
        }
        payments
    }
}

/// Labels are exact, so the largest takes up the rounding, and they sum to exactly 1.
fn disjunction(row: &[(u32, f64)], head: impl Fn(usize) -> String) -> String {
    if let [(only, _)] = *row {
        return head(only as usize);
    }
    let mut digits: Vec<String> = row.iter().map(|(_, chance)| chance.to_string().chars().skip(2).collect()).collect();
    let (largest, width) =
        (argmax(row.iter().map(|&(_, chance)| chance)).0, digits.iter().map(String::len).fold(1, usize::max));
    let others = digits.iter().enumerate().filter(|&(position, _)| position != largest);
    let taken: BigUint = others.filter_map(|(_, digits)| format!("{digits:0<width$}").parse::<BigUint>().ok()).sum();
    digits[largest] = format!("{:0>width$}", (BigUint::from(10u8).pow(width as u32) - taken).to_string());
    row.iter().zip(digits).map(|(&(column, _), digits)| format!("0.{digits}::{}", head(column as usize))).join("; ")
}
