//! The one stable model of a program without guesses, for 64 total choices at once.

use std::collections::VecDeque;

use super::Lanes;
use super::dice::Drawn;
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::compile::logic::dependency::{Dependencies, Kind};
use crate::compile::logic::{Logic, Source};
use crate::ground::program::{AtomId, Literal, Rule};

pub struct Derivation {
    /// Its rules are in the order of their strata, and the constraints come last.
    logic: Logic,
    /// Where the rules of each stratum end.
    ends: Vec<usize>,
    /// For each atom, the rules of its own stratum that read it.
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
    /// Nothing if the rules leave a guess.
    pub fn new(mut logic: Logic) -> Option<Derivation> {
        let dependencies = Dependencies::new(&logic);
        if dependencies.kinds.iter().any(|&kind| kind != Kind::Determined) {
            return None;
        }
        let stratum = |rule: &Rule| rule.head.first().map_or(usize::MAX, |&head| dependencies.stratum(head));
        logic.rules.sort_by_cached_key(stratum);
        let mut end = 0;
        let ends = logic.rules.chunk_by(|a, b| stratum(a) == stratum(b)).map(|rules| {
            end += rules.len();
            end
        });
        let inner = logic.rules.iter().zip(0..).flat_map(|(rule, id)| {
            let read = rule.body.iter().map(|literal| literal.atom());
            read.filter(|&atom| dependencies.stratum(atom) == stratum(rule)).map(move |atom| (atom.0, id))
        });
        let (ends, readers) = (ends.collect(), Csr::group(logic.atoms, inner));
        Some(Derivation { logic, ends, readers })
    }

    /// The lanes that have a stable model, and those in which each output holds.
    pub fn outputs(&self, drawn: &Drawn) -> (Lanes, Vec<Lanes>) {
        let Derivation { logic, ends, readers } = self;
        let (holds, is_grown) = (IdVec::filled(0, logic.atoms), IdVec::filled(false, logic.atoms));
        let mut model = Model { holds, is_grown, ..Model::default() };
        for root in &logic.roots {
            let Source::Choice(choice) = root.source else { unreachable!("only a fragment has inputs") };
            root.atoms.iter().for_each(|&(atom, alternative)| model.holds[atom] = drawn.lanes(choice, alternative));
        }
        let mut start = 0;
        for &end in ends {
            logic.rules[std::mem::replace(&mut start, end)..end].iter().for_each(|rule| model.fire(rule, readers));
            while let Some(atom) = model.grown.pop_front() {
                model.is_grown[atom] = false;
                readers[atom.index()].iter().for_each(|&rule| model.fire(&logic.rules[rule as usize], readers));
            }
        }
        (model.all(&logic.assumed) & !model.broken, logic.outputs.iter().map(|&output| model.lanes(output)).collect())
    }
}

impl Model {
    fn fire(&mut self, rule: &Rule, readers: &Csr<u32>) {
        let fired = self.body(rule);
        let Some(&head) = rule.head.first() else { return self.broken |= fired };
        let is_news = !readers[head.index()].is_empty() && fired & !self.holds[head] != 0;
        self.holds[head] |= fired;
        if is_news && !std::mem::replace(&mut self.is_grown[head], true) {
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
