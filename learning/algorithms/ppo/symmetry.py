"""Networks that treat left and right alike, where an environment says what a mirror does to its numbers.

Mirroring reverses the order of a hidden layer's units. Weights that start symmetric stay so under symmetric gradients,
and the result is still a plain network.
"""

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

from ....core.arrays import Array
from ...envs.config import Env

Mirror = tuple[Array, Array]  # mirrored[i] = signs[i] * plain[sources[i]]
_TRANSPARENT = (  # wrappers that change neither observations nor actions
    gymnasium.wrappers.TimeLimit,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.RecordEpisodeStatistics,
    gymnasium.RewardWrapper,
)


def mirrors_of(env: Env) -> tuple[Mirror, Mirror] | None:
    """Of the critic's inputs and of the action. Those of an environment do not hold behind any other wrapper."""
    while isinstance(env, _TRANSPARENT):
        env = env.env
    return getattr(env, "mirrors", None)


def mirrored(values: Array, mirror: Mirror) -> Array:
    return values[..., mirror[0]] * mirror[1]


class Symmetry:
    def __init__(self, network: nn.Sequential, inputs: Mirror, outputs: Mirror) -> None:
        layers = [layer for layer in network if isinstance(layer, nn.Linear)]
        hidden = [(np.arange(layer.out_features)[::-1], np.ones(layer.out_features)) for layer in layers[:-1]]
        self._parts: list[tuple[Tensor, Tensor, Tensor]] = []
        for layer, (columns, column_signs), (rows, row_signs) in zip(
            layers, [inputs, *hidden], [*hidden, outputs], strict=True
        ):
            for parameter, sources, signs in (
                (layer.weight, rows[:, None] * len(columns) + columns, np.outer(row_signs, column_signs)),
                (layer.bias, rows.copy(), row_signs),
            ):
                self._parts.append(
                    (parameter, torch.tensor(sources, device=parameter.device), parameter.new_tensor(signs))
                )
        self._impose(gradients=False)

    def impose_on_gradients(self) -> None:
        self._impose(gradients=True)

    def _impose(self, gradients: bool) -> None:
        for parameter, sources, signs in self._parts:
            values = parameter.grad if gradients else parameter.data
            assert values is not None
            values.add_(values.take(sources) * signs).div_(2)
