"""Every command on three sizes of input, and on the largest also in clingo style and from Python."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from families import Lines
from families.plain import coins, lamps, pipeline, shelves, tunnel
from measure import Rows, Run, best, once, printed, write


@dataclass
class Row:
    name: str
    family: Callable[[int], Lines]
    sizes: tuple[int, int, int]
    command: str
    options: dict[str, object] = field(default_factory=dict)
    words: tuple[str, ...] = ()


LONG, SIDES, LAMPS = (10, 2000, 20000), (5, 100, 316), (4, 13, 16)
INTERVAL = partial(shelves, demand="[0.5,0.7]::sells(S) :- shelf(S).")
SETS = partial(shelves, demand="0.6::comes. sells(a) ; sells(b) :- comes.")
NORMS = partial(shelves, extra="forbidden(rush, seq(fill(a), fill(a))).")
UNSURE = partial(lamps, survival="[0.8,0.9]")
POLICY: dict[str, object] = {"policy": "policy.json"}
QUIET: dict[str, object] = {"summary": True}
ROWS = [
    Row("query", pipeline, LONG, "query"),
    Row("query --engine enumerate", coins, (4, 13, 16), "query", {"engine": "enumerate"}),
    Row("query --exact", pipeline, (10, 200, 2000), "query", {"exact": True}),
    Row("query --samples 1000", pipeline, (10, 200, 2000), "query", {"samples": 1000}),
    Row("check", pipeline, LONG, "check"),
    Row("export --to ground", pipeline, LONG, "export", {"to": "ground"}),
    Row("solve, sparse", shelves, SIDES, "solve", QUIET),
    Row("solve, sparse, intervals", INTERVAL, SIDES, "solve", QUIET),
    Row("solve, sparse, sets", SETS, SIDES, "solve", QUIET),
    Row("solve, sparse, a hard norm", NORMS, SIDES, "solve", QUIET),
    Row("solve, factored", lamps, LAMPS, "solve", QUIET),
    Row("solve, factored, intervals", UNSURE, LAMPS, "solve", QUIET),
    Row("solve --horizon 20", shelves, SIDES, "solve", QUIET | {"horizon": 20}),
    Row("solve --ltl", shelves, SIDES, "solve", QUIET | {"ltl": "G F !bare(a) & F G !bare(b)"}),
    Row("solve, observations", tunnel, (3, 30, 300), "solve", QUIET | {"epsilon": 0.01}),
    Row("solve --full", shelves, SIDES, "solve", {"full": True}),
    Row("solve --json", shelves, SIDES, "solve", {"json": True}),
    Row("solve --report", shelves, SIDES, "solve", QUIET | {"report": "report.html"}),
    Row("solve --policy-out", shelves, SIDES, "solve", QUIET | {"policy_out": "policy.json"}),
    Row("evaluate", shelves, SIDES, "evaluate", QUIET | POLICY),
    Row("simulate", shelves, SIDES, "simulate", POLICY),
    Row("simulate, intervals", UNSURE, LAMPS, "simulate", {"trials": 100}),
    Row("transitions", shelves, SIDES, "transitions"),
    Row("predict", lamps, LAMPS, "predict", {"actions": ";".join(["light(0)"] * 20), "query": ["lit(2)"]}),
    Row("reach", lamps, (4, 100, 1000), "reach", {"from": "lit(0) & !lit(1)", "steps": 3}),
    Row("holds", shelves, SIDES, "holds", words=("box(seq(fill(a), seq(any, any)), !stock(b,4))",)),
    Row("belief", tunnel, (3, 3000, 30000), "belief", {"history": ";".join(["walk:", "walk:", "walk:mark"] * 10)}),
    Row("learn", shelves, SIDES, "learn", {"episodes": 10000}),
    Row("export --to drn", shelves, SIDES, "export", {"to": "drn"}),
    Row("export --to prism", shelves, SIDES, "export", {"to": "prism"}),
]

CALL = """
import credal, json, sys, time
file, command, words, options = json.loads(sys.argv[1])
start = time.perf_counter()
result = getattr(credal.load(file), command)(*words, **options)
print(time.perf_counter() - start)
"""


def flags(options: dict[str, object]) -> Iterator[str]:
    for name, value in options.items():
        for one in value if isinstance(value, list) else [value]:
            yield "--" + name.replace("_", "-") + ("" if one is True else f"={one}")


def from_shell(row: Row, size: int, file: str, credal: str) -> Run:
    write(file, row.family(size))
    if "policy" in row.options:
        once(credal, "solve", file, "--summary", "--policy-out=policy.json")
    return best(credal, row.command, file, *row.words, *flags(row.options))


def from_python(row: Row, file: str, python: str) -> Run:
    """The seconds are those of the call alone."""
    options = {name: value for name, value in row.options.items() if name != "json"}
    run = once(python, "-c", CALL, json.dumps([file, row.command, row.words, options]))
    return run if run.status else replace(run, seconds=printed())


def commands(options: Namespace) -> Rows:
    for row in (row for row in ROWS if options.only in row.name):
        family = row.family.func if isinstance(row.family, partial) else row.family
        runs = [from_shell(row, size, "input.pl", options.credal) for size in row.sizes]
        runs.append(from_shell(row, row.sizes[-1], "input.lp", options.credal))
        called = from_python(row, "input.pl", options.python) if options.python else ""
        yield f"`{row.name}`", f"{family.__name__} {', '.join(map(str, row.sizes))}", *runs, called
