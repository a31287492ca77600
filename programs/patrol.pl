% A robot must visit the dock and the depot for ever, and never enter a pit. A step veers to each side one time
% in ten, and a wall stops it.
%
%   5  . . . . P
%   4  . . . . .
%   3  . . o . .
%   2  . . o . .
%   1  K . . . .     K is the dock, P the depot, and o a pit.
state_fluent(at(X, Y), multivalued) :- between(1, 5, X), between(1, 5, Y).
initially(at(1, 1)).
action(go(D)) :- member(D, [north, east, south, west]).

dock :- at(1, 1, 0).
depot :- at(5, 5, 0).
pit :- at(3, 2, 0).
pit :- at(3, 3, 0).

heading(north, 0, 1). heading(east, 1, 0). heading(south, 0, -1). heading(west, -1, 0).
0.8::veer(none); 0.1::veer(left); 0.1::veer(right).
move(DX, DY) :- go(D), heading(D, DX, DY), veer(none).
move(DX, DY) :- go(D), heading(D, Y, X), veer(left), DX is -X, DY is Y.
move(DX, DY) :- go(D), heading(D, Y, X), veer(right), DX is X, DY is -Y.
at(X1, Y1, 1) :- at(X, Y, 0), move(DX, DY), X1 is max(1, min(5, X + DX)), Y1 is max(1, min(5, Y + DY)).

% No cell touches a pit on two sides, so aiming straight away from a pit is always safe, and the west and north walls
% lead from the dock to the depot and back.
% run: solve --ltl 'G F dock & G F depot & G !pit' --summary
% expect: /value = 1
% Every action leaves the dock at least one time in ten, so the robot cannot stay there.
% run: solve --ltl 'F G dock' --summary
% expect: /value = 0
