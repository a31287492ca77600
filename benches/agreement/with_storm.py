#!/usr/bin/env python3
"""Check that Storm loads what `credal export` writes, and finds the value that `credal solve` does.

Needs `pip install stormpy`. Each program is exported in both formats, as a process and as the chain under its
best policy. A program that the formats cannot state exactly is listed with the reason.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import stormpy  # type: ignore[import-not-found]

DISCOUNT = "0.9"
TOLERANCE = 1e-5


def storm_value(path: Path) -> float:
    """The greatest total reward until the run ends, against the worst nature."""
    text = path.read_text()
    has_intervals = "double-interval" in text or "]:(s'" in text
    formula = 'R=? [F "end"]' if "The value at discount 0.9 is R=?" in text else 'Rmax=? [F "end"]'
    if path.suffix == ".drn":
        properties = stormpy.parse_properties(formula)
        model = stormpy.build_model_from_drn[stormpy.Interval if has_intervals else float](str(path))
    else:
        program = stormpy.parse_prism_program(str(path))
        properties = stormpy.parse_properties(formula, program)
        model = (stormpy.build_model[stormpy.Interval] if has_intervals else stormpy.build_model)(program, properties)
    environment = stormpy.Environment()
    solver = environment.solver().min_max()
    solver.precision, solver.relative_termination_criterion = stormpy.Rational("1/1000000000"), False
    nature = {"uncertainty_resolution_mode": stormpy.UncertaintyResolutionMode.ROBUST} if has_intervals else {}
    values = stormpy.model_checking(model, properties[0], environment=environment, **nature)
    return float(values[model.initial_states[0]].value)


def gaps(credal: str, program: Path, folder: Path) -> list[float] | str:
    """How far Storm's value is from ours on each export, or why there is none."""

    def run(command: str, *options: str) -> subprocess.CompletedProcess[str]:
        arguments = [credal, command, str(program), "--discount", DISCOUNT, *options]
        return subprocess.run(arguments, capture_output=True, text=True, check=False)

    policy = str(folder / "policy.json")
    solved = run("solve", "--epsilon", "1e-8", "--summary", "--json", "--timeout", "20", "--policy-out", policy)
    if solved.returncode != 0:
        return solved.stderr.splitlines()[0]
    value = json.loads(solved.stdout)["value"]
    if value is None:
        return "it has no start"
    if value == 0:
        return "its value is 0, and Storm takes no model without rewards"
    found = []
    for under in ([], ["--policy", policy]):
        for form in ("drn", "prism"):
            path = folder / f"model.{form}"
            exported = run("export", "--to", form, "--out", str(path), *under)
            if exported.returncode != 0:
                return exported.stderr.splitlines()[0]
            found.append(abs(storm_value(path) - value))
    return found


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    cli.add_argument("credal")
    cli.add_argument("programs", nargs="*", type=Path)
    options = cli.parse_args()
    examples = sorted((Path(__file__).resolve().parents[2] / "programs").glob("*.pl"))
    worst, compared = 0.0, 0
    for program in options.programs or [path for path in examples if "state_fluent" in path.read_text()]:
        with tempfile.TemporaryDirectory() as folder:
            found = gaps(options.credal, program, Path(folder))
        if isinstance(found, str):
            print(f"{program.name:28} not compared: {found}")
        else:
            print(f"{program.name:28} largest difference {max(found):.1e}")
            worst, compared = max(worst, *found), compared + len(found)
    print(f"{compared} exports compared; largest difference {worst:.1e}")
    return int(compared == 0 or worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
