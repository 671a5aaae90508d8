"""A trained network as a NumPy function, with its normaliser inside."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....core.errors import InputError
from ....core.network import Network, Normaliser, layers_of
from ..protocol import Snapshot
from .interface import Interface


@dataclass
class NetworkPolicy:
    interface: Interface
    normaliser: Normaliser
    layers: list[tuple[Array, Array]]  # weights as (inputs, outputs); ReLU between layers

    @classmethod
    def load(cls, snapshot: Snapshot) -> "NetworkPolicy":
        normaliser = Normaliser(*(snapshot.arrays[name].copy() for name in ("mean", "deviation", "sums")))
        return cls(Interface.from_json(snapshot.about), normaliser, layers_of(snapshot.arrays))

    def snapshot(self) -> Snapshot:
        arrays = self.network.arrays() | {"sums": self.normaliser.sums}
        return Snapshot({name: array.copy() for name, array in arrays.items()}, self.interface.to_json())

    @property
    def network(self) -> Network:
        return Network(self.normaliser.mean, self.normaliser.deviation, self.layers, "relu")

    def output(self, state: Array, achieved: Array, goal: Array) -> Any:
        """The index of the best action, or an action between -1 and 1."""
        values = self.network(self.interface.inputs(state, achieved, goal))
        return values.argmax() if self.interface.is_discrete else np.tanh(values)

    def __call__(self, observation: Any) -> Any:
        interface = self.interface
        try:
            parts = interface.split(observation)
            fits = [len(part) for part in parts] == [
                interface.state_size,
                interface.goal_size,
                interface.goal_size,
            ]
        except (KeyError, IndexError, TypeError, ValueError):
            parts, fits = (), False
        if not fits or not np.isfinite(np.concatenate(parts)).all():
            raise InputError(
                f"an observation must be finite and fit {interface.observation_space}, unlike {observation!r:.200}"
            )
        return interface.action(self.output(*parts))
