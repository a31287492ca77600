//! States and joint actions, and their names.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::tables::VarId;
use crate::base::distinct::Distinct;
use crate::base::error::{Error, Result, nearest};
use crate::base::graph::Csr;
use crate::base::id::{Id, id};
use crate::ground::process::{Fluent, FluentKind};
use crate::ground::program::{AtomId, GroundProgram};

/// The value of each fluent, in the order of their ids.
pub type State = Vec<u32>;
/// The position of the one `action` (0 if the program has none), then 0 or 1 for each action fluent.
/// Where the process lists its joint actions, it is just the position among them.
pub type Action = Vec<u32>;

id!(
    /// The place of a joint action among all of them, sorted by their atoms. Ties go to the lowest.
    pub ActionId
);

/// The most joint actions that are listed one by one.
const MOST_ACTIONS: f64 = (1 << 24) as f64;

/// A set of atoms as messages and tables print it.
pub fn braces(names: &[impl AsRef<str>]) -> String {
    format!("{{{}}}", names.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", "))
}

/// The variables of a state, or those of a joint action.
pub struct Space {
    pub variables: Vec<VarId>,
    /// Each atom, with its name.
    atoms: Vec<(AtomId, String)>,
    /// For each value of each variable, the positions of the atoms that hold then.
    axes: Vec<Csr<u32>>,
    lookup: Lookup,
    is_memory: Vec<bool>,
    by_name: FxHashMap<String, u32>,
    /// What the atoms are called in messages.
    noun: &'static str,
}

/// How an assignment is found from its true atoms.
#[derive(Clone)]
enum Lookup {
    /// The variable and the value under which each atom holds.
    Places(Vec<(usize, u32)>),
    /// There is one variable. These are all sorted sets of atoms that can hold, in ascending order, and their values.
    Listed { sets: Csr<u32>, values: Vec<u32> },
}

impl Space {
    /// A space in which at most one atom holds under each value.
    fn new(first: usize, named: Vec<Vec<Option<(AtomId, String)>>>, is_memory: Vec<bool>, noun: &'static str) -> Space {
        let (mut atoms, mut axes, mut places) = (Vec::new(), vec![Csr::default(); named.len()], Vec::new());
        for (axis, values) in named.into_iter().enumerate() {
            for (atom, value) in values.into_iter().zip(0..) {
                axes[axis].push(atom.is_some().then_some(atoms.len() as u32));
                places.extend(atom.is_some().then_some((axis, value)));
                atoms.extend(atom);
            }
        }
        let (variables, by_name) = ((first..first + axes.len()).map(VarId::new).collect(), by_name(&atoms));
        Space { variables, atoms, axes, lookup: Lookup::Places(places), is_memory, by_name, noun }
    }

    fn of_listed_actions(program: &GroundProgram, listed: &Csr<AtomId>) -> Space {
        let process = &program.process;
        let atoms = process.actions.iter().chain(&process.action_fluents).map(|&atom| (atom, program.show(atom)));
        let atoms = atoms.sorted_by(|a, b| a.1.cmp(&b.1)).collect_vec();
        let positions: FxHashMap<AtomId, u32> = atoms.iter().map(|&(atom, _)| atom).zip(0..).collect();
        let sets = listed.iter().map(|set| set.iter().map(|atom| positions[atom]).sorted_unstable().collect_vec());
        let is_idle = atoms.iter().map(|(atom, _)| process.idle_actions.binary_search(atom).is_ok()).collect_vec();
        let (mut axis, mut sorted, mut values, mut effects) =
            (Csr::default(), Csr::default(), Vec::new(), Distinct::default());
        for set in sets.sorted_unstable() {
            let value = effects.number(&set.iter().copied().filter(|&atom| !is_idle[atom as usize]).collect_vec());
            if value as usize == axis.len() {
                axis.push(set.iter().copied());
            }
            values.push(value);
            sorted.push(set);
        }
        let (variables, by_name) = (vec![VarId::new(process.fluents.len())], by_name(&atoms));
        let lookup = Lookup::Listed { sets: sorted, values };
        Space { variables, atoms, axes: vec![axis], lookup, is_memory: vec![false], by_name, noun: "action" }
    }

