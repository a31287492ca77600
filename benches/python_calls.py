"""Times calls of the installed Python package: python benches/python_calls.py"""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import credal
from credal.gym import ProcessEnv

PROGRAMS = Path(__file__).parents[1] / "programs"
LINKS = 200
CHAIN = f"""
    0.3::wet(0).
    0.8::wet(T) :- between(1, {LINKS}, T), S is T - 1, wet(S).
    0.1::wet(T) :- between(1, {LINKS}, T), S is T - 1, not wet(S).
    query(wet({LINKS})).
"""


def report(name: str, call: Callable[[], object]) -> None:
    seconds = []
    for _ in range(500):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    print(f"{name:36} {1000 * statistics.median(seconds):.3f} ms")


def main() -> None:
    commute, machine = credal.load(PROGRAMS / "commute.pl"), credal.load(PROGRAMS / "machine.pl")
    fact, chain = credal.Program("a."), credal.Program(CHAIN)
    compiled, env = chain.compile(), ProcessEnv(machine)
    report("query a single fact", lambda: fact.query("a")["a"])
    report("query commute.pl", lambda: commute.query()["cycle"])
    report("solve machine.pl", lambda: machine.solve().value)
    report(f"query a chain of {LINKS}", lambda: chain.query().lower)
    report("ask it again with a new label", lambda: compiled.ask(probabilities={"wet(0)": 0.5}).lower)
    report("one step of the environment", lambda: env.step(1))


if __name__ == "__main__":
    main()
