#!/usr/bin/env python3
"""Compare credal's answers with ProbLog's on seeded random stratified programs.

Run it with a Python that has `problog`. It prints each program on which the two differ, and then exits with 1.
"""

import argparse
import importlib
import json
import random
import signal
import subprocess
import sys
import warnings
from dataclasses import dataclass

CONSTANTS = ["1", "2", "3"]
TOLERANCE = 1e-9
PATIENCE = 3  # seconds for ProbLog on one program

Answers = dict[str, float]


@dataclass(frozen=True)
class Predicate:
    name: str
    arity: int
    level: int


class Generator:
    """Programs that both systems accept: each variable is bound before anything needs it."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.predicates = [Predicate(f"p{i}", self.random.randint(0, 2), i // 2) for i in range(8)]

    def atom(self, predicate: Predicate, terms: list[str]) -> str:
        chosen = [self.random.choice(terms) for _ in range(predicate.arity)]
        # ProbLog 2.3 lets the call p(X,X) take the answer p(1,2) from a probabilistic rule.
        if len(chosen) == 2 and chosen[0] == chosen[1] and chosen[0][0].isupper():
            chosen[1] = self.random.choice(CONSTANTS)
        arguments = ",".join(chosen)
        return f"{predicate.name}({arguments})" if arguments else predicate.name

    def pick(self, below: int, terms: list[str]) -> str:
        return self.atom(self.random.choice([p for p in self.predicates if p.level < below]), terms)

    def test(self, level: int, bound: list[str]) -> str:
        """A goal that binds none of the clause's variables."""
        terms = bound + CONSTANTS
        x, y = self.random.choice(terms), self.random.choice(terms)
        local = f"L{self.random.randrange(10**9)}"
        return self.random.choice(
            [
                f"\\+ {self.pick(level, terms)}",
                f"\\+ {self.pick(level, [*terms, '_'])}",
                f"\\+ ({self.pick(level, [*terms, local])}, {self.pick(level, [*terms, local])})",
                f"({self.pick(level, terms)} ; \\+ {self.pick(level, terms)})",
                f"call({self.pick(level, terms)})",
                f"forall(member({local},[{x},{y}]), {self.pick(level, [local])})",
                f"{x} {self.random.choice(['<', '=<', '=:=', '@>', '=', chr(92) + '='])} {y}",
                f"({x} * 2 - {y}) mod 3 > 0",
            ]
        )

    def rule(self, predicate: Predicate) -> str:
        level = predicate.level
        body = [self.pick(level + 1, ["X", "Y", "Z", "X", "Y", "1"]) for _ in range(self.random.randint(1, 2))]
        bound = [variable for variable in "XYZ" if variable in "".join(body)]
        tests = [self.test(level, bound) for _ in range(self.random.randint(0, 2))]
        head = self.atom(predicate, bound + CONSTANTS[:1])
        # ProbLog refuses a probabilistic clause when `forall` leaves a variable of it free.
        kind = 0 if "forall" in "".join(tests) else self.random.randrange(6)
        if kind == 3:
            head = f"0.{self.random.randint(1, 9)}::{head}"
        elif kind == 4:
            other = self.random.choice([p for p in self.predicates if p.level == level])
            head = f"0.3::{head}; 0.45::{self.atom(other, bound + CONSTANTS)}"
        elif kind == 5:
            head = f"P::{head}"
            tests.append(f"P is 1 / ({self.random.choice(bound + CONSTANTS)} + 1)")
        return f"{head} :- {', '.join(body + tests)}."

    def program(self) -> str:
        lines = [":- use_module(library(lists))."]
        for predicate in self.predicates:
            for _ in range(self.random.randint(2, 4) if predicate.level == 0 else 1):
                label = self.random.choice(["", "0.2::", "0.5::", "0.7::"] if predicate.level == 0 else ["0.1::"])
                lines.append(f"{label}{self.atom(predicate, CONSTANTS)}.")
            if predicate.level > 0:
                lines += [self.rule(predicate) for _ in range(self.random.randint(1, 3))]
        collect = self.random.choice(["findall", "all"])
        lines.append(f"count(N) :- {collect}(X, {self.pick(1, ['X', '_'])}, L), length(L, N).")
        lines += [f"query({self.pick(4, ['_', '_', '1'])})." for _ in range(4)] + ["query(count(_))."]
        if self.random.random() < 0.4:
            lines.append(f"evidence({self.pick(4, CONSTANTS)}, {self.random.choice(['true', 'false'])}).")
        return "\n".join(lines) + "\n"


def give_up(*_: object) -> None:
    raise TimeoutError


def ask_problog(program: str) -> Answers | None:
    """None when the evidence is impossible."""
    problog = importlib.import_module("problog")
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE)
    try:
        answers = problog.get_evaluatable().create_from(problog.program.PrologString(program)).evaluate()
    except problog.errors.InconsistentEvidenceError:
        return None
    finally:
        signal.alarm(0)
    return {str(atom).replace(" ", ""): value for atom, value in answers.items()}


def ask_credal(binary: str, program: str) -> Answers | None:
    done = subprocess.run([binary, "query", "-", "--json"], input=program, text=True, capture_output=True, check=False)
    if done.returncode == 1 and "evidence" in done.stderr:
        return None
    if done.returncode != 0:
        sys.exit(f"{program}\n{done.stderr}")
    queries = json.loads(done.stdout).get("queries", [])
    if any(abs(query["lower"] - query["upper"]) > TOLERANCE for query in queries):
        sys.exit(f"{program}\nthe bounds of a stratified program differ: {queries}")
    return {query["query"]: query["lower"] for query in queries}


def differences(ours: Answers | None, theirs: Answers | None) -> list[str]:
    if ours is None or theirs is None:
        return [] if ours is theirs else [f"credal gives {ours}, and ProbLog {theirs}"]
    values = {atom: (ours.get(atom, 0.0), theirs.get(atom, 0.0)) for atom in sorted(ours | theirs)}
    return [f"{atom}: credal gives {a}, and ProbLog {b}" for atom, (a, b) in values.items() if abs(a - b) > TOLERANCE]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("credal")
    parser.add_argument("--programs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first program")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    differing = refused = 0
    for seed in range(options.seed, options.seed + options.programs):
        program = Generator(seed).program()
        ours = ask_credal(options.credal, program)
        try:
            theirs = ask_problog(program)
        except Exception as error:  # noqa: BLE001  (a fault of ProbLog's can raise anything)
            refused += 1
            print(f"% seed {seed}: ProbLog fails with {error!r}")
            continue
        if found := differences(ours, theirs):
            differing += 1
            print(f"% seed {seed}\n{program}" + "".join(f"% {line}\n" for line in found))
    print(f"{options.programs} programs: {differing} differ, and ProbLog fails on {refused}")
    sys.exit(differing > 0)


if __name__ == "__main__":
    main()
