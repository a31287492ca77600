% A robot crosses a courtyard to its dock. On the ice in the middle it may skid one cell to the side,
% and nature picks the side. Skidding into the pond breaks a norm.
%
%     4  . . . . . . .
%     3  . . ~ ~ ~ . .
%     2  S . ~ ~ ~ . D        S start, D dock, ~ ice, # pond
%     1  . . ~ ~ ~ . .
%     0  . . # # # . .
%        0 1 2 3 4 5 6
%
% With one step left and the dock ahead, the robot earns 20 for docking and pays 1 for the step.
% run: solve --state x(5),y(2) --horizon 1 --summary
% expect: /value = 19

ice(X, Y) :- between(2, 4, X), between(1, 3, Y).
pond(X, 0) :- between(2, 4, X).

state_fluent(x(X), multivalued) :- between(0, 6, X).
state_fluent(y(Y), multivalued) :- between(0, 4, Y).
initially(x(0)). initially(y(2)).
terminal_state :- x(6, 0), y(2, 0).

action(north). action(south). action(east). action(west).
heading(0, 1) :- north.
heading(0, -1) :- south.
heading(1, 0) :- east.
heading(-1, 0) :- west.

[0.05, 0.2]::slippery.
skids :- x(X, 0), y(Y, 0), ice(X, Y), slippery.
skid(1) ; skid(-1) :- skids.
move(DX, DY) :- heading(DX, DY), not skids.
move(A, B) :- heading(DX, DY), skid(S), A is S * DY, B is S * DX.
x(U, 1) :- x(X, 0), move(DX, _), U is max(0, min(6, X + DX)).
y(V, 1) :- y(Y, 0), move(_, DY), V is max(0, min(4, Y + DY)).

step.
utility(step, -1).
docks :- x(6, 1), y(2, 1).
utility(docks, 20).

violation(wet) :- x(X, 1), y(Y, 1), pond(X, Y).
sanction(wet, 10).
