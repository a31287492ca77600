//! Bounds on the solution of `value = max over options of the expected next value`, where every policy ends.
//!
//! A lower bound is the value of a policy. An upper bound is a vector that no option raises, checked with
//! rounding upwards: a small change in a sweep proves nothing when nothing is discounted. Three methods race on each
//! strongly connected component, with doubling allowances of work: policy iteration, optimistic value iteration
//! (Hartmanns and Kaminski, 2020), and policy iteration over rationals for gains too faint for floats.

use smallvec::SmallVec;

use super::eliminate::{Number, Verdict};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::{Components, Lists};
use crate::base::term::Rational;

/// The relative error that one sum of products is allowed for.
const ROUNDING: f64 = 1e-14;
/// Upper bounds are multiples of this, so that their differences are exact and equal values tie exactly.
const GRAIN: f64 = 1.0 / (1u64 << 50) as f64;
/// The least gap that one component aims for.
const FINEST: f64 = 1e-11;
/// The gap that a component settles for if it mixes so slowly that rounding adds up to more than it aimed for.
const COARSEST: f64 = 2e-7;

/// One option: the masses of winning, of losing, and of going on at each of some other unknowns.
#[derive(Clone, Default, PartialEq)]
pub struct Gamble<T> {
    pub win: T,
    pub loss: T,
    pub rest: SmallVec<[(u32, T); 4]>,
}

impl<T: Number> Gamble<T> {
    pub fn total(&self) -> T {
        self.rest.iter().fold(self.win.clone() + &self.loss, |sum, (_, mass)| sum + mass)
    }

    pub fn divide(&mut self, total: &T) {
        let masses = self.rest.iter_mut().map(|(_, mass)| mass);
        masses.chain([&mut self.win, &mut self.loss]).for_each(|mass| *mass /= total);
    }

    #[inline]
    pub fn value(&self, values: &[T]) -> T {
        self.rest.iter().fold(self.win.clone(), |sum, (next, mass)| sum + mass.clone() * &values[*next as usize])
    }
}

impl Gamble<f64> {
    /// The gamble that is repeated until it leaves `unknown`, with each other unknown named once.
    pub fn without(mut self, unknown: u32) -> Self {
        self.rest.retain(|(next, _)| *next != unknown);
        self.rest.sort_by_key(|&(next, _)| next);
        self.rest.dedup_by(|(next, mass), (kept, sum)| {
            *sum += if next == kept { *mass } else { 0.0 };
            next == kept
        });
        self.divide(&self.total());
        self
    }

    pub fn cast<T: Number>(&self) -> Gamble<T> {
        let rest = self.rest.iter().map(|&(next, mass)| (next, T::of(mass))).collect();
        Gamble { win: T::of(self.win), loss: T::of(self.loss), rest }
    }

    /// At least how much this option adds to the bound `own`. It never passes the highest bound that it leads to,
    /// so that rounding upwards cannot lift a region of equal values.
    #[inline]
    fn rise(&self, own: f64, bounds: &[f64]) -> f64 {
        let (up, down) = (self.win * (1.0 - own), self.loss * own);
        let (mut sum, mut size, mut most) = (up - down, up + down, f64::from(self.win > 0.0) - own);
        for &(next, mass) in &self.rest {
            let difference = bounds[next as usize] - own;
            (sum, size) = (sum + mass * difference, size + mass * difference.abs());
            most = if difference > most { difference } else { most };
        }
        (sum + ROUNDING * size).min(most)
    }
}

/// The options of each unknown.
#[derive(Default)]
pub struct Equations {
    options: Lists<Gamble<f64>>,
    size: usize,
}

/// How hard to try.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The gap between the bounds to aim for.
    pub precision: f64,
    /// Whether to go on proving upper bounds for long after the lower ones have settled.
    pub patient: bool,
}

pub struct Solution {
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    /// An option of each unknown. Together they are worth at least `lower`.
    pub policy: Vec<u32>,
    pub stopped: Option<Error>,
}

impl Solution {
    fn unknown(count: usize) -> Solution {
        Solution { lower: vec![0.0; count], upper: vec![1.0; count], policy: vec![0; count], stopped: None }
    }

    fn excess(&self, bounds: &[f64]) -> f64 {
        bounds.iter().zip(&self.lower).map(|(bound, lower)| bound - lower).fold(0.0, f64::max)
    }
}

impl Equations {
    pub fn push(&mut self, options: impl IntoIterator<Item = Gamble<f64>>) {
        self.options.push(options.into_iter().inspect(|gamble| self.size += 1 + gamble.rest.len()));
    }

    pub fn options(&self, unknown: usize) -> &[Gamble<f64>] {
        &self.options[unknown]
    }

