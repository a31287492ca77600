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
