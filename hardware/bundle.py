"""Reading a bundle, and fitting its controller to one physical robot."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..controllers.config import ControllerConfig
from ..controllers.runtime.config import DriveConfig, carry_settings
from ..controllers.runtime.controller import ControllerSpec
from ..controllers.runtime.description import DESCRIPTION_NAME, read_description
from ..core.errors import InputError
from ..core.keys import dotted_keys, with_keys
from ..core.schema import idle_among, refuse_idle
from ..robots.model import load_robot
from ..sim_configs import CONFIG_NAME, load_config
from .calibration import CALIBRATION_NAME, Calibration, read_calibration, template
from .conversion import Conversion
from .count_ranges import fit_to_ranges

_C = TypeVar("_C", bound=DriveConfig, covariant=True)


@dataclass(frozen=True)
class Deployment(Generic[_C]):
    """A controller for one physical robot."""

    config: _C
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


def deployment(
    config: _C, spec: ControllerSpec, folder: Path | None = None, calibration_file: Path | None = None
) -> Deployment[_C]:
    """Without a file, the calibration is the one in `folder`: a bundle, or a run that learned on a robot."""
    model, path = load_robot(config.robot), calibration_file
    if path is None and folder and (folder / CALIBRATION_NAME).is_file():
        path = folder / CALIBRATION_NAME
    calibration = read_calibration(path, model) if path else template(model)
    spec, shortfalls = fit_to_ranges(config.controller_like(spec, calibration.limits()), calibration)
    return Deployment(config, spec, calibration, shortfalls)


def is_bundle(folder: Path) -> bool:
    """Whether it holds a walking controller."""
    return (folder / DESCRIPTION_NAME).is_file() and (folder / CONFIG_NAME).is_file()


def read_controller(folder: Path, table: Mapping[str, Any]) -> ControllerSpec:
    """`table` is the bundle's config.toml. Its controller.json is the only source of the controller's settings."""
    if misplaced := sorted(table.keys() & ControllerConfig.model_fields.keys()):
        raise InputError(
            f"{folder}: the settings under {misplaced[0]} belong in {DESCRIPTION_NAME}, not in {CONFIG_NAME}"
        )
    robot = DriveConfig.parse({key: table[key] for key in ("robot", "command") if key in table}, folder).robot
    spec = read_description(path := folder / DESCRIPTION_NAME, load_robot(robot))
    found = "locomotion" if spec.joint_policy else "gait-ppo" if spec.network else "crawl"
    if found != (kind := table.get("kind", "crawl")):
        raise InputError(
            f"{path} holds a policy of kind {found}, but the {CONFIG_NAME} beside it is of kind {kind}"
        )
    return spec


def open_bundle(
    folder: Path, settings: Mapping[str, Any], calibration_file: Path | None
) -> Deployment[DriveConfig]:
    """`settings` are dotted keys of a `DriveConfig`."""
    table = load_config(folder / CONFIG_NAME)[0]
    spec, named = read_controller(folder, table), dotted_keys(settings)
    table = {key: table[key] for key in ("robot", "command") if key in table} | spec.config.model_dump()
    config = DriveConfig.parse(with_keys(carry_settings(table, with_keys({}, settings)), settings))
    without_network = (
        {} if spec.history else {"correction": "it bounds the network of gait-ppo, and there is none here"}
    )
    refuse_idle(idle_among(named, config.idle_keys(named, training=False) | without_network))
    return deployment(config, spec, folder, calibration_file)
