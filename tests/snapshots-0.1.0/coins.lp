% The snapshots in this folder were written by version 0.1.0. They are users' data: never update them.
% run: query --exact
% run: check
0.5::heads(1..2). [0.2,0.4]::bent.
{ win } :- heads(X), not bent.
#query(win). #query(win | heads(1)).
