% One total choice can have several stable models. On a dry day the commuter cycles or walks,
% and the program does not say which. In the rain they take the bus.
%
% They cycle in some stable model of every dry day, and in all the stable models of none: [0, 0.7].
% They are outdoors in every stable model of a dry day: 0.7.
% run: query
% expect: /queries/0/lower = 0
% expect: /queries/0/upper = 0.7
% expect: /queries/1/lower = 0.7
% expect: /queries/1/upper = 0.7
%
% The bus is late half of the time, and a walker always is. If they always walk when it is dry,
% P(rain | late) = 0.15 / (0.15 + 0.7) = 3/17. If they never do, only rain makes them late.
% run: query --query rain --given late --exact
% expect: /queries/0/lower_exact = "3/17"
% expect: /queries/0/upper_exact = "1"
%
% run: check
% expect: /stratified = false
% expect: /consistent = true

0.3::rain.
bus :- rain.
cycle :- not rain, not walk.
walk :- not rain, not cycle.

outdoors :- cycle.
outdoors :- walk.
0.5::late :- bus.
late :- walk.

query(cycle). query(outdoors).
