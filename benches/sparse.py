#!/usr/bin/env python3
"""Time `credal solve` on large processes with short rows.

    python benches/sparse.py target/release/credal

It prints the wall and CPU seconds of one whole run of each.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PRECISE = "0.2::gust. 0.5::port. drift(1) :- gust, port. drift(-1) :- gust, not port."
INTERVAL = "[0.05,0.15]::drift(1); [0.05,0.15]::drift(-1)."
SETS = "0.2::gust. drift(1) ; drift(-1) :- gust."

FISHING = "utility(shoal, 1). utility(reef, -1). utility(harbour, 10)."
VOYAGE = "terminal_state :- harbour. utility(sail(_,_), -1). utility(reef, -5)."
CAREFUL = FISHING + " violation(grounding) :- reef."


def sea(size: int, wind: str, goal: str) -> str:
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
{goal}
"""


RUNS = [
    ("precise", sea(1000, PRECISE, FISHING), "0.99"),
    ("interval", sea(300, INTERVAL, FISHING), "0.99"),
    ("set-valued", sea(300, SETS, FISHING), "0.99"),
    ("patient", sea(300, PRECISE, FISHING), "0.999"),
    ("hard norm", sea(300, PRECISE, CAREFUL), "0.99"),
    ("total cost", sea(300, INTERVAL, VOYAGE), "1"),
]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sea.pl")
        for name, text, discount in RUNS:
            file.write_text(text)
            wall, cpu = time.perf_counter(), cpu_seconds()
            command = [binary, "solve", str(file), "--discount", discount, "--summary", "--json"]
            solution = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            times = f"{time.perf_counter() - wall:6.2f} s {cpu_seconds() - cpu:6.2f} CPU s"
            size = f"{solution['states']:>8} states, discount {discount:<5}"
            print(f"{name:>10} {size} {times}  value {solution['value']:.6f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
