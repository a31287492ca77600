//! The Bellman equations of a reachability probability, `value = max over choices of the expected next value`, where
//! every policy surely ends. They are solved one strongly connected component at a time, with guaranteed bounds.
//!
//! A player who minimises the probability maximises its negative, so the values lie in [0, 1] or in [-1, 0]. Using
//! 1 - p for that would lose the digits of a small p.
//!
//! The bounds hold for the exact masses, of which the floats here are within a relative `rounding`. Sweeps round
//! outwards by that much in each step. A direct solution uses the Markov chain tree theorem: a probability among `n`
//! unknowns is a ratio of two polynomials of degree `n` in the masses, with no negative term, so its relative error is
//! about `n * rounding` however slowly the chain mixes (O'Cinneide, 1993).

mod choice;
mod policy_iteration;
mod portfolio;
mod sweeps;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub use self::choice::{Choice, IntervalChoice, Target, UNDERFLOW};
use crate::base::budget::Budget;
use crate::base::error::Error;
use crate::base::graph::{Components, Csr};

/// The least gap that one component aims for.
const FINEST: f64 = 1e-11;
/// A value below this gets no relative precision.
const NEGLIGIBLE: f64 = 1e-200;

/// What a gap between two bounds is measured against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    Absolute,
    Relative,
}

impl Scale {
    #[inline]
    pub fn unit(self, value: f64) -> f64 {
        if self == Scale::Absolute { 1.0 } else { value.abs().max(NEGLIGIBLE) }
    }

    /// By how many units `upper` exceeds `lower`.
    #[inline]
    pub fn gap(self, lower: f64, upper: f64) -> f64 {
        (upper - lower) / self.unit(lower.abs().max(upper.abs()))
    }
}

/// What to aim for, and how hard to try.
#[derive(Clone, Copy)]
pub struct Effort {
    pub gap: f64,
    pub scale: Scale,
    /// Whether to go on proving upper bounds for long after the lower ones have settled.
    pub patient: bool,
    /// About the most multiplications to spend. Without a limit, only the budget ends a hopeless attempt in good time.
    pub work: Option<usize>,
}

pub struct Equations {
    /// The least value there can be: 0 or -1.
    floor: f64,
    /// A bound on the relative error of the expectation under one choice, that of its masses included.
    rounding: f64,
    /// An unknown has no choices here if it has an interval choice.
    choices: Csr<Choice>,
    intervals: FxHashMap<u32, IntervalChoice>,
    /// The work of one sweep.
    size: usize,
}

/// Bounds on each unknown.
pub struct Bounds {
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    /// A choice of each unknown. Together they are worth at least `lower`.
    pub policy: Vec<u32>,
    pub stopped: Option<Error>,
}

/// How much the values beyond a component can exceed the lower bounds that stand for them.
#[derive(Default)]
struct Inherited {
    absolute: f64,
    relative: f64,
}

impl Equations {
    pub fn new(floor: f64, rounding: f64) -> Equations {
        Equations { floor, rounding, choices: Csr::default(), intervals: FxHashMap::default(), size: 0 }
    }

    pub fn push(&mut self, choices: impl IntoIterator<Item = Choice>) {
        self.choices.push(choices.into_iter().inspect(|choice| self.size += 1 + choice.successors.len()));
    }

    pub fn push_interval(&mut self, interval: IntervalChoice) {
        // Sorting the outcomes costs several times as much as summing over them.
        self.size += 4 * interval.targets.len();
        self.intervals.insert(self.len() as u32, interval);
        self.choices.push([]);
    }

    fn len(&self) -> usize {
        self.choices.len()
    }

    fn ceiling(&self) -> f64 {
        self.floor + 1.0
    }

    fn trivial_bounds(&self) -> Bounds {
        let [lower, upper] = [self.floor, self.ceiling()].map(|end| vec![end; self.len()]);
        Bounds { lower, upper, policy: vec![0; self.len()], stopped: None }
    }

