"""Programs, and a method for each command. Keywords are the command's flags: `--all-states` is `all_states=True`."""

import json
import os
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Literal, Self, TypeVar, Unpack

import numpy as np

from . import _core, types
from .errors import CredalError, UsageError
from .result import Result

R = TypeVar("R", bound=Result)
Syntax = Literal["prolog", "clingo"]
Constants = Mapping[str, int | str]


def _plain(value: object) -> object:
    match value:
        case os.PathLike():
            return os.fspath(value)
        case np.generic() | np.ndarray():
            return value.tolist()
        case Fraction():
            return float(value)
        case Mapping():
            return dict(value)
    raise TypeError(f"an option cannot be a {type(value).__name__}")


def _keywords(options: Mapping[str, object], **more: object) -> str:
    """The options as JSON. A state or an action may be its atoms, and one value may stand for a list of one."""
    keywords = {name.removesuffix("_"): value for name, value in {**options, **more}.items()}
    for name, value in keywords.items():
        if name in ("state", "action", "explain") and isinstance(value, Collection):
            keywords[name] = _atoms(value)
        elif name == "actions" and isinstance(value, list | tuple):
            keywords[name] = ";".join(map(_atoms, value))
        elif name in ("query", "observable", "controller_out") and isinstance(value, str | os.PathLike):
            keywords[name] = [value]
    return json.dumps(keywords, default=_plain)


def _atoms(atoms: str | Collection[str]) -> str:
    return atoms if isinstance(atoms, str) else ",".join(sorted(atoms))


def _refuse_rounding(labels: Mapping[str, object]) -> None:
    """A label travels as a decimal, so the exact answer for a `Fraction(1, 3)` would be that of another program."""
    for name, label in labels.items():
        for end in label if isinstance(label, list | tuple) else [label]:
            if isinstance(end, Fraction) and Fraction(repr(float(end))) != end:
                message = f"an exact answer needs decimal labels, and `{name}` has {end}; write that in the program"
                raise UsageError(message, message, None, None)


def _asking(queries: tuple[str, ...], options: Mapping[str, object]) -> Mapping[str, object]:
    if queries and "query" in options:
        raise TypeError("the queries are given both by position and as `query`")
    return {**options, "query": queries} if queries else options


def _reading(syntax: Syntax | None, constants: Constants | None, settings: types.Settings) -> str:
    return _keywords(settings, syntax=syntax, constants=[(name, str(it)) for name, it in (constants or {}).items()])


def _result(kind: type[R], outcome: _core.Outcome) -> R:
    try:
        outcome.check()
    except CredalError as error:
        error.result = kind(outcome)
        raise
    return kind(outcome)


class _Process:
    """The commands that a program and its model share."""

    _native: _core.Program | _core.Model

    def _run(self, kind: type[R], command: str, options: Mapping[str, object]) -> R:
        keywords, solution = dict(options), None
        if isinstance(policy := options.get("policy"), Result):
            if not isinstance(policy._outcome, _core.Outcome):
                message = "a pickled solution has lost its policy; save that with `policy_out`, and pass the path"
                raise UsageError(message, message, None, None)
            solution = policy._outcome
            del keywords["policy"]
        return _result(kind, self._native.run(command, _keywords(keywords), solution))

    def solve(self, **options: Unpack[types.SolveOptions]) -> types.Solution:
        """The policy that is best against the worst case."""
        return self._run(types.Solution, "solve", options)

    def evaluate(self, **options: Unpack[types.EvaluateOptions]) -> types.Evaluation:
        """The lower and upper value of a policy, which is a file or a solution."""
        return self._run(types.Evaluation, "evaluate", options)

    def simulate(self, **options: Unpack[types.SimulateOptions]) -> types.Simulation:
        """Runs a policy, which is a file or a solution, many times."""
        return self._run(types.Simulation, "simulate", options)


