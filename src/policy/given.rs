//! A policy that the user gives: a table in JSON or CSV, or rules that derive `do(Action)`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::PolicyFile;
use super::monitors::StateReader;
use super::table::{Decision, Table};
use super::{Distribution, Memory, Policy, surely};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::source::{SourceId, Sources, Span};
use crate::ground::program::AtomId;
use crate::model::{ActionId, StateTable, Step, braces};
use crate::plan::mask::{NO_ACTION, stage};

/// Why a stored policy can lack a state, and what to do about it.
pub const COVERAGE: &str =
    "a solved policy covers what its start leads to, and a learned one may cover only the states that were met";
pub const OTHER_START: &str =
    "use the start that it was made for; if it came from `solve`, --all-states covers every state";

pub struct Given<'a> {
    step: &'a Step,
    form: Form,
    /// The discount and the horizon that it was made for, where its file says.
    pub discount: Option<f64>,
    pub horizon: Option<usize>,
}

enum Form {
    Table(ActionTable),
    /// Each `do` atom, with the position of the atom that it asks for, and whether that is an exclusive `action`.
    Rules(FxHashMap<AtomId, (u32, bool)>),
}

/// The rows of a table.
struct ActionTable {
    states: StateTable,
    /// For each [`stage`], the action of each state that has one.
    stages: Vec<Vec<u32>>,
    /// For each fluent, whether the table reads it. It acts alike whatever a monitor that it never names remembers.
    reads: Vec<bool>,
}

/// The rows of a table while its file is read.
pub(super) struct TableBuilder<'a> {
    step: &'a Step,
    reader: StateReader<'a>,
    states: StateTable,
    stages: Vec<Vec<u32>>,
    actions: FxHashMap<Vec<String>, ActionId>,
}

impl<'a> TableBuilder<'a> {
    pub fn new(step: &'a Step, reader: StateReader<'a>) -> TableBuilder<'a> {
        TableBuilder {
            step,
            reader,
            states: StateTable::new(&step.states),
            stages: Vec::new(),
            actions: Default::default(),
        }
    }

    pub fn finish(self, file: &str, discount: Option<f64>, horizon: Option<usize>, budget: &Budget) -> Given<'a> {
        let rows = ActionTable { states: self.states, stages: self.stages, reads: self.reader.finish(file, budget) };
        Given { step: self.step, form: Form::Table(rows), discount, horizon }
    }

    /// Adds a row. The atoms of `state` include its memory.
    pub fn add(&mut self, steps_left: usize, state: &[&str], action: &[&str]) -> Result<()> {
        let (step, state) = (self.step, self.reader.parse(state)?);
        if step.is_terminal(&state) {
            return Ok(());
        }
        let names: Vec<String> = action.iter().map(|&name| name.to_owned()).collect();
        let action = match self.actions.get(&names) {
            Some(&known) => known,
            None => *self.actions.entry(names).or_insert(step.actions.id(&step.actions.space.parse(action)?)),
        };
        let index = self.states.insert(&state).index();
        self.stages.resize(self.stages.len().max(steps_left), Vec::new());
        let actions = &mut self.stages[steps_left - 1];
        actions.resize(actions.len().max(index + 1), NO_ACTION);
        match std::mem::replace(&mut actions[index], action.0) {
            earlier if earlier == NO_ACTION || earlier == action.0 => Ok(()),
            _ => Err(Error::new(format!("the policy has two actions for the state {}", step.states.show(&state)))),
        }
    }
}

/// Checks the `steps_left` of a stage against the number of them that a file can hold.
pub(super) fn checked_stage(steps_left: usize, stages: usize) -> Result<usize> {
    if (1..=stages).contains(&steps_left) {
        return Ok(steps_left);
    }
    Err(Error::new(format!(
        "`steps_left` is {steps_left} here, but the stages must be numbered from 1 with none left out"
    )))
}

