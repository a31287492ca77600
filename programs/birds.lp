% Clingo style: an interval, a choice rule and an aggregate. Each of n birds exists with probability 0.4, and at least
% 60% of those that exist fly.
#const n = 4.
0.4::bird(1..n).
{ fly(X) } :- bird(X).
:- #sum{ 10,X : fly(X); -6,X : bird(X) } < 0.

#query(fly(1)).
#query(fly(1) | bird(1), not bird(2)).

% Bird 1 may fly whenever it exists. It must fly when at most one other exists, since 1 of 2 is under 60% and 2 of 3 is
% not: 0.4 * (0.6^3 + 3 * 0.4 * 0.6^2) = 0.2592. Without bird 2, it must unless both 3 and 4 exist: 1 - 0.4^2 = 0.84.
% run: query
% expect: /queries/0/lower = 0.2592
% expect: /queries/0/upper = 0.4
% expect: /queries/1/lower = 0.84
% expect: /queries/1/upper = 1

% With two birds, every bird that exists must fly.
% run: query -c n=2 --query fly(X)
% expect: /queries/1/query = "fly(2)"
% expect: /queries/1/lower = 0.4
