% An ambulance meets red lights. Its norms conflict, and their priorities say which gives way.
state_fluent(red). state_fluent(urgent).
initially(red).
action(drive). action(wait).

0.5::red(1).
[0.1, 0.2]::urgent(1) :- not urgent(0).
urgent(1) :- urgent(0), wait.

% Two hard norms. At a red light with an urgent patient, one of them must be broken.
violation(delay) :- urgent(0), wait.
violation(red_light) :- red(0), drive.
priority(delay, 1).

% A soft norm: it is broken where that pays.
violation(idling) :- wait.
sanction(idling, 0.5).

utility(drive, 2).

% The norms leave one choice worth making: wait at a red light unless it is urgent. Averaged over the light,
% a calm state is worth C = 0.75 + 0.9 (0.9 C + 0.1 (2 + 0.9 C)) = 0.93/0.109, and the start 1.25 less.
% Red lights are run most at the rate 0.2: N = 0.9 (0.8 N + 0.2 (0.5 + 0.9 N)) = 0.09/0.118 times.
% Without that norm, the ambulance would always drive, for 20.
% run: solve
% expect: /value = 7.282110092
% expect: /norms/0/kept = true
% expect: /norms/2/violations = 0.762711864
% expect: /norms/2/cost = 12.717889908
