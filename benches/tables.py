#!/usr/bin/env python3
"""Measure tables of docs/performance.md, and print them as Markdown. Run it on an idle machine."""

import argparse
import csv
import os
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from commands import commands
from families import control, grids, grounding, processes, queries
from measure import PROGRAMS, Rows, best, once, printed, table, write

HERE = Path(__file__).resolve().parent
Options = argparse.Namespace


def inference(options: Options) -> Rows:
    for family, size in queries.SIZES.items():
        file = write("input.lp" if family in queries.CLINGO_STYLE else "input.pl", family(size, random.Random(2)))
        flags = ["--inconsistent=normalize"] * (family is queries.asthma)
        yield family.__name__, size, family.__doc__, best(options.credal, "query", file, *flags)


def planning(options: Options) -> Rows:
    factored = [(name, family(size, random.Random(1)), 0.9) for name, family, size in processes.ROWS]
    for name, lines, discount in factored + grids.ROWS + control.ROWS:
        run = best(options.credal, "solve", write("input.pl", lines), "-g", discount, "--summary", "--json")
        yield name, "" if run.status else printed()["states"], discount, run


def ground(options: Options) -> Rows:
    for name, family, size in grounding.ROWS:
        files = write("small.pl", family(size)), write("large.pl", family(10 * size))
        small, large = (best(options.credal, "export", "--to=ground", file).cpu_seconds for file in files)
        peer = ["", ""]
        if options.peers and not (run := once(options.peers / "problog", "ground", files[0])).status:
            peer = [f"{run.cpu_seconds:.2f}", f"{run.cpu_seconds / small:.0f}"]
        yield name, size, f"{small:.3f}", *peer, f"{large:.2f}"


def hidden(options: Options) -> Rows:
    for model in ["4x3", "RockSample_4_4", "Hallway", "Hallway2", "TagAvoid", "tiger-grid"] * bool(options.pomdps):
        file = options.pomdps / f"{model}.pomdp"
        run = once(options.credal, "solve", file, "--epsilon=0.001", "--timeout=10", "--summary", "--json")
        lower, upper = printed()["lower"], printed()["upper"]
        yield model, f"[{lower:.4f}, {upper:.4f}]", f"{upper - lower:.3f}", f"{run.seconds:.2g}"


def enforcing(options: Options) -> Rows:
    for model in ["pump.pl", "fishery.pl"]:
        for way in ["product", "cut", "beliefs", "vectors"]:
            once(options.credal, "solve", PROGRAMS / model, "--enforce", way, "--summary", "--json")
            found = printed()
            violations = found["norms"][0]["violations"]
            yield model, way, f"{found['value']:.4f}", f"{violations:.4f}", found["controller"]["size"]


def automata(options: Options) -> Rows:
    with (HERE / "ltl-sizes.tsv").open() as file:
        formulas = list(csv.DictReader(file, delimiter="\t"))
    spot = sum(int(row["dpa_states"]) for row in formulas)
    for kind in ["parity", "buchi", "limit-deterministic", "slim"]:
        states, slowest = 0, 0.0
        for row in formulas:
            slowest = max(slowest, best(options.credal, "automaton", row["formula"], "--kind", kind, "--json").seconds)
            states += printed()["states"]
        yield f"`{kind}`", states, spot if kind == "parity" else "", f"{slowest:.3f}"


def patrol(options: Options) -> Rows:
    program, prism = write("input.pl", grids.patrol(300)), write("input.prism", grids.patrol_in_prism(300))
    goal = '(G F "a") & (G F "b") & (G F "c") & (G !"pit")'
    run = best(options.credal, "solve", program, "--ltl", goal.replace('"', ""), "--summary", "--json")
    yield "Patrol, 300 × 300", "`credal`", f"{printed()['value']:.6f}", run
    if options.peers:
        run = best(options.peers / "python", HERE / "agreement/storm_ltl.py", prism, goal)
        yield "Patrol, 300 × 300", "Storm", f"{printed():.6f}", run
    run = best(options.credal, "solve", write("input.pl", grids.drift(100)), "--ltl=!bad U goal", "--summary", "--json")
    yield "A slow walk with intervals, 100 × 100", "`credal`", f"{printed()['value']:.6f}", run


LESSONS = [
    ("frozen_lake.pl", "8 × 8", "F goal"),
    ("patrol.pl", "a 5 × 5 safe grid", "G F dock & G F depot & G !pit"),
    ("orchard.pl", "a deferred reward", "G F harvest"),
    ("two_harbours.pl", "two Rabin pairs", "(F G east & G F at(east_port)) | (F G west & G F at(west_port))"),
    ("gate.pl", "against nature", "F G at(inside)"),
]


def learning(options: Options) -> Rows:
    for file, remark, goal in LESSONS:
        seconds, results = [], []
        for seed in range(1, 1 + options.seeds):
            run = once(options.credal, "learn", PROGRAMS / file, "--ltl", goal, "--seed", seed, "--summary", "--json")
            seconds.append(run.seconds)
            results.append(printed())
        close = sum(result["optimum"] - result["value"] <= 0.01 for result in results)
        rate = sum(result["steps"] for result in results) / sum(seconds) / 1e6
        optimum = f"{results[0]['optimum']:.4g}"
        yield f"`{file}`, {remark}", optimum, f"{close} of {options.seeds}", f"{max(seconds):.1f}", f"{rate:.1f}"


def calls(options: Options) -> Rows:
    if options.python:
        once(options.python, HERE / "python_calls.py")
        yield from ((name, f"{1000 * seconds:.3f}") for name, seconds in printed().items())


TABLES: dict[str, tuple[Callable[[Options], Rows], str]] = {
    "inference": (inference, "Family|Size|What it is|Seconds (MB)"),
    "planning": (planning, "Process|States|Discount|Seconds (MB)"),
    "grounding": (ground, "Family|Size|`credal`|ProbLog|Ratio|`credal` at ten times the size"),
    "hidden": (hidden, "Model|Bounds|Gap|Seconds"),
    "enforcing": (enforcing, "Model|Way|Value|Violations|Nodes"),
    "automata": (automata, "Kind|States in all|Spot's|Slowest, seconds"),
    "patrol": (patrol, "Goal|Tool|Probability|Seconds (MB)"),
    "learning": (learning, "Program|Optimum|Seeds within 0.01|Slowest, seconds|Million steps a second"),
    "commands": (commands, "Command|Input|Small|Large|Larger|Larger, clingo style|Larger, Python"),
    "calls": (calls, "Python call|Milliseconds"),
}


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("credal", type=path, help="a release binary")
    parser.add_argument("tables", nargs="*", metavar="table", help=f"{', '.join(TABLES)} (default: all)")
    parser.add_argument("--peers", type=path, help="the bin folder of an environment with problog and stormpy")
    parser.add_argument("--python", type=path, help="an interpreter that has the package and gymnasium")
    parser.add_argument("--pomdps", type=path, help="a folder with the .pomdp files that come with SARSOP")
    parser.add_argument("--seeds", type=int, default=10, help="the runs of each row of `learning`")
    parser.add_argument("--only", default="", help="run the rows of `commands` whose name holds this text")
    options = parser.parse_args()
    if unknown := [name for name in options.tables if name not in TABLES]:
        parser.error(f"there is no table {unknown[0]}")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in options.tables or TABLES:
            rows, headings = TABLES[name]
            print(f"\n## {name}\n")
            table(headings.split("|"), rows(options))


if __name__ == "__main__":
    main()
