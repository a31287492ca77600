% The cheapest way across a river. The run ends on the far bank, so nothing needs discounting.
state_fluent(at(P), multivalued) :- member(P, [bank, island, across]).
initially(at(bank)).
terminal_state :- at(across, 0).
action(ferry). action(swim).

% The ferry leaves from the bank, and always arrives.
:- ferry, not at(bank, 0).
at(across, 1) :- ferry.

% A swimmer who meets a current is either held in place or swept back, and nothing says which.
0.2::current :- swim.
held ; swept :- current.
at(island, 1) :- at(bank, 0), swim, not current.
at(across, 1) :- at(island, 0), swim, not current.
at(P, 1) :- at(P, 0), held.
at(bank, 1) :- swept.

utility(ferry, -3).
utility(swim, -1).

% If the current sweeps the swimmer back, the island is worth I = -1 + 0.2 B, and the bank B = -1 + 0.8 I + 0.2 B.
% So B = -1.8/0.64, which beats the ferry. If it only holds the swimmer, each leg costs 1/0.8.
% run: solve --discount 1 --best-case
% expect: /value = -2.8125
% expect: /best_case = -2.5
