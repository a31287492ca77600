//! The equations `value = max over options of the expected next value`, where every policy ends. They are solved one
//! strongly connected component at a time.

use smallvec::SmallVec;

use super::policies::Number;
use super::race::{FINEST, ROUNDING, race};
use crate::base::budget::Budget;
use crate::base::error::Error;
use crate::base::graph::{Components, Csr};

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
        let (total, masses) = (self.total(), self.rest.iter_mut().map(|(_, mass)| mass));
        masses.chain([&mut self.win, &mut self.loss]).for_each(|mass| *mass /= total);
        self
    }

    pub fn cast<T: Number>(&self) -> Gamble<T> {
        let rest = self.rest.iter().map(|&(next, mass)| (next, T::of(mass))).collect();
        Gamble { win: T::of(self.win), loss: T::of(self.loss), rest }
    }
}

/// The options of each unknown.
#[derive(Default)]
pub struct Equations {
    pub options: Csr<Gamble<f64>>,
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

    /// At a limit, it gives the bounds that it has. A `hint` is a policy that may be nearly the best.
    pub fn solve(&self, hint: Option<&[u32]>, effort: Effort, budget: &Budget) -> Solution {
        let mut graph = Csr::default();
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
                let hint = hint.map(|hint| members.iter().map(|&member| hint[member]).collect());
                all.stopped = race(&part, hint, &mut own, share, budget).err();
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
}
