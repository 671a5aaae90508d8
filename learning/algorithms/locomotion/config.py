"""The settings of a run that learns a joint-level walking policy."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ....controllers.config import GaitName
from ....core.arrays import Array
from ....core.keys import merge
from ....core.schema import Table, part, setting
from ....tasks.gait.config import WalkConfig
from ....tasks.locomotion.task import LocomotionTask, locomotion_defaults
from ...walking.config import WalkRun
from ..ppo.config import PpoLearnerConfig, PpoNetworkConfig

_PPO_DEFAULTS = {
    "network": {"hidden": [128, 128], "critic_hidden": [128, 128], "activation": "relu"},
    "learner": {
        "envs": 4096, "horizon": 12, "epochs": 1, "minibatch": 12288, "rate": 2.5e-3, "discount": 0.97,
        "trace_decay": 0.92, "noise": 0.35, "final_noise": 0.1, "entropy": 0.015,
    },
}  # fmt: skip


class BatchLearnerConfig(PpoLearnerConfig):
    envs: int = setting(16, "", "robots in the batch", 1, 16384)
    rate: float = setting(1e-3, "", "the learning rate at first; it falls linearly to nearly 0", 0, 1)
    bfloat16: bool = setting(True, "", "multiply in 16 bits where the CPU does that faster")


class CurriculumConfig(Table):
    """How hard the ground and the pushes are, as a share of the values under `randomise`."""

    most: float = setting(1.0, "", "the greatest difficulty", 0, 1)
    start: float = setting(0.05, "", "share of the training that passes on level ground, unpushed", 0, 1)
    ramp: float = setting(
        0.15, "", "share of the training in which the difficulty can then rise, at its fastest", 1e-6, 1
    )
    trouble: float = setting(
        0.7,
        "",
        "it rises while falls an episode, plus the share of the time spent stuck, are fewer",
        0.01,
        100,
    )

    def adapted(self, difficulties: Array, trouble: Array, done: float, passed: float) -> Array:
        """Each kind of ground's next difficulty, after a share of the training has `passed` with that trouble on it."""
        rise = (done > self.start) * np.maximum(1 - trouble / self.trouble, -2) * passed / self.ramp
        return (difficulties + self.most * rise).clip(0, self.most)


class LocomotionConfig(WalkRun):
    task: LocomotionTask = part()
    steps: int = setting(
        110_000_000, "steps", "decisions of all robots, rounded up to whole updates", 0, 10**12
    )
    workers: int = setting(0, "", "threads, or 0 for one a core; the result does not depend on it", 0, 1024)
    network: PpoNetworkConfig = PpoNetworkConfig()
    learner: BatchLearnerConfig = BatchLearnerConfig()
    curriculum: CurriculumConfig = CurriculumConfig()
    default_gait: ClassVar[GaitName] = "trot"
    training_keys: ClassVar[tuple[str, ...]] = (
        "workers", "network", "learner", "curriculum", "locomotion", "trunk", "observation", "reward", "randomise",
    )  # fmt: skip

    @classmethod
    def with_defaults(cls, data: Mapping[str, Any]) -> Mapping[str, Any]:
        own = {
            key: value for key, value in locomotion_defaults(data).items() if key in LocomotionTask.top_keys()
        }
        return merge(merge(_PPO_DEFAULTS, own), data)

    @property
    def walk(self) -> WalkConfig:
        return self.task.walk