    /// Choices of an unknown, among which is the best one for these values.
    #[inline]
    fn candidates(&self, unknown: usize, values: &[f64]) -> Cow<'_, [Choice]> {
        match &self.choices[unknown] {
            [] => Cow::Owned(vec![self.intervals[&(unknown as u32)].best_vertex(values)]),
            choices => Cow::Borrowed(choices),
        }
    }

    /// At a limit, it gives the bounds that it has. A `hint` is a policy that may be nearly the best.
    pub fn solve(&self, hint: Option<&[u32]>, effort: Effort, budget: &Budget) -> Bounds {
        let components = Components::new(&self.dependencies());
        let cyclic = components.members.iter().filter(|members| members.len() > 1).count();
        let (mut all, mut local) = (self.trivial_bounds(), vec![0; self.len()]);
        for (component, members) in (0..).zip(components.members.iter()) {
            if let [only] = *members {
                self.back_up(only as usize, &mut all);
                continue;
            }
            let mut members: Vec<usize> = members.iter().map(|&member| member as usize).collect();
            members.sort_unstable();
            members.iter().zip(0..).for_each(|(&member, position)| local[member] = position);
            let inside = |next: usize| (components.of[next] == component).then(|| local[next]);
            let (part, inherited) = self.component(&members, inside, &all);
            let mut own = part.trivial_bounds();
            if all.stopped.is_none() {
                let work = effort.work.map(|work| (work / self.size).saturating_mul(part.size));
                let share = Effort { gap: (effort.gap / cyclic as f64).max(FINEST), work, ..effort };
                let hint = hint.map(|hint| members.iter().map(|&member| hint[member]).collect());
                all.stopped = portfolio::solve(&part, hint, &mut own, share, budget).err();
            }
            for (position, &member) in members.iter().enumerate() {
                (all.lower[member], all.policy[member]) = (own.lower[position], own.policy[position]);
                all.upper[member] = inherited.raise(own.upper[position]).min(self.ceiling());
            }
        }
        all
    }

    fn dependencies(&self) -> Csr<u32> {
        let mut graph = Csr::default();
        for (unknown, choices) in (0..).zip(self.choices.iter()) {
            if choices.is_empty() {
                graph.push(self.intervals[&unknown].targets.iter().filter_map(|target| match *target {
                    Target::Unknown(next) => Some(next),
                    Target::Known(_) => None,
                }));
            } else {
                graph.push(choices.iter().flat_map(|choice| &choice.successors).map(|&(next, _)| next));
            }
        }
        graph
    }

    /// Bounds an unknown that is on no cycle. Among choices that only rounding tells apart, the first is taken.
    fn back_up(&self, unknown: usize, all: &mut Bounds) {
        for (position, choice) in (0..).zip(&*self.candidates(unknown, &all.lower)) {
            let ([value, _], best) = (choice.value_bounds(&all.lower, self.rounding), all.lower[unknown]);
            if value > best + 2.0 * self.rounding * best.abs() {
                (all.lower[unknown], all.policy[unknown]) = (value, position);
            }
        }
        let upper = |choice: &Choice| choice.value_bounds(&all.upper, self.rounding)[1];
        let most = self.candidates(unknown, &all.upper).iter().map(upper).fold(self.floor, f64::max);
        all.upper[unknown] = most.min(self.ceiling());
    }

    /// The equations of one component, with the unknowns outside it at their lower bounds.
    fn component(&self, members: &[usize], inside: impl Fn(usize) -> Option<u32>, all: &Bounds) -> (Self, Inherited) {
        let (mut part, mut inherited) = (Equations::new(self.floor, self.rounding), Inherited::default());
        let mut target = |next: u32, mass: f64| match inside(next as usize) {
            Some(next) => Target::Unknown(next),
            None => {
                let lower = without_underflow(all.lower[next as usize], mass);
                inherited.include(lower, all.upper[next as usize]);
                Target::Known(lower)
            }
        };
        for &member in members {
            if self.choices[member].is_empty() {
                let IntervalChoice { set, targets } = &self.intervals[&(member as u32)];
                let local = |&old| if let Target::Unknown(next) = old { target(next, 1.0) } else { old };
                part.push_interval(IntervalChoice { set: set.clone(), targets: targets.iter().map(local).collect() });
                continue;
            }
            part.push(self.choices[member].iter().map(|choice| {
                let mut own = Choice { win: choice.win, loss: choice.loss, ..Choice::default() };
                for &(next, mass) in &choice.successors {
                    match target(next, mass) {
                        Target::Unknown(next) => own.successors.push((next, mass)),
                        Target::Known(value) => own.add_exit(mass, value),
                    }
                }
                own
            }));
        }
        (part, inherited)
    }
}

/// A lower bound, weakened if need be so that its product with `mass` keeps its digits.
fn without_underflow(lower: f64, mass: f64) -> f64 {
    match lower {
        _ if lower.abs() * mass >= UNDERFLOW => lower,
        0.0.. => 0.0,
        _ => -(UNDERFLOW / mass).min(1.0),
    }
}

impl Inherited {
    fn include(&mut self, lower: f64, upper: f64) {
        if upper > lower {
            self.absolute = self.absolute.max(upper - lower);
            self.relative = self.relative.max((upper - lower) / lower.abs());
        }
    }

    /// A value is an average of those at the exits, so it rises no more than they do, by either measure.
    fn raise(&self, upper: f64) -> f64 {
        let rise =
            if self.relative.is_finite() { self.absolute.min(self.relative * upper.abs()) } else { self.absolute };
        if self.absolute > 0.0 { (upper + rise * (1.0 + 4.0 * f64::EPSILON)).next_up() } else { upper }
    }
}