    /// The states of a program. Their variables come first in a step.
    pub fn of_states(program: &GroundProgram) -> Space {
        let axis = |fluent: &Fluent| {
            let named = |value| fluent.instance(value).map(|one| (one.now, program.terms.show(one.name)));
            (0..fluent.domain()).map(named).collect()
        };
        let fluents = &program.process.fluents;
        let is_memory = fluents.iter().map(|fluent| fluent.kind == FluentKind::Memory).collect();
        Space::new(0, fluents.iter().map(axis).collect(), is_memory, "fluent")
    }

    /// The number of values of each variable.
    pub fn domains(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator + Clone {
        self.axes.iter().map(Csr::len)
    }

    /// The same among the states whose monitors have empty memories.
    pub fn fresh_domains(&self) -> impl Iterator<Item = usize> {
        self.domains().zip(&self.is_memory).map(|(domain, &is_memory)| if is_memory { 1 } else { domain })
    }

    /// The number of assignments, which can be far more than a `usize` holds.
    pub fn size(&self) -> f64 {
        self.domains().map(|domain| domain as f64).product()
    }

    /// The *dense index* of an assignment, in which the last variable varies fastest.
    pub fn index(&self, values: &[u32]) -> usize {
        self.domains().zip(values).fold(0, |index, (domain, &value)| index * domain + value as usize)
    }

    /// The assignment with this dense index.
    pub fn at(&self, mut index: usize) -> Vec<u32> {
        let mut values = vec![0; self.axes.len()];
        for (value, domain) in values.iter_mut().zip(self.domains()).rev() {
            (*value, index) = ((index % domain) as u32, index / domain);
        }
        values
    }

    /// The atoms that hold under one value of one variable, and their names.
    pub fn held(&self, axis: usize, value: u32) -> impl Iterator<Item = (AtomId, &str)> {
        self.axes[axis][value as usize].iter().map(|&position| self.atom_at(position))
    }

    /// The same for a variable of the state, which has at most one.
    pub fn atom(&self, axis: usize, value: u32) -> Option<(AtomId, &str)> {
        self.held(axis, value).next()
    }

    /// The atom at a position that [`Space::find`] gave, and its name.
    pub fn atom_at(&self, position: u32) -> (AtomId, &str) {
        let (atom, name) = &self.atoms[position as usize];
        (*atom, name)
    }

    /// Every atom, whether or not it holds under some value.
    pub fn all_atoms(&self) -> impl Iterator<Item = (AtomId, &str)> {
        self.atoms.iter().map(|(atom, name)| (*atom, name.as_str()))
    }

    /// The variables as the inputs of a fragment.
    pub(super) fn inputs(&self) -> impl Iterator<Item = Csr<AtomId>> {
        self.axes.iter().map(|axis| {
            let mut input = Csr::default();
            axis.iter().for_each(|held| input.push(held.iter().map(|&position| self.atom_at(position).0)));
            input
        })
    }

    /// The open atoms that an assignment makes true.
    pub fn atoms(&self, values: &[u32]) -> Vec<AtomId> {
        values.iter().enumerate().flat_map(|(axis, &value)| self.held(axis, value)).map(|(atom, _)| atom).collect()
    }

    /// The names of the true atoms, sorted as text, without the monitors' memory.
    /// Results are listed in the order of these lists.
    pub fn names(&self, values: &[u32]) -> Vec<&str> {
        self.sorted_names(values, |axis| !self.is_memory[axis])
    }

    /// The names of the monitors' memories that are not empty, sorted as text.
    pub fn memory(&self, values: &[u32]) -> Vec<&str> {
        self.sorted_names(values, |axis| self.is_memory[axis] && values[axis] != 0)
    }

    pub fn is_memory(&self, axis: usize) -> bool {
        self.is_memory[axis]
    }

    pub fn has_memory(&self) -> bool {
        self.is_memory.contains(&true)
    }

    fn sorted_names(&self, values: &[u32], wanted: impl Fn(usize) -> bool) -> Vec<&str> {
        let axes = (0..values.len()).filter(|&axis| wanted(axis));
        let mut names: Vec<&str> = axes.flat_map(|axis| self.held(axis, values[axis])).map(|(_, name)| name).collect();
        names.sort_unstable();
        names
    }

    /// An assignment for a message, memory included: `{at(1,2), wet}`.
    pub fn show(&self, values: &[u32]) -> String {
        braces(&[self.names(values), self.memory(values)].concat())
    }

    /// The position of the atom with a name. Spaces outside quotes do not matter.
    pub fn find(&self, name: &str) -> Result<u32> {
        let known = self.by_name.get(name).or_else(|| self.by_name.get(&canonical(name)));
        known.copied().ok_or_else(|| {
            let error = Error::new(format!("`{name}` is not a declared {}", self.noun));
            match nearest(name, self.all_atoms().map(|(_, name)| name)) {
                Some(near) => error.help(format!("did you mean `{near}`?")),
                None => error,
            }
        })
    }

    /// The assignment whose true atoms have these names. A memory that is not named is empty.
    pub fn parse(&self, names: &[impl AsRef<str>]) -> Result<Vec<u32>> {
        self.assignment(names.iter().map(|name| self.find(name.as_ref())).collect::<Result<_>>()?)
    }

    /// The assignment whose true atoms have these positions.
    pub fn assignment(&self, positions: Vec<u32>) -> Result<Vec<u32>> {
        let places = match &self.lookup {
            Lookup::Places(places) => places,
            Lookup::Listed { sets, values } => return Ok(vec![values[self.listed(sets, positions)?]]),
        };
        let mut values = vec![None; self.axes.len()];
        for position in positions {
            let ((axis, value), (_, name)) = (places[position as usize], self.atom_at(position));
            if let Some(other) = values[axis].replace(value).filter(|&other| other != value) {
                let other = self.atom(axis, other).map_or("", |(_, other)| other);
                return Err(Error::new(format!("`{other}` and `{name}` cannot hold together")));
            }
        }
        let complete = |(axis, value): (usize, Option<u32>)| match (value, self.atom(axis, 0)) {
            (None, Some((_, first))) if !self.is_memory[axis] => {
                let others = if self.axes[axis].len() > 1 { " or one of its alternatives" } else { "" };
                Err(Error::new(format!("one {} is missing: name `{first}`{others}", self.noun)))
            }
            _ => Ok(value.unwrap_or(0)),
        };
        values.into_iter().enumerate().map(complete).collect()
    }

    fn listed(&self, sets: &Csr<u32>, mut positions: Vec<u32>) -> Result<usize> {
        positions.sort_unstable();
        positions.dedup();
        sets.binary_search(&positions).ok_or_else(|| {
            let names = braces(&positions.iter().map(|&position| self.atom_at(position).1).collect_vec());
            Error::new(format!("the action {names} is not available in any state"))
                .note("it breaks `max-nondef-actions`, or a constraint that reads only actions")
        })
    }

    /// The assignment in which nothing holds, if there is one.
    pub fn nothing(&self) -> Option<Vec<u32>> {
        self.parse(&[""; 0]).ok()
    }
}

fn by_name(atoms: &[(AtomId, String)]) -> FxHashMap<String, u32> {
    atoms.iter().map(|(_, name)| canonical(name)).zip(0..).collect()
}

/// A name without the spaces that stand outside its quotes. A prime, as in clingo's `f'(1)`, opens no quote.
fn canonical(name: &str) -> String {
    let (mut quote, mut is_escaped, mut in_word) = (None, false, false);
    let kept = name.chars().filter(|&letter| {
        match quote {
            None if letter == '"' || letter == '\'' && !in_word => quote = Some(letter),
            Some(opening) if letter == opening && !is_escaped => quote = None,
            _ => {}
        }
        is_escaped = letter == '\\' && !is_escaped;
        in_word = quote.is_none() && (letter.is_alphanumeric() || letter == '_' || in_word && letter == '\'');
        quote.is_some() || !letter.is_whitespace()
    });
    kept.collect()
}

/// The joint actions: one `action`, if there are any, with any subset of the action fluents. Or else those that
/// the process lists.
pub struct Actions {
    pub space: Space,
    /// The variable and the value of each action atom, sorted by name.
    sorted: Vec<(usize, u32)>,
}

impl Actions {
    /// The joint actions of a program. In a step, their variables follow those of the state.
    pub fn of(program: &GroundProgram) -> Actions {
        let process = &program.process;
        if let Some(listed) = &process.joint_actions {
            return Actions { space: Space::of_listed_actions(program, listed), sorted: Vec::new() };
        }
        let named = |&atom: &AtomId| Some((atom, program.show(atom)));
        let one = if process.actions.is_empty() { vec![None] } else { process.actions.iter().map(named).collect() };
        let axes: Vec<_> =
            [one].into_iter().chain(process.action_fluents.iter().map(|a| vec![None, named(a)])).collect();
        let is_memory = vec![false; axes.len()];
        let space = Space::new(process.fluents.len(), axes, is_memory, "action");
        let Lookup::Places(mut sorted) = space.lookup.clone() else { unreachable!("it is not listed") };
        sorted.sort_by_key(|&(axis, value)| space.atom(axis, value).map(|(_, name)| name));
        Actions { space, sorted }
    }

