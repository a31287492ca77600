"""Probabilistic logic programs under the credal semantics: bounds on queries, and robust policies.

>>> import credal
>>> credal.Program("0.25::rain. wet :- rain. wet ; dry.").query("wet")["wet"]
(0.25, 1.0)
"""

from . import types
from ._core import VERSION
from .errors import CredalError, CredalWarning, LimitError, ProgramError, UsageError
from .program import CompiledQueries, Model, Program, automaton, load
from .result import Result
from .types import Answers, Solution

__version__ = VERSION
__all__ = [
    "Answers",
    "CompiledQueries",
    "CredalError",
    "CredalWarning",
    "LimitError",
    "Model",
    "Program",
    "ProgramError",
    "Result",
    "Solution",
    "UsageError",
    "automaton",
    "load",
    "types",
]
