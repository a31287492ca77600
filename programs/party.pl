% An inconsistent program. Ada goes to the party if she is invited and Ben stays away.
% Ben goes if he is keen and Ada goes, or if he is invited and Ada stays away.
%
% When Ada is invited and Ben is keen but not invited, she goes only if he does not, and he goes only
% if she does. No stable model exists. That has probability 0.5 * 0.2 * 0.6 = 0.06.
% run: query
% expect: status 1
% expect: says with probability 0.06 it has no stable model
%
% Ada surely goes when she is invited and Ben is neither keen nor invited: 0.5 * 0.8 * 0.6 = 0.24.
% When both are invited and Ben is not keen, either may be the one who goes: 0.5 * 0.8 * 0.4 = 0.16.
% Given a stable model, the bounds are 0.24 / 0.94 and 0.40 / 0.94.
% run: query --inconsistent normalize --exact
% expect: /queries/0/lower_exact = "12/47"
% expect: /queries/0/upper_exact = "20/47"
% expect: /inconsistent = [0.06, 0.06]

0.5::invited(ada).
0.4::invited(ben).
0.2::keen(ben).

goes(ada) :- invited(ada), not goes(ben).
goes(ben) :- invited(ben), not goes(ada).
goes(ben) :- keen(ben), goes(ada).

query(goes(ada)).
