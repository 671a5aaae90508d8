"""The commands' way to a walking robot."""

from pathlib import Path

from ...export.bundle import deployment, export_bundle
from ...learning.policies import StoredPolicy
from ...learning.walking.config import WalkRun
from ...viewer.walk.watching import watch_training
from ..fronts import Front
from ..output import say
from .simulate import replay, simulate


def _export(config: WalkRun, policy: StoredPolicy, out: Path, calibration: Path | None) -> None:
    deployed = deployment(config, policy, calibration)
    export_bundle(deployed, out)
    if guessed := deployed.spec.model.file.servos.guessed:
        say(
            f"The robot file only guesses the servos' {' and '.join(guessed)}; the bundle's README says what to do."
        )


FRONT = Front(simulate, replay, watch_training, _export)
