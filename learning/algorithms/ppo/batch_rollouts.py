"""Collecting `gait-ppo`'s rollouts in the batch, in place of worker processes."""

from collections import Counter
from collections.abc import Callable

import gymnasium
import numpy as np

from ....core.processes import core_count
from ....core.seeds import Stream, generator
from ....tasks.gait.walk_batch import WalkBatch
from ....tasks.gait.walk_env import WalkTask
from .config import PpoRun
from .rollouts import Rollout, RolloutRequest


class BatchCollector:
    """A `Collector`. A step whose physics diverged is dropped."""

    def __init__(self, config: PpoRun, task: WalkTask) -> None:
        self._config, robots, self._is_running = config, config.ppo.learner.envs, False
        episode_steps = gymnasium.spec(config.env).max_episode_steps
        assert episode_steps
        self._batch = WalkBatch(task, robots, config.ppo.workers or core_count(), episode_steps)
        self._returns, self._lengths = np.zeros((2, robots))

    @property
    def replaced(self) -> int:
        return self._batch.diverged_count

    def collect(self, request: RolloutRequest, interrupted: Callable[[], bool]) -> list[Rollout] | None:
        batch, horizon, size = self._batch, self._config.ppo.learner.horizon, request.actor.sizes[0]
        rng, batch.difficulty = (
            generator(self._config.seed, Stream.TRAINING_WORLD, request.steps),
            request.difficulty,
        )
        if not self._is_running:
            batch.restart(rng, staggered=True)
            self._is_running = True
        outputs = request.std * rng.standard_normal((batch.robots, horizon, len(request.std)), np.float32)
        inputs, after = np.empty((2, batch.robots, horizon, batch.views.shape[1]), np.float32)
        rewards, (terminated, cut, kept) = (
            np.empty(outputs.shape[:2]),
            np.empty((3, *outputs.shape[:2]), bool),
        )
        episodes, terms = [], Counter[str]()
        for index in range(horizon):
            inputs[:, index] = batch.views
            outputs[:, index] += request.actor(batch.views[:, :size])
            step = batch.step(outputs[:, index])
            ended = step.terminated | step.truncated
            rewards[:, index], terminated[:, index], kept[:, index] = (
                step.rewards,
                step.terminated,
                ~step.diverged,
            )
            cut[:, index] = ended | (index == horizon - 1)
            after[cut[:, index], index] = batch.views[cut[:, index]]
            if index and step.diverged.any():  # its episode is cut off a step earlier
                cut[step.diverged, index - 1], after[step.diverged, index - 1] = (
                    True,
                    inputs[step.diverged, index],
                )
            terms.update({name: float(each[kept[:, index]].sum()) for name, each in batch.terms.items()})
            self._returns += step.rewards
            self._lengths += 1
            if ended.any():
                episodes += zip(
                    self._returns[ended], self._lengths[ended], step.terminated[ended], strict=True
                )
                self._returns[ended] = self._lengths[ended] = 0
                batch.reset(np.flatnonzero(ended))
        return [
            Rollout(
                inputs[kept],
                outputs[kept],
                rewards[kept],
                terminated[kept],
                cut[kept],
                list(after[cut & kept]),
                episodes,
                terms,
            )
        ]

    def close(self) -> None:
        """It holds nothing but memory."""
