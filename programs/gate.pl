% A rover must get through a gate and stay inside. The gate's motor is worn: it opens with a probability that may be
% as low as 0. Climbing the fence works 70 to 90 times in 100, and otherwise breaks the rover.
% Once inside, a guard may take it out for one inspection, at any time, or never.
state_fluent(at(P), multivalued) :- member(P, [outside, inside, office, broken]).
state_fluent(inspected).
initially(at(outside)).
action(knock). action(climb).
:- climb, not at(outside, 0).

[0, 0.6]::opens.
[0.7, 0.9]::holds.
at(inside, 1) :- at(outside, 0), knock, opens.
at(outside, 1) :- at(outside, 0), knock, not opens.
at(inside, 1) :- climb, holds.
at(broken, 1) :- climb, not holds.
at(broken, 1) :- at(broken, 0).

at(office, 1) ; at(inside, 1) :- at(inside, 0), not inspected(0).
at(inside, 1) :- at(inside, 0), inspected(0).
at(inside, 1) :- at(office, 0).
inspected(1) :- at(office, 1).
inspected(1) :- inspected(0).

% The gate may never open, so the rover climbs. One inspection does not matter to `F G`.
% run: solve --ltl 'F G at(inside)' --best-case
% expect: /value = 0.7
% expect: /best_case = 0.9
% With luck on its side, it knocks until the gate opens.
% run: solve --ltl 'F G at(inside)' --criterion maximax --summary
% expect: /value = 1
% The guard can spoil a goal that allows no inspection.
% run: solve --ltl 'at(outside) U G at(inside)' --summary
% expect: /value = 0
