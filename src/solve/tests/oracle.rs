//! Small processes that are written out in full, and their values straight from the definitions.

use std::fmt::Write;

use itertools::Itertools;
use rand::RngExt;

use crate::testing::Random;

/// What a stable model comes to.
#[derive(Clone, Debug)]
pub struct Ending {
    pub next: usize,
    pub reward: f64,
    pub violations: Vec<bool>,
}

/// A head of an annotated disjunction: its label in tenths, and the stable models that follow.
#[derive(Clone, Debug)]
struct Branch {
    low: u32,
    high: u32,
    endings: Vec<Ending>,
}

#[derive(Clone, Copy, Debug)]
pub enum Norm {
    Hard { priority: i32 },
    Soft { sanction: f64 },
}

#[derive(Clone, Debug)]
pub struct Process {
    /// For each state and action, its branches. An action without any is not available.
    steps: Vec<Vec<Vec<Branch>>>,
    pub norms: Vec<Norm>,
    /// Whether the last state is terminal.
    pub ends: bool,
}

pub type Amount<'a> = &'a dyn Fn(&Ending) -> f64;

impl Process {
    pub fn random(random: &mut Random, norms: usize, ends: bool, rewards: &[f64]) -> Process {
        let (states, actions) = (random.random_range(2..=4), random.random_range(2..=3));
        let (intervals, sets) = (random.random_bool(0.5), random.random_bool(0.5));
        let ending = |random: &mut Random| Ending {
            next: random.random_range(0..states),
            reward: rewards[random.random_range(0..rewards.len())],
            violations: (0..norms).map(|_| random.random_bool(0.15)).collect(),
        };
        let branches = |random: &mut Random| -> Vec<Branch> {
            let cuts = (0..random.random_range(0..3)).map(|_| random.random_range(1..10)).collect_vec();
            let cuts = cuts.into_iter().chain([0, 10]).sorted().dedup();
            let branch = |(from, to): (u32, u32)| {
                let [down, up] = [(); 2].map(|()| if intervals { random.random_range(0..3) } else { 0 });
                let endings = (0..1 + usize::from(sets && random.random_bool(0.3))).map(|_| ending(random)).collect();
                Branch { low: (to - from).saturating_sub(down), high: (to - from + up).min(10), endings }
            };
            cuts.tuple_windows().map(branch).collect()
        };
        let mut state = |state: usize| {
            let sure = random.random_range(0..actions);
            let ended = ends && state == states - 1;
            (0..actions)
                .map(
                    |action| {
                        if !ended && (action == sure || random.random_bool(0.8)) { branches(random) } else { vec![] }
                    },
                )
                .collect()
        };
        let steps = (0..states).map(&mut state).collect();
        let norm = |_| match random.random_range(0..3) {
            0 => Norm::Soft { sanction: 1.5 },
            priority => Norm::Hard { priority },
        };
        Process { steps, norms: (0..norms).map(norm).collect(), ends }
    }

    pub fn states(&self) -> usize {
        self.steps.len()
    }

    pub fn text(&self) -> Result<String, std::fmt::Error> {
        let mut text = format!("state_fluent(at(S), multivalued) :- between(0, {}, S).\n", self.states() - 1);
        (0..self.steps[0].len()).try_for_each(|action| writeln!(text, "action(a{action})."))?;
        if self.ends {
            writeln!(text, "terminal_state :- at({}, 0).", self.states() - 1)?;
        }
        for (norm, kind) in self.norms.iter().enumerate() {
            writeln!(text, "violation(n{norm}) :- a0, a1.")?;
            match kind {
                Norm::Hard { priority } => writeln!(text, "priority(n{norm}, {priority}).")?,
                Norm::Soft { sanction } => writeln!(text, "sanction(n{norm}, {sanction}).")?,
            }
        }
        for (state, action) in (0..self.states()).cartesian_product(0..self.steps[0].len()) {
            let (branches, body, id) =
                (&self.steps[state][action], format!("at({state}, 0), a{action}"), 10 * state + action);
            let label = |(k, Branch { low, high, .. }): (usize, &Branch)| format!("[{low}/10,{high}/10]::b({id},{k})");
            let heads = branches.iter().enumerate().map(label).join("; ");
            writeln!(text, "{} :- {body}.", if heads.is_empty() { heads } else { format!("exactly_one({heads})") })?;
            for (k, Branch { endings, .. }) in branches.iter().enumerate() {
                let name = |e| format!("e({id},{k},{e})");
                writeln!(text, "{} :- b({id},{k}).", (0..endings.len()).map(name).join(" ; "))?;
                for (name, Ending { next, reward, violations }) in (0..).map(name).zip(endings) {
                    writeln!(text, "at({next}, 1) :- {name}. utility({name}, {reward}).")?;
                    violations
                        .iter()
                        .positions(|&is| is)
                        .try_for_each(|norm| writeln!(text, "violation(n{norm}) :- {name}."))?;
                }
            }
        }
        Ok(text)
    }

    /// The reward, less the sanctions of the norms other than `dropped`.
    pub fn reward(&self, ending: &Ending, dropped: Option<usize>) -> f64 {
        let fine = |norm: usize| match self.norms[norm] {
            Norm::Soft { sanction } if dropped != Some(norm) => sanction,
            _ => 0.0,
        };
        ending.reward - ending.violations.iter().positions(|&is| is).map(fine).sum::<f64>()
    }

    /// The available actions. A terminal state has none.
    pub fn available(&self, state: usize) -> Vec<usize> {
        self.steps[state].iter().positions(|branches| !branches.is_empty()).collect()
    }

