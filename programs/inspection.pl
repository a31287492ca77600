% Interval labels. A scanner flags a weld, and none of the three rates is known exactly.
%
% P(cracked | flagged) = c h / (c h + (1 - c) f) rises with c and h, and falls with f.
% The least is 0.02 * 0.9 / (0.018 + 0.98 * 0.1) = 9/58.
% The greatest is 0.1 * 0.95 / (0.095 + 0.9 * 0.05) = 19/28.
% run: query --exact
% expect: /queries/0/lower_exact = "9/58"
% expect: /queries/0/upper_exact = "19/28"
%
% A flag that has been seen cannot be absent.
% run: query --given 'not flagged'
% expect: status 1
% expect: says the evidence is impossible

[0.02, 0.1]::cracked.
[0.9, 0.95]::flagged :- cracked.
[0.05, 0.1]::flagged :- not cracked.

evidence(flagged, true).
query(cracked).
