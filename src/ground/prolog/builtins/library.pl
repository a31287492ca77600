% The predicates of ProbLog's libraries that are not built in. This file is read when a program first calls one.
% A name that starts with `$` is a helper. `odd_cycles/call_graph.rs` lists the predicates that call an argument.

% Terms.

compare(Order, X, Y) :- ( X @< Y -> Order = (<) ; X == Y -> Order = (=) ; Order = (>) ).
X \=@= Y :- \+ X =@= Y.
primitive(X) :- atomic(X).

% library(lists).

memberchk(X, List) :- once(member(X, List)).

append([], Back, Back).
append([X|Front], Back, [X|Whole]) :- append(Front, Back, Whole).

append(Lists, Whole) :- ( is_list(Whole) -> '$split'(Lists, Whole) ; '$join'(Lists, Whole) ).
'$split'([], []).
'$split'([List|Lists], Whole) :- append(List, Rest, Whole), '$split'(Lists, Rest).
'$join'([], []).
'$join'([List|Lists], Whole) :- '$join'(Lists, Rest), append(List, Rest, Whole).

prefix(Front, Whole) :- append(Front, _, Whole).

select(X, [X|Rest], Rest).
select(X, [Y|List], [Y|Rest]) :- select(X, List, Rest).

select(X, [X|Rest], Y, [Y|Rest]).
select(X, [Z|Xs], Y, [Z|Ys]) :- select(X, Xs, Y, Ys).

selectchk(X, List, Rest) :- once(select(X, List, Rest)).
selectchk(X, Xs, Y, Ys) :- once(select(X, Xs, Y, Ys)).

nextto(X, Y, [X,Y|_]).
nextto(X, Y, [_|List]) :- nextto(X, Y, List).

delete([], _, []).
delete([X|List], Unwanted, Kept) :-
    ( ( X = Unwanted -> fail ; true ) -> Kept = [X|Rest] ; Kept = Rest ), delete(List, Unwanted, Rest).

nth0(Index, List, X, Rest) :- '$nth'(List, 0, Index, X, Rest).
nth1(Index, List, X, Rest) :- '$nth'(List, 1, Index, X, Rest).
'$nth'([X|Rest], Index, Index, X, Rest).
'$nth'([Y|List], Here, Index, X, [Y|Rest]) :-
    ( integer(Index) -> Here < Index ; true ), Next is Here + 1, '$nth'(List, Next, Index, X, Rest).

last(List, X) :- reverse(List, [X|_]).

proper_length(List, Length) :- is_list(List), length(List, Length).
same_length(Xs, Ys) :- length(Xs, Length), length(Ys, Length).

permutation(Xs, Ys) :- same_length(Xs, Ys), ( ground(Xs) -> '$permute'(Xs, Ys) ; '$permute'(Ys, Xs) ).
'$permute'([], []).
'$permute'(Xs, [Y|Ys]) :- select(Y, Xs, Rest), '$permute'(Rest, Ys).

flatten(Nested, Flat) :- '$flatten'(Nested, [], Flat).
'$flatten'(Term, Back, Flat) :-
    (   var(Term) -> Flat = [Term|Back]
    ;   Term = [] -> Flat = Back
    ;   Term = [Head|Tail] -> '$flatten'(Tail, Back, Rest), '$flatten'(Head, Rest, Flat)
    ;   Flat = [Term|Back]
    ).

max_member(X, Y) :- '$either_order'(X, Y, List, Most), msort(List, Sorted), last(Sorted, Most).
min_member(X, Y) :- '$either_order'(X, Y, List, Least), msort(List, [Least|_]).
% ProbLog takes the list first, and other Prologs take it last.
'$either_order'(X, Y, List, Element) :- ( is_list(X) -> List = X, Element = Y ; List = Y, Element = X ).

sum_list([], 0).
sum_list([X|Xs], Sum) :- sum_list(Xs, Rest), Sum is X + Rest.
sumlist(Xs, Sum) :- sum_list(Xs, Sum).

max_list([X], X).
max_list([X,Y|Xs], Most) :- max_list([Y|Xs], Rest), Most is max(X, Rest).
min_list([X], X).
min_list([X,Y|Xs], Least) :- min_list([Y|Xs], Rest), Least is min(X, Rest).

is_set(List) :- is_list(List), list_to_set(List, List).

intersection([], _, []).
intersection([X|Xs], Ys, Both) :- ( memberchk(X, Ys) -> Both = [X|Rest] ; Both = Rest ), intersection(Xs, Ys, Rest).

