"""Measure temporal goals: `temporal.py CREDAL automata|agreement|patrol|learning`.

`agreement` and `patrol` need stormpy 2.0.0. Times are those of the whole process.
"""

import argparse
import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
MOVES = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
LESSONS = {
    "frozen_lake": "F goal",
    "patrol": "G F dock & G F depot & G !pit",
    "orchard": "G F harvest",
    "two_harbours": "(F G east & G F at(east_port)) | (F G west & G F at(west_port))",
    "gate": "F G at(inside)",
}


def timed(*command: object) -> tuple[Any, float]:
    """The JSON on the last line that a command prints, and its seconds."""
    start = time.perf_counter()
    run = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True)
    return json.loads(run.stdout.splitlines()[-1]), time.perf_counter() - start


def automata(credal: Path, _scratch: Path, _options: argparse.Namespace) -> None:
    with (HERE / "ltl-sizes.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    spot = sum(int(row["dpa_states"]) for row in rows)
    for kind in ["parity", "buchi", "limit-deterministic", "slim"]:
        runs = [timed(credal, "automaton", row["formula"], "--kind", kind, "--json") for row in rows]
        states, slowest = sum(automaton["states"] for automaton, _ in runs), max(seconds for _, seconds in runs)
        ratio = f" ({states / spot:.2f} times Spot's {spot})" if kind == "parity" else ""
        print(f"{kind}: {states} states for {len(rows)} formulas{ratio}, the slowest in {1000 * slowest:.1f} ms")


def random_formula(rng: random.Random, size: int) -> tuple[str, str]:
    """One formula, as credal and as Storm read it."""
    if size == 0:
        atom = rng.choice("abc")
        return atom, f'"{atom}"'
    if rng.random() < 0.5:
        unary, (ours, theirs) = rng.choice(["!", "X", "F", "G", "G F", "F G"]), random_formula(rng, size - 1)
        return f"({unary} {ours})", f"({unary} {theirs})"
    binary, share = rng.choice("&|U"), rng.randrange(size)
    left, right = random_formula(rng, share), random_formula(rng, size - 1 - share)
    return f"({left[0]} {binary} {right[0]})", f"({left[1]} {binary} {right[1]})"


def random_process(rng: random.Random) -> tuple[str, str]:
    """One precise process, as a program and in PRISM. Its last three states absorb."""
    size = rng.randint(6, 30)
    program = [
        f"state_fluent(at(N), multivalued) :- between(0, {size - 1}, N). initially(at(0)). action(l). action(r)."
    ]
    prism = [f"mdp\nmodule m\ns : [0..{size - 1}] init 0;"]
    for state in range(size):
        for action in "lr":
            targets = [state] if state >= size - 3 else rng.sample(range(size), rng.randint(1, 3))
            weights = [rng.randint(1, 5) for _ in targets]
            masses = [(f"{weight}/{sum(weights)}", target) for weight, target in zip(weights, targets, strict=True)]
            program.append("; ".join(f"{p}::at({to}, 1)" for p, to in masses) + f" :- at({state}, 0), {action}.")
            prism.append(f"[{action}] s={state} -> " + " + ".join(f"{p}:(s'={to})" for p, to in masses) + ";")
    prism.append("endmodule")
    for atom in "abc":
        states = rng.sample(range(size), size // 2)
        program.extend(f"{atom} :- at({state}, 0)." for state in states)
        prism.append(f'label "{atom}" = ' + " | ".join(f"s={state}" for state in states) + ";")
    return "\n".join(program), "\n".join(prism)


def write(scratch: Path, texts: tuple[str, str]) -> tuple[Path, Path]:
    program, prism = scratch / "model.pl", scratch / "model.prism"
    program.write_text(texts[0])
    prism.write_text(texts[1])
    return program, prism


def agreement(credal: Path, scratch: Path, options: argparse.Namespace) -> None:
    import storm_ltl

    widest, between = 0.0, 0
    for seed in range(options.count or 500):
        rng = random.Random(seed)
        program, prism = write(scratch, random_process(rng))
        ours, theirs = random_formula(rng, rng.randint(2, 7))
        solution, _ = timed(credal, "solve", program, "--ltl", f"X {ours}", "--summary", "--json", "-e", "1e-9")
        expected = storm_ltl.probability(str(prism), f"X {theirs}", "1/1000000000", sound=True)
        if abs(solution["value"] - expected) > 1e-6:
            sys.exit(f"seed {seed}: X {ours} gives {solution['value']}, and Storm gives {expected}")
        widest, between = max(widest, abs(solution["value"] - expected)), between + (1e-6 < expected < 1 - 1e-6)
    print(f"{seed + 1} cases agree within {widest:.1e}; {between} have a value strictly between 0 and 1")


def grid(size: int, period: int) -> tuple[str, str]:
    """A slippery grid with a pit in each `period` cells, and three corners to visit."""
    last = size - 1
    program = [f"action({name}). heading({dx}, {dy}) :- {name}." for name, (dx, dy) in MOVES.items()]
    program.append(f"""
        state_fluent(x(X), multivalued) :- between(0, {last}, X).
        state_fluent(y(Y), multivalued) :- between(0, {last}, Y).
        initially(x(0)). initially(y(0)).
        0.8::veer(0); 0.1::veer(1); 0.1::veer(-1).
        step(DX, DY) :- heading(DX, DY), veer(0).
        step(A, B) :- heading(DX, DY), veer(S), S =\\= 0, A is S*DY, B is S*DX.
        x(U, 1) :- x(X, 0), step(DX, _), U is max(0, min({last}, X + DX)).
        y(V, 1) :- y(Y, 0), step(_, DY), V is max(0, min({last}, Y + DY)).
        column(K) :- x(X, 0), K is 3*X mod {period}.
        row(K) :- y(Y, 0), K is 7*Y mod {period}.
        pit :- column(I), row(J), (I + J) mod {period} =:= 5.
        a :- x({last}, 0), y(0, 0).  b :- x({last}, 0), y({last}, 0).  c :- x(0, 0), y({last}, 0).""")
    prism = [f"mdp\nmodule m\nx : [0..{last}] init 0;\ny : [0..{last}] init 0;"]
    for name, (dx, dy) in MOVES.items():
        slips = zip([0.8, 0.1, 0.1], [(dx, dy), (dy, dx), (-dy, -dx)], strict=True)
        moves = (f"{p}:(x'=max(0,min({last},x+({u}))))&(y'=max(0,min({last},y+({v}))))" for p, (u, v) in slips)
        prism.append(f"[{name}] true -> {' + '.join(moves)};")
    prism.append(f'endmodule\nlabel "pit" = mod(3*x+7*y,{period})=5;')
    prism.append(f'label "a" = x={last} & y=0;\nlabel "b" = x={last} & y={last};\nlabel "c" = x=0 & y={last};')
    return "\n".join(program), "\n".join(prism)


def patrol(credal: Path, scratch: Path, options: argparse.Namespace) -> None:
    program, prism = write(scratch, grid(options.size, options.period))
    goal = '(G F "a") & (G F "b") & (G F "c") & (G !"pit")'
    commands: dict[str, list[object]] = {
        "credal": [credal, "solve", program, "--ltl", goal.replace('"', ""), "--summary", "--json"],
        "Storm": [sys.executable, HERE / "storm_ltl.py", prism, goal],
    }
    for name, command in commands.items():
        runs = [timed(*command) for _ in range(options.count or 3)]
        value = runs[0][0]["value"] if name == "credal" else runs[0][0]
        print(f"{name}: {value}, median {statistics.median(seconds for _, seconds in runs):.2f} s", flush=True)


def learning(credal: Path, _scratch: Path, options: argparse.Namespace) -> None:
    for name in options.only or LESSONS:
        command = [credal, "learn", HERE.parent / "programs" / f"{name}.pl", "--ltl", LESSONS[name], "--json"]
        runs = [timed(*command, "--seed", seed) for seed in range(1, 1 + (options.count or 10))]
        close = sum(result["optimum"] - result["value"] <= 0.01 for result, _ in runs)
        rate = sum(result["steps"] for result, _ in runs) / sum(seconds for _, seconds in runs)
        print(
            f"{name}: {close} of {len(runs)} seeds within 0.01 of {runs[0][0]['optimum']:.4f},",
            f"the slowest in {max(seconds for _, seconds in runs):.2f} s, {rate / 1e6:.1f} million steps a second",
            flush=True,
        )


def main() -> None:
    jobs = {job.__name__: job for job in (automata, agreement, patrol, learning)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("credal", type=Path, help="the binary")
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--count", type=int, help="cases, repeats or seeds")
    parser.add_argument("--size", type=int, default=300, help="the side of the patrol grid")
    parser.add_argument("--period", type=int, default=17, help="cells for each pit")
    parser.add_argument("--only", nargs="+", choices=LESSONS, help="the models to learn")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        jobs[options.job](options.credal, Path(scratch), options)


if __name__ == "__main__":
    main()
