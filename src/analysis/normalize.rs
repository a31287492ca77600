//! The normal form: one head for each rule, unless several lie on one positive loop, and no weight
//! rule that a positive loop runs through.

use std::mem::take;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Subprogram, constant, positive_loops};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::ground::program::{AtomId, Literal, Rule, WeightBody};

impl Subprogram {
    /// Makes the body of each weight rule an atom of its own.
    pub(super) fn name_weight_bodies(&mut self, budget: &Budget) -> Result<()> {
        if self.rules.iter().all(|rule| rule.weight_body.is_none()) {
            return Ok(());
        }
        // A counter can be large, so none is made for a sum that does not matter.
        self.slice();
        let loops = positive_loops(self);
        self.forget_dependencies();
        for mut rule in take(&mut self.rules) {
            if let Some(weight_body) = rule.weight_body.take() {
                let on_loop = |atom| loops[atom].is_some() && rule.head.iter().any(|&head| loops[head] == loops[atom]);
                let recursive = rule.body.iter().any(|literal| literal.is_positive() && on_loop(literal.atom()));
                let body = take(&mut rule.body);
                rule.body.push(if recursive {
                    self.counter(&body, &weight_body, budget)?
                } else {
                    let sum = self.fresh_atom();
                    self.rules.push(Rule { weight_body: Some(weight_body), ..Rule::new([sum], body, None) });
                    sum.into()
                });
            }
            self.rules.push(rule);
        }
        Ok(())
    }

    /// `a ; b :- c.` becomes `a :- c, not b.  b :- c, not a.` Heads on one positive loop stay together.
    pub(super) fn shift(&mut self) {
        if self.rules.iter().all(|rule| rule.head.len() <= 1) {
            return;
        }
        let loops = positive_loops(self);
        let stays_whole = |rule: &Rule| {
            let own = loops[rule.head[0]].filter(|_| !rule.is_choice && rule.head.iter().all_unique());
            own.is_some() && rule.head.iter().all(|&head| loops[head] == own)
        };
        for rule in self.rules.extract_if(.., |rule| rule.head.len() > 1 && !stays_whole(rule)).collect_vec() {
            self.forget_dependencies();
            let together = |&head: &AtomId| loops[head].filter(|_| !rule.is_choice).ok_or(head);
            let heads: Vec<AtomId> = rule.head.iter().copied().unique().sorted_by_key(together).collect();
            for group in heads.chunk_by(|a, b| together(a) == together(b)) {
                let others = if rule.is_choice { &[][..] } else { &heads };
                let others =
                    others.iter().filter(|head| !group.contains(head)).map(|&other| Literal::new(other, false));
                let body = rule.body.iter().copied().chain(others);
                self.rules.push(Rule { is_choice: rule.is_choice, ..Rule::new(group.iter().copied(), body, None) });
            }
        }
    }

    /// Unfolds a weight body into a sequential counter, with an atom for each "the literals from here on sum to at least k".
    fn counter(&mut self, body: &[Literal], weight_body: &WeightBody, budget: &Budget) -> Result<Literal> {
        if weight_body.bound <= 0 {
            return Ok(constant(true));
        }
        let top = self.fresh_atom();
        let (mut layer, mut rest) = (vec![(weight_body.bound, top)], weight_body.weights.iter().sum::<i64>());
        for (&literal, &weight) in body.iter().zip(&weight_body.weights) {
            budget.check()?;
            rest -= weight;
            let mut next = FxHashMap::default();
            for (needed, atom) in layer {
                for (still, taken) in [(needed, constant(true)), (needed - weight, literal)] {
                    if still <= rest {
                        let later = (still > 0).then(|| *next.entry(still).or_insert_with(|| self.fresh_atom()));
                        self.rules.push(Rule::new([atom], [taken, later.map_or(constant(true), Literal::from)], None));
                    }
                }
            }
            layer = next.into_iter().sorted().collect();
        }
        Ok(top.into())
    }
}
