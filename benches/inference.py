#!/usr/bin/env python3
"""Time `credal query` on the families of families.py: inference.py BINARY [SEED]"""

import sys
import tempfile
from pathlib import Path

from families import CLINGO_STYLE, FAMILIES, program
from wide import measure

SIZES = {
    "bayesian": 1000,
    "marginals": 1000,
    "diagnosis": 200,
    "dice": 100,
    "paths": 12,
    "argumentation": 100,
    "smokers_all": 100,
    "joggers": 100,
    "quorum": 100,
    "credal_network": 20,
    "asthma": 8,
    "joggers_seen": 6,
}


def main(binary: str, seed: str = "2") -> None:
    print("| Family | Size | What it is | Seconds (MB) |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for family, size in SIZES.items():
            file = Path(scratch, "input.lp" if family in CLINGO_STYLE else "input.pl")
            file.write_text(program(family, size, int(seed)))
            options = ["--inconsistent=normalize"] * (family == "asthma")
            figure = measure([binary, "query", str(file), *options], limit=20)
            print(f"| {family} | {size} | {FAMILIES[family].__doc__} | {figure} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
