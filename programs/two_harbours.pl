% Two Rabin pairs. A boat must settle on one side of the bay, and from then on keep calling at that side's harbour.
% Sailing for a side may wreck it. Drifting is safe, but the tide picks the side.
state_fluent(at(P), multivalued) :- member(P, [mouth, east_shore, east_port, west_shore, west_port, wreck]).
initially(at(mouth)).
action(drift). action(sail(east)). action(sail(west)).

east :- at(east_shore, 0).  east :- at(east_port, 0).
west :- at(west_shore, 0).  west :- at(west_port, 0).
side(east, east_shore, east_port).  side(west, west_shore, west_port).

0.5::tide(east); 0.5::tide(west).
0.2::squall.
at(Shore, 1) :- at(mouth, 0), drift, tide(S), side(S, Shore, _).
at(Shore, 1) :- at(mouth, 0), sail(S), not squall, side(S, Shore, _).
at(wreck, 1) :- at(mouth, 0), not drift, squall.
at(wreck, 1) :- at(wreck, 0).

% On a side, sailing for it makes the port unless a squall comes, and sailing away crosses the bay by its mouth.
near(S) :- side(S, Shore, _), at(Shore, 0).
near(S) :- side(S, _, Port), at(Port, 0).
at(Port, 1) :- near(S), sail(S), not squall, side(S, _, Port).
at(Shore, 1) :- near(S), sail(S), squall, side(S, Shore, _).
at(Shore, 1) :- near(S), drift, side(S, Shore, _).
at(mouth, 1) :- near(S), sail(T), S \= T.

% Drifting in and then staying on whichever side it finds meets the goal surely.
% run: solve --ltl '(F G east & G F at(east_port)) | (F G west & G F at(west_port))'
% expect: /value = 1
% To be east after one step, it must risk the squall.
% run: solve --ltl 'X G east' --summary
% expect: /value = 0.8
