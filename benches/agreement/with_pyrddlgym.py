#!/usr/bin/env python3
"""Check the steps of RDDL domains against pyRDDLGym, on the domains that rddlrepository holds.

Needs `pip install pyRDDLGym rddlrepository`. pyRDDLGym makes a run with random actions, and some of its steps are
then repeated many times. At each of those:

- the frequency of every next value and observation must fit the exact probability that `credal query` gives;
- so must the frequencies in `credal simulate`, whose mean reward must fit that of pyRDDLGym;
- an action that breaks a precondition must be refused.

A domain that credal refuses is listed with the reason.
"""

import argparse
import json
import math
import random
import re
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rddlrepository  # type: ignore[import-not-found]
from ply import yacc  # type: ignore[import-not-found]
from pyRDDLGym.core.compiler.model import RDDLLiftedModel  # type: ignore[import-not-found]
from pyRDDLGym.core.parser.parser import RDDLParser  # type: ignore[import-not-found]
from pyRDDLGym.core.parser.reader import RDDLReader  # type: ignore[import-not-found]
from pyRDDLGym.core.simulator import RDDLSimulator  # type: ignore[import-not-found]

ARCHIVE = Path(rddlrepository.__file__).parent / "archive"
# A count differs if its exact tail probability is below about exp(-SURPRISE).
SURPRISE = 16
STANDARD_ERRORS = 5.5
TRIES = 3000
TIMEOUT = "60"

Tensors = dict[str, Any]


class Refused(Exception):
    """credal ended with an error."""


class Differs(Exception):
    """The two disagree."""


def term(name: str) -> str:
    return name if re.fullmatch(r"[a-z]\w*|-?\d+", name) else f"'{name}'"


def atom(name: str, arguments: list[str]) -> str:
    return term(name) + (f"({','.join(map(term, arguments))})" if arguments else "")


class Peer:
    """One instance in pyRDDLGym."""

    def __init__(self, parser: Any, files: list[Path], seed: int) -> None:
        parser.lexer.build()
        tree = parser.parse(RDDLReader(*map(str, files)).rddltxt)
        # pyRDDLGym reads the older `state-action-constraints`, but does not check them.
        tree.domain.preconds = tree.domain.preconds + tree.domain.constraints
        self.model = RDDLLiftedModel(tree)
        self.simulator = RDDLSimulator(self.model, rng=np.random.default_rng(seed), keep_tensors=True)
        self.simulator.reset()
        self.random = random.Random(seed)

    def atoms(self, names: Any, values: Tensors, time: str | None = None) -> Iterator[str]:
        """The atoms that hold, as credal names them. An action fluent at its default has none."""
        for name in names:
            kind, default = self.model.variable_ranges[name], self.simulator.noop_actions.get(name)
            for index, value in np.ndenumerate(values[name]):
                if value == np.asarray(default)[index] if default is not None else kind == "bool" and not value:
                    continue
                objects = [
                    self.model.type_to_objects[of][at]
                    for of, at in zip(self.model.variable_params[name], index, strict=True)
                ]
                if kind == "int":
                    objects.append(str(int(value)))
                elif kind != "bool":
                    objects.append(self.model.type_to_objects[kind][int(value)])
                elif not value:
                    objects.append("false")
                yield atom(name, objects + ([time] if time else []))

    def random_action(self) -> Tensors:
        action = {name: np.array(default) for name, default in self.simulator.noop_actions.items()}
        for name in self.random.choices(sorted(action), k=self.random.choice([0, 1, 1, 1, 1, 2, 2, 3])):
            kind, places = self.model.variable_ranges[name], list(np.ndindex(action[name].shape))
            count = min(len(places), self.random.choice([1, 1, 1, 2, 3, 4, len(places)]))
            for index in self.random.sample(places, count):
                if kind == "bool":
                    action[name][index] = not np.asarray(self.simulator.noop_actions[name])[index]
                else:
                    action[name][index] = self.random.randrange(len(self.model.type_to_objects.get(kind, range(5))))
        return action

    def allows(self, action: Tensors) -> bool:
        changed = sum(
            np.count_nonzero(action[name] != default) for name, default in self.simulator.noop_actions.items()
        )
        is_few = changed <= self.model.max_allowed_actions
        return bool(is_few and self.simulator.check_action_preconditions(action, silent=True))

    def find_action(self, allowed: bool, tries: int) -> Tensors | None:
        actions = (self.random_action() for _ in range(tries))
        return next((action for action in actions if self.allows(action) == allowed), None)

    def sample(self, action: Tensors, count: int) -> tuple[Counter[str], list[float]]:
        """How often each next value and observation holds, and the rewards. The state stays."""
        before, held, rewards = dict(self.simulator.subs), Counter[str](), []
        for _ in range(count):
            rewards.append(self.simulator.step(action)[1])
            held.update(self.atoms(self.model.state_fluents, self.simulator.subs, "1"))
            held.update(self.atoms(self.model.observ_fluents, self.simulator.subs))
            self.simulator.subs = dict(before)
        return held, rewards

    def patterns(self) -> Iterator[str]:
        """The next values and the observations, as atoms with variables."""
        for name in [*self.model.state_fluents, *self.model.observ_fluents]:
            arity = len(self.model.variable_params[name]) + (self.model.variable_ranges[name] != "bool")
            arguments = [f"X{position}" for position in range(arity)] + ["1"] * (name in self.model.state_fluents)
            yield term(name) + (f"({','.join(arguments)})" if arguments else "")


def credal(binary: str, *arguments: object) -> Any:
    command = [binary, *map(str, arguments), "--json", "--timeout", TIMEOUT]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3):
        raise Differs(f"status {done.returncode}: {done.stderr}")
    if done.returncode != 0:
        raise Refused(next(line for line in done.stderr.splitlines() if line.startswith("error: "))[len("error: ") :])
    return json.loads(done.stdout)


