% Concurrent actions, and a condition that is derived.
action_fluent(south). action_fluent(north).
state_fluent(low).
0.4::low(1) :- south.
0.5::low(1) :- north.
strained :- low(0), north.
strained :- low(0), south.
utility(south, 3). utility(north, 2).
forbidden(cool, seq(south, south)).
forbidden(cool, seq(north, seq(north, north))).
obliged(pause, seq(any, neg(either(south, north)))) :- strained.
sanction(pause, 1).
