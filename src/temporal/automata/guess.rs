//! Büchi automata that are good for MDPs: a policy can make their guesses from the past alone, and lose no
//! probability by it (Hahn, Perez, Schewe, Somenzi, Trivedi and Wojtczak, 2020). Both offer at most two choices.

use super::{ACCEPTING, Automaton, Letters, Priority, Stage, WAITING};
use crate::base::error::Result;
use crate::base::graph::Components;
use crate::base::id::Id;

/// The Büchi automaton that guesses when a parity automaton has seen the last priority below an even one.
/// It is limit-deterministic if the parity automaton is deterministic.
pub fn commit(parity: Automaton, letters: &mut Letters) -> Result<Automaton> {
    if parity.top_priority() <= WAITING {
        return Ok(parity);
    }
    let component = Components::new(&parity.successors()).of;
    let buchi = letters.build((Automaton::START, None::<Priority>), |_, &(stage, least)| {
        let mut moves = Vec::new();
        for edge in &parity.edges[stage] {
            let recurs = component[stage.index()] == component[edge.target.index()];
            match least {
                Some(least) if recurs && edge.priority >= least => {
                    moves.push((edge.label, (edge.target, Some(least)), Priority::from(edge.priority != least)));
                }
                Some(_) => {}
                None => {
                    moves.push((edge.label, (edge.target, None), WAITING));
                    if recurs && edge.priority.is_multiple_of(2) {
                        moves.push((edge.label, (edge.target, Some(edge.priority)), WAITING));
                    }
                }
            }
        }
        Ok(moves)
    })?;
    buchi.minimize(letters)
}

/// The slim automaton. A state has the states that the runs are in, and flags those reached through an accepting
/// edge since the last success. It succeeds when all are flagged, or by choosing to keep only the flagged ones.
pub fn slim(buchi: &Automaton, letters: &mut Letters) -> Result<Automaton> {
    let slim = letters.build(vec![(Automaton::START, false)], |letters, runs| {
        let edges = runs.iter().flat_map(|&(stage, flagged)| {
            buchi.edges[stage]
                .iter()
                .map(move |edge| (edge.label, (edge.target, flagged || edge.priority == ACCEPTING)))
        });
        let mut moves = Vec::new();
        for (label, mut next) in letters.classes(edges)? {
            next.sort_unstable_by_key(|&(stage, flagged)| (stage, !flagged));
            next.dedup_by_key(|&mut (stage, _)| stage);
            let kept: Vec<(Stage, bool)> = next.iter().filter(|run| run.1).map(|&(stage, _)| (stage, false)).collect();
            if kept.len() < next.len() {
                moves.push((label, next, WAITING));
            }
            if !kept.is_empty() {
                moves.push((label, kept, ACCEPTING));
            }
        }
        Ok(moves)
    })?;
    slim.minimize(letters)
}
