% Three monitors, with nothing declared in the order of its name.
action(weld). action(rest). action(paint). action(drill).
state_fluent(wet). state_fluent(hot).
[0.5,0.7]::hot(1) :- weld.
0.6::wet(1) :- paint.
0.3::wet(1) :- wet(0), not rest.
utility(weld, 7). utility(paint, 5). utility(drill, 4). utility(rest, 1).

forbidden(variety, seq(weld, weld)).
forbidden(variety, seq(paint, either(paint, weld))).
forbidden(variety, seq(drill, drill)).
forbidden(care, seq(any, drill)) :- wet(0).
forbidden(care, seq(any, paint)) :- hot(0).
sanction(care, 3).
obliged(break, within(4, rest)).
sanction(break, 2.5).
