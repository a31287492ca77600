% A deferred reward. Wheat yields at once, but exhausts the field in 30 years. An orchard yields nothing for 30 years,
% and then for ever, unless a frost kills the saplings in the year of planting.
state_fluent(year(N), multivalued) :- between(0, 30, N).
state_fluent(field(F), multivalued) :- member(F, [bare, wheat, trees]).
initially(year(0)). initially(field(bare)).
action(sow). action(plant). action(wait).

:- wait, year(0, 0).
:- not wait, not year(0, 0).
year(M, 1) :- year(N, 0), M is min(30, N + 1).

0.1::frost.
field(wheat, 1) :- sow.
field(trees, 1) :- plant, not frost.
field(bare, 1) :- plant, frost.
field(F, 1) :- wait, field(F, 0).

harvest :- field(wheat, 0), not year(30, 0).
harvest :- field(trees, 0), year(30, 0).
utility(harvest, 1).

% Only the orchard yields for ever, and it survives nine times in ten.
% run: solve --ltl 'G F harvest' --summary
% expect: /value = 0.9
% run: learn --ltl 'G F harvest' --episodes 50000 --summary
% expect: /value = 0.9
% A discounted reward prefers the wheat: 0.9 + ... + 0.9^29 = 9 (1 - 0.9^29).
% run: solve --summary
% expect: /value = 8.576088 +- 1e-5
