#!/usr/bin/env python3
"""Time the point-based solver on classic models, and compare the four ways to enforce a norm.

    benches/pomdp.py target/release/credal [FOLDER]

FOLDER holds 4x3.pomdp, Hallway.pomdp and the others, which come with SARSOP and pomdp-solve.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).resolve().parent.parent / "programs"
MODELS = ["4x3", "RockSample_4_4", "Hallway", "Hallway2", "TagAvoid", "tiger-grid"]
WAYS = ["product", "cut", "beliefs", "vectors"]
STOPPED_AT_LIMIT = 3


def solve(binary: str, model: Path, *options: str) -> tuple[dict[str, Any], float]:
    """The solution, and the seconds that the whole process took."""
    start = time.perf_counter()
    command = [binary, "solve", str(model), "--summary", "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, STOPPED_AT_LIMIT) or not done.stdout:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--timeout", default="10")
    arguments = parser.parse_args()

    print("| Model | Way | Value | Violations | Nodes |\n|---|---|---|---|---|")
    for model in ["pump.pl", "fishery.pl"]:
        for way in WAYS:
            found, _ = solve(arguments.binary, PROGRAMS / model, "--enforce", way)
            violations, nodes = found["norms"][0]["violations"], found["controller"]["size"]
            print(f"| {model} | {way} | {found['value']:.4f} | {violations:.4f} | {nodes} |")
    if arguments.folder is None:
        return
    print("\n| Model | Lower | Upper | Gap | Seconds |\n|---|---|---|---|---|")
    for model in MODELS:
        path = arguments.folder / f"{model}.pomdp"
        found, seconds = solve(arguments.binary, path, "--epsilon", "0.001", "--timeout", arguments.timeout)
        lower, upper = found["lower"], found["upper"]
        print(f"| {model} | {lower:.4f} | {upper:.4f} | {upper - lower:.4f} | {seconds:.3f} |", flush=True)


if __name__ == "__main__":
    main()
