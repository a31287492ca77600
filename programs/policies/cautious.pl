% A policy for machine.pl: service at the first sign of wear.
do(run) :- is(good, 0).
do(service) :- not is(good, 0).
