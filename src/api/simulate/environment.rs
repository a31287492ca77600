//! A process that is stepped from outside, as a reinforcement learner does.

use std::sync::Arc;

use rand::SeedableRng;

use super::TraceStep;
use crate::api::process::start;
use crate::api::{Atoms, Move, Program};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{ActionId, State, Step, Transition};
use crate::policy::draw::{StartSampler, draw_step};
use crate::policy::given::unavailable;
use crate::policy::simulate::{Drawn, Random};

/// A run in progress. Nature picks interval values and stable models at random. No state is listed, so the
/// process can have any size.
pub struct Environment {
    program: Program,
    step: Arc<Step>,
    start: Transition,
    state: State,
    random: Random,
}

impl Program {
    /// An environment that stands at its start: the state with these true fluents, or else the program's own.
    ///
    /// ```
    /// use credal::{Program, Syntax};
    ///
    /// let text = "state_fluent(on). action(press). action(wait). on(1) :- press. utility(on(1), 2).";
    /// let mut environment = Program::from_text(text, Syntax::Prolog).environment(None)?;
    /// assert_eq!(environment.step(0)?.reward, 2.0);
    /// assert_eq!(environment.values(), [1]);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn environment(&self, state: Option<&str>) -> Result<Environment> {
        self.run(|sources, budget| {
            let step = self.step(sources, budget)?;
            step.program.process.refuse_knowledge()?;
            step.actions.count()?;
            let start = start(&step, sources, state, budget)?;
            let (state, random) = (State::new(), Random::seed_from_u64(0));
            let mut environment = Environment { program: self.clone(), step, start, state, random };
            environment.reset(None);
            Ok(environment)
        })
    }
}

impl Environment {
    /// The state variables, the monitors' memories included. Each lists the atom that holds under each of its
    /// values; a Boolean one has none for 0.
    pub fn variables(&self) -> Vec<Vec<Option<String>>> {
        let name = |axis, value| self.step.states.atom(axis, value).map(|(_, name)| name.to_owned());
        let values = |(axis, domain): (usize, usize)| (0..domain as u32).map(|value| name(axis, value)).collect();
        self.step.states.domains().enumerate().map(values).collect()
    }

    /// The joint actions. [`Environment::step`] takes a position in this list.
    pub fn actions(&self) -> Vec<Atoms> {
        (0..self.action_count()).map(|action| atoms(self.step.actions.names(ActionId(action)))).collect()
    }

    /// The atoms that the agent can see. If there are none, it sees the state.
    pub fn observations(&self) -> Vec<String> {
        self.step.program.process.observations.iter().map(|&atom| self.step.program.show(atom)).collect()
    }

    /// Draws a new start. A seed makes all that follows repeatable.
    pub fn reset(&mut self, seed: Option<u64>) {
        if let Some(seed) = seed {
            self.random = Random::seed_from_u64(seed);
        }
        self.state = StartSampler::new(&self.start, None).draw(&mut self.random);
    }

    /// The current value of each of [`Environment::variables`].
    pub fn values(&self) -> &[u32] {
        &self.state
    }

    /// The true fluents of the current state.
    pub fn state(&self) -> Atoms {
        atoms(self.step.states.names(&self.state))
    }

    /// Whether the run has ended.
    pub fn is_terminal(&self) -> bool {
        self.step.is_terminal(&self.state)
    }

    /// Whether each of [`Environment::actions`] can be taken now.
    pub fn available(&self) -> Result<Vec<bool>> {
        let (mut random, ended) = (self.random.clone(), self.is_terminal());
        (0..self.action_count()).map(|action| Ok(!ended && self.draw(action, &mut random)?.is_some())).collect()
    }

    /// Takes one step. An action that is not available is an error, which leaves the state as it was.
    pub fn step(&mut self, action: usize) -> Result<TraceStep> {
        let count = self.action_count();
        let Some(action) = u32::try_from(action).ok().filter(|&action| action < count) else {
            return Err(Error::usage(format!("there is no action {action}: the process has {count}, counted from 0")));
        };
        if self.is_terminal() {
            return Err(Error::usage("the run has ended").help("reset starts another"));
        }
        let mut random = self.random.clone();
        let sample = self.draw(action, &mut random)?;
        let sample = sample.ok_or_else(|| unavailable(&self.step, &self.state, ActionId(action)))?;
        let (memory, action) = (self.step.states.memory(&self.state), self.step.actions.names(ActionId(action)));
        let choice = Move { state: self.state(), memory: atoms(memory), action: atoms(action) };
        let taken = TraceStep::of_step(&self.step, choice, &sample);
        (self.state, self.random) = (sample.next, random);
        Ok(taken)
    }

    fn action_count(&self) -> u32 {
        self.step.actions.space.size() as u32
    }

    fn draw(&self, action: u32, random: &mut Random) -> Result<Option<Drawn>> {
        let budget = Budget::new(None, u64::MAX, self.program.watcher.clone());
        draw_step(&self.step, (&self.state, ActionId(action)), None, 1, random, &budget)
            .map_err(|error| error.within(&self.program.sources))
    }
}

fn atoms(names: Vec<&str>) -> Atoms {
    names.into_iter().map(Into::into).collect()
}
