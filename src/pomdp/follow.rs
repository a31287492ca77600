//! Following a given policy: its exact value, and sampled runs.

use indexmap::IndexMap;
use rand::RngExt;
use rustc_hash::FxBuildHasher;

use super::chain::{Chain, no_edge, unavailable};
use super::controller::{Controller, NodeId};
use super::model::{
    ActionId, Belief, Objective, Outcome, Pomdp, StateId, draw, fingerprint, greatest, mass, normalize,
};
use super::values::Values;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;

/// The most beliefs that the evaluation of alpha vectors carries from one step to the next.
const MOST_BELIEFS: usize = 2000;

pub enum Policy {
    Controller(Controller),
    /// Tracks the belief, and takes the action of the vector that is best there. A vector has a value for each state.
    Vectors(Vec<(ActionId, Vec<f64>)>),
}

/// What a policy comes to from the start.
#[derive(Default)]
pub struct Measured {
    pub reward: f64,
    pub norms: Vec<Compliance>,
    /// A bound on the error of each number.
    pub error: f64,
}

#[derive(Clone, Default)]
pub struct Compliance {
    /// Their expected discounted number.
    pub violations: f64,
    /// Whether no run violates the norm, if that is known.
    pub kept: Option<bool>,
    /// A shortest run whose last step violates it, if one is known.
    pub run: Vec<(StateId, ActionId)>,
}

fn count(pomdp: &Pomdp, norm: usize) -> impl Fn(&Outcome) -> f64 {
    move |outcome| f64::from(pomdp.breaches[outcome.breach].contains(&norm))
}

impl Controller {
    pub fn measure(&self, pomdp: &Pomdp, objective: Objective, tolerance: f64, budget: &Budget) -> Result<Measured> {
        let chain = Chain::from_start(pomdp, self, objective, budget)?;
        let total = |amount: &dyn Fn(&Outcome) -> f64| chain.total(amount, objective, tolerance, budget);
        let reward = total(&|outcome| outcome.reward)?;
        if reward == f64::NEG_INFINITY && objective.is_episodic() {
            return Err(Error::new("with a discount of 1 a policy must surely end the run, and this one may not")
                .help("give --horizon, or a --discount below 1"));
        }
        let compliance = |norm| {
            let count = count(pomdp, norm);
            let breach =
                chain.within(objective).find(|&pair| chain.outcomes(pair).iter().any(|step| count(step) > 0.0));
            Ok(match breach {
                Some(pair) => Compliance { violations: total(&count)?, kept: Some(false), run: chain.run_to(pair) },
                None => Compliance { kept: Some(true), ..Compliance::default() },
            })
        };
        let norms = (0..pomdp.norms.len()).map(compliance).collect::<Result<_>>()?;
        Ok(Measured { reward, norms, error: tolerance })
    }

    /// The node to start in when a file names none: the best of those that keep the hard norms, or else of all.
    pub fn best_start(&self, pomdp: &Pomdp, objective: Objective, budget: &Budget) -> Result<NodeId> {
        let roots = itertools::iproduct!(self.nodes.ids(), pomdp.start.iter().map(|&(state, _)| state));
        let chain = Chain::new(pomdp, self, roots, budget)?;
        let best = |amount: &dyn Fn(&Outcome) -> f64| {
            let values = Values::new(&chain, amount, objective, 1e-9, budget)?;
            Ok::<_, Error>(greatest(self.nodes.ids().map(|node| values.at(node, &pomdp.start))))
        };
        let breaks = |outcome: &Outcome| pomdp.violated(outcome).any(|norm| norm.sanction.is_none());
        let (node, value) = best(&|outcome| if breaks(outcome) { f64::NEG_INFINITY } else { outcome.reward })?;
        Ok(NodeId::new(if value.is_finite() { node } else { best(&|outcome| outcome.reward)?.0 }))
    }
}

fn best_action(vectors: &[(ActionId, Vec<f64>)], belief: &Belief) -> ActionId {
    let total = mass(belief);
    let worth = |(_, values): &(_, Vec<f64>)| {
        belief.iter().map(|&(state, weight)| weight / total * values[state.index()]).sum()
    };
    vectors[greatest(vectors.iter().map(worth)).0].0
}

