"""Decision processes as Gymnasium environments. Importing this module registers `credal/Process-v0`."""

import json
from collections.abc import Collection
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from .errors import ProgramError
from .program import Program, _atoms

Observation = NDArray[np.int64] | NDArray[np.int8]


class ProcessEnv(gymnasium.Env[Observation, np.int64]):
    """A process in which nature picks interval values and stable models at random.

    An observation has the value of each of `variables`, or, if the program declares `observations`, whether
    each of those held. An action is a position in `actions`. One that is not available is replaced by the first
    that is, so a learner without masks can gain nothing that the process does not offer.
    """

    def __init__(self, program: Program, state: str | Collection[str] | None = None, render_mode: None = None) -> None:
        if render_mode is not None:
            raise ValueError("a process has no picture, so `render_mode` must be `None`")
        self._program, self._start = program, None if state is None else _atoms(state)
        self._native = program._native.environment(self._start)
        variables, actions, observations = json.loads(self._native.spaces())
        self.variables: list[list[str | None]] = variables
        """For each state variable, the atom that holds under each of its values."""
        self.actions: list[list[str]] = actions
        self.observations: list[str] = observations
        self.action_space = gymnasium.spaces.Discrete(len(actions))
        space: gymnasium.Space[Any]
        if observations:
            space = gymnasium.spaces.MultiBinary(len(observations))
        else:
            space = gymnasium.spaces.MultiDiscrete([len(values) for values in variables] or [1])
        self.observation_space = space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if options:
            raise ValueError("`reset` takes no options; `ProcessEnv(program, state)` sets the start")
        super().reset(seed=seed)
        self._native.reset(int(self.np_random.integers(2**63)))
        return self._observe([]), {"state": self._native.state()}

    def step(self, action: int | np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Takes a step. `info` has the new `state`, the `action` taken and the step's `violations`."""
        taken: dict[str, Any] = {} if self._native.is_terminal() else json.loads(self._take(int(action)))
        info = {
            "state": self._native.state(),
            "action": taken.get("action", []),
            "violations": taken.get("violations", []),
        }
        seen = self._observe(taken.get("observations", []))
        return seen, taken.get("reward", 0.0), self._native.is_terminal(), False, info

    def action_masks(self) -> NDArray[np.int8]:
        """1 for each action that is available now and 0 for the others, as `action_space.sample(mask=...)` takes."""
        return np.array(self._native.available(), np.int8)

    def _take(self, action: int) -> str:
        try:
            return self._native.step(action)
        except ProgramError:
            available = self._native.available()
            if available[action] or not any(available):
                raise
            return self._native.step(available.index(True))

    def _observe(self, seen: list[str]) -> Observation:
        if self.observations:
            return np.array([atom in seen for atom in self.observations], np.int8)
        return np.array(self._native.values() or [0], np.int64)

    def __reduce__(self) -> tuple[type["ProcessEnv"], tuple[Program, str | None]]:
        """A copy is a new environment, which has to be reset."""
        return type(self), (self._program, self._start)


gymnasium.register("credal/Process-v0", entry_point="credal.gym:ProcessEnv")
