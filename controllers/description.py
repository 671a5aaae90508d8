"""`controller.json`: a controller in full, readable without this package. docs/formats.md describes it."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.files import read_json, write_json
from ..core.schema import Table
from ..robots.model import RobotModel
from ..sim_configs import with_keys
from .actor import OBSERVATION, feature_names, grid_size_for, grid_size_of
from .config import ControllerConfig
from .controller import ControllerSpec
from .shifting import Source

DESCRIPTION_VERSION = 1
DESCRIPTION_NAME = "controller.json"


class _Setting(Table):
    value: Any
    unit: str
    meaning: str


class _Joint(Table):
    index: int
    lower_rad: float
    upper_rad: float
    speed_rad_s: float
    torque_nm: float
    rest_rad: float
    lying_rad: float


class _Weights(Table):
    x: list[float]
    y: list[float]


class _Actor(Table):
    inputs: list[str]
    features: list[str]
    weights: _Weights


class _Description(Table):
    urdf_sha256: str
    control_period_s: float
    shift_source: Source
    joints: dict[str, _Joint]
    settings: dict[str, _Setting]
    actor: _Actor | None


def describe(spec: ControllerSpec) -> dict[str, Any]:
    model = spec.model
    columns = vars(spec.limits) | {"rest_rad": model.rest_pose, "lying_rad": model.lying_pose}
    actor = None
    if spec.actor is not None:
        weights = dict(zip("xy", spec.actor.tolist(), strict=True))
        actor = {
            "inputs": list(OBSERVATION),
            "features": feature_names(grid_size_of(spec.actor)),
            "weights": weights,
        }
    return {
        "urdf_sha256": model.urdf_sha256,
        "control_period_s": spec.period_s,
        "shift_source": spec.source,
        "joints": {
            joint: {"index": index} | {name: float(values[index]) for name, values in columns.items()}
            for index, joint in enumerate(model.joints)
        },
        "settings": {
            key: {"value": value, "unit": unit, "meaning": meaning}
            for key, value, unit, meaning in spec.config.keys_in_depth()
        },
        "actor": actor,
    }


def write_description(path: Path, spec: ControllerSpec) -> None:
    write_json(path, describe(spec), DESCRIPTION_VERSION)


def read_description(path: Path, model: RobotModel) -> ControllerSpec:
    stored = _Description.parse(read_json(path, DESCRIPTION_VERSION), path)
    if stored.urdf_sha256 != model.urdf_sha256:
        raise InputError(f"{path} was made for another URDF than {model.urdf_path}; export it again")
    if differing := set(stored.joints) ^ set(model.joints):
        raise InputError(f"{path} and its URDF disagree about joint {min(differing)}")
    config = ControllerConfig.parse(
        with_keys({}, {key: setting.value for key, setting in stored.settings.items()}), path
    )
    if missing := [key for key, *_ in config.keys_in_depth() if key not in stored.settings]:
        raise InputError(f"{path}: settings lacks {', '.join(missing)}")
    if (stored.actor is None) == (stored.shift_source == "learned"):
        raise InputError(f"{path}: actor must be given exactly when shift_source is learned")
    actor = None
    if stored.actor:
        weights, names = stored.actor.weights, stored.actor.features
        size = grid_size_for(len(names))
        if size < 2 or names != feature_names(size) or not len(weights.x) == len(weights.y) == len(names):
            raise InputError(
                f"{path}: actor.weights.x and actor.weights.y need one number for each of a full set of features"
            )
        actor = np.array([weights.x, weights.y])
    limits = model.narrowed_limits({name: joint.model_dump() for name, joint in stored.joints.items()})
    spec = ControllerSpec(model, config, limits, stored.shift_source, actor)

    # An edit that would have no effect must not pass for one that has.
    if stored.control_period_s != spec.period_s:
        raise InputError(f"{path}: control_period_s must be 1 / control.rate_hz, which is {spec.period_s!r}")
    for name, joint in describe(spec)["joints"].items():
        for key, value in stored.joints[name]:
            if value != joint[key]:
                raise InputError(
                    f"{path}: joints.{name}.{key} = {value} goes against the robot's own {joint[key]}"
                )
    return spec
