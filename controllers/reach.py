"""Refuse a gait that the legs cannot follow, before anything moves."""

from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..robots.model import JointLimits, RobotModel
from ..robots.symbolic import Expr, ca, clip, constant, evaluate
from .config import Command, ControllerConfig, GaitConfig, GaitName, TrotConfig, Velocity
from .gaits import home_positions, stride_share
from .legs import UPRIGHT_WEIGHTS, ik_step, swing_path
from .posture import trunk_angles

_IK_STEPS = 12
_MISS_SHARE = 0.005  # of the body's height
_SWING_SAMPLES = 25
_SECTIONS = {"crawl": "gait", "trot": "trot"}
_SHIFT_KEYS = {"crawl": ("posture.max_shift_x_m", "posture.max_shift_y_m"), "trot": ("trot.max_shift_m",)}


def needed_stride_share(model: RobotModel, gait: GaitConfig, velocity: Array) -> float:
    """The stride that a velocity needs, as a share of the longest that the gait allows."""
    return float(evaluate(stride_share(gait, _homes(model, gait), constant(velocity))))


def _homes(model: RobotModel, gait: GaitConfig) -> Expr:
    return home_positions(model, gait.spread_m if isinstance(gait, TrotConfig) else 0)


def check_velocity(model: RobotModel, config: ControllerConfig, command: Command) -> None:
    """Refuses a command that needs too long a stride, and names the fastest that would do."""
    gait = config.settings_of(command.gait)
    share = needed_stride_share(model, gait, np.array(command.vector))
    if share > 1:
        values = {
            name: value for name, value in zip(Velocity.model_fields, command.vector, strict=True) if value
        }
        asked = ", ".join(f"command.{name} = {value:g}" for name, value in values.items())
        valid = ", ".join(f"{name} = {0.995 * value / share:.3g}" for name, value in values.items())
        raise InputError(
            f"{asked} needs a stride that the legs cannot reach. "
            f"With {_SECTIONS[command.gait]}.period_s = {gait.period_s:g} "
            f"the most is {valid}; a shorter period allows more"
            + ", and so does command.gait = trot"
            * (command.gait == "crawl")
        )


def can_walk(model: RobotModel, config: ControllerConfig, limits: JointLimits, name: GaitName) -> bool:
    """Whether the legs can follow that gait. `check_reach` says why not."""
    return (
        config.settings_of(name).height_m > model.lying_height_m
        and reaches(model, config, limits, name)
        and swing_speed_share(model, config, limits, name) <= 1
    )


def check_reach(model: RobotModel, config: ControllerConfig, limits: JointLimits, name: GaitName) -> None:
    """Refuses a gait that the legs cannot follow, and names the settings that would mend it."""
    gait, section, lying_m = config.settings_of(name), _SECTIONS[name], model.lying_height_m
    if gait.height_m <= lying_m:
        raise InputError(
            f"{section}.height_m = {gait.height_m:g}: must be above the lying height, {lying_m:.3f} m"
        )
    if not reaches(model, config, limits, name):
        raise InputError(
            f"the legs cannot reach every stride and shift. {_remedies(model, config, limits, name)}"
        )
    share = swing_speed_share(model, config, limits, name)
    if share > 1:
        raise InputError(
            f"{section}.period_s = {gait.period_s:g} and {section}.duty = {gait.duty:g} give a swing of "
            f"{gait.swing_s:.3g} s, too fast for the joints; it needs {1.01 * share * gait.swing_s:.3g} s. "
            f"Lengthen the period, or lower the duty, {section}.max_stride_x_m or {section}.clearance_m"
        )


def _remedies(model: RobotModel, config: ControllerConfig, limits: JointLimits, gait: GaitName) -> str:
    """For each key that could mend it alone, the nearest value that does."""
    x, y, *others = (
        f"{_SECTIONS[gait]}.{name}_m" for name in ("max_stride_x", "max_stride_y", "clearance", "height")
    )
    keys = [x, y, *_SHIFT_KEYS[gait], *others]
    remedies = []
    for key in keys:
        section, name = key.split(".")
        table = getattr(config, section)
        value = getattr(table, name)
        easiest = 0.95 * model.rest_height_m if name == "height_m" else 1e-3

        def works(candidate: float, section: str = section, name: str = name, table: Any = table) -> bool:
            changed = config.model_copy(update={section: table.model_copy(update={name: candidate})})
            lengthens_swing = name in ("max_stride_x_m", "clearance_m")
            return reaches(model, changed, limits, gait) and not (
                lengthens_swing and swing_speed_share(model, changed, limits, gait) > 1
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
        else f"Lower several of {', '.join(keys)}"
    )


