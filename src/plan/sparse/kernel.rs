//! What a Bellman operator makes of each shape of row, worked out once.

use itertools::Itertools;

use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::model::{Extreme, LabelId, Rows, Shape, StateId};
use crate::plan::backup::{BellmanOperator, Nature, RewardModel};

/// The most ways for nature to play a row that are written out as linear forms.
const MOST_FORMS: usize = 12;

/// What a reward model gives to each label.
pub fn label_rewards(rows: &Rows, rewards: &RewardModel) -> IdVec<LabelId, f64> {
    let of = |label| {
        let violated = rewards.violations.iter().filter(|&&(norm, _)| rows.violates(label, norm));
        violated.fold(rewards.constant, |sum, &(_, amount)| sum + amount)
    };
    rows.labels.ids().map(of).collect()
}

pub struct Kernels<'a> {
    shapes: &'a [Shape],
    /// For each shape, the reward of each outcome, but for the row's own.
    rewards: Csr<f64>,
    /// For each label, the weight of the next state's value: the discount, or 0 where the sum ends.
    discounts: IdVec<LabelId, f64>,
    /// For each shape, nature's ways to play it, if they are few. Each is the expected reward, and then the
    /// discounted mass of each outcome.
    forms: Csr<f64>,
    /// 1 if a row's own reward counts, and otherwise 0.
    pub reward: f64,
    pub discount: f64,
    pub nature: Nature,
}

impl<'a> Kernels<'a> {
    pub fn new(rows: &'a Rows, operator: &BellmanOperator) -> Kernels<'a> {
        let BellmanOperator { nature, discount, until, .. } = *operator;
        let (labels, reward) = (label_rewards(rows, &operator.rewards), f64::from(operator.rewards.reward));
        let goes_on = |label| until.is_none_or(|norm| !rows.violates(label, norm));
        let discounts: IdVec<LabelId, f64> =
            rows.labels.ids().map(|label| discount * f64::from(goes_on(label))).collect();
        let (mut rewards, mut forms) = (Csr::default(), Csr::default());
        for (position, shape) in rows.shapes.iter().enumerate() {
            rewards.push(shape.rewards.iter().zip(&shape.labels).map(|(own, &label)| reward * own + labels[label]));
            let ways = if nature == Nature::Possible { Vec::new() } else { distributions(shape) };
            forms.push(ways.iter().flat_map(|masses| {
                let expected = masses.iter().zip(&rewards[position]).map(|(mass, reward)| mass * reward).sum();
                [expected]
                    .into_iter()
                    .chain(masses.iter().zip(&shape.labels).map(|(mass, &label)| discounts[label] * mass))
            }));
        }
        Kernels { shapes: &rows.shapes, rewards, discounts, forms, reward, discount, nature }
    }

    /// Q, but for the row's own reward.
    #[inline(always)]
    pub fn value(&self, shape: usize, next: &[impl Id], values: &[f64]) -> f64 {
        let forms = &self.forms[shape];
        if forms.is_empty() {
            return self.general(shape, next, values);
        }
        let at = |next: &_| values[Id::index(*next)];
        match next {
            [a] => self.extreme(forms, [at(a)]),
            [a, b] => self.extreme(forms, [at(a), at(b)]),
            [a, b, c] => self.extreme(forms, [at(a), at(b), at(c)]),
            [a, b, c, d] => self.extreme(forms, [at(a), at(b), at(c), at(d)]),
            _ => self.over_forms(forms, next.len(), |form| {
                form[1..].iter().zip(next).fold(form[0], |sum, (mass, next)| sum + mass * at(next))
            }),
        }
    }

    /// The value of a state that takes this row for as long as it stays where it is, at `values[here]`.
    #[inline]
    pub fn solve_self_loop(&self, shape: usize, reward: f64, next: &[impl Id], here: usize, values: &[f64]) -> f64 {
        let forms = &self.forms[shape];
        if forms.is_empty() {
            return reward + self.general(shape, next, values);
        }
        self.over_forms(forms, next.len(), |form| {
            let (mut sum, mut stay) = (reward + form[0], 0.0);
            for (mass, next) in form[1..].iter().zip(next) {
                if next.index() == here { stay += mass } else { sum += mass * values[next.index()] }
            }
            if stay < 1.0 - 1e-9 { sum / (1.0 - stay) } else { sum + stay * values[here] }
        })
    }

    /// Nature's best response to these values. Visits each outcome that it gives some mass: the next state unless the
    /// sum ends there, the mass, and the reward.
    pub fn respond(
        &self,
        shape: usize,
        next: &[StateId],
        values: &[f64],
        mut visit: impl FnMut(Option<StateId>, f64, f64),
    ) {
        let (value, rewards, shape) =
            (self.outcome_value(shape, next, values), &self.rewards[shape], &self.shapes[shape]);
        let onward = |outcome: usize| (self.discounts[shape.labels[outcome]] > 0.0).then_some(next[outcome]);
        let visit = |(outcome, mass): (usize, f64)| visit(onward(outcome), mass, rewards[outcome]);
        match shape.precise() {
            Some(masses) => masses.iter().copied().enumerate().for_each(visit),
            None => shape.respond(self.nature.extreme(), value).into_iter().for_each(visit),
        }
    }

    #[inline(always)]
    fn outcome_value(&self, shape: usize, next: &[impl Id], values: &[f64]) -> impl Fn(usize) -> f64 {
        let (rewards, labels) = (&self.rewards[shape], &self.shapes[shape].labels);
        move |outcome| rewards[outcome] + self.discounts[labels[outcome]] * values[next[outcome].index()]
    }

    #[inline(always)]
    fn extreme<const N: usize>(&self, forms: &[f64], values: [f64; N]) -> f64 {
        self.over_forms(forms, N, |form| (0..N).fold(form[0], |sum, at| sum + form[at + 1] * values[at]))
    }

    #[inline(always)]
    fn over_forms(&self, forms: &[f64], outcomes: usize, value: impl Fn(&[f64]) -> f64) -> f64 {
        let (first, mut rest) = forms.split_at(outcomes + 1);
        let mut best = value(first);
        while let Some((form, later)) = rest.split_at_checked(outcomes + 1) {
            let value = value(form);
            let (least, most) = (if value < best { value } else { best }, if value > best { value } else { best });
            (best, rest) = (if self.nature == Nature::Worst { least } else { most }, later);
        }
        best
    }

    #[inline(never)]
    fn general(&self, shape: usize, next: &[impl Id], values: &[f64]) -> f64 {
        let value = self.outcome_value(shape, next, values);
        match self.nature {
            Nature::Possible => Extreme::Min.of((0..next.len()).map(value)),
            nature => self.shapes[shape].expect(nature.extreme(), value),
        }
    }
}

/// The distribution of the outcomes under each commitment and each pick from every set; none if they are many.
fn distributions(shape: &Shape) -> Vec<Vec<f64>> {
    let picks = shape.sets.iter().fold(shape.vertices(), |ways, set| ways.saturating_mul(set.len()));
    if picks > MOST_FORMS {
        return Vec::new();
    }
    let mut ways = Vec::new();
    for sets in (0..shape.vertices()).map(|vertex| shape.distribution(vertex)) {
        for picked in sets.iter().map(|(set, _)| set.iter()).multi_cartesian_product() {
            let mut masses = vec![0.0; shape.rewards.len()];
            picked.iter().zip(&sets).for_each(|(&&outcome, (_, mass))| masses[outcome as usize] += mass);
            if !ways.contains(&masses) {
                ways.push(masses);
            }
        }
    }
    ways
}
