//! The rows of a policy that a page lists.

use itertools::Itertools;
use serde::Serialize;

use super::evenly;
use super::policy::NamedPolicy;

/// The most states that are all listed.
const WHOLE: usize = 5000;
/// Of more states, this many with the highest values are listed, as many with the lowest, and twice as many between.
const EXTREMES: usize = 500;

/// The state, action and value of each row, whether a run can start there, and the value as text.
/// Starts come first, then higher values.
#[derive(Serialize)]
pub struct StateList(Vec<(String, String, f64, bool, String)>);

impl StateList {
    pub fn new(policy: &NamedPolicy) -> StateList {
        let count = policy.len();
        let mut ranked = policy.table.values.iter().copied().zip(0..count).collect_vec();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let ranks = if count <= WHOLE {
            (0..count).collect_vec()
        } else {
            (0..EXTREMES).chain(evenly(count, 2 * EXTREMES)).chain(count - EXTREMES..count).sorted().collect()
        };
        let starts = policy.table.starts.iter().copied().sorted().dedup().collect_vec();
        let states = starts.iter().copied().take(EXTREMES).chain(ranks.into_iter().map(|rank| ranked[rank].1));
        let row = |state| {
            let is_start = starts.binary_search(&state).is_ok();
            (
                policy.state_name(state),
                policy.action_name(policy.action(state)),
                policy.value(state),
                is_start,
                policy.value_text(state),
            )
        };
        StateList(states.unique().map(row).collect())
    }
}
