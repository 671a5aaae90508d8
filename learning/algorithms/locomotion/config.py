"""The settings of a run that learns a joint-level walking policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from ....controllers.config import GaitName
from ....core.keys import merge
from ....core.schema import Table, part, setting
from ....tasks.gait.config import WalkConfig
from ....tasks.locomotion.task import LocomotionTask, locomotion_defaults
from ...walking.config import WalkRun, store_reward_file
from ..ppo.config import PpoLearnerConfig, PpoNetworkConfig

_PPO_DEFAULTS = {
    "network": {"hidden": [128, 128], "critic_hidden": [128, 128], "activation": "relu"},
    "learner": {
        "envs": 1024, "horizon": 24, "epochs": 2, "minibatch": 3072, "rate": 1e-3, "discount": 0.97,
        "trace_decay": 0.95, "noise": 0.45, "final_noise": 0.08, "entropy": 0.015,
    },
}  # fmt: skip


class BatchLearnerConfig(PpoLearnerConfig):
    envs: int = setting(16, "", "robots in the batch", 1, 16384)
    rate: float = setting(1e-3, "", "Adam's learning rate at first; it falls linearly to nearly 0", 0, 1)
    bfloat16: bool = setting(True, "", "multiply in 16 bits where the CPU does that faster")


class CurriculumConfig(Table):
    """How hard the ground and the pushes are, as a share of the values under `randomise`."""

    most: float = setting(1.0, "", "the difficulty at the end", 0, 1)
    start: float = setting(0.04, "", "share of the training that passes on level ground, unpushed", 0, 1)
    ramp: float = setting(0.2, "", "share of the training in which the difficulty then rises", 1e-6, 1)

    def difficulty(self, done: float) -> float:
        return self.most * min(1, max(0, done - self.start) / self.ramp)


class LocomotionConfig(WalkRun):
    task: LocomotionTask = part()
    steps: int = setting(
        90_000_000, "steps", "decisions of all robots, rounded up to whole updates", 0, 10**12
    )
    workers: int = setting(0, "", "threads, or 0 for one a core; the result does not depend on it", 0, 1024)
    network: PpoNetworkConfig = PpoNetworkConfig()
    learner: BatchLearnerConfig = BatchLearnerConfig()
    curriculum: CurriculumConfig = CurriculumConfig()
    default_gait: ClassVar[GaitName] = "trot"
    training_keys: ClassVar[tuple[str, ...]] = (
        "workers", "network", "learner", "curriculum", "locomotion", "trunk", "reward", "randomise",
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

    def stored_table(self, folder: Path) -> dict[str, Any]:
        return store_reward_file(super().stored_table(folder), folder)
