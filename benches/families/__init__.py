"""Generators of programs. Each gives the lines of one, for a size."""

import random
from collections.abc import Callable, Iterable

Lines = Iterable[str]
Family = Callable[[int, random.Random], Lines]
