"""A trained actor as a NumPy function from an environment's observations to its actions."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ....core.arrays import Array
from ....core.errors import InputError
from ....core.network import Network
from ...envs.spaces import space_from_json
from ..protocol import Snapshot


def flat_observation(space: Space[Any], observation: Any) -> Array:
    """Empty if it cannot be read as one of that space."""
    try:
        return np.asarray(spaces.flatten(space, observation))
    except (KeyError, IndexError, TypeError, ValueError):
        return np.zeros(0)


class Actions:
    """The actor's outputs span -1 to 1 where the box has bounds, and are the action itself where it has none."""

    def __init__(self, space: Space[Any]) -> None:
        if not isinstance(space, spaces.Box):
            raise InputError(f"PPO needs box actions, not {space}; the preset dqn takes discrete ones")
        self._space = space
        self.low = space.low.ravel().astype(float)
        self.high = space.high.ravel().astype(float)
        bounded = np.isfinite(self.low) & np.isfinite(self.high)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        self.middle, self.half_span = (high + low) / 2, (high - low) / 2

    @property
    def scales(self) -> tuple[Array, Array, Array, Array]:
        return self.middle, self.half_span, self.low, self.high

    def __call__(self, outputs: Array) -> Array:
        action = np.minimum(np.maximum(self.middle + self.half_span * outputs, self.low), self.high)
        return action.astype(self._space.dtype).reshape(self._space.shape)


class PpoPolicy:
    def __init__(self, snapshot: Snapshot) -> None:
        self.network = network = Network.from_arrays(snapshot.arrays, snapshot.about["activation"])
        # A walking bundle holds the network alone.
        inputs = spaces.Box(-np.inf, np.inf, network.sizes[:1])
        outputs = spaces.Box(-1, 1, network.sizes[-1:])
        if "actions" in snapshot.about:
            inputs, outputs = (space_from_json(snapshot.about[name]) for name in ("observations", "actions"))
        self._observations, self.actions = inputs, Actions(outputs)

    def __call__(self, observation: Any) -> Array:
        inputs = flat_observation(self._observations, observation).astype(float)
        if len(inputs) != self.network.sizes[0] or not np.isfinite(inputs).all():
            raise InputError(
                f"an observation must be finite and fit {self._observations}, unlike {observation!r:.200}"
            )
        return self.actions(self.network(inputs))
