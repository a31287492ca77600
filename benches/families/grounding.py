"""Prolog-style programs that are large to ground. ProbLog reads them too."""

import random

from . import Lines


def facts(size: int) -> Lines:
    """Certain facts, of which a query reads a few."""
    pick = random.Random(1).randrange
    yield from (f"edge(n{i},n{pick(size)})." for i in range(size))
    yield "0.5::two(X,Z) :- edge(X,Y), edge(Y,Z). query(two(n0,_))."


def graph(size: int) -> Lines:
    """Reachability over `size` probabilistic edges without a cycle."""
    pick = random.Random(1).randrange
    yield from (f"0.{pick(1, 10)}::edge({pick(i // 2 + 1)},{i // 2 + 1})." for i in range(size))
    yield "reach(0). reach(Y) :- edge(X,Y), reach(X). far :- edge(_,X), reach(X). query(far)."


def smokers(size: int) -> Lines:
    """Probabilistic rules over groups of five friends, with cycles inside each group."""
    pick = random.Random(1).randrange
    for i in range(size):
        yield f"person({i}). friend({i},{i // 5 * 5 + pick(5)}). friend({i},{i // 5 * 5 + (i + 1) % 5})."
    yield "0.3::smokes(X) :- person(X). 0.2::smokes(X) :- friend(X,Y), smokes(Y)."
    yield "0.4::asthma(X) :- smokes(X). query(asthma(X)) :- person(X)."


def chain(size: int) -> Lines:
    """A Markov chain, by recursion on time."""
    yield "0.5::sky(sun,0); 0.5::sky(rain,0)."
    for before, sun in (("sun", 0.75), ("rain", 0.25)):
        yield f"{sun}::sky(sun,T); {1 - sun}::sky(rain,T) :- T > 0, S is T-1, sky({before},S)."
    yield f"query(sky(sun,{size}))."


def counting(size: int) -> Lines:
    """How many of 20 coins land heads, in each of many games: lists, arithmetic and negation."""
    yield "0.5::heads(G,C). count(_,[],0)."
    yield "count(G,[C|T],N) :- heads(G,C), count(G,T,M), N is M+1. count(G,[C|T],N) :- \\+ heads(G,C), count(G,T,N)."
    yield f"won(G) :- count(G,{list(range(20))},N), N > 10. query(won(G)) :- between(1,{size},G)."


ROWS = [
    ("Certain facts", facts, 100_000),
    ("Probabilistic edges", graph, 10_000),
    ("Smokers", smokers, 5_000),
    ("Time steps", chain, 5_000),
    ("Games of 20 coins", counting, 100),
]
