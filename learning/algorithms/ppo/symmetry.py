"""Networks that treat left and right alike, where an environment says what a mirror does to its numbers."""

from typing import Protocol, runtime_checkable

import gymnasium
import numpy as np
import torch
from torch import Tensor

from ....core.arrays import Array
from ...envs.config import Env
from ..torch_mlp import Mlp

Mirror = tuple[Array, Array]  # mirrored[i] = signs[i] * plain[sources[i]]
_TRANSPARENT = (  # wrappers that change neither observations nor actions
    gymnasium.wrappers.TimeLimit,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.RecordEpisodeStatistics,
    gymnasium.RewardWrapper,
)


@runtime_checkable
class SymmetricEnv(Protocol):
    """An environment that behaves the same with left and right swapped."""

    # First of the flat observation followed by `info["truth"]`, then of the flat action. None turns symmetry off.
    mirrors: tuple[Mirror, Mirror] | None


def mirrors_of(env: Env) -> tuple[Mirror, Mirror] | None:
    """An environment's mirrors, or None if it has none or a wrapper may change what they apply to."""
    while isinstance(env, _TRANSPARENT):
        env = env.env
    return env.mirrors if isinstance(env, SymmetricEnv) else None


def mirrored(values: Array, mirror: Mirror) -> Array:
    """Swaps left and right in a vector, or in each row."""
    return values[..., mirror[0]] * mirror[1]


class Symmetry:
    """Makes a network's weights symmetric, and then keeps them so by averaging each gradient with its mirror image.

    Mirroring reverses the order of a hidden layer's units, so the result is still a plain network.
    """

    def __init__(self, network: Mlp, inputs: Mirror, outputs: Mirror) -> None:
        weights, biases = network.parameters[::2], network.parameters[1::2]
        hidden = [(np.arange(len(bias))[::-1], np.ones(len(bias))) for bias in biases[:-1]]
        self._parts: list[tuple[Tensor, Tensor, Tensor]] = []
        layers = zip(weights, biases, [inputs, *hidden], [*hidden, outputs], strict=True)
        for weight, bias, (columns, column_signs), (rows, row_signs) in layers:
            self._add(weight, rows[:, None] * len(columns) + columns, np.outer(row_signs, column_signs))
            self._add(bias, rows.copy(), row_signs)
        self.impose(on_gradients=False)

    def _add(self, parameter: Tensor, sources: Array, signs: Array) -> None:
        self._parts.append(
            (parameter, torch.tensor(sources, device=parameter.device), parameter.new_tensor(signs))
        )

    def impose(self, on_gradients: bool) -> None:
        for parameter, sources, signs in self._parts:
            values = parameter.grad if on_gradients else parameter.data
            assert values is not None
            values.add_(values.take(sources) * signs).div_(2)
