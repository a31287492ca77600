"""Results: the fields of a command's JSON as attributes, and its text for display."""

import html
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core

Arrays = tuple[bytes, bytes, bytes, bytes, list[list[str]], list[str]]


class _Policy(NamedTuple):
    """The parts of `Arrays`. A state lists its true atoms, since a bit for every atom can take gigabytes."""

    values: bytes
    actions: bytes
    atom_counts: bytes
    atom_numbers: bytes
    action_names: list[list[str]]
    atoms: list[str]


@dataclass(frozen=True)
class _Copy:
    """All that a native outcome can tell, in a form that pickles."""

    _text: str
    _json: str
    _summary: str
    _arrays: Arrays | None

    def text(self) -> str:
        return self._text

    def json(self) -> str:
        return self._json

    def summary(self) -> str:
        return self._summary

    def arrays(self) -> Arrays | None:
        return self._arrays


class Result:
    """The result of a command. Its tables are lists of dicts, which `pandas.DataFrame` takes."""

    def __init__(self, outcome: _core.Outcome | _Copy) -> None:
        self._outcome = outcome

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        fields: dict[str, Any] = json.loads(self._outcome.json())
        return fields

    @cached_property
    def _summary(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self._outcome.summary())
        return fields

    if not TYPE_CHECKING:  # A type checker should know only the fields that each subclass declares.

        def __getattr__(self, name: str) -> Any:
            declared = type(self).__annotations__.get(name, "")
            if not declared and (name.startswith("_") or name not in self._summary):
                raise AttributeError(f"{type(self).__name__} has no field {name!r}", name=name, obj=self)
            fields = self.to_dict() if name == "policy" else self._summary
            # The JSON leaves out what does not apply.
            is_list = declared.startswith("list") and not declared.endswith("None")
            return self.__dict__.setdefault(name, fields.get(name.removesuffix("_"), [] if is_list else None))

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *type(self).__annotations__})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self._outcome.json() == other._outcome.json()

    def __hash__(self) -> int:
        return hash(self._outcome.json())

    def __repr__(self) -> str:
        return self._outcome.text().rstrip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def __reduce__(self) -> tuple[type[Self], tuple[_Copy]]:
        outcome = self._outcome
        return type(self), (_Copy(outcome.text(), outcome.json(), outcome.summary(), outcome.arrays()),)


class TruthResult(Result):
    """A result that is true if its formula holds."""

    def __bool__(self) -> bool:
        return bool(self._summary["holds"])


class QueryResult(Result, Mapping[str, tuple[float, float]]):
    """A result that maps each `"q"` or `"q | given"` to its lower and upper probability."""

    def __getitem__(self, query: str) -> tuple[float, float]:
        """Spaces and the condition may be left out, unless several queries then fit."""
        if query in self._bounds:
            return self._bounds[query]
        fitting = self._short_names.get(str(query).replace(" ", ""), set())
        if len(fitting) != 1:
            raise KeyError(query)
        return self._bounds[next(iter(fitting))]

    def __iter__(self) -> Iterator[str]:
        return iter(self._bounds)

    def __len__(self) -> int:
        return len(self._bounds)

    @property
    def lower(self) -> NDArray[np.float64]:
        """The lower probability of each of `queries`."""
        return np.array([row["lower"] for row in self._summary["queries"]], np.float64)

    @property
    def upper(self) -> NDArray[np.float64]:
        """The upper probability of each of `queries`."""
        return np.array([row["upper"] for row in self._summary["queries"]], np.float64)

    @cached_property
    def _bounds(self) -> dict[str, tuple[float, float]]:
        return {_full_name(row): (row["lower"], row["upper"]) for row in self._summary["queries"]}

    @cached_property
    def _short_names(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = {}
        for row in self._summary["queries"]:
            for name in (row["query"], _full_name(row)):
                names.setdefault(name.replace(" ", ""), set()).add(_full_name(row))
        return names


def _full_name(row: Mapping[str, Any]) -> str:
    return str(row["query"]) if row["given"] is None else f"{row['query']} | {row['given']}"


class PolicyResult(Result):
    """A result with a policy. Each array has one row for each of `policy`, and is made without that list."""

    @cached_property
    def _policy(self) -> _Policy:
        arrays = self._outcome.arrays()
        assert arrays is not None
        return _Policy(*arrays)

    @property
    def values(self) -> NDArray[np.float64]:
        """The value of each state."""
        return np.frombuffer(self._policy.values, np.float64)

    @property
    def actions(self) -> NDArray[np.int64]:
        """The position in `action_names` of each state's action, or -1 in a terminal state."""
        return np.frombuffer(self._policy.actions, np.int64)

    @property
    def action_names(self) -> list[list[str]]:
        """The actions that the policy takes, each as its atoms."""
        return self._policy.action_names

    @cached_property
    def holds(self) -> NDArray[np.bool_]:
        """For each state, whether each of `atoms` holds in it."""
        states = np.repeat(np.arange(len(self.values)), np.frombuffer(self._policy.atom_counts, np.uint32))
        holds = np.zeros((len(self.values), len(self.atoms)), np.bool_)
        holds[states, np.frombuffer(self._policy.atom_numbers, np.uint32)] = True
        return holds

    @property
    def atoms(self) -> list[str]:
        """The fluents and memories that hold in some state."""
        return self._policy.atoms