def reaches(model: RobotModel, config: ControllerConfig, limits: JointLimits, name: GaitName) -> bool:
    """Whether the feet reach the ends of every stride, under every shift of the body."""
    gait, posture = config.settings_of(name), config.posture
    radii = np.array([gait.max_stride_x_m, gait.max_stride_y_m]) / 2
    feet = [
        (*(out * radii * (np.cos(angle), np.sin(angle))), lift_m)
        for angle in np.arange(8) * np.pi / 4
        for out, lift_m in ((1, 0), (0.5, gait.clearance_m))  # a swing is highest in its middle
    ]
    x_m, y_m = (
        (posture.max_shift_x_m, posture.max_shift_y_m) if name == "crawl" else [config.trot.max_shift_m] * 2
    )
    cases = [(*foot, *shift) for foot, shift in product(feet, product((-x_m, x_m), (-y_m, y_m)))]
    return _solve(model, config, name, limits, np.array(cases))[1].max() < _MISS_SHARE * gait.height_m


def swing_speed_share(
    model: RobotModel, config: ControllerConfig, limits: JointLimits, name: GaitName
) -> float:
    """The fastest joint's speed in the longest stride, as a share of its limit."""
    gait, progress = config.settings_of(name), np.linspace(0, 1, _SWING_SAMPLES)
    covered, raised = map(evaluate, swing_path(constant(progress)))
    cases = np.zeros((_SWING_SAMPLES, 5))
    ahead = (covered - progress * (1 - gait.duty)) / gait.duty - 0.5  # the body moves on meanwhile
    cases[:, 0], cases[:, 2] = ahead * gait.max_stride_x_m, raised * gait.clearance_m
    speeds = (
        np.abs(np.diff(_solve(model, config, name, limits, cases)[0], axis=0))
        * (_SWING_SAMPLES - 1)
        / gait.swing_s
    )
    return float((speeds / (limits.speed_rad_s * config.safety.speed_share)).max())


def _solve(
    model: RobotModel, config: ControllerConfig, name: GaitName, limits: JointLimits, cases: Array
) -> tuple[Array, Array]:
    """Joint angles and the worst foot's miss, for rows of (foot x, foot y, lift, shift x, shift y)."""
    gap, gait = config.safety.limit_gap_rad, config.settings_of(name)
    offsets = np.column_stack([cases[:, :2] - cases[:, 3:], cases[:, 2] - gait.height_m])
    trunk = evaluate(trunk_angles(model, config, 1, 0, np.zeros(4))).reshape(-1, 1) * cases[:, 4]
    angles, misses = np.tile(model.rest_pose, (len(cases), 1)).T, np.zeros(0)
    step = _ik_function(model, name).map(len(cases))
    for _ in range(_IK_STEPS):
        angles, misses = step(
            angles,
            trunk,
            evaluate(_homes(model, gait)),
            offsets.T,
            limits.lower_rad + gap,
            limits.upper_rad - gap,
        )
    return np.array(angles).T, np.array(misses)


@lru_cache(maxsize=8)
def _ik_function(model: RobotModel, gait: GaitName) -> Any:
    angles, low, high = (ca.SX.sym(name, len(model.joints)) for name in ("angles", "low", "high"))
    trunk, offset = ca.SX.sym("trunk", len(model.file.trunk)), ca.SX.sym("offset", 3)
    homes = ca.SX.sym("homes", 2, 4)
    feet = ca.vertcat(homes, ca.SX.zeros(1, 4)) + offset
    solved = clip(
        ik_step(model, angles, trunk, feet, constant(model.rest_pose), 0, UPRIGHT_WEIGHTS[gait]), low, high
    )
    miss = ca.mmax(ca.fabs(model.pose(solved).positions(model.feet) - feet))
    return ca.Function("reach", [angles, trunk, homes, offset, low, high], [solved, miss])
