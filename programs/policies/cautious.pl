% A policy for machine.pl: service at the first sign of wear.
do(run) :- condition(good, 0).
do(service) :- not condition(good, 0).
