% A machine wears out at a rate that is known only roughly. When should it be serviced?
state_fluent(is(C), multivalued) :- member(C, [good, worn, broken]).
initially(is(good)).
action(run). action(service).

% A broken machine cannot run.
:- run, is(broken, 0).

[0.1, 0.3]::wears :- run.
is(good, 1) :- service.
is(good, 1) :- run, is(good, 0), not wears.
is(worn, 1) :- is(good, 0), wears.
is(worn, 1) :- run, is(worn, 0), not wears.
is(broken, 1) :- is(worn, 0), wears.

utility(run, 10) :- is(good, 0).
utility(run, 8) :- is(worn, 0).
utility(service, -5) :- not is(broken, 0).
utility(service, -20) :- is(broken, 0).
