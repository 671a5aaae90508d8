"""Refuse a gait that the legs cannot follow, before anything moves."""

from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..robots.model import JointLimits, RobotModel, evaluate
from ..robots.symbolic import ca, clip, constant
from .config import ControllerConfig, Velocity
from .legs import ik_step, swing_path
from .posture import trunk_angles
from .strides import stride_share

_IK_STEPS = 12
_MISS_SHARE = 0.005  # of the body's height
_SWING_SAMPLES = 25
_REACH_KEYS = (
    "gait.max_stride_x_m",
    "gait.max_stride_y_m",
    "posture.max_shift_x_m",
    "posture.max_shift_y_m",
    "gait.clearance_m",
    "gait.height_m",
)


def needed_stride_share(model: RobotModel, config: ControllerConfig, velocity: Array) -> float:
    return float(evaluate(stride_share(config.gait, constant(model.rest_feet[:2]), constant(velocity))))


def check_velocity(model: RobotModel, config: ControllerConfig, velocity: Velocity) -> None:
    values = velocity.model_dump()
    share = needed_stride_share(model, config, np.array(list(values.values())))
    if share > 1:
        asked = ", ".join(f"command.{name} = {value:g}" for name, value in values.items() if value)
        valid = ", ".join(f"{name} = {0.995 * value / share:.3g}" for name, value in values.items() if value)
        raise InputError(
            f"{asked} needs a stride that the legs cannot reach. With gait.period_s = {config.gait.period_s:g} "
            f"the most is {valid}; a shorter period allows more"
        )


def check_reach(model: RobotModel, config: ControllerConfig, limits: JointLimits) -> None:
    lying_m = model.height_at(model.lying_pose)
    if config.gait.height_m <= lying_m:
        raise InputError(
            f"gait.height_m = {config.gait.height_m:g}: must be above the lying height, {lying_m:.3f} m"
        )
    if not _reaches(model, config, limits):
        raise InputError(f"the legs cannot reach every stride and shift. {_remedies(model, config, limits)}")
    share = _swing_speed_share(model, config, limits)
    if share > 1:
        raise InputError(
            f"gait.period_s = {config.gait.period_s:g} and gait.duty = {config.gait.duty:g} give a swing of "
            f"{config.gait.swing_s:.3g} s, too fast for the joints; it needs {1.01 * share * config.gait.swing_s:.3g} s. "
            "Lengthen the period, or lower the duty, gait.max_stride_x_m or gait.clearance_m"
        )


def _remedies(model: RobotModel, config: ControllerConfig, limits: JointLimits) -> str:
    """For each key that could mend it alone, the nearest value that does."""
    remedies = []
    for key in _REACH_KEYS:
        section, name = key.split(".")
        table = getattr(config, section)
        value = getattr(table, name)
        easiest = 0.95 * model.height_at(model.rest_pose) if name == "height_m" else 1e-3

        def works(candidate: float, section: str = section, name: str = name, table: Any = table) -> bool:
            return _reaches(
                model, config.model_copy(update={section: table.model_copy(update={name: candidate})}), limits
            )

        if works(easiest):
            good, bad = easiest, value
            for _ in range(8):
                middle = float(f"{(good + bad) / 2:.3g}")
                good, bad = (middle, bad) if works(middle) else (good, middle)
            remedies.append(f"{key} = {good:.3g} (now {value:g})")
    return (
        f"Any one of these would do: {', '.join(remedies)}"
        if remedies
        else f"Lower several of {', '.join(_REACH_KEYS)}"
    )


def _reaches(model: RobotModel, config: ControllerConfig, limits: JointLimits) -> bool:
    gait, posture = config.gait, config.posture
    radii = np.array([gait.max_stride_x_m, gait.max_stride_y_m]) / 2
    feet = [
        (*(out * radii * (np.cos(angle), np.sin(angle))), lift_m)
        for angle in np.arange(8) * np.pi / 4
        for out, lift_m in ((1, 0), (0.5, gait.clearance_m))  # a swing is highest in its middle
    ]
    shifts = product(
        (-posture.max_shift_x_m, posture.max_shift_x_m), (-posture.max_shift_y_m, posture.max_shift_y_m)
    )
    cases = [(*foot, *shift) for foot, shift in product(feet, shifts)]
    return _solve(model, config, limits, np.array(cases))[1].max() < _MISS_SHARE * gait.height_m


def _swing_speed_share(model: RobotModel, config: ControllerConfig, limits: JointLimits) -> float:
    gait = config.gait
    covered, raised = map(evaluate, swing_path(constant(np.linspace(0, 1, _SWING_SAMPLES))))
    cases = np.zeros((_SWING_SAMPLES, 5))
    cases[:, 0], cases[:, 2] = (covered - 0.5) * gait.max_stride_x_m, raised * gait.clearance_m
    speeds = (
        np.abs(np.diff(_solve(model, config, limits, cases)[0], axis=0)) * (_SWING_SAMPLES - 1) / gait.swing_s
    )
    return float((speeds / (limits.speed_rad_s * config.safety.speed_share)).max())


def _solve(
    model: RobotModel, config: ControllerConfig, limits: JointLimits, cases: Array
) -> tuple[Array, Array]:
    """Joint angles and the worst foot's miss, for rows of (foot x, foot y, lift, shift x, shift y)."""
    gap = config.safety.limit_gap_rad
    offsets = np.column_stack([cases[:, :2] - cases[:, 3:], cases[:, 2] - config.gait.height_m])
    trunk = evaluate(trunk_angles(model, config, 1, 0, np.zeros(4))).reshape(-1, 1) * cases[:, 4]
    angles, misses = np.tile(model.rest_pose, (len(cases), 1)).T, np.zeros(0)
    step = _ik_function(model).map(len(cases))
    for _ in range(_IK_STEPS):
        angles, misses = step(angles, trunk, offsets.T, limits.lower_rad + gap, limits.upper_rad - gap)
    return np.array(angles).T, np.array(misses)


@lru_cache(maxsize=8)
def _ik_function(model: RobotModel) -> Any:
    angles, low, high = (ca.SX.sym(name, len(model.joints)) for name in ("angles", "low", "high"))
    trunk, offset = ca.SX.sym("trunk", len(model.file.trunk)), ca.SX.sym("offset", 3)
    feet = constant(model.rest_feet * [[1], [1], [0]]) + offset
    solved = clip(ik_step(model, angles, trunk, feet, constant(model.rest_pose)), low, high)
    miss = ca.mmax(ca.fabs(model.pose(solved).positions(model.feet) - feet))
    return ca.Function("reach", [angles, trunk, offset, low, high], [solved, miss])
