:- use_module(library(lists)). :- dynamic seen/1.
n(1). n(0x2). n(2.5e-1). t('it''s', "text", [0'a, b | _]). /* a comment */
0.3::\+odd(X) <- n(X), X > 1.
[L,U]::odd(X) :- n(X), L is X / 4, U is max(L, sqrt(X) ** -2 mod 3).
mean(avg<X>) :- n(X).
few :- findall(X, odd(X), L), length(L, N), (N < 2 -> true ; forall(member(Y, L), Y =\= 1)).
built :- atom_concat(o, dd, F), G =.. [F, 1], call(G), select_uniform(id, [1, 2], 1, _).
query(few). query(built). query(mean(_)). evidence(\+odd(2)).
