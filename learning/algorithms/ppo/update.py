"""PPO's update, in torch."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ....core.arrays import Array
from ....core.network import Activation
from .config import LearnerConfig
from .symmetry import Mirror, Symmetry

_ACTIVATIONS = {"elu": nn.ELU, "relu": nn.ReLU, "tanh": nn.Tanh, "silu": nn.SiLU}
_MAX_GRADIENT = 1.0
_MAX_DIVERGENCE = 0.04  # from the policy that collected the steps; the remaining epochs are skipped beyond it


def advantages(
    rewards: Array, values: Array, next_values: Array, cut: Array, discount: float, trace_decay: float
) -> Array:
    """Generalised advantage estimates. `next_values` is zero after a termination, but not after a time-out."""
    result, later = rewards + discount * next_values - values, 0.0
    for index, carries in zip(range(len(result) - 1, -1, -1), (~cut[::-1]).tolist(), strict=True):
        later = result[index] = result[index] + discount * trace_decay * carries * later
    return result


def _layers(
    sizes: Sequence[int], activation: Activation, last_gain: float, rng: np.random.Generator
) -> nn.Sequential:
    modules: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise(sizes), 2):
        layer, gain = nn.Linear(inputs, outputs), last_gain if index == len(sizes) else 1
        layer.weight.data[:] = torch.tensor(rng.normal(0, gain / math.sqrt(inputs), (outputs, inputs)))
        layer.bias.data[:] = 0
        modules += [layer, _ACTIVATIONS[activation]()]
    return nn.Sequential(*modules[:-1])


class ActorAndCritic(nn.Module):
    """Both take normalised inputs, of which the actor sees only the first. The actor starts near zero."""

    def __init__(
        self,
        actor: Sequence[int],
        critic: Sequence[int],
        activation: Activation,
        noise: float,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self.seen = actor[0]
        self.actor, self.critic = _layers(actor, activation, 0.01, rng), _layers(critic, activation, 1, rng)
        self.log_noise = nn.Parameter(torch.full((actor[-1],), math.log(noise)))

        self.symmetries: list[Symmetry] = []

    def make_symmetric(self, inputs: Mirror, outputs: Mirror) -> None:
        seen = inputs[0][: self.seen], inputs[1][: self.seen]
        self.symmetries = [
            Symmetry(self.actor, seen, outputs),
            Symmetry(self.critic, inputs, (np.zeros(1, int), np.ones(1))),
        ]

    def log_chance(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        """Up to a constant."""
        surprise = (outputs - self.actor(inputs[:, : self.seen])) / self.log_noise.exp()
        return -(surprise.square() / 2 + self.log_noise).sum(1)

    def value(self, inputs: Tensor) -> Tensor:
        return self.critic(inputs)[:, 0]

    def actor_layers(self) -> list[tuple[Array, Array]]:
        linear = [layer for layer in self.actor if isinstance(layer, nn.Linear)]
        return [
            (layer.weight.numpy(force=True).T.copy(), layer.bias.numpy(force=True).copy()) for layer in linear
        ]


def update(
    model: ActorAndCritic, optimiser: torch.optim.Optimizer, config: LearnerConfig, rng: np.random.Generator,
    inputs: Tensor, outputs: Tensor, advantage: Tensor, returns: Tensor,
) -> dict[str, float]:  # fmt: skip
    with torch.no_grad():
        before = model.log_chance(inputs, outputs)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    divergence = value_loss = 0.0
    for _ in range(config.epochs):
        seen = []
        for rows in torch.tensor(rng.permutation(len(inputs))).tensor_split(
            max(1, len(inputs) // config.minibatch)
        ):
            batch = inputs[rows]
            log_ratio = model.log_chance(batch, outputs[rows]) - before[rows]
            ratio, gain = log_ratio.exp(), advantage[rows]
            clipped = torch.minimum(ratio * gain, ratio.clamp(1 - config.clip, 1 + config.clip) * gain).mean()
            error = (model.value(batch) - returns[rows]).square().mean()
            optimiser.zero_grad()
            (error / 2 - clipped - config.entropy * model.log_noise.sum()).backward()
            for symmetry in model.symmetries:
                symmetry.impose_on_gradients()
            nn.utils.clip_grad_norm_(model.parameters(), _MAX_GRADIENT, foreach=True)
            optimiser.step()
            seen.append(((ratio - 1 - log_ratio).mean().item(), error.item()))
        divergence, value_loss = np.mean(seen, axis=0).tolist()
        if divergence > _MAX_DIVERGENCE:
            break
    return {"value_loss": value_loss, "divergence": divergence}
