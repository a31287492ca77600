"""Exceptions. Each prints as the command line's message, with the source lines quoted."""

import inspect
import warnings
from pathlib import Path

from .result import Result
from .types import Witness


class CredalError(Exception):
    """The base of every error that the engine reports."""

    message: str
    """The first line of the diagnostic."""
    file: str | None
    line: int | None
    result: Result | None = None
    """What the run had found by then, such as the bounds reached at a limit."""

    def __init__(self, diagnostic: str, message: str, file: str | None, line: int | None) -> None:
        super().__init__(diagnostic, message, file, line)
        self.message, self.file, self.line = message, file, line

    def __str__(self) -> str:
        return str(self.args[0]).removeprefix("error: ")


class ProgramError(CredalError):
    """The program or its question is at fault."""

    witness: Witness | None = None
    """For an inconsistency, a total choice that has no stable model."""


class UsageError(CredalError, ValueError):
    """An option is unknown, or has a value that makes no sense."""


class LimitError(CredalError):
    """The run stopped at a limit of time, memory or size."""


class CredalWarning(UserWarning):
    """Something doubtful that did not stop the run."""


def warn(diagnostic: str) -> None:
    """Issues a warning of the engine, at the line that called this package."""
    frame, level = inspect.currentframe(), 1
    while frame and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame, level = frame.f_back, level + 1
    warnings.warn(diagnostic.removeprefix("warning: "), CredalWarning, stacklevel=level)
