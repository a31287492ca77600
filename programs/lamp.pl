% A lamp with a worn switch. Pressing it lights the lamp with a probability that is known only to lie
% between 0.6 and 0.9. A lamp that is lit burns out with probability 0.1 in each step, for good.
state_fluent(lit).
state_fluent(broken).
action(press).
action(wait).

[0.6,0.9]::catches.
0.1::burns_out :- lit(0).
lit(1) :- press, catches, not lit(0), not broken(0).
lit(1) :- lit(0), not burns_out.
broken(1) :- burns_out.
broken(1) :- broken(0).
:- press, lit(0).

utility(lit(0), 1).
utility(press, -0.25).

% Pressing in the dark has the mass of `catches` on {lit}, and the rest on {}.
% run: transitions --state '' --action press
% expect: /transitions/0/masses/0/lower = 0.1
% expect: /transitions/0/masses/1/upper = 0.9

% The lamp is lit after the second step if it caught and did not burn out: [0.6, 0.9] * 0.9.
% run: predict --actions 'press;wait'
% expect: /distribution/2/state = ["lit"]
% expect: /distribution/2/lower = 0.54
% expect: /distribution/2/upper = 0.81

% The first press may have lit it, and then there is no second one.
% run: predict --actions 'press;press'
% expect: status 1
% expect: says the action {press} is not available in the state {lit}

% A sound lamp that is lit either stays so or burns out.
% run: reach --from 'lit & !broken' --steps 1
% expect: /states = [["broken"], ["lit"]]

% Only a lamp that is lit, or sound, can come to be lit.
% run: reach --from lit --backward
% expect: /count = "3"
