//! `credal transitions`.

use std::fmt;

use clap::Args;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Atoms, Outcome, Program, process};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::output::{number, table};
use crate::inspect::transitions::{Listed, list, states_in};
use crate::model::{Action, Kind, State, Step, Transition, braces, interval};
use crate::policy::names::Namer;

/// Which steps to show.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal transitions programs/lamp.pl --state lit --action wait")]
pub struct TransitionsOptions {
    /// Show only the state that has these atoms (default: every state that `solve` would solve)
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// Show only the joint action that has these atoms (default: every one)
    #[arg(long, value_name = "ATOMS")]
    pub action: Option<String>,
}

impl Default for TransitionsOptions {
    fn default() -> Self {
        super::defaults()
    }
}

/// The steps of a process.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Transitions {
    /// `precise`, `set-valued`, `interval`, or `set-valued and interval`, as the steps shown are.
    pub kind: String,
    /// Sorted by state, then by action.
    pub transitions: Vec<StepMasses>,
}

/// What one action does in one state.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct StepMasses {
    /// The true fluents.
    pub state: Atoms,
    /// What the monitors of norms remember.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memory: Atoms,
    /// Whether the run ends in this state. It then has one entry, with no action.
    pub terminal: bool,
    /// The atoms of the joint action.
    pub action: Atoms,
    /// Whether some total choice has a stable model.
    pub available: bool,
    /// Each set of outcomes that a total choice can give.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub masses: Vec<SetMass>,
    /// The lower and upper mass that `--inconsistent normalize` conditioned away.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconsistent: Option<[f64; 2]>,
}

/// The total choices whose stable models give one set of outcomes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SetMass {
    /// Their least mass over all interval values.
    pub lower: f64,
    /// Their greatest mass.
    pub upper: f64,
    /// Nature picks one of these.
    pub outcomes: Vec<StepOutcome>,
}

/// What one stable model comes to.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, JsonSchema)]
pub struct StepOutcome {
    /// The true fluents of the next state.
    pub next: Atoms,
    /// What the monitors then remember.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memory: Atoms,
    /// The utilities, less the sanctions.
    pub reward: f64,
    /// The violations and the observations that hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub atoms: Atoms,
}

impl Program {
    /// Gives the masses of each step, each with its set of rewards and next states.
    ///
    /// ```
    /// use credal::{Program, Syntax, TransitionsOptions};
    ///
    /// let program = Program::from_text("state_fluent(lit). action(press). 0.8::lit(1) :- press.", Syntax::Prolog);
    /// let shown = program.transitions(&TransitionsOptions { state: Some("".into()), action: None })?;
    /// assert_eq!(shown.transitions[0].masses[1].lower, 0.8);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn transitions(&self, options: &TransitionsOptions) -> Result<Transitions> {
        self.run(|sources, budget| {
            let step = self.step(sources, budget)?;
            step.program.process.refuse_knowledge()?;
            let actions = match &options.action {
                Some(text) => vec![process::assignment(&step.actions.space, sources, "--action", text)?],
                None => step.actions.ids()?.map(|id| step.actions.get(id)).collect(),
            };
            let states = match &options.state {
                Some(text) => vec![process::assignment(&step.states, sources, "--state", text)?],
                None => states_in(&process::scope(&step, sources, None, false, budget)?, &step, budget)?,
            };
            named(&step, &states, &actions, budget)
        })
    }
}

fn named(step: &Step, states: &[State], actions: &[Action], budget: &Budget) -> Result<Transitions> {
    let (namer, mut transitions, mut kind) = (Namer::new(step), Vec::new(), Kind::default());
    list(step, states, actions, budget, |state, listed| {
        let blank = StepMasses { state: namer.state(state), memory: namer.memory(state), ..StepMasses::default() };
        transitions.push(match listed {
            Listed::Terminal => StepMasses { terminal: true, ..blank },
            Listed::Unavailable(action) => StepMasses { action: namer.joint_action(action), ..blank },
            Listed::Available(action, transition) => {
                let shape = transition.row().shape;
                kind = kind | shape.kind();
                StepMasses {
                    action: namer.joint_action(action),
                    available: true,
                    masses: masses(step, &namer, &transition),
                    inconsistent: Some(shape.inconsistent).filter(|mass| mass[1] > 0.0),
                    ..blank
                }
            }
        });
    })?;
    Ok(Transitions { kind: kind.to_string(), transitions })
}

fn masses(step: &Step, namer: &Namer, transition: &Transition) -> Vec<SetMass> {
    let row = transition.row();
    let outcome = |&position: &u32| {
        let outcome = row.outcome(position as usize);
        let next = transition.states.get(outcome.next);
        StepOutcome {
            next: namer.state(&next),
            memory: namer.memory(&next),
            reward: outcome.reward + 0.0,
            atoms: transition.labels[outcome.label]
                .iter()
                .map(|&atom| step.program.show(atom).into())
                .sorted()
                .collect(),
        }
    };
    let mass = |(set, [lower, upper]): (&[u32], [f64; 2])| SetMass {
        lower,
        upper,
        outcomes: set.iter().map(outcome).sorted_by(order).collect(),
    };
    row.shape
        .sets
        .iter()
        .zip(row.shape.set_masses())
        .map(mass)
        .sorted_by(|a, b| order(&a.outcomes, &b.outcomes))
        .collect()
}

fn order<T: PartialOrd>(a: &T, b: &T) -> std::cmp::Ordering {
    a.partial_cmp(b).expect("rewards are numbers")
}

impl fmt::Display for Transitions {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{} transitions", self.kind)?;
        self.transitions.iter().try_for_each(|step| write!(out, "\n{step}"))
    }
}

impl fmt::Display for StepMasses {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (state, action) = (braces(&[&self.state[..], &self.memory].concat()), braces(&self.action));
        match (self.terminal, self.available) {
            (true, _) => return writeln!(out, "state {state}: the run ends here"),
            (_, false) => return writeln!(out, "state {state}, action {action}: not available"),
            _ => writeln!(out, "state {state}, action {action}:")?,
        }
        let mut lines = vec![["  mass", "reward", "next state"].map(String::from).to_vec()];
        for SetMass { lower, upper, outcomes } in &self.masses {
            for (position, StepOutcome { next, memory, reward, atoms }) in outcomes.iter().enumerate() {
                let mass = if position == 0 { format!("  {}", interval(*lower, *upper)) } else { "    or".to_owned() };
                lines.push(vec![mass, number(*reward), braces(&[&next[..], memory].concat()), atoms.join(", ")]);
            }
        }
        table(out, &lines)?;
        self.inconsistent.map_or(Ok(()), |[lower, upper]| {
            writeln!(out, "  given that there is a stable model; the mass without one is {}", interval(lower, upper))
        })
    }
}

impl Outcome for Transitions {}
