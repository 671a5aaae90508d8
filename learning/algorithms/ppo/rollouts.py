"""One copy of the environment under the actor. This runs in the workers, which need no torch."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from ....core.arrays import Array
from ....core.errors import BisamError, InputError
from ....core.network import Network
from ....core.seeds import Stream, generator
from ...envs.config import take_step
from .config import PpoRun
from .policy import Actions, flat_observation


@dataclass(frozen=True)
class Order:
    actor: Network
    noise: Array  # the deviation of each output
    steps: int  # trained so far
    difficulty: float


@dataclass
class Segment:
    """An input is the flat observation followed by the environment's `info["truth"]`, if it has one."""

    inputs: Array
    outputs: Array
    rewards: Array
    terminated: Array
    cut: Array  # true where no later step of this segment belongs to the same episode
    inputs_after_cuts: list[Array] = field(default_factory=list)
    episodes: list[tuple[float, int, bool]] = field(default_factory=list)  # return, length, terminated
    reward_terms: Counter[str] = field(default_factory=Counter)  # summed


class Roller:
    """Its draws depend on its index and the steps trained, and not on the worker that it is in."""

    def __init__(self, config: PpoRun, index: int) -> None:
        self._config, self._index, self.env = config, index, config.open_training_env()
        self.actions = Actions(self.env.action_space)
        self.observation_size = spaces.flatdim(self.env.observation_space)
        self._inputs: Array | None = None
        self._return, self._length = 0.0, 0

    def _inputs_of(self, observation: Any, info: dict[str, Any]) -> Array:
        flat = flat_observation(self.env.observation_space, observation)
        if len(flat) != self.observation_size:
            raise InputError(
                f"an observation does not fit the environment's {self.env.observation_space}: {observation!r:.200}. "
                "A wrapper that changes observations must also set its observation_space"
            )
        return np.concatenate([flat, np.ravel(info.get("truth", ()))], dtype=np.float32)

    def start_episode(self, rng: np.random.Generator, difficulty: float) -> Array:
        options = {"difficulty": difficulty} if self._config.has_curriculum else None
        self._return, self._length = 0.0, 0
        return self._inputs_of(*self.env.reset(seed=int(rng.integers(2**31)), options=options))

    def collect(self, order: Order) -> Segment:
        horizon = self._config.ppo.learner.horizon
        rng = generator(self._config.seed, Stream.TRAINING_WORLD, self._index, order.steps)
        inputs = self.start_episode(rng, order.difficulty) if self._inputs is None else self._inputs
        noise = (order.noise * rng.standard_normal((horizon, len(order.noise)))).astype(np.float32)
        segment = Segment(
            np.zeros((horizon, len(inputs)), np.float32),
            noise,
            np.zeros(horizon),
            np.zeros(horizon, bool),
            np.zeros(horizon, bool),
        )
        for index in range(horizon):
            segment.inputs[index] = inputs
            segment.outputs[index] += order.actor(inputs[: self.observation_size])
            step = take_step(self.env, self.actions(segment.outputs[index]))
            inputs = self._inputs_of(step.observation, step.info)
            segment.rewards[index], segment.terminated[index] = step.reward, step.terminated
            segment.reward_terms.update(step.info.get("reward_terms", ()))
            self._return, self._length = self._return + step.reward, self._length + 1
            if step.ends_episode or index == horizon - 1:
                segment.cut[index] = True
                segment.inputs_after_cuts.append(inputs)
            if step.ends_episode:
                segment.episodes.append((self._return, self._length, step.terminated))
                inputs = self.start_episode(rng, order.difficulty)
        if not np.isfinite(segment.inputs).all():
            raise BisamError("the environment gave an observation that is not finite")
        self._inputs = inputs
        return segment
