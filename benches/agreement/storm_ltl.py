"""The greatest probability of an LTL formula in a PRISM model, by Storm (`pip install stormpy==2.0.0`)."""

import sys

import stormpy  # type: ignore[import-not-found]


def probability(path: str, formula: str, precision: str = "1/1000000", sound: bool = False) -> float:
    """Without `sound`, Storm runs at its defaults, which give no bound on the error."""
    environment = stormpy.Environment()
    solver = environment.solver().min_max()
    solver.precision, solver.relative_termination_criterion = stormpy.Rational(precision), False
    if sound:
        environment.solver().force_soundness = True
    program = stormpy.parse_prism_program(path)
    properties = stormpy.parse_properties(f"Pmax=? [{formula}]", program)
    model = stormpy.build_model(program, properties)
    result = stormpy.model_checking(model, properties[0], environment=environment)
    return float(result[model.initial_states[0]].value)


if __name__ == "__main__":
    print(probability(sys.argv[1], sys.argv[2]))
