//! Büchi automata that are good for MDPs: a policy can make their guesses from the past alone, and lose no
//! probability by it (Hahn, Perez, Schewe, Somenzi, Trivedi and Wojtczak, 2020). Both offer at most two choices.
//!
//! For `F (a & X a)` on a fair coin, guessing at an `a` that the next letter is `a` too succeeds only half the time, though
//! the formula holds almost surely. The automata here guess only that something has happened for the last time, and such a
//! guess can be delayed until it is almost certain.

use super::{ACCEPTING, Alphabet, Automaton, AutomatonState, Priority, REJECTING};
use crate::base::error::Result;
use crate::base::graph::Components;
use crate::base::id::Id;

/// The Büchi automaton that guesses when a parity automaton has seen the last priority below an even one.
/// It is limit-deterministic if the parity automaton is deterministic.
pub fn limit_deterministic(parity: Automaton, alphabet: &mut Alphabet) -> Result<Automaton> {
    if parity.top_priority() <= REJECTING {
        return Ok(parity);
    }
    let component = Components::new(&parity.successors()).of;
    let buchi = alphabet.build((Automaton::START, None::<Priority>), |_, &(state, least)| {
        let mut moves = Vec::new();
        for edge in &parity.edges[state] {
            let recurs = component[state.index()] == component[edge.target.index()];
            match least {
                Some(least) if recurs && edge.priority >= least => {
                    moves.push((edge.label, (edge.target, Some(least)), Priority::from(edge.priority != least)));
                }
                Some(_) => {}
                None => {
                    moves.push((edge.label, (edge.target, None), REJECTING));
                    if recurs && edge.priority.is_multiple_of(2) {
                        moves.push((edge.label, (edge.target, Some(edge.priority)), REJECTING));
                    }
                }
            }
        }
        Ok(moves)
    })?;
    buchi.minimize(alphabet)
}

/// The slim automaton. A state has the states that the runs are in, and flags those reached through an accepting
/// edge since the last success. It succeeds when all are flagged, or by choosing to keep only the flagged ones.
pub fn slim(buchi: &Automaton, alphabet: &mut Alphabet) -> Result<Automaton> {
    let slim = alphabet.build(vec![(Automaton::START, false)], |alphabet, runs| {
        let edges = runs.iter().flat_map(|&(state, flagged)| {
            buchi.edges[state]
                .iter()
                .map(move |edge| (edge.label, (edge.target, flagged || edge.priority == ACCEPTING)))
        });
        let mut moves = Vec::new();
        for (label, mut next) in alphabet.classes(edges)? {
            next.sort_unstable_by_key(|&(state, flagged)| (state, !flagged));
            next.dedup_by_key(|&mut (state, _)| state);
            let kept: Vec<(AutomatonState, bool)> =
                next.iter().filter(|run| run.1).map(|&(state, _)| (state, false)).collect();
            if kept.len() < next.len() {
                moves.push((label, next, REJECTING));
            }
            if !kept.is_empty() {
                moves.push((label, kept, ACCEPTING));
            }
        }
        Ok(moves)
    })?;
    slim.minimize(alphabet)
}
