state_fluent(at(1..2), multivalued). state_fluent(up). action(go;stay). action_fluent(hum).
initially(at(1)). 0.5::at(1,1); 0.5::at(2,1). [0.2,0.4]::up(1) :- go.
terminal_state :- at(2,0), up(0).
utility(at(X,1), 1/4). utility(hum, -0.5).
forbidden(rush, seq(go, within(2, either(go, hum)))) :- up(0). sanction(rush, 1.5).
violation(idle) :- stay. priority(idle, 1).