    /// The least expectation, or with `sign` -1 the greatest: the worst branches are filled up first.
    pub fn expect(&self, state: usize, action: usize, sign: f64, value: Amount) -> f64 {
        let worst =
            |branch: &Branch| branch.endings.iter().map(|ending| sign * value(ending)).fold(f64::INFINITY, f64::min);
        let branches = &self.steps[state][action];
        let mut spare = 10 - branches.iter().map(|branch| branch.low).sum::<u32>();
        let sorted = branches.iter().map(|branch| (worst(branch), branch)).sorted_by(|a, b| a.0.total_cmp(&b.0));
        let terms = sorted.map(|(value, branch)| {
            let extra = spare.min(branch.high - branch.low);
            spare -= extra;
            f64::from(branch.low + extra) / 10.0 * value
        });
        sign * terms.sum::<f64>()
    }

    /// Every stationary policy. A terminal state has the action 0.
    pub fn policies(&self) -> Vec<Vec<usize>> {
        let options = |state| self.available(state).into_iter().pad_using(1, |_| 0).collect_vec();
        (0..self.states()).map(options).multi_cartesian_product().collect()
    }

    /// Applies a policy's backup until nothing changes.
    pub fn value(&self, policy: &[usize], sign: f64, discount: f64, amount: Amount) -> Vec<f64> {
        let (mut values, mut change) = (vec![0.0; self.states()], 1.0);
        while change > 1e-12 {
            change = 0.0;
            for (state, &action) in policy.iter().enumerate() {
                if !self.steps[state][action].is_empty() {
                    let value =
                        self.expect(state, action, sign, &|ending| amount(ending) + discount * values[ending.next]);
                    change = f64::max(change, (value - std::mem::replace(&mut values[state], value)).abs());
                }
            }
        }
        values
    }

    /// The greatest chance that a policy ever breaks a norm, by iteration from 0.
    pub fn risk(&self, policy: &[usize], norm: usize) -> Vec<f64> {
        (0..2000).fold(vec![0.0; self.states()], |after, _| {
            let chance = |ending: &Ending| if ending.violations[norm] { 1.0 } else { after[ending.next] };
            (0..self.states()).map(|state| self.expect_or_end(state, policy[state], &chance)).collect()
        })
    }

    fn expect_or_end(&self, state: usize, action: usize, value: Amount) -> f64 {
        if self.steps[state][action].is_empty() { 0.0 } else { self.expect(state, action, -1.0, value) }
    }

    /// The hard norms other than `dropped`, by priority.
    pub fn levels(&self, dropped: Option<usize>) -> [Vec<usize>; 2] {
        let has = |norm: usize, level| matches!(self.norms[norm], Norm::Hard { priority } if priority == level);
        [2, 1].map(|level| (0..self.norms.len()).filter(|&norm| dropped != Some(norm) && has(norm, level)).collect())
    }

    /// The optimal values, and the policies that attain them, found by trying every policy.
    pub fn optimum(&self, sign: f64, discount: f64, dropped: Option<usize>) -> (Vec<f64>, Vec<Vec<usize>>) {
        let mut policies = self.policies();
        for level in self.levels(dropped).iter().filter(|level| !level.is_empty()) {
            best(&mut policies, |policy| self.value(policy, 1.0, discount, &|ending| compliance(ending, level)));
        }
        (
            best(&mut policies, |policy| self.value(policy, sign, discount, &|ending| self.reward(ending, dropped))),
            policies,
        )
    }

    /// The optimal values and first actions for some steps, by backward induction over the levels and the reward.
    pub fn induction(&self, sign: f64, discount: f64, horizon: usize) -> (Vec<f64>, Vec<Vec<usize>>) {
        let (levels, mut values, mut masks) = (self.levels(None), vec![vec![0.0; self.states()]; 3], Vec::new());
        for _ in 0..horizon {
            masks = (0..self.states()).map(|state| self.available(state)).collect_vec();
            for (level, values) in values.iter_mut().enumerate() {
                let (after, sign) = (values.clone(), if level < 2 { 1.0 } else { sign });
                let amount = |ending: &Ending| {
                    levels.get(level).map_or(self.reward(ending, None), |norms| compliance(ending, norms))
                };
                for (state, mask) in masks.iter_mut().enumerate().filter(|(_, mask)| !mask.is_empty()) {
                    let value_of = |&action: &usize| {
                        vec![self.expect(state, action, sign, &|e| amount(e) + discount * after[e.next])]
                    };
                    values[state] = best(mask, value_of)[0];
                }
            }
        }
        (values.swap_remove(2), masks)
    }

    /// Whether a policy ends the run from every state, whatever nature does.
    pub fn is_proper(&self, policy: &[usize]) -> bool {
        let mut ends = (0..self.states()).map(|state| self.available(state).is_empty()).collect_vec();
        for state in (0..self.states()).cycle().take(self.states().pow(2)) {
            ends[state] =
                ends[state] || self.expect(state, policy[state], 1.0, &|ending| f64::from(ends[ending.next])) > 0.0;
        }
        ends.iter().all(|&ends| ends)
    }
}

pub fn compliance(ending: &Ending, norms: &[usize]) -> f64 {
    -(norms.iter().filter(|&&norm| ending.violations[norm]).count() as f64)
}

/// Keeps the options that are best in every component at once, and gives their values.
pub fn best<T>(options: &mut Vec<T>, value: impl Fn(&T) -> Vec<f64>) -> Vec<f64> {
    let values = options.iter().map(value).collect_vec();
    let best =
        (0..values[0].len()).map(|at| values.iter().map(|value| value[at]).fold(f64::MIN, f64::max)).collect_vec();
    let mut attains = values.iter().map(|value| value.iter().zip(&best).all(|(value, best)| *value > best - 1e-9));
    options.retain(|_| attains.next() == Some(true));
    best
}
