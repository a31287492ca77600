#!/usr/bin/env python3
"""Compare `credal solve --ltl` with Storm on seeded random processes and formulas. It needs stormpy 2.0.0."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from storm_ltl import probability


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


def compare(credal: str, seed: int, prism: Path) -> tuple[float, float]:
    """Our value and Storm's."""
    rng = random.Random(seed)
    program, model = random_process(rng)
    prism.write_text(model)
    ours, theirs = random_formula(rng, rng.randint(2, 7))
    command = [credal, "solve", "-", "--ltl", f"X {ours}", "--summary", "--json", "--epsilon=1e-9"]
    solution = json.loads(subprocess.check_output(command, input=program, text=True))
    return solution["value"], probability(str(prism), f"X {theirs}", "1/1000000000", sound=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("credal")
    parser.add_argument("--programs", type=int, default=500)
    options = parser.parse_args()
    widest, between = 0.0, 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.programs):
            ours, theirs = compare(options.credal, seed, Path(scratch, "model.prism"))
            if abs(ours - theirs) > 1e-6:
                sys.exit(f"seed {seed}: credal gives {ours}, and Storm {theirs}")
            widest, between = max(widest, abs(ours - theirs)), between + (1e-6 < theirs < 1 - 1e-6)
    print(f"{options.programs} cases agree within {widest:.1e}; {between} have a value strictly between 0 and 1")


if __name__ == "__main__":
    main()
