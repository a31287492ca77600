//! Whether nature minimises or maximises.

/// What nature aims at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    Min,
    Max,
}

impl Extreme {
    /// Whether nature strictly prefers `a` to `b`.
    #[inline]
    pub fn prefers(self, a: f64, b: f64) -> bool {
        if self == Extreme::Min { a < b } else { a > b }
    }

    /// The value that nature prefers, among at least one.
    #[inline]
    pub fn of(self, values: impl IntoIterator<Item = f64>) -> f64 {
        let preferred = values.into_iter().reduce(|best, value| if self.prefers(value, best) { value } else { best });
        preferred.expect("nature has an option")
    }

    /// The first position of the value that nature prefers, and that value.
    #[inline]
    pub fn position(self, values: impl IntoIterator<Item = f64>) -> (usize, f64) {
        let keep = |best: (usize, f64), next: (usize, f64)| if self.prefers(next.1, best.1) { next } else { best };
        values.into_iter().enumerate().reduce(keep).expect("nature has an option")
    }
}
