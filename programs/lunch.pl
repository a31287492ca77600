% A coin, an interval and an open choice. When it is dry, Ada eats in the park or on the roof: we do not know which.
0.25::rain.
[0.5, 0.8]::gate_open.
park :- not rain, gate_open, not roof.
roof :- not rain, not park.
outside :- park.
outside :- roof.

% She is outside exactly when it is dry: 0.75.
% She is never bound to choose the park, and may when it is dry and the gate is open: at most 0.75 * 0.8 = 0.6.
% The roof is her only place when it is dry and the gate is shut: at least 0.75 * 0.2 = 0.15.
% run: query --exact
% expect: /queries/0/lower_exact = "3/4"
% expect: /queries/1/upper_exact = "3/5"
% expect: /queries/2/lower_exact = "3/20"
query(outside). query(park). query(roof).
