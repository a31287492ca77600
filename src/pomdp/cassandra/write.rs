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
use crate::model::braces;
use crate::pomdp::model::{ActionId, ObservationId, Outcome, Pomdp, StateId, gather, normalize, tidied};

const KEYWORDS: &str =
    "discount values states actions observations start include exclude reset uniform identity reward cost T O R";

type Sightings = Vec<(ObservationId, f64)>;

/// The states of the file: those of the process, then the copies.
pub struct Layout {
    pub states: IndexSet<(StateId, Option<ObservationId>), FxBuildHasher>,
    /// The table O. It is empty where there are copies.
    sightings: FxHashMap<(ActionId, StateId), Sightings>,
}

impl Layout {
    pub fn new(pomdp: &Pomdp) -> Layout {
        let mut states: IndexSet<_, _> = pomdp.states.ids().map(|state| (state, None)).collect();
        let sightings = sightings(pomdp).unwrap_or_else(|| {
            states
                .extend(pomdp.rows.iter().flatten().map(|outcome| (outcome.next, Some(outcome.observation))).sorted());
            FxHashMap::default()
        });
        Layout { states, sightings }
    }

    fn entered(&self, outcome: &Outcome) -> usize {
        self.states.get_index_of(&(outcome.next, Some(outcome.observation))).unwrap_or(outcome.next.index())
    }
}

/// The distribution of observations after each action and end state, if the state before makes no difference.
fn sightings(pomdp: &Pomdp) -> Option<FxHashMap<(ActionId, StateId), Sightings>> {
    let mut table = FxHashMap::<_, Sightings>::default();
    for (state, action) in itertools::iproduct!(pomdp.states.ids(), pomdp.actions.ids()) {
        let mut joint =
            pomdp.row(state, action).iter().map(|step| ((step.next, step.observation), step.probability)).collect();
        gather(&mut joint);
        for arrivals in joint.chunk_by(|a, b| a.0.0 == b.0.0) {
            let mut row: Sightings = arrivals.iter().map(|&((_, seen), chance)| (seen, chance)).collect();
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
    let breaks = |outcome| pomdp.violated(outcome).find(|norm| norm.sanction.is_none());
    if let Some(norm) = pomdp.rows.iter().flatten().find_map(breaks) {
        return Err(Error::new(format!("a .pomdp file cannot state the hard norm {}", norm.name))
            .help(format!("`sanction({}, Cost)` makes it part of the reward", norm.name)));
    }
    if let Some((state, action)) = pomdp.unavailable() {
        let (action, state) = (braces(&pomdp.actions[action]), pomdp.show(state));
        return Err(Error::new(format!(
            "a .pomdp file cannot state that the action {action} is not available in the state {state}"
        )));
    }
    Ok(Text { pomdp, discount, layout: Layout::new(pomdp) }.to_string())
}

/// Names that every reader accepts, as near to the atoms as they can be. `state(a)` gives `a`.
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

struct Text<'a> {
    pomdp: &'a Pomdp,
    discount: f64,
    layout: Layout,
}

impl Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Text { pomdp, layout, .. } = self;
        let state = |&(state, seen): &(StateId, Option<ObservationId>)| {
            let seen = seen
                .into_iter()
                .flat_map(|seen| ["seen"].into_iter().chain(pomdp.observations[seen].iter().map(|atom| &**atom)));
            pomdp.states[state]
                .atoms
                .iter()
                .chain(&pomdp.states[state].memory)
                .map(|atom| &**atom)
                .chain(seen)
                .collect()
        };
        let states = names(layout.states.iter().map(state), 's');
        let actions = names(pomdp.actions.iter().map(|atoms| atoms.iter().map(|atom| &**atom).collect()), 'a');
        let mut observations =
            names(pomdp.observations.iter().map(|atoms| atoms.iter().map(|atom| &**atom).collect()), 'o');
        observations.resize(observations.len().max(1), "none".to_owned());
        writeln!(out, "discount: {}\nvalues: reward", decimal(self.discount))?;
        for (kind, names) in [("states", &states), ("actions", &actions), ("observations", &observations)] {
            writeln!(out, "{kind}: {}", if counted(names) { names.len().to_string() } else { names.join(" ") })?;
        }
        let mut start = vec![0.0; states.len()];
        pomdp.start.iter().for_each(|&(state, weight)| start[state.index()] = weight);
        writeln!(out, "start: {}", start.into_iter().map(decimal).join(" "))?;

        for (action, name) in pomdp.actions.ids().zip(&actions) {
            writeln!(out)?;
            for (position, &(state, seen)) in layout.states.iter().enumerate() {
                let (head, row) = (format!("{name} : {}", states[position]), pomdp.row(state, action));
                // A run that has ended stays where it is, and earns nothing.
                let mut moves = row
                    .iter()
                    .map(|step| (layout.entered(step), step.probability))
                    .pad_using(1, |_| (position, 1.0))
                    .collect();
                gather(&mut moves);
                moves.iter().try_for_each(|&(next, chance)| {
                    writeln!(out, "T: {head} : {} {}", states[next], decimal(chance))
                })?;
                let certain = vec![(seen.unwrap_or(ObservationId(0)), 1.0)];
                for &(seen, chance) in layout.sightings.get(&(action, state)).unwrap_or(&certain) {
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
