% Disjunction, a constraint and an annotated disjunction. Each of two nurses works the day or the
% night. Demand is high, normal or (with the remaining 0.2) low. High demand needs both by day,
% and normal demand needs at least one.
%
% A constraint removes stable models and leaves the probabilities of the choices alone.
% Kim works by day in every stable model only under high demand, and in some under any: [0.3, 1].
% The night can be covered unless demand is high: [0, 0.7].
% run: query
% expect: /queries/0/lower = 0.3
% expect: /queries/0/upper = 1
% expect: /queries/1/lower = 0
% expect: /queries/1/upper = 0.7
%
% Someone surely works by day unless demand is low.
% run: query --query '(day(kim) | day(lou))'
% expect: /queries/0/lower = 0.8

nurse(kim). nurse(lou).
0.3::demand(high); 0.5::demand(normal).

day(N) ; night(N) :- nurse(N).
:- demand(high), night(_).
:- demand(normal), night(kim), night(lou).

covered :- night(_).

query(day(kim)). query(covered).