/// Carries the beliefs forward, each weighted by its probability. Equal ones merge. Past a cap the least likely
/// are dropped, and all that they could have earned counts as error.
fn measure_vectors(
    vectors: &[(ActionId, Vec<f64>)],
    pomdp: &Pomdp,
    objective: Objective,
    tolerance: f64,
    budget: &Budget,
) -> Result<Measured> {
    let (steps, error) = objective.cutoff(pomdp, tolerance);
    let (least, most) = pomdp.reward_range();
    let mut measured = Measured { reward: 0.0, norms: vec![Compliance::default(); pomdp.norms.len()], error };
    let (mut beliefs, mut weight) = (vec![pomdp.running(&pomdp.start)], 1.0);
    for _ in 0..steps {
        beliefs.sort_by(|a, b| mass(b).total_cmp(&mass(a)));
        let dropped: f64 = beliefs.drain(MOST_BELIEFS.min(beliefs.len())..).map(|belief| mass(&belief)).sum();
        measured.error += weight * dropped * most.max(-least).max(1.0) * objective.steps();
        let mut next = IndexMap::<_, Belief, FxBuildHasher>::default();
        for belief in &beliefs {
            budget.check()?;
            let action = best_action(vectors, belief);
            if let Some(&(state, _)) = belief.iter().find(|&&(state, _)| pomdp.row(state, action).is_empty()) {
                return Err(unavailable(pomdp, state, action));
            }
            measured.reward += weight * pomdp.believed(belief, action, |outcome| outcome.reward);
            for (norm, compliance) in measured.norms.iter_mut().enumerate() {
                compliance.violations += weight * pomdp.believed(belief, action, count(pomdp, norm));
            }
            for (_, after) in pomdp.continuations(belief, action) {
                let merge = |known: &mut Belief| known.iter_mut().zip(&after).for_each(|(sum, more)| sum.1 += more.1);
                next.entry(fingerprint(&after)).and_modify(merge).or_insert(after);
            }
        }
        (beliefs, weight) = (next.into_values().collect(), weight * objective.discount);
    }
    Ok(measured)
}

impl Policy {
    pub fn measure(&self, pomdp: &Pomdp, objective: Objective, tolerance: f64, budget: &Budget) -> Result<Measured> {
        match self {
            Policy::Controller(controller) => controller.measure(pomdp, objective, tolerance, budget),
            Policy::Vectors(vectors) => measure_vectors(vectors, pomdp, objective, tolerance, budget),
        }
    }

    /// Draws a run of at most `steps` steps, shows each step to `watch`, and gives the state that it ends in.
    pub fn run(
        &self,
        pomdp: &Pomdp,
        steps: usize,
        random: &mut impl RngExt,
        mut watch: impl FnMut(StateId, ActionId, &Outcome) -> Result<()>,
    ) -> Result<StateId> {
        let drawn = draw(pomdp.start.iter().map(|&(_, weight)| weight), random).expect("there is a start");
        let (mut state, mut node, mut belief) = (pomdp.start[drawn].0, Controller::START, pomdp.running(&pomdp.start));
        let mut last: Option<(ActionId, &Outcome)> = None;
        for _ in 0..steps {
            if pomdp.states[state].terminal {
                break;
            }
            let action = match self {
                Policy::Controller(Controller { nodes }) => {
                    if let Some((_, outcome)) = last {
                        node = nodes[node].after(outcome.observation).ok_or_else(|| no_edge(pomdp, node, outcome))?;
                    }
                    nodes[node].action
                }
                Policy::Vectors(vectors) => {
                    if let Some((action, outcome)) = last {
                        belief = pomdp.running(&pomdp.successors(&belief, action)[&outcome.observation]);
                        normalize(&mut belief);
                    }
                    best_action(vectors, &belief)
                }
            };
            let row = pomdp.row(state, action);
            let drawn = draw(row.iter().map(|outcome| outcome.probability), random);
            let outcome = &row[drawn.ok_or_else(|| unavailable(pomdp, state, action))?];
            watch(state, action, outcome)?;
            (state, last) = (outcome.next, Some((action, outcome)));
        }
        Ok(state)
    }
}
