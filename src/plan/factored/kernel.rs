//! The inner loops. They are compiled for several instruction sets, and picked at run time.
//! No sum is reordered and no product is fused, so every processor gives the same bits.

use multiversion::multiversion;

use super::network::Reduction;

/// One factor, laid out for one tensor. The result is a sequence of *runs* of `lanes` entries, and each run is a
/// combination of runs of the input.
pub struct Contraction {
    pub reduction: Reduction,
    pub lanes: usize,
    /// Whether each lane has its own weight, because the factor reads an axis that lies within the runs.
    pub per_lane: bool,
    /// For each run of the result: where its terms count their offsets from, and its context.
    pub runs: Vec<(u32, u32)>,
    /// For each context, where its terms start. The first is the value to start from, and has no offset.
    pub starts: Vec<u32>,
    pub offsets: Vec<u32>,
    /// For each term, one weight or `lanes` of them.
    pub weights: Vec<f64>,
}

impl Contraction {
    pub fn len(&self) -> usize {
        self.runs.len() * self.lanes
    }

    /// `context` is added to that of every run: it holds the vertex, and the inputs that are not axes.
    pub fn apply(&self, input: &[f64], context: usize, output: &mut [f64]) {
        contract(self, input, context, output);
    }

    #[inline(always)]
    fn by_width<const PER_LANE: bool>(&self, input: &[f64], context: usize, output: &mut [f64], fold: impl Fold) {
        match self.lanes {
            32.. => self.all_runs::<32, 8, PER_LANE>(input, context, output, fold),
            8.. => self.all_runs::<8, 8, PER_LANE>(input, context, output, fold),
            _ => self.all_runs::<1, 1, PER_LANE>(input, context, output, fold),
        }
    }

    #[inline(always)]
    fn all_runs<const WIDE: usize, const NARROW: usize, const PER_LANE: bool>(
        &self,
        input: &[f64],
        context: usize,
        output: &mut [f64],
        fold: impl Fold,
    ) {
        let (lanes, starts) = (self.lanes, &self.starts[context..]);
        let stride = if PER_LANE { lanes } else { 1 };
        for (run, &(start, context)) in output.chunks_exact_mut(lanes).zip(&self.runs) {
            let (from, to) = (starts[context as usize] as usize, starts[context as usize + 1] as usize);
            let terms = RunTerms::<PER_LANE> {
                input: &input[start as usize..],
                offsets: &self.offsets[from + 1..to],
                weights: &self.weights[from * stride..to * stride],
                stride,
            };
            let mut lane = 0;
            while lane + WIDE <= lanes {
                terms.combine::<WIDE>(lane, run, fold);
                lane += WIDE;
            }
            // The last stretch may overlap the one before it, and then writes the same values again.
            while lane < lanes {
                terms.combine::<NARROW>(lane.min(lanes - NARROW), run, fold);
                lane += NARROW;
            }
        }
    }
}

/// Takes the total so far, a weight and an entry to the new total.
trait Fold: Fn(f64, f64, f64) -> f64 + Copy {}
impl<F: Fn(f64, f64, f64) -> f64 + Copy> Fold for F {}

struct RunTerms<'a, const PER_LANE: bool> {
    input: &'a [f64],
    offsets: &'a [u32],
    weights: &'a [f64],
    stride: usize,
}

impl<const PER_LANE: bool> RunTerms<'_, PER_LANE> {
    /// Fills `N` lanes of a run. The totals stay in registers.
    #[inline(always)]
    fn combine<const N: usize>(&self, lane: usize, run: &mut [f64], fold: impl Fold) {
        let mut totals: [f64; N] = self.weights(0, lane);
        for (term, &offset) in self.offsets.iter().enumerate() {
            let weights: [f64; N] = self.weights(term + 1, lane);
            let entries = &self.input[offset as usize + lane..][..N];
            for i in 0..N {
                totals[i] = fold(totals[i], weights[i], entries[i]);
            }
        }
        run[lane..][..N].copy_from_slice(&totals);
    }

    #[inline(always)]
    fn weights<const N: usize>(&self, term: usize, lane: usize) -> [f64; N] {
        if PER_LANE {
            let mut weights = [0.0; N];
            weights.copy_from_slice(&self.weights[term * self.stride + lane..][..N]);
            weights
        } else {
            [self.weights[term]; N]
        }
    }
}

/// The lesser of two numbers. Unlike `f64::min` it is one instruction, since it need not care for NaN.
#[inline(always)]
pub fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn greatest(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// By how much `value` is above `minimum`, beyond the noise of computing each. It is relative so that signs stay exact.
#[inline(always)]
pub fn excess(value: f64, minimum: f64) -> f64 {
    value - minimum - NOISE * value.abs()
}

pub const NOISE: f64 = 16.0 * f64::EPSILON;

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn contract(contraction: &Contraction, input: &[f64], context: usize, output: &mut [f64]) {
    let sum = |total: f64, weight: f64, entry: f64| total + weight * entry;
    let minimum = |total: f64, weight: f64, entry: f64| least(total, weight + entry);
    match (contraction.reduction, contraction.per_lane) {
        (Reduction::Expectation, false) => contraction.by_width::<false>(input, context, output, sum),
        (Reduction::Expectation, true) => contraction.by_width::<true>(input, context, output, sum),
        // A minimum reads only the axis that it adds, and that is not within the runs.
        (Reduction::Minimum, _) => contraction.by_width::<false>(input, context, output, minimum),
    }
}

/// Lowers each of `minima` to the matching value.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn lower(minima: &mut [f64], values: &[f64]) {
    minima.iter_mut().zip(values).for_each(|(minimum, &value)| *minimum = least(*minimum, value));
}

/// Raises each of `maxima` to the matching value times `sign`, plus `reward`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn raise(maxima: &mut [f64], values: &[f64], sign: f64, reward: f64) {
    maxima.iter_mut().zip(values).for_each(|(maximum, &value)| *maximum = greatest(*maximum, sign * value + reward));
}

/// Whether no value is more than `tolerance` above the matching minimum.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn stays_within(values: &[f64], minima: &[f64], tolerance: f64) -> bool {
    values.chunks(256).zip(minima.chunks(256)).all(|(values, minima)| {
        values
            .iter()
            .zip(minima)
            .fold(true, |within, (&value, &minimum)| within & (excess(value, minimum) <= tolerance))
    })
}

/// The inner product, summed in a fixed number of interleaved parts.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut parts = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for i in 0..16 {
            parts[i] += a[i] * b[i];
        }
    }
    parts.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
