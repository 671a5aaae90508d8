"""Every key of a crawl."""

from pathlib import Path
from typing import Any

from ...core.schema import setting
from ...robots.model import load_robot
from ...tasks.gait.config import WalkConfig
from ..kinds import RunConfig
from .actor_critic import LearnerConfig


class CrawlConfig(WalkConfig, RunConfig):
    kind: str = setting("crawl", "", "which learner and task the other keys belong to")
    steps: int = setting(
        2000, "decisions", "length of training; the robot makes about four a second", 0, 10**9
    )
    learner: LearnerConfig = LearnerConfig()

    def stored_table(self, folder: Path) -> dict[str, Any]:
        """A shipped robot is copied too, since a later release may change it."""
        return self.model_dump() | {
            "robot": load_robot(self.robot).copy_to(folder / "robot").relative_to(folder).as_posix()
        }
