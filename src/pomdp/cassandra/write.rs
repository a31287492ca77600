//! The writer of `.pomdp` files.
//!
//! In the format, an observation depends only on the action and the end state. Where a process's also depends on the
//! state before, each state gets a copy for each observation that can be made on entering it.

use std::fmt::{self, Display, Formatter};

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::model::{ActionId, Outcome, StateId, braces};
use crate::pomdp::belief::{add_up, normalize};
use crate::pomdp::load::tidied;
use crate::pomdp::model::{ObservationId, Pomdp};

const KEYWORDS: &str =
    "discount values states actions observations start include exclude reset uniform identity reward cost T O R";

type ObservationRow = Vec<(ObservationId, f64)>;

/// The states of the file: those of the process, then the copies.
pub struct FileStates {
    pub states: IndexSet<(StateId, Option<ObservationId>), FxBuildHasher>,
    /// The table O. It is empty where there are copies.
    observation_function: FxHashMap<(ActionId, StateId), ObservationRow>,
}

impl FileStates {
    pub fn new(pomdp: &Pomdp) -> FileStates {
        let mut states: IndexSet<_, _> = pomdp.rows.state_ids().map(|state| (state, None)).collect();
        let observation_function = observation_function(pomdp).unwrap_or_else(|| {
            states.extend(all_outcomes(pomdp).map(|it| (it.next, Some(pomdp.observation(it.label)))).sorted());
            FxHashMap::default()
        });
        FileStates { states, observation_function }
    }

    fn entered(&self, next: StateId, seen: ObservationId) -> usize {
        self.states.get_index_of(&(next, Some(seen))).unwrap_or(next.index())
    }
}

fn all_outcomes(pomdp: &Pomdp) -> impl Iterator<Item = Outcome> {
    pomdp.rows.state_ids().flat_map(|state| pomdp.rows.of(state)).flat_map(|row| row.outcomes())
}

/// The distribution of observations after each action and end state, if the state before makes no difference.
fn observation_function(pomdp: &Pomdp) -> Option<FxHashMap<(ActionId, StateId), ObservationRow>> {
    let mut table = FxHashMap::<_, ObservationRow>::default();
    for (state, action) in pomdp.state_actions() {
        let outcomes = pomdp.outcomes(state, action);
        let mut joint = outcomes.map(|(chance, it)| ((it.next, pomdp.observation(it.label)), chance)).collect();
        add_up(&mut joint);
        for arrivals in joint.chunk_by(|a, b| a.0.0 == b.0.0) {
            let mut row: ObservationRow = arrivals.iter().map(|&((_, seen), chance)| (seen, chance)).collect();
            normalize(&mut row);
            let known = table.entry((action, arrivals[0].0.0)).or_insert_with(|| row.clone());
            if known.len() != row.len()
                || known.iter().zip(&row).any(|(a, b)| a.0 != b.0 || (a.1 - b.1).abs() > 1e-13 * a.1)
            {
                return None;
            }
        }
    }
    Some(table)
}

/// The text of a `.pomdp` file with the same values and policies, or why the format cannot state the process.
pub fn write(pomdp: &Pomdp, discount: f64) -> Result<String> {
    let breaks = |outcome: Outcome| pomdp.violated(outcome.label).find(|norm| norm.sanction.is_none());
    if let Some(norm) = all_outcomes(pomdp).find_map(breaks) {
        return Err(Error::new(format!("a .pomdp file cannot state the hard norm {}", norm.name))
            .help(format!("`sanction({}, Cost)` makes it part of the reward", norm.name)));
    }
    if let Some((state, action)) = pomdp.unavailable() {
        let (action, state) = (braces(&pomdp.names.actions[action]), pomdp.show(state));
        return Err(Error::new(format!(
            "a .pomdp file cannot state that the action {action} is not available in the state {state}"
        )));
    }
    Ok(FileText { pomdp, discount, layout: FileStates::new(pomdp) }.to_string())
}

