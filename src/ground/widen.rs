//! ε-contamination (Huber, 1964): each precise choice P becomes the set of all (1 − ε) P + ε Q, for any distribution Q
//! over the outcomes that P allows. That set is exactly the distributions that give each outcome at least (1 − ε) of
//! its probability, so intervals state it. With ε = 0.1:
//!
//! ```text
//! 0.3::a.            becomes    [0.27,0.37]::a.
//! 0.3::a; 0.5::b.    becomes    exactly_one([0.27,0.37]::a; [0.45,0.55]::b; [0.18,0.28]::otherwise).
//! ```

use num_traits::{One, Zero};
use rustc_hash::FxHashMap;

use super::program::{Alternative, GroundProgram, Label, LabelId};
use crate::base::term::Rational;

/// `share` is ε, from 0 to 1. A choice that has an interval already, or only one outcome, stays as it is.
pub fn widen(program: &mut GroundProgram, share: &Rational) {
    let mut widened: FxHashMap<Rational, LabelId> = FxHashMap::default();
    let mut label = |program: &mut GroundProgram, probability: &Rational| {
        *widened.entry(probability.clone()).or_insert_with(|| {
            let low = (Rational::one() - share) * probability;
            program.labels.push(Label { high: if probability.is_zero() { low.clone() } else { &low + share }, low })
        })
    };
    for choice in program.choices.ids() {
        let outcomes = program.outcome_labels(choice);
        if program.is_interval(choice) || outcomes.iter().any(|outcome| outcome.low.is_one()) {
            continue;
        }
        let (rest, heads) = outcomes.split_last().expect("\"none of them\" is an outcome");
        for (position, head) in heads.iter().enumerate() {
            program.choices[choice].alternatives[position].label = label(program, &head.low);
        }
        if heads.len() > 1 {
            // The heads' upper bounds alone would let "none of them" fall below its own share.
            if !rest.low.is_zero() {
                let (atom, head) = (program.auxiliary_atom(), program.terms.constant("otherwise"));
                let label = label(program, &rest.low);
                program.choices[choice].alternatives.push(Alternative { atom, label, head });
            }
            program.choices[choice].exhaustive = true;
        }
    }
}
