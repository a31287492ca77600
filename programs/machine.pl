% A machine wears out at a rate that is known only roughly. When should it be serviced?
state_fluent(condition(C), multivalued) :- member(C, [good, worn, broken]).
initially(condition(good)).
action(run). action(service).

% A broken machine cannot run.
:- run, condition(broken, 0).

[0.1, 0.3]::wears :- run.
condition(good, 1) :- service.
condition(good, 1) :- run, condition(good, 0), not wears.
condition(worn, 1) :- condition(good, 0), wears.
condition(worn, 1) :- run, condition(worn, 0), not wears.
condition(broken, 1) :- condition(worn, 0), wears.

utility(run, 10) :- condition(good, 0).
utility(run, 8) :- condition(worn, 0).
utility(service, -5) :- not condition(broken, 0).
utility(service, -20) :- condition(broken, 0).

% Servicing a worn machine gives V = 10 + 0.9 ((1 - p) V + p (-5 + 0.9 V)) at the rate of wear p:
% 8.65/0.127 at p = 0.3, and 9.55/0.109 at p = 0.1.
% run: solve --best-case --explain condition(worn)
% expect: /value = 68.11023622
% expect: /best_case = 87.6146789
% expect: /policy/2/action = ["service"]
% run: evaluate --policy policies/cautious.pl
% expect: /lower = 68.11023622
% expect: /upper = 87.6146789
% Running until it breaks gives V = (10 + 0.9 p W)/(0.1 + 0.9 p), with W = (8 + 0.9 p (-20 + 0.9 V))/(0.1 + 0.9 p).
% run: evaluate --policy policies/thrifty.csv
% expect: /lower = 61.74779071
% expect: /upper = 85.31759805
% In two steps, 10 + 0.7 * 10 + 0.3 * 8.
% run: solve --horizon 2 --discount 1
% expect: /value = 19.4
