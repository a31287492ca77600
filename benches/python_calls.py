"""Prints the median seconds of some small calls of the installed package, as JSON."""

import json
import statistics
import timeit

import credal
from credal.gym import ProcessEnv
from measure import PROGRAMS

LINKS = 200
CHAIN = f"""
    0.3::wet(0).
    0.8::wet(T) :- between(1, {LINKS}, T), S is T - 1, wet(S).
    0.1::wet(T) :- between(1, {LINKS}, T), S is T - 1, not wet(S).
    query(wet({LINKS})).
"""


def main() -> None:
    commute, machine = credal.load(PROGRAMS / "commute.pl"), credal.load(PROGRAMS / "machine.pl")
    fact, chain = credal.Program("a."), credal.Program(CHAIN)
    compiled, env = chain.compile(), ProcessEnv(machine)
    calls = {
        "Query a single fact": lambda: fact.query("a")["a"],
        "Query `commute.pl`": lambda: commute.query()["cycle"],
        "Solve `machine.pl`": lambda: machine.solve().value,
        f"Query a chain of {LINKS}": lambda: chain.query().lower,
        "Ask it again, compiled, under a new label": lambda: compiled.ask(probabilities={"wet(0)": 0.5}).lower,
        "One step of the environment": lambda: env.step(1),
    }
    medians = {name: statistics.median(timeit.repeat(call, number=1, repeat=500)) for name, call in calls.items()}
    print(json.dumps(medians))


if __name__ == "__main__":
    main()