subtract([], _, []).
subtract([X|Xs], Ys, Left) :- ( memberchk(X, Ys) -> Left = Rest ; Left = [X|Rest] ), subtract(Xs, Ys, Rest).

union(Xs, Ys, Either) :- subtract(Xs, Ys, Only), append(Only, Ys, Either).

subset([], _).
subset([X|Xs], Ys) :- memberchk(X, Ys), subset(Xs, Ys).

pairs_keys_values([], [], []).
pairs_keys_values([Key-Value|Pairs], [Key|Keys], [Value|Values]) :- pairs_keys_values(Pairs, Keys, Values).

unzip([], [], []).
unzip([(X,Y)|Pairs], [X|Xs], [Y|Ys]) :- unzip(Pairs, Xs, Ys).
zip(Xs, Ys, Pairs) :- unzip(Pairs, Xs, Ys).

% As in ProbLog, a pair is any term with two arguments: `K-V`, `(K,V)` or `K=V`.
enum_groups(Pairs, Key, Group) :- '$unpair'(Pairs, Keys, Values), enum_groups(Keys, Values, Key, Group).
'$unpair'([], [], []).
'$unpair'([Pair|Pairs], [Key|Keys], [Value|Values]) :- arg(1, Pair, Key), arg(2, Pair, Value),
    '$unpair'(Pairs, Keys, Values).

make_list(0, _, []).
make_list(Length, X, [X|Xs]) :- Length > 0, Shorter is Length - 1, make_list(Shorter, X, Xs).

% Each element in turn is taken with its share of the weight that is left. Two draws with one Id use the same coins
% where their lists end alike, as they do in ProbLog.
select_uniform(Id, Values, Value, Rest) :-
    length(Values, Length), Length > 0, Weight is 1 / Length, make_list(Length, Weight, Weights),
    '$draw'(Id, Weights, Values, Value, Rest).
select_weighted(Id, Pairs, Value, Rest) :-
    unzip(Pairs, Weights, Values), select_weighted(Id, Weights, Values, Value, Rest).
select_weighted(Id, Weights, Values, Value, Rest) :-
    length(Values, Length), length(Weights, Count),
    ( Length =:= Count -> true ; error('select_weighted needs one weight for each value') ),
    '$draw'(Id, Weights, Values, Value, Rest).
'$draw'(Id, [Weight|Weights], [X|Xs], Value, Rest) :-
    sum_list([Weight|Weights], Total), Total > 0, P is Weight / Total,
    (   Value = X, Rest = Xs, '$drawn'(Id, P, Weights, X, Xs)
    ;   Rest = [X|Others], \+ '$drawn'(Id, P, Weights, X, Xs), '$draw'(Id, Weights, Xs, Value, Others)
    ).
P::'$drawn'(_, P, _, _, _).

% library(apply).

maplist(_, []).
maplist(Goal, [A|As]) :- call(Goal, A), maplist(Goal, As).
maplist(_, [], []).
maplist(Goal, [A|As], [B|Bs]) :- call(Goal, A, B), maplist(Goal, As, Bs).
maplist(_, [], [], []).
maplist(Goal, [A|As], [B|Bs], [C|Cs]) :- call(Goal, A, B, C), maplist(Goal, As, Bs, Cs).
maplist(_, [], [], [], []).
maplist(Goal, [A|As], [B|Bs], [C|Cs], [D|Ds]) :- call(Goal, A, B, C, D), maplist(Goal, As, Bs, Cs, Ds).

include(Goal, List, Kept) :- partition(Goal, List, Kept, _).
exclude(Goal, List, Kept) :- partition(Goal, List, _, Kept).

partition(_, [], [], []).
partition(Goal, [X|Xs], [X|In], Out) :- call(Goal, X), partition(Goal, Xs, In, Out).
partition(Goal, [X|Xs], In, [X|Out]) :- \+ call(Goal, X), partition(Goal, Xs, In, Out).

partition(_, [], [], [], []).
partition(Goal, [X|Xs], [X|Less], Equal, More) :- call(Goal, X, <), partition(Goal, Xs, Less, Equal, More).
partition(Goal, [X|Xs], Less, [X|Equal], More) :- call(Goal, X, =), partition(Goal, Xs, Less, Equal, More).
partition(Goal, [X|Xs], Less, Equal, [X|More]) :- call(Goal, X, >), partition(Goal, Xs, Less, Equal, More).

