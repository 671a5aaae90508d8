"""A trained network as a NumPy function, with its normaliser inside."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ..kinds import Snapshot
from .interface import Interface

INPUT_CLIP = 5.0
_MIN_DEVIATION = 0.01


@dataclass
class Normaliser:
    mean: Array
    deviation: Array
    sums: Array  # rows: count, sum, sum of squares

    @classmethod
    def identity(cls, size: int) -> "Normaliser":
        return cls(np.zeros(size, np.float32), np.ones(size, np.float32), np.zeros((3, size)))

    def learn(self, inputs: Array) -> None:
        inputs = inputs.astype(float)
        self.sums += np.full(inputs.shape[1], len(inputs)), inputs.sum(axis=0), (inputs**2).sum(axis=0)
        mean, mean_square = self.sums[1:] / self.sums[0]
        self.mean[:], self.deviation[:] = mean, np.sqrt(np.maximum(mean_square - mean**2, _MIN_DEVIATION**2))

    def __call__(self, inputs: Array) -> Array:
        return np.minimum(np.maximum((inputs - self.mean) / self.deviation, -INPUT_CLIP), INPUT_CLIP)


def layers_of(arrays: Mapping[str, Array]) -> list[tuple[Array, Array]]:
    return [
        (arrays[f"weight.{index}"], arrays[f"bias.{index}"])
        for index in range(sum(name.startswith("weight.") for name in arrays))
    ]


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
        arrays = {
            f"{name}.{index}": array
            for index, layer in enumerate(self.layers)
            for name, array in zip(("weight", "bias"), layer, strict=True)
        }
        return Snapshot(
            {name: array.copy() for name, array in (arrays | vars(self.normaliser)).items()},
            self.interface.to_json(),
        )

    def output(self, state: Array, achieved: Array, goal: Array) -> Any:
        """The index of the best action, or an action between -1 and 1."""
        values = self.normaliser(self.interface.inputs(state, achieved, goal))
        for weights, bias in self.layers[:-1]:
            values = np.maximum(values @ weights + bias, 0)
        values = values @ self.layers[-1][0] + self.layers[-1][1]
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
