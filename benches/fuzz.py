#!/usr/bin/env python3
"""Feed damaged copies of the examples to each parser, and keep every input that ends in a panic, a signal or a hang."""

import argparse
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent.parent / "programs"
MACHINE, COMMUTE = str(PROGRAMS / "machine.pl"), str(PROGRAMS / "commute.pl")
ODD = ["0", "-1", "1e400", "1e-400", "0.0", "99999999999999999999", "2147483648", "-2147483648", "é", "\t", "\r", "_"]
ODD += [*"()[]{}'\"\\,;.:|*#%", "::", ":-", "..", "not ", "/*", "%*", "null", "nan"]

# A text to damage, the name of its file, and the arguments that read it. `{}` stands for the file, `{text}` for the text.
Seed = tuple[str, str, list[str]]


def examples(*suffixes: str) -> list[Seed]:
    seeds = []
    for file in sorted(file for suffix in suffixes for file in PROGRAMS.glob("*" + suffix)):
        runs = [shlex.split(line) for line in re.findall(r"^% run: (.*)", file.read_text(), re.MULTILINE)]
        text = re.sub(r"^%.*\n", "", file.read_text(), flags=re.MULTILINE)
        seeds += [(text, "input" + file.suffix, [run[0], "{}", *run[1:]]) for run in runs if run[0] != "learn"]
    return seeds


def formulas(_: str) -> list[Seed]:
    ltl = ["G (a -> F<=3 b) & (c U !d)", "(F G a | G F b) <-> X (a W (b R c))"]
    return [
        ("(rain | late) & not walk -> (bus <-> cycle)", "", ["query", COMMUTE, "--query={text}"]),
        ("box(seq(run, either(service, any)), !condition(broken))", "", ["holds", MACHINE, "--", "{text}"]),
        ("run;service;run", "", ["predict", MACHINE, "--actions={text}"]),
        *((formula, "", ["automaton", "--", "{text}"]) for formula in ltl),
    ]


def output(binary: str, *arguments: str) -> str:
    return subprocess.run([binary, *arguments], capture_output=True, text=True, check=True).stdout


def pomdps(binary: str) -> list[Seed]:
    texts = [file.read_text() for file in sorted(PROGRAMS.rglob("*.pomdp"))]
    texts.append(output(binary, "export", str(PROGRAMS / "tiger.pl"), "--to=pomdp"))
    return [(text, "input.pomdp", ["solve", "{}", "--horizon=2"]) for text in texts]


def automata(binary: str) -> list[Seed]:
    texts = [output(binary, "automaton", formula) for formula in ("G F a & F G !b", "a U (b & X c)")]
    return [(text, "input.hoa", ["automaton", "--hoa", "{}"]) for text in texts]


def policies(binary: str) -> list[Seed]:
    seeds = []
    tiger, ltl = str(PROGRAMS / "tiger.pl"), ["--ltl=G F condition(good)"]
    for name, arguments in [("json", [MACHINE]), ("csv", [MACHINE]), ("json", [tiger]), ("json", [MACHINE, *ltl])]:
        output(binary, "solve", *arguments, f"--policy-out=input.{name}")
        seeds.append((Path(f"input.{name}").read_text(), f"input.{name}", ["evaluate", *arguments, "--policy", "{}"]))
    return seeds


PARSERS: dict[str, Callable[[str], list[Seed]]] = {
    "prolog": lambda _: examples(".pl"),
    "clingo": lambda _: examples(".lp", ".plp"),
    "formulas": formulas,
    "pomdp": pomdps,
    "hoa": automata,
    "policies": policies,
}


def damage(text: str, others: list[str], rng: random.Random) -> str:
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        start = rng.randrange(len(tokens) + 1)
        end = start + rng.choice([0, 1, 1, 1, 2, 8])
        words = [[], [rng.choice(ODD)], [rng.choice(others)], [rng.choice(others)], tokens[start:end] * 2]
        tokens[start:end] = rng.choice(words)
    return "".join(tokens)


def fault(command: list[str]) -> str | None:
    try:
        done = subprocess.run(command, capture_output=True, timeout=10, check=False)
    except subprocess.TimeoutExpired:
        return "a hang"
    panic = re.search(rb"panicked at (\S+)", done.stderr)
    return panic[1].decode() if panic else None if done.returncode in range(4) else f"status {done.returncode}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("parsers", nargs="*", default=list(PARSERS), help=", ".join(PARSERS))
    parser.add_argument("--seconds", type=float, default=300, help="for each parser")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.chdir(tempfile.mkdtemp(prefix="credal-fuzz-"))
    rng, faults = random.Random(arguments.seed), set()
    for name in arguments.parsers:
        seeds, runs, end = PARSERS[name](arguments.binary), 0, time.monotonic() + arguments.seconds
        words = sorted({word for text, _, _ in seeds for word in re.findall(r"\w+|\S", text)})
        while time.monotonic() < end:
            text, file, command = rng.choice(seeds)
            text, runs = damage(text, words, rng), runs + 1
            if file:
                Path(file).write_text(text)
            command = [word.replace("{}", file).replace("{text}", text) for word in command]
            found = fault([arguments.binary, command[0], "--timeout=0.2", *command[1:]])
            if found and found not in faults:
                faults.add(found)
                kept = Path(f"{name}-{runs}-{file}").resolve()
                kept.write_text(text)
                print(f"{found}: {shlex.join(command)} with {kept}", flush=True)
        print(f"{name}: {runs} inputs", flush=True)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
