//! How the rewards of a run add up to its return.

use crate::base::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accumulation {
    /// All steps, with a discount below 1.
    Discounted { discount: f64 },
    /// The first steps, with any discount.
    Horizon { steps: usize, discount: f64 },
    /// All steps until a terminal state, with no discount.
    Total,
}

impl Accumulation {
    pub fn new(discount: f64, horizon: Option<usize>) -> Accumulation {
        match horizon {
            Some(steps) => Accumulation::Horizon { steps, discount },
            None if discount == 1.0 => Accumulation::Total,
            None => Accumulation::Discounted { discount },
        }
    }

    pub fn discount(self) -> f64 {
        match self {
            Accumulation::Discounted { discount } | Accumulation::Horizon { discount, .. } => discount,
            Accumulation::Total => 1.0,
        }
    }

    pub fn horizon(self) -> Option<usize> {
        if let Accumulation::Horizon { steps, .. } = self { Some(steps) } else { None }
    }

    pub fn is_total(self) -> bool {
        self == Accumulation::Total
    }

    /// `1 - discount` for the decimal that the user wrote. In binary, 1 - 0.999999 has only ten right digits.
    pub fn complement(self) -> f64 {
        let discount = self.discount();
        let decimals = discount.to_string().len().saturating_sub(2);
        if decimals > 18 {
            return 1.0 - discount;
        }
        let digits: u64 = format!("{discount}").replace('.', "").parse().expect("a discount lies from 0 to 1");
        let scale = 10u64.pow(decimals as u32);
        (scale - digits) as f64 / scale as f64
    }

    /// The effective horizon: `1 + discount + discount² + ...` over all steps. A total reward has no finite one.
    pub fn effective_horizon(self) -> f64 {
        geometric_sum(self.complement(), self.horizon())
    }

    /// The steps after which the rest of a run is worth less than `tolerance`, if no step is worth more than `most`.
    /// There is no such number for a total reward.
    pub fn truncation(self, most: f64, tolerance: f64) -> Option<usize> {
        let (discount, whole) = (self.discount(), most.max(1.0) / self.complement());
        let enough = (discount < 1.0).then(|| ((tolerance / whole).ln() / discount.ln()).ceil().max(1.0) as usize);
        enough.into_iter().chain(self.horizon()).min()
    }

    /// Refuses a total reward in a process whose runs never end.
    pub fn require_finite(self, has_terminal_states: bool) -> Result<Accumulation> {
        if self.is_total() && !has_terminal_states {
            return Err(Error::new("with discount 1 the rewards of this process would add up for ever")
                .help("give --horizon, lower --discount, or say where a run ends with `terminal_state :- ...`"));
        }
        Ok(self)
    }
}

/// `1 + discount + discount² + ...` over this many steps, or over all. `complement` is `1 - discount`.
pub fn geometric_sum(complement: f64, steps: Option<usize>) -> f64 {
    match steps {
        None => 1.0 / complement,
        Some(steps) if complement == 0.0 || steps == 0 => steps as f64,
        Some(steps) => -(steps as f64 * (-complement).ln_1p()).exp_m1() / complement,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_complement_is_that_of_the_decimal() {
        let cases = [(0.999999, 1e-6), (0.9999999999999999, 1e-16), (0.9, 0.1), (0.0, 1.0), (1.0, 0.0), (1e-30, 1.0)];
        for (discount, complement) in cases {
            assert_eq!(Accumulation::new(discount, None).complement(), complement);
        }
    }
}
