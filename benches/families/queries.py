"""Seeded programs for `credal query`."""

import itertools
import random

from . import Family, Lines


def label(rng: random.Random, low: int = 10, high: int = 90) -> str:
    return str(rng.randint(low, high) / 100)


def distribution(rng: random.Random, values: int) -> list[float]:
    cuts = [0, *sorted(rng.sample(range(1, 1000), values - 1)), 1000]
    return [(high - low) / 1000 for low, high in itertools.pairwise(cuts)]


def banded(size: int, rng: random.Random, reach: int = 5, links: int = 2) -> list[tuple[int, int]]:
    """A random graph in which each node is linked to a few of the `reach` nodes before it."""
    earlier = (range(max(0, node - reach), node) for node in range(size))
    return [(old, new) for new, near in enumerate(earlier) for old in rng.sample(near, min(links, len(near)))]


def network(size: int, rng: random.Random, interval: bool = False) -> Lines:
    """A Bayesian network with 2 to 4 values and up to 3 parents a node, and evidence on every tenth."""
    values = [2 if interval else rng.randint(2, 4) for _ in range(size)]
    for node in range(size):
        near = range(max(0, node - (4 if interval else 14)), node)
        parents = rng.sample(near, min(len(near), rng.randint(1, 2 if interval else 3)))
        for row in itertools.product(*(range(values[parent]) for parent in parents)):
            chances = distribution(rng, values[node])
            labels = [f"[{max(0, p - 0.03):.3f},{min(1, p + 0.03):.3f}]" if interval else str(p) for p in chances]
            heads = "; ".join(f"{p}::x({node},{value})" for value, p in enumerate(labels))
            body = ", ".join(f"x({parent},{value})" for parent, value in zip(parents, row, strict=True))
            yield (f"exactly_one({heads})" if interval else heads) + (f" :- {body}." if body else ".")
    yield from (f"evidence(x({node},0))." for node in range(size - 1, 0, -10))


def bayesian(size: int, rng: random.Random) -> Lines:
    """A Bayesian network with evidence on every tenth node, and one query."""
    yield from network(size, rng)
    yield f"query(x({size // 2},0))."


def marginals(size: int, rng: random.Random) -> Lines:
    """The same network, with a query on every node."""
    yield from network(size, rng)
    yield from (f"query(x({node},0))." for node in range(size))


def credal_network(size: int, rng: random.Random) -> Lines:
    """A binary network with an interval on every probability, and evidence."""
    yield from network(size, rng, interval=True)
    yield f"query(x({size // 2},0))."


def diagnosis(size: int, rng: random.Random) -> Lines:
    """Two layers of noisy-or: SIZE diseases, 12 findings that are present and SIZE that are absent."""
    yield from (f"{label(rng, 1, 10)}::disease({disease})." for disease in range(size))
    for finding in range(size + 12):
        yield f"0.01::finding({finding})."
        yield from (f"{label(rng)}::finding({finding}) :- disease({d})." for d in rng.sample(range(size), 20))
        yield f"evidence(finding({finding}), {str(finding < 12).lower()})."
    yield "query(disease(0))."


def dice(size: int, _: random.Random) -> Lines:
    """The distribution of a sum of dice."""
    yield "; ".join(f"1/6::die(T,{face})" for face in range(1, 7)) + f" :- between(1,{size},T)."
    yield "sum(0,0). sum(T,S) :- T > 0, U is T-1, sum(U,R), die(T,D), S is R+D."
    yield f"query(sum({size},_))."


def paths(size: int, rng: random.Random) -> Lines:
    """Reachability between all pairs of nodes."""
    for a, b in banded(size, rng, reach=4):
        yield f"{label(rng)}::edge({a},{b}). {label(rng)}::edge({b},{a})."
    yield "path(X,Y) :- edge(X,Y). path(X,Y) :- edge(X,Z), path(Z,Y). query(path(_,_))."


def argumentation(size: int, rng: random.Random) -> Lines:
    """Uncertain arguments with uncertain mutual attacks, under the stable semantics."""
    yield from (f"{label(rng, 50)}::raised({argument})." for argument in range(size))
    yield from (f"{label(rng)}::clash({a},{b})." for a, b in banded(size, rng))
    yield "attacks(X,Y) :- clash(X,Y). attacks(X,Y) :- clash(Y,X)."
    yield "in(X) :- raised(X), not out(X). out(X) :- attacks(Y,X), in(Y)."
    yield f"query(in({size // 2}))."


def influence(size: int, rng: random.Random) -> Lines:
    yield from (f"{label(rng, 10, 40)}::stress({person}). {label(rng)}::sporty({person})." for person in range(size))
    for a, b in banded(size, rng):
        yield f"{label(rng, 10, 40)}::influences({a},{b}). {label(rng, 10, 40)}::influences({b},{a})."


def smokers_all(size: int, rng: random.Random) -> Lines:
    """Smokers, with a query on every person."""
    yield from influence(size, rng)
    yield "smokes(X) :- stress(X). smokes(X) :- influences(Y,X), smokes(Y). query(smokes(_))."


