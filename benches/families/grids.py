"""Processes on a grid, which have many states and short rows."""

from . import Lines

PRECISE = "0.2::gust. 0.5::port. drift(1) :- gust, port. drift(-1) :- gust, not port."
INTERVAL = "[0.05,0.15]::drift(1); [0.05,0.15]::drift(-1)."
SETS = "0.2::gust. drift(1) ; drift(-1) :- gust."

FISHING = "utility(shoal, 1). utility(reef, -1). utility(harbour, 10)."
VOYAGE = "terminal_state :- harbour. utility(sail(_,_), -1). utility(reef, -5)."
CAREFUL = FISHING + " violation(grounding) :- reef."


def sea(size: int, wind: str, goal: str) -> Lines:
    """A boat on a square of sea, which gusts push sideways."""
    last = size - 1
    return f"""state_fluent(x(I), multivalued) :- between(0,{last},I).
state_fluent(y(I), multivalued) :- between(0,{last},I).
initially(x(0)). initially(y(0)).
action(sail(1,0)). action(sail(-1,0)). action(sail(0,1)). action(sail(0,-1)).
{wind}
move(A,B) :- sail(A,B), not drift(1), not drift(-1).
move(C,D) :- sail(A,B), drift(S), C is S*B, D is S*A.
x(J,1) :- x(I,0), move(D,_), J is max(0,min({last},I+D)).
y(J,1) :- y(I,0), move(_,D), J is max(0,min({last},I+D)).
east(K) :- x(I,0), K is I*I mod 23.
north(K) :- y(I,0), K is 5*I mod 23.
shoal :- east(K), north(L), (K+L) mod 23 =:= 3.
reef :- east(K), north(L), (K+L) mod 23 =:= 11.
harbour :- x({last},0), y({last},0).
{goal}""".splitlines()


ROWS = [
    ("A grid, precise", sea(1000, PRECISE, FISHING), 0.99),
    ("A grid, intervals", sea(300, INTERVAL, FISHING), 0.99),
    ("A grid, set-valued", sea(300, SETS, FISHING), 0.99),
    ("A grid, precise", sea(300, PRECISE, FISHING), 0.999),
    ("A grid, a hard norm", sea(300, PRECISE, CAREFUL), 0.99),
    ("A grid, intervals, total cost to a terminal state", sea(300, INTERVAL, VOYAGE), 1),
]

MOVES = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
PERIOD = 17


def patrol(size: int) -> Lines:
    """A slippery grid with a pit in each PERIOD cells, and three corners to visit."""
    last = size - 1
    yield from (f"action({name}). heading({dx}, {dy}) :- {name}." for name, (dx, dy) in MOVES.items())
    yield f"""
        state_fluent(x(X), multivalued) :- between(0, {last}, X).
        state_fluent(y(Y), multivalued) :- between(0, {last}, Y).
        initially(x(0)). initially(y(0)).
        0.8::veer(0); 0.1::veer(1); 0.1::veer(-1).
        step(DX, DY) :- heading(DX, DY), veer(0).
        step(A, B) :- heading(DX, DY), veer(S), S =\\= 0, A is S*DY, B is S*DX.
        x(U, 1) :- x(X, 0), step(DX, _), U is max(0, min({last}, X + DX)).
        y(V, 1) :- y(Y, 0), step(_, DY), V is max(0, min({last}, Y + DY)).
        column(K) :- x(X, 0), K is 3*X mod {PERIOD}.
        row(K) :- y(Y, 0), K is 7*Y mod {PERIOD}.
        pit :- column(I), row(J), (I + J) mod {PERIOD} =:= 5.
        a :- x({last}, 0), y(0, 0).  b :- x({last}, 0), y({last}, 0).  c :- x(0, 0), y({last}, 0)."""


def drift(size: int) -> Lines:
    """A walk that mixes slowly, with an interval on every move, between a goal and two bad edges."""
    last = size - 1
    yield f"""state_fluent(x(X), multivalued) :- between(0, {last}, X). initially(x({size // 2})).
        state_fluent(y(Y), multivalued) :- between(0, {last}, Y). initially(y({size // 2})).
        action(north). action(east).
        [0.45,0.55]::up. [0.5,0.56]::right :- east. [0.49,0.6]::right :- north.
        dx(1) :- right. dx(-1) :- not right. dy(1) :- north, up. dy(-1) :- north, not up. dy(0) :- east.
        x(U, 1) :- x(X, 0), dx(D), U is max(0, min({last}, X + D)).
        y(V, 1) :- y(Y, 0), dy(D), V is max(0, min({last}, Y + D)).
        goal :- x({last}, 0). bad :- x(0, 0) ; y(0, 0)."""


def patrol_in_prism(size: int) -> Lines:
    last = size - 1
    yield f"mdp\nmodule m\nx : [0..{last}] init 0;\ny : [0..{last}] init 0;"
    for name, (dx, dy) in MOVES.items():
        slips = zip([0.8, 0.1, 0.1], [(dx, dy), (dy, dx), (-dy, -dx)], strict=True)
        moves = (f"{p}:(x'=max(0,min({last},x+({u}))))&(y'=max(0,min({last},y+({v}))))" for p, (u, v) in slips)
        yield f"[{name}] true -> {' + '.join(moves)};"
    yield f'endmodule\nlabel "pit" = mod(3*x+7*y,{PERIOD})=5;'
    yield f'label "a" = x={last} & y=0;\nlabel "b" = x={last} & y={last};\nlabel "c" = x=0 & y={last};'