impl<'a> Given<'a> {
    pub fn from_json(step: &'a Step, file: &PolicyFile, sources: &Sources, budget: &Budget) -> Result<Given<'a>> {
        let Table::<Vec<Decision>> { discount, horizon, stages, .. } = file.body(sources)?;
        let (name, mut table) = (&file.name, TableBuilder::new(step, file.states(step)?));
        step.actions.count()?;
        if discount.is_some_and(|discount| !(0.0..=1.0).contains(&discount)) || horizon == Some(0) {
            return Err(Error::new(format!(
                "{name} needs a \"discount\" from 0 to 1, and a \"horizon\" of at least 1"
            )));
        }
        if horizon.is_none() && stages.len() > 1 {
            return Err(Error::new(format!("{name} has several stages and no \"horizon\"")));
        }
        for (position, stage) in stages.iter().enumerate() {
            let steps_left = checked_stage(stage.steps_left.unwrap_or(1), stages.len());
            let steps_left = steps_left.map_err(|error| error.note(format!("in stage {} of {name}", position + 1)))?;
            for (row, Decision { state, memory, action, terminal, .. }) in stage.policy.iter().enumerate() {
                if row % 4096 == 0 {
                    budget.check()?;
                }
                let state: Vec<&str> = state.iter().chain(memory).map(|name| &**name).collect();
                let action: Vec<&str> = action.iter().map(|name| &**name).collect();
                let added = if *terminal { Ok(()) } else { table.add(steps_left, &state, &action) };
                added.map_err(|error| error.note(format!("in row {} of stage {} of {name}", row + 1, position + 1)))?;
            }
        }
        Ok(table.finish(name, discount, horizon, budget))
    }

    /// The policy of the `do` atoms, which the step watches and the rules in `source` derive.
    pub fn from_rules(step: &'a Step, atoms: &[AtomId], source: SourceId, sources: &Sources) -> Result<Given<'a>> {
        step.actions.count()?;
        let origin = |atom: AtomId| -> Span {
            let rule = step.program.rules.iter().find(|rule| rule.head.contains(&atom));
            rule.and_then(|rule| rule.origin).unwrap_or(Span::new(source, 0..0))
        };
        if atoms.is_empty() {
            return Err(Error::new(format!("the rules in {} never derive `do(Action)`", sources[source].name)));
        }
        let exclusive: FxHashSet<AtomId> = step.program.process.actions.iter().copied().collect();
        let resolve = |&atom: &AtomId| {
            let text = step.program.show(atom);
            if !step.is_settled(atom) {
                return Err(Error::new(format!("the current state alone must settle `{text}`")).at(origin(atom)).note(
                    "a policy's rules may not read chance, actions or the next state, or have several stable models",
                ));
            }
            let action = step.actions.space.find(&text["do(".len()..text.len() - 1]);
            let position = action.map_err(|error| error.at(origin(atom)))?;
            Ok((atom, (position, exclusive.contains(&step.actions.space.atom_at(position).0))))
        };
        let form = Form::Rules(atoms.iter().map(resolve).collect::<Result<_>>()?);
        Ok(Given { step, form, discount: None, horizon: None })
    }

    /// What it does in a state that is not terminal, if it says.
    fn action(&self, state: &[u32], steps_left: usize) -> Result<Option<ActionId>> {
        match &self.form {
            Form::Table(ActionTable { states, stages, reads }) => {
                let read = |axis: usize| if reads[axis] { state[axis] } else { 0 };
                let index = states.find(&(0..state.len()).map(read).collect::<Vec<_>>());
                let action = index.and_then(|index| stage(stages, steps_left).get(index.index()));
                Ok(action.filter(|&&action| action != NO_ACTION).map(|&action| ActionId(action)))
            }
            Form::Rules(atoms) => self.derive(atoms, state),
        }
    }

    /// What it does in a state that a run has reached.
    pub fn require(&self, state: &[u32], steps_left: usize) -> Result<ActionId> {
        self.action(state, steps_left)?.ok_or_else(|| {
            let error = Error::new(format!("the policy has no action for the state {}", self.step.states.show(state)));
            match self.form {
                Form::Table(_) => error.note(COVERAGE).help(OTHER_START),
                Form::Rules(_) => error.help("add a rule that derives `do(Action)` there"),
            }
        })
    }

    fn derive(&self, atoms: &FxHashMap<AtomId, (u32, bool)>, state: &[u32]) -> Result<Option<ActionId>> {
        let (space, settled) = (&self.step.actions.space, self.step.settled(state));
        let (mut positions, mut exclusive) = (Vec::new(), Vec::new());
        for &(position, is_exclusive) in settled.iter().filter_map(|atom| atoms.get(atom)) {
            positions.push(position);
            exclusive.extend(is_exclusive.then(|| space.atom_at(position).1));
        }
        if exclusive.len() > 1 {
            exclusive.sort_unstable();
            let (actions, state) = (braces(&exclusive), self.step.states.show(state));
            return Err(Error::new(format!("the policy takes the actions {actions} together in the state {state}"))
                .note("a step has exactly one `action`"));
        }
        if exclusive.is_empty() && !self.step.program.process.actions.is_empty() {
            return Ok(None);
        }
        let placed = |error: Error| error.prefixed(&format!("for the state {}", self.step.states.show(state)));
        Ok(Some(self.step.actions.id(&space.assignment(positions).map_err(placed)?)))
    }
}

impl Policy for Given<'_> {
    fn initial_memory(&self) -> Memory {
        Memory(0)
    }

    fn decide(&self, state: &[u32], _: &Memory, steps_left: usize) -> Result<Distribution> {
        self.require(state, steps_left).map(surely)
    }

    fn update(&self, memory: &Memory, _: ActionId, _: &[AtomId], _: &[u32]) -> Result<Memory> {
        Ok(*memory)
    }

    fn stages(&self) -> usize {
        if let Form::Table(rows) = &self.form { rows.stages.len().max(1) } else { 1 }
    }

    fn is_memoryless(&self) -> bool {
        true
    }
}

/// The error of a policy that takes an action where a constraint rules it out.
pub fn unavailable(step: &Step, state: &[u32], action: ActionId) -> Error {
    let (state, action) = (step.states.show(state), braces(&step.actions.names(action)));
    Error::new(format!("the policy takes {action} in the state {state}, where it is not available"))
}
