//! The one stable model of a program without guesses, for 64 total choices at once.

use std::collections::VecDeque;

use super::Lanes;
use super::draw::Drawn;
use crate::analysis::{ComponentKind, Source, Subprogram};
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, Literal, Rule};

pub struct Derivation {
    subprogram: Subprogram,
    /// Its rules in the order of their components, with the constraints last.
    rules: Vec<Rule>,
    /// Where the rules of each component end.
    ends: Vec<usize>,
    /// For each atom, the rules of its own component that read it.
    readers: Csr<u32>,
}

#[derive(Default)]
struct Model {
    holds: IdVec<AtomId, Lanes>,
    /// Where a constraint fires.
    broken: Lanes,
    /// The atoms that hold in more lanes than their readers have seen.
    grown: VecDeque<AtomId>,
    is_grown: IdVec<AtomId, bool>,
}

impl Derivation {
    /// `None` if the rules leave a guess.
    pub fn new(subprogram: Subprogram) -> Option<Derivation> {
        let dependencies = subprogram.dependencies();
        if dependencies.kinds.iter().any(|&kind| kind != ComponentKind::Determined) {
            return None;
        }
        let component = |rule: &Rule| rule.head.first().map_or(usize::MAX, |&head| dependencies.component(head));
        let mut rules = subprogram.rules().to_vec();
        rules.sort_by_cached_key(component);
        let mut end = 0;
        let ends = rules.chunk_by(|a, b| component(a) == component(b)).map(|rules| {
            end += rules.len();
            end
        });
        let inner = rules.iter().zip(0..).flat_map(|(rule, id)| {
            let read = rule.body.iter().map(|literal| literal.atom());
            read.filter(|&atom| dependencies.component(atom) == component(rule)).map(move |atom| (atom.0, id))
        });
        let (ends, readers) = (ends.collect(), Csr::group(subprogram.atoms(), inner));
        Some(Derivation { subprogram, rules, ends, readers })
    }

    /// The lanes that have a stable model, and those in which each output holds.
    pub fn outputs(&self, drawn: &Drawn) -> (Lanes, Vec<Lanes>) {
        let Derivation { subprogram, rules, ends, readers } = self;
        let (holds, is_grown) = (IdVec::filled(0, subprogram.atoms()), IdVec::filled(false, subprogram.atoms()));
        let mut model = Model { holds, is_grown, ..Model::default() };
        for root in &subprogram.roots {
            let Source::Choice(choice) = root.source else { unreachable!("only a fragment has inputs") };
            root.atoms.iter().for_each(|&(atom, alternative)| model.holds[atom] = drawn.lanes(choice, alternative));
        }
        let mut start = 0;
        for &end in ends {
            rules[std::mem::replace(&mut start, end)..end].iter().for_each(|rule| model.fire(rule, readers));
            while let Some(atom) = model.grown.pop_front() {
                model.is_grown[atom] = false;
                readers[atom.index()].iter().for_each(|&rule| model.fire(&rules[rule as usize], readers));
            }
        }
        (
            model.all(&subprogram.assumed) & !model.broken,
            subprogram.outputs.iter().map(|&output| model.lanes(output)).collect(),
        )
    }
}

impl Model {
    fn fire(&mut self, rule: &Rule, readers: &Csr<u32>) {
        let fired = self.body(rule);
        let Some(&head) = rule.head.first() else { return self.broken |= fired };
        let has_grown = !readers[head.index()].is_empty() && fired & !self.holds[head] != 0;
        self.holds[head] |= fired;
        if has_grown && !std::mem::replace(&mut self.is_grown[head], true) {
            self.grown.push_back(head);
        }
    }

    fn lanes(&self, literal: Literal) -> Lanes {
        self.holds[literal.atom()] ^ Lanes::from(!literal.is_positive()).wrapping_neg()
    }

    fn all(&self, literals: &[Literal]) -> Lanes {
        literals.iter().fold(Lanes::MAX, |all, &literal| all & self.lanes(literal))
    }

    fn body(&self, rule: &Rule) -> Lanes {
        let Some(weight_body) = &rule.weight_body else { return self.all(&rule.body) };
        let mut sums = [0; Lanes::BITS as usize];
        for (&literal, &weight) in rule.body.iter().zip(&weight_body.weights) {
            let holds = self.lanes(literal);
            sums.iter_mut().zip(0..).for_each(|(sum, lane)| *sum += weight & -((holds >> lane & 1) as i64));
        }
        sums.iter().rev().fold(0, |lanes, &sum| lanes << 1 | Lanes::from(sum >= weight_body.bound))
    }
}
