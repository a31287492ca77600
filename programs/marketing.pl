% Viral marketing, after Bueno, Mauá, de Barros and Cozman (ISIPTA 2017).
% Each step, a seller chooses whom to advertise to.
person(ann). person(bob). person(eve).
married(ann, bob). married(bob, ann).
trusts(eve, ann).

state_fluent(marketed(P)) :- person(P).
action_fluent(market(P)) :- person(P).

% An advertisement is remembered for a while.
0.5::forgets(P).
marketed(P, 1) :- market(P).
marketed(P, 1) :- marketed(P, 0), not forgets(P).

% Interval probabilities: the rates are known only roughly.
[0.2, 0.3]::buy_from_marketing(P).
[0.3, 0.5]::buy_from_trust(P).
wants(P) :- marketed(P, 1), buy_from_marketing(P).
wants(P) :- trusts(P, Friend), buys(Friend), buy_from_trust(P).

% Sets of outcomes: if both spouses want it, just one buys, and nothing says which.
spouse_buys(P) :- married(P, Spouse), buys(Spouse).
buys(P) :- wants(P), not spouse_buys(P).

utility(buys(P), 5) :- person(P).
utility(market(P), -1.5) :- person(P).

% The worst nature takes the low rates, and lets bob buy, whom nobody trusts. With a, b and e at 0.2 for
% those who are marketed next and else 0, a step then sells 2 - (1 - a)(1 - b) - (1 - e)(1 - 0.3 a (1 - b)).
% The values solve the Bellman equation of that reward over the eight states.
% run: solve --best-case
% expect: /value = 4.336659132
% expect: /best_case = 15.724477599
% expect: /policy/0/action = ["market(ann)", "market(eve)"]
% expect: /process = "set-valued and interval"
