"""Every key of a crawl or trot whose shift is learned."""

from typing import ClassVar

from ....core.schema import part, setting
from ....tasks.gait.config import WalkConfig
from ....tasks.gait.decisions import ShiftTask
from ...walking.config import WalkRun
from .actor_critic import LearnerConfig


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
    learner: LearnerConfig = LearnerConfig()
    training_keys: ClassVar[tuple[str, ...]] = ("learner", "reward")

    @property
    def walk(self) -> WalkConfig:
        return self.task.walk
