"""Results: the fields of a command's JSON as attributes, and its text for display."""

import html
import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _core

Arrays = tuple[bytes, bytes, bytes, list[list[str]], list[str]]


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


class QueryResult(Result):
    """A result with bounds on queries."""

    def __getitem__(self, query: str) -> tuple[float, float]:
        """The lower and upper probability of `"q"` or `"q | given"`. Spaces do not matter."""
        return self._bounds[query.replace(" ", "")]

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
        rows = self._summary["queries"]
        # A query alone also names its conditional form, unless it is asked under several conditions.
        conditions: dict[str, set[str | None]] = {}
        for row in rows:
            conditions.setdefault(row["query"], set()).add(row["given"])
        named = [(row["query"], row) for row in rows if row["given"] is None or len(conditions[row["query"]]) == 1]
        named += [(f"{row['query']}|{row['given']}", row) for row in rows if row["given"] is not None]
        return {name.replace(" ", ""): (row["lower"], row["upper"]) for name, row in named}


class PolicyResult(Result):
    """A result with a policy. Each array has one row for each of `policy`, and is made without that list."""

    @cached_property
    def _arrays(self) -> Arrays:
        return self._outcome.arrays() or (b"", b"", b"", [], [])

    @property
    def values(self) -> NDArray[np.float64]:
        """The value of each state."""
        return np.frombuffer(self._arrays[0], np.float64)

    @property
    def actions(self) -> NDArray[np.int64]:
        """The position in `action_names` of each state's action, or -1 in a terminal state."""
        return np.frombuffer(self._arrays[1], np.int64)

    @property
    def action_names(self) -> list[list[str]]:
        """The actions that the policy takes, each as its atoms."""
        return self._arrays[3]

    @property
    def holds(self) -> NDArray[np.bool_]:
        """For each state, whether each of `atoms` holds in it."""
        return np.frombuffer(self._arrays[2], np.bool_).reshape(len(self.values), len(self.atoms))

    @property
    def atoms(self) -> list[str]:
        """The fluents and memories that hold in some state."""
        return self._arrays[4]