def check_counts(who: str, exact: dict[str, float], held: Counter[str], samples: int) -> None:
    """Chernoff's bound on each count: its tail probability is at most exp(-samples * divergence)."""
    for name in sorted(exact.keys() | held.keys()):
        chance, share = exact.get(name, 0.0), held[name] / samples
        pairs = [(seen, due) for seen, due in ((share, chance), (1 - share, 1 - chance)) if seen > 0]
        if samples * sum(seen * math.log(seen / due) if due > 0 else math.inf for seen, due in pairs) > SURPRISE:
            raise Differs(f"{name} has the probability {chance}, but held in {share} of the steps of {who}")


def check_rewards(ours: list[float], theirs: list[float]) -> None:
    error = math.sqrt(statistics.pvariance(ours) / len(ours) + statistics.pvariance(theirs) / len(theirs))
    means = statistics.fmean(ours), statistics.fmean(theirs)
    if abs(means[0] - means[1]) > STANDARD_ERRORS * error + 1e-9 * (1 + abs(means[1])):
        raise Differs(f"the mean reward is {means[0]}, and {means[1]} in pyRDDLGym")


def check_step(options: argparse.Namespace, peer: Peer, files: list[Path], action: Tensors, folder: Path) -> None:
    fluents = ",".join(peer.atoms(peer.model.state_fluents, peer.simulator.subs))
    state = f"--state={fluents}"
    # A policy over states needs a process that hides nothing.
    visible = folder / "domain.rddl"
    visible.write_bytes(files[0].read_bytes().replace(b"observ-fluent", b"interm-fluent"))
    # A trace shows which norms a step violates, so these show its whole outcome.
    shown = folder / "shown.pl"
    shown.write_text("".join(f"violation({it}) :- {it}.\n" for it in peer.patterns()) + "sanction(_, 0).\n")

    def simulate(taken: Tensors, trials: int) -> Any:
        policy = folder / "policy.csv"
        policy.write_text(f'state,action\n"{{{fluents}}}","{{{",".join(peer.atoms(taken, taken))}}}"\n')
        flags = ["--policy", policy, "--nature=random", "--horizon=1", f"--trials={trials}", f"--traces={trials}"]
        return credal(options.credal, "simulate", visible, files[1], shown, state, *flags)

    taken = "--action=" + ",".join(peer.atoms(action, action))
    answers = credal(options.credal, "query", *files, state, taken, *(f"--query={it}" for it in peer.patterns()))[
        "queries"
    ]
    exact = {answer["query"]: answer["lower"] for answer in answers}
    held, rewards = peer.sample(action, options.samples)
    check_counts("pyRDDLGym", exact, held, options.samples)

    steps = [trace[0] for trace in simulate(action, options.samples)["traces"]]
    violated = Counter(name for step in steps for name in step.get("violations", []))
    check_counts("credal simulate", exact, violated, options.samples)
    check_rewards([step["reward"] for step in steps], rewards)

    if (barred := peer.find_action(allowed=False, tries=20)) is not None:
        try:
            simulate(barred, 1)
        except Refused as refusal:
            if "not available" not in str(refusal) and "not a declared action" not in str(refusal):
                raise
        else:
            raise Differs(f"{list(peer.atoms(barred, barred))} breaks a precondition, but is available")


def check_instance(options: argparse.Namespace, parser: Any, files: list[Path], folder: Path) -> str:
    credal(options.credal, "export", *files, "--to=ground")
    peer, checked = Peer(parser, files, options.seed), 0
    for step in range(options.steps * options.stride):
        action = peer.find_action(allowed=True, tries=TRIES)
        if action is None or peer.simulator.check_terminal_states():
            break
        if step % options.stride == 0:
            check_step(options, peer, files, action, folder)
            checked += 1
        peer.simulator.step(action)
    if checked == 0:
        raise Differs("no action was found for the start")
    return f"steps checked: {checked}"


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    cli.add_argument("credal", help="the binary")
    cli.add_argument("--only", default="", help="a regular expression for the folders of the domains")
    cli.add_argument("--instances", type=int, default=1, help="how many of each domain, from the first")
    cli.add_argument("--steps", type=int, default=4, help="how many steps of each run are checked")
    cli.add_argument("--stride", type=int, default=3, help="how far apart those steps are")
    cli.add_argument("--samples", type=int, default=300, help="how often each is repeated")
    cli.add_argument("--seed", type=int, default=0)
    options = cli.parse_args()
    warnings.simplefilter("ignore")
    parser, verdicts = RDDLParser(lexer=None, verbose=False), Counter[str]()
    parser.build(write_tables=False, debug=False, errorlog=yacc.NullLogger())
    for domain in sorted(path for path in ARCHIVE.rglob("domain.rddl") if re.search(options.only, str(path.parent))):
        instances = sorted(domain.parent.glob("instance*.rddl"), key=lambda path: (len(path.name), path.name))
        for instance in instances[: options.instances]:
            with tempfile.TemporaryDirectory() as folder:
                try:
                    verdict, detail = "agrees", check_instance(options, parser, [domain, instance], Path(folder))
                except Refused as refusal:
                    verdict, detail = "refused", str(refusal)
                except Differs as difference:
                    verdict, detail = "DIFFERS", str(difference)
            verdicts[verdict] += 1
            print(f"{verdict:8}{instance.relative_to(ARCHIVE)}: {detail}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items())))
    return int(verdicts["DIFFERS"] > 0)


if __name__ == "__main__":
    sys.exit(main())
