"""A walking controller as a folder that stands alone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..controllers.config import ControllerConfig
from ..controllers.runtime.controller import ControllerSpec
from ..controllers.runtime.description import DESCRIPTION_NAME, write_description
from ..core.errors import BisamError, InputError
from ..core.files import new_folder, write_bytes
from ..hardware.calibration import (
    CALIBRATION_NAME,
    Calibration,
    read_calibration,
    template,
    write_calibration,
)
from ..hardware.conversion import Conversion
from ..hardware.count_ranges import fit_to_ranges
from ..learning.algorithms.protocol import RunConfig
from ..learning.policies import StoredPolicy
from ..learning.runs.folder import write_config
from ..learning.walking.config import WalkRun
from ..learning.walking.policy import controller_of
from ..robots.model import load_robot
from .c_source import write_sources
from .manual import manual
from .vectors import record_walk, vector_file


@dataclass(frozen=True)
class Deployment:
    """A controller for one physical robot."""

    config: WalkRun
    spec: ControllerSpec  # with the stricter of its own limits and the calibration's
    calibration: Calibration
    shortfalls: list[str]  # a line for each joint that needs more counts than its servo takes

    @property
    def assumed_parts(self) -> list[str]:
        return self.calibration.assumed_parts(self.spec.model)

    @property
    def calibrated(self) -> bool:
        return not self.assumed_parts

    def require_ranges(self) -> None:
        if self.shortfalls:
            raise InputError(
                "the calibration's ranges are too narrow:\n  "
                + "\n  ".join(self.shortfalls)
                + "\nRefit each horn so that the servo covers the joint's travel, and correct its zero_offset. "
                "If a servo takes other counts, give its min_counts and max_counts"
            )

    def conversion(self) -> Conversion:
        return Conversion(self.spec.model, self.calibration)


def deployment(config: RunConfig, policy: StoredPolicy, calibration_file: Path | None = None) -> Deployment:
    """Without a file, the calibration is the one stored in a bundle or in a run that learned on a robot."""
    if not isinstance(config, WalkRun):
        raise InputError(f"only a walking controller can drive a robot, and this is of kind {config.kind}")
    model, path = load_robot(config.robot), calibration_file
    if path is None and policy.folder and (policy.folder / CALIBRATION_NAME).is_file():
        path = policy.folder / CALIBRATION_NAME
    calibration = read_calibration(path, model) if path else template(model)
    spec, shortfalls = fit_to_ranges(
        controller_of(config, policy.snapshot, calibration.limits()), calibration
    )
    return Deployment(config, spec, calibration, shortfalls)


def export_bundle(deployed: Deployment, path: Path) -> None:
    deployed.require_ranges()
    config, spec, conversion = deployed.config, deployed.spec, deployed.conversion()
    with new_folder(path) as folder:
        write_sources(folder, spec, conversion, deployed.calibrated)
        write_description(folder / DESCRIPTION_NAME, spec)
        write_config(folder, config, without=ControllerConfig.model_fields)
        if network := spec.network:
            from .onnx_graph import box_actor_model  # takes half a second

            ones = np.ones(network.sizes[-1])
            write_bytes(
                folder / "policy.onnx",
                box_actor_model(network, 0 * ones, ones, -ones, ones).SerializeToString(),
            )
        write_calibration(folder / CALIBRATION_NAME, deployed.calibration)
        walk = record_walk(config, spec, conversion)
        if walk.failure:
            raise BisamError(
                f"in simulation the robot {walk.failure}, so no bundle was written. "
                "`bisam sim` with the same policy and --set start=lying shows that walk"
            )
        write_bytes(folder / "test" / "vectors.bin", vector_file(spec, conversion, walk))
        write_bytes(
            folder / "README.md",
            manual(config, spec, deployed.calibration, walk.scorer).encode(),
        )