/// Declaration that every reader accepts, as near to the atoms as they can be. `state(a)` gives `a`.
fn names<'a>(sets: impl Iterator<Item = Vec<&'a str>>, prefix: char) -> Vec<String> {
    let word = |atom: &'a str| {
        let bare = ["state(", "observed("].iter().find_map(|wrapper| atom.strip_prefix(wrapper)).unwrap_or(atom);
        bare.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter))
            .filter(|part| !part.is_empty())
    };
    let names = sets
        .map(|atoms| if atoms.is_empty() { "none".to_owned() } else { atoms.into_iter().flat_map(word).join("_") })
        .collect_vec();
    let valid = |name: &String| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.parse::<f64>().is_err()
            && !KEYWORDS.split(' ').contains(&&name[..])
    };
    if names.iter().all_unique() && names.iter().all(valid) || counted(&names) {
        return names;
    }
    names.iter().enumerate().map(|(index, name)| format!("{prefix}{index}_{name}")).collect()
}

fn counted(names: &[String]) -> bool {
    names.iter().enumerate().all(|(index, name)| *name == index.to_string())
}

/// Fifteen digits, with a point and no exponent.
fn decimal(value: f64) -> String {
    let text = tidied(value).to_string();
    if text.contains('.') { text } else { text + ".0" }
}

struct FileText<'a> {
    pomdp: &'a Pomdp,
    discount: f64,
    layout: FileStates,
}

impl Display for FileText<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let FileText { pomdp, layout, .. } = self;
        let state = |&(state, seen): &(StateId, Option<ObservationId>)| {
            let seen = seen
                .into_iter()
                .flat_map(|seen| ["seen"].into_iter().chain(pomdp.names.observations[seen].iter().map(|atom| &**atom)));
            pomdp.names.states[state]
                .atoms
                .iter()
                .chain(&pomdp.names.states[state].memory)
                .map(|atom| &**atom)
                .chain(seen)
                .collect()
        };
        let states = names(layout.states.iter().map(state), 's');
        let actions = names(pomdp.names.actions.iter().map(|atoms| atoms.iter().map(|atom| &**atom).collect()), 'a');
        let mut observations =
            names(pomdp.names.observations.iter().map(|atoms| atoms.iter().map(|atom| &**atom).collect()), 'o');
        observations.resize(observations.len().max(1), "none".to_owned());
        writeln!(out, "discount: {}\nvalues: reward", decimal(self.discount))?;
        for (kind, names) in [("states", &states), ("actions", &actions), ("observations", &observations)] {
            writeln!(out, "{kind}: {}", if counted(names) { names.len().to_string() } else { names.join(" ") })?;
        }
        let mut start = vec![0.0; states.len()];
        pomdp.start.iter().for_each(|&(state, weight)| start[state.index()] = weight);
        writeln!(out, "start: {}", start.into_iter().map(decimal).join(" "))?;

        for (action, name) in pomdp.names.actions.ids().zip(&actions) {
            writeln!(out)?;
            for (position, &(state, seen)) in layout.states.iter().enumerate() {
                let (head, row) = (format!("{name} : {}", states[position]), pomdp.outcomes(state, action));
                // A run that has ended stays where it is, and earns nothing.
                let mut moves = row
                    .map(|(chance, it)| (layout.entered(it.next, pomdp.observation(it.label)), chance))
                    .pad_using(1, |_| (position, 1.0))
                    .collect();
                add_up(&mut moves);
                moves.iter().try_for_each(|&(next, chance)| {
                    writeln!(out, "T: {head} : {} {}", states[next], decimal(chance))
                })?;
                let certain = vec![(seen.unwrap_or(ObservationId(0)), 1.0)];
                for &(seen, chance) in layout.observation_function.get(&(action, state)).unwrap_or(&certain) {
                    writeln!(out, "O: {head} : {} {}", observations[seen.index()], decimal(chance))?;
                }
                let reward = pomdp.expected(state, action, |outcome| outcome.reward);
                if reward != 0.0 {
                    writeln!(out, "R: {head} : * : * {}", decimal(reward))?;
                }
            }
        }
        Ok(())
    }
}
