"""Seeded processes with many fluents and long rows, which suit the factored backup."""

import random

from . import Family, Lines

COUNT = """count([],0).
count([H|T],N) :- up(H,0), count(T,M), N is M+1.
count([H|T],N) :- \\+up(H,0), count(T,N)."""
SURVIVAL = """0.05::up(C,1) :- \\+up(C,0), links(C,_).
P::up(C,1) :- up(C,0), links(C,L), length(L,T), count(L,R), P is 0.45+0.5*R/T."""


def machines(links: list[list[int]], control: str = "action") -> Lines:
    """Machines that earn 1 a step while they run. A repair costs 0.75 and is sure to work."""
    yield from (f"links({machine},{others})." for machine, others in enumerate(links))
    yield COUNT
    yield "state_fluent(up(C)) :- links(C,_). initially(up(C)) :- links(C,_). utility(up(C,0),1) :- links(C,_)."
    yield f"action(wait). {control}(fix(C)) :- links(C,_). utility(fix(C),-0.75) :- links(C,_). up(C,1) :- fix(C)."


def neighbours(size: int) -> list[list[int]]:
    return [[(machine - 1) % size, (machine + 1) % size] for machine in range(size)]


def ring(size: int, _: random.Random) -> Lines:
    """Each machine is likelier to keep running if its two neighbours run."""
    yield from machines(neighbours(size))
    yield SURVIVAL


def tangle(size: int, rng: random.Random) -> Lines:
    """The same with up to three random neighbours."""
    others = [[other for other in range(size) if other != machine] for machine in range(size)]
    yield from machines([rng.sample(candidates, rng.randint(1, 3)) for candidates in others])
    yield SURVIVAL


def concurrent(size: int, _: random.Random) -> Lines:
    """The ring, with any subset of the machines repaired at once."""
    yield from machines(neighbours(size), "action_fluent")
    yield SURVIVAL


def two_crews(size: int, rng: random.Random) -> Lines:
    """The same with at most two repairs a step."""
    yield from concurrent(size, rng)
    yield ":- fix(A), fix(B), fix(C), A < B, B < C."


def storms(size: int, _: random.Random) -> Lines:
    """Correlated fluents: one storm strikes all machines, and one fuse serves two."""
    yield from machines(neighbours(size))
    yield "0.1::storm. 0.05::blown(F). 0.5::struck(C) :- links(C,_), storm."
    yield "P::up(C,1) :- up(C,0), links(C,L), count(L,R), P is 0.7+0.14*R, \\+struck(C), F is C//2, \\+blown(F)."


def life(size: int, _: random.Random) -> Lines:
    """A noisy game of life, four cells wide, in which the agent may set one cell a step."""
    cells = [divmod(cell, 4) for cell in range(size)]
    near = [[at for at, (x, y) in enumerate(cells) if max(abs(x - u), abs(y - v)) == 1] for u, v in cells]
    yield from machines(near)
    yield "thrives(C) :- links(C,L), count(L,3). thrives(C) :- links(C,L), count(L,2), up(C,0)."
    yield "0.9::up(C,1) :- thrives(C). 0.1::up(C,1) :- links(C,_), \\+thrives(C)."


def intervals(size: int, _: random.Random) -> Lines:
    """The ring with interval probabilities. Its values are monotone."""
    yield from machines(neighbours(size))
    yield "[0.02,0.08]::up(C,1) :- \\+up(C,0), links(C,_)."
    yield "[Low,High]::up(C,1) :- up(C,0), links(C,L), count(L,R), Low is 0.4+0.25*R, High is Low+0.08."


def rivals(size: int, rng: random.Random) -> Lines:
    """The same, but neighbours that both run get in each other's way, so values are not monotone."""
    yield from intervals(size, rng)
    yield "clash(C) :- links(C,[_,D]), up(C,0), up(D,0). utility(clash(C),-1.2) :- links(C,_)."


def tanks(size: int, rng: random.Random) -> Lines:
    """Multi-valued fluents: tanks with five levels, which leak faster beside a full one."""
    yield from (f"tank({tank}). utility(level({tank},0,0),-{rng.randint(1, 9)})." for tank in range(size))
    yield "state_fluent(level(T,L), multivalued(T)) :- tank(T), between(0,4,L). initially(level(T,2)) :- tank(T)."
    yield "action(wait). action(fill(T)) :- tank(T). utility(fill(T),-1) :- tank(T). level(T,4,1) :- fill(T)."
    yield f"P::leaks(T) :- tank(T), U is (T+1) mod {size}, level(U,L,0), P is 0.2+0.1*L."
    yield "level(T,M,1) :- level(T,L,0), \\+fill(T), leaks(T), M is max(0,L-1)."
    yield "level(T,L,1) :- level(T,L,0), \\+fill(T), \\+leaks(T)."


def pairs(size: int, rng: random.Random) -> Lines:
    """Set-valued steps: of two partners who are both tempted, nature picks the one who buys."""
    yield from (f"partner({one},{one ^ 1}). utility(owns({one},1),{rng.randint(1, 9)})." for one in range(2 * size))
    yield "state_fluent(owns(P)) :- partner(P,_). action(wait). action(invite(P)) :- partner(P,Q), P < Q."
    yield "invited(P) :- invite(P). invited(P) :- partner(P,Q), invite(Q). utility(invite(P),-2) :- partner(P,Q), P < Q."
    yield "0.8::tempted(P) :- invited(P). 0.2::tempted(P) :- partner(P,_), \\+invited(P)."
    yield "buys(P) :- tempted(P), partner(P,Q), \\+buys(Q), \\+owns(P,0)."
    yield "owns(P,1) :- buys(P). 0.7::owns(P,1) :- owns(P,0)."


ROWS: list[tuple[str, Family, int]] = [
    ("20 machines in a ring", ring, 20),
    ("18 machines with random neighbours", tangle, 18),
    ("12 machines, any subset repaired: 4,096 joint actions", concurrent, 12),
    ("14 machines, at most two repaired", two_crews, 14),
    ("16 correlated fluents", storms, 16),
    ("A game of life with up to eight neighbours a cell", life, 16),
    ("8 five-valued fluents", tanks, 8),
    ("10 pairs with set-valued steps", pairs, 10),
    ("18 interval fluents, values monotone", intervals, 18),
    ("12 interval fluents, values not monotone", rivals, 12),
]