    /// The work of one sweep.
    pub fn size(&self) -> usize {
        self.size
    }

    /// At a limit, it gives the bounds that it has.
    pub fn solve(&self, effort: Effort, budget: &Budget) -> Solution {
        let mut graph = Lists::default();
        for options in self.options.iter() {
            graph.push(options.iter().flat_map(|gamble| &gamble.rest).map(|&(next, _)| next));
        }
        let components = Components::new(&graph);
        let cyclic = components.members.iter().filter(|members| members.len() > 1).count();
        let (mut all, mut local) = (Solution::unknown(graph.len()), vec![0; graph.len()]);
        for (component, members) in (0..).zip(components.members.iter()) {
            if let [only] = *members {
                self.settle(only as usize, &mut all);
                continue;
            }
            let mut members: Vec<usize> = members.iter().map(|&member| member as usize).collect();
            members.sort_unstable();
            members.iter().zip(0..).for_each(|(&member, position)| local[member] = position);
            let inside = |next: usize| (components.of[next] == component).then(|| local[next]);
            let (part, inherited) = self.part(&members, inside, &all);
            let mut own = Solution::unknown(members.len());
            if all.stopped.is_none() {
                let share = Effort { precision: (effort.precision / cyclic as f64).max(FINEST), ..effort };
                all.stopped = part.race(&mut own, share, budget).err();
            }
            for (position, &member) in members.iter().enumerate() {
                (all.lower[member], all.policy[member]) = (own.lower[position], own.policy[position]);
                all.upper[member] = (own.upper[position] + inherited).clamp(own.lower[position], 1.0);
            }
        }
        all
    }

    /// Solves an unknown that is on no cycle.
    fn settle(&self, unknown: usize, all: &mut Solution) {
        all.upper[unknown] = 0.0;
        for (option, gamble) in (0..).zip(self.options(unknown)) {
            let value = gamble.value(&all.lower).min(1.0);
            if value > all.lower[unknown] * (1.0 + ROUNDING) {
                (all.lower[unknown], all.policy[unknown]) = (value, option);
            }
            all.upper[unknown] = all.upper[unknown].max(gamble.value(&all.upper).min(1.0));
        }
    }

    /// The equations of one component, with the unknowns outside it at their lower bounds, and the widest gap of those.
    fn part(&self, members: &[usize], inside: impl Fn(usize) -> Option<u32>, all: &Solution) -> (Equations, f64) {
        let (mut part, mut inherited) = (Equations::default(), 0.0_f64);
        for &member in members {
            part.push(self.options(member).iter().map(|gamble| {
                let mut own = Gamble { win: gamble.win, loss: gamble.loss, rest: SmallVec::new() };
                for &(next, mass) in &gamble.rest {
                    let (lower, upper) = (all.lower[next as usize], all.upper[next as usize]);
                    match inside(next as usize) {
                        Some(next) => own.rest.push((next, mass)),
                        None => {
                            (own.win, own.loss) = (own.win + mass * lower, own.loss + mass * (1.0 - lower));
                            inherited = inherited.max(upper - lower);
                        }
                    }
                }
                own
            }));
        }
        (part, inherited)
    }

    fn race(&self, solution: &mut Solution, Effort { precision: gap, patient }: Effort, budget: &Budget) -> Result<()> {
        let mut race =
            Race { equations: self, solution, gap, budget, guess: None, calm: gap / 64.0, tied: false, slowest: None };
        let (mut work, mut most) = (1 << 16, (self.size << 20).max(1 << 33));
        while work <= most && !race.improve::<f64>(work)? && !race.iterate(4 * work)? {
            race.stretch(work)?;
            // Rationals only stand a chance on small systems.
            if race.improve::<Rational>(work.saturating_mul(1 << 14) / self.size.max(1 << 9))? {
                break;
            }
            if race.tied && !patient {
                most = most.min(4 * work);
            }
            work *= 2;
        }
        Ok(())
    }
}

/// The methods' shared state. Each says whether the bounds have met.
struct Race<'a> {
    equations: &'a Equations,
    solution: &'a mut Solution,
    gap: f64,
    budget: &'a Budget,
    /// An upper bound that is not proved yet.
    guess: Option<Vec<f64>>,
    /// The next guess is made once a sweep raises no lower bound by this much.
    calm: f64,
    /// Whether policy iteration over floats has done what it can.
    tied: bool,
    /// The search for the slowest of the policies that tie, while it lasts.
    slowest: Option<Vec<u32>>,
}

