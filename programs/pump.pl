% A pump wears out unseen, and then delivers little and often rattles. The operator can run it, inspect it
% or repair it. A hard norm forbids running it four times in a row.
%
% One run wears it with probability 0.1, so a rattle gives 0.1 * 0.7 / (0.1 * 0.7 + 0.9 * 0.2) = 0.28.
% run: belief --history 'run:rattle'
% expect: /belief/1/probability = 0.28
%
% A new pump earns 10, and then 0.9 * 10 + 0.1 * 2 = 9.2. A repair would come too late to pay.
% run: solve --discount 1 --horizon 2
% expect: /value = 19.2
%
% run: solve
% expect: /norms/0/kept = true

state_fluent(worn).
action(run). action(inspect). action(repair).
observation(rattle).

0.1::worn(1) :- run.
worn(1) :- worn(0), not repair.

0.7::rattle :- run, worn(1).
0.2::rattle :- run, not worn(1).
rattle :- inspect, worn(1).

full_flow :- run, not worn(0).
trickle :- run, worn(0).
utility(full_flow, 10). utility(trickle, 2). utility(inspect, -1). utility(repair, -8).

forbidden(overuse, seq(run, seq(run, seq(run, run)))).
