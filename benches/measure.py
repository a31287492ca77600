"""Timing a process, and printing Markdown tables."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).resolve().parent.parent / "programs"
PATIENCE = 60  # seconds for one run
OUTPUT = Path("output")

Rows = Iterable[Iterable[object]]


@dataclass
class Run:
    status: int
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return "no answer" if self.status else f"{self.seconds:.3f} ({self.megabytes:.0f})"


def once(*command: object) -> Run:
    """Runs a command in the working directory, where it leaves what it prints for `printed`."""
    with OUTPUT.open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output)
        alarm = threading.Timer(PATIENCE, process.kill)
        alarm.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        alarm.cancel()
    return Run(status, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best(*command: object) -> Run:
    """The quickest of three runs, or of as many as start within a second."""
    runs = [once(*command)]
    while len(runs) < 3 and sum(run.seconds for run in runs) < 1:
        runs.append(once(*command))
    return min(runs, key=lambda run: run.seconds)


def printed() -> Any:
    """The JSON on the last line that the last command printed."""
    return json.loads(OUTPUT.read_text().splitlines()[-1])


def write(name: str, lines: Iterable[str]) -> str:
    """Writes an input line by line, since the peak memory of a child is at least that of its parent."""
    with open(name, "w") as file:
        file.writelines(line + "\n" for line in lines)
    return name


def table(headings: list[str], rows: Rows) -> None:
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row) + " |", flush=True)