impl Race<'_> {
    fn improve<T: Number>(&mut self, mut work: usize) -> Result<bool> {
        while !(self.tied && T::NOISE > 0.0) {
            let Some(valued) = self.equations.improve::<T>(&mut self.solution.policy, 0.0, &mut work, self.budget)?
            else {
                break;
            };
            self.solution.lower = valued.values.iter().map(|value| value.min(1.0)).collect();
            match valued.verdict {
                Verdict::Optimal => {
                    self.solution.upper.clone_from(&self.solution.lower);
                    return Ok(true);
                }
                // A margin for each step to come makes the policy's own options lower the guess.
                Verdict::Tied => {
                    let longest = valued.steps.iter().copied().fold(0.0, f64::max);
                    self.gap = self.gap.max((4.0 * ROUNDING * longest).min(COARSEST));
                    self.guess(|unknown| ROUNDING * valued.steps[unknown]);
                    (self.tied, self.slowest) = (true, Some(self.solution.policy.clone()));
                }
                Verdict::Improved => {}
            }
        }
        Ok(false)
    }

    /// Guesses the best values with a small bonus for each step. Every option lowers those, so one sweep proves them.
    /// It gives up if some policy is so slow that the bonus adds up to much.
    fn stretch(&mut self, mut work: usize) -> Result<()> {
        const BONUS: f64 = 3.0 * f64::NOISE;
        while let Some(policy) = &mut self.slowest {
            let Some(valued) = self.equations.improve::<f64>(policy, BONUS, &mut work, self.budget)? else { break };
            let excess = self.solution.excess(&valued.values);
            if excess > self.gap.max(COARSEST) {
                self.slowest = None;
            } else if valued.verdict != Verdict::Improved {
                self.guess = Some(valued.values.iter().map(|&value| round_up(value).min(1.0)).collect());
                (self.gap, self.slowest) = (self.gap.max(excess + FINEST), None);
            }
        }
        Ok(())
    }

    fn guess(&mut self, margin: impl Fn(usize) -> f64) {
        let raised = |(unknown, lower): (usize, &f64)| round_up(lower + margin(unknown).min(self.gap / 2.0)).min(1.0);
        self.guess = Some(self.solution.lower.iter().enumerate().map(raised).collect());
    }

    fn iterate(&mut self, work: usize) -> Result<bool> {
        for sweep in 0..work / self.equations.size {
            if sweep % (1 + (1 << 16) / self.equations.size) == 0 {
                self.budget.check()?;
                self.budget.progress(|| format!("bounding the probabilities of {} states", self.solution.lower.len()));
            }
            let change = self.raise_lower_bounds();
            match self.guess.take() {
                Some(mut guess) => {
                    let proved = self.sweep_guess(&mut guess);
                    let close = self.solution.excess(&guess) <= self.gap;
                    if proved {
                        self.solution
                            .upper
                            .iter_mut()
                            .zip(&guess)
                            .for_each(|(upper, &bound)| *upper = upper.min(bound));
                    }
                    if proved && close {
                        return Ok(true);
                    }
                    if self.tied && !close {
                        self.gap = self.gap.max((16.0 * self.gap).min(COARSEST));
                    }
                    self.guess = close.then_some(guess);
                }
                None if change <= self.calm => {
                    self.guess(|_| f64::MAX);
                    self.calm /= 8.0;
                }
                None => {}
            }
        }
        Ok(false)
    }

    /// One sweep, rounded down. The policy changes only where a bound really rises, so it never trades progress
    /// for a loop of equal value.
    fn raise_lower_bounds(&mut self) -> f64 {
        let (Solution { lower, policy, .. }, mut change) = (&mut *self.solution, 0.0_f64);
        for (unknown, options) in self.equations.options.iter().enumerate() {
            let before = lower[unknown];
            for (option, gamble) in (0..).zip(options) {
                let value = gamble.value(lower) * (1.0 - ROUNDING);
                if value > lower[unknown] {
                    (lower[unknown], policy[unknown]) = (value, option);
                }
            }
            change = change.max(lower[unknown] - before);
        }
        change
    }

    /// One sweep, rounded up. If it raises nothing, the guess is an upper bound.
    fn sweep_guess(&self, guess: &mut [f64]) -> bool {
        let mut proved = true;
        for (unknown, options) in self.equations.options.iter().enumerate() {
            let own = guess[unknown];
            let rise = options.iter().map(|gamble| gamble.rise(own, guess)).fold(-own, f64::max);
            // Following the smallest falls would keep the last digits swinging for ever.
            if !(-f64::NOISE..=0.0).contains(&rise) {
                guess[unknown] = (own + round_up(rise)).min(1.0);
            }
            proved &= guess[unknown] <= own;
        }
        proved
    }
}

#[inline]
fn round_up(value: f64) -> f64 {
    (value / GRAIN).ceil() * GRAIN
}
