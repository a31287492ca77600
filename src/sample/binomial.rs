//! Clopper and Pearson's confidence interval for a proportion, which errs only by being too wide.

/// The interval that misses the chance of success with probability at most `risk`.
pub fn interval(successes: u64, trials: u64, risk: f64) -> [f64; 2] {
    [lower_end(successes, trials, risk / 2.0), 1.0 - lower_end(trials - successes, trials, risk / 2.0)]
}

/// The chance under which this many successes or more have probability `risk`.
fn lower_end(successes: u64, trials: u64, risk: f64) -> f64 {
    if successes == 0 {
        return 0.0;
    }
    let (mut low, mut high) = (0.0, successes as f64 / trials as f64);
    for _ in 0..40 {
        let middle = (low + high) / 2.0;
        *(if upper_tail(successes, trials, middle) < risk { &mut low } else { &mut high }) = middle;
    }
    low
}

/// P(X >= successes). The terms are taken relative to the one at the mean, so no factorial is needed.
fn upper_tail(successes: u64, trials: u64, chance: f64) -> f64 {
    let step = |count: u64| (trials - count) as f64 / (count + 1) as f64 * chance / (1.0 - chance);
    let mean = (trials as f64 * chance) as u64;
    let scaled = |term: &mut f64, (count, factor): (u64, f64)| {
        *term *= factor;
        (*term > 1e-20).then_some((count, *term))
    };
    let above = (mean..trials).map(|count| (count + 1, step(count))).scan(1.0, scaled);
    let below = (0..mean).rev().map(|count| (count, step(count).recip())).scan(1.0, scaled);
    let terms = above.chain(below).chain([(mean, 1.0)]);
    let add = |(tail, all), (count, term)| (if count >= successes { tail + term } else { tail }, all + term);
    let (tail, all) = terms.fold((0.0, 0.0), add);
    tail / all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ends_solve_the_closed_forms() {
        let close = |got: f64, want: f64| assert!((got - want).abs() < 1e-9, "{got} for {want}");
        assert_eq!(interval(0, 0, 0.05), [0.0, 1.0]);
        for trials in [1, 10, 1_000_000] {
            let root = |value: f64| value.powf(1.0 / trials as f64);
            close(interval(trials, trials, 0.05)[0], root(0.025));
            close(interval(0, trials, 0.05)[1], 1.0 - root(0.025));
            close(interval(1, trials, 0.05)[0], 1.0 - root(0.975));
        }
    }

    #[test]
    fn a_large_sample_has_the_normal_width() {
        let [low, high] = interval(500_000, 1_000_000, 0.05);
        assert!((high - low - 2.0 * 1.96 * 0.0005).abs() < 2e-6);
    }
}
