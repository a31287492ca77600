#!/usr/bin/env python3
"""Time every command on three sizes of input, and print a Markdown table of seconds and peak megabytes.

Each input is valid in both syntaxes. With --python, each row is also timed as one call of the package.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

Lines = Iterator[str]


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


@dataclass
class Row:
    name: str
    family: Callable[[int], Lines]
    sizes: tuple[int, int, int]
    command: str
    options: dict[str, object] = field(default_factory=dict)
    formula: str | None = None


LONG, SIDES, LAMPS = (10, 2000, 20000), (5, 100, 316), (4, 13, 16)
INTERVAL = partial(shelves, demand="[0.5,0.7]::sells(S) :- shelf(S).")
SETS = partial(shelves, demand="0.6::comes. sells(a) ; sells(b) :- comes.")
NORMS = partial(shelves, extra="forbidden(rush, seq(fill(a), fill(a))).")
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
    Row("solve, factored, intervals", partial(lamps, survival="[0.8,0.9]"), LAMPS, "solve", QUIET),
    Row("solve --horizon 20", shelves, SIDES, "solve", QUIET | {"horizon": 20}),
    Row("solve --ltl", shelves, SIDES, "solve", QUIET | {"ltl": "G F !bare(a) & F G !bare(b)"}),
    Row("solve, observations", tunnel, (3, 30, 300), "solve", QUIET | {"epsilon": 0.01}),
    Row("solve --full", shelves, SIDES, "solve", {"full": True}),
    Row("solve --json", shelves, SIDES, "solve", {"json": True}),
    Row("solve --report", shelves, SIDES, "solve", QUIET | {"report": "report.html"}),
    Row("solve --policy-out", shelves, SIDES, "solve", QUIET | {"policy_out": "policy.json"}),
    Row("evaluate", shelves, SIDES, "evaluate", QUIET | POLICY),
    Row("simulate", shelves, SIDES, "simulate", POLICY),
    Row("transitions", shelves, SIDES, "transitions"),
    Row("predict", lamps, LAMPS, "predict", {"actions": ";".join(["light(0)"] * 20), "query": ["lit(2)"]}),
    Row("reach", lamps, (4, 100, 1000), "reach", {"from": "lit(0) & !lit(1)", "steps": 3}),
    Row("holds", shelves, SIDES, "holds", formula="box(seq(fill(a), seq(any, any)), !stock(b,4))"),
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


def measure(command: list[str], limit: int, reports_time: bool = False) -> str:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(["timeout", str(limit), *command], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            return "no answer"
        output.seek(0)
        return f"{float(output.read()) if reports_time else seconds:.3f} ({usage.ru_maxrss / 1024:.0f})"


def cells(row: Row, binary: str, python: str | None, limit: int) -> Iterator[str]:
    words = [row.formula] if row.formula else []
    for size, suffix in [*((size, "pl") for size in row.sizes), (row.sizes[-1], "lp")]:
        file = Path(f"input.{suffix}")
        file.write_text("\n".join(row.family(size)))
        if "policy" in row.options:
            subprocess.run([binary, "solve", file, "--policy-out=policy.json"], stdout=subprocess.DEVNULL, check=True)
        yield measure([binary, row.command, str(file), *words, *flags(row.options)], limit)
    if python:
        options = {"from_" if name == "from" else name: value for name, value in row.options.items() if name != "json"}
        queries = options.pop("query", [])
        call = json.dumps(["input.pl", row.command, words or queries, options])
        yield measure([python, "-c", CALL, call], limit, reports_time=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("--python", type=os.path.abspath, help="an interpreter that has the package")
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    parser.add_argument("--limit", type=int, default=30, help="seconds for one run")
    arguments = parser.parse_args()
    heads = ["Command", "Input", "Small", "Large", "Larger", "Larger, clingo style"]
    heads += ["Larger, Python"] * bool(arguments.python)
    print("| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for row in (row for row in ROWS if arguments.only in row.name):
            family = row.family.func if isinstance(row.family, partial) else row.family
            inputs = f"{family.__name__} " + ", ".join(map(str, row.sizes))
            timings = cells(row, arguments.binary, arguments.python, arguments.limit)
            print("| " + " | ".join([f"`{row.name}`", inputs, *timings]) + " |", flush=True)


if __name__ == "__main__":
    main()
