"""A policy for a Gymnasium environment, which takes one observation or a batch of them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import batch_space, iterate

from ..algorithms.protocol import Act
from .config import Env, age_world
from .spaces import require_fit, space_from_json


class EnvPolicy:
    """`about` is a stored policy's description, with its spaces. A caller's own function has none."""

    def __init__(self, act: Act, about: Mapping[str, Any] | None = None) -> None:
        self.act, self.about = act, about or {}
        self._space = space_from_json(self.about["observations"]) if "observations" in self.about else None

    def __call__(self, observation: Any) -> Any:
        """A batch has a leading axis, as a vector environment's observations do, and so do its actions."""
        if self._space is None or (batch := _unbatched(self._space, observation)) is None:
            return self.act(observation)
        return np.array([self.act(each) for each in batch])

    def prepare(self, env: Env) -> None:
        """Refuses an environment that it does not fit, and brings one that changes to where training left it."""
        if self._space is not None:
            require_fit(self.about, env)
        age_world(env, self.about.get("steps", 0))


class RandomPolicy(EnvPolicy):
    """Seeded random actions in whichever environment it is prepared for."""

    def __init__(self, seed: int) -> None:
        super().__init__(lambda _: self._actions.sample())
        self._seed = seed

    def prepare(self, env: Env) -> None:
        self._actions = env.action_space
        self._actions.seed(self._seed % 2**31)


def _unbatched(space: Space[Any], observation: Any) -> list[Any] | None:
    """Each observation of a batch, or None if it is not one."""
    with suppress(KeyError, IndexError, TypeError, ValueError):
        if isinstance(space, spaces.Tuple) and not isinstance(observation, tuple):  # a row for each
            return list(observation) if np.ndim(observation) == 2 else None
        first, values = space, observation
        while isinstance(first, spaces.Dict | spaces.Tuple):
            key: Any = next(iter(first.keys())) if isinstance(first, spaces.Dict) else 0
            first, values = first[key], values[key]
        if np.ndim(values) == len(first.shape or ()) + 1:
            return list(iterate(batch_space(space, 1), observation))
    return None
