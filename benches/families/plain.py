"""Programs that are valid in both syntaxes, for timing every command."""

from . import Lines


def pipeline(size: int) -> Lines:
    """Two parallel pipes of SIZE sections, with cross links. A tired pump may stop."""
    for i in range(1, size + 1):
        yield f"follows({i},{i - 1}). 0.9{i % 7}::sound(a,{i}). 0.9{i % 5}::sound(b,{i}). 0.1::tired({i})."
    yield """other(a,b). other(b,a). flows(a,0). flows(b,0).
        stops(I) :- tired(I), not pumps(I). pumps(I) :- follows(I,J), not stops(I).
        flows(P,I) :- follows(I,J), flows(P,J), sound(P,I).
        flows(P,I) :- follows(I,J), other(P,Q), flows(Q,J), pumps(I)."""
    yield f"query(flows(a,{size}))."


def coins(size: int) -> Lines:
    """SIZE probabilistic facts, for listing total choices."""
    yield from (f"0.{1 + i % 8}::heads({i}). follows({i + 1},{i})." for i in range(size))
    yield "pair :- heads(I), follows(J,I), heads(J). calm :- not loud. loud :- pair, not calm. query(loud)."


def shelves(size: int, demand: str = "0.6::sells(S) :- shelf(S).", extra: str = "") -> Lines:
    """Two shelves that hold up to SIZE - 1 items each; one delivery of two items a step."""
    yield from (f"amount({n}). less({n},{max(0, n - 1)}). more({n},{min(size - 1, n + 2)})." for n in range(size))
    yield f"""shelf(a). shelf(b). {demand} {extra}
        state_fluent(stock(S,N), multivalued(S)) :- shelf(S), amount(N).
        initially(stock(S,0)) :- shelf(S).
        action(fill(S)) :- shelf(S). action(wait).
        filled(S,M) :- stock(S,N,0), fill(S), more(N,M).
        filled(S,N) :- stock(S,N,0), not fill(S).
        stock(S,M,1) :- filled(S,N), sells(S), less(N,M).
        stock(S,N,1) :- filled(S,N), not sells(S).
        sold(S) :- sells(S), not filled(S,0).
        bare(S) :- stock(S,0,0).
        utility(sold(S), 3) :- shelf(S). utility(fill(S), -1) :- shelf(S)."""


def lamps(size: int, survival: str = "0.9") -> Lines:
    """A row of SIZE lamps, each of which may be relit by the one before it."""
    yield from (f"lamp({i}). follows({i},{(i - 1) % size})." for i in range(size))
    yield f"""state_fluent(lit(L)) :- lamp(L). action(light(L)) :- lamp(L). action(wait).
        lit(L,1) :- light(L). {survival}::lit(L,1) :- lit(L,0). 0.1::lit(L,1) :- follows(L,K), lit(K,0).
        utility(lit(L,0), 1) :- lamp(L). utility(light(L), -2) :- lamp(L)."""


def tunnel(size: int) -> Lines:
    """A walk along SIZE cells, seeing only a noisy mark in every third."""
    for cell in range(size):
        yield f"cell({cell}). ahead({cell},{(cell + 1) % size})." + f" marked({cell})." * (cell % 3 == 0)
    yield """state_fluent(at(C), multivalued) :- cell(C). 0.5::initially(at(0)); 0.5::initially(at(1)).
        action(walk). action(dig). observation(mark). 0.9::moves :- walk.
        at(D,1) :- at(C,0), moves, ahead(C,D). at(C,1) :- at(C,0), not moves.
        0.9::mark :- at(C,1), marked(C). finds :- dig, at(C,0), marked(C). utility(finds, 3). utility(dig, -2)."""
