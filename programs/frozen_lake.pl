% A walk over ice, from one corner to the other. A step goes where it was aimed, or to either side, each a third
% of the time. The shore stops it. Whoever falls into a hole stays there.
%
%   8  S . . . . . . .
%   7  . . . . . . . .
%   6  . . . o . . . .
%   5  . . . . . o . .
%   4  . . . o . . . .
%   3  . o o . . . o .
%   2  . o . . o . o .
%   1  . . . o . . . G
state_fluent(at(X, Y), multivalued) :- between(1, 8, X), between(1, 8, Y).
initially(at(1, 8)).
action(go(D)) :- member(D, [north, east, south, west]).

hole(4, 6). hole(6, 5). hole(4, 4). hole(2, 3). hole(3, 3). hole(7, 3). hole(2, 2). hole(5, 2). hole(7, 2). hole(4, 1).
goal :- at(8, 1, 0).
sunk :- hole(X, Y), at(X, Y, 0).
terminal_state :- goal.
terminal_state :- sunk.

heading(north, 0, 1). heading(east, 1, 0). heading(south, 0, -1). heading(west, -1, 0).
1/3::slip(none); 1/3::slip(left); 1/3::slip(right).
move(DX, DY) :- go(D), heading(D, DX, DY), slip(none).
move(DX, DY) :- go(D), heading(D, Y, X), slip(left), DX is -X, DY is Y.
move(DX, DY) :- go(D), heading(D, Y, X), slip(right), DX is X, DY is -Y.
at(X1, Y1, 1) :- at(X, Y, 0), move(DX, DY), X1 is max(1, min(8, X + DX)), Y1 is max(1, min(8, Y + DY)).

% Aiming at the north shore and then at the east shore never leaves them, and neither has a hole. The slips carry
% the walker along, so the goal is certain. It is 14 steps away, so no policy has any chance of it within 13.
% run: solve --ltl 'F goal' --summary
% expect: /value = 1
% run: solve --ltl 'F<=13 goal' --summary
% expect: /value = 0
