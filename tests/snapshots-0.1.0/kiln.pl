% run: solve --best-case --explain hot
% run: solve --horizon 2
% run: solve --ltl 'F<=2 hot' --summary
% run: transitions --state hot --action fire
state_fluent(hot). action(fire). action(rest).
[0.6,0.8]::hot(1) :- fire.
utility(hot(0), 3). utility(fire, -1).
violation(scorch) :- hot(0), fire.
sanction(scorch, 0.25).
