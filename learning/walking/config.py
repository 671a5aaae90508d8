"""The keys of any run that walks."""

from pathlib import Path
from typing import Any, ClassVar

from ...robots.model import load_robot
from ...tasks.gait.config import WalkConfig
from ..kinds import RunConfig


class WalkRun(WalkConfig, RunConfig):
    front: ClassVar[str] = "gait"

    def stored_table(self, folder: Path) -> dict[str, Any]:
        """A shipped robot is copied too, since a later release may change it."""
        return self.model_dump() | {
            "robot": load_robot(self.robot).copy_to(folder / "robot").relative_to(folder).as_posix()
        }