def joggers(size: int, rng: random.Random) -> Lines:
    """Smokers who may jog instead: guesses inside a positive loop."""
    yield from influence(size, rng)
    yield "smokes(X) :- stress(X), not jogs(X). smokes(X) :- influences(Y,X), smokes(Y), not jogs(X)."
    yield f"jogs(X) :- sporty(X), not smokes(X). query(smokes({size // 2}))."


def joggers_seen(size: int, rng: random.Random) -> Lines:
    """The same with evidence, so that no guess can be settled beforehand."""
    yield from joggers(size, rng)
    yield "evidence(smokes(0))."


def asthma(size: int, rng: random.Random) -> Lines:
    """Smokers whose asthma makes them stop: odd loops, normalised."""
    yield from influence(size, rng)
    yield "urge(X) :- stress(X). urge(X) :- influences(Y,X), smokes(Y)."
    yield "0.1::asthma(X) :- smokes(X). smokes(X) :- urge(X), not stops(X). 0.5::stops(X) :- asthma(X)."
    yield f"query(smokes({size // 2}))."


def quorum(size: int, rng: random.Random) -> Lines:
    """Aggregates that are compared with each other."""
    yield from (f"{label(rng)}::present({member})." for member in range(size))
    yield "{ agrees(X) } :- present(X)."
    yield ":- #count { X : agrees(X) } = A, #count { X : present(X) } = P, 10*A < 6*P."
    yield "#query(agrees(0))."


def written_out(size: int, rng: random.Random) -> Lines:
    """A hidden Markov model as ground clauses, in clingo style."""
    yield "0.5::x0(0); 0.5::x0(1)."
    for step, name, before in itertools.product(range(size), "xy", range(3)):
        heads = (f"{p}::{name}{step + 1}({value})" for value, p in enumerate(distribution(rng, 3)))
        yield "; ".join(heads) + f" :- x{step}({before})."
    yield from (f"evidence(y{step + 1}({rng.randrange(3)}))." for step in range(size))
    yield f"query(x{size}(0))."


def lottery(size: int, _: random.Random) -> Lines:
    """One annotated disjunction with many heads, in clingo style."""
    yield "; ".join(f"1/{size}::wins({ticket})" for ticket in range(size)) + ". query(wins(1))."


def birthday(size: int, _: random.Random) -> Lines:
    """Two of SIZE people share their month of birth."""
    yield "; ".join(f"1/12::born(P,{month})" for month in range(12)) + f" :- between(1,{size},P)."
    yield "same :- born(P,M), born(Q,M), P < Q. query(same)."


def two_faults(size: int, rng: random.Random) -> Lines:
    """Some two nodes of a network are seen to be faulty, with a query on every node."""
    yield "0.3::on(0)."
    for node in range(1, size):
        yield f"{label(rng)}::on({node}) :- on({rng.randrange(max(0, node - 3), node)}). 0.05::on({node})."
    yield "0.1::faulty(X) :- on(X). alarm :- faulty(X), faulty(Y), X < Y. evidence(alarm). query(on(_))."


def knowledge_base(size: int, rng: random.Random) -> Lines:
    """Uncertain rules over uncertain triples of SIZE entities, with a query on every answer."""
    for relation in "abc":
        pairs = sorted({(rng.randrange(size), rng.randrange(size)) for _ in range(3 * size)})
        yield from (f"{label(rng)}::{relation}({x},{y})." for x, y in pairs)
    yield "0.7::t(X,Y) :- a(X,Z), b(Z,Y). 0.5::t(X,Y) :- c(X,Z), a(Z,W), b(W,Y). query(t(_,_))."


def iron(size: int, _: random.Random) -> Lines:
    """At least 60% of the iron things are rusty, written with two counts."""
    yield f"0.3::iron(1..{size}). rusty(X) ; shiny(X) :- iron(X)."
    yield ":- #count { X : rusty(X), iron(X) } = R, #count { X : iron(X) } = I, 10*R < 6*I."
    yield "#query(rusty(1) | iron(2))."


def smoothing(size: int, rng: random.Random) -> Lines:
    """The start of a hidden Markov chain with an interval on every probability, given SIZE signs."""
    yield "[0.4,0.6]::on(0). [0.8,0.9]::sign(T) :- on(T). [0.1,0.2]::sign(T) :- not on(T)."
    yield "[0.7,0.8]::on(T) :- T > 0, S is T-1, on(S). [0.2,0.3]::on(T) :- T > 0, S is T-1, not on(S)."
    yield from (f"evidence(sign({step}), {rng.choice(['true', 'false'])})." for step in range(size))
    yield "query(on(0))."


CLINGO_STYLE = {quorum, iron, written_out, lottery}
SIZES: dict[Family, int] = {
    bayesian: 1000,
    marginals: 1000,
    diagnosis: 200,
    dice: 100,
    paths: 12,
    argumentation: 100,
    smokers_all: 100,
    joggers: 100,
    quorum: 100,
    written_out: 5000,
    lottery: 3000,
    credal_network: 20,
    asthma: 8,
    joggers_seen: 8,
    birthday: 9,
    two_faults: 100,
    knowledge_base: 400,
    iron: 60,
    smoothing: 100,
}
