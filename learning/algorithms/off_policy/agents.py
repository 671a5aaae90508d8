"""The two updates: DDPG for continuous actions, and double DQN for discrete ones."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, smooth_l1_loss

from .config import DeepConfig
from .interface import Interface
from .networks import Network


@dataclass(frozen=True)
class Batch:
    inputs: Tensor
    actions: Tensor
    rewards: Tensor
    next_inputs: Tensor
    terminal: Tensor  # 1 where the episode really ended; a time-out is not an end
    value_range: tuple[float, float]  # no return can lie outside it

    def targets(self, next_values: Tensor, discount: float) -> Tensor:
        return (self.rewards + discount * (1 - self.terminal) * next_values).clamp(*self.value_range)


class Ddpg:
    def __init__(
        self, config: DeepConfig, interface: Interface, rng: np.random.Generator, device: torch.device
    ) -> None:
        self._config, hidden = config, [config.network.width] * config.network.depth
        inputs, actions = interface.input_size, interface.output_size
        self.actor = Network([inputs, *hidden, actions], config.learner.rate, rng, device)
        self._critic = Network([inputs + actions, *hidden, 1], config.learner.rate, rng, device)
        self.networks = {"actor": self.actor, "critic": self._critic}

    def update(self, batch: Batch, shown: Batch | None) -> Tensor:
        """`shown` holds demonstrated actions to stay close to. Returns the critic's loss."""
        actor, critic, config = self.actor, self._critic, self._config.learner
        with torch.no_grad():
            next_actions = actor.target(batch.next_inputs).tanh()
            targets = batch.targets(
                critic.target(torch.cat([batch.next_inputs, next_actions], 1)), config.discount
            )
        critic_loss = mse_loss(critic(torch.cat([batch.inputs, batch.actions], 1)), targets)
        critic.descend(critic_loss, config.target_rate)

        actions = actor(batch.inputs).tanh()
        actor_loss = (
            config.action_penalty * actions.square().mean()
            - critic(torch.cat([batch.inputs, actions], 1)).mean()
        )
        if shown:
            actor_loss = actor_loss + self._config.demonstrations.weight * mse_loss(
                actor(shown.inputs).tanh(), shown.actions
            )
        actor.descend(actor_loss, config.target_rate)
        return critic_loss.detach()


class Dqn:
    def __init__(
        self, config: DeepConfig, interface: Interface, rng: np.random.Generator, device: torch.device
    ) -> None:
        self._config, hidden = config.learner, [config.network.width] * config.network.depth
        copies = interface.output_size if config.network.one_per_action else 1
        sizes = [interface.input_size, *hidden, interface.output_size // copies]
        self.actor = Network(sizes, config.learner.rate, rng, device, copies)  # it acts by its largest value
        self.networks = {"actor": self.actor}

    def update(self, batch: Batch, shown: Batch | None) -> Tensor:
        values = self.actor
        with torch.no_grad():
            best = values(batch.next_inputs).argmax(1, keepdim=True)
            targets = batch.targets(values.target(batch.next_inputs).gather(1, best), self._config.discount)
        loss = smooth_l1_loss(values(batch.inputs).gather(1, batch.actions.long()), targets)
        values.descend(loss, self._config.target_rate)
        return loss.detach()