class Program(_Process):
    """The text of a program. Its settings, such as `engine` or `timeout`, can be overridden in each call."""

    _native: _core.Program

    def __init__(
        self,
        text: str,
        *,
        syntax: Syntax = "prolog",
        constants: Constants | None = None,
        **settings: Unpack[types.Settings],
    ) -> None:
        self._native = _core.Program.from_text(text, _reading(syntax, constants, settings))

    def query(self, *queries: str, **options: Unpack[types.QueryOptions]) -> types.Answers:
        """The lower and upper probability of these formulas, or else of the program's own queries."""
        return self._run(types.Answers, "query", _asking(queries, options))

    def compile(self, *queries: str, **options: Unpack[types.CompileOptions]) -> "CompiledQueries":
        """Compiles queries, to ask them many times under new probabilities or evidence."""
        return CompiledQueries(self, _keywords(_asking(queries, options)))

    def model(self, **settings: Unpack[types.Settings]) -> "Model":
        """Builds the decision process once, to solve, evaluate and simulate it many times."""
        return Model(self, _keywords(settings))

    def check(self, **options: Unpack[types.CheckOptions]) -> types.Checked:
        """The size, the class and the consistency of the ground program."""
        return self._run(types.Checked, "check", options)

    def transitions(self, **options: Unpack[types.TransitionsOptions]) -> types.Transitions:
        """The masses of a step, each with its set of rewards and next states."""
        return self._run(types.Transitions, "transitions", options)

    def predict(self, *queries: str, **options: Unpack[types.PredictOptions]) -> types.Prediction:
        """Lower and upper probabilities after a sequence of actions."""
        return self._run(types.Prediction, "predict", _asking(queries, options))

    def reach(self, **options: Unpack[types.ReachOptions]) -> types.Reached:
        """The states that a set of states leads to, or comes from. `--from` is `from_`."""
        return self._run(types.Reached, "reach", options)

    def holds(self, formula: str, **options: Unpack[types.HoldsOptions]) -> types.Verdict:
        """Decides a formula of dynamic deontic logic in a state."""
        return self._run(types.Verdict, "holds", {**options, "formula": formula})

    def belief(self, **options: Unpack[types.BeliefOptions]) -> types.Posterior:
        """The belief after a history of actions and observations."""
        return self._run(types.Posterior, "belief", options)

    def learn(self, **options: Unpack[types.LearnOptions]) -> types.Learning:
        """Learns a policy from sampled steps."""
        return self._run(types.Learning, "learn", options)

    def export(self, **options: Unpack[types.ExportOptions]) -> types.Exported:
        """The program or its process in another format."""
        return self._run(types.Exported, "export", options)

    def __repr__(self) -> str:
        saved = json.loads(self._native.save())
        names = ", ".join(name for name, _, _ in saved["sources"])
        return f"<credal.Program in {saved['syntax']} style from {names}>"

    def __getstate__(self) -> str:
        return self._native.save()

    def __setstate__(self, saved: str) -> None:
        self._native = _core.Program.restore(saved)


class Model(_Process):
    """A decision process that is built already. Unpickling builds it again."""

    def __init__(self, program: Program, keywords: str) -> None:
        self._origin = program, keywords
        self._native = program._native.model(keywords)

    def __repr__(self) -> str:
        return f"<credal.Model of {self._origin[0]!r}>"

    def __reduce__(self) -> tuple[type[Self], tuple[Program, str]]:
        return type(self), self._origin


class CompiledQueries:
    """Queries that are ground and compiled. Unpickling compiles them again."""

    def __init__(self, program: Program, keywords: str) -> None:
        self._origin = program, keywords
        self._native = program._native.compile(keywords)

    @property
    def parameters(self) -> list[types.Parameter]:
        """The labels that `ask` can change."""
        parameters: list[types.Parameter] = json.loads(self._native.parameters())
        return parameters

    def ask(self, **options: Unpack[types.AskOptions]) -> types.Answers:
        """The bounds on the queries, as if the program had these `probabilities` and this `evidence`."""
        if options.get("exact"):
            _refuse_rounding(options.get("probabilities", {}))
        return _result(types.Answers, self._native.ask(_keywords(options)))

    def __repr__(self) -> str:
        return f"<credal.CompiledQueries with {len(self.parameters)} parameters>"

    def __reduce__(self) -> tuple[type[Self], tuple[Program, str]]:
        return type(self), self._origin


def load(
    *paths: str | os.PathLike[str],
    syntax: Syntax | None = None,
    constants: Constants | None = None,
    **settings: Unpack[types.Settings],
) -> Program:
    """Reads files as one program. Without `syntax`, their extensions give it."""
    program = Program.__new__(Program)
    program._native = _core.Program.from_files(paths, _reading(syntax, constants, settings))
    return program


def automaton(formula: str | None = None, /, **options: Unpack[types.AutomatonOptions]) -> types.Translation:
    """Translates an LTL formula to an automaton."""
    return _result(types.Translation, _core.automaton(_keywords({"formula": formula, **options})))
