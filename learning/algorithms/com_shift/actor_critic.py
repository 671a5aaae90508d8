"""An on-line actor-critic that is linear in the controller's features, and the config of its runs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ....controllers.actor import act_on, feature_names, feature_values
from ....core.arrays import Array
from ....core.schema import Table, part, setting
from ....tasks.gait.config import WalkConfig
from ....tasks.gait.decisions import ShiftTask
from ...walking.config import WalkRun

_SCALE_MEMORY = 0.98
_MAX_SURPRISE = 3  # standard deviations of the TD error that one update may act on


class ActorCriticConfig(Table):
    grid_size: int = setting(7, "", "radial basis functions along each of SSMx and SSMy", 2, 15)
    actor_rate: float = setting(0.12, "", "the actor's learning rate", 0, 1)
    critic_rate: float = setting(0.35, "", "the critic's learning rate", 0, 1)
    discount: float = setting(0.3, "", "weight of the next state's value", 0, 0.99)
    exploration: float = setting(0.4, "", "standard deviation of the first actions", 0.001, 1)
    final_share: float = setting(0.1, "", "share of exploration and actor_rate that never fades", 0.01, 1)
    half_life: int = setting(600, "decisions", "in which the rest of them halves", 1, 10**9)


@dataclass
class ActorCritic:
    config: ActorCriticConfig
    actor: Array
    critic: Array
    td_variance: float = 0.1

    @classmethod
    def untrained(cls, config: ActorCriticConfig) -> "ActorCritic":
        size = len(feature_names(config.grid_size))
        return cls(config, np.zeros((2, size)), np.zeros(size))

    def features(self, observation: Array) -> Array:
        return feature_values(observation, self.config.grid_size)

    def fade(self, decisions: int) -> float:
        floor = self.config.final_share
        return floor + (1 - floor) * 0.5 ** (decisions / self.config.half_life)

    def mean_action(self, features: Array) -> Array:
        return act_on(self.actor, features)

    def update(
        self, features: Array, noise: Array, reward: float, next_features: Array, fade: float
    ) -> float:
        """Learn from one decision, whose action was the mean plus `noise` standard deviations. Returns the TD error."""
        config = self.config
        td_error = (
            reward + config.discount * float(self.critic @ next_features) - float(self.critic @ features)
        )
        # Both steps are normalised, so the rates mean the same for any reward weights and features.
        self.critic += config.critic_rate * td_error * features / (features @ features)
        self.td_variance += (1 - _SCALE_MEMORY) * (td_error**2 - self.td_variance)
        surprise = np.clip(td_error / np.sqrt(self.td_variance + 1e-12), -_MAX_SURPRISE, _MAX_SURPRISE)
        slope = 1 - self.mean_action(features) ** 2
        self.actor += (
            fade * config.actor_rate * surprise * np.outer(noise * slope, features) / (features @ features)
        )
        return td_error


class CrawlConfig(WalkRun):
    kind: str = setting("crawl", "", "which learner and task the other keys belong to")
    steps: int = setting(
        2000,
        "decisions",
        "length of training; about three a second in the crawl, and one in the trot",
        0,
        10**9,
    )
    task: ShiftTask = part()
    learner: ActorCriticConfig = ActorCriticConfig()
    training_keys: ClassVar[tuple[str, ...]] = ("learner", "reward")

    @property
    def walk(self) -> WalkConfig:
        return self.task.walk
