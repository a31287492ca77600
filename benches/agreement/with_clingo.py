#!/usr/bin/env python3
"""Compare credal with clingo's own solver on random clingo-style programs.

The reference lists the total choices, and asks the `clingo` package from PyPI for the stable models of each.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
from fractions import Fraction
from math import prod
from typing import Any

import clingo

QUERIES = [f"{name}({value})" for name in "pqr" for value in (1, 2)]
Bounds = list[tuple[Fraction, Fraction]]


def atom(rng: random.Random, term: str, names: str = "pqrc") -> str:
    return f"{'-' if rng.random() < 0.1 else ''}{rng.choice(names)}({rng.choice([term, term, '1', '2'])})"


def literal(rng: random.Random, term: str) -> str:
    return rng.choice(["", "", "not ", "not not "]) + atom(rng, term)


def body(rng: random.Random) -> str:
    function, relation = rng.choice(["#count", "#sum", "#min", "#max"]), rng.choice(["<", ">=", "=", "!="])
    elements = f"Y : d(Y), {literal(rng, 'Y')}; {rng.choice([-1, 2])},0 : {literal(rng, 'X')}"
    aggregate = f"{function}{{ {elements} }} {relation} {rng.randint(0, 2)}"
    conditional = f"{literal(rng, 'Y')} : d(Y), {literal(rng, 'Y')}"
    return f"d(X), {literal(rng, 'X')}" + rng.choice(["", "", f", {aggregate}", f", {conditional}"])


def head(rng: random.Random) -> str:
    one, other, local = atom(rng, "X", "pqr"), atom(rng, "X", "pqr"), atom(rng, "Z", "pqr")
    return rng.choice([one, one, one, f"{one} ; {other}", f"{{ {one} }}", f"1 {{ {local} : d(Z) }} 1", ""])


def reference(text: str, coins: dict[str, Fraction]) -> Bounds | None:
    """The bounds given consistency, or nothing if no total choice has a stable model."""
    control = clingo.Control(["0", "--eq=0", "--warn=none"])
    control.add("base", [], text + "".join(f"{{ {coin} }}." for coin in coins))
    control.ground([("base", [])])
    lower, upper, total = [Fraction(0)] * len(QUERIES), [Fraction(0)] * len(QUERIES), Fraction(0)
    for values in itertools.product([True, False], repeat=len(coins)):
        assumed = [(clingo.parse_term(coin), value) for coin, value in zip(coins, values, strict=True)]
        with control.solve(assumptions=assumed, yield_=True) as handle:
            models = [{str(symbol) for symbol in model.symbols(atoms=True)} for model in handle]
        mass = prod(p if value else 1 - p for p, value in zip(coins.values(), values, strict=True)) * bool(models)
        total += mass
        for position, query in enumerate(QUERIES):
            lower[position] += mass * all(query in model for model in models)
            upper[position] += mass * any(query in model for model in models)
    return [(low / total, high / total) for low, high in zip(lower, upper, strict=True)] if total else None


def answer(credal: str, text: str) -> Bounds | None:
    command = [credal, "query", "-", "--syntax", "clingo", "--exact", "--inconsistent", "normalize", "--json"]
    run = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if run.returncode == 1:
        return None
    queries: list[dict[str, Any]] = json.loads(run.stdout)["queries"]
    return [(Fraction(query["lower_exact"]), Fraction(query["upper_exact"])) for query in queries]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("credal")
    parser.add_argument("--programs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, differences, imprecise = random.Random(options.seed), 0, 0
    coins = {"c(1)": Fraction(1, 3), "c(2)": Fraction(1, 3), "coin(1)": Fraction(1, 4), "coin(2)": Fraction(1, 4)}
    for _ in range(options.programs):
        rules = "d(1..2).\n" + "".join(f"{head(rng)} :- {body(rng)}.\n" for _ in range(rng.randint(2, 5)))
        drawn, condition = atom(rng, "X", "pqr"), body(rng)
        text = f"{rules}1/3::c(1..2).\n1/4::{drawn} :- {condition}.\nquery({';'.join(QUERIES)}).\n"
        expected = reference(f"{rules}{drawn} :- coin(X), {condition}.", coins)
        imprecise += any(low < high for low, high in expected or [])
        if answer(options.credal, text) != expected:
            differences += 1
            print(f"credal differs on\n{text}")
    print(f"{options.programs} programs, {imprecise} with a lower bound below the upper, {differences} differences")
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