convlist(_, [], []).
convlist(Goal, [X|Xs], [Y|Ys]) :- call(Goal, X, Y), convlist(Goal, Xs, Ys).
convlist(Goal, [X|Xs], Ys) :- \+ call(Goal, X, _), convlist(Goal, Xs, Ys).

foldl(_, [], Last, Last).
foldl(Goal, [A|As], V, Last) :- call(Goal, A, V, W), foldl(Goal, As, W, Last).
foldl(_, [], [], Last, Last).
foldl(Goal, [A|As], [B|Bs], V, Last) :- call(Goal, A, B, V, W), foldl(Goal, As, Bs, W, Last).
foldl(_, [], [], [], Last, Last).
foldl(Goal, [A|As], [B|Bs], [C|Cs], V, Last) :- call(Goal, A, B, C, V, W), foldl(Goal, As, Bs, Cs, W, Last).
foldl(_, [], [], [], [], Last, Last).
foldl(Goal, [A|As], [B|Bs], [C|Cs], [D|Ds], V, Last) :-
    call(Goal, A, B, C, D, V, W), foldl(Goal, As, Bs, Cs, Ds, W, Last).

foldl_noinit(_, [], []).
foldl_noinit(Goal, [First|Rest], Last) :- foldl(Goal, Rest, First, Last).

% As in ProbLog, the result leaves out the start value.
scanl(_, [], _, []).
scanl(Goal, [A|As], V, [W|Ws]) :- call(Goal, A, V, W), scanl(Goal, As, W, Ws).
scanl(_, [], [], _, []).
scanl(Goal, [A|As], [B|Bs], V, [W|Ws]) :- call(Goal, A, B, V, W), scanl(Goal, As, Bs, W, Ws).
scanl(_, [], [], [], _, []).
scanl(Goal, [A|As], [B|Bs], [C|Cs], V, [W|Ws]) :- call(Goal, A, B, C, V, W), scanl(Goal, As, Bs, Cs, W, Ws).
scanl(_, [], [], [], [], _, []).
scanl(Goal, [A|As], [B|Bs], [C|Cs], [D|Ds], V, [W|Ws]) :-
    call(Goal, A, B, C, D, V, W), scanl(Goal, As, Bs, Cs, Ds, W, Ws).

% library(aggregate). The groups are found first, so that the uncertain members of one do not multiply another's lists.

aggregate(Function, X, Group, Goal, (Group, Result)) :- '$aggregate'(Function, X, Group, Goal, Result).
'$aggregate'(Function, X, Group, Goal, Result) :-
    findall(Group, possible(Goal), Found), sort(Found, Groups), member(Group, Groups),
    all(X, Goal, Xs), call(Function, Xs, Result).

sum(Xs, Sum) :- sum_list(Xs, Sum).
avg(Xs, Average) :- sum_list(Xs, Sum), length(Xs, Count), Average is Sum / Count.
min(Xs, Least) :- min_list(Xs, Least).
max(Xs, Most) :- max_list(Xs, Most).
count(Xs, Count) :- length(Xs, Count).

% library(cut). `cut(r(X))` calls `r(Index, X)` for the least index under which it holds.

cut(Goal) :- cut(Goal, _).
cut(Goal, Index) :-
    Goal =.. [Name|Arguments], Rule =.. [Name, Any|Arguments], findall(Any, clause(Rule, _), Found),
    sort(Found, Indices), '$cut'(Indices, Name, Arguments, Index).
'$cut'([First|Later], Name, Arguments, Index) :-
    Rule =.. [Name, First|Arguments],
    ( call(Rule), Index = First ; \+ call(Rule), '$cut'(Later, Name, Arguments, Index) ).

% library(string).

atomic_list_concat(Parts, Whole) :- atomic_list_concat(Parts, '', Whole).
concat(Parts, Whole) :- atomic_list_concat(Parts, '', Whole).
lst2str(Parts, Whole) :- atomic_list_concat(Parts, '', Whole).
join(Separator, Parts, Whole) :- atomic_list_concat(Parts, Separator, Whole).
str2lst(Text, Characters) :- atom_chars(Text, Characters).
str2int(Text, Integer) :- atom_number(Text, Integer), integer(Integer).

sub_string(Text, Before, Length, After, Part) :-
    atom_concat(Before, Rest, Text), atom_concat(Part, After, Rest), atom_length(Part, Length).
