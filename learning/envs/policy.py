"""A policy for a Gymnasium environment, which takes one observation or a batch of them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import batch_space, iterate

from ...core.errors import InputError
from ..algorithms.protocol import Act
from .config import Env, age_world
from .spaces import require_fit, space_from_json

MISFIT_ERRORS = (KeyError, IndexError, TypeError, ValueError)  # from reading a value as one of a space


class EnvPolicy:
    """`about` is a stored policy's description, with its spaces. A caller's own function has none."""

    def __init__(self, act: Act, about: Mapping[str, Any] | None = None) -> None:
        self.act, self.about = act, about or {}
        self._space = space_from_json(self.about["observations"]) if "observations" in self.about else None

    def __call__(self, observation: Any) -> Any:
        """A batch has a leading axis, as a vector environment's observations do, and so do its actions."""
        is_batch = self._space is not None and _is_batch(self._space, observation)
        return self.act_on_batch(observation) if is_batch else self.act(observation)

    def act_on_batch(self, observations: Any) -> Any:
        assert self._space is not None
        return np.array([self.act(each) for each in unbatched(self._space, observations)])

    def prepare(self, env: Env) -> None:
        """Refuses an environment that it does not fit, and brings one that changes to where training left it."""
        if self._space is not None:
            require_fit(self.about, env)
        age_world(env, self.about.get("steps", 0))


class CallersPolicy(EnvPolicy):
    """Any function, whose actions are checked before the environment sees them."""

    def __init__(self, act: Act) -> None:
        super().__init__(lambda observation: self._checked(act(observation)))

    def prepare(self, env: Env) -> None:
        super().prepare(env)
        self._actions = env.action_space

    def _checked(self, action: Any) -> Any:
        with suppress(*MISFIT_ERRORS):
            if isinstance(self._actions, spaces.Box):  # the environment clips what is out of range
                values = np.asarray(action, self._actions.dtype).reshape(self._actions.shape)
                if np.isfinite(values).all():
                    return values
            elif action in self._actions:
                return action
        raise InputError(f"the policy must return a finite action of {self._actions}, not {action!r:.200}")


class RandomPolicy(EnvPolicy):
    """Seeded random actions in whichever environment it is prepared for."""

    def __init__(self, seed: int) -> None:
        super().__init__(lambda _: self._actions.sample())
        self._seed = seed

    def prepare(self, env: Env) -> None:
        self._actions = env.action_space
        self._actions.seed(self._seed % 2**31)


def unbatched(space: Space[Any], batch: Any) -> list[Any]:
    """Lists the observations of a batch. For a tuple space, that is a tuple of columns or a row for each."""
    if isinstance(space, spaces.Tuple) and not isinstance(batch, tuple):
        return list(batch)
    return list(iterate(batch_space(space, 1), batch))


def _is_batch(space: Space[Any], values: Any) -> bool:
    with suppress(*MISFIT_ERRORS):
        if isinstance(space, spaces.Tuple) and not isinstance(values, tuple):
            return np.ndim(values) == 2
        if isinstance(space, spaces.Dict | spaces.Tuple):
            key: Any = next(iter(space.keys())) if isinstance(space, spaces.Dict) else 0
            return _is_batch(space[key], values[key])
        return np.ndim(values) == len(space.shape or ()) + 1
    return False
