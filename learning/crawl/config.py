"""Every key of a crawl."""

from ...core.schema import setting
from ...tasks.gait.config import WalkConfig
from ..kinds import RunConfig
from .actor_critic import LearnerConfig


class CrawlConfig(WalkConfig, RunConfig):
    kind: str = setting("crawl", "", "which learner and task the other keys belong to")
    steps: int = setting(
        2400, "decisions", "length of training; the robot makes about four a second", 0, 10**9
    )
    learner: LearnerConfig = LearnerConfig()