    /// The number of joint actions, unless they are too many to list. Only then have they ids.
    pub fn count(&self) -> Result<usize> {
        let size = self.space.size();
        if size > MOST_ACTIONS {
            let message = format!("this process has {size:.3e} joint actions, and the limit is {MOST_ACTIONS}");
            return Err(Error::limit(message).help("every `action_fluent` doubles them; an `action` adds only one"));
        }
        Ok(size as usize)
    }

    pub fn ids(&self) -> Result<impl ExactSizeIterator<Item = ActionId> + Clone + use<>> {
        Ok((0..self.count()?).map(ActionId::new))
    }

    /// The joint action with this id.
    pub fn get(&self, id: ActionId) -> Action {
        if self.space.axes.len() == 1 {
            return vec![id.0];
        }
        self.descend(|_, ids| ids.contains(&id.index())).0
    }

    pub fn id(&self, action: &[u32]) -> ActionId {
        if let [only] = *action {
            return ActionId(only);
        }
        self.descend(|(axis, value), _| action[axis] == value).1
    }

    /// The names of the atoms of a joint action, sorted as text.
    pub fn names(&self, id: ActionId) -> Vec<&str> {
        self.space.names(&self.get(id))
    }

    /// Builds a joint action from its atoms in sorted order. `take` is offered each atom that could come
    /// next, with the ids of the joint actions in which it does.
    fn descend(&self, take: impl Fn((usize, u32), std::ops::Range<usize>) -> bool) -> (Action, ActionId) {
        let mut action = vec![0; self.space.axes.len()];
        let mut fluents = action.len() - 1;
        // The `action` atoms still to come, while none has been taken.
        let mut missing = Some(self.sorted.len() - fluents).filter(|&actions| actions > 0);
        // A complete list sorts before the lists that extend it.
        let (mut id, mut first) = (0, usize::from(missing.is_none()));
        for &(axis, value) in &self.sorted {
            let completions = match (axis, &mut missing) {
                (0, None) => continue,
                (0, Some(actions)) => {
                    *actions -= 1;
                    1 << fluents
                }
                _ => {
                    fluents -= 1;
                    missing.unwrap_or(1) << fluents
                }
            };
            if take((axis, value), first..first + completions) {
                action[axis] = value;
                missing = missing.filter(|_| axis != 0);
                (id, first) = (first, first + usize::from(missing.is_none()));
            } else {
                first += completions;
            }
        }
        (action, ActionId::new(id))
    }
}
