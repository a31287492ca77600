#!/usr/bin/env python3
"""Time Prolog-style grounding, beside `problog ground` on the same files.

    python benches/grounding.py target/release/credal --problog PATH/TO/problog

Both programs ground a file and write the ground program. Times are CPU seconds of the whole process, the least of
--runs. Each family is also run at ten times the size, by credal alone, to show how its time grows.
"""

import argparse
import os
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path


def facts(size: int) -> Iterator[str]:
    """Certain facts, of which a query reads a few."""
    pick = random.Random(1).randrange
    yield from (f"edge(n{i},n{pick(size)})." for i in range(size))
    yield "0.5::two(X,Z) :- edge(X,Y), edge(Y,Z). query(two(n0,_))."


def graph(size: int) -> Iterator[str]:
    """Reachability over `size` probabilistic edges without a cycle."""
    pick = random.Random(1).randrange
    yield from (f"0.{pick(1, 10)}::edge({pick(i // 2 + 1)},{i // 2 + 1})." for i in range(size))
    yield "reach(0). reach(Y) :- edge(X,Y), reach(X). far :- edge(_,X), reach(X). query(far)."


def smokers(size: int) -> Iterator[str]:
    """Probabilistic rules over groups of five friends, with cycles inside each group."""
    pick = random.Random(1).randrange
    for i in range(size):
        yield f"person({i}). friend({i},{i // 5 * 5 + pick(5)}). friend({i},{i // 5 * 5 + (i + 1) % 5})."
    yield "0.3::smokes(X) :- person(X). 0.2::smokes(X) :- friend(X,Y), smokes(Y)."
    yield "0.4::asthma(X) :- smokes(X). query(asthma(X)) :- person(X)."


def chain(size: int) -> Iterator[str]:
    """A Markov chain, by recursion on time."""
    yield "0.5::sky(sun,0); 0.5::sky(rain,0)."
    for before, sun in (("sun", 0.75), ("rain", 0.25)):
        yield f"{sun}::sky(sun,T); {1 - sun}::sky(rain,T) :- T > 0, S is T-1, sky({before},S)."
    yield f"query(sky(sun,{size}))."


def counting(size: int) -> Iterator[str]:
    """How many of 20 coins land heads, in each of many games: lists, arithmetic and negation."""
    yield "0.5::heads(G,C). count(_,[],0)."
    yield "count(G,[C|T],N) :- heads(G,C), count(G,T,M), N is M+1. count(G,[C|T],N) :- \\+ heads(G,C), count(G,T,N)."
    yield f"won(G) :- count(G,{list(range(20))},N), N > 10. query(won(G)) :- between(1,{size},G)."


FAMILIES: dict[Callable[[int], Iterator[str]], int] = {
    facts: 100_000,
    graph: 10_000,
    smokers: 5_000,
    chain: 5_000,
    counting: 100,
}


def seconds(command: list[str], runs: int) -> float:
    def once() -> float:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"{' '.join(command)} failed")
        return usage.ru_utime + usage.ru_stime

    return min(once() for _ in range(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--problog", help="the problog command; without it, only credal is timed")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"{'family':10}{'size':>8}{'credal':>9}{'at 10x':>9}{'problog':>9}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        for family, size in FAMILIES.items():
            small, large = (Path(folder, name) for name in ("small.pl", "large.pl"))
            small.write_text("\n".join(family(size)))
            large.write_text("\n".join(family(10 * size)))
            export = [options.binary, "export", "--to", "ground"]
            ours = [seconds([*export, str(file)], options.runs) for file in (small, large)]
            row = f"{family.__name__:10}{size:8}{ours[0]:9.3f}{ours[1]:9.3f}"
            if options.problog:
                theirs = seconds([options.problog, "ground", str(small)], 1)
                row += f"{theirs:9.2f}{theirs / ours[0]:7.0f}"
            print(row, flush=True)


if __name__ == "__main__":
    main()
