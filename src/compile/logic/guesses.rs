//! Guesses that need no quantifier: where the queries are monotone in a choice rule, the lower bound
//! takes one way out of it and the upper bound the other.

use rustc_hash::FxHashSet;

use super::dependency::{Dependencies, Influence, Kind};
use super::{Logic, is_normal};
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, Literal, Rule};

impl Logic {
    /// Turns pairs of atoms that exclude each other into choice rules. Returns whether there were any.
    ///
    /// ```text
    /// a :- p, not b.     becomes     {a} :- p.   a :- p, not c.
    /// b :- q, not a.                 b :- q, not a.   c :- q.
    /// ```
    pub(super) fn expose_guesses(&mut self) -> bool {
        let dependencies = Dependencies::new(self);
        let (mut rewritten, before) = (IdVec::filled(false, self.atoms), self.rules.len());
        for b in rewritten.ids().filter(|&atom| dependencies.kind(atom) >= Kind::Guessing) {
            let Some(a) = self.sole_rival(b, &dependencies).filter(|_| !rewritten[b]) else { continue };
            let (not_a, not_b) = (Literal::new(a, false), Literal::new(b, false));
            let reads_b = |rule: &Rule| rule.body.contains(&not_b);
            // Rules added for `a` would be missing from `dependencies`, so each atom is rewritten once.
            if rewritten[a] || !dependencies.rules_of(self, a).all(|rule| is_normal(rule) || !reads_b(rule)) {
                continue;
            }
            rewritten[a] = true;
            let c = self.fresh_atom();
            let without =
                |rule: &Rule, gone| rule.body.iter().copied().filter(|&part| part != gone).collect::<Vec<_>>();
            let mut added: Vec<_> =
                dependencies.rules_of(self, b).map(|rule| Rule::new([c], without(rule, not_a), None)).collect();
            for &id in &dependencies.rules[a.index()] {
                let rule = &mut self.rules[id as usize];
                if reads_b(rule) {
                    let rest = without(rule, not_b);
                    added.push(Rule::new([a], rest.iter().copied().chain([Literal::new(c, false)]), None));
                    (rule.body, rule.optional) = (rest.into(), true);
                }
            }
            self.rules.extend(added);
        }
        self.rules.len() > before
    }

    /// The atom `a` such that `not a` is all that each rule of `b` reads of its own stratum.
    fn sole_rival(&self, b: AtomId, dependencies: &Dependencies) -> Option<AtomId> {
        let mut rival = None;
        for rule in dependencies.rules_of(self, b) {
            let mut inner =
                rule.body.iter().filter(|part| dependencies.stratum(part.atom()) == dependencies.stratum(b));
            let (Some(&literal), None) = (inner.next(), inner.next()) else { return None };
            if !is_normal(rule) || literal.is_positive() || *rival.get_or_insert(literal.atom()) != literal.atom() {
                return None;
            }
        }
        rival.filter(|&a| a != b)
    }

    /// Once `{a} :- p.` has become `a :- p.`, its companion `a :- p, not c.` adds nothing but width.
    fn drop_subsumed(&mut self) {
        let normal: FxHashSet<_> =
            self.rules.iter().filter(|rule| is_normal(rule)).map(|rule| (rule.head[0], rule.body.clone())).collect();
        self.rules.retain(|rule| {
            let shorter = |gone| rule.body.iter().copied().filter(|&part| part != gone).collect();
            let mut negations = rule.body.iter().filter(|part| !part.is_positive());
            !is_normal(rule) || !negations.any(|&gone| normal.contains(&(rule.head[0], shorter(gone))))
        });
    }

    /// The programs that give the lower and the upper bounds, if some choice rule can be settled.
    pub fn extremes(&self) -> Option<[Logic; 2]> {
        if !self.rules.iter().any(|rule| rule.optional) {
            return None;
        }
        let influence = Dependencies::new(self).influence(self, &self.outputs);
        let settled = |rule: &Rule| rule.optional && !influence[rule.head[0]].is_mixed();
        let extreme = |upper: bool| {
            let mut logic = self.clone();
            logic.rules.retain_mut(|rule| {
                if !settled(rule) {
                    return true;
                }
                rule.optional = false;
                influence[rule.head[0]] == Influence { raises: upper, lowers: !upper }
            });
            logic.drop_subsumed();
            logic.simplify();
            logic
        };
        self.rules.iter().any(settled).then(|| [false, true].map(extreme))
    }
}
