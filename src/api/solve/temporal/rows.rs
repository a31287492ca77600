//! A strategy as the named rows of a policy.

use rayon::prelude::*;

use crate::api::Decision;
use crate::base::error::Result;
use crate::model::ActionId;
use crate::plan::mask::NO_ACTION;
use crate::policy::names::Namer;
use crate::temporal::automata::Stage;
use crate::temporal::controller::Staged;
use crate::temporal::game::Solved;
use crate::temporal::product::{Board, Position, Product};

/// One row of a policy.
pub(in crate::api) fn row(namer: &Namer, state: &[u32], stage: Stage, action: Option<ActionId>, value: f64) -> Staged {
    Staged { decision: namer.decision(state, action.map_or(NO_ACTION, |action| action.0), value), stage: stage.0 }
}

/// Sorts rows by name, and keeps one for each state and stage.
pub(in crate::api) fn sorted(mut rows: Vec<Staged>) -> Vec<Staged> {
    fn key(row: &Staged) -> impl Ord + '_ {
        (&row.decision.state, &row.decision.memory, row.stage)
    }
    rows.par_sort_by(|one, other| key(one).cmp(&key(other)));
    rows.dedup_by(|one, other| key(one) == key(other));
    rows
}

/// What a strategy does at some positions, as the rows of a policy.
pub(in crate::api) fn staged(
    Board { step, rows, .. }: Board,
    product: &Product,
    solved: &Solved,
    listed: fn(&Position) -> bool,
) -> Result<Vec<Staged>> {
    let namer = Namer::new(step);
    let named = product.positions.iter().filter(|(position, _)| listed(position)).map(|&(position, node)| {
        Ok(row(
            &namer,
            &rows.states.get(position.state),
            position.memory,
            product.action(position, solved)?,
            solved.lower[node],
        ))
    });
    named.collect::<Result<_>>().map(sorted)
}

/// Rows as a result shows them, with the stage among the memory if there are several.
pub(in crate::api) fn decisions(rows: Vec<Staged>, stages: usize) -> Vec<Decision> {
    let names: Vec<std::sync::Arc<str>> = (0..stages).map(|stage| format!("stage({stage})").into()).collect();
    let shown = |Staged { mut decision, stage }| {
        if stages > 1 {
            decision.memory.push(names[stage as usize].clone());
            decision.memory.sort();
        }
        decision
    };
    rows.into_iter().map(shown).collect()
}
