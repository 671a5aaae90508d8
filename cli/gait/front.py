"""The commands' way to a walking robot."""

from pathlib import Path

from ...deploy.bundle import deployment, export_bundle
from ...learning.policies import StoredPolicy
from ...learning.walking.config import WalkRun
from ..fronts import Front
from .simulate import replay, simulate
from .watching import watch_training


def _export(config: WalkRun, policy: StoredPolicy, out: Path, calibration: Path | None) -> None:
    export_bundle(deployment(config, policy, calibration), out)


FRONT = Front(simulate, replay, watch_training, _export)
