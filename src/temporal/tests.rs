use super::reach;
use crate::base::budget::Budget;
use crate::ground::program::AtomId;
use crate::model::{ActionId, Extreme, LabelId, RowsBuilder, Shape, StateId};

/// A policy gambles with probability 0.2, and otherwise waits. A gamble hits the target with probability 0.3, and
/// otherwise ends the run. Waiting ends it half the time. So p = 0.2 * 0.3 + 0.8 * 0.5 * p, which is 0.1.
#[test]
fn a_target_is_reached_under_the_weights_of_a_policy() {
    let (mut builder, [here, over]) = (RowsBuilder::new(2, Vec::new()), [0, 1].map(StateId));
    let (plain, hit) = (LabelId(0), builder.push_label(vec![AtomId(0)]));
    let gamble = builder.push_shape(Shape::of_outcomes([(0.3, 0.0, hit), (0.7, 0.0, plain)]));
    let wait = builder.push_shape(Shape::of_outcomes([(0.5, 0.0, plain), (0.5, 0.0, plain)]));
    builder.push_row(ActionId(0), 0.0, gamble, [here, over]).unwrap();
    builder.push_row(ActionId(1), 0.0, wait, [here, over]).unwrap();
    (0..2).for_each(|_| _ = builder.end_state());
    let (rows, budget) = (builder.finish(), Budget::unlimited());
    let found = reach(&rows, Some(&[0.2, 0.8]), |label| label == hit, Extreme::Max, 1e-9, 0, &budget).unwrap();
    assert!(found.states[here].unwrap().error_of(0.1) < 1e-13);
    assert_eq!(found.states[over].unwrap().upper(), 0.0);
}
