% Word of mouth. An advert wins a person over one time in five. Each person whom they trust,
% and who has bought, wins them over one time in two.
%
% Cleo trusts nobody, so she buys with probability 0.2.
% Ben trusts Cleo: 1 - 0.8 * (1 - 0.5 * 0.2) = 0.28.
% Ada trusts Ben: 1 - 0.8 * (1 - 0.5 * 0.28) = 0.312.
% run: query
% expect: /queries/0/lower = 0.312
% expect: /queries/1/upper = 0.28
% expect: /queries/2/upper = 0.2
%
% Once Cleo has bought, Ben does with 1 - 0.8 * 0.5 = 0.6, and Ada with 1 - 0.8 * 0.7 = 0.44.
% run: query --query 'buys(X)' --given 'buys(cleo)' --exact
% expect: /queries/0/lower_exact = "11/25"
% expect: /queries/1/upper_exact = "3/5"
%
% run: query --query 'buys(ada)' --samples 100000 --seed 1
% expect: /queries/0/lower = 0.312 +- 0.005

person(ada). person(ben). person(cleo).
trusts(ada, ben). trusts(ben, cleo).

% A clause with variables is one independent choice for each of its instances.
0.2::advert(P) :- person(P).
0.5::convinces(Q, P) :- trusts(P, Q).

buys(P) :- advert(P).
buys(P) :- convinces(Q, P), buys(Q).

query(buys(_)).
