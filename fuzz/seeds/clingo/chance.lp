#const k = 2. #external x. [true] #show a/1. %* a block *%
n(1..k). 1/3::a(X); [0.1,0.2]::-b(X) :- n(X), \+ c("s").
exactly_one([0.1,0.3]::p; [0.6,0.9]::q) :- n(1;2).
(f(X) | a(X))[0.5,1].
1 { g(X) : n(X) } 1 :- #count{ X : a(X) } >= 1.
r ; s :- a(X) : n(X); p.
query(g(X)) :- n(X). evidence(s, false).
#query(f(1), not r | q)
