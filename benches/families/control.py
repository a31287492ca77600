"""Processes from control and planning: long runs, large steps, and fluents of mixed kinds."""

from . import Lines


def ruin(size: int) -> Lines:
    """A gambler bets one coin at a time, until she has none or all."""
    return f"""state_fluent(coins(N), multivalued) :- between(0,{size},N). initially(coins({size // 2})).
        action(bet). 0.5::win. terminal_state :- coins(0,0) ; coins({size},0). utility(coins({size},1), 1).
        coins(M,1) :- coins(N,0), win, M is min({size},N+1).
        coins(M,1) :- coins(N,0), not win, M is max(0,N-1).""".splitlines()


def walk(size: int) -> Lines:
    """A random walk to the far corner of a square, which the agent can barely push."""
    last = size - 1
    return f"""state_fluent(x(I), multivalued) :- between(0,{last},I). initially(x(0)).
        state_fluent(y(I), multivalued) :- between(0,{last},I). initially(y(0)).
        action(wait). action(push). utility(wait, -0.01). utility(push, -0.015).
        0.25::drift(1,0); 0.25::drift(-1,0); 0.25::drift(0,1); 0.25::drift(0,-1).
        0.02::kick :- push. move(1,0) :- kick. move(A,B) :- drift(A,B), not kick.
        x(J,1) :- x(I,0), move(D,_), J is max(0,min({last},I+D)).
        y(J,1) :- y(I,0), move(_,D), J is max(0,min({last},I+D)).
        terminal_state :- x({last},0), y({last},0).""".splitlines()


def tandem(size: int) -> Lines:
    """Two queues in a row, near their capacity. The agent admits or rejects each job."""
    yield f"""action(admit). action(reject). 0.33::arrival; 0.335::served(a); 0.335::served(b).
        in(a) :- arrival, admit, not a({size},0). out(a) :- served(a), not a(0,0), not b({size},0).
        in(b) :- out(a). out(b) :- served(b), not b(0,0). utility(out(b), 1)."""
    for queue in "ab":
        yield f"""state_fluent({queue}(I), multivalued) :- between(0,{size},I). initially({queue}(0)).
            {queue}(J,1) :- {queue}(I,0), in({queue}), J is min({size},I+1).
            {queue}(J,1) :- {queue}(I,0), out({queue}), J is max(0,I-1).
            {queue}(I,1) :- {queue}(I,0), not in({queue}), not out({queue}).
            utility({queue}(I,0), -I/{20 * size}) :- between(0,{size},I)."""


def wildfire(size: int) -> Lines:
    """A fire spreads over 3 by SIZE cells. The agent douses or clears one a step."""
    return f"""cell(X,Y) :- between(1,3,X), between(1,{size},Y). initially(burns(2,1)).
        state_fluent(burns(X,Y)) :- cell(X,Y). state_fluent(bare(X,Y)) :- cell(X,Y).
        action(wait). action(douse(X,Y)) :- cell(X,Y). action(clear(X,Y)) :- cell(X,Y).
        near(X,Y,U,V) :- cell(X,Y), cell(U,V), abs(X-U) + abs(Y-V) =:= 1.
        0.2::burns(X,Y,1) :- near(X,Y,U,V), burns(U,V,0), not bare(X,Y,0), not douse(X,Y).
        0.01::burns(X,Y,1) :- cell(X,Y), not bare(X,Y,0), not douse(X,Y).
        burns(X,Y,1) :- burns(X,Y,0), not douse(X,Y).
        bare(X,Y,1) :- bare(X,Y,0) ; burns(X,Y,0) ; clear(X,Y).
        utility(burns(X,Y,0), -5). utility(douse(X,Y), -10). utility(clear(X,Y), -5).""".splitlines()


def elevator(size: int) -> Lines:
    """One elevator takes people from SIZE floors down to the first."""
    return f"""floor(F) :- between(1,{size},F). initially(at(1)). action(up). action(down). action(open).
        state_fluent(at(F), multivalued) :- floor(F). state_fluent(calls(F)) :- floor(F). state_fluent(full).
        at(G,1) :- at(F,0), up, G is min({size},F+1). at(G,1) :- at(F,0), down, G is max(1,F-1).
        served(F) :- at(F,0), open. at(F,1) :- served(F).
        0.05::calls(F,1) :- floor(F), F > 1. calls(F,1) :- calls(F,0), not served(F).
        full(1) :- served(F), calls(F,0). full(1) :- full(0), not served(1).
        utility(calls(F,0), -1). utility(full(0), -0.75).""".splitlines()


def cells(size: int, kind: str) -> Lines:
    """A slippery walk across a square, with one atom for each cell."""
    return f"""cell(X,Y) :- between(1,{size},X), between(1,{size},Y). state_fluent(at(X,Y){kind}) :- cell(X,Y).
        initially(at(1,1)). terminal_state :- at({size},{size},0).
        action(go(0,1)). action(go(0,-1)). action(go(1,0)). action(go(-1,0)). utility(go(A,B), -1).
        0.8::at(U,V,1); 0.2::at(X,Y,1) :-
            at(X,Y,0), go(A,B), U is max(1,min({size},X+A)), V is max(1,min({size},Y+B)).""".splitlines()


ROWS = [
    ("A gambler's ruin, with runs of 25 million steps", ruin(10_000), 1),
    ("A random walk on a square", walk(100), 1),
    ("Two queues in tandem", list(tandem(100)), 0.9999),
    ("A wildfire on 9 cells", wildfire(3), 0.9),
    ("An elevator for 14 floors", elevator(14), 0.9),
    ("One multi-valued fluent, with a choice for each value", cells(200, ", multivalued"), 0.9),
    ("One Boolean fluent for each place", cells(50, ""), 1),
]
