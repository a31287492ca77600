//! Guesses that need no quantifier. If `a` can only raise the queries, then their lower bounds are those of the
//! program without `{a} :- p.`, and their upper bounds those of the program with `a :- p.` in its place.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{ComponentKind, Dependencies, Polarity, Subprogram, is_normal};
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, Literal, Rule};

impl Subprogram {
    /// Turns pairs of atoms that exclude each other into choice rules. Returns whether there were any.
    ///
    /// ```text
    /// a :- p, not b.     becomes     {a} :- p.   a :- p, not c.
    /// b :- q, not a.                 b :- q, not a.   c :- q.
    /// ```
    ///
    /// Where `p` implies `q`, the rule that reads `c` can never fire, and is left out.
    pub(super) fn expose_guesses(&mut self) -> bool {
        // This is the analysis of the rules as they were. It lacks those added since, so each atom is rewritten once.
        let dependencies = self.dependencies().clone();
        let mut rewritten = IdVec::filled(false, self.atoms);
        // The edges that lead to each atom from its own component.
        let mut readers = IdVec::filled(0, self.atoms);
        for (atom, below) in rewritten.ids().zip(dependencies.graph.iter()) {
            let inner = below.iter().map(|&other| AtomId(other)).filter(|&other| dependencies.are_mutual(atom, other));
            inner.for_each(|other| readers[other] += 1);
        }
        for b in rewritten.ids().filter(|&atom| dependencies.kind(atom) >= ComponentKind::Guessing) {
            let Some(a) = self.opponent(b, &dependencies).filter(|&a| !rewritten[a] && !rewritten[b]) else { continue };
            let (not_a, not_b) = (Literal::new(a, false), Literal::new(b, false));
            let conditions = dependencies.rules[b.index()].iter().map(|&id| without(&self.rules[id as usize], not_a));
            let conditions = conditions.collect_vec();
            let guessing = dependencies.rules[a.index()].iter().map(|&id| id as usize);
            let guessing = guessing.filter(|&id| self.rules[id].body.contains(&not_b)).collect_vec();
            let implied = |rule: &Rule| conditions.iter().any(|all| all.iter().all(|part| rule.body.contains(part)));
            // Otherwise a negation would stay in the loop, and nothing would be gained.
            let leaves_loop = conditions.iter().flatten().all(|part| !dependencies.are_mutual(b, part.atom()))
                || readers[b] == guessing.len() && guessing.iter().all(|&id| implied(&self.rules[id]));
            if !leaves_loop || guessing.is_empty() || !guessing.iter().all(|&id| is_normal(&self.rules[id])) {
                continue;
            }
            let c = self.fresh_atom();
            for id in guessing {
                let rest = without(&self.rules[id], not_b);
                (self.rules[id].body, self.rules[id].is_choice) = (rest.clone(), true);
                if !implied(&self.rules[id]) {
                    self.rules.push(Rule::new([a], rest.into_iter().chain([Literal::new(c, false)]), None));
                }
            }
            self.rules.extend(conditions.into_iter().map(|condition| Rule::new([c], condition, None)));
            rewritten[a] = true;
        }
        rewritten.contains(&true)
    }

    /// The one atom of its component that the rules of `b` negate, if each of them does.
    fn opponent(&self, b: AtomId, dependencies: &Dependencies) -> Option<AtomId> {
        let negated = |rule: &Rule| {
            let inner = rule.body.iter().filter(|part| !part.is_positive() && dependencies.are_mutual(b, part.atom()));
            inner.exactly_one().ok().filter(|_| is_normal(rule)).map(|part| part.atom())
        };
        let rules = dependencies.rules[b.index()].iter().map(|&id| &self.rules[id as usize]);
        rules.map(negated).all_equal_value().ok()?.filter(|&a| a != b)
    }

    /// Once `{a} :- p.` has become `a :- p.`, its companion `a :- p, not c.` is subsumed, and would only add to the width.
    fn drop_subsumed(&mut self) {
        let normal: FxHashSet<_> =
            self.rules.iter().filter(|rule| is_normal(rule)).map(|rule| (rule.head[0], rule.body.clone())).collect();
        self.rules.retain(|rule| {
            let mut negations = rule.body.iter().filter(|part| !part.is_positive());
            !is_normal(rule) || !negations.any(|&gone| normal.contains(&(rule.head[0], without(rule, gone))))
        });
    }

    /// The programs that give the lower and the upper bounds, if some choice rule is monotone.
    pub fn extremes(&self) -> Option<[Subprogram; 2]> {
        if !self.rules.iter().any(|rule| rule.is_choice) {
            return None;
        }
        let polarity = self.polarities(&self.outputs);
        let is_monotone = |rule: &Rule| rule.is_choice && !polarity[rule.head[0]].is_mixed();
        let extreme = |upper: bool| {
            let mut subprogram = self.clone();
            subprogram.forget_dependencies();
            subprogram.rules.retain_mut(|rule| {
                if !is_monotone(rule) {
                    return true;
                }
                rule.is_choice = false;
                polarity[rule.head[0]] == Polarity { raises: upper, lowers: !upper }
            });
            subprogram.drop_subsumed();
            subprogram.simplify();
            subprogram
        };
        self.rules.iter().any(is_monotone).then(|| [false, true].map(extreme))
    }
}

fn without(rule: &Rule, gone: Literal) -> SmallVec<[Literal; 4]> {
    rule.body.iter().copied().filter(|&part| part != gone).collect()
}
